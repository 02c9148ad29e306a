//! Counting each of a worker's batches exactly once.

use std::collections::HashSet;

use sqlx::types::Json;

use super::filing::{self, Groups, Source};
use super::{Db, Result, Store, Time, activity, bugs, builds, limits};
use crate::protocol::{Batch, Ending, Receipt, Sighting, Tally};

/// No worker does this much between two batches, and no sum of such counts overflows.
const MAX_EXECUTIONS: u64 = u32::MAX as u64;

impl Store {
    pub(crate) async fn report(&self, batch: &Batch) -> Result<Receipt> {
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
        let (worker, run, next) = enrol(&mut db, batch, at).await?;
        if !is_first_arrival(&mut db, worker, next, batch.sequence.into()).await? {
            return Ok(Receipt {
                duplicate: true,
                news: Vec::new(),
            });
        }

        let mut news = Vec::new();
        let (mut executions, mut findings) = (0, 0);
        for tally in &batch.tallies {
            let build = builds::register(&mut db, &tally.build).await?;
            if let Some(steering) = &tally.steering {
                execute!(
                    db,
                    "UPDATE builds SET steering = ? WHERE id = ?",
                    Json(steering),
                    build.id
                )?;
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
        execute!(
            db,
            "UPDATE workers SET executions = executions + ?, findings = findings + ?,
                 last_seen = max(last_seen, ?), ended = ended OR ?, failure = coalesce(?, failure)
             WHERE id = ?",
            executions,
            findings,
            at,
            batch.ending.is_some(),
            failure,
            worker
        )?;
        execute!(
            db,
            "UPDATE runs SET executions = executions + ?, findings = findings + ?,
                 last_seen = max(last_seen, ?)
             WHERE id = ?",
            executions,
            findings,
            at,
            run
        )?;

        let mut receipt = Receipt::default();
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
    let entries = batch
        .tallies
        .iter()
        .map(|tally| tally.findings.len() + tally.repeats.len());
    limits::entries("findings and repeats", entries.sum())?;
    let mut builds = HashSet::new();
    for tally in &batch.tallies {
        let subject = &tally.build.subject;
        limits::require(builds.insert((subject, &tally.build.fingerprint)), || {
            format!("the batch has two tallies for one build of {subject}")
        })?;
        limits::require(
            tally
                .verdicts
                .values()
                .all(|&count| count <= MAX_EXECUTIONS),
            || format!("a batch counts at most {MAX_EXECUTIONS} executions for each verdict"),
        )?;
        tally.findings.iter().try_for_each(limits::finding)?;
        tally
            .repeats
            .iter()
            .try_for_each(|repeat| limits::signature(&repeat.signature))?;
    }
    Ok(())
}

/// The worker's row, its run and the batch that it owes next.
async fn enrol(db: &mut Db, batch: &Batch, at: Time) -> Result<(i64, i64, i64)> {
    let worker = &batch.worker;
    if let Some(known) = first!(
        db,
        "SELECT id, run, next_batch FROM workers WHERE name = ?",
        &worker.id
    )? {
        return Ok(known);
    }
    let started = Time::from(worker.started).min(at);
    // An upsert would use up a run's number each time that it inserts nothing.
    let joined = first!(
        db,
        "UPDATE runs SET started = min(started, ?) WHERE name = ? RETURNING id",
        started,
        &worker.run
    )?;
    let (run,): (i64,) = match joined {
        Some(run) => run,
        None => one!(
            db,
            "INSERT INTO runs (name, started, last_seen) VALUES (?, ?, ?) RETURNING id",
            &worker.run,
            started,
            at
        )?,
    };
    Ok(one!(
        db,
        "INSERT INTO workers (name, run, host, shard, jobs, seed, started, last_seen)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id, run, next_batch",
        &worker.id,
        run,
        &worker.host,
        worker.shard,
        worker.jobs,
        worker.seed.to_string(),
        started,
        at
    )?)
}

/// Marks a batch as counted. Batches that come in order take no room.
async fn is_first_arrival(db: &mut Db, worker: i64, mut next: i64, sequence: i64) -> Result<bool> {
    if sequence < next {
        return Ok(false);
    }
    if sequence > next {
        return Ok(execute!(
            db,
            "INSERT OR IGNORE INTO early_batches VALUES (?, ?)",
            worker,
            sequence
        )? == 1);
    }
    next += 1;
    while execute!(
        db,
        "DELETE FROM early_batches WHERE worker = ? AND sequence = ?",
        worker,
        next
    )? == 1
    {
        next += 1;
    }
    execute!(
        db,
        "UPDATE workers SET next_batch = ? WHERE id = ?",
        next,
        worker
    )?;
    Ok(true)
}

fn by_signature(tally: &Tally) -> Groups<'_> {
    let mut groups = Groups::new();
    for finding in &tally.findings {
        let group = groups
            .entry(limits::line(&finding.outcome.signature))
            .or_default();
        group.0.push(finding);
        group.1 += 1;
    }
    for repeat in tally.repeats.iter().filter(|repeat| repeat.count > 0) {
        groups.entry(limits::line(&repeat.signature)).or_default().1 += i64::from(repeat.count);
    }
    groups
}
