//! Triage in a real browser: of many bugs at once, and by two people at once.

use serde_json::json;

use crate::messages::{column, diagnosed, finding};
use crate::service::Service;
use crate::webdriver::{Browser, ENTER};

/// Sixty apples, which are more than a page, and then three cherries.
fn with_list() -> (Service, Browser) {
    let (service, browser) = (Service::start(), Browser::start());
    let names = (0..63).map(|number| {
        format!(
            "{} {number:02}",
            if number < 60 { "apple" } else { "cherry" }
        )
    });
    service.report(1, &Vec::from_iter(names.map(|it| finding(&it, 20))));
    browser.open(&format!("{}/bugs", service.url));
    (service, browser)
}

fn in_state(service: &Service, state: &str) -> serde_json::Value {
    column(&service.get(&format!("/bugs?state={state}")), "id")
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn all_that_a_search_finds_are_ignored_by_mouse_and_one_click_undoes_it() {
    let (service, browser) = with_list();
    browser.press(&format!("/apple{ENTER}"));
    browser.sees("#bugs", "60 bugs");
    browser.click("#matching");
    browser.fill("#note", "not ours");
    // What the person has not seen stays.
    service.report(1, &[finding("apple pie", 20)]);
    browser.click("#selection [value=ignored]");
    browser.sees("#done", "Marked 60 bugs as ignored");
    assert_eq!(in_state(&service, "open"), json!([64, 63, 62, 61]));
    assert_eq!(
        service.bug(1)["history"][0]["text"],
        "Marked as ignored: not ours"
    );

    browser.click("#done button");
    browser.sees("#bugs", "61 bugs");
    assert_eq!(in_state(&service, "ignored"), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn rows_are_selected_annotated_and_merged_by_keyboard() {
    const TAB: &str = "\u{e004}";
    let (service, browser) = with_list();
    browser.press("jxjjx");
    browser.sees("#selected", "2 selected");
    browser.press(&format!("nalike{ENTER}"));
    browser.sees("#done", "Saved 2 bugs");
    assert_eq!(
        column(&service.get("/bugs?q=alike&state=open"), "id"),
        json!([63, 61])
    );

    browser.press(&format!("jxjxn{}{ENTER}", TAB.repeat(7)));
    browser.sees("#done", "Merged #63 into #62");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_form_saves_a_note_alone_keeps_a_newer_link_and_removes_a_wrong_one() {
    let (service, browser) = (Service::start(), Browser::start());
    service.reduced_bug("a");
    browser.open(&format!("{}/bugs/1", service.url));
    service.post(
        "/bugs/1/state",
        json!({ "link": "https://example.org/theirs" }),
    );
    browser.fill("[name=note]", &format!("seen too{ENTER}"));
    browser.sees("#done", "Saved #1");
    let bug = service.bug(1);
    assert_eq!(
        [&bug["state"], &bug["link"]],
        ["open", "https://example.org/theirs"]
    );

    browser.evaluate("document.querySelector('[name=link]').value = ''");
    browser.fill("[name=link]", ENTER);
    browser.sees("#history", "Removed the link");
    assert_eq!(service.bug(1)["link"], json!(null));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_form_that_is_sent_twice_acts_once_and_says_so_both_times() {
    let (service, browser) = (Service::start(), Browser::start());
    service.reduced_bug("a");
    service.reduced_bug("b");
    browser.open(&format!("{}/bugs/2", service.url));
    browser.fill("[name=into]", "1");
    let first = "(form => fetch(form.action, { method: 'POST', body: new URLSearchParams(new FormData(form)) }))\
        (document.querySelector('[name=into]').form).then(it => it.status)";
    assert_eq!(browser.evaluate(first), 200);
    browser.fill("[name=into]", ENTER);
    browser.sees("#done", "Merged #2 into #1");
    browser.click("#done button");
    browser.sees("#done", "Undid");
    assert_eq!(service.bugs("id"), json!([1, 2]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_page_leads_with_the_cause_and_marks_the_instruction_at_fault() {
    let (service, browser) = (Service::start(), Browser::start());
    service.report(1, &[finding("a", 50)]);
    service.work(1, "shrink", diagnosed("a", "name"));
    browser.open(&format!("{}/bugs/1", service.url));
    browser.sees("#cause", "goes away if you drop the name");
    browser.sees("#module tr:has(.fault)", "OpName");
    browser.click("nav a[href='/gaps']");
    browser.sees("h1", "Gaps");
}
