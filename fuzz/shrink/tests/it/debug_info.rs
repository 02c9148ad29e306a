//! Debug information goes at once if the bug does not need it, and else all but a consistent core.

use spvtrip_codec::{disassemble, stream};
use spvtrip_shrink::{Budget, shrink};
use spvtrip_smith::{Config, Feature, Generated, Profile};

use crate::reference::is_valid;

fn described(seed: u64) -> Generated {
    let (profile, feature) = match seed % 4 {
        0 | 1 => (Profile::Vulkan, Feature::ShaderDebugInfo),
        2 => (Profile::Vulkan, Feature::OpenClDebugInfo),
        _ => (Profile::Kernel, Feature::OpenClDebugInfo),
    };
    let mut config = Config::new(profile);
    config.required |= feature;
    config.size = 200;
    config.from_seed(seed)
}

#[test]
fn a_bug_that_needs_no_debug_information_loses_it_in_one_step() {
    for seed in 0..12 {
        let mut steps = Vec::new();
        let test =
            |words: &[u32]| (is_valid(words) && disassemble(words).contains("OpStore")).into();
        let shrunk = shrink(&described(seed).words(), Budget::default(), test, |news| {
            steps.push((news.pass, disassemble(news.best)));
        });
        let (_, first) = steps.iter().find(|(pass, _)| *pass != "spelling").unwrap();
        assert!(!first.contains("DebugInfo"), "seed {seed}\n{first}");
        let result = disassemble(&shrunk.unwrap().best);
        assert!(
            !result.contains("OpString") && !result.contains("non_semantic"),
            "seed {seed}\n{result}"
        );
    }
}

/// Whether a line of the module's assembly has the debug instruction `name` with that many operands.
fn has_instruction(words: &[u32], name: &str, operands: usize) -> bool {
    disassemble(words).lines().any(|line| {
        line.split_whitespace()
            .skip_while(|word| *word != name)
            .count()
            > operands
    })
}

/// The sizes to which modules with such an instruction shrink. The validator only watches.
fn sizes_around(name: &str, operands: usize) -> Vec<usize> {
    let modules = (0..).map(|seed| (seed, described(seed)));
    let modules = modules.filter(|(_, it)| has_instruction(&it.words(), name, operands));
    let sizes = modules.take(8).map(|(seed, generated)| {
        let test = |words: &[u32]| has_instruction(words, name, operands).into();
        let shrunk = shrink(&generated.words(), Budget::default(), test, |news| {
            let (pass, assembly) = (news.pass, disassemble(news.best));
            assert!(is_valid(news.best), "seed {seed}, by {pass}\n{assembly}");
        });
        let best = shrunk.unwrap().best;
        stream::instruction_count(&best)
    });
    sizes.collect()
}

#[test]
fn a_bug_in_debug_information_keeps_a_few_consistent_instructions() {
    for (name, operands, most) in [
        ("DebugValue", 4, 32),
        ("DebugDeclare", 3, 32),
        ("DebugScope", 2, 26),
        ("DebugLine", 5, 20),
        ("DebugTypeMember", 8, 24),
    ] {
        let sizes = sizes_around(name, operands);
        assert!(sizes.iter().all(|&size| size <= most), "{name}: {sizes:?}");
    }
}
