//! Checks an instruction against the grammar: its operands, and what the module must declare for
//! its opcode and enumerants.

use std::fmt;

use super::index::Site;
use super::violation::{Check, Report};
use crate::spec::{
    Availability, BuiltIn, Capability, Decoration, GroupOperation, Kind, Op, OpInfo, OperandInfo,
    Quantity, Shape,
};
use crate::{InstructionRef, Operand, Text, Version};

/// The capabilities with which a shader can store 16-bit numbers.
pub(super) const STORAGE_16: &[Capability] = &[
    Capability::StorageBuffer16BitAccess,
    Capability::StoragePushConstant16,
    Capability::StorageInputOutput16,
    Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR,
];

/// Tells whether the operands fit the grammar, without which no other check makes sense.
#[inline]
pub(super) fn check(site: Site<'_>, report: &mut Report) -> bool {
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
    // Most instructions take nothing but ids, and a name has no other form than the right one.
    let (operands, results) = (site.operands(), (site.ty.is_some(), site.id.is_some()));
    let is_plain = matches!(site.op, Op::Name | Op::MemberName)
        || site.plan.ids.contains(&operands.len())
            && operands.iter().all(|operand| operand.id().is_some());
    if is_plain
        && results == (info.has_type, info.has_result)
        && operands.len() < InstructionRef::MAX_WORDS - 3
    {
        return true;
    }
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

    /// Recurses as deep as the grammar's enumerants have parameters, whatever the input.
    #[inline]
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
                    Some(info) => self.list(info.operands),
                    None => Err(fault!(
                        UnknownEnumerant,
                        "opcode {number} cannot be specialized"
                    )),
                }
            }
            _ => Err(self.lacks(shape)),
        }
    }

    fn lacks(&self, shape: Shape) -> super::violation::Fault {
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

    fn enumerants(&mut self, kind: Kind, word: u32) -> Check {
        for enumerant in kind.enumerants_in(word) {
            let enumerant = enumerant.map_err(|value| {
                fault!(UnknownEnumerant, "{value} is not a known {}", kind.name())
            })?;
            let (site, needs) = (self.site, &enumerant.availability);
            let is_core =
                needs.until.is_none() && needs.since.is_some_and(|since| site.since(since));
            let is_enabled = needs
                .capabilities
                .first()
                .is_none_or(|&first| site.has(first));
            if !(is_core && is_enabled) && !is_exempt(site, kind, enumerant.value) {
                self.report
                    .note(site, is_available(site, kind, &enumerant.name, needs));
            }
            if !enumerant.parameters.is_empty() {
                self.list(enumerant.parameters)?;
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
            return self.list(info.operands);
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

fn has_capability(site: Site<'_>, what: &dyn fmt::Display, any_of: &[Capability]) -> Check {
    let names = fmt::from_fn(|f| alternatives(f, any_of));
    ensure!(
        any_of.is_empty() || site.has_any(any_of),
        Capability,
        "{what} needs the capability {names}"
    );
    Ok(())
}

/// Writes `a or b or c`.
pub(super) fn alternatives(f: &mut fmt::Formatter<'_>, items: &[impl fmt::Display]) -> fmt::Result {
    for (n, item) in items.iter().enumerate() {
        write!(f, "{}{item}", if n == 0 { "" } else { " or " })?;
    }
    Ok(())
}

/// Ends a check unless one of `any_of` is declared.
pub(super) fn needs(site: Site<'_>, what: &str, any_of: &[Capability]) -> Check {
    has_capability(site, &what, any_of)
}

#[inline]
fn is_in_version(
    site: Site<'_>,
    what: &dyn fmt::Display,
    needs: &Availability,
    arrives: bool,
) -> Check {
    let version = site.module().version;
    if let Some(until) = needs.until {
        ensure!(
            version <= until,
            Version,
            "{what} was removed after {until}, and the module is {version}"
        );
    }
    if !arrives || needs.since.is_some_and(|since| since <= version) {
        return Ok(());
    }
    let extensions = fmt::from_fn(|f| alternatives(f, needs.extensions));
    match (needs.since, needs.extensions) {
        (_, all) if all.iter().any(|name| site.has_extension(name)) => Ok(()),
        (None, []) => Ok(()),
        (Some(since), []) => Err(fault!(
            Version,
            "{what} needs version {since}, and the module is {version}"
        )),
        (Some(since), _) => Err(fault!(
            Extension,
            "{what} needs version {since} or {extensions}"
        )),
        (None, _) => Err(fault!(Extension, "{what} needs {extensions}")),
    }
}

#[inline]
fn opcode_is_available(site: Site<'_>, info: &OpInfo) -> Check {
    let needs = &info.availability;
    let amd_ballot = (Op::GroupIAddNonUniformAMD..=Op::GroupSMaxNonUniformAMD).contains(&site.op)
        && site.has_extension("SPV_AMD_shader_ballot");
    if !needs.capabilities.is_empty() && !amd_ballot {
        has_capability(site, &info.name, needs.capabilities)?;
    }
    // Where a capability enables an opcode, its own version and extension stand for the opcode's.
    let arrives = needs.capabilities.is_empty() || site.op == Op::TerminateInvocation;
    is_in_version(site, &info.name, needs, arrives)
}

#[inline]
fn is_available(
    site: Site<'_>,
    kind: Kind,
    name: &dyn fmt::Display,
    needs: &Availability,
) -> Check {
    // A capability lists those that it implies, not those that it needs.
    if kind != Kind::Capability && !needs.capabilities.is_empty() {
        has_capability(site, name, needs.capabilities)?;
    }
    is_in_version(site, name, needs, true)
}

/// Enumerants that ask for less than the grammar says.
fn is_exempt(site: Site<'_>, kind: Kind, value: u32) -> bool {
    match kind {
        // A block of built-ins declares these whether or not the shader uses them.
        Kind::BuiltIn => matches!(
            BuiltIn(value),
            BuiltIn::PointSize | BuiltIn::ClipDistance | BuiltIn::CullDistance
        ),
        Kind::FPRoundingMode => site.has_any(STORAGE_16),
        Kind::Decoration => {
            Decoration(value) == Decoration::FPRoundingMode && site.has_any(STORAGE_16)
        }
        Kind::GroupOperation => {
            GroupOperation(value) <= GroupOperation::ExclusiveScan
                && site.has_extension("SPV_AMD_shader_ballot")
        }
        _ => false,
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

/// Extensions whose own specifications ask for a version.
pub(super) fn extension(site: Site<'_>) -> Check {
    let name = Text::split(site.operands()).0;
    let since = match name.as_bytes() {
        b"SPV_KHR_vulkan_memory_model" => Version::V1_3,
        b"SPV_KHR_workgroup_memory_explicit_layout"
        | b"SPV_EXT_mesh_shader"
        | b"SPV_NV_shader_invocation_reorder"
        | b"SPV_NV_cluster_acceleration_structure"
        | b"SPV_NV_linear_swept_spheres" => Version::V1_4,
        _ => return Ok(()),
    };
    ensure!(site.since(since), Version, "{name} needs version {since}");
    Ok(())
}

pub(super) fn import(site: Site<'_>) -> Check {
    let name = fmt::from_fn(|f| write!(f, "{:?}", Text::split(site.operands()).0));
    ensure!(
        site.set.is_some() || site.non_semantic,
        UnknownEnumerant,
        "{name} is not a known instruction set"
    );
    let allowed = || site.since(Version::V1_6) || site.has_extension("SPV_KHR_non_semantic_info");
    ensure!(
        !site.non_semantic || allowed(),
        Extension,
        "{name} needs version 1.6 or SPV_KHR_non_semantic_info"
    );
    Ok(())
}

/// The Vulkan memory model and its capability come together.
pub(super) fn memory_model(site: Site<'_>) -> Check {
    let model = site.module().memory_model;
    ensure!(
        model == crate::spec::MemoryModel::Vulkan || !site.has(Capability::VulkanMemoryModel),
        Capability,
        "the capability VulkanMemoryModel does not go with the memory model {model}"
    );
    Ok(())
}
