//! Reads types, constants and global variables.

use super::At;
use super::fields::Fields;
use crate::spec::{AccessQualifier, Dim, FPEncoding, ImageFormat, Op, StorageClass};
use crate::{Constant, Declaration, Error, Image, InstructionRef, Rule, Type};

#[inline(always)]
pub(super) fn read(at: At<'_>) -> Result<Declaration, Error> {
    let (InstructionRef { op, ty, id, .. }, mut f) = (at.instruction, at.fields());
    Ok(match (op, ty, id) {
        (Op::TypeForwardPointer, ..) => Declaration::ForwardPointer {
            pointer: f.id(),
            storage: StorageClass(f.word()),
        },
        (Op::Variable, Some(ty), Some(id)) => Declaration::Variable {
            id,
            ty,
            storage: StorageClass(f.word()),
            initializer: f.optional(Fields::id),
        },
        (_, None, Some(id)) if op.is_type() => Declaration::Type {
            id,
            ty: read_type(at)?,
        },
        (_, Some(ty), Some(id)) if let Some(value) = read_constant(at) => {
            Declaration::Constant { id, ty, value }
        }
        _ => Declaration::Other {
            op,
            ty,
            id,
            operands: f.rest(),
        },
    })
}

#[inline(always)]
fn read_type(at: At<'_>) -> Result<Type, Error> {
    let mut f = at.fields();
    Ok(match at.instruction.op {
        Op::TypeVoid => Type::Void,
        Op::TypeBool => Type::Bool,
        Op::TypeInt => match (f.word(), f.word()) {
            (width, sign @ (0 | 1)) => Type::Int {
                width,
                signed: sign == 1,
            },
            (_, sign) => {
                return Err(at.error(
                    Rule::ScalarType,
                    format!("has the signedness {sign}, not 0 or 1"),
                ));
            }
        },
        Op::TypeFloat => Type::Float {
            width: f.word(),
            encoding: f.optional(Fields::word).map(FPEncoding),
        },
        Op::TypeVector => Type::Vector {
            component: f.id(),
            count: f.word(),
        },
        Op::TypeMatrix => Type::Matrix {
            column: f.id(),
            count: f.word(),
        },
        Op::TypeImage => Type::Image(Image {
            sampled_type: f.id(),
            dim: Dim(f.word()),
            depth: f.word(),
            arrayed: f.word(),
            multisampled: f.word(),
            sampled: f.word(),
            format: ImageFormat(f.word()),
            access: f.optional(Fields::word).map(AccessQualifier),
        }),
        Op::TypeSampler => Type::Sampler,
        Op::TypeSampledImage => Type::SampledImage { image: f.id() },
        Op::TypeArray => Type::Array {
            element: f.id(),
            length: f.id(),
        },
        Op::TypeRuntimeArray => Type::RuntimeArray { element: f.id() },
        Op::TypeStruct => Type::Struct { members: f.ids() },
        Op::TypePointer => Type::Pointer {
            storage: StorageClass(f.word()),
            pointee: f.id(),
        },
        Op::TypeUntypedPointerKHR => Type::UntypedPointer {
            storage: StorageClass(f.word()),
        },
        Op::TypeFunction => Type::Function {
            result: f.id(),
            params: f.ids(),
        },
        op => Type::Other {
            op,
            operands: f.rest(),
        },
    })
}

#[inline(always)]
fn read_constant(at: At<'_>) -> Option<Constant> {
    let mut f = at.fields();
    Some(match at.instruction.op {
        Op::ConstantTrue => Constant::Bool(true),
        Op::ConstantFalse => Constant::Bool(false),
        Op::Constant => Constant::Number(f.literals()),
        Op::ConstantComposite => Constant::Composite(f.ids()),
        Op::ConstantNull => Constant::Null,
        Op::Undef => Constant::Undef,
        Op::SpecConstantTrue => Constant::SpecBool(true),
        Op::SpecConstantFalse => Constant::SpecBool(false),
        Op::SpecConstant => Constant::SpecNumber(f.literals()),
        Op::SpecConstantComposite => Constant::SpecComposite(f.ids()),
        Op::SpecConstantOp => Constant::SpecOp {
            op: Op(f.word() as u16),
            operands: f.rest(),
        },
        _ => return None,
    })
}
