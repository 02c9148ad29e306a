//! The folders of a gate's findings, and the commands that reproduce them.

use std::path::Path;

use anyhow::{Context, Result};
use spvtrip_oracle::Subject;
use spvtrip_protocol::{Build, Finding, Shrunk};
use spvtrip_store::{self as store, Access, Store};

use super::review::WrittenCase;
use crate::Global;
use crate::bug_folder::{Collection, StoredBug};
use crate::terminal::counted;

/// Makes its folder only when there is something to put in.
pub(crate) struct Cases<'a> {
    root: Option<&'a Path>,
    collection: Option<Collection<'a>>,
    global: &'a Global,
}

impl<'a> Cases<'a> {
    pub(crate) fn new(root: Option<&'a Path>, global: &'a Global) -> Self {
        Self {
            root,
            collection: None,
            global,
        }
    }

    pub(crate) fn add(&mut self, bug: StoredBug) -> Result<Option<WrittenCase>> {
        let Some(root) = self.root else {
            return Ok(None);
        };
        let collection = match &mut self.collection {
            Some(open) => open,
            empty => empty.insert(Collection::open(root, self.global)?),
        };
        let (subject, input) = (
            bug.known.subject.clone(),
            bug.known.variants[0].input.clone(),
        );
        let (folder, problem) = collection.add(bug)?;
        problem.map_or(Ok(()), Err)?;

        // A name that starts with `-` would not be taken for a file.
        let path = |name: &str| match folder.join(name).display().to_string() {
            path if path.starts_with('-') => format!("./{path}"),
            path => path,
        };
        let mut commands = vec![shlex::try_quote(&path("repro.sh"))?.into_owned()];
        if input.rules().is_some() {
            let file = path(&input.format().file_name("reduced"));
            let mut words = vec!["spvtrip", "check", &file];
            words.extend(match Subject::split_name(&subject) {
                Some((base, own)) => vec!["--subject", own, "--base", base],
                None => vec!["--subject", &subject],
            });
            let options = self.global.as_arguments();
            commands.push(shlex::try_join(
                words.into_iter().chain(options.iter().map(|it| &**it)),
            )?);
        }
        let (length, unit) = input.length();
        Ok(Some(WrittenCase {
            folder,
            size: counted(length as u64, unit),
            commands,
        }))
    }

    /// As [`Self::add`], for the variants of a cause that is in no database.
    pub(crate) fn add_unfiled(
        &mut self,
        build: &Build,
        variants: &[(Finding, Option<&Shrunk>)],
    ) -> Result<Option<WrittenCase>> {
        if self.root.is_none() {
            return Ok(None);
        }
        let file_all = async |store: &Store| {
            for (finding, shrunk) in variants {
                store.adopt(build, finding, *shrunk).await?;
            }
            StoredBug::read_all(store).await
        };
        let scratch = spvtrip_worker::workspace::scratch()?;
        let bugs = store::block_on(&scratch.path().join("db"), Access::Create, file_all)?;
        let written: Result<Vec<_>> = bugs.into_iter().map(|it| self.add(it)).collect();
        written?
            .into_iter()
            .next()
            .context("a finding opened no bug")
    }
}
