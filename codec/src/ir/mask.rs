//! Builds a mask operand so that each bit comes with its parameters, in the order of the bits.

use std::marker::PhantomData;

use super::{Operand, Operands};
use crate::spec::{Kind, Mask, Shape};

/// A mask and the parameters of its bits, to be appended to an instruction's operands.
///
/// ```
/// use spvtrip_codec::spec::MemoryAccess;
/// use spvtrip_codec::{Masked, Operand};
///
/// let access = Masked::new().with(MemoryAccess::Aligned, [16])?.flag(MemoryAccess::Volatile)?;
/// let both = MemoryAccess::Volatile | MemoryAccess::Aligned;
/// assert_eq!(access.operands()[..], [both.into(), Operand::Literal(16)]);
/// assert!(Masked::new().flag(MemoryAccess::Aligned).is_err());
/// # Ok::<(), spvtrip_codec::MaskError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Masked<M> {
    bits: u32,
    parameters: Operands,
    mask: PhantomData<M>,
}

/// A bit was unknown, set twice, or given other parameters than the grammar asks for.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{} {} must be one new bit that comes with exactly its parameters", .kind.name(), .kind.display(*.bit))]
pub struct MaskError {
    kind: Kind,
    bit: u32,
}

impl<M: Mask> Masked<M> {
    /// No bit set.
    pub fn new() -> Self {
        Self {
            bits: 0,
            parameters: Operands::new(),
            mask: PhantomData,
        }
    }

    /// Sets a bit that takes no parameter.
    pub fn flag(self, bit: M) -> Result<Self, MaskError> {
        self.with(bit, [Operand::Literal(0); 0])
    }

    /// Sets a bit, with its parameters.
    pub fn with(
        mut self,
        bit: M,
        parameters: impl IntoIterator<Item: Into<Operand>>,
    ) -> Result<Self, MaskError> {
        let (kind, bit) = (M::KIND, bit.bits());
        let given: Operands = parameters.into_iter().map(Into::into).collect();
        let fits = kind.enumerant(bit).is_some_and(|enumerant| {
            let wanted = enumerant.parameters.iter().map(|p| p.shape == Shape::Id);
            wanted.eq(given.iter().map(|operand| operand.id().is_some()))
        });
        if !fits || bit == 0 || self.bits & bit != 0 {
            return Err(MaskError { kind, bit });
        }
        let lower = kind.enumerants_in(self.bits & (bit - 1));
        let position = lower.flatten().map(|lower| lower.parameters.len()).sum();
        self.parameters.insert_from_slice(position, &given);
        self.bits |= bit;
        Ok(self)
    }

    /// Whether no bit is set.
    pub fn is_empty(&self) -> bool {
        self.bits == 0
    }

    /// The mask, then the parameters.
    pub fn operands(mut self) -> Operands {
        self.parameters.insert(0, Operand::Enum(M::KIND, self.bits));
        self.parameters
    }
}

impl<M: Mask> Default for Masked<M> {
    fn default() -> Self {
        Self::new()
    }
}
