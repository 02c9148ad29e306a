//! Stores findings under their signatures, and opens or reopens their bugs.

use std::collections::BTreeMap;

use spvtrip_protocol::{BugId, Finding, FindingId, Repeat, SignatureId};

use super::placing;
use crate::grouping::filing::{self as rules, Filing, Source};
use crate::grouping::signature::{Key, Signature, Variant};
use crate::tables::events::{self, EventKind};
use crate::tables::{bugs, findings, news, signatures, tasks};
use crate::{Db, Result, limits};

/// The findings of one signature's text.
#[derive(Default)]
pub(super) struct Group<'a> {
    /// Those that have their inputs.
    pub samples: Vec<&'a Finding>,
    /// The repeats that name a trigger.
    pub likened: Vec<&'a Repeat>,
    /// All of them, with every repeat.
    pub count: i64,
}

pub(super) type Groups<'a> = BTreeMap<&'a str, Group<'a>>;

pub(super) struct Filed {
    pub signature: SignatureId,
    /// The last finding that was kept.
    pub finding: Option<FindingId>,
    /// The bug, if the findings opened or reopened it.
    pub news: Option<BugId>,
}

/// Files a tally's findings. Gives the bugs that they opened or reopened, with their counts.
pub(super) async fn file_all(
    db: &mut Db,
    source: &Source,
    mut groups: Groups<'_>,
) -> Result<Vec<(BugId, i64)>> {
    let texts: Vec<&str> = groups.keys().copied().collect();
    let (mut news, mut counts) = (Vec::new(), Vec::new());
    for mut signature in signatures::with_bugs(db, &source.build.subject, &texts).await? {
        let Group {
            samples,
            mut count,
            likened,
        } = groups.remove(&*signature.text).unwrap_or_default();
        count -= placing::count_other_causes(db, source, &signature, &likened).await?;
        if count == 0 {
            continue;
        }
        if news.iter().any(|&(bug, _)| Some(bug) == signature.bug) {
            // Another of the bug's signatures has just reopened it.
            (signature.reopened_by, signature.outdated) = (None, true);
        }
        let filed = keep(db, &signature, source, &samples).await?;
        news.extend(filed.news.map(|bug| (bug, count)));
        counts.push((signature.id, count));
    }
    signatures::count(db, source, &counts).await?;
    for (text, group) in groups {
        let count = group.count;
        let filed = file(db, source, text, group).await?;
        news.extend(filed.news.map(|bug| (bug, count)));
    }
    Ok(news)
}

pub(super) async fn file_one(db: &mut Db, source: &Source, finding: &Finding) -> Result<Filed> {
    let text = limits::line(&finding.outcome.signature);
    let group = Group {
        samples: vec![finding],
        count: 1,
        ..Group::default()
    };
    file(db, source, text, group).await
}

/// Files the findings of one signature. Repeats may overtake the finding that opens their bug, which
/// then starts with their count.
async fn file(db: &mut Db, source: &Source, text: &str, mut group: Group<'_>) -> Result<Filed> {
    let provisional = group
        .samples
        .first()
        .map_or(!group.likened.is_empty(), |it| it.outcome.provisional);
    let key = |variant| Key::new(text, variant, provisional);
    let plain = signatures::find_or_add(db, source, &key(Variant::Plain)).await?;
    if !provisional || plain.bug.is_some() {
        let filed = keep(db, &plain, source, &group.samples).await?;
        signatures::count(db, source, &[(plain.id, group.count)]).await?;
        return Ok(filed);
    }

    let mut filed = Filed {
        signature: plain.id,
        finding: None,
        news: None,
    };
    let sql = "SELECT EXISTS (SELECT 1 FROM signatures WHERE subject = ? AND text = ? AND bug IS NOT NULL)";
    let has_bug: bool = one!(db, sql, plain.subject, text)?;
    if !has_bug && !group.samples.is_empty() {
        let first = signatures::find_or_add(db, source, &key(Variant::Unreduced)).await?;
        filed = keep(db, &first, source, &[group.samples.remove(0)]).await?;
        signatures::count(db, source, &[(first.id, 1)]).await?;
        group.count -= 1;
    }
    let waiting = placing::file(db, source, &plain, group).await?;
    filed.finding = waiting.or(filed.finding);
    Ok(filed)
}

/// Moves one kept finding, with its count, to another signature, which has a bug afterwards.
pub(super) async fn refile(
    db: &mut Db,
    finding: FindingId,
    from: &Signature,
    to: &Signature,
) -> Result<Filing> {
    let source = findings::source(db, finding).await?;
    let filing = rules::file(to, &source, &[]);
    let sql = "UPDATE findings SET signature = ?1 WHERE id = ?2;
        UPDATE artifact_results SET signature = ?1 WHERE finding = ?2";
    execute!(db, sql, to.id, finding)?;
    signatures::uncount(db, from, &source).await?;
    findings::trim(db, from.id).await?;
    apply(db, to, &source, &filing, &[finding]).await?;
    signatures::count(db, &source, &[(to.id, 1)]).await?;
    Ok(filing)
}

/// Stores the findings that are worth keeping, and opens or reopens their bug. The caller updates
/// the counts.
async fn keep(
    db: &mut Db,
    signature: &Signature,
    source: &Source,
    samples: &[&Finding],
) -> Result<Filed> {
    let sizes: Vec<usize> = samples.iter().map(|sample| sample.input.size()).collect();
    let mut filing = rules::file(signature, source, &sizes);
    // A finding that the bug's cure is known not to cure is kept until it is placed.
    for (index, sample) in samples.iter().enumerate() {
        if sample.resembles.is_some()
            && !filing.keep.contains(&index)
            && placing::has_room(db, signature).await?
        {
            filing.keep.push(index);
        }
    }
    let mut kept = Vec::new();
    for &index in &filing.keep {
        let id = findings::add(db, signature.id, source, samples[index], false).await?;
        if (source.by_hand || samples[index].resembles.is_some())
            && !(filing.wants_original && kept.is_empty())
        {
            placing::queue(db, source, signature, id, samples[index]).await?;
        }
        kept.push(id);
    }
    Ok(Filed {
        signature: signature.id,
        news: apply(db, signature, source, &filing, &kept).await?,
        finding: kept.pop(),
    })
}

/// Writes a decision about findings that are stored by now. Gives the bug that it opens or reopens.
async fn apply(
    db: &mut Db,
    signature: &Signature,
    source: &Source,
    filing: &Filing,
    kept: &[FindingId],
) -> Result<Option<BugId>> {
    let mut news = signature.bug.filter(|_| filing.reopens);
    if let Some(bug) = news {
        bugs::reopen(db, bug, &source.build).await?;
        signatures::set_outdated(db, signature.id, true).await?;
    }
    if let (Some(&first), true) = (kept.first(), filing.wants_original) {
        signatures::set_original(db, signature.id, first).await?;
        tasks::shrink(db, signature.id, None).await?;
        match signature.bug {
            Some(bug) => bugs::refresh(db, bug).await?,
            None => news = Some(open(db, signature.id, source).await?),
        }
    }
    if !kept.is_empty() {
        findings::trim(db, signature.id).await?;
    }
    if let Some((run, bug)) = source.run.zip(news) {
        news::credit(db, run, signature.id, bug).await?;
    }
    Ok(news)
}

async fn open(db: &mut Db, signature: SignatureId, source: &Source) -> Result<BugId> {
    let bug = bugs::create(db, signature).await?;

    let text = format!("Found in {}", source.build.label());
    events::record(db, bug, None, EventKind::Opened, &text).await?;
    Ok(bug)
}
