//! The names of a finding's files, and the command that takes its input.

use spvtrip_store::StoredFinding;

use crate::App;

/// The input's name in the API.
pub(crate) fn input_file(stored: &StoredFinding) -> String {
    stored.finding.input.format().file_name("input")
}

/// What to call one of a finding's files, such as `input.spv`, in a folder of downloads.
pub(crate) fn file_name(stored: &StoredFinding, file: &str) -> String {
    let file = file
        .strip_prefix("input")
        .map_or_else(|| format!("-{file}"), str::to_owned);
    match stored.bug {
        Some(bug) if stored.reduced => format!("bug-{bug}{file}"),
        _ => format!("finding-{}{file}", stored.id),
    }
}

/// The command that gives the verdict again, with the input in `file`.
pub(crate) fn check_command(app: &App, stored: &StoredFinding, file: &str) -> String {
    let quote = |word: &str| shlex::try_quote(word).unwrap_or_default().into_owned();
    let subject = &stored.build.subject;
    let Some(rules) = stored.finding.input.rules() else {
        let target = quote(app.toolbox.fuzz_target_of(subject));
        return format!("cargo fuzz run {target} {file}");
    };
    let flags: String = rules
        .flags()
        .iter()
        .map(|it| format!(" {}", quote(it)))
        .collect();
    format!("spvtrip check {file} --subject {}{flags}", quote(subject))
}
