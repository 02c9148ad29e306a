//! A pipeline's way through fuzzing, the store, the pages and an export.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use spvtrip_protocol::Blob;

use super::{PASSES, with_optimizer};
use crate::program::Ran;
use crate::waiting::eventually;

#[test]
fn fuzzing_gives_each_guilty_pass_a_bug_with_that_pass_alone() {
    let passes = r#"passes = ["--noop", "--lower", "--bad-add", "--bad-mul"]"#;
    let folder = with_optimizer(passes);
    let run =
        folder.listen("run --subject tool --profile runnable --only names --size 30 --seed 1 -j 1");
    let bugs = eventually("both passes have a reduced bug", || {
        let mut bugs = run.list("bugs");
        bugs.retain(|bug| bug["culprit"].is_string());
        let culprits = BTreeSet::from_iter(bugs.iter().map(|bug| bug["culprit"].to_string()));
        (culprits.len() >= 2).then_some(bugs)
    });
    for bug in &bugs {
        let culprit = bug["culprit"].as_str().unwrap();
        assert!(culprit.starts_with("--bad-"), "{bug}");
        assert!(bug["title"].as_str().unwrap().starts_with(culprit), "{bug}");
        let detail = run.get(&format!("bugs/{}", bug["id"]));
        assert_eq!(
            detail["reduced"]["input"]["module"]["passes"],
            json!([culprit])
        );
    }
}

#[test]
fn an_upload_keeps_its_pipeline_and_one_message_from_two_passes_is_two_bugs() {
    let folder = with_optimizer(PASSES);
    // Both passes fail alike, in words that name a cause.
    let config = folder
        .text("spvtrip.toml")
        .replace(r#"["env", "#, r#"["./alike", "{passes}.", "{in}", "env", "#);
    folder.write("spvtrip.toml", config);
    let alike = r#"case $1 in *--trust* | *--fragile*) grep -q boom "$2" && { echo "no luck" >&2; exit 1; } ;; esac"#;
    folder.script("alike", &format!("{alike}\nshift 2; exec \"$@\""));
    let service = folder.listen("serve");
    for passes in [
        "--noop --trust",
        "--lower --fragile --noop",
        "--trust --lower",
    ] {
        let submit = format!(
            "submit in.spv --subject tool --passes='{passes}' --server {}",
            service.url
        );
        folder.run(&submit).exits(0).prints("rejects-valid");
        service.finish_tasks();
    }
    let found =
        |bugs: Vec<Value>| Vec::from_iter(bugs.iter().map(|it| json!([it["title"], it["count"]])));
    let (trust, fragile) = (
        json!(["--trust: OpName is refused: no luck", 2]),
        json!(["--fragile: OpName is refused: no luck", 1]),
    );
    assert_eq!(found(folder.bugs()), [trust.clone(), fragile]);
    assert_eq!(found(service.list("bugs?culprit=--trust")), [trust]);
    let original = service.get("bugs/1")["original"]["input"]["module"]["passes"].take();
    assert_eq!(original, json!(["--noop", "--trust"]));

    let page = |path: &str| {
        let response = ureq::get(format!("{}{path}", service.url)).call();
        response.unwrap().body_mut().read_to_string().unwrap()
    };
    assert!(page("/bugs/2").contains("--passes=--fragile"));
    let list = page("/bugs?culprit=--fragile");
    assert!(
        list.contains("--fragile: OpName is refused: no luck")
            && !list.contains("--trust: OpName is refused: no luck")
    );
    assert!(list.contains("/bugs?culprit=--trust"));

    folder.run("export 2 -o bug").exits(0);
    assert!(folder.text("bug/report.md").contains("The culprit is"));
    assert_eq!(
        folder.blame("bug/reduced.spv --subject tool"),
        "rejects-valid --fragile"
    );
    Ran::of(&mut folder.program(folder.path("bug/repro.sh"))).exits(1);

    // Mending one pass closes its bug alone.
    folder.script("alike", &folder.text("alike").replace(" | *--fragile*", ""));
    Ran::of(&mut folder.program(folder.path("bug/repro.sh"))).exits(0);
    eventually("the second bug is fixed", || {
        (service.get("bugs/2")["state"] == "fixed").then_some(())
    });
    service.finish_tasks();
    assert_eq!(service.get("bugs/1")["state"], "open");
}

#[test]
fn a_name_from_outside_that_is_no_pass_reaches_no_command() {
    let folder = with_optimizer(PASSES);
    let config = folder
        .text("spvtrip.toml")
        .replace(r#"["env", "#, r#"["./note", "env", "#);
    folder.write("spvtrip.toml", config);
    folder.script("note", r#"echo "$*" >> commands; exec "$@""#);
    let service = folder.listen("serve");
    let upload = |subject: Option<&str>| {
        let rules = json!({ "passes": ["--noop", "--stranger"] });
        let file = json!({ "name": "in.spv", "bytes": Blob(folder.read("in.spv")), "subject": subject, "rules": rules });
        let request = ureq::post(format!("{}/api/v1/artifacts", service.url));
        request
            .header("content-type", "application/json")
            .send(file.to_string())
    };
    assert!(matches!(
        upload(Some("tool")),
        Err(ureq::Error::StatusCode(422))
    ));

    // An upload for all subjects gets as far as each of them.
    upload(None).unwrap();
    let result = eventually("the tool has judged it", || {
        let results = service.list("artifacts")[0]["results"].take();
        results
            .as_array()?
            .iter()
            .find(|it| it["subject"] == "tool")
            .cloned()
    });
    assert_eq!(result["verdict"], "unjudged");
    assert_eq!(result["summary"], r#"tool has no pass "--stranger""#);
    assert!(!folder.text("commands").contains("stranger"));
}
