//! The codec's three laws, on the project's cases and on other projects' real modules.

use std::fs;

use spvtrip_codec::{Spelling, deserialize, serialize_as, verify_words, words_from_bytes};
use spvtrip_oracle::{Case, Settings, Validator, Validity, VerdictKind, judge};

use crate::cases::{all_in, corpus, named, verdict};

const LIBCLC: &str = "/usr/lib/clc/spirv64-mesa3d-.spv";

/// `codec` checks the laws, and `codec-decode` that the words come back through the stream.
fn assert_laws(name: &str, case: &Case, settings: &Settings) {
    for subject in ["codec", "codec-decode"] {
        let verdict = judge(&named(subject), case, settings, &mut |_| {}).unwrap();
        assert_eq!(verdict.kind, VerdictKind::Pass, "{name}: {}", verdict.log);
    }
    let module = deserialize(&case.words).unwrap();
    for seed in 0..4 {
        let mut spelling = Spelling::from_seed(seed);
        spelling.swap_bytes = seed == 3;
        let words = serialize_as(&module, &spelling);
        assert!(
            deserialize(&words).as_ref() == Ok(&module),
            "{name} is read back otherwise in {spelling:?}"
        );
        if seed == 0 {
            let verdict = judge(
                &named("codec"),
                &case.with_words(words),
                settings,
                &mut |_| {},
            )
            .unwrap();
            assert_eq!(
                verdict.kind,
                VerdictKind::Pass,
                "{name} in {spelling:?}: {}",
                verdict.log
            );
        }
    }
}

#[test]
fn every_valid_case_obeys_the_laws() {
    for (name, case) in all_in("valid").into_iter().chain(all_in("faults")) {
        assert_laws(&name, &case, &Settings::default());
    }
}

#[test]
fn every_invalid_case_is_refused_by_both_validators_and_left_unjudged() {
    for (name, case) in all_in("invalid") {
        assert!(
            matches!(
                Validator::Linked.validate(&case).unwrap(),
                Validity::Invalid(_)
            ),
            "{name}"
        );
        assert!(!verify_words(&case.words).is_empty(), "{name}");
        assert_eq!(
            verdict(&named("codec"), &case).kind,
            VerdictKind::Unjudged,
            "{name}"
        );
        assert_eq!(
            verdict(&named("codec-decode"), &case).kind,
            VerdictKind::Pass,
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs the corpus in SPVTRIP_CORPUS, and spirv-val 2026.2 or later"]
fn every_corpus_file_obeys_the_laws() {
    let (mut files, mut too_new) = (0, 0);
    for (file, case) in corpus() {
        let mut settings = Settings::default();
        if matches!(
            Validator::Linked.validate(&case).unwrap(),
            Validity::TooNew(_)
        ) {
            settings.validator = Validator::Installed("spirv-val".into());
            too_new += 1;
        }
        assert_laws(&file, &case, &settings);
        files += 1;
    }
    println!("{files} files, of which {too_new} are newer than the linked validator");
    assert_eq!(files, 572);
}

#[test]
#[ignore = "needs Debian's libclc-15"]
fn libclc_obeys_the_laws() {
    let words = words_from_bytes(&fs::read(LIBCLC).expect(LIBCLC)).unwrap();
    assert_laws(LIBCLC, &Case::new(words), &Settings::default());
}
