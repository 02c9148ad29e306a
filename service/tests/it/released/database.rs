//! A released database opens whole, and its tasks, tokens and due messages still work.

use std::io::Write;
use std::net::TcpListener;

use serde_json::{Value, json};

use super::fixtures::{RELEASES, TIMELESS};
use super::recorded::{assert_answers, assert_kept, assert_leases, elements};
use super::worker::{build, lease_for, send_batch};
use crate::http::read_request;
use crate::waiting::eventually;

#[test]
fn it_opens_whole() {
    for release in RELEASES {
        let (mut service, answers) = (release.serve(&[]), release.json("answers/routes.json"));
        assert_answers(&service, &answers);
        // A service deletes old data in the background, and is sure to have done so once it stops.
        service.restart(&TIMELESS);
        assert_answers(&service, &answers);
    }
}

#[test]
fn every_bug_has_its_page_and_its_report() {
    for release in RELEASES {
        let service = release.serve(&[]);
        for bug in elements(&release.json("answers/routes.json")["/bugs"]) {
            let (id, title) = (&bug["id"], bug["title"].as_str().unwrap());
            let word = title.split(|c: char| !c.is_alphanumeric());
            let word = word.max_by_key(|word| word.len()).unwrap();
            for path in [
                format!("/bugs/{id}"),
                format!("/api/v1/bugs/{id}/report.md"),
            ] {
                let text = service.fetch(&path).ok().text();
                assert!(text.contains(word), "no {word:?} in {path}:\n{text}");
            }
        }
    }
}

#[test]
fn waiting_tasks_are_leased_in_their_order_with_their_contents() {
    for release in RELEASES {
        assert_leases(&release.serve(&[]), &release.json("answers/leases.json"));
    }
}

#[test]
fn a_parked_task_is_leased_once_it_is_retried() {
    for release in RELEASES {
        let (service, bug) = (release.serve(&[]), release.detail("parked"));
        let retry = format!("/tasks/{}/retry", bug["tasks"][0]["id"]);
        service.post(&retry, Value::Null);
        let lease = lease_for(&service, "shrink", &bug, build(2));
        let input = &lease["task"]["shrink"]["input"];
        assert_kept("the input", &bug["original"]["input"], input);
    }
}

#[test]
fn a_batch_that_the_release_counted_is_not_counted_again() {
    for release in RELEASES {
        let service = release.serve(&[]);
        for (sequence, was_counted) in [(0, true), (2, true), (1, false), (3, false)] {
            let receipt = send_batch(&service, "lost", sequence, json!([]));
            assert_eq!(receipt["duplicate"], was_counted, "batch {sequence}");
        }
    }
}

#[test]
fn tokens_open_what_they_did() {
    for release in RELEASES {
        let service = release.serve(&["--require-token"]);
        let tokens = &release.json("names.json")["tokens"];
        for (name, statuses) in [
            ("ada", [200, 200]),
            ("nightly", [403, 200]),
            ("former", [401, 401]),
        ] {
            let bearer = format!("Bearer {}", tokens[name].as_str().unwrap());
            let ask = |path| service.request("GET", path, &[("authorization", &bearer)], &[]);
            let answers = ["/api/v1/bugs", "/api/v1/signatures"].map(|path| ask(path).status);
            assert_eq!(answers, statuses, "{name}");
        }
    }
}

#[test]
fn the_webhook_gets_the_message_that_was_due() {
    for release in RELEASES {
        let hook = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/", hook.local_addr().unwrap());
        let _service = release.serve(&[
            "--webhook",
            &url,
            "--public-url",
            "https://bugs.example.org",
        ]);
        hook.set_nonblocking(true).unwrap();
        let (stream, _) = eventually("the webhook is called", || hook.accept().ok());
        stream.set_nonblocking(false).unwrap();

        let (_, body) = read_request(&stream).unwrap();
        let message = serde_json::from_slice(&body).unwrap();
        (&stream).write_all(b"HTTP/1.1 204 \r\n\r\n").unwrap();
        assert_kept(
            "the message",
            &release.json("answers/webhook.json"),
            &message,
        );
    }
}
