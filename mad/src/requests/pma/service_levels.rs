//! The service level on which each port is to be reached.

use std::collections::HashMap;

use ib_umad::{Address, Gid, Lid};

use crate::wire::sa::{PathRecord, Query};

/// The service level of the path to each LID. The default value uses SL 0 for every LID.
///
/// Routing engines such as LASH, DFSSSP and torus-2QoS keep a fabric free of deadlock by giving
/// paths different service levels, so a sweep should use those that the SA names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(alias = "lid2sl_table")]
pub struct ServiceLevels(HashMap<Lid, u8>);

impl ServiceLevels {
    /// The query for one reversible path from `source` to every port. Collect its records.
    pub fn query(source: Gid) -> Query<PathRecord> {
        *Query::<PathRecord>::new().set_sgid(source).set_num_path(1).set_reversible(true)
    }

    /// The address of the agent at this LID.
    pub fn address(&self, lid: Lid) -> Address {
        Address::gsi(lid, self.0.get(&lid).copied().unwrap_or(0))
    }
}

impl FromIterator<PathRecord> for ServiceLevels {
    fn from_iter<I: IntoIterator<Item = PathRecord>>(paths: I) -> Self {
        let levels = paths.into_iter().map(|path| (path.dlid(), path.sl()));
        Self(levels.filter(|&(_, level)| level != 0).collect())
    }
}
