//! Our own codec, held to its three laws.

use spvtrip_codec::{Module, deserialize, disassemble, serialize, stream, verify_as_read};
use spvtrip_smith::Profile;

use super::{Answer, Input, Library, NoAnswer, Standalone, Step};
use crate::{Case, Keeps, Log, spelling};

pub(super) const CODEC: Library = Library {
    name: "codec",
    version: || concat!("spvtrip-codec ", env!("CARGO_PKG_VERSION")).to_owned(),
    keeps: Keeps::Structure,
    profile: Profile::Any,
    tracker: None,
    steps: &["deserialize", "verify", "serialize"],
    trip,
    unsupported: &[],
    input: Input::ValidOrBroken,
    compares_itself: true,
    standalone: Standalone::Check(&[
        "spvtrip",
        "check",
        "--subject",
        "codec",
        "--target-env",
        "{env}",
        "{options}",
        "{in}",
    ]),
};

/// The codec on words that need not be a module at all.
pub(super) const DECODE: Library = Library {
    name: "codec-decode",
    keeps: Keeps::Nothing,
    steps: &[
        "stream",
        "disassemble",
        "deserialize",
        "verify",
        "show",
        "serialize",
    ],
    trip: decode,
    input: Input::Anything,
    standalone: Standalone::Check(&["spvtrip", "check", "--subject", "codec-decode", "{in}"]),
    ..CODEC
};

fn trip(case: &Case, step: Step) -> Result<Answer, NoAnswer> {
    step("deserialize");
    let module =
        deserialize(&case.words).map_err(|error| NoAnswer::Error(error.to_string().into()))?;
    step("verify");
    // Some rules are about spelling, which only the words have. The verifier has no way to lift one.
    if !case.rules.options.lift_rules()
        && let Some(violation) = verify_as_read(&module, &case.words).first()
    {
        return Err(NoAnswer::Error(violation.to_string().into()));
    }

    step("serialize");
    let words = serialize(&module);
    // Reading is a function of the words, so the same words would only be read the same way again.
    if words != case.words {
        reads_back(&module, &words)?;
        if let Some(difference) = spelling::first_difference(&case.words, &words) {
            return Err(NoAnswer::Changed(difference));
        }
    }
    Ok(Answer::Module(words))
}

fn decode(case: &Case, step: Step) -> Result<Answer, NoAnswer> {
    step("stream");
    let mut decoder = stream::Decoder::new(&case.words);
    let mut copy: Vec<u32> = case
        .words
        .iter()
        .copied()
        .take(stream::HEADER_WORDS)
        .collect();
    for raw in stream::instructions(&case.words) {
        match decoder.decode(raw) {
            Ok(instruction) => instruction.write(&mut copy),
            Err(_) => copy.extend(raw.words),
        }
    }
    if copy != case.words {
        return Err(NoAnswer::Changed(
            "the words do not come back through the stream"
                .to_owned()
                .into(),
        ));
    }
    step("disassemble");
    std::hint::black_box(disassemble(&case.words));
    step("deserialize");
    let Ok(module) = deserialize(&case.words) else {
        return Ok(Answer::Ended);
    };
    step("verify");
    std::hint::black_box(verify_as_read(&module, &case.words));
    step("show");
    std::hint::black_box(module.to_string());
    step("serialize");
    reads_back(&module, &serialize(&module)).map(|()| Answer::Ended)
}

/// Law 1: `words`, with nothing else to go by, are read as the module that they were written from.
pub(crate) fn reads_back(module: &Module, words: &[u32]) -> Result<(), NoAnswer> {
    let read = deserialize(words).map_err(|error| {
        NoAnswer::Error(format!("it cannot read what it wrote: {error}").into())
    })?;
    if read == *module {
        return Ok(());
    }
    let parts = [
        ("names", read.names == module.names),
        ("decorations", read.decorations == module.decorations),
        ("globals", read.globals == module.globals),
        ("functions", read.functions == module.functions),
    ];
    let differing = parts.into_iter().find(|(_, same)| !same);
    let part = differing.map_or("settings", |(part, _)| part);
    let report = format!("the {part} that are read back are not those that were written");
    Err(NoAnswer::Changed(
        Log::from(report).caused_by(&format!("{part} read back")),
    ))
}
