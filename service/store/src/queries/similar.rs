//! The bugs that may be the same as one, on evidence too weak to join them.

use similar::{Algorithm, capture_diff_slices, diff_ratio};
use spvtrip_protocol::Bug;

use crate::{Db, Result};

const MOST: usize = 5;

/// First those that share a main cure or a signature's text with it, and then those with like titles.
pub(super) async fn similar(db: &mut Db, bug: &Bug, signature: &str) -> Result<Vec<Bug>> {
    let sql = "SELECT * FROM bugs WHERE id != ?1 AND id IN (
             SELECT * FROM (SELECT kin.bug FROM signatures s JOIN diagnoses own ON own.signature = s.id
                 JOIN diagnoses d ON (d.subject, d.cure) = (own.subject, own.cure) JOIN signatures kin ON kin.id = d.signature
                 WHERE s.bug = ?1 AND kin.bug != ?1 LIMIT ?2)
             UNION SELECT * FROM (SELECT kin.bug FROM signatures s JOIN signatures kin USING (subject, text)
                 WHERE s.bug = ?1 AND kin.bug != ?1 AND NOT s.provisional LIMIT ?2))
         ORDER BY culprit IS ?3 DESC, id";
    let mut found: Vec<Bug> = all!(db, sql, bug.id, MOST, bug.culprit)?;
    for other in with_like_words(db, bug, signature).await? {
        if found.iter().all(|it| it.id != other.id) {
            found.push(other);
        }
    }
    found.truncate(MOST);
    Ok(found)
}

/// Candidates are the neighbours in two indexes, so their number does not grow with the database:
/// the subject's signatures, and the titles of all subjects.
async fn with_like_words(db: &mut Db, bug: &Bug, signature: &str) -> Result<Vec<Bug>> {
    let sql = "SELECT * FROM bugs WHERE merged_into IS NULL AND id != ?1 AND id IN (
         SELECT * FROM (SELECT bug FROM signatures WHERE subject = ?2 AND text >= ?3 ORDER BY text LIMIT 10)
         UNION SELECT * FROM (SELECT bug FROM signatures WHERE subject = ?2 AND text < ?3 ORDER BY text DESC LIMIT 10)
         UNION SELECT * FROM (SELECT id FROM bugs WHERE title >= ?4 ORDER BY title LIMIT 10)
         UNION SELECT * FROM (SELECT id FROM bugs WHERE title < ?4 ORDER BY title DESC LIMIT 10))";
    let candidates: Vec<Bug> = all!(db, sql, bug.id, &bug.subject, signature, &bug.title)?;
    fn words(title: &str) -> Vec<&str> {
        let words = title.split(|c: char| !c.is_alphanumeric());
        words
            .filter(|word| word.contains(char::is_alphabetic))
            .take(60)
            .collect()
    }
    let own = words(&bug.title);
    let likeness = |other: &Bug| {
        let other = words(&other.title);
        let edits = capture_diff_slices(Algorithm::Myers, &own, &other);
        diff_ratio(&edits, own.len(), other.len())
    };
    let mut scored: Vec<_> = candidates
        .into_iter()
        .map(|it| (likeness(&it), it))
        .collect();
    scored.retain(|(likeness, _)| *likeness >= 0.6);
    scored.sort_by(|one, other| other.0.total_cmp(&one.0));
    Ok(scored.into_iter().map(|(_, bug)| bug).collect())
}
