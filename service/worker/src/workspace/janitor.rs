//! The process that outlives spvtrip for a moment, to end its programs and remove its scratch files.

use std::collections::{HashMap, HashSet};
use std::io::{self, Read};
use std::os::fd::{OwnedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result};

/// The hidden subcommand that makes this binary a janitor.
pub const COMMAND: &str = "janitor-process";
/// The root is not an argument, and the janitor has a name of its own, so `pkill -f spvtrip` spares it.
const ROOT: &str = "JANITOR_ROOT";

/// Gives the socket whose closing sets the janitor to work.
pub(super) fn start(root: &Path) -> io::Result<UnixStream> {
    let (ours, theirs) = UnixStream::pair()?;
    let mut command = super::own_program();
    command
        .arg0("scratch")
        .arg(COMMAND)
        .env(ROOT, root)
        .current_dir("/")
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // SAFETY: these are system calls that are safe between fork and exec. After them the janitor is
    // in nobody's group and is nobody's child, so what ends spvtrip and its descendants misses it.
    unsafe {
        command.pre_exec(|| {
            libc::setsid();
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
                libc::signal(signal, libc::SIG_IGN);
            }
            match libc::fork() {
                -1 => Err(io::Error::last_os_error()),
                0 => Ok(()),
                _ => libc::_exit(0),
            }
        })
    };
    command.status()?;
    Ok(ours)
}

/// Says which process has a key or, with 0, that none has it any more.
pub(super) fn tell(socket: RawFd, key: u32, leader: u32) {
    let message = [key, leader];
    // SAFETY: the buffer outlives the call. It fails only if the janitor has been killed.
    unsafe {
        libc::send(
            socket,
            message.as_ptr().cast(),
            size_of_val(&message),
            libc::MSG_NOSIGNAL,
        )
    };
}

pub fn serve() -> Result<()> {
    let root = env::var_os(ROOT).context("only spvtrip itself starts a janitor")?;
    let (mut leaders, mut message) = (HashMap::new(), [[0; 4]; 2]);
    while io::stdin().read_exact(message.as_flattened_mut()).is_ok() {
        match message.map(i32::from_ne_bytes) {
            [key, 0] => leaders.remove(&key),
            [key, leader] => leaders.insert(key, leader),
        };
    }
    clean(root.as_ref(), &Vec::from_iter(leaders.into_values()));
    Ok(())
}

/// Ends the groups and sessions of `leaders`, and removes `root`. A program that has left both, as a
/// daemon does, is known by having its `TMPDIR` under the root.
pub(super) fn clean(root: &Path, leaders: &[i32]) {
    let mark = [b"TMPDIR=", root.as_os_str().as_encoded_bytes(), b"/"].concat();
    let has_mark = |pid| {
        let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
        environment
            .split(|&byte| byte == 0)
            .any(|variable| variable.starts_with(&mark))
    };
    kill_all(|pid| is_led_by(pid, leaders) || has_mark(pid));
    // A program that is dying may still make a file.
    for _ in 0..20 {
        if fs::remove_dir_all(root).is_ok() || !root.exists() {
            break;
        }
        thread::sleep(Duration::from_millis(50));
    }
}

/// Ends what is left of a session.
pub(crate) fn end_session(leader: u32) {
    kill_all(|pid| is_led_by(pid, &[leader as i32]));
}

fn is_led_by(pid: i32, leaders: &[i32]) -> bool {
    // SAFETY: both only read. rustix's cannot give the 0 of a kernel thread.
    let ids = unsafe { [libc::getsid(pid), libc::getpgid(pid)] };
    ids.iter().any(|id| leaders.contains(id))
}

/// Goes on until it finds no new process, since one may have started another just before its end.
fn kill_all(is_ours: impl Fn(i32) -> bool) {
    let mut killed = HashSet::from([std::process::id() as i32]);
    loop {
        let before = killed.len();
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        for pid in entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()) {
            if is_ours(pid) && killed.insert(pid) {
                // SAFETY: this takes no pointer.
                unsafe { libc::kill(pid, libc::SIGKILL) };
            }
        }
        if killed.len() == before {
            return;
        }
    }
}
