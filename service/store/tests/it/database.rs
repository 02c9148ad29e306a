//! A store in a folder of its own, which takes and gives JSON.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use spvtrip_protocol::{BugId, EventId};
use spvtrip_store::{Access, Error, Paging, Policy, Store, Triage};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::messages::{batch, build, column, finding, shrunk};

pub(crate) type Answer = Result<Value, Error>;

pub(crate) trait Refusal {
    fn refuses(self, cause: &str);
}

impl Refusal for Answer {
    #[track_caller]
    fn refuses(self, cause: &str) {
        let error = self.unwrap_err();
        let is_refusal = matches!(error, Error::Invalid(_) | Error::Stale | Error::Conflict(_));
        assert!(is_refusal && error.to_string().contains(cause), "{error}");
    }
}

#[track_caller]
pub(crate) fn parse<T: DeserializeOwned>(json: &Value) -> T {
    T::deserialize(json).unwrap()
}

pub(crate) struct Database {
    store: Store,
    runtime: Runtime,
    pub folder: TempDir,
}

impl Database {
    pub(crate) fn new() -> Self {
        Self::with(Policy::default())
    }

    pub(crate) fn with(policy: Policy) -> Self {
        let (folder, runtime) = (TempDir::new().unwrap(), Runtime::new().unwrap());
        let path = folder.path().join("spvtrip.db");
        let store = runtime
            .block_on(Store::open(&path, Access::Serve, policy))
            .unwrap();
        Self {
            store,
            runtime,
            folder,
        }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.folder.path().join("spvtrip.db")
    }

    pub(crate) fn close(&self) {
        self.runtime.block_on(self.store.close());
    }

    pub(crate) fn reopen(&mut self, policy: Policy) {
        self.close();
        let path = self.path();
        self.store = self
            .runtime
            .block_on(Store::open(&path, Access::Serve, policy))
            .unwrap();
    }

    pub(crate) fn ask<T: Serialize>(
        &self,
        call: impl AsyncFnOnce(&Store) -> Result<T, Error>,
    ) -> Answer {
        Ok(json!(self.runtime.block_on(call(&self.store))?))
    }

    #[track_caller]
    pub(crate) fn get<T: Serialize>(
        &self,
        call: impl AsyncFnOnce(&Store) -> Result<T, Error>,
    ) -> Value {
        self.ask(call).unwrap()
    }

    pub(crate) fn send(&self, batch: &Value) -> Answer {
        self.ask(async |store| Ok(store.report(&parse(batch)).await?.receipt))
    }

    /// Reports findings on version `1.minor` from a new worker, and gives the receipt.
    #[track_caller]
    pub(crate) fn report(&self, minor: u32, findings: &[Value]) -> Value {
        let verdicts = json!({ "pass": 100, "crash": findings.len() });
        let tally = json!({ "build": build(minor), "verdicts": verdicts, "findings": findings });
        self.send(&batch(&fastrand::u64(..).to_string(), 0, tally))
            .unwrap()
    }

    pub(crate) fn offer(&self, offer: Value) -> Answer {
        self.ask(async |store| store.lease(&parse(&offer)).await)
    }

    /// The next lease for a worker with one build, or null.
    #[track_caller]
    pub(crate) fn lease(&self, minor: u32) -> Value {
        self.offer(json!({ "worker": "node", "builds": [build(minor)], "targets": ["naga"] }))
            .unwrap()
    }

    pub(crate) fn renew(&self, lease: &Value, renewal: Value) -> Answer {
        self.ask(async |store| store.renew(parse(&lease["id"]), &parse(&renewal)).await)
    }

    pub(crate) fn finish(&self, lease: &Value, result: Value) -> Answer {
        self.ask(async |store| store.finish(parse(&lease["id"]), &parse(&result)).await)
    }

    /// Does the next task, which must be of this kind, and gives it.
    #[track_caller]
    pub(crate) fn work(&self, minor: u32, kind: &str, result: Value) -> Value {
        let lease = self.lease(minor);
        assert!(
            lease["task"][kind].is_object(),
            "wanted a task to {kind}, got {lease}"
        );
        self.finish(&lease, result).unwrap();
        lease["task"][kind].clone()
    }

    /// Reports a finding on version 1.1 and shrinks it.
    #[track_caller]
    pub(crate) fn reduced_bug(&self, signature: &str) {
        self.report(1, &[finding(signature, 50)]);
        self.work(1, "shrink", shrunk(signature, 20, &["switch"]));
    }

    pub(crate) fn submit(&self, artifact: &Value) -> Value {
        self.get(async |store| store.submit(&[parse(artifact)]).await)[0].take()
    }

    pub(crate) fn corpus(&self, target: &str, since: &Value) -> Value {
        self.get(async |store| store.corpus(target, parse(since)).await)
    }

    pub(crate) fn change_corpus(&self, change: Value) {
        self.get(async |store| store.change_corpus(&parse(&change)).await);
    }

    pub(crate) fn triage(&self, triage: Value) -> Answer {
        self.ask(async |store| store.triage(&parse(&triage), "ada", None).await)
    }

    fn on_one(&self, triage: Triage) -> Answer {
        self.ask(async |store| store.triage_one(&triage, "ada", None).await)
    }

    /// The numbers of the bugs that a query lists, and their total.
    pub(crate) fn list(&self, query: Value) -> Value {
        self.get(async |store| {
            let list = store.bugs(&parse(&query)).await?;
            Ok((Vec::from_iter(list.bugs.iter().map(|it| it.id)), list.total))
        })
    }

    pub(crate) fn mark(&self, bug: i64, change: Value) -> Answer {
        self.on_one(Triage::mark(BugId(bug), parse(&change)))
    }

    pub(crate) fn merge(&self, bug: i64, merge: Value) -> Answer {
        self.on_one(Triage::merge(BugId(bug), parse(&merge["into"])))
    }

    pub(crate) fn split(&self, bug: i64, split: Value) -> Answer {
        self.on_one(Triage::Split {
            bug: BugId(bug),
            part: parse(&split),
        })
    }

    pub(crate) fn undo(&self, event: i64) -> Answer {
        self.on_one(Triage::UndoEvent(EventId(event)))
    }

    #[track_caller]
    pub(crate) fn bug(&self, id: i64) -> Value {
        self.get(async |store| store.bug(BugId(id)).await)
    }

    /// One field of every bug, the lowest number first.
    pub(crate) fn bugs(&self, field: &str) -> Value {
        column(&self.get(Store::all_bugs), field)
    }

    pub(crate) fn tasks(&self) -> Value {
        self.get(async |store| store.queue(Paging::default()).await)
    }

    pub(crate) fn sightings(&self) -> Value {
        self.get(async |store| store.sightings("night", None).await)
    }

    pub(crate) fn overview(&self, query: Value) -> Value {
        self.get(async |store| store.overview(&parse(&query)).await)
    }
}

/// Runs SQL on a file behind the store's back, and gives the first column of its rows.
pub(crate) fn execute(database: &Path, sql: &'static str) -> Vec<String> {
    Runtime::new().unwrap().block_on(async {
        let options = SqliteConnectOptions::new()
            .filename(database)
            .create_if_missing(true);
        let mut db = options.connect().await.unwrap();
        let rows = sqlx::query_scalar(sql).fetch_all(&mut db).await.unwrap();
        db.close().await.unwrap();
        rows
    })
}
