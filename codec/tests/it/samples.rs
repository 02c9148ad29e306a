//! Small modules, and the check that most tests end with.

use spvtrip_codec::spec::{ExecutionMode, ExecutionModel, Op};
use spvtrip_codec::{
    Builder, Flow, Module, Spelling, Version, deserialize, serialize, serialize_as, stream, verify,
};

/// A compute shader whose entry function is filled by `body`.
pub(crate) fn shader(body: impl FnOnce(&mut Builder)) -> Module {
    let mut b = Builder::shader(Version::V1_3);
    let void = b.void();
    let main = b.begin_function(void, &[]).id;
    body(&mut b);
    b.terminate(Flow::Return);
    b.end_function();
    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    b.mode(main, ExecutionMode::LocalSize, [1, 1, 1]);
    b.finish()
}

/// A loop around a switch and a selection, each with block parameters.
pub(crate) fn nested() -> Module {
    shader(|b| {
        let (uint, yes, zero, one) = (b.int(32, false), b.boolean(true), b.uint(0), b.uint(1));
        b.while_loop(
            &[(uint, zero)],
            |_, _| yes,
            |b, count| {
                let step = b.switch(count[0], &[7u32.into()], &[uint], |b, case| match case {
                    Some(_) => b.if_else(yes, &[uint], |_| vec![zero], |_| vec![one]),
                    None => vec![one],
                });
                vec![b.value(Op::IAdd, uint, [count[0], step[0]])]
            },
        );
    })
}

/// Checks the first law under many spellings, in both byte orders.
#[track_caller]
pub(crate) fn assert_reads_back(module: &Module) {
    assert_eq!(
        deserialize(&serialize(module)).as_ref(),
        Ok(module),
        "{module}"
    );
    for seed in 0..32 {
        let mut spelling = Spelling::from_seed(seed);
        spelling.swap_bytes = seed % 2 == 1;
        let read = deserialize(&serialize_as(module, &spelling));
        assert_eq!(read.as_ref(), Ok(module), "{spelling:?}\n{module}");
    }
}

#[track_caller]
pub(crate) fn assert_valid_and_reads_back(module: &Module) {
    assert_eq!(verify(module), [], "{module}");
    assert_reads_back(module);
}

/// Where each `op` starts.
pub(crate) fn offsets(words: &[u32], op: Op) -> Vec<usize> {
    stream::instructions(words)
        .filter(|raw| raw.op() == op)
        .map(|raw| raw.offset)
        .collect()
}
