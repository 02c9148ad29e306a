//! Passes over whole functions and the calls between them.

use spvtrip_codec::spec::{Decoration, Op};
use spvtrip_codec::{Block, Flow, Function, Param, Terminator, Type};

use crate::draft::{Draft, Edits};
use crate::survey::{BlockAt, InstructionAt, Survey};

/// Removes a function that is no entry point, with the calls to it.
pub(super) fn unreferenced<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for function in survey
        .module
        .functions
        .iter()
        .filter(|function| !is_entry(survey, function))
    {
        edits.offer(function.id, move |draft| draft.remove(function.id));
    }
}

/// Makes a function return at once.
pub(super) fn bodies<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, function) in survey.module.functions.iter().enumerate() {
        if !function.blocks.is_empty() {
            edits.offer(function.id, move |draft| {
                let blocks = &mut draft.module.functions[at].blocks;
                blocks.truncate(1);
                blocks[0].body.clear();
                draft.return_from(BlockAt {
                    function: at,
                    block: 0,
                });
            });
        }
    }
}

/// Makes another function the entry point, and removes the one that was.
pub(super) fn promote<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let [entry] = &survey.module.entry_points[..] else {
        return;
    };
    for (at, function) in survey.module.functions.iter().enumerate() {
        if function.id != entry.function && !function.blocks.is_empty() {
            edits.offer(function.id, move |draft| {
                for param in &function.params {
                    match super::instructions::variable_like(draft, at, param.ty) {
                        Some(variable) => draft.replace(param.id, variable),
                        None => draft.remove(param.id),
                    }
                }
                return_nothing(draft, at);
                let module = &mut draft.module;
                module.decorations.retain(|target, annotation| {
                    target.id != function.id
                        || annotation.decoration != Decoration::LinkageAttributes
                });
                // Some tools want an entry function to be named as its entry point is.
                module.names.retain(|target, _| target.id != function.id);
                for name in survey.module.names.of(entry.function) {
                    module.names.add(function.id, name.clone());
                }
                module.entry_points[0].function = function.id;
                module
                    .modes
                    .iter_mut()
                    .for_each(|mode| mode.function = function.id);
                draft.remove(entry.function);
            });
        }
    }
}

/// Removes a function's parameter, or its result.
pub(super) fn signatures<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (at, function) in survey.module.functions.iter().enumerate() {
        for param in &function.params {
            edits.offer(param.id, move |draft| draft.remove(param.id));
        }
        if survey.types.get(&function.result) != Some(&&Type::Void) {
            edits.offer(function.id, move |draft| return_nothing(draft, at));
        }
        // The bug may need two functions to have one type.
        let twins = survey
            .module
            .functions
            .iter()
            .enumerate()
            .filter(|(_, other)| other.ty == function.ty);
        if twins.clone().nth(1).is_some_and(|(second, _)| second == at) {
            for index in 0..function.params.len() {
                let params =
                    Vec::from_iter(twins.clone().filter_map(|(_, twin)| twin.params.get(index)));
                edits.offer((function.ty, index), move |draft| {
                    params.iter().for_each(|param| draft.remove(param.id))
                });
            }
            edits.offer(function.ty, move |draft| {
                twins.clone().for_each(|(at, _)| return_nothing(draft, at))
            });
        }
    }
}

/// Puts the body of a function that is called once in the place of the call.
pub(super) fn inline<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let functions = &survey.module.functions;
    for (at, call) in survey
        .instructions()
        .filter(|(_, call)| call.op == Op::FunctionCall)
    {
        let callee = functions
            .iter()
            .find(|function| call.id_at(0) == Some(function.id));
        if let Some(callee) = callee
            && survey.uses[&callee.id] == 1
            && !callee.blocks.is_empty()
            && callee.id != functions[at.block.function].id
        {
            edits.offer(callee.id, move |draft| splice(draft, at, callee));
        }
    }
}

fn splice(draft: &mut Draft<'_>, at: InstructionAt, callee: &Function) {
    let label = draft.ids.next();
    let caller = draft.block(at.block);
    let rest = caller.body.split_off(at.index + 1);
    let Some(call) = caller.body.pop() else {
        return;
    };
    let into_callee = Flow::Branch(callee.blocks[0].label).into();
    let mut after = Block::new(
        label,
        std::mem::replace(&mut caller.terminator, into_callee),
    );
    after.body = rest;

    let mut blocks = callee.blocks.clone();
    for terminator in blocks.iter_mut().map(|block| &mut block.terminator) {
        let results = match terminator.flow {
            Flow::Return => Vec::new(),
            Flow::ReturnValue(value) => {
                after.params = Vec::from_iter(call.id.map(|id| Param::new(id, callee.result)));
                vec![value]
            }
            _ => continue,
        };
        *terminator = Terminator::from(Flow::Branch(label)).with_args(label, results);
    }
    let variables: Vec<_> = blocks[0]
        .body
        .extract_if(.., |i| i.op == Op::Variable)
        .collect();
    let function = &mut draft.module.functions[at.block.function];
    function.blocks[0].body.splice(..0, variables);
    let next = at.block.block + 1;
    function
        .blocks
        .splice(next..next, blocks.into_iter().chain([after]));

    for (param, argument) in callee.params.iter().zip(call.view().uses().skip(2)) {
        draft.replace(param.id, argument);
    }
    draft.remove(callee.id);
}

fn return_nothing(draft: &mut Draft<'_>, at: usize) {
    let void = draft.ty(Type::Void);
    let function = &mut draft.module.functions[at];
    let id = function.id;
    function.result = void;
    for terminator in function
        .blocks
        .iter_mut()
        .map(|block| &mut block.terminator)
    {
        if matches!(terminator.flow, Flow::ReturnValue(_)) {
            terminator.flow = Flow::Return;
        }
    }
    let blocks = draft
        .module
        .functions
        .iter_mut()
        .flat_map(|function| &mut function.blocks);
    for call in blocks.flat_map(|block| &mut block.body) {
        if call.op == Op::FunctionCall && call.id_at(0) == Some(id) {
            (call.ty, call.id) = (Some(void), Some(draft.ids.next()));
        }
    }
}

fn is_entry(survey: &Survey<'_>, function: &Function) -> bool {
    survey
        .module
        .entry_points
        .iter()
        .any(|entry| entry.function == function.id)
}
