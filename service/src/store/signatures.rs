//! Signatures: their rows, their counts, and what workers are told about them.

use std::collections::BTreeMap;

use sqlx::FromRow;
use sqlx::types::Json;

use super::filing::Source;
use super::findings::SAMPLES;
use super::{Db, Result, Store, Time};
use crate::protocol::{Known, KnownPage, MAX_BATCH_ENTRIES};

/// The variant at which findings arrive.
pub(super) const PLAIN: &str = "";
/// The variant of the first bug behind a provisional text, until its trigger is known.
pub(super) const UNREDUCED: &str = "not reduced yet";
/// Starts the variant of a finding that a person split off.
pub(super) const SPLIT_OFF: &str = "split off as finding ";

/// The variant for the provisional findings that reduce to these features.
pub(super) fn variant_for(trigger: &[String]) -> String {
    match trigger {
        [] => "with no optional feature".to_owned(),
        features => format!("with {}", features.join(", ")),
    }
}

#[derive(Clone, FromRow)]
pub(super) struct Signature {
    pub id: i64,
    pub subject: String,
    pub text: String,
    pub variant: String,
    pub provisional: bool,
    pub bug: Option<i64>,
    pub original: Option<i64>,
    pub reduced: Option<i64>,
    pub outdated: bool,
    pub samples: i64,
    pub smallest: Option<i64>,
    pub runs: Option<u32>,
    pub placed: i64,
    pub placed_at: Time,
    /// Its bug is closed, and a build of this age reopens it.
    #[sqlx(default)]
    pub closed_since: Option<String>,
}

impl Signature {
    /// What ties together the tasks of one provisional text.
    pub(super) fn family(&self) -> Option<String> {
        self.provisional
            .then(|| format!("{}\n{}", self.subject, self.text))
    }
}

pub(super) async fn get(db: &mut Db, id: i64) -> Result<Signature> {
    Ok(one!(
        db,
        "SELECT s.*, closed_since FROM signatures s LEFT JOIN bugs ON bugs.id = bug WHERE s.id = ?",
        id
    )?)
}

pub(super) async fn find(
    db: &mut Db,
    subject: &str,
    text: &str,
    variant: &str,
) -> Result<Option<Signature>> {
    Ok(first!(
        db,
        "SELECT s.*, closed_since FROM signatures s LEFT JOIN bugs ON bugs.id = bug
         WHERE s.subject = ? AND text = ? AND variant = ?",
        subject,
        text,
        variant
    )?)
}

/// The plain variants of those texts that have a bug.
pub(super) async fn with_bugs(
    db: &mut Db,
    subject: &str,
    texts: &[&str],
) -> Result<Vec<Signature>> {
    Ok(all!(
        db,
        "SELECT s.*, closed_since FROM json_each(?)
         CROSS JOIN signatures s ON (s.subject, text, variant) = (?, value, '')
         CROSS JOIN bugs ON bugs.id = bug",
        Json(texts),
        subject
    )?)
}

pub(super) async fn find_or_add(
    db: &mut Db,
    source: &Source,
    text: &str,
    variant: &str,
    provisional: bool,
) -> Result<Signature> {
    let subject = &source.build.subject;
    if let Some(known) = find(db, subject, text, variant).await? {
        return Ok(known);
    }
    Ok(one!(
        db,
        "INSERT INTO signatures (subject, text, variant, provisional, first_seen, last_seen)
         VALUES (?1, ?2, ?3, ?4, ?5, ?5) RETURNING *",
        subject,
        text,
        variant,
        provisional,
        source.at
    )?)
}

/// Adds findings to every count that they belong in, for pairs of a signature's id and a number.
///
/// Each statement is a trip to SQLite's thread and back, which costs more than the row does. So a
/// batch's known signatures, which are nearly all of them, are counted together.
pub(super) async fn count(db: &mut Db, source: &Source, counts: &[(i64, i64)]) -> Result<()> {
    if counts.is_empty() {
        return Ok(());
    }
    let counts = Json(counts.iter().copied().collect::<BTreeMap<_, _>>());
    execute!(
        db,
        "UPDATE signatures
         SET count = count + value, first_seen = min(first_seen, ?1), last_seen = max(last_seen, ?1)
         FROM json_each(?2) WHERE signatures.id = CAST(key AS INTEGER)",
        source.at,
        &counts
    )?;
    execute!(
        db,
        "UPDATE bugs
         SET count = count + added, first_seen = min(first_seen, ?1), last_seen = max(last_seen, ?1)
         FROM (
             SELECT bug, sum(value) AS added
             FROM json_each(?2) CROSS JOIN signatures s ON s.id = CAST(key AS INTEGER) GROUP BY bug)
         WHERE id = bug",
        source.at,
        &counts
    )?;
    execute!(
        db,
        "INSERT INTO results (signature, build, findings, result)
         SELECT key, ?, value, 'fails' FROM json_each(?) WHERE TRUE
         ON CONFLICT DO UPDATE SET findings = findings + excluded.findings, result = 'fails'",
        source.build.id,
        &counts
    )?;
    execute!(
        db,
        "INSERT INTO sightings SELECT ?1, key, value, FALSE FROM json_each(?2) WHERE ?1 IS NOT NULL
         ON CONFLICT DO UPDATE SET count = count + excluded.count",
        source.run,
        &counts
    )?;
    Ok(())
}

/// Credits a run with opening or reopening a signature's bug.
pub(super) async fn credit(db: &mut Db, source: &Source, signature: i64) -> Result<()> {
    execute!(
        db,
        "INSERT INTO sightings SELECT ?1, ?2, 0, TRUE WHERE ?1 IS NOT NULL
         ON CONFLICT DO UPDATE SET new = TRUE",
        source.run,
        signature
    )?;
    execute!(
        db,
        "UPDATE runs SET new_bugs = new_bugs + 1 WHERE id = ?",
        source.run
    )?;
    Ok(())
}

/// Takes one finding out of a signature's counts, so that another signature can count it.
pub(super) async fn uncount(db: &mut Db, signature: &Signature, source: &Source) -> Result<()> {
    let id = signature.id;
    execute!(
        db,
        "UPDATE signatures SET count = count - 1 WHERE id = ?",
        id
    )?;
    execute!(
        db,
        "UPDATE bugs SET count = count - 1 WHERE id = ?",
        signature.bug
    )?;
    execute!(
        db,
        "UPDATE results SET findings = findings - 1 WHERE signature = ? AND build = ?",
        id,
        source.build.id
    )?;
    execute!(
        db,
        "UPDATE sightings SET count = count - 1 WHERE signature = ? AND run = ?",
        id,
        source.run
    )?;
    Ok(())
}

impl Store {
    pub(crate) async fn known(&self, since: i64) -> Result<KnownPage> {
        type Row = (i64, String, String, Option<Json<Vec<String>>>, bool, i64);
        let rows: Vec<Row> = all!(
            self.read().await?,
            "SELECT revision, s.subject, text, features,
                 provisional OR outdated OR samples < ? OR closed_since IS NOT NULL, coalesce(smallest, 0)
             FROM signatures s JOIN bugs ON bugs.id = bug
             WHERE revision > ? ORDER BY revision LIMIT ?",
            SAMPLES,
            since,
            MAX_BATCH_ENTRIES as i64
        )?;
        Ok(KnownPage {
            cursor: rows.last().map_or(since, |row| row.0),
            more: rows.len() == MAX_BATCH_ENTRIES,
            signatures: rows
                .into_iter()
                .map(
                    |(_, subject, signature, trigger, wants_inputs, smallest)| Known {
                        subject,
                        signature,
                        trigger: trigger.map(|json| json.0).unwrap_or_default(),
                        wants_inputs,
                        smallest: smallest.unsigned_abs(),
                    },
                )
                .collect(),
        })
    }
}
