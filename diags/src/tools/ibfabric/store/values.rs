//! How nodes, attributes and tables are written in a history.

use std::fmt;
use std::io::Read;
use std::str::FromStr;

use flate2::Compression;
use flate2::read::{ZlibDecoder, ZlibEncoder};
use ib_mad::{Guid, Layout};
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use serde::de::{Deserializer, Error as _};
use serde::ser::{Error as _, Serializer};
use serde::{Deserialize, Serialize};

/// A GUID. Where several nodes have one, the second is written with `#1` after it, and so on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Id {
    pub(crate) guid: Guid,
    pub(super) twin: u32,
}

impl From<Guid> for Id {
    fn from(guid: Guid) -> Self {
        Self { guid, twin: 0 }
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.twin {
            0 => write!(f, "{}", self.guid),
            twin => write!(f, "{}#{twin}", self.guid),
        }
    }
}

impl FromStr for Id {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let (guid, twin) = text.split_once('#').unwrap_or((text, "0"));
        Ok(Self { guid: guid.parse()?, twin: twin.parse()? })
    }
}

impl ToSql for Id {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.to_string().into())
    }
}

impl FromSql for Id {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_str()?.parse().map_err(|error: anyhow::Error| FromSqlError::Other(error.into()))
    }
}

impl Serialize for Id {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Id {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// An attribute without its keys. It is written in hex, without the zeros at its end.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Hex<L>(L);

impl<L: Layout + Copy> Hex<L> {
    pub(super) fn of(attribute: &L) -> Self {
        Self(attribute.without_keys())
    }

    pub(super) fn get(self) -> L {
        self.0
    }
}

impl<L: Layout> Serialize for Hex<L> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bytes = self.0.as_bytes();
        let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
        serializer.serialize_str(&hex::encode(&bytes[..length]))
    }
}

impl<'de, L: Layout> Deserialize<'de> for Hex<L> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut bytes = unhex(deserializer)?;
        bytes.resize(L::LEN, 0);
        L::from_bytes(&bytes).map(Self).map_err(D::Error::custom)
    }
}

/// Up to [`Packed::MAX`] bytes. They are written in zlib's format, in hex.
#[derive(PartialEq)]
pub(super) struct Packed(pub(super) Vec<u8>);

impl Packed {
    pub(super) const MAX: usize = 512;
}

impl Serialize for Packed {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut encoder, mut packed) =
            (ZlibEncoder::new(&self.0[..], Compression::new(3)), vec![]);
        encoder.read_to_end(&mut packed).map_err(S::Error::custom)?;
        serializer.serialize_str(&hex::encode(packed))
    }
}

impl<'de> Deserialize<'de> for Packed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (packed, mut bytes) = (unhex(deserializer)?, Vec::new());
        let mut decoder = ZlibDecoder::new(&packed[..]).take(Self::MAX as u64);
        decoder.read_to_end(&mut bytes).map_err(D::Error::custom)?;
        Ok(Self(bytes))
    }
}

fn unhex<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    hex::decode(String::deserialize(deserializer)?).map_err(D::Error::custom)
}
