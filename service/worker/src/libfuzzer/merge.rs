//! What libFuzzer's merge says of the inputs that it could not get through.

use std::collections::BTreeSet;
use std::path::PathBuf;

/// The inputs that a merge started and never finished, by its control file. That has two numbers,
/// the inputs' paths, and then a `STARTED` and an `FT` line with the index of each input.
pub fn unfinished_inputs(control: &str) -> Vec<PathBuf> {
    let mut lines = control.lines();
    let count = lines
        .next()
        .and_then(|count| count.parse().ok())
        .unwrap_or(0);
    let paths: Vec<&str> = lines.by_ref().skip(1).take(count).collect();
    let mut unfinished = BTreeSet::new();
    for mut words in lines.map(|line| line.split(' ')) {
        match (
            words.next(),
            words
                .next()
                .and_then(|index| paths.get(index.parse::<usize>().ok()?)),
        ) {
            (Some("STARTED"), Some(path)) => _ = unfinished.insert(path),
            (Some("FT"), Some(path)) => _ = unfinished.remove(path),
            _ => {}
        }
    }
    unfinished.into_iter().map(PathBuf::from).collect()
}
