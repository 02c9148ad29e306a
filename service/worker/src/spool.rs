//! The spool: a folder in which batches wait until the service has acknowledged them. What is left
//! in it is a bundle for `spvtrip submit`, or for the next worker that uses the folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use spvtrip_protocol::Batch;
use tempfile::NamedTempFile;

const SUFFIX: &str = ".batch.json";

pub struct Spool {
    folder: PathBuf,
}

impl Spool {
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the spool {}", folder.display()))?;
        Ok(Self {
            folder: folder.to_owned(),
        })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Stores a batch whole or not at all, whenever the process or the machine dies.
    pub fn put(&self, batch: &Batch) -> Result<()> {
        let name = format!("{}-{:08}{SUFFIX}", batch.worker.id, batch.sequence);
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = NamedTempFile::new_in(&self.folder)?;
            file.write_all(&serde_json::to_vec(batch)?)?;
            file.as_file().sync_all()?;
            file.persist(self.folder.join(&name))?;
            File::open(&self.folder)?.sync_all()
        };
        // Another worker removes a shared folder that it finds empty, hence the second attempt.
        write()
            .or_else(|_| write())
            .with_context(|| format!("cannot write to the spool {}", self.folder.display()))
    }

    /// The batches' files, each worker's in order.
    pub fn waiting(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in unless_gone(fs::read_dir(&self.folder))?
            .into_iter()
            .flatten()
        {
            files.push(entry?.path());
        }
        files.retain(|file| is_batch(file));
        files.sort();
        Ok(files)
    }

    /// Keeps a batch that the service will never take, but out of the way.
    pub fn set_aside(&self, file: &Path) -> Result<PathBuf> {
        let aside = file.with_added_extension("refused");
        unless_gone(fs::rename(file, &aside))?;
        Ok(aside)
    }

    pub fn remove(&self, file: &Path) -> Result<()> {
        Ok(unless_gone(fs::remove_file(file)).map(drop)?)
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        // This fails, as it should, unless the folder is empty.
        let _ = fs::remove_dir(&self.folder);
    }
}

pub fn is_batch(file: &Path) -> bool {
    file.as_os_str()
        .as_encoded_bytes()
        .ends_with(SUFFIX.as_bytes())
}

/// The batch in a file, or `None` if another worker has delivered it meanwhile.
pub fn read(file: &Path) -> Result<Option<Batch>> {
    let bytes = unless_gone(fs::read(file))?;
    bytes
        .map(|bytes| serde_json::from_slice(&bytes).context("not a batch of a worker's"))
        .transpose()
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
