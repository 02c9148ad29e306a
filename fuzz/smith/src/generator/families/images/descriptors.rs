//! The descriptors through which images, samplers and acceleration structures are bound.

use spvtrip_codec::Type;
use spvtrip_codec::spec::{Capability, Decoration, Dim, MemoryModel, Op, StorageClass};

use super::form::Form;
use crate::generator::Generator;
use crate::generator::scope::{Access, Value};
use crate::generator::types::Ty;
use crate::{Feature as F, Term};

const BOUND: StorageClass = StorageClass::UniformConstant;

/// The capability for an index that differs between invocations, from the one for a computed index.
fn non_uniform(indexing: Capability) -> Capability {
    use Capability as C;
    match indexing {
        C::SampledImageArrayDynamicIndexing => C::SampledImageArrayNonUniformIndexing,
        C::StorageImageArrayDynamicIndexing => C::StorageImageArrayNonUniformIndexing,
        C::UniformTexelBufferArrayDynamicIndexing => C::UniformTexelBufferArrayNonUniformIndexing,
        C::StorageTexelBufferArrayDynamicIndexing => C::StorageTexelBufferArrayNonUniformIndexing,
        _ => C::InputAttachmentArrayNonUniformIndexing,
    }
}

impl Generator<'_> {
    /// A variable that holds `ty`, or an aggregate of it.
    fn descriptor_variable(&mut self, ty: Ty, indexing: Option<Capability>) -> Value {
        let mut whole = self.maybe_descriptor_array(ty, indexing);
        if indexing.is_some() && self.wants(F::NestedDescriptors, 2) {
            whole = self.nest(ty);
        }
        let (variable, is_new) = self.shared_global(BOUND, whole, Access::None);
        if is_new {
            self.bind(variable);
        }
        variable
    }

    /// Two or three structs and arrays around `ty`.
    fn nest(&mut self, mut ty: Ty) -> Ty {
        for _ in 0..self.choices.between(1, 2) {
            ty = match self.choices.one_in(2) {
                false => self.structure(&[ty, ty]),
                true => self.array(ty, 2),
            };
        }
        match self.choices.one_in(2) {
            true => self.array(ty, 3),
            false => self.structure(&[ty]),
        }
    }

    /// A pointer to a bound resource of the opaque type `ty`.
    pub(super) fn descriptor_pointer(&mut self, ty: Ty, indexing: Option<Capability>) -> Value {
        let variable = self.descriptor_variable(ty, indexing);
        self.descend(variable)
    }

    /// A bound resource of the opaque type `ty`.
    pub(in crate::generator::families) fn descriptor(
        &mut self,
        ty: Ty,
        indexing: Option<Capability>,
    ) -> Value {
        let variable = self.descriptor_variable(ty, indexing);
        let whole = self.types.target(variable.ty).1;
        // HLSL copies such an aggregate whole, and then takes it apart. A runtime array has no value.
        if whole != ty
            && self.has(F::NestedDescriptors)
            && !self.has(F::RuntimeArrays)
            && self.choices.one_in(2)
        {
            let mut value = self.op(Op::Load, whole, operands![variable]);
            while value.ty != ty {
                let mut path = operands![value];
                let part = self.walk(value.ty, 1, &mut path);
                value = self.op(Op::CompositeExtract, part, path);
            }
            return value;
        }
        let pointer = self.descend(variable);
        self.load_descriptor(pointer, indexing.filter(|_| whole != ty))
    }

    /// Loads a resource, which is one of an array if there is `indexing`.
    fn load_descriptor(&mut self, pointer: Value, indexing: Option<Capability>) -> Value {
        let value = self.op(
            Op::Load,
            self.types.target(pointer.ty).1,
            operands![pointer],
        );
        if let Some(indexing) = indexing
            && self.choices.one_in(3)
            && self.choices.takes(Term::of(Decoration::NonUniform))
        {
            self.need(non_uniform(indexing));
            self.mark(pointer, Decoration::NonUniform);
            self.mark(value, Decoration::NonUniform);
        }
        value
    }

    /// A pointer to a storage image, which may have qualifiers that suit `access`.
    pub(super) fn storage_image_pointer(&mut self, form: Form, access: Access) -> Value {
        let ty = form.declare(self);
        if !self.wants(F::MemoryQualifiers, 2) {
            return self.descriptor_pointer(ty, form.indexing());
        }
        let whole = self.maybe_descriptor_array(ty, form.indexing());
        let variable = self.bare_global(BOUND, whole, None);
        self.bind(variable);
        match access {
            Access::Read => {
                self.mark_one_of(variable, &[Decoration::NonWritable, Decoration::Restrict])
            }
            Access::Write => {
                self.mark_one_of(variable, &[Decoration::NonReadable, Decoration::Restrict])
            }
            _ => {}
        }
        if self.plan.memory_model != MemoryModel::Vulkan && !self.choices.one_in(3) {
            self.mark_one_of(variable, &[Decoration::Coherent, Decoration::Volatile]);
        }
        self.descend(variable)
    }

    /// A pointer to a new sampler. Some APIs tell samplers that compare from those that do not, so
    /// each use has its own.
    pub(super) fn sampler_pointer(&mut self) -> Value {
        let ty = self.opaque(Type::Sampler);
        let whole =
            self.maybe_descriptor_array(ty, Some(Capability::SampledImageArrayDynamicIndexing));
        let variable = self.bare_global(BOUND, whole, None);
        self.bind(variable);
        self.descend(variable)
    }
}

/// Pointers to an image and to a sampler that are bound together, as one combined descriptor.
fn paired_pointers(g: &mut Generator<'_>, image: Ty) -> [Value; 2] {
    let (binding, sampler) = (g.next_serial(), g.opaque(Type::Sampler));
    [image, sampler].map(|ty| {
        let variable = g.bare_global(BOUND, ty, None);
        g.decorate(variable, Decoration::DescriptorSet, operands![0]);
        g.decorate(variable, Decoration::Binding, operands![binding]);
        variable
    })
}

/// The image with a sampler, from one descriptor or from two.
pub(super) fn sampled_image(g: &mut Generator<'_>, form: Form) -> Value {
    let image = form.declare(g);
    let ty = g.opaque(Type::SampledImage { image: image.0 });
    let [image, sampler] = match g.choices.below(if g.has(F::ImageShapes) { 6 } else { 1 }) {
        1 | 3 | 5 => return g.descriptor(ty, form.indexing()),
        4 => paired_pointers(g, image).map(|pointer| g.load_descriptor(pointer, None)),
        _ => {
            let (image, sampler) = (g.descriptor(image, form.indexing()), g.sampler_pointer());
            [image, g.load_descriptor(sampler, None)]
        }
    };
    g.op(Op::SampledImage, ty, operands![image, sampler])
}

/// The image alone, though perhaps taken out of a descriptor that has a sampler too.
pub(super) fn bare_image(g: &mut Generator<'_>, form: Form) -> Value {
    let ty = form.declare(g);
    if form.format.is_some()
        || form.dim == Dim::Buffer
        || !(g.has(F::ImageShapes) && g.choices.one_in(3) && g.choices.takes(Op::Image))
    {
        return g.descriptor(ty, form.indexing());
    }
    let combined = g.opaque(Type::SampledImage { image: ty.0 });
    let combined = g.descriptor(combined, form.indexing());
    g.op(Op::Image, ty, operands![combined])
}
