//! The dashboard in a real browser.

use std::fs;

use serde_json::json;

use crate::access::guarded;
use crate::messages::{column, finding, module_named};
use crate::pages::{MARKUP, PAGES, report_markup};
use crate::service::Service;
use crate::webdriver::{Browser, ENTER};

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_person_goes_from_the_list_to_a_bug_and_triages_it() {
    let (service, browser) = (Service::start(), Browser::start());
    service.reduced_bug("a lost phi");
    service.reduced_bug("a lost store");
    browser.open(&service.url);
    browser.click("nav a[href='/bugs']");
    browser.click("#bugs a[href='/bugs/1']");
    browser.sees("#module", "OpSelectionMerge");
    browser.sees("#flow", "Control flow");

    browser.fill("[name=link]", "https://example.org/issues/7");
    browser.click("[value=reported]");
    browser.sees("#state", "reported");
    browser.click("#history button");
    browser.sees("#state", "open");
    browser.click("#similar button");
    browser.sees("#history", "Merged #1 into this bug");
    browser.click("#signatures [name=signature][value='1']");
    browser.sees("#history", "Split off from #2");
    browser.click("[value=ignored]");
    browser.sees("#state", "ignored");
    assert_eq!(
        (service.bugs("id"), service.bugs("state")),
        (json!([1, 2]), json!(["ignored", "open"]))
    );

    let file = service.folder.path().join("own.spv");
    fs::write(&file, module_named("main", 0)).unwrap();
    browser.click("nav a[href='/uploads']");
    browser.fill("[type=file]", file.to_str().unwrap());
    browser.click("button.primary");
    browser.sees("#uploads", "own.spv");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_list_works_by_keyboard_and_updates_without_losing_the_focus() {
    let (service, browser) = (Service::start(), Browser::start());
    service.report(
        1,
        &["apple", "cherry", "cherry pie"].map(|signature| finding(signature, 20)),
    );
    browser.open(&format!("{}/bugs", service.url));
    browser.press(&format!("/cherry{ENTER}"));
    browser.sees("#bugs", "2 bugs");
    assert_eq!(browser.evaluate("location.search"), "?q=cherry");

    browser.press("jjkj");
    service.report(1, &[finding("cherry jam", 20)]);
    browser.sees("#bugs", "cherry jam");
    browser.press(ENTER);
    browser.sees("#title", "#2 in tool");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn markup_shows_as_text_and_nothing_comes_from_another_host() {
    let (service, browser) = (Service::start(), Browser::start());
    report_markup(&service);
    for path in PAGES {
        browser.open(&format!("{}{path}", service.url));
        browser.sees("main", MARKUP);
        assert_eq!(
            browser.evaluate("document.getElementById('injected') === null"),
            true,
            "{path}"
        );
        let loaded = browser.evaluate("[...new Set(performance.getEntriesByType('resource').map(entry => new URL(entry.name).origin))]");
        assert_eq!(loaded, json!([service.url]), "{path}");
    }
    browser.open(&format!("{}/bugs/1", service.url));
    browser.sees("#module", "OpName %1 \"<img src=x id=injected>");
    browser.sees("#log pre", MARKUP);
    browser.sees("#title strong", MARKUP);
    // The content security policy reports here what it had to block.
    assert_eq!(
        column(
            &browser.call("/se/log", json!({ "type": "browser" })),
            "message"
        ),
        json!([])
    );

    let colours = ["light", "dark"].map(|scheme| {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        browser.call(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setEmulatedMedia", "params": features }),
        );
        browser
            .evaluate("parseInt(getComputedStyle(document.body).backgroundColor.slice(4))")
            .as_u64()
            .unwrap()
    });
    assert!(colours[0] > 200 && colours[1] < 50, "{colours:?}");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_person_signs_in_and_out() {
    let ((service, token, _), browser) = (guarded(), Browser::start());
    browser.open(&format!("{}/runs", service.url));
    browser.fill("[name=token]", &format!("wrong{ENTER}"));
    browser.sees("[role=alert]", "unknown");
    browser.fill("[name=token]", &format!("{token}{ENTER}"));
    browser.sees("main", "No runs yet");
    browser.click("[action='/sign-out'] button");
    browser.sees("h1", "Sign in");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_page_on_another_port_can_neither_read_nor_triage() {
    let (service, other, browser) = (Service::start(), Service::start(), Browser::start());
    service.report(1, &[finding("a", 20)]);
    // The other page has no policy of its own to hold it back.
    browser.call(
        "/goog/cdp/execute",
        json!({ "cmd": "Page.setBypassCSP", "params": { "enabled": true } }),
    );
    browser.open(&other.url);
    let url = &service.url;
    assert_eq!(
        browser.evaluate(&format!(
            "fetch('{url}/api/v1/bugs').then(() => 'read', () => 'blocked')"
        )),
        "blocked"
    );
    browser.evaluate(&format!(
        "document.body.innerHTML = `<form method=post action='{url}/bugs/1/state'><button name=state value=ignored>x</button></form>`"
    ));
    browser.click("button");
    browser.sees("[role=alert]", "another origin");
    assert_eq!(service.bugs("state"), json!(["open"]));
}
