//! Why the store could not do something.

/// The messages are for the person or worker that asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no {0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    /// Somebody else has changed what the request was based on.
    #[error("{0}")]
    Conflict(String),
    #[error("the lease has ended")]
    Stale,
    #[error("the database cannot be written, most likely because its disk is full ({0})")]
    Full(String),
    #[error("the database is busy")]
    Busy,
    #[error("the database failed: {0}")]
    Database(sqlx::Error),
}

// https://sqlite.org/rescode.html
const BUSY: i32 = 5;
const FULL: i32 = 13;
const IOERR_WRITE: i32 = 778;
const IOERR_SHMSIZE: i32 = 4874;

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        let Some(cause) = error.as_database_error() else {
            return match error {
                sqlx::Error::PoolTimedOut => Self::Busy,
                other => Self::Database(other),
            };
        };
        match cause.code().and_then(|code| code.parse().ok()) {
            Some(FULL | IOERR_WRITE | IOERR_SHMSIZE) => Self::Full(cause.message().to_owned()),
            Some(BUSY) => Self::Busy,
            _ => Self::Database(error),
        }
    }
}

/// A column that a row of this kind always has.
pub(crate) fn present<T>(column: Option<T>) -> Result<T, Error> {
    column.ok_or(Error::Database(sqlx::Error::RowNotFound))
}
