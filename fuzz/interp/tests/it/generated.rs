//! The interpreter on generated programs.

use fastrand::Rng;
use spvtrip_codec::{Module, deserialize};
use spvtrip_interp::{Byte, Inputs, Outcome, Stop, run, slots};
use spvtrip_smith::{Config, Profile};

/// Random contents for every slot of the first entry point.
pub(crate) fn random_inputs(module: &Module, rng: &mut Rng) -> Result<Inputs, Stop> {
    let mut inputs = Inputs::default();
    let sizes = slots(module, &module.entry_points[0])?;
    let mask = if rng.bool() { u32::MAX } else { 7 };
    for (slot, size) in sizes {
        let words = std::iter::repeat_with(|| rng.u32(..) & mask);
        inputs
            .buffers
            .insert(slot, words.flat_map(u32::to_le_bytes).take(size).collect());
    }
    Ok(inputs)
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
fn every_runnable_program_is_defined_and_writes_a_result_and_nearly_all_are_exact() {
    const COUNT: u64 = 2000;
    for profile in [Profile::Runnable, Profile::RunnableKernel] {
        let is_inexact = |&seed: &u64| {
            let module = Config::new(profile).from_seed(seed).module;
            let bytes = result_of(&module, seed)
                .unwrap_or_else(|cause| panic!("{profile}, seed {seed}: {cause}\n{module}"));
            bytes.contains(&Byte::Inexact)
        };
        let inexact: Vec<u64> = (0..COUNT).filter(is_inexact).collect();
        println!(
            "{profile}: {} of {COUNT} have an inexact byte",
            inexact.len()
        );
        assert!(
            inexact.len() as u64 <= COUNT / 200,
            "{profile}: {inexact:?}"
        );
    }
}

/// The bytes of all buffers after a run that is defined, and has changed one of them.
fn result_of(module: &Module, seed: u64) -> Result<Vec<Byte>, String> {
    let inputs = random_inputs(module, &mut Rng::with_seed(seed)).map_err(|it| it.to_string())?;
    let outcome = defined_outcome(module, &inputs)?;
    let before: Vec<_> = inputs
        .buffers
        .values()
        .flatten()
        .copied()
        .map(Byte::Known)
        .collect();
    let after: Vec<_> = outcome.buffers.into_values().flatten().collect();
    if after.len() != before.len() {
        Err(format!("{} bytes became {}", before.len(), after.len()))
    } else if after == before {
        Err(format!("it changed none of its {} bytes", before.len()))
    } else {
        Ok(after)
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
            let attempt = || {
                let inputs = random_inputs(&module, &mut rng.clone());
                inputs
                    .and_then(|mut inputs| {
                        inputs.poison = seed % 2 == 0;
                        inputs.device_words = vec![16, 32];
                        run(&module, entry, &inputs)
                    })
                    .is_ok()
            };
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(attempt));
            runs += u32::from(outcome.unwrap_or_else(|_| panic!("{module}")));
        }
    }
    assert!(runs > 1000, "only {runs} ran to their end");
}
