//! Features do what their names say: off means absent, and required means present.

use spvtrip_smith::{Config, Feature, Features, Profile};

#[test]
fn the_base_uses_no_feature() {
    for &profile in Profile::ALL {
        for seed in 0..100 {
            let generated = Config::exactly(profile, Features::NONE).from_seed(seed);
            assert_eq!(
                Features::of(&generated.module) - Feature::Kernels - profile.base(),
                Features::NONE,
                "{generated:?}"
            );
        }
    }
}

#[test]
fn a_module_has_no_feature_that_was_off() {
    for seed in 0..3_000 {
        let generated =
            Config::new(Profile::ALL[seed as usize % Profile::ALL.len()]).from_seed(seed);
        let extra = Features::of(&generated.module) - generated.enabled - Feature::Kernels;
        assert_eq!(
            extra,
            Features::NONE,
            "seed {seed} with {}\n{generated:?}",
            generated.enabled
        );
    }
}

#[test]
fn a_required_feature_is_in_at_least_half_of_the_modules() {
    let mut rare = Vec::new();
    for &profile in Profile::ALL {
        for feature in profile.features().iter() {
            let config = Config::exactly(profile, feature.into());
            let count = (0..20)
                .filter(|&seed| config.from_seed(seed).features().contains(feature))
                .count();
            rare.extend((count < 10).then(|| format!("{feature} in {count} of 20 of {profile}")));
        }
    }
    assert!(rare.is_empty(), "{rare:#?}");
}

#[test]
fn switching_a_feature_off_also_switches_off_those_that_need_it() {
    let mut config = Config::default();
    config.allowed = Features::ALL - Feature::Floats;
    let enabled = (0..200).fold(Features::NONE, |all, seed| {
        all | config.from_seed(seed).enabled
    });
    assert!(enabled.contains(Feature::Vectors));
    assert!(
        (enabled & "floats,matrices,fragment,derivatives".parse().unwrap()).is_empty(),
        "{enabled}"
    );
}

#[test]
fn names_survive_printing_and_parsing() {
    assert_eq!(Features::ALL.to_string().parse(), Ok(Features::ALL));
    assert_eq!(Features::ALL.len(), Feature::ALL.len());
    assert_eq!(
        " int8, phis ,".parse(),
        Ok(Features::from_slice(&[Feature::Int8, Feature::Phis]))
    );
    assert_eq!("".parse(), Ok(Features::NONE));
    for &profile in Profile::ALL {
        assert_eq!(profile.to_string().parse(), Ok(profile));
    }
}

#[test]
fn an_unknown_name_is_quoted_beside_the_known_ones() {
    let error = "opencl".parse::<Profile>().unwrap_err().to_string();
    assert_eq!(
        error,
        "\"opencl\" is not a profile; the profiles are any, vulkan, kernel, runnable, runnable-kernel, \
         runnable-workgroup, runnable-subgroup, runnable-graphics, runnable-resources, runnable-floats"
    );
    assert!(
        "phis,fis"
            .parse::<Features>()
            .unwrap_err()
            .to_string()
            .starts_with("\"fis\" is not a feature")
    );
}

#[test]
fn the_manual_describes_every_profile() {
    // It leaves the features to `spvtrip gen --list-features`.
    let manual = include_str!("../../../../docs/reference/generator.md");
    let (_, rest) = manual.split_once("## Profiles").unwrap();
    let section = rest.split("\n## ").next().unwrap();
    let described: Vec<Profile> = (section.lines())
        .filter_map(|line| line.strip_prefix("- `")?.split('`').next())
        .map(|name| name.parse().unwrap())
        .collect();
    assert_eq!(described, Profile::ALL);
}
