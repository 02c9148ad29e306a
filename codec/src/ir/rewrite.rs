//! Changes the ids in a module: the uses of one item, or every id at once.

use std::mem;

use super::{
    Constant, DebugInfo, Declaration, Flow, Function, Instruction, Line, Merge, Module, Operand,
    Param, Terminator, Type,
};
use crate::{Id, IdMap};

fn visit_operands(operands: &mut [Operand], visit: &mut impl FnMut(&mut Id)) {
    for operand in operands {
        if let Operand::Id(id) = operand {
            visit(id);
        }
    }
}

fn visit_line(line: &mut Option<Line>, visit: &mut impl FnMut(&mut Id)) {
    if let Some(line) = line {
        visit(&mut line.file);
    }
}

impl Instruction {
    /// Calls `visit` with its result type and with each id among its operands.
    pub fn visit_uses(&mut self, mut visit: impl FnMut(&mut Id)) {
        self.ty.iter_mut().for_each(&mut visit);
        visit_operands(&mut self.operands, &mut visit);
    }

    fn visit_ids(&mut self, visit: &mut impl FnMut(&mut Id)) {
        self.id.iter_mut().for_each(&mut *visit);
        self.visit_uses(&mut *visit);
        visit_line(&mut self.line, visit);
    }
}

impl Terminator {
    /// Calls `visit` with each value that it uses, block arguments included, but with no label.
    pub fn visit_values(&mut self, mut visit: impl FnMut(&mut Id)) {
        match &mut self.flow {
            Flow::Conditional {
                condition: value, ..
            }
            | Flow::Switch {
                selector: value, ..
            }
            | Flow::ReturnValue(value) => visit(value),
            Flow::Abort { operands, .. } => visit_operands(operands, &mut visit),
            Flow::Branch(_) | Flow::Return | Flow::Unreachable => {}
        }
        self.args.values_mut().flatten().for_each(visit);
    }

    /// Replaces each label that it names: as a target, in its merge declaration, and as the
    /// receiver of arguments.
    pub fn map_labels(&mut self, mut map: impl FnMut(Id) -> Id) {
        match &mut self.merge {
            Some(Merge::Selection { block, .. }) => *block = map(*block),
            Some(Merge::Loop {
                block,
                continue_target,
                ..
            }) => {
                (*block, *continue_target) = (map(*block), map(*continue_target));
            }
            None => {}
        }
        self.flow
            .targets_mut()
            .for_each(|label| *label = map(*label));
        let args = mem::take(&mut self.args).into_iter();
        self.args = args.map(|(label, args)| (map(label), args)).collect();
    }
}

impl Type {
    /// Calls `visit` with each id that the type is made of.
    pub fn visit_uses(&mut self, mut visit: impl FnMut(&mut Id)) {
        match self {
            Self::Vector { component: id, .. }
            | Self::Matrix { column: id, .. }
            | Self::SampledImage { image: id }
            | Self::RuntimeArray { element: id }
            | Self::Pointer { pointee: id, .. } => visit(id),
            Self::Image(image) => visit(&mut image.sampled_type),
            Self::Array { element, length } => [element, length].into_iter().for_each(visit),
            Self::Struct { members } => members.iter_mut().for_each(visit),
            Self::Function { result, params } => [result].into_iter().chain(params).for_each(visit),
            Self::Other { operands, .. } => visit_operands(operands, &mut visit),
            Self::Void
            | Self::Bool
            | Self::Int { .. }
            | Self::Float { .. }
            | Self::Sampler
            | Self::UntypedPointer { .. } => {}
        }
    }
}

impl Declaration {
    /// Calls `visit` with each id that it uses.
    pub fn visit_uses(&mut self, mut visit: impl FnMut(&mut Id)) {
        match self {
            Self::Type { ty, .. } => ty.visit_uses(visit),
            Self::ForwardPointer { pointer, .. } => visit(pointer),
            Self::Constant { ty, value, .. } => {
                visit(ty);
                match value {
                    Constant::Composite(parts) | Constant::SpecComposite(parts) => {
                        parts.iter_mut().for_each(visit);
                    }
                    Constant::SpecOp { operands, .. } => visit_operands(operands, &mut visit),
                    _ => {}
                }
            }
            Self::Variable {
                ty, initializer, ..
            } => [ty].into_iter().chain(initializer).for_each(visit),
            Self::Other { ty, operands, .. } => {
                ty.iter_mut().for_each(&mut visit);
                visit_operands(operands, &mut visit);
            }
        }
    }

    fn id_mut(&mut self) -> Option<&mut Id> {
        match self {
            Self::Type { id, .. } | Self::Constant { id, .. } | Self::Variable { id, .. } => {
                Some(id)
            }
            Self::ForwardPointer { .. } => None,
            Self::Other { id, .. } => id.as_mut(),
        }
    }
}

impl Param {
    fn visit_ids(&mut self, visit: &mut impl FnMut(&mut Id)) {
        visit(&mut self.id);
        visit(&mut self.ty);
        visit_line(&mut self.line, visit);
    }
}

impl Function {
    /// Replaces every id in the function, defined or used.
    pub fn map_ids(&mut self, mut map: impl FnMut(Id) -> Id) {
        let interleaved = mem::take(&mut self.interleaved).into_iter();
        self.interleaved = interleaved
            .map(|(id, list)| (id.map(&mut map), list))
            .collect();
        for block in &mut self.blocks {
            block.terminator.map_labels(&mut map);
        }

        let visit = &mut |id: &mut Id| *id = map(*id);
        [&mut self.id, &mut self.result, &mut self.ty]
            .into_iter()
            .for_each(&mut *visit);
        visit_line(&mut self.line, visit);
        self.params
            .iter_mut()
            .for_each(|param| param.visit_ids(visit));
        for block in &mut self.blocks {
            visit(&mut block.label);
            visit_line(&mut block.line, visit);
            block
                .params
                .iter_mut()
                .for_each(|param| param.visit_ids(visit));
            block
                .body
                .iter_mut()
                .for_each(|instruction| instruction.visit_ids(visit));
            block.terminator.visit_values(&mut *visit);
            visit_line(&mut block.terminator.line, visit);
        }
        for instruction in self
            .interleaved
            .values_mut()
            .flatten()
            .chain(&mut self.trailing)
        {
            instruction.visit_ids(visit);
        }
    }
}

impl Module {
    /// Replaces every id, defined or used. A one-to-one `map` leaves the meaning as it was.
    pub fn renumber(&mut self, mut map: impl FnMut(Id) -> Id) {
        for function in &mut self.functions {
            function.map_ids(&mut map);
        }

        let visit = &mut |id: &mut Id| *id = map(*id);
        self.imports
            .iter_mut()
            .for_each(|import| visit(&mut import.id));
        for entry in &mut self.entry_points {
            visit(&mut entry.function);
            entry.interface.iter_mut().for_each(&mut *visit);
        }
        for mode in &mut self.modes {
            visit(&mut mode.function);
            visit_operands(&mut mode.operands, visit);
        }
        for debug in &mut self.debug {
            if let DebugInfo::String { id, .. } | DebugInfo::Source { file: Some(id), .. } = debug {
                visit(id);
            }
        }
        self.names.edit(|names| {
            names
                .iter_mut()
                .for_each(|(target, _)| visit(&mut target.id))
        });
        self.decorations.edit(|decorations| {
            for (target, annotation) in decorations {
                visit(&mut target.id);
                visit_operands(&mut annotation.operands, visit);
            }
        });
        for global in &mut self.globals {
            global
                .declaration
                .id_mut()
                .into_iter()
                .for_each(&mut *visit);
            global.declaration.visit_uses(&mut *visit);
            visit_line(&mut global.line, visit);
        }
        for instruction in self.vendor_settings.iter_mut().chain(&mut self.graphs) {
            instruction.visit_ids(visit);
        }
    }

    /// Numbers the ids from 1, in the order of their definitions. Undefined ones come last.
    pub fn compact_ids(&mut self) {
        let mut numbers = IdMap::new(self.size_hint());
        let mut fresh = (1..).filter_map(Id::new);
        let mut number = |id: Id| match numbers.get(id) {
            Some(&number) => number,
            None => {
                let number = fresh.next().expect("a module has fewer than 2^32 ids");
                numbers.insert(id, number);
                number
            }
        };
        self.for_each_instruction(|instruction| {
            instruction.id.map(&mut number);
        });
        self.renumber(number);
    }
}
