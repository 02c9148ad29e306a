//! Tokens, sessions, and pages from other origins.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::malformed::routes;
use crate::messages::finding;
use crate::service::{Answer, Service, spvtrip};

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

fn token(folder: &Path, name: &str, role: &str) -> String {
    let output = spvtrip(folder)
        .args(["token", "create", name, "--role", role])
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

/// A service that requires tokens, a person's token and a worker's.
pub(crate) fn guarded() -> (Service, String, String) {
    let folder = TempDir::new().unwrap();
    let (person, worker) = (
        token(folder.path(), "ada", "person"),
        token(folder.path(), "farm", "worker"),
    );
    (
        Service::in_folder(folder, &["--require-token"]),
        person,
        worker,
    )
}

fn with_token(service: &Service, method: &str, path: &str, token: &str) -> Answer {
    service.request(
        method,
        path,
        &[("authorization", &format!("Bearer {token}"))],
        b"",
    )
}

#[test]
fn without_a_token_the_service_refuses_to_start_beyond_loopback() {
    let folder = TempDir::new().unwrap();
    let refuses = |options: &[&str]| {
        let output = spvtrip(folder.path())
            .arg("serve")
            .args(options)
            .output()
            .unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains("spvtrip token create"),
            "{output:?}"
        );
    };
    refuses(&["--listen", "0.0.0.0:0"]);
    refuses(&["--listen", "127.0.0.1:0", "--require-token"]);
    token(folder.path(), "ada", "person");
    assert!(
        spvtrip(folder.path())
            .args(["token", "revoke", "ada"])
            .status()
            .unwrap()
            .success()
    );
    refuses(&["--listen", "0.0.0.0:0"]);
}

#[test]
fn every_route_needs_a_token_and_a_workers_opens_only_its_own() {
    let (service, person, worker) = guarded();
    for route in routes(&service) {
        let (method, path) = (&*route.method, route.with_id("1"));
        service
            .request(method, &path, &[], b"")
            .refuses(401, "needs a token");
        with_token(&service, method, &path, "spvtrip_guess").refuses(401, "unknown");
        assert_eq!(
            with_token(&service, method, &path, &worker).status == 403,
            !route.for_workers,
            "{method} {path}"
        );
        assert!(
            ![401, 403].contains(&with_token(&service, method, &path, &person).status),
            "{method} {path}"
        );
    }
    for page in [
        "/",
        "/bugs",
        "/bugs/1",
        "/findings/1",
        "/runs",
        "/runs/1",
        "/workers",
        "/tasks",
        "/uploads",
    ] {
        assert!(
            service
                .fetch(page)
                .header("location")
                .starts_with("/sign-in?"),
            "{page}"
        );
    }
    service
        .request("POST", "/bugs/1/state", &[FORM], b"state=ignored")
        .refuses(401, "needs a token");
    service.fetch("/metrics").refuses(401, "needs a token");
    with_token(&service, "GET", "/metrics", &worker).ok();
    service.fetch("/health").ok();
}

#[test]
fn a_token_is_stored_hashed_and_revoking_it_ends_its_sessions() {
    let (mut service, person, worker) = guarded();
    let sign_in = |form: String| service.request("POST", "/sign-in", &[FORM], form.as_bytes());
    sign_in(format!("token={worker}")).refuses(401, "a worker");
    assert_eq!(
        sign_in(format!("token={person}&next=//example.org")).header("location"),
        "/"
    );
    let signed_in = sign_in(format!("token={person}&next=/runs"));
    assert_eq!(signed_in.header("location"), "/runs");
    let (cookie, attributes) = signed_in.header("set-cookie").split_once(';').unwrap();
    assert!(
        attributes.contains("HttpOnly") && attributes.contains("SameSite"),
        "{attributes}"
    );
    assert!(
        service
            .request("GET", "/runs", &[("cookie", cookie)], b"")
            .ok()
            .text()
            .contains("Sign out ada")
    );

    assert!(
        service
            .command(&["token", "revoke", "ada"])
            .status
            .success()
    );
    assert_eq!(
        service
            .request("GET", "/runs", &[("cookie", cookie)], b"")
            .status,
        303
    );
    with_token(&service, "GET", "/api/v1/bugs", &person).refuses(401, "revoked");

    service.stop();
    let stored =
        String::from_utf8_lossy(&fs::read(service.db()).unwrap()).into_owned() + &service.log();
    assert!(stored.contains("farm"));
    for secret in [&person, &worker, cookie.split_once('=').unwrap().1] {
        assert!(!stored.contains(secret));
    }
}

#[test]
fn a_token_from_a_file_works_however_the_file_was_saved() {
    let (service, ..) = guarded();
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
    with_token(&service, "GET", "/api/v1/signatures", secret).ok();
}

#[test]
fn a_page_from_another_origin_can_neither_change_nor_read_anything() {
    let service = Service::start();
    service.report(1, &[finding("a", 30)]);
    for header in [
        ("origin", "https://example.org"),
        ("origin", "http://127.0.0.1:1"),
        ("origin", "null"),
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-site", "same-site"),
    ] {
        service
            .request("POST", "/bugs/1/state", &[FORM, header], b"state=ignored")
            .refuses(403, "another origin");
        service
            .request("GET", "/api/v1/bugs", &[header], b"")
            .refuses(403, "another origin");
    }
    for host in [
        "example.org",
        "localhost.example.org:80",
        "127.0.0.1.example.org",
    ] {
        service
            .request("GET", "/api/v1/bugs", &[("host", host)], b"")
            .refuses(403, "only to localhost");
    }
    assert_eq!(service.bug(1)["state"], "open");

    let link = [
        ("sec-fetch-site", "cross-site"),
        ("sec-fetch-dest", "document"),
        ("host", "localhost:9"),
    ];
    let page = service.request("GET", "/bugs/1", &link, b"").ok();
    assert!(
        page.header("content-security-policy")
            .contains("frame-ancestors 'none'")
    );
    assert_eq!(
        service
            .request(
                "POST",
                "/bugs/1/state",
                &[FORM, ("origin", &service.url)],
                b"state=ignored"
            )
            .status,
        303
    );
}
