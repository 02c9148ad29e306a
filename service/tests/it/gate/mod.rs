//! The gate for pull requests, on a tool that has old bugs and can be given new ones.

mod base;
mod known;

use std::fs;

use crate::program::{Folder, Ran};

/// The generator's features that reach all of the tool's faults.
const FEATURES: &str =
    "memory-qualifiers,spec-constants,shifts,int64,switches,bit-fields,select,division";

/// A folder with the subjects `head` and `main`, which have these faults of `tool.cpp`.
fn with_builds(head: &str, main: &str) -> Folder {
    let folder = Folder::new();
    folder.write("tool.cpp", include_str!("tool.cpp"));
    Ran::of(folder.program("c++").args(["tool.cpp", "-o", "tool"])).exits(0);
    define(&folder, head, main);
    folder
}

fn define(folder: &Folder, head: &str, main: &str) {
    let subject = |name, faults| {
        format!(
            r#"[subjects.{name}]
            steps = [["./tool", "{{in}}", "{{out}}"]]
            keeps = "behaviour"
            profile = "vulkan"
            unsupported = ["not supported"]
            environment = {{ FAULTS = "{faults}" }}
            "#
        )
    };
    folder.write(
        "spvtrip.toml",
        subject("head", head) + &subject("main", main),
    );
}

/// Writes `shaders/NAME.spvasm`, a compute shader that stores what `body` makes of `%x` and `%z` as `%y`.
fn write_shader(folder: &Folder, name: &str, body: &str) {
    let text = format!(
        r#"; Version: 1.3
        OpCapability Shader OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main" OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
        %void = OpTypeVoid %type = OpTypeFunction %void %t = OpTypeInt 32 0 %bool = OpTypeBool
        %zero = OpConstant %t 0 %z = OpConstant %t 3 %block = OpTypeStruct %t
        %outer = OpTypePointer StorageBuffer %block %inner = OpTypePointer StorageBuffer %t
        %buffer = OpVariable %outer StorageBuffer %main = OpFunction %void None %type %entry = OpLabel
        %p = OpAccessChain %inner %buffer %zero %x = OpLoad %t %p {body} OpStore %p %y OpReturn OpFunctionEnd"#
    );
    folder.write(&format!("shaders/{name}.spvasm"), text);
}

const SELECT: &str = "%c = OpULessThan %bool %x %z %y = OpSelect %t %c %x %z";

/// Two shaders for each old bug that a shader can show, and one for each of four other faults.
fn write_shaders(folder: &Folder) {
    for (name, body) in [
        ("count", "%y = OpBitCount %t %x"),
        ("count-sum", "%w = OpIAdd %t %x %z %y = OpBitCount %t %w"),
        ("shift", "%y = OpShiftLeftLogical %t %x %z"),
        (
            "shift-sum",
            "%w = OpIAdd %t %x %z %y = OpShiftLeftLogical %t %w %z",
        ),
        ("select", SELECT),
        ("difference", "%y = OpISub %t %x %z"),
        ("quotient", "%y = OpUDiv %t %x %z"),
        (
            "switch",
            "OpSelectionMerge %end None OpSwitch %x %end %end = OpLabel %y = OpIAdd %t %x %z",
        ),
    ] {
        write_shader(folder, name, body);
    }
}

fn lines_starting<'a>(ran: &'a Ran, start: &str) -> Vec<&'a str> {
    ran.stdout
        .lines()
        .filter(|it| it.starts_with(start))
        .collect()
}

/// The names of the bugs' folders in a folder.
fn folders(folder: &Folder, name: &str) -> Vec<String> {
    let entries = fs::read_dir(folder.path(name)).unwrap().map(Result::unwrap);
    let names = entries
        .filter(|it| it.path().is_dir())
        .map(|it| it.file_name().into_string().unwrap());
    let mut names = Vec::from_iter(names);
    names.sort();
    names
}
