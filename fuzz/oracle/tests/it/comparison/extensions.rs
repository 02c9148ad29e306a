//! Changes to what the KHR and EXT extensions declare are told, and harmless trips are not.

use spvtrip_oracle::Keeps::{Behaviour, Structure};
use spvtrip_oracle::{Settings, Subjects, VerdictKind, case_of, judge};
use spvtrip_smith::{Config, Feature};

use super::{assert_harmless, assert_told};

const MESH: &str = include_str!("mesh.spvasm");
const TILE: &str = include_str!("tile.spvasm");

#[test]
#[rustfmt::skip]
fn a_changed_mode_or_qualifier_is_told_at_both_levels() {
    for (sample, edit, sentence) in [
        (MESH, ("OpDecorate %faces PerPrimitiveEXT", ""), "the output at location 1 lost PerPrimitiveEXT"),
        (MESH, ("OutputTrianglesEXT", "OutputLinesEXT"), "lost OutputTrianglesEXT"),
        (MESH, ("OutputPrimitivesEXT 2", "OutputPrimitivesEXT 4"), "changed from 2 to 4"),
        (MESH, ("OpExecutionMode %main DenormPreserve 32", ""), "lost DenormPreserve 32"),
        (MESH, ("FPFastMathDefault %float %one", "FPFastMathDefault %float %three"), "changed from float32 1 to float32 3"),
        (TILE, ("PixelInterlockOrderedEXT", "PixelInterlockUnorderedEXT"), "lost PixelInterlockOrderedEXT"),
    ] {
        assert_told(sample, &[Structure, Behaviour], edit, sentence);
    }
}

#[test]
#[rustfmt::skip]
fn a_changed_interface_is_told_in_the_terms_of_a_client_api() {
    for (sample, edit, sentence) in [
        (MESH, ("%faces Location 1", "%faces Location 2"), "the output at location 2 is new"),
        (MESH, ("Binding 3", "Binding 4"), "the buffer at set 0, binding 3 is gone"),
        (MESH, ("1 Offset 4", "1 Offset 8"), "what was at byte 4 is now at byte 8"),
        (MESH, ("OpTypeStruct %float %uint", "OpTypeStruct %float"), "the task payload changed from (float32, int32) to (float32)"),
        (TILE, ("%attachment Location 1", "%attachment Location 2"), "the colour attachment at location 2 is new"),
    ] {
        assert_told(sample, &[Behaviour], edit, sentence);
    }
}

#[test]
fn a_typed_buffer_may_stand_for_an_untyped_one() {
    let pointers = "%to_block = OpTypePointer StorageBuffer %block\n\
                    %untyped = OpTypePointer StorageBuffer %uint";
    let edits = [
        ("%untyped = OpTypeUntypedPointerKHR StorageBuffer", pointers),
        (
            "OpUntypedVariableKHR %untyped StorageBuffer %block",
            "OpVariable %to_block StorageBuffer",
        ),
        (
            "OpUntypedAccessChainKHR %untyped %block",
            "OpAccessChain %untyped",
        ),
    ];
    assert_harmless(MESH, Behaviour, &edits);
}

#[test]
fn every_extension_survives_a_trip_that_changes_nothing() {
    let is_extension = |it: &Feature| (Feature::MeshShaders..=Feature::AmdExtensions).contains(it);
    for name in ["codec", "spirv-asm"] {
        let subject = Subjects::default().get(name).unwrap();
        for feature in Feature::ALL.iter().copied().filter(is_extension) {
            let config = Config::exactly(spvtrip_smith::Profile::Any, feature.into());
            for seed in 0..8 {
                let generated = config.from_seed(seed);
                let verdict = judge(
                    &subject,
                    &case_of(&generated),
                    &Settings::default(),
                    &mut |_| {},
                )
                .unwrap();
                assert_eq!(
                    verdict.kind,
                    VerdictKind::Pass,
                    "{name}: {verdict:?}\n{generated:?}"
                );
            }
        }
    }
}
