//! Compiles the library that is preloaded into fuzz targets.

use std::env;
use std::path::Path;

const SOURCE: &str = "src/libfuzzer/signal_stack.cpp";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = Path::new(&env::var_os("OUT_DIR").unwrap()).join("signal_stack.so");
    let mut command = cc::Build::new()
        .cpp(true)
        .debug(false)
        .get_compiler()
        .to_command();
    command.args([
        "-shared",
        "-fno-exceptions",
        "-Wl,--as-needed",
        SOURCE,
        "-ldl",
        "-pthread",
        "-o",
    ]);
    let status = command
        .arg(library)
        .status()
        .expect("the C++ compiler starts");
    assert!(status.success(), "cannot compile {SOURCE}");
}
