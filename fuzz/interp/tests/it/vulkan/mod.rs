//! A second witness: generated programs on lavapipe, Mesa's Vulkan driver for the CPU.

mod driver;
mod witness;

use spirv_tools::TargetEnv;
use spirv_tools::val::{self, Validator};
use spvtrip_codec::{deserialize, disassemble};
use spvtrip_shrink::{Budget, shrink, trigger};
use spvtrip_smith::{Config, Profile};

use witness::Witness;

/// The smallest Vulkan module on which the two disagree in the same way.
fn reduce(witness: &mut Witness, words: &[u32], seed: u32, like: &str) -> Vec<u32> {
    let environment = match deserialize(words).unwrap().version.minor {
        0 => TargetEnv::Vulkan_1_0,
        1..=3 => TargetEnv::Vulkan_1_1,
        4 => TargetEnv::Vulkan_1_1_Spirv_1_4,
        5 => TargetEnv::Vulkan_1_2,
        _ => TargetEnv::Vulkan_1_3,
    };
    let validator = val::create(Some(environment));
    let test = |words: &[u32]| {
        let is_valid = !words.is_empty() && validator.validate(words, None).is_ok();
        (is_valid && witness.compare(words, seed).split(':').next() == like.split(':').next())
            .into()
    };
    shrink(words, Budget::default().tests(1000), test, |_| ())
        .unwrap()
        .best
}

/// The driver's own faults, each with the features or literals that set it off. `tests/lavapipe` has a reduced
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
    witness::serve();
    let setting =
        |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (first, count) = (setting("SPVTRIP_SEED", 0), setting("SPVTRIP_PROGRAMS", 250));
    let (mut witness, faults) = (Witness::default(), driver_faults());
    let (mut same, mut unexplained) = (0, Vec::new());
    for seed in first..first + count {
        let words = Config::new(Profile::Runnable)
            .from_seed(seed.into())
            .words();
        let answer = witness.compare(&words, seed);
        if answer == "same" {
            same += 1;
            continue;
        }
        println!("seed {seed}: {answer}");
        if answer != "undefined" {
            let reduced = reduce(&mut witness, &words, seed, &answer);
            let features = format!("{:?}\n{}", trigger(&reduced), disassemble(&reduced));
            match faults
                .iter()
                .find(|(_, needed)| needed.iter().all(|feature| features.contains(feature)))
            {
                Some((name, _)) => println!("a fault of the driver: {name}"),
                None => unexplained.push(seed),
            }
            println!("{features}");
        }
    }
    println!("{same} of {count} programs gave the same bytes");
    assert!(
        unexplained.is_empty(),
        "no known fault of the driver explains the seeds {unexplained:?}"
    );
    assert!(same >= count * 95 / 100);
}
