//! The builds of a subject, and which of two is newer.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use spvtrip_protocol::{Build, BuildId, Time};

/// A build that the database knows.
#[derive(Clone, Deserialize)]
pub(crate) struct StoredBuild {
    pub id: BuildId,
    pub subject: String,
    pub version: String,
    pub fingerprint: String,
    pub built: Time,
    pub version_order: VersionOrder,
    pub last_seen: Time,
    /// Set if it is or has been its subject's newest.
    pub turn: Option<i64>,
}

impl StoredBuild {
    /// Names the build in a bug's history.
    pub(crate) fn label(&self) -> String {
        let short = &self.fingerprint[..self.fingerprint.floor_char_boundary(8)];
        let label = format!("{} ({short})", self.version);
        label.trim_start().to_owned()
    }
}

impl From<StoredBuild> for Build {
    fn from(build: StoredBuild) -> Self {
        Self {
            subject: build.subject,
            version: build.version,
            fingerprint: build.fingerprint,
            built: build.built.into(),
            configured: None,
        }
    }
}

/// Greater is newer: by the reverts before it, by the number in the version, by the time of the
/// build, and then by that of its configuration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct VersionOrder {
    #[serde(default)]
    reverts: u32,
    number: [u32; 4],
    microsecond: i64,
    #[serde(default)]
    configured: i64,
}

impl VersionOrder {
    /// A library that is linked in has no time of its own, and counts as built `now`.
    pub(crate) fn new(version: &str, built: Timestamp, now: Timestamp) -> Self {
        let dotted = version
            .split(|c: char| !c.is_ascii_digit() && c != '.')
            .map(|word| word.trim_matches('.'))
            .find(|word| word.contains('.'));
        // As in `naga 31`. A longer one may be a commit's hash.
        let is_short_number = |word: &&str| word.len() <= 4 && word.parse::<u32>().is_ok();
        let plain = version.split_whitespace().find(is_short_number);
        let mut parts = dotted.or(plain).unwrap_or_default().split('.');
        let has_time = built > Timestamp::UNIX_EPOCH;
        Self {
            reverts: 0,
            number: [(); 4].map(|()| parts.next().and_then(|part| part.parse().ok()).unwrap_or(0)),
            microsecond: if has_time { built } else { now }.as_microsecond(),
            configured: 0,
        }
    }

    pub(crate) fn configured(self, at: Option<Timestamp>) -> Self {
        let configured = at.map_or(0, Timestamp::as_microsecond);
        Self { configured, ..self }
    }

    /// The order of a build that is first seen while `newest` is its subject's newest.
    pub(crate) fn beside(self, newest: Self) -> Self {
        Self {
            reverts: newest.reverts,
            ..self
        }
    }

    /// The order of a build that takes the place of `newest` again at the time `at`. It keeps its
    /// number, so that a fix on top of it counts as newer still.
    pub(crate) fn reverted(self, newest: Self, at: Timestamp) -> Self {
        Self {
            reverts: newest.reverts + 1,
            microsecond: at.as_microsecond(),
            ..self
        }
    }

    pub(crate) fn is_before(self, time: Timestamp) -> bool {
        self.microsecond < time.as_microsecond()
    }
}

/// What is known when a build that was once the newest is offered again.
#[derive(Clone, Copy)]
pub(crate) struct Comeback {
    /// Its program was written after the newest build's.
    pub written_later: bool,
    /// The machine that offers it had the newest build before.
    pub replaces_newest: bool,
    /// Another worker has the newest build now.
    pub newest_in_use: bool,
}

impl Comeback {
    /// Whether the subject has gone back to this build. If not, one machine lags behind.
    pub(crate) fn is_revert(self) -> bool {
        (self.written_later || self.replaces_newest) && !self.newest_in_use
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
        let orders = oldest_first.map(|(version, second)| {
            VersionOrder::new(
                version,
                Timestamp::from_second(second).unwrap(),
                Timestamp::MAX,
            )
        });
        assert!(
            orders.is_sorted_by(|older, newer| older < newer),
            "{orders:#?}"
        );
    }
}
