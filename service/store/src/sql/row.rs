//! Reads a row as any type that serde can: a struct by the columns' names, a tuple by their order,
//! and anything else from the first column.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde_json::Error;
use sqlx::sqlite::SqliteRow;
use sqlx::{Column, Decode, Row, Sqlite, TypeInfo, ValueRef};

pub(crate) fn decode<T: DeserializeOwned>(row: &SqliteRow) -> sqlx::Result<T> {
    T::deserialize(Cell { row, column: None }).map_err(|error| sqlx::Error::Decode(error.into()))
}

/// One column of a row, or the whole of it.
#[derive(Clone, Copy)]
struct Cell<'r> {
    row: &'r SqliteRow,
    column: Option<usize>,
}

impl<'r> Cell<'r> {
    fn at(self, index: usize) -> Self {
        let column = Some(index);
        Self { column, ..self }
    }

    fn get<T: Decode<'r, Sqlite>>(self) -> Result<T, Error> {
        let value = self.row.try_get_unchecked(self.column.unwrap_or(0));
        value.map_err(Error::custom)
    }

    fn json(self) -> Result<serde_json::Deserializer<serde_json::de::StrRead<'r>>, Error> {
        self.get().map(serde_json::Deserializer::from_str)
    }
}

type Names = &'static [&'static str];

impl<'r> Deserializer<'r> for Cell<'r> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = self.row.try_get_raw(self.column.unwrap_or(0));
        match value.map_err(Error::custom)?.type_info().name() {
            "TEXT" => visitor.visit_borrowed_str(self.get()?),
            "BLOB" => visitor.visit_borrowed_bytes(self.get()?),
            _ => visitor.visit_i64(self.get()?),
        }
    }

    fn deserialize_bool<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.get()?)
    }

    fn deserialize_option<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Error> {
        let value = self.row.try_get_raw(self.column.unwrap_or(0));
        match value.map_err(Error::custom)?.is_null() {
            true => visitor.visit_none(),
            false => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'r>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Error> {
        self.json()?.deserialize_seq(visitor)
    }

    fn deserialize_tuple<V: Visitor<'r>>(
        self,
        length: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.column {
            Some(_) => self.deserialize_seq(visitor),
            None => visitor.visit_seq(SeqDeserializer::new((0..length).map(|at| self.at(at)))),
        }
    }

    fn deserialize_struct<V: Visitor<'r>>(
        self,
        _: &str,
        _: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        let columns = self.row.columns().iter();
        let cells = columns.map(|column| (column.name(), self.at(column.ordinal())));
        match self.column {
            Some(_) => self.json()?.deserialize_map(visitor),
            None => visitor.visit_map(MapDeserializer::new(cells)),
        }
    }

    fn deserialize_enum<V: Visitor<'r>>(
        self,
        name: &'static str,
        variants: Names,
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.get::<&str>()? {
            text if text.starts_with('{') => self.json()?.deserialize_enum(name, variants, visitor),
            variant => visitor.visit_enum(variant.into_deserializer()),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'r>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    /// So times are numbers, and bytes are not base64.
    fn is_human_readable(&self) -> bool {
        false
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'r>>
        i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple_struct map identifier
    }
}

impl<'r> IntoDeserializer<'r, Error> for Cell<'r> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
