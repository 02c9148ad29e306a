//! Annotations on GitHub Actions, which are lines that its runner finds in a step's output.

use super::review::{Entry, Review, Standing};
use crate::terminal::printable;

/// They go to the standard error, which the runner reads too, so that the output stays the same.
pub(crate) fn annotate(review: &Review) {
    if std::env::var_os("GITHUB_ACTIONS").is_some_and(|it| it == "true") {
        // The runner shows only the first ten of each level.
        (review.entries.iter().rev().filter_map(line)).for_each(|it| eprintln!("{it}"));
    }
}

fn line(entry: &Entry) -> Option<String> {
    let level = match entry.standing {
        _ if entry.fails => "error",
        Standing::Flaky | Standing::NewGround => "notice",
        _ => return None,
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let file = entry
        .files
        .first()
        .map(|it| format!("file={},", property(it)));
    let title = property(&format!("spvtrip: {}", entry.standing));
    let lines = [vec![entry.headline()], entry.reproduction()].concat();
    let message = Vec::from_iter(lines.iter().map(|it| data(it))).join("%0A");
    Some(format!(
        "::{level} {}title={title}::{message}",
        file.unwrap_or_default()
    ))
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_or_a_title_cannot_end_its_annotation() {
        let entry = Entry {
            standing: Standing::Regression,
            fails: true,
            subject: "tool".into(),
            verdict: spvtrip_oracle::VerdictKind::Crash,
            title: "id %0A\n::add-mask::x".into(),
            bug: None,
            files: vec!["a,line=1::b.spv".into()],
            case: None,
        };
        assert_eq!(
            line(&entry).unwrap(),
            r"::error file=a%2Cline=1%3A%3Ab.spv,title=spvtrip%3A regression::tool, crash: id %250A\n::add-mask::x"
        );
    }
}
