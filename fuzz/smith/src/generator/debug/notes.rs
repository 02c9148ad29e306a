//! Non-semantic instructions other than debug information: printing, and a set that no tool knows.

use spvtrip_codec::spec::Op;
use spvtrip_codec::{Declaration, Id, Instruction, Operands, Type, Version};

use crate::Feature;
use crate::generator::Generator;
use crate::generator::types::{Ty, U32};

const NOTES: &str = "NonSemantic.Smith.Notes";

impl Generator<'_> {
    pub(super) fn import_non_semantic(&mut self, name: &str) -> Id {
        if !self.since(Version::V1_6) {
            self.builder.extension("SPV_KHR_non_semantic_info");
        }
        self.builder.import(name)
    }

    /// The void type, and the operands with which instruction `number` of the set `name` starts.
    fn non_semantic(&mut self, name: &str, number: u32) -> (Ty, Operands) {
        let set = self.import_non_semantic(name);
        (self.opaque(Type::Void), operands![set, number])
    }

    fn global_note(&mut self, name: &str, number: u32, arguments: Operands) {
        let ((void, mut operands), id) = (self.non_semantic(name, number), self.builder.id());
        operands.extend(arguments);
        self.builder.declare(Declaration::Other {
            op: Op::ExtInst,
            ty: Some(void.0),
            id: Some(id),
            operands,
        });
    }

    fn local_note(&mut self, name: &str, number: u32, arguments: Operands) {
        let (void, mut operands) = self.non_semantic(name, number);
        operands.extend(arguments);
        self.op(Op::ExtInst, void, operands);
    }

    /// A non-semantic instruction in the open block or at module scope.
    pub(in crate::generator) fn note(&mut self) {
        let number = self.choices.below(200);
        match self.choices.below(if self.is_kernel() { 2 } else { 3 }) {
            0 => {
                let value = self.any_value();
                self.local_note(NOTES, number, operands![value]);
            }
            1 => {
                let file = self.file();
                self.global_note(NOTES, number, operands![file]);
            }
            _ => {
                let (format, value) = (self.string("%u\n"), self.number_value(U32, 1));
                self.local_note("NonSemantic.DebugPrintf", 1, operands![format, value]);
            }
        }
    }

    /// Perhaps a non-semantic instruction to follow `function`.
    pub(in crate::generator) fn trailing_note(&mut self, function: Id) -> Option<Instruction> {
        if !self.has(Feature::NonSemantic) || !self.choices.one_in(4) {
            return None;
        }
        let (void, mut operands) = self.non_semantic(NOTES, 1);
        operands.push(function.into());
        Some(Instruction::value(
            Op::ExtInst,
            void.0,
            self.builder.id(),
            operands,
        ))
    }
}
