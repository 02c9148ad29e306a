//! The events that the webhook has yet to hear of.

use std::time::Duration;

use spvtrip_protocol::{Bug, EventId, Time};

use crate::tables::bugs;
use crate::tables::events::EventKind;
use crate::{Result, Store};

/// With a pause that doubles from one second, the last attempt comes after about a day and a half.
const MAX_ATTEMPTS: u32 = 18;

/// A bug that is new, or back.
pub struct Announcement {
    pub event: EventId,
    pub kind: EventKind,
    pub bug: Bug,
    attempts: u32,
}

impl Store {
    /// A refusal waits until shrinking has shown whether it is a gap, and a gap until it is none.
    pub async fn next_announcement(&self) -> Result<Option<Announcement>> {
        let mut db = self.read().await?;
        let sql = "SELECT e.id, kind, bug, attempts FROM events e CROSS JOIN bugs b ON b.id = bug
             WHERE announce_at <= ? AND NOT gap AND NOT (verdict = 'rejects-valid' AND EXISTS (
                SELECT 1 FROM signatures s JOIN tasks t ON t.signature = s.id WHERE s.bug = b.id AND t.kind = 'shrink' AND NOT parked))
             ORDER BY announce_at, e.id LIMIT 1";
        let row = first!(db, sql, Time::now())?;
        let Some((event, kind, bug, attempts)) = row else {
            return Ok(None);
        };
        let bug = bugs::get(&mut db, bug).await?;
        Ok(Some(Announcement {
            event,
            kind,
            bug,
            attempts,
        }))
    }

    pub async fn announced(&self, announcement: &Announcement, heard: bool) -> Result<()> {
        let attempts = announcement.attempts + 1;
        let again = (!heard && attempts < MAX_ATTEMPTS)
            .then(|| Time::now() + Duration::from_secs(1 << announcement.attempts));
        let mut db = self.write().await?;
        let sql = "UPDATE events SET announce_at = ?, attempts = ? WHERE id = ?";
        execute!(db, sql, again, attempts, announcement.event)?;
        Ok(db.commit().await?)
    }

    /// For a service without a webhook, so that setting one later does not bring a flood of old news.
    pub async fn drop_announcements(&self) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE events SET announce_at = NULL WHERE announce_at IS NOT NULL";
        execute!(db, sql)?;
        Ok(db.commit().await?)
    }
}
