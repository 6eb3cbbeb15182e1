//! `.topo` designs, plain and compressed, and the matching of their devices to unnamed nodes.

#![no_main]

use std::collections::HashSet;
use std::io::Write;
use std::sync::LazyLock;

use flate2::write::GzEncoder;
use ib_fuzz::{invariants, is_one_in, lab};
use ib_mad::import;
use ib_mad::names::NameMap;
use ib_mad::snapshot::Snapshot;

static UNNAMED: LazyLock<Snapshot> = LazyLock::new(|| {
    let fake = lab::lab();
    fake.change(|network| {
        for node in network.nodes.iter_mut().skip(1) {
            node.description = "Mellanox Technologies".into();
        }
    });
    lab::snapshot_of(&fake)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(plan) = import::plan(input, None) else {
        return;
    };
    let (identified, mut seen) =
        (plan.identify(&UNNAMED.fabric, &NameMap::default()), HashSet::new());
    let nodes = identified.names.iter().map(|(guid, _)| guid).chain(&identified.unnamed);
    assert!(nodes.into_iter().all(|guid| seen.insert(guid)), "a node has two names");
    if is_one_in(8, input) && !input.starts_with(b"\x1f\x8b") {
        invariants::against_plan(&plan);
        let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(input).unwrap();
        assert_eq!(import::plan(&packer.finish().unwrap()[..], None).unwrap(), plan);
    }
});
