//! Workers and the service are killed again and again, behind a proxy that drops, delays, repeats and
//! refuses. Every finding that reached the spool is counted exactly once, or is still there.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{env, thread};

use fastrand::Rng;
use rustix::fs::inotify;
use rustix::process::Signal;
use serde::Deserialize;
use serde_json::Value;
use spvtrip_protocol::Batch;
use sqlx::{Connection, SqliteConnection};

use crate::program::Folder;
use crate::proxy::{self, Reply, Request};

/// Fails on most modules, with two signatures of their own and two causes behind a signal.
const TOOL: &str = r#"case $(od -An -v -tx4 "$1") in
*000400cd*) echo "error: cannot count bits" >&2; exit 1 ;;
*000500c4*) echo "error: cannot shift" >&2; exit 1 ;;
*00050084* | *00050082*) kill -SEGV $$ ;;
esac"#;
const WORKERS: usize = 3;
const STATUSES: [u16; 10] = [200, 308, 400, 401, 404, 409, 413, 422, 429, 502];

/// A batch's worker and findings, by the name of its file.
type Batches = BTreeMap<String, (String, u64)>;

fn file_name(batch: &Value) -> Option<String> {
    Some(format!(
        "{}-{:08}.batch.json",
        batch["worker"]["id"].as_str()?,
        batch["sequence"].as_u64()?
    ))
}

fn note(batches: &mut Batches, batch: &Value) {
    let in_tally = |tally: &Value| {
        let repeats = tally["repeats"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["count"].as_u64().unwrap());
        tally["findings"].as_array().unwrap().len() as u64 + repeats.sum::<u64>()
    };
    let findings = batch["tallies"]
        .as_array()
        .unwrap()
        .iter()
        .map(in_tally)
        .sum();
    let worker = batch["worker"]["id"].as_str().unwrap().to_owned();
    batches.insert(file_name(batch).unwrap(), (worker, findings));
}

struct Network {
    service: String,
    dice: Rng,
    /// Every batch that a worker has tried to send.
    sent: Batches,
    /// How each of those is refused, if at all, and how many more times.
    fates: BTreeMap<String, (Option<u16>, u32)>,
    /// How often each thing has happened.
    events: BTreeMap<&'static str, u32>,
}

impl Network {
    /// The workers share a spool, and would make up for a single refusal by chance. So a batch is
    /// refused several times in a row. One that is too large gets through in small parts meanwhile.
    fn refusal(&mut self, request: &Request) -> Option<u16> {
        let body: Value = serde_json::from_slice(&request.body).ok()?;
        let is_whole = request.path.ends_with("/batches");
        if is_whole {
            note(&mut self.sent, &body);
        }
        let name = file_name(if is_whole { &body } else { &body["batch"] })?;
        let status = match self.dice.u8(..4) {
            0 => self.dice.choice(STATUSES),
            1 | 2 => Some(413),
            _ => None,
        };
        let (status, times) = self
            .fates
            .entry(name)
            .or_insert((status, self.dice.u32(1..4)));
        if *status == Some(413) && !is_whole {
            return status.filter(|_| Batch::deserialize(&body["batch"]).unwrap().entries() > 3);
        }
        let status = status.filter(|_| *times > 0)?;
        *times -= 1;
        Some(status)
    }
}

fn relay(network: &Arc<Mutex<Network>>, request: &Request) -> Option<Reply> {
    let (service, refusal, mut dice) = {
        let mut network = network.lock().unwrap();
        (
            network.service.clone(),
            network.refusal(request),
            network.dice.fork(),
        )
    };
    let happen = |event| *network.lock().unwrap().events.entry(event).or_default() += 1;
    if let Some(status) = refusal.or_else(|| dice.choice(STATUSES).filter(|_| dice.u8(..32) == 0)) {
        happen(if status == 413 {
            "refusals for size"
        } else {
            "refusals"
        });
        return Some((status, r#"{"error": "the proxy says no"}"#.into()));
    }
    // Parts fare worst, so that batches often come again after some of their entries have arrived.
    match dice.u8(..if request.path.ends_with("/parts") {
        6
    } else {
        16
    }) {
        0 => {
            happen("dropped requests");
            return None;
        }
        1 => {
            happen("delays");
            thread::sleep(Duration::from_millis(dice.u64(..1500)));
        }
        2 | 3 => {
            happen("repeats");
            request.forward(&service);
        }
        _ => {}
    }
    let reply = request.forward(&service)?;
    if reply.1.contains(r#""duplicate":true"#) {
        happen("duplicates");
    }
    if reply.0 == 200 && request.path.ends_with("/parts") {
        happen("parts");
    }
    if dice.u8(..16) == 0 {
        happen("dropped answers");
        return None;
    }
    Some(reply)
}

/// Adds the files that have come into the spool since the last call.
fn watch(spool: &OwnedFd, spooled: &mut BTreeSet<String>) {
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut reader = inotify::Reader::new(spool, &mut buffer);
    while let Ok(event) = reader.next() {
        spooled.insert(
            event
                .file_name()
                .expect("no event is lost")
                .to_str()
                .unwrap()
                .to_owned(),
        );
    }
}

fn query<T>(folder: &Folder, sql: &'static str) -> Vec<T>
where
    T: for<'r> sqlx::FromRow<'r, sqlx::sqlite::SqliteRow> + Send + Unpin,
{
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut db = SqliteConnection::connect(folder.path("spvtrip.db").to_str().unwrap())
            .await
            .unwrap();
        sqlx::query_as(sql).fetch_all(&mut db).await.unwrap()
    })
}

/// The findings of each worker that has any.
fn by_worker<'a>(batches: impl Iterator<Item = &'a (String, u64)>) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    for (worker, findings) in batches.filter(|batch| batch.1 > 0) {
        *sums.entry(worker.clone()).or_default() += findings;
    }
    sums
}

#[test]
#[ignore = "takes about a minute, or a quarter of an hour with SPVTRIP_KILLS=1000"]
fn every_finding_that_reached_the_spool_is_counted_once_or_is_still_there() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().unwrap());
    let (kills, seed) = (setting("SPVTRIP_KILLS", 60), setting("SPVTRIP_SEED", 1));
    let (folder, mut dice) = (Folder::new(), Rng::with_seed(seed));
    folder.subjects(&[("tool", TOOL)]);
    // A worker removes a spool that is empty.
    folder.write("spool/keep", "");
    let spool =
        inotify::init(inotify::CreateFlags::NONBLOCK | inotify::CreateFlags::CLOEXEC).unwrap();
    inotify::add_watch(&spool, folder.path("spool"), inotify::WatchFlags::MOVED_TO).unwrap();

    let network = Network {
        service: String::new(),
        dice: dice.fork(),
        sent: Batches::new(),
        fates: BTreeMap::new(),
        events: BTreeMap::new(),
    };
    let network = Arc::new(Mutex::new(network));
    let shared = network.clone();
    let url = proxy::start(move |request| relay(&shared, request));
    let serve = |jobs| {
        let service = folder.listen(&format!("serve --lease 2s --jobs {jobs}"));
        network.lock().unwrap().service.clone_from(&service.url);
        service
    };
    let work = |shard: u64| {
        let modules = "--subject tool --only bit-fields,shifts --size 80";
        folder.spawn(&format!(
            "worker --server {url} {modules} --spool spool -j 1 --seed {seed} --shard {shard}"
        ))
    };
    let (mut service, mut workers) = (serve(0), Vec::from_iter((0..WORKERS as u64).map(work)));
    let (mut spooled, mut killed) = (BTreeSet::new(), 0);
    // A slow machine gets more kills, until each kind of mishap has happened.
    while killed < kills || network.lock().unwrap().events.len() < 8 {
        thread::sleep(Duration::from_millis(dice.u64(..1500)));
        let victim = dice.usize(..=WORKERS);
        let ended = match workers.get_mut(victim) {
            Some(worker) => {
                std::mem::replace(worker, work(WORKERS as u64 + killed)).stop(Signal::KILL)
            }
            None => {
                let ended = service.stop(Signal::KILL);
                service = serve(0);
                ended
            }
        };
        assert_eq!(
            ended.status, None,
            "it had ended by itself:\n{}",
            ended.stderr
        );
        killed += 1;
        watch(&spool, &mut spooled);
        assert!(
            killed < kills + 500,
            "too little happens: {:?}",
            network.lock().unwrap().events
        );
    }
    drop((workers, service));
    watch(&spool, &mut spooled);

    let (mut all, events) = {
        let network = network.lock().unwrap();
        (network.sent.clone(), network.events.clone())
    };
    let is_left = |name: &str| folder.path("spool").join(name).exists();
    for name in spooled.iter().filter(|name| is_left(name)) {
        note(
            &mut all,
            &serde_json::from_slice(&folder.read(&format!("spool/{name}"))).unwrap(),
        );
    }
    assert!(
        all.keys().eq(&spooled),
        "a batch left the spool unsent, or was sent without being in it"
    );
    let counted = || {
        BTreeMap::<String, u64>::from_iter(query(
            &folder,
            "SELECT name, findings FROM workers WHERE findings > 0",
        ))
    };
    let (so_far, gone) = (counted(), all.iter().filter(|(name, _)| !is_left(name)));
    for (worker, findings) in by_worker(gone.map(|(_, batch)| batch)) {
        assert!(
            so_far.get(&worker) >= Some(&findings),
            "findings of {worker} left the spool uncounted"
        );
    }

    // What is still there then counts too, and nothing twice.
    let left = spooled.iter().filter(|name| is_left(name)).count();
    let service = serve(1);
    if left > 0 {
        folder
            .run(&format!("submit spool --server {}", service.url))
            .exits(0);
    }
    assert_eq!(counted(), by_worker(all.values()));
    service.finish_tasks();
    let findings: u64 = all.values().map(|batch| batch.1).sum();
    assert_eq!(service.sum("bugs", "count"), findings);
    service.stop(Signal::TERM).exits(0);
    assert_eq!(
        query::<(String,)>(&folder, "PRAGMA integrity_check"),
        [("ok".into(),)]
    );
    folder.assert_no_scratch_files();
    println!(
        "{killed} kills, {findings} findings in {} batches, {left} of them left; {events:?}",
        all.len()
    );
}
