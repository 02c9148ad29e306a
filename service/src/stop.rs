//! A flag that asks threads to stop, and the signals that raise it.

use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::Duration;

use tokio::signal::unix::{SignalKind, signal};

/// Raised once, seen by all its clones.
#[derive(Clone, Default)]
pub(crate) struct Stop(Arc<(Mutex<bool>, Condvar)>);

/// The error of work that was cut short by a [`Stop`].
#[derive(Debug, thiserror::Error)]
#[error("interrupted")]
pub(crate) struct Stopped;

impl Stop {
    /// A flag that Ctrl-C or SIGTERM raises. A second signal ends the process at once.
    pub(crate) fn on_signal() -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_io()
            .build()?;
        let (mut interrupt, mut terminate) = {
            let _inside = runtime.enter();
            (
                signal(SignalKind::interrupt())?,
                signal(SignalKind::terminate())?,
            )
        };
        let stop = Self::default();
        let raised = stop.clone();
        std::thread::spawn(move || {
            let mut next = async || {
                tokio::select! {
                    _ = interrupt.recv() => {}
                    _ = terminate.recv() => {}
                }
            };
            runtime.block_on(next());
            raised.raise();
            // `timeout` signals both its command and the process group: that is one request.
            let echo = std::time::Instant::now() + Duration::from_millis(250);
            while std::time::Instant::now() < echo {
                runtime.block_on(next());
            }
            std::process::exit(2);
        });
        Ok(stop)
    }

    pub(crate) fn raise(&self) {
        let (raised, changed) = &*self.0;
        *raised.lock().unwrap_or_else(PoisonError::into_inner) = true;
        changed.notify_all();
    }

    pub(crate) fn is_raised(&self) -> bool {
        *self.0.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Sleeps for `time`, or until the flag is raised, and says whether it is.
    pub(crate) fn wait(&self, time: Duration) -> bool {
        let (raised, changed) = &*self.0;
        let raised = raised.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = changed.wait_timeout_while(raised, time, |raised| !*raised);
        *waited.unwrap_or_else(PoisonError::into_inner).0
    }
}
