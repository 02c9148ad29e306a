//! Counting each of a worker's batches exactly once.

use std::time::Duration;

use spvtrip_protocol::{Batch, Ending, Part, Receipt, Sighting, Tally, Time, is_cut_short};

use super::filing::{self, Groups};
use super::{arrivals, causes};
use crate::grouping::filing::Source;
use crate::tables::{activity, bugs, builds, unconfirmed};
use crate::{Result, Store, limits};

/// No worker does this much between two batches, and no sum of such counts overflows.
const MAX_EXECUTIONS: u64 = u32::MAX as u64;

/// No bundle has a batch of more entries.
const MAX_ENTRIES: u32 = 1 << 16;

/// More than the specification has opcodes and enumerants.
const MAX_CONSTRUCTS: usize = 10_000;

/// What came of a batch.
#[derive(Default)]
pub struct Counted {
    pub receipt: Receipt,
    /// Its executions were counted just now.
    pub executions: bool,
}

impl Store {
    pub async fn report(&self, batch: &Batch) -> Result<Counted> {
        self.count(batch, None).await
    }

    pub async fn report_part(&self, part: &Part) -> Result<Counted> {
        let last = part.number_of(part.batch.entries() - 1);
        limits::require(
            last.is_some_and(|last| last < part.total) && part.total <= MAX_ENTRIES,
            || {
                format!(
                    "a part's entries must be among its batch's, of which there are at most {MAX_ENTRIES}"
                )
            },
        )?;
        self.count(&part.batch, Some(part)).await
    }

    async fn count(&self, batch: &Batch, part: Option<&Part>) -> Result<Counted> {
        check(batch)?;
        // A worker's clock may be ahead of ours.
        let at = Time::from(batch.at).min(Time::now());
        // By then the worker's row may be gone, and with it the record of what was counted.
        limits::require(at > Time::now() - self.policy.keep, || {
            format!(
                "the batch was made at {}, before the oldest data that is kept",
                batch.at
            )
        })?;

        let mut db = self.write().await?;
        let mut counted = Counted::default();
        let sender = arrivals::enrol(&mut db, &batch.worker, at).await?;
        let Some((batch, has_counts)) = arrivals::uncounted(&mut db, &sender, batch, part).await?
        else {
            counted.receipt.duplicate = true;
            return Ok(counted);
        };
        counted.executions = has_counts;
        let (worker, run) = (sender.id, sender.run);

        let mut news = Vec::new();
        let (mut executions, mut findings) = (0, 0);
        for tally in &batch.tallies {
            let build = builds::register(&mut db, &tally.build).await?;
            if let Some(steering) = &tally.steering {
                let sql = "UPDATE builds SET steering = ? WHERE id = ?";
                execute!(db, sql, steering.to_string(), build.id)?;
            }
            activity::count_tally(&mut db, tally, at).await?;
            causes::count_support(&mut db, &build.subject, &tally.support).await?;
            executions += tally.verdicts.values().sum::<u64>() as i64;

            let source = Source {
                build,
                run: Some(run),
                worker: Some(worker),
                at,
                by_hand: false,
            };
            for finding in tally.findings.iter().filter(|it| it.unconfirmed) {
                unconfirmed::add(&mut db, &source, finding).await?;
            }
            let groups = by_signature(tally);
            findings += groups.values().map(|group| group.count).sum::<i64>();
            news.extend(filing::file_all(&mut db, &source, groups).await?);
        }

        let failure = match &batch.ending {
            Some(Ending::Failed(reason)) => Some(limits::line(reason)),
            _ => None,
        };
        let sql = "UPDATE workers SET executions = executions + ?1, findings = findings + ?2,
                last_seen = max(last_seen, ?3), ended = ended OR ?4, failure = coalesce(?5, failure),
                cut_short = cut_short OR ?8 WHERE id = ?6;
            UPDATE runs SET executions = executions + ?1, findings = findings + ?2,
                last_seen = max(last_seen, ?3) WHERE id = ?7";
        let ended = batch.ending.is_some();
        let lasted = batch.at.duration_since(batch.worker.started).unsigned_abs();
        let planned = Duration::from_secs(batch.worker.seconds.unwrap_or(0).into());
        let cut_short = ended && is_cut_short(lasted, planned);
        execute!(
            db, sql, executions, findings, at, ended, failure, worker, run, cut_short
        )?;
        for (bug, count) in news {
            counted.receipt.news.push(Sighting {
                bug: bugs::get(&mut db, bug).await?,
                count,
                new: true,
            });
        }
        db.commit().await?;
        Ok(counted)
    }
}

fn check(batch: &Batch) -> Result<()> {
    limits::name("a worker's id", &batch.worker.id)?;
    limits::name("a run's name", &batch.worker.run)?;
    limits::name("a host's name", &batch.worker.host)?;
    limits::entries("tallies", batch.tallies.len())?;
    limits::entries("findings and repeats", batch.entries() as usize - 1)?;
    for tally in &batch.tallies {
        let most = tally.verdicts.values().max().copied();
        limits::require(most <= Some(MAX_EXECUTIONS), || {
            format!("a batch counts at most {MAX_EXECUTIONS} executions for each verdict")
        })?;
        limits::require(tally.support.len() <= MAX_CONSTRUCTS, || {
            format!("a tally counts at most {MAX_CONSTRUCTS} constructs")
        })?;
        tally
            .support
            .keys()
            .try_for_each(|it| limits::name("a construct's name", it))?;
        tally.findings.iter().try_for_each(limits::finding)?;
        for repeat in &tally.repeats {
            limits::signature(&repeat.signature)?;
            repeat.trigger.as_deref().map(limits::trigger).transpose()?;
        }
    }
    Ok(())
}

fn by_signature(tally: &Tally) -> Groups<'_> {
    let mut groups = Groups::new();
    for finding in tally.findings.iter().filter(|it| !it.unconfirmed) {
        let text = limits::line(&finding.outcome.signature);
        let group = groups.entry(text).or_default();
        group.samples.push(finding);
        group.count += 1;
    }
    for repeat in tally.repeats.iter().filter(|repeat| repeat.count > 0) {
        let group = groups.entry(limits::line(&repeat.signature)).or_default();
        group.count += i64::from(repeat.count);
        group
            .likened
            .extend(repeat.trigger.is_some().then_some(repeat));
    }
    groups
}
