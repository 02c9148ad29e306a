//! Floats as real numbers with bounds on their error.
//!
//! Vulkan lets an implementation choose its rounding, flush denormals, assume that there is no NaN or
//! infinity, and contract, regroup and distribute sums and products. The error of a regrouped
//! expression follows the size of its terms and not that of its result. So each number carries its
//! *magnitude*, which is its expression with every term made positive, and a count of roundings.
//! Each of those may be off by one unit in the last place of the magnitude.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::value::{Cell, Detail, Scalar, Trust};

/// A sum of many terms may be regrouped into a chain, which has a rounding for each. Counting them all
/// would double the count in every round of a loop, so a sum adds at most this many to the larger count.
const MOST_REGROUPED: u32 = 16;

/// One of the IEEE 754 binary formats.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    width: u32,
    /// How many bits follow the binary point.
    fraction: u32,
}

impl Format {
    pub(crate) fn of(width: u32) -> Self {
        let fraction = match width {
            64 => 52,
            32 => 23,
            16 => 10,
            // No float is this narrow, but an invalid module may treat anything as one.
            _ => 3,
        };
        Self { width, fraction }
    }

    fn bias(self) -> u64 {
        (1 << (self.width - self.fraction - 2)) - 1
    }

    /// The number, if it is normal or zero.
    fn decode(self, bits: u64) -> Option<f64> {
        let (sign, magnitude) = (
            bits >> (self.width - 1),
            bits & ((1 << (self.width - 1)) - 1),
        );
        let (exponent, fraction) = (
            magnitude >> self.fraction,
            magnitude & ((1 << self.fraction) - 1),
        );
        if magnitude == 0 {
            return Some(0.0);
        }
        let wide =
            sign << 63 | (exponent + 1023 - self.bias()) << 52 | fraction << (52 - self.fraction);
        (1..=2 * self.bias())
            .contains(&exponent)
            .then(|| f64::from_bits(wide))
    }

    /// The bits, if the number is exactly a normal one or zero.
    pub(crate) fn encode(self, number: f64) -> Option<u64> {
        if number == 0.0 {
            return Some(0);
        }
        let wide = number.to_bits();
        let exponent = ((wide >> 52 & 0x7FF) + self.bias())
            .checked_sub(1023)
            .filter(|&e| e <= 2 * self.bias())?;
        let fraction = (wide & ((1 << 52) - 1)) >> (52 - self.fraction);
        let bits = wide >> 63 << (self.width - 1) | exponent << self.fraction | fraction;
        (self.decode(bits) == Some(number)).then_some(bits)
    }

    pub(crate) fn is_finite(self, bits: u64) -> bool {
        !(bits >> self.fraction) & (2 * self.bias() + 1) != 0
    }

    pub(crate) fn is_half(self) -> bool {
        self.width <= 16
    }

    /// A unit in the last place, relative to the number. Vulkan asks no more of 64 bits than of 32.
    fn unit(self) -> f64 {
        1.0 / f64::from(1 << self.fraction.min(23))
    }

    /// What may be flushed to zero lies below this.
    fn tiny(self) -> f64 {
        if self.is_half() {
            1.0 / 16384.0
        } else {
            f32::MIN_POSITIVE.into()
        }
    }

    /// Beyond this magnitude, another grouping might overflow.
    fn huge(self) -> f64 {
        if self.is_half() { 32768.0 } else { 1e18 }
    }
}

/// What a cell keeps of a [`Real`] beside its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct History {
    magnitude: f32,
    error: f32,
    roundings: u16,
    pub(crate) is_exact: bool,
}

/// A float of which nothing is known has NaN as its value, and so has all that is computed from it.
#[derive(Clone, Copy)]
pub(crate) struct Real {
    pub(crate) format: Format,
    value: f64,
    magnitude: f64,
    /// The error that comes from other operations than sums and products.
    error: f64,
    roundings: u32,
    /// Whether every grouping gives this very value.
    is_exact: bool,
}

impl Real {
    /// A number that is exact if the format has it, and else is rounded once.
    pub(crate) fn new(format: Format, value: f64) -> Self {
        let is_exact = format.encode(value).is_some();
        let (magnitude, roundings) = (value.abs(), u32::from(!is_exact));
        Self {
            format,
            value,
            magnitude,
            error: 0.0,
            roundings,
            is_exact,
        }
        .checked(0.0)
    }

    pub(crate) fn of(cell: Cell) -> Self {
        let format = Format::of(cell.scalar.width);
        let value = match cell.trust {
            Trust::Known => format.decode(cell.bits).unwrap_or(f64::NAN),
            Trust::Bounded => f64::from_bits(cell.bits),
            _ => f64::NAN,
        };
        match cell.detail {
            Detail::History(it) => Self {
                format,
                value,
                magnitude: it.magnitude.into(),
                error: it.error.into(),
                roundings: it.roundings.into(),
                is_exact: it.is_exact,
            },
            _ => Self {
                format,
                value,
                magnitude: value.abs(),
                error: 0.0,
                roundings: 0,
                is_exact: !value.is_nan(),
            },
        }
    }

    /// The cell of a computed number. The sign of a computed zero is open.
    pub(crate) fn cell(self, scalar: Scalar) -> Cell {
        if self.value.is_nan() {
            return scalar.blank(Trust::Inexact);
        }
        let above = |number: f64| match number as f32 {
            near if f64::from(near) < number => near.next_up(),
            near => near,
        };
        let detail = Detail::History(History {
            magnitude: above(self.magnitude),
            error: above(self.error),
            roundings: self.roundings.try_into().unwrap_or(u16::MAX),
            is_exact: self.is_exact,
        });
        let (bits, trust) = match self.exact().and_then(|it| self.format.encode(it)) {
            Some(0) => (0, Trust::Bounded),
            Some(bits) => (bits, Trust::Known),
            None => (self.value.to_bits(), Trust::Bounded),
        };
        Cell {
            bits,
            scalar,
            trust,
            detail,
        }
    }

    /// Another number in the same format.
    pub(crate) fn constant(self, value: f64) -> Self {
        Self::new(self.format, value)
    }

    pub(crate) fn unknown(self) -> Self {
        Self {
            value: f64::NAN,
            is_exact: false,
            ..self
        }
    }

    /// The same, for a formula that has other forms which round where this one does not.
    pub(crate) fn inexact(self) -> Self {
        Self {
            is_exact: false,
            ..self
        }
        .checked(0.0)
    }

    pub(crate) fn exact(self) -> Option<f64> {
        self.is_exact.then_some(self.value)
    }

    fn radius(self) -> f64 {
        let relative = f64::from(self.roundings) * self.format.unit();
        match self.is_exact {
            true => 0.0,
            false => (self.error + relative * self.magnitude) * (1.0 + relative),
        }
    }

    /// The least and the greatest value, if there are any.
    pub(crate) fn bounds(self) -> Option<(f64, f64)> {
        (!self.value.is_nan()).then(|| (self.value - self.radius(), self.value + self.radius()))
    }

    /// Gives up where the bounds would not hold. A flush to zero may be scaled by `factor` afterwards.
    fn checked(self, factor: f64) -> Self {
        let is_tame = self.magnitude.max(factor) < self.format.huge()
            && self.error < self.format.huge()
            && f64::from(self.roundings) * self.format.unit() < 0.25
            && self.roundings < u16::MAX.into();
        match (self.is_exact, is_tame) {
            (true, _) => self,
            (false, true) => Self {
                error: self.error + self.format.tiny() * (1.0 + factor),
                ..self
            },
            (false, false) => self.unknown(),
        }
    }

    /// Any number from `low` to `high`.
    pub(crate) fn between(self, low: f64, high: f64) -> Self {
        if low == high {
            return self.constant(low);
        }
        let (value, error) = (low.midpoint(high), (high - low).abs() / 2.0);
        Self {
            value,
            magnitude: value.abs() + error,
            error,
            roundings: 0,
            is_exact: false,
            ..self
        }
        .checked(0.0)
    }

    /// The exact result of a function that only rises or only falls between the bounds.
    pub(crate) fn monotone(self, function: impl Fn(f64) -> f64) -> Self {
        (self.bounds()).map_or(self, |(low, high)| {
            self.between(function(low), function(high))
        })
    }

    /// The same, with this many more units in the last place, and this much more absolute error.
    pub(crate) fn within(self, units: f64, absolute: f64) -> Self {
        let error = self.radius()
            + units * self.format.unit() * (self.value.abs() + self.radius())
            + absolute;
        Self {
            magnitude: self.value.abs() + error,
            error,
            roundings: 0,
            is_exact: false,
            ..self
        }
        .checked(0.0)
    }

    /// The number in another format.
    pub(crate) fn converted(self, format: Format) -> Self {
        match self.exact() {
            Some(value) => Self::new(format, value),
            None => Self {
                format,
                ..self.within(0.0, 0.0)
            }
            .within(1.0, 0.0),
        }
    }

    /// What `test` says for all values of both numbers, unless that differs. It may only compare them.
    pub(crate) fn compare(self, other: Self, test: impl Fn(f64, f64) -> bool) -> Option<bool> {
        let ((a, b), (c, d)) = self.bounds().zip(other.bounds())?;
        let orders = [(a < d, -1.0), (a <= d && c <= b, 0.0), (c < b, 1.0)];
        let mut answers = orders
            .into_iter()
            .filter(|it| it.0)
            .map(|it| test(it.1, 0.0));
        answers
            .next()
            .filter(|&first| answers.all(|it| it == first))
    }

    pub(crate) fn min(self, other: Self) -> Self {
        match self.bounds().zip(other.bounds()) {
            Some(((_, b), (c, _))) if b <= c => self,
            Some(((a, _), (_, d))) if d <= a => other,
            Some(((a, b), (c, d))) => self.between(a.min(c), b.min(d)),
            None => self.unknown(),
        }
    }

    pub(crate) fn max(self, other: Self) -> Self {
        -(-self).min(-other)
    }

    pub(crate) fn abs(self) -> Self {
        Self {
            value: self.value.abs(),
            ..self
        }
    }
}

impl Neg for Real {
    type Output = Self;

    fn neg(self) -> Self {
        Self {
            value: -self.value,
            ..self
        }
    }
}

impl Add for Real {
    type Output = Self;

    /// Multiples of 1/16 whose magnitudes together fit the format have one sum in every grouping.
    fn add(self, other: Self) -> Self {
        let magnitude = self.magnitude + other.magnitude;
        let is_plain = |it: Self| it.is_exact && (it.value * 16.0).fract() == 0.0;
        let (fewer, more) = (
            self.roundings.min(other.roundings),
            self.roundings.max(other.roundings),
        );
        Self {
            format: self.format,
            value: self.value + other.value,
            magnitude,
            error: self.error + other.error,
            roundings: more + fewer.min(MOST_REGROUPED) + 1,
            is_exact: is_plain(self)
                && is_plain(other)
                && magnitude * 16.0 < (2u64 << self.format.fraction) as f64,
        }
        .checked(0.0)
    }
}

impl Sub for Real {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Real {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (a, b, value) = (self.value, other.value, self.value * other.value);
        let needs_no_rounding = a.mul_add(b, -value) == 0.0
            && (value != 0.0 || a == 0.0 || b == 0.0)
            && self.format.encode(value).is_some();
        Self {
            format: self.format,
            value,
            magnitude: self.magnitude * other.magnitude,
            error: self.error * (b.abs() + other.radius())
                + other.error * (a.abs() + self.radius()),
            roundings: self.roundings + other.roundings + 1,
            is_exact: self.is_exact && other.is_exact && needs_no_rounding,
        }
        .checked(self.magnitude + other.magnitude)
    }
}

impl Div for Real {
    type Output = Self;

    /// Even 4 / 2 may be off by 2.5 units in the last place.
    fn div(self, divisor: Self) -> Self {
        let (least, most) = (
            divisor.value.abs() - divisor.radius(),
            divisor.value.abs() + divisor.radius(),
        );
        match least > self.format.tiny() && most < 1.0 / self.format.tiny() {
            true => self * divisor.monotone(f64::recip).within(3.0, 0.0),
            false => self.unknown(),
        }
    }
}
