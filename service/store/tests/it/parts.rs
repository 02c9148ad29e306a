//! Each entry of a batch counts once, in whichever parts it arrives.

use serde_json::json;
use spvtrip_protocol::{Batch, Part};
use spvtrip_store::Paging;

use crate::database::{Database, Refusal, execute, parse};
use crate::messages::{batch, build, column, finding};

fn example(sequence: u32) -> Batch {
    let findings = [finding("a", 20), finding("b", 20), finding("a", 30)];
    let repeats = [
        json!({ "signature": "a", "count": 10 }),
        json!({ "signature": "b", "count": 100 }),
    ];
    let tally = |minor| json!({ "build": build(minor), "verdicts": { "pass": 7 }, "findings": findings, "repeats": repeats });
    let mut batch = batch("w", sequence, tally(1));
    batch["tallies"] = json!([tally(1), tally(2)]);
    parse(&batch)
}

#[test]
fn overlapping_parts_and_the_whole_in_any_order_count_as_the_whole_does() {
    let (db, mut dice) = (Database::new(), fastrand::Rng::with_seed(1));
    for batch in (0..30).rev().map(example) {
        let (total, cut) = (batch.entries(), dice.u32(1..batch.entries()));
        let mut ranges = vec![Some(0..cut), Some(cut..total)];
        for start in [(); 3].map(|()| dice.u32(..total)) {
            ranges.push(dice.bool().then(|| start..dice.u32(start + 1..=total)));
        }
        dice.shuffle(&mut ranges);
        for range in ranges {
            db.get(async |store| match range {
                Some(range) => store.report_part(&batch.part(range)).await.map(drop),
                None => store.report(&batch).await.map(drop),
            });
        }
    }
    assert_eq!(db.bugs("count"), json!([30 * 24, 30 * 202]));
    assert_eq!(
        column(
            &db.get(async |store| store.workers(Paging::default()).await),
            "executions"
        ),
        json!([30 * 14])
    );
    assert!(
        execute(
            &db.path(),
            "SELECT 'left' FROM batch_entries UNION SELECT 'left' FROM early_batches"
        )
        .is_empty()
    );
}

#[test]
fn a_part_must_lie_within_its_batch() {
    let db = Database::new();
    for (first, total) in [(10, 11), (u32::MAX, 11), (1, u32::MAX)] {
        let part = Part {
            first,
            total,
            ..example(0).part(1..4)
        };
        db.ask(async |store| store.report_part(&part).await.map(drop))
            .refuses("among its batch's");
    }
}
