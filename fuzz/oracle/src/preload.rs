//! A library that is part of this program, for other programs to load.

use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::process::{self, Command};
use std::sync::OnceLock;

use rustix::fs::{MemfdFlags, memfd_create};

/// It is given as a file in memory, since a temporary folder may forbid execution, and `LD_PRELOAD`
/// cannot spell a path with a space.
#[derive(Debug)]
pub struct Preload {
    bytes: &'static [u8],
    file: OnceLock<File>,
}

impl Preload {
    /// The library with these bytes.
    pub const fn new(bytes: &'static [u8]) -> Self {
        Self {
            bytes,
            file: OnceLock::new(),
        }
    }

    /// Has `command` load it, after any that it would load anyway.
    pub fn add_to(&self, command: &mut Command) -> io::Result<()> {
        const VARIABLE: &str = "LD_PRELOAD";
        let file = match self.file.get() {
            Some(file) => file,
            None => {
                let mut file = File::from(memfd_create("spvtrip", MemfdFlags::CLOEXEC)?);
                file.write_all(self.bytes)?;
                self.file.get_or_init(|| file)
            }
        };
        let own = command.get_envs().find(|(name, _)| *name == VARIABLE);
        let mut libraries = own
            .map_or_else(|| env::var_os(VARIABLE), |it| it.1.map(Into::into))
            .unwrap_or_default();
        libraries.push(format!(" /proc/{}/fd/{}", process::id(), file.as_raw_fd()));
        command.env(VARIABLE, libraries);
        Ok(())
    }
}
