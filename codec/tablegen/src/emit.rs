//! Turns the grammar into Rust source, one line for each row of a table.

use std::collections::BTreeSet;

use crate::Set;
use crate::grammar::{Availability, Instruction, Kind, Operand};

fn lines<T>(items: impl IntoIterator<Item = T>, line: impl FnMut(T) -> String) -> String {
    items
        .into_iter()
        .map(line)
        .map(|line| line + "\n")
        .collect()
}

fn slice<T>(items: impl IntoIterator<Item = T>, item: impl FnMut(T) -> String) -> String {
    format!(
        "&[{}]",
        items.into_iter().map(item).collect::<Vec<_>>().join(", ")
    )
}

fn operands<'a>(operands: impl IntoIterator<Item = &'a Operand>) -> String {
    slice(operands, |operand| {
        let quantity = match operand.quantifier.as_deref() {
            Some("?") => "optional",
            Some("*") => "many",
            _ => "one",
        };
        let shape = match operand.kind.as_str() {
            "IdRef" | "IdScope" | "IdMemorySemantics" => "Id",
            "LiteralInteger" | "LiteralFloat" => "Literal",
            "LiteralString" => "Text",
            "LiteralContextDependentNumber" => "Number",
            "LiteralExtInstInteger" => "ExtInst",
            "LiteralSpecConstantOpInteger" => "SpecOp",
            "PairLiteralIntegerIdRef" => "Case",
            "PairIdRefLiteralInteger" => "IdLiteral",
            "PairIdRefIdRef" => "IdId",
            kind => &format!("Enum(K::{kind})"),
        };
        format!("{quantity}({shape})")
    })
}

fn capabilities(availability: &Availability) -> String {
    slice(&availability.capabilities, |name| format!("C::{name}"))
}

fn availability(of: &Availability) -> String {
    let version = |text: Option<&str>| match text {
        None | Some("None") => "None".to_owned(),
        Some(number) => format!("Some(V::V{})", number.replace('.', "_")),
    };
    let since = version(of.version.as_deref().or(Some("1.0")));
    let until = version(of.last_version.as_deref());
    format!(
        "needs({since}, {until}, {}, &{:?})",
        capabilities(of),
        of.extensions
    )
}

/// The constants of one type. A name that starts with a digit gets `prefix` in front.
fn constants<'a>(
    prefix: &str,
    rows: impl Iterator<Item = (&'a String, &'a Vec<String>, u32)>,
) -> String {
    lines(rows, |(name, aliases, value)| {
        let constant = |name: &String| match name.starts_with(|c: char| c.is_ascii_digit()) {
            true => format!(" {prefix}{name} = {value},"),
            false if prefix == "Op" => format!(" {} = {value},", &name[prefix.len()..]),
            false => format!(" {name} = {value},"),
        };
        format!(
            "   {}",
            [name]
                .into_iter()
                .chain(aliases)
                .map(constant)
                .collect::<String>()
        )
    })
}

fn instruction_constants(prefix: &str, instructions: &[Instruction]) -> String {
    constants(
        prefix,
        instructions
            .iter()
            .map(|i| (&i.opname, &i.aliases, i.opcode)),
    )
}

/// `Kind`, and a type for each of the first `core` kinds and for those of OpenCL.DebugInfo.100,
/// whose values the shaders' debug set shares.
pub(crate) fn enums(kinds: &[Kind], core: usize) -> String {
    let variants = lines(kinds, |kind| format!("    {},", kind.kind));
    let all = lines(kinds, |kind| format!("        Self::{},", kind.kind));
    let (core, extended) = kinds.split_at(core);
    let debug = extended
        .iter()
        .filter(|kind| kind.kind.starts_with("OpenClDebugInfo"));
    let types = lines(core.iter().chain(debug), |kind| {
        let declare = if kind.is_mask() {
            "bit_enum"
        } else {
            "value_enum"
        };
        let rows = kind
            .enumerants
            .iter()
            .map(|e| (&e.enumerant, &e.aliases, e.value.0));
        format!(
            "\n{declare}! {{ {} {{\n{}}} }}",
            kind.kind,
            constants(&kind.kind, rows)
        )
    });
    format!(
        "/// The kind of an enum or mask operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Kind {{
{variants}}}

impl Kind {{
    /// Every kind.
    pub const ALL: &[Self] = &[
{all}    ];
}}
{types}"
    )
}

pub(crate) fn enumerants(kinds: &[Kind]) -> String {
    let rows = lines(kinds, |kind| {
        let rows = lines(&kind.enumerants, |e| {
            let (parameters, needs) = (operands(&e.parameters), availability(&e.availability));
            format!(
                "        enumerant({:?}, &{:?}, {}, {parameters}, {needs}),",
                e.enumerant, e.aliases, e.value.0
            )
        });
        let has_parameters = kind.enumerants.iter().any(|e| !e.parameters.is_empty());
        format!(
            "    KindInfo {{ name: {:?}, is_mask: {}, has_parameters: {has_parameters}, enumerants: &[\n{rows}    ] }},",
            kind.kind,
            kind.is_mask()
        )
    });
    format!(
        "use super::*;\n\npub(in crate::spec) static KINDS: [KindInfo; {}] = [\n{rows}];\n",
        kinds.len()
    )
}

fn class(instruction: &Instruction) -> String {
    match instruction.class.as_str() {
        "@exclude" => "Reserved".to_owned(),
        name => name.replace("_and_", "And").replace(['-', '_'], ""),
    }
}

pub(crate) fn opcodes(instructions: &[Instruction]) -> String {
    let classes: BTreeSet<_> = instructions.iter().map(class).collect();
    let classes = lines(classes, |name| format!("    {name},"));
    let rows = lines(instructions, |i| {
        let has = |kind| i.operands.iter().any(|operand| operand.kind == kind);
        let (has_type, has_result) = (has("IdResultType"), has("IdResult"));
        let rest = operands(&i.operands[usize::from(has_type) + usize::from(has_result)..]);
        let (class, needs) = (class(i), availability(&i.availability));
        format!(
            "    opcode({}, ({:?}, &{:?}), Class::{class}, ({has_type}, {has_result}), {rest}, {needs}),",
            i.opcode, i.opname, i.aliases
        )
    });
    let (constants, count) = (
        instruction_constants("Op", instructions),
        instructions.len(),
    );
    format!(
        "use super::*;

/// The chapter of the specification that lists an opcode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Class {{
{classes}}}

open_integer! {{
    /// An opcode, open to unknown values. The constants leave out the `Op`.
    Op(u16) {{
{constants}}} }}

pub(in crate::spec) static OPCODES: [OpInfo; {count}] = [
{rows}];
"
    )
}

pub(crate) fn extended(sets: &[Set]) -> String {
    let variants = lines(sets, |set| {
        format!("    /// `{}`\n    {},", set.import_name, set.variant)
    });
    let named = sets
        .iter()
        .filter(|set| matches!(set.variant, "Glsl" | "OpenCl" | "ShaderDebugInfo"));
    let types = lines(
        named,
        |Set {
             variant, grammar, ..
         }| {
            let constants = instruction_constants("", &grammar.instructions);
            format!("extended_ops! {{ {variant}Op, {variant} {{\n{constants}}} }}\n")
        },
    );
    let rows = lines(sets, |set| {
        let rows = lines(&set.grammar.instructions, |i| {
            let (operands, capabilities) = (operands(&i.operands), capabilities(&i.availability));
            format!(
                "        extended({}, {:?}, {operands}, {capabilities}),",
                i.opcode, i.opname
            )
        });
        format!(
            "    SetInfo {{ set: ExtSet::{}, import_name: {:?}, instructions: &[\n{rows}    ] }},",
            set.variant, set.import_name
        )
    });
    format!(
        "use super::*;

/// An extended instruction set whose grammar is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ExtSet {{
{variants}}}

{types}pub(in crate::spec) static SETS: [SetInfo; {}] = [
{rows}];
",
        sets.len()
    )
}
