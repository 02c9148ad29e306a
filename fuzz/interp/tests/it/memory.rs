//! Layouts, pointers, control flow and inputs. Each byte of a slot starts as its own offset, so a
//! loaded word shows where it came from.

use spvtrip_interp::Inputs;

use crate::program::Program;

fn shader(body: &str) -> Program<'_> {
    Program {
        body,
        ..Program::default()
    }
}

fn kernel(body: &str) -> Program<'_> {
    Program {
        is_kernel: true,
        body,
        ..Program::default()
    }
}

#[test]
fn a_matrix_in_an_array_in_a_buffer_follows_its_decorations() {
    let globals = "%v = OpTypeVector %f 3; %m = OpTypeMatrix %v 2; %a = OpTypeArray %m %c2; %s = OpTypeStruct %a
        %ps = OpTypePointer PushConstant %s; %pf = OpTypePointer PushConstant %f; %push = OpVariable %ps PushConstant";
    let by_chain = "%p = OpAccessChain %pf %push %c0 %c1 %c1 %c2; %x = OpLoad %f %p";
    let as_a_whole = "%all = OpLoad %s %push; %x = OpCompositeExtract %f %all 0 1 1 2";
    // 16 + 64, and then column 1 and row 2.
    for (order, expected) in [("ColMajor", "6b6a6968"), ("RowMajor", "77767574")] {
        let decorations = format!(
            "OpDecorate %s Block; OpDecorate %a ArrayStride 64; OpMemberDecorate %s 0 Offset 16
             OpMemberDecorate %s 0 MatrixStride 16; OpMemberDecorate %s 0 {order}"
        );
        for load in [by_chain, as_a_whole] {
            let body = format!("{load}; %word = OpBitcast %u %x; OpStore %out %word");
            assert_eq!(
                Program {
                    decorations: &decorations,
                    globals,
                    ..shader(&body)
                }
                .result(),
                expected
            );
        }
    }
}

#[test]
fn a_vector_in_a_buffer_ignores_the_decorations_of_a_matrix() {
    let program = Program {
        decorations: "OpDecorate %s Block; OpMemberDecorate %s 0 Offset 16
            OpMemberDecorate %s 0 MatrixStride 16; OpMemberDecorate %s 0 RowMajor",
        globals: "%v = OpTypeVector %u 2; %s = OpTypeStruct %v
            %ps = OpTypePointer PushConstant %s; %push = OpVariable %ps PushConstant",
        ..shader("%all = OpLoad %s %push; %x = OpCompositeExtract %u %all 0 1; OpStore %out %x")
    };
    assert_eq!(program.result(), "17161514");
}

#[test]
fn a_kernel_lays_out_a_struct_as_opencl_c_does() {
    let globals = "%v = OpTypeVector %u8 3; %s = OpTypeStruct %u8 %v %u; %ps = OpTypePointer CrossWorkgroup %s";
    let body = "%first = OpBitcast %ps %out; %p = OpPtrAccessChain %pu %first %c1 %c2
        %x = OpLoad %u %p Aligned 1; OpStore %out %x";
    assert_eq!(
        Program {
            globals,
            ..kernel(body)
        }
        .result(),
        "17161514"
    );
    assert_eq!(
        Program {
            globals,
            decorations: "OpDecorate %s CPacked",
            ..kernel(body)
        }
        .result(),
        "11100f0e"
    );
    let copy = "%first = OpBitcast %ps %out; %second = OpPtrAccessChain %ps %first %c1; OpCopyMemory %first %second";
    assert_eq!(
        Program {
            globals,
            ..kernel(copy)
        }
        .result(),
        "??????0c"
    );
}

#[test]
fn a_pointer_survives_memory_but_its_bits_are_not_known() {
    let program = |body| Program {
        globals: "%ppu = OpTypePointer Function %pu",
        locals: "%cell = OpVariable %ppu Function",
        ..kernel(body)
    };
    assert_eq!(
        program("OpStore %cell %out; %p = OpLoad %pu %cell; OpStore %p %c3").result(),
        "00000003"
    );
    assert_eq!(
        program("%x = OpConvertPtrToU %u %out; OpStore %out %x").result(),
        "????????"
    );
    assert_eq!(
        program("%p = OpLoad %pu %cell; OpStore %p %c3").result(),
        "undefined behaviour"
    );
}

#[test]
fn an_access_out_of_bounds_is_undefined() {
    let program = |body| Program {
        globals: "%end = OpConstant %u 256",
        ..shader(body)
    };
    assert_eq!(
        program("%n = OpArrayLength %u %buffer 0; OpStore %out %n").result(),
        "00000100"
    );
    assert_eq!(
        program("%p = OpAccessChain %pu %buffer %c0 %end; %x = OpLoad %u %p").result(),
        "lapse"
    );
    assert_eq!(
        program("%p = OpAccessChain %pu %buffer %c0 %end; OpStore %p %c0").result(),
        "undefined behaviour"
    );
}

#[test]
fn an_uninitialized_variable_matters_only_where_it_is_observed() {
    let program = |rest| {
        let body = format!("%x = OpLoad %u %variable; {rest}");
        Program {
            locals: "%variable = OpVariable %local Function",
            ..shader(&body)
        }
        .result()
    };
    assert_eq!(program(""), "03020100");
    assert_eq!(program("OpStore %out %x"), "uuuuuuuu");
    assert_eq!(
        program("OpSelectionMerge %next None; OpSwitch %x %next; %next = OpLabel"),
        "undefined behaviour"
    );
}

#[test]
fn phis_change_all_at_once_and_fuel_ends_an_endless_loop() {
    let swaps = |limit: &str| {
        shader(&format!(
            "OpBranch %loop; %loop = OpLabel
             %a = OpPhi %u %c1 %entry %b %loop; %b = OpPhi %u %c2 %entry %a %loop; %i = OpPhi %u %c0 %entry %j %loop
             %j = OpIAdd %u %i %c1; %done = OpIEqual %bool %j {limit}
             OpLoopMerge %exit %loop None; OpBranchConditional %done %exit %loop; %exit = OpLabel; OpStore %out %b"
        ))
        .result()
    };
    assert_eq!(
        [swaps("%c2"), swaps("%c3"), swaps("%c0")],
        ["00000001", "00000002", "out of fuel"]
    );
}

#[test]
fn an_atomic_returns_the_old_value_and_stores_the_new_one() {
    let body = "OpAtomicStore %out %c1 %c0 %c2; %old = OpAtomicCompareExchange %u %out %c1 %c0 %c0 %c3 %c2
        %ignored = OpAtomicCompareExchange %u %out %c1 %c0 %c0 %c0 %c2; %sum = OpAtomicIAdd %u %out %c1 %c0 %old";
    assert_eq!(shader(body).result(), "00000005");
}

#[test]
fn specialization_reaches_operations_and_built_ins() {
    let program = Program {
        interface: "%id",
        decorations: "OpDecorate %n SpecId 7; OpDecorate %size BuiltIn WorkgroupSize
            OpDecorate %id BuiltIn GlobalInvocationId",
        globals: "%v = OpTypeVector %u 3; %pv = OpTypePointer Input %v; %id = OpVariable %pv Input
            %n = OpSpecConstant %u 5; %width = OpSpecConstantOp %u IMul %n %c2
            %size = OpSpecConstantComposite %v %width %c1 %c1",
        ..shader(
            "%xyz = OpLoad %v %id; %x = OpCompositeExtract %u %xyz 0
            %not = OpNot %u %x; %old = OpAtomicSMin %u %out %c1 %c0 %not",
        )
    };
    let mut inputs = Inputs::default();
    (inputs.workgroups, inputs.workgroup) = ([3, 1, 1], [2, 0, 0]);
    // The complements of 29 and 47, which are the ids of the last invocation.
    assert_eq!(program.result_with(inputs.clone()), "ffffffe2");
    inputs.specialization.insert(7, 8);
    assert_eq!(program.result_with(inputs), "ffffffd0");
}
