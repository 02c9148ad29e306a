//! The interpreter on generated programs.

use fastrand::Rng;
use spvtrip_codec::spec::AddressingModel;
use spvtrip_codec::{Module, deserialize};
use spvtrip_interp::{Byte, Inputs, NumberKind, Slot, Stop, interface, run};
use spvtrip_smith::{Config, Profile};

/// Random contents for every slot of the first entry point. Hardware moves floats into inputs and
/// texels, so those are normal numbers.
fn random_inputs(module: &Module, rng: &mut Rng) -> Result<Inputs, Stop> {
    let (mut inputs, interface) = (
        Inputs::default(),
        interface(module, &module.entry_points[0])?,
    );
    (inputs.image_extent, inputs.subgroup_size) = (interface.image_extent, Some(4 << rng.u8(..5)));
    inputs.device_words = vec![3, 0x4040_0000, 77];
    let mask = if rng.bool() { u32::MAX } else { 7 };
    for (slot, layout) in interface.slots {
        let words = std::iter::repeat_with(|| rng.u32(..) & mask);
        let mut bytes = Vec::from_iter(words.flat_map(u32::to_le_bytes).take(layout.size));
        for (at, number, _) in layout.numbers(layout.size) {
            if number.kind == NumberKind::Float
                && matches!(slot, Slot::Input(_) | Slot::Image { .. })
            {
                bytes[at..at + 4].copy_from_slice(&(1.0 + rng.f32()).to_le_bytes());
            } else if number.bytes == 8
                && module.addressing == AddressingModel::PhysicalStorageBuffer64
            {
                bytes[at..at + 8].copy_from_slice(&(64 * rng.u64(1..4)).to_le_bytes());
            }
        }
        inputs.buffers.insert(slot, bytes);
    }
    Ok(inputs)
}

#[test]
fn every_runnable_program_is_defined_and_writes_a_result_and_nearly_all_are_exact() {
    for &profile in Profile::ALL.iter().filter(|it| it.is_runnable()) {
        // The others mix more floats into their results, and with them the open sign of a zero.
        let (count, allowed) = if profile.base().is_empty() {
            (2000, 10)
        } else {
            (600, 9)
        };
        let is_inexact = |&seed: &u64| {
            let module = Config::new(profile).from_seed(seed).module;
            has_inexact_result(&module, seed)
                .unwrap_or_else(|cause| panic!("{profile}, seed {seed}: {cause}\n{module}"))
        };
        let inexact: Vec<u64> = (0..count).filter(is_inexact).collect();
        println!(
            "{profile}: {} of {count} have an inexact byte",
            inexact.len()
        );
        assert!(inexact.len() <= allowed, "{profile}: {inexact:?}");
    }
}

/// Whether a run that is defined, and has some result, leaves an inexact byte that has no bounds.
fn has_inexact_result(module: &Module, seed: u64) -> Result<bool, String> {
    let inputs = random_inputs(module, &mut Rng::with_seed(seed)).map_err(|it| it.to_string())?;
    let outcome = run(module, &module.entry_points[0], &inputs).map_err(|it| it.to_string())?;
    if let Some(what) = outcome.lapse.or(outcome.doubt) {
        return Err(what);
    }
    let (mut is_inexact, mut is_changed) = (false, outcome.is_discarded);
    for (&slot, after) in &outcome.buffers {
        if !slot.is_output() && after.contains(&Byte::Undefined) {
            return Err(format!("an undefined byte in {slot}"));
        }
        let before = inputs.buffers.get(&slot).into_iter().flatten().copied();
        is_changed |= !before.map(Byte::Known).eq(after.iter().copied());
        let has_bounds = |at: usize| outcome.bounds.contains_key(&(slot, at as u64 / 4 * 4));
        is_inexact |=
            (after.iter().enumerate()).any(|(at, &byte)| byte == Byte::Inexact && !has_bounds(at));
    }
    is_changed
        .then_some(is_inexact)
        .ok_or("it changed nothing".to_owned())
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
