//! How much of SPIR-V the generator reaches, and that the count is of what is used.

use spvtrip_codec::spec::{Decoration, ExecutionModel, Op, StorageClass};
use spvtrip_codec::{Builder, Flow, Version, serialize};
use spvtrip_smith::{Config, Reach, Tally};

fn tally(reach: &Reach, name: &str) -> Tally {
    reach
        .tallies()
        .into_iter()
        .find(|tally| tally.name == name)
        .unwrap()
}

#[test]
fn ten_thousand_modules_reach_nearly_all_of_the_core() {
    let mut reach = Reach::default();
    (0..10_000).for_each(|seed| reach.add(&Config::default().from_seed(seed).words()));
    let floors = [
        ("opcodes", 335),
        ("Decoration", 52),
        ("AddressingModel", 4),
        ("MemoryModel", 4),
        ("Dim", 7),
        ("ImageFormat", 40),
        ("MemoryAccess", 6),
    ];
    for (name, floor) in floors {
        let tally = tally(&reach, name);
        assert!(tally.reached.len() >= floor, "{tally}");
    }
    let storage = tally(&reach, "StorageClass");
    assert!(
        storage.reached.len() + storage.beyond_core.len() >= 20,
        "{storage}"
    );
    assert!(
        (80..=400).contains(&reach.median_size()),
        "{}",
        reach.median_size()
    );
}

#[test]
fn a_declaration_counts_only_once_it_is_used() {
    for is_used in [false, true] {
        let mut b = Builder::shader(Version::V1_4);
        let (void, uint) = (b.void(), b.int(32, false));
        let variable = b.variable(StorageClass::Workgroup, uint, None);
        b.decorate(variable, Decoration::Volatile);
        let main = b.begin_function(void, &[]).id;
        if is_used {
            b.value(Op::Load, uint, [variable]);
        }
        b.terminate(Flow::Return);
        b.end_function();
        b.entry_point(ExecutionModel::GLCompute, main, "main", &[variable]);

        let mut reach = Reach::default();
        reach.add(&serialize(&b.finish()));
        for (list, name) in [
            ("opcodes", "OpTypeInt"),
            ("StorageClass", "Workgroup"),
            ("Decoration", "Volatile"),
        ] {
            let tally = tally(&reach, list);
            assert_eq!(
                (tally.reached.contains(&name), tally.missed.contains(&name)),
                (is_used, !is_used),
                "{tally}"
            );
        }
        assert!(tally(&reach, "opcodes").reached.contains(&"OpTypeVoid"));
    }
}
