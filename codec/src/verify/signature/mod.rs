//! Checks the types of results and operands against a table of signature families.
//!
//! A signature is a list of demands for the result, then one for each operand.

mod core;
mod extended;
mod extensions;
pub(super) mod special;

use std::fmt;

pub(super) use self::core::of_opcode;

use super::facts::Scalars;
use super::index::Site;
use super::scopes;
use super::violation::{Check, alternatives};
use crate::spec::{AddressingModel, ExtSet, GlslOp, Op, OpenClOp, StorageClass};

/// The demands on the result, then on each operand. An instruction may have fewer or more.
pub(super) type Signature = &'static [&'static [Demand]];

#[derive(Clone, Copy)]
pub(super) enum Demand {
    Scalar(Scalars),
    Vector(Scalars),
    ScalarOrVector(Scalars),
    /// The type is declared with this opcode.
    Is(Op),
    NotVoid,
    /// A float is an IEEE one, and not of an encoding that can only be converted.
    Ieee,
    OneOf(Measure, &'static [u32]),
    /// A measure of this type equals one of another.
    Equal(Measure, TypeSource, Measure),
    Unequal(Measure, TypeSource),
    /// A pointer into one of these storage classes, or into any if none is listed.
    Pointer(&'static [StorageClass]),
    /// What a pointer points to, if it is a typed one.
    Pointee(&'static [Demand]),
    /// A struct of two members.
    Pair(&'static [Demand], &'static [Demand]),
    /// An integer as wide as a pointer.
    Size,
    Constant,
    /// A literal that equals the number of the result's components.
    ResultCount,
    ExecutionScope,
    MemoryScope,
    Semantics,
}

/// A number that describes a type. Types are given by their positions.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Measure {
    Type,
    Component,
    Column,
    Pointee,
    Storage,
    Width,
    HalfWidth,
    /// The components of a vector, or the columns of a matrix.
    Count,
    Rows,
}

#[derive(Clone, Copy)]
pub(super) enum TypeSource {
    Result,
    /// The first member of the result.
    Member,
    Operand(usize),
}

const R: TypeSource = TypeSource::Result;
const A: TypeSource = TypeSource::Operand(0);
const B: TypeSource = TypeSource::Operand(1);

const BOOL: Demand = Demand::Scalar(Scalars::BOOL);
const BOOLS: Demand = Demand::ScalarOrVector(Scalars::BOOL);
const INT: Demand = Demand::Scalar(Scalars::INT);
const INTS: Demand = Demand::ScalarOrVector(Scalars::INT);
const UINT: Demand = Demand::Scalar(Scalars::UNSIGNED);
const UINTS: Demand = Demand::ScalarOrVector(Scalars::UNSIGNED);
const FLOAT: Demand = Demand::Scalar(Scalars::FLOAT);
const FLOATS: Demand = Demand::ScalarOrVector(Scalars::FLOAT);
const FLOAT_VECTOR: Demand = Demand::Vector(Scalars::FLOAT);
const NUMBERS: Demand = Demand::ScalarOrVector(Scalars::NUMBER);
const MATRIX: Demand = Demand::Is(Op::TypeMatrix);
const POINTER: Demand = Demand::Pointer(&[]);
const BITS_32: Demand = Demand::OneOf(Measure::Width, &[32]);

const RESULT: Demand = Demand::Equal(Measure::Type, R, Measure::Type);
const FIRST: Demand = Demand::Equal(Measure::Type, A, Measure::Type);
const MEMBER: Demand = Demand::Equal(Measure::Type, TypeSource::Member, Measure::Type);
const RESULT_SCALAR: Demand = Demand::Equal(Measure::Type, R, Measure::Component);
const SAME_COMPONENT: Demand = Demand::Equal(Measure::Component, R, Measure::Component);
const SAME_COUNT: Demand = Demand::Equal(Measure::Count, R, Measure::Count);
const SAME_WIDTH: Demand = Demand::Equal(Measure::Width, R, Measure::Width);

/// A [`Signature`], written `[result] <- [first operand] [second operand] ...`.
macro_rules! signature {
    ([$($result:expr),*] <- $([$($operand:expr),*])*) => {
        &[&[$($result),*], $(&[$($operand),*]),*]
    };
}
use signature;

impl Measure {
    #[inline(always)]
    fn of(self, ty: Site<'_>) -> u32 {
        match self {
            Self::Type => ty.at,
            Self::Component => ty.component().at,
            Self::Column => ty.def(0).at,
            Self::Pointee => ty.pointee().at,
            Self::Storage => ty.storage().0,
            Self::Width => ty.width(),
            Self::HalfWidth => ty.width() / 2,
            Self::Count => ty.count(),
            Self::Rows => ty.facts().rows,
        }
    }
}

/// An instruction whose signature is being checked.
#[derive(Clone, Copy)]
struct Call<'a> {
    site: Site<'a>,
    /// Where the signature's operands start.
    first: usize,
}

#[inline(always)]
pub(super) fn check(site: Site<'_>) -> Check {
    let (signature, first) = match site.set {
        Some(ExtSet::Glsl) => (extended::glsl(GlslOp(site.word(1))), 2),
        Some(ExtSet::OpenCl) => (extended::opencl(OpenClOp(site.word(1))), 2),
        _ => (site.plan.signature, 0),
    };
    match signature {
        [] => Ok(()),
        [result, operands @ ..] => Call { site, first }.fits(result, operands),
    }
}

impl<'a> Call<'a> {
    fn fits(self, result: &[Demand], operands: Signature) -> Check {
        let Self { site, first } = self;
        self.all(result, site.result(), None)?;
        for ((n, def), demands) in (first..).zip(site.defs(first)).zip(operands) {
            // Most operands only have to be of the result's type.
            if !(matches!(
                demands,
                [Demand::Equal(
                    Measure::Type,
                    TypeSource::Result,
                    Measure::Type
                )]
            ) && def.result() == site.result())
            {
                self.all(demands, def.result(), Some(n))?;
            }
        }
        Ok(())
    }

    #[inline]
    fn type_at(self, place: TypeSource) -> Site<'a> {
        match place {
            TypeSource::Result => self.site.result(),
            TypeSource::Member => self.site.result().def(0),
            TypeSource::Operand(n) => self.site.type_of(self.first + n),
        }
    }

    /// Checks `ty`, which is or lies within the type of operand `n` or else of the result.
    #[inline(always)]
    fn all(self, demands: &[Demand], ty: Site<'a>, n: Option<usize>) -> Check {
        let (site, position) = (self.site, n.unwrap_or(usize::MAX));
        for demand in demands {
            match demand {
                Demand::ExecutionScope => scopes::execution(site, site.def(position))?,
                Demand::MemoryScope => scopes::memory(site, site.def(position))?,
                Demand::Semantics => scopes::semantics(site, position)?,
                _ => ensure!(
                    self.holds(demand, ty, position),
                    OperandType,
                    "{} must {demand}",
                    self.describe(n)
                ),
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn all_hold(self, demands: &[Demand], ty: Site<'a>, n: usize) -> bool {
        demands.iter().all(|demand| self.holds(demand, ty, n))
    }

    #[inline(always)]
    fn holds(self, demand: &Demand, ty: Site<'a>, n: usize) -> bool {
        let all = |demands, ty| self.all_hold(demands, ty, n);
        match *demand {
            Demand::Scalar(scalars) => ty.is_scalar(scalars),
            Demand::Vector(scalars) => ty.is_vector(scalars),
            Demand::ScalarOrVector(scalars) => ty.is_scalar_or_vector(scalars),
            Demand::Is(op) => ty.op == op,
            Demand::NotVoid => ty.op != Op::TypeVoid,
            Demand::Ieee => ty.component().op != Op::TypeFloat || ty.component().len() == 1,
            Demand::OneOf(measure, values) => values.contains(&measure.of(ty)),
            Demand::Equal(own, place, other) => own.of(ty) == other.of(self.type_at(place)),
            Demand::Unequal(measure, place) => measure.of(ty) != measure.of(self.type_at(place)),
            Demand::Pointer(classes) => {
                ty.is_pointer() && (classes.is_empty() || classes.contains(&ty.storage()))
            }
            Demand::Pointee(demands) => ty.op != Op::TypePointer || all(demands, ty.pointee()),
            Demand::Pair(first, second) => {
                ty.op == Op::TypeStruct
                    && ty.len() == 2
                    && all(first, ty.def(0))
                    && all(second, ty.def(1))
            }
            Demand::Size => {
                let model = ty.module().addressing;
                let fits = matches!(
                    (model, ty.width()),
                    (AddressingModel::Physical32, 32) | (AddressingModel::Physical64, 64)
                );
                ty.op == Op::TypeInt && fits
            }
            Demand::Constant => self.site.def(n).is_constant(),
            Demand::ResultCount => self.site.word(n) == self.site.result().count(),
            Demand::ExecutionScope | Demand::MemoryScope | Demand::Semantics => true,
        }
    }

    fn describe(self, n: Option<usize>) -> impl fmt::Display {
        let site = self.site;
        fmt::from_fn(move |f| {
            match n {
                Some(n) => write!(f, "operand {} of ", n - self.first + 1)?,
                None => f.write_str("the result of ")?,
            }
            match site.set.and_then(|set| set.instruction(site.word(1))) {
                Some(info) => f.write_str(info.name),
                None => write!(f, "{}", site.op),
            }
        })
    }
}

impl fmt::Display for Measure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Type => "type",
            Self::Component => "scalar type",
            Self::Column => "column type",
            Self::Pointee => "pointee",
            Self::Storage => "storage class",
            Self::Width => "width",
            Self::HalfWidth => "half width",
            Self::Count => "number of components or columns",
            Self::Rows => "number of rows",
        })
    }
}

impl fmt::Display for TypeSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result => f.write_str("the result"),
            Self::Member => f.write_str("the result's first member"),
            Self::Operand(n) => write!(f, "operand {}", n + 1),
        }
    }
}

/// What follows "must".
impl fmt::Display for Demand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let both = |demands: &'static [Demand]| {
            fmt::from_fn(move |f| {
                let mut parts = demands.iter().enumerate();
                parts.try_for_each(|(n, demand)| {
                    write!(f, "{}{demand}", if n == 0 { "" } else { " and " })
                })
            })
        };
        match *self {
            Self::Scalar(scalars) => write!(f, "be a single {scalars}"),
            Self::Vector(scalars) => write!(f, "be a vector of {scalars}s"),
            Self::ScalarOrVector(scalars) => write!(f, "be a single {scalars} or a vector of them"),
            Self::Is(op) => write!(f, "have an {op}"),
            Self::NotVoid => f.write_str("not be void"),
            Self::Ieee => f.write_str("be of IEEE floats"),
            Self::OneOf(measure, values) => {
                write!(f, "have a {measure} of ")?;
                alternatives(f, values)
            }
            Self::Equal(own, place, other) if own == other => {
                write!(f, "have the {own} of {place}")
            }
            Self::Equal(own, place, other) => write!(f, "have as its {own} the {other} of {place}"),
            Self::Unequal(measure, place) => write!(f, "not have the {measure} of {place}"),
            Self::Pointer([]) => f.write_str("be a pointer"),
            Self::Pointer(classes) => {
                f.write_str("point into ")?;
                alternatives(f, classes)
            }
            Self::Pointee(demands) => write!(f, "point to something that would {}", both(demands)),
            Self::Pair(first, second) => {
                write!(
                    f,
                    "be a struct of two members: the first must {}, and the second must {}",
                    both(first),
                    both(second)
                )
            }
            Self::Size => f.write_str("be an integer as wide as a physical pointer"),
            Self::Constant => f.write_str("be a constant"),
            Self::ResultCount => f.write_str("be the number of the result's components"),
            Self::ExecutionScope | Self::MemoryScope => f.write_str("be a scope"),
            Self::Semantics => f.write_str("be memory semantics"),
        }
    }
}
