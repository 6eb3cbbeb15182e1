//! What nodes are called, and which node a name means.

mod parts;

pub(crate) use self::parts::Parts;
