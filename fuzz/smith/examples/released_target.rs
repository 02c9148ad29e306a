//! The fuzz target that release 63b6cff shows in its manual and in the crate's documentation.
//! Programs were written from it, so it stays as it is when those change. `cargo test` compiles it.

#![no_main]
use libfuzzer_sys::fuzz_target;
use spvtrip_smith::Generated;

fuzz_target!(|generated: Generated| {
    let words = generated.words();
    if let Err(error) = my_tool::parse(&words) {
        panic!("a valid module was refused: {error}\n{generated:?}");
    }
});

mod my_tool {
    pub(crate) fn parse(_: &[u32]) -> Result<(), String> {
        Ok(())
    }
}
