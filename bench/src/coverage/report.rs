//! Which lines count, and how many of them two measurements reached.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;

use super::counters::{Lines, NAGA, OPTIMIZER};

/// The files of the passes that are never run: each needs arguments that depend on the module or
/// on another stage, or has no flag.
const NOT_JUDGED: &[&str] = &[
    "analyze_live_input_pass",
    "convert_to_sampled_image_pass",
    "eliminate_dead_output_stores_pass",
    "interface_var_sroa",
    "invocation_interlock_placement_pass",
    "liveness",
    "set_spec_constant_default_value_pass",
    "struct_packing_pass",
    "switch_descriptorset_pass",
];

/// What starts a statement that reports invalid input.
const ERROR_REPORTS: &[&str] = &[
    "Error::Invalid",
    "Error::Bad",
    "Error::Incomplete",
    "Error::Wrong",
    "unreachable!",
    "log::error!",
    "assert(false",
    "assert(0",
    "Fail()",
    "Error(consumer",
    "Errorf(",
];

/// For each line, whether it is of such a statement, or does nothing but pass an error on.
fn error_paths(source: &str) -> impl Iterator<Item = bool> {
    source.lines().map(str::trim).scan(false, |is_open, text| {
        let is_error = *is_open || ERROR_REPORTS.iter().any(|it| text.contains(it));
        *is_open = is_error && !text.ends_with([';', '}']) && !text.ends_with("),");
        Some(is_error || text.trim_matches(['}', ')', ';', ',']) == "?")
    })
}

#[derive(Default)]
struct Counts {
    lines: usize,
    before: usize,
    after: usize,
    /// Those that only the later measurement reached.
    gained: usize,
}

/// Prints the table. With a `folder`, also writes there a copy of each file in which `#` marks the
/// lines that `after` has not reached, and `+` those that only it has.
pub(super) fn print(before: &Lines, after: &Lines, folder: Option<&Path>) -> Result<()> {
    let mut totals = [
        ("naga's reader", NAGA, Counts::default()),
        ("SPIRV-Tools' optimizer", OPTIMIZER, Counts::default()),
        ("both", "", Counts::default()),
    ];
    for (path, lines) in after {
        let stem = path.file_stem().unwrap_or_default();
        if NOT_JUDGED.iter().any(|it| *it == stem) {
            continue;
        }
        let mut marked = String::new();
        let source = fs::read_to_string(path)?;
        for ((text, is_error), number) in source.lines().zip(error_paths(&source)).zip(1..) {
            let mut mark = ' ';
            if let Some(&is_reached) = lines.get(&number).filter(|_| !is_error) {
                let was_reached = before[path][&number];
                let holders = totals.iter_mut();
                for (_, _, counts) in holders.filter(|it| path.to_string_lossy().contains(it.1)) {
                    counts.lines += 1;
                    counts.before += usize::from(was_reached);
                    counts.after += usize::from(is_reached);
                    counts.gained += usize::from(is_reached && !was_reached);
                }
                mark = match (was_reached, is_reached) {
                    (_, false) => '#',
                    (false, true) => '+',
                    (true, true) => ' ',
                };
            }
            writeln!(marked, "{mark}{text}")?;
        }
        if let Some(folder) = folder {
            fs::create_dir_all(folder)?;
            fs::write(folder.join(path.file_name().unwrap_or_default()), marked)?;
        }
    }
    println!(
        "| code | lines | the first folder reaches | the last reaches | of what the first leaves, the last reaches |"
    );
    println!("| --- | --- | --- | --- | --- |");
    for (name, _, counts) in totals {
        let Counts {
            lines,
            before,
            after,
            gained,
        } = counts;
        let share = 100.0 * gained as f64 / (lines - before) as f64;
        println!(
            "| {name} | {lines} | {before} | {after} | {gained} of {}, {share:.1}% |",
            lines - before
        );
    }
    Ok(())
}
