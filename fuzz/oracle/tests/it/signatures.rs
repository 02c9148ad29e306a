//! One bug has one signature, and two bugs have two.

use spvtrip_oracle::{Log, Verdict, VerdictKind, VerdictKind::*};

fn sign(kind: VerdictKind, log: &str) -> Verdict {
    Verdict::from_log("tool", kind, "read", Log::stored(log.to_owned(), None))
}

/// Every log gives this cause.
#[track_caller]
fn check(kind: VerdictKind, cause: &str, provisional: bool, logs: &[&str]) {
    for log in logs {
        let verdict = sign(kind, log);
        assert_eq!(
            (verdict.signature, verdict.provisional),
            (format!("tool: read: {kind}: {cause}"), provisional),
            "{log}"
        );
    }
}

#[test]
fn a_panic_is_known_by_its_file_and_message() {
    check(
        Crash,
        "panic in front/mod.rs: index out of bounds: the len is N but the index is N",
        false,
        &[
            "thread 'main' panicked at /home/a/.cargo/registry/src/x/tool-1.0.0/src/front/mod.rs:10:5:\nindex out of bounds: the len is 3 but the index is 7\nnote: run with",
            "thread 'main' (71) panicked at tool/src/front/mod.rs:914:22:\r\nindex out of bounds: the len is 0 but the index is 12\r\n",
            "thread 'main' panicked at 'index out of bounds: the len is 1 but the index is 1', src/front/mod.rs:3:9\n",
        ],
    );
    let in_one_function = ["no type", "no block"]
        .map(|message| sign(Crash, &format!("panicked at src/a.rs:1:1:\n{message}")));
    assert_ne!(in_one_function[0].signature, in_one_function[1].signature);
}

#[test]
fn an_assertion_is_known_by_its_file_and_condition() {
    check(
        Crash,
        r#"assertion in Value.h: n > 0 && "Invalid type""#,
        false,
        &[
            "tool: ./lib/Value.h:272: virtual void V::validate() const: Assertion `n > 0 && \"Invalid type\"' failed.\nStack dump:",
            "tool-15: /build/x/lib/Value.h:280: void V::validate(): Assertion `n > 0 && \"Invalid type\"' failed.",
            "Assertion failed: (n > 0 && \"Invalid type\"), function validate, file Value.h, line 9.",
            "Assertion failed: n > 0 && \"Invalid type\" (lib/Value.h: validate: 9)",
        ],
    );
    check(
        Crash,
        "unreachable code in Reader.cpp: bad kind N",
        false,
        &["bad kind 4\nUNREACHABLE executed at /x/Reader.cpp:12!"],
    );
    check(
        Crash,
        "fatal error: Broken module",
        false,
        &["LLVM ERROR: Broken module\nStack dump:"],
    );
    check(
        Crash,
        "uncaught exception: map::at",
        false,
        &["terminate called after throwing an instance of 'std::out_of_range'\n  what():  map::at"],
    );
}

#[test]
fn a_stack_dump_is_known_by_the_subjects_own_top_frames() {
    check(
        Crash,
        "SIGSEGV in mlir::Block::erase < mlir::read",
        false,
        &[
            "Stack dump:\n0.\tProgram arguments: tool /tmp/a/in.spv\n \
         #0 0x00007f01 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) (/lib/libLLVM.so+0x4d1)\n \
         #1 0x00007f02 SignalHandler(int) Signals.cpp:0:0\n \
         #2 0x00007f03 (/lib/x86_64-linux-gnu/libc.so.6+0x3c050)\n \
         #3 0x00005504 mlir::Block::erase() /src/Block.cpp:61:3\n \
         #4 0x00005505 bool mlir::read<std::pair<int, int>>(int) (/opt/tool+0x99)\n \
         #5 0x00007f06 __libc_start_main ./csu/../csu/libc-start.c:128:20\n[spvtrip] ended: SIGSEGV",
            "0  libLLVM.so.19.1   0x00007f09 llvm::sys::PrintStackTrace(llvm::raw_ostream&, int) + 54\n\
         1  libLLVM.so.19.1   0x00007f0a\n\
         2  libc.so.6         0x00007f0b\n\
         3  libMLIR.so        0x00007f0c mlir::Block::erase() + 12\n\
         4  tool              0x0000550d\n\
         5  libMLIR.so        0x00007f0e mlir::read(int) + 700\n[spvtrip] ended: SIGSEGV",
            "/lib/libLLVM-13.so.1(_ZN4llvm3sys15PrintStackTraceERNS_11raw_ostreamEi+0x31)[0x7f7d]\n\
         /lib/libLLVM-13.so.1(+0xdee9fd)[0x7f7e]\n\
         /lib/libc.so.6(+0x3c050)[0x7f7f]\n\
         /lib/libMLIR.so(_ZN4mlir5Block5eraseEv+0x9)[0x7f80]\n\
         /lib/libMLIR.so(_ZN4mlir4readEi+0x1f)[0x7f81]\n\
         tool[0x415091]\n[spvtrip] ended: SIGSEGV",
        ],
    );
}

#[test]
fn endless_recursion_is_one_bug_wherever_the_stack_ends() {
    let dump = |top: &str, cycle: [&str; 2]| {
        let names = [top].into_iter().chain(cycle.into_iter().cycle().take(200));
        names
            .enumerate()
            .map(|(at, name)| format!("#{at} 0x55 in {name} a.c:1\n"))
            .collect::<String>()
    };
    check(
        Crash,
        "endless recursion in even, odd",
        false,
        &[
            &dump("hash", ["odd", "even"]),
            &dump("odd", ["even", "odd"]),
        ],
    );
}

#[test]
fn a_sanitizer_report_is_known_by_its_kind_and_first_stack() {
    check(
        Crash,
        "AddressSanitizer: heap-use-after-free in Reader::phi < main",
        false,
        &[
            "==71==ERROR: AddressSanitizer: heap-use-after-free on address 0x6020 at pc 0x55\nREAD of size 4\n    \
         #0 0x55 in __asan_memcpy (/x/tool+0x1)\n    #1 0x56 in Reader::phi(int) /x/r.cpp:3:9\n    #2 0x57 in main /x/m.cpp:9\n\n\
         freed by thread T0 here:\n    #0 0x58 in other /x/o.cpp:1",
        ],
    );
    check(
        Crash,
        "undefined behaviour in r.cpp: shift exponent N is too large",
        false,
        &["/a/r.cpp:3:9: runtime error: shift exponent 40 is too large"],
    );
}

#[test]
fn a_signature_that_says_too_little_is_provisional() {
    check(
        Crash,
        "SIGSEGV",
        true,
        &[
            "[spvtrip] ended: SIGSEGV",
            "Stack dump:\ntool[0x433840]\n[spvtrip] ended: SIGSEGV",
        ],
    );
    check(
        Crash,
        "SIGSEGV under main",
        true,
        &["0  tool 0x01\n1  tool 0x02 main + 3\n[spvtrip] ended: SIGSEGV"],
    );
    check(
        Hang,
        "no end",
        true,
        &[
            "[spvtrip] ended: still running after 5.0s",
            "step 9\n[spvtrip] ended: still running after 1.0s",
        ],
    );
    check(
        WrongResult,
        "other values",
        true,
        &["byte 4 is 2, and was 4"],
    );
    check(
        RejectsValid,
        "exit status 1 and no message",
        true,
        &["[spvtrip] ended: exit status 1"],
    );
}

#[test]
fn ids_names_numbers_types_and_paths_are_masked() {
    check(
        InvalidOutput,
        "ID %_ defined in block %_ does not dominate its use",
        false,
        &[
            "ID '12[%12]' defined in block '7[%7]' does not dominate its use\n  %9 = OpLabel",
            "ID '3[%x]' defined in block '40[%then]' does not dominate its use.",
        ],
    );
    check(
        InvalidOutput,
        "[VUID-StandaloneSpirv-Flat-04744] Entry point '_' lacks Flat",
        false,
        &["[VUID-StandaloneSpirv-Flat-04744] Entry point 'main' lacks Flat"],
    );
    check(
        RejectsValid,
        "'_' op attribute 'alignment' wants T, got '_'",
        false,
        &[
            "<unknown>:0: error: 'spirv.Store' op attribute 'alignment' wants i32, got '!spirv.ptr<f32, Input>'",
            "/tmp/a/m.mlir:4:2: error: 'spirv.Store' op attribute 'alignment' wants si64, got 'vector<2xf16>'\nnote: here",
        ],
    );
    check(
        RejectsValid,
        "cannot read PATH at N",
        false,
        &[
            "cannot read /tmp/a/in.spv at 0x1f",
            "cannot read ./b/c.spv at 7",
        ],
    );
}

#[test]
fn the_instruction_in_which_a_bug_shows_is_no_part_of_it() {
    check(
        InvalidOutput,
        "Expected int scalar or vector type as Result Type",
        false,
        &[
            "Expected int scalar or vector type as Result Type: IAdd",
            "Expected int scalar or vector type as Result Type: SDiv operand index 2",
        ],
    );
    check(
        RejectsValid,
        "function name mismatch with <id> N",
        false,
        &[
            "error: function name mismatch with <id> 4: main vs. frag",
            "error: function name mismatch with <id> 19: m vs. two words",
        ],
    );
}

#[test]
fn a_foreign_fuzz_targets_log_gives_a_verdict() {
    let start = "INFO: Seed: 1\n#2\tINITED cov: 3\n";
    let of = |end: &str| {
        Verdict::from_fuzzer_log("mine", &format!("{start}{end}")).map(|verdict| verdict.signature)
    };
    let panic = "thread '<unnamed>' panicked at src/lib.rs:4:1:\nboom\n==1== ERROR: libFuzzer: deadly signal\n";
    assert_eq!(
        of(panic).unwrap(),
        "mine: run: crash: panic in lib.rs: boom"
    );
    assert_eq!(
        of("==1== ERROR: libFuzzer: timeout after 3 seconds").unwrap(),
        "mine: run: hang: no end"
    );
    assert_eq!(
        of("==1== ERROR: libFuzzer: out-of-memory (malloc(9))").unwrap(),
        "mine: run: out-of-memory: memory"
    );
    assert_eq!(of("Done 2 runs"), None);
}

#[test]
fn a_refusal_that_ends_with_a_colon_shows_the_next_line() {
    let verdict = sign(RejectsValid, "cannot translate:\n  freeze i32 %x\nmore");
    assert_eq!(verdict.summary, "cannot translate: freeze i32 %x");
    assert!(!verdict.signature.contains("freeze"));
}

#[test]
fn what_a_back_end_cannot_lower_is_known_by_its_opcode() {
    check(
        Crash,
        "fatal error: cannot select: G_FREEZE",
        false,
        &[
            "LLVM ERROR: cannot select: %9:vid(<2 x s64>) = G_FREEZE $noreg (in function: main)",
            "LLVM ERROR: cannot select: %12:iid(s64) = G_FREEZE %8:iid (in function: a",
        ],
    );
    check(
        Crash,
        "fatal error: unable to translate instruction: llvm.spv.insertv",
        false,
        &[
            "LLVM ERROR: unable to translate instruction: call llvm.spv.insertv.a2i32 (in function: f)",
            "LLVM ERROR: unable to translate instruction: call llvm.spv.insertv.s_struct.s5s (in function: main)",
        ],
    );
}
