//! Filing findings under bugs.
//!
//! Equal signatures are one bug. A provisional signature says too little for that: its first
//! finding opens a bug, and later ones wait at the plain variant until a task places them.

use std::collections::BTreeMap;
use std::time::Duration;

use super::builds::StoredBuild;
use super::signatures::{self, PLAIN, Signature, UNREDUCED};
use super::{Db, Result, Time, bugs, findings, life, tasks};
use crate::protocol::Finding;

/// How many findings of one provisional signature may wait to be placed. Others are only counted.
const WAITING: i64 = 16;
/// After this many placings in a row without a new bug, a signature gets one for each `PAUSE`, so
/// that a frequent crash does not take the time from fuzzing.
const SETTLED: i64 = 64;
const PAUSE: Duration = Duration::from_secs(20);

/// Where findings come from.
pub(super) struct Source {
    pub build: StoredBuild,
    pub run: Option<i64>,
    pub at: Time,
    /// Somebody uploaded the input, and expects to find it again.
    pub by_hand: bool,
}

/// For each signature's text, the findings that have their inputs, and the count with repeats.
pub(super) type Groups<'a> = BTreeMap<&'a str, (Vec<&'a Finding>, i64)>;

pub(super) struct Filed {
    pub signature: i64,
    /// The last finding that was kept.
    pub finding: Option<i64>,
    /// The bug, if the findings opened or reopened it.
    pub news: Option<i64>,
}

/// Files `count` findings with one signature, of which `samples` have their inputs.
pub(super) async fn file(
    db: &mut Db,
    source: &Source,
    text: &str,
    samples: &[&Finding],
    count: i64,
) -> Result<Filed> {
    let provisional = samples
        .first()
        .is_some_and(|sample| sample.outcome.provisional);
    let signature = signatures::find_or_add(db, source, text, PLAIN, provisional).await?;
    if provisional && signature.bug.is_none() {
        file_provisional(db, signature, source, samples, count).await
    } else {
        file_under(db, signature, source, samples, count).await
    }
}

/// Files a tally's findings. Gives the bugs that they opened or reopened, with their counts.
pub(super) async fn file_all(
    db: &mut Db,
    source: &Source,
    mut groups: Groups<'_>,
) -> Result<Vec<(i64, i64)>> {
    let texts: Vec<&str> = groups.keys().copied().collect();
    let (mut news, mut counts) = (Vec::new(), Vec::new());
    for mut signature in signatures::with_bugs(db, &source.build.subject, &texts).await? {
        let Some((samples, count)) = groups.remove(&*signature.text) else {
            continue;
        };
        let filed = take_in(db, &mut signature, source, &samples).await?;
        news.extend(filed.news.map(|bug| (bug, count)));
        counts.push((signature.id, count));
    }
    signatures::count(db, source, &counts).await?;
    for (text, (samples, count)) in groups {
        let filed = file(db, source, text, &samples, count).await?;
        news.extend(filed.news.map(|bug| (bug, count)));
    }
    Ok(news)
}

/// Repeats may overtake the finding that opens their bug. They are counted all the same, and the
/// bug starts with that count.
async fn file_under(
    db: &mut Db,
    mut signature: Signature,
    source: &Source,
    samples: &[&Finding],
    count: i64,
) -> Result<Filed> {
    let filed = take_in(db, &mut signature, source, samples).await?;
    signatures::count(db, source, &[(signature.id, count)]).await?;
    Ok(filed)
}

/// All of filing but the counting. For most findings of a known bug, it does nothing.
async fn take_in(
    db: &mut Db,
    signature: &mut Signature,
    source: &Source,
    samples: &[&Finding],
) -> Result<Filed> {
    let mut new = life::reopen_if_back(db, signature, &source.build).await?;
    let mut kept = None;
    for sample in samples {
        let smallest = signature
            .smallest
            .is_none_or(|size| (sample.input.size() as i64) < size);
        if smallest
            || source.by_hand
            || signature.samples < findings::SAMPLES
            || wants_original(signature, source)
        {
            let id = findings::add(db, signature.id, source, sample, false).await?;
            new |= adopt(db, signature, source, id).await?;
            kept = Some(id);
        }
    }
    if new {
        signatures::credit(db, source, signature.id).await?;
    }
    Ok(Filed {
        signature: signature.id,
        finding: kept,
        news: signature.bug.filter(|_| new),
    })
}

async fn file_provisional(
    db: &mut Db,
    mut unplaced: Signature,
    source: &Source,
    mut samples: &[&Finding],
    mut count: i64,
) -> Result<Filed> {
    let mut filed = Filed {
        signature: unplaced.id,
        finding: None,
        news: None,
    };
    let (has_bug,): (bool,) = one!(
        db,
        "SELECT EXISTS (SELECT 1 FROM signatures WHERE subject = ? AND text = ? AND bug IS NOT NULL)",
        &unplaced.subject,
        &unplaced.text
    )?;
    if !has_bug {
        let first = signatures::find_or_add(db, source, &unplaced.text, UNREDUCED, true).await?;
        filed = file_under(db, first, source, &samples[..1], 1).await?;
        (samples, count) = (&samples[1..], count - 1);
    }

    unplaced.provisional = true;
    for sample in samples {
        let resting = unplaced.placed >= SETTLED && Time::now() < unplaced.placed_at + PAUSE;
        if !source.by_hand && (resting || unplaced.samples >= WAITING) {
            break;
        }
        let id = findings::add(db, unplaced.id, source, sample, false).await?;
        tasks::place(db, &unplaced, id).await?;
        (unplaced.samples, _) = findings::trim(db, unplaced.id).await?;
        unplaced.placed_at = Time::now();
        execute!(
            db,
            "UPDATE signatures SET provisional = TRUE, placed_at = ? WHERE id = ?",
            unplaced.placed_at,
            unplaced.id
        )?;
        filed.finding = Some(id);
    }
    if count > 0 {
        signatures::count(db, source, &[(unplaced.id, count)]).await?;
    }
    Ok(filed)
}

/// Moves one kept finding, with its count, to another signature. Gives that signature, which has a
/// bug by then.
pub(super) async fn refile(
    db: &mut Db,
    finding: i64,
    from: &Signature,
    mut to: Signature,
) -> Result<Signature> {
    let source = findings::source(db, finding).await?;
    execute!(
        db,
        "UPDATE findings SET signature = ? WHERE id = ?",
        to.id,
        finding
    )?;
    execute!(
        db,
        "UPDATE artifact_results SET signature = ? WHERE finding = ?",
        to.id,
        finding
    )?;
    signatures::uncount(db, from, &source).await?;
    findings::trim(db, from.id).await?;
    let mut new = life::reopen_if_back(db, &mut to, &source.build).await?;
    new |= adopt(db, &mut to, &source, finding).await?;
    if new {
        signatures::credit(db, &source, to.id).await?;
    }
    signatures::count(db, &source, &[(to.id, 1)]).await?;
    Ok(to)
}

fn wants_original(signature: &Signature, source: &Source) -> bool {
    let current = signature
        .closed_since
        .as_ref()
        .is_none_or(|age| source.build.age >= *age);
    signature.original.is_none() || (signature.outdated && current)
}

/// Takes a stored finding into a signature's sample. It becomes the original, and is shrunk, if the
/// signature needs one. Says whether it opened a bug.
async fn adopt(
    db: &mut Db,
    signature: &mut Signature,
    source: &Source,
    finding: i64,
) -> Result<bool> {
    let opens = signature.bug.is_none();
    if wants_original(signature, source) {
        execute!(
            db,
            "UPDATE signatures SET original = ?, outdated = FALSE WHERE id = ?",
            finding,
            signature.id
        )?;
        (signature.original, signature.outdated) = (Some(finding), false);
        match signature.bug {
            Some(bug) => bugs::refresh(db, bug).await?,
            None => signature.bug = Some(life::open(db, signature, source).await?),
        }
        tasks::shrink(db, signature, None).await?;
    }
    (signature.samples, signature.smallest) = findings::trim(db, signature.id).await?;
    Ok(opens)
}
