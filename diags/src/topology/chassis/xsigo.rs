//! Xsigo's I/O directors, whose GUIDs hold the kind of each part.

use ib_mad::Guid;
use ib_mad::fabric::Node;

const VENDOR: u32 = 0x1397;
const SWITCH: u64 = 1;
const HCA: u64 = 2;
const TCA: u64 = 3;
/// The first five bytes of the system image GUID of the leaf that a director's adapters are on.
const FIRST_LEAF: u64 = 0x00_1397_0102;

fn is(kind: u64, guid: Guid) -> bool {
    guid.0 >> 32 == u64::from(VENDOR) << 8 | kind
}

pub(crate) fn is_own(guid: Guid) -> bool {
    guid.0 >> 40 == u64::from(VENDOR)
}

/// Whether it is the adapter of a director's control processor.
pub(crate) fn is_hca(guid: Guid) -> bool {
    is(HCA, guid)
}

/// Whether it is the adapter of an I/O module.
pub(crate) fn is_tca(guid: Guid) -> bool {
    is(TCA, guid)
}

/// The GUID of the director that a node is part of, if its system image GUID differs from that.
pub(super) fn chassis_guid(node: Node<'_>) -> Option<Guid> {
    let image = node.info().system_image_guid();
    if is(SWITCH, image) {
        return Some(super::without_slot(image));
    }
    let leaf = node.port(1)?.peer()?.node().info().system_image_guid();
    let is_inside = (is_hca(image) || is_tca(image)) && leaf.0 >> 24 == FIRST_LEAF;
    is_inside.then(|| super::without_slot(leaf))
}
