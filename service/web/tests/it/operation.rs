//! Running a service: metrics, the webhook, retention, and what goes wrong with its port and its disk.

use std::io::Write;
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::http::{Http, read_request};
use crate::messages::{batch, build, ends_in, finding, shrunk};
use crate::service::{Service, start_in};
use crate::waiting::eventually;

#[test]
fn metrics_say_what_happened() {
    let service = Service::start();
    let mut tally =
        json!({ "build": build(1), "verdicts": { "pass": 7 }, "findings": [finding("a", 30)] });
    tally["build"]["subject"] = json!("a \"tool\"");
    for _ in 0..2 {
        service.post("/batches", batch("w", 0, tally.clone()));
    }
    let metrics = service.fetch("/metrics").ok().text();
    for line in [
        r#"spvtrip_executions_total{subject="a \"tool\"",verdict="pass"} 7"#,
        r#"spvtrip_bugs{subject="a \"tool\"",state="open"} 1"#,
        r#"spvtrip_http_requests_total{route="/api/v1/batches",status="200"} 2"#,
        "spvtrip_workers 1",
        "spvtrip_tasks_queued 1",
    ] {
        assert!(
            metrics.lines().any(|other| other == line),
            "no `{line}` in:\n{metrics}"
        );
    }
}

/// Takes one request, answers it with `status`, and gives its body.
fn receive(hook: &TcpListener, status: u16) -> Value {
    let (mut stream, _) = hook.accept().unwrap();
    let (_, body) = read_request(&stream).unwrap();
    write!(
        stream,
        "HTTP/1.1 {status} X\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
    )
    .unwrap();
    serde_json::from_slice(&body).unwrap()
}

#[test]
fn the_webhook_hears_of_new_and_regressed_bugs_even_if_it_was_down() {
    let hook = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}/hook", hook.local_addr().unwrap());
    let service = Service::with(&["--webhook", &address]);
    service.report(1, &[finding("<!channel>", 50)]);
    let refused = receive(&hook, 500);
    let new = receive(&hook, 200);
    assert_eq!((&refused["id"], &new["event"]), (&new["id"], &json!("new")));
    assert_eq!(
        new["text"],
        format!(
            "New bug #1 in tool (crash): it died of &lt;!channel&gt; {}/bugs/1",
            service.url
        )
    );

    service.work(1, "shrink", shrunk("<!channel>", 20, &[]));
    let passes = json!({ "original": ends_in("pass"), "reduced": ends_in("pass") });
    service.work(2, "replay", json!({ "replayed": passes }));
    service.report(3, &[finding("<!channel>", 30)]);
    assert_eq!(receive(&hook, 200)["event"], "regressed");
}

#[test]
fn a_service_deletes_old_runs_by_itself() {
    let mut service = Service::start();
    let mut old = batch("w", 0, json!({ "build": build(1) }));
    old["at"] = json!(Timestamp::now() - Duration::from_hours(72));
    service.post("/batches", old);
    assert_eq!(service.get("/runs")["runs"][0]["name"], "night");
    service.restart(&["--keep", "2days"]);
    eventually("the old run is gone", || {
        service.get("/runs")["runs"][0].is_null().then_some(())
    });
}

#[test]
fn an_address_that_is_taken_is_refused() {
    let (service, folder) = (Service::start(), TempDir::new().unwrap());
    let address = service.url.trim_start_matches("http://");
    let error = start_in(folder.path(), &["--listen", address])
        .err()
        .unwrap();
    assert!(error.to_string().contains("--listen"), "{error}");
}

/// A limit on the size of files makes writes fail as a full disk does, and needs no privileges. It
/// holds for a whole process, so the test starts itself again under it.
#[test]
fn a_full_disk_gets_a_clear_error_and_loses_nothing_acknowledged() {
    const FOLDER: &str = "SPVTRIP_FULL_DISK";
    let upload = |http: &Http, sequence: u32| {
        let tally =
            json!({ "build": build(1), "findings": [finding(&sequence.to_string(), 20_000)] });
        http.send("/batches", &batch("w", sequence, tally))
    };
    if let Some(folder) = std::env::var_os(FOLDER) {
        let server = start_in(folder.as_ref(), &[]).unwrap();
        let http = Http::new(server.url());
        let mut answers = (0..500).map(|sequence| (sequence, upload(&http, sequence)));
        let (acknowledged, refusal) = answers.find(|(_, answer)| answer.status != 200).unwrap();
        refusal.refuses(507, "disk is full");
        http.fetch("/bugs").ok();
        server.stop();
        return std::fs::write("acknowledged", acknowledged.to_string()).unwrap();
    }

    let folder = TempDir::new().unwrap();
    let limited = Command::new("sh")
        .args([
            "-c",
            r#"trap '' XFSZ; ulimit -f 4000; exec "$0" a_full_disk"#,
        ])
        .arg(std::env::current_exe().unwrap())
        .env(FOLDER, folder.path())
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(limited.status.success(), "{limited:?}");
    let acknowledged = std::fs::read_to_string(folder.path().join("acknowledged")).unwrap();
    let acknowledged: u32 = acknowledged.parse().unwrap();
    let service = Service::in_folder(folder, &[]);
    assert_eq!(
        upload(&service, acknowledged).ok().json()["duplicate"],
        false
    );
    assert_eq!(
        service.bugs("count"),
        json!(vec![1; acknowledged as usize + 1])
    );
}
