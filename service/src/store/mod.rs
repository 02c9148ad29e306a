//! The SQLite database, and the rules by which findings become bugs. All SQL is here.
//!
//! Every change is one transaction on the one writing connection, and is on disk when its method
//! returns. Reads go to a pool of their own, and never wait for a write.

#[macro_use]
mod sql;

mod activity;
mod announcements;
mod artifacts;
mod batches;
mod bugs;
mod builds;
mod corpus;
mod detail;
mod error;
mod farm;
mod filing;
mod findings;
mod grouping;
mod life;
mod limits;
mod list;
mod open;
mod queue;
mod recompute;
mod replays;
mod shrinks;
mod signatures;
mod tasks;
mod tokens;
mod triage;
mod upkeep;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlx::{Sqlite, SqlitePool, Transaction};

pub(crate) use activity::{Day, Overview, OverviewQuery, Range, Series, SubjectSummary};
pub(crate) use announcements::Announcement;
pub(crate) use detail::{BugDetail, Dossier, dossier};
pub(crate) use error::Error;
pub(crate) use farm::{Health, Paging, RunDetail, Runs, WorkerRow};
pub(crate) use findings::StoredFinding;
pub(crate) use life::EventKind;
pub(crate) use list::{BugCount, BugList, BugQuery, Sort, StateFilter};
pub(crate) use open::{Access, block_on};
pub(crate) use queue::{Queue, TaskRow};
pub(crate) use replays::ReplayResult;
pub(crate) use sql::Time;
pub(crate) use tasks::TaskKind;
pub(crate) use tokens::{Holder, Role, SESSION_LIFE};
pub(crate) use triage::{Merge, Split, StateChange};

type Result<T, E = Error> = std::result::Result<T, E>;
type Db = sqlx::SqliteConnection;

/// An open database. Clones share it.
#[derive(Clone)]
pub(crate) struct Store {
    readers: SqlitePool,
    writer: SqlitePool,
    policy: Policy,
    lock: Arc<Mutex<Option<open::Lock>>>,
}

/// How long things last.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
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
    pub(crate) async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
        if let Ok(mut lock) = self.lock.lock() {
            *lock = None;
        }
    }
}
