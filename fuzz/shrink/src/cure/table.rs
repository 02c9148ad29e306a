//! The table of cures. A fault is named after the first row that cures it, so a row stands before
//! any that takes away more.

use super::Reach::{self, Construct, Feature, General, Shared};
use super::{Sites, annotations, declarations, flow, numbers, oddities};
use crate::survey::Survey;

pub(super) struct Row {
    /// It is stored with bugs, and so never changes.
    pub(super) name: &'static str,
    /// `{}` stands for the words of the places.
    pub(super) construct: &'static str,
    pub(super) remedy: &'static str,
    pub(super) find: for<'a> fn(&'a Survey<'a>, &mut Sites<'a>),
    pub(super) reach: Reach,
    pub(super) detail: Detail,
    pub(super) is_oddity: bool,
}

/// What the word for each place, such as its opcode, is to a cure.
#[derive(Clone, Copy)]
pub(super) enum Detail {
    /// It is only shown.
    Shown,
    /// Another word makes another cure.
    Counted,
    /// The places with each word are also edited on their own.
    EachApart,
}

const fn row(
    name: &'static str,
    reach: Reach,
    construct: &'static str,
    remedy: &'static str,
    find: for<'a> fn(&'a Survey<'a>, &mut Sites<'a>),
) -> Row {
    Row {
        name,
        construct,
        remedy,
        find,
        reach,
        detail: Detail::Shown,
        is_oddity: false,
    }
}

impl Row {
    const fn counted(self) -> Self {
        Self {
            detail: Detail::Counted,
            ..self
        }
    }

    const fn each(self) -> Self {
        Self {
            detail: Detail::EachApart,
            ..self
        }
    }

    const fn odd(self) -> Self {
        Self {
            is_oddity: true,
            ..self
        }
    }
}

#[rustfmt::skip]
pub(super) const TABLE: &[Row] = &[
    row("no entry point", General, "a module without an entry point", "add an entry point", oddities::no_entry_point).odd(),
    row("uncalled function", General, "a function that nothing calls", "call the function", oddities::uncalled_functions).odd(),
    row("unlisted variable", General, "an {} variable that no interface lists", "list the variable", oddities::unlisted_variables).odd(),
    row("unused declaration", General, "an unused {}", "use the declaration", oddities::unused_declarations).odd(),
    row("dead block", Construct, "an unreachable block", "remove the dead block", flow::dead_blocks).odd(),
    row("block order", Construct, "a block that is listed before its predecessors", "sort the blocks", flow::block_order).odd(),

    row("function declaration", Shared, "a function without a body", "give the function a body", declarations::bodiless_functions),
    row("twin structs", Construct, "a struct with the same members as another", "make the structs differ", declarations::twin_structs),
    row("recursive type", Construct, "a struct that points to itself", "break the cycle of types", declarations::recursive_types),
    row("row-major", Construct, "a RowMajor matrix", "make the matrix column-major", annotations::row_major),
    row("member order", Construct, "a struct with offsets out of order", "put the offsets in order", annotations::member_order),

    row("wide selector", Construct, "OpSwitch on a 64-bit selector", "narrow the selector", flow::wide_selectors),
    row("narrow selector", Construct, "OpSwitch on a selector of {} bits", "widen the selector", flow::narrow_selectors),
    row("case with default", Construct, "a case that shares the default's block", "leave that block to the default", flow::cases_with_default),
    row("default falls through", Construct, "a default that falls through to a case", "put the default case last", flow::falling_defaults),
    row("cases with one target", Construct, "OpSwitch with several cases for one block", "keep one case for each block", flow::shared_cases),
    row("fallthrough", Construct, "a case that falls through", "end each case with a break", flow::falling_cases),
    row("loop exit in switch", Construct, "a break or continue of a loop inside a switch", "take the branch out of the switch", flow::exits_from_switches),
    row("equal targets", Construct, "OpBranchConditional with one target twice", "give one side a block of its own", flow::equal_targets),
    row("arms that meet", Construct, "a selection whose arms meet before its merge block", "end each arm at the merge block", flow::meeting_arms),
    row("self phi", Construct, "OpPhi that takes its own result", "use the value from before the loop", flow::self_phis),
    row("single-block loop", Construct, "a loop whose header is its continue target", "give the loop a continue block", flow::single_block_loops),
    row("loop without repeat", Construct, "a loop that never repeats", "give the continue target a predecessor", flow::loops_without_repeat),
    row("loop parameter", Construct, "the loop control {}", "drop the loop control", flow::loop_parameters),

    row("mixed signedness", Construct, "{} on operands of mixed signedness", "give the operands one type", numbers::mixed_signs),
    row("signedness", Construct, "{}", "make the operand's signedness match the opcode", numbers::contrary_signs),
    row("non-square matrix", Construct, "{} of a non-square matrix", "make the matrix square", numbers::oblong_matrices).counted(),
    row("narrow integer", Shared, "{} on an 8- or 16-bit integer", "make the integer 32 bits wide", numbers::narrow_integers).counted(),
    row("wide integer", Shared, "{} on a 64-bit integer", "make the integer 32 bits wide", numbers::wide_integers).counted(),
    row("float width", Shared, "{} on a float of other than 32 bits", "make the float 32 bits wide", numbers::other_floats).counted(),
    row("null constant", Shared, "{} of OpConstantNull", "write the zeros out", declarations::null_constants).counted(),
    row("local undefined value", Construct, "OpUndef in a function", "declare it at module scope", declarations::local_undefined_values),
    row("undefined value", Construct, "OpUndef", "use a constant", declarations::undefined_values),
    row("specialization", Construct, "{}", "use an ordinary constant", declarations::specializations).counted(),
    row("vector operation", Construct, "{} on a vector", "use scalars", numbers::vector_operations).counted(),
    row("initializer", Construct, "an initialized {} variable", "drop the initializer", declarations::initializers).counted(),

    row("equal names", Construct, "one name for two {}", "give each its own name", annotations::equal_names).counted(),
    row("odd name", Construct, "a name that is no identifier", "use a plain name", annotations::odd_names),
    row("line marker", Construct, "OpLine", "drop the line markers", annotations::lines),
    row("escaping value", General, "a value that is used after its construct", "use another value there", flow::escaping_values),
    row("operand", Feature, "the operand {}", "drop the operand", annotations::mask_bits).each(),
    row("decoration", Feature, "the decoration {}", "drop the decoration", annotations::decorations).each(),
    row("hint", Feature, "{}", "drop the hints", flow::hints),
    row("name", General, "OpName", "drop the names", annotations::names),
];
