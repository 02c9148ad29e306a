//! Which workers make up a run, and which bugs are new to it.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use spvtrip_store::Paging;

use crate::database::Database;
use crate::messages::{batch, build, column, ends_in, finding, shrunk};

#[test]
fn a_name_stays_one_run_until_a_shard_comes_again_after_its_end() {
    // Each worker's shard, and how many minutes ago it started and ended.
    for (workers, sizes) in [
        (&[(0, 600, 300), (1, 280, 10)][..], json!([2])),
        (&[(0, 600, 500), (1, 600, 10), (0, 490, 10)], json!([3])),
        (&[(0, 600, 300), (0, 299, 10), (1, 299, 10)], json!([2, 1])),
        (&[(0, 2000, 1500), (1, 500, 10)], json!([1, 1])),
        // A bundle of the first night arrives after the second.
        (
            &[(0, 2000, 1500), (0, 500, 10), (1, 2000, 1500)],
            json!([1, 2]),
        ),
    ] {
        let (db, now) = (Database::new(), Timestamp::now());
        for (id, &(shard, start, end)) in workers.iter().enumerate() {
            let mut batch = batch(&id.to_string(), 0, json!({ "build": build(1) }));
            let [start, end] =
                [start, end].map(|minutes| json!(now - Duration::from_mins(minutes)));
            (batch["worker"]["shard"], batch["worker"]["started"]) = (shard.into(), start);
            (batch["at"], batch["ending"]) = (end, "finished".into());
            db.send(&batch).unwrap();
        }
        let runs = db.get(async |store| store.runs(Paging::default()).await);
        assert_eq!(column(&runs["runs"], "workers"), sizes, "{workers:?}");
    }
}

#[test]
fn a_new_bug_that_shrinks_into_a_fixed_one_makes_that_one_news() {
    let db = Database::new();
    let mut old = batch(
        "old",
        0,
        json!({ "build": build(1), "findings": [finding("a", 50)] }),
    );
    old["worker"]["run"] = "earlier".into();
    db.send(&old).unwrap();
    db.work(1, "shrink", shrunk("a", 20, &[]));
    db.work(
        2,
        "replay",
        json!({ "replayed": { "original": ends_in("pass"), "reduced": ends_in("pass") } }),
    );
    db.report(2, &[finding("b", 50)]);
    db.work(2, "shrink", shrunk("a", 19, &[]));
    let sighting = &db.sightings()["bugs"][0];
    assert_eq!(
        (&sighting["bug"]["state"], &sighting["new"]),
        (&json!("regressed"), &json!(true))
    );
    assert_eq!(db.overview(json!({}))["latest_run"]["new_bugs"], 1);
}

#[test]
fn a_worker_that_has_ended_is_incomplete_until_all_its_batches_are_in() {
    let db = Database::new();
    let send = |sequence, ending| {
        let mut batch = batch(
            "w",
            sequence,
            json!({ "build": build(1), "verdicts": { "pass": 1 } }),
        );
        batch["ending"] = ending;
        db.send(&batch).unwrap();
        let overview = db.overview(json!({}));
        json!([
            overview["latest_run"]["health"],
            overview["latest_run"]["troubled"],
            overview["troubled_count"]
        ])
    };
    assert_eq!(send(1, json!("finished")), json!(["incomplete", 1, 1]));
    assert_eq!(send(0, json!(null)), json!(["finished", 0, 0]));
}
