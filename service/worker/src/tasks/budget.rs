//! How much of a worker's time shrinking gets, so that it does not starve fuzzing.
//!
//! One finding is shrunk in turns. After each, its task goes back to the queue with the smallest input
//! so far, and waits there for the fuzzing to catch up and for graver bugs.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use spvtrip_protocol::Input;

/// The share of all jobs' time.
const SHARE: f64 = 0.5;
/// What a short run may take beyond that, so that its first bugs are small at once.
const ALLOWANCE: Duration = Duration::from_secs(5);
/// Each later turn is as long as all before it, since the shrinker starts each from its first edit.
const FIRST_TURN: Duration = Duration::from_secs(20);

pub(crate) struct ShrinkBudget {
    /// The most for one finding, in all its turns.
    per_finding: Duration,
    /// How many jobs fuzz. Without any there is nothing to starve.
    jobs: Option<u32>,
    account: Mutex<Account>,
    /// The time that it took to reach each input that was handed back, by its digest.
    paused: Mutex<HashMap<String, Duration>>,
}

struct Account {
    /// In seconds.
    balance: f64,
    at_work: u32,
    updated: Instant,
}

/// The time for one lease.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub time: Duration,
    /// The finding gets no other.
    pub is_last: bool,
    before: Duration,
}

impl Turn {
    pub(crate) fn only(time: Duration) -> Self {
        Self {
            time,
            is_last: true,
            before: Duration::ZERO,
        }
    }
}

/// Charges the budget until it is dropped.
pub(crate) struct Spending<'a>(&'a ShrinkBudget);

impl Drop for Spending<'_> {
    fn drop(&mut self) {
        self.0.update(Instant::now(), -1);
    }
}

impl ShrinkBudget {
    pub(crate) fn new(per_finding: Duration, jobs: Option<u32>) -> Self {
        let account = Account {
            balance: ALLOWANCE.as_secs_f64(),
            at_work: 0,
            updated: Instant::now(),
        };
        Self {
            per_finding,
            jobs,
            account: account.into(),
            paused: Mutex::default(),
        }
    }

    /// Notes that jobs have started or stopped shrinking, and gives the balance.
    fn update(&self, now: Instant, started: i32) -> f64 {
        let account = &mut *self.account.lock().unwrap();
        let rate = SHARE * f64::from(self.jobs.unwrap_or(0)) - f64::from(account.at_work);
        account.balance += rate * (now - account.updated).as_secs_f64();
        account.at_work = account.at_work.saturating_add_signed(started);
        account.updated = now.max(account.updated);
        account.balance
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.jobs.is_some() && self.update(Instant::now(), 0) < 0.0
    }

    pub(super) fn spend(&self) -> Spending<'_> {
        self.update(Instant::now(), 1);
        Spending(self)
    }

    pub(super) fn turn(&self, input: &Input) -> Turn {
        let before = self.paused.lock().unwrap().remove(&digest(input));
        let before = before.unwrap_or_default();
        let left = self.per_finding.saturating_sub(before);
        let time = self.jobs.map_or(left, |_| before.max(FIRST_TURN).min(left));
        Turn {
            time,
            is_last: time == left,
            before,
        }
    }

    /// Notes that a turn has ended, and that the next will start from this input.
    pub(super) fn pause(&self, turn: Turn, next: &Input) {
        (self.paused.lock().unwrap()).insert(digest(next), turn.before + turn.time);
    }
}

fn digest(input: &Input) -> String {
    input.to_blob().digest()
}

#[cfg(test)]
mod tests {
    use spvtrip_protocol::Blob;

    use super::*;

    #[test]
    fn jobs_that_shrink_whenever_they_may_spend_half_of_their_time_on_it() {
        let budget = ShrinkBudget::new(Duration::from_secs(180), Some(1));
        let (start, mut second, mut shrunk) = (Instant::now(), 0, 0);
        let at = |second| start + Duration::from_secs(second);
        while second < 3600 {
            if budget.update(at(second), 0) >= 0.0 {
                budget.update(at(second), 1);
                (second, shrunk) = (second + 20, shrunk + 20);
                budget.update(at(second), -1);
            }
            second += 1;
        }
        assert!((1780..=1825).contains(&shrunk), "{shrunk} s");
    }

    #[test]
    fn a_finding_s_turns_grow_and_add_up_to_its_limit() {
        let budget = ShrinkBudget::new(Duration::from_secs(180), Some(2));
        let (input, mut turns) = (Input::Bytes(Blob::default()), Vec::new());
        loop {
            let turn = budget.turn(&input);
            turns.push(turn.time.as_secs());
            if turn.is_last {
                break;
            }
            budget.pause(turn, &input);
        }
        assert_eq!(turns, [20, 20, 40, 80, 20]);
    }
}
