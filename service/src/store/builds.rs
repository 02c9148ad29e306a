//! The builds of subjects, and which of two is newer.

use std::fmt::Write;

use jiff::Timestamp;
use sqlx::FromRow;
use sqlx::types::Json;

use super::{Db, Result, Store, Time, limits, tasks};
use crate::protocol::Build;

/// A build that the database knows.
#[derive(Clone, FromRow)]
pub(super) struct StoredBuild {
    pub id: i64,
    pub subject: String,
    pub version: String,
    pub fingerprint: String,
    pub built: Time,
    /// Sorts from older to newer.
    pub age: String,
    pub last_seen: Time,
}

impl StoredBuild {
    /// Names the build in a bug's history.
    pub(super) fn label(&self) -> String {
        let short = &self.fingerprint[..self.fingerprint.floor_char_boundary(8)];
        format!("{} ({short})", self.version)
            .trim_start()
            .to_owned()
    }
}

impl From<StoredBuild> for Build {
    fn from(build: StoredBuild) -> Self {
        let StoredBuild {
            subject,
            version,
            fingerprint,
            built,
            ..
        } = build;
        Self {
            subject,
            version,
            fingerprint,
            built: built.into(),
        }
    }
}

pub(super) async fn get(db: &mut Db, id: i64) -> Result<StoredBuild> {
    Ok(one!(
        db,
        "SELECT id, subject, version, fingerprint, built, age, last_seen FROM builds WHERE id = ?",
        id
    )?)
}

pub(super) async fn find(db: &mut Db, build: &Build) -> Result<Option<StoredBuild>> {
    Ok(first!(
        db,
        "SELECT id, subject, version, fingerprint, built, age, last_seen FROM builds
         WHERE subject = ? AND fingerprint = ?",
        &build.subject,
        &build.fingerprint
    )?)
}

/// Notes that a build is in use, and has a new one replay its subject's bugs.
///
/// A build keeps the age that it first came with. Copying an old program to another machine gives
/// it a new modification time, and must not let it reopen bugs.
pub(super) async fn register(db: &mut Db, build: &Build) -> Result<StoredBuild> {
    limits::name("a subject's name", &build.subject)?;
    limits::name("a build's fingerprint", &build.fingerprint)?;
    if let Some(known) = find(db, build).await? {
        execute!(
            db,
            "UPDATE builds SET last_seen = ? WHERE id = ?",
            Time::now(),
            known.id
        )?;
        return Ok(known);
    }
    let new: StoredBuild = one!(
        db,
        "INSERT INTO builds (subject, fingerprint, version, built, age, last_seen)
         VALUES (?, ?, ?, ?, ?, ?) RETURNING *",
        &build.subject,
        &build.fingerprint,
        limits::line(&build.version),
        Time::from(build.built),
        age(build),
        Time::now()
    )?;
    tasks::replay_subject(db, &new).await?;
    Ok(new)
}

/// The version's number and then the time, padded so that they sort as text.
fn age(build: &Build) -> String {
    let version = limits::line(&build.version);
    let dotted = version
        .split(|c: char| !c.is_ascii_digit() && c != '.')
        .map(|word| word.trim_matches('.'))
        .find(|word| word.contains('.'));
    // As in `naga 31`. A longer one may be a commit's hash.
    let plain = || {
        version
            .split_whitespace()
            .find(|word| word.len() <= 4 && word.parse::<u32>().is_ok())
    };
    let mut parts = dotted.or_else(plain).unwrap_or_default().split('.');
    // A library that is linked in has no time of its own, so the one that came later is newer.
    let built = if build.built > Timestamp::UNIX_EPOCH {
        build.built
    } else {
        Timestamp::now()
    };
    let mut age = String::new();
    for _ in 0..4 {
        let number: u32 = parts.next().and_then(|part| part.parse().ok()).unwrap_or(0);
        let _ = write!(age, "{number:010}.");
    }
    let _ = write!(age, "{:020}", built.as_microsecond());
    age
}

impl Store {
    pub(crate) async fn steering(
        &self,
        subject: &str,
        fingerprint: &str,
    ) -> Result<Option<serde_json::Value>> {
        let row: Option<(Option<Json<serde_json::Value>>,)> = first!(
            self.read().await?,
            "SELECT steering FROM builds WHERE subject = ? AND fingerprint = ?",
            subject,
            fingerprint
        )?;
        Ok(row.and_then(|(steering,)| steering).map(|json| json.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn builds_sort_by_version_and_then_by_time() {
        let oldest_first = [
            ("git 99ab12", 500),
            ("git 10ff00", 600),
            ("Debian LLVM version 9.0.1", 400),
            ("LLVM 13.0.1, x86_64", 300),
            ("mlir-22 version 22.1git", 100),
            ("mlir-22 version 22.1.0", 200),
            ("v22.10.", 50),
            ("naga 31", 700),
            ("naga 31", 0),
            ("naga 32", 10),
        ];
        let ages = oldest_first.map(|(version, second)| {
            age(&Build {
                subject: "tool".into(),
                version: version.into(),
                fingerprint: "f".into(),
                built: Timestamp::from_second(second).unwrap(),
            })
        });
        assert!(ages.is_sorted_by(|older, newer| older < newer), "{ages:#?}");
    }
}
