//! Gets the stack of a command's crash, by running it once more with a signal handler preloaded.
//!
//! The run that counts is a plain one, since a preloaded library can change what a program does.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use super::symbols::frame_line;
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
        let (line, has_name) = frame_line(
            number,
            Path::new(object),
            u64::from_str_radix(address, 16).ok()?,
        );
        frames += &line;
        has_names |= has_name;
    }
    if frames.is_empty() {
        OUT_OF_REACH.lock().unwrap().insert(program);
    }
    has_names.then_some(frames)
}
