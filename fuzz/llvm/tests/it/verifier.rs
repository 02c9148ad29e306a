//! LLVM's verifier accepts the text.

use std::sync::atomic::{AtomicU32, Ordering};

use spvtrip_llvm::{Pointers, spell};
use spvtrip_smith::Profile;

use crate::kernels::{check_each, drawn, pipe, seeds};

#[test]
#[ignore = "needs opt-15 and opt-22"]
fn releases_15_and_22_verify_what_is_written() {
    let written = AtomicU32::new(0);
    check_each(seeds(0..400), |seed| {
        let profile = [Profile::Kernel, Profile::RunnableKernel][usize::from(seed % 4 == 0)];
        let (module, forms) = drawn(profile, seed);
        for (program, pointers) in [("opt-15", Pointers::Typed), ("opt-22", Pointers::Opaque)] {
            let Ok(spelled) = spell(&module, pointers, forms) else {
                return Ok(());
            };
            let command = [program, "-passes=verify", "-disable-output"];
            pipe(&command, spelled.text.as_bytes())
                .map_err(|it| format!("{it}\n{}", spelled.text))?;
        }
        written.fetch_add(1, Ordering::Relaxed);
        Ok(())
    });
    println!("both accept {written:?} kernels");
    assert!(written.into_inner() > 0);
}
