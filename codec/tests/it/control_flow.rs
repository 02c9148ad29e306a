//! Dominance against its definition, and the regions that come from it.

use fastrand::Rng;
use spvtrip_codec::cfg::{Cfg, Dominators, Graph, RegionKind, Regions};
use spvtrip_codec::{Flow, Merge, Terminator};

use crate::samples::{assert_valid_and_reads_back, nested, shader};

fn is_reachable_without(graph: &Graph, removed: Option<usize>, goal: usize) -> bool {
    let (mut seen, mut stack) = (vec![false; graph.nodes()], vec![0]);
    while let Some(node) = stack.pop() {
        if Some(node) != removed && !std::mem::replace(&mut seen[node], true) {
            stack.extend(graph.successors(node));
        }
    }
    seen[goal]
}

#[test]
fn a_node_dominates_what_cannot_be_reached_without_it() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..500 {
        let nodes = rng.usize(1..14);
        let pairs = (0..nodes).flat_map(|from| (0..nodes).map(move |to| (from, to)));
        let edges: Vec<_> = pairs.clone().filter(|_| rng.usize(..nodes) < 2).collect();
        let graph = Graph::new(nodes, &edges);
        let dominators = Dominators::new(&graph);
        for (a, b) in pairs {
            let expected =
                is_reachable_without(&graph, None, b) && !is_reachable_without(&graph, Some(a), b);
            assert_eq!(
                dominators.dominates(a, b),
                expected,
                "{a} and {b} in {edges:?}"
            );
        }
    }
}

#[test]
fn regions_nest_as_the_constructs_were_built() {
    use RegionKind::{Arm, Continue, Loop, Selection, Switch};
    let module = nested();
    let function = &module.functions[0];
    let regions = Regions::new(function, &Cfg::new(function));
    let chain = |block| {
        std::iter::successors(regions.innermost(block), |&region| {
            regions.all()[region].parent
        })
    };
    let kinds: Vec<Vec<_>> = (0..function.blocks.len())
        .map(|block| {
            chain(block)
                .map(|region| regions.all()[region].kind)
                .collect()
        })
        .collect();
    let expected: [&[RegionKind]; 12] = [
        &[],
        &[Loop],
        &[Loop],
        &[Switch, Loop],
        &[Arm, Switch, Loop],
        &[Selection, Arm, Switch, Loop],
        &[Arm, Selection, Arm, Switch, Loop],
        &[Arm, Selection, Arm, Switch, Loop],
        &[Arm, Switch, Loop],
        &[Loop],
        &[Continue, Loop],
        &[],
    ];
    assert_eq!(kinds, expected, "{module}");
    for region in 0..regions.all().len() {
        for block in 0..function.blocks.len() {
            let is_inside = chain(block).any(|outer| outer == region);
            assert_eq!(
                regions.contains(region, block),
                is_inside,
                "block {block} and region {region}"
            );
            assert_eq!(
                regions.blocks(region).any(|each| each == block),
                is_inside,
                "block {block} and region {region}"
            );
        }
    }
}

#[test]
fn reordered_blocks_are_the_same_blocks_in_a_legal_order() {
    let original = nested();
    let mut orders = std::collections::BTreeSet::new();
    for seed in 0..20 {
        let mut module = original.clone();
        module.functions[0].reorder_blocks(seed);
        let blocks = &module.functions[0].blocks;
        assert!(
            original.functions[0]
                .blocks
                .iter()
                .all(|block| blocks.contains(block))
        );
        orders.insert(blocks.iter().map(|block| block.label).collect::<Vec<_>>());
        assert_valid_and_reads_back(&module);
    }
    assert!(orders.len() > 10);
}

#[test]
fn nesting_far_deeper_than_a_stack_could_follow_is_read_and_printed() {
    const DEPTH: usize = 30_000;
    let module = shader(|b| {
        let yes = b.boolean(true);
        let mut merges = Vec::new();
        for _ in 0..DEPTH {
            let (arm, merge) = (b.new_block(&[]), b.new_block(&[]));
            b.terminate(
                Terminator::from(Flow::conditional(yes, arm.label, merge.label))
                    .with_merge(Merge::selection(merge.label)),
            );
            b.begin_block(arm);
            merges.push(merge);
        }
        for merge in merges.into_iter().rev() {
            b.branch(merge.label, Vec::new());
            b.begin_block(merge);
        }
    });
    assert!(spvtrip_codec::deserialize(&spvtrip_codec::serialize(&module)).unwrap() == module);
    assert!(spvtrip_codec::verify(&module).len() <= DEPTH);
    assert!(module.to_string().len() < 1000 * DEPTH);
}
