//! The firmware that devices run, and the firmware that the site wants.

use std::collections::{BTreeMap, BTreeSet};

use super::{Evidence, phy};
use crate::subnet::fabric::Node;
use crate::subnet::phy::Version;

/// The firmware versions that are allowed for each PSID, which identifies a board and its
/// configuration. Collect it from pairs of a PSID, in any letter case, and a version. A PSID may
/// have several versions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WantedFirmware(BTreeMap<String, BTreeSet<Version>>);

impl<S: AsRef<str>> FromIterator<(S, Version)> for WantedFirmware {
    fn from_iter<I: IntoIterator<Item = (S, Version)>>(pairs: I) -> Self {
        let mut wanted = Self::default();
        for (psid, version) in pairs {
            wanted.0.entry(psid.as_ref().to_uppercase()).or_default().insert(version);
        }
        wanted
    }
}

impl WantedFirmware {
    /// The versions that are allowed for a PSID, if any were given.
    pub fn versions(&self, psid: &str) -> Option<&BTreeSet<Version>> {
        self.0.get(&psid.to_uppercase())
    }

    pub(crate) fn psids(&self) -> impl ExactSizeIterator<Item = &String> {
        self.0.keys()
    }
}

/// The nodes of each PSID, by the version that they run.
pub(crate) fn boards<'a>(
    evidence: &Evidence<'a>,
) -> BTreeMap<String, BTreeMap<Version, Vec<Node<'a>>>> {
    let mut boards = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for node in evidence.fabric.nodes() {
        let reading = phy::node(evidence.snapshot, node);
        if let Some((psid, version)) = reading.and_then(|own| own.psid().zip(own.firmware())) {
            boards.entry(psid).or_default().entry(version).or_default().push(node);
        }
    }
    boards
}
