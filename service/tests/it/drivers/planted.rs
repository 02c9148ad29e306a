//! Lavapipe behind a loader that plants a fault, and counts what is submitted to the device.

use super::{generate_shaders, on_mesa_22};
use crate::program::{Folder, Ran};

const REAL_LOADER: &str = "/usr/lib/x86_64-linux-gnu/libvulkan.so.1";

fn with_loader() -> Folder {
    let folder = Folder::new();
    folder.write("loader.cpp", include_str!("loader.cpp"));
    folder.write("submissions", "");
    let mut compile = folder.program("c++");
    compile.args(["-shared", "-fPIC", "loader.cpp", "-o", "libvulkan.so.1"]);
    Ran::of(&mut compile).exits(0);
    folder
}

fn run(folder: &Folder, fault: &str, arguments: &str) -> Ran {
    let mut command = on_mesa_22(folder, arguments);
    command
        .env("LD_LIBRARY_PATH", folder.path(""))
        .env("REAL_LOADER", REAL_LOADER)
        .env("FAULT", fault);
    Ran::of(command.env("SUBMISSIONS", folder.path("submissions")))
}

/// A shader that has loaded `%x` from its buffer of four words, and goes on with `body`.
fn shader(body: &str) -> String {
    format!(
        r#"OpCapability Shader; OpMemoryModel Logical GLSL450; OpEntryPoint GLCompute %main "main"
           OpExecutionMode %main LocalSize 1 1 1; OpDecorate %words ArrayStride 4; OpDecorate %block BufferBlock
           OpMemberDecorate %block 0 Offset 0; OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0
           %void = OpTypeVoid; %fn = OpTypeFunction %void; %bool = OpTypeBool; %u = OpTypeInt 32 0
           %c0 = OpConstant %u 0; %c4 = OpConstant %u 4; %words = OpTypeArray %u %c4; %block = OpTypeStruct %words
           %pb = OpTypePointer Uniform %block; %pu = OpTypePointer Uniform %u; %buffer = OpVariable %pb Uniform
           %main = OpFunction %void None %fn; %entry = OpLabel; %p = OpAccessChain %pu %buffer %c0 %c0
           %x = OpLoad %u %p; {body}; OpReturn; OpFunctionEnd"#
    )
    .replace(';', "\n")
    .replacen("", "; Version: 1.0\n", 1)
}

const SUM: &str = "%y = OpIAdd %u %x %c4; OpStore %p %y";

#[test]
#[ignore = "needs lavapipe"]
fn a_wrong_result_is_told_in_the_modules_types_and_exported_for_amber() {
    let folder = with_loader();
    folder.write("corpus/sum.spvasm", shader(SUM));
    run(&folder, "none", "check --subject vulkan corpus").exits(0);
    let told = "the u32 at .0[0] of the buffer at set 0, binding 0: expected 5, found 4294967293";
    run(&folder, "subtracts", "check --subject vulkan corpus")
        .exits(1)
        .prints(told);
    let fuzz = "run --subject vulkan --corpus corpus --only '' --time 3s --listen 127.0.0.1:0 --fail-on new";
    run(&folder, "subtracts", fuzz)
        .exits(1)
        .prints("wrong-result");
    run(&folder, "subtracts", "export 1 -o bug").exits(0);
    let script = folder.text("bug/regression.amber");
    for line in ["#!amber", "OpIAdd", "RUN ", "EXPECT "] {
        assert!(script.contains(line), "{script}");
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn a_module_that_does_not_end_or_leaves_its_buffer_is_only_compiled() {
    let folder = with_loader();
    let endless = "OpBranch %loop; %loop = OpLabel; OpStore %p %c4; %again = OpIEqual %bool %x %x
                   OpLoopMerge %end %loop None; OpBranchConditional %again %loop %end; %end = OpLabel";
    let outside =
        "%i = OpBitwiseOr %u %x %c4; %q = OpAccessChain %pu %buffer %c0 %i; OpStore %q %x";
    let submissions = |arguments| {
        folder.write("submissions", "");
        run(&folder, "none", arguments).exits(0);
        folder.read("submissions").len()
    };
    let of_try_out = submissions("subjects vulkan");
    for (body, is_submitted) in [(endless, false), (outside, false), (SUM, true)] {
        folder.write("m.spvasm", shader(body));
        let count = submissions("check --subject vulkan m.spvasm");
        assert_eq!(count > of_try_out, is_submitted, "{body}");
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn a_lost_device_gets_nothing_more() {
    for command in [
        "check -j 1 --subject vulkan modules",
        "run -j 1 --subject vulkan --time 5m --listen 127.0.0.1:0",
    ] {
        let folder = with_loader();
        generate_shaders(&folder, 10, "");
        let lost = run(&folder, "lost", command)
            .exits(2)
            .warns("lost its device");
        let module = if command.starts_with("check") {
            lost.stderr.contains("stopped at modules/")
        } else {
            lost.stdout.contains("unconfirmed")
        };
        assert!(module, "{lost:?}");
        assert_eq!(folder.read("submissions").len(), 30, "{command}");
    }
}
