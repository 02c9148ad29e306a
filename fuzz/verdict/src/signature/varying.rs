//! Masks the words of a cause that differ from run to run, such as a temporary file's name. No rule
//! can know them, so they are found by running one module twice.

/// Stands for one or more words.
const VARIES: &str = "<varies>";
/// A long cause is cut at a place that moves with its varying words, so only this many count.
const WORDS_OF_A_CUT_CAUSE: usize = 15;

/// What two causes have in common.
pub(crate) fn common(first: &str, second: &str) -> String {
    let is_cut = first.ends_with('…') || second.ends_with('…');
    let [a, b] = [first, second].map(|cause| {
        let mut words: Vec<&str> = cause.split(' ').collect();
        if is_cut {
            words.truncate(WORDS_OF_A_CUT_CAUSE.min(words.len() - 1));
            words.push(VARIES);
        }
        words
    });
    let mut words: Vec<&str> = if a.len() == b.len() {
        let word = |(a, b): (&&'_ str, &&str)| a == b;
        let same = a.iter().zip(&b).map(word);
        a.iter()
            .zip(same)
            .map(|(&word, same)| if same { word } else { VARIES })
            .collect()
    } else {
        // The mask takes at least one word of each.
        let most = a.len().min(b.len()) - 1;
        let head = a
            .iter()
            .zip(&b)
            .take(most)
            .take_while(|(a, b)| a == b)
            .count();
        let backwards = a.iter().rev().zip(b.iter().rev());
        let tail = backwards
            .take(most - head)
            .take_while(|(a, b)| a == b)
            .count();
        [&a[..head], &[VARIES], &a[a.len() - tail..]].concat()
    };
    words.dedup_by(|a, b| *a == VARIES && *b == VARIES);
    words.join(" ")
}

/// Whether `masked` has a mask, and gives `cause` once each mask is filled in.
pub(crate) fn fits(masked: &str, cause: &str) -> bool {
    let Some((head, rest)) = masked.split_once(VARIES) else {
        return false;
    };
    let (middle, tail) = rest.rsplit_once(VARIES).unwrap_or(("", rest));
    let between = cause
        .strip_prefix(head)
        .and_then(|it| it.strip_suffix(tail));
    let after = |text, part| str::split_once(text, part).map(|(_, after)| after);
    between.is_some_and(|text| middle.split(VARIES).try_fold(text, after).is_some())
}

/// Whether a masked cause still has a word.
pub(super) fn says_something(masked: &str) -> bool {
    masked.replace(VARIES, "").contains(char::is_alphabetic)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_differs_is_masked_and_both_causes_fit_the_result() {
        let long = |word| format!("job {word} {}…", "is very long ".repeat(14));
        for (a, b, masked) in [
            (
                "no slot qx for it",
                "no slot zb for it",
                "no slot <varies> for it",
            ),
            (
                "ab: lost cd in f",
                "ef: lost gh in f",
                "<varies> lost <varies> in f",
            ),
            ("job a b failed", "job c failed", "job <varies> failed"),
            ("job failed", "job c failed", "job <varies>"),
            ("red fox", "blue owl", "<varies>"),
            (
                &long("a"),
                &long("b")[..150],
                "job <varies> is very long is very long is very long is very long is <varies>",
            ),
        ] {
            assert_eq!(common(a, b), masked);
            assert!(fits(masked, a) && fits(masked, b), "{masked}");
        }
        assert!(!fits("no slot <varies> for it", "no room qx for it"));
        assert!(!fits("a <varies> b <varies> c", "a x y c"));
        assert!(!fits("no mask", "no mask"));
    }
}
