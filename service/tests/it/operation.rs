//! Running a service: monitoring, backups, retention, and what goes wrong with its file.

use std::fs;
use std::path::Path;
use std::process::{Command, Output};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection};
use tempfile::TempDir;

use crate::messages::{base64, batch, build, column, finding};
use crate::service::{PROGRAM, Service, eventually, spvtrip};

#[track_caller]
fn fails_with(output: Output, cause: &str) {
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(cause),
        "{output:?}"
    );
}

fn execute(database: &Path, sql: &'static str) {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .unwrap()
        .block_on(async {
            let mut db = SqliteConnectOptions::new()
                .filename(database)
                .create_if_missing(true)
                .connect()
                .await
                .unwrap();
            sqlx::query(sql).execute(&mut db).await.unwrap();
            db.close().await.unwrap();
        });
}

#[test]
fn metrics_and_logs_say_what_happened() {
    let mut service = Service::with(&["--log-format", "json"]);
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
    service.stop();
    let log: Vec<Value> = service
        .log()
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        log.iter()
            .any(|entry| entry.to_string().contains(r#""bug":1"#)),
        "{log:?}"
    );
}

#[test]
fn sigterm_leaves_everything_in_the_one_file() {
    let mut service = Service::start();
    service.report(1, &[finding("a", 30)]);
    service.stop();
    let files = fs::read_dir(service.folder.path())
        .unwrap()
        .map(|file| file.unwrap().file_name());
    assert_eq!(
        files.filter(|name| name != "log").collect::<Vec<_>>(),
        ["spvtrip.db"]
    );
    let elsewhere = TempDir::new().unwrap();
    fs::copy(service.db(), elsewhere.path().join("spvtrip.db")).unwrap();
    assert_eq!(Service::in_folder(elsewhere, &[]).bugs("count"), json!([1]));
}

#[test]
fn a_backup_during_uploads_is_a_whole_database() {
    let (service, elsewhere) = (Service::start(), TempDir::new().unwrap());
    let copy = elsewhere.path().join("spvtrip.db");
    let back_up = || service.command(&["backup", "-o", copy.to_str().unwrap()]);
    let upload = || service.report(1, &[finding("a", 30), finding("b", 30)]);
    upload();
    std::thread::scope(|scope| {
        let backup = scope.spawn(back_up);
        while !backup.is_finished() {
            upload();
        }
        assert!(backup.join().unwrap().status.success());
    });
    fails_with(back_up(), "replaces nothing");
    let counts = Service::in_folder(elsewhere, &[]).bugs("count");
    assert!(
        counts[0].as_u64() > Some(0) && counts[0] == counts[1],
        "half a batch: {counts}"
    );
}

#[test]
fn retention_drops_old_runs_but_no_bug_and_counts_no_batch_twice() {
    let mut service = Service::start();
    let mut old = batch(
        "w",
        0,
        json!({ "build": build(1), "verdicts": { "pass": 5 }, "findings": [finding("a", 30)] }),
    );
    (old["at"], old["worker"]["run"]) = (
        json!(Timestamp::now() - Duration::from_hours(72)),
        json!("old"),
    );
    service.post("/batches", old.clone());
    service.report(1, &[]);

    service.restart(&["--keep", "2days"]);
    eventually("the old run is gone", || {
        (column(&service.get("/runs")["runs"], "name") == json!(["night"])).then_some(())
    });
    assert_eq!(
        service.get("/overview?range=30d")["subjects"][0]["verdicts"],
        json!({ "pass": 100 })
    );
    service.send("/batches", &old).refuses(422, "oldest data");
    assert_eq!(service.bugs("count"), json!([1]));
}

#[test]
fn retention_drops_the_replays_of_a_build_that_was_replaced() {
    let mut service = Service::start();
    service.reduced_bug("a");
    service.report(2, &[]);
    service.report(3, &[]);
    let queued = |service: &Service| column(&service.get("/tasks")["queued"], "kind");
    assert_eq!(queued(&service), json!(["replay", "replay"]));

    execute(
        &service.db(),
        "UPDATE builds SET last_seen = 0 WHERE version = '1.2'",
    );
    service.restart(&[]);
    eventually("one replay is gone", || {
        (queued(&service) == json!(["replay"])).then_some(())
    });
    assert_eq!(service.lease(3)["task"]["replay"]["build"], build(3));
}

#[test]
fn retention_drops_the_oldest_inputs_of_a_corpus_that_nobody_prunes() {
    let mut service = Service::start();
    service.post(
        "/corpus",
        json!({ "target": "spirt", "add": [base64(b"old")] }),
    );
    execute(
        &service.db(),
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100002)
         INSERT INTO corpus (target, digest, bytes) SELECT 'naga', n, CAST(n AS BLOB) FROM numbers",
    );
    service.restart(&[]);
    let oldest = |target| service.get(&format!("/corpus?target={target}"))["inputs"][0].clone();
    let left = eventually("the corpus is trimmed", || {
        Some(oldest("naga")).filter(|input| *input != base64(b"1"))
    });
    assert_eq!(left, base64(b"3"));
    assert_eq!(oldest("spirt"), base64(b"old"));
}

#[test]
fn a_second_service_on_the_file_is_refused() {
    let service = Service::start();
    fails_with(
        service.command(&["serve", "--listen", "127.0.0.1:0"]),
        "another spvtrip service has it open",
    );
    let address = service.url.trim_start_matches("http://");
    fails_with(
        service.command(&["serve", "--db", "other.db", "--listen", address]),
        "--listen",
    );
    service.report(1, &[]);
}

#[test]
fn a_newer_or_foreign_database_is_refused_untouched() {
    let mut service = Service::start();
    service.stop();
    let folder = service.folder.path();
    execute(
        &service.db(),
        "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', TRUE, x'', 0)",
    );
    execute(&folder.join("foreign.db"), "CREATE TABLE bugs (name)");
    fs::write(
        folder.join("text.db"),
        "not a database, but long enough to have a header",
    )
    .unwrap();
    for (file, cause) in [
        ("spvtrip.db", "newer version"),
        ("foreign.db", "another program"),
        ("text.db", "not a database"),
    ] {
        let before = fs::read(folder.join(file)).unwrap();
        for command in [
            &["serve", "--listen", "127.0.0.1:0"][..],
            &["bugs"],
            &["token", "create", "a", "--role", "person"],
        ] {
            fails_with(
                spvtrip(folder)
                    .args(command)
                    .args(["--db", file])
                    .output()
                    .unwrap(),
                cause,
            );
        }
        assert!(
            before == fs::read(folder.join(file)).unwrap(),
            "{file} changed"
        );
    }
    fails_with(
        service.command(&["bugs", "--db", "missing.db"]),
        "no such file",
    );
    assert!(!folder.join("missing.db").exists());
}

#[test]
fn a_full_disk_gets_a_clear_error_and_loses_nothing_acknowledged() {
    // A limit on the size of files makes writes fail as a full disk does, and needs no privileges.
    let folder = TempDir::new().unwrap();
    let mut limited = Command::new("sh");
    limited.current_dir(folder.path()).args([
        "-c",
        r#"trap '' XFSZ; ulimit -f 4000; exec "$0" "$@""#,
        PROGRAM,
    ]);
    let mut service = Service::from_command(limited, folder, &[]);
    let upload = |service: &Service, sequence: u32| {
        service.send(
            "/batches",
            &batch(
                "w",
                sequence,
                json!({ "build": build(1), "findings": [finding(&sequence.to_string(), 20_000)] }),
            ),
        )
    };
    let (acknowledged, refusal) = (0..500)
        .map(|n| (n, upload(&service, n)))
        .find(|(_, answer)| answer.status != 200)
        .unwrap();
    refusal.refuses(507, "disk is full");
    service.fetch("/bugs").ok();

    service.restart(&[]);
    assert_eq!(
        upload(&service, acknowledged).ok().json()["duplicate"],
        false
    );
    assert_eq!(
        service.bugs("count"),
        json!(vec![1; acknowledged as usize + 1])
    );
}
