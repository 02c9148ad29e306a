//! The life of a bug: opening, closing and reopening it, and the history of all that.

use serde::{Deserialize, Serialize};
use sqlx::types::Json;
use utoipa::ToSchema;

use super::builds::StoredBuild;
use super::filing::Source;
use super::signatures::Signature;
use super::{Db, Result, Time, activity, bugs};
use crate::protocol::State;

/// What happened to a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, sqlx::Type)]
#[serde(rename_all = "kebab-case")]
#[sqlx(rename_all = "kebab-case")]
pub(crate) enum EventKind {
    Opened,
    Reduced,
    Flaky,
    Fixed,
    Declined,
    Regressed,
    Triaged,
    Merged,
    Split,
    Recomputed,
    Undone,
}

/// What puts a bug back as it was before an event.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Undo {
    Triage(Standing),
    Merge { from: i64, signatures: Vec<i64> },
    Split { new: i64 },
}

/// What people and replays decide about a bug.
#[derive(Clone, PartialEq, Serialize, Deserialize, sqlx::FromRow)]
pub(super) struct Standing {
    pub state: State,
    pub link: Option<String>,
    pub closed_since: Option<String>,
}

impl Standing {
    pub(super) async fn of(db: &mut Db, bug: i64) -> Result<Self> {
        Ok(one!(
            db,
            "SELECT state, link, closed_since FROM bugs WHERE id = ?",
            bug
        )?)
    }

    pub(super) async fn apply(&self, db: &mut Db, bug: i64) -> Result<()> {
        execute!(
            db,
            "UPDATE bugs SET state = ?, link = ?, closed_since = ? WHERE id = ?",
            self.state,
            &self.link,
            &self.closed_since,
            bug
        )?;
        Ok(())
    }
}

/// An entry for a bug's history.
pub(super) struct Event<'a> {
    pub kind: EventKind,
    pub text: String,
    pub person: Option<&'a str>,
    pub undo: Option<Undo>,
}

impl Event<'_> {
    /// Something that the service did.
    pub(super) fn new(kind: EventKind, text: String) -> Self {
        Self {
            kind,
            text,
            person: None,
            undo: None,
        }
    }

    pub(super) async fn record(self, db: &mut Db, bug: i64) -> Result<()> {
        tracing::info!(bug, person = self.person, "{}", self.text);
        // Undoing an earlier change of state would silently undo this one too.
        if matches!(
            self.kind,
            EventKind::Triaged | EventKind::Fixed | EventKind::Declined | EventKind::Regressed
        ) {
            execute!(
                db,
                "UPDATE events SET undo = NULL WHERE bug = ? AND undo -> 'triage' IS NOT NULL",
                bug
            )?;
        }
        let is_news = matches!(self.kind, EventKind::Opened | EventKind::Regressed);
        execute!(
            db,
            "INSERT INTO events (bug, at, person, kind, text, undo, announce_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
            bug,
            Time::now(),
            self.person,
            self.kind,
            self.text,
            self.undo.map(Json),
            is_news.then(Time::now)
        )?;
        Ok(())
    }
}

/// Makes a bug of signatures that have originals.
pub(super) async fn create(db: &mut Db, signatures: &[i64]) -> Result<i64> {
    let (bug,) = one!(
        db,
        "INSERT INTO bugs (subject, verdict, news_at, first_seen, last_seen)
         SELECT subject, verdict, ?, first_seen, last_seen
         FROM signatures s JOIN findings f ON f.id = original WHERE s.id = ? RETURNING id",
        Time::now(),
        signatures[0]
    )?;
    execute!(
        db,
        "UPDATE signatures SET bug = ? WHERE id IN (SELECT value FROM json_each(?))",
        bug,
        Json(signatures)
    )?;
    bugs::refresh(db, bug).await?;
    Ok(bug)
}

/// Opens the bug for a signature's first finding.
pub(super) async fn open(db: &mut Db, signature: &Signature, source: &Source) -> Result<i64> {
    let bug = create(db, &[signature.id]).await?;
    activity::count_bug(db, &signature.subject, source.at).await?;
    Event::new(
        EventKind::Opened,
        format!("Found in {}", source.build.label()),
    )
    .record(db, bug)
    .await?;
    Ok(bug)
}

/// Reopens a closed bug whose signature a build has given, unless that build is from before the fix.
pub(super) async fn reopen_if_back(
    db: &mut Db,
    signature: &mut Signature,
    build: &StoredBuild,
) -> Result<bool> {
    let (Some(bug), Some(closed_since)) = (signature.bug, &signature.closed_since) else {
        return Ok(false);
    };
    if build.age < *closed_since {
        return Ok(false);
    }
    execute!(
        db,
        "UPDATE bugs SET state = ?, closed_since = NULL, news_at = ? WHERE id = ?",
        State::Regressed,
        Time::now(),
        bug
    )?;
    // The inputs that we have passed once, and may not show the bug as it is now.
    execute!(
        db,
        "UPDATE signatures SET outdated = TRUE WHERE id = ?",
        signature.id
    )?;
    (signature.closed_since, signature.outdated) = (None, true);
    Event::new(
        EventKind::Regressed,
        format!("Regressed in {}", build.label()),
    )
    .record(db, bug)
    .await?;
    Ok(true)
}

/// The age of the newest build on which a bug has failed.
pub(super) async fn newest_failure(db: &mut Db, bug: i64) -> Result<String> {
    let (age,) = one!(
        db,
        "SELECT coalesce(max(age), '') FROM signatures s
         JOIN results ON signature = s.id JOIN builds ON builds.id = build
         WHERE bug = ? AND result IN ('fails', 'original-fails')",
        bug
    )?;
    Ok(age)
}

/// Closes a bug if each of its signatures is gone in a build that is newer than any that had it.
pub(super) async fn close_if_gone(db: &mut Db, bug: i64, build: &StoredBuild) -> Result<()> {
    let (gone, declined): (bool, bool) = one!(
        db,
        "SELECT min(coalesce(result, '') IN ('passes', 'declined')), max(result IS 'declined')
         FROM signatures s LEFT JOIN results ON signature = s.id AND build = ?
         WHERE bug = ? AND original IS NOT NULL",
        build.id,
        bug
    )?;
    if !gone || build.age <= newest_failure(db, bug).await? {
        return Ok(());
    }
    let mut standing = Standing::of(db, bug).await?;
    let (state, kind, words) = match declined {
        true => (State::Declined, EventKind::Declined, "Now declined by"),
        false => (State::Fixed, EventKind::Fixed, "Fixed in"),
    };
    let (superseded,): (bool,) = one!(
        db,
        "SELECT EXISTS (SELECT 1 FROM signatures s JOIN results ON signature = s.id
             JOIN builds ON builds.id = build WHERE bug = ? AND age > ? AND result IN ('passes', 'declined'))",
        bug,
        &build.age
    )?;
    let closed = standing.closed_since.is_some();
    if standing.state == State::Ignored || standing.state == state || (closed && superseded) {
        return Ok(());
    }
    standing.state = state;
    standing
        .closed_since
        .get_or_insert_with(|| build.age.clone());
    standing.apply(db, bug).await?;
    Event::new(kind, format!("{words} {}", build.label()))
        .record(db, bug)
        .await
}
