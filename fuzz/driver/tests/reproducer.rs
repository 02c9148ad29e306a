//! The C program that shows a fault of an OpenCL driver.

use std::path::PathBuf;
use std::process::Command;

use spvtrip_driver::{Api, Job};
use spvtrip_interp::{Byte, Inputs, interface, run};
use spvtrip_smith::{Config, Feature, Profile};

#[test]
#[ignore = "needs PoCL, and OpenCL's loader and headers"]
fn the_program_passes_on_a_right_driver_and_fails_on_one_wrong_byte() {
    let drivers =
        PathBuf::from(std::env::var_os("SPVTRIP_DRIVERS").expect("SPVTRIP_DRIVERS is set"));
    let generated =
        Config::exactly(Profile::RunnableKernel, Feature::OldVersions.into()).from_seed(1);
    let (words, module) = (generated.words(), &generated.module);
    let (entry, mut inputs) = (&module.entry_points[0], Inputs::default());
    for (slot, layout) in interface(module, entry).unwrap().slots {
        inputs.buffers.insert(slot, vec![1; layout.size]);
    }
    let (job, mut expected) = (
        Job::new(&words, module, entry).unwrap(),
        run(module, entry, &inputs).unwrap(),
    );
    let folder = tempfile::tempdir().unwrap();
    for status in [0, 1] {
        let program = Api::OpenCl.reproducer(&job, Some((&inputs, &expected)), "a title */ \\");
        std::fs::write(folder.path().join("test.c"), program.unwrap()).unwrap();
        let mut shell = Command::new("sh");
        shell
            .args(["-c", "cc -Wall -Werror test.c -lOpenCL -o test && ./test"])
            .current_dir(&folder);
        shell.env("OCL_ICD_VENDORS", drivers.join("pocl/etc/OpenCL/vendors"));
        let ran = shell.env("POCL_KERNEL_CACHE", "0").output().unwrap();
        assert_eq!(ran.status.code(), Some(status), "{ran:?}");
        let first = &mut expected.buffers.values_mut().next().unwrap()[0];
        let Byte::Known(byte) = first else {
            panic!("{first:?}")
        };
        *byte ^= 1;
    }
}
