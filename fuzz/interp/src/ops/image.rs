//! Images. Each has one level, and is sampled by taking the nearest texel, with repetition.

use spvtrip_codec::spec::{Dim, ImageFormat, ImageOperands, Op};
use spvtrip_codec::{Id, Image, InstructionRef};

use super::worst;
use crate::machine::Machine;
use crate::races::Access;
use crate::real::{Format, Real};
use crate::types::Pointee;
use crate::value::{Cell, Cells, Class, Scalar, Trust};
use crate::varyings::through_hardware;
use crate::{Layout, NumberKind, Slot, Stop};

const COMPONENT_BYTES: u64 = 4;
const TEXEL_BYTES: u64 = 16;

/// How many layers an array of images has.
const LAYERS: u32 = 2;

/// The fraction of a texel to which Vulkan may round a coordinate (`subTexelPrecisionBits`).
const SUBTEXEL: f64 = 1.0 / 16.0;

/// How an image stores a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TexelFormat {
    /// How many components it has.
    pub components: usize,
    /// The width of the narrowest.
    pub bits: u32,
    /// What they are.
    pub channel: Channel,
}

/// How an image stores a component.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    /// As a number of the image's sampled type.
    Plain,
    /// As a fraction from 0 to 1.
    Unorm,
    /// As a fraction from -1 to 1.
    Snorm,
    /// In a format whose components differ.
    Packed,
}

impl TexelFormat {
    /// An image of an unknown format gets four components of 32 bits.
    pub fn of(format: ImageFormat) -> Self {
        use ImageFormat as F;
        let name = if format == F::Unknown {
            "Rgba32f"
        } else {
            format.info().map_or("", |it| it.name)
        };
        let (letters, rest) = name.split_at(name.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        let suffix = rest.trim_start_matches(|it: char| it.is_ascii_digit());
        let channel = match suffix {
            "f" | "i" | "ui" => Channel::Plain,
            "" => Channel::Unorm,
            "Snorm" => Channel::Snorm,
            _ => Channel::Packed,
        };
        Self {
            components: if format == F::R11fG11fB10f {
                3
            } else {
                letters.len()
            },
            bits: rest[..rest.len() - suffix.len()].parse().unwrap_or(0),
            channel,
        }
    }

    /// A component, as it is read back after it was written.
    fn stored(self, cell: Cell, is_signed: bool) -> Cell {
        let number = Real::of(cell);
        let fraction = |low: f64, steps: u32| {
            let clamped = number.max(number.constant(low)).min(number.constant(1.0));
            clamped
                .within(2.0, 1.0 / f64::from((1 << steps) - 1))
                .cell(cell.scalar)
        };
        let whole = if is_signed {
            cell.signed()
        } else {
            cell.unsigned()
        };
        match (self.channel, cell.scalar.class) {
            _ if cell.trust == Trust::Undefined => cell,
            (Channel::Plain, _) if self.bits == 32 => through_hardware(cell),
            (Channel::Plain, Class::Float) => number
                .converted(Format::of(16))
                .converted(number.format)
                .cell(cell.scalar),
            (Channel::Plain, _)
                if cell.trust == Trust::Known
                    && super::integer::saturate(whole, self.bits, is_signed) == whole =>
            {
                cell
            }
            (Channel::Unorm, Class::Float) => fraction(0.0, self.bits),
            (Channel::Snorm, Class::Float) => fraction(-1.0, self.bits - 1),
            _ => cell.scalar.blank(Trust::Inexact),
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Texture {
    start: Pointee,
    image: Image,
    format: TexelFormat,
    scalar: Scalar,
    is_signed: bool,
    /// Its size along each coordinate, and then 0. Faces and layers are the last coordinate.
    extent: [u32; 3],
}

impl Texture {
    fn axes(self) -> usize {
        self.extent.iter().filter(|&&it| it > 0).count()
    }

    /// The place of a texel, unless that is out of bounds.
    fn texel(self, coordinates: impl Iterator<Item = i128>) -> Option<Pointee> {
        let (mut index, mut stride) = (0, 1);
        for (coordinate, size) in coordinates.zip(self.extent).take(self.axes()) {
            index += u64::try_from(coordinate)
                .ok()
                .filter(|&it| it < size.into())?
                * stride;
            stride *= u64::from(size);
        }
        Some(self.start.advanced(index, TEXEL_BYTES))
    }
}

/// Where a coordinate leads.
enum Target {
    Texel(Pointee),
    Outside,
    Unknown(Trust),
}

impl Machine<'_> {
    /// Gives the number that stands for the image in a value.
    pub(crate) fn bind_image(&mut self, slot: Slot, image: Image) -> Result<usize, Stop> {
        let [width, height, depth] = match self.is_describing {
            true => {
                let [x, y, z] = self.workgroup_size.map(|it| (2 * it).next_power_of_two());
                self.interface.image_extent = [x.max(4), y.max(4), z];
                self.interface.image_extent
            }
            false => self.inputs.image_extent,
        };
        let layers = if image.arrayed == 0 { 0 } else { LAYERS };
        let extent = match image.dim {
            Dim::Dim1D | Dim::Buffer => [width, layers, 0],
            Dim::Dim2D | Dim::Rect | Dim::SubpassData => [width, height, layers],
            Dim::Dim3D => [width, height, depth],
            Dim::Cube => [height, height, 6 * layers.max(1)],
            dim => {
                return Err(Stop::Unsupported(format!(
                    "an image of the dimension {dim}"
                )));
            }
        };
        let ((scalar, number), format) = (
            self.types.number(image.sampled_type)?,
            TexelFormat::of(image.format),
        );
        if scalar.width != 32 || !(8..=32).contains(&format.bits) {
            return Err(Stop::unsupported(
                "an image whose components do not have 32 bits in a shader",
            ));
        }
        let start = self.bind(slot, true, |_| {
            let texels = extent
                .iter()
                .map(|&it| it.max(1) as usize)
                .product::<usize>();
            let repeated = (0..format.components)
                .map(|it| (it * COMPONENT_BYTES as usize, number))
                .collect();
            Ok(Layout {
                size: texels * TEXEL_BYTES as usize,
                fixed: Vec::new(),
                repeated,
                stride: TEXEL_BYTES as usize,
            })
        })?;
        let is_signed = number.kind == NumberKind::Signed;
        self.textures.push(Texture {
            start,
            image,
            format,
            scalar,
            is_signed,
            extent,
        });
        Ok(self.textures.len() - 1)
    }

    fn texture(&self, handle: Cell) -> Result<Texture, Stop> {
        let texture = self
            .textures
            .get(handle.decides("the choice of an image")?.bits as usize);
        texture.copied().ok_or_else(Stop::malformed)
    }

    /// The level and the offset among the image operands that start at `first`. `None` if there is one
    /// whose effect is not modelled.
    fn image_operands(
        &self,
        instruction: InstructionRef<'_>,
        first: usize,
    ) -> Result<Option<[&[Cell]; 2]>, Stop> {
        use ImageOperands as I;
        let mask = I(instruction.operands.get(first).map_or(0, |it| it.word()));
        let (mut found, mut next) = ([&[][..]; 2], first + 1);
        for (operand, count) in [
            (I::Bias, 1),
            (I::Lod, 1),
            (I::Grad, 2),
            (I::ConstOffset, 1),
            (I::Offset, 1),
        ] {
            if mask.contains(operand) {
                let cells = &self.operand(instruction, next)?.cells[..];
                match operand {
                    I::Lod => found[0] = cells,
                    I::ConstOffset | I::Offset => found[1] = cells,
                    _ => {}
                }
                next += count;
            }
        }
        let unmodelled = I::ConstOffsets | I::Sample | I::SignExtend | I::ZeroExtend | I::Offsets;
        Ok((mask.0 & unmodelled.0 == 0).then_some(found))
    }

    /// The texel at the integer coordinates of the second operand.
    fn locate(
        &mut self,
        instruction: InstructionRef<'_>,
        texture: Texture,
        first_option: usize,
    ) -> Result<Target, Stop> {
        let coordinates = &self.operand(instruction, 1)?.cells;
        let coordinates = coordinates
            .get(..texture.axes())
            .ok_or_else(Stop::malformed)?;
        let is_plain = texture.image.multisampled == 0 && texture.image.dim != Dim::SubpassData;
        let Some([level, offset]) = self
            .image_operands(instruction, first_option)?
            .filter(|_| is_plain)
        else {
            return Ok(Target::Unknown(Trust::Inexact));
        };
        let trust = worst(coordinates).max(worst(level)).max(worst(offset));
        let moved = (coordinates.iter().enumerate())
            .map(|(axis, it)| it.signed() + offset.get(axis).map_or(0, |it| it.signed()));
        let target = match texture
            .texel(moved)
            .filter(|_| level.iter().all(|it| it.bits == 0))
        {
            _ if trust != Trust::Known => Target::Unknown(trust),
            Some(place) => return Ok(Target::Texel(place)),
            None => Target::Outside,
        };
        self.doubt(format_args!("`{instruction}` may be outside its image"));
        Ok(target)
    }

    /// The texel nearest to the coordinates of the second operand.
    fn nearest(&self, instruction: InstructionRef<'_>, texture: Texture) -> Result<Target, Stop> {
        let coordinates = &self.operand(instruction, 1)?.cells;
        let coordinates = coordinates
            .get(..texture.axes())
            .ok_or_else(Stop::malformed)?;
        let is_plain = matches!(texture.image.dim, Dim::Dim1D | Dim::Dim2D | Dim::Dim3D);
        let Some([_, offset]) = self
            .image_operands(instruction, 2)?
            .filter(|it| is_plain && worst(it[1]) == Trust::Known)
        else {
            return Ok(Target::Unknown(Trust::Inexact));
        };
        let whole = |(axis, &cell): (usize, &Cell)| {
            let size = texture.extent[axis];
            let is_layer = texture.image.arrayed != 0 && axis + 1 == coordinates.len();
            let (scale, shift) = if is_layer {
                (1.0, 0.5)
            } else {
                (size.into(), 0.0)
            };
            let (low, high) = Real::of(cell)
                .bounds()
                .filter(|it| -64.0 < it.0 && it.1 < 64.0)?;
            let [low, high] = [low * scale - SUBTEXEL, high * scale + SUBTEXEL]
                .map(|it| (it + shift).floor() as i128);
            (low == high).then(|| match is_layer {
                true => low.clamp(0, i128::from(size) - 1),
                false => {
                    (low + offset.get(axis).map_or(0, |it| it.signed())).rem_euclid(size.into())
                }
            })
        };
        let wholes: Option<Vec<_>> = coordinates.iter().enumerate().map(whole).collect();
        let place = wholes.and_then(|it| texture.texel(it.into_iter()));
        Ok(place.map_or(
            Target::Unknown(worst(coordinates).max(Trust::Inexact)),
            Target::Texel,
        ))
    }

    pub(super) fn image_instruction(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
    ) -> Result<Cells, Stop> {
        let (handle, shape) = (self.operand(instruction, 0)?.scalar()?, self.types.get(ty)?);
        let (count, scalar) = (shape.cells, shape.leaf.ok_or_else(Stop::malformed)?);
        let texture = self.texture(handle)?;
        let target = match instruction.op {
            Op::SampledImage | Op::Image => return Ok(Cells::from_slice(&[handle])),
            Op::ImageQueryLevels => return Ok(Cells::from_slice(&[scalar.known(1)])),
            Op::ImageQuerySize | Op::ImageQuerySizeLod => {
                let level = self
                    .operand(instruction, 1)
                    .map_or(Ok(scalar.known(0)), |it| it.scalar())?;
                let faces = |axis| {
                    if texture.image.dim == Dim::Cube && axis == 2 {
                        6
                    } else {
                        1
                    }
                };
                let size = |axis: usize| match level == level.scalar.known(0) {
                    true => scalar.known((texture.extent[axis] / faces(axis)).into()),
                    false => scalar.blank(Trust::Inexact),
                };
                return Ok((0..count.min(3)).map(size).collect());
            }
            Op::ImageFetch | Op::ImageRead => self.locate(instruction, texture, 2)?,
            Op::ImageSampleImplicitLod | Op::ImageSampleExplicitLod => {
                self.nearest(instruction, texture)?
            }
            _ => Target::Unknown(Trust::Inexact),
        };
        let place = match target {
            Target::Texel(place) if scalar == texture.scalar => place,
            Target::Unknown(trust) => return self.blank(ty, trust),
            _ => return self.blank(ty, Trust::Inexact),
        };
        let mut cells = Cells::new();
        for index in 0..count.min(4) {
            let missing = i128::from(index == 3);
            cells.push(match scalar.class {
                _ if index < texture.format.components => {
                    let cell = self.load_scalar(
                        Access::Read,
                        scalar,
                        place.advanced(index as u64, COMPONENT_BYTES),
                    )?;
                    cell.ok_or_else(|| Stop::unsupported("an image with too few texels"))?
                }
                Class::Float => Real::new(Format::of(32), missing as f64).cell(scalar),
                _ => scalar.known(missing),
            });
        }
        Ok(cells)
    }

    pub(super) fn write_texel(&mut self, instruction: InstructionRef<'_>) -> Result<(), Stop> {
        let texture = self.texture(self.operand(instruction, 0)?.scalar()?)?;
        let cells = self.operand(instruction, 2)?.cells.clone();
        let place = match self.locate(instruction, texture, 3)? {
            Target::Texel(place) => place,
            // Vulkan drops such a write.
            Target::Outside => return Ok(()),
            Target::Unknown(Trust::Undefined) => {
                return Err(Stop::Undefined("a texel's place is undefined".into()));
            }
            Target::Unknown(_) => return Err(Stop::Inexact("a texel's place is not known".into())),
        };
        for index in 0..texture.format.components {
            let cell = cells.get(index).filter(|it| it.scalar == texture.scalar);
            let cell = cell.map_or(texture.scalar.blank(Trust::Inexact), |&it| {
                texture.format.stored(it, texture.is_signed)
            });
            self.store_scalar(
                Access::Write,
                cell.scalar,
                place.advanced(index as u64, COMPONENT_BYTES),
                cell,
            )?;
        }
        Ok(())
    }

    pub(super) fn texel_pointer(
        &mut self,
        instruction: InstructionRef<'_>,
        ty: Id,
    ) -> Result<Cells, Stop> {
        let (image, place) = self.target(instruction, 0)?;
        let handle = self.load(image, place)?.first().copied();
        let texture = self.texture(handle.ok_or_else(Stop::malformed)?)?;
        match self.locate(instruction, texture, instruction.operands.len())? {
            Target::Texel(place) => self.pointer(ty, place),
            _ => Err(Stop::Inexact(
                "a pointer to a texel that is not known to exist".into(),
            )),
        }
    }
}
