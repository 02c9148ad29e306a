//! In a real browser, one look tells a good night from a bad one, and what an upload waits for.

use std::fs;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::access::{guarded, revoke, token};
use crate::messages::{base64, batch, build, finding, module_named};
use crate::service::Service;
use crate::webdriver::{Browser, ENTER};

/// A worker that was meant to work for eight hours, from and until so many minutes ago.
fn work(service: &Service, run: &str, shard: u32, [from, until]: [u64; 2], ending: Value) {
    let mut batch = batch(
        &fastrand::u64(..).to_string(),
        0,
        json!({ "build": build(1), "verdicts": { "pass": 10 } }),
    );
    let ago = |minutes| json!(Timestamp::now() - Duration::from_mins(minutes));
    let worker = &mut batch["worker"];
    (worker["run"], worker["shard"], worker["seconds"]) =
        (run.into(), shard.into(), (8 * 3600).into());
    (worker["started"], batch["at"], batch["ending"]) = (ago(from), ago(until), ending);
    service.post("/batches", batch);
}

#[track_caller]
fn text(browser: &Browser, selector: &str) -> String {
    let text = browser.evaluate(&format!(
        "[...document.querySelectorAll(`{selector}`)].map(it => it.innerText).join('|')"
    ));
    text.as_str().unwrap().to_owned()
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn one_bad_worker_makes_its_run_and_the_overview_red() {
    let browser = Browser::start();
    for (until, ending, badge, cause) in [
        (
            499,
            json!({ "failed": "libtool.so is missing" }),
            "failed",
            "failed: libtool.so is missing",
        ),
        (400, Value::Null, "lost", "fell silent after 100 min"),
        (
            497,
            json!("finished"),
            "stopped early",
            "was stopped after 3 min of its 8 h",
        ),
    ] {
        // Workers without a shared name are each a run, and the good one is heard from last.
        for other in ["night", "another"] {
            let service = Service::start();
            work(&service, "night", 3, [500, until], ending.clone());
            work(&service, other, 4, [500, 10], json!("finished"));
            browser.open(&service.url);
            let alarm = text(&browser, ".alarm");
            assert!(
                alarm.contains(&format!("night: shard 3 on node {cause}")),
                "{alarm:?}"
            );
            browser.click(".alarm li a");
            browser.sees("h1", "night");
            assert_eq!(text(&browser, ".facts .badge.bad"), badge);
        }
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_name_that_is_used_again_keeps_no_old_alarm() {
    let (service, browser) = (Service::start(), Browser::start());
    work(&service, "tonight", 0, [1900, 1400], Value::Null);
    work(&service, "tonight", 0, [500, 10], json!("finished"));
    browser.open(&service.url);
    assert_eq!(
        (
            &*text(&browser, ".alarm"),
            &*text(&browser, ".figures .badge")
        ),
        ("", "finished")
    );
    browser.open(&format!("{}/runs", service.url));
    assert_eq!(text(&browser, "tbody td:nth-child(2)"), "finished|lost");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_page_whose_session_has_ended_says_so_and_its_buttons_lead_to_signing_in() {
    let ((service, person, worker), browser) = (guarded(), Browser::start());
    let report = batch(
        "w",
        0,
        json!({ "build": build(1), "findings": [finding("a", 20)] }),
    )
    .to_string();
    let headers = [
        ("content-type", "application/json"),
        ("authorization", &format!("Bearer {worker}")),
    ];
    service
        .request("POST", "/api/v1/batches", &headers, report.as_bytes())
        .ok();
    browser.open(&format!("{}/bugs/1", service.url));
    browser.fill("[name=token]", &format!("{person}{ENTER}"));
    browser.sees("#state", "open");
    revoke(service.folder.path(), "ada");
    browser.sees(".notice:not([hidden])", "Your session has ended");
    browser.click("[value=ignored]");
    browser.sees("[role=alert]", "nothing was changed");
    let again = token(service.folder.path(), "ada", spvtrip_store::Role::Person);
    browser.fill("[name=token]", &format!("{again}{ENTER}"));
    browser.sees("#state", "open");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_overview_a_run_and_the_plot_agree_after_merges_splits_and_uploads() {
    let (service, browser) = (Service::start(), Browser::start());
    let expect = |of_run: u32, all: u32| {
        browser.open(&format!("{}/runs/1", service.url));
        assert!(
            text(&browser, ".facts").contains(&format!("{of_run} new bugs")),
            "{}",
            text(&browser, ".facts")
        );
        assert_eq!(
            text(&browser, "tbody .badge.warn").split('|').count() as u32,
            of_run
        );
        browser.open(&service.url);
        let sum = |selector: &str| {
            let numbers = format!(
                "[...document.querySelectorAll(`{selector}`)].map(it => +it.textContent.split(' ').pop())"
            );
            browser.evaluate(&format!("{numbers}.reduce((sum, number) => sum + number)"))
        };
        let figures = [
            ".figures a:nth-child(1) strong",
            "[aria-label='Bugs found'] title",
            "section:last-child td:last-child",
        ];
        assert_eq!(figures.map(sum), [all; 3]);
    };
    service.report(1, &["a", "b", "c"].map(|signature| finding(signature, 20)));
    service.post("/bugs/3/merge", json!({ "into": 1 }));
    expect(2, 2);
    service.post(
        &format!("/events/{}/undo", service.bug(1)["history"][0]["id"]),
        Value::Null,
    );
    expect(3, 3);
    service.post("/bugs/3/merge", json!({ "into": 1 }));
    service.post("/bugs/1/split", json!({ "signature": 3 }));
    expect(3, 3);

    service.post(
        "/artifacts",
        json!({ "name": "crash-0", "bytes": "", "target": "naga" }),
    );
    let mut other = build(1);
    other["subject"] = "never fuzzed".into();
    service.work(
        1,
        "artifact",
        json!({ "judged": [{ "build": other, "finding": finding("d", 20) }] }),
    );
    expect(3, 4);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_upload_shows_each_subject_s_result_or_what_it_waits_for_and_can_be_cancelled() {
    let (service, browser) = (Service::with(&["--lease", "1s"]), Browser::start());
    let mut other = build(1);
    other["subject"] = "other".into();
    service.post(
        "/leases",
        json!({ "worker": "w", "builds": [build(1), other] }),
    );
    let file = service.folder.path().join("own.spv");
    fs::write(&file, module_named("main", 0)).unwrap();
    let upload = |subject: &str| {
        browser.open(&format!("{}/uploads", service.url));
        browser.fill("[type=file]", file.to_str().unwrap());
        browser.fill("[name=subject]", &format!("{subject}{ENTER}"));
    };
    upload("toll");
    browser.sees("[role=alert]", "did you mean tool? known are other, tool");
    upload("");
    browser.sees("#uploads", "own.spv");
    service.work(
        1,
        "artifact",
        json!({ "judged": [{ "build": build(1), "finding": finding("a", 20) }] }),
    );
    browser.sees("#uploads", "1.1 f1, just now");
    browser.sees(
        "#uploads",
        "Waits for its turn with a worker that has other",
    );
    browser.click("#uploads button");
    browser.sees("#uploads", "cancelled");

    service.post(
        "/artifacts",
        json!({ "name": "b.spv", "bytes": base64(&module_named("b", 0)), "subject": "tool" }),
    );
    crate::waiting::eventually("it is parked", || {
        let lease = service.lease(1);
        if lease["task"]["artifact"].is_object() {
            service.post(
                &format!("/leases/{}/result", lease["id"]),
                json!({ "failed": "it cannot work" }),
            );
        }
        service.get("/tasks")["parked"].get(0).cloned()
    });
    browser.open(&service.url);
    browser.click(".alarm a[href='/tasks']");
    browser.click("#tasks section:first-child [action$=cancel] button");
    browser.sees("#tasks section:first-child h2", "Queued");
    browser.open(&service.url);
    assert_eq!(text(&browser, ".alarm"), "");
}
