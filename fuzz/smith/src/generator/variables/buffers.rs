//! Buffers: their blocks, bindings and qualifiers.

use spvtrip_codec::spec::{Capability, Decoration, MemoryModel, StorageClass};
use spvtrip_codec::{Target, Version};

use crate::generator::Generator;
use crate::generator::layout::{Laid, Rules};
use crate::generator::observe::WORDS;
use crate::generator::scope::{Access, Value};
use crate::generator::types::{Handling, Ty};
use crate::{Feature, Term};

/// A block and how it is bound.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::generator) enum Buffer {
    Storage,
    /// A storage buffer as it was written before SPIR-V 1.3.
    OldStorage,
    Uniform,
    PushConstant,
    ShaderRecord,
}

impl Buffer {
    fn indexing(self) -> Option<Capability> {
        Some(match self {
            Self::Uniform => Capability::UniformBufferArrayDynamicIndexing,
            _ => Capability::StorageBufferArrayDynamicIndexing,
        })
    }

    pub(in crate::generator) fn rules(self) -> Rules {
        let storage = match self {
            Self::Storage => StorageClass::StorageBuffer,
            Self::OldStorage | Self::Uniform => StorageClass::Uniform,
            Self::PushConstant => StorageClass::PushConstant,
            Self::ShaderRecord => StorageClass::ShaderRecordBufferKHR,
        };
        Rules {
            storage,
            is_extended: self == Self::Uniform,
        }
    }
}

impl Generator<'_> {
    pub(in crate::generator) fn bind(&mut self, variable: Value) {
        let (set, binding) = (u32::from(self.choices.one_in(4)), self.next_serial());
        self.decorate(variable, Decoration::DescriptorSet, operands![set]);
        self.decorate(variable, Decoration::Binding, operands![binding]);
    }

    pub(in crate::generator) fn any_storage_buffer(&mut self) -> Buffer {
        if self.wants(Feature::BufferBlocks, 2) {
            Buffer::OldStorage
        } else {
            Buffer::Storage
        }
    }

    /// The shader's buffer of results, which is at set 0 and binding 0.
    pub(in crate::generator) fn results_buffer(&mut self) -> Value {
        // Variable pointers cannot point into the Uniform storage class.
        let kind = if self.has(Feature::VariablePointers) {
            Buffer::Storage
        } else {
            self.any_storage_buffer()
        };
        let uint = self.uint();
        let word = Laid::scalar(uint, 4);
        let block = match self.plan.invocations() {
            1 => self.block(kind, &[word; WORDS as usize]),
            // The last word is for atomics of all invocations.
            count => {
                let row = self.lay_out_array(kind.rules(), word, Some(WORDS));
                let rows = self.lay_out_array(kind.rules(), row, Some(count));
                self.block(kind, &[rows, word])
            }
        };
        let variable = self.bare_global(kind.rules().storage, block, None);
        self.decorate(variable, Decoration::DescriptorSet, operands![0]);
        self.decorate(variable, Decoration::Binding, operands![0]);
        self.qualify(variable, block);
        variable
    }

    pub(in crate::generator) fn block(&mut self, kind: Buffer, members: &[Laid]) -> Ty {
        let ty = self.lay_out_struct(kind.rules(), members).ty;
        self.mark(
            ty,
            if kind == Buffer::OldStorage {
                Decoration::BufferBlock
            } else {
                Decoration::Block
            },
        );
        self.annotate_members(ty);
        ty
    }

    /// A buffer with any members.
    pub(in crate::generator) fn any_buffer(&mut self, kind: Buffer) -> Value {
        // Push constants must fit in a small limit.
        let members = self.any_members(
            kind.rules(),
            if kind == Buffer::PushConstant { 0 } else { 2 },
        );
        self.buffer(kind, &members, true)
    }

    /// A buffer with these members, or if it `may_be_many` perhaps an array of them.
    pub(in crate::generator) fn buffer(
        &mut self,
        kind: Buffer,
        members: &[Laid],
        may_be_many: bool,
    ) -> Value {
        let (block, storage) = (self.block(kind, members), kind.rules().storage);
        if matches!(kind, Buffer::PushConstant | Buffer::ShaderRecord) {
            return self.global(storage, block, None, Access::Read);
        }
        let ty = if may_be_many {
            self.maybe_descriptor_array(block, kind.indexing())
        } else {
            block
        };
        let access = match kind {
            Buffer::Uniform => Access::Read,
            _ if self.plan.has_read_only_buffers() => Access::Read,
            _ if self.wants(Feature::MemoryQualifiers, 3) => {
                self.choices.pick(&[Access::Read, Access::Write])
            }
            _ => Access::ReadWrite,
        };
        self.bound_buffer(kind, block, ty, access)
    }

    /// A single storage buffer with these members, that can be read and written.
    pub(in crate::generator) fn writable_buffer(
        &mut self,
        kind: Buffer,
        members: &[Laid],
    ) -> Value {
        let block = self.block(kind, members);
        self.bound_buffer(kind, block, block, Access::ReadWrite)
    }

    /// The variable of `ty`, which is `block` or an array of it.
    fn bound_buffer(&mut self, kind: Buffer, block: Ty, ty: Ty, access: Access) -> Value {
        let variable = self.global(kind.rules().storage, ty, None, access);
        self.bind(variable);
        if kind != Buffer::Uniform {
            self.qualify(variable, block);
        }
        if self.wants(Feature::OpenGl, 3) {
            self.mark_one_of(block, &[Decoration::GLSLShared, Decoration::GLSLPacked]);
        }
        if let Some(counter) = self.results
            && kind == Buffer::Storage
            && self.since(Version::V1_4)
            && self.wants(Feature::IdAnnotations, 2)
        {
            self.decorate(variable, Decoration::CounterBuffer, operands![counter]);
        }
        variable
    }

    /// `ty`, or an array of it that stands for several descriptors. A computed index into that takes
    /// the capability `indexing`.
    pub(in crate::generator) fn maybe_descriptor_array(
        &mut self,
        ty: Ty,
        indexing: Option<Capability>,
    ) -> Ty {
        if !self.wants(Feature::DescriptorArrays, 3) {
            return ty;
        }
        if let Some(capability) = indexing.filter(|_| self.has(Feature::DynamicIndices)) {
            self.need(capability);
        }
        let length = self.choices.between(1, 4);
        let count = if self.wants(Feature::RuntimeArrays, 3) {
            self.need(Capability::RuntimeDescriptorArray);
            None
        } else {
            Some(self.uint_constant(length).id)
        };
        self.distinct_array(ty, length, count, Handling::Sealed)
    }

    /// Adds the memory qualifiers of a storage buffer, to its variable or to the members of its block.
    fn qualify(&mut self, variable: Value, block: Ty) {
        let count = self.types.part_count(block);
        let limit = match variable.access {
            _ if !self.has(Feature::MemoryQualifiers) => None,
            Access::Read => Some(Decoration::NonWritable),
            Access::Write => Some(Decoration::NonReadable),
            _ => None,
        };
        match limit.filter(|&limit| self.choices.takes(Term::of(limit))) {
            Some(limit) if self.choices.one_in(2) => self.mark(variable, limit),
            Some(limit) => {
                (0..count).for_each(|member| self.mark(Target::member(block.0, member), limit))
            }
            None => {}
        }
        if !self.wants(Feature::MemoryQualifiers, 2) {
            return;
        }
        // The Vulkan memory model has memory operands in place of Coherent and Volatile.
        if self.plan.memory_model == MemoryModel::Vulkan || self.choices.one_in(4) {
            return self.mark_one_of(variable, &[Decoration::Restrict, Decoration::Aliased]);
        }
        let qualifiers = [
            Decoration::Coherent,
            Decoration::Coherent,
            Decoration::Volatile,
        ];
        let Some(qualifier) = self.choices.term_among(qualifiers.into_iter(), Term::of) else {
            return;
        };
        match self.choices.below(4) {
            0 => self.mark(Target::member(block.0, 0), qualifier),
            1 => self.mark(Target::member(block.0, count - 1), qualifier),
            2 => {
                (0..count).for_each(|member| self.mark(Target::member(block.0, member), qualifier))
            }
            _ => self.mark(variable, qualifier),
        }
    }
}
