//! What a worker sends, spelled out as JSON, so that a change to the wire format fails a test.

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};

pub(crate) fn base64(bytes: &[u8]) -> String {
    BASE64_STANDARD.encode(bytes)
}

/// A module with a selection and an `OpName`, and `padding` instructions more than its 17.
pub(crate) fn module_named(name: &str, padding: usize) -> Vec<u8> {
    let mut text = name.as_bytes().to_vec();
    text.resize(name.len() / 4 * 4 + 4, 0);
    let name: Vec<u32> = [1]
        .into_iter()
        .chain(
            text.as_chunks()
                .0
                .iter()
                .map(|&word| u32::from_le_bytes(word)),
        )
        .collect();
    let start: [(u32, &[u32]); _] = [
        (17, &[1]),          // OpCapability Shader
        (17, &[5]),          // OpCapability Linkage
        (14, &[0, 1]),       // OpMemoryModel
        (5, &name),          // OpName
        (19, &[2]),          // OpTypeVoid
        (33, &[3, 2]),       // OpTypeFunction
        (20, &[4]),          // OpTypeBool
        (41, &[4, 5]),       // OpConstantTrue
        (54, &[2, 1, 0, 3]), // OpFunction
        (248, &[6]),         // OpLabel
    ];
    let nops = std::iter::repeat_n((0, &[][..]), padding);
    let end: [(u32, &[u32]); _] = [
        (247, &[8, 0]),    // OpSelectionMerge
        (250, &[5, 7, 8]), // OpBranchConditional
        (248, &[7]),       // OpLabel
        (249, &[8]),       // OpBranch
        (248, &[8]),       // OpLabel
        (253, &[]),        // OpReturn
        (56, &[]),         // OpFunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0000, 0, 9, 0];
    for (opcode, operands) in start.into_iter().chain(nops).chain(end) {
        words.push((operands.len() as u32 + 1) << 16 | opcode);
        words.extend(operands);
    }
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}

pub(crate) fn input(instructions: usize) -> Value {
    json!({ "module": { "spv": base64(&module_named("main", instructions - 17)), "env": "spv1.0" } })
}

/// Version `1.minor` of the subject `tool`.
pub(crate) fn build(minor: u32) -> Value {
    json!({ "subject": "tool", "version": format!("1.{minor}"), "fingerprint": format!("f{minor}"), "built": "2026-01-01T00:00:00Z" })
}

/// A crash, which is provisional if its signature is a signal's name.
pub(crate) fn crash(signature: &str) -> Value {
    json!({
        "verdict": "crash",
        "signature": signature,
        "provisional": signature.starts_with("SIG"),
        "summary": format!("it died of {signature}"),
        "log": format!("the log of {signature}"),
    })
}

pub(crate) fn finding(signature: &str, instructions: usize) -> Value {
    json!({ "input": input(instructions), "outcome": crash(signature), "origin": "a test" })
}

pub(crate) fn batch(worker: &str, sequence: u32, tally: Value) -> Value {
    let now = Timestamp::now();
    json!({
        "worker": { "id": worker, "run": "night", "host": "node", "shard": 0, "jobs": 1, "seed": u64::MAX, "started": now },
        "sequence": sequence,
        "at": now,
        "tallies": [tally],
    })
}

/// Three runs that all gave the task's signature.
pub(crate) fn fails(signature: &str) -> Value {
    json!({ "runs": 3, "failures": 3, "outcome": crash(signature) })
}

/// Three runs with a verdict that is no finding.
pub(crate) fn ends_in(verdict: &str) -> Value {
    json!({ "runs": 3, "failures": 0, "outcome": { "verdict": verdict, "summary": verdict } })
}

pub(crate) fn shrunk(signature: &str, instructions: usize, trigger: &[&str]) -> Value {
    json!({ "shrunk": { "input": input(instructions), "trial": fails(signature), "trigger": trigger } })
}

/// One field of each element of an array.
pub(crate) fn column(array: &Value, field: &str) -> Value {
    array
        .as_array()
        .unwrap()
        .iter()
        .map(|element| element[field].clone())
        .collect()
}

/// A reduced input whose fault goes away with the edit named `cure`.
pub(crate) fn diagnosed(signature: &str, cure: &str) -> Value {
    let mut result = shrunk(signature, 20, &[&format!("cure {cure}")]);
    result["shrunk"]["diagnosis"] = json!({
        "title": format!("a {cure} gives {signature}"),
        "cures": [{ "name": cure, "construct": format!("a {cure}"), "remedy": format!("drop the {cure}"), "reach": "construct" }],
        "nearest": { "remedy": format!("drop the {cure}"), "module": base64(&module_named("other", 3)) },
    });
    result
}
