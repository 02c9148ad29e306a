//! Writes a bug's files into a folder.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use spvtrip_oracle::Subject;
use spvtrip_protocol::BugId;
use spvtrip_store::{self as store, BugDetail, Store};
use spvtrip_web::export::{self, File};

use crate::known::{self, KnownBug};
use crate::{Global, reproducer};

/// A bug as a database has it.
pub(crate) struct StoredBug {
    pub detail: BugDetail,
    pub known: KnownBug,
}

pub(crate) struct Written {
    pub files: Vec<PathBuf>,
    /// Why there is no `repro.sh`.
    pub problem: Option<anyhow::Error>,
}

impl StoredBug {
    pub(crate) async fn read(store: &Store, id: BugId) -> Result<Self, store::Error> {
        let detail = store.bug(id).await?;
        let known = KnownBug::new(&detail.bug, store.variants(id).await?);
        Ok(Self { detail, known })
    }

    /// Every bug, by number.
    pub(crate) async fn read_all(store: &Store) -> Result<Vec<Self>, store::Error> {
        let mut bugs = Vec::new();
        for bug in store.all_bugs().await? {
            bugs.push(Self::read(store, bug.id).await?);
        }
        bugs.sort_by_key(|it| it.detail.bug.id);
        Ok(bugs)
    }

    /// Writes those of its files that are `wanted`.
    pub(crate) fn write(
        &self,
        folder: &Path,
        wanted: fn(&str) -> bool,
        global: &Global,
    ) -> Result<Written> {
        let (reproducer, problem) = match reproducer::of_bug(&self.detail, global) {
            Ok(reproducer) => (reproducer, None),
            Err(error) => (Default::default(), Some(error)),
        };
        let mut files = export::files(&self.detail, &reproducer);
        for (name, contents) in self.known.files()? {
            if files.iter().all(|it| it.name != name) {
                files.push(File { name, contents });
            }
        }
        fs::create_dir_all(folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let write = |file: File| {
            let path = folder.join(&file.name);
            fs::write(&path, &file.contents)
                .with_context(|| format!("cannot write {}", path.display()))?;
            if file.mode() & 0o100 != 0 {
                fs::set_permissions(&path, Permissions::from_mode(file.mode()))?;
            }
            Ok(path)
        };
        let files = files.into_iter().filter(|it| wanted(&it.name)).map(write);
        Ok(Written {
            files: files.collect::<Result<_>>()?,
            problem,
        })
    }
}

/// A folder with one folder for each bug, which is meant to be committed. Adding to it removes nothing.
pub(crate) struct Collection<'a> {
    root: &'a Path,
    present: Vec<(PathBuf, KnownBug)>,
    global: &'a Global,
}

impl<'a> Collection<'a> {
    pub(crate) fn open(root: &'a Path, global: &'a Global) -> Result<Self> {
        fs::create_dir_all(root).with_context(|| format!("cannot make {}", root.display()))?;
        let present = known::read_all(root)?;
        // Git keeps no empty folder, and must not change the ends of lines in an input.
        if fs::read_dir(root)?.next().is_none() {
            fs::write(root.join(".gitattributes"), "* -text\n")?;
        }
        Ok(Self {
            root,
            present,
            global,
        })
    }

    /// Gives the bug's folder. One that has the bug already stays as it is, so that a new build or a
    /// further finding changes no file. A regression is written anew, since its base may be another.
    pub(crate) fn add(&mut self, mut bug: StoredBug) -> Result<(PathBuf, Option<anyhow::Error>)> {
        let own = &mut bug.known;
        let has = |all: &KnownBug, it: &known::Variant| {
            all.variants.iter().any(|other| other.is_like(it))
        };
        let is_it = |(_, old): &(_, KnownBug)| {
            old.subject == own.subject && old.variants.iter().any(|it| has(own, it))
        };
        let old = self
            .present
            .iter()
            .position(is_it)
            .map(|it| self.present.remove(it));
        let folder = match old {
            None => {
                let name = own.folder_name();
                let names = (1..).map(|number| match number {
                    1 => self.root.join(&name),
                    _ => self.root.join(format!("{name}-{number}")),
                });
                (names.into_iter().find(|it| !it.exists())).expect("the numbers do not end")
            }
            Some((folder, _)) if Subject::split_name(&own.subject).is_some() => folder,
            Some((folder, old)) => {
                own.link = own.link.take().or(old.link.clone());
                let is_there = |it: &known::Variant| {
                    (old.variants.iter()).any(|other| {
                        other.is_like(it) && other.trigger.is_some() >= it.trigger.is_some()
                    })
                };
                if (own.state, &own.link) == (old.state, &old.link)
                    && own.variants.iter().all(is_there)
                {
                    return Ok((folder, None));
                }
                let lacking = Vec::from_iter(old.variants.into_iter().filter(|it| !has(own, it)));
                own.variants.extend(lacking);
                folder
            }
        };
        // The input as it was found is large, and another in every run.
        let written = bug.write(&folder, |name| !name.starts_with("original."), self.global)?;
        Ok((folder, written.problem))
    }
}
