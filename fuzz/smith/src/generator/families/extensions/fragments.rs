//! A fragment shader's critical sections, and its reads of the attachments in tile memory.

use spvtrip_codec::spec::{Decoration, Dim, ExecutionMode as M, ImageFormat, Op, StorageClass};
use spvtrip_codec::{Image, Operands, Type};

use super::any_of;
use crate::generator::Generator;
use crate::generator::families::{Group, action, custom};
use crate::generator::scope::Value;
use crate::generator::stage::{Role, Stages};
use crate::generator::types::{F32, U32};
use crate::{Feature as F, Term};

const READS: &[Op] = &[
    Op::ColorAttachmentReadEXT,
    Op::DepthAttachmentReadEXT,
    Op::StencilAttachmentReadEXT,
];

const INTERLOCKS: &[M] = &[
    M::PixelInterlockOrderedEXT,
    M::PixelInterlockUnorderedEXT,
    M::SampleInterlockOrderedEXT,
    M::SampleInterlockUnorderedEXT,
    M::ShadingRateInterlockOrderedEXT,
    M::ShadingRateInterlockUnorderedEXT,
];

#[rustfmt::skip]
pub(super) const GROUPS: &[Group] = &[
    Group(Some(F::Interlocks), &[custom(&[Op::BeginInvocationInterlockEXT], critical_section).only(Stages::FRAGMENT)]),
    Group(Some(F::TileImages), &[action(|g| any_of(g, READS, read_attachment)).only(Stages::FRAGMENT)]),
];

/// An HLSL compiler brackets each access to an ordered resource wherever it is, and leaves it to the
/// optimizer to make one section of them all.
fn critical_section(g: &mut Generator<'_>, begin: Op) {
    let has_mode = INTERLOCKS.iter().any(|&mode| g.stage.has_mode(mode));
    if !g.choices.takes(Op::EndInvocationInterlockEXT)
        || !has_mode && !g.maybe_mode(INTERLOCKS, Operands::new())
    {
        return;
    }
    g.effect(begin, Operands::new());
    let word = g.scratch_word();
    g.touch(word);
    g.effect(Op::EndInvocationInterlockEXT, Operands::new());
}

fn colour_attachment(g: &mut Generator<'_>) -> Value {
    let image = Image {
        sampled_type: g.number(F32, 1).0,
        dim: Dim::TileImageDataEXT,
        depth: 0,
        arrayed: 0,
        multisampled: 0,
        sampled: 2,
        format: ImageFormat::Unknown,
        access: None,
    };
    let ty = g.opaque(Type::Image(image));
    let variable = g.variable_for(Role::ColourAttachment, |g| {
        let variable = g.bare_global(StorageClass::TileImageEXT, ty, None);
        g.decorate(variable, Decoration::Location, operands![0]);
        variable
    });
    g.op(Op::Load, ty, operands![variable])
}

fn read_attachment(g: &mut Generator<'_>, op: Op) {
    let (ty, mode, mut operands) = match op {
        Op::ColorAttachmentReadEXT => (
            g.number(F32, 4),
            M::NonCoherentColorAttachmentReadEXT,
            operands![colour_attachment(g)],
        ),
        Op::DepthAttachmentReadEXT => (
            g.number(F32, 1),
            M::NonCoherentDepthAttachmentReadEXT,
            Operands::new(),
        ),
        _ => (
            g.uint(),
            M::NonCoherentStencilAttachmentReadEXT,
            Operands::new(),
        ),
    };
    if g.choices.one_in(3) {
        operands.push(g.number_value(U32, 1).into());
    }
    if g.choices.one_in(3) && g.choices.takes(Term::of(mode)) {
        g.stage.set_mode(mode, Operands::new());
    }
    g.result(op, ty, operands);
}
