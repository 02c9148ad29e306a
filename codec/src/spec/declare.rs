//! The macros with which the generated tables declare their integer-backed types.

/// A transparent integer with a named constant for each value that the grammar knows.
macro_rules! open_integer {
    ($(#[$meta:meta])* $name:ident($integer:ty) { $($constant:ident = $value:literal,)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $integer);

        #[allow(non_upper_case_globals, missing_docs)]
        impl $name {
            $(pub const $constant: Self = Self($value);)*
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                std::fmt::Display::fmt(self, f)
            }
        }
    };
}

/// An operand kind whose values are enumerants.
macro_rules! value_enum {
    ($name:ident $constants:tt) => {
        open_integer! {
            #[doc = concat!("The operand kind `", stringify!($name), "`, open to unknown values.")]
            $name(u32) $constants
        }

        impl $name {
            /// The grammar's entry for exactly this value.
            #[inline]
            pub fn info(self) -> Option<&'static $crate::spec::Enumerant> {
                Kind::$name.enumerant(self.0)
            }
        }

        impl From<$name> for $crate::Operand {
            fn from(value: $name) -> Self {
                Self::Enum(Kind::$name, value.0)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                Kind::$name.display(self.0).fmt(f)
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::spec::UnknownName;

            fn from_str(name: &str) -> Result<Self, Self::Err> {
                Kind::$name.parse(name).map(Self)
            }
        }
    };
}

/// An operand kind whose values are sets of bits.
macro_rules! bit_enum {
    ($name:ident $constants:tt) => {
        value_enum! { $name $constants }

        impl $name {
            /// Whether every bit of `other` is set.
            pub const fn contains(self, other: Self) -> bool {
                self.0 & other.0 == other.0
            }
        }

        impl $crate::spec::Mask for $name {
            const KIND: Kind = Kind::$name;

            fn bits(self) -> u32 {
                self.0
            }
        }

        impl std::ops::BitOr for $name {
            type Output = Self;

            fn bitor(self, other: Self) -> Self {
                Self(self.0 | other.0)
            }
        }

        impl std::ops::BitOrAssign for $name {
            fn bitor_assign(&mut self, other: Self) {
                self.0 |= other.0;
            }
        }
    };
}

/// The instruction numbers of an extended set.
macro_rules! extended_ops {
    ($name:ident, $set:ident $constants:tt) => {
        open_integer! {
            #[doc = concat!("An instruction of [`ExtSet::", stringify!($set), "`].")]
            $name(u32) $constants
        }

        impl From<$name> for $crate::Operand {
            fn from(op: $name) -> Self {
                Self::Literal(op.0)
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match ExtSet::$set.instruction(self.0) {
                    Some(info) => f.pad(info.name),
                    None => self.0.fmt(f),
                }
            }
        }
    };
}
