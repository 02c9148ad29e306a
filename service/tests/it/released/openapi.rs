//! The routes and JSON fields of a release's OpenAPI document are all in today's.

use serde_json::{Value, json};

use super::compatible::breaks;
use super::fixtures::{RELEASES, Release};
use super::recorded::assert_none;
use crate::service::Service;

fn document(release: Release) -> Value {
    let schemas = release.json("interface/schemas.json");
    json!({ "paths": release.json("interface/paths.json"), "components": { "schemas": schemas } })
}

#[test]
fn routes_and_fields_keep_their_names_and_types() {
    let now = Service::start().get("/openapi.json");
    for release in RELEASES {
        assert_none(&breaks(&document(release), &now));
    }
}

/// What the comparison says once one value of the first release's document is replaced, or removed
/// by `null`.
fn breaks_after(pointer: &str, value: Value) -> String {
    let old = document(RELEASES[0]);
    let mut new = old.clone();
    new["components"]["schemas"]["BugId"] = json!({ "type": "integer", "format": "int64" });
    let pointer = pointer.replace('#', "/components/schemas");
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    let key = key.replace("~1", "/");
    let parent = new.pointer_mut(parent).and_then(Value::as_object_mut);
    match (parent.expect(&pointer), value) {
        (parent, Value::Null) => parent.remove(&key),
        (parent, value) => parent.insert(key, value),
    };
    breaks(&old, &new).join("\n")
}

#[test]
#[rustfmt::skip]
fn the_comparison_lets_additions_pass() {
    for (pointer, value) in [
        ("#/Bug/properties/id", json!({ "$ref": "#/components/schemas/BugId" })),
        ("#/ArtifactResult/properties/bug", json!({ "oneOf": [{ "type": "null" }, { "$ref": "#/components/schemas/BugId" }] })),
        ("#/Offer/properties/protocol", json!({ "type": "integer" })),
        ("#/Offer/required", json!(["worker"])),
        ("#/Progress/enum", json!(["waiting", "running", "parked", "done", "new"])),
        ("#/Merge", json!({ "allOf": [document(RELEASES[0])["components"]["schemas"]["Merge"], { "type": "object" }] })),
        ("/paths/~1api~1v1~1new", json!({ "get": {} })),
    ] {
        assert_eq!(breaks_after(pointer, value), "", "{pointer}");
    }
}

#[test]
#[rustfmt::skip]
fn the_comparison_names_each_kind_of_break() {
    for (pointer, value, said) in [
        ("#/Bug/properties/minor", json!(null), ".minor is gone"),
        ("#/Bug/properties/id", json!({ "type": "string" }), ".id is no longer \"integer\""),
        ("#/Bug/properties/id/format", json!("int32"), ".id is no longer \"int64\""),
        ("#/Bug/properties/title/type", json!(["string", "null"]), ".title may now be \"null\""),
        ("#/Bug/required", json!([]), "\"title\" may now be missing"),
        ("#/Offer/required", json!(["worker", "builds", "targets"]), "\"targets\" is now required"),
        ("#/Offer/properties/targets/items/type", json!("integer"), ".targets[] is no longer"),
        ("#/Progress/enum", json!(["waiting", "running", "done"]), "has lost the value \"parked\""),
        ("#/Split/oneOf/1/properties/finding", json!(null), ".finding is gone"),
        ("#/Flaky", json!(null), "the schema Flaky is gone"),
        ("/paths/~1api~1v1~1counts", json!(null), "get /api/v1/counts is gone"),
        ("/paths/~1api~1v1~1bugs/get/parameters", json!([]), "parameters.sort is gone"),
        ("/paths/~1api~1v1~1bugs/get/parameters/0/required", json!(true), "is now required"),
        ("/paths/~1api~1v1~1bugs/get/responses/200/headers/Link", json!(null), "has lost Link"),
        ("/paths/~1api~1v1~1bugs~1{id}~1replay/post/requestBody", json!({ "required": true }), "now needs a body"),
    ] {
        let breaks = breaks_after(pointer, value);
        assert!(breaks.contains(said), "{pointer}: no {said:?} in:\n{breaks}");
    }
}
