//! Takes out of a message whatever depends on the module or the machine, and not on the bug.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Applied in order.
const RULES: &[(&str, &str)] = &[
    // The validator's way to name an id: '12[%name]'.
    (r"'?\d+\[%[^\]]*\]'?", "%_"),
    (r"(^|[^`])[%@][\w.$-]+", "${1}%_"),
    // rspirv's way to name an opcode.
    (r#"`"(\w+)"`"#, "$1"),
    (r"(^|[\s'`(=])(?:\.{0,2}/[\w.+@~-]+){2,}", "${1}PATH"),
    (r#""(?:[^"\\]|\\.)*""#, "\"_\""),
    // What a `Debug` or an IR printer shows of a value.
    (r"\s*\{.*\}", ""),
    (
        r"!?\b(?:spv|spirv)\.[a-z_]+<.*>|\bvector<[^>]*>|\b[su]?i(?:1|8|16|32|64)\b|\bb?f(?:16|32|64)\b",
        "T",
    ),
    (
        r"\b0x[0-9a-fA-F]+\b|(?:\B-|\b)\d+(?:\.\d+)?(?:e[+-]?\d+)?\b",
        "N",
    ),
    (r"\bN(?:,? N)+\b", "N"),
    // MLIR leaves out a space here, and the quotes around two names there.
    (r"<id> \d+", "<id> N "),
    (r": \S* vs\. .*", ""),
    // SPIRV-Tools ends with the instruction at hand, and one bug shows in many.
    (
        r"^(Expected .*)(?:: [A-Z]\w+(?: operand index N)?|, but found .*)$",
        "$1",
    ),
    (r" Opcode: \w+ id: N", ""),
    (r"(?i)\butf-N", "UTF-8"),
];

pub(super) fn mask(message: &str) -> String {
    static COMPILED: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        RULES
            .iter()
            .map(|&(rule, with)| (Regex::new(rule).unwrap(), with))
            .collect()
    });

    // The validator starts with the id of Vulkan's rule, whose number is no detail.
    let (rule_id, message) = match super::pattern!(r"^\[VUID-[\w-]+\] ?").find(message) {
        Some(id) => message.split_at(id.end()),
        None => ("", message),
    };
    let masked = COMPILED
        .iter()
        .fold(message.to_owned(), |text, (rule, with)| {
            rule.replace_all(&text, *with).into_owned()
        });
    format!(
        "{rule_id}{}",
        mask_quoted(&masked).trim_end_matches(['.', ' '])
    )
}

/// Single quotes hold a name from the module, or one of the many operations in which MLIR has the
/// same fault. Only an attribute's name says which bug it is.
fn mask_quoted(message: &str) -> String {
    let quoted = super::pattern!(r"(attribute )?\B'([^']*)'\B");
    let replace = |found: &Captures| {
        if found.get(1).is_some() {
            found[0].to_owned()
        } else {
            "'_'".to_owned()
        }
    };
    quoted.replace_all(message, replace).into_owned()
}
