//! Keeps the generated part of a reference page fresh. The tests of several crates include this file.

use std::path::Path;
use std::{env, fs};

const START: &str = "<!-- generated -->\n";
const END: &str = "<!-- end -->\n";
const UPDATE: &str = "SPVTRIP_UPDATE_DOCS";

/// Checks that `docs/reference/{page}` has `fresh` between its markers, or with
/// `SPVTRIP_UPDATE_DOCS` set puts it there.
#[track_caller]
pub(crate) fn assert_fresh(page: &str, fresh: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .map(|folder| folder.join("docs/reference").join(page))
        .find(|path| path.exists())
        .unwrap_or_else(|| panic!("there is no docs/reference/{page}"));
    let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (before, rest) = text.split_once(START).expect(START);
    let (old, after) = rest.split_once(END).expect(END);
    // Without the blank lines, Markdown would take the markers for part of a list.
    let fresh = format!("\n{}\n\n", fresh.trim_end());
    if old == fresh {
        return;
    }
    assert!(
        env::var_os(UPDATE).is_some(),
        "docs/reference/{page} is stale. Run this test with {UPDATE}=1 to write this into it:\n{fresh}"
    );
    fs::write(path, [before, START, &fresh, END, after].concat()).unwrap();
}
