//! The bodies of the fuzz targets that test our own code, on seeded bytes.

use spvtrip_codec::{disassemble, words_to_bytes};
use spvtrip_oracle::{FuzzTarget, VerdictKind};
use spvtrip_smith::Config;

use crate::cases::{all_in, is_too_new};

fn assert_passes(target: FuzzTarget, bytes: &[u8]) {
    let (case, verdict) = target.judge(bytes, &mut |_| {}).unwrap().unwrap();
    let is_unjudged = verdict.kind == VerdictKind::Unjudged && target != FuzzTarget::Validate;
    assert!(
        verdict.kind == VerdictKind::Pass || is_unjudged && is_too_new(&case),
        "{target}: {}\n{}",
        verdict.log,
        disassemble(&case.words)
    );
    assert_eq!(target.case(bytes), Some(case));
}

#[test]
fn generated_modules_pass_the_targets_of_our_own_code() {
    for target in [
        FuzzTarget::Roundtrip,
        FuzzTarget::Validate,
        FuzzTarget::Reject,
    ] {
        assert_passes(target, &[]);
        for seed in 0..100 {
            assert_passes(target, &Config::default().bytes_of_seed(seed));
        }
    }
}

#[test]
fn damaged_modules_pass_the_decode_target() {
    let mut random = fastrand::Rng::with_seed(1);
    for (_, case) in all_in("valid") {
        let whole = words_to_bytes(&case.words);
        assert_passes(FuzzTarget::Mutate, &whole);
        for _ in 0..50 {
            let mut bytes = whole.clone();
            bytes[random.usize(..whole.len())] = random.u8(..);
            assert_passes(FuzzTarget::Decode, &bytes);
            assert_passes(FuzzTarget::Decode, &whole[..random.usize(..whole.len())]);
        }
    }
}
