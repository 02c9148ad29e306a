//! The crate's opening example as release 63b6cff has it. Programs were written from it, so it stays
//! as it is when the documentation changes.

#[test]
#[rustfmt::skip]
fn a_config_narrows_the_generator() {
    use spvtrip_smith::{Config, Feature, Profile};

    let mut config = Config::new(Profile::Vulkan);
    config.allowed = config.allowed - Feature::RayTracing - Feature::Int8;
    config.required |= Feature::Switches;
    let generated = config.from_seed(7);
    assert!(!generated.features().contains(Feature::Int8));
    assert!(spvtrip_codec::verify(&generated.module).is_empty());
}
