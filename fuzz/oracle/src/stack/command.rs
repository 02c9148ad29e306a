//! Gets the stack of a command's crash, by running it once more with a signal handler preloaded.
//!
//! The run that counts is a plain one, since a preloaded library can change what a program does.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use super::symbols::name_at;
use crate::process::{Limits, Scratch};
use crate::{Ending, Preload};

static HANDLER: Preload = Preload::new(include_bytes!(concat!(
    env!("OUT_DIR"),
    "/stack_handler.so"
)));

/// The programs of which a crash gave no frames: static ones, and most scripts.
static OUT_OF_REACH: Mutex<BTreeSet<OsString>> = Mutex::new(BTreeSet::new());

/// The frames of `command`, which has just come to this `ending`, as a sanitizer would print them.
pub(crate) fn frames(
    mut command: Command,
    ending: Ending,
    scratch: &Scratch,
    limits: Limits,
) -> Option<String> {
    let (program, report) = (
        command.get_program().to_owned(),
        scratch.path().join(".stack"),
    );
    if OUT_OF_REACH.lock().unwrap().contains(&program) {
        return None;
    }
    HANDLER.add_to(command.env("SPVTRIP_STACK", &report)).ok()?;
    scratch
        .run(command, limits)
        .ok()
        .filter(|again| again.ending == ending)?;
    let (mut frames, mut has_names) = (String::new(), false);
    for (number, line) in fs::read_to_string(report)
        .unwrap_or_default()
        .lines()
        .enumerate()
    {
        let (address, object) = line.split_once(' ')?;
        let (address, object) = (u64::from_str_radix(address, 16).ok()?, Path::new(object));
        let (name, file) = (name_at(object, address), object.file_name()?.display());
        has_names |= name.is_some() && !file.to_string().starts_with("libc.");
        let name = name.map(|it| format!("in {it} ")).unwrap_or_default();
        _ = writeln!(
            frames,
            "  #{number} {address:#x} {name}({file}+{address:#x})"
        );
    }
    if frames.is_empty() {
        OUT_OF_REACH.lock().unwrap().insert(program);
    }
    has_names.then_some(frames)
}
