//! The interpreter on generated programs.

use std::collections::BTreeMap;

use fastrand::Rng;
use spvtrip_codec::{Module, deserialize};
use spvtrip_interp::{Byte, Inputs, Outcome, run, slots};
use spvtrip_smith::{Config, Profile};

/// Random contents for every slot.
pub(crate) fn random_inputs(module: &Module, rng: &mut Rng) -> Inputs {
    let mut inputs = Inputs::default();
    let sizes = module
        .entry_points
        .first()
        .and_then(|entry| slots(module, entry).ok());
    let mask = if rng.bool() { u32::MAX } else { 7 };
    for (slot, size) in sizes.into_iter().flatten() {
        let words = std::iter::repeat_with(|| rng.u32(..) & mask);
        inputs
            .buffers
            .insert(slot, words.flat_map(u32::to_le_bytes).take(size).collect());
    }
    inputs
}

/// The outcome of a run that did nothing undefined, or else what it did.
pub(crate) fn defined_outcome(module: &Module, inputs: &Inputs) -> Result<Outcome, String> {
    let entry = module.entry_points.first().ok_or("no entry point")?;
    let outcome = run(module, entry, inputs).map_err(|stop| stop.to_string())?;
    match &outcome.lapse {
        Some(lapse) => Err(lapse.clone()),
        None if outcome
            .buffers
            .values()
            .flatten()
            .any(|&byte| byte == Byte::Undefined) =>
        {
            Err("an undefined byte".to_owned())
        }
        None => Ok(outcome),
    }
}

#[test]
fn nearly_every_runnable_program_is_defined_and_exact() {
    const COUNT: u64 = 2000;
    for profile in [Profile::Runnable, Profile::RunnableKernel] {
        let mut failures = BTreeMap::new();
        for seed in 0..COUNT {
            let module = Config::new(profile).from_seed(seed).module;
            let failure = match defined_outcome(
                &module,
                &random_inputs(&module, &mut Rng::with_seed(seed)),
            ) {
                Ok(outcome)
                    if outcome
                        .buffers
                        .values()
                        .flatten()
                        .all(|&byte| byte != Byte::Inexact) =>
                {
                    continue;
                }
                Ok(_) => "an inexact byte".to_owned(),
                Err(cause) => cause,
            };
            failures.insert(seed, failure);
        }
        println!(
            "{profile}: {} of {COUNT} are not defined and exact",
            failures.len()
        );
        assert!(
            failures.len() as u64 <= COUNT / 100,
            "{profile}, by seed: {failures:#?}"
        );
    }
}

#[test]
fn no_module_makes_it_panic_not_even_an_invalid_one() {
    let mut runs = 0;
    for seed in 0..6000 {
        let mut rng = Rng::with_seed(seed);
        let mut words = Config::new(rng.choice(Profile::ALL).copied().unwrap())
            .from_seed(seed)
            .words();
        for _ in 0..rng.u8(..4) {
            let (at, from) = (rng.usize(5..words.len()), rng.usize(5..words.len()));
            if words[at] >> 16 == words[from] >> 16 {
                words[at] = words[from];
            }
        }
        if let Ok(module) = deserialize(&words)
            && let Some(entry) = module.entry_points.first()
        {
            let attempt = || run(&module, entry, &random_inputs(&module, &mut rng.clone())).is_ok();
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt));
            runs += u32::from(outcome.unwrap_or_else(|_| panic!("{module}")));
        }
    }
    assert!(runs > 1000, "only {runs} ran to their end");
}
