//! Short forms for statements, and the column types that SQLite lacks.

use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use spvtrip_oracle::VerdictKind;
use sqlx::error::BoxDynError;
use sqlx::sqlite::{SqliteTypeInfo, SqliteValueRef};
use sqlx::{Decode, Sqlite, Type};
use utoipa::ToSchema;

/// Runs a statement with arguments, and gives the number of rows that it changed.
macro_rules! execute {
    ($db:expr, $sql:expr $(, $argument:expr)* $(,)?) => {
        sqlx::query($sql)$(.bind($argument))*.execute(&mut *$db).await.map(|done| done.rows_affected())
    };
}

/// The row of a query that has one.
macro_rules! one {
    ($db:expr, $sql:expr $(, $argument:expr)* $(,)?) => {
        sqlx::query_as($sql)$(.bind($argument))*.fetch_one(&mut *$db).await
    };
}

/// The first row of a query, if it has any.
macro_rules! first {
    ($db:expr, $sql:expr $(, $argument:expr)* $(,)?) => {
        sqlx::query_as($sql)$(.bind($argument))*.fetch_optional(&mut *$db).await
    };
}

/// The rows of a query.
macro_rules! all {
    ($db:expr, $sql:expr $(, $argument:expr)* $(,)?) => {
        sqlx::query_as($sql)$(.bind($argument))*.fetch_all(&mut *$db).await
    };
}

/// The values of a query with one column.
macro_rules! values {
    ($db:expr, $sql:expr $(, $argument:expr)* $(,)?) => {
        sqlx::query_scalar($sql)$(.bind($argument))*.fetch_all(&mut *$db).await
    };
}

/// A moment: milliseconds since 1970 in the database, RFC 3339 in JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Type, ToSchema)]
#[sqlx(transparent)]
#[schema(value_type = String, format = DateTime)]
pub(crate) struct Time(pub i64);

impl Time {
    pub(crate) fn now() -> Self {
        Timestamp::now().into()
    }
}

impl From<Timestamp> for Time {
    fn from(time: Timestamp) -> Self {
        Self(time.as_millisecond())
    }
}

impl From<Time> for Timestamp {
    fn from(time: Time) -> Self {
        Self::from_millisecond(time.0).unwrap_or_default()
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_add(span.as_millis().try_into().unwrap_or(i64::MAX)),
        )
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    fn sub(self, span: Duration) -> Self {
        Self(
            self.0
                .saturating_sub(span.as_millis().try_into().unwrap_or(i64::MAX)),
        )
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Timestamp::from(*self).serialize(serializer)
    }
}

/// A verdict's name in a column.
pub(super) struct VerdictColumn(pub VerdictKind);

impl Type<Sqlite> for VerdictColumn {
    fn type_info() -> SqliteTypeInfo {
        <str as Type<Sqlite>>::type_info()
    }
}

impl<'r> Decode<'r, Sqlite> for VerdictColumn {
    fn decode(value: SqliteValueRef<'r>) -> Result<Self, BoxDynError> {
        Ok(Self(<&str as Decode<Sqlite>>::decode(value)?.parse()?))
    }
}

impl From<VerdictColumn> for VerdictKind {
    fn from(column: VerdictColumn) -> Self {
        column.0
    }
}
