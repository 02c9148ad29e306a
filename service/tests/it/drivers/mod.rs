//! The subjects `vulkan` and `opencl`, on real drivers.

mod planted;

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use spvtrip_smith::Profile;

use crate::program::{Folder, Ran};

const MESA_22: &str = "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json";

/// A file of a package that `.ci/install-tools` has put into a prefix of its own.
fn installed(path: &str) -> PathBuf {
    let root =
        std::env::var_os("SPVTRIP_DRIVERS").expect("SPVTRIP_DRIVERS names the drivers' folder");
    let path = PathBuf::from(root).join(path);
    assert!(path.exists(), "{path:?} is missing");
    path
}

fn on_mesa_22(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command(arguments);
    command.env("VK_DRIVER_FILES", MESA_22);
    command
}

fn on_mesa_26(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.command(arguments);
    command.env(
        "VK_DRIVER_FILES",
        installed("mesa/share/vulkan/icd.d/lvp_icd.x86_64.json"),
    );
    command
}

/// Fills `modules` with this many of each runnable profile for shaders.
fn generate_shaders(folder: &Folder, count: u32, options: &str) {
    for profile in Profile::Vulkan.runnable() {
        let arguments = format!(
            "gen --profile {profile} --seed 1 --count {count} -o modules/{profile} {options}"
        );
        folder.run(&arguments).exits(0);
    }
}

/// How many modules gave the interpreter's values, and the answers for those that did not.
fn agreement(check: &mut Command) -> (usize, Vec<Value>) {
    let answers = Ran::of(check).json_lines().into_iter();
    let (wrong, others): (Vec<_>, Vec<_>) = answers.partition(|it| it["verdict"] == "wrong-result");
    let is_compared = |it: &&Value| it["values"]["compared"].as_u64() > Some(0);
    (others.iter().filter(is_compared).count(), wrong)
}

#[test]
fn a_machine_without_a_driver_is_told_what_to_install() {
    let folder = Folder::new();
    for (subject, package) in [("vulkan", "mesa-vulkan-drivers"), ("opencl", "pocl-cpu")] {
        let mut check = folder.command(&format!(
            "check --subject {subject} cases/execution/store-seven.spvasm"
        ));
        check
            .env("VK_DRIVER_FILES", "none.json")
            .env("OPENCL_DYLIB_PATH", "./none.so");
        Ran::of(&mut check).exits(2).warns(package);
    }
}

#[test]
#[ignore = "needs lavapipe"]
fn a_device_is_chosen_by_name_and_its_driver_is_the_build() {
    let folder = Folder::new();
    let subjects = |name| Ran::of(&mut on_mesa_22(&folder, &format!("subjects {name}")));
    subjects("vulkan@llvmpipe").exits(0).prints("Mesa 22.3");
    subjects("vulkan@radeon").prints("the devices are 0: llvmpipe");
}

#[test]
#[ignore = "needs lavapipe of Mesa 22 and 26"]
fn the_known_faults_of_mesa_22_are_found_and_mesa_26_passes() {
    let (folder, check) = (
        Folder::new(),
        "check --json --subject vulkan cases/drivers/mesa-22",
    );
    let answers = Ran::of(&mut on_mesa_22(&folder, check))
        .exits(1)
        .json_lines();
    for answer in &answers {
        assert!(
            answer["verdict"] == "wrong-result" || answer["verdict"] == "rejects-valid",
            "{answer}"
        );
    }
    let later = Ran::of(&mut on_mesa_26(&folder, check))
        .exits(0)
        .json_lines();
    assert!(
        later.iter().all(|it| it["verdict"] == "pass") && later.len() == answers.len(),
        "{later:?}"
    );
}

#[test]
#[ignore = "needs lavapipe of Mesa 26 and Vulkan's validation layer"]
fn mesa_26_agrees_with_the_interpreter_and_the_validation_layer_has_no_complaint() {
    let folder = Folder::new();
    // The layer's own optimizer hangs on some decoration groups, and breaks some constants and line markers.
    let options = "--disable spelling,spec-ops,shader-debug-info";
    generate_shaders(&folder, 40, options);
    folder
        .run(&format!(
            "gen --profile vulkan --seed 1 --count 200 -o modules/vulkan {options}"
        ))
        .exits(0);
    let mut check = on_mesa_26(&folder, "check --json -j 1 --subject vulkan modules");
    check.env(
        "VK_LAYER_PATH",
        installed("layer/share/vulkan/explicit_layer.d"),
    );
    check.env("LD_LIBRARY_PATH", installed("layer/lib"));
    check
        .env("VK_LAYER_LOG_FILENAME", folder.path("layer.log"))
        .env("XDG_CACHE_HOME", folder.path(""));
    check.envs([
        ("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"),
        ("VK_LAYER_DEBUG_ACTION", "VK_DBG_LAYER_ACTION_LOG_MSG"),
        ("VK_LAYER_REPORT_FLAGS", "error,info"),
        ("VK_LAYER_VALIDATE_SYNC", "1"),
    ]);
    // Each new child opens the log afresh, which would empty a plain file.
    let pipe = folder.path("layer.log");
    Ran::of(folder.program("mkfifo").arg(&pipe)).exits(0);
    let held_open = File::options().read(true).write(true).open(&pipe).unwrap();
    let reader = File::open(&pipe).unwrap();
    let log = std::thread::spawn(|| std::io::read_to_string(reader).unwrap());
    let (agreed, wrong) = agreement(&mut check);
    drop(held_open);
    assert!(
        agreed >= 220 && wrong.is_empty(),
        "{agreed} agree, and not {wrong:?}"
    );
    let log = log.join().unwrap();
    assert!(
        log.contains("Validation Layer Active") && !log.contains("Validation Error"),
        "{log}"
    );
}

#[test]
#[ignore = "needs PoCL"]
fn pocl_mostly_agrees_with_the_interpreter_and_its_known_faults_are_found() {
    let folder = Folder::new();
    folder.run("gen --profile runnable-kernel --enable old-versions --disable value-decorations --size 200 --seed 1 --count 30 -o modules").exits(0);
    let check = |modules| {
        let mut check = folder.command(&format!("check --json --subject opencl {modules}"));
        agreement(check.env("OCL_ICD_VENDORS", installed("pocl/etc/OpenCL/vendors")))
    };
    assert_eq!(check("cases/drivers/pocl-7").1.len(), 2);
    // Those faults, and others of its translator, are in about one of ten kernels that it builds.
    let (agreed, wrong) = check("modules");
    assert!(
        agreed >= 12 && 4 * wrong.len() <= agreed,
        "{agreed} agree, and not {wrong:?}"
    );
}
