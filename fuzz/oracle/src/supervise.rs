//! Runs a program in a process group of its own, and leaves nothing of it running.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{io, thread};

use rustix::process::{self as os, Pid, Signal, WaitId, WaitIdOptions};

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
                Order::Kill => break,
            }
        }
        let _ = os::kill_process_group(group, Signal::KILL);
        // It may have left its group.
        let _ = child.kill();
    });
    child.wait()
}
