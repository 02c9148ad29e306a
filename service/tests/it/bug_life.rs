//! What becomes of submitted files, and of a bug when its subject's build changes.

use spvtrip_oracle::FuzzTarget;

use crate::program::{Folder, PANICS_ON_BOOM, module_naming};
use crate::waiting::eventually;

#[test]
fn a_bug_is_opened_fixed_and_regressed_by_swapping_the_build() {
    let folder = Folder::new();
    folder.write("boom.spvasm", module_naming("boom"));
    let service = folder.listen("serve --jobs 0");
    let submit = format!(
        "submit boom.spvasm --subject tool --server {} --wait 0",
        service.url
    );
    folder.run(&submit).exits(0).prints("waits to be replayed");

    let state_after = |line: &str, day, builds: usize| {
        folder.install(line, day);
        let _worker = folder.spawn(&format!(
            "worker --server {} --subject tool --jobs 1",
            service.url
        ));
        eventually("the bug is reduced, and replayed on this build", || {
            folder.bugs().pop()?;
            let bug = service.get("bugs/1");
            let is_settled = bug["tasks"][0].is_null() && bug["builds"].as_array()?.len() == builds;
            is_settled.then(|| bug["state"].clone())
        })
    };
    assert_eq!(state_after(PANICS_ON_BOOM, 2, 1), "open");
    // No generator makes this module, and still a rebuild that has the fault keeps the bug open.
    assert_eq!(
        state_after(&format!("# rebuilt\n{PANICS_ON_BOOM}"), 3, 2),
        "open"
    );
    assert_eq!(state_after(":", 4, 3), "fixed");
    assert_eq!(
        state_after(&format!("# older\n{PANICS_ON_BOOM}"), 1, 4),
        "fixed"
    );
    assert_eq!(
        state_after(&format!("# newer\n{PANICS_ON_BOOM}"), 5, 5),
        "regressed"
    );
    assert_eq!(folder.bugs().len(), 1);
}

#[test]
fn an_artifact_is_filed_under_the_bug_that_its_module_has() {
    let folder = Folder::new();
    let service = folder.listen("serve");
    let submit = |path: &str| {
        folder.run(&format!(
            "submit {path} --server {} --wait 10m",
            service.url
        ))
    };
    submit("cases/faults/centroid-input.spvasm --subject naga")
        .exits(0)
        .prints("naga: changed (bug 1)");

    // These bytes stand for the simplest module now, so only the saved one can fail.
    let artifact = "artifacts/naga/crash-da39a3ee5e6b4b0d3255bfef95601890afd80709";
    folder.write(artifact, "");
    folder
        .run(&format!(
            "roundtrip cases/faults/centroid-input.spvasm -o {artifact}.spv"
        ))
        .exits(0);
    let ran = submit("artifacts").exits(0).prints("naga: changed (bug 1)");
    assert_eq!(ran.stdout.lines().count(), 1, "{ran:?}");
    submit("artifacts").exits(0);
    assert_eq!(folder.bugs()[0]["count"], 2);

    // A timeout leaves no module, and is replayed from its bytes.
    let bytes = FuzzTarget::Roundtrip.subject().generator().bytes_of_seed(1);
    folder.write("artifacts/roundtrip/timeout-0123", bytes);
    submit("artifacts/roundtrip").exits(0).prints("codec: pass");

    folder.write("junk.spv", "junk");
    submit("junk.spv").exits(2).warns("junk.spv: word 0");
    eventually("the bug is reduced", || {
        folder.bugs()[0]["instructions"].as_i64()
    });
}
