//! Takes uploads, and refuses at once those that no worker could ever judge.

use std::collections::BTreeSet;
use std::sync::Arc;

use spvtrip_protocol::{Artifact, ArtifactStatus};
use spvtrip_store::{Error, KnownName};

use crate::{App, Toolbox};

/// Queues all of the files, or none.
pub(crate) async fn submit(
    app: &Arc<App>,
    uploads: Vec<Artifact>,
) -> Result<Vec<ArtifactStatus>, Error> {
    let (known, toolbox) = (app.store.known_names().await?, app.toolbox.clone());
    let checking = tokio::task::spawn_blocking(move || {
        let names = Names::new(&*toolbox, &known);
        let check = |upload: &Artifact| {
            names.check(upload)?;
            upload
                .target
                .as_ref()
                .map_or_else(|| toolbox.check_module(upload), |_| Ok(()))
        };
        uploads.iter().try_for_each(check).map(|()| uploads)
    });
    let uploads = checking.await.expect("checking an upload does not panic");
    app.store.submit(&uploads.map_err(Error::Invalid)?).await
}

/// The names that mean something here or to any worker so far.
struct Names {
    subjects: BTreeSet<String>,
    /// The fuzz targets that have a binary.
    binaries: BTreeSet<String>,
    all: BTreeSet<String>,
    /// Until a worker has been heard from, any name may be one of the first worker's.
    has_heard: bool,
}

impl Names {
    fn new(toolbox: &dyn Toolbox, known: &[KnownName]) -> Self {
        let those = |which: fn(&KnownName) -> bool, own: Vec<String>| -> BTreeSet<_> {
            known
                .iter()
                .filter(|it| which(it))
                .map(|it| it.name.clone())
                .chain(own)
                .collect()
        };
        let (subjects, targets) = (toolbox.subjects(), toolbox.targets());
        Self {
            subjects: those(|it| it.is_subject && it.takes_modules, subjects.clone()),
            binaries: those(|it| it.is_subject && !it.takes_modules, targets.clone()),
            all: those(|_| true, [subjects, targets].concat()),
            has_heard: !known.is_empty(),
        }
    }

    /// The known name that an unknown one is most likely a slip for.
    fn meant<'a>(known: &'a BTreeSet<String>, name: &str) -> Option<&'a String> {
        let distance = |other: &&String| {
            strsim::damerau_levenshtein(&other.to_lowercase(), &name.to_lowercase())
        };
        known
            .iter()
            .filter(|other| distance(other) <= 1 + name.len() / 10)
            .min_by_key(distance)
    }

    fn check(&self, upload: &Artifact) -> Result<(), String> {
        const ADVICE: &str = "If the name is right, first add it to the service's configuration, or start a worker that has it";
        if let Some(target) = &upload.target {
            if upload.foreign && !self.binaries.contains(target) {
                return Err(format!(
                    "the only fuzz target {target:?} that is known is spvtrip's own. {ADVICE}"
                ));
            }
            // A target that is merely unknown is often one that only a later worker has.
            if let Some(meant) =
                Self::meant(&self.all, target).filter(|_| !self.all.contains(target))
            {
                return Err(format!(
                    "there is no fuzz target {target:?}; did you mean {meant}? {ADVICE}"
                ));
            }
            if upload.foreign || upload.module.is_none() {
                return Ok(());
            }
        }
        let Some(subject) = upload
            .needed_subject()
            .filter(|it| !self.subjects.contains(*it))
        else {
            return Ok(());
        };
        let meant = Self::meant(&self.subjects, subject);
        if !self.has_heard && meant.is_none() && !self.all.contains(subject) {
            return Ok(());
        }
        let hint = meant
            .map(|meant| format!("did you mean {meant}? "))
            .unwrap_or_default();
        let known = Vec::from_iter(self.subjects.iter().map(String::as_str)).join(", ");
        Err(format!(
            "there is no subject {subject:?} that takes modules; {hint}known are {known}. {ADVICE}"
        ))
    }
}
