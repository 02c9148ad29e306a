//! What a worker is told about a task that it has leased.

use spvtrip_protocol::{Artifact, Build, Diagnose, Replay, Shrink, Suspect, Task, TaskKind};

use crate::error::present;
use crate::sql::Json;
use crate::tables::tasks::StoredTask;
use crate::tables::{findings, signatures};
use crate::{Db, Result};

/// Runs of each input. A bug that fails every other time is closed by chance once in 64 replays,
/// and then regresses; once it is known to be flaky, it gets enough runs to rule that out.
const RUNS: u32 = 3;
const FLAKY_RUNS: u32 = 20;

/// `build` is the offered one that the task needs, if it needs any.
pub(super) async fn describe(db: &mut Db, task: StoredTask, build: Option<Build>) -> Result<Task> {
    Ok(match task.kind {
        TaskKind::Artifact => {
            let sql = "SELECT * FROM artifacts WHERE id = ?";
            let artifact: Artifact = one!(db, sql, task.artifact)?;
            Task::Artifact(Artifact {
                subject: task.subject,
                ..artifact
            })
        }
        TaskKind::Shrink | TaskKind::Place => {
            Task::Shrink(shrink(db, task, present(build)?).await?)
        }
        TaskKind::Diagnose => Task::Diagnose(Diagnose {
            build: present(build)?,
            signature: signatures::get(db, present(task.signature)?).await?.text,
            input: findings::input(db, present(task.finding)?).await?,
        }),
        TaskKind::Replay => Task::Replay(replay(db, task, present(build)?).await?.into()),
    })
}

async fn shrink(db: &mut Db, task: StoredTask, build: Build) -> Result<Shrink> {
    let signature = signatures::get(db, present(task.signature)?).await?;
    let input = match task.best {
        Some(best) => best,
        None => findings::input(db, present(task.finding)?).await?,
    };
    let sql = r#"SELECT id, features AS "trigger" FROM signatures
        WHERE subject = ? AND text = ? AND features IS NOT NULL AND ? = 'place'
        AND (provisional OR variant = 'plain' OR variant LIKE '{"cured"%') ORDER BY count DESC, id"#;
    let all: Vec<Suspect> = all!(db, sql, signature.subject, signature.text, task.kind)?;
    let (found_on, mut suspects) = (
        findings::source(db, present(task.finding)?).await?.build,
        Vec::new(),
    );
    for suspect in all {
        // Behind a text that names a cause, a finding reopens the bug whose cure it has.
        let is_gone = signature.provisional
            && signatures::get(db, suspect.id)
                .await?
                .is_gone_from(&found_on);
        suspects.extend((!is_gone).then_some(suspect));
    }
    Ok(Shrink {
        suspects,
        build,
        bug: signature.bug.filter(|_| task.kind == TaskKind::Shrink),
        signature: signature.text,
        input,
    })
}

async fn replay(db: &mut Db, task: StoredTask, build: Build) -> Result<Replay> {
    let signature = signatures::get(db, present(task.signature)?).await?;
    // Shrinking may replace the inputs during the lease, and the result must not be taken for theirs.
    let sql = "UPDATE tasks SET inputs = ? WHERE id = ?";
    let inputs = [signature.original, signature.reduced];
    execute!(db, sql, Json(inputs), task.id)?;
    Ok(Replay {
        build,
        bug: present(signature.bug)?,
        original: findings::input(db, present(signature.original)?).await?,
        reduced: match signature.reduced {
            Some(id) => Some(findings::input(db, id).await?),
            None => None,
        },
        runs: signature.flaky.map_or(RUNS, |_| FLAKY_RUNS),
        signature: signature.text,
    })
}
