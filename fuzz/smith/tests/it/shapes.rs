//! The shapes on which tools have gone wrong come up among ordinary modules, and not too seldom.

use spvtrip_codec::cfg::{Cfg, Dominators};
use spvtrip_codec::spec::{Decoration, LoopControl, Op};
use spvtrip_codec::{Block, Declaration, Flow, Function, Merge, Module, Target, Type};
use spvtrip_smith::Config;

fn any_block(module: &Module, test: impl Fn(&Function, usize, &Block) -> bool) -> bool {
    module.functions.iter().any(|function| {
        function
            .blocks
            .iter()
            .enumerate()
            .any(|(index, block)| test(function, index, block))
    })
}

fn is_selection(block: &Block) -> bool {
    matches!(block.terminator.merge, Some(Merge::Selection { .. }))
}

/// The merge block of a header.
fn merge_of<'a>(function: &'a Function, header: &Block) -> Option<&'a Block> {
    let label = header.terminator.merge.as_ref()?.block();
    function.blocks.iter().find(|block| block.label == label)
}

fn uses_a_value_of(user: &Block, block: &Block) -> bool {
    let defined = || {
        block
            .params
            .iter()
            .map(|param| param.id)
            .chain(block.body.iter().filter_map(|instruction| instruction.id))
    };
    user.body
        .iter()
        .flat_map(|instruction| instruction.view().uses())
        .any(|used| defined().any(|id| id == used))
}

/// Whether some cycle can be entered at more than one block.
fn is_irreducible(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let (graph, dominators) = (cfg.branches(), Dominators::new(cfg.branches()));
    // What is left without the back edges must have no cycle.
    let forward =
        |from: usize, to: usize| dominators.is_reachable(from) && !dominators.dominates(to, from);
    let mut left: Vec<usize> = (0..graph.nodes()).collect();
    while let Some(source) = left.iter().position(|&to| {
        graph
            .predecessors(to)
            .iter()
            .all(|&from| !left.contains(&from) || !forward(from, to))
    }) {
        left.remove(source);
    }
    !left.is_empty()
}

fn member_zero_has(module: &Module, decoration: Decoration) -> bool {
    module
        .decorations
        .entries()
        .iter()
        .any(|(target, annotation)| target.member == Some(0) && annotation.decoration == decoration)
}

type Shape = (&'static str, fn(&Module) -> bool);

const SHAPES: &[Shape] = &[
    ("a selection in the entry block", |m| {
        any_block(m, |_, index, block| index == 0 && is_selection(block))
    }),
    ("a header's value after its selection", |m| {
        any_block(m, |f, _, block| {
            is_selection(block)
                && merge_of(f, block).is_some_and(|merge| uses_a_value_of(merge, block))
        })
    }),
    ("a loop's phi after the loop", |m| {
        any_block(m, |f, _, block| {
            !is_selection(block)
                && !block.params.is_empty()
                && merge_of(f, block).is_some_and(|merge| uses_a_value_of(merge, block))
        })
    }),
    ("both targets the merge block, which has a phi", |m| {
        any_block(m, |f, _, block| {
            let is_only_target = |merge: &Block| {
                block
                    .terminator
                    .flow
                    .targets()
                    .all(|target| target == merge.label)
            };
            matches!(block.terminator.flow, Flow::Conditional { .. })
                && merge_of(f, block)
                    .is_some_and(|merge| is_only_target(merge) && !merge.params.is_empty())
        })
    }),
    ("a phi with a dead predecessor", |m| {
        any_block(m, |f, index, block| {
            index > 0
                && !block.terminator.args.is_empty()
                && Cfg::new(f).structural().predecessors(index).is_empty()
        })
    }),
    ("an unreachable merge", |m| {
        any_block(m, |f, _, block| {
            merge_of(f, block).is_some_and(|merge| merge.terminator.flow == Flow::Unreachable)
        })
    }),
    ("a single-block loop", |m| {
        any_block(m, |_, _, block| {
            block
                .terminator
                .merge
                .as_ref()
                .and_then(Merge::continue_target)
                == Some(block.label)
        })
    }),
    ("a dependency length", |m| {
        any_block(
            m,
            |_, _, block| matches!(block.terminator.merge, Some(Merge::Loop { control, .. }) if control.contains(LoopControl::DependencyLength)),
        )
    }),
    ("a merge block listed before an arm", |m| {
        any_block(m, |f, _, block| {
            let position = |label| f.blocks.iter().position(|other| other.label == label);
            merge_of(f, block).is_some_and(|merge| {
                block
                    .terminator
                    .flow
                    .targets()
                    .any(|arm| position(arm) > position(merge.label))
            })
        })
    }),
    ("an irreducible cycle", |m| {
        m.functions
            .iter()
            .any(|function| !function.blocks.is_empty() && is_irreducible(function))
    }),
    ("Coherent on member 0", |m| {
        member_zero_has(m, Decoration::Coherent)
    }),
    ("UserSemantic on member 0", |m| {
        member_zero_has(m, Decoration::UserSemantic)
    }),
    ("Location on member 0", |m| {
        member_zero_has(m, Decoration::Location)
    }),
    ("descending offsets", |m| {
        let offset = |id, index| {
            m.decorations
                .word(Target::member(id, index), Decoration::Offset)
        };
        m.globals
            .iter()
            .filter_map(|global| global.declaration.id())
            .any(|id| offset(id, 1).is_some() && offset(id, 0) > offset(id, 1))
    }),
    ("two functions with one name", |m| {
        let names: Vec<_> = m
            .functions
            .iter()
            .flat_map(|function| m.names.of(function.id))
            .collect();
        (1..names.len()).any(|index| names[..index].contains(&names[index]))
    }),
    ("two structs with one name", |m| {
        let structs = m.globals.iter().filter(|global| {
            matches!(
                global.declaration,
                Declaration::Type {
                    ty: Type::Struct { .. },
                    ..
                }
            )
        });
        let names: Vec<_> = structs
            .filter_map(|global| global.declaration.id())
            .flat_map(|id| m.names.of(id))
            .collect();
        (1..names.len()).any(|index| names[..index].contains(&names[index]))
    }),
    ("an annotated cast of a pointer", |m| {
        any_block(m, |_, _, block| {
            block.body.iter().any(|i| {
                i.op == Op::Bitcast
                    && i.id
                        .is_some_and(|id| m.decorations.has(id, Decoration::UserSemantic))
            })
        })
    }),
    ("a global that holds the address of another", |m| {
        let is_variable = |id| {
            m.globals.iter().any(|global| matches!(global.declaration, Declaration::Variable { id: other, .. } if other == id))
        };
        m.globals.iter().any(|global| matches!(global.declaration, Declaration::Variable { initializer: Some(id), .. } if is_variable(id)))
    }),
];

#[test]
fn each_known_shape_is_in_at_least_one_module_in_a_thousand() {
    let modules: Vec<_> = (0..4_000)
        .map(|seed| Config::default().from_seed(seed).module)
        .collect();
    let counts = SHAPES.iter().map(|&(name, is_in)| {
        (
            name,
            modules
                .iter()
                .filter(|module| is_in(module))
                .take(4)
                .count(),
        )
    });
    let rare: Vec<_> = counts.filter(|&(_, count)| count < 4).collect();
    assert!(rare.is_empty(), "{rare:?}");
}
