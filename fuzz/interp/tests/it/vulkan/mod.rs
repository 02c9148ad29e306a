//! A second witness: generated programs on lavapipe, Mesa's Vulkan driver for the CPU.

mod driver;

use std::mem::discriminant;

use fastrand::Rng;
use spirv_tools::TargetEnv;
use spirv_tools::val::{self, Validator};
use spvtrip_codec::{Module, deserialize, disassemble};
use spvtrip_interp::Byte;
use spvtrip_shrink::{Budget, Error, shrink, trigger};
use spvtrip_smith::{Config, Profile};

use crate::generated::{defined_outcome, random_inputs};
use driver::Driver;

#[derive(Debug, PartialEq)]
enum Comparison {
    Undefined,
    Same,
    Refused(String),
    Different(String),
}

fn compare(driver: &Driver, module: &Module, seed: u64) -> Comparison {
    let inputs = random_inputs(module, &mut Rng::with_seed(seed));
    let Ok(expected) = defined_outcome(module, &inputs) else {
        return Comparison::Undefined;
    };
    let actual = match driver.run(module, &inputs) {
        Ok(actual) => actual,
        Err(error) => return Comparison::Refused(error.to_string()),
    };
    for (slot, actual) in actual {
        for (at, (&expected, actual)) in expected.buffers[&slot].iter().zip(actual).enumerate() {
            if matches!(expected, Byte::Known(byte) if byte != actual) {
                return Comparison::Different(format!(
                    "byte {at} of {slot} is {actual}, not {expected:?}"
                ));
            }
        }
    }
    Comparison::Same
}

/// The smallest Vulkan module on which the two disagree in the same way.
fn reduce(driver: &Driver, words: &[u32], seed: u64, like: &Comparison) -> Result<Vec<u32>, Error> {
    let environment = match deserialize(words).unwrap().version.minor {
        0 => TargetEnv::Vulkan_1_0,
        1..=3 => TargetEnv::Vulkan_1_1,
        4 => TargetEnv::Vulkan_1_1_Spirv_1_4,
        5 => TargetEnv::Vulkan_1_2,
        _ => TargetEnv::Vulkan_1_3,
    };
    let validator = val::create(Some(environment));
    let is_alike = |words: &[u32]| {
        discriminant(&compare(driver, &deserialize(words).unwrap(), seed)) == discriminant(like)
    };
    let test = |words: &[u32]| {
        (!words.is_empty() && validator.validate(words, None).is_ok() && is_alike(words)).into()
    };
    Ok(shrink(words, Budget::default().tests(1000), test, |_| ())?.best)
}

/// The driver's own faults, each with the features that set it off. `tests/lavapipe` has a reduced
/// module for each, with the reason why the specification is on the interpreter's side.
fn driver_faults() -> Vec<(String, Vec<String>)> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lavapipe")).unwrap();
    let faults = files.map(|entry| {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let features = text
            .lines()
            .find_map(|line| line.strip_prefix("; Trigger: "))
            .unwrap();
        (
            path.file_stem().unwrap().display().to_string(),
            features.split(", ").map(str::to_owned).collect(),
        )
    });
    faults.collect()
}

#[test]
#[ignore = "needs the Vulkan loader and lavapipe (Debian: libvulkan1, mesa-vulkan-drivers)"]
fn lavapipe_computes_the_same_bytes() {
    let count = std::env::var("SPVTRIP_PROGRAMS").map_or(300, |count| count.parse().unwrap());
    let (driver, faults) = (Driver::open().expect("lavapipe starts"), driver_faults());
    let (mut same, mut unexplained) = (0, Vec::new());
    for seed in 0..count {
        let generated = Config::new(Profile::Runnable).from_seed(seed);
        let comparison = compare(&driver, &generated.module, seed);
        if matches!(comparison, Comparison::Same | Comparison::Undefined) {
            same += u64::from(comparison == Comparison::Same);
            continue;
        }
        println!("seed {seed}: {comparison:?}");
        let reduced = reduce(&driver, &generated.words(), seed, &comparison).unwrap();
        let features = trigger(&reduced);
        let fault = faults
            .iter()
            .find(|(_, needed)| needed.iter().all(|feature| features.contains(feature)));
        if fault.is_none() {
            unexplained.push(seed);
        }
        let name = fault.map_or("unexplained", |(name, _)| name);
        println!("{name}: {features:?}\n{}", disassemble(&reduced));
    }
    println!("{same} of {count} programs gave the same bytes");
    assert!(
        unexplained.is_empty(),
        "no known fault of the driver explains the seeds {unexplained:?}"
    );
    assert!(same >= count * 95 / 100);
}
