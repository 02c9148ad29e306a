//! Gets the stack of a command's crash, by running it once more with a signal handler preloaded.
//!
//! The run that counts is a plain one, since a preloaded library can change what a program does.

use std::collections::BTreeMap;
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

/// Whether the handler has ever run in a program that has crashed. It does not in a static one, or in
/// most scripts. One crash that it misses or cannot unwind must not cost all later ones their stacks.
static IS_IN_REACH: Mutex<BTreeMap<OsString, bool>> = Mutex::new(BTreeMap::new());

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
    if IS_IN_REACH.lock().unwrap().get(&program) == Some(&false) {
        return None;
    }
    HANDLER.add_to(command.env("SPVTRIP_STACK", &report)).ok()?;
    scratch
        .run(command, limits)
        .ok()
        .filter(|again| again.ending == ending)?;
    *IS_IN_REACH.lock().unwrap().entry(program).or_default() |= report.exists();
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
    has_names.then_some(frames)
}
