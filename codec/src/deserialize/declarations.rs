//! Reads types, constants and global variables.

use super::fields::Fields;
use crate::spec::{AccessQualifier, Dim, FPEncoding, ImageFormat, Op, StorageClass};
use crate::{Constant, Declaration, Error, Global, Id, Image, Line, Rule, Type};

/// Adds the instruction to `globals`.
#[inline(always)]
pub(super) fn read(
    f: &mut Fields<'_>,
    line: Option<Line>,
    globals: &mut Vec<Global>,
) -> Result<(), Error> {
    // The place is made first, which saves moving the declaration after it is put together.
    const BLANK: Global = Global {
        declaration: Declaration::Type {
            id: Id::FIRST,
            ty: Type::Void,
        },
        line: None,
    };
    let global = globals.push_mut(BLANK);
    global.line = line;
    global.declaration = read_declaration(f)?;
    Ok(())
}

#[inline(always)]
fn read_declaration(f: &mut Fields<'_>) -> Result<Declaration, Error> {
    let (op, ty, id) = (f.op, f.ty, f.id);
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
        (_, None, Some(id)) if f.summary.is_type => Declaration::Type {
            id,
            ty: read_type(f)?,
        },
        (_, Some(ty), Some(id)) if let Some(value) = read_constant(f) => {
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
fn read_type(f: &mut Fields<'_>) -> Result<Type, Error> {
    Ok(match f.op {
        Op::TypeVoid => Type::Void,
        Op::TypeBool => Type::Bool,
        Op::TypeInt => match (f.word(), f.word()) {
            (width, sign @ (0 | 1)) => Type::Int {
                width,
                signed: sign == 1,
            },
            (_, sign) => {
                return Err(f.error(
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
fn read_constant(f: &mut Fields<'_>) -> Option<Constant> {
    Some(match f.op {
        Op::ConstantTrue => Constant::Bool(true),
        Op::ConstantFalse => Constant::Bool(false),
        Op::Constant => Constant::Number(f.number()),
        Op::ConstantComposite => Constant::Composite(f.ids()),
        Op::ConstantNull => Constant::Null,
        Op::Undef => Constant::Undef,
        Op::SpecConstantTrue => Constant::SpecBool(true),
        Op::SpecConstantFalse => Constant::SpecBool(false),
        Op::SpecConstant => Constant::SpecNumber(f.number()),
        Op::SpecConstantComposite => Constant::SpecComposite(f.ids()),
        Op::SpecConstantOp => Constant::SpecOp {
            op: Op(f.word() as u16),
            operands: f.rest(),
        },
        _ => return None,
    })
}
