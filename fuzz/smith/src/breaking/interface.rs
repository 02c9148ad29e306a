//! Faults of functions, calls and entry points.

use spvtrip_codec::spec::{ExecutionMode, ExecutionModel, Op, StorageClass};
use spvtrip_codec::{EntryPoint, Flow, Function, Id, Mode, Operands, Rule, Type};

use crate::mutate::editor::{Edit, Editor};

pub(super) const WAYS: &[(Rule, Edit)] = &[
    (Rule::FunctionType, result_unlike_the_types),
    (Rule::Linkage, declaration_that_is_not_imported),
    (Rule::Call, call_that_does_not_fit),
    (Rule::EntryPoint, repeated_entry_point),
    (Rule::EntryPoint, called_entry_point),
    (Rule::Interface, unlisted_input),
    (Rule::Interface, listed_constant),
    (Rule::ExecutionMode, repeated_mode),
    (Rule::ExecutionMode, mode_of_a_plain_function),
    (Rule::Stage, kill_in_a_compute_shader),
];

fn result_unlike_the_types(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.add_function(Flow::Unreachable);
    editor.function().result = editor.uint_type();
    Some(())
}

fn declaration_that_is_not_imported(editor: &mut Editor<'_, '_>) -> Option<()> {
    let result = editor.ty(Type::Void);
    let ty = editor.ty(Type::Function {
        result,
        params: Vec::new(),
    });
    let declaration = Function::new(editor.id(), result, ty);
    editor.module.functions.insert(0, declaration);
    Some(())
}

fn call_that_does_not_fit(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (void, uint, one) = (editor.ty(Type::Void), editor.uint_type(), editor.uint(1));
    let callee = editor.add_function(Flow::Return);
    editor.add_function(Flow::Return);
    match editor.below(2)? {
        0 => editor.value(Op::FunctionCall, void, [callee, one]),
        _ => editor.value(Op::FunctionCall, uint, [callee]),
    };
    Some(())
}

fn workgroup(function: Id) -> Mode {
    Mode::new(function, ExecutionMode::LocalSize, [1, 1, 1])
}

/// Adds a compute shader or a kernel of one block, and moves the cursor there.
fn add_entry_point(editor: &mut Editor<'_, '_>, flow: Flow, interface: Vec<Id>) -> Id {
    let model = if editor.is_shader() {
        ExecutionModel::GLCompute
    } else {
        ExecutionModel::Kernel
    };
    let function = editor.add_function(flow);
    let name = format!("added{}", function.get()).as_str().into();
    editor.module.entry_points.push(EntryPoint {
        model,
        function,
        name,
        interface,
    });
    editor.module.modes.push(workgroup(function));
    function
}

fn repeated_entry_point(editor: &mut Editor<'_, '_>) -> Option<()> {
    let entry = editor.pick(|module| module.entry_points.clone())?;
    editor.module.entry_points.push(entry);
    Some(())
}

fn called_entry_point(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (void, entry) = (
        editor.ty(Type::Void),
        add_entry_point(editor, Flow::Return, Vec::new()),
    );
    editor.add_function(Flow::Return);
    editor.value(Op::FunctionCall, void, [entry]);
    Some(())
}

fn unlisted_input(editor: &mut Editor<'_, '_>) -> Option<()> {
    let ty = editor.uint_type();
    let input = editor.global(StorageClass::Input, ty, None);
    add_entry_point(editor, Flow::Return, Vec::new());
    editor.value(Op::Load, ty, [input]);
    Some(())
}

fn listed_constant(editor: &mut Editor<'_, '_>) -> Option<()> {
    let constant = editor.uint(1);
    add_entry_point(editor, Flow::Return, vec![constant]);
    Some(())
}

fn repeated_mode(editor: &mut Editor<'_, '_>) -> Option<()> {
    let mode = editor.pick(|module| module.modes.clone())?;
    editor.module.modes.push(mode);
    Some(())
}

fn mode_of_a_plain_function(editor: &mut Editor<'_, '_>) -> Option<()> {
    let function = editor.add_function(Flow::Return);
    editor.module.modes.push(workgroup(function));
    Some(())
}

fn kill_in_a_compute_shader(editor: &mut Editor<'_, '_>) -> Option<()> {
    add_entry_point(
        editor,
        Flow::Abort {
            op: Op::Kill,
            operands: Operands::new(),
        },
        Vec::new(),
    );
    Some(())
}
