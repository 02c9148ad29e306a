//! Cures for the signedness, the width and the shape of numbers.

use spvtrip_codec::spec::{Capability, Class, ExtSet, GlslOp, MemoryModel, Op};
use spvtrip_codec::{Constant, Declaration, Id, Instruction, Number, Type};

use super::Sites;
use crate::draft::Draft;
use crate::passes::header::exchange;
use crate::passes::types::{narrow_literals, replace_type, unwrap_type};
use crate::survey::{InstructionAt, Survey};

/// The type of a scalar, or of a vector's components.
fn scalar<'a>(survey: &Survey<'a>, ty: Id) -> Option<(Id, &'a Type)> {
    match *survey.types.get(&ty)? {
        Type::Vector { component, .. } => Some((*component, *survey.types.get(component)?)),
        other => Some((ty, other)),
    }
}

fn is_signed(survey: &Survey<'_>, ty: Id) -> Option<bool> {
    match scalar(survey, ty)?.1 {
        Type::Int { signed, .. } => Some(*signed),
        _ => None,
    }
}

/// The integer scalar or vector `ty` with this signedness.
fn with_sign(draft: &mut Draft<'_>, ty: Id, signed: bool) -> Id {
    match draft.survey.types.get(&ty) {
        Some(&&Type::Int { width, .. }) => draft.ty(Type::Int { width, signed }),
        Some(&&Type::Vector { component, count }) => {
            let component = with_sign(draft, component, signed);
            draft.ty(Type::Vector { component, count })
        }
        _ => ty,
    }
}

/// The position and the type of each operand that is a value.
fn operand_types<'a>(
    survey: &'a Survey<'a>,
    instruction: &'a Instruction,
) -> impl Iterator<Item = (usize, Id)> {
    let operands = instruction.operands.iter().enumerate();
    operands.filter_map(|(position, it)| Some((position, *survey.values.get(&it.id()?)?)))
}

/// Has an instruction work on integers of this signedness, with casts before and after it.
fn cast_around(draft: &mut Draft<'_>, at: InstructionAt, signed: bool) {
    let (survey, mut edited, mut list) = (draft.survey, draft.instruction(at).clone(), Vec::new());
    let is_contrary = |ty: Id| is_signed(survey, ty) == Some(!signed);
    for (position, ty) in
        Vec::from_iter(operand_types(survey, &edited).filter(|it| is_contrary(it.1)))
    {
        let (id, ty) = (draft.ids.next(), with_sign(draft, ty, signed));
        list.push(Instruction::value(
            Op::Bitcast,
            ty,
            id,
            [edited.operands[position]],
        ));
        edited.operands[position] = id.into();
    }
    let back = edited
        .id
        .zip(edited.ty)
        .filter(|it| is_contrary(it.1))
        .map(|(id, ty)| {
            let inner = draft.ids.next();
            (edited.id, edited.ty) = (Some(inner), Some(with_sign(draft, ty, signed)));
            Instruction::value(Op::Bitcast, ty, id, [inner])
        });
    list.extend([edited].into_iter().chain(back));
    draft.block(at.block).body.splice(at.index..=at.index, list);
}

/// Whether an instruction computes, lane by lane or through a library.
fn computes(instruction: &Instruction) -> bool {
    let class = instruction.op.info().map(|info| info.class);
    matches!(
        class,
        Some(Class::Arithmetic | Class::Bit | Class::RelationalAndLogical | Class::Conversion)
    ) || instruction.op == Op::ExtInst
}

/// A conversion is between types anyway, and so are a shift's and a bit field's operands.
pub(super) fn mixed_signs<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for (at, instruction) in survey.instructions().filter(|(_, it)| computes(it)) {
        let types = instruction
            .ty
            .into_iter()
            .chain(operand_types(survey, instruction).map(|it| it.1));
        let mut signs = types.filter_map(|ty| is_signed(survey, ty));
        let is_conversion = instruction
            .op
            .info()
            .is_some_and(|it| it.class == Class::Conversion);
        if let Some(first) = signs.next()
            && signs.any(|sign| sign != first)
            && !is_conversion
        {
            sites.add(survey.name_of(instruction), move |draft| {
                cast_around(draft, at, first)
            });
        }
    }
}

/// Whether an instruction takes its integers as signed or as unsigned, whatever their types.
fn sign_of(survey: &Survey<'_>, instruction: &Instruction) -> Option<bool> {
    use {GlslOp as G, Op as O};
    let is_glsl = survey.set_of(instruction) == Some(ExtSet::Glsl);
    match (
        instruction.op,
        instruction.operands.get(1).map(|it| GlslOp(it.word())),
    ) {
        (O::ExtInst, Some(G::SAbs | G::SSign | G::SMin | G::SMax | G::SClamp | G::FindSMsb))
            if is_glsl =>
        {
            Some(true)
        }
        (O::ExtInst, Some(G::UMin | G::UMax | G::UClamp | G::FindUMsb)) if is_glsl => Some(false),
        (
            O::SDiv
            | O::SRem
            | O::SMod
            | O::SNegate
            | O::SConvert
            | O::ConvertSToF
            | O::ConvertFToS
            | O::ShiftRightArithmetic
            | O::BitFieldSExtract
            | O::SLessThan
            | O::SLessThanEqual
            | O::SGreaterThan
            | O::SGreaterThanEqual
            | O::AtomicSMin
            | O::AtomicSMax,
            _,
        ) => Some(true),
        (
            O::UConvert
            | O::ConvertUToF
            | O::ShiftRightLogical
            | O::BitFieldUExtract
            | O::ULessThan
            | O::ULessThanEqual
            | O::UGreaterThan
            | O::UGreaterThanEqual
            | O::AtomicUMin
            | O::AtomicUMax,
            _,
        ) => Some(false),
        _ => None,
    }
}

pub(super) fn contrary_signs<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    // A kernel has no signed types.
    if survey.module.memory_model == MemoryModel::OpenCL {
        return;
    }
    for (at, instruction) in survey.instructions() {
        let Some(signed) = sign_of(survey, instruction) else {
            continue;
        };
        // No pointer can be cast, so an atomic takes the opcode that its type has.
        let twin = match instruction.op {
            Op::AtomicSMin => Some(Op::AtomicUMin),
            Op::AtomicSMax => Some(Op::AtomicUMax),
            Op::AtomicUMin => Some(Op::AtomicSMin),
            Op::AtomicUMax => Some(Op::AtomicSMax),
            _ => None,
        };
        let operands = operand_types(survey, instruction)
            .filter(|_| twin.is_none())
            .map(|it| it.1);
        if operands
            .chain(instruction.ty)
            .any(|ty| is_signed(survey, ty) == Some(!signed))
        {
            let types = if signed { "unsigned" } else { "signed" };
            sites.add(
                format_args!("{} on {types} operands", survey.name_of(instruction)),
                move |draft| match twin {
                    Some(twin) => draft.instruction(at).op = twin,
                    None => cast_around(draft, at, signed),
                },
            );
        }
    }
}

/// Adds `edit` once, under the names of all instructions that `concerns`.
fn for_instructions<'a>(
    survey: &'a Survey<'a>,
    sites: &mut Sites<'a>,
    concerns: impl Fn(&'a Instruction) -> bool,
    edit: impl Fn(&mut Draft<'_>) + 'a,
) {
    let mut names = survey
        .instructions()
        .filter(|(_, it)| concerns(it))
        .map(|(_, it)| survey.name_of(it));
    if let Some(first) = names.next() {
        sites.add(first, edit);
        names.for_each(|name| sites.add(name, |_| ()));
    }
}

/// All vectors and matrices of that scalar get the longest length.
pub(super) fn oblong_matrices<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let oblong = |ty: Id| match *survey.types.get(&ty)? {
        Type::Matrix { column, count } => match *survey.types.get(column)? {
            Type::Vector {
                component,
                count: rows,
            } if rows != count => Some((*component, *rows.max(count))),
            _ => None,
        },
        _ => None,
    };
    let Some((float, size)) = survey.declared_types().find_map(|(id, _)| oblong(id)) else {
        return;
    };
    let takes_one =
        |it: &Instruction| operand_types(survey, it).any(|(_, ty)| oblong(ty).is_some());
    let makes_one = |it: &Instruction| it.ty.and_then(oblong).is_some();
    // What is done with a matrix matters only if nothing computes one.
    let is_source = |it: &Instruction| makes_one(it) && !takes_one(it);
    let has_source = survey.instructions().any(|(_, it)| is_source(it));
    for_instructions(
        survey,
        sites,
        |it| {
            if has_source {
                is_source(it)
            } else {
                takes_one(it)
            }
        },
        move |draft| {
            let column = draft.ty(Type::Vector {
                component: float,
                count: size,
            });
            let square = draft.ty(Type::Matrix {
                column,
                count: size,
            });
            let globals = &mut draft.module.globals;
            globals.sort_by_key(|it| {
                [float, column, square]
                    .iter()
                    .position(|&id| Some(id) == it.declaration.id())
                    .unwrap_or(3)
            });
            for (id, ty) in survey
                .declared_types()
                .filter(|it| ![column, square].contains(&it.0))
            {
                let new = match *ty {
                    Type::Vector { component, .. } if component == float => column,
                    Type::Matrix { column, .. }
                        if scalar(survey, column).is_some_and(|it| it.0 == float) =>
                    {
                        square
                    }
                    _ => continue,
                };
                for global in &mut draft.module.globals {
                    if let Declaration::Constant {
                        ty,
                        value: Constant::Composite(parts),
                        ..
                    } = &mut global.declaration
                        && *ty == id
                    {
                        *parts = parts.iter().copied().cycle().take(size as usize).collect();
                    }
                }
                replace_type(draft, id, new);
            }
        },
    );
}

pub(super) fn narrow_integers<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let capabilities = &[Capability::Int8, Capability::Int16];
    widths(survey, sites, capabilities, |ty| {
        matches!(ty, Type::Int { width: ..32, .. })
    });
}

pub(super) fn wide_integers<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    widths(survey, sites, &[], |ty| {
        matches!(ty, Type::Int { width: 33.., .. })
    });
}

pub(super) fn other_floats<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let capabilities = &[Capability::Float16, Capability::Float64];
    widths(
        survey,
        sites,
        capabilities,
        |ty| matches!(ty, Type::Float { width, .. } if *width != 32),
    );
}

/// Gives 32 bits to the scalar types that `fit`, and drops the capabilities that only they needed.
fn widths<'a>(
    survey: &'a Survey<'a>,
    sites: &mut Sites<'a>,
    capabilities: &'a [Capability],
    fit: fn(&Type) -> bool,
) {
    let is_such = move |ty: Id| scalar(survey, ty).is_some_and(|it| fit(it.1));
    let takes_one = move |it: &Instruction| operand_types(survey, it).any(|(_, ty)| is_such(ty));
    // An instruction that only carries the number to a buffer differs between reductions.
    let has_arithmetic = survey
        .instructions()
        .any(|(_, it)| computes(it) && takes_one(it));
    for_instructions(
        survey,
        sites,
        |it| takes_one(it) && (computes(it) || !has_arithmetic),
        move |draft| {
            let width = |ty: Id| match scalar(survey, ty) {
                Some((_, ty @ (Type::Int { width, .. } | Type::Float { width, .. })))
                    if !fit(ty) =>
                {
                    *width
                }
                _ => 32,
            };
            for (at, it) in survey
                .instructions()
                .filter(|(_, it)| matches!(it.op, Op::SConvert | Op::UConvert | Op::FConvert))
            {
                let from = operand_types(survey, it).next().map(|(_, ty)| ty);
                if let Some((from, to)) = from
                    .zip(it.ty)
                    .filter(|&(from, to)| width(from) == width(to))
                {
                    let is_same = is_signed(survey, from) == is_signed(survey, to);
                    draft.instruction(at).op = if is_same { Op::CopyObject } else { Op::Bitcast };
                }
            }
            for (id, ty) in survey.declared_types().filter(|it| fit(it.1)) {
                let new = draft.ty(match *ty {
                    Type::Int { signed, .. } => Type::Int { width: 32, signed },
                    _ => Type::Float {
                        width: 32,
                        encoding: None,
                    },
                });
                draft
                    .module
                    .globals
                    .sort_by_key(|it| it.declaration.id() != Some(new));
                narrow_literals(draft, id);
                for (constant, ..) in survey
                    .declared_constants()
                    .filter(|it| it.1 == id && matches!(ty, Type::Float { .. }))
                {
                    if let Some(Declaration::Constant {
                        value: Constant::Number(number),
                        ..
                    }) = draft.declaration(constant)
                    {
                        *number = Number::from(1.5_f32.to_bits());
                    }
                }
                replace_type(draft, id, new);
            }
            capabilities.iter().for_each(|&it| exchange(draft, it, &[]));
        },
    );
}

pub(super) fn vector_operations<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let is_vector = |ty: Id| matches!(survey.types.get(&ty), Some(Type::Vector { .. }));
    let concerns = |it: &Instruction| computes(it) && it.ty.is_some_and(is_vector);
    for_instructions(survey, sites, concerns, move |draft| {
        for (id, ty) in survey.declared_types() {
            if let Type::Vector { component, .. } = *ty {
                unwrap_type(draft, id, component);
            }
        }
    });
}
