//! Tokens, sessions, and pages from other origins.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;

use spvtrip_store::Role;
use tempfile::TempDir;

use crate::http::Answer;
use crate::malformed::routes;
use crate::messages::finding;
use crate::pages::PAGES;
use crate::service::{Service, in_store, start_in};

const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

pub(crate) fn token(folder: &Path, name: &str, role: Role) -> String {
    in_store(folder, async |store| {
        store.add_token(name, role, None).await
    })
}

pub(crate) fn revoke(folder: &Path, name: &str) {
    in_store(folder, async |store| store.revoke_token(name).await);
}

/// A service that requires tokens, a person's token and a worker's.
pub(crate) fn guarded() -> (Service, String, String) {
    let folder = TempDir::new().unwrap();
    let (person, worker) = (
        token(folder.path(), "ada", Role::Person),
        token(folder.path(), "farm", Role::Worker),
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
    let refuses = |flags: &[&str]| {
        let error = start_in(folder.path(), flags).err().unwrap().to_string();
        assert!(error.contains("spvtrip token create"), "{error}");
    };
    refuses(&["--listen", "0.0.0.0:0"]);
    refuses(&["--require-token"]);
    refuses(&["--public-url", "https://bugs.example.org"]);
    token(folder.path(), "ada", Role::Person);
    revoke(folder.path(), "ada");
    refuses(&["--listen", "0.0.0.0:0"]);
}

#[test]
fn a_secret_of_the_user_s_own_can_be_added_again() {
    let (service, ..) = guarded();
    let secret = "0123456789abcdef0123456789abcdef";
    for _ in 0..2 {
        in_store(service.folder.path(), async |store| {
            store
                .add_token("cluster", Role::Worker, Some(secret.into()))
                .await
        });
    }
    with_token(&service, "GET", "/api/v1/signatures", secret).ok();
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
    for page in PAGES {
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

    revoke(service.folder.path(), "ada");
    assert_eq!(
        service
            .request("GET", "/runs", &[("cookie", cookie)], b"")
            .status,
        303
    );
    with_token(&service, "GET", "/api/v1/bugs", &person).refuses(401, "revoked");

    service.stop();
    let stored = String::from_utf8_lossy(&fs::read(service.db()).unwrap()).into_owned();
    assert!(stored.contains("farm"));
    for secret in [&person, &worker, cookie.split_once('=').unwrap().1] {
        assert!(!stored.contains(secret));
    }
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

#[test]
fn a_public_address_and_a_request_that_a_proxy_has_marked_need_a_token() {
    let mut service = Service::start();
    let bearer = format!(
        "Bearer {}",
        token(service.folder.path(), "ada", Role::Person)
    );
    for mark in [
        "forwarded",
        "x-forwarded-for",
        "x-forwarded-proto",
        "x-real-ip",
        "via",
        "cf-connecting-ip",
    ] {
        let mark = (mark, "192.0.2.1");
        service
            .request("GET", "/api/v1/bugs", &[mark], b"")
            .refuses(401, "needs a token");
        service
            .request(
                "GET",
                "/api/v1/bugs",
                &[
                    mark,
                    ("host", "bugs.example.org"),
                    ("authorization", &bearer),
                ],
                b"",
            )
            .ok();
    }
    let (mut stream, mut answer) = (
        TcpStream::connect(service.url.trim_start_matches("http://")).unwrap(),
        String::new(),
    );
    stream
        .write_all(
            b"GET /api/v1/bugs HTTP/1.0\r\nHost: 127.0.0.1:7878\r\nConnection: close\r\n\r\n",
        )
        .unwrap();
    stream.read_to_string(&mut answer).unwrap();
    assert!(
        answer.starts_with("HTTP/1.0 401"),
        "as nginx sends it: {answer}"
    );

    service.fetch("/api/v1/bugs").ok();
    service.restart(&["--public-url", "https://bugs.example.org"]);
    service.fetch("/api/v1/bugs").refuses(401, "needs a token");
}
