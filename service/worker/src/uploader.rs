//! Turns pending results into batches, spools them, and delivers them to the service.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use spvtrip_protocol::{Batch, Ending, Service, ServiceError, Sighting, Worker};

use crate::Watcher;
use crate::backoff::Backoff;
use crate::pending::PendingResults;
use crate::spool::{self, Spool};

/// The longest that one round goes on delivering a backlog.
const ROUND: Duration = Duration::from_secs(2);

pub(crate) struct Uploader<'a> {
    service: Option<&'a dyn Service>,
    pending: &'a PendingResults,
    spool: &'a Spool,
    worker: &'a Worker,
    sequence: u32,
    known_since: i64,
    backoff: Backoff,
    /// While the service is away, when to try again.
    outage: Option<Instant>,
    news: Vec<Sighting>,
}

impl<'a> Uploader<'a> {
    pub(crate) fn new(
        service: Option<&'a dyn Service>,
        pending: &'a PendingResults,
        spool: &'a Spool,
        worker: &'a Worker,
    ) -> Self {
        Self {
            service,
            pending,
            spool,
            worker,
            sequence: 0,
            known_since: 0,
            backoff: Backoff::default(),
            outage: None,
            news: Vec::new(),
        }
    }

    /// Moves the pending results to the spool.
    pub(crate) fn collect(&mut self, mut ending: Option<Ending>) -> Result<()> {
        let mut batches = self.pending.cut().into_iter().peekable();
        while let Some(tallies) = batches.next() {
            let ending = ending.take_if(|_| batches.peek().is_none());
            let (worker, sequence) = (self.worker.clone(), self.sequence);
            self.spool.put(&Batch {
                worker,
                sequence,
                at: Timestamp::now(),
                tallies,
                ending,
            })?;
            self.sequence += 1;
        }
        Ok(())
    }

    /// Delivers from the spool, unless it is backing off, and says whether the spool is empty now.
    pub(crate) fn deliver(&mut self) -> Result<bool> {
        let Some(service) = self.service else {
            return Ok(false);
        };
        if self.outage.is_some_and(|retry| Instant::now() < retry) {
            return Ok(false);
        }
        let start = Instant::now();
        let files = self.spool.waiting()?;
        for file in &files {
            if start.elapsed() > ROUND {
                return Ok(false);
            }
            let refusal =
                match spool::read(file).map(|batch| batch.map(|batch| service.report(&batch))) {
                    Ok(None) => continue,
                    Ok(Some(Ok(receipt))) => {
                        self.news.extend(receipt.news);
                        self.spool.remove(file)?;
                        self.end_outage();
                        continue;
                    }
                    Ok(Some(Err(error @ ServiceError::Unavailable { .. }))) => {
                        self.back_off(error);
                        return Ok(false);
                    }
                    Ok(Some(Err(ServiceError::Unauthorized(cause)))) => bail!("{cause}"),
                    Ok(Some(Err(error))) => error.into(),
                    Err(error) => error,
                };
            let aside = self.spool.set_aside(file)?;
            tracing::warn!(
                "a batch was refused, and is kept as {}: {refusal:#}",
                aside.display()
            );
        }
        if !files.is_empty()
            && let Err(error) = self.catch_up(service)
        {
            self.back_off(error);
        }
        Ok(true)
    }

    /// Delivers all that it can within `patience`, and says whether that was everything.
    pub(crate) fn deliver_all(&mut self, patience: Duration) -> Result<bool> {
        let mut last_progress = Instant::now();
        while self.service.is_some() {
            if let Some(retry) = &mut self.outage {
                *retry = Instant::now().min(*retry);
            }
            if self.deliver()? {
                return Ok(true);
            }
            let left = patience.saturating_sub(last_progress.elapsed());
            match &self.outage {
                None => last_progress = Instant::now(),
                Some(_) if left.is_zero() => break,
                Some(retry) => {
                    std::thread::sleep(retry.saturating_duration_since(Instant::now()).min(left))
                }
            }
        }
        Ok(false)
    }

    /// Shows the bugs that were opened or reopened since the last call.
    pub(crate) fn tell_news(&mut self, watcher: &mut dyn Watcher) {
        self.news.drain(..).for_each(|news| watcher.news(&news));
    }

    pub(crate) fn has_contact(&self) -> bool {
        self.service.is_some() && self.outage.is_none()
    }

    /// Fetches the signatures that the service knows, so that needless inputs are not sent.
    fn catch_up(&mut self, service: &dyn Service) -> Result<(), ServiceError> {
        loop {
            let page = service.known(self.known_since)?;
            page.signatures
                .into_iter()
                .for_each(|known| self.pending.learn(known));
            self.known_since = page.cursor;
            if !page.more {
                return Ok(());
            }
        }
    }

    fn back_off(&mut self, error: ServiceError) {
        if self.outage.is_none() {
            tracing::warn!("{error}; results wait in {}", self.spool.folder().display());
        }
        let retry = Instant::now() + self.backoff.after(&error);
        self.outage = Some(retry);
    }

    fn end_outage(&mut self) {
        self.backoff = Backoff::default();
        if self.outage.take().is_some() {
            tracing::info!("the service answers again");
        }
    }
}
