//! What a fuzzer relies on: any bytes will do, and they mean the same each time.

use arbitrary::{Arbitrary, Unstructured};
use spvtrip_codec::stream::instruction_count;
use spvtrip_smith::{Config, Feature, Features, Generated, Profile};

use crate::validator::assert_valid;

#[test]
fn no_bytes_and_zero_bytes_give_the_same_tiny_module() {
    for &profile in Profile::ALL {
        let empty = Config::new(profile).from_bytes(&[]);
        assert_valid(&empty, format_args!("the empty input of {profile}"));
        let most = if profile.base().is_empty() { 40 } else { 160 };
        assert!(instruction_count(&empty.words()) < most, "{empty:?}");
        assert_eq!(
            empty.words(),
            Config::new(profile).from_bytes(&[0; 4096]).words()
        );
    }
}

#[test]
fn repeated_bytes_give_valid_modules() {
    for byte in 0..=u8::MAX {
        for profile in [Profile::Any, Profile::Runnable] {
            assert_valid(
                &Config::new(profile).from_bytes(&[byte; 4096]),
                format_args!("byte {byte} of {profile}"),
            );
        }
    }
}

#[test]
fn input_may_end_anywhere() {
    for seed in 0..600 {
        let config = if seed % 2 == 0 {
            Config::default()
        } else {
            Config::exactly(Profile::ALL[seed as usize % 5], Features::ALL)
        };
        let bytes = config.bytes_of_seed(seed);
        let length = fastrand::Rng::with_seed(seed).usize(..600);
        assert_valid(
            &config.from_bytes(&bytes[..length]),
            format_args!("{length} bytes of seed {seed}"),
        );
    }
}

#[test]
fn the_same_bytes_give_the_same_module_and_other_seeds_another() {
    let config = Config::default();
    for seed in 0..200 {
        let (words, bytes) = (config.from_seed(seed).words(), config.bytes_of_seed(seed));
        assert_eq!(
            Generated::arbitrary_take_rest(Unstructured::new(&bytes))
                .unwrap()
                .words(),
            words
        );
        assert_ne!(config.from_seed(seed + 1).words(), words);
    }
}

#[test]
fn bytes_that_a_module_does_not_use_are_left_for_the_caller() {
    let config = Config::default();
    let bytes = config.bytes_of_seed(3);
    let mut rest = Unstructured::new(&bytes);
    let words = config.generate(&mut rest).words();
    assert!((1..bytes.len()).contains(&rest.len()));
    assert_eq!(
        config
            .from_bytes(&bytes[..bytes.len() - rest.len()])
            .words(),
        words
    );
}

#[test]
fn modules_keep_near_the_size_budget() {
    for size in [100, 400, 2_000] {
        let mut config = Config::default();
        config.size = size;
        // Debug information comes on top of it.
        config.allowed = config.allowed - Feature::ShaderDebugInfo - Feature::OpenClDebugInfo;
        let modules = (0..100).map(|seed| config.from_seed(seed));
        let module = modules
            .max_by_key(|it| instruction_count(&it.words()))
            .unwrap();
        let largest = instruction_count(&module.words());
        let size = size as usize;
        assert!(
            (size * 3 / 4..size * 3 / 2 + 200).contains(&largest),
            "{largest} for a budget of {size}:\n{module:?}"
        );
    }
}
