//! The spool: a folder in which batches wait until the service has acknowledged them. What is left
//! in it is a bundle for `spvtrip submit`, or for the next worker that uses the folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use spvtrip_protocol::Batch;

const SUFFIX: &str = ".batch.json";
/// Release 0.1.0 gave a batch this name when anything refused it, a proxy included.
const REFUSED_SUFFIX: &str = ".batch.json.refused";
/// A batch that is being written. Its writer holds a lock on it.
const PARTIAL_SUFFIX: &str = ".batch.partial";

pub struct Spool {
    folder: PathBuf,
}

impl Spool {
    /// A spool whose folder is made when it is first needed.
    pub fn at(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
        }
    }

    /// Makes the folder, and removes what writers that were killed have left in it.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder)
            .with_context(|| format!("cannot make the spool {}", folder.display()))?;
        let spool = Self::at(folder);
        for file in spool
            .files()?
            .iter()
            .filter(|file| ends_with(file, PARTIAL_SUFFIX))
        {
            if File::open(file).is_ok_and(|partial| partial.try_lock().is_ok()) {
                spool.remove(file)?;
            }
        }
        Ok(spool)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Stores a batch whole or not at all, whenever the process or the machine dies.
    pub fn put(&self, batch: &Batch) -> Result<()> {
        let name = format!("{}-{:08}{SUFFIX}", batch.worker.id, batch.sequence);
        let write = || -> io::Result<()> {
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::Builder::new()
                .suffix(PARTIAL_SUFFIX)
                .tempfile_in(&self.folder)?;
            // Where the file system has no locks, nobody takes the file for abandoned either.
            let _ = file.as_file().try_lock();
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

    fn files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for entry in unless_gone(fs::read_dir(&self.folder))?
            .into_iter()
            .flatten()
        {
            files.push(entry?.path());
        }
        Ok(files)
    }

    /// The batches' files, each worker's in order.
    pub fn waiting(&self) -> Result<Vec<PathBuf>> {
        let mut files = self
            .files()
            .with_context(|| format!("cannot read the spool {}", self.folder.display()))?;
        files.retain(|file| is_batch(file));
        files.sort();
        Ok(files)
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

fn ends_with(file: &Path, suffix: &str) -> bool {
    file.as_os_str()
        .as_encoded_bytes()
        .ends_with(suffix.as_bytes())
}

pub fn is_batch(file: &Path) -> bool {
    ends_with(file, SUFFIX) || ends_with(file, REFUSED_SUFFIX)
}

/// The batch in a file, or `None` if another worker has delivered it meanwhile.
pub fn read(file: &Path) -> Result<Option<Batch>> {
    let bytes = unless_gone(fs::read(file))?;
    let parse =
        |bytes: Vec<u8>| serde_json::from_slice(&bytes).context("not a batch of a worker's");
    let mut batch = bytes.map(parse).transpose()?;
    batch.iter_mut().for_each(Batch::fit);
    Ok(batch)
}

fn unless_gone<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}
