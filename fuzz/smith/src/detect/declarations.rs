//! The features that show outside functions.

use rustc_hash::FxHashSet;
use spvtrip_codec::spec::{
    AddressingModel, BuiltIn, Capability, Decoration, Dim, ExecutionMode, ExecutionModel, ExtSet,
    MemoryModel, Op, StorageClass,
};
use spvtrip_codec::{Constant, DebugInfo, Declaration, Id, Number, Target, Type};

use super::Survey;
use super::extensions::of_mode;
use crate::Feature as F;

/// A mesh shader has one of these.
const INDICES: [BuiltIn; 3] = [
    BuiltIn::PrimitivePointIndicesEXT,
    BuiltIn::PrimitiveLineIndicesEXT,
    BuiltIn::PrimitiveTriangleIndicesEXT,
];

impl Survey<'_> {
    pub(super) fn settings(&mut self) {
        use {ExecutionMode as M, ExecutionModel as E};
        let module = self.module;
        self.note(F::Kernels, self.is_kernel);
        self.add(match module.version.minor {
            ..=2 => Some(F::OldVersions),
            3 => None,
            4 => Some(F::Version14),
            5 => Some(F::Version15),
            _ => Some(F::Version16),
        });
        self.note(
            F::Physical32,
            module.addressing == AddressingModel::Physical32,
        );
        self.note(
            F::BufferAddresses,
            module.addressing == AddressingModel::PhysicalStorageBuffer64,
        );
        self.note(
            F::VulkanMemoryModel,
            module.memory_model == MemoryModel::Vulkan,
        );
        self.note(
            F::SimpleMemoryModel,
            module.memory_model == MemoryModel::Simple,
        );
        self.note(F::SeveralEntryPoints, module.entry_points.len() > 1);
        for import in &module.imports {
            self.add(match import.set() {
                Some(ExtSet::ShaderDebugInfo) => Some(F::ShaderDebugInfo),
                Some(ExtSet::OpenClDebugInfo) => Some(F::OpenClDebugInfo),
                _ => import.is_non_semantic().then_some(F::NonSemantic),
            });
        }
        let has_sources = module
            .debug
            .iter()
            .any(|info| !matches!(info, DebugInfo::String { .. }));
        self.note(F::DebugInfo, has_sources || !module.processes.is_empty());
        for entry in &module.entry_points {
            self.add(match entry.model {
                E::Vertex => Some(F::Vertex),
                E::Fragment => Some(F::Fragment),
                E::Geometry => Some(F::Geometry),
                E::TessellationControl | E::TessellationEvaluation => Some(F::Tessellation),
                model => (E::RayGenerationKHR..=E::CallableKHR)
                    .contains(&model)
                    .then_some(F::RayTracing),
            });
        }
        for mode in &module.modes {
            if let Some(feature) = of_mode(mode.mode) {
                self.found |= feature;
                continue;
            }
            self.note(F::IdAnnotations, mode.by_id);
            self.add(match mode.mode {
                _ if mode.by_id => None,
                M::LocalSize if !self.is_kernel => None,
                M::OriginLowerLeft | M::PixelCenterInteger => Some(F::OpenGl),
                M::Xfb => Some(F::InterfaceLayouts),
                // Post-depth coverage needs it.
                M::EarlyFragmentTests
                    if module
                        .modes
                        .iter()
                        .any(|it| it.mode == M::PostDepthCoverage) =>
                {
                    None
                }
                M::OriginUpperLeft | M::DepthReplacing => None,
                mode if (M::Invocations..=M::VertexOrderCcw).contains(&mode)
                    || (M::InputPoints..=M::OutputTriangleStrip).contains(&mode) =>
                {
                    None
                }
                _ => Some(F::ExecutionModes),
            });
        }
    }

    fn is_block(&self, id: Id) -> bool {
        [Decoration::Block, Decoration::BufferBlock]
            .into_iter()
            .any(|decoration| self.module.decorations.has(id, decoration))
    }

    pub(super) fn globals(&mut self) {
        let (mut types, mut buffers) = (FxHashSet::default(), 0);
        for global in &self.module.globals {
            match &global.declaration {
                Declaration::Type { id, ty } => {
                    self.add(self.of_type(*id, ty));
                    self.add(self.of_nesting(ty));
                    if let Type::Struct { members } = ty {
                        let is_laid_out = self
                            .module
                            .decorations
                            .has(Target::member(*id, 0), Decoration::Offset);
                        self.note(
                            F::TwinTypes,
                            !is_laid_out && !self.is_block(*id) && !types.insert(ty),
                        );
                        self.note(F::LooseLayouts, is_laid_out && self.is_loose(*id, members));
                    }
                    self.note(
                        F::TwinTypes,
                        matches!(ty, Type::Pointer { .. })
                            && !self.module.decorations.has(*id, Decoration::ArrayStride)
                            && !types.insert(ty),
                    );
                    self.note(F::SignedInts, matches!(ty, Type::Int { signed: true, .. }));
                    self.note(F::RuntimeArrays, matches!(ty, Type::RuntimeArray { .. }));
                    if let Type::Image(image) = ty
                        && image.dim != Dim::TileImageDataEXT
                    {
                        self.note(
                            F::ImageShapes,
                            image.dim != Dim::Dim2D || image.arrayed + image.multisampled > 0,
                        );
                    }
                }
                Declaration::ForwardPointer { .. } => self.note(F::ForwardPointers, self.is_kernel),
                Declaration::Constant { ty, value, .. } => {
                    let is_aggregate = matches!(
                        self.ty(*ty),
                        Some(Type::Array { .. } | Type::Struct { .. } | Type::Matrix { .. })
                    );
                    self.note(F::AggregateConstants, is_aggregate);
                    self.add(self.of_constant(*ty, value));
                }
                Declaration::Variable {
                    ty,
                    storage,
                    initializer,
                    ..
                } => {
                    let feature = self.of_variable(*ty, *storage);
                    buffers += u32::from(feature == Some(F::Buffers));
                    self.add(feature.filter(|&feature| feature != F::Buffers || buffers > 1));
                    self.note(F::Initializers, initializer.is_some() && !self.is_kernel);
                }
                Declaration::Other { .. } => {}
            }
        }
    }

    /// Whether a member starts after a later one, or after a gap that follows scalars or vectors.
    fn is_loose(&self, id: Id, members: &[Id]) -> bool {
        let offset = |index: usize| {
            self.module
                .decorations
                .word(Target::member(id, index as u32), Decoration::Offset)
                .unwrap_or(0)
        };
        let size = |ty: Id| {
            let lanes = match self.ty(ty)? {
                Type::Vector { count, .. } => *count,
                _ => 1,
            };
            match self.scalar(self.ty(ty))? {
                Type::Int { width, .. } | Type::Float { width, .. } => {
                    Some((width / 8).saturating_mul(lanes.min(16).next_power_of_two()))
                }
                _ => None,
            }
        };
        let has_gap = |index: usize| {
            let sizes = size(members[index - 1]).zip(size(members[index]));
            let distance = offset(index).checked_sub(offset(index - 1));
            distance.is_none_or(|distance| {
                sizes.is_some_and(|(before, own)| distance >= before.saturating_add(own))
            })
        };
        offset(0) > 0 || (1..members.len()).any(has_gap)
    }

    fn of_type(&self, id: Id, ty: &Type) -> Option<F> {
        Some(match *ty {
            Type::Int { width: 8, .. } => self.of_narrow(Capability::Int8, F::Int8),
            Type::Int { width: 16, .. } => self.of_narrow(Capability::Int16, F::Int16),
            Type::Int { width: 64, .. } => F::Int64,
            Type::Float { width: 8, .. } => F::Float8,
            Type::Float {
                encoding: Some(_), ..
            } => F::BFloat16,
            Type::Float { width: 16, .. } => self.of_narrow(Capability::Float16, F::Float16),
            Type::Float { width: 64, .. } => F::Float64,
            Type::Float { .. } => F::Floats,
            Type::Vector { count: 5.., .. } => F::LongVectors,
            Type::Vector { .. } => F::Vectors,
            Type::Matrix { .. } => F::Matrices,
            Type::Array { element, .. } | Type::RuntimeArray { element }
                if self.is_descriptor(element) =>
            {
                F::DescriptorArrays
            }
            Type::Array { length, .. } => match self.globals.get(length) {
                Some(Declaration::Constant {
                    value: Constant::Number(_),
                    ..
                }) => F::Arrays,
                _ => F::SpecLengths,
            },
            Type::Struct { .. } if !self.is_block(id) => F::Structs,
            Type::Pointer {
                storage: StorageClass::Generic,
                ..
            } => F::GenericPointers,
            Type::Other {
                op: Op::TypeOpaque, ..
            } => F::PointerCasts,
            _ => return None,
        })
    }

    fn is_descriptor(&self, ty: Id) -> bool {
        let is_buffer = self.is_block(ty)
            && self
                .module
                .decorations
                .has(Target::member(ty, 0), Decoration::Offset);
        is_buffer
            || matches!(
                self.ty(ty),
                Some(
                    Type::Image(_) | Type::Sampler | Type::SampledImage { .. } | Type::Other { .. }
                )
            )
    }

    fn of_constant(&self, ty: Id, value: &Constant) -> Option<F> {
        Some(match (value, self.ty(ty)?) {
            (Constant::Null, Type::Bool | Type::Int { .. } | Type::Float { .. }) => F::NullScalars,
            (Constant::Null, Type::Pointer { .. } | Type::Other { .. }) => return None,
            (Constant::Null, _) => F::NullComposites,
            (Constant::Undef, _) => F::Undef,
            (Constant::SpecBool(_) | Constant::SpecNumber(_), _) => F::SpecConstants,
            (Constant::SpecComposite(_), _) => F::SpecComposites,
            (Constant::SpecOp { .. }, _) => F::SpecOps,
            (
                Constant::Number(number),
                &Type::Float {
                    width,
                    encoding: None,
                },
            ) if is_edge(number, width) => F::EdgeLiterals,
            _ => return None,
        })
    }

    fn of_variable(&self, pointer: Id, storage: StorageClass) -> Option<F> {
        use StorageClass as S;
        let &Type::Pointer { pointee, .. } = self.ty(pointer)? else {
            return None;
        };
        let element = match self.ty(pointee) {
            Some(&Type::Array { element, .. } | &Type::RuntimeArray { element }) => element,
            _ => pointee,
        };
        Some(match storage {
            S::Private | S::CrossWorkgroup => F::GlobalVariables,
            S::UniformConstant if self.is_kernel => F::GlobalVariables,
            S::Workgroup if self.is_block(pointee) => F::WorkgroupLayouts,
            S::Workgroup => F::WorkgroupMemory,
            S::Uniform if self.module.decorations.has(element, Decoration::Block) => {
                F::UniformBuffers
            }
            S::Uniform | S::StorageBuffer => F::Buffers,
            S::PushConstant => F::PushConstants,
            S::AtomicCounter => F::OpenGl,
            S::Input | S::Output if self.is_block(element) => F::InterfaceBlocks,
            _ => return None,
        })
    }

    pub(super) fn decorations(&mut self) {
        use Decoration as D;
        for (target, annotation) in self.module.decorations.entries() {
            let is_built_in =
                |built_in: BuiltIn| annotation.operands.first() == Some(&built_in.into());
            self.add(Some(match annotation.decoration {
                D::BuiltIn if is_built_in(BuiltIn::WorkgroupSize) && !self.is_kernel => {
                    F::WorkgroupSize
                }
                D::BuiltIn if INDICES.into_iter().any(is_built_in) => F::MeshShaders,
                // Vulkan demands it of some.
                D::Volatile if self.module.decorations.has(*target, D::BuiltIn) => continue,
                D::FPFastMathMode if !self.is_kernel => F::FloatControls2,
                D::BuiltIn if !is_built_in(BuiltIn::Position) && target.member.is_none() => {
                    F::BuiltIns
                }
                D::BufferBlock => F::BufferBlocks,
                D::RowMajor => F::RowMajor,
                D::RelaxedPrecision => F::RelaxedPrecision,
                D::LinkageAttributes => F::Linkage,
                D::UserSemantic => F::UserSemantics,
                D::GLSLShared | D::GLSLPacked => F::OpenGl,
                D::Centroid | D::Sample | D::NoPerspective => F::Interpolation,
                D::Component | D::Index | D::Invariant => F::InterfaceLayouts,
                D::Coherent
                | D::Volatile
                | D::Restrict
                | D::Aliased
                | D::NonWritable
                | D::NonReadable => F::MemoryQualifiers,
                D::CPacked | D::FuncParamAttr | D::Alignment | D::MaxByteOffset => {
                    F::KernelAttributes
                }
                D::UniformId | D::AlignmentId | D::MaxByteOffsetId | D::CounterBuffer => {
                    F::IdAnnotations
                }
                D::NoContraction | D::NoSignedWrap | D::NoUnsignedWrap | D::Uniform => {
                    F::ValueDecorations
                }
                D::FPFastMathMode | D::FPRoundingMode | D::SaturatedConversion => {
                    F::ValueDecorations
                }
                _ => continue,
            }));
        }
    }

    pub(super) fn names(&mut self) {
        let is_plain = |name: &[u8]| {
            name.first().is_some_and(u8::is_ascii_alphabetic)
                && name.iter().all(u8::is_ascii_alphanumeric)
        };
        let entries = &self.module.entry_points;
        let mut seen = FxHashSet::default();
        for (target, name) in self.module.names.entries() {
            self.note(
                F::Names,
                !entries
                    .iter()
                    .any(|entry| entry.function == target.id && entry.name == *name),
            );
            self.note(F::OddNames, !is_plain(name.as_bytes()));
            // Members of different structs are in different scopes.
            self.note(
                F::EqualNames,
                !seen.insert((target.member.map(|_| target.id), name)),
            );
        }
        for entry in entries {
            self.note(
                F::OddNames,
                self.module
                    .names
                    .of(entry.function)
                    .all(|name| *name != entry.name),
            );
        }
    }
}

/// Whether a float is infinite, not a number, denormal or negative zero.
fn is_edge(number: &Number, width: u32) -> bool {
    let exponent: u64 = match width {
        16 => 0x7C00,
        32 => 0x7F80_0000,
        _ => 0x7FF << 52,
    };
    let bits = number.bits();
    bits != 0 && (bits & exponent == 0 || bits & exponent == exponent)
}
