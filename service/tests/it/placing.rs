//! Findings with a provisional signature: a common bug hides no rare one, and each ends in a bug.

use std::fs;

use rustix::process::Signal;

use crate::program::{Folder, module_naming, root};
use crate::waiting::eventually;

/// A subject's line that has two faults behind one signal: on `OpIAdd`, and on `OpBitCount`.
pub(crate) const DIES_ON_SUMS_AND_BIT_COUNTS: &str =
    r#"od -An -v -tx4 "$1" | grep -q -e 00050080 -e 000400cd && kill -SEGV $$"#;

/// A module with `OpBitCount` and no `OpIAdd`.
pub(crate) fn bit_counting() -> String {
    module_naming("rare").replace("OpIAdd %int %one %one", "OpBitCount %int %one")
}

#[test]
fn four_wrong_results_of_a_user_s_modules_are_four_bugs() {
    let folder = Folder::new();
    for number in [1, 16, 18, 20] {
        let module = fs::read(root().join(format!("cases/found/naga/{number}.spvasm"))).unwrap();
        folder.write(&format!("corpus/{number}.spvasm"), module);
    }
    let run = folder.listen("run --subject naga --corpus corpus --only names --seed 1");
    eventually("all have been reported", || {
        (run.sum("workers", "findings") >= 4).then_some(())
    });
    run.finish_tasks();
    assert_eq!(
        run.list("bugs?verdict=wrong-result").len(),
        4,
        "{:#?}",
        run.list("bugs")
    );
}

#[test]
fn the_last_of_a_hundred_modules_of_a_user_s_is_not_hidden_by_the_others() {
    let folder = Folder::new();
    folder.subjects(&[("tool", DIES_ON_SUMS_AND_BIT_COUNTS)]);
    (0..99).for_each(|index| {
        folder.write(
            &format!("corpus/a{index}.spvasm"),
            module_naming(&format!("a{index}")),
        )
    });
    folder.write("corpus/z.spvasm", bit_counting());
    let service = folder.listen("serve");
    let worker = folder.spawn(&format!(
        "worker --server {} --subject tool --corpus corpus --only names -j 1",
        service.url
    ));
    eventually("all have been reported", || {
        (service.sum("workers", "findings") >= 100).then_some(())
    });
    worker.stop(Signal::TERM).exits(0);
    service.finish_tasks();
    let bugs = service.list("bugs?q=OpBitCount");
    assert_eq!(bugs.len(), 1, "{:#?}", service.list("bugs"));
    assert_eq!(
        service.sum("bugs", "count"),
        service.sum("workers", "findings")
    );
}

#[test]
fn generated_findings_of_a_common_bug_are_counted_there_and_a_rare_one_is_found() {
    let folder = Folder::new();
    folder.subjects(&[("tool", DIES_ON_SUMS_AND_BIT_COUNTS)]);
    let run = folder.listen("run --subject tool --only bit-fields --size 60 --seed 1 -j 1");
    eventually("both are found, and many findings", || {
        let has = |feature: &str| !run.list(&format!("bugs?q={feature}")).is_empty();
        (has("OpIAdd") && has("OpBitCount") && run.sum("workers", "findings") > 300).then_some(())
    });
    run.stop(Signal::TERM).exits(0);
    let service = folder.listen("serve");
    service.finish_tasks();
    assert_eq!(
        service.sum("bugs", "count"),
        service.sum("workers", "findings")
    );
}
