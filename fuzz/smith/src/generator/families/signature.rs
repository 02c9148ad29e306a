//! The language of the table's rows: a domain from which a type `T` is drawn, and slots that say
//! what the result and each operand are in terms of `T`.

use spvtrip_codec::spec::{Op, Scope, StorageClass};
use spvtrip_codec::{Constant, Operand, Operands};

use crate::generator::Generator;
use crate::generator::scope::Value;
use crate::generator::types::{Scalar, Ty, U32};
use crate::{Feature, Term};

pub(super) struct Signature {
    pub(super) domain: Domain,
    pub(super) result: Slot,
    pub(super) operands: &'static [Slot],
}

/// The scalars and vectors that `T` may be.
#[derive(Clone, Copy)]
pub(super) struct Domain {
    scalars: Scalars,
    lanes: Lanes,
}

#[derive(Clone, Copy)]
enum Scalars {
    /// Any enabled one that passes the test.
    Such(fn(Scalar) -> bool),
    Exactly(Scalar),
}

#[derive(Clone, Copy)]
pub(super) enum Lanes {
    Any,
    /// At least two.
    Vector,
    /// At most four.
    Short,
    Exactly(u8),
}

pub(super) const ANY: Domain = such(|_| true);
pub(super) const NUMBER: Domain = such(|scalar| scalar != Scalar::Bool);
pub(super) const BOOL: Domain = exactly(Scalar::Bool);
pub(super) const INT: Domain = such(Scalar::is_int);
pub(super) const UINT: Domain = such(|scalar| matches!(scalar, Scalar::Uint(_)));
pub(super) const INT32: Domain = such(|scalar| scalar.is_int() && scalar.width() == 32);
pub(super) const FLOAT: Domain = such(Scalar::is_float);
pub(super) const FLOAT32: Domain = exactly(Scalar::Float(32));
/// For a row that does not mention `T`, or only as one 32-bit word.
pub(super) const WORD: Domain = exactly(U32).scalar();

pub(super) const fn such(test: fn(Scalar) -> bool) -> Domain {
    Domain {
        scalars: Scalars::Such(test),
        lanes: Lanes::Any,
    }
}

pub(super) const fn exactly(scalar: Scalar) -> Domain {
    Domain {
        scalars: Scalars::Exactly(scalar),
        lanes: Lanes::Any,
    }
}

impl Domain {
    pub(super) const fn lanes(self, lanes: Lanes) -> Self {
        Self { lanes, ..self }
    }

    pub(super) const fn scalar(self) -> Self {
        self.lanes(Lanes::Exactly(1))
    }

    pub(super) const fn vector(self) -> Self {
        self.lanes(Lanes::Vector)
    }
}

/// A result or an operand. Unless it says otherwise, it has as many lanes as `T`.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    /// No result.
    Void,
    T,
    /// `T`, or with `mixed-signs` perhaps `T` with the other signedness.
    AnySign,
    /// The scalar of `T`, alone.
    Component,
    /// Lanes of this scalar.
    Of(Scalar),
    /// Lanes of any enabled scalar that passes the test.
    Any(fn(Scalar) -> bool),
    /// Integers of the width of `T`.
    SameWidthInts,
    /// Like `T` but for its width, which must not be 32.
    OtherWidth,
    /// So many lanes of this scalar, whatever `T` is.
    Fixed(Scalar, u8),
    /// A struct of `T` and this.
    Pair(&'static Slot),
    /// A `T` by which anything can be divided.
    Divisor,
    /// A `T` that is not negative.
    Natural,
    /// Integers below the width of `T`.
    Shift,
    /// A constant `T` whose bits are a number in this range.
    Between(u8, u8),
    /// A 32-bit constant in this range.
    Count(u8, u8),
    /// A 32-bit constant of either signedness, up to half the width of `T`.
    Offset,
    /// One of these operands.
    OneOf(&'static [Operand]),
    /// The number of lanes of `T`.
    LaneCount,
    /// The constant for a scope.
    At(Scope),
    /// A pointer to a new local variable of this.
    Local(&'static Slot),
    /// The same, in the Generic storage class.
    Generic(&'static Slot),
    /// A value of the opaque type that this opcode declares.
    Handle(Op),
    /// Whatever the function makes.
    Made(fn(&mut Generator<'_>) -> Operand),
}

pub(super) const BOOLS: Slot = Slot::Of(Scalar::Bool);
pub(super) const ONE_BOOL: Slot = Slot::Fixed(Scalar::Bool, 1);
pub(super) const ONE_WORD: Slot = Slot::Fixed(U32, 1);

/// The choice of `T`.
#[derive(Clone, Copy)]
struct Base {
    scalar: Scalar,
    lanes: u8,
}

impl Generator<'_> {
    /// A result type and operands that fit `signature`.
    pub(super) fn instantiate(&mut self, signature: &Signature) -> (Option<Ty>, Operands) {
        let base = self.base(signature.domain);
        let ty = (!matches!(signature.result, Slot::Void))
            .then(|| self.slot_type(signature.result, base));
        // The first operand is not a constant, or the instruction would too often fold away.
        let operands = signature
            .operands
            .iter()
            .enumerate()
            .map(|(index, &slot)| self.slot_operand(slot, base, index == 0));
        (ty, operands.collect())
    }

    /// Half of the time the type of a recent value, so that results feed each other.
    fn base(&mut self, domain: Domain) -> Base {
        let fits = |(scalar, lanes): (Scalar, u8)| {
            let scalar_fits = match domain.scalars {
                Scalars::Such(test) => scalar != Scalar::BFloat && test(scalar),
                Scalars::Exactly(wanted) => scalar == wanted,
            };
            scalar_fits
                && match domain.lanes {
                    Lanes::Any => true,
                    Lanes::Vector => lanes > 1,
                    Lanes::Short => lanes <= 4,
                    Lanes::Exactly(wanted) => lanes == wanted,
                }
        };
        if self.choices.one_in(2)
            && let Some(ty) =
                self.recent_type(|types, value| types.number(value.ty).is_some_and(fits))
            && let Some((scalar, lanes)) = self.types.number(ty)
        {
            return Base { scalar, lanes };
        }
        let scalar = match domain.scalars {
            Scalars::Such(test) => self.any_scalar(test),
            Scalars::Exactly(scalar) => scalar,
        };
        let lanes = match domain.lanes {
            Lanes::Any => self.any_lanes(),
            Lanes::Vector => self.any_vector_lanes(),
            Lanes::Short => self.any_lanes().min(4),
            Lanes::Exactly(lanes) => lanes,
        };
        Base { scalar, lanes }
    }

    fn slot_type(&mut self, slot: Slot, base: Base) -> Ty {
        let Base { scalar, lanes } = base;
        let scalar = match slot {
            Slot::AnySign if scalar.is_int() && self.wants(Feature::MixedSigns, 2) => {
                match scalar {
                    Scalar::Sint(width) => Scalar::Uint(width),
                    _ => Scalar::Sint(scalar.width()),
                }
            }
            Slot::Of(scalar) => scalar,
            Slot::Any(test) => self.any_scalar(test),
            Slot::SameWidthInts => Scalar::Uint(scalar.width()),
            Slot::OtherWidth => {
                let is_like = |other: Scalar| {
                    std::mem::discriminant(&other) == std::mem::discriminant(&scalar)
                };
                self.any_scalar(|other| is_like(other) && other != scalar)
            }
            Slot::Component => return self.number(scalar, 1),
            Slot::Fixed(scalar, lanes) => return self.number(scalar, lanes),
            Slot::Pair(&second) => {
                let members = [self.number(scalar, lanes), self.slot_type(second, base)];
                return self.structure(&members);
            }
            Slot::Handle(op) => return self.handle(op),
            _ => scalar,
        };
        self.number(scalar, lanes)
    }

    fn slot_operand(&mut self, slot: Slot, base: Base, is_first: bool) -> Operand {
        let width = u64::from(base.scalar.width());
        let value = match slot {
            Slot::OneOf(operands) => return self.choices.term(operands, Term::of),
            Slot::LaneCount => return Operand::Literal(base.lanes.into()),
            Slot::Made(make) => return make(self),
            Slot::At(scope) => self.uint_constant(scope.0),
            Slot::Count(..) | Slot::Offset => {
                let (low, high) = match slot {
                    Slot::Count(low, high) => (low, high),
                    _ => (0, base.scalar.width() / 2),
                };
                let count = self.choices.between(low.into(), high.into());
                let is_signed = matches!(slot, Slot::Offset) && self.wants(Feature::SignedInts, 2);
                let ty = self.number(if is_signed { Scalar::Sint(32) } else { U32 }, 1);
                self.splat(ty, count.into())
            }
            Slot::Between(low, high) => {
                let (ty, bits) = (
                    self.slot_type(Slot::T, base),
                    self.choices.between(low.into(), high.into()),
                );
                self.splat(ty, bits.into())
            }
            Slot::Divisor | Slot::Shift
                if self.body.known_since.is_some() || self.choices.one_in(2) =>
            {
                let ty = self.slot_type(Slot::T, base);
                match slot {
                    Slot::Shift => self.constant_shift(ty),
                    // The strictest of the divisions.
                    _ => self.constant_divisor(ty, Op::SMod),
                }
            }
            Slot::Divisor => {
                let low = self.bits(base, 63);
                self.made_odd(low)
            }
            Slot::Shift => self.bits(base, width - 1),
            Slot::Natural => self.bits(base, (1 << (width - 1)) - 1),
            Slot::Local(&pointee) => self.slot_local(pointee, base),
            Slot::Generic(&pointee) => {
                let local = self.slot_local(pointee, base);
                self.cast_to_generic(local)
            }
            _ => {
                let ty = self.slot_type(slot, base);
                if is_first {
                    self.computed(ty)
                } else {
                    self.value(ty)
                }
            }
        };
        value.into()
    }

    fn bits(&mut self, base: Base, mask: u64) -> Value {
        let ty = self.slot_type(Slot::T, base);
        let value = self.computed(ty);
        self.masked(value, mask)
    }

    fn slot_local(&mut self, pointee: Slot, base: Base) -> Value {
        let ty = self.slot_type(pointee, base);
        if self.types.is_data(ty) {
            return self.local_variable(ty);
        }
        let null = self.declare_constant(ty, Constant::Null);
        self.private_local(null)
    }

    pub(super) fn cast_to_generic(&mut self, pointer: Value) -> Value {
        let ty = self.pointer(StorageClass::Generic, self.types.target(pointer.ty).1);
        self.op(Op::PtrCastToGeneric, ty, operands![pointer])
            .with(pointer.access)
    }
}
