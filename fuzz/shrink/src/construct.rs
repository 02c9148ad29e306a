//! The constructs that a module has, at the level at which a tool would list what it supports.

use std::collections::BTreeSet;
use std::fmt;

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{Capability, Class, Decoration, ExecutionModel, ExtSet, Kind, Op};
use spvtrip_codec::{
    Constant, Declaration, Id, Instruction, InstructionRef, Operand, Target, Type, deserialize,
};

use crate::survey::Survey;

/// Something that a tool supports or lacks as a whole. `Display` gives the name under which it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Construct(Form);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Form {
    Opcode(Op),
    Extended(ExtSet, u32),
    Enumerant(Kind, u32),
    Width(Op, u32),
    Lanes(u32),
    InStage(Op, ExecutionModel),
    Shape(&'static str),
}

impl fmt::Display for Construct {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            // These only say that the operands are ids or strings.
            Form::Opcode(Op::ExecutionModeId) => Op::ExecutionMode.fmt(f),
            Form::Opcode(Op::DecorateId | Op::DecorateString) => Op::Decorate.fmt(f),
            Form::Opcode(Op::MemberDecorateString) => Op::MemberDecorate.fmt(f),
            Form::Enumerant(kind @ Kind::ExecutionMode, value) => {
                write!(
                    f,
                    "{} {}",
                    kind.name(),
                    kind.display(value).to_string().trim_end_matches("Id")
                )
            }
            Form::Opcode(op) => op.fmt(f),
            Form::Extended(set, number) => match set.instruction(number) {
                Some(info) => write!(f, "{} {}", set.import_name(), info.name),
                None => write!(f, "{} {number}", set.import_name()),
            },
            Form::Enumerant(kind, value) => write!(f, "{} {}", kind.name(), kind.display(value)),
            Form::Width(op, width) => write!(f, "{op} of {width} bits"),
            Form::Lanes(count) => write!(f, "OpTypeVector of {count} components"),
            Form::InStage(op, model) => write!(f, "{op} in a {model} shader"),
            Form::Shape(name) => f.write_str(name),
        }
    }
}

/// The constructs of a module. Words that have no IR have none.
pub fn constructs(words: &[u32]) -> Vec<Construct> {
    let Ok(module) = deserialize(words) else {
        return Vec::new();
    };
    let (survey, mut found) = (Survey::new(&module), FxHashSet::default());
    module.for_each_instruction(|it| of_instruction(&survey, it, &mut found));
    for global in &module.globals {
        found.extend(of_declaration(&survey, &global.declaration));
    }
    found.extend(barriers_by_stage(&survey));
    found.extend(uses_combined_sampler(&survey).then_some(Form::Shape("a combined image sampler")));
    found.into_iter().map(Construct).collect()
}

/// The sorted names of a module's constructs.
pub fn construct_names(words: &[u32]) -> Vec<String> {
    let names: BTreeSet<_> = constructs(words).iter().map(ToString::to_string).collect();
    names.into_iter().collect()
}

fn of_instruction(
    survey: &Survey<'_>,
    instruction: InstructionRef<'_>,
    found: &mut FxHashSet<Form>,
) {
    let (op, module) = (instruction.op, survey.module);
    let info = op.info();
    // A tool that takes one of the subgroup capabilities claims all of its instructions.
    if info.is_none_or(|it| {
        it.class != Class::NonUniform
            || it
                .availability
                .capabilities
                .contains(&Capability::GroupNonUniform)
    }) {
        found.insert(Form::Opcode(op));
    }
    for operand in instruction.operands {
        match *operand {
            Operand::Enum(kind, bits) if kind.is_mask() => {
                found.extend(
                    kind.enumerants_in(bits)
                        .flatten()
                        .map(|it| Form::Enumerant(kind, it.value)),
                );
            }
            Operand::Enum(kind, value) => _ = found.insert(Form::Enumerant(kind, value)),
            _ => {}
        }
    }
    match (op, instruction.operands) {
        (Op::ExtInst, [Operand::Id(id), number, ..]) => {
            let set = module
                .imports
                .iter()
                .find(|it| it.id == *id)
                .and_then(|it| it.set());
            found.extend(set.map(|set| Form::Extended(set, number.word())));
        }
        (Op::Select, ..) => {
            let ty = instruction.ty.and_then(|ty| survey.types.get(&ty));
            let is_composite = matches!(
                ty,
                Some(Type::Struct { .. } | Type::Array { .. } | Type::Matrix { .. })
            );
            found.extend(
                is_composite.then_some(Form::Shape("OpSelect of an aggregate or a matrix")),
            );
        }
        _ => {}
    }
}

fn barriers_by_stage(survey: &Survey<'_>) -> Vec<Form> {
    let (module, mut found) = (survey.module, Vec::new());
    let is_barrier = |op| matches!(op, Op::MemoryBarrier | Op::ControlBarrier);
    let mut steps: FxHashMap<Id, Vec<&Instruction>> = FxHashMap::default();
    for (at, it) in survey
        .instructions()
        .filter(|(_, it)| is_barrier(it.op) || it.op == Op::FunctionCall)
    {
        steps
            .entry(module.functions[at.block.function].id)
            .or_default()
            .push(it);
    }
    let mut pending = Vec::from_iter(module.entry_points.iter().map(|it| (it.function, it.model)));
    let mut seen = FxHashSet::default();
    while let Some((function, model)) = pending.pop() {
        for it in steps
            .get(&function)
            .filter(|_| seen.insert((function, model)))
            .into_iter()
            .flatten()
        {
            match is_barrier(it.op) {
                true => found.push(Form::InStage(it.op, model)),
                false => pending.extend(it.view().uses().next().map(|callee| (callee, model))),
            }
        }
    }
    found
}

fn uses_combined_sampler(survey: &Survey<'_>) -> bool {
    let all = || survey.instructions().map(|(_, it)| it);
    let is_combined = |id: &Id| matches!(survey.type_of(*id), Some(Type::SampledImage { .. }));
    let loaded: FxHashSet<Id> = all()
        .filter(|it| it.op == Op::Load)
        .filter_map(|it| it.id)
        .filter(is_combined)
        .collect();
    let is_image_operation =
        |it: &&Instruction| it.op.info().is_some_and(|info| info.class == Class::Image);
    !loaded.is_empty()
        && all()
            .filter(is_image_operation)
            .any(|it| it.view().uses().any(|id| loaded.contains(&id)))
}

fn of_declaration(survey: &Survey<'_>, declaration: &Declaration) -> Option<Form> {
    match declaration {
        Declaration::Type { id, ty } => match ty {
            Type::Int { width, .. } => Some(Form::Width(Op::TypeInt, *width)),
            Type::Float { width, .. } => Some(Form::Width(Op::TypeFloat, *width)),
            Type::Vector { count, .. } => Some(Form::Lanes(*count)),
            Type::Array { length, .. } => survey
                .number(*length)
                .is_none()
                .then_some(Form::Shape("an array of specialized length")),
            Type::Struct { members } => {
                let offset = |index| {
                    survey
                        .module
                        .decorations
                        .word(Target::member(*id, index), Decoration::Offset)
                };
                (!(0..members.len() as u32).filter_map(offset).is_sorted())
                    .then_some(Form::Shape("a struct with offsets out of order"))
            }
            _ => None,
        },
        Declaration::Constant {
            ty,
            value: Constant::SpecNumber(_),
            ..
        } => match survey.types.get(ty)? {
            Type::Int { width, .. } | Type::Float { width, .. } => {
                Some(Form::Width(Op::SpecConstant, *width))
            }
            _ => None,
        },
        _ => None,
    }
}
