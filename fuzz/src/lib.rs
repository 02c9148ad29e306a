//! What the fuzz targets share: a verdict becomes a report, a saved module and a crash.

mod apart;
mod artifact;
mod known;
mod mutator;
mod signal_stack;

use std::fmt;

use libfuzzer_sys::Corpus;
use spvtrip_codec::disassemble;
use spvtrip_oracle::{FuzzTarget, VerdictKind};

pub use self::mutator::mutate;
pub use self::signal_stack::add_signal_stack;

/// Defines the fuzz target for a [`FuzzTarget`], with an input that `cargo fuzz fmt` shows as assembly.
#[macro_export]
macro_rules! target {
    ($target:expr) => {
        struct Input<'a>(&'a [u8]);

        impl<'a> arbitrary::Arbitrary<'a> for Input<'a> {
            fn arbitrary(bytes: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
                bytes.bytes(bytes.len()).map(Self)
            }
        }

        impl std::fmt::Debug for Input<'_> {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                $crate::show($target, self.0, f)
            }
        }

        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate($target, data, size, max_size, seed)
        });

        libfuzzer_sys::fuzz_target!(init: $crate::add_signal_stack(), |input: Input<'_>| -> libfuzzer_sys::Corpus {
            $crate::run($target, input.0)
        });
    };
}

/// Judges one input. On a finding that is not listed as known, this reports it and aborts.
pub fn run(target: FuzzTarget, bytes: &[u8]) -> Corpus {
    let judged = match target {
        FuzzTarget::SpirvOpt => target.case(bytes).map(|case| {
            let verdict = apart::judge(target.subject(), &case);
            (case, verdict)
        }),
        _ => target
            .judge(bytes, &mut |_| {})
            .expect("linked subjects need no set-up"),
    };
    let Some((case, verdict)) = judged else {
        return Corpus::Reject;
    };
    if !verdict.is_finding() {
        // Edits of an invalid module stay invalid, and would test nothing.
        let is_useless = target == FuzzTarget::Mutate && verdict.kind == VerdictKind::Unjudged;
        return if is_useless {
            Corpus::Reject
        } else {
            Corpus::Keep
        };
    }
    if known::contains(&verdict.signature) {
        return Corpus::Reject;
    }

    // libFuzzer takes the first token that it sees, so this comes before any text from the module.
    eprintln!("\nDEDUP_TOKEN: {}\n", verdict.signature);
    eprintln!(
        "{} in {}: {}\n",
        verdict.kind, verdict.step, verdict.summary
    );
    if verdict.log.trim_end() != verdict.summary {
        eprintln!("{}\n", verdict.log.trim_end());
    }
    eprintln!("{}", disassemble(&case.words));
    artifact::save(bytes, &case, &verdict);
    std::process::abort()
}

/// Writes the assembly of the module that `bytes` stand for.
pub fn show(target: FuzzTarget, bytes: &[u8], f: &mut fmt::Formatter) -> fmt::Result {
    let Some(case) = target.case(bytes) else {
        return write!(f, "; {} bytes that are no module", bytes.len());
    };
    if let Some(rule) = &case.rules.broken {
        writeln!(f, "; Breaks the rule {rule}")?;
    }
    write!(
        f,
        "; Target environment: {}\n{}",
        case.rules.env,
        disassemble(&case.words)
    )
}
