//! The features of extensions, most of which a capability or an execution mode gives away.

use spvtrip_codec::spec::{Capability as C, ExecutionMode as M, ExtSet, Op, StorageClass};
use spvtrip_codec::{Id, Instruction, Type};

use super::Survey;
use crate::Feature as F;

#[rustfmt::skip]
fn of_capability(capability: C) -> Option<F> {
    Some(match capability {
        C::MeshShadingEXT => F::MeshShaders,
        C::RayQueryKHR => F::RayQueries,
        C::RayTracingPositionFetchKHR | C::RayQueryPositionFetchKHR | C::RayCullMaskKHR | C::RayTraversalPrimitiveCullingKHR
            => F::RayExtensions,
        C::CooperativeMatrixKHR => F::CooperativeMatrices,
        C::UntypedPointersKHR => F::UntypedPointers,
        C::WorkgroupMemoryExplicitLayoutKHR => F::WorkgroupLayouts,
        C::StorageInputOutput16 => F::NarrowStorage,
        C::AtomicFloat16AddEXT | C::AtomicFloat32AddEXT | C::AtomicFloat64AddEXT | C::AtomicFloat16MinMaxEXT
        | C::AtomicFloat32MinMaxEXT | C::AtomicFloat64MinMaxEXT
            => F::FloatAtomics,
        C::FloatControls2 => F::FloatControls2,
        C::GroupNonUniformRotateKHR => F::SubgroupRotation,
        C::QuadControlKHR => F::Reconvergence,
        C::GroupUniformArithmeticKHR | C::ArithmeticFenceEXT | C::BitInstructions => F::KernelExtensions,
        C::ShaderClockKHR => F::Clocks,
        C::ReplicatedCompositesEXT => F::ReplicatedComposites,
        C::FragmentBarycentricKHR => F::Barycentrics,
        C::FragmentShadingRateKHR | C::FragmentDensityEXT | C::FragmentFullyCoveredEXT | C::StencilExportEXT
        | C::SampleMaskPostDepthCoverage
            => F::FragmentExtensions,
        C::TileImageColorReadAccessEXT | C::TileImageDepthReadAccessEXT | C::TileImageStencilReadAccessEXT => F::TileImages,
        C::MultiView | C::DeviceGroup | C::ShaderViewportIndexLayerEXT | C::ShaderLayer | C::ShaderViewportIndex => F::Multiview,
        C::VariablePointers | C::VariablePointersStorageBuffer => F::VariablePointers,
        _ => return None,
    })
}

/// The feature of a mode that comes with one.
#[rustfmt::skip]
pub(super) fn of_mode(mode: M) -> Option<F> {
    Some(match mode {
        M::OutputLinesEXT | M::OutputTrianglesEXT | M::OutputPrimitivesEXT => F::MeshShaders,
        M::FPFastMathDefault => F::FloatControls2,
        M::MaximallyReconvergesKHR | M::QuadDerivativesKHR | M::RequireFullQuadsKHR => F::Reconvergence,
        M::DerivativeGroupQuadsKHR | M::DerivativeGroupLinearKHR => F::ComputeDerivatives,
        M::PostDepthCoverage | M::StencilRefReplacingEXT => F::FragmentExtensions,
        _ if (M::DenormPreserve..=M::RoundingModeRTZ).contains(&mode) => F::FloatControls,
        _ if (M::PixelInterlockOrderedEXT..=M::ShadingRateInterlockUnorderedEXT).contains(&mode) => F::Interlocks,
        _ if (M::NonCoherentColorAttachmentReadEXT..=M::NonCoherentStencilAttachmentReadEXT).contains(&mode) => F::TileImages,
        _ => return None,
    })
}

impl Survey<'_> {
    pub(super) fn extensions(&mut self) {
        for &capability in &self.module.capabilities {
            self.add(of_capability(capability));
        }
        let is_amd = |set| {
            matches!(
                set,
                ExtSet::AmdGcnShader | ExtSet::AmdShaderBallot | ExtSet::AmdTrinaryMinMax
            )
        };
        let mut sets = self.module.imports.iter().filter_map(|import| import.set());
        self.note(F::AmdExtensions, sets.any(is_amd));
    }

    /// The feature of an 8- or 16-bit type: `full` with the capability to compute with it.
    pub(super) fn of_narrow(&self, capability: C, full: F) -> F {
        match self.is_kernel || self.module.capabilities.contains(&capability) {
            true => full,
            false => F::NarrowStorage,
        }
    }

    /// The feature of an instruction whose opcode is another feature's too.
    pub(super) fn of_borrowed(&self, instruction: &Instruction) -> Option<F> {
        let op = instruction.op;
        let result = instruction.ty.and_then(|ty| self.ty(ty));
        let first = instruction.id_at(0).and_then(|value| self.type_of(value));
        let of_type = |ty: Option<&Type>| match self.scalar(ty)? {
            Type::Other {
                op: Op::TypeCooperativeMatrixKHR,
                ..
            } => Some(F::CooperativeMatrices),
            Type::Pointer { .. } if op == Op::Bitcast && !self.is_kernel => Some(F::PlainAddresses),
            _ => None,
        };
        let has_groups = || {
            let mut modes = self.module.modes.iter();
            modes.any(|it| of_mode(it.mode) == Some(F::ComputeDerivatives))
        };
        of_type(result).or(of_type(first)).or(match op {
            Op::PtrAccessChain | Op::PtrDiff if !self.is_kernel => Some(F::PointerSteps),
            Op::ConvertUToAccelerationStructureKHR => Some(F::RayExtensions),
            Op::TraceRayKHR => Some(F::RayTracing),
            _ if (Op::DPdx..=Op::FwidthCoarse).contains(&op) => Some(match has_groups() {
                true => F::ComputeDerivatives,
                false => F::Derivatives,
            }),
            _ => None,
        })
    }

    fn is_image_or_sampler(&self, ty: Id) -> bool {
        matches!(
            self.ty(ty),
            Some(Type::Image(_) | Type::Sampler | Type::SampledImage { .. })
        )
    }

    /// Whether a shader's parameter of this type is, or points to, an image or a sampler.
    pub(super) fn is_opaque_parameter(&self, ty: Id) -> bool {
        let held = match self.ty(ty) {
            Some(&Type::Pointer { pointee, .. }) => pointee,
            _ => ty,
        };
        !self.is_kernel && self.is_image_or_sampler(held)
    }

    /// The feature that a type has for the way in which it holds or points to another.
    pub(super) fn of_nesting(&self, ty: &Type) -> Option<F> {
        let is_array_of_them = |ty: Id| matches!(self.ty(ty), Some(&Type::Array { element, .. }) if self.is_image_or_sampler(element));
        match ty {
            &Type::Array { element, .. } if is_array_of_them(element) => Some(F::NestedDescriptors),
            Type::Struct { members } if !self.is_kernel => (members.iter())
                .any(|&it| self.is_image_or_sampler(it) || is_array_of_them(it))
                .then_some(F::NestedDescriptors),
            _ => None,
        }
    }

    /// Whether `ty` is a buffer address of something other than a block.
    pub(super) fn is_plain_address(&self, ty: Option<&Type>) -> bool {
        matches!(ty, Some(&Type::Pointer { storage: StorageClass::PhysicalStorageBuffer, pointee })
            if !matches!(self.ty(pointee), Some(Type::Struct { .. })))
    }
}
