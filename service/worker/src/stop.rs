//! A flag that asks threads to stop, and the signals that raise it.

use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// Raised once, seen by all its clones.
#[derive(Clone, Default)]
pub struct Stop(Arc<(Mutex<bool>, Condvar)>);

/// The error of work that was cut short by a [`Stop`].
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub struct Stopped;

impl Stop {
    /// A flag that Ctrl-C or SIGTERM raises. A second signal ends the process at once.
    pub fn on_signal() -> io::Result<Self> {
        let mut signals = Signals::new([SIGINT, SIGTERM])?;
        let stop = Self::default();
        let raised = stop.clone();
        std::thread::spawn(move || {
            let mut signals = signals.forever();
            signals.next();
            raised.raise();
            // `timeout` signals both its command and the process group: that is one request.
            let echo = Instant::now() + Duration::from_millis(250);
            signals.find(|_| Instant::now() >= echo);
            std::process::exit(2);
        });
        Ok(stop)
    }

    pub fn raise(&self) {
        let (raised, changed) = &*self.0;
        *raised.lock().unwrap_or_else(PoisonError::into_inner) = true;
        changed.notify_all();
    }

    pub fn is_raised(&self) -> bool {
        *self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sleeps for `time`, or until the flag is raised, and says whether it is.
    pub fn wait(&self, time: Duration) -> bool {
        let (raised, changed) = &*self.0;
        let raised = raised.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = changed.wait_timeout_while(raised, time, |raised| !*raised);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
