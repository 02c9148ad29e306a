//! Delivers what is in the spool. Only the service's receipt takes a batch out of it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use spvtrip_protocol::{Batch, Service, ServiceError};

use crate::backoff::Backoff;
use crate::delivery::{deliver, is_refusal};
use crate::news::News;
use crate::outbox::Outbox;
use crate::spool;
use crate::stop::Stop;

/// The longest that one round goes on delivering a backlog.
const ROUND: Duration = Duration::from_secs(2);
/// How long a refused batch waits, in case the service is upgraded or its proxy set right.
const REFUSAL_PAUSE: Duration = Duration::from_secs(60);
/// How long the last batches are offered to a service that is away, and to one that says that it is busy.
const PATIENCE: Duration = Duration::from_secs(10);
const BUSY_PATIENCE: Duration = Duration::from_secs(120);

pub(crate) struct Uploader<'a> {
    service: &'a dyn Service,
    outbox: &'a Outbox<'a>,
    has_contact: AtomicBool,
    sent_inputs: AtomicBool,
    pub news: News,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    known_since: i64,
    backoff: Backoff,
    /// While the service is away, when to try again, and why.
    outage: Option<(Instant, ServiceError)>,
    /// The file that failed last. The next round starts after it, in case the fault is its own.
    stumbled: Option<PathBuf>,
    /// When each file was refused, and why.
    refused: HashMap<PathBuf, (Instant, String)>,
    /// How many batches the service has taken.
    delivered: u64,
    /// How many this worker had made when it last fetched the known signatures.
    caught_up: u32,
}

impl<'a> Uploader<'a> {
    pub(crate) fn new(service: &'a dyn Service, outbox: &'a Outbox<'a>) -> Self {
        Self {
            service,
            outbox,
            has_contact: false.into(),
            sent_inputs: false.into(),
            news: News::default(),
            state: Mutex::default(),
        }
    }

    /// Delivers for a while, unless it is backing off, and says whether nothing more can go now.
    /// It fails only if the service refuses this worker's token.
    pub(crate) fn deliver(&self) -> Result<bool> {
        let state = &mut *self.state.lock().unwrap();
        if state
            .outage
            .as_ref()
            .is_some_and(|(retry, _)| Instant::now() < *retry)
        {
            return Ok(false);
        }
        match self.round(state) {
            Ok(is_done) => Ok(is_done),
            Err(ServiceError::Unauthorized(cause)) => bail!("{cause}"),
            Err(error) => {
                if state.outage.is_none() {
                    tracing::warn!(
                        "{error}; results wait in {}",
                        self.outbox.spool.folder().display()
                    );
                }
                self.has_contact.store(false, Ordering::Relaxed);
                state.outage = Some((Instant::now() + state.backoff.after(&error), error));
                Ok(false)
            }
        }
    }

    fn round(&self, state: &mut State) -> Result<bool, ServiceError> {
        let (start, made, spool) = (Instant::now(), self.outbox.made(), self.outbox.spool);
        for batch in self.outbox.unspooled() {
            self.send(state, &batch)?;
            self.outbox.forget(batch.sequence);
        }
        // A spool that cannot be listed shows in the end, in `undelivered`.
        let mut files = spool.waiting().unwrap_or_default();
        let passed = files.partition_point(|file| Some(file) <= state.stumbled.as_ref());
        files.rotate_left(passed);
        files.retain(|file| {
            state
                .refused
                .get(file)
                .is_none_or(|(when, _)| when.elapsed() > REFUSAL_PAUSE)
        });
        let mut is_done = true;
        for file in files {
            if start.elapsed() > ROUND {
                is_done = false;
                break;
            }
            let result =
                match spool::read(&file).map(|batch| batch.map(|batch| self.send(state, &batch))) {
                    Ok(Some(Err(error))) if !is_refusal(&error) => {
                        state.stumbled = Some(file);
                        return Err(error);
                    }
                    Ok(Some(Err(error))) => Err(error.into()),
                    Ok(_) => spool.remove(&file),
                    Err(error) => Err(error),
                };
            let Err(error) = result else {
                state.refused.remove(&file);
                continue;
            };
            let cause = format!("{}: {error:#}", file.display());
            if state
                .refused
                .insert(file, (Instant::now(), cause.clone()))
                .is_none()
            {
                tracing::warn!("{cause}; it stays in the spool");
            }
        }
        // Another worker that shares the spool may have delivered this one's batches.
        if made > state.caught_up || !self.has_contact() {
            self.catch_up(state)?;
            (state.caught_up, state.backoff) = (made, Backoff::default());
            self.has_contact.store(true, Ordering::Relaxed);
        }
        if state.outage.take().is_some() {
            tracing::info!("the service answers again");
        }
        Ok(is_done)
    }

    fn send(&self, state: &mut State, batch: &Batch) -> Result<(), ServiceError> {
        let receipt = deliver(self.service, batch)?;
        self.news.add(receipt.news.into_iter().map(|it| it.bug));
        let has_inputs = batch.tallies.iter().any(|tally| !tally.findings.is_empty());
        self.sent_inputs.fetch_or(has_inputs, Ordering::Relaxed);
        (state.backoff, state.delivered) = (Backoff::default(), state.delivered + 1);
        Ok(())
    }

    /// Fetches the signatures that the service knows, so that needless inputs are not sent.
    fn catch_up(&self, state: &mut State) -> Result<(), ServiceError> {
        loop {
            let page = self.service.known(state.known_since)?;
            page.signatures
                .into_iter()
                .for_each(|known| self.outbox.pending.learn(known));
            state.known_since = page.cursor;
            if !page.more {
                return Ok(());
            }
        }
    }

    /// Delivers all that it can, and says why if anything is left.
    pub(crate) fn deliver_all(&self, signal: &Stop) -> Result<Option<String>> {
        // A proxy's refusal may be as brief as an outage, so each batch gets one more chance.
        self.state.lock().unwrap().refused.clear();
        let (mut last_progress, mut delivered) = (Instant::now(), None);
        loop {
            let mut state = self.state.lock().unwrap();
            if delivered.replace(state.delivered) != Some(state.delivered) {
                last_progress = Instant::now();
            }

            let pause = match &mut state.outage {
                None => Duration::ZERO,
                Some((retry, error)) => {
                    let is_busy = matches!(
                        error,
                        ServiceError::Unavailable {
                            retry_after: Some(_),
                            ..
                        }
                    );
                    let patience = if is_busy && !signal.is_raised() {
                        BUSY_PATIENCE
                    } else {
                        PATIENCE
                    };
                    if last_progress.elapsed() > patience {
                        let cause = error.to_string();
                        let is_empty = self.outbox.spool.waiting()?.is_empty()
                            && self.outbox.unspooled().is_empty();
                        return Ok((!is_empty).then_some(cause));
                    }
                    *retry = (*retry).min(Instant::now() + patience / 8);
                    retry.saturating_duration_since(Instant::now())
                }
            };
            drop(state);
            std::thread::sleep(pause);
            if self.deliver()? {
                return self.undelivered();
            }
        }
    }

    fn undelivered(&self) -> Result<Option<String>> {
        let (files, state) = (self.outbox.spool.waiting()?, self.state.lock().unwrap());
        Ok(files
            .iter()
            .find_map(|file| Some(state.refused.get(file)?.1.clone())))
    }

    /// Whether the service has got inputs, which may need tasks, since the last call.
    pub(crate) fn has_sent_inputs(&self) -> bool {
        self.sent_inputs.swap(false, Ordering::Relaxed)
    }

    pub(crate) fn has_contact(&self) -> bool {
        self.has_contact.load(Ordering::Relaxed)
    }
}
