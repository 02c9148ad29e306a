//! Every module is valid, whatever the configuration.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use spvtrip_codec::{deserialize, verify, words_to_bytes};
use spvtrip_smith::{ClientApi, Config, Features, Generated, Profile};

use crate::validator::{assert_valid, environment};

/// Seeds take turns at the profiles. Half go to `any`, which has the most to show.
fn across_profiles(seed: u64) -> (Profile, Generated) {
    let profile = Profile::ALL
        .get(seed as usize % 8)
        .copied()
        .unwrap_or(Profile::Any);
    (profile, Config::new(profile).from_seed(seed))
}

/// The seeds in `SPVTRIP_SEEDS`, such as `0..1000000`, or else the first `count`.
fn seeds(count: u64) -> std::ops::Range<u64> {
    let Ok(range) = env::var("SPVTRIP_SEEDS") else {
        return 0..count;
    };
    let (start, end) = range.split_once("..").expect("SPVTRIP_SEEDS is START..END");
    start.parse().expect("START is a number")..end.parse().expect("END is a number")
}

#[test]
fn modules_of_every_profile_pass_the_linked_validator() {
    for seed in seeds(2_000) {
        let (profile, generated) = across_profiles(seed);
        assert_valid(&generated, format_args!("seed {seed} of {profile}"));
    }
}

#[test]
#[ignore = "needs spirv-val 2026.4 in the folder that SPVTRIP_CURRENT_TOOLS names"]
fn modules_of_every_profile_pass_the_installed_validator() {
    let tools =
        env::var_os("SPVTRIP_CURRENT_TOOLS").expect("SPVTRIP_CURRENT_TOOLS names their folder");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("module.spv");
    for seed in seeds(2_000) {
        let (profile, generated) = across_profiles(seed);
        fs::write(&path, words_to_bytes(&generated.words())).unwrap();
        let output = Command::new(Path::new(&tools).join("spirv-val"))
            .arg("--target-env")
            .arg(environment(&generated).to_string())
            .args((generated.needs_standard_layout()).then_some("--uniform-buffer-standard-layout"))
            .args((generated.needs_scalar_layout()).then_some("--scalar-block-layout"))
            .arg(&path)
            .output()
            .expect("the folder has spirv-val");
        assert!(
            output.status.success(),
            "seed {seed} of {profile}: {}\n{generated:?}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
}

#[test]
fn modules_pass_our_verifier_and_read_back_as_they_were() {
    for seed in seeds(2_000) {
        let (profile, generated) = across_profiles(seed);
        assert_eq!(
            verify(&generated.module),
            [],
            "seed {seed} of {profile}\n{generated:?}"
        );
        assert!(
            deserialize(&generated.words()).as_ref() == Ok(&generated.module),
            "seed {seed} of {profile}\n{generated:?}"
        );
    }
}

#[test]
fn a_few_required_features_give_valid_modules() {
    for seed in seeds(1_500) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let profile = *rng.choice(Profile::ALL).unwrap();
        let possible: Vec<_> = profile.features().iter().collect();
        let features: Features = (0..rng.u32(1..=4))
            .map(|_| *rng.choice(&possible).unwrap())
            .collect();
        let generated = Config::exactly(profile, features).from_seed(seed);
        assert_valid(
            &generated,
            format_args!("seed {seed} of {profile} with {features}"),
        );
    }
}

#[test]
fn the_largest_modules_are_valid() {
    for &profile in Profile::ALL {
        let mut config = Config::exactly(profile, Features::ALL);
        config.size = u32::MAX;
        let generated = config.from_seed(1);
        let count = spvtrip_codec::stream::instruction_count(&generated.words());
        assert!(
            count < 2 * Config::MAX_SIZE as usize,
            "{profile} has {count} instructions"
        );
        assert_eq!(verify(&generated.module), [], "{profile}");
        config.size = 5_000;
        assert_valid(
            &config.from_seed(2),
            format_args!("a large module of {profile}"),
        );
    }
}

#[test]
fn each_profile_claims_its_client_api() {
    for seed in 0..50 {
        let api = |profile| Config::new(profile).from_seed(seed).api;
        assert_eq!(
            [api(Profile::Vulkan), api(Profile::Runnable)],
            [ClientApi::Vulkan; 2]
        );
        assert_eq!(
            [api(Profile::Kernel), api(Profile::RunnableKernel)],
            [ClientApi::None; 2]
        );
    }
}
