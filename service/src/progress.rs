//! What `run` and `worker` show while they work.

use std::collections::BTreeMap;

use indicatif::ProgressBar;
use spvtrip_oracle::VerdictKind;
use spvtrip_protocol::{Bug, State};
use spvtrip_worker::{Totals, Watcher};

use crate::terminal::{self, count, printable};

pub(crate) struct Progress {
    line: ProgressBar,
    new_bugs: usize,
    /// A bug is then no regression until it has been confirmed.
    has_base: bool,
}

impl Progress {
    pub(crate) fn start(has_base: bool) -> Self {
        Self {
            line: terminal::status_line(),
            new_bugs: 0,
            has_base,
        }
    }
}

impl Watcher for Progress {
    fn progress(&mut self, totals: &BTreeMap<String, Totals>, at_tasks: usize) {
        let sum = |which: fn(VerdictKind) -> bool| {
            totals
                .values()
                .map(|totals| totals.count(which))
                .sum::<u64>()
        };
        let modules = sum(|_| true);
        let rate = modules as f64 / self.line.elapsed().as_secs_f64();
        let tasks = if at_tasks > 0 {
            format!(", shrinking {at_tasks}")
        } else {
            String::new()
        };
        self.line.set_message(format!(
            "{} modules ({}/s), {} findings, {} new bugs{tasks}",
            count(modules),
            count(rate as u64),
            count(sum(VerdictKind::is_finding)),
            self.new_bugs,
        ));
        self.line.tick();
    }

    fn news(&mut self, bug: &Bug) {
        self.new_bugs += usize::from(bug.state.is_active());
        let what = match bug.state {
            _ if self.has_base && bug.state.is_active() => "suspected".to_owned(),
            State::Open => "new".to_owned(),
            state => state.to_string(),
        };
        let line = printable(format_args!(
            "{what} bug {}: {}, {}: {}",
            bug.id, bug.subject, bug.verdict, bug.title
        ));
        self.line.suspend(|| eprintln!("{line}"));
    }
}
