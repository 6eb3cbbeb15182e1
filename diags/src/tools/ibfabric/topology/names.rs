//! The node name map, as the C tools and OpenSM read it.

use std::io::Write;

use anyhow::Result;
use ib_mad::health::Identified;
use ib_mad::names::NameMap;
use serde_json::json;

use super::LISTED;
use crate::context::Context;
use crate::text::plain;
use crate::tools::ibfabric::text::{count, list, natural_order};

/// The C tools read lines of at most 255 bytes, of which the GUID and the quotes need 22.
const MAX_NAME_BYTES: usize = 230;

pub(super) fn print(cx: &mut Context, map: &NameMap) -> Result<()> {
    let mut entries: Vec<_> = map.iter().map(|(guid, name)| (guid, writable(name))).collect();
    entries.sort_by_cached_key(|(guid, name)| (natural_order(name), *guid));
    if cx.options.json {
        let entries = entries
            .iter()
            .map(|(guid, name)| json!({ "node_guid": guid.to_string(), "name": name }));
        return cx.print_json(&json!({ "names": Vec::from_iter(entries) }));
    }
    writeln!(cx.out, "# A node name map, written by ibfabric topology")?;
    entries.iter().try_for_each(|(guid, name)| Ok(writeln!(cx.out, "{guid} \"{name}\"")?))
}

/// Makes a name safe for the C tools, which end a name at a quote or a `#`.
fn writable(name: &str) -> String {
    let mut name = plain(name).replace(['"', '#'], "_");
    while name.len() > MAX_NAME_BYTES {
        name.pop();
    }
    name
}

pub(super) fn problem(identified: &Identified) -> Option<String> {
    let unnamed = &identified.unnamed;
    (!unnamed.is_empty()).then(|| {
        let (nodes, guids) = (count(unnamed.len(), "node"), list(unnamed.iter(), LISTED));
        format!("the plan does not identify {nodes} with a factory name: {guids}")
    })
}
