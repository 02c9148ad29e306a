//! Binds buffers, images and a kernel's arguments to their slots, and chooses the sizes that are open.

use spvtrip_codec::spec::{Decoration, StorageClass};
use spvtrip_codec::{Id, Param};

use crate::machine::Machine;
use crate::races::Space;
use crate::types::{Kind, Pointee};
use crate::value::Scalar;
use crate::{Layout, Number, Slot, Stop};

/// The least room for what has no fixed size: a runtime array, or what a kernel's argument points to.
const OPEN_BYTES: u64 = 1024;
/// For each invocation.
const OPEN_ELEMENTS: u64 = 8;

/// The largest slot whose size is reported.
pub(crate) const MAX_SLOT_BYTES: u64 = 1 << 22;

/// How many descriptors a runtime array of them has.
pub const OPEN_DESCRIPTORS: u32 = 8;
/// The most that any array may have.
const MAX_DESCRIPTORS: u64 = 64;

impl Machine<'_> {
    /// The start of a slot. `layout` is asked only if the module is being described.
    pub(crate) fn bind(
        &mut self,
        slot: Slot,
        is_explicit: bool,
        layout: impl FnOnce(&Self) -> Result<Layout, Stop>,
    ) -> Result<Pointee, Stop> {
        if self.is_describing {
            let mut layout = layout(self)?;
            if layout.size as u64 > MAX_SLOT_BYTES {
                return Err(Stop::unsupported("a buffer of more than 4 MiB"));
            }
            layout.size = layout.size.next_multiple_of(4);
            let known = self.interface.slots.entry(slot).or_default();
            if layout.size >= known.size {
                *known = layout;
            }
            return Ok(Pointee::start_of(self.memory.upload(&[]), is_explicit));
        }
        let object = self.bound.get(&slot);
        let object = object.ok_or_else(|| Stop::Unsupported(format!("no contents for {slot}")))?;
        Ok(Pointee::start_of(*object, is_explicit))
    }

    /// The type of one descriptor of a variable, and the index of each.
    fn descriptors(&self, ty: Id) -> Result<(Id, Vec<Option<u32>>), Stop> {
        let (part, count) = match self.types.get(ty)?.kind {
            Kind::Array {
                part, count: None, ..
            } => (part, OPEN_DESCRIPTORS),
            Kind::Array {
                part,
                count: Some(count @ 1..=MAX_DESCRIPTORS),
                ..
            } => (part, count as u32),
            Kind::Array { .. } => {
                return Err(Stop::unsupported("an array of more than 64 descriptors"));
            }
            _ => return Ok((ty, vec![None])),
        };
        Ok((part, (0..count).map(Some).collect()))
    }

    fn binding(&self, variable: Id) -> Result<(u32, u32), Stop> {
        let word = |decoration| self.module.decorations.word(variable, decoration);
        (word(Decoration::DescriptorSet).zip(word(Decoration::Binding)))
            .ok_or_else(|| Stop::unsupported("a resource without a binding"))
    }

    /// A buffer, or an array of them. Those of an array have objects that follow each other.
    pub(crate) fn buffers(
        &mut self,
        variable: Id,
        ty: Id,
        storage: StorageClass,
    ) -> Result<Pointee, Stop> {
        let decorations = &self.module.decorations;
        let ((block, elements), (set, binding)) = (self.descriptors(ty)?, self.binding(variable)?);
        let is_old_buffer = decorations.has(block, Decoration::BufferBlock);
        if !is_old_buffer && !decorations.has(block, Decoration::Block) {
            return Err(Stop::Unsupported(format!(
                "this kind of {storage} variable"
            )));
        }
        let is_writable = storage == StorageClass::StorageBuffer || is_old_buffer;
        let mut first = None;
        for &element in &elements {
            let slot = Slot::Buffer {
                set,
                binding,
                element,
            };
            self.claim(slot, variable);
            first = first.or(Some(self.block(slot, block)?));
        }
        let descriptors = elements.iter().flatten().count() as u8;
        Ok(Pointee {
            is_writable,
            descriptors,
            ..first.ok_or_else(Stop::malformed)?
        })
    }

    fn claim(&mut self, slot: Slot, variable: Id) {
        if !self.claimed.insert(slot) && !self.module.decorations.has(variable, Decoration::Aliased)
        {
            self.lapse(format_args!("two variables share {slot}"));
        }
    }

    /// A variable that holds an image, a sampler, or an array of them.
    pub(crate) fn handles(&mut self, variable: Id, ty: Id) -> Result<Pointee, Stop> {
        let ((part, elements), (set, binding)) = (self.descriptors(ty)?, self.binding(variable)?);
        if !self.types.is_handle(part) {
            return Err(Stop::unsupported("this kind of UniformConstant variable"));
        }
        let size = Scalar::HANDLE.bytes();
        let start = Pointee::start_of(self.memory.allocate(size * elements.len() as u64)?, false);
        for (index, element) in (0..).zip(elements) {
            let number = match self.types.image(part) {
                Some(image) => {
                    let slot = Slot::Image {
                        set,
                        binding,
                        element,
                    };
                    if image.sampled == 2 {
                        self.claim(slot, variable);
                    }
                    self.bind_image(slot, image)?
                }
                None => 0,
            };
            self.store(
                part,
                start.advanced(index, size),
                &[Scalar::HANDLE.known(number as i128)],
            )?;
        }
        Ok(start)
    }

    fn numbers(&self, ty: Id, place: Pointee) -> Result<Vec<(usize, Number)>, Stop> {
        let leaves = self.types.leaves(ty, place)?.into_iter();
        Ok(leaves
            .map(|(leaf, place)| (place.offset.min(2 * MAX_SLOT_BYTES) as usize, leaf.into()))
            .collect())
    }

    /// The size of an open array, which is as large as a slot may be if the workgroup would need more.
    fn open_bytes(&self, stride: u64) -> u64 {
        let invocations = u64::from(self.workgroup_size.iter().product::<u32>());
        let wanted = (OPEN_ELEMENTS * invocations).min(MAX_SLOT_BYTES / 16 / stride);
        (wanted.max(OPEN_ELEMENTS).max(OPEN_BYTES.div_ceil(stride))).saturating_mul(stride)
    }

    pub(crate) fn block(&mut self, slot: Slot, block: Id) -> Result<Pointee, Stop> {
        self.bind(slot, true, |machine| {
            let start = Pointee::start_of(0, true);
            let fixed = machine.numbers(block, start)?;
            let size = fixed
                .iter()
                .map(|(at, it)| at + it.bytes)
                .max()
                .unwrap_or(0);
            let mut layout = Layout {
                size,
                fixed,
                ..Layout::default()
            };
            let last = machine
                .types
                .get(block)?
                .count()
                .unwrap_or(0)
                .saturating_sub(1);
            let (last, place) = machine.types.step(block, start, last)?;
            if let Kind::Array {
                part,
                count: None,
                stride: Some(stride @ 1..),
            } = machine.types.get(last)?.kind
            {
                (layout.repeated, layout.stride) = (machine.numbers(part, place)?, stride as usize);
                layout.size = size.max((place.offset + machine.open_bytes(stride.into())) as usize);
            }
            Ok(layout)
        })
    }

    pub(crate) fn argument(&mut self, slot: Slot, param: &Param) -> Result<(), Stop> {
        let (start, shape) = (Pointee::start_of(0, false), self.types.get(param.ty)?);
        if self.types.is_handle(param.ty) {
            return Err(Stop::unsupported("a kernel's image or sampler"));
        }
        let cells = match shape.kind {
            Kind::Pointer {
                storage,
                pointee: Some(pointee),
                ..
            } => {
                let stride = self.types.get(pointee)?.size.max(1);
                let size = self.open_bytes(stride);
                let place = match storage {
                    StorageClass::CrossWorkgroup | StorageClass::UniformConstant => Pointee {
                        is_writable: storage == StorageClass::CrossWorkgroup,
                        ..self.bind(slot, false, |machine| {
                            let (size, stride) = (size as usize, stride as usize);
                            Ok(Layout {
                                size,
                                stride,
                                repeated: machine.numbers(pointee, start)?,
                                fixed: Vec::new(),
                            })
                        })?
                    },
                    StorageClass::Workgroup => {
                        let object = self.memory.allocate(size)?;
                        self.memory.share(object, Space::Workgroup);
                        self.interface.local_arguments.insert(slot, size as usize);
                        Pointee::start_of(object, false)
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
                let size = shape.size as usize;
                let place = self.bind(slot, false, |machine| {
                    Ok(Layout {
                        size,
                        fixed: machine.numbers(param.ty, start)?,
                        ..Layout::default()
                    })
                })?;
                self.load(param.ty, Some(place))?
            }
        };
        self.define(param.id, param.ty, cells)
    }
}
