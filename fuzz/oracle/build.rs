//! Compiles the libraries that are preloaded into a command: one gets the stack of its crash, and
//! one makes it a fork server.

use std::env;
use std::path::Path;

const LIBRARIES: [(&str, &str); 2] = [
    ("src/stack/handler.cpp", "stack_handler.so"),
    ("src/fork_server/server.cpp", "fork_server.so"),
];

fn main() {
    // A user's CXXFLAGS may ask for a sanitizer or for counters, which the command would lack.
    let compiler = cc::Build::new().cpp(true).get_compiler();
    for (source, library) in LIBRARIES {
        println!("cargo::rerun-if-changed={source}");
        let status = std::process::Command::new(compiler.path())
            .args(["-O1", "-fPIC", "-shared", "-fno-exceptions"])
            .args(["-Wl,--as-needed", source, "-ldl", "-o"])
            .arg(Path::new(&env::var_os("OUT_DIR").unwrap()).join(library))
            .status()
            .expect("the C++ compiler starts");
        assert!(status.success(), "cannot compile {source}");
    }
}
