//! The shapes of the KHR and EXT extensions come up, and are valid where they are dense.

use spvtrip_codec::spec::{Decoration, ExecutionModel, Kind, Op, StorageClass};
use spvtrip_codec::{Declaration, Id, Instruction, Module, Operand, Target, Type, verify};
use spvtrip_smith::{ClientApi, Config, Feature, Features, Profile, Term, Terms};

use crate::validator::{assert_valid, is_valid_by_default};

pub(crate) fn type_with_id(module: &Module, wanted: Id) -> Option<&Type> {
    (module.globals.iter()).find_map(|global| match &global.declaration {
        Declaration::Type { id, ty } if *id == wanted => Some(ty),
        _ => None,
    })
}

pub(crate) fn instructions(module: &Module) -> impl Iterator<Item = &Instruction> {
    let blocks = module.functions.iter().flat_map(|it| &it.blocks);
    blocks.flat_map(|block| &block.body)
}

/// What `pointer` is derived from by access chains.
fn root(module: &Module, pointer: Id) -> Option<&Instruction> {
    let definition = instructions(module).find(|it| it.id == Some(pointer))?;
    match definition.op {
        Op::AccessChain | Op::InBoundsAccessChain => root(module, definition.id_at(0)?),
        _ => Some(definition),
    }
}

/// An address is loaded and made into two pointers. A load through one is followed by a store
/// through the other.
fn has_two_pointers_of_one_address(module: &Module) -> bool {
    let conversion = |access: &Instruction, op: Op| {
        let pointer = access.id_at(0).filter(|_| access.op == op)?;
        let made = root(module, pointer).filter(|it| it.op == Op::ConvertUToPtr)?;
        let address = root(module, made.id_at(0)?).filter(|it| it.op == Op::Load)?;
        Some((made.id, address.id))
    };
    let has_conversions = instructions(module).any(|it| it.op == Op::ConvertUToPtr);
    let mut readers = Vec::new();
    has_conversions
        && instructions(module).any(|access| {
            readers.extend(conversion(access, Op::Load));
            conversion(access, Op::Store).is_some_and(|(writer, address)| {
                (readers.iter()).any(|&(reader, other)| reader != writer && other == address)
            })
        })
}

fn loads_a_uniform_block_with_a_tight_matrix(module: &Module) -> bool {
    let is_tight = |block: Id, index: u32, member: Id| {
        let has_two_rows = matches!(type_with_id(module, member), Some(&Type::Matrix { column, .. })
            if matches!(type_with_id(module, column), Some(Type::Vector { count: 2, .. })));
        let target = Target::member(block, index);
        has_two_rows
            && module.decorations.has(target, Decoration::ColMajor)
            && module.decorations.word(target, Decoration::MatrixStride) == Some(8)
    };
    let is_uniform = |pointer: Id| {
        module.globals.iter().any(|global| {
            matches!(global.declaration,
                Declaration::Variable { id, storage: StorageClass::Uniform, .. } if id == pointer)
        })
    };
    let loads = instructions(module).filter(|it| it.op == Op::Load);
    loads
        .filter_map(|it| it.ty.zip(it.id_at(0)))
        .any(|(block, pointer)| {
            module.decorations.has(block, Decoration::Block)
                && is_uniform(pointer)
                && matches!(type_with_id(module, block), Some(Type::Struct { members })
                if (0..).zip(members).any(|(index, &member)| is_tight(block, index, member)))
        })
}

fn has_an_old_storage_buffer_in_version_1_0(module: &Module) -> bool {
    let mut decorations = module.decorations.entries().iter();
    module.version.minor == 0 && decorations.any(|it| it.1.decoration == Decoration::BufferBlock)
}

fn has_stage(module: &Module, model: ExecutionModel) -> bool {
    module.entry_points.iter().any(|it| it.model == model)
}

type Shape = (&'static str, fn(&Module) -> bool);

#[rustfmt::skip]
const SHAPES: &[Shape] = &[
    ("two pointers made from one address", has_two_pointers_of_one_address),
    ("a uniform block with a tight matrix, loaded whole", loads_a_uniform_block_with_a_tight_matrix),
    ("a storage buffer in the form of SPIR-V 1.0", has_an_old_storage_buffer_in_version_1_0),
    ("a mesh shader", |module| has_stage(module, ExecutionModel::MeshEXT)),
    ("a task shader", |module| has_stage(module, ExecutionModel::TaskEXT)),
];

#[test]
fn each_shape_comes_up_several_times_in_a_thousand_modules() {
    let modules: Vec<_> = (0..3_000)
        .map(|seed| Config::default().from_seed(seed).module)
        .collect();
    let counts = SHAPES
        .iter()
        .map(|(name, has)| (name, modules.iter().filter(|it| has(it)).count() / 3));
    let counts: Vec<_> = counts.collect();
    println!("{counts:#?}");
    let rare: Vec<_> = counts.into_iter().filter(|&(_, count)| count < 3).collect();
    assert!(rare.is_empty(), "{rare:#?}");
}

fn extensions() -> impl Iterator<Item = Feature> {
    let all = Feature::ALL.iter().copied();
    all.filter(|it| (Feature::MeshShaders..=Feature::AmdExtensions).contains(it))
}

#[test]
fn each_extension_comes_up_unasked() {
    let used = (0..3_000).map(|seed| Config::default().from_seed(seed).features());
    let used = used.fold(Features::NONE, |all, features| all | features);
    assert_eq!(extensions().collect::<Features>() - used, Features::NONE);
}

#[test]
fn an_extension_that_is_required_among_other_features_gives_valid_modules() {
    for (feature, first) in extensions().zip((0..).step_by(30)) {
        let mut config = Config::default();
        config.required |= feature;
        for seed in first..first + 30 {
            let generated = config.from_seed(seed);
            assert_valid(&generated, format_args!("seed {seed} with {feature}"));
            assert_eq!(
                verify(&generated.module),
                [],
                "seed {seed} with {feature}\n{generated:?}"
            );
        }
    }
}

#[test]
fn a_module_needs_a_validator_option_only_if_its_layout_was_required() {
    for &profile in Profile::ALL {
        for seed in 0..300 {
            let generated = Config::new(profile).from_seed(seed);
            assert!(
                is_valid_by_default(&generated),
                "seed {seed} of {profile}\n{generated:?}"
            );
        }
    }
    for layout in [Feature::StandardLayouts, Feature::ScalarLayouts] {
        let config = Config::exactly(Profile::Vulkan, layout.into());
        let modules = (0..40).map(|seed| config.from_seed(seed));
        let refused: Vec<_> = modules.filter(|it| !is_valid_by_default(it)).collect();
        assert!(
            !refused.is_empty(),
            "no module needs the option for {layout}"
        );
        for generated in refused {
            assert_eq!(generated.api, ClientApi::Vulkan);
            assert_valid(&generated, format_args!("a module with {layout}"));
        }
    }
}

/// The opcodes and enumerants of `module`.
fn terms(module: &Module) -> Terms {
    let mut terms = Terms::NONE;
    module.for_each_instruction(|instruction| {
        terms.insert(instruction.op.into());
        for operand in instruction.operands {
            if let Operand::Enum(kind, word) = *operand {
                let enumerants = kind.enumerants_in(word).flatten();
                enumerants.for_each(|it| terms.insert(Term::Enumerant(kind, it.value)));
            }
        }
    });
    terms
}

#[test]
fn one_avoided_term_goes_and_leaves_its_feature() {
    let named = |kind: Kind, name: &str| {
        let enumerant = kind.enumerants().iter().find(|it| it.name == name);
        Term::Enumerant(kind, enumerant.unwrap().value)
    };
    let cases = [
        (Feature::MeshShaders, named(Kind::ExecutionModel, "TaskEXT")),
        (
            Feature::MeshShaders,
            named(Kind::ExecutionMode, "OutputLinesEXT"),
        ),
        (Feature::BuiltIns, named(Kind::BuiltIn, "NumWorkgroups")),
        (Feature::ImageShapes, named(Kind::Dim, "Cube")),
        (
            Feature::ImageOperands,
            named(Kind::ImageOperands, "ConstOffset"),
        ),
        (
            Feature::Subgroups,
            named(Kind::GroupOperation, "InclusiveScan"),
        ),
        (
            Feature::MemoryQualifiers,
            named(Kind::Decoration, "Coherent"),
        ),
        (Feature::FloatAtomics, Op::AtomicFAddEXT.into()),
        (Feature::Barriers, Op::MemoryBarrier.into()),
    ];
    for (feature, term) in cases {
        let mut config = Config::exactly(Profile::Vulkan, feature.into());
        let count = |config: &Config, test: &dyn Fn(&Module) -> bool| {
            (0..60)
                .filter(|&seed| test(&config.from_seed(seed).module))
                .count()
        };
        let has_term = |module: &Module| terms(module).contains(term);
        assert!(count(&config, &has_term) > 0, "{term} never comes up");
        config.avoided.insert(term);
        assert_eq!(count(&config, &has_term), 0, "{term}");
        let has_feature = |module: &Module| Features::of(module).contains(feature);
        assert!(
            count(&config, &has_feature) >= 10,
            "{feature} went with {term}"
        );
    }
}
