//! The pipeline that an entry point needs, whatever the device.

use std::collections::BTreeMap;

use ash::vk;
use spvtrip_codec::spec::{BuiltIn, Decoration, Dim, ExecutionModel, Op, StorageClass};
use spvtrip_codec::{Image, Type};
use spvtrip_interp::{
    Byte, Channel, Inputs, NumberKind, OPEN_DESCRIPTORS, Outcome, Slot, TexelFormat,
};

use super::{companion, needs};
use crate::Job;
use crate::job::Variable;

/// The size of a location, a texel and a pixel.
pub(super) const VECTOR_BYTES: usize = 16;

/// The most bytes that all slots of a launch may have.
pub(super) const MAX_LAUNCH_BYTES: usize = 4 << 20;

/// The largest uniform buffer that every device takes.
const MAX_UNIFORM_BYTES: usize = 16384;

/// Far above any device's limit. It keeps a module from sizing a list.
const MAX_INDEX: u32 = 256;

pub(super) struct Plan {
    pub(super) stage: vk::ShaderStageFlags,
    pub(super) bindings: Vec<Binding>,
    pub(super) push_bytes: usize,
    /// The other stage of a graphics pipeline.
    pub(super) companion: Option<Vec<u32>>,
    pub(super) attributes: Vec<Attribute>,
    /// By location.
    pub(super) attachments: Vec<Option<Format>>,
    /// The outputs of a vertex, in the order in which its companion stores them at the last binding.
    pub(super) captured: Vec<Slot>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Binding {
    pub(super) set: u32,
    pub(super) binding: u32,
    pub(super) ty: vk::DescriptorType,
    pub(super) count: u32,
    pub(super) is_array: bool,
    /// Of an image that can be bound.
    pub(super) format: Option<Format>,
}

pub(super) struct Attribute {
    pub(super) location: u32,
    pub(super) slot: Slot,
    pub(super) format: Format,
}

/// One, two or four components of 32 bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Format {
    pub(super) kind: NumberKind,
    pub(super) components: usize,
}

impl Format {
    pub(super) fn vulkan(self) -> vk::Format {
        use vk::Format as F;
        let row = match self.kind {
            NumberKind::Float => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT],
            NumberKind::Signed => [F::R32_SINT, F::R32G32_SINT, F::R32G32B32A32_SINT],
            _ => [F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT],
        };
        row[self.components / 2]
    }

    /// Texels of four components, without those that the format lacks.
    pub(super) fn pack<T: Copy>(self, texels: &[T]) -> Vec<T> {
        texels
            .chunks(VECTOR_BYTES)
            .flat_map(|it| &it[..4 * self.components])
            .copied()
            .collect()
    }
}

impl Binding {
    /// The slot of each descriptor. A sampler has none.
    pub(super) fn slots(&self) -> impl Iterator<Item = Option<Slot>> {
        let Self { set, binding, .. } = *self;
        (0..self.count).map(move |index| {
            let element = self.is_array.then_some(index);
            match self.ty {
                vk::DescriptorType::SAMPLER => None,
                vk::DescriptorType::STORAGE_BUFFER | vk::DescriptorType::UNIFORM_BUFFER => {
                    Some(Slot::Buffer {
                        set,
                        binding,
                        element,
                    })
                }
                _ => Some(Slot::Image {
                    set,
                    binding,
                    element,
                }),
            }
        })
    }

    fn of(job: &Job<'_>, variable: &Variable) -> Result<Self, String> {
        use vk::DescriptorType as D;
        let (decorations, unknown) = (&job.module.decorations, || {
            "this kind of descriptor is not bound".to_owned()
        });
        let (ty, count) = match job.ty(variable.ty) {
            Some(&Type::Array { element, length }) => {
                (element, Some(job.number(length).ok_or_else(unknown)?))
            }
            Some(&Type::RuntimeArray { element }) => (element, Some(OPEN_DESCRIPTORS.into())),
            _ => (variable.ty, None),
        };
        let image_of = |ty| match job.ty(ty) {
            Some(&Type::Image(image)) if image.dim != Dim::SubpassData => Ok(image),
            _ => Err(unknown()),
        };
        let (descriptor, image) = match (variable.storage, job.ty(ty)) {
            (StorageClass::Uniform, _) if decorations.has(ty, Decoration::Block) => {
                (D::UNIFORM_BUFFER, None)
            }
            (StorageClass::Uniform | StorageClass::StorageBuffer, _) => (D::STORAGE_BUFFER, None),
            (_, Some(Type::Sampler)) => (D::SAMPLER, None),
            (_, Some(&Type::SampledImage { image })) if image_of(image)?.dim != Dim::Buffer => {
                (D::COMBINED_IMAGE_SAMPLER, Some(image_of(image)?))
            }
            _ => match image_of(ty)? {
                Image {
                    dim: Dim::Buffer,
                    sampled: 2,
                    ..
                } => (D::STORAGE_TEXEL_BUFFER, None),
                Image {
                    dim: Dim::Buffer, ..
                } => (D::UNIFORM_TEXEL_BUFFER, None),
                image @ Image { sampled: 2, .. } => (D::STORAGE_IMAGE, Some(image)),
                image => (D::SAMPLED_IMAGE, Some(image)),
            },
        };
        let [set, binding] = [Decoration::DescriptorSet, Decoration::Binding]
            .map(|it| decorations.word(variable.id, it));
        Ok(Self {
            set: set
                .filter(|&it| it < MAX_INDEX)
                .ok_or("its descriptor set is too large")?,
            binding: binding
                .filter(|&it| it < 16 * MAX_INDEX)
                .ok_or("its binding is too large")?,
            ty: descriptor,
            count: count.unwrap_or(1).try_into().map_err(|_| unknown())?,
            is_array: count.is_some(),
            format: image.and_then(|image| format_of(job, image)),
        })
    }
}

fn format_of(job: &Job<'_>, image: Image) -> Option<Format> {
    let TexelFormat {
        components,
        bits,
        channel,
    } = TexelFormat::of(image.format);
    let kind = match job.ty(image.sampled_type)? {
        Type::Float { .. } => NumberKind::Float,
        Type::Int { signed: true, .. } => NumberKind::Signed,
        _ => NumberKind::Unsigned,
    };
    let is_plain = (image.dim, image.arrayed, image.multisampled, bits, channel)
        == (Dim::Dim2D, 0, 0, 32, Channel::Plain);
    is_plain.then_some(Format { kind, components })
}

impl Plan {
    pub(super) fn of(job: &Job<'_>) -> Result<Self, String> {
        use StorageClass as S;
        let stage = match job.entry.model {
            ExecutionModel::GLCompute => vk::ShaderStageFlags::COMPUTE,
            ExecutionModel::Vertex => vk::ShaderStageFlags::VERTEX,
            ExecutionModel::Fragment => vk::ShaderStageFlags::FRAGMENT,
            model => return Err(format!("no pipeline is built for the {model} stage")),
        };
        let (mut bindings, mut push_bytes) = (BTreeMap::new(), 0);
        for variable in job.variables() {
            let is_built_in = |id| {
                job.module
                    .decorations
                    .within(id)
                    .iter()
                    .any(|it| it.1.decoration == Decoration::BuiltIn)
            };
            match variable.storage {
                S::Uniform | S::StorageBuffer | S::UniformConstant => {
                    let binding = Binding::of(job, &variable)?;
                    if bindings
                        .insert((binding.set, binding.binding), binding.clone())
                        .is_some_and(|it| it != binding)
                    {
                        return Err("two kinds of descriptor share a binding".to_owned());
                    }
                }
                S::PushConstant => {
                    push_bytes = job
                        .interface
                        .slots
                        .get(&Slot::PushConstants)
                        .ok_or("the size of its push constants is not known")?
                        .size
                }
                S::Input | S::Output if !is_built_in(variable.id) && !is_built_in(variable.ty) => {
                    let varying = job
                        .interface
                        .varyings
                        .iter()
                        .find(|it| it.variable == variable.id);
                    if !varying.is_some_and(|it| it.scalars.iter().all(|it| it.2.bytes == 4)) {
                        return Err(
                            "only inputs and outputs of 32-bit numbers are connected".to_owned()
                        );
                    }
                }
                _ => {}
            }
        }
        let bindings = bindings.into_values().collect();
        let (attributes, attachments, captured) = Default::default();
        let mut plan = Self {
            stage,
            bindings,
            push_bytes,
            companion: None,
            attributes,
            attachments,
            captured,
        };
        if stage != vk::ShaderStageFlags::COMPUTE {
            plan.connect(job)?;
        }
        Ok(plan)
    }

    /// Gives each input and output of a vertex or fragment shader its other end.
    fn connect(&mut self, job: &Job<'_>) -> Result<(), String> {
        let is_vertex = self.stage == vk::ShaderStageFlags::VERTEX;
        let scalars = job.interface.varyings.iter().flat_map(|it| &it.scalars);
        for (slot, kind) in BTreeMap::from_iter(scalars.map(|it| (it.0, it.2.kind))) {
            let format = Format {
                kind,
                components: 4,
            };
            match slot {
                Slot::Input(location) if is_vertex => self.attributes.push(Attribute {
                    location,
                    slot,
                    format,
                }),
                Slot::Input(_) => {
                    let format = Format {
                        kind: NumberKind::Unsigned,
                        ..format
                    };
                    self.attributes.push(Attribute {
                        location: self.attributes.len() as u32,
                        slot,
                        format,
                    });
                }
                Slot::Output { .. } if is_vertex => self.captured.push(slot),
                Slot::Output {
                    location: location @ ..MAX_INDEX,
                    index: 0,
                } => {
                    self.attachments.resize(location as usize, None);
                    self.attachments.push(Some(format));
                }
                Slot::Output { .. } => return Err(format!("{slot} gets no attachment")),
                _ => {}
            }
        }
        let companion = if is_vertex {
            let taken = self
                .bindings
                .iter()
                .filter(|it| it.set == 0)
                .map(|it| it.binding + 1);
            let (binding, ty) = (taken.max().unwrap_or(0), vk::DescriptorType::STORAGE_BUFFER);
            self.bindings.push(Binding {
                set: 0,
                binding,
                ty,
                count: 1,
                is_array: false,
                format: None,
            });
            companion::fragment_shader(job, &self.captured, binding)
        } else {
            companion::vertex_shader(job, &self.attributes)
        };
        self.companion =
            Some(companion.ok_or("the type of an input or an output cannot be copied")?);
        Ok(())
    }

    pub(super) fn set_count(&self) -> u32 {
        self.bindings.iter().map(|it| it.set + 1).max().unwrap_or(0)
    }

    /// The slot of the buffer in which the companion of a vertex shader stores its outputs.
    pub(super) fn capture(&self) -> Option<Slot> {
        let last = self
            .bindings
            .last()
            .filter(|_| self.stage == vk::ShaderStageFlags::VERTEX)?;
        last.slots().next()?
    }

    /// The size of that buffer. It ends with a word that tells whether the point was drawn.
    pub(super) fn capture_bytes(&self) -> usize {
        VECTOR_BYTES * self.captured.len() + 4
    }

    /// Says why a launch that is defined cannot be run by this pipeline.
    pub(super) fn check_launch(
        &self,
        job: &Job<'_>,
        inputs: &Inputs,
        expected: &Outcome,
    ) -> Result<(), String> {
        let ensure =
            |holds: bool, otherwise: &str| holds.then_some(()).ok_or_else(|| otherwise.to_owned());
        for binding in &self.bindings {
            for slot in binding
                .slots()
                .flatten()
                .filter(|&it| Some(it) != self.capture())
            {
                let bytes = inputs
                    .buffers
                    .get(&slot)
                    .filter(|it| !it.is_empty())
                    .ok_or_else(|| format!("{slot} has no contents"))?;
                ensure(
                    binding.format.is_some() || matches!(slot, Slot::Buffer { .. }),
                    "only plain 2D images of 32-bit components are bound",
                )?;
                ensure(
                    binding.ty != vk::DescriptorType::UNIFORM_BUFFER
                        || bytes.len() <= MAX_UNIFORM_BYTES,
                    "a uniform buffer has more than 16 KiB",
                )?;
            }
        }
        ensure(
            inputs
                .buffers
                .values()
                .map(|it| it.len() + 256)
                .sum::<usize>()
                <= MAX_LAUNCH_BYTES,
            "its buffers have more than 4 MiB",
        )?;
        ensure(
            inputs.specialization.is_empty() || !needs::has_open_sizes(job),
            "specialization changes its sizes",
        )?;
        let mut instructions = job
            .module
            .functions
            .iter()
            .flat_map(|it| &it.blocks)
            .flat_map(|it| &it.body);
        let compares_depth = |op: Op| {
            op.info()
                .is_some_and(|it| it.name.contains("Dref") || it.name.contains("Sparse"))
        };
        ensure(
            !instructions.any(|it| compares_depth(it.op)),
            "no depth images or sparse images are bound",
        )?;

        let is_harmless = |slot: &Slot| !matches!(slot, Slot::BuiltIn(it) if ![BuiltIn::Position, BuiltIn::PointSize, BuiltIn::FragDepth].contains(it));
        let written = expected
            .buffers
            .iter()
            .filter(|(_, bytes)| bytes.iter().any(|it| *it != Byte::Undefined));
        ensure(
            written.map(|it| it.0).all(is_harmless),
            "it writes a built-in that may hide its pixel",
        )?;
        if self.stage != vk::ShaderStageFlags::VERTEX {
            return Ok(());
        }
        let is = |built_in, at: usize, number: f32| {
            let slot = Slot::BuiltIn(built_in);
            let bytes = expected
                .buffers
                .get(&slot)
                .and_then(|it| it.get(at..at + 4));
            bytes == Some(&number.to_le_bytes().map(Byte::Known))
                || (expected.bounds.get(&(slot, at as u64)))
                    .is_some_and(|it| (it.low, it.high) == (number.into(), number.into()))
        };
        let is_central = (0..16)
            .step_by(4)
            .zip([0.0, 0.0, 0.0, 1.0])
            .all(|(at, it)| is(BuiltIn::Position, at, it));
        ensure(
            is_central && is(BuiltIn::PointSize, 0, 1.0),
            "the vertex is no point of size 1 in the middle of the screen",
        )?;
        let is_unchanged = |(slot, bytes): (&Slot, &Vec<u8>)| {
            bytes
                .iter()
                .copied()
                .map(Byte::Known)
                .eq(expected.buffers[slot].iter().copied())
        };
        ensure(
            expected.device.is_empty() && inputs.buffers.iter().all(is_unchanged),
            "a vertex that writes memory may be shaded twice",
        )
    }
}
