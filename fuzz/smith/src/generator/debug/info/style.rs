//! Whose habits a module's debug information follows.

use spvtrip_codec::spec::{ExtSet, Op, ShaderDebugInfoOp as D, SourceLanguage};

use crate::Term;
use crate::generator::Generator;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Compiler {
    /// Declares things as it meets them, and describes a pointer parameter by its pointee.
    Glslang,
    /// Has classes and templates, and writes either set.
    Dxc,
    /// With llvm-spirv. It describes pieces by expressions in place of indices.
    Clang,
}

#[derive(Clone, Copy)]
pub(super) struct Style {
    pub(super) set: ExtSet,
    pub(super) compiler: Compiler,
    /// The code has been legalized or optimized: functions were inlined, aggregates were taken
    /// apart, and most variables are values.
    pub(super) is_optimized: bool,
    /// The source has classes, templates and namespaces.
    pub(super) has_classes: bool,
    /// The shaders' set is imported in version 101, which has more types.
    pub(super) is_version_101: bool,
    /// It may use `OpExtInstWithForwardRefsKHR`.
    pub(super) looks_ahead: bool,
}

impl Style {
    pub(super) fn draw(g: &mut Generator<'_>, set: ExtSet) -> Self {
        let is_shader_set = set == ExtSet::ShaderDebugInfo;
        let compiler = match is_shader_set {
            true => g.choices.pick(&[Compiler::Glslang, Compiler::Dxc]),
            false if g.is_kernel() => Compiler::Clang,
            false => Compiler::Dxc,
        };
        // Few tools know this version, and a module that is to run should not be lost to that.
        // Steering avoids it by the one instruction of its own that is written.
        let is_version_101 = is_shader_set
            && !g.plan.runnable
            && g.choices.one_in(8)
            && (g.choices).takes(Term::Extended(set, D::DebugTypeCooperativeMatrixKHR.0));
        Self {
            set,
            compiler,
            is_optimized: g.choices.one_in(2),
            has_classes: compiler != Compiler::Glslang && g.choices.one_in(2),
            is_version_101,
            // A validator that does not know the version refuses its forward references.
            looks_ahead: is_shader_set
                && !is_version_101
                && g.choices.one_in(2)
                && !g.choices.avoids(Op::ExtInstWithForwardRefsKHR),
        }
    }

    /// Whether the set is the non-semantic one, which has only ids for operands, refers to nothing
    /// ahead, and has instructions of its own for lines, definitions and builds.
    pub(super) fn is_shader_set(self) -> bool {
        self.set == ExtSet::ShaderDebugInfo
    }

    pub(super) fn language(self) -> SourceLanguage {
        match self.compiler {
            Compiler::Glslang => SourceLanguage::GLSL,
            Compiler::Dxc => SourceLanguage::HLSL,
            Compiler::Clang if self.has_classes => SourceLanguage::OpenCL_CPP,
            Compiler::Clang => SourceLanguage::OpenCL_C,
        }
    }
}
