//! Single instructions on constants. Each row reads `result type, instruction, operands -> word`,
//! where an operand is a type and a literal, and the expected words come from the specifications.

use crate::program::Program;

fn check(is_kernel: bool, rows: &str) {
    for row in rows.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (expression, expected) = row.split_once(" -> ").unwrap();
        let [ty, op, operands @ ..] = &Vec::from_iter(expression.split(' '))[..] else {
            panic!("{row}")
        };
        let (mut globals, mut ids) = (String::new(), String::new());
        for (index, (ty, literal)) in operands
            .iter()
            .map(|operand| operand.split_once(':').unwrap())
            .enumerate()
        {
            globals += &match literal {
                "undef" => format!("%x{index} = OpUndef %{ty};"),
                _ => format!("%x{index} = OpConstant %{ty} {literal};"),
            };
            ids += &format!(" %x{index}");
        }
        let instruction = match op.starts_with("Op") {
            true => format!("{op} %{ty}"),
            false => format!("OpExtInst %{ty} %std {op}"),
        };
        let word = match *ty {
            "bool" => "OpSelect %u %r %c1 %c0",
            "u" | "f" => "OpBitcast %u %r",
            "u64" => "OpUConvert %u %high",
            _ => "OpUConvert %u %r",
        };
        let high = if *ty == "u64" {
            "%high = OpShiftRightLogical %u64 %r %c32"
        } else {
            ""
        };
        globals += "%c32 = OpConstant %u 32";
        let body = format!("%r = {instruction}{ids}; {high}; %word = {word}; OpStore %out %word");
        let program = Program {
            is_kernel,
            globals: &globals,
            body: &body,
            ..Program::default()
        };
        assert_eq!(program.result(), expected, "{row}");
    }
}

#[test]
fn integers_wrap_and_extend_at_every_width() {
    // Of a 64-bit result, the high word is shown.
    check(
        false,
        "
        u8 OpIAdd u8:200 u8:100 -> 0000002c
        u16 OpISub u16:1 u16:2 -> 0000ffff
        u64 OpIMul u64:0xffffffffffffffff u64:0x200000000 -> fffffffe
        u OpSDiv u:0xfffffff9 u:2 -> fffffffd
        u OpSConvert u8:0x80 -> ffffff80
        u8 OpShiftRightArithmetic u8:0x80 u:7 -> 000000ff
        bool OpSLessThan u16:0x8000 u16:1 -> 00000001
        bool OpULessThan u16:0x8000 u16:1 -> 00000000
        u OpBitFieldSExtract u:0xf0 u:4 u:4 -> ffffffff
        u OpBitFieldSExtract u:0xf0 u:32 u:0 -> 00000000
        u OpBitFieldInsert u:0xffffffff u:0 u:8 u:8 -> ffff00ff
        u OpBitReverse u:1 -> 80000000
        u FindSMsb u:0xffffffff -> ffffffff
        u FindSMsb u:0xfffffff0 -> 00000003
        u FindILsb u:24 -> 00000003
        u SAbs u:0x80000000 -> 80000000
    ",
    );
}

#[test]
fn kernels_have_signed_remainders_and_their_own_library() {
    check(
        true,
        "
        u OpSRem u:0xfffffff9 u:3 -> ffffffff
        u OpSMod u:0xfffffff9 u:3 -> 00000002
        u OpSMod u:7 u:0xfffffffd -> fffffffe
        u8 OpSatConvertSToU u:0xffffffff -> 00000000
        u8 s_add_sat u8:100 u8:100 -> 0000007f
        u8 u_sub_sat u8:1 u8:2 -> 00000000
        u8 s_abs_diff u8:0x80 u8:0x7f -> 000000ff
        u s_hadd u:0xffffffff u:0 -> ffffffff
        u u_rhadd u:0xffffffff u:0 -> 80000000
        u64 u_mul_hi u64:0xffffffffffffffff u64:0xffffffffffffffff -> ffffffff
        u s_mad_hi u:0xffffffff u:2 u:5 -> 00000004
        u64 u_mad_sat u64:0xffffffffffffffff u64:0xffffffffffffffff u64:1 -> ffffffff
        u16 clz u16:0 -> 00000010
        u16 ctz u16:0 -> 00000010
        u8 rotate u8:0x81 u8:9 -> 00000003
        u u_upsample u16:0x1234 u16:0x5678 -> 12345678
        u bitselect u:0x0f u:0xf0 u:0x3c -> 00000033
        u select u:5 u:6 u:1 -> 00000006
        u u_mul24 u:0x1000000 u:1 -> ????????
    ",
    );
}

#[test]
fn undefined_results_and_behaviour_are_told_from_defined_ones() {
    check(
        false,
        "
        u OpShiftLeftLogical u:1 u:32 -> uuuuuuuu
        u OpBitFieldUExtract u:1 u:30 u:3 -> uuuuuuuu
        u UClamp u:1 u:3 u:2 -> uuuuuuuu
        u OpIAdd u:undef u:1 -> uuuuuuuu
        u OpBitwiseAnd u:undef u:0 -> 00000000
        u OpUDiv u:1 u:0 -> lapse
        u OpUMod u:1 u:undef -> lapse
        u OpSDiv u:0x80000000 u:0xffffffff -> lapse
        u OpSRem u:0xfffffff9 u:3 -> ????????
        u OpConvertFToU f:-1 -> lapse
        u OpConvertFToS f:3e9 -> lapse
        u OpConvertFToS f:0x1p128 -> lapse
        u OpBitwiseAnd u:undef u:0xff00ff00 -> uu00uu00
        u OpShiftLeftLogical u:undef u:16 -> uuuu0000
        u OpShiftRightArithmetic u:undef u:16 -> uuuuuuuu
        u OpIMul u:undef u:0x100 -> uuuuuu00
        u OpUConvert u8:undef -> 000000uu
        u OpBitFieldInsert u:undef u:7 u:0 u:16 -> uuuu0007
    ",
    );
}

#[test]
fn floats_count_only_where_every_implementation_agrees() {
    check(
        false,
        "
        f OpFAdd f:1.5 f:0.25 -> 3fe00000
        f OpFAdd f:16777216 f:1 -> ????????
        f OpFSub f:1e10 f:1e10 -> ????????
        f OpFSub f:2 f:2 -> ??000000
        f OpFMul f:3 f:-0.5 -> bfc00000
        f OpFMul f:0.1 f:0.1 -> ????????
        f OpFMul f:0x1p-100 f:0x1p-40 -> ????????
        f OpFMul f:0x1p100 f:0x1p100 -> ????????
        f OpBitcast u:1 -> 00000001
        f OpBitcast u:0x7f800001 -> ????????
        f OpFDiv f:4 f:2 -> ????????
        f Sqrt f:4 -> ????????
        f Floor f:-2.5 -> c0400000
        f Round f:2.5 -> ????????
        f Fma f:2 f:3 f:1 -> 40e00000
        f OpConvertUToF u:16777217 -> ????????
        f OpConvertSToF u:0xffffffff -> bf800000
        f OpFConvert f16:-1.5 -> bfc00000
        f OpFConvert f64:0.1 -> ????????
        u OpConvertFToS f:-2.75 -> fffffffe
        bool OpFOrdEqual f:0 f:-0.0 -> 00000001
        bool OpFOrdLessThan f:0 f:0x1p-140 -> ????????
        bool OpIsNan f:0x1.8p128 -> ????????
    ",
    );
}
