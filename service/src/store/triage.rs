//! What people do to bugs: set their state, merge them, split them, and undo any of that.

use serde::Deserialize;
use spvtrip_oracle::Verdict;
use sqlx::types::Json;
use utoipa::ToSchema;

use super::life::{self, Event, EventKind, Standing, Undo};
use super::limits::{self, require};
use super::signatures::{self, SPLIT_OFF};
use super::{Db, Error, Result, Store, bugs, filing, findings, tasks};
use crate::protocol::{Bug, Input, MAX_LINE_BYTES, State};

/// A person's decision about a bug.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateChange {
    /// `open`, `reported`, `ignored` or `fixed`. The others come from replays alone.
    pub state: State,
    /// The upstream report, which `reported` needs. Without one, the bug keeps the link that it has.
    pub link: Option<String>,
    /// Goes into the history.
    pub note: Option<String>,
}

/// Makes a bug part of another.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Merge {
    /// The bug that stays.
    pub into: i64,
}

/// What to make a bug of its own.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Split {
    /// One of the bug's signatures, with all its findings.
    Signature(i64),
    /// One kept finding.
    Finding(i64),
}

impl Store {
    pub(crate) async fn set_state(
        &self,
        bug: i64,
        change: &StateChange,
        person: &str,
    ) -> Result<Bug> {
        fn given(text: &Option<String>) -> Option<&str> {
            text.as_deref()
                .map(str::trim)
                .filter(|text| !text.is_empty())
        }
        let (state, link, note) = (change.state, given(&change.link), given(&change.note));
        require(!matches!(state, State::Declined | State::Regressed), || {
            format!("only a replay makes a bug {state}; choose open, reported, ignored or fixed")
        })?;
        require(link.is_none_or(is_web_address), || {
            "the link must be an http:// or https:// address".into()
        })?;
        require(note.is_none_or(|note| note.len() <= MAX_LINE_BYTES), || {
            format!("a note is at most {MAX_LINE_BYTES} bytes")
        })?;

        let mut db = self.write().await?;
        let bug = bugs::get(&mut db, bug).await?.id;
        let before = Standing::of(&mut db, bug).await?;
        let closed_since = match (state, &before.closed_since) {
            (State::Fixed, Some(age)) => Some(age.clone()),
            // Sorts right after that build, so that only a newer one reopens the bug.
            (State::Fixed, None) => Some(life::newest_failure(&mut db, bug).await? + "+"),
            _ => None,
        };
        let after = Standing {
            state,
            link: link.map(str::to_owned).or(before.link.clone()),
            closed_since,
        };
        require(state != State::Reported || after.link.is_some(), || {
            "a reported bug needs the link to its report".into()
        })?;

        if after != before || note.is_some() {
            after.apply(&mut db, bug).await?;
            let mut text = format!("Marked as {state}");
            if after.link != before.link {
                text = format!("{text} at {}", link.unwrap_or_default());
            }
            if let Some(note) = note {
                text = format!("{text}: {note}");
            }
            let undo = Some(Undo::Triage(before));
            Event {
                kind: EventKind::Triaged,
                text,
                person: Some(person),
                undo,
            }
            .record(&mut db, bug)
            .await?;
        }
        commit(db, bug).await
    }

    /// Gives the bug that stays.
    pub(crate) async fn merge(&self, bug: i64, Merge { into }: Merge, person: &str) -> Result<Bug> {
        let mut db = self.write().await?;
        let (from, to) = (
            bugs::get(&mut db, bug).await?,
            bugs::get(&mut db, into).await?,
        );
        require(from.id != to.id, || {
            format!("#{bug} and #{into} are one bug already")
        })?;
        require(from.subject == to.subject, || {
            format!(
                "#{} is in {} and #{} is in {}; each subject's bugs are fixed on their own",
                from.id, from.subject, to.id, to.subject
            )
        })?;
        merge(&mut db, from.id, to.id, Some(person), "").await?;
        commit(db, to.id).await
    }

    /// Gives the new bug.
    pub(crate) async fn split(&self, bug: i64, split: Split, person: &str) -> Result<Bug> {
        let mut db = self.write().await?;
        let bug = bugs::get(&mut db, bug).await?.id;
        let (new, what) = match split {
            Split::Signature(id) => (
                split_signature(&mut db, bug, id).await?,
                format!("signature {id}"),
            ),
            Split::Finding(id) => (
                split_finding(&mut db, bug, id).await?,
                format!("finding {id}"),
            ),
        };
        bugs::refresh(&mut db, bug).await?;
        let (kind, person, undo) = (EventKind::Split, Some(person), Some(Undo::Split { new }));
        Event {
            kind,
            text: format!("Split {what} off as #{new}"),
            person,
            undo,
        }
        .record(&mut db, bug)
        .await?;
        Event {
            kind,
            text: format!("Split off from #{bug}"),
            person,
            undo: None,
        }
        .record(&mut db, new)
        .await?;
        commit(db, new).await
    }

    /// Gives the bug whose history has the event.
    pub(crate) async fn undo(&self, event: i64, person: &str) -> Result<Bug> {
        let mut db = self.write().await?;
        let row: Option<(i64, String, Option<Json<Undo>>)> =
            first!(db, "SELECT bug, text, undo FROM events WHERE id = ?", event)?;
        let (owner, text, undo) = row.ok_or_else(|| Error::NotFound(format!("event {event}")))?;
        let Json(undo) = undo.ok_or_else(|| {
            Error::Invalid(format!("event {event} cannot be undone, or has been"))
        })?;
        let bug = bugs::get(&mut db, owner).await?.id;
        let undone = |text| Event {
            kind: EventKind::Undone,
            text,
            person: Some(person),
            undo: None,
        };
        match undo {
            Undo::Triage(before) => before.apply(&mut db, owner).await?,
            Undo::Split { new } => {
                let apart = bugs::get(&mut db, new).await?.id == new && new != bug;
                require(apart, || {
                    format!("#{new} has been merged since; undo that first")
                })?;
                move_signatures(&mut db, new, bug).await?;
                undone(format!("Went back into #{bug}"))
                    .record(&mut db, new)
                    .await?;
            }
            Undo::Merge { from, signatures } => {
                unmerge(&mut db, from, bug, &signatures).await?;
                undone(format!("Came out of #{bug} again"))
                    .record(&mut db, from)
                    .await?;
            }
        }
        execute!(db, "UPDATE events SET undo = NULL WHERE id = ?", event)?;
        undone(format!("Undid “{text}”"))
            .record(&mut db, owner)
            .await?;
        commit(db, bug).await
    }

    /// Derives each signature from its original's log again, as this version would. Bugs keep their
    /// numbers, and those whose signatures have become equal are merged. Gives how many changed.
    pub(crate) async fn recompute(&self) -> Result<u64> {
        let mut db = self.write().await?;
        let ids: Vec<i64> = values!(
            db,
            "SELECT id FROM signatures WHERE original IS NOT NULL ORDER BY id"
        )?;
        let mut changed = 0;
        for id in ids {
            let signature = signatures::get(&mut db, id).await?;
            let (Some(bug), Some(original)) = (signature.bug, signature.original) else {
                continue;
            };
            let finding = findings::get(&mut db, original).await?.finding;
            let (subject, outcome) = (&signature.subject, finding.outcome);
            let verdict = match finding.input {
                Input::Module(_) => Some(Verdict::from_log(
                    subject,
                    outcome.verdict,
                    &outcome.step,
                    outcome.log,
                )),
                Input::Bytes(_) => Verdict::from_fuzzer_log(subject, &outcome.log),
            };
            let Some(verdict) = verdict else { continue };
            let text = limits::line(&verdict.signature);
            if text == signature.text {
                continue;
            }
            let keeps_variant = verdict.provisional || signature.variant.starts_with(SPLIT_OFF);
            let mut variant = match keeps_variant {
                true if signature.variant.is_empty() => format!("as #{bug}"),
                true => signature.variant.clone(),
                false => String::new(),
            };
            let twin = signatures::find(&mut db, subject, text, &variant).await?;
            if twin.is_some() {
                variant = format!("as #{bug}, signature {id}");
            }
            execute!(
                db,
                "UPDATE signatures SET text = ?, variant = ?, provisional = ? WHERE id = ?",
                text,
                variant,
                verdict.provisional,
                id
            )?;
            bugs::refresh(&mut db, bug).await?;
            let story = format!(
                "Its signature was recomputed, and had been “{}”",
                signature.text
            );
            Event::new(EventKind::Recomputed, story)
                .record(&mut db, bug)
                .await?;
            if let Some(other) = twin.and_then(|twin| twin.bug) {
                unite(
                    &mut db,
                    bug,
                    other,
                    ", since their signatures are now equal",
                )
                .await?;
            }
            changed += 1;
        }
        db.commit().await?;
        Ok(changed)
    }
}

async fn commit(mut db: sqlx::Transaction<'_, sqlx::Sqlite>, bug: i64) -> Result<Bug> {
    let bug = bugs::get(&mut db, bug).await?;
    db.commit().await?;
    Ok(bug)
}

fn is_web_address(link: &str) -> bool {
    let rest = link
        .strip_prefix("https://")
        .or_else(|| link.strip_prefix("http://"));
    rest.is_some_and(|rest| !rest.is_empty())
        && link.len() <= MAX_LINE_BYTES
        && !link.contains(|c: char| c.is_whitespace() || c.is_control())
}

/// Merges two bugs that have turned out to be one. The lower number stays.
pub(super) async fn unite(db: &mut Db, one: i64, other: i64, reason: &str) -> Result<()> {
    if one == other {
        return Ok(());
    }
    merge(db, one.max(other), one.min(other), None, reason).await
}

async fn merge(
    db: &mut Db,
    from: i64,
    into: i64,
    person: Option<&str>,
    reason: &str,
) -> Result<()> {
    let from_is_active = Standing::of(db, from).await?.state.is_active();
    let signatures = move_signatures(db, from, into).await?;
    let (kind, undo) = (EventKind::Merged, Some(Undo::Merge { from, signatures }));
    Event {
        kind,
        text: format!("Merged #{from} into this bug{reason}"),
        person,
        undo,
    }
    .record(db, into)
    .await?;
    Event {
        kind,
        text: format!("Merged into #{into}{reason}"),
        person,
        undo: None,
    }
    .record(db, from)
    .await?;

    // A bug that still fails must not vanish into one that is closed.
    let before = Standing::of(db, into).await?;
    if let Some(closed_since) = &before.closed_since
        && from_is_active
        && life::newest_failure(db, into).await? >= *closed_since
    {
        Standing {
            state: State::Regressed,
            link: before.link.clone(),
            closed_since: None,
        }
        .apply(db, into)
        .await?;
        let (text, undo) = (
            format!("Reopened, since #{from} still fails"),
            Some(Undo::Triage(before)),
        );
        Event {
            kind: EventKind::Regressed,
            text,
            person,
            undo,
        }
        .record(db, into)
        .await?;
    }
    Ok(())
}

async fn move_signatures(db: &mut Db, from: i64, into: i64) -> Result<Vec<i64>> {
    let moved = values!(
        db,
        "UPDATE signatures SET bug = ? WHERE bug = ? RETURNING id",
        into,
        from
    )?;
    execute!(
        db,
        "UPDATE bugs SET merged_into = ? WHERE id = ?",
        into,
        from
    )?;
    bugs::refresh(db, into).await?;
    Ok(moved)
}

/// Gives `from` back those of its signatures that `holder` still has.
async fn unmerge(db: &mut Db, from: i64, holder: i64, signatures: &[i64]) -> Result<()> {
    let moved = execute!(
        db,
        "UPDATE signatures SET bug = ? WHERE bug = ? AND id IN (SELECT value FROM json_each(?))",
        from,
        holder,
        Json(signatures)
    )?;
    require(moved > 0 && has_signatures(db, holder).await?, || {
        format!("#{holder} has been split since; undo that first")
    })?;
    execute!(db, "UPDATE bugs SET merged_into = NULL WHERE id = ?", from)?;
    bugs::refresh(db, from).await?;
    bugs::refresh(db, holder).await
}

async fn has_signatures(db: &mut Db, bug: i64) -> Result<bool> {
    let (has,) = one!(
        db,
        "SELECT EXISTS (SELECT 1 FROM signatures WHERE bug = ?)",
        bug
    )?;
    Ok(has)
}

async fn split_signature(db: &mut Db, bug: i64, signature: i64) -> Result<i64> {
    let owned: Option<(i64,)> = first!(
        db,
        "SELECT id FROM signatures WHERE id = ? AND bug = ?",
        signature,
        bug
    )?;
    owned.ok_or_else(|| Error::NotFound(format!("signature {signature} in bug {bug}")))?;
    let new = life::create(db, &[signature]).await?;
    require(has_signatures(db, bug).await?, || {
        format!("signature {signature} is the only one of #{bug}")
    })?;
    Ok(new)
}

async fn split_finding(db: &mut Db, bug: i64, finding: i64) -> Result<i64> {
    let owner: Option<(i64,)> = first!(
        db,
        "SELECT signature FROM findings f JOIN signatures s ON s.id = signature
         WHERE f.id = ? AND bug = ? AND NOT f.reduced",
        finding,
        bug
    )?;
    let (owner,) =
        owner.ok_or_else(|| Error::NotFound(format!("finding {finding} in bug {bug}")))?;
    let from = signatures::get(db, owner).await?;
    require(from.original != Some(finding), || {
        format!("finding {finding} is the one that #{bug} is about; split off the others")
    })?;
    let source = findings::source(db, finding).await?;
    let variant = format!("{SPLIT_OFF}{finding}");
    let mut to =
        signatures::find_or_add(db, &source, &from.text, &variant, from.provisional).await?;
    execute!(
        db,
        "UPDATE signatures SET original = ? WHERE id = ?",
        finding,
        to.id
    )?;
    let new = life::create(db, &[to.id]).await?;
    (to.original, to.bug) = (Some(finding), Some(new));
    let to = filing::refile(db, finding, &from, to).await?;
    tasks::shrink(db, &to, None).await?;
    Ok(new)
}
