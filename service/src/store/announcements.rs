//! The events that the webhook has yet to hear of.

use std::time::Duration;

use super::{EventKind, Result, Store, Time, bugs};
use crate::protocol::Bug;

/// With a pause that doubles from one second, the last attempt comes after about a day and a half.
const MAX_ATTEMPTS: u32 = 18;

/// A bug that is new, or back.
pub(crate) struct Announcement {
    pub event: i64,
    pub kind: EventKind,
    pub bug: Bug,
    attempts: u32,
}

impl Store {
    pub(crate) async fn next_announcement(&self) -> Result<Option<Announcement>> {
        let mut db = self.read().await?;
        let row = first!(
            db,
            "SELECT id, kind, bug, attempts FROM events WHERE announce_at <= ? ORDER BY announce_at, id LIMIT 1",
            Time::now()
        )?;
        let Some((event, kind, bug, attempts)) = row else {
            return Ok(None);
        };
        Ok(Some(Announcement {
            event,
            kind,
            bug: bugs::get(&mut db, bug).await?,
            attempts,
        }))
    }

    pub(crate) async fn announced(&self, announcement: &Announcement, heard: bool) -> Result<()> {
        let attempts = announcement.attempts + 1;
        let again = (!heard && attempts < MAX_ATTEMPTS)
            .then(|| Time::now() + Duration::from_secs(1 << announcement.attempts));
        let mut db = self.write().await?;
        execute!(
            db,
            "UPDATE events SET announce_at = ?, attempts = ? WHERE id = ?",
            again,
            attempts,
            announcement.event
        )?;
        Ok(db.commit().await?)
    }

    /// For a service without a webhook, so that setting one later does not bring a flood of old news.
    pub(crate) async fn drop_announcements(&self) -> Result<()> {
        let mut db = self.write().await?;
        execute!(
            db,
            "UPDATE events SET announce_at = NULL WHERE announce_at IS NOT NULL"
        )?;
        Ok(db.commit().await?)
    }
}
