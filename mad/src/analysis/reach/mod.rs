//! Whether two ports can talk.

mod islands;

pub(crate) use self::islands::Islands;
