//! A fuzz target's corpus: a folder for libFuzzer, kept in step with the service's copy.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;
use spvtrip_protocol::{
    Blob, CorpusChange, GATHERED_BYTES, MAX_BATCH_ENTRIES, Service, ServiceError,
};
use tempfile::TempDir;

use crate::workspace;

/// Larger inputs slow every worker down, and stay where they were found.
const LARGEST_SHARED: usize = 1 << 20;

pub(crate) struct Corpus {
    target: String,
    folder: TempDir,
    shared: Mutex<Shared>,
}

/// What the service is known to have.
#[derive(Default)]
struct Shared {
    cursor: i64,
    digests: HashSet<String>,
    /// libFuzzer names its files by SHA-1, and the service its inputs by SHA-256.
    files: HashSet<OsString>,
}

impl Corpus {
    pub(crate) fn new(target: &str) -> Result<Self> {
        Ok(Self {
            target: target.to_owned(),
            folder: workspace::scratch()?,
            shared: Mutex::default(),
        })
    }

    pub(crate) fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn add(&self, input: &Blob) -> Result<()> {
        Ok(fs::write(self.folder().join(input.digest()), &input.0)?)
    }

    /// Takes out an input that fails, or libFuzzer would meet it again at each start.
    /// Says whether it was there.
    pub(crate) fn drop_input(&self, input: &Blob, artifact_name: &str) -> bool {
        let sha1 = artifact_name.rsplit('-').next().unwrap_or_default();
        let removed =
            [&*input.digest(), sha1].map(|name| fs::remove_file(self.folder().join(name)));
        removed.iter().any(Result::is_ok)
    }

    /// Takes out the inputs that fail once libFuzzer has cut them to its `-max_len`.
    pub(crate) fn drop_starting_with(&self, start: &Blob) -> Result<()> {
        for (name, input) in inputs(self.folder(), |_| !start.0.is_empty())? {
            if input.0.starts_with(&start.0) {
                let _ = fs::remove_file(self.folder().join(name));
            }
        }
        Ok(())
    }

    /// Fetches what other workers have added, and sends what libFuzzer has added here.
    pub(crate) fn exchange(&self, service: &dyn Service) -> Result<()> {
        let shared = &mut *self.shared.lock().unwrap();
        let mut fetched = Vec::new();
        let pulled = pull(service, &self.target, &mut shared.cursor, |input| {
            if shared.digests.insert(input.digest()) {
                shared.files.insert(input.digest().into());
                fetched.push(self.add(&input));
            }
        });
        fetched.into_iter().collect::<Result<()>>()?;
        pulled?;

        let mut unsent = inputs(self.folder(), |name| !shared.files.contains(name))?
            .into_iter()
            .peekable();
        while unsent.peek().is_some() {
            let (mut names, mut add, mut bytes) = (Vec::new(), Vec::new(), 0);
            while add.len() < MAX_BATCH_ENTRIES
                && let Some((name, input)) = unsent
                    .next_if(|(_, input)| bytes == 0 || bytes + input.0.len() <= GATHERED_BYTES)
            {
                names.push(name);
                if input.0.len() <= LARGEST_SHARED {
                    bytes += input.0.len();
                    add.push(input);
                }
            }
            let change = CorpusChange {
                target: self.target.clone(),
                add,
                remove: Vec::new(),
            };
            match service.change_corpus(&change) {
                // What a proxy will not let through stays here, and does not hold up the rest.
                Err(ServiceError::TooLarge(cause)) => {
                    tracing::warn!("cannot share all of the corpus: {cause}")
                }
                sent => {
                    sent?;
                    shared.digests.extend(change.add.iter().map(Blob::digest));
                }
            }
            shared.files.extend(names);
        }
        Ok(())
    }

    /// The digests of the inputs that the service has.
    pub(crate) fn shared_digests(&self) -> HashSet<String> {
        self.shared.lock().unwrap().digests.clone()
    }

    /// Removes those of `candidates` that are not in the folder `kept`, here and in the service.
    pub(crate) fn prune(
        &self,
        service: &dyn Service,
        mut candidates: HashSet<String>,
        kept: &Path,
    ) -> Result<()> {
        let kept = inputs(kept, |_| true)?;
        // A build with no coverage feedback keeps nothing, which says nothing about the corpus.
        if kept.is_empty() {
            return Ok(());
        }
        kept.iter()
            .for_each(|(_, input)| _ = candidates.remove(&input.digest()));
        let surplus: Vec<_> = candidates.into_iter().collect();
        for remove in surplus.chunks(MAX_BATCH_ENTRIES) {
            service.change_corpus(&CorpusChange {
                target: self.target.clone(),
                add: Vec::new(),
                remove: remove.to_vec(),
            })?;
            remove
                .iter()
                .for_each(|digest| _ = fs::remove_file(self.folder().join(digest)));
        }
        Ok(())
    }
}

/// Gives `each` the inputs that were added after `cursor`, and moves it on.
pub(crate) fn pull(
    service: &dyn Service,
    target: &str,
    cursor: &mut i64,
    mut each: impl FnMut(Blob),
) -> Result<(), ServiceError> {
    loop {
        let page = service.corpus(target, *cursor)?;
        page.inputs.into_iter().for_each(&mut each);
        *cursor = page.cursor;
        if !page.more {
            return Ok(());
        }
    }
}

fn inputs(folder: &Path, wanted: impl Fn(&OsString) -> bool) -> Result<Vec<(OsString, Blob)>> {
    let mut inputs = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        // libFuzzer deletes an input when it finds a shorter one with the same coverage.
        if wanted(&name)
            && let Ok(bytes) = fs::read(folder.join(&name))
        {
            inputs.push((name, Blob(bytes)));
        }
    }
    Ok(inputs)
}
