//! Faults of capabilities, types, constants, variables and decorations.

use spvtrip_codec::spec::{Capability, Decoration, Dim, ImageFormat, Op, StorageClass};
use spvtrip_codec::{
    Annotation, AnnotationForm, Constant, Declaration, Id, Image, Import, Line, Operands, Rule,
    Target, Type, Version,
};

use crate::mutate::editor::{Edit, Editor};

pub(super) const WAYS: &[(Rule, Edit)] = &[
    (Rule::Limit, too_many_parameters),
    (Rule::UnknownEnumerant, unknown_storage_class),
    (Rule::UnknownEnumerant, unknown_set),
    (Rule::Layout, instruction_among_the_globals),
    (Rule::DuplicateId, constant_with_a_used_id),
    (Rule::UndefinedId, name_of_nothing),
    (Rule::ForwardReference, type_before_its_element),
    (Rule::Version, process_before_1_1),
    (Rule::Version, extension_too_early),
    (Rule::Version, buffer_block_after_1_3),
    (Rule::Capability, double_without_its_capability),
    (Rule::Capability, queue_without_its_capability),
    (Rule::Extension, capability_without_its_extension),
    (Rule::ScalarType, float_of_odd_width),
    (Rule::CompositeType, illegal_composite),
    (Rule::ImageType, image_of_illegal_depth),
    (Rule::ForwardPointer, forward_pointer_to_a_scalar),
    (Rule::DuplicateType, repeated_type),
    (Rule::StorageOnlyType, constant_of_a_storage_only_type),
    (Rule::Constant, constant_of_another_type),
    (Rule::LiteralBits, literal_wider_than_its_type),
    (Rule::VariableStorage, global_of_illegal_storage),
    (Rule::VariableStorage, storage_unlike_the_pointers),
    (Rule::VariableType, variable_that_is_no_pointer),
    (Rule::VariableType, boolean_input),
    (Rule::Initializer, illegal_initializer),
    (Rule::MemberIndex, member_past_the_last),
    (Rule::DecorationTarget, decoration_of_a_constant),
    (Rule::DecorationForm, plain_decoration_in_id_form),
    (Rule::DecorationConflict, repeated_decoration),
    (Rule::DecorationConflict, restrict_and_aliased),
    (Rule::ExplicitLayout, block_without_offsets),
    (Rule::DebugFile, line_in_a_constant),
];

fn too_many_parameters(editor: &mut Editor<'_, '_>) -> Option<()> {
    let result = editor.uint_type();
    editor.new_type(Type::Function {
        result,
        params: vec![result; 256],
    });
    Some(())
}

fn unknown_storage_class(editor: &mut Editor<'_, '_>) -> Option<()> {
    let pointee = editor.uint_type();
    editor.new_type(Type::Pointer {
        storage: StorageClass(1000),
        pointee,
    });
    Some(())
}

fn unknown_set(editor: &mut Editor<'_, '_>) -> Option<()> {
    let import = Import {
        id: editor.id(),
        name: "GLSL.std.451".into(),
    };
    editor.module.imports.push(import);
    Some(())
}

fn instruction_among_the_globals(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, one, id) = (Some(editor.uint_type()), editor.uint(1), Some(editor.id()));
    let operands = Operands::from_slice(&[one.into(); 2]);
    editor.declare(Declaration::Other {
        op: Op::IAdd,
        ty,
        id,
        operands,
    });
    Some(())
}

fn constant_with_a_used_id(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, id) = (editor.uint_type(), editor.uint(1));
    editor.declare(Declaration::Constant {
        id,
        ty,
        value: Constant::Null,
    });
    Some(())
}

fn name_of_nothing(editor: &mut Editor<'_, '_>) -> Option<()> {
    let id = editor.id();
    editor.module.names.add(id, "nothing");
    Some(())
}

fn type_before_its_element(editor: &mut Editor<'_, '_>) -> Option<()> {
    let members = vec![editor.uint_type()];
    let id = editor.id();
    editor.new_type(Type::Struct { members: vec![id] });
    editor.declare(Declaration::Type {
        id,
        ty: Type::Struct { members },
    });
    Some(())
}

fn process_before_1_1(editor: &mut Editor<'_, '_>) -> Option<()> {
    (editor.module.version < Version::V1_1).then(|| editor.module.processes.push("linked".into()))
}

fn extension_too_early(editor: &mut Editor<'_, '_>) -> Option<()> {
    (editor.module.version < Version::V1_4)
        .then(|| editor.module.extensions.push("SPV_EXT_mesh_shader".into()))
}

fn buffer_block_after_1_3(editor: &mut Editor<'_, '_>) -> Option<()> {
    let ty = one_member_struct(editor);
    editor.module.decorations.add(ty, Decoration::BufferBlock);
    (editor.module.version > Version::V1_3).then_some(())
}

fn one_member_struct(editor: &mut Editor<'_, '_>) -> Id {
    let members = vec![editor.uint_type()];
    editor.new_type(Type::Struct { members })
}

fn double_without_its_capability(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.ty(Type::Float {
        width: 64,
        encoding: None,
    });
    editor
        .module
        .capabilities
        .retain(|&capability| capability != Capability::Float64);
    (!editor.has(Capability::Float64)).then_some(())
}

fn queue_without_its_capability(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.ty(Type::Other {
        op: Op::TypeQueue,
        operands: Operands::new(),
    });
    (!editor.has(Capability::DeviceEnqueue)).then_some(())
}

fn capability_without_its_extension(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.module.capabilities.push(Capability::SubgroupVoteKHR);
    (!editor.has_extension("SPV_KHR_subgroup_vote")).then_some(())
}

fn float_of_odd_width(editor: &mut Editor<'_, '_>) -> Option<()> {
    let width = editor.one_of(&[24, 0, 48, 128])?;
    editor.new_type(Type::Float {
        width,
        encoding: None,
    });
    Some(())
}

fn illegal_composite(editor: &mut Editor<'_, '_>) -> Option<()> {
    let uint = editor.uint_type();
    let ty = match editor.below(4)? {
        0 => Type::Array {
            element: uint,
            length: editor.uint(0),
        },
        1 => Type::Array {
            element: uint,
            length: editor.boolean(true),
        },
        2 => Type::Struct {
            members: vec![uint, editor.ty(Type::Void)],
        },
        _ => Type::Vector {
            component: editor.vector_type(2),
            count: 2,
        },
    };
    editor.new_type(ty);
    Some(())
}

/// A two-dimensional image of integers, to be used with a sampler.
pub(super) fn texture(editor: &mut Editor<'_, '_>) -> Image {
    Image {
        sampled_type: editor.uint_type(),
        dim: Dim::Dim2D,
        depth: 0,
        arrayed: 0,
        multisampled: 0,
        sampled: 1,
        format: ImageFormat::Unknown,
        access: None,
    }
}

fn image_of_illegal_depth(editor: &mut Editor<'_, '_>) -> Option<()> {
    let image = Image {
        depth: 3,
        ..texture(editor)
    };
    editor.new_type(Type::Image(image));
    Some(())
}

fn forward_pointer_to_a_scalar(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (pointee, id, storage) = (
        editor.uint_type(),
        editor.id(),
        StorageClass::CrossWorkgroup,
    );
    editor.module.capabilities.push(Capability::Addresses);
    editor.declare(Declaration::ForwardPointer {
        pointer: id,
        storage,
    });
    editor.declare(Declaration::Type {
        id,
        ty: Type::Pointer { storage, pointee },
    });
    Some(())
}

fn repeated_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    let ty = editor.one_of(&[
        Type::Void,
        Type::Bool,
        Type::Int {
            width: 32,
            signed: false,
        },
    ])?;
    editor.ty(ty.clone());
    editor.new_type(ty);
    (!editor.has_extension("SPV_VALIDATOR_ignore_type_decl_unique")).then_some(())
}

fn constant_of_a_storage_only_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor
        .module
        .capabilities
        .push(Capability::StorageBuffer16BitAccess);
    editor
        .module
        .extensions
        .push("SPV_KHR_16bit_storage".into());
    let ty = editor.ty(Type::Int {
        width: 16,
        signed: false,
    });
    editor.constant(ty, Constant::Null);
    (editor.is_shader() && !editor.has(Capability::Int16)).then_some(())
}

fn constant_of_another_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (pair, one) = (editor.vector_type(2), editor.uint(1));
    let value = match editor.below(3)? {
        0 => Constant::Bool(true),
        1 => Constant::Composite(vec![one; 3]),
        _ => Constant::Composite(vec![one, editor.boolean(true)]),
    };
    editor.constant(pair, value);
    Some(())
}

fn literal_wider_than_its_type(editor: &mut Editor<'_, '_>) -> Option<()> {
    editor.module.capabilities.push(Capability::Int16);
    let ty = editor.ty(Type::Int {
        width: 16,
        signed: false,
    });
    let bits = editor.one_of(&[1 << 16, u32::MAX])?;
    editor.constant(ty, Constant::Number(bits.into()));
    Some(())
}

fn global_of_illegal_storage(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, storage) = (
        editor.uint_type(),
        editor.one_of(&[StorageClass::Function, StorageClass::Generic])?,
    );
    if storage == StorageClass::Generic {
        editor.module.capabilities.push(Capability::GenericPointer);
    }
    editor.global(storage, ty, None);
    Some(())
}

/// The storage class of a global variable that nothing outside the module sees.
fn own_storage(editor: &Editor<'_, '_>) -> StorageClass {
    if editor.is_shader() {
        StorageClass::Private
    } else {
        StorageClass::CrossWorkgroup
    }
}

fn storage_unlike_the_pointers(editor: &mut Editor<'_, '_>) -> Option<()> {
    let pointee = editor.uint_type();
    let ty = editor.ty(Type::Pointer {
        storage: StorageClass::Workgroup,
        pointee,
    });
    let (id, storage) = (editor.id(), own_storage(editor));
    editor.declare(Declaration::Variable {
        id,
        ty,
        storage,
        initializer: None,
    });
    Some(())
}

fn variable_that_is_no_pointer(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, id, storage) = (editor.uint_type(), editor.id(), own_storage(editor));
    editor.declare(Declaration::Variable {
        id,
        ty,
        storage,
        initializer: None,
    });
    Some(())
}

fn boolean_input(editor: &mut Editor<'_, '_>) -> Option<()> {
    let ty = editor.ty(Type::Bool);
    editor.global(StorageClass::Input, ty, None);
    Some(())
}

fn illegal_initializer(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (ty, storage) = (editor.uint_type(), own_storage(editor));
    let initializer = match editor.below(3)? {
        0 => editor.boolean(true),
        1 => editor.constant(ty, Constant::Undef),
        _ => editor.global(storage, ty, None),
    };
    editor.global(storage, ty, Some(initializer));
    Some(())
}

fn member_past_the_last(editor: &mut Editor<'_, '_>) -> Option<()> {
    let target = Target::member(one_member_struct(editor), 1);
    match editor.below(2)? {
        0 => editor.module.decorations.add(target, Decoration::Restrict),
        _ => editor.module.names.add(target, "missing"),
    }
    (!editor.has(Capability::LongCompositesINTEL)).then_some(())
}

fn decoration_of_a_constant(editor: &mut Editor<'_, '_>) -> Option<()> {
    let constant = editor.uint(1);
    let annotation = editor.one_of(&[
        Annotation::new(Decoration::SpecId, [7]),
        Decoration::Restrict.into(),
    ])?;
    editor.module.decorations.add(constant, annotation);
    Some(())
}

fn plain_decoration_in_id_form(editor: &mut Editor<'_, '_>) -> Option<()> {
    if editor.module.version < Version::V1_2 {
        editor
            .module
            .extensions
            .push("SPV_GOOGLE_hlsl_functionality1".into());
    }
    let ty = editor.uint_type();
    let variable = editor.global(own_storage(editor), ty, None);
    editor.module.decorations.add(
        variable,
        Annotation {
            form: AnnotationForm::Id,
            ..Decoration::Restrict.into()
        },
    );
    Some(())
}

fn repeated_decoration(editor: &mut Editor<'_, '_>) -> Option<()> {
    let (target, annotation) = editor.pick(|module| {
        let is_single = |annotation: &Annotation| {
            annotation.form == AnnotationForm::Plain
                && !matches!(
                    annotation.decoration,
                    Decoration::UserSemantic | Decoration::FuncParamAttr
                )
        };
        module
            .decorations
            .entries()
            .iter()
            .filter(|(_, annotation)| is_single(annotation))
            .cloned()
            .collect()
    })?;
    editor.module.decorations.add(target, annotation);
    Some(())
}

fn restrict_and_aliased(editor: &mut Editor<'_, '_>) -> Option<()> {
    let ty = editor.uint_type();
    let variable = editor.global(own_storage(editor), ty, None);
    editor
        .module
        .decorations
        .add(variable, Decoration::Restrict);
    editor.module.decorations.add(variable, Decoration::Aliased);
    Some(())
}

fn block_without_offsets(editor: &mut Editor<'_, '_>) -> Option<()> {
    let ty = one_member_struct(editor);
    editor.module.decorations.add(ty, Decoration::Block);
    editor.global(StorageClass::Uniform, ty, None);
    Some(())
}

fn line_in_a_constant(editor: &mut Editor<'_, '_>) -> Option<()> {
    let file = editor.uint(1);
    editor.uint(2);
    editor.module.globals.last_mut()?.line = Some(Line {
        file,
        line: 1,
        column: 1,
    });
    Some(())
}
