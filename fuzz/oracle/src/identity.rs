//! Which build of a subject there is: its version and commands, and the contents of all that it loads.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};
use std::time::SystemTime;

use regex::Regex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use xxhash_rust::xxh3::Xxh3;

use crate::{SetupError, Subject, Working};

/// The digest of a larger file is kept until the file changes.
const LARGE_BYTES: u64 = 1 << 20;

/// One build of a subject.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Build {
    /// What the subject calls its version, on one line.
    pub version: String,
    /// Differs whenever the version, the commands, their environment or what they load do.
    pub id: String,
    /// When the newest of its files was modified.
    pub modified: Option<SystemTime>,
}

impl Build {
    /// The build of a subject that has just been tried.
    pub fn of(subject: &Subject, working: &Working) -> Result<Self, SetupError> {
        let files = subject.files().into_iter().chain(working.loaded.clone());
        Self::of_files(&working.version, &subject.settings_text(), files)
    }

    /// The build that these files make up. Where they are makes no difference.
    pub fn of_files(
        version: &str,
        settings: &str,
        files: impl IntoIterator<Item = PathBuf>,
    ) -> Result<Self, SetupError> {
        let (mut digests, mut modified) = (BTreeSet::new(), None);
        for file in files {
            let read = fs::metadata(&file).and_then(|found| Ok((digest(&file, &found)?, found)));
            let (digest, metadata) = read.map_err(|error| {
                SetupError::new(format!("cannot read {}: {error}", file.display()))
            })?;
            digests.insert(digest);
            modified = modified.max(metadata.modified().ok());
        }
        let mut hash = Sha256::new().chain_update(version).chain_update(settings);
        digests.iter().for_each(|it| hash.update(it.to_le_bytes()));
        let id = hex::encode(&hash.finalize()[..6]);
        Ok(Self {
            version: match version {
                "" => format!("build {id}"),
                version => version.to_owned(),
            },
            id,
            modified,
        })
    }
}

/// Changes when a file is written or replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileStamp(u64, u64, i64, i64);

impl From<&Metadata> for FileStamp {
    fn from(file: &Metadata) -> Self {
        Self(file.ino(), file.size(), file.ctime(), file.ctime_nsec())
    }
}

/// LLVM's libraries have hundreds of megabytes, so this is a fast hash and not a cryptographic one.
fn digest(path: &Path, metadata: &Metadata) -> io::Result<u128> {
    static KNOWN: Mutex<BTreeMap<PathBuf, (FileStamp, u128)>> = Mutex::new(BTreeMap::new());
    let (stamp, known) = (metadata.into(), KNOWN.lock().unwrap().get(path).copied());
    if let Some((_, digest)) = known.filter(|(then, _)| *then == stamp) {
        return Ok(digest);
    }
    let (mut file, mut hash) = (
        BufReader::with_capacity(1 << 17, File::open(path)?),
        Xxh3::new(),
    );
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    if metadata.len() > LARGE_BYTES {
        KNOWN
            .lock()
            .unwrap()
            .insert(path.to_owned(), (stamp, hash.digest128()));
    }
    Ok(hash.digest128())
}

/// Has glibc's dynamic loader list the programs and libraries of a process and its descendants. Unlike
/// `ldd`, that sees through a wrapper script, and sees what is loaded with `dlopen`.
pub struct LoaderTrace<'a>(pub &'a Path);

impl LoaderTrace<'_> {
    /// The variables that make the loader write into the trace's folder, as `ld.so(8)` has them.
    pub fn environment(&self) -> [(String, String); 2] {
        let file = self.0.join("loaded").display().to_string();
        [("LD_DEBUG", "files".to_owned()), ("LD_DEBUG_OUTPUT", file)]
            .map(|(name, value)| (name.to_owned(), value))
    }

    /// Each program as it was named, and the path of each library.
    ///
    /// The runtimes of C and C++ are left out, or no two machines of a farm would have the same build.
    pub fn names(&self) -> BTreeSet<String> {
        static LINE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?m)^\s*\d+:\t(?:calling init|initialize program): (.+)$").unwrap()
        });
        static RUNTIME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"/(?:ld-[^/]*|lib(?:c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so[\d.]*$").unwrap()
        });
        let mut names = BTreeSet::new();
        for entry in fs::read_dir(self.0).into_iter().flatten().flatten() {
            let trace = fs::read(entry.path()).unwrap_or_default();
            let trace = String::from_utf8_lossy(&trace);
            names.extend(LINE.captures_iter(&trace).map(|found| found[1].to_owned()));
        }
        names.retain(|name| !RUNTIME.is_match(name));
        names
    }
}
