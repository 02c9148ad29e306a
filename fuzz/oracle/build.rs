//! Compiles the library that is preloaded into a command to get the stack of its crash.

use std::env;
use std::path::Path;

const SOURCE: &str = "src/stack/handler.cpp";

fn main() {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = Path::new(&env::var_os("OUT_DIR").unwrap()).join("stack_handler.so");
    // A user's CXXFLAGS may ask for a sanitizer or for counters, which the command would lack.
    let compiler = cc::Build::new().cpp(true).get_compiler();
    let mut command = std::process::Command::new(compiler.path());
    command.args([
        "-O1",
        "-fPIC",
        "-shared",
        "-fno-exceptions",
        "-Wl,--as-needed",
        SOURCE,
        "-ldl",
        "-o",
    ]);
    let status = command
        .arg(library)
        .status()
        .expect("the C++ compiler starts");
    assert!(status.success(), "cannot compile {SOURCE}");
}
