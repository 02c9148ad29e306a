//! Local and global variables.

mod buffers;

use spvtrip_codec::spec::{Decoration, LinkageType, Op, StorageClass};
use spvtrip_codec::{Constant, Declaration, Id, Instruction, Operand, Target, Version};

pub(super) use self::buffers::Buffer;
use super::Generator;
use super::scope::{Access, Value};
use super::types::{Handling, Ty};
use crate::{Feature, Term};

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
        self.list_in_interface(id, storage);
        Value::new(id, ty)
    }

    /// Before 1.4 an entry point lists only its inputs and outputs.
    pub(super) fn list_in_interface(&mut self, variable: Id, storage: StorageClass) {
        if self.since(Version::V1_4)
            || matches!(storage, StorageClass::Input | StorageClass::Output)
        {
            self.stage.interface.push(variable);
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
            let linkage = self.choices.pick(&[
                LinkageType::Export,
                LinkageType::Export,
                LinkageType::LinkOnceODR,
            ]);
            self.link(variable.id, linkage);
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
        // Vulkan allows no other initializer than a null (VK_KHR_zero_initialize_workgroup_memory).
        let can_be_null = !self.is_kernel()
            && self.has(Feature::NullComposites)
            && self.types.part_count(ty) > 0
            && self.has_constants(ty);
        let initializer = (can_be_null && self.wants(Feature::Initializers, 2))
            .then(|| self.declare_constant(ty, Constant::Null).id);
        self.global(StorageClass::Workgroup, ty, initializer, Access::ReadWrite)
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

impl Generator<'_> {
    /// Adds one of `decorations`, which have no parameters, unless all are avoided.
    pub(super) fn mark_one_of(&mut self, target: impl Into<Target>, decorations: &[Decoration]) {
        if let Some(decoration) = self
            .choices
            .term_among(decorations.iter().copied(), Term::of)
        {
            self.mark(target, decoration);
        }
    }
}
