//! Pointers into memory, and loads and stores through them.

use spvtrip_codec::spec::{MemoryAccess, MemoryModel, Op, Scope, StorageClass};
use spvtrip_codec::{Operand, Operands, Version};

use super::Generator;
use super::scope::{Access, Value};
use super::types::{Handling, Shape, Ty, U32};
use crate::Feature;

impl Generator<'_> {
    /// A pointer that allows `wanted`: to a variable or into one.
    pub(super) fn any_pointer(&mut self, wanted: Access) -> Value {
        let near = self.find(|_, value| value.access.allows(wanted));
        let globals = self
            .stage
            .variables
            .iter()
            .rev()
            .take(16)
            .filter(|value| value.access.allows(wanted));
        let global = self.choices.among(globals).copied();
        match self.choices.below(5) {
            0 | 1 => near.or(global),
            2 | 3 => global.or(near),
            _ => None,
        }
        .unwrap_or_else(|| {
            let word = self.scratch_word();
            self.keep(word)
        })
    }

    /// A pointer to all or part of what `base` points to, that can be loaded or stored whole.
    pub(super) fn descend(&mut self, base: Value) -> Value {
        let (storage, mut ty) = self.types.target(base.ty);
        let mut operands = operands![base];
        loop {
            let (info, count) = (self.types.info(ty), self.types.part_count(ty));
            let is_struct = matches!(info.shape, Shape::Struct { .. });
            let must =
                info.handling == Handling::Sealed || is_struct && !self.has(Feature::Structs);
            let odds = if matches!(info.shape, Shape::Number(..)) {
                2
            } else {
                4
            };
            if count == 0 || !must && self.choices.one_in(odds) {
                break;
            }
            // A front end that has no chains of several steps makes one for each.
            if operands.len() > 1 && self.choices.one_in(6) {
                operands = operands![self.chain(storage, ty, operands)];
            }
            ty = self.index_into(ty, &mut operands);
        }
        if operands.len() == 1 {
            return base;
        }
        self.chain(storage, ty, operands).with(base.access)
    }

    /// An access chain with these operands, which lead to a `ty`.
    fn chain(&mut self, storage: StorageClass, ty: Ty, operands: Operands) -> Value {
        let in_bounds = if self.is_kernel() {
            !self.choices.one_in(4)
        } else {
            self.wants(Feature::InBounds, 2)
        };
        let op = if in_bounds {
            Op::InBoundsAccessChain
        } else {
            Op::AccessChain
        };
        let ty = self.pointer_or_twin(storage, ty);
        let pointer = self.op(op, ty, operands);
        match self.wants(Feature::Copies, 8) && self.choices.takes(Op::CopyObject) {
            true => self.op(Op::CopyObject, ty, operands![pointer]),
            false => pointer,
        }
    }

    /// A pointer to a scalar within what `base` points to.
    pub(super) fn descend_to_scalar(&mut self, base: Value) -> Value {
        let (storage, ty) = self.types.target(base.ty);
        let mut operands = operands![base];
        let scalar = self.index_down(ty, &mut operands, |_| false);
        if operands.len() == 1 {
            return base;
        }
        let ty = self.pointer(storage, scalar);
        self.op(Op::AccessChain, ty, operands).with(base.access)
    }

    /// Appends the indices of an access chain into `ty`, down to a part that has none or whose
    /// shape `is_enough`, and gives the type of that part.
    pub(super) fn index_down(
        &mut self,
        mut ty: Ty,
        indices: &mut Operands,
        is_enough: fn(Shape) -> bool,
    ) -> Ty {
        while self.types.part_count(ty) > 0 && !is_enough(self.types.shape(ty)) {
            ty = self.index_into(ty, indices);
        }
        ty
    }

    /// Appends the index of some part of the composite `ty`, and gives the type of that part.
    fn index_into(&mut self, ty: Ty, indices: &mut Operands) -> Ty {
        let count = self.types.part_count(ty);
        let number = self.choices.below(count.min(128));
        let is_struct = matches!(self.types.shape(ty), Shape::Struct { .. });
        // An index may be any integer, but a member's has 32 bits.
        let scalar = match self.choices.one_in(3) {
            true => self.any_scalar(|it| it.is_int() && (it.width() == 32 || !is_struct)),
            false => U32,
        };
        let index_type = self.number(scalar, 1);
        let index = if is_struct || count == 1 || !self.wants(Feature::DynamicIndices, 3) {
            self.splat(index_type, number.into())
        } else {
            let value = self.computed(index_type);
            // Every index is taken as signed, and must fit the narrowest.
            self.masked(value, (1 << count.ilog2().min(7)) - 1)
        };
        indices.push(index.into());
        self.types.part(ty, number)
    }

    /// The constant `index`, or some computed index below `count`.
    pub(super) fn index(&mut self, index: u32, count: u32) -> Value {
        if count == 1 || !self.wants(Feature::DynamicIndices, 3) {
            return self.uint_constant(index);
        }
        let uint = self.uint();
        let value = self.computed(uint);
        self.masked(value, (1 << count.ilog2()) - 1)
    }

    /// Appends the literal indices of a part of `ty` up to `depth` levels down, and gives its type.
    pub(super) fn walk(&mut self, mut ty: Ty, depth: u32, path: &mut Operands) -> Ty {
        for _ in 0..depth {
            let count = self.types.part_count(ty);
            if count == 0 {
                break;
            }
            let index = self.choices.below(count);
            path.push(index.into());
            ty = self.types.part(ty, index);
        }
        ty
    }

    pub(super) fn load(&mut self, pointer: Value) -> Value {
        let mut operands = operands![pointer];
        operands.extend(self.memory_operands(pointer, Access::Read));
        let ty = self.types.target(pointer.ty).1;
        let value = self.op(Op::Load, ty, operands);
        // Any pointer that is kept in memory may be followed.
        if matches!(self.types.shape(ty), Shape::Pointer(..)) {
            value.with(Access::ReadWrite)
        } else {
            value
        }
    }

    pub(super) fn store(&mut self, pointer: Value, value: Value) {
        let mut operands = operands![pointer, value];
        operands.extend(self.memory_operands(pointer, Access::Write));
        self.effect(Op::Store, operands);
    }

    pub(super) fn read_from(&mut self, base: Value) {
        let place = self.descend(base);
        let value = self.load(place);
        self.keep(value);
    }

    pub(super) fn write_to(&mut self, base: Value) {
        let mut place = self.descend(base);
        // With neither, there is no way to make a value of a type that has a layout.
        let can_make = self.has(Feature::Constructs) || self.has(Feature::AggregateConstants);
        while !can_make
            && self.types.info(self.types.target(place.ty).1).handling == Handling::LaidOut
        {
            place = self.descend(place);
        }
        let value = self.value(self.types.target(place.ty).1);
        self.store(place, value);
    }

    /// Loads or stores through `base`, as it allows.
    pub(super) fn touch(&mut self, base: Value) {
        match base.access {
            Access::Write => self.write_to(base),
            Access::ReadWrite if self.choices.one_in(2) => self.write_to(base),
            _ => self.read_from(base),
        }
    }

    /// The mask and parameters of an access, or nothing if it needs none.
    pub(super) fn memory_operands(&mut self, pointer: Value, direction: Access) -> Operands {
        use StorageClass as S;
        let (storage, pointee) = self.types.target(pointer.ty);
        let is_varied = self.wants(Feature::MemoryOperands, 3);
        let bits = if is_varied { self.choices.below(8) } else { 0 };
        let mut mask = MemoryAccess(bits);
        if storage == S::PhysicalStorageBuffer {
            mask |= MemoryAccess::Aligned;
        }
        let mut parameters = Operands::new();
        if mask.contains(MemoryAccess::Aligned) {
            parameters.push(Operand::Literal(self.types.info(pointee).alignment.into()));
        }
        let is_shared = matches!(
            storage,
            S::Uniform | S::StorageBuffer | S::Workgroup | S::PhysicalStorageBuffer
        );
        if is_shared
            && self.plan.memory_model == MemoryModel::Vulkan
            && self.wants(Feature::VulkanMemoryModel, 3)
        {
            mask |= MemoryAccess::NonPrivatePointer;
            if !self.choices.one_in(4) {
                mask |= match direction {
                    Access::Write => MemoryAccess::MakePointerAvailable,
                    _ => MemoryAccess::MakePointerVisible,
                };
                parameters.push(self.memory_scope().into());
            }
        }
        if is_varied || mask != MemoryAccess::None {
            parameters.insert(0, mask.into());
        }
        parameters
    }

    /// A memory scope that the stage and the memory model allow.
    pub(super) fn memory_scope(&mut self) -> Value {
        // Under the Vulkan memory model, Device takes a capability of its own.
        let wide = if self.plan.memory_model == MemoryModel::Vulkan {
            Scope::QueueFamily
        } else {
            Scope::Device
        };
        let scope = match self.choices.below(4) {
            2 if self.stage.has_workgroups() => Scope::Workgroup,
            3 if self.is_kernel() => Scope::CrossDevice,
            3 if self.since(Version::V1_3) && self.has(Feature::Subgroups) => Scope::Subgroup,
            _ => wide,
        };
        self.uint_constant(scope.0)
    }
}
