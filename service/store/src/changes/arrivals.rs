//! Which worker and run a batch belongs to, and which of its entries have arrived before.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::Deserialize;
use spvtrip_protocol::{Batch, Part, RunId, Time, Worker, WorkerId};

use crate::grouping::runs::{Namesake, SILENCE};
use crate::sql::Json;
use crate::{Db, Result};

/// A worker's row.
#[derive(Deserialize)]
pub(super) struct Sender {
    pub id: WorkerId,
    pub run: RunId,
    /// Every batch with a lower sequence number has been counted.
    next_batch: i64,
}

pub(super) async fn enrol(db: &mut Db, worker: &Worker, at: Time) -> Result<Sender> {
    let sql = "SELECT id, run, next_batch FROM workers WHERE name = ?";
    if let Some(known) = first!(db, sql, worker.id)? {
        return Ok(known);
    }
    let started = Time::from(worker.started).min(at);
    let run = run_of(db, worker, started).await?;
    let sql =
        "INSERT INTO workers (name, run, host, shard, jobs, seed, seconds, started, last_seen)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id, run, next_batch";
    let Worker {
        id,
        host,
        shard,
        jobs,
        seconds,
        ..
    } = worker;
    let seed = worker.seed.to_string();
    Ok(one!(
        db, sql, id, run, host, shard, jobs, seed, seconds, started, at
    )?)
}

async fn run_of(db: &mut Db, worker: &Worker, started: Time) -> Result<RunId> {
    let sql = "SELECT *,
            EXISTS (SELECT 1 FROM workers WHERE run = r.id AND last_seen > iif(ended, ?2, ?3)) AS under_way,
            EXISTS (SELECT 1 FROM workers WHERE run = r.id AND shard = ?4) AS has_shard
        FROM (SELECT id, max(started - ?2, ?2 - last_seen, 0) AS gap FROM runs WHERE name = ?1
            ORDER BY gap, id DESC LIMIT 1) r";
    let namesake = first!(
        db,
        sql,
        worker.run,
        started,
        started - SILENCE,
        worker.shard
    )?;
    if let Some(run) = namesake.filter(Namesake::is_joined) {
        execute!(
            db,
            "UPDATE runs SET started = min(started, ?) WHERE id = ?",
            started,
            run.id
        )?;
        return Ok(run.id);
    }
    let sql = "INSERT INTO runs (name, started, last_seen) VALUES (?1, ?2, ?2) RETURNING id";
    Ok(one!(db, sql, worker.run, started)?)
}

/// Marks a batch, or the `part` that it is, as counted. Gives what was not counted before, and
/// whether that has the batch's counts.
pub(super) async fn uncounted<'a>(
    db: &mut Db,
    sender: &Sender,
    batch: &'a Batch,
    part: Option<&Part>,
) -> Result<Option<(Cow<'a, Batch>, bool)>> {
    let sequence = i64::from(batch.sequence);
    let sql = "SELECT EXISTS (SELECT 1 FROM early_batches WHERE worker = ?1 AND sequence = ?2),
        (SELECT json_group_array(entry) FROM batch_entries WHERE worker = ?1 AND sequence = ?2)";
    let (came_early, counted): (bool, BTreeSet<u32>) = one!(db, sql, sender.id, sequence)?;
    if came_early || sequence < sender.next_batch {
        return Ok(None);
    }
    if part.is_none() && counted.is_empty() {
        complete(db, sender, sequence).await?;
        return Ok(Some((Cow::Borrowed(batch), true)));
    }
    let number_if_new = |entry| {
        let number = part.map_or(Some(entry), |part| part.number_of(entry));
        number.filter(|number| !counted.contains(number))
    };
    let new: Vec<u32> = (0..batch.entries()).filter_map(number_if_new).collect();
    if part.is_none_or(|part| counted.len() + new.len() >= part.total as usize) {
        execute!(
            db,
            "DELETE FROM batch_entries WHERE worker = ? AND sequence = ?",
            sender.id,
            sequence
        )?;
        complete(db, sender, sequence).await?;
    } else {
        let sql = "INSERT INTO batch_entries SELECT ?, ?, value FROM json_each(?)";
        execute!(db, sql, sender.id, sequence, Json(&new))?;
    }
    let rest = batch.only(|entry| number_if_new(entry).is_some());
    Ok(new.first().map(|&first| (Cow::Owned(rest), first == 0)))
}

/// Batches that come in order take no room.
async fn complete(db: &mut Db, sender: &Sender, sequence: i64) -> Result<()> {
    if sequence > sender.next_batch {
        execute!(
            db,
            "INSERT INTO early_batches VALUES (?, ?)",
            sender.id,
            sequence
        )?;
        return Ok(());
    }
    let mut next = sequence + 1;
    let sql = "DELETE FROM early_batches WHERE worker = ? AND sequence = ?";
    while execute!(db, sql, sender.id, next)? == 1 {
        next += 1;
    }
    execute!(
        db,
        "UPDATE workers SET next_batch = ? WHERE id = ?",
        next,
        sender.id
    )?;
    Ok(())
}
