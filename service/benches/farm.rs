//! How much one service carries: 200 simulated workers upload a million findings for 10,000 bugs,
//! and every page is then timed beside a service that has a tenth of that.
//!
//! `cargo bench -p spvtrip --bench farm [-- PROGRAM]`. It reads `/proc`, so it needs Linux.

#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/shared/http.rs"]
mod http;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/shared/messages.rs"]
mod messages;
#[expect(dead_code, reason = "the tests use the rest")]
#[path = "../tests/it/service.rs"]
mod service;

use std::process::{Command, ExitCode};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use jiff::Timestamp;
use messages::{base64, module_named, shrunk};
use serde_json::json;
use service::Service;
use tempfile::TempDir;

const WORKERS: usize = 200;
const SUBJECTS: usize = 5;
const BATCH: usize = 100;
const NIGHT: Duration = Duration::from_hours(8);
const MAX_MEGABYTES: f64 = 200.0;

/// It counts what it finds for the filters, so its time may grow with the bugs.
const WIDE_SEARCH: &str = "/bugs?q=assertion";

const PAGES: [&str; 17] = [
    "/",
    "/?range=30d",
    "/bugs",
    "/bugs?page=10",
    "/bugs?sort=count",
    "/bugs?sort=size",
    "/bugs?sort=last-seen",
    "/bugs?subject=tool-3&verdict=crash",
    "/bugs?state=reported",
    "/bugs?q=000777",
    "/bugs/777",
    "/findings/1",
    "/runs",
    "/runs/1",
    "/workers",
    "/tasks",
    "/uploads",
];

fn main() -> ExitCode {
    let program = std::env::args()
        .skip(1)
        .find(|argument| !argument.starts_with('-'));
    let start = || {
        let command = Command::new(program.as_deref().unwrap_or(service::PROGRAM));
        let folder = TempDir::new().unwrap();
        let database = folder.path().join("spvtrip.db");
        Service::from_command(command, folder, &["--db", database.to_str().unwrap()])
    };
    let (tenth, full) = (start(), start());
    upload(&tenth, 100_000, 1_000);
    upload(&full, 1_000_000, 10_000);
    for service in [&tenth, &full] {
        for bug in 1..=50 {
            service.post(
                &format!("/bugs/{bug}/state"),
                json!({ "state": "reported", "link": "https://example.org" }),
            );
        }
    }

    println!(
        "\n{:40} {:>9} {:>9}  ratio",
        "page, median of 101", "a tenth", "full"
    );
    let slowest = PAGES
        .map(|path| compare(path, [&tenth, &full]))
        .into_iter()
        .fold(0.0, f64::max);
    let search = compare(WIDE_SEARCH, [&tenth, &full]);
    println!();
    steady_night(&full);
    shrink(&full);

    let megabytes = figure(&full, "status", "VmHWM:") * 1024.0 / 1e6;
    let database = fs::metadata(full.db()).unwrap().len() as f64 / 1e6;
    println!(
        "\npeak memory {megabytes:.0} MB, database {database:.0} MB, highest ratio {slowest:.2}"
    );
    if megabytes < MAX_MEGABYTES && slowest <= 2.0 && search <= 12.0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// The number after `name` in one of the service's files under `/proc`.
fn figure(service: &Service, file: &str, name: &str) -> f64 {
    let text = fs::read_to_string(format!("/proc/{}/{file}", service.process.id())).unwrap();
    text.split_whitespace()
        .skip_while(|&word| word != name)
        .nth(1)
        .unwrap()
        .parse()
        .unwrap()
}

fn processor_seconds(service: &Service) -> f64 {
    let text = fs::read_to_string(format!("/proc/{}/stat", service.process.id())).unwrap();
    // utime and stime are the 14th and 15th fields, in ticks of a hundredth of a second.
    let fields = text.rsplit(')').next().unwrap().split_whitespace();
    fields
        .skip(11)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap() / 100.0)
        .sum()
}

/// Has each worker do its part of `count` things, and prints what that cost the service.
fn measure(service: &Service, count: usize, what: &str, part: impl Fn(usize) + Sync) {
    let cost = || {
        [
            processor_seconds(service),
            figure(service, "io", "write_bytes:"),
        ]
    };
    let (before, started) = (cost(), Instant::now());
    thread::scope(|scope| {
        let part = &part;
        for worker in 0..WORKERS {
            scope.spawn(move || part(worker));
        }
    });
    let (seconds, after, things) = (started.elapsed().as_secs_f64(), cost(), count as f64);
    println!(
        "{count} {what}: {seconds:.1} s, {:.0} a second; each took {:.3} ms of processor time and wrote {:.1} kB",
        things / seconds,
        (after[0] - before[0]) / things * 1e3,
        (after[1] - before[1]) / things / 1e3,
    );
}

/// A few bugs give most findings: each order of magnitude of bugs gives an equal share.
fn draw_bug(random: &mut fastrand::Rng, bugs: usize) -> usize {
    (bugs as f64).powf(random.f64()) as usize - 1
}

fn build(subject: usize) -> serde_json::Value {
    json!({ "subject": format!("tool-{subject}"), "version": "1.0", "fingerprint": "f", "built": "2026-01-01T00:00:00Z" })
}

fn signature(bug: usize) -> String {
    format!("read: crash: assertion failed in lib/Reader{bug:06}.cpp: the operand has no type")
}

/// Any answer but 200, a 429 included, ends the benchmark.
fn send(
    service: &Service,
    worker: usize,
    sequence: usize,
    at: Timestamp,
    field: &str,
    entries: &[Vec<String>],
) {
    let tallies = entries.iter().enumerate().map(|(subject, entries)| {
        let verdicts = r#"{"pass":9000,"unsupported":700,"crash":20}"#;
        format!(
            r#"{{"build":{},"verdicts":{verdicts},"coverage":250,"{field}":[{}]}}"#,
            build(subject),
            entries.join(",")
        )
    });
    let worker = json!({ "id": format!("{field}-{worker}"), "run": "night", "host": "node", "shard": worker, "jobs": 8, "seed": 1, "started": at });
    let tallies = tallies.collect::<Vec<_>>().join(",");
    let body =
        format!(r#"{{"worker":{worker},"sequence":{sequence},"at":"{at}","tallies":[{tallies}]}}"#);
    service
        .request(
            "POST",
            "/api/v1/batches",
            &[("content-type", "application/json")],
            body.as_bytes(),
        )
        .ok();
}

/// The worst case: no worker holds back a module, though nearly all are of known bugs.
fn upload(service: &Service, findings: usize, bugs: usize) {
    let modules: Vec<String> = (0..64)
        .map(|extra| base64(&module_named("main", 450 + extra)))
        .collect();
    let log = "a frame of the stack, as the subject printed it\\n".repeat(10);
    let (batches, dusk) = (findings / WORKERS / BATCH, Timestamp::now() - NIGHT);
    let unseen = AtomicUsize::new(0);
    measure(service, findings, "findings with 2 kB modules", |worker| {
        let mut random = fastrand::Rng::with_seed(worker as u64);
        for sequence in 0..batches {
            let mut entries = vec![Vec::new(); SUBJECTS];
            for index in 0..BATCH {
                // One finding in each hundred is of a new bug.
                let bug = if index == 0 {
                    unseen.fetch_add(1, Ordering::Relaxed)
                } else {
                    draw_bug(&mut random, bugs)
                };
                let (module, signature) = (&modules[random.usize(..modules.len())], signature(bug));
                entries[bug % SUBJECTS].push(format!(
                    r#"{{"input":{{"module":{{"spv":"{module}","env":"spv1.0"}}}},
                        "outcome":{{"verdict":"crash","signature":"{signature}","summary":"{signature}","log":"{log}"}}}}"#
                ));
            }
            // Both services get work in every step of the plots.
            let at = dusk
                + NIGHT.mul_f64((sequence * WORKERS + worker) as f64 / (batches * WORKERS) as f64);
            send(service, worker, sequence, at, "findings", &entries);
        }
    });

    let pages = (1..=bugs / 1000 + 1).map(|page| service.get(&format!("/bugs?page={page}")));
    let counts: Vec<u64> = pages
        .flat_map(|page| page.as_array().unwrap().clone())
        .map(|bug| bug["count"].as_u64().unwrap())
        .collect();
    assert_eq!(
        (counts.len(), counts.iter().sum::<u64>()),
        (bugs, findings as u64)
    );
}

/// What real workers send once they know the signatures: counts, and no modules.
fn steady_night(service: &Service) {
    measure(
        service,
        WORKERS * 10,
        "batches of 100 counted signatures",
        |worker| {
            let mut random = fastrand::Rng::with_seed(worker as u64);
            for sequence in 0..10 {
                let mut entries = vec![Vec::new(); SUBJECTS];
                for _ in 0..BATCH {
                    let bug = draw_bug(&mut random, 10_000);
                    entries[bug % SUBJECTS]
                        .push(format!(r#"{{"signature":"{}","count":9}}"#, signature(bug)));
                }
                send(
                    service,
                    worker,
                    sequence,
                    Timestamp::now(),
                    "repeats",
                    &entries,
                );
            }
        },
    );
}

fn shrink(service: &Service) {
    let offer = json!({ "worker": "node", "builds": (0..SUBJECTS).map(build).collect::<Vec<_>>() });
    measure(service, WORKERS * 10, "tasks leased and finished", |_| {
        for _ in 0..10 {
            let lease = service.post("/leases", offer.clone());
            let result = shrunk(
                lease["task"]["shrink"]["signature"].as_str().unwrap(),
                20,
                &["switch"],
            );
            service.post(&format!("/leases/{}/result", lease["id"]), result);
        }
    });
}

/// Times a page on both services in turn, and gives the ratio of the medians.
fn compare(path: &str, services: [&Service; 2]) -> f64 {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..101 {
        for (service, times) in services.iter().zip(&mut times) {
            let started = Instant::now();
            service.fetch(path).ok();
            times.push(started.elapsed());
        }
    }
    let [tenth, full] = times.map(|mut times| times.select_nth_unstable(50).1.as_secs_f64() * 1e3);
    println!(
        "{path:40} {tenth:6.2} ms {full:6.2} ms  {:.2}",
        full / tenth
    );
    full / tenth
}
