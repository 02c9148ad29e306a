//! The bugs that each run opened or reopened. A bug that has been merged away is no longer among them.

use spvtrip_protocol::{BugId, BuildId, RunId, SignatureId};

use crate::{Db, Result};

/// Credits a run with opening or reopening a signature's bug.
pub(crate) async fn credit(
    db: &mut Db,
    run: RunId,
    signature: SignatureId,
    bug: BugId,
) -> Result<()> {
    let sql = "INSERT INTO sightings VALUES (?, ?, 0, TRUE) ON CONFLICT DO UPDATE SET new = TRUE";
    execute!(db, sql, run, signature)?;
    add(db, run, bug).await
}

async fn add(db: &mut Db, run: RunId, bug: BugId) -> Result<()> {
    if execute!(db, "INSERT OR IGNORE INTO news VALUES (?, ?)", bug, run)? == 1 {
        execute!(
            db,
            "UPDATE runs SET new_bugs = new_bugs + 1 WHERE id = ?",
            run
        )?;
    }
    Ok(())
}

/// Makes `heir` news to the runs to which `bug` was, if they hit one of the heir's signatures.
pub(crate) async fn pass_on(db: &mut Db, bug: BugId, heir: BugId) -> Result<()> {
    let sql = "SELECT run FROM news WHERE bug = ?1 AND EXISTS (
            SELECT 1 FROM signatures s CROSS JOIN sightings seen ON (seen.run, signature) = (news.run, s.id)
            WHERE s.bug = ?2 AND seen.count > 0)";
    for run in all!(db, sql, bug, heir)? {
        add(db, run, heir).await?;
    }
    Ok(())
}

/// Changes the counts of the runs to which a bug is news, as it is merged away or comes back.
pub(crate) async fn recount(db: &mut Db, bug: BugId, change: i64) -> Result<()> {
    let sql =
        "UPDATE runs SET new_bugs = new_bugs + ? WHERE id IN (SELECT run FROM news WHERE bug = ?)";
    execute!(db, sql, change, bug)?;
    Ok(())
}

/// Keeps what a replay opened or reopened for the next run that has the build.
pub(crate) async fn leave_unclaimed(
    db: &mut Db,
    build: BuildId,
    signature: SignatureId,
) -> Result<()> {
    execute!(
        db,
        "INSERT OR IGNORE INTO unclaimed_news VALUES (?, ?)",
        build,
        signature
    )?;
    Ok(())
}

pub(crate) async fn claim(db: &mut Db, run: RunId, build: BuildId) -> Result<()> {
    let sql = "SELECT s.id, bug FROM unclaimed_news JOIN signatures s ON s.id = signature
        JOIN bugs ON bugs.id = bug WHERE build = ? AND state IN ('open', 'regressed')";
    for (signature, bug) in all!(db, sql, build)? {
        credit(db, run, signature, bug).await?;
    }
    execute!(db, "DELETE FROM unclaimed_news WHERE build = ?", build)?;
    Ok(())
}
