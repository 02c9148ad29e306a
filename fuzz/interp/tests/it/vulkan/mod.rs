//! A second witness: generated programs on lavapipe, Mesa's Vulkan driver for the CPU.

mod driver;
mod rewrites;
mod witness;

use spirv_tools::TargetEnv;
use spirv_tools::val::{self, Validator};
use spvtrip_codec::{deserialize, disassemble};
use spvtrip_shrink::{Budget, shrink};
use spvtrip_smith::{Config, Profile};

use witness::Witness;

fn environment(words: &[u32]) -> TargetEnv {
    match deserialize(words).unwrap().version.minor {
        0 => TargetEnv::Vulkan_1_0,
        1..=3 => TargetEnv::Vulkan_1_1,
        4 => TargetEnv::Vulkan_1_1_Spirv_1_4,
        5 => TargetEnv::Vulkan_1_2,
        _ => TargetEnv::Vulkan_1_3,
    }
}

fn is_valid(words: &[u32]) -> bool {
    let validator = || val::create(Some(environment(words)));
    deserialize(words).is_ok() && validator().validate(words, None).is_ok()
}

/// The smallest Vulkan module on which the two disagree in the same way.
fn reduce(witness: &mut Witness, words: &[u32], seed: u32, like: &str) -> Vec<u32> {
    let way = |answer: &str| answer.split(':').next().map(str::to_owned);
    let test = |words: &[u32]| {
        (is_valid(words) && way(&witness.compare(words, words, seed)) == way(like)).into()
    };
    let budget = Budget::default().tests(1000);
    shrink(words, budget, test, |_| ()).unwrap().best
}

/// The driver is at fault only if it contradicts itself: on a module with the same meaning, it must
/// give the bytes that the interpreter gives for this one.
fn rewrite_that_agrees(witness: &mut Witness, words: &[u32], seed: u32) -> Option<&'static str> {
    rewrites::REWRITES.into_iter().find_map(|(name, rewrite)| {
        let rewritten = rewrite(words);
        let answer = is_valid(&rewritten).then(|| witness.compare(words, &rewritten, seed));
        println!("{name}: {}", answer.as_deref().unwrap_or("invalid"));
        (answer? == "same").then_some(name)
    })
}

#[test]
#[ignore = "needs the Vulkan loader and lavapipe (Debian: libvulkan1, mesa-vulkan-drivers)"]
fn lavapipe_computes_the_same_bytes() {
    witness::serve();
    let setting =
        |name, default| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (first, count) = (
        setting("SPVTRIP_SEED", 0),
        setting("SPVTRIP_PROGRAMS", 2000),
    );
    let mut witness = Witness::default();
    let (mut same, mut unexplained) = (0, Vec::new());
    for seed in first..first + count {
        let words = Config::new(Profile::Runnable)
            .from_seed(seed.into())
            .words();
        let answer = witness.compare(&words, &words, seed);
        if answer == "same" {
            same += 1;
            continue;
        }
        println!("seed {seed}: {answer}");
        if let Some(name) = rewrite_that_agrees(&mut witness, &words, seed) {
            println!("a fault of the driver, which agrees on the module {name}");
        } else {
            println!(
                "{}",
                disassemble(&reduce(&mut witness, &words, seed, &answer))
            );
            unexplained.push(seed);
        }
    }
    println!("{same} of {count} programs gave the same bytes");
    assert!(
        unexplained.is_empty(),
        "the driver never sides with the interpreter on the seeds {unexplained:?}"
    );
    assert!(same >= count * 95 / 100);
}
