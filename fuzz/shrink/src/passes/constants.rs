//! Passes over constants, global variables and whatever else is declared at module scope.

use spvtrip_codec::spec::Decoration;
use spvtrip_codec::{Constant, Declaration, Id, Number, Type};

use crate::draft::{Draft, Edits, Sweep};
use crate::survey::{Survey, imports_and_strings};

/// How many other constants or variables are tried in the place of each.
const ALTERNATIVES: usize = 4;

/// Removes a declaration that nothing uses, with all that only it used.
pub(super) fn unused<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let module = survey.module;
    let globals = module
        .globals
        .iter()
        .filter_map(|global| global.declaration.id());
    for id in imports_and_strings(module)
        .chain(globals)
        .filter(|&id| !survey.is_used(id))
    {
        edits.offer(id, move |draft| {
            draft.sweep = Sweep::Declarations;
            draft.remove(id);
        });
    }
}

/// Removes a declaration, or merges a constant or variable with another of its type.
pub(super) fn globals<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    let declarations = || {
        survey
            .module
            .globals
            .iter()
            .map(|global| &global.declaration)
    };
    for declaration in declarations().rev() {
        let Some(id) = declaration.id() else { continue };
        // A used type goes only with its users, which the other passes try, unless it is on a cycle.
        let is_announced = |other: &Declaration| matches!(other, Declaration::ForwardPointer { pointer, .. } if *pointer == id);
        if !survey.is_used(id)
            || !survey.types.contains_key(&id)
            || declarations().any(is_announced)
        {
            edits.offer(id, move |draft| draft.remove(id));
        }
        if let Declaration::Variable {
            initializer: Some(_),
            ..
        } = declaration
        {
            edits.offer(("initializer", id), move |draft| {
                if let Some(Declaration::Variable { initializer, .. }) = draft.declaration(id) {
                    *initializer = None;
                }
            });
        }
        // Debug instructions all have one type, and a pass of their own merges them.
        let is_value = survey.is_used(id) && survey.notes.get(id).is_none();
        let Some(ty) = declaration.result_type().filter(|_| is_value) else {
            continue;
        };
        let others = declarations().filter(|other| other.result_type() == Some(ty));
        for other in others
            .filter_map(Declaration::id)
            .filter(|&other| other != id)
            .take(ALTERNATIVES)
        {
            edits.offer((id, other), move |draft| {
                hoist_scalar(draft, other);
                draft.replace(id, other);
            });
        }
    }
}

/// Moves a scalar constant up to its type, so that any declaration can use it.
fn hoist_scalar(draft: &mut Draft<'_>, constant: Id) {
    let globals = &mut draft.module.globals;
    let position = |id| {
        globals
            .iter()
            .position(|global| global.declaration.id() == Some(id))
    };
    if let Some(from) = position(constant)
        && let Declaration::Constant {
            ty,
            value: Constant::Number(_) | Constant::Bool(_),
            ..
        } = globals[from].declaration
        && let Some(to) = position(ty).filter(|&to| to < from)
    {
        globals[to + 1..=from].rotate_right(1);
    }
}

/// Gives a constant a plainer value.
pub(super) fn simplify<'a>(survey: &'a Survey<'a>, edits: &mut Edits<'a>) {
    for (id, ty, value) in survey.declared_constants() {
        let mut plainer = match value {
            Constant::SpecBool(value) => vec![Constant::Bool(*value)],
            Constant::SpecNumber(number) => vec![Constant::Number(number.clone())],
            Constant::SpecComposite(parts) => vec![Constant::Composite(parts.clone())],
            _ => Vec::new(),
        };
        match survey.types.get(&ty) {
            Some(Type::Bool) => plainer.extend([true, false].map(Constant::Bool)),
            Some(Type::Int { width, .. }) => {
                plainer.extend(
                    [0, 1, 2].map(|bits| Constant::Number(Number::new(bits, *width, false))),
                );
            }
            Some(Type::Float { width, .. }) => {
                plainer.push(Constant::Number(Number::new(0, *width, false)))
            }
            _ => plainer.push(Constant::Null),
        }
        for new in plainer.into_iter().filter(|new| new != value) {
            edits.offer((id, new.clone()), move |draft| {
                draft.module.decorations.retain(|target, annotation| {
                    target.id != id || annotation.decoration != Decoration::SpecId
                });
                if let Some(Declaration::Constant { value, .. }) = draft.declaration(id) {
                    value.clone_from(&new);
                }
            });
        }
    }
}
