//! Whatever the generator can put in a module, the shrinker can take out.

use spvtrip_codec::spec::{Capability, ExecutionMode, ExecutionModel, Op};
use spvtrip_codec::{deserialize, disassemble};
use spvtrip_shrink::{Budget, shrink};
use spvtrip_smith::{Config, Feature, Features, Profile};

use crate::reference::{Judge, has};

/// What says which client API a module is for, and so stays. An entry function without any name
/// counts as oddly named.
const KEPT: Features = Features::from_slice(&[
    Feature::OddNames,
    Feature::Kernels,
    Feature::Physical32,
    Feature::OldVersions,
    Feature::Version14,
    Feature::Version15,
    Feature::Version16,
]);

/// What a result has beyond a compute shader or a kernel that does nothing.
fn remnants(words: &[u32]) -> Vec<String> {
    let module = deserialize(words).unwrap();
    let features = (Features::of(&module) - KEPT)
        .iter()
        .map(|it| it.to_string());
    let capabilities = module.capabilities.iter().filter(|it| {
        ![
            Capability::Shader,
            Capability::Kernel,
            Capability::Addresses,
        ]
        .contains(it)
    });
    let models = module.entry_points.iter().map(|entry| entry.model);
    let models =
        models.filter(|it| ![ExecutionModel::GLCompute, ExecutionModel::Kernel].contains(it));
    let modes = module
        .modes
        .iter()
        .filter(|it| it.mode != ExecutionMode::LocalSize);
    features
        .chain(capabilities.map(|it| it.to_string()))
        .chain(module.extensions.iter().map(|it| it.to_string()))
        .chain(models.map(|it| it.to_string()))
        .chain(modes.map(|it| it.mode.to_string()))
        .chain(
            module
                .names
                .entries()
                .iter()
                .map(|(_, name)| name.to_string()),
        )
        .collect()
}

#[test]
fn every_feature_goes_if_the_bug_does_not_need_it() {
    let mut failures = String::new();
    for &feature in Feature::ALL {
        let mut config = Config::exactly(Profile::Any, feature.into());
        config.size = 100;
        let modules = (0..20).map(|seed| (seed, config.from_seed(seed)));
        let modules = modules.filter(|(_, it)| {
            it.features().contains(feature) && !it.module.entry_points.is_empty()
        });
        for (seed, generated) in modules.take(3) {
            let judge = Judge::of(&generated);
            let test = |words: &[u32]| (has(words, Op::EntryPoint) && judge.accepts(words)).into();
            let best = shrink(&generated.words(), Budget::default(), test, |_| ())
                .unwrap()
                .best;
            let left = remnants(&best);
            if !left.is_empty() {
                failures += &format!(
                    "seed {seed} of {feature} keeps {left:?}\n{}\n",
                    disassemble(&best)
                );
            }
        }
    }
    assert!(failures.is_empty(), "{failures}");
}
