//! What a worker offers to do. A task goes only to a worker that understands all of it, since one
//! that passed over a field would judge another case, and might report its bug as fixed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use spvtrip_verdict::StatedRules;
use strum::VariantArray;
use utoipa::ToSchema;

use crate::{Build, Format};

/// What a worker can do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Offer {
    /// Who asks, for people to read.
    pub worker: String,
    /// The subjects that work there, a user's own fuzz targets included.
    pub builds: Vec<Build>,
    /// The fuzz targets whose artifacts it can replay.
    #[serde(default)]
    pub targets: Vec<String>,
    /// The kinds of task, the formats of input and the fields of a case that it understands. The
    /// default is those of release 0.1.0.
    #[serde(default = "first_abilities")]
    pub abilities: Vec<String>,
    /// The id in its batches, if it sends any.
    #[serde(default)]
    pub id: Option<String>,
    /// The subjects that a module goes to if its upload names none. A worker that lists them also
    /// looks for a new build before it judges an upload, as release 0.1.0 did not.
    #[serde(default)]
    pub subjects: Option<Vec<String>>,
    /// Why each of the other subjects that it is set up for does not work, by name.
    #[serde(default)]
    pub broken: BTreeMap<String, String>,
    /// The subjects on which it has spent enough time placing generated findings for now.
    #[serde(default)]
    pub no_placing: Vec<String>,
    /// It has spent enough time on shrinking, placing and diagnosing for now.
    #[serde(default)]
    pub no_shrinking: bool,
    /// It takes only tasks that can open or reopen a bug, or that such a task waits for.
    #[serde(default)]
    pub only_deciding: bool,
}

impl Offer {
    /// [`Self::subjects`], or for a worker of release 0.1.0 those that it would have chosen.
    pub fn module_subjects(&self) -> Vec<&str> {
        if let Some(subjects) = &self.subjects {
            return subjects.iter().map(String::as_str).collect();
        }
        let takes_modules = |build: &&Build| {
            let name = build.subject.trim_start_matches("fuzz-");
            let is_target = build.version == format!("build {}", build.fingerprint)
                && self.targets.iter().any(|target| target == name);
            !is_target && !["codec-decode", "linked-spirv-val"].contains(&name)
        };
        self.builds
            .iter()
            .filter(takes_modules)
            .map(|it| &*it.subject)
            .collect()
    }
}

/// The kinds of task.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    VariantArray,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum TaskKind {
    /// Judge an upload.
    Artifact,
    /// Make a bug's input small.
    Shrink,
    /// Run a bug's inputs on a build.
    Replay,
    /// Find the bug that a provisional finding belongs to.
    Place,
    /// Find the cures of a bug that was shrunk without that.
    Diagnose,
}

/// The [`Offer::abilities`] of this version. They follow from the types, so a new kind, format or
/// field is among them with no change here.
pub fn abilities() -> Vec<String> {
    let kinds = TaskKind::VARIANTS.iter().map(ToString::to_string);
    let formats = Format::VARIANTS.iter().map(ToString::to_string);
    let fields = field_names(&json!(StatedRules::default()));
    kinds.chain(formats).chain(fields).collect()
}

fn field_names(value: &Value) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten();
    let with_inner =
        |(name, inner): (&String, _)| [vec![name.clone()], field_names(inner)].concat();
    fields.flat_map(with_inner).collect()
}

fn first_abilities() -> Vec<String> {
    let names = "artifact shrink replay place module bytes env options broken relax_block_layout \
        uniform_buffer_standard_layout scalar_block_layout skip_block_layout";
    names.split(' ').map(String::from).collect()
}
