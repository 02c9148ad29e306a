//! This process's scratch files and the programs that it starts, none of which outlasts it.
//!
//! A process that is killed cleans up nothing. So all scratch folders are under one root, and a
//! [`janitor`] process removes that, and ends the programs, when its socket to this process closes.
//! If the janitor is killed too, the next spvtrip to start removes the root.

pub mod janitor;

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{self, Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, OnceLock};
use std::{env, process};

use anyhow::{Context, Result};
use spvtrip_oracle::SECRET_VARIABLES;
use tempfile::TempDir;

const PREFIX: &str = "spvtrip-";
/// The file in a root that is locked for as long as its process lives.
const OWNER: &str = "spvtrip-owner.lock";

static WORKSPACE: OnceLock<Workspace> = OnceLock::new();

struct Workspace {
    root: PathBuf,
    janitor: UnixStream,
    _owner: File,
}

impl Workspace {
    fn get() -> Result<&'static Self> {
        static OPENING: Mutex<()> = Mutex::new(());
        let _alone = OPENING.lock().unwrap();
        if let Some(workspace) = WORKSPACE.get() {
            return Ok(workspace);
        }
        let parent = path::absolute(env::temp_dir())?;
        remove_abandoned(&parent);
        let cannot = || format!("cannot make a scratch folder in {}", parent.display());
        let workspace = Self::open(&parent).with_context(cannot)?;
        Ok(WORKSPACE.get_or_init(|| workspace))
    }

    fn open(parent: &Path) -> io::Result<Self> {
        let root = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(parent)?;
        // The file has its name only once it is locked, or another process would take it for abandoned.
        let owner = tempfile::NamedTempFile::new_in(&root)?;
        owner.as_file().lock()?;
        let owner = owner.persist(root.path().join(OWNER))?;
        let janitor = janitor::start(root.path())?;
        Ok(Self {
            root: root.keep(),
            janitor,
            _owner: owner,
        })
    }
}

fn remove_abandoned(parent: &Path) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        let is_ours = |found: fs::Metadata| {
            found.is_dir() && found.uid() == rustix::process::geteuid().as_raw()
        };
        if entry
            .file_name()
            .as_encoded_bytes()
            .starts_with(PREFIX.as_bytes())
            && entry.metadata().is_ok_and(is_ours)
            && File::open(entry.path().join(OWNER)).is_ok_and(|owner| owner.try_lock().is_ok())
        {
            janitor::clean(&entry.path(), &[]);
        }
    }
}

/// A new folder, which is removed when it is dropped or this process ends.
pub fn scratch() -> Result<TempDir> {
    let root = &Workspace::get()?.root;
    // Many machines empty their temporary folder now and then. This fails as long as the root is there.
    let _ = DirBuilder::new().mode(0o700).create(root);
    TempDir::new_in(root)
        .with_context(|| format!("cannot make a scratch folder in {}", root.display()))
}

/// While this lasts, the janitor knows of a program.
pub(crate) struct Watched {
    janitor: &'static UnixStream,
    key: u32,
}

/// Has the program of `command`, which must lead a process group or a session, and all of that, ended
/// when this process ends.
pub(crate) fn watch(command: &mut Command) -> Result<Watched> {
    static KEYS: AtomicU32 = AtomicU32::new(0);
    let (janitor, key) = (
        &Workspace::get()?.janitor,
        KEYS.fetch_add(1, Ordering::Relaxed),
    );
    let socket = janitor.as_raw_fd();
    // SAFETY: this only makes system calls, so it is safe between fork and exec. The program tells
    // the janitor itself, so that it never runs unknown.
    unsafe {
        command.pre_exec(move || {
            janitor::tell(socket, key, process::id());
            Ok(())
        })
    };
    Ok(Watched { janitor, key })
}

impl Drop for Watched {
    fn drop(&mut self) {
        janitor::tell(self.janitor.as_raw_fd(), self.key, 0);
    }
}

/// Cleans up, and waits until that is done. This is a process's last act.
pub fn close() {
    if let Some(Workspace { root, janitor, .. }) = WORKSPACE.get() {
        let _ = janitor.shutdown(Shutdown::Write);
        let _ = (&*janitor).read_to_end(&mut Vec::new());
        // The janitor may have been killed.
        let _ = fs::remove_dir_all(root);
    }
}

/// A command that runs this program again, without its secrets. It stays the running build even
/// after an upgrade has replaced the file.
pub(crate) fn own_program() -> Command {
    let mut command = Command::new("/proc/self/exe");
    for name in SECRET_VARIABLES {
        command.env_remove(name);
    }
    command
}
