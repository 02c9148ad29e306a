//! Lets a fuzz target that has no sanitizer save the input on which its stack overflows.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::process::{self, Command};
use std::sync::OnceLock;

use rustix::fs::{MemfdFlags, memfd_create};

/// Built from `signal_stack.cpp`.
const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/signal_stack.so"));

/// Has `command` load the library. That is a file in memory, since a temporary folder may forbid
/// execution, and `LD_PRELOAD` cannot spell a path with a space.
pub(super) fn preload(command: &mut Command) -> io::Result<()> {
    static FILE: OnceLock<File> = OnceLock::new();
    let file = match FILE.get() {
        Some(file) => file,
        None => {
            let mut file = File::from(memfd_create("signal-stack", MemfdFlags::CLOEXEC)?);
            file.write_all(LIBRARY)?;
            FILE.get_or_init(|| file)
        }
    };
    let mut libraries = env::var_os("LD_PRELOAD").unwrap_or_default();
    libraries.push(format!(" /proc/{}/fd/{}", process::id(), file.as_raw_fd()));
    command.env("LD_PRELOAD", libraries);
    Ok(())
}
