//! Says what a program that was written for one OpenAPI document would trip over in another.

use serde_json::{Map, Value, json};

/// Who writes the JSON that a schema describes.
#[derive(Clone, Copy, PartialEq)]
enum Writer {
    Client,
    Service,
}

/// Two documents, in which references are looked up.
struct Comparison<'a> {
    old: &'a Value,
    new: &'a Value,
}

pub(super) fn breaks(old: &Value, new: &Value) -> Vec<String> {
    let mut breaks = Vec::new();
    for (name, _) in fields(&old["components"]["schemas"]) {
        if new["components"]["schemas"].get(name).is_none() {
            breaks.push(format!("the schema {name} is gone"));
        }
    }
    for (path, methods) in fields(&old["paths"]) {
        for (method, operation) in fields(methods) {
            let found = match new["paths"][path].get(method) {
                Some(now) => Comparison { old, new }.operation(operation, now),
                None => vec![" is gone".into()],
            };
            breaks.extend(under(&format!("{method} {path}"), found));
        }
    }
    breaks
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn items(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

fn under(place: &str, breaks: Vec<String>) -> impl Iterator<Item = String> {
    breaks.into_iter().map(move |text| format!("{place}{text}"))
}

/// The forms that a value may take, each with one type and no reference or combinator at its top.
fn forms(document: &Value, schema: &Value) -> Vec<Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        let target = document.pointer(reference.trim_start_matches('#'));
        return target.map_or(Vec::new(), |target| forms(document, target));
    }
    if let Some(choices) = schema.get("oneOf").or(schema.get("anyOf")) {
        let choices = items(choices).iter();
        return choices.flat_map(|choice| forms(document, choice)).collect();
    }
    if let Some(parts) = schema["allOf"].as_array() {
        return parts.iter().fold(vec![json!({})], |so_far, part| {
            let part = forms(document, part);
            let extend = |one| part.iter().map(move |other| both(one, other));
            so_far.iter().flat_map(extend).collect()
        });
    }
    let with_type = |name: &Value| match name.as_str() {
        Some("null") => json!({ "type": name }),
        _ => both(schema, &json!({ "type": name })),
    };
    match schema["type"].as_array() {
        Some(types) => types.iter().map(with_type).collect(),
        None => vec![schema.clone()],
    }
}

/// A schema with the keywords of two, and the fields of both.
fn both(one: &Value, other: &Value) -> Value {
    let owned = |(key, value): (&String, &Value)| (key.clone(), value.clone());
    let join = |one, other| {
        fields(one)
            .chain(fields(other))
            .map(owned)
            .collect::<Map<_, _>>()
    };
    let mut schema = Value::from(join(one, other));
    schema["properties"] = join(&one["properties"], &other["properties"]).into();
    schema["required"] = [items(&one["required"]), items(&other["required"])]
        .concat()
        .into();
    schema
}

impl Comparison<'_> {
    fn operation(&self, old: &Value, new: &Value) -> Vec<String> {
        let mut breaks = Vec::new();
        let (before, now) = (parameters(old), parameters(new));
        breaks.extend(under(
            " parameters",
            self.schema(&before, &now, Writer::Client),
        ));

        let (before, now) = (&old["requestBody"], &new["requestBody"]);
        if now["required"] == true && before["required"] != true {
            breaks.push(" now needs a body".into());
        }
        breaks.extend(under(
            " body",
            self.each(&before["content"], &now["content"], Writer::Client),
        ));

        for (status, before) in fields(&old["responses"]) {
            let Some(now) = new["responses"].get(status) else {
                breaks.push(format!(" no longer answers {status}"));
                continue;
            };
            for part in ["content", "headers"] {
                let found = self.each(&before[part], &now[part], Writer::Service);
                breaks.extend(under(&format!(" answer {status}"), found));
            }
        }
        breaks
    }

    /// Compares two maps from a media type or a header's name to its schema.
    fn each(&self, old: &Value, new: &Value, writer: Writer) -> Vec<String> {
        let compare = |(name, old): (&String, &Value)| match new.get(name) {
            Some(new) => self.schema(&old["schema"], &new["schema"], writer),
            None => vec![format!(" has lost {name}")],
        };
        fields(old).flat_map(compare).collect()
    }

    fn schema(&self, old: &Value, new: &Value, writer: Writer) -> Vec<String> {
        let (old, new) = (forms(self.old, old), forms(self.new, new));
        let mut breaks = Vec::new();
        for form in &old {
            // A schema with no type promised nothing.
            let Some(kind) = form.get("type") else {
                return Vec::new();
            };
            let alike = new.iter().filter(|now| now["type"] == *kind);
            let closest = alike
                .map(|now| self.form(form, now, writer))
                .min_by_key(Vec::len);
            breaks.extend(closest.unwrap_or_else(|| vec![format!(" is no longer {kind}")]));
        }
        for kind in new.iter().map(|now| &now["type"]) {
            if writer == Writer::Service && old.iter().all(|form| form["type"] != *kind) {
                breaks.push(format!(" may now be {kind}"));
            }
        }
        breaks
    }

    /// Compares two forms of one type.
    fn form(&self, old: &Value, new: &Value, writer: Writer) -> Vec<String> {
        let mut breaks = Vec::new();
        if old
            .get("format")
            .is_some_and(|format| *format != new["format"])
        {
            breaks.push(format!(" is no longer {}", old["format"]));
        }
        let values = items(&old["enum"]).iter();
        let lost = values.filter(|value| !items(&new["enum"]).contains(value));
        breaks.extend(lost.map(|value| format!(" has lost the value {value}")));

        let (more, fewer, change) = match writer {
            Writer::Client => (new, old, "is now required"),
            Writer::Service => (old, new, "may now be missing"),
        };
        let required = items(&more["required"]).iter();
        let changed = required.filter(|name| !items(&fewer["required"]).contains(name));
        breaks.extend(changed.map(|name| format!(": {name} {change}")));

        for (name, field) in fields(&old["properties"]) {
            let found = match new["properties"].get(name) {
                Some(now) => self.schema(field, now, writer),
                None => vec![" is gone".into()],
            };
            breaks.extend(under(&format!(".{name}"), found));
        }
        for inner in ["items", "additionalProperties"] {
            if old[inner].is_object() {
                breaks.extend(under("[]", self.schema(&old[inner], &new[inner], writer)));
            }
        }
        breaks
    }
}

/// An operation's parameters as the schema of one object, since the same rules hold for them.
fn parameters(operation: &Value) -> Value {
    let all = || items(&operation["parameters"]).iter();
    let name = |parameter: &Value| parameter["name"].as_str().unwrap().to_owned();
    let properties: Map<_, _> = all().map(|it| (name(it), it["schema"].clone())).collect();
    let required: Vec<_> = all()
        .filter(|it| it["required"] == true)
        .map(name)
        .collect();
    json!({ "type": "object", "properties": properties, "required": required })
}
