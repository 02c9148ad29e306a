//! Cures for what shrinking leaves and no compiler writes: things that nothing uses.

use spvtrip_codec::spec::{
    Capability, Decoration, ExecutionMode, ExecutionModel, MemoryModel, Op, StorageClass,
};
use spvtrip_codec::{
    Annotation, Block, Constant, Declaration, EntryPoint, Flow, Function, Id, Instruction, Mode,
    Operand, Target, Type, Version,
};

use super::Sites;
use crate::blind_spot::is_varying;
use crate::draft::Draft;
use crate::survey::{Survey, part};

/// A library that exports something is as a compiler writes it.
pub(super) fn no_entry_point<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let is_linked = |it: &(Target, Annotation)| it.1.decoration == Decoration::LinkageAttributes;
    let module = survey.module;
    if !module.entry_points.is_empty() || module.decorations.entries().iter().any(is_linked) {
        return;
    }
    let mut declared = module.globals.iter().filter_map(|it| it.declaration.id());
    let has_varying = declared.any(|id| is_varying(survey, id));
    sites.add("", move |draft| {
        let result = draft.ty(Type::Void);
        let ty = draft.ty(Type::Function {
            result,
            params: Vec::new(),
        });
        let mut main = Function::new(draft.ids.next(), result, ty);
        main.blocks.push(Block::new(draft.ids.next(), Flow::Return));
        let edited = &mut draft.module;
        let (model, capability) = match module.memory_model {
            MemoryModel::OpenCL => (ExecutionModel::Kernel, Capability::Kernel),
            _ if has_varying => (ExecutionModel::Vertex, Capability::Shader),
            _ => (ExecutionModel::GLCompute, Capability::Shader),
        };
        if model == ExecutionModel::GLCompute {
            edited
                .modes
                .push(Mode::new(main.id, ExecutionMode::LocalSize, [1, 1, 1]));
        }
        edited
            .capabilities
            .retain(|it| ![Capability::Linkage, capability].contains(it));
        edited.capabilities.insert(0, capability);
        edited.entry_points.push(EntryPoint {
            model,
            function: main.id,
            name: "main".into(),
            interface: Vec::new(),
        });
        edited.functions.push(main);
    });
}

/// Adds an instruction after the variables of the first entry point, or to those if it is one.
fn start_with(draft: &mut Draft<'_>, op: Op, ty: Option<Id>, operands: Vec<Operand>) -> Id {
    let (id, entry) = (draft.ids.next(), draft.module.entry_points[0].function);
    let instruction = match ty {
        Some(ty) => Instruction::value(op, ty, id, operands),
        None => Instruction::statement(op, operands),
    };
    let functions = draft.module.functions.iter_mut();
    if let Some(block) = functions
        .filter(|it| it.id == entry)
        .find_map(|it| it.blocks.first_mut())
    {
        let start = block.body.iter().rposition(|it| it.op == Op::Variable);
        block.body.insert(start.map_or(0, |at| at + 1), instruction);
    }
    id
}

fn local_variable(draft: &mut Draft<'_>, pointee: Id) -> Id {
    let storage = StorageClass::Function;
    let ty = draft.ty(Type::Pointer { storage, pointee });
    start_with(draft, Op::Variable, Some(ty), vec![storage.into()])
}

pub(super) fn uncalled_functions<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let module = survey.module;
    let is_idle = |it: &&Function| {
        !survey.is_used(it.id) && !module.decorations.has(it.id, Decoration::LinkageAttributes)
    };
    for function in module
        .functions
        .iter()
        .filter(is_idle)
        .filter(|_| !module.entry_points.is_empty())
    {
        sites.add("", move |draft| {
            let mut operands = vec![function.id.into()];
            for param in &function.params {
                operands.push(Operand::Id(match survey.types.get(&param.ty) {
                    Some(&&Type::Pointer {
                        storage: StorageClass::Function,
                        pointee,
                    }) => local_variable(draft, pointee),
                    _ => draft.hole(param.ty),
                }));
            }
            start_with(draft, Op::FunctionCall, Some(function.result), operands);
        });
    }
}

fn is_listed(survey: &Survey<'_>, id: Id) -> bool {
    survey
        .module
        .entry_points
        .iter()
        .any(|it| it.interface.contains(&id))
}

pub(super) fn unlisted_variables<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    for global in survey
        .module
        .globals
        .iter()
        .filter(|_| !survey.module.entry_points.is_empty())
    {
        if let Declaration::Variable {
            id,
            storage: storage @ (StorageClass::Input | StorageClass::Output),
            ..
        } = global.declaration
            && !is_listed(survey, id)
        {
            sites.add(storage, move |draft| {
                draft.module.entry_points[0].interface.push(id)
            });
        }
    }
}

pub(super) fn unused_declarations<'a>(survey: &'a Survey<'a>, sites: &mut Sites<'a>) {
    let module = survey.module;
    for global in module
        .globals
        .iter()
        .filter(|_| !module.entry_points.is_empty())
    {
        // A built-in has its effect without being used.
        let is_idle =
            |&id: &Id| !survey.is_used(id) && !module.decorations.has(id, Decoration::BuiltIn);
        let Some(id) = global.declaration.id().filter(is_idle) else {
            continue;
        };
        match global.declaration {
            Declaration::Variable { ty, storage, .. } => {
                if let Some(&&Type::Pointer { pointee, .. }) = survey.types.get(&ty) {
                    sites.add(format_args!("{storage} variable"), move |draft| {
                        access(draft, id, storage, pointee)
                    });
                }
            }
            Declaration::Constant { ty, .. } => sites.add("constant", move |draft| {
                let variable = local_variable(draft, ty);
                start_with(draft, Op::Store, None, vec![variable.into(), id.into()]);
            }),
            Declaration::Type {
                ty: Type::Struct { .. },
                ..
            } if module
                .decorations
                .has(Target::member(id, 0), Decoration::Offset) =>
            {
                sites.add("struct", move |draft| bind(draft, id));
            }
            Declaration::Type { ref ty, .. } if is_data(ty) => {
                sites.add("type", move |draft| _ = local_variable(draft, id))
            }
            _ => {}
        }
    }
}

fn is_data(ty: &Type) -> bool {
    matches!(ty, Type::Int { .. } | Type::Float { .. }) || part(ty, 0).is_some()
}

/// Writes an output, and reads any other variable.
fn access(draft: &mut Draft<'_>, id: Id, storage: StorageClass, pointee: Id) {
    if storage == StorageClass::Output {
        let value = draft.constant(pointee, Constant::Null);
        start_with(draft, Op::Store, None, vec![id.into(), value.into()]);
    } else {
        start_with(draft, Op::Load, Some(pointee), vec![id.into()]);
    }
    let interface = &mut draft.module.entry_points[0].interface;
    if draft.module.version >= Version::V1_4 && !interface.contains(&id) {
        interface.push(id);
    }
}

/// Makes a struct that has a layout the block of a buffer.
fn bind(draft: &mut Draft<'_>, block: Id) {
    let (storage, decoration) = match draft.module.version >= Version::V1_3 {
        true => (StorageClass::StorageBuffer, Decoration::Block),
        false => (StorageClass::Uniform, Decoration::BufferBlock),
    };
    let ty = draft.ty(Type::Pointer {
        storage,
        pointee: block,
    });
    let id = draft.declare(|id| Declaration::Variable {
        id,
        ty,
        storage,
        initializer: None,
    });
    let decorations = &mut draft.module.decorations;
    if !decorations.has(block, decoration) {
        decorations.add(block, decoration);
    }
    decorations.add(id, Annotation::new(Decoration::DescriptorSet, [0]));
    decorations.add(id, Annotation::new(Decoration::Binding, [id.get()]));
    access(draft, id, storage, block);
}
