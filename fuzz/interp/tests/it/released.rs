//! The crate's opening example as release 63b6cff has it. Programs were written from it, so it stays
//! as it is when the documentation changes.

#[test]
#[rustfmt::skip]
fn a_kernel_squares_its_argument() -> Result<(), spvtrip_interp::Stop> {
    use spvtrip_codec::spec::*;
    use spvtrip_codec::{Builder, Flow, Version};
    use spvtrip_interp::{Byte, Inputs, Slot, run};

    let mut b = Builder::new(Version::V1_0, AddressingModel::Physical64, MemoryModel::OpenCL);
    let (void, uint) = (b.void(), b.int(32, false));
    let pointer = b.pointer(StorageClass::CrossWorkgroup, uint);
    let function = b.begin_function(void, &[pointer]);
    let (main, buffer) = (function.id, function.params[0].id);
    let x = b.value(Op::Load, uint, [buffer]);
    let square = b.value(Op::IMul, uint, [x, x]);
    b.statement(Op::Store, [buffer, square]);
    b.terminate(Flow::Return);
    b.end_function();
    b.entry_point(ExecutionModel::Kernel, main, "square", &[]);
    let module = b.finish();

    let mut inputs = Inputs::default();
    inputs.buffers.insert(Slot::Argument(0), vec![7, 0, 0, 0]);
    let outcome = run(&module, &module.entry_points[0], &inputs)?;
    assert_eq!(outcome.buffers[&Slot::Argument(0)], [49, 0, 0, 0].map(Byte::Known));
    Ok(())
}
