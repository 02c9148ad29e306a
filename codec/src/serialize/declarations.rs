//! Writes types, constants and global variables.

use super::{Sink, Writer};
use crate::spec::Op;
use crate::{Constant, Declaration, Global, InstructionRef, Type};

impl<S: Sink> Writer<'_, S> {
    pub(super) fn global(&mut self, Global { declaration, line }: &Global) {
        self.at(*line);
        let op = match declaration {
            Declaration::Type { id, ty } => self.define(None, *id).ty(ty),
            Declaration::Constant { id, ty, value } => self.define(Some(*ty), *id).constant(value),
            Declaration::ForwardPointer { pointer, storage } => {
                self.put(*pointer).put(*storage).is(Op::TypeForwardPointer)
            }
            Declaration::Variable {
                id,
                ty,
                storage,
                initializer,
            } => {
                self.define(Some(*ty), *id);
                self.put(*storage).all(initializer).is(Op::Variable)
            }
            &Declaration::Other {
                op,
                ty,
                id,
                ref operands,
            } => {
                return self.sink.instruction(InstructionRef {
                    op,
                    ty,
                    id,
                    operands,
                });
            }
        };
        self.end(op);
    }

    /// Ends a chain of operands with the opcode that they belong to.
    pub(super) fn is(&self, op: Op) -> Op {
        op
    }

    fn ty(&mut self, ty: &Type) -> Op {
        match ty {
            Type::Void => Op::TypeVoid,
            Type::Bool => Op::TypeBool,
            Type::Int { width, signed } => self.put(*width).put(u32::from(*signed)).is(Op::TypeInt),
            Type::Float { width, encoding } => self.put(*width).all(encoding).is(Op::TypeFloat),
            Type::Vector { component, count } => {
                self.put(*component).put(*count).is(Op::TypeVector)
            }
            Type::Matrix { column, count } => self.put(*column).put(*count).is(Op::TypeMatrix),
            Type::Image(image) => {
                self.put(image.sampled_type).put(image.dim);
                self.all(&[
                    image.depth,
                    image.arrayed,
                    image.multisampled,
                    image.sampled,
                ]);
                self.put(image.format).all(&image.access).is(Op::TypeImage)
            }
            Type::Sampler => Op::TypeSampler,
            Type::SampledImage { image } => self.put(*image).is(Op::TypeSampledImage),
            Type::Array { element, length } => self.put(*element).put(*length).is(Op::TypeArray),
            Type::RuntimeArray { element } => self.put(*element).is(Op::TypeRuntimeArray),
            Type::Struct { members } => self.all(members).is(Op::TypeStruct),
            Type::Pointer { storage, pointee } => {
                self.put(*storage).put(*pointee).is(Op::TypePointer)
            }
            Type::UntypedPointer { storage } => self.put(*storage).is(Op::TypeUntypedPointerKHR),
            Type::Function { result, params } => self.put(*result).all(params).is(Op::TypeFunction),
            Type::Other { op, operands } => self.all(operands).is(*op),
        }
    }

    fn constant(&mut self, value: &Constant) -> Op {
        match value {
            Constant::Bool(true) => Op::ConstantTrue,
            Constant::Bool(false) => Op::ConstantFalse,
            Constant::Number(number) => self.all(number.words()).is(Op::Constant),
            Constant::Composite(parts) => self.all(parts).is(Op::ConstantComposite),
            Constant::Null => Op::ConstantNull,
            Constant::Undef => Op::Undef,
            Constant::SpecBool(true) => Op::SpecConstantTrue,
            Constant::SpecBool(false) => Op::SpecConstantFalse,
            Constant::SpecNumber(number) => self.all(number.words()).is(Op::SpecConstant),
            Constant::SpecComposite(parts) => self.all(parts).is(Op::SpecConstantComposite),
            Constant::SpecOp { op, operands } => self
                .put(u32::from(op.0))
                .all(operands)
                .is(Op::SpecConstantOp),
        }
    }
}
