//! The node name map: a site's own names for node GUIDs.

use std::borrow::Cow;
use std::collections::HashMap;

use ib_umad::Guid;

use crate::subnet::fabric::Node;
use crate::wire::smp::NodeDescription;

/// A site's own names for nodes, by node GUID. Names are kept as they were written.
///
/// Each line of a map file has a GUID and a name, which may be quoted. The file may also be a table
/// exported from a spreadsheet. Then the columns headed `GUID` and `Name` are used, or else the
/// first two. `#` starts a comment. If a GUID has two names, the first is used, as in the C tools.
///
/// ```
/// use ib_mad::Guid;
/// use ib_mad::names::NameMap;
///
/// let map: NameMap = "0x10 \"rack #1\" # the top\n0x11,leaf2,,".parse()?;
/// assert_eq!([0x10, 0x11].map(|guid| map.get(Guid(guid))), [Some("rack #1"), Some("leaf2")]);
/// # Ok::<(), ib_mad::names::ParseMapError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[doc(alias = "nn_map_t")]
pub struct NameMap(HashMap<Guid, String>);

impl NameMap {
    /// The name of the node with this node GUID, if the map has one.
    pub fn get(&self, guid: Guid) -> Option<&str> {
        self.0.get(&guid).map(String::as_str)
    }

    /// What a node is called: its name in the map, or else its description with a space for each
    /// byte that cannot be printed. The C tools show this, even if it is empty.
    #[doc(alias = "remap_node_name")]
    pub fn name(&self, guid: Guid, description: &NodeDescription) -> Cow<'_, str> {
        self.get(guid).map_or_else(|| description.to_string().into(), Cow::from)
    }

    /// The [`name`](Self::name) of a node of a fabric.
    pub fn name_of(&self, node: Node<'_>) -> Cow<'_, str> {
        self.name(node.guid(), &node.description().copied().unwrap_or_default())
    }

    /// The [`name`](Self::name) of a node, or its GUID if that is blank: for a sentence or a label.
    pub fn label(&self, node: Node<'_>) -> Cow<'_, str> {
        match self.name_of(node) {
            name if name.trim().is_empty() => node.guid().to_string().into(),
            name => name,
        }
    }

    /// Every entry, in no order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Guid, &str)> {
        self.0.iter().map(|(guid, name)| (*guid, name.as_str()))
    }
}

impl AsRef<HashMap<Guid, String>> for NameMap {
    fn as_ref(&self) -> &HashMap<Guid, String> {
        &self.0
    }
}

impl From<HashMap<Guid, String>> for NameMap {
    fn from(names: HashMap<Guid, String>) -> Self {
        Self(names)
    }
}

impl From<NameMap> for HashMap<Guid, String> {
    fn from(map: NameMap) -> Self {
        map.0
    }
}

impl FromIterator<(Guid, String)> for NameMap {
    fn from_iter<I: IntoIterator<Item = (Guid, String)>>(entries: I) -> Self {
        let mut names = HashMap::new();
        for (guid, name) in entries {
            names.entry(guid).or_insert(name);
        }
        Self(names)
    }
}
