//! Workers and the service as separate processes.

use std::collections::HashMap;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::Signal;
use serde_json::Value;
use sqlx::{Connection, SqliteConnection};

use crate::http::read_request;
use crate::planted;
use crate::program::{Folder, PANICS_ON_BOOM, module_naming};
use crate::waiting::eventually;

#[test]
fn a_worker_with_no_route_leaves_a_bundle_that_is_counted_once() {
    let folder = Folder::new();
    folder.subjects(&[("tool", PANICS_ON_BOOM)]);
    folder.write("corpus/boom.spvasm", module_naming("boom"));
    folder
        .run("worker --subject tool --corpus corpus --time 1s --jobs 1")
        .exits(0)
        .prints("spvtrip submit spvtrip-spool");

    let service = folder.listen("serve");
    let submit = format!("submit spvtrip-spool --server {}", service.url);
    folder
        .run(&submit)
        .exits(0)
        .prints("the service had 0 already");
    folder.run(&submit).exits(0);
    let bug = eventually("the service has shrunk it", || {
        folder
            .bugs()
            .pop()
            .filter(|bug| !bug["instructions"].is_null())
    });
    assert_eq!(
        (&bug["subject"], &bug["count"]),
        (&"tool".into(), &1.into())
    );
}

#[test]
fn a_worker_needs_a_good_token_and_stops_cleanly_on_sigterm() {
    let folder = Folder::new();
    folder.subjects(&[("tool", PANICS_ON_BOOM)]);
    folder.write("corpus/boom.spvasm", module_naming("boom"));
    let token = folder
        .run("token create night --role worker")
        .exits(0)
        .stdout;
    let service = folder.listen("serve --require-token --jobs 0");
    let arguments = format!(
        "worker --server {} --subject tool --corpus corpus --jobs 1",
        service.url
    );
    folder
        .run(&format!("{arguments} --token wrong"))
        .exits(2)
        .warns("token");

    let worker = folder.spawn(&format!("{arguments} --token {token}"));
    eventually("it has reported", || {
        worker.log().contains("new bug 1").then_some(())
    });
    worker
        .stop(Signal::TERM)
        .exits(0)
        .prints("1 bug, which is new");
    assert!(!folder.path("spvtrip-spool").exists());
    folder.assert_no_scratch_files();
}

#[test]
fn a_worker_that_executed_nothing_fails_and_the_service_hears_of_it() {
    let folder = Folder::new();
    let service = folder.listen("serve --jobs 0");
    folder
        .run(&format!(
            "worker --server {} --subject codec --time 0s",
            service.url
        ))
        .exits(2)
        .warns("nothing was executed");
    assert_eq!(service.list("workers")[0]["health"], "failed");
}

/// Stands between workers and the service, cuts connections, and notes each acknowledged batch.
#[derive(Default)]
struct Relay {
    upstream: String,
    /// Cuts nothing once this is gone.
    dice: Option<fastrand::Rng>,
    /// Findings, by worker and sequence number.
    acknowledged: HashMap<(String, u64), u64>,
    duplicates: usize,
}

fn relay(stream: TcpStream, relay: &Mutex<Relay>) -> Option<()> {
    let (head, body) = read_request(&stream)?;
    let survives = || {
        relay
            .lock()
            .unwrap()
            .dice
            .as_mut()
            .is_none_or(|dice| dice.u8(..8) > 0)
            .then_some(())
    };

    survives()?;
    let mut request = head.first()?.split(' ');
    let (method, path) = (request.next()?, request.next()?);
    let url = format!("{}{path}", relay.lock().unwrap().upstream);
    let request = ureq::http::Request::builder()
        .method(method)
        .uri(url)
        .header("content-type", "application/json");
    let agent: ureq::Agent = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .build()
        .into();
    let sent = if body.is_empty() {
        agent.run(request.body(()).ok()?)
    } else {
        agent.run(request.body(&body).ok()?)
    };
    let mut response = sent.ok()?;
    let answer = response.body_mut().read_to_string().ok()?;
    if path.ends_with("/batches") && response.status().is_success() {
        let batch: Value = serde_json::from_slice(&body).unwrap();
        let in_tally = |tally: &Value| {
            let repeats = tally["repeats"]
                .as_array()
                .unwrap()
                .iter()
                .map(|repeat| repeat["count"].as_u64().unwrap());
            tally["findings"].as_array().unwrap().len() as u64 + repeats.sum::<u64>()
        };
        let key = (
            batch["worker"]["id"].to_string(),
            batch["sequence"].as_u64().unwrap(),
        );
        let mut relay = relay.lock().unwrap();
        let again = relay.acknowledged.insert(
            key,
            batch["tallies"]
                .as_array()
                .unwrap()
                .iter()
                .map(in_tally)
                .sum(),
        );
        relay.duplicates += usize::from(again.is_some());
    }

    survives()?;
    write!(
        &stream,
        "HTTP/1.1 {}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{answer}",
        response.status(),
        answer.len()
    )
    .ok()
}

#[test]
#[ignore = "takes about a minute"]
fn fifty_sigkills_and_cut_connections_lose_nothing_and_count_nothing_twice() {
    let folder = Folder::new();
    planted::define(&folder);
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let state = Arc::new(Mutex::new(Relay {
        dice: Some(fastrand::Rng::with_seed(1)),
        ..Relay::default()
    }));
    let shared = state.clone();
    std::thread::spawn(move || {
        for (stream, shared) in listener.incoming().flatten().zip(std::iter::repeat(shared)) {
            std::thread::spawn(move || relay(stream, &shared));
        }
    });

    let serve = || {
        let service = folder.listen("serve --lease 2s");
        state.lock().unwrap().upstream.clone_from(&service.url);
        service
    };
    let features = planted::FEATURES_WITH_PLAIN_SIGNATURES;
    let work = |shard| {
        folder.spawn(&format!("worker --server {url} --subject planted --only {features} --jobs 1 --seed 1 --shard {shard}"))
    };
    let (mut service, mut workers) = (serve(), [work(0), work(1)]);
    let mut dice = fastrand::Rng::with_seed(2);
    // A slow machine gets more kills, further apart, until there is enough to check.
    let is_enough = || {
        let relay = state.lock().unwrap();
        relay.duplicates > 0 && relay.acknowledged.values().sum::<u64>() > 100
    };
    for kill in (0..200).take_while(|&kill| kill < 50 || !is_enough()) {
        std::thread::sleep(Duration::from_millis(
            dice.u64(100..1200) * (1 + kill / 50 * 2),
        ));
        match dice.usize(..3) {
            2 => {
                service.stop(Signal::KILL);
                service = serve();
            }
            which => workers[which] = work(2 + kill),
        }
    }
    drop(workers);
    state.lock().unwrap().dice = None;
    // What the dead workers left in the spool is the next one's to deliver.
    folder
        .run(&format!(
            "worker --server {url} --subject planted --only {features} --jobs 1 --time 2s"
        ))
        .exits(0);
    service.finish_tasks();
    service.stop(Signal::TERM).exits(0);

    let Relay {
        acknowledged,
        duplicates,
        ..
    } = &*state.lock().unwrap();
    let bugs = folder.bugs();
    let sent: u64 = acknowledged.values().sum();
    assert!(
        *duplicates > 0 && sent > 100,
        "only {sent} findings, and {duplicates} batches sent again"
    );
    assert_eq!(
        bugs.iter()
            .map(|bug| bug["count"].as_u64().unwrap())
            .sum::<u64>(),
        sent
    );
    assert!(
        bugs.iter().all(|bug| !bug["instructions"].is_null()),
        "{bugs:#?}"
    );
    let integrity: String = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let mut db = SqliteConnection::connect(folder.path("spvtrip.db").to_str().unwrap())
            .await
            .unwrap();
        sqlx::query_scalar("PRAGMA integrity_check")
            .fetch_one(&mut db)
            .await
            .unwrap()
    });
    assert_eq!(integrity, "ok");
}
