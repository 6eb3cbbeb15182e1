//! Saved output of `ibnetdiscover`.

use ib_umad::Guid;

use super::Error;
use super::format::Content;
use crate::subnet::fabric::text;
use crate::wire::text::lines;

pub(super) fn read(text: &str) -> Result<Content, Error> {
    let saved = text::read(text)?;
    let has_records = saved.nodes.iter().any(|node| node.record.is_some());
    if let Some(node) = saved.nodes.iter().find(|node| has_records && node.record.is_none()) {
        let name = node.name();
        return Err(Error::unfit(format!(
            "it seems cut short: \"{name}\" is mentioned, but has no record"
        )));
    }
    let origin = lines(text).find_map(|(_, line)| {
        let (_, guid) = line.split_once("# Initiated from node ")?.1.split_once(" port ")?;
        u64::from_str_radix(guid.trim(), 16).ok().map(Guid)
    });
    Ok(Content::Topology(saved, origin))
}
