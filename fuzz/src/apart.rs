//! Judges in a forked process, for a C++ subject.
//!
//! Its assertions abort, which would end the run with no verdict and no way past a known bug. It
//! gives no coverage either, so nothing is lost by running it elsewhere.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use serde::{Deserialize, Serialize};
use spvtrip_oracle::{Case, Ending, Settings, Stage, Subject, Verdict, post_mortem};

/// A line that the child leaves for its parent.
#[derive(Serialize, Deserialize)]
enum Progress {
    Entered(Stage),
    Judged(Box<Verdict>),
}

pub(crate) fn judge(subject: &Subject, case: &Case) -> Verdict {
    try_judge(subject, case).expect("a process can be forked, and temporary files written")
}

fn try_judge(subject: &Subject, case: &Case) -> io::Result<Verdict> {
    let (progress, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?);
    let mut status = 0;
    // SAFETY: libFuzzer's only other thread sleeps and reads the process's size, so it holds no
    // lock that the child needs.
    match unsafe { libc::fork() } {
        -1 => return Err(io::Error::last_os_error()),
        0 => child(subject, case, &progress, &stderr),
        // SAFETY: `status` outlives the call. libFuzzer's own timer interrupts it.
        pid => {
            while unsafe { libc::waitpid(pid, &mut status, 0) } == -1 {
                let error = io::Error::last_os_error();
                if error.kind() != io::ErrorKind::Interrupted {
                    return Err(error);
                }
            }
        }
    }

    let ending = match ExitStatus::from_raw(status).into() {
        Ending::Signal(libc::SIGALRM) => Ending::Timeout(subject.timeout_for(case)),
        ending => ending,
    };
    let last = text(progress)?
        .lines()
        .rev()
        .find_map(|line| serde_json::from_str(line).ok());
    Ok(match last.unwrap_or(Progress::Entered(Stage::Input)) {
        Progress::Judged(verdict) => *verdict,
        Progress::Entered(stage) => post_mortem(subject, case, stage, ending, &text(stderr)?),
    })
}

fn child(subject: &Subject, case: &Case, mut progress: &File, stderr: &File) -> ! {
    // SAFETY: these calls change only this process's signal handling and standard error.
    unsafe {
        // libFuzzer's handlers would write an artifact.
        for signal in [
            libc::SIGABRT,
            libc::SIGSEGV,
            libc::SIGBUS,
            libc::SIGFPE,
            libc::SIGILL,
            libc::SIGALRM,
            libc::SIGINT,
            libc::SIGTERM,
        ] {
            libc::signal(signal, libc::SIG_DFL);
        }
        libc::dup2(stderr.as_raw_fd(), libc::STDERR_FILENO);
        libc::alarm(subject.timeout_for(case).as_secs() as u32);
    }
    let mut tell = |news| {
        let line = serde_json::to_string(&news).unwrap_or_default() + "\n";
        let _ = progress.write_all(line.as_bytes());
    };
    let judged = spvtrip_oracle::judge(subject, case, &Settings::default(), &mut |stage| {
        tell(Progress::Entered(stage))
    });
    if let Ok(verdict) = judged {
        tell(Progress::Judged(verdict.into()));
    }
    // SAFETY: this ends the process without running the parent's exit handlers.
    unsafe { libc::_exit(0) }
}

fn text(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use spvtrip_oracle::{FuzzTarget, Keeps, VerdictKind};

    use super::*;

    #[test]
    fn an_abort_becomes_a_verdict() {
        let case = FuzzTarget::SpirvOpt.case(&[]).unwrap();
        let aborts = Subject::from_fn("aborts", Keeps::Words, |_| std::process::abort());
        assert_eq!(
            judge(&aborts, &case).signature,
            "aborts: run: crash: SIGABRT"
        );
        let copies = Subject::from_fn("copies", Keeps::Words, |words| Ok(words.to_vec()));
        assert_eq!(judge(&copies, &case).kind, VerdictKind::Pass);
    }
}
