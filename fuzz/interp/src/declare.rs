//! Sets an invocation up: types, constants, global variables, built-ins and a kernel's arguments.

use spvtrip_codec::spec::{
    AddressingModel, BuiltIn, Decoration, ExecutionMode, ExecutionModel, StorageClass,
};
use spvtrip_codec::{
    Constant, Declaration, EntryPoint, Id, InstructionRef, Module, Operand, Param, Type,
};

use crate::machine::Machine;
use crate::memory::Memory;
use crate::ops::address::has_unclear_restrict;
use crate::precision::relaxed_ids;
use crate::types::{Kind, Pointee, Types};
use crate::value::{Cells, Trust};
use crate::{Inputs, Slot, Stop};

/// The least room for what has no fixed size: a runtime array, or what a kernel's argument points to.
const OPEN_BYTES: u64 = 1024;
const OPEN_ELEMENTS: u64 = 8;

/// The largest slot whose size is reported.
const MAX_SLOT_BYTES: u64 = 1 << 22;

impl<'m> Machine<'m> {
    pub(crate) fn new(
        module: &'m Module,
        entry: &EntryPoint,
        inputs: &'m Inputs,
    ) -> Result<Self, Stop> {
        if !matches!(
            entry.model,
            ExecutionModel::GLCompute | ExecutionModel::Kernel
        ) {
            return Err(Stop::Unsupported(format!("the {} stage", entry.model)));
        }
        let mut machine = Self {
            module,
            inputs,
            is_kernel: entry.model == ExecutionModel::Kernel,
            types: Types::new(if module.addressing == AddressingModel::Physical32 {
                32
            } else {
                64
            }),
            memory: Memory::default(),
            device: Default::default(),
            values: Default::default(),
            obstacles: Default::default(),
            bound: Default::default(),
            sizes: Default::default(),
            locals: Vec::new(),
            promises: Default::default(),
            relaxed: relaxed_ids(module),
            steps: 0,
            lapse: None,
        };
        machine.device.distrusts_addresses = has_unclear_restrict(module);
        machine.values.reserve(module.size_hint());
        for (&slot, bytes) in &inputs.buffers {
            machine.bound.insert(slot, machine.memory.upload(bytes));
        }
        let declarations = module.globals.iter().map(|global| &global.declaration);
        // A built-in may depend on a constant that is declared after it.
        let (built_ins, others): (Vec<_>, Vec<_>) = declarations.partition(|d| {
            matches!(
                d,
                Declaration::Variable {
                    storage: StorageClass::Input,
                    ..
                }
            )
        });
        for declaration in others.into_iter().chain(built_ins) {
            if let Err(obstacle) = machine.declare(declaration, entry.function) {
                machine.spend(0)?;
                machine
                    .obstacles
                    .extend(declaration.id().map(|id| (id, obstacle)));
            }
        }
        machine.promises.globals = inputs.buffers.len()..machine.memory.object_count();
        let function = module
            .functions
            .iter()
            .find(|function| function.id == entry.function);
        for (index, param) in (0..).zip(&function.ok_or_else(Stop::malformed)?.params) {
            if let Err(obstacle) = machine.argument(Slot::Argument(index), param) {
                machine.obstacles.insert(param.id, obstacle);
            }
        }
        Ok(machine)
    }

    fn declare(&mut self, declaration: &Declaration, entry: Id) -> Result<(), Stop> {
        let (id, ty, cells) = match *declaration {
            Declaration::Type { id, ref ty } => {
                let length = match ty {
                    Type::Array { length, .. } => Some(self.number(*length)?),
                    _ => None,
                };
                self.types.declare(id, ty, length, &self.module.decorations);
                return Ok(());
            }
            Declaration::ForwardPointer { pointer, storage } => {
                self.types.announce(pointer, storage);
                return Ok(());
            }
            Declaration::Constant { id, ty, ref value } => (id, ty, self.constant(id, ty, value)?),
            Declaration::Variable {
                id,
                ty,
                storage,
                initializer,
            } => {
                let mut place =
                    self.global(id, self.types.pointee(ty)?, storage, initializer, entry)?;
                let has = |decoration| self.module.decorations.has(id, decoration);
                place.is_writable &= !has(Decoration::NonWritable) && !has(Decoration::Constant);
                place.origin = self.origin_of_variable(id);
                (id, ty, self.pointer(ty, place)?)
            }
            Declaration::Other { op, .. } => return Err(Stop::unsupported(op)),
        };
        self.define(id, ty, cells)
    }

    fn number(&self, constant: Id) -> Result<u64, Stop> {
        Ok(self.value(constant)?.scalar()?.decides("a size")?.bits)
    }

    fn constant(&mut self, id: Id, ty: Id, value: &Constant) -> Result<Cells, Stop> {
        let specialized = self.module.decorations.word(id, Decoration::SpecId);
        let specialized =
            specialized.and_then(|spec_id| self.inputs.specialization.get(&spec_id).copied());
        let bits = match value {
            Constant::Bool(truth) => u64::from(*truth),
            Constant::SpecBool(truth) => specialized.map_or(*truth, |bits| bits != 0).into(),
            Constant::Number(number) => number.bits(),
            Constant::SpecNumber(number) => specialized.unwrap_or(number.bits()),
            Constant::Null => return self.blank(ty, Trust::Known),
            Constant::Undef => return self.blank(ty, Trust::Undefined),
            Constant::Composite(parts) | Constant::SpecComposite(parts) => {
                return self.construct(ty, parts.iter().copied());
            }
            Constant::SpecOp { op, operands } => {
                let cells = self.execute(InstructionRef {
                    op: *op,
                    ty: Some(ty),
                    id: Some(id),
                    operands,
                })?;
                return cells.ok_or_else(Stop::malformed);
            }
        };
        Ok(Cells::from_iter(
            self.types
                .get(ty)?
                .leaf
                .map(|scalar| scalar.known(bits.into())),
        ))
    }

    fn global(
        &mut self,
        id: Id,
        pointee: Id,
        storage: StorageClass,
        initializer: Option<Id>,
        entry: Id,
    ) -> Result<Pointee, Stop> {
        let decorations = &self.module.decorations;
        let is_block = decorations.has(pointee, Decoration::Block);
        let is_old_buffer = decorations.has(pointee, Decoration::BufferBlock);
        let linkage = decorations.find(id, Decoration::LinkageAttributes);
        match storage {
            StorageClass::StorageBuffer | StorageClass::Uniform if is_block || is_old_buffer => {
                let binding = decorations
                    .word(id, Decoration::DescriptorSet)
                    .zip(decorations.word(id, Decoration::Binding));
                let (set, binding) =
                    binding.ok_or_else(|| Stop::unsupported("a buffer without a binding"))?;
                let slot = Slot::Buffer { set, binding };
                if self.sizes.contains_key(&slot) && !decorations.has(id, Decoration::Aliased) {
                    self.lapse(format_args!("two variables share {slot}"));
                }
                let place = self.bind(slot, self.block_size(pointee)?, true)?;
                Ok(Pointee {
                    is_writable: storage == StorageClass::StorageBuffer || is_old_buffer,
                    ..place
                })
            }
            StorageClass::PushConstant => {
                let place = self.bind(Slot::PushConstants, self.block_size(pointee)?, true)?;
                Ok(Pointee {
                    is_writable: false,
                    ..place
                })
            }
            StorageClass::Input => {
                let built_in = decorations
                    .word(id, Decoration::BuiltIn)
                    .ok_or_else(|| Stop::unsupported("an input"))?;
                let numbers = self.built_in(BuiltIn(built_in), entry)?;
                let mut cells = self.blank(pointee, Trust::Known)?;
                cells
                    .iter_mut()
                    .zip(numbers)
                    .for_each(|(cell, number)| *cell = cell.scalar.known(number));
                let place = self.allocate(pointee, None)?;
                self.store(pointee, place, &cells)?;
                Ok(Pointee {
                    is_writable: false,
                    ..place
                })
            }
            _ if linkage.is_some() && initializer.is_none() => {
                Err(Stop::unsupported("an imported variable"))
            }
            StorageClass::Private | StorageClass::CrossWorkgroup => {
                self.allocate(pointee, initializer)
            }
            StorageClass::Workgroup if !is_block => self.allocate(pointee, initializer),
            StorageClass::UniformConstant if initializer.is_some() => Ok(Pointee {
                is_writable: false,
                ..self.allocate(pointee, initializer)?
            }),
            _ => Err(Stop::Unsupported(format!(
                "this kind of {storage} variable"
            ))),
        }
    }

    /// Records how large a slot must be, and gives its start.
    fn bind(&mut self, slot: Slot, size: u64, is_explicit: bool) -> Result<Pointee, Stop> {
        if size > MAX_SLOT_BYTES {
            return Err(Stop::unsupported("a buffer of more than 4 MiB"));
        }
        let known = self.sizes.entry(slot).or_default();
        *known = (size as usize).next_multiple_of(4).max(*known);
        let object = self
            .bound
            .get(&slot)
            .ok_or_else(|| Stop::Unsupported(format!("no contents for {slot}")))?;
        Ok(Pointee::start_of(*object, is_explicit))
    }

    fn block_size(&self, block: Id) -> Result<u64, Stop> {
        let start = Pointee::start_of(0, true);
        let leaves = self.types.leaves(block, start)?.into_iter();
        let mut size = leaves
            .map(|(leaf, place)| place.offset.saturating_add(leaf.bytes()))
            .max()
            .unwrap_or(0);
        let last = self
            .types
            .get(block)?
            .count()
            .unwrap_or(0)
            .saturating_sub(1);
        let (last, place) = self.types.step(block, start, last)?;
        if let Kind::Array {
            count: None,
            stride: Some(stride @ 1..),
            ..
        } = self.types.get(last)?.kind
        {
            let stride = u64::from(stride);
            size = size.max(place.offset + OPEN_ELEMENTS.max(OPEN_BYTES.div_ceil(stride)) * stride);
        }
        Ok(size)
    }

    fn argument(&mut self, slot: Slot, param: &Param) -> Result<(), Stop> {
        let shape = self.types.get(param.ty)?;
        let cells = match shape.kind {
            Kind::Pointer {
                storage,
                pointee: Some(pointee),
                ..
            } => {
                let size =
                    OPEN_BYTES.max(self.types.get(pointee)?.size.saturating_mul(OPEN_ELEMENTS));
                let place = match storage {
                    StorageClass::CrossWorkgroup => self.bind(slot, size, false)?,
                    StorageClass::UniformConstant => Pointee {
                        is_writable: false,
                        ..self.bind(slot, size, false)?
                    },
                    StorageClass::Workgroup => {
                        Pointee::start_of(self.memory.allocate(size)?, false)
                    }
                    _ => {
                        return Err(Stop::Unsupported(format!(
                            "an argument that points to {storage} memory"
                        )));
                    }
                };
                self.pointer(param.ty, place)?
            }
            _ => {
                let place = self.bind(slot, shape.size, false)?;
                self.load(param.ty, Some(place))?
            }
        };
        self.define(param.id, param.ty, cells)
    }

    fn built_in(&self, built_in: BuiltIn, entry: Id) -> Result<[i128; 3], Stop> {
        let size = self.workgroup_size(entry)?;
        let Inputs {
            workgroups,
            workgroup,
            local,
            ..
        } = self.inputs;
        let [workgroups, workgroup, local] =
            [workgroups, workgroup, local].map(|v| v.map(i128::from));
        let global = std::array::from_fn(|axis| workgroup[axis] * size[axis] + local[axis]);
        let extent = std::array::from_fn(|axis| workgroups[axis] * size[axis]);
        let linear = |[x, y, z]: [i128; 3], [width, height, _]: [i128; 3]| {
            [z.wrapping_mul(height)
                .wrapping_add(y)
                .wrapping_mul(width)
                .wrapping_add(x); 3]
        };
        Ok(match built_in {
            BuiltIn::NumWorkgroups => workgroups,
            BuiltIn::WorkgroupId => workgroup,
            BuiltIn::WorkgroupSize | BuiltIn::EnqueuedWorkgroupSize => size,
            BuiltIn::LocalInvocationId => local,
            BuiltIn::LocalInvocationIndex => linear(local, size),
            BuiltIn::GlobalInvocationId => global,
            BuiltIn::GlobalLinearId => linear(global, extent),
            BuiltIn::GlobalSize => extent,
            BuiltIn::GlobalOffset => [0; 3],
            BuiltIn::WorkDim => [3; 3],
            other => return Err(Stop::Unsupported(format!("the built-in {other}"))),
        })
    }

    /// A constant that is the built-in comes before any execution mode (specification 3.2.20).
    fn workgroup_size(&self, entry: Id) -> Result<[i128; 3], Stop> {
        let mut size = [1; 3];
        let is_size = |mode| matches!(mode, ExecutionMode::LocalSize | ExecutionMode::LocalSizeId);
        for mode in self
            .module
            .modes
            .iter()
            .filter(|mode| mode.function == entry && is_size(mode.mode))
        {
            for (axis, operand) in size.iter_mut().zip(&mode.operands) {
                *axis = match *operand {
                    Operand::Id(constant) => (self.number(constant)? as u32).into(),
                    literal => literal.word().into(),
                };
            }
        }
        for declaration in self.module.globals.iter().map(|global| &global.declaration) {
            if let Declaration::Constant { id, .. } = *declaration
                && self.module.decorations.word(id, Decoration::BuiltIn)
                    == Some(BuiltIn::WorkgroupSize.0)
            {
                size.iter_mut()
                    .zip(&self.value(id)?.cells)
                    .for_each(|(axis, cell)| *axis = (cell.bits as u32).into());
            }
        }
        Ok(size)
    }
}
