//! Shaders that people wrote are run far enough to show a fault in their arithmetic.

use spvtrip_codec::spec::{ExecutionModel, Op};
use spvtrip_codec::{Module, deserialize};
use spvtrip_oracle::VerdictKind;
use spvtrip_oracle::execute::{Execution, Semantics, compare};

use crate::cases::{corpus, named, verdict};

/// The module with every `OpFAdd` turned into `OpFSub`, if it has one.
fn subtracting(module: &Module) -> Option<Module> {
    let mut changed = module.clone();
    let blocks = changed.functions.iter_mut().flat_map(|it| &mut it.blocks);
    let sums = blocks
        .flat_map(|it| &mut it.body)
        .filter(|it| it.op == Op::FAdd);
    (sums.map(|it| it.op = Op::FSub).count() > 0).then_some(changed)
}

#[test]
#[ignore = "needs the corpus and SPIRV-Tools"]
fn a_corpus_file_differs_with_its_sums_negated_and_not_after_optimization() {
    let (mut compute, mut others) = ([0; 2], [0; 2]);
    for (name, case) in corpus() {
        let module = deserialize(&case.words).unwrap();
        let Some(changed) = subtracting(&module) else {
            continue;
        };
        let counts = match module.entry_points.first().map(|it| it.model) {
            Some(ExecutionModel::GLCompute) => &mut compute,
            Some(ExecutionModel::Vertex | ExecutionModel::Fragment) => &mut others,
            _ => continue,
        };
        counts[1] += 1;
        match compare(&module, &changed, Semantics::default()) {
            Execution::Differs(_) => counts[0] += 1,
            Execution::Agrees(executed) => println!("missed in {name}: {executed:?}"),
        }
        let found = verdict(
            &named("installed-spirv-opt"),
            &case.with_passes(&["-O".to_owned()]),
        );
        assert_ne!(
            found.kind,
            VerdictKind::WrongResult,
            "{name}: {}",
            found.log
        );
    }
    println!("seen in {compute:?} compute shaders, and {others:?} vertex and fragment shaders");
    // Most of the others have a race or no result.
    assert!(compute[0] >= 10 && others[0] >= 50);
}
