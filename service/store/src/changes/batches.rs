//! Counting each of a worker's batches exactly once.

use std::collections::HashSet;

use spvtrip_protocol::{Batch, Ending, Receipt, RunId, Sighting, Tally, Time, Worker, WorkerId};

use super::filing::{self, Groups};
use crate::grouping::filing::Source;
use crate::tables::{activity, bugs, builds};
use crate::{Db, Result, Store, limits};

/// No worker does this much between two batches, and no sum of such counts overflows.
const MAX_EXECUTIONS: u64 = u32::MAX as u64;

impl Store {
    pub async fn report(&self, batch: &Batch) -> Result<Receipt> {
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
        let mut receipt = Receipt::default();
        let (worker, run, next) = enrol(&mut db, batch, at).await?;
        if !is_first_arrival(&mut db, worker, next, batch.sequence.into()).await? {
            receipt.duplicate = true;
            return Ok(receipt);
        }

        let mut news = Vec::new();
        let (mut executions, mut findings) = (0, 0);
        for tally in &batch.tallies {
            let build = builds::register(&mut db, &tally.build).await?;
            if let Some(steering) = &tally.steering {
                let sql = "UPDATE builds SET steering = ? WHERE id = ?";
                execute!(db, sql, steering.to_string(), build.id)?;
            }
            activity::count_tally(&mut db, tally, at).await?;
            executions += tally.verdicts.values().sum::<u64>() as i64;

            let source = Source {
                build,
                run: Some(run),
                at,
                by_hand: false,
            };
            let groups = by_signature(tally);
            findings += groups.values().map(|(_, count)| count).sum::<i64>();
            news.extend(filing::file_all(&mut db, &source, groups).await?);
        }

        let failure = match &batch.ending {
            Some(Ending::Failed(reason)) => Some(limits::line(reason)),
            _ => None,
        };
        let sql = "UPDATE workers SET executions = executions + ?1, findings = findings + ?2,
                last_seen = max(last_seen, ?3), ended = ended OR ?4, failure = coalesce(?5, failure) WHERE id = ?6;
            UPDATE runs SET executions = executions + ?1, findings = findings + ?2,
                last_seen = max(last_seen, ?3) WHERE id = ?7";
        let ended = batch.ending.is_some();
        execute!(
            db, sql, executions, findings, at, ended, failure, worker, run
        )?;
        for (bug, count) in news {
            receipt.news.push(Sighting {
                bug: bugs::get(&mut db, bug).await?,
                count,
                new: true,
            });
        }
        db.commit().await?;
        Ok(receipt)
    }
}

fn check(batch: &Batch) -> Result<()> {
    limits::name("a worker's id", &batch.worker.id)?;
    limits::name("a run's name", &batch.worker.run)?;
    limits::name("a host's name", &batch.worker.host)?;
    limits::entries("tallies", batch.tallies.len())?;
    let entries = |tally: &Tally| tally.findings.len() + tally.repeats.len();
    limits::entries(
        "findings and repeats",
        batch.tallies.iter().map(entries).sum(),
    )?;
    let mut builds = HashSet::new();
    for tally in &batch.tallies {
        let subject = &tally.build.subject;
        limits::require(builds.insert((subject, &tally.build.fingerprint)), || {
            format!("the batch has two tallies for one build of {subject}")
        })?;
        let most = tally.verdicts.values().max().copied();
        limits::require(most <= Some(MAX_EXECUTIONS), || {
            format!("a batch counts at most {MAX_EXECUTIONS} executions for each verdict")
        })?;
        tally.findings.iter().try_for_each(limits::finding)?;
        for repeat in &tally.repeats {
            limits::signature(&repeat.signature)?;
        }
    }
    Ok(())
}

/// The worker's row, its run and the batch that it owes next.
async fn enrol(db: &mut Db, batch: &Batch, at: Time) -> Result<(WorkerId, RunId, i64)> {
    let worker = &batch.worker;
    let sql = "SELECT id, run, next_batch FROM workers WHERE name = ?";
    if let Some(known) = first!(db, sql, &worker.id)? {
        return Ok(known);
    }
    let started = Time::from(worker.started).min(at);
    // An upsert would use up a run's number each time that it inserts nothing.
    let sql = "UPDATE runs SET started = min(started, ?) WHERE name = ? RETURNING id";
    let joined = first!(db, sql, started, &worker.run)?;
    let sql = "INSERT INTO runs (name, started, last_seen) VALUES (?, ?, ?) RETURNING id";
    let run: RunId = match joined {
        Some(run) => run,
        None => one!(db, sql, worker.run, started, at)?,
    };
    let sql = "INSERT INTO workers (name, run, host, shard, jobs, seed, started, last_seen) VALUES (?, ?, ?, ?, ?, ?, ?, ?)
        RETURNING id, run, next_batch";
    let Worker {
        id,
        host,
        shard,
        jobs,
        ..
    } = worker;
    let seed = worker.seed.to_string();
    Ok(one!(
        db, sql, id, run, host, shard, jobs, seed, started, at
    )?)
}

/// Marks a batch as counted. Batches that come in order take no room.
async fn is_first_arrival(
    db: &mut Db,
    worker: WorkerId,
    mut next: i64,
    sequence: i64,
) -> Result<bool> {
    if sequence < next {
        return Ok(false);
    }
    if sequence > next {
        let sql = "INSERT OR IGNORE INTO early_batches VALUES (?, ?)";
        return Ok(execute!(db, sql, worker, sequence)? == 1);
    }
    next += 1;
    let sql = "DELETE FROM early_batches WHERE worker = ? AND sequence = ?";
    while execute!(db, sql, worker, next)? == 1 {
        next += 1;
    }
    let sql = "UPDATE workers SET next_batch = ? WHERE id = ?";
    execute!(db, sql, next, worker)?;
    Ok(true)
}

fn by_signature(tally: &Tally) -> Groups<'_> {
    let mut groups = Groups::new();
    for finding in &tally.findings {
        let text = limits::line(&finding.outcome.signature);
        let (samples, count) = groups.entry(text).or_default();
        samples.push(finding);
        *count += 1;
    }
    for repeat in tally.repeats.iter().filter(|repeat| repeat.count > 0) {
        groups.entry(limits::line(&repeat.signature)).or_default().1 += i64::from(repeat.count);
    }
    groups
}
