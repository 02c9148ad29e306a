//! Passes over the instruction stream, which leave every other word as it is. They serve a module
//! that has no IR, or whose bug is in its spelling.

use std::ops::Range;

use rustc_hash::FxHashMap;
use spvtrip_codec::Id;
use spvtrip_codec::spec::Op;
use spvtrip_codec::stream::{Decoder, HEADER_WORDS, instructions};

use crate::schedule::Tolerance;
use crate::search::{Chunks, Search, Stopped, fingerprint};

struct Item<'w> {
    op: Op,
    words: &'w [u32],
    id: Option<Id>,
    /// The ids that it uses, each with its position among the words.
    uses: Vec<(usize, Id)>,
}

/// Finds runs of instructions to delete.
type Find = fn(&[Item<'_>]) -> Vec<Range<usize>>;

pub(crate) fn improve(
    search: &mut Search<'_, u32>,
    tolerance: &Tolerance,
) -> Result<bool, Stopped> {
    let passes: [(_, Find); 4] = [
        ("stream: functions", functions),
        ("stream: function bodies", bodies),
        ("stream: regions", regions),
        ("stream: instructions", ordinary),
    ];
    let mut improved = false;
    for (name, find) in passes {
        improved |= run(search, tolerance, name, find, Chunks::Halving)?;
    }
    Ok(improved || delete_singly(search, tolerance)?)
}

/// Deletes any one instruction and nothing else. When this fails, none can be deleted.
pub(crate) fn delete_singly(
    search: &mut Search<'_, u32>,
    tolerance: &Tolerance,
) -> Result<bool, Stopped> {
    let each: Find = |items| (0..items.len()).rev().map(|at| at..at + 1).collect();
    run(
        search,
        tolerance,
        "single instructions",
        each,
        Chunks::Single,
    )
}

fn functions(items: &[Item<'_>]) -> Vec<Range<usize>> {
    let ends = positions(items, Op::FunctionEnd);
    positions(items, Op::Function)
        .zip(ends)
        .map(|(start, end)| start..end + 1)
        .collect()
}

/// Everything between a function's first label and its last terminator.
fn bodies(items: &[Item<'_>]) -> Vec<Range<usize>> {
    let body = |function: Range<usize>| {
        let label = function.clone().find(|&at| items[at].op == Op::Label)?;
        Some(label + 1..function.end - 2)
    };
    functions(items).into_iter().filter_map(body).collect()
}

/// Everything from a merge declaration or a plain branch up to the label that it names.
fn regions(items: &[Item<'_>]) -> Vec<Range<usize>> {
    let labels: FxHashMap<_, _> = positions(items, Op::Label)
        .map(|at| (items[at].id, at))
        .collect();
    let starts = [Op::SelectionMerge, Op::LoopMerge, Op::Branch]
        .into_iter()
        .flat_map(|op| positions(items, op));
    let region = |start: usize| Some(start..labels.get(&Some(items[start].uses.first()?.1))? + 1);
    starts.filter_map(region).collect()
}

/// Each instruction that no function needs for its shape, users first.
fn ordinary(items: &[Item<'_>]) -> Vec<Range<usize>> {
    let shapes = |op: Op| {
        op.is_terminator()
            || matches!(
                op,
                Op::Function | Op::FunctionEnd | Op::Label | Op::MemoryModel
            )
    };
    (0..items.len())
        .rev()
        .filter(|&at| !shapes(items[at].op))
        .map(|at| at..at + 1)
        .collect()
}

fn positions(items: &[Item<'_>], op: Op) -> impl Iterator<Item = usize> {
    (0..items.len()).filter(move |&at| items[at].op == op)
}

fn run(
    search: &mut Search<'_, u32>,
    tolerance: &Tolerance,
    name: &'static str,
    find: Find,
    chunks: Chunks,
) -> Result<bool, Stopped> {
    search.complete(|search| {
        let words = search.best().to_vec();
        let items = split(&words);
        let mut users: FxHashMap<Id, Vec<usize>> = FxHashMap::default();
        if chunks == Chunks::Halving {
            for (at, item) in items.iter().enumerate() {
                let needed = item.uses.iter().take(listed_from(item.op));
                needed.for_each(|&(_, id)| users.entry(id).or_default().push(at));
            }
        }
        let mut runs = find(&items);
        runs.retain(|run| !run.is_empty());
        let keys: Vec<_> = runs
            .iter()
            .map(|run| fingerprint(items[run.start].words))
            .collect();
        search.apply(name, chunks, &keys, words.len(), |chosen, &to_beat| {
            let mut gone = vec![false; items.len()];
            let mut pending: Vec<_> = chosen
                .iter()
                .flat_map(|&index| runs[index].clone())
                .collect();
            while let Some(at) = pending.pop() {
                if !std::mem::replace(&mut gone[at], true) {
                    pending.extend(
                        items[at]
                            .id
                            .and_then(|id| users.get(&id))
                            .into_iter()
                            .flatten(),
                    );
                }
            }
            let candidate = join(&words[..HEADER_WORDS], &items, &gone);
            let length = candidate.len();
            (length < to_beat && tolerance.allows(&candidate)).then_some((candidate, length))
        })
    })
}

/// After how many of an instruction's ids a list starts, which can lose any of its entries.
fn listed_from(op: Op) -> usize {
    match op {
        Op::EntryPoint | Op::GroupDecorate => 1,
        _ => usize::MAX,
    }
}

fn split(words: &[u32]) -> Vec<Item<'_>> {
    let mut decoder = Decoder::new(words);
    let items = instructions(words).map(|raw| {
        let mut item = Item {
            op: raw.op(),
            words: raw.words,
            id: None,
            uses: Vec::new(),
        };
        if let Ok(decoded) = decoder.decode(raw) {
            let operands = (raw.words.len() - decoded.operands.len()..).zip(decoded.operands);
            item.id = decoded.id;
            item.uses.extend(decoded.ty.map(|ty| (1, ty)));
            item.uses
                .extend(operands.filter_map(|(at, operand)| Some((at, operand.id()?))));
        }
        item
    });
    items.collect()
}

fn join(header: &[u32], items: &[Item<'_>], gone: &[bool]) -> Vec<u32> {
    let defined = items
        .iter()
        .zip(gone)
        .filter_map(|(item, &gone)| Some((item.id?, gone)));
    let defined: FxHashMap<_, _> = defined.collect();
    let mut words = header.to_vec();
    for (item, _) in items.iter().zip(gone).filter(|(_, gone)| !**gone) {
        let start = words.len();
        words.extend(item.words);
        let listed = item.uses.iter().skip(listed_from(item.op)).rev();
        for (at, _) in listed.filter(|(_, id)| defined.get(id) == Some(&true)) {
            words.remove(start + at);
            words[start] -= 1 << 16;
        }
    }
    words
}
