//! What workers have found out about signatures, and which of those are gaps.

use std::collections::BTreeMap;

use spvtrip_protocol::{Diagnosis, SignatureId, Support};

use crate::grouping::causes::Diagnosed;
use crate::sql::Json;
use crate::{Db, Result};

pub(crate) async fn get(db: &mut Db, signature: SignatureId) -> Result<Option<Diagnosis>> {
    let row: Option<(Diagnosis,)> = first!(
        db,
        "SELECT diagnosis FROM diagnoses WHERE signature = ?",
        signature
    )?;
    Ok(row.map(|it| it.0))
}

pub(crate) async fn set(
    db: &mut Db,
    signature: SignatureId,
    diagnosis: Option<&Diagnosis>,
) -> Result<()> {
    execute!(db, "DELETE FROM diagnoses WHERE signature = ?", signature)?;
    if let Some(diagnosis) = diagnosis {
        let sql = "INSERT INTO diagnoses SELECT id, subject, ?, ?, iif(?, NULL, '[]') FROM signatures WHERE id = ?";
        let cure = diagnosis.main_cure().map(|it| &it.name);
        execute!(
            db,
            sql,
            cure,
            Json(diagnosis),
            diagnosis.refused.is_empty(),
            signature
        )?;
    }
    Ok(())
}

/// A signature, and then the others that have its main cure or its text, the oldest first.
pub(crate) async fn with_kin(db: &mut Db, signature: SignatureId) -> Result<Vec<Diagnosed>> {
    let sql = "SELECT bug, text, verdict, json_remove(diagnosis, '$.nearest') AS diagnosis
         FROM diagnoses d JOIN signatures s ON s.id = d.signature JOIN findings f ON f.id = s.reduced
         WHERE d.signature IN (
             SELECT kin.signature FROM diagnoses own JOIN diagnoses kin USING (subject, cure) WHERE own.signature = ?1
             UNION SELECT kin.id FROM signatures own JOIN signatures kin USING (subject, text) WHERE own.id = ?1)
         AND EXISTS (SELECT 1 FROM diagnoses WHERE signature = ?1)
         ORDER BY s.id != ?1, s.id";
    Ok(all!(db, sql, signature)?)
}

/// Adds what a worker has seen. Says whether that may change which constructs the subject lacks.
pub(crate) async fn count_support(
    db: &mut Db,
    subject: &str,
    support: &BTreeMap<String, Support>,
) -> Result<bool> {
    if support.is_empty() {
        return Ok(false);
    }
    let sql = "INSERT INTO support SELECT ?1, key, value ->> 'accepted', value ->> 'refused' FROM json_each(?2) WHERE TRUE
         ON CONFLICT DO UPDATE SET accepted = accepted + excluded.accepted, refused = refused + excluded.refused
         WHERE accepted < ?3
         RETURNING construct, accepted, refused";
    let counts: Vec<(String, u32, u32)> = all!(db, sql, subject, Json(support), Support::ENOUGH)?;
    let is_news = |(construct, accepted, refused): &(String, u32, u32)| {
        *accepted > 0 || refused - support[construct].refused < Support::REFUSALS
    };
    Ok(counts.iter().any(is_news))
}

/// Works out again what each of a subject's refusals lacks, or one signature's. Gives the signatures for
/// which that changed, with what they lack now.
pub(crate) async fn update_lacks(
    db: &mut Db,
    subject: &str,
    only: Option<SignatureId>,
) -> Result<Vec<(SignatureId, Vec<String>)>> {
    let sql = "UPDATE diagnoses SET lacks = found.now FROM (
             SELECT signature, (
                 SELECT json_group_array(it.value) FROM json_each(diagnosis, '$.refused') it
                LEFT JOIN support ON (support.subject, construct) = (?1, it.value)
                WHERE coalesce(accepted, 0) = 0
                    AND (refused >= ?3 OR it.value IN (SELECT value FROM json_each(diagnosis, '$.always_refused')))) AS now
             FROM diagnoses WHERE subject = ?1 AND lacks IS NOT NULL AND signature = coalesce(?2, signature)
             AND EXISTS (SELECT 1 FROM support WHERE subject = ?1 AND accepted >= ?4)) found
         WHERE diagnoses.signature = found.signature AND lacks != found.now
         RETURNING signature, lacks";
    Ok(all!(
        db,
        sql,
        subject,
        only,
        Support::REFUSALS,
        Support::ENOUGH
    )?)
}
