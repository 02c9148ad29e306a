//! Every answer is true: "could not tell" is neither a pass nor the subject's fault.

mod builds;
mod comparisons;
mod declines;
mod mishaps;
mod scripts;
mod validators;

use std::process::Command;

use crate::program::{Folder, Ran};

/// A gate that tries the corpus, and then the plainest generated modules for a second.
const GATE: &str = "run --subject tool --corpus corpus --only names -j 1 --time 1s --fail-on new --listen 127.0.0.1:0";

/// A compute shader, valid for Vulkan, that has the word `boom` and stores `%y` after `body`.
pub(crate) fn shader(ty: &str, body: &str) -> String {
    format!(
        r#"; Version: 1.3
        OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1 OpName %buffer "boom"
        OpDecorate %block Block OpMemberDecorate %block 0 Offset 0
        OpDecorate %buffer DescriptorSet 0 OpDecorate %buffer Binding 0
        %void = OpTypeVoid %type = OpTypeFunction %void %index = OpTypeInt 32 1 %zero = OpConstant %index 0
        %t = {ty} %three = OpConstant %t 3 %block = OpTypeStruct %t
        %outer = OpTypePointer StorageBuffer %block %inner = OpTypePointer StorageBuffer %t
        %buffer = OpVariable %outer StorageBuffer
        %main = OpFunction %void None %type %entry = OpLabel
        %p = OpAccessChain %inner %buffer %zero %x = OpLoad %t %p {body} OpStore %p %y OpReturn OpFunctionEnd
        "#
    )
}

pub(crate) fn integer_shader(op: &str) -> String {
    shader("OpTypeInt 32 0", &format!("%y = {op} %t %x %three"))
}

impl Folder {
    /// Writes the binary of some assembly.
    pub(crate) fn assemble(&self, name: &str, text: &str) {
        let words = spvtrip_oracle::assemble(text.as_bytes(), None).unwrap();
        self.write(name, spvtrip_codec::words_to_bytes(&words));
    }

    /// Defines `tool` as a shell script, with more keys for its table.
    fn tool(&self, script: &str, keys: &str) {
        self.write("tool.sh", script);
        let steps = r#"steps = [["sh", "tool.sh", "{in}", "{out}"]]"#;
        self.write(
            "spvtrip.toml",
            format!("[subjects.tool]\n{steps}\n{keys}\n"),
        );
    }

    /// Defines a `tool` that gives `answer.spv` for the module `corpus/in.spv`, and copies any other.
    fn with_answer(input: &str, answer: &str, keys: &str) -> Self {
        let folder = Self::new();
        folder.assemble("corpus/in.spv", input);
        folder.assemble("answer.spv", answer);
        folder.tool(ANSWERS, keys);
        folder
    }

    /// `spvtrip` with the folder's `bin` at the start of `PATH`.
    pub(crate) fn with_bin(&self, arguments: &str) -> Command {
        let path = format!(
            "{}:{}",
            self.path("bin").display(),
            std::env::var("PATH").unwrap()
        );
        let mut command = self.command(arguments);
        command.env("PATH", path);
        command
    }

    pub(crate) fn run_with_bin(&self, arguments: &str) -> Ran {
        Ran::of(&mut self.with_bin(arguments))
    }
}

const ANSWERS: &str =
    r#"if cmp -s "$1" corpus/in.spv; then cp answer.spv "$2"; else cp "$1" "$2"; fi"#;
