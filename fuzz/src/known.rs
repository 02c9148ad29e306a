//! The signatures to pass over, so that a run gets past the first shallow bug.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::{env, fs, process};

const VARIABLE: &str = "SPVTRIP_KNOWN";
const DEFAULT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/known.txt");

pub(crate) fn contains(signature: &str) -> bool {
    static KNOWN: LazyLock<HashSet<String>> = LazyLock::new(load);
    KNOWN.contains(signature)
}

fn load() -> HashSet<String> {
    let named = env::var_os(VARIABLE).map(PathBuf::from);
    let path = named.clone().unwrap_or_else(|| DEFAULT.into());
    match fs::read_to_string(&path) {
        Ok(text) => parse(&text),
        // The binary may have been copied to a machine that has no checkout.
        Err(_) if named.is_none() && !path.exists() => HashSet::new(),
        Err(error) => {
            eprintln!(
                "cannot read the known signatures in {}: {error}",
                path.display()
            );
            process::exit(2)
        }
    }
}

fn parse(text: &str) -> HashSet<String> {
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim);
    let listed = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
    listed
        .map(|line| {
            line.trim_start_matches("DEDUP_TOKEN:")
                .trim_start()
                .to_owned()
        })
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_pasted_token_counts_however_the_file_was_saved() {
        let known = super::parse("\u{feff}DEDUP_TOKEN: a: b \r\n# c\r\n\r\n  d: #e\r\n");
        assert_eq!(known, ["a: b", "d: #e"].map(String::from).into());
    }
}
