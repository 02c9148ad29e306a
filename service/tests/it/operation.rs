//! The service as a process, and the commands that work on its database while it runs.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::messages::{column, finding};
use crate::service::{Service, spvtrip};

#[track_caller]
fn fails_with(output: Output, cause: &str) {
    assert!(
        output.status.code() == Some(2) && String::from_utf8_lossy(&output.stderr).contains(cause),
        "{output:?}"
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
fn the_command_line_lists_and_triages_beside_a_running_service() {
    let service = Service::start();
    service.report(
        1,
        &["a", "b", "b", "c", "c", "c"].map(|signature| finding(signature, 30)),
    );
    assert!(
        service
            .command(&["triage", "mark", "1", "ignored", "--by", "ada"])
            .status
            .success()
    );
    assert!(
        service
            .command(&["triage", "merge", "3", "2"])
            .status
            .success()
    );
    assert_eq!(service.bug(1)["history"][0]["person"], "ada");

    let listed: Value =
        serde_json::from_slice(&service.command(&["bugs", "--json"]).stdout).unwrap();
    assert_eq!(listed, service.get("/bugs?sort=newest&reverse=true"));
    assert_eq!(
        (column(&listed, "state"), column(&listed, "count")),
        (json!(["ignored", "open"]), json!([1, 5]))
    );
    assert_eq!(
        service.command(&["triage", "recompute"]).stdout,
        b"signatures changed: 3\n"
    );
}

#[test]
fn a_backup_opens_elsewhere_and_replaces_nothing() {
    let (service, elsewhere) = (Service::start(), TempDir::new().unwrap());
    let copy = elsewhere.path().join("spvtrip.db");
    let back_up = || service.command(&["backup", "-o", copy.to_str().unwrap()]);
    service.report(1, &[finding("a", 30)]);
    assert!(back_up().status.success());
    fails_with(back_up(), "replaces nothing");
    assert_eq!(Service::in_folder(elsewhere, &[]).bugs("count"), json!([1]));
    fails_with(
        service.command(&["bugs", "--db", "missing.db"]),
        "no such file",
    );
}

#[test]
fn the_log_names_each_new_bug_and_no_secret() {
    let folder = TempDir::new().unwrap();
    let serve = ["serve", "--listen", "127.0.0.1:0", "--require-token"];
    fails_with(
        spvtrip(folder.path()).args(serve).output().unwrap(),
        "spvtrip token create",
    );
    let mut service = Service::in_folder(folder, &["--log-format", "json"]);
    let secret = service
        .command(&["token", "create", "ada", "--role", "person"])
        .stdout;
    let secret = String::from_utf8(secret).unwrap();
    let form = [("content-type", "application/x-www-form-urlencoded")];
    let signed_in = service.request(
        "POST",
        "/sign-in",
        &form,
        format!("token={secret}").as_bytes(),
    );
    let session = signed_in
        .header("set-cookie")
        .split(['=', ';'])
        .nth(1)
        .unwrap();
    service.report(1, &[finding("a", 30)]);
    assert!(
        service
            .command(&["token", "revoke", "ada"])
            .status
            .success()
    );
    service
        .request(
            "POST",
            "/sign-in",
            &form,
            format!("token={secret}").as_bytes(),
        )
        .refuses(401, "revoked");
    service.stop();
    let log = service.log();
    assert!(
        !log.contains(secret.trim()) && !log.contains(session),
        "{log}"
    );
    let entries: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        entries.iter().any(|entry| entry["fields"]["bug"] == 1),
        "{log}"
    );
}

#[test]
fn a_token_from_a_file_works_however_the_file_was_saved() {
    let mut service = Service::start();
    let secret = "0123456789abcdef0123456789abcdef";
    for text in [format!("\u{feff}{secret}\r\n"), secret.into()] {
        fs::write(service.folder.path().join("secret"), text).unwrap();
        let output = service.command(&[
            "token", "create", "cluster", "--role", "worker", "--from", "secret",
        ]);
        assert!(
            output.status.success() && output.stdout.is_empty(),
            "{output:?}"
        );
    }
    service.restart(&["--require-token"]);
    let bearer = format!("Bearer {secret}");
    service
        .request(
            "GET",
            "/api/v1/signatures",
            &[("authorization", &bearer)],
            b"",
        )
        .ok();
}
