//! Floats that round have bounds, which hold whatever an implementation may give, and little more.

use std::ops::RangeInclusive;

use spvtrip_interp::{Byte, Inputs, Slot, run};

use crate::program::Program;

const BUFFER: Slot = Slot::Buffer {
    set: 0,
    binding: 0,
    element: None,
};

/// The values that the `%x` of `body` may have, where `%a`, `%b` and `%c` are these constants.
fn bounds(body: &str, [a, b, c]: [f32; 3]) -> Option<RangeInclusive<f32>> {
    let program = Program {
        globals: &format!(
            "%a = OpConstant %f {a:e}; %b = OpConstant %f {b:e}; %c = OpConstant %f {c:e}"
        ),
        body: &format!("{body}; %bits = OpBitcast %u %x; OpStore %out %bits"),
        ..Program::default()
    };
    let (module, mut inputs) = (program.module(), Inputs::default());
    inputs.buffers.insert(BUFFER, vec![0; 4]);
    let outcome = run(&module, &module.entry_points[0], &inputs).unwrap();
    if let [
        Byte::Known(a),
        Byte::Known(b),
        Byte::Known(c),
        Byte::Known(d),
    ] = outcome.buffers[&BUFFER][..]
    {
        let exact = f32::from_le_bytes([a, b, c, d]);
        return Some(exact..=exact);
    }
    (outcome.bounds.get(&(BUFFER, 0))).map(|it| it.low as f32..=it.high as f32)
}

#[test]
fn every_legal_grouping_and_contraction_lies_within_the_bounds() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let [a, b, c] = [(); 3].map(|()| (rng.f32() - 0.5) * 10_f32.powi(rng.i32(-2..4)));
        for (body, results) in [
            (
                "%t = OpFAdd %f %a %b; %x = OpFAdd %f %t %c",
                [a + b + c, a + (b + c), a + c + b],
            ),
            (
                "%t = OpFMul %f %a %b; %x = OpFSub %f %t %c",
                [a * b - c, a.mul_add(b, -c), -(c - b * a)],
            ),
            (
                "%t = OpFAdd %f %a %b; %x = OpFMul %f %t %c",
                [(a + b) * c, a * c + b * c, a.mul_add(c, b * c)],
            ),
            (
                "%t = OpFMul %f %a %b; %x = OpFDiv %f %t %c",
                [a * b / c, a * b * c.recip(), a * (b / c)],
            ),
        ] {
            let bounds = bounds(body, [a, b, c]).unwrap();
            assert!(
                results.iter().all(|it| bounds.contains(it)),
                "{body} of {a}, {b}, {c}: {bounds:?}"
            );
        }
    }
}

#[test]
fn a_function_is_as_precise_as_vulkan_requires() {
    let (a, b) = (0.7_f32, 2.3_f32);
    // The least error that the specification allows, and a width that would hide real faults.
    for (function, value, allowed, too_wide) in [
        ("Sin %a", a.sin(), 2_f32.powi(-11), 4e-3),
        ("Exp %b", b.exp(), 7e-6, 1e-3),
        ("Log %a", a.ln(), 2_f32.powi(-21), 1e-4),
        ("Sqrt %b", b.sqrt(), 2e-7, 1e-4),
        ("Pow %b %a", b.powf(a), 5e-7, 1e-3),
        ("Atan %b", b.atan(), 4e-4, 1e-2),
    ] {
        let bounds = bounds(&format!("%x = OpExtInst %f %std {function}"), [a, b, 1.0]).unwrap();
        assert!(
            bounds.contains(&(value - allowed)) && bounds.contains(&(value + allowed)),
            "{function}: {bounds:?}"
        );
        assert!(
            bounds.end() - bounds.start() < too_wide,
            "{function}: {bounds:?}"
        );
    }
}

#[test]
fn a_comparison_is_exact_only_where_the_bounds_lie_on_one_side() {
    let body =
        "%t = OpFAdd %f %a %b; %less = OpFOrdLessThan %bool %t %c; %x = OpSelect %f %less %a %b";
    assert_eq!(bounds(body, [0.1, 0.2, 0.31]), Some(0.1..=0.1));
    assert_eq!(bounds(body, [0.1, 0.2, 0.29]), Some(0.2..=0.2));
    assert!(bounds(body, [0.1, 0.2, 0.3]).is_none_or(|it| it.contains(&0.1) && it.contains(&0.2)));
}

#[test]
fn what_may_overflow_or_has_no_stated_precision_has_no_bounds() {
    assert_eq!(bounds("%x = OpFMul %f %a %b", [1e30, 1e30, 0.0]), None);
    assert_eq!(
        bounds("%x = OpExtInst %f %std Sin %a", [100.0, 0.0, 0.0]),
        None
    );
}
