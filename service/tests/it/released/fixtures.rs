//! The files of each release, in `tests/released`, and copies of them to work on.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tempfile::TempDir;

use crate::program::Ran;
use crate::service::{Service, spvtrip};

/// Each release has a folder, named after its commit.
pub(super) const RELEASES: [Release; 1] = [Release("63b6cff")];

#[derive(Clone, Copy)]
pub(super) struct Release(&'static str);

impl Release {
    pub(super) fn path(self, name: &str) -> PathBuf {
        let releases = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released");
        releases.join(self.0).join(name)
    }

    pub(super) fn json(self, name: &str) -> Value {
        let path = self.path(name);
        let text = fs::read(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        serde_json::from_slice(&text).unwrap()
    }

    /// The number of the bug that is in the database for this purpose.
    #[track_caller]
    pub(super) fn bug(self, name: &str) -> u32 {
        serde_json::from_value(self.json("names.json")["bugs"][name].take()).expect(name)
    }

    /// What the release answered to `GET /bugs/{id}`.
    #[track_caller]
    pub(super) fn detail(self, name: &str) -> Value {
        self.json("answers/routes.json")[format!("/bugs/{}", self.bug(name))].take()
    }

    /// A new folder with a copy of one file, or of the files in one folder.
    pub(super) fn copy(self, name: &str) -> TempDir {
        let (source, folder) = (self.path(name), TempDir::new().unwrap());
        let files = if source.is_dir() {
            files_in(&source)
        } else {
            vec![source]
        };
        for file in files {
            fs::copy(&file, folder.path().join(file.file_name().unwrap())).unwrap();
        }
        folder
    }

    /// A service on a new copy of the database.
    pub(super) fn serve(self, options: &[&str]) -> Service {
        Service::in_folder(self.copy("spvtrip.db"), &[&TIMELESS, options].concat())
    }
}

/// With these options, neither the fixtures' age nor a slow machine changes an answer.
pub(super) const TIMELESS: [&str; 4] = ["--keep", "100years", "--lease", "1h"];

pub(super) fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// Runs the program in a folder, with arguments that are split as a shell would.
pub(super) fn run(folder: &TempDir, arguments: &str) -> Ran {
    Ran::of(spvtrip(folder.path()).args(shlex::split(arguments).unwrap()))
}
