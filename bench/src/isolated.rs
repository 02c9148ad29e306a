//! Runs numbered jobs in a child process, since the linked optimizer can abort or hang.

use std::ffi::c_int;
use std::ops::Range;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// Holds the jobs of a child, as `START..END`.
const JOBS: &str = "SPVTRIP_BENCH_JOBS";
/// A job that takes this many seconds is given up.
const PATIENCE: u32 = 2;
/// How a child ends when it has given a job up.
const GAVE_UP: c_int = 75;

/// The answer of each job, or `None` where it crashed or hung. `child` must come to [`serve`].
///
/// A child that is killed writes no coverage counters, so `with_counters` repeats its other jobs.
pub(crate) fn run(
    child: &mut Command,
    jobs: Range<usize>,
    with_counters: bool,
) -> Result<Vec<Option<String>>> {
    let mut answers = Vec::with_capacity(jobs.len());
    while answers.len() < jobs.len() {
        let start = jobs.start + answers.len();
        let output = (child.env(JOBS, format!("{start}..{}", jobs.end)))
            .stderr(Stdio::null())
            .output()
            .with_context(|| format!("cannot run {child:?}"))?;
        let code = output.status.code();
        ensure!(
            matches!(code, None | Some(0 | GAVE_UP)),
            "{child:?} failed: {}",
            output.status
        );
        let lines = String::from_utf8(output.stdout)?;
        answers.extend(lines.lines().map(|line| Some(line.to_owned())));
        if code.is_none() && with_counters {
            run(child, start..jobs.start + answers.len(), true)?;
        }
        if answers.len() < jobs.len() {
            answers.push(None);
        }
    }
    Ok(answers)
}

/// The jobs of this process, if [`run`] started it.
pub(crate) fn own_jobs() -> Option<Range<usize>> {
    let jobs = std::env::var(JOBS).ok()?;
    let (start, end) = jobs.split_once("..")?;
    Some(start.parse().ok()?..end.parse().ok()?)
}

/// Does the jobs, and prints a line for each.
pub(crate) fn serve(
    jobs: Range<usize>,
    mut answer: impl FnMut(usize) -> Result<String>,
) -> Result<()> {
    // `exit` writes the coverage counters. It is not safe in a handler, but at worst the process
    // dies of it, and then its jobs are repeated.
    extern "C" fn give_up(_signal: c_int) {
        std::process::exit(GAVE_UP);
    }
    for signal in [libc::SIGABRT, libc::SIGSEGV, libc::SIGFPE, libc::SIGALRM] {
        // SAFETY: the handler has the type that `signal` expects.
        unsafe { libc::signal(signal, give_up as *const () as libc::sighandler_t) };
    }
    for job in jobs {
        // SAFETY: it only sets a timer.
        unsafe { libc::alarm(PATIENCE) };
        println!("{}", answer(job)?);
    }
    Ok(())
}
