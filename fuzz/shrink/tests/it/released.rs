//! The crate's opening example as release 63b6cff has it. Programs were written from it, so it stays
//! as it is when the documentation changes.

#[test]
#[rustfmt::skip]
fn a_module_shrinks_while_it_multiplies() -> Result<(), spvtrip_shrink::Error> {
    use spvtrip_codec::spec::{ExecutionMode, ExecutionModel, Op};
    use spvtrip_codec::{Builder, Flow, Version, serialize, stream};
    use spvtrip_shrink::{Budget, shrink};

    let mut b = Builder::shader(Version::V1_3);
    let (void, uint, yes, two) = (b.void(), b.int(32, false), b.boolean(true), b.uint(2));
    let main = b.begin_function(void, &[]).id;
    let square = |b: &mut Builder| vec![b.value(Op::IMul, uint, [two, two])];
    b.if_else(yes, &[uint], square, |_| vec![two]);
    b.terminate(Flow::Return);
    b.end_function();
    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    b.mode(main, ExecutionMode::LocalSize, [1, 1, 1]);

    let has = |words: &[u32], op| stream::instructions(words).any(|raw| raw.op() == op);
    let test = |words: &[u32]| has(words, Op::IMul).into();
    let shrunk = shrink(&serialize(&b.finish()), Budget::default(), test, |_| ())?;
    assert!(has(&shrunk.best, Op::IMul) && !has(&shrunk.best, Op::SelectionMerge));
    Ok(())
}
