//! Short forms for statements. Arguments and rows go through serde, so the types of other crates
//! need no traits of sqlx's. A string or a plain variant is stored as text, and a structure as JSON.

mod argument;
mod row;

pub(crate) use argument::{Json, arguments};
pub(crate) use row::decode;

/// Runs a statement with arguments, by one of sqlx's methods.
macro_rules! run {
    ($method:ident, $db:expr, $sql:expr $(, $argument:expr)* $(,)?) => {
        sqlx::query_with($sql, crate::sql::arguments(&[$(&$argument),*])?).$method(&mut *$db).await
    };
}

/// Runs a statement, and gives the number of rows that it changed.
macro_rules! execute {
    ($($query:tt)*) => { run!(execute, $($query)*).map(|done| done.rows_affected()) };
}

/// The row of a query that has one.
macro_rules! one {
    ($($query:tt)*) => { run!(fetch_one, $($query)*).and_then(|row| crate::sql::decode(&row)) };
}

/// The first row of a query, if it has any.
macro_rules! first {
    ($($query:tt)*) => {
        run!(fetch_optional, $($query)*).and_then(|row| row.as_ref().map(crate::sql::decode).transpose())
    };
}

/// The rows of a query.
macro_rules! all {
    ($($query:tt)*) => {
        run!(fetch_all, $($query)*)
            .and_then(|rows| rows.iter().map(crate::sql::decode).collect::<sqlx::Result<Vec<_>>>())
    };
}

/// A statement in which the table `family` has the bug `?1` and all that have been merged into it.
macro_rules! with_family {
    ($rest:literal) => {
        concat!(
            "WITH RECURSIVE family (member) AS (SELECT ?1 UNION SELECT id FROM family JOIN bugs ON merged_into = member) ",
            $rest
        )
    };
}
