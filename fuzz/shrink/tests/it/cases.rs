//! Each file in `tests/cases` is a module, the text that its bug needs (`; Needs:`), the passes
//! that must help (`; Passes:`), and the size of the result (`; Instructions:`).

use spvtrip_codec::{disassemble, stream};
use spvtrip_shrink::{Budget, shrink};

use crate::reference::{assemble, files, is_valid};

#[test]
fn each_case_shrinks_to_its_size_by_its_passes() {
    let mut failures = String::new();
    for (name, text) in files("tests/cases") {
        let field = |key: &str| {
            text.lines()
                .find_map(|line| line.strip_prefix(key))
                .unwrap()
                .split(", ")
        };
        let bug = |words: &[u32]| {
            let assembly = disassemble(words);
            field("; Needs: ").all(|needed| assembly.contains(needed))
        };
        let mut passes = Vec::new();
        let test = |words: &[u32]| (is_valid(words) && bug(words)).into();
        let shrunk = shrink(&assemble(&text), Budget::default(), test, |news| {
            passes.push(news.pass)
        });
        let best = shrunk
            .unwrap_or_else(|error| panic!("{name}: {error}"))
            .best;
        let size = stream::instruction_count(&best).to_string();
        if field("; Instructions: ").ne([&size])
            || !field("; Passes: ").all(|pass| passes.contains(&pass))
        {
            failures += &format!(
                "{name}: {size} instructions by {passes:?}\n{}\n",
                disassemble(&best)
            );
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
