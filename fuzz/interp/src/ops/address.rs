//! Buffer addresses: pointers to `PhysicalStorageBuffer` memory.
//!
//! As a value or in a variable, such a pointer numbers a place like any other, and so keeps its
//! [`Origin`]. In a buffer, or cast to integers, it is its 64-bit address.

use spvtrip_codec::spec::{AddressingModel, Decoration, Op};
use spvtrip_codec::{Id, Module, Param};

use crate::Stop;
use crate::device::Origin;
use crate::machine::Machine;
use crate::memory::DEVICE;
use crate::types::Pointee;
use crate::value::{Cell, Class, Scalar, Stored, Trust};

/// The longest step of an access chain. Implementations compute offsets in 32 bits, and no buffer
/// need be larger.
const MAX_STEP: u64 = i32::MAX as u64;

/// Whether the module promises that something does not alias, other than by leaving `Aliased` off
/// a variable or a parameter. Compilers also put `Restrict` on members and on results, where the
/// specification does not say which pointers it covers.
pub(crate) fn has_unclear_restrict(module: &Module) -> bool {
    if module.addressing != AddressingModel::PhysicalStorageBuffer64 {
        return false;
    }
    let restricts = |id: Id, is_whole: bool| {
        module.decorations.within(id).iter().any(|(target, it)| {
            target.member.is_none() == is_whole
                && [Decoration::Restrict, Decoration::RestrictPointer].contains(&it.decoration)
        })
    };
    let mut globals = module.globals.iter().filter_map(|it| it.declaration.id());
    let blocks = module.functions.iter().flat_map(|it| &it.blocks);
    let mut results = blocks.flat_map(|block| {
        let body = block.body.iter();
        let computed = body.filter(|it| it.op != Op::Variable);
        let phis = block.params.iter().map(|param| param.id);
        phis.chain(computed.filter_map(|it| it.id))
    });
    globals.any(|id| restricts(id, false)) || results.any(|id| restricts(id, true))
}

impl Machine<'_> {
    /// The pointer to an address.
    pub(super) fn pointer_at(&mut self, address: Cell) -> Cell {
        if address.trust != Trust::Known {
            return Scalar::DEVICE_POINTER.blank(address.trust);
        }
        let origin = match self.device.distrusts_addresses {
            true => Origin::SHARED.through(self.memory.place_count()),
            false => Origin::SHARED,
        };
        self.device_pointer(Pointee {
            offset: address.bits,
            is_in_bounds: address.bits != 0,
            origin,
            ..Pointee::start_of(DEVICE, true)
        })
    }

    fn device_pointer(&mut self, place: Pointee) -> Cell {
        Scalar::DEVICE_POINTER.known(self.memory.address(place))
    }

    /// The place of a cell that is a buffer address.
    pub(super) fn device_place(&self, cell: Cell) -> Option<Pointee> {
        let is_address = cell.scalar.class == Class::DevicePointer;
        is_address.then(|| self.memory.place(cell).ok()?)?
    }

    /// The address of a cell that is a buffer address. Any other cell stays as it is.
    pub(super) fn as_address(&mut self, cell: Cell) -> Result<Cell, Stop> {
        if cell.scalar.class != Class::DevicePointer {
            return Ok(cell);
        }
        let Some(place) = self.device_place(cell) else {
            return Ok(Scalar::ADDRESS.blank(cell.trust));
        };
        if place.matrix.is_some() {
            return Err(Stop::unsupported("the address of a matrix or of its part"));
        }
        // The origin is lost here, so any later pointer may be based on this one.
        self.device.distrusts_addresses |= place.origin != Origin::SHARED;
        Ok(Scalar::ADDRESS.known(place.offset.into()))
    }

    /// The origin of the pointers that a variable holds.
    pub(crate) fn origin_of_variable(&self, id: Id) -> Origin {
        match self.may_alias(id, Decoration::AliasedPointer) {
            true => Origin::SHARED,
            false => Origin::SHARED.through(id),
        }
    }

    /// Without buffer addresses, no origin is ever compared.
    fn may_alias(&self, id: Id, aliased: Decoration) -> bool {
        let has = |decoration| self.module.decorations.has(id, decoration);
        self.module.addressing != AddressingModel::PhysicalStorageBuffer64
            || has(aliased) && !has(Decoration::NonWritable)
    }

    /// A cell that was loaded from the variable at `holder`, with the origin that this gives it.
    pub(super) fn held_by(&mut self, cell: Cell, holder: Pointee) -> Cell {
        match self.device_place(cell) {
            Some(place) if [place.origin, holder.origin] != [Origin::SHARED; 2] => {
                let origin = (place.origin).through((holder.origin, holder.object, holder.offset));
                self.device_pointer(Pointee { origin, ..place })
            }
            _ => cell,
        }
    }

    /// Gives the pointers in a call's parameters their origins, once these have their values.
    pub(crate) fn assign_origins(&mut self, params: &[Param]) -> Result<(), Stop> {
        if self.module.addressing != AddressingModel::PhysicalStorageBuffer64 {
            return Ok(());
        }
        for param in params {
            let mut cells = self.value(param.id)?.cells.clone();
            for (index, cell) in cells.iter_mut().enumerate() {
                let aliased = match cell.scalar.class {
                    Class::DevicePointer => Decoration::Aliased,
                    Class::Pointer => Decoration::AliasedPointer,
                    _ => continue,
                };
                if let Ok(Some(place)) = self.memory.place(*cell)
                    && !(place.origin == Origin::SHARED && self.may_alias(param.id, aliased))
                {
                    let origin = place.origin.through((param.id, index));
                    *cell = (cell.scalar).known(self.memory.address(Pointee { origin, ..place }));
                }
            }
            self.define(param.id, param.ty, cells)?;
        }
        Ok(())
    }

    /// Notes a step of an access chain that no buffer is large enough for.
    pub(super) fn check_device_step(&mut self, from: Pointee, index: u64, to: Pointee) {
        let distance = from.offset.abs_diff(to.offset);
        if to.object == DEVICE && distance.max((index as i64).unsigned_abs()) > MAX_STEP {
            self.lapse("an access chain wraps, or goes 2 GiB or more from its buffer address");
        }
    }

    /// Stores `new` in device memory if there is one, and gives the bytes of the scalar at `place`,
    /// unless that is out of bounds.
    pub(super) fn access_device(
        &mut self,
        scalar: Scalar,
        place: Pointee,
        new: Option<Cell>,
    ) -> Result<Option<Vec<Stored>>, Stop> {
        let end = place.offset.checked_add(scalar.bytes());
        let Some(end) = end.filter(|_| place.is_in_bounds && place.offset != 0) else {
            return Ok(None);
        };
        // Vulkan asks for this whatever `Aligned` says.
        if !place.offset.is_multiple_of(scalar.bytes()) {
            self.lapse("a buffer address is not aligned");
        }
        // A consumer may take what is `NonWritable` to be constant.
        let origin = match place.is_writable {
            true => place.origin,
            false => place.origin.through(Decoration::NonWritable),
        };
        if new.is_some() {
            self.device.numbers.insert(place.offset, scalar.into());
        }
        let mut new = new
            .map(|cell| self.memory.encode(cell))
            .into_iter()
            .flatten();
        let bytes = (place.offset..end)
            .map(|address| self.device.access(self.inputs, address, origin, new.next()))
            .collect::<Result<_, _>>()?;
        if self.device.has_forbidden_alias {
            self.lapse("two pointers that may be assumed not to alias reach one address");
        }
        Ok(Some(bytes))
    }
}
