//! What ten times as much of each dimension of a module costs. Linear growth is 10.

use spvtrip_codec::spec::{Decoration, ExecutionMode, ExecutionModel, Op};
use spvtrip_codec::{
    Builder, Flow, Merge, Module, Number, Terminator, Version, deserialize, serialize, verify,
};

use crate::measure::{peak_bytes, seconds};

/// Each dimension, its smaller size, and how to build that much. The larger sizes stay within the
/// universal limits: 1,023 levels of nesting and 16,383 cases (specification 2.17).
type Dimension = (&'static str, u32, fn(&mut Builder, u32));

const DIMENSIONS: [Dimension; 5] = [
    ("instructions", 2000, instructions),
    ("blocks", 2000, blocks),
    ("nesting depth", 100, nesting),
    ("switch cases", 1600, cases),
    ("decorations", 2000, decorations),
];

fn instructions(b: &mut Builder, count: u32) {
    let (uint, one) = (b.int(32, false), b.uint(1));
    (0..count).fold(one, |sum, _| b.value(Op::IAdd, uint, [sum, one]));
}

fn blocks(b: &mut Builder, count: u32) {
    let (uint, yes, one) = (b.int(32, false), b.boolean(true), b.uint(1));
    (0..count / 3).fold(one, |last, _| {
        b.if_else(yes, &[uint], |_| vec![last], |_| vec![one])[0]
    });
}

fn nesting(b: &mut Builder, depth: u32) {
    let yes = b.boolean(true);
    let mut merges = Vec::new();
    for _ in 0..depth {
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
}

fn cases(b: &mut Builder, count: u32) {
    let (uint, one) = (b.int(32, false), b.uint(1));
    let values: Vec<_> = (0..count).map(Number::from).collect();
    b.switch(one, &values, &[uint], |_, _| vec![one]);
}

fn decorations(b: &mut Builder, count: u32) {
    for value in 0..count {
        let constant = b.uint(value);
        b.decorate(constant, Decoration::RelaxedPrecision);
    }
}

fn build(fill: fn(&mut Builder, u32), size: u32) -> Module {
    let mut b = Builder::shader(Version::V1_3);
    let void = b.void();
    let main = b.begin_function(void, &[]).id;
    fill(&mut b, size);
    b.terminate(Flow::Return);
    b.end_function();
    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    b.mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    let module = b.finish();
    assert_eq!(verify(&module), []);
    module
}

fn growth<I, R>([small, large]: &[I; 2], job: impl Fn(&I) -> R) -> String {
    let (short, long) = seconds(|| job(small), || job(large));
    format!(
        "{:.1}, {:.1}",
        long / short,
        peak_bytes(|| job(large)) / peak_bytes(|| job(small))
    )
}

pub(crate) fn run() {
    println!(
        "| ten times the | from | deserialize: time, memory | serialize | verify |\n| --- | --- | --- | --- | --- |"
    );
    for (name, size, fill) in DIMENSIONS {
        let modules = [size, 10 * size].map(|size| build(fill, size));
        let reading = growth(&modules.each_ref().map(serialize), |words| {
            deserialize(words)
        });
        println!(
            "| {name} | {size} | {reading} | {} | {} |",
            growth(&modules, serialize),
            growth(&modules, verify)
        );
    }
}
