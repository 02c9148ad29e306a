//! Tokens, and the browser sessions that people open with theirs.
//!
//! A secret is long and random, so a plain SHA-256 digest protects it as well as a slow one would.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use spvtrip_protocol::{Blob, Time};

use super::limits::{self, require};
use super::sql::Json;
use super::{Error, Result, Store};

/// How long a person stays signed in.
pub const SESSION_LIFE: Duration = Duration::from_hours(30 * 24);
/// The shortest secret that a user may supply.
const MIN_SECRET_BYTES: usize = 24;

/// What a token allows.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::EnumString, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    Worker,

    Person,
}

/// Whose a token is.
#[derive(Clone, Deserialize)]
pub struct Holder {
    pub name: String,
    pub role: Role,
}

#[derive(Serialize, Deserialize)]
pub struct Token {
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
    /// back one that was revoked. Another given secret replaces the old one, and ends its sessions.
    pub async fn add_token(
        &self,
        name: &str,
        role: Role,
        secret: Option<String>,
    ) -> Result<String> {
        limits::name("a token's name", name)?;
        let is_given = secret.is_some();
        let secret = secret.unwrap_or_else(new_secret);
        let is_plain = secret.bytes().all(|byte| byte.is_ascii_graphic());
        require(is_plain && secret.len() >= MIN_SECRET_BYTES, || {
            format!("a token must be at least {MIN_SECRET_BYTES} ASCII characters, without spaces")
        })?;
        let mut db = self.write().await?;
        let sql = "SELECT name, role FROM tokens WHERE digest = ?";
        let same: Option<Holder> = first!(db, sql, digest(&secret))?;
        if let Some(Holder {
            name: owner,
            role: kind,
        }) = same
        {
            require((&*owner, kind) == (name, role), || {
                format!("that secret belongs to the {kind} token {owner}")
            })?;
            return Ok(secret);
        }
        let sql = "INSERT INTO tokens (name, role, digest, created) VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT (name) WHERE revoked IS NULL DO UPDATE SET digest = ?3, created = ?4 WHERE ?5 AND role = ?2";
        let added = execute!(
            db,
            sql,
            name,
            Json(role),
            digest(&secret),
            Time::now(),
            is_given
        )?;
        require(added == 1, || {
            format!("there is a token named {name} already; revoke it first")
        })?;
        let sql = "DELETE FROM sessions WHERE token = (SELECT id FROM tokens WHERE digest = ?)";
        execute!(db, sql, digest(&secret))?;
        db.commit().await?;
        Ok(secret)
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        let mut db = self.write().await?;
        let sql = "UPDATE tokens SET revoked = ? WHERE name = ? AND revoked IS NULL";
        if execute!(db, sql, Time::now(), name)? == 0 {
            return Err(Error::NotFound(format!("valid token named {name}")));
        }
        Ok(db.commit().await?)
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let sql = "SELECT name, role, created, revoked FROM tokens ORDER BY id";
        Ok(all!(self.read().await?, sql)?)
    }

    pub async fn token_holder(&self, secret: &str) -> Result<Option<Holder>> {
        let sql = "SELECT name, role FROM tokens WHERE digest = ? AND revoked IS NULL";
        Ok(first!(self.readers.acquire().await?, sql, digest(secret))?)
    }

    pub async fn session_holder(&self, secret: &str) -> Result<Option<Holder>> {
        Ok(first!(
            self.readers.acquire().await?,
            "SELECT name, role FROM sessions s JOIN tokens t ON t.id = token
             WHERE s.digest = ? AND expires > ? AND revoked IS NULL",
            digest(secret),
            Time::now()
        )?)
    }

    /// Gives the secret of a new session, if `token` is a person's.
    pub async fn sign_in(&self, token: &str) -> Result<Option<String>> {
        // Checked on a reader first, so that guessing cannot hold up the writer.
        let holder = self.token_holder(token).await?;
        if holder.is_none_or(|holder| holder.role != Role::Person) {
            return Ok(None);
        }
        let session = new_secret();
        let mut db = self.write().await?;
        let sql = "INSERT INTO sessions SELECT ?, id, ? FROM tokens WHERE digest = ?";
        let expires = Time::now() + SESSION_LIFE;
        execute!(db, sql, digest(&session), expires, digest(token))?;
        db.commit().await?;
        Ok(Some(session))
    }

    pub async fn sign_out(&self, session: &str) -> Result<()> {
        let mut db = self.write().await?;
        execute!(db, "DELETE FROM sessions WHERE digest = ?", digest(session))?;
        Ok(db.commit().await?)
    }
}
