//! Signatures: their rows, their counts, and what workers are told about them.

use std::collections::BTreeMap;

use spvtrip_protocol::{FindingId, Flaky, KnownPage, MAX_BATCH_ENTRIES, SignatureId};

use crate::grouping::filing::{SAMPLES, Source};
use crate::grouping::signature::{Key, Signature};
use crate::sql::{Json, decode};
use crate::{Db, Result, Store};

pub(crate) async fn get(db: &mut Db, id: SignatureId) -> Result<Signature> {
    let sql =
        "SELECT s.*, reopened_by FROM signatures s LEFT JOIN bugs ON bugs.id = bug WHERE s.id = ?";
    Ok(one!(db, sql, id)?)
}

pub(crate) async fn find(db: &mut Db, subject: &str, key: &Key<'_>) -> Result<Option<Signature>> {
    let sql = "SELECT s.*, reopened_by FROM signatures s LEFT JOIN bugs ON bugs.id = bug
        WHERE s.subject = ? AND text = ? AND variant = ?";
    Ok(first!(db, sql, subject, key.text, Json(&key.variant))?)
}

/// The plain variants of those texts that have a bug.
pub(crate) async fn with_bugs(
    db: &mut Db,
    subject: &str,
    texts: &[&str],
) -> Result<Vec<Signature>> {
    let sql = "SELECT s.*, reopened_by FROM json_each(?)
        CROSS JOIN signatures s ON (s.subject, text, variant) = (?, value, 'plain')
        CROSS JOIN bugs ON bugs.id = bug";
    Ok(all!(db, sql, Json(texts), subject)?)
}

/// Of the bugs behind a provisional text that are not closed, the one with this trigger, or else the
/// most frequent. Also says whether it has the trigger.
pub(crate) async fn likest(
    db: &mut Db,
    unplaced: &Signature,
    trigger: &[String],
) -> Result<Option<(SignatureId, bool)>> {
    let sql = "SELECT s.id, features IS ? AS exact FROM signatures s JOIN bugs ON bugs.id = bug
        WHERE s.subject = ? AND text = ? AND reopened_by IS NULL ORDER BY exact DESC, s.count DESC, s.id LIMIT 1";
    let Signature { subject, text, .. } = unplaced;
    Ok(first!(db, sql, Json(trigger), subject, text)?)
}

pub(crate) async fn find_or_add(db: &mut Db, source: &Source, key: &Key<'_>) -> Result<Signature> {
    let subject = &source.build.subject;
    if let Some(known) = find(db, subject, key).await? {
        return Ok(known);
    }
    let sql = "INSERT INTO signatures (subject, text, variant, provisional, first_seen, last_seen)
        VALUES (?1, ?2, ?3, ?4, ?5, ?5) RETURNING *";
    let (variant, at) = (Json(&key.variant), source.at);
    Ok(one!(
        db,
        sql,
        subject,
        key.text,
        variant,
        key.provisional,
        at
    )?)
}

pub(crate) async fn set_key(db: &mut Db, id: SignatureId, key: &Key<'_>) -> Result<()> {
    let sql = "UPDATE signatures SET text = ?, variant = ?, provisional = ? WHERE id = ?";
    execute!(db, sql, key.text, Json(&key.variant), key.provisional, id)?;
    Ok(())
}

pub(crate) async fn set_original(db: &mut Db, id: SignatureId, finding: FindingId) -> Result<()> {
    let sql = "UPDATE signatures SET original = ?, outdated = FALSE WHERE id = ?";
    execute!(db, sql, finding, id)?;
    Ok(())
}

pub(crate) async fn set_outdated(db: &mut Db, id: SignatureId, outdated: bool) -> Result<()> {
    let sql = "UPDATE signatures SET outdated = ? WHERE id = ? AND bug IS NOT NULL";
    execute!(db, sql, outdated, id)?;
    Ok(())
}

pub(crate) async fn set_flaky(db: &mut Db, id: SignatureId, flaky: Option<Flaky>) -> Result<()> {
    let sql = "UPDATE signatures SET flaky = ? WHERE id = ?";
    execute!(db, sql, flaky.map(Json), id)?;
    Ok(())
}

/// Adds findings to every count that they belong in, for pairs of a signature's id and a number.
///
/// Each statement is a trip to SQLite's thread and back, which costs more than the row does. So a
/// batch's known signatures, which are nearly all of them, are counted together.
pub(crate) async fn count(
    db: &mut Db,
    source: &Source,
    counts: &[(SignatureId, i64)],
) -> Result<()> {
    if counts.is_empty() {
        return Ok(());
    }
    let counts = Json(counts.iter().copied().collect());
    let sql = "INSERT INTO results (signature, build, findings, result)
        SELECT key, ?, value, 'fails' FROM json_each(?) WHERE TRUE
        ON CONFLICT DO UPDATE SET findings = findings + excluded.findings, result = 'fails'";
    execute!(db, sql, source.build.id, &counts)?;
    add_to_totals(db, source, counts).await
}

/// Counts findings that only look like a signature's. They do not show that their build has its bug.
pub(crate) async fn count_alike(
    db: &mut Db,
    source: &Source,
    id: SignatureId,
    count: i64,
) -> Result<()> {
    let sql = "UPDATE signatures SET alike = alike + ? WHERE id = ?";
    execute!(db, sql, count, id)?;
    add_to_totals(db, source, Json([(id, count)].into())).await
}

async fn add_to_totals(
    db: &mut Db,
    source: &Source,
    counts: Json<BTreeMap<SignatureId, i64>>,
) -> Result<()> {
    let sql = "UPDATE signatures
     SET count = count + value, first_seen = min(first_seen, ?1), last_seen = max(last_seen, ?1)
     FROM json_each(?2) WHERE signatures.id = CAST(key AS INTEGER)";
    execute!(db, sql, source.at, &counts)?;
    let sql = "UPDATE bugs
     SET count = count + added, first_seen = min(first_seen, ?1), last_seen = max(last_seen, ?1)
     FROM (
         SELECT bug, sum(value) AS added
         FROM json_each(?2) CROSS JOIN signatures s ON s.id = CAST(key AS INTEGER) GROUP BY bug)
     WHERE id = bug";
    execute!(db, sql, source.at, &counts)?;

    let sql =
        "INSERT INTO sightings SELECT ?1, key, value, FALSE FROM json_each(?2) WHERE ?1 IS NOT NULL
     ON CONFLICT DO UPDATE SET count = count + excluded.count";
    execute!(db, sql, source.run, &counts)?;
    Ok(())
}

/// Takes one finding out of a signature's counts, so that another signature can count it.
pub(crate) async fn uncount(db: &mut Db, signature: &Signature, source: &Source) -> Result<()> {
    let sql = "UPDATE signatures SET count = count - 1 WHERE id = ?1;
        UPDATE bugs SET count = count - 1 WHERE id = ?2;
        UPDATE results SET findings = findings - 1 WHERE signature = ?1 AND build = ?3;
        UPDATE sightings SET count = count - 1 WHERE signature = ?1 AND run = ?4";
    let (build, run) = (source.build.id, source.run);
    execute!(db, sql, signature.id, signature.bug, build, run)?;
    Ok(())
}

impl Store {
    /// The signatures that changed after `since`.
    pub async fn known(&self, since: i64) -> Result<KnownPage> {
        let sql = r#"SELECT revision, s.subject, text AS signature, coalesce(features, '[]') AS "trigger",
                provisional OR outdated OR samples < ? OR reopened_by IS NOT NULL AS wants_inputs,
                features IS NOT NULL AND iif(provisional, reopened_by IS NULL, features LIKE '%"cure %' OR variant LIKE '{"cured"%') AS suspect,
                coalesce(smallest, 0) AS smallest
            FROM signatures s JOIN bugs ON bugs.id = bug WHERE revision > ? ORDER BY revision LIMIT ?"#;
        let mut db = self.read().await?;
        let rows = run!(fetch_all, db, sql, SAMPLES, since, MAX_BATCH_ENTRIES)?;
        Ok(KnownPage {
            cursor: rows.last().map_or(Ok(since), decode)?,
            more: rows.len() == MAX_BATCH_ENTRIES,
            signatures: rows.iter().map(decode).collect::<Result<_, _>>()?,
        })
    }
}
