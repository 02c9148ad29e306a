//! What a bug's page offers to take away: the report, the archive and the links to a tracker.

use std::io::{Cursor, Read};

use serde_json::json;
use zip::ZipArchive;

use crate::messages::{batch, build, diagnosed, finding};
use crate::service::Service;

/// Bug 1, in a subject that has a tracker.
fn with_bug(log: &str) -> Service {
    let (service, mut build, mut result) = (Service::start(), build(1), diagnosed("a & b", "name"));
    build["subject"] = json!("tracked");
    result["shrunk"]["trial"]["outcome"]["log"] = json!(log);
    service.post(
        "/batches",
        batch(
            "w",
            0,
            json!({ "build": build, "findings": [finding("a & b", 50)] }),
        ),
    );
    let lease = service.post("/leases", json!({ "worker": "w", "builds": [build] }));
    service.post(&format!("/leases/{}/result", lease["id"]), result);
    service
}

#[test]
fn the_archive_has_the_files_that_its_report_names() {
    let service = with_bug("died");
    let mut archive = ZipArchive::new(Cursor::new(
        service.fetch("/api/v1/bugs/1/export.zip").ok().body,
    ))
    .unwrap();
    let mut report = String::new();
    archive
        .by_name("bug-1/report.md")
        .unwrap()
        .read_to_string(&mut report)
        .unwrap();
    assert_eq!(
        report,
        service.fetch("/api/v1/bugs/1/report.md").ok().text()
    );
    for words in [
        "tracked reduced.spv",
        "\"main\"  ; <-- at fault",
        "+ OpName %1 \"other\"",
        "passes after this edit: drop the name",
    ] {
        assert!(report.contains(words), "{words} in {report}");
    }
    assert!(
        archive.by_name("bug-1/reduced.spv").is_ok()
            && archive.by_name("bug-1/passing.spvasm").is_ok()
    );
    assert_eq!(
        archive
            .by_name("bug-1/repro.sh")
            .unwrap()
            .unix_mode()
            .unwrap()
            & 0o777,
        0o755
    );
}

#[test]
fn the_tracker_s_link_has_the_title_and_as_much_of_the_report_as_an_address_holds() {
    for log in [
        "died".to_owned(),
        format!("{}\n", "é".repeat(100)).repeat(100),
    ] {
        let page = with_bug(&log).fetch("/bugs/1").ok().text();
        let start = page.find("https://example.org/tool/issues/new?").unwrap();
        let link = page[start..]
            .split('"')
            .next()
            .unwrap()
            .replace("&amp;", "&");
        let query: Vec<(String, String)> =
            serde_urlencoded::from_str(link.split_once('?').unwrap().1).unwrap();
        assert_eq!(
            query[0],
            ("title".into(), "tracked: a name gives a & b".into())
        );
        assert!(
            link.len() <= 8000 && query[1].1.contains("OpSelectionMerge"),
            "{query:?}"
        );
        assert!(page.contains("https://example.org/tool/issues?q=name"));
    }
}
