//! Tokens, and the browser sessions that people open with theirs.
//!
//! A secret is long and random, so a plain SHA-256 digest protects it as well as a slow one would.

use std::time::Duration;

use serde::Serialize;
use sqlx::FromRow;

use super::limits::{self, require};
use super::{Error, Result, Store, Time};
use crate::protocol::Blob;

/// How long a person stays signed in.
pub(crate) const SESSION_LIFE: Duration = Duration::from_hours(30 * 24);
/// The shortest secret that a user may supply.
const MIN_SECRET_BYTES: usize = 24;

/// What a token allows.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type, clap::ValueEnum, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[sqlx(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub(crate) enum Role {
    /// Report findings, do tasks, share the corpus and read metrics
    Worker,
    /// All of that, and read and triage bugs
    Person,
}

/// Whose a token is.
#[derive(Clone, FromRow)]
pub(crate) struct Holder {
    pub name: String,
    pub role: Role,
}

#[derive(Serialize, FromRow)]
pub(crate) struct Token {
    pub name: String,
    pub role: Role,
    pub created: Time,
    pub revoked: Option<Time>,
}

fn new_secret() -> String {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).expect("the operating system supplies random bytes");
    format!("spvtrip_{}", Blob(bytes.into()).digest())
}

fn digest(secret: &str) -> String {
    Blob(secret.into()).digest()
}

impl Store {
    /// Gives the token's secret. Adding the same token again changes nothing, and does not bring
    /// back one that was revoked.
    pub(crate) async fn add_token(
        &self,
        name: &str,
        role: Role,
        secret: Option<String>,
    ) -> Result<String> {
        limits::name("a token's name", name)?;
        let secret = secret.unwrap_or_else(new_secret);
        require(
            secret.len() >= MIN_SECRET_BYTES && secret.bytes().all(|byte| byte.is_ascii_graphic()),
            || {
                format!(
                    "a token must be at least {MIN_SECRET_BYTES} ASCII characters, without spaces"
                )
            },
        )?;
        let mut db = self.write().await?;
        let same: Option<Holder> = first!(
            db,
            "SELECT name, role FROM tokens WHERE digest = ?",
            digest(&secret)
        )?;
        if let Some(holder) = same {
            require((&*holder.name, holder.role) == (name, role), || {
                format!(
                    "that secret belongs to the {} token {}",
                    holder.role, holder.name
                )
            })?;
            return Ok(secret);
        }
        let added = execute!(
            db,
            "INSERT OR IGNORE INTO tokens (name, role, digest, created) VALUES (?, ?, ?, ?)",
            name,
            role,
            digest(&secret),
            Time::now()
        )?;
        require(added == 1, || {
            format!("there is a token named {name} already; revoke it first")
        })?;
        db.commit().await?;
        Ok(secret)
    }

    pub(crate) async fn revoke_token(&self, name: &str) -> Result<()> {
        let mut db = self.write().await?;
        if execute!(
            db,
            "UPDATE tokens SET revoked = ? WHERE name = ? AND revoked IS NULL",
            Time::now(),
            name
        )? == 0
        {
            return Err(Error::NotFound(format!("valid token named {name}")));
        }
        Ok(db.commit().await?)
    }

    pub(crate) async fn tokens(&self) -> Result<Vec<Token>> {
        Ok(all!(
            self.read().await?,
            "SELECT name, role, created, revoked FROM tokens ORDER BY id"
        )?)
    }

    pub(crate) async fn token_holder(&self, secret: &str) -> Result<Option<Holder>> {
        Ok(first!(
            self.readers.acquire().await?,
            "SELECT name, role FROM tokens WHERE digest = ? AND revoked IS NULL",
            digest(secret)
        )?)
    }

    pub(crate) async fn session_holder(&self, secret: &str) -> Result<Option<Holder>> {
        Ok(first!(
            self.readers.acquire().await?,
            "SELECT name, role FROM sessions s JOIN tokens t ON t.id = token
             WHERE s.digest = ? AND expires > ? AND revoked IS NULL",
            digest(secret),
            Time::now()
        )?)
    }

    /// Gives the secret of a new session, if `token` is a person's.
    pub(crate) async fn sign_in(&self, token: &str) -> Result<Option<String>> {
        // Checked on a reader first, so that guessing cannot hold up the writer.
        if self
            .token_holder(token)
            .await?
            .is_none_or(|holder| holder.role != Role::Person)
        {
            return Ok(None);
        }
        let session = new_secret();
        let mut db = self.write().await?;
        execute!(
            db,
            "INSERT INTO sessions SELECT ?, id, ? FROM tokens WHERE digest = ?",
            digest(&session),
            Time::now() + SESSION_LIFE,
            digest(token)
        )?;
        db.commit().await?;
        Ok(Some(session))
    }

    pub(crate) async fn sign_out(&self, session: &str) -> Result<()> {
        let mut db = self.write().await?;
        execute!(db, "DELETE FROM sessions WHERE digest = ?", digest(session))?;
        Ok(db.commit().await?)
    }
}
