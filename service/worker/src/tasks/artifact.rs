//! Artifacts: turns a file that a fuzz target left, or a module, into verdicts.

use std::path::Path;

use anyhow::{Context, Result};
use spvtrip_oracle::{Case, FuzzTarget, Verdict};
use spvtrip_protocol::{Artifact, Build, Input};

use crate::child::{Child, fitted};
use crate::confirm::Confirmed;
use crate::modules;
use crate::stop::Stop;
use crate::subjects::{LocalSubjects, Program, Tested};

/// What one program did with an artifact.
pub(crate) struct Replayed<'a> {
    pub tested: &'a Tested,
    pub build: Build,
    pub input: Input,
    pub verdict: Verdict,
    /// A failure of the first run that never happened again.
    pub unconfirmed: Option<Verdict>,
}

/// Who runs an input again if it fails.
#[derive(Clone, Copy)]
pub(crate) enum Confirming {
    Here,
    Later,
}

/// Replays an artifact as a module wherever it stands for one, so that it has the signature that the
/// same failure has in `run`, and as bytes otherwise.
pub(crate) fn replay<'a>(
    artifact: &Artifact,
    local: &'a LocalSubjects,
    child: &mut Child,
    stop: &Stop,
    confirming: Confirming,
) -> Result<Replayed<'a>> {
    let run = |tested: &'a Tested, input: Input, child: &mut Child| -> Result<_> {
        let input = match tested.subject() {
            Some(subject) => fitted(subject, input),
            None => input,
        };
        let (
            build,
            Confirmed {
                verdict,
                unconfirmed,
            },
        ) = match confirming {
            Confirming::Here => tested.judge(child, &input, stop)?,
            Confirming::Later => tested
                .run_on_build(child, &input, tested.timeout(&input), stop)
                .map(|(build, verdict)| (build, verdict.into()))?,
        };
        Ok(Replayed {
            tested,
            build,
            input,
            verdict,
            unconfirmed,
        })
    };
    let Some(name) = &artifact.target else {
        let (name, bytes) = (Path::new(&artifact.name), artifact.bytes.0.clone());
        let input = modules::input(name, bytes, &artifact.rules, child)?;
        let subject = artifact
            .subject
            .as_deref()
            .context("the task names no subject")?;
        return run(local.get(subject)?, input, child);
    };

    let binary = local.target(name);
    let own = match binary.map(|tested| &tested.program) {
        Some(Program::Target(target)) => target.own,
        _ => name.parse().ok(),
    };
    let as_module = match module_of(artifact, own) {
        Some((subject, case)) if binary.is_none() || local.get(subject).is_ok() => {
            Some(run(local.get(subject)?, Input::Module(case), child)?)
        }
        _ => None,
    };
    match (as_module, binary) {
        (Some(replayed), _) if replayed.verdict.is_finding() => Ok(replayed),
        (_, Some(binary)) => run(binary, Input::Bytes(artifact.bytes.clone()), child),
        (as_module, None) => as_module
            .with_context(|| format!("the fuzz target {name:?} is not in the configuration")),
    }
}

/// The saved module where there is one, since the bytes mean something else to a later generator.
fn module_of(artifact: &Artifact, own: Option<FuzzTarget>) -> Option<(&str, Case)> {
    let subject = artifact
        .needed_subject()
        .or(own.map(|own| own.subject().name()))?;
    let made = own.and_then(|own| own.case(&artifact.bytes.0));
    let Some(saved) = &artifact.module else {
        return Some((subject, made?));
    };
    let words = spvtrip_codec::stream::native_order(saved.words()).into_owned();
    // An upload of the `.spv` file alone says nothing of the environment, but the bytes may.
    let made = made.filter(|made| artifact.rules.env.is_none() && made.words == words);
    Some((subject, made.unwrap_or_else(|| artifact.rules.case(words))))
}
