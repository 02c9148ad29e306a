//! Saves the failing module beside libFuzzer's artifact, whose bytes will mean another module to
//! the next version of the generator.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};

use spvtrip_codec::words_to_bytes;
use spvtrip_oracle::{Case, Verdict};

pub(crate) fn save(bytes: &[u8], case: &Case, verdict: &Verdict) {
    let artifact = path(
        bytes,
        env::args_os().map(|argument| argument.to_string_lossy().into_owned()),
    );
    // The `reject` target has two subjects, so the name comes from the verdict.
    let subject = verdict.signature.split(": ").next().unwrap_or_default();
    let mut rules = serde_json::json!(case.rules);
    rules["subject"] = subject.into();
    let saved = write(&format!("{artifact}.spv"), &words_to_bytes(&case.words)).and_then(|()| {
        write(
            &format!("{artifact}.json"),
            format!("{rules:#}\n").as_bytes(),
        )
    });
    match saved {
        Ok(()) => {
            eprintln!("The module is saved. To judge it again:\n");
            eprintln!(
                "\tspvtrip check {artifact}.spv --subject {subject} --target-env {}\n",
                case.rules.env
            );
        }
        Err(error) => eprintln!("cannot save the module as {artifact}.spv: {error}"),
    }
}

/// `cargo fuzz run` takes every file that is newer than its start for a failing input, and prints
/// the module that its bytes would generate. So these files get the date of the executable.
fn write(path: &str, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::create(path)?;
    file.write_all(bytes)?;
    file.set_modified(fs::metadata(env::current_exe()?)?.modified()?)
}

/// Where libFuzzer, given these arguments, will write `bytes` once the process has crashed.
fn path(bytes: &[u8], arguments: impl Iterator<Item = String>) -> String {
    let arguments: Vec<String> = arguments.collect();
    let flag = |name| {
        arguments
            .iter()
            .rev()
            .find_map(|argument| argument.strip_prefix(name))
    };
    match (flag("-exact_artifact_path="), flag("-artifact_prefix=")) {
        (Some(exact), _) => exact.to_owned(),
        (None, prefix) => format!(
            "{}crash-{}",
            prefix.unwrap_or("./"),
            sha1_smol::Sha1::from(bytes).digest()
        ),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_module_is_named_after_the_artifact() {
        let path = |flags: &[&str]| super::path(b"", flags.iter().map(ToString::to_string));
        assert_eq!(
            path(&["-artifact_prefix=a/"]),
            "a/crash-da39a3ee5e6b4b0d3255bfef95601890afd80709"
        );
        assert_eq!(
            path(&["-artifact_prefix=a/", "-exact_artifact_path=b"]),
            "b"
        );
    }
}
