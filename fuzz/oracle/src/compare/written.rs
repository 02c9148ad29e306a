//! Compares a kernel with what a compiler wrote for its LLVM IR, for all that this text holds of its
//! interface: entry points, exports, parameters, the workgroup size and annotations.

use spvtrip_codec::spec::{Decoration, ExecutionMode, Op};
use spvtrip_codec::{EntryPoint, Error, Id, Module, Target, Text, Type, deserialize};
use spvtrip_llvm::{Annotated, Forms, Pointers, spell};

use super::Difference;
use super::entry_points;
use super::index::Index;
use super::report::{Report, Topic};

/// The differences between a kernel and a valid module that was compiled from its LLVM IR.
pub fn compare_written(kernel: &[u32], output: &[u32]) -> Result<Vec<Difference>, Error> {
    let (kernel, output) = (deserialize(kernel)?, deserialize(output)?);
    let (a, b, mut report) = (Index::new(&kernel), Index::new(&output), Report::default());
    let module = Topic::new("module", "the module");
    report.compare(
        &module,
        "addressing model",
        kernel.addressing,
        output.addressing,
    );
    entry_points::pair_exports(&a, &b, &mut report);
    for (before, after) in entry_points::pair(&a, &b, &mut report) {
        let place = entry_points::place(before);
        report.compare(
            &place,
            "parameters",
            parameters(&a, before),
            parameters(&b, after),
        );
        if entry_points::modes(&a, before).any(|it| it.mode == ExecutionMode::LocalSize) {
            entry_points::compare_modes((&a, before), (&b, after), |_| true, &mut report);
        }
    }
    annotations(&kernel, &b, true, &mut report);
    Ok(report.finish())
}

/// The annotations of members that stand elsewhere in the output, which need not be valid.
pub(crate) fn misplaced_annotations(
    kernel: &[u32],
    output: &[u32],
) -> Result<Vec<Difference>, Error> {
    let (kernel, output, mut report) = (
        deserialize(kernel)?,
        deserialize(output)?,
        Report::default(),
    );
    annotations(&kernel, &Index::new(&output), false, &mut report);
    Ok(report.finish())
}

/// An opaque pointer does not say what it points to, and an image's type has more than a writer keeps.
fn parameters(index: &Index<'_>, entry: &EntryPoint) -> String {
    let function = index.function(entry.function).into_iter();
    let phrase = |ty: Id| match index.ty(ty) {
        Some(Type::Pointer { storage, .. } | Type::UntypedPointer { storage }) => {
            format!("{storage} pointer")
        }
        Some(Type::Int { .. } | Type::Float { .. } | Type::Vector { .. }) => index.type_phrase(ty),
        _ => index.op(ty).to_string(),
    };
    let params = function.flat_map(|it| &it.params).map(|it| phrase(it.ty));
    format!("({})", Vec::from_iter(params).join(", "))
}

/// What an annotation of the output is on.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Member(u32),
    Variable,
    /// A pointer whose way cannot be followed, which may be the right one.
    Unknown,
}

fn place_of(index: &Index<'_>, target: Target) -> Place {
    if let Some(member) = target.member {
        return Place::Member(member);
    }
    let pointee = |id| match index.type_of(id)? {
        Type::Pointer { pointee, .. } => Some(*pointee),
        _ => None,
    };
    let (mut id, own) = (target.id, pointee(target.id));
    // The module may be invalid, and its casts go in a circle.
    for _ in 0..64 {
        let Some(it) = index.definition(id).map(|it| it.view()) else {
            break;
        };
        let mut ids = it.operands.iter().filter_map(|it| it.id());
        match (it.op, ids.next()) {
            (Op::Bitcast | Op::CopyObject | Op::PtrCastToGeneric, Some(source)) => id = source,
            (Op::Variable, _) => {
                return match pointee(id).and_then(|it| index.ty(it)) {
                    Some(Type::Struct { members }) if members.first() == own.as_ref() => {
                        Place::Member(0)
                    }
                    _ => Place::Variable,
                };
            }
            (
                Op::AccessChain
                | Op::InBoundsAccessChain
                | Op::PtrAccessChain
                | Op::InBoundsPtrAccessChain,
                Some(base),
            ) => {
                let has_element = matches!(it.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
                let indices = ids.skip(usize::from(has_element));
                return end_of_chain(index, pointee(base), indices).unwrap_or(Place::Unknown);
            }
            _ => break,
        }
    }
    Place::Unknown
}

fn end_of_chain(
    index: &Index<'_>,
    mut ty: Option<Id>,
    indices: impl Iterator<Item = Id>,
) -> Option<Place> {
    let mut place = Place::Unknown;
    for id in indices {
        (ty, place) = match index.ty(ty?)? {
            Type::Struct { members } => {
                let member = if index.is_zero(id) {
                    0
                } else {
                    index.number(id)? as u32
                };
                (members.get(member as usize).copied(), Place::Member(member))
            }
            Type::Array { element, .. } => (Some(*element), Place::Unknown),
            _ => return None,
        };
    }
    Some(place)
}

fn annotations(kernel: &Module, output: &Index<'_>, counts_losses: bool, report: &mut Report) {
    let is_semantic =
        |it: &&(Target, spvtrip_codec::Annotation)| it.1.decoration == Decoration::UserSemantic;
    if !kernel
        .decorations
        .entries()
        .iter()
        .any(|it| is_semantic(&it))
    {
        return;
    }
    // No form changes which annotations there are.
    let expected =
        spell(kernel, Pointers::Opaque, Forms::NONE).map_or(Vec::new(), |it| it.annotations);
    let found = output
        .module
        .decorations
        .entries()
        .iter()
        .filter(is_semantic);
    let found = Vec::from_iter(
        found.map(|(target, it)| (Text::split(&it.operands).0, place_of(output, *target))),
    );
    for Annotated {
        text,
        member,
        always_runs,
        ..
    } in &expected
    {
        let places = || found.iter().filter(|it| it.0 == *text).map(|it| it.1);
        // Another annotation with the same text may account for a place.
        let is_stray = |place: &Place| {
            let mut others = expected.iter().filter(|it| it.text == *text);
            !others.any(|it| it.member.is_none() || it.member.map(Place::Member) == Some(*place))
        };
        let Some(member) = *member else {
            if counts_losses && *always_runs && places().next().is_none() {
                report
                    .add(
                        "annotation is gone",
                        format!("the annotation {text:?} is gone"),
                    )
                    .minor = true;
            }
            continue;
        };
        if places().any(|it| [Place::Member(member), Place::Unknown].contains(&it)) {
            continue;
        }
        let start = format!("the annotation {text:?} of member {member}");
        match places().find(is_stray) {
            Some(Place::Member(other)) => {
                report.add(
                    "member's annotation is on another member",
                    format!("{start} is on member {other}"),
                );
            }
            Some(_) => {
                report.add(
                    "member's annotation is on the whole object",
                    format!("{start} is on the whole object"),
                );
            }
            None if counts_losses && *always_runs && places().next().is_none() => {
                report.add("member's annotation is gone", format!("{start} is gone"));
            }
            None => {}
        }
    }
}
