//! The crate's opening example as release 63b6cff has it. Programs were written from it, so it stays
//! as it is when the documentation changes.

#[test]
#[rustfmt::skip]
fn a_selection_is_built_written_and_read_back() -> Result<(), spvtrip_codec::Error> {
    use spvtrip_codec::spec::{ExecutionMode, ExecutionModel, Op};
    use spvtrip_codec::{Builder, Flow, Version, deserialize, serialize, verify};

    let mut b = Builder::shader(Version::V1_3);
    let (void, uint) = (b.void(), b.int(32, false));
    let (yes, one, two) = (b.boolean(true), b.uint(1), b.uint(2));

    let main = b.begin_function(void, &[]).id;
    // Each arm passes a value to a parameter of the merge block.
    let picked = b.if_else(yes, &[uint], |_| vec![one], |_| vec![two]);
    b.value(Op::IAdd, uint, [picked[0], one]);
    b.terminate(Flow::Return);
    b.end_function();

    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    b.mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    let module = b.finish();
    assert!(verify(&module).is_empty());

    let words = serialize(&module);
    assert_eq!(deserialize(&words)?, module);
    Ok(())
}
