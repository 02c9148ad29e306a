//! Opening a database: whose file it is, whether it is ours to migrate, and who else has it open.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use sqlx::migrate::Migrator;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection};

use super::{Db, Error, Policy, Store};

static MIGRATOR: Migrator = sqlx::migrate!();

/// As set by the first migration.
const APPLICATION_ID: i64 = 0x5350_5654;

/// What a process does with the database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    /// Looks at an existing one.
    Read,
    /// Changes an existing one, perhaps beside a service.
    Edit,
    /// Like `Edit`, but makes the file if there is none.
    Create,
    /// Is its one service.
    Serve,
}

impl Store {
    pub(crate) async fn open(path: &Path, access: Access, policy: Policy) -> anyhow::Result<Self> {
        let opened = Self::connect(path, access, policy).await;
        opened.with_context(|| format!("cannot open the database {}", path.display()))
    }

    async fn connect(path: &Path, access: Access, policy: Policy) -> anyhow::Result<Self> {
        let options = SqliteConnectOptions::new()
            .filename(path)
            .busy_timeout(Duration::from_secs(20))
            .disable_statement_logging();
        let reading = options.clone().read_only(true);

        let current = if path.try_exists()? {
            let mut db = reading.connect().await.map_err(Error::from)?;
            let current = is_current(&mut db).await;
            db.close().await?;
            current?
        } else {
            ensure!(
                matches!(access, Access::Create | Access::Serve),
                "there is no such file; `spvtrip run` makes one, and --db names another"
            );
            false
        };

        let pool = |size| {
            SqlitePoolOptions::new()
                .max_connections(size)
                .test_before_acquire(false)
                .idle_timeout(None)
                .max_lifetime(None)
        };
        let readers = pool(4).connect_lazy_with(reading);
        if access == Access::Read {
            ensure!(current, "it is not up to date; `spvtrip serve` migrates it");
            return Ok(Self {
                writer: readers.clone(),
                readers,
                policy,
                lock: Arc::default(),
            });
        }

        // sqlx's own lock around migrations does nothing on SQLite.
        let lock = (access == Access::Serve || !current)
            .then(|| Lock::take(path))
            .transpose()?;
        let writing = options
            .create_if_missing(true)
            .journal_mode(SqliteJournalMode::Wal)
            // A worker deletes its copy of a batch once the service has acknowledged it.
            .synchronous(SqliteSynchronous::Full)
            .pragma("cache_size", "-32000")
            .pragma("wal_autocheckpoint", "8000")
            .pragma("journal_size_limit", "67108864")
            .statement_cache_capacity(200);
        let writer = pool(1).connect_with(writing).await.map_err(Error::from)?;
        if lock.is_some() {
            MIGRATOR.run(&writer).await?;
        }
        Ok(Self {
            readers,
            writer,
            policy,
            lock: Arc::new(Mutex::new(lock)),
        })
    }
}

/// Whether the file has every migration. Fails for a file that this version must not touch.
async fn is_current(db: &mut Db) -> anyhow::Result<bool> {
    let (application, tables): (i64, i64) = one!(
        db,
        "SELECT application_id, (SELECT count(*) FROM sqlite_schema WHERE tbl_name != '_sqlx_migrations')
         FROM pragma_application_id"
    )
    .map_err(Error::from)?;
    if tables == 0 {
        return Ok(false);
    }
    ensure!(
        application == APPLICATION_ID,
        "it belongs to another program"
    );
    let (theirs,): (i64,) = one!(db, "SELECT max(version) FROM _sqlx_migrations")?;
    let ours = MIGRATOR
        .iter()
        .map(|migration| migration.version)
        .max()
        .unwrap_or(0);
    ensure!(
        theirs <= ours,
        "it comes from a newer version of spvtrip (schema {theirs}, where this one knows {ours}); \
         upgrade spvtrip"
    );
    Ok(theirs == ours)
}

/// Keeps a second service off a database. It is on a file of its own, because closing a second handle
/// to the database would drop SQLite's POSIX locks on that.
pub(super) struct Lock {
    path: PathBuf,
    _file: File,
}

impl Lock {
    fn take(database: &Path) -> anyhow::Result<Self> {
        let mut path = fs::canonicalize(database).unwrap_or_else(|_| database.into());
        path.as_mut_os_string().push("-lock");
        loop {
            let file = File::create(&path)?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => bail!(
                    "another spvtrip service has it open; stop that one, give it workers with \
                     `spvtrip worker --server URL`, or choose another file with --db"
                ),
                Err(TryLockError::Error(error)) => return Err(error.into()),
            }
            // The last holder may have removed the file between our opening and locking it.
            let ours = file.metadata()?.ino();
            if fs::metadata(&path).is_ok_and(|named| named.ino() == ours) {
                return Ok(Self { path, _file: file });
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

/// Opens a database for one job, from code that has no runtime.
pub(crate) fn block_on<T>(
    path: &Path,
    access: Access,
    job: impl AsyncFnOnce(&Store) -> Result<T, Error>,
) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()?
        .block_on(async {
            let store = Store::open(path, access, Policy::default()).await?;
            let result = job(&store).await;
            store.close().await;
            Ok(result?)
        })
}
