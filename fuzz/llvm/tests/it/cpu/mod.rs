//! A second witness: LLVM itself runs the text on the CPU, and must leave the interpreter's bytes.

mod built_ins;

use std::sync::atomic::{AtomicU32, Ordering};

use spvtrip_codec::Module;
use spvtrip_interp::{Byte, Inputs, Slot, interface, run};
use spvtrip_llvm::{Pointers, spell};
use spvtrip_smith::Profile;

use crate::kernels::{check_each, drawn, pipe, seeds};

/// The parts of a list, where a comma between brackets does not count.
fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let parts = list.split(|c| {
        depth += i32::from("([<{".contains(c)) - i32::from(")]>}".contains(c));
        c == ',' && depth == 0
    });
    parts.map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// A program for the host that calls the kernel and prints its buffers.
fn program(kernel: &str, inputs: &Inputs) -> String {
    let (mut lines, mut params) = (Vec::new(), Vec::new());
    for line in kernel.lines().filter(|it| !it.starts_with("target ")) {
        if let Some(rest) = line.strip_prefix("define spir_kernel void @") {
            // A name in quotes may have a bracket.
            let rest = (rest.split_once("\"(").or(rest.split_once('('))).unwrap().1;
            let end = rest
                .rfind("%arg")
                .expect("a kernel has its buffer of results");
            params = split(&rest[..end + 1]);
            lines.push(format!("define void @kernel({rest}"));
        } else if let Some(declaration) = line.strip_prefix("declare spir_func ") {
            lines.push(built_ins::definition(declaration));
        } else {
            lines.push(line.replace("spir_func ", ""));
        }
    }
    let (mut before, mut args, mut after) = (String::new(), Vec::new(), String::new());
    for (index, param) in (0..).zip(params) {
        let ty = param.rsplit_once(" %").unwrap().0;
        let bytes = &inputs.buffers[&Slot::Argument(index)];
        let (length, name) = (bytes.len(), format!("@buffer{index}"));
        let contents = String::from_iter(bytes.iter().map(|byte| format!("\\{byte:02X}")));
        lines.push(format!(
            "{name} = global [{length} x i8] c\"{contents}\", align 128"
        ));
        before += &match ty.contains("addrspace") {
            true => format!("%a{index} = addrspacecast ptr {name} to {ty}\n"),
            false => format!("%a{index} = load {ty}, ptr {name}\n"),
        };
        args.push(format!("{ty} %a{index}"));
        after += &format!("call i64 @write(i32 1, ptr {name}, i64 {length})\n");
    }
    let (kernel, args) = (lines.join("\n"), args.join(", "));
    format!(
        "{kernel}\ndeclare i64 @write(i32, ptr, i64)
define i32 @main() {{\n{before}call void @kernel({args})\n{after}ret i32 0\n}}\n"
    )
}

/// Whether the kernel was compiled, and defined on the seed's contents, and so was compared.
fn agrees(module: &Module, text: &str, seed: u64) -> Result<bool, String> {
    let (entry, mut inputs) = (&module.entry_points[0], Inputs::default());
    let mut rng = fastrand::Rng::with_seed(seed);
    for (slot, layout) in interface(module, entry).unwrap().slots {
        let bytes = std::iter::repeat_with(|| rng.u8(..)).take(layout.size);
        inputs.buffers.insert(slot, bytes.collect());
    }
    let outcome = run(module, entry, &inputs).ok();
    let Some(outcome) = outcome.filter(|it| it.lapse.is_none()) else {
        return Ok(false);
    };
    let source = program(text, &inputs);
    let with_source = |problem: String| format!("{problem}\n{source}");
    // The optimizer makes use of poison, and so brings it out.
    let input = match seed % 3 {
        0 => pipe(&["opt-22", "-O2"], source.as_bytes()).map_err(with_source)?,
        _ => source.clone().into_bytes(),
    };
    let found = match pipe(&["timeout", "20", "lli-22", "-O0"], &input) {
        Err(log) if log.contains("Running pass 'X86") => {
            println!("LLVM's back end for the CPU crashes on seed {seed}");
            return Ok(false);
        }
        other => other.map_err(with_source)?,
    };
    let expected = Vec::from_iter(outcome.buffers.values().flatten());
    let differs =
        |(expected, found): (&&Byte, &u8)| matches!(expected, Byte::Known(it) if it != found);
    match expected.iter().zip(&found).position(differs) {
        None if expected.len() == found.len() => Ok(true),
        at => Err(with_source(format!("the buffers differ, at byte {at:?}"))),
    }
}

#[test]
#[ignore = "needs lli-22 and opt-22"]
fn the_text_leaves_the_interpreters_bytes_on_the_cpu() {
    let (seeds, compared) = (seeds(0..200), AtomicU32::new(0));
    check_each(seeds.clone(), |seed| {
        let (module, forms) = drawn(Profile::RunnableKernel, seed);
        let pointers = [Pointers::Typed, Pointers::Opaque][seed as usize % 2];
        if let Ok(spelled) = spell(&module, pointers, forms) {
            compared.fetch_add(
                agrees(&module, &spelled.text, seed)?.into(),
                Ordering::Relaxed,
            );
        }
        Ok(())
    });
    println!("{compared:?} kernels agree");
    assert!(20 * u64::from(compared.into_inner()) > 19 * (seeds.end - seeds.start));
}

#[test]
#[ignore = "needs lli-22 and opt-22"]
fn the_cpu_shows_a_wrong_spelling() {
    let is_caught = |seed| {
        let (module, forms) = drawn(Profile::RunnableKernel, seed);
        let text = spell(&module, Pointers::Opaque, forms).unwrap().text;
        let result = agrees(&module, &text.replace("= mul i32", "= add i32"), seed);
        result.is_err_and(|it| it.starts_with("the buffers differ"))
    };
    assert!((0..5).filter(|&it| is_caught(it)).count() >= 3);
}
