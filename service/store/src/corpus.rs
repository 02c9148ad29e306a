//! The shared corpus of each fuzz target.

use spvtrip_protocol::{Blob, CorpusChange, CorpusPage, MAX_BATCH_ENTRIES};

use super::{Db, Error, Result, Store, limits};

/// The largest input. libFuzzer makes none larger unless it is told to.
const MAX_INPUT_BYTES: usize = 1 << 20;
/// A page ends with the input that takes it past this size.
const PAGE_BYTES: i64 = 2 << 20;
/// Workers prune by coverage. If they fail to, a corpus loses its oldest inputs beyond these.
const MAX_CORPUS_BYTES: i64 = 256 << 20;
const MAX_CORPUS_INPUTS: i64 = 100_000;

impl Store {
    pub async fn corpus(&self, target: &str, since: i64) -> Result<CorpusPage> {
        let mut db = self.read().await?;
        let sql = "SELECT id, bytes FROM corpus JOIN (
             SELECT id, sum(size) OVER (ORDER BY id) - size AS before FROM (
                 SELECT id, length(bytes) AS size FROM corpus WHERE target = ? AND id > ? ORDER BY id LIMIT ?)
         ) USING (id) WHERE before < ? ORDER BY id";
        let rows: Vec<(i64, Blob)> = all!(db, sql, target, since, MAX_BATCH_ENTRIES, PAGE_BYTES)?;
        let cursor = rows.last().map_or(since, |row| row.0);
        let sql = "SELECT EXISTS (SELECT 1 FROM corpus WHERE target = ? AND id > ?)";
        let more = one!(db, sql, target, cursor)?;
        Ok(CorpusPage {
            inputs: rows.into_iter().map(|row| row.1).collect(),
            cursor,
            more,
        })
    }

    pub async fn change_corpus(&self, change: &CorpusChange) -> Result<()> {
        let (target, add, remove) = (&change.target, &change.add, &change.remove);
        limits::name("a fuzz target's name", target)?;
        limits::entries("inputs", add.len() + remove.len())?;
        if add.iter().any(|input| input.0.len() > MAX_INPUT_BYTES) {
            return Err(Error::TooLarge(format!(
                "an input of a corpus is at most {MAX_INPUT_BYTES} bytes"
            )));
        }
        let mut db = self.write().await?;
        for digest in remove {
            let sql = "DELETE FROM corpus WHERE target = ? AND digest = ?";
            execute!(db, sql, target, digest)?;
        }
        for input in add {
            let sql = "INSERT OR IGNORE INTO corpus (target, digest, bytes) VALUES (?, ?, ?)";
            execute!(db, sql, target, input.digest(), input)?;
        }
        Ok(db.commit().await?)
    }
}

pub(crate) async fn trim(db: &mut Db) -> Result<()> {
    let sql = "DELETE FROM corpus WHERE id IN (
         SELECT id FROM (
             SELECT id, sum(length(bytes)) OVER newer AS bytes, count(*) OVER newer AS inputs FROM corpus
             WINDOW newer AS (PARTITION BY target ORDER BY id DESC))
         WHERE bytes > ? OR inputs > ?)";
    execute!(db, sql, MAX_CORPUS_BYTES, MAX_CORPUS_INPUTS)?;
    Ok(())
}
