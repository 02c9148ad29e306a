//! What the service in this process is told of the subjects here.

use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use spvtrip_oracle::{FuzzTarget, Language};
use spvtrip_protocol::Artifact;
use spvtrip_store::BugDetail;
use spvtrip_web::{Options, Reproducer, Server, Toolbox};
use spvtrip_worker::libfuzzer::Target;
use spvtrip_worker::{Program, modules};
use strum::VariantArray;

use crate::{Global, reproducer};

pub(crate) fn start_server(options: &Options, global: &Global) -> Result<Server> {
    let (global, assembling) = (global.clone(), Mutex::default());
    Server::start(options, Arc::new(Configured { global, assembling }))
}

/// Every subject and fuzz target that is built in or configured now.
pub(crate) fn programs(global: &Global) -> Result<Vec<Program>> {
    let mut subjects = global.subjects()?.all();
    subjects.extend(FuzzTarget::VARIANTS.iter().map(|it| it.subject().clone()));
    let targets = global.targets()?.into_iter().map(Program::Target);
    Ok(subjects
        .into_iter()
        .map(Program::Subject)
        .chain(targets)
        .collect())
}

struct Configured {
    global: Global,
    /// Uploads take turns, since each needs a child process.
    assembling: Mutex<()>,
}

impl Configured {
    /// A subject that does not work here is left to the worker that has it, which checks too.
    fn check_passes(&self, subject: &str, passes: &[String]) -> Result<(), String> {
        let listed = || -> Result<_> {
            let (subject, mut child) =
                (self.global.subjects()?.get(subject)?, self.global.child()?);
            ensure!(subject.has_passes());
            child.try_out(&subject)?;
            Ok((child.passes(&subject)?, subject))
        };
        listed().map_or(Ok(()), |(list, subject)| list.check(&subject, passes))
    }

    fn names(&self, of_subjects: bool) -> Vec<String> {
        let programs = programs(&self.global).unwrap_or_default();
        let wanted = programs
            .iter()
            .filter(|it| matches!(it, Program::Subject(_)) == of_subjects);
        wanted.map(Program::name).collect()
    }
}

impl Toolbox for Configured {
    fn fuzz_target_of<'a>(&self, subject: &'a str) -> &'a str {
        Target::name_of(subject)
    }

    fn subjects(&self) -> Vec<String> {
        self.names(true)
    }

    fn targets(&self) -> Vec<String> {
        self.names(false)
    }

    fn reproducer(&self, bug: &BugDetail) -> Option<Reproducer> {
        reproducer::of_bug(bug, &self.global).ok()
    }

    fn check_module(
        &self,
        Artifact {
            name,
            bytes,
            rules,
            subject,
            ..
        }: &Artifact,
    ) -> Result<(), String> {
        let _turn = self.assembling.lock();
        if let Some((passes, subject)) = rules.passes.as_ref().zip(subject.as_ref()) {
            self.check_passes(subject, passes)?;
        }
        let (file, known) = (Path::new(name), self.global.subjects().ok());
        if let Some(subject) = subject.as_ref().and_then(|it| known?.get(it).ok()) {
            (self.global.check_readers(file, &[subject])).map_err(|error| format!("{error:#}"))?;
        }
        let parse = |mut child| match Language::of(file) {
            Some(_) => modules::input(file, bytes.0.clone(), rules, &mut child).map(drop),
            None => modules::parse(file, bytes.0.clone(), rules.env, &mut child).map(drop),
        };
        self.global.child().and_then(parse).map_err(|error| match modules::has_module_name(file) || Language::of(file).is_some() {
            true => format!("{name}: {error:#}"),
            false => format!("{name} is not a module ({error:#}); for an artifact of libFuzzer, name its fuzz target"),
        })
    }
}
