//! The linked SPIRV-Tools, through its C interface.
//!
//! The `spirv-tools` crate's own wrappers insist on UTF-8, which SPIR-V strings need not be, and
//! cannot turn off the friendly names that every validation would otherwise build.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use spirv_tools_sys::shared::{self, SpirvResult};
use spirv_tools_sys::{assembler, diagnostics, val};

use crate::{Case, TargetEnv};

unsafe extern "C" {
    fn spvValidatorOptionsSetFriendlyNames(options: *mut val::ValidatorOptions, on: bool);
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

pub(crate) fn validate(case: &Case) -> Result<(), Diagnostic> {
    let binary = shared::Binary {
        code: case.words.as_ptr(),
        size: case.words.len(),
    };
    let layout = case.rules.options;
    // SAFETY: the options live from their creation to their destruction here, and `binary` borrows
    // words that outlive the call.
    unsafe {
        let options = val::validator_options_create();
        spvValidatorOptionsSetFriendlyNames(options, false);
        val::validator_options_set_relax_block_layout(options, layout.relax_block_layout);
        val::validator_options_set_uniform_buffer_standard_layout(
            options,
            layout.uniform_buffer_standard_layout,
        );
        val::validator_options_set_scalar_block_layout(options, layout.scalar_block_layout);
        val::validator_options_set_skip_block_layout(options, layout.skip_block_layout);
        let result = call(case.rules.env, |context, diagnostic| {
            val::validate_with_options(context, options, &binary, diagnostic)
        });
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
