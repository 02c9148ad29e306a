//! Compares an answer with a recorded one. An object may have gained fields, and nothing else may
//! differ.

use serde_json::Value;

use crate::service::Service;

/// The elements of a recorded array. An empty one would let a test pass without checking anything.
#[track_caller]
pub(super) fn elements(array: &Value) -> &[Value] {
    let elements = array.as_array().filter(|array| !array.is_empty());
    elements.unwrap_or_else(|| panic!("no elements in {array}"))
}

/// As [`elements`], for an array of strings.
#[track_caller]
pub(super) fn strings(array: &Value) -> Vec<&str> {
    let strings = elements(array).iter().map(Value::as_str);
    strings.collect::<Option<_>>().unwrap()
}

/// As [`elements`], for an object.
#[track_caller]
pub(super) fn entries(object: &Value) -> &serde_json::Map<String, Value> {
    let entries = object.as_object().filter(|object| !object.is_empty());
    entries.unwrap_or_else(|| panic!("no entries in {object}"))
}

fn differences(place: &str, recorded: &Value, now: &Value) -> Vec<String> {
    match (recorded, now) {
        (Value::Object(recorded), Value::Object(now)) => recorded
            .iter()
            .flat_map(|(key, recorded)| match now.get(key) {
                Some(now) => differences(&format!("{place}.{key}"), recorded, now),
                None => vec![format!("{place}.{key} is gone")],
            })
            .collect(),
        (Value::Array(recorded), Value::Array(now)) if recorded.len() != now.len() => {
            let (recorded, now) = (recorded.len(), now.len());
            vec![format!("{place} had {recorded} elements, and has {now}")]
        }
        (Value::Array(recorded), Value::Array(now)) => (0..now.len())
            .flat_map(|at| differences(&format!("{place}[{at}]"), &recorded[at], &now[at]))
            .collect(),
        _ if recorded == now => Vec::new(),
        _ => vec![format!("{place} was {recorded}, and is {now}")],
    }
}

#[track_caller]
pub(super) fn assert_none(breaks: &[String]) {
    assert!(
        breaks.is_empty(),
        "this differs from the release:\n{}",
        breaks.join("\n")
    );
}

#[track_caller]
pub(super) fn assert_kept(what: &str, recorded: &Value, now: &Value) {
    assert!(!recorded.is_null(), "nothing is recorded for {what}");
    assert_none(&differences(what, recorded, now));
}

/// `answers` is an object whose keys are routes of the API.
#[track_caller]
pub(super) fn assert_answers(service: &Service, answers: &Value) {
    let ask = |(route, recorded): (&String, _)| differences(route, recorded, &service.get(route));
    assert_none(&entries(answers).iter().flat_map(ask).collect::<Vec<_>>());
}

/// Takes every task that the recorded offer is given, and compares them in order.
#[track_caller]
pub(super) fn assert_leases(service: &Service, leases: &Value) {
    let next = || service.post("/leases", leases["offer"].clone())["task"].take();
    let tasks = std::iter::repeat_with(next).take_while(|task| !task.is_null());
    assert_kept("tasks", &leases["tasks"], &tasks.take(100).collect());
}

#[test]
fn an_answer_may_only_gain_fields() {
    use serde_json::json;

    let recorded = json!({ "a": [{ "b": 1 }, 2], "c": null });
    for (now, is_kept) in [
        (json!({ "a": [{ "b": 1, "new": 0 }, 2], "c": null }), true),
        (json!({ "a": [{ "b": 1 }, 2] }), false),
        (json!({ "a": [{ "b": "1" }, 2], "c": null }), false),
        (json!({ "a": [2, { "b": 1 }], "c": null }), false),
        (json!({ "a": [{ "b": 1 }], "c": null }), false),
        (json!({ "a": [{ "b": 1 }, 2, 3], "c": null }), false),
    ] {
        assert_eq!(
            differences("", &recorded, &now).is_empty(),
            is_kept,
            "{now}"
        );
    }
}
