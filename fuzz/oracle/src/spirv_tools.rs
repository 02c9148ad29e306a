//! The linked SPIRV-Tools, through its C interface.
//!
//! The `spirv-tools` crate's own wrappers insist on UTF-8, which SPIR-V strings need not be, and
//! cannot turn off the friendly names that every validation would otherwise build.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::{ptr, slice};

use spirv_tools_sys::shared::{self, SpirvResult};
use spirv_tools_sys::{assembler, diagnostics, opt, val};

use crate::{Case, TargetEnv, ValidatorOptions};

/// Gets a level, a source, a position and the message.
type MessageConsumer = extern "C" fn(c_int, *const c_char, *const c_void, *const c_char);

unsafe extern "C" {
    fn spvValidatorOptionsSetFriendlyNames(options: *mut val::ValidatorOptions, on: bool);
    fn spvValidatorOptionsSetWorkgroupScalarBlockLayout(
        options: *mut val::ValidatorOptions,
        on: bool,
    );
    fn spvValidatorOptionsSetAllowLocalSizeId(options: *mut val::ValidatorOptions, on: bool);
    fn spvValidatorOptionsSetAllowOffsetTextureOperand(
        options: *mut val::ValidatorOptions,
        on: bool,
    );
    fn spvValidatorOptionsSetAllowVulkan32BitBitwise(options: *mut val::ValidatorOptions, on: bool);
    fn spvOptimizerCreate(env: shared::TargetEnv) -> *mut c_void;
    fn spvOptimizerDestroy(optimizer: *mut c_void);
    fn spvOptimizerSetMessageConsumer(optimizer: *mut c_void, consumer: MessageConsumer);
    fn spvOptimizerRegisterPassFromFlag(optimizer: *mut c_void, flag: *const c_char) -> bool;
    fn spvOptimizerRun(
        optimizer: *mut c_void,
        words: *const u32,
        count: usize,
        optimized: *mut *mut shared::Binary,
        options: *const opt::OptimizerOptions,
    ) -> SpirvResult;
    safe fn spvSoftwareVersionString() -> *const c_char;
}

/// How SPIRV-Tools refuses a number that its grammar lacks.
pub(crate) const UNKNOWN_TO_IT: &str =
    r"^Invalid (?:opcode|extended instruction (?:number|import)|[\w ]+ operand)\b";

/// What SPIRV-Tools found wrong.
pub(crate) struct Diagnostic {
    /// For assembly text, the line, counted from 1.
    pub(crate) line: usize,
    pub(crate) message: String,
}

/// Such as `SPIRV-Tools v2025.3`.
pub(crate) fn version() -> String {
    // SAFETY: the function returns a string literal.
    let version = unsafe { CStr::from_ptr(spvSoftwareVersionString()) };
    format!("SPIRV-Tools {}", version.to_string_lossy())
}

pub(crate) fn target_env(env: TargetEnv) -> shared::TargetEnv {
    <&str>::from(env)
        .parse()
        .expect("both spell environments as spirv-val does")
}

/// The universal limits that these options change.
fn limits(options: ValidatorOptions) -> impl Iterator<Item = (val::ValidatorLimits, u32)> {
    use val::ValidatorLimits::*;
    let all = [
        (StructMembers, options.max_struct_members),
        (StructDepth, options.max_struct_depth),
        (LocalVariables, options.max_local_variables),
        (GlobalVariables, options.max_global_variables),
        (SwitchBranches, options.max_switch_branches),
        (FunctionArgs, options.max_function_args),
        (
            ControlFlowNestingDepth,
            options.max_control_flow_nesting_depth,
        ),
        (AccessChainIndexes, options.max_access_chain_indexes),
        (IdBound, options.max_id_bound),
    ];
    all.into_iter()
        .filter_map(|(limit, most)| Some((limit, most?)))
}

pub(crate) fn validate(case: &Case) -> Result<(), Diagnostic> {
    let binary = shared::Binary {
        code: case.words.as_ptr(),
        size: case.words.len(),
    };
    with_options(case.rules.options, |options| {
        // SAFETY: `binary` borrows words that outlive the call.
        call(case.rules.env, |context, diagnostic| unsafe {
            val::validate_with_options(context, options, &binary, diagnostic)
        })
    })
}

/// Runs the linked optimizer as `spirv-opt` with these flags. An error is all that it said. A fault in
/// it ends the process.
pub fn optimize(case: &Case, passes: &[String]) -> Result<Vec<u32>, String> {
    thread_local! {
        static SAID: RefCell<String> = const { RefCell::new(String::new()) };
    }
    extern "C" fn record(_: c_int, _: *const c_char, _: *const c_void, message: *const c_char) {
        // SAFETY: a message is a terminated string that lasts for the call.
        let message = unsafe { CStr::from_ptr(message) }.to_string_lossy();
        SAID.with_borrow_mut(|said| *said += &format!("{}\n", message.trim_end()));
    }

    let flags = passes.iter().map(|pass| CString::new(pass.as_str()));
    let flags: Vec<_> = flags
        .collect::<Result<_, _>>()
        .map_err(|it| it.to_string())?;
    // SAFETY: each object lives from its creation to its destruction here. On success `binary` points
    // at `size` words, which are copied before it is destroyed.
    let words = with_options(case.rules.options, |validation| unsafe {
        let (optimizer, options) = (
            spvOptimizerCreate(target_env(case.rules.env)),
            opt::optimizer_options_create(),
        );
        opt::optimizer_options_set_validator_options(options, validation);
        spvOptimizerSetMessageConsumer(optimizer, record);
        let (input, mut binary) = (&case.words, ptr::null_mut());
        let has_run = (flags.iter())
            .all(|it| spvOptimizerRegisterPassFromFlag(optimizer, it.as_ptr()))
            && spvOptimizerRun(optimizer, input.as_ptr(), input.len(), &mut binary, options)
                == SpirvResult::Success;
        let words = has_run.then(|| slice::from_raw_parts((*binary).code, (*binary).size).to_vec());
        shared::binary_destroy(binary);
        opt::optimizer_options_destroy(options);
        spvOptimizerDestroy(optimizer);
        words
    });
    words.ok_or(SAID.take())
}

/// Lends `function` the validator's options. This release knows no descriptor heaps, so it has no use
/// for the options that describe them.
fn with_options<T>(
    given: ValidatorOptions,
    function: impl FnOnce(*mut val::ValidatorOptions) -> T,
) -> T {
    let switches: [(_, unsafe extern "C" fn(_, _)); _] = [
        (
            given.relax_block_layout,
            val::validator_options_set_relax_block_layout,
        ),
        (
            given.uniform_buffer_standard_layout,
            val::validator_options_set_uniform_buffer_standard_layout,
        ),
        (
            given.scalar_block_layout,
            val::validator_options_set_scalar_block_layout,
        ),
        (
            given.skip_block_layout,
            val::validator_options_set_skip_block_layout,
        ),
        (
            given.workgroup_scalar_block_layout,
            spvValidatorOptionsSetWorkgroupScalarBlockLayout,
        ),
        (
            given.relax_logical_pointer,
            val::validator_options_set_relax_logical_pointer,
        ),
        (
            given.relax_struct_store,
            val::validator_options_set_relax_store_struct,
        ),
        (
            given.before_hlsl_legalization,
            val::validator_options_set_before_legalization,
        ),
        (
            given.allow_localsizeid,
            spvValidatorOptionsSetAllowLocalSizeId,
        ),
        (
            given.allow_offset_texture_operand,
            spvValidatorOptionsSetAllowOffsetTextureOperand,
        ),
        (
            given.allow_vulkan_32_bit_bitwise,
            spvValidatorOptionsSetAllowVulkan32BitBitwise,
        ),
    ];
    // SAFETY: the options live from their creation to their destruction here.
    unsafe {
        let options = val::validator_options_create();
        spvValidatorOptionsSetFriendlyNames(options, false);
        // Turning one option off can turn off another.
        for (_, set) in switches.into_iter().filter(|(on, _)| *on) {
            set(options, true);
        }
        limits(given)
            .for_each(|(limit, most)| val::validator_options_set_limit(options, limit, most));
        let result = function(options);
        val::validator_options_destroy(options);
        result
    }
}

/// As `spirv-as --preserve-numeric-ids`.
pub(crate) fn assemble(text: &[u8], env: TargetEnv) -> Result<Vec<u32>, Diagnostic> {
    // The assembler looks one byte past a token before it checks the length.
    let terminated = [text, b"\0"].concat();
    let options = assembler::BinaryOptions::PreserveNumberIds as u32;
    let mut binary = ptr::null_mut();
    // SAFETY: on success `binary` points at `size` words, which are copied before it is destroyed.
    unsafe {
        call(env, |context, diagnostic| {
            assembler::assemble(
                context,
                terminated.as_ptr().cast(),
                text.len(),
                options,
                &mut binary,
                diagnostic,
            )
        })?;
        let words = slice::from_raw_parts((*binary).code, (*binary).size).to_vec();
        shared::binary_destroy(binary);
        Ok(words)
    }
}

/// As `spirv-dis --raw-id --no-indent`.
pub(crate) fn disassemble(words: &[u32], env: TargetEnv) -> Result<Vec<u8>, Diagnostic> {
    let options = assembler::DisassembleOptions::None as u32;
    let mut text = ptr::null_mut();
    // SAFETY: on success `text` points at `length` bytes, which are copied before it is destroyed.
    unsafe {
        call(env, |context, diagnostic| {
            assembler::disassemble(
                context,
                words.as_ptr(),
                words.len(),
                options,
                &mut text,
                diagnostic,
            )
        })?;
        let bytes = slice::from_raw_parts((*text).data.cast::<u8>(), (*text).length).to_vec();
        assembler::text_destroy(text);
        Ok(bytes)
    }
}

/// Lends `function` a context and a place for a diagnostic, and frees both.
fn call(
    env: TargetEnv,
    function: impl FnOnce(*const shared::ToolContext, *mut *mut diagnostics::Diagnostic) -> SpirvResult,
) -> Result<(), Diagnostic> {
    let mut diagnostic = ptr::null_mut();
    // SAFETY: a diagnostic is null or owns a terminated string, and destroying null does nothing.
    unsafe {
        let context = shared::context_create(target_env(env));
        let result = match (function(context, &mut diagnostic), diagnostic.as_ref()) {
            (SpirvResult::Success, _) => Ok(()),
            (status, None) => Err(Diagnostic {
                line: 1,
                message: status.to_string(),
            }),
            (_, Some(found)) => Err(Diagnostic {
                line: found.position.line + 1,
                message: CStr::from_ptr(found.error)
                    .to_string_lossy()
                    .trim_end()
                    .to_owned(),
            }),
        };
        diagnostics::diagnostic_destroy(diagnostic);
        shared::context_destroy(context);
        result
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn every_environment_has_the_version_that_spirv_tools_gives_it() {
        for &env in TargetEnv::VARIANTS {
            assert_eq!(
                target_env(env).spirv_version(),
                (1, env.minor_version()),
                "{env}"
            );
        }
    }
}
