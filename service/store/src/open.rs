//! Opening a database: whose file it is, whether it is ours to migrate, and who else has it open.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{ConnectOptions, Connection, SqlSafeStr};

use super::{Db, Error, Policy, Store};

/// The files of `migrations/`, in order. A database's schema is the number of those that it has had.
#[rustfmt::skip]
const MIGRATIONS: [(&str, &str); 7] = [
    ("schema", include_str!("../migrations/0001_schema.sql")),
    ("typed facts", include_str!("../migrations/0002_typed_facts.sql")),
    ("farm facts", include_str!("../migrations/0003_farm_facts.sql")),
    ("unconfirmed", include_str!("../migrations/0004_unconfirmed.sql")),
    ("culprits", include_str!("../migrations/0005_culprits.sql")),
    ("causes", include_str!("../migrations/0006_causes.sql")),
    ("gravest first", include_str!("../migrations/0007_gravest_first.sql")),
];

/// As set by the first migration.
const APPLICATION_ID: i64 = 0x5350_5654;

/// What a process does with the database.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// Copies an existing one, whichever release wrote it.
    BackUp,
    /// Looks at an existing one. An older one stays as it is, since its own service may be running.
    Read,
    /// Changes an existing one, perhaps beside a service.
    Edit,
    /// Like `Edit`, but makes the file if there is none.
    Create,
    /// Is its one service.
    Serve,
}

impl Store {
    pub async fn open(path: &Path, access: Access, policy: Policy) -> anyhow::Result<Self> {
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
        if matches!(access, Access::BackUp | Access::Read) {
            let store = Self {
                writer: readers.clone(),
                readers,
                policy,
                lock: Arc::default(),
                copy: None,
            };
            return match current || access == Access::BackUp {
                true => Ok(store),
                false => Box::pin(store.migrated_copy()).await,
            };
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
            let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
                Migration::new(
                    version,
                    name.into(),
                    MigrationType::Simple,
                    sql.into_sql_str(),
                    false,
                )
            });
            Migrator::with_migrations(migrations.collect())
                .run(&writer)
                .await?;
        }
        Ok(Self {
            readers,
            writer,
            policy,
            lock: Arc::new(Mutex::new(lock)),
            copy: None,
        })
    }

    async fn migrated_copy(self) -> anyhow::Result<Self> {
        let folder = tempfile::TempDir::with_prefix("spvtrip-")?;
        let path = folder.path().join("copy.db");
        let copied = self.back_up(&path).await;
        self.close().await;
        copied.context("it is of an older release, and cannot be copied to be read")?;
        let mut store = Self::connect(&path, Access::Edit, self.policy).await?;
        store.copy = Some(Arc::new(folder));
        Ok(store)
    }
}

/// Whether the file has every migration. Fails for a file that this version must not touch.
async fn is_current(db: &mut Db) -> anyhow::Result<bool> {
    let sql = "SELECT application_id, (SELECT count(*) FROM sqlite_schema WHERE tbl_name != '_sqlx_migrations')
     FROM pragma_application_id";
    let (application, tables): (i64, i64) = one!(db, sql).map_err(Error::from)?;
    if tables == 0 {
        return Ok(false);
    }
    ensure!(
        application == APPLICATION_ID,
        "it belongs to another program"
    );
    let theirs: usize = one!(db, "SELECT max(version) FROM _sqlx_migrations")?;
    let ours = MIGRATIONS.len();
    ensure!(
        theirs <= ours,
        "it comes from a newer version of spvtrip (schema {theirs}, where this one knows {ours}); \
         upgrade spvtrip"
    );
    Ok(theirs == ours)
}

/// Keeps a second service off a database. It is on a file of its own, because closing a second handle
/// to the database would drop SQLite's POSIX locks on that.
pub(crate) struct Lock {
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
pub fn block_on<T>(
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
