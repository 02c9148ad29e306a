//! Checks that an instruction has the operands that the grammar gives it.

use super::availability::{has_capability, is_available, is_exempt, opcode_is_available};
use super::index::Site;
use super::uses::Uses;
use super::violation::{Check, Fault, Report};
use crate::spec::{
    Availability, Capability, Decoration, Kind, Op, OpInfo, OperandInfo, Pattern, Quantity, Shape,
};
use crate::{InstructionRef, Operand};

/// Tells whether the operands fit the grammar, without which no other check makes sense.
#[inline(always)]
pub(super) fn check(site: Site<'_>, uses: Uses, report: &mut Report) -> bool {
    let Some(info) = site.plan.info else {
        report.add(
            site,
            fault!(UnknownOpcode, "{} is not in the grammar", site.op),
        );
        return false;
    };
    if !site.plan.is_universal {
        report.note(site, opcode_is_available(site, info));
    }
    let results = (site.ty.is_some(), site.id.is_some());
    if results == (info.has_type, info.has_result)
        && site.len() < InstructionRef::MAX_WORDS - 3
        && (uses.are_ids & site.plan.ids.contains(&site.len()) || is_plain(site))
    {
        return true;
    }
    follow_grammar(site, info, report)
}

/// Whether the operands have one of the usual forms, in which a [`Reader`] would find no fault.
#[inline(always)]
fn is_plain(site: Site<'_>) -> bool {
    let is_free = |kind: Kind, word| match kind.is_mask() {
        true => word == 0,
        false => {
            (kind.enumerant(word)).is_some_and(|it| is_surely_available(site, &it.availability))
        }
    };
    match (site.op, site.operands()) {
        // The IR has no other form for a name than the right one.
        (Op::Name | Op::MemberName, _) => true,
        (
            Op::Decorate,
            &[
                Operand::Id(_),
                Operand::Enum(Kind::Decoration, value),
                ref rest @ ..,
            ],
        )
        | (
            Op::MemberDecorate,
            &[
                Operand::Id(_),
                Operand::Literal(_),
                Operand::Enum(Kind::Decoration, value),
                ref rest @ ..,
            ],
        ) => {
            is_free(Kind::Decoration, value)
                && Pattern::of_decoration(Decoration(value)).matches(rest, is_free)
        }
        (Op::Constant, [Operand::Literal(_)]) => site.result().width() == 32,
        (op, operands) => op.summary().operands.matches(operands, is_free),
    }
}

/// Whether an enumerant is in the module's version, and has the first capability that allows it.
#[inline(always)]
fn is_surely_available(site: Site<'_>, needs: &Availability) -> bool {
    needs.until.is_none()
        && needs.since.is_some_and(|since| site.since(since))
        && (needs.capabilities.first()).is_none_or(|&first| site.has(first))
}

#[inline(never)]
fn follow_grammar(site: Site<'_>, info: &OpInfo, report: &mut Report) -> bool {
    let mut reader = Reader {
        site,
        rest: site.operands(),
        report,
    };
    let fits = reader.instruction(info);
    report.note(site, fits)
}

struct Reader<'a, 'r> {
    site: Site<'a>,
    rest: &'a [Operand],
    report: &'r mut Report,
}

impl Reader<'_, '_> {
    #[inline(always)]
    fn instruction(&mut self, info: &OpInfo) -> Check {
        let site = self.site;
        let op = site.op;
        let has = |wanted| if wanted { "a" } else { "no" };
        ensure!(
            site.ty.is_some() == info.has_type,
            Operands,
            "{op} takes {} result type",
            has(info.has_type)
        );
        ensure!(
            site.id.is_some() == info.has_result,
            Operands,
            "{op} takes {} result id",
            has(info.has_result)
        );
        let words = site.view().word_count();
        ensure!(
            words <= InstructionRef::MAX_WORDS,
            Limit,
            "{op} has {words} words, and the limit is 65535"
        );
        self.list(info.operands)?;
        ensure!(
            self.rest.is_empty(),
            Operands,
            "{op} has {} words too many",
            self.rest.len()
        );
        Ok(())
    }

    /// [`Self::list`] for parameters. The grammar, not the input, bounds how deep this goes.
    #[inline(never)]
    fn nested(&mut self, operands: &[OperandInfo]) -> Check {
        self.list(operands)
    }

    #[inline(always)]
    fn list(&mut self, operands: &[OperandInfo]) -> Check {
        for operand in operands {
            let mut required = operand.quantity == Quantity::One;
            while required || !self.rest.is_empty() {
                match (operand.shape, self.rest) {
                    (Shape::Id, [Operand::Id(_), rest @ ..])
                    | (Shape::Literal, [Operand::Literal(_), rest @ ..]) => self.rest = rest,
                    (shape, _) => self.operand(shape)?,
                }
                if operand.quantity != Quantity::Many {
                    break;
                }
                required = false;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn operand(&mut self, shape: Shape) -> Check {
        use Operand::{Enum, Id, Literal};
        let site = self.site;
        match (shape, self.rest) {
            (Shape::IdId, [Id(_), Id(_), rest @ ..])
            | (Shape::IdLiteral, [Id(_), Literal(_), rest @ ..]) => {
                self.rest = rest;
                Ok(())
            }
            (Shape::Enum(kind), &[Enum(given, word), ref rest @ ..]) if given == kind => {
                self.rest = rest;
                self.enumerants(kind, word)
            }
            (Shape::Text, _) => self.text(),
            (Shape::Number, _) => self.number(site.result()),
            (Shape::Case, _) => {
                self.number(site.type_of(0))?;
                ensure!(
                    matches!(self.rest.split_off_first(), Some(Id(_))),
                    Operands,
                    "a case has no target"
                );
                Ok(())
            }
            (Shape::ExtInst, &[Literal(number), ref rest @ ..]) => {
                self.rest = rest;
                self.extended(number)
            }
            (Shape::SpecOp, &[Literal(number), ref rest @ ..]) => {
                self.rest = rest;
                let op = u16::try_from(number)
                    .map(Op)
                    .ok()
                    .filter(|&op| is_specializable(op));
                match op.and_then(Op::info) {
                    Some(info) => self.nested(info.operands),
                    None => Err(fault!(
                        UnknownEnumerant,
                        "opcode {number} cannot be specialized"
                    )),
                }
            }
            _ => Err(self.lacks(shape)),
        }
    }

    #[cold]
    fn lacks(&self, shape: Shape) -> Fault {
        let wanted = match shape {
            Shape::Id | Shape::IdId | Shape::IdLiteral => "an id",
            Shape::Text => "a string",
            Shape::Enum(kind) => kind.name(),
            _ => "a literal",
        };
        let position = self.site.len() - self.rest.len() + 1;
        fault!(
            Operands,
            "{} needs {wanted} as operand {position}",
            self.site.op
        )
    }

    fn text(&mut self) -> Check {
        while let [Operand::Text(word), rest @ ..] = self.rest {
            self.rest = rest;
            if word.to_le_bytes().contains(&0) {
                return Ok(());
            }
        }
        Err(self.lacks(Shape::Text))
    }

    /// A literal of the type `ty` (specification 2.2.1). A type that is no number is reported by
    /// the instruction's own rule.
    fn number(&mut self, ty: Site<'_>) -> Check {
        let given = self
            .rest
            .iter()
            .map_while(|operand| operand.literal())
            .count();
        let Some(&[.., last]) = self.rest.split_off(..given) else {
            return Err(self.lacks(Shape::Number));
        };
        if !matches!(ty.op, Op::TypeInt | Op::TypeFloat) {
            return Ok(());
        }
        let width = ty.width();
        let words = width.div_ceil(32) as usize;
        ensure!(
            given == words,
            Operands,
            "a {width}-bit literal takes {words} words, not {given}"
        );
        let (last, unused) = (last.word(), width.wrapping_neg() % 32);
        let extended = match ty.op == Op::TypeInt && ty.word(1) != 0 {
            true => ((last << unused) as i32 >> unused) as u32,
            false => last << unused >> unused,
        };
        if extended != last {
            let fault = fault!(
                LiteralBits,
                "the {width}-bit literal {last:#x} must be {extended:#x}"
            );
            self.report.add(self.site, fault);
        }
        Ok(())
    }

    #[inline(always)]
    fn enumerants(&mut self, kind: Kind, word: u32) -> Check {
        for enumerant in kind.enumerants_in(word) {
            let enumerant = enumerant.map_err(|value| {
                fault!(UnknownEnumerant, "{value} is not a known {}", kind.name())
            })?;
            let (site, needs) = (self.site, &enumerant.availability);
            if !(is_surely_available(site, needs) || is_exempt(site, kind, enumerant.value)) {
                self.report
                    .note(site, is_available(site, kind, &enumerant.name, needs));
            }
            if !enumerant.parameters.is_empty() {
                self.nested(enumerant.parameters)?;
            }
        }
        Ok(())
    }

    fn extended(&mut self, number: u32) -> Check {
        let site = self.site;
        let info = site.set.and_then(|set| set.instruction(number));
        if let (Some(set), false) = (site.set, site.non_semantic) {
            let name = set.import_name();
            // GLSL.std.450 only reserves the number of IMix.
            let info = info
                .filter(|info| info.name != "IMix")
                .ok_or_else(|| fault!(UnknownEnumerant, "{name} has no instruction {number}"))?;
            if info.capabilities == [Capability::InterpolationFunction] {
                self.report
                    .note(site, has_capability(site, &info.name, info.capabilities));
            }
            return self.nested(info.operands);
        }
        // Later versions of a non-semantic set add instructions and operands.
        let required = info
            .iter()
            .flat_map(|info| info.operands)
            .filter(|operand| operand.quantity == Quantity::One)
            .count();
        let (given, are_ids) = (
            self.rest.len(),
            self.rest.iter().all(|operand| operand.id().is_some()),
        );
        ensure!(
            given >= required && are_ids,
            Operands,
            "this extended instruction takes at least {required} operands, all of them ids"
        );
        self.rest = &[];
        Ok(())
    }
}

/// The opcodes that `OpSpecConstantOp` takes in any module.
fn is_specializable(op: Op) -> bool {
    is_specializable_in_kernels(op)
        || (Op::LogicalEqual..=Op::SLessThanEqual).contains(&op)
        || (Op::ShiftRightLogical..=Op::Not).contains(&op)
        || matches!(
            op,
            Op::SConvert
                | Op::UConvert
                | Op::FConvert
                | Op::QuantizeToF16
                | Op::SNegate
                | Op::IAdd
                | Op::ISub
                | Op::IMul
                | Op::UDiv
                | Op::SDiv
                | Op::UMod
                | Op::SRem
                | Op::SMod
                | Op::VectorShuffle
                | Op::CompositeExtract
                | Op::CompositeInsert
                | Op::CooperativeMatrixLengthNV
                | Op::CooperativeMatrixLengthKHR
        )
        || (Op::UntypedAccessChainKHR..=Op::UntypedInBoundsPtrAccessChainKHR).contains(&op)
}

/// The opcodes that `OpSpecConstantOp` takes only with the `Kernel` capability.
pub(super) fn is_specializable_in_kernels(op: Op) -> bool {
    matches!(
        op,
        Op::ConvertFToS
            | Op::ConvertSToF
            | Op::ConvertFToU
            | Op::ConvertUToF
            | Op::ConvertPtrToU
            | Op::ConvertUToPtr
            | Op::GenericCastToPtr
            | Op::PtrCastToGeneric
            | Op::Bitcast
            | Op::FNegate
            | Op::FAdd
            | Op::FSub
            | Op::FMul
            | Op::FDiv
            | Op::FRem
            | Op::FMod
            | Op::AccessChain
            | Op::InBoundsAccessChain
            | Op::PtrAccessChain
            | Op::InBoundsPtrAccessChain
    )
}
