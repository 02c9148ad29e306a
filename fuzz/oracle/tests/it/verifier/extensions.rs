//! The rules of the KHR and EXT extensions: one edit of a generated module breaks each.

use spvtrip_codec::spec::{Decoration, ExecutionMode, Op, StorageClass};
use spvtrip_codec::{
    Declaration, Flow, Global, Id, Instruction, Mode, Module, Operands, Rule, Type, serialize,
    verify,
};
use spvtrip_oracle::{Case, Validator};
use spvtrip_smith::{Config, Features, Profile};

use super::objection;

fn first(module: &mut Module, op: Op) -> Option<&mut Instruction> {
    let blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
    blocks.flat_map(|it| &mut it.body).find(|it| it.op == op)
}

fn uint(module: &Module) -> Option<Id> {
    module
        .globals
        .iter()
        .find_map(|global| match global.declaration {
            Declaration::Type {
                id,
                ty: Type::Int { width: 32, .. },
            } => Some(id),
            _ => None,
        })
}

/// Gives the first `op` an unused twin whose result is a 32-bit integer.
fn add_as_uint(module: &mut Module, op: Op) -> Option<()> {
    let (ty, id) = (uint(module), Id::new(module.largest_id() + 1));
    let mut blocks = module.functions.iter_mut().flat_map(|it| &mut it.blocks);
    blocks.find_map(|block| {
        let original = block.body.iter().find(|it| it.op == op)?.clone();
        block.body.push(Instruction { ty, id, ..original });
        Some(())
    })
}

fn swap_operands(module: &mut Module, op: Op, a: usize, b: usize) -> Option<()> {
    first(module, op).map(|it| it.operands.swap(a, b))
}

fn has_mode(module: &Module, mode: ExecutionMode) -> Option<()> {
    module.modes.iter().any(|it| it.mode == mode).then_some(())
}

/// The features of the module, the rule, whether the linked validator knows it, and the edit.
type Fault = (&'static str, Rule, bool, fn(&mut Module) -> Option<()>);

#[rustfmt::skip]
const FAULTS: &[Fault] = &[
    ("ray-queries", Rule::OperandType, true, |m| swap_operands(m, Op::RayQueryInitializeKHR, 4, 5)),
    ("ray-queries", Rule::OperandType, true, |m| add_as_uint(m, Op::RayQueryProceedKHR)),
    ("cooperative-matrices", Rule::OperandType, true, |m| swap_operands(m, Op::CooperativeMatrixMulAddKHR, 0, 1)),
    ("cooperative-matrices", Rule::MemoryAccess, true, |m| add_as_uint(m, Op::CooperativeMatrixLoadKHR)),
    ("cooperative-matrices", Rule::OperandType, true, |m| {
        first(m, Op::CooperativeMatrixStoreKHR).map(|it| it.operands.truncate(3))
    }),
    ("cooperative-matrices", Rule::OperandType, true, |m| swap_operands(m, Op::MatrixTimesScalar, 0, 1)),
    ("clocks", Rule::OperandType, true, |m| add_as_uint(m, Op::ReadClockKHR)),
    ("replicated-composites", Rule::OperandType, false, |m| add_as_uint(m, Op::CompositeConstructReplicateEXT)),
    ("old-subgroups", Rule::OperandType, false, |m| add_as_uint(m, Op::SubgroupBallotKHR)),
    ("tile-images", Rule::OperandType, false, |m| add_as_uint(m, Op::DepthAttachmentReadEXT)),
    ("mesh-shaders", Rule::OperandType, true, |m| {
        let mut blocks = m.functions.iter_mut().flat_map(|it| &mut it.blocks);
        blocks.find_map(|block| match &mut block.terminator.flow {
            Flow::Abort { operands, .. } if operands.len() == 4 => {
                operands[3] = operands[0];
                Some(())
            }
            _ => None,
        })
    }),
    ("float-controls2", Rule::ExecutionMode, true, |m| {
        let sum = first(m, Op::FAdd)?.id?;
        m.decorations.retain(|target, _| target.id != sum);
        m.decorations.add(sum, Decoration::NoContraction);
        has_mode(m, ExecutionMode::FPFastMathDefault)
    }),
    ("reconvergence,dead-blocks", Rule::ExecutionMode, true, |m| {
        // The generator leaves the mode out where the code does not allow it.
        has_mode(m, ExecutionMode::MaximallyReconvergesKHR).is_none().then_some(())?;
        m.extensions.push("SPV_KHR_maximal_reconvergence".into());
        m.modes.push(Mode::new(m.entry_points[0].function, ExecutionMode::MaximallyReconvergesKHR, Operands::new()));
        Some(())
    }),
    ("workgroup-layouts,memory-qualifiers", Rule::Interface, true, |m| {
        let is_shared = |it: &&Global| {
            matches!(it.declaration, Declaration::Variable { storage: StorageClass::Workgroup, .. })
        };
        m.globals.iter().filter(is_shared).nth(1)?;
        m.decorations.retain(|_, it| it.decoration != Decoration::Aliased);
        Some(())
    }),
];

#[test]
fn an_edit_that_breaks_a_rule_of_an_extension_is_rejected_under_it() {
    for (number, &(features, rule, is_known, edit)) in FAULTS.iter().enumerate() {
        let config = Config::exactly(Profile::Vulkan, features.parse::<Features>().unwrap());
        let modules = (0..200).map(|seed| config.from_seed(seed).module);
        let broken: Vec<_> = modules
            .filter_map(|mut it| edit(&mut it).map(|()| it))
            .take(3)
            .collect();
        assert_eq!(
            broken.len(),
            3,
            "fault {number} has no place with {features}"
        );
        for module in broken {
            let mut rules: Vec<_> = verify(&module).iter().map(|it| it.rule).collect();
            rules.dedup();
            assert_eq!(rules, [rule], "fault {number}\n{module}");
            let theirs = objection(&Validator::Linked, &Case::new(serialize(&module)));
            assert_eq!(
                theirs.is_some(),
                is_known,
                "fault {number}: {theirs:?}\n{module}"
            );
        }
    }
}
