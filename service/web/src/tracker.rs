//! Links into a subject's own tracker. A person follows them; spvtrip sends nothing.

use spvtrip_store::BugDetail;

use crate::report;

/// GitHub and GitLab answer a longer address with 414.
const MAX_ADDRESS_BYTES: usize = 8000;
const SEARCH_WORDS: usize = 4;

pub(crate) struct Links {
    pub search: String,
    /// Opens a report that is filled in.
    pub new: String,
}

fn address(base: &str, query: &[(&str, &str)]) -> String {
    format!(
        "{base}?{}",
        serde_urlencoded::to_string(query).expect("they are all strings")
    )
}

pub(crate) fn links(tracker: &str, detail: &BugDetail, commands: &[String]) -> Links {
    let list = tracker.trim_end_matches('/');
    let [search, title, body] = match list.ends_with("/-/issues") {
        true => ["search", "issue[title]", "issue[description]"],
        false => ["q", "title", "body"],
    };
    let headline = format!("{}: {}", detail.bug.subject, detail.bug.title);
    let with_body =
        |text: &str| address(&format!("{list}/new"), &[(title, &headline), (body, text)]);
    // The report's sections go from the most to the least telling.
    let report = report::markdown(detail, commands);
    let mut text = report
        .split_once('\n')
        .map_or("", |(_, rest)| rest.trim_start());
    while with_body(text).len() > MAX_ADDRESS_BYTES {
        text = text.rsplit_once("\n## ").map_or("", |(start, _)| start);
    }
    Links {
        search: address(list, &[(search, &search_words(&detail.bug.title))]),
        new: with_body(text),
    }
}

/// Another person's report has the same opcodes and passes, in other sentences.
fn search_words(title: &str) -> String {
    let all = title
        .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
        .filter(|it| it.len() > 3);
    let is_name =
        |word: &&str| word.starts_with("--") || word.chars().skip(1).any(char::is_uppercase);
    let mut words = Vec::from_iter(all.clone().filter(is_name));
    if words.is_empty() {
        words.extend(all);
    }
    // A dash in front would exclude the word.
    Vec::from_iter(
        words
            .iter()
            .take(SEARCH_WORDS)
            .map(|it| it.trim_start_matches('-')),
    )
    .join(" ")
}
