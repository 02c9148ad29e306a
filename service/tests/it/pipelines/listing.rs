//! Which passes a program has, and subjects that extend a preset.

use serde_json::{Value, json};

use super::{add_and_multiply, with_optimizer};
use crate::program::Folder;

/// Takes the passes of its help, and one that the help leaves out.
const SPIRV_OPT: &str = r#"case $1 in
  --version) echo "Mine 7"; exit ;;
  --help) printf '  -O\n\t\tccp\n\t\tbrand-new\n  --ccp\n  --brand-new\n  --needs=<n>\n  --skip-validation\n'; exit ;;
esac
for argument; do
  case $argument in
    -O | --ccp | --brand-new | --code-sink | --skip-validation | --target-env=* | -o) ;;
    -*) echo "error: Unknown flag '$argument'" >&2; exit 1 ;;
    *) input=$output output=$argument ;;
  esac
done
case " $* " in *" -O "* | *" --brand-new "*) grep -q boom "$input" && kill -SEGV $$ ;; esac
case " $* " in *" --ccp "*) grep -q boom "$input" && { echo "not yet implemented" >&2; exit 1; } ;; esac
cp "$input" "$output""#;

fn row(folder: &Folder, subject: &str) -> Value {
    let ran = folder
        .run_with_bin(&format!("subjects --json {subject}"))
        .exits(0);
    let rows: Vec<Value> = serde_json::from_str(&ran.stdout).unwrap();
    rows.into_iter().find(|row| row["name"] == subject).unwrap()
}

#[test]
fn the_installed_optimizer_is_asked_for_its_passes_and_recipes() {
    let folder = Folder::new();
    folder.script("bin/spirv-opt", SPIRV_OPT);
    folder.assemble("in.spv", &add_and_multiply());
    let passes = row(&folder, "installed-spirv-opt")["passes"].take();
    assert_eq!(passes, json!(["-O", "--ccp", "--code-sink", "--brand-new"]));
    assert_eq!(
        folder.blame("in.spv --subject installed-spirv-opt"),
        "crash --brand-new"
    );
}

#[test]
fn a_preset_runs_ones_own_build_and_keeps_its_wordings() {
    for table in [
        r#"programs = { spirv-opt = "build/spirv-opt" }"#,
        r#"steps = [["build/spirv-opt", "{passes}", "{in}", "-o", "{out}"]]"#,
    ] {
        let folder = Folder::new();
        folder.script("build/spirv-opt", SPIRV_OPT);
        folder.assemble("in.spv", &add_and_multiply());
        folder.write(
            "spvtrip.toml",
            format!("[subjects.mine]\nextends = \"installed-spirv-opt\"\n{table}"),
        );
        assert_eq!(
            folder.blame("in.spv --subject mine --passes=--ccp"),
            "unsupported",
            "{table}"
        );
        assert_eq!(
            folder.blame("in.spv --subject mine"),
            "crash --brand-new",
            "{table}"
        );
    }
}

#[test]
fn a_pass_that_the_program_does_not_know_is_an_error_with_its_line_before_any_work() {
    let folder = with_optimizer("passes = [\n  \"--noop\",\n  \"--nope\",\n  \"--lower\",\n]");
    for command in [
        "check in.spv",
        "reduce in.spv -o out.spv",
        "run --time 1s --listen 127.0.0.1:0",
    ] {
        let ran = folder.run(&format!("{command} --subject tool")).exits(2);
        ran.warns(
            "spvtrip.toml, line 6: tool does not know the pass --nope: no such option: --nope",
        );
    }
}
