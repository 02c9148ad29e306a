//! The docs' Rust examples are compiled, by being the text of a doctest.

use std::fs;

use crate::manual::pages;
use crate::program::root;

#[test]
fn each_rust_block_in_the_docs_is_a_doctest_of_the_generator() {
    let source = fs::read_to_string(root().join("fuzz/smith/src/lib.rs")).unwrap();
    let shown: String = source
        .lines()
        .filter_map(|line| line.strip_prefix("//!"))
        .map(|line| line.strip_prefix(' ').unwrap_or(line))
        .filter(|line| !line.starts_with("# "))
        .flat_map(|line| [line, "\n"])
        .collect();
    let doctests: Vec<_> = (shown.split("```").skip(1).step_by(2))
        .filter_map(|block| block.trim_start_matches("no_run").strip_prefix('\n'))
        .collect();

    let mut blocks = 0;
    for page in pages() {
        for rest in fs::read_to_string(&page)
            .unwrap()
            .split("```rust\n")
            .skip(1)
        {
            let (block, _) = rest.split_once("```").unwrap();
            let page = page.display();
            assert!(
                doctests.contains(&block),
                "no doctest compiles this block of {page}:\n{block}"
            );
            blocks += 1;
        }
    }
    assert_ne!(blocks, 0);
}
