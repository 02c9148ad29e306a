//! Sets a run up: types, constants, the variables that all invocations share, and those of each.

use std::mem;

use spvtrip_codec::spec::{AddressingModel, Decoration, ExecutionModel, StorageClass};
use spvtrip_codec::{Constant, Declaration, EntryPoint, Id, InstructionRef, Module, Type};

use crate::machine::Machine;
use crate::ops::address::has_unclear_restrict;
use crate::precision::relaxed_ids;
use crate::races::{Contended, Races, Space};
use crate::types::{Pointee, Types};
use crate::value::{Cells, Trust};
use crate::{Inputs, Interface, Slot, Stop, used_ids};

impl<'m> Machine<'m> {
    pub(crate) fn new(
        module: &'m Module,
        entry: &'m EntryPoint,
        inputs: &'m Inputs,
        contended: Contended,
    ) -> Result<Self, Stop> {
        let mut machine = Self::empty(module, entry, inputs)?;
        machine.declare_shared()?;
        let count = machine.workgroup_size.iter().product();
        // With no known size, no barrier of a subgroup is passed.
        let subgroup_size = inputs.subgroup_size.unwrap_or(1);
        if !subgroup_size.is_power_of_two() || subgroup_size > 128 {
            return Err(Stop::unsupported(format_args!(
                "a subgroup of {subgroup_size}"
            )));
        }
        machine.races = Races::new(count, subgroup_size, machine.types.narrowest, contended);
        if count > 1 {
            machine.shared = mem::take(&mut machine.own).values;
        }
        Ok(machine)
    }

    pub(crate) fn describe(
        module: &'m Module,
        entry: &'m EntryPoint,
        inputs: &'m Inputs,
    ) -> Result<Interface, Stop> {
        let mut machine = Self::empty(module, entry, inputs)?;
        machine.is_describing = true;
        machine.declare_shared()?;
        machine.declare_private()?;
        machine.interface.workgroup_size = machine.workgroup_size;
        Ok(machine.interface)
    }

    fn empty(module: &'m Module, entry: &'m EntryPoint, inputs: &'m Inputs) -> Result<Self, Stop> {
        use ExecutionModel as M;
        if ![M::GLCompute, M::Kernel, M::Vertex, M::Fragment].contains(&entry.model) {
            return Err(Stop::Unsupported(format!("the {} stage", entry.model)));
        }
        let blocks = module.functions.iter().flat_map(|it| &it.blocks);
        let is_narrow = module.addressing == AddressingModel::Physical32;
        let mut machine = Self {
            module,
            entry,
            inputs,
            is_kernel: entry.model == M::Kernel,
            functions: module.functions.iter().map(|it| (it.id, it)).collect(),
            blocks: blocks.map(|block| (block.label, block)).collect(),
            types: Types::new(if is_narrow { 32 } else { 64 }, entry.model == M::Kernel),
            workgroup_size: [1; 3],
            private: Vec::new(),
            shared: Default::default(),
            obstacles: Default::default(),
            bound: Default::default(),
            claimed: Default::default(),
            textures: Vec::new(),
            interface: Default::default(),
            is_describing: false,
            relaxed: relaxed_ids(module),
            memory: Default::default(),
            device: Default::default(),
            races: Default::default(),
            promises: Default::default(),
            own: Default::default(),
            is_discarded: false,
            steps: 0,
            longest: 0,
            lapse: None,
            doubt: None,
        };
        machine.device.distrusts_addresses = has_unclear_restrict(module);
        machine.own.values.reserve(module.size_hint());
        for (&slot, bytes) in &inputs.buffers {
            let object = machine.memory.upload(bytes);
            let is_image = matches!(slot, Slot::Image { .. });
            (machine.memory).share(
                object,
                if is_image {
                    Space::Images
                } else {
                    Space::Buffers
                },
            );
            machine.bound.insert(slot, object);
        }
        Ok(machine)
    }

    fn declare_shared(&mut self) -> Result<(), Stop> {
        use StorageClass as S;
        // Entry points may give one binding different meanings.
        let used = (self.module.entry_points.len() > 1).then(|| used_ids(self.module, self.entry));
        let mut resources = Vec::new();
        for declaration in self.module.globals.iter().map(|it| &it.declaration) {
            match *declaration {
                Declaration::Variable {
                    id,
                    storage: S::Input | S::Output,
                    ..
                } if !self.entry.interface.contains(&id) && !self.is_kernel => {}
                Declaration::Variable {
                    storage: S::Private | S::Input | S::Output,
                    ..
                } => self.private.push(declaration),
                Declaration::Variable {
                    id,
                    storage: S::StorageBuffer | S::Uniform | S::UniformConstant | S::PushConstant,
                    ..
                } if !self.is_kernel => {
                    resources.extend(
                        Some(declaration)
                            .filter(|_| used.as_ref().is_none_or(|it| it.contains(&id))),
                    );
                }
                _ => self.declare_or_note(declaration)?,
            }
        }
        // The room that resources get depends on this.
        self.workgroup_size = self.declared_workgroup_size()?;
        resources
            .into_iter()
            .try_for_each(|it| self.declare_or_note(it))?;
        self.promises.globals = self.inputs.buffers.len()..self.memory.object_count();
        for (index, param) in (0..).zip(&self.function(Some(self.entry.function))?.params) {
            if let Err(obstacle) = self.argument(Slot::Argument(index), param) {
                self.obstacles.insert(param.id, obstacle);
            }
        }
        Ok(())
    }

    /// Makes the invocation with this index the running one.
    pub(crate) fn start(&mut self, index: u32) -> Result<(), Stop> {
        self.own.index = index;
        self.declare_private()?;
        self.enter(self.function(Some(self.entry.function))?, None)
    }

    fn declare_private(&mut self) -> Result<(), Stop> {
        let first = self.memory.object_count();
        for position in 0..self.private.len() {
            self.declare_or_note(self.private[position])?;
        }
        self.own.objects.extend(first..self.memory.object_count());
        Ok(())
    }

    fn declare_or_note(&mut self, declaration: &Declaration) -> Result<(), Stop> {
        if let Err(obstacle) = self.declare(declaration) {
            self.obstacles
                .extend(declaration.id().map(|id| (id, obstacle)));
        }
        self.spend(0)
    }

    fn declare(&mut self, declaration: &Declaration) -> Result<(), Stop> {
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
                let mut place = self.global(id, self.types.pointee(ty)?, storage, initializer)?;
                let has = |decoration| self.module.decorations.has(id, decoration);
                place.is_writable &= !has(Decoration::NonWritable) && !has(Decoration::Constant);
                place.origin = self.origin_of_variable(id);
                (id, ty, self.pointer(ty, place)?)
            }
            Declaration::Other { op, .. } => return Err(Stop::unsupported(op)),
        };
        self.define(id, ty, cells)
    }

    pub(crate) fn number(&self, constant: Id) -> Result<u64, Stop> {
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
    ) -> Result<Pointee, Stop> {
        use StorageClass as S;
        let decorations = &self.module.decorations;
        let read_only = |place| Pointee {
            is_writable: false,
            ..place
        };
        let space = match storage {
            S::StorageBuffer | S::Uniform => return self.buffers(id, pointee, storage),
            S::PushConstant => return self.block(Slot::PushConstants, pointee).map(read_only),
            S::Input => return self.input(id, pointee).map(read_only),
            S::Output => return self.output(id, pointee, initializer),
            S::UniformConstant if !self.is_kernel && initializer.is_none() => {
                return self.handles(id, pointee).map(read_only);
            }
            _ if initializer.is_none() && decorations.has(id, Decoration::LinkageAttributes) => {
                return Err(Stop::unsupported("an imported variable"));
            }
            S::Private => return self.allocate(pointee, initializer),
            S::UniformConstant if initializer.is_some() => {
                return self.allocate(pointee, initializer).map(read_only);
            }
            S::CrossWorkgroup => Space::Buffers,
            S::Workgroup if !decorations.has(pointee, Decoration::Block) => Space::Workgroup,
            _ => {
                return Err(Stop::Unsupported(format!(
                    "this kind of {storage} variable"
                )));
            }
        };
        let place = self.allocate(pointee, initializer)?;
        self.memory.share(place.object, space);
        Ok(place)
    }
}
