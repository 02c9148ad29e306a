//! The SQLite database, and the rules by which findings become bugs. All SQL is here.
//!
//! Every change is one transaction on the one writing connection, and is on disk when its method
//! returns. Reads go to a pool of their own, and never wait for a write.
//!
//! Imports go one way: `queue`, `changes`, `queries`, `tables`, `grouping`.
//!
//! Nothing is keyed or ordered by wording or by an enum's position. Cures, culprits and results on
//! builds are stored facts, and grouping is a function of them that never undoes a person's move.
//! Triggers keep two tables up to date so that pages stay fast: with `bug_words` a search reads only
//! its matches, and with `bug_counts` a list need not count its bugs.

#![expect(missing_docs, reason = "only spvtrip's own crates use this one")]

#[macro_use]
mod sql;

mod announcements;
mod changes;
mod corpus;
mod error;
mod grouping;
mod limits;
mod open;
mod queries;
mod queue;
mod tables;
mod tokens;
mod upkeep;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlx::{Sqlite, SqlitePool, Transaction};

pub use announcements::Announcement;
pub use changes::batches::Counted;
pub use changes::triage::{Done, Merge, Selection, Split, StateChange, Triage};
pub use error::Error;
pub use grouping::causes::have_one_cause;
pub use grouping::life::ReplayResult;
pub use open::{Access, block_on};
pub use queries::Paging;
pub use queries::detail::*;
pub use queries::farm::*;
pub use queries::gaps::*;
pub use queries::list::*;
pub use queries::overview::*;
pub use queries::tasks::*;
pub use queries::variants::VariantDetail;
pub use tables::activity::Range;
pub use tables::events::EventKind;
pub use tables::findings::StoredFinding;
pub use tables::subjects::KnownName;
pub use tables::unconfirmed::Unconfirmed;
pub use tokens::{Holder, Role, SESSION_LIFE, Token};
pub use upkeep::Totals;

type Result<T, E = Error> = std::result::Result<T, E>;
type Db = sqlx::SqliteConnection;

/// An open database. Clones share it.
#[derive(Clone)]
pub struct Store {
    readers: SqlitePool,
    writer: SqlitePool,
    policy: Policy,
    lock: Arc<Mutex<Option<open::Lock>>>,
    /// Holds the migrated copy of an older database that is only read.
    copy: Option<Arc<tempfile::TempDir>>,
}

/// How long things last.
#[derive(Clone, Copy)]
pub struct Policy {
    /// A lease, from its last renewal.
    pub lease: Duration,
    /// Runs, workers, uploads and the plots' data. Bugs stay for ever.
    pub keep: Duration,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            lease: Duration::from_secs(60),
            keep: Duration::from_hours(90 * 24),
        }
    }
}

impl Store {
    /// A consistent view of the database.
    async fn read(&self) -> Result<Transaction<'static, Sqlite>> {
        Ok(self.readers.begin().await?)
    }

    /// Takes SQLite's write lock at once, because a transaction that reads first fails without
    /// waiting if another process, such as `spvtrip token`, writes in between.
    async fn write(&self) -> Result<Transaction<'static, Sqlite>> {
        Ok(self.writer.begin_with("BEGIN IMMEDIATE").await?)
    }

    /// Waits for the work in hand, folds the write-ahead log into the file, and lets go of it.
    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
        if let Ok(mut lock) = self.lock.lock() {
            *lock = None;
        }
    }
}
