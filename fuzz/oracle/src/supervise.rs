//! Runs a program in a process group of its own, and leaves nothing of it running.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{self as os, Pid, Signal, WaitId, WaitIdOptions};

/// The variables that hold spvtrip's secrets. A program that prints its environment would put them
/// into a stored log.
pub const SECRET_VARIABLES: [&str; 2] = ["SPVTRIP_TOKEN", "SPVTRIP_WEBHOOK"];

/// What to do with a program that is still running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Let it go on.
    Wait,
    /// Ask its group to end, with SIGTERM.
    Interrupt,
    /// End it now.
    Kill,
}

/// Runs `command` with no input until it ends. After each `tick`, `watch` gets its process id and
/// says what to do. Whatever the program leaves in its group is killed.
pub fn supervise(
    mut command: Command,
    tick: Duration,
    mut watch: impl FnMut(u32) -> Order,
) -> io::Result<ExitStatus> {
    SECRET_VARIABLES
        .iter()
        .for_each(|name| _ = command.env_remove(name));
    let mut child = command.stdin(Stdio::null()).process_group(0).spawn()?;
    // The command holds our copies of the child's pipes, whose readers would never see their end.
    drop(command);
    let group = Pid::from_child(&child);
    thread::scope(|scope| {
        let (alive, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            // The child is left unreaped, so that no other process can take its group's id.
            let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            let _ = rustix::io::retry_on_intr(|| os::waitid(WaitId::Pid(group), options));
            drop(alive);
        });
        // Signalling fails only when the group has ended.
        while ended.recv_timeout(tick) == Err(RecvTimeoutError::Timeout) {
            match watch(child.id()) {
                Order::Wait => {}
                Order::Interrupt => _ = os::kill_process_group(group, Signal::TERM),
                Order::Kill => {
                    kill_family(child.id());
                    break;
                }
            }
        }
        let _ = os::kill_process_group(group, Signal::KILL);
        // It may have left its group.
        let _ = child.kill();
    });
    child.wait()
}

/// Killing its group is not enough: a wrapper such as `timeout` moves its tool to a group of its own.
pub(crate) fn kill_family(root: u32) {
    let all = family(root).into_iter();
    (all.filter_map(|pid| Pid::from_raw(pid as i32)))
        .for_each(|pid| _ = os::kill_process(pid, Signal::KILL));
}

/// A process and its descendants, as far as `proc(5)` shows them.
pub(crate) fn family(root: u32) -> Vec<u32> {
    let (mut family, mut searched) = (vec![root], 0);
    while let Some(pid) = family.get(searched) {
        for task in fs::read_dir(format!("/proc/{pid}/task"))
            .into_iter()
            .flatten()
            .flatten()
        {
            let children = fs::read_to_string(task.path().join("children")).unwrap_or_default();
            family.extend(children.split_whitespace().flat_map(str::parse::<u32>));
        }
        searched += 1;
    }
    family
}
