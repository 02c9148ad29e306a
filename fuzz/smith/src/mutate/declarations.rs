//! Edits of names, decorations, declarations and ids.

use rustc_hash::{FxHashMap, FxHashSet};
use spvtrip_codec::spec::{Decoration, FunctionControl};
use spvtrip_codec::{Constant, Declaration, Function, Id, Module, Type};

use super::debug;
use super::editor::{Edit, Editor};

pub(super) const EDITS: &[Edit] = &[
    share_name,
    specialize,
    twin_type,
    drop_decoration,
    copy_function,
    function_control,
    reverse_ids,
];

/// Gives something the name of something else, or an awkward one.
fn share_name(editor: &mut Editor<'_, '_>) -> Option<()> {
    let id = editor.pick(|module| {
        let globals = module
            .globals
            .iter()
            .filter_map(|global| global.declaration.id());
        module
            .functions
            .iter()
            .map(|function| function.id)
            .chain(globals)
            .collect()
    })?;
    let name = editor.pick(|module| {
        let names = module.names.entries().iter().map(|(_, name)| name.clone());
        names
            .chain(["", "main", "größe", "a b"].map(Into::into))
            .collect()
    })?;
    editor.module.names.retain(|target, _| target != id.into());
    editor.module.names.add(id, name);
    Some(())
}

/// The position of some declaration that `is_wanted`.
fn seek(editor: &mut Editor<'_, '_>, is_wanted: impl Fn(&Declaration) -> bool) -> Option<usize> {
    editor.pick(|Module { globals, .. }| {
        (0..globals.len())
            .filter(|&n| is_wanted(&globals[n].declaration))
            .collect()
    })
}

fn specialize(editor: &mut Editor<'_, '_>) -> Option<()> {
    let fixed: FxHashSet<_> = debug::used_ids(&editor.module).collect();
    let n = seek(editor, |declaration| {
        matches!(
            declaration,
            Declaration::Constant {
                id,
                value: Constant::Number(_) | Constant::Bool(_),
                ..
            } if !fixed.contains(id)
        )
    })?;
    let Declaration::Constant { value, .. } = &mut editor.module.globals[n].declaration else {
        return None;
    };
    *value = match value {
        Constant::Number(number) => Constant::SpecNumber(number.clone()),
        _ => Constant::SpecBool(*value == Constant::Bool(true)),
    };
    Some(())
}

/// Declares an equal struct or array, with no decorations, just before one that the module has.
fn twin_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    let n = seek(editor, |declaration| {
        matches!(
            declaration,
            Declaration::Type {
                ty: Type::Struct { .. } | Type::Array { .. },
                ..
            }
        )
    })?;
    let (mut twin, new) = (editor.module.globals[n].clone(), editor.id());
    let Declaration::Type { id, .. } = &mut twin.declaration else {
        return None;
    };
    *id = new;
    editor.module.globals.insert(n, twin);
    editor.local(new);
    Some(())
}

fn drop_decoration(editor: &mut Editor<'_, '_>) -> Option<()> {
    use Decoration as D;
    let n = editor.pick(|module| {
        let entries = module.decorations.entries();
        let is_optional = |&n: &usize| {
            matches!(
                entries[n].1.decoration,
                D::RelaxedPrecision
                    | D::Restrict
                    | D::NonReadable
                    | D::NonWritable
                    | D::Coherent
                    | D::Volatile
                    | D::Invariant
                    | D::NoContraction
                    | D::NoPerspective
                    | D::Centroid
                    | D::SpecId
                    | D::Alignment
                    | D::FuncParamAttr
                    | D::NoSignedWrap
                    | D::NoUnsignedWrap
            )
        };
        (0..entries.len()).filter(is_optional).collect()
    })?;
    editor.module.decorations.edit(|entries| entries.remove(n));
    Some(())
}

/// Adds a copy of a function that nothing calls, under the same name.
fn copy_function(editor: &mut Editor<'_, '_>) -> Option<()> {
    let mut copy: Function = editor.function().clone();
    debug::strip(&editor.module, &mut copy);
    copy.trailing.clear();
    let (blocks, old) = (&copy.blocks, copy.id);
    let params = copy
        .params
        .iter()
        .chain(blocks.iter().flat_map(|block| &block.params));
    let results = blocks
        .iter()
        .flat_map(|block| &block.body)
        .filter_map(|instruction| instruction.id);
    let own = params
        .map(|param| param.id)
        .chain(blocks.iter().map(|block| block.label))
        .chain(results)
        .chain([old]);
    let new: FxHashMap<Id, Id> = own.map(|id| (id, editor.id())).collect();
    copy.map_ids(|id| *new.get(&id).unwrap_or(&id));
    let name = editor.module.names.of(old).next().cloned();
    if let Some(name) = name {
        editor.module.names.add(copy.id, name);
    }
    editor.module.functions.push(copy);
    Some(())
}

fn function_control(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.function().control = editor.one_of(&[
        FunctionControl::DontInline,
        FunctionControl::Inline,
        FunctionControl::None,
    ])?;
    Some(())
}

fn reverse_ids(editor: &mut Editor<'_, '_>) -> Option<()> {
    let bound = editor.id().get();
    editor
        .module
        .renumber(|id| Id::new(bound - id.get()).unwrap_or(id));
    Some(())
}
