//! Wraps a few lines of assembly in a module, runs it, and prints the result.

use spirv_tools::TargetEnv;
use spirv_tools::assembler::{self, Assembler};
use spirv_tools::val::{self, Validator};
use spvtrip_codec::{Module, deserialize};
use spvtrip_interp::{Byte, Inputs, interface, run};

/// The parts of a module that a test chooses. `%out` points to the first word of the first slot.
#[derive(Clone, Copy, Default)]
pub(crate) struct Program<'a> {
    pub(crate) is_kernel: bool,
    /// How many a shader's workgroup has beside the first.
    pub(crate) more_invocations: u32,
    pub(crate) capabilities: &'a str,
    pub(crate) interface: &'a str,
    pub(crate) decorations: &'a str,
    pub(crate) globals: &'a str,
    pub(crate) locals: &'a str,
    pub(crate) body: &'a str,
}

const SHADER: [&str; 4] = [
    r#"OpCapability Shader; %std = OpExtInstImport "GLSL.std.450"; OpMemoryModel Logical GLSL450
       OpEntryPoint GLCompute %main "main"; OpExecutionMode %main LocalSize 1 1 1
       OpDecorate %block Block; OpMemberDecorate %block 0 Offset 0; OpDecorate %words ArrayStride 4
       OpDecorate %buffer DescriptorSet 0; OpDecorate %buffer Binding 0"#,
    "%words = OpTypeRuntimeArray %u; %block = OpTypeStruct %words; %pu = OpTypePointer StorageBuffer %u
     %pblock = OpTypePointer StorageBuffer %block; %buffer = OpVariable %pblock StorageBuffer
     %fn = OpTypeFunction %void",
    "",
    "%out = OpAccessChain %pu %buffer %c0 %c0",
];

const KERNEL: [&str; 4] = [
    r#"OpCapability Kernel; OpCapability Addresses; %std = OpExtInstImport "OpenCL.std"
       OpMemoryModel Physical64 OpenCL; OpEntryPoint Kernel %main "main""#,
    "%pu = OpTypePointer CrossWorkgroup %u; %fn = OpTypeFunction %void %pu",
    "%out = OpFunctionParameter %pu",
    "",
];

impl Program<'_> {
    pub(crate) fn module(self) -> Module {
        let [header, types, params, out] = if self.is_kernel { KERNEL } else { SHADER };
        let header = header.replace(r#""main""#, &format!(r#""main" {}"#, self.interface));
        let size = format!("LocalSize {}", 1 + self.more_invocations);
        let header = header.replace("LocalSize 1", &size);
        let Self {
            capabilities,
            decorations,
            globals,
            locals,
            body,
            ..
        } = self;
        let text = format!(
            "OpCapability Int8; OpCapability Int16; OpCapability Int64; OpCapability Float16; OpCapability Float64
             {capabilities}; {header}; {decorations}
             %void = OpTypeVoid; %bool = OpTypeBool; %u = OpTypeInt 32 0; %f = OpTypeFloat 32
             %u8 = OpTypeInt 8 0; %u16 = OpTypeInt 16 0; %u64 = OpTypeInt 64 0
             %f16 = OpTypeFloat 16; %f64 = OpTypeFloat 64; %local = OpTypePointer Function %u
             %c0 = OpConstant %u 0; %c1 = OpConstant %u 1; %c2 = OpConstant %u 2; %c3 = OpConstant %u 3
             {types}; {globals}
             %main = OpFunction %void None %fn; {params}; %entry = OpLabel; {locals}; {out}; {body}
             OpReturn; OpFunctionEnd"
        )
        .replace(';', "\n");
        let environment = Some(TargetEnv::Universal_1_3);
        let binary = assembler::create(environment).assemble(&text, Default::default());
        let binary = binary.unwrap_or_else(|error| panic!("{error}\n{text}"));
        val::create(environment)
            .validate(binary.as_words(), None)
            .unwrap_or_else(|error| panic!("{error}\n{text}"));
        deserialize(binary.as_words()).unwrap()
    }

    /// The first word of the first slot in hexadecimal, or why there is none. Each byte of each slot
    /// starts as its own offset.
    pub(crate) fn result(self) -> String {
        self.result_with(Inputs::default())
    }

    pub(crate) fn result_with(self, mut inputs: Inputs) -> String {
        let module = self.module();
        let entry = &module.entry_points[0];
        for (slot, layout) in interface(&module, entry).unwrap().slots {
            inputs
                .buffers
                .insert(slot, (0..layout.size).map(|offset| offset as u8).collect());
        }
        let outcome = match run(&module, entry, &inputs) {
            Ok(outcome) if outcome.lapse.is_some() => return "lapse".to_owned(),
            Ok(outcome) => outcome,
            Err(stop) => return stop.to_string().split(':').next().unwrap().to_owned(),
        };
        let digits = outcome.buffers.values().next().unwrap()[..4]
            .iter()
            .rev()
            .map(|byte| match byte {
                Byte::Known(byte) => format!("{byte:02x}"),
                Byte::Inexact => "??".to_owned(),
                Byte::Undefined => "uu".to_owned(),
            });
        digits.collect()
    }
}
