//! The strictest level: every word after the header.

use spvtrip_codec::stream::{self, RawInstruction};

use super::report::{Difference, Report};

/// The first instruction that differs. Those after it may only have been shifted.
pub(super) fn compare(input: &[u32], output: &[u32]) -> Option<Difference> {
    let (input, output) = (stream::native_order(input), stream::native_order(output));
    let (mut before, mut after) = (stream::instructions(&input), stream::instructions(&output));
    let mut report = Report::default();
    let at = |raw: RawInstruction<'_>| format!("the {} at word {}", raw.op(), raw.offset);
    match std::iter::repeat_with(|| (before.next(), after.next()))
        .find(|(a, b)| a != b || a.is_none())?
    {
        (None, None) => return None,
        (Some(a), None) => report.add(
            "instructions are gone",
            format!("the output ends before {}", at(a)),
        ),
        (None, Some(b)) => report.add(
            "instructions are new",
            format!("the output goes on with {}", at(b)),
        ),
        (Some(a), Some(b)) if a.op() != b.op() => report.add(
            format!("{} became {}", a.op(), b.op()),
            format!("{} became {}", at(a), b.op()),
        ),
        (Some(a), Some(b)) => {
            let first = (1..)
                .zip(a.words[1..].iter().zip(&b.words[1..]))
                .find(|(_, (a, b))| a != b);
            let sentence = match first {
                Some((index, (x, y))) => format!(
                    "word {index} of {} changed from {x:#010x} to {y:#010x}",
                    at(a)
                ),
                None => format!(
                    "{} had {} words and now has {}",
                    at(a),
                    a.word_count(),
                    b.word_count()
                ),
            };
            report.add(format!("{} changed", a.op()), sentence)
        }
    };
    report.finish().pop()
}
