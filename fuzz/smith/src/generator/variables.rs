//! Local variables, global variables and buffers.

use spvtrip_codec::spec::{Capability, Decoration, LinkageType, MemoryModel, Op, StorageClass};
use spvtrip_codec::{Constant, Declaration, Id, Instruction, Operand, Target, Version};

use super::Generator;
use super::layout::{Laid, Rules};
use super::observe::WORDS;
use super::scope::{Access, Value};
use super::types::{Handling, Ty};
use crate::Feature;

/// A block and how it is bound.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Buffer {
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

    pub(super) fn rules(self) -> Rules {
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

/// Local variables.
impl Generator<'_> {
    /// A variable with no value yet, that only the caller knows of.
    pub(super) fn bare_local(&mut self, pointee: Ty, initializer: Option<Value>) -> Value {
        let (ty, id) = (
            self.pointer(StorageClass::Function, pointee),
            self.builder.id(),
        );
        let operands = [StorageClass::Function.into()]
            .into_iter()
            .chain(initializer.map(Operand::from));
        self.body
            .variables
            .push(Instruction::value(Op::Variable, ty.0, id, operands));
        self.emitted += 1;
        Value::new(id, ty).with(Access::ReadWrite)
    }

    /// A variable that holds `value` from here on, and that only the caller knows of.
    pub(super) fn private_local(&mut self, value: Value) -> Value {
        let variable = self.bare_local(value.ty, None);
        self.effect(Op::Store, operands![variable, value]);
        variable
    }

    /// A variable that has a value from here on, and that later instructions may use.
    pub(super) fn local_variable(&mut self, ty: Ty) -> Value {
        let variable = if self.has_constants(ty) && self.wants(Feature::Initializers, 2) {
            let initializer = self.defined_constant(ty);
            self.bare_local(ty, Some(initializer))
        } else {
            let value = self.value(ty);
            self.private_local(value)
        };
        self.annotate_variable(variable);
        self.keep(variable)
    }
}

/// Global variables.
impl Generator<'_> {
    /// A variable of the entry point's interface, that only the caller knows of.
    pub(super) fn bare_global(
        &mut self,
        storage: StorageClass,
        pointee: Ty,
        initializer: Option<Id>,
    ) -> Value {
        let (ty, id) = (self.pointer(storage, pointee), self.builder.id());
        self.builder.declare(Declaration::Variable {
            id,
            ty: ty.0,
            storage,
            initializer,
        });
        let variable = Value::new(id, ty);
        self.list_in_interface(variable);
        variable
    }

    /// Before 1.4 an entry point lists only its inputs and outputs.
    pub(super) fn list_in_interface(&mut self, variable: Value) {
        let storage = self.types.target(variable.ty).0;
        if self.since(Version::V1_4)
            || matches!(storage, StorageClass::Input | StorageClass::Output)
        {
            self.stage.interface.push(variable.id);
        }
    }

    /// A variable that all the code of the entry point may use from now on.
    pub(super) fn global(
        &mut self,
        storage: StorageClass,
        pointee: Ty,
        initializer: Option<Id>,
        access: Access,
    ) -> Value {
        let variable = self.bare_global(storage, pointee, initializer).with(access);
        self.stage.variables.push(variable);
        self.annotate_variable(variable);
        variable
    }

    /// The variable of a storage class of which an entry point may have only one.
    pub(super) fn sole_global(
        &mut self,
        storage: StorageClass,
        declare: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let known = self
            .stage
            .variables
            .iter()
            .find(|variable| self.types.target(variable.ty).0 == storage);
        known.copied().unwrap_or_else(|| declare(self))
    }

    /// A variable of this type that exists, or else a new one, and whether it is new.
    pub(super) fn shared_global(
        &mut self,
        storage: StorageClass,
        pointee: Ty,
        access: Access,
    ) -> (Value, bool) {
        let ty = self.pointer(storage, pointee);
        match self
            .stage
            .variables
            .iter()
            .find(|variable| variable.ty == ty)
        {
            Some(&variable) => (variable, false),
            None => (self.global(storage, pointee, None, access), true),
        }
    }

    /// A Private variable, or its like in a kernel.
    pub(super) fn program_variable(&mut self) -> Value {
        let ty = if self.has(Feature::AggregateConstants) {
            self.any_type()
        } else {
            self.any_stored_number()
        };
        let (storage, access) = match self.is_kernel() {
            true if self.choices.one_in(3) => (StorageClass::UniformConstant, Access::Read),
            true => (StorageClass::CrossWorkgroup, Access::ReadWrite),
            false => (StorageClass::Private, Access::ReadWrite),
        };
        if self.wants(Feature::Linkage, 4) {
            let variable = self.global(storage, ty, None, access);
            self.link(variable.id, LinkageType::Import);
            return variable;
        }
        let value = self.defined_constant(ty);
        let initializer =
            (self.is_kernel() || self.wants(Feature::Initializers, 2)).then_some(value.id);
        let variable = self.global(storage, ty, initializer, access);
        if initializer.is_none() {
            self.stage
                .prologue
                .push(Instruction::statement(Op::Store, [variable, value]));
        }
        if access == Access::Read && self.wants(Feature::MemoryQualifiers, 2) {
            self.mark(variable, Decoration::Constant);
        }
        if self.wants(Feature::Linkage, 4) {
            self.link(variable.id, LinkageType::Export);
        }
        variable
    }

    /// A kernel's variable whose initializer is the address of another, or of a part of another.
    pub(super) fn address_variable(&mut self) -> Value {
        let storage = StorageClass::CrossWorkgroup;
        let element = self.any_stored_number();
        let ty = if self.has(Feature::AggregateConstants) {
            self.array(element, 3)
        } else {
            element
        };
        let contents = self.defined_constant(ty);
        let mut address = self.global(storage, ty, Some(contents.id), Access::ReadWrite);
        if ty != element && self.wants(Feature::SpecOps, 2) {
            let (ty, operands) = (
                self.pointer(storage, element),
                operands![address, self.uint_constant(0), self.uint_constant(2)],
            );
            address = self.distinct_constant(
                ty,
                Constant::SpecOp {
                    op: Op::InBoundsPtrAccessChain,
                    operands,
                },
            );
        }
        self.global(storage, address.ty, Some(address.id), Access::Read)
    }

    pub(super) fn workgroup_variable(&mut self) -> Value {
        let ty = self.any_type();
        self.global(StorageClass::Workgroup, ty, None, Access::ReadWrite)
    }

    /// An array whose length is a specialization constant.
    pub(super) fn spec_sized_variable(&mut self) -> Value {
        let (element, length) = (self.any_stored_number(), self.choices.between(1, 8));
        let count = self.spec_count(length).id;
        // Whatever it is specialized to, it has a first element.
        let ty = self.distinct_array(element, 1, Some(count), Handling::Sealed);
        let is_shared = self.stage.has_workgroups() && self.has(Feature::WorkgroupMemory);
        self.global(
            if is_shared {
                StorageClass::Workgroup
            } else {
                StorageClass::Private
            },
            ty,
            None,
            Access::ReadWrite,
        )
    }
}

/// Buffers.
impl Generator<'_> {
    pub(super) fn bind(&mut self, variable: Value) {
        let (set, binding) = (u32::from(self.choices.one_in(4)), self.next_serial());
        self.decorate(variable, Decoration::DescriptorSet, operands![set]);
        self.decorate(variable, Decoration::Binding, operands![binding]);
    }

    pub(super) fn any_storage_buffer(&mut self) -> Buffer {
        if self.wants(Feature::BufferBlocks, 2) {
            Buffer::OldStorage
        } else {
            Buffer::Storage
        }
    }

    /// The shader's buffer of results, which is at set 0 and binding 0.
    pub(super) fn results_buffer(&mut self) -> Value {
        // Variable pointers cannot point into the Uniform storage class.
        let kind = if self.has(Feature::VariablePointers) {
            Buffer::Storage
        } else {
            self.any_storage_buffer()
        };
        let uint = self.uint();
        let block = self.block(kind, &[Laid::scalar(uint, 4); WORDS as usize]);
        let variable = self.bare_global(kind.rules().storage, block, None);
        self.decorate(variable, Decoration::DescriptorSet, operands![0]);
        self.decorate(variable, Decoration::Binding, operands![0]);
        self.qualify(variable, block);
        variable
    }

    fn block(&mut self, kind: Buffer, members: &[Laid]) -> Ty {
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
    pub(super) fn any_buffer(&mut self, kind: Buffer) -> Value {
        // Push constants must fit in a small limit.
        let members = self.any_members(
            kind.rules(),
            if kind == Buffer::PushConstant { 0 } else { 2 },
        );
        self.buffer(kind, &members, true)
    }

    /// A buffer with these members, or if it `may_be_many` perhaps an array of them.
    pub(super) fn buffer(&mut self, kind: Buffer, members: &[Laid], may_be_many: bool) -> Value {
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
            _ if self.wants(Feature::MemoryQualifiers, 3) => {
                self.choices.pick(&[Access::Read, Access::Write])
            }
            _ => Access::ReadWrite,
        };
        let variable = self.global(storage, ty, None, access);
        self.bind(variable);
        if kind != Buffer::Uniform {
            self.qualify(variable, block);
        }
        if self.wants(Feature::OpenGl, 3) {
            let packing = self
                .choices
                .pick(&[Decoration::GLSLShared, Decoration::GLSLPacked]);
            self.mark(block, packing);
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
    pub(super) fn maybe_descriptor_array(&mut self, ty: Ty, indexing: Option<Capability>) -> Ty {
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
            Access::Read => Some(Decoration::NonWritable),
            Access::Write => Some(Decoration::NonReadable),
            _ => None,
        };
        match limit {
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
            let aliasing = self
                .choices
                .pick(&[Decoration::Restrict, Decoration::Aliased]);
            return self.mark(variable, aliasing);
        }
        let qualifier = self.choices.pick(&[
            Decoration::Coherent,
            Decoration::Coherent,
            Decoration::Volatile,
        ]);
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
