//! The files of `ibnetdiscover --cache`. The first three bytes of the input select an edit of
//! `ibcacheedit`.

#![no_main]

use ib_fuzz::invariants::{self, printable};
use ib_fuzz::{is_one_in, tools};
use ib_mad::Guid;
use ib_mad::fabric::Fabric;
use ib_mad::fabric::cache::{self, Edit, EditError};

const LINES: &[&str] = &[
    "ibnetdiscover --load-cache @/input --full --grouping",
    "ibnetdiscover --load-cache @/input --ports",
    "ibnetdiscover --load-cache @/input --diff @/before.cache",
    "iblinkinfo --load-cache @/input --additional",
    "iblinkinfo --load-cache @/before.cache --diff @/input",
    "ibqueryerrors --load-cache @/input --report-port --data",
    "ibfabric check --from @/input --since @/before.snap",
    "ibcacheedit --switchguid 0x0002c90200001000:7 @/input @/now.cache",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choices, file)) = input.split_first_chunk() else {
        return;
    };
    let Some(fabric) = printable(cache::read(file)) else {
        return;
    };
    invariants::fabric(&fabric);
    assert_edits(file, &fabric, edit(&fabric, choices));
    if is_one_in(4, input) {
        tools::run_on_file(file, LINES);
    }
});

/// An edit from one of the fabric's GUIDs to another, or to a new one.
fn edit(fabric: &Fabric, [kind, from, to]: [u8; 3]) -> Edit {
    let ports: Vec<_> = fabric.ports().collect();
    let port = ports[usize::from(from) % ports.len()];
    let node = port.node().guid();
    let new = match ports.get(usize::from(to / 2)) {
        Some(other) if to.is_multiple_of(2) => other.guid(),
        Some(other) => other.node().guid(),
        None => Guid(to.into()),
    };
    match kind % 4 {
        0 => Edit::Switch { old: node, new },
        1 => Edit::Adapter { old: node, new },
        2 => Edit::SystemImage { old: port.node().info().system_image_guid(), new },
        _ => Edit::Port { node, old: port.guid(), new },
    }
}

/// Asserts that an edit is either refused as invalid or changes nothing but GUIDs.
fn assert_edits(file: &[u8], before: &Fabric, edit: Edit) {
    let after = match cache::read_edited(file, &[edit]) {
        Ok(after) => after,
        Err(EditError::Read(error)) => panic!("{edit:?} spoils a sound file: {error}"),
        Err(_) => return,
    };
    invariants::fabric(&after);
    let wiring = |fabric: &Fabric| -> Vec<_> {
        fabric.ports().map(|port| (port.id(), port.peer().map(|peer| peer.id()))).collect()
    };
    assert_eq!(wiring(&after), wiring(before));
    if let Edit::Switch { old, new } | Edit::Adapter { old, new } = edit {
        let id = |fabric: &Fabric, guid| fabric.node_by_guid(guid).map(|node| node.id());
        assert_eq!(id(&after, new), id(before, old));
    }
}
