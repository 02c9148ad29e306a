//! A bug's title: what goes wrong with which construct, as the subject line of its fix could say it.

use std::sync::LazyLock;

use regex::Regex;
use spvtrip_oracle::{Case, Verdict, VerdictKind};
use spvtrip_protocol::{Diagnosis, MAX_TITLE_CHARS, fitting_title};
use spvtrip_shrink::{construct_names, swapped_for_twin};

use crate::exchange::exchanged_opcode;
use crate::forms::{form_of, in_llvm_terms};

/// What carries a value to where it is compared, or comes along with another feature.
const CARRIERS: &[&str] = &[
    "OpBitcast",
    "OpUConvert",
    "OpIAdd",
    "OpISub",
    "OpBitwiseAnd",
    "OpIEqual",
    "OpULessThan",
    "OpULessThanEqual",
    "OpUGreaterThan",
    "OpCompositeExtract",
    "OpConstantNull",
    "OpType",
    "ColMajor",
    "MatrixStride",
    "MemoryAccess Aligned",
    "UniformConstant variable",
    "selection",
];

const STAGES: &[&str] = &[
    "Vertex",
    "TessellationControl",
    "TessellationEvaluation",
    "Geometry",
    "Fragment",
];

/// The features of a module that most likely matter first.
pub(super) fn salient(features: &[String]) -> Vec<&str> {
    let mut features = Vec::from_iter(features.iter().map(String::as_str));
    if features.iter().any(|it| it.starts_with("OpExtInst ")) {
        features.retain(|it| *it != "OpExtInst");
    }
    features.sort_by_key(|it| (form_of(it).is_none(), is_carrier(it), !it.starts_with("Op")));
    features
}

fn is_carrier(feature: &str) -> bool {
    CARRIERS.iter().any(|it| feature.starts_with(it))
}

/// `suspected` is a peculiarity without which the module fails in another way.
pub(super) fn title(
    case: &Case,
    verdict: &Verdict,
    diagnosis: &Diagnosis,
    suspected: Option<&str>,
) -> String {
    let pass = diagnosis
        .pass
        .as_ref()
        .map(|it| format!("{it}: "))
        .unwrap_or_default();
    if let Some((lost, gained)) = exchanged_opcode(&case.words, verdict)
        && diagnosis.main_cure().is_none()
    {
        return fitting_title(&format!("{pass}{lost} becomes {gained}"));
    }
    let (mut what, message) = (
        construct(case, diagnosis, suspected),
        plain(&verdict.summary),
    );
    if verdict.notes.llvm_ir.is_some() {
        what = in_llvm_terms(case, &what);
    }
    let own = if verdict.notes.second_trip {
        " on a second trip"
    } else {
        ""
    };
    let (effect, detail) = match verdict.kind {
        VerdictKind::WrongResult => (wrong_result(case, verdict), ""),
        // A linked library's exception ends in Rust, which cannot name it.
        VerdictKind::Crash if verdict.log.contains("cannot catch foreign exceptions") => {
            ("throws an exception that nothing catches".into(), "")
        }
        VerdictKind::Crash => match message.split_once(": ") {
            Some((how, words)) if how.starts_with("assertion") => (
                format!("fails an assertion{own}"),
                words.strip_prefix("false && ").unwrap_or(words),
            ),
            Some((how, words)) if how.starts_with("panic") => (format!("panics{own}"), words),
            _ => (
                format!("crashes{own}"),
                message.split(" < ").next().unwrap_or_default(),
            ),
        },
        VerdictKind::InvalidOutput => ("gives invalid output".into(), &*message),
        VerdictKind::Hang => ("never finishes".into(), ""),
        VerdictKind::OutOfMemory => ("exhausts memory".into(), ""),
        VerdictKind::RejectsValid if verdict.notes.second_trip => {
            ("gives output that is refused".into(), &*message)
        }
        VerdictKind::RejectsValid => ("is refused".into(), &*message),
        // These say themselves what is lost or broken.
        _ => {
            let cause = diagnosis
                .main_cure()
                .map(|it| format!("with {}, ", it.construct));
            let cause = cause.filter(|_| {
                diagnosis
                    .main_cure()
                    .is_some_and(|it| it.reach != spvtrip_protocol::Reach::Feature)
            });
            return fitting_title(&format!("{pass}{}{message}", cause.unwrap_or_default()));
        }
    };
    let start = format!("{pass}{what} {effect}");
    match innermost(
        detail,
        MAX_TITLE_CHARS.saturating_sub(start.chars().count() + 2),
    ) {
        "" => fitting_title(&start),
        detail => fitting_title(&format!("{start}: {detail}")),
    }
}

/// The subject of the sentence.
fn construct(case: &Case, diagnosis: &Diagnosis, suspected: Option<&str>) -> String {
    if let Some(construct) = diagnosis.main_cure().map(|it| &*it.construct).or(suspected) {
        return construct.to_owned();
    }
    let features = salient(&diagnosis.features);
    if features.first() == Some(&"BuiltIn")
        && let Some(name) = construct_names(&case.words)
            .iter()
            .find_map(|it| it.strip_prefix("BuiltIn "))
    {
        return format!("the built-in {name}");
    }
    let telling = features
        .iter()
        .take_while(|it| !is_carrier(it))
        .count()
        .max(1);
    let words = features.iter().take(telling.min(2)).map(|it| in_words(it));
    let words = Vec::from_iter(words).join(" with ");
    match diagnosis.cures.first() {
        Some(cure) if words.is_empty() => cure.construct.clone(),
        Some(cure) => format!("{} with {}", in_words(features[0]), cure.construct),
        None if words.is_empty() => "a valid module".to_owned(),
        None => words,
    }
}

fn in_words(feature: &str) -> String {
    match feature.split_once(' ') {
        _ if let Some(form) = form_of(feature) => form.construct().to_owned(),
        Some(("OpTypeInt", width)) => format!("an integer of {width} bits"),
        Some(("OpTypeFloat", width)) => format!("a float of {width} bits"),
        Some(("OpExtInst", name)) if name.starts_with("Debug") => name.to_owned(),
        Some(("ImageOperands" | "MemoryAccess", name)) => format!("the operand {name}"),
        None if feature == "BuiltIn" => "a built-in".to_owned(),
        None if STAGES.contains(&feature) => format!("the {feature} stage"),
        Some((decoration, "member")) => format!("{decoration} on a member"),
        _ if feature.starts_with(char::is_lowercase) && !feature.ends_with('s')
            || feature.ends_with(" variable") =>
        {
            let article = if feature.starts_with(['a', 'e', 'i', 'A', 'I', 'O']) {
                "an"
            } else {
                "a"
            };
            format!("{article} {feature}")
        }
        _ => feature.to_owned(),
    }
}

fn wrong_result(case: &Case, verdict: &Verdict) -> String {
    let twins = verdict
        .output
        .as_ref()
        .map(|it| swapped_for_twin(&case.words, it))
        .unwrap_or_default();
    match twins.first() {
        Some((_, twin)) => format!("becomes {}", twin.trim_start_matches("OpExtInst ")),
        None if verdict.summary.contains("undefined") => "leaves a result undefined".into(),
        None if verdict.summary.contains("does not end") => "becomes an endless loop".into(),
        None if verdict.summary.contains("RelaxedPrecision") => "relaxes an exact result".into(),
        None => "gives a wrong result".into(),
    }
}

/// A message without the ids, handles and quoted instructions of one module.
fn plain(message: &str) -> String {
    static RULES: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        let rules = [
            (
                r"^on its own output: |^\[VUID-[\w-]+\] ?|\b(?:fatal )?[Ee]rror: ",
                "",
            ),
            (r"\]'s ", "]''s "),
            (
                r"(?: ?<id>)? ?'?\d*\[%[^\]]*\]'?| ?<id>(?: '?\d+'?)?| ?(?:at )?%[\w.]+",
                " ",
            ),
            (r"\b(of|in|with) \[\d+\]", "$1 a value"),
            (r"\b(?:\w+::)+(\w+::[\w~]+)", "$1"),
            (
                r" \[\d+\]| ?\(\d+\)| #\d+| at offset \d+| id:? \d+| 0x[0-9a-f]+",
                "",
            ),
            (r#" (?:'main'|"main"|''|\( *(?:-> *)?\))"#, ""),
            (r"(?:\(\w*)? ?\{.*", ""),
            (r"(?: (?:on|for|of|in|at|with|to))+ *[.:]?$", ""),
            (r"\([^()]*$", "$0)"),
            (r" +([,.:)]|'s\b)", "$1"),
            (r" +", " "),
        ];
        rules
            .into_iter()
            .map(|(rule, with)| (Regex::new(rule).unwrap(), with))
            .collect()
    });
    let text = RULES.iter().fold(message.to_owned(), |text, (rule, with)| {
        rule.replace_all(&text, *with).into_owned()
    });
    text.trim_matches([' ', '.', ':', ',']).to_owned()
}

/// A chain of errors names the place first and the cause last, so its start goes while it is too long.
fn innermost(mut message: &str, room: usize) -> &str {
    while message.chars().count() > room
        && let Some((_, rest)) = message.split_once(": ").filter(|it| it.1.contains(' '))
    {
        message = rest;
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_loses_what_belongs_to_one_module() {
        for (message, expected) in [
            (
                "OpPhi's result type <id> '5[%5]' does not match value <id> '4[%x]'.",
                "OpPhi's result type does not match value",
            ),
            (
                "[VUID-StandaloneSpirv-None-10684] Invalid layout on '22[%22]'",
                "Invalid layout",
            ),
            (
                "Function [0] 'main' is invalid: Expression [3] is invalid",
                "Function is invalid: Expression is invalid",
            ),
            ("Result Type <id> '3[%3]'s vector", "Result Type's vector"),
            (
                "Back-edges ('9[%9]' -> '7[%7]') (of %4) end",
                "Back-edges (of) end",
            ),
            ("fatal error: Broken module", "Broken module"),
            ("from Uniform[2] to Uniform", "from Uniform[2] to Uniform"),
            (
                "SIGSEGV in spvtools::opt::Pass::Run",
                "SIGSEGV in Pass::Run",
            ),
            (
                "The type of [3] is Scalar(Scalar { width: 4 })",
                "The type of a value is Scalar",
            ),
            (
                "the loop at %11 in the function %7 gained Unroll",
                "the loop in the function gained Unroll",
            ),
        ] {
            assert_eq!(plain(message), expected);
        }
    }
}
