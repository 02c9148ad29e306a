//! Finds the subject's own top frames in a stack dump by LLVM, glibc, Rust or a sanitizer.
//!
//! Addresses are left out: they would make a new bug of every rebuild.

use std::collections::BTreeMap;

use cpp_demangle::{DemangleOptions, Symbol};

use super::pattern;

const FRAMES_KEPT: usize = 3;
/// A function that is this often on the stack is taken to recurse without end.
const RECURSION: usize = 30;

pub(super) struct Top {
    /// Innermost first.
    pub(super) names: Vec<String>,
    /// The innermost frame of the subject's own code is among them.
    pub(super) exact: bool,
    /// The names are those of a cycle, in which the stack may end anywhere.
    pub(super) recursion: bool,
}

pub(super) fn top(log: &str) -> Top {
    // A sanitizer goes on with the stacks that allocated and freed the memory.
    let frames = log
        .lines()
        .map(frame)
        .skip_while(Option::is_none)
        .map_while(|frame| frame);
    let mut frames: Vec<Frame> = frames.collect();
    // Above the signal's trampoline, which is in the C library, is only the handler.
    if frames.first().is_some_and(|frame| {
        frame
            .name
            .as_deref()
            .is_some_and(|name| name.contains("PrintStackTrace"))
    }) {
        let handler = frames
            .iter()
            .take(8)
            .position(|frame| frame.is_system)
            .unwrap_or(0);
        frames.drain(..handler);
    }
    frames.retain(|frame| !frame.is_system && !frame.name.as_deref().is_some_and(is_runtime));

    let named = || frames.iter().filter_map(|frame| frame.name.clone());
    let mut counts = BTreeMap::new();
    named().for_each(|name| *counts.entry(name).or_insert(0) += 1);
    let cycle: Vec<String> = counts
        .into_iter()
        .filter(|&(_, count)| count >= RECURSION)
        .map(|(name, _)| name)
        .collect();
    let recursion = !cycle.is_empty();
    let mut names = if recursion { cycle } else { named().collect() };
    names.dedup();
    names.truncate(FRAMES_KEPT);
    Top {
        names,
        exact: recursion || frames.first().is_some_and(|frame| frame.name.is_some()),
        recursion,
    }
}

struct Frame {
    name: Option<String>,
    is_system: bool,
}

fn frame(line: &str) -> Option<Frame> {
    let forms = [
        // LLVM with a symbolizer, and the sanitizers: ` #3 0x4f5a in f(int) /src/a.cpp:7:3`.
        pattern!(
            r"^\s*#\d+ 0x[0-9a-f]+ +(?:in )?(?<name>[^(/].*?|\(anonymous .*?)??(?: ?\(\S+\+0x[0-9a-f]+\).*| \S+:\d+(?::\d+)?| /\S+)?$"
        ),
        // LLVM without one: `4  libMLIR.so 0x00007f09 f(int) + 54`.
        pattern!(r"^\d+ +\S+ +0x[0-9a-f]+(?: (?<name>.*) \+ \d+)?\s*$"),
        // Rust's `Backtrace`: `  7: _Z1fi`.
        pattern!(r"^ *\d+: (?:<unknown>|(?<name>\S.*))$"),
        // glibc's `backtrace_symbols`: `/lib/libx.so(_Z1fi+0x31)[0x7f7d]`.
        pattern!(r"^[^\s(\[]+(?:\((?<name>[^+)]*)[^)]*\))? ?\[0x[0-9a-f]+\]$"),
    ];
    let found = forms.iter().find_map(|form| form.captures(line))?;
    let name = found
        .name("name")
        .map(|name| function_name(name.as_str()))
        .filter(|name| !name.is_empty());
    let is_system = pattern!(
        r"\blib(?:c|pthread|stdc\+\+|c\+\+\w*|gcc_s|[a-z]*san)[.-]|libsystem_|__restore_rt"
    )
    .is_match(line);
    Some(Frame { name, is_system })
}

/// A function's qualified name, without return type, parameters, template arguments or hash.
fn function_name(symbol: &str) -> String {
    let demangled = symbol.starts_with("_Z").then(|| {
        Symbol::new(symbol)
            .ok()?
            .demangle_with_options(&DemangleOptions::new().no_params().no_return_type())
            .ok()
    });
    let full = demangled
        .flatten()
        .unwrap_or_else(|| symbol.to_owned())
        .replace("(anonymous namespace)::", "");
    let mut depth = 0usize;
    let mut bare = String::new();
    for c in full.chars() {
        match c {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            '(' if depth == 0 => break,
            _ if depth == 0 => bare.push(c),
            _ => {}
        }
    }
    let name = bare.split_whitespace().next_back().unwrap_or_default();
    pattern!(r"::h[0-9a-f]{16}$").replace(name, "").into_owned()
}

/// The frames that report a crash or start a program, and are the same for every bug.
fn is_runtime(name: &str) -> bool {
    pattern!(
        r"^(?:__?[a-z]*san|__sanitizer|__interceptor|___interceptor|__libc|__GI_|__pthread|__assert|__rust|rust_|_start$|_*mem(?:cpy|move|set|cmp)|(?:abort|raise|gsignal|malloc|calloc|realloc|free|new|delete|strlen)(?:\[\])?$|std::|core::|alloc::|fuzzer::|libfuzzer_sys::|llvm::sys::|SignalHandler|spvtrip_oracle::)"
    )
    .is_match(name)
}
