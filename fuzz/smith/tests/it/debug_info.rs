//! Debug information is whole and consistent.
