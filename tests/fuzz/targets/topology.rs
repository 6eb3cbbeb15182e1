//! Saved output of `ibnetdiscover`.

#![no_main]

use std::collections::HashSet;

use ib_fuzz::tools::BEFORE;
use ib_mad::fabric::text;
use ib_mad::health::{self, Checks, Plan};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let input = String::from_utf8_lossy(input);
    let nodes = text::read_nodes(&input);
    let Ok(topology) = text::read(&input) else {
        return;
    };
    assert!(nodes.is_ok(), "the strict reader took more than the lax one");

    let mut used = HashSet::new();
    for cable in &topology.cables {
        let ends = HashSet::from(cable.ends.map(|end| (end.node, end.port)));
        assert!(ends.iter().all(|end| end.0 < topology.nodes.len()));
        assert!(ends.into_iter().all(|end| used.insert(end)), "{cable:?}");
    }
    if !input.contains('\r') {
        assert_eq!(text::read(&input.replace('\n', "\r\n")).as_ref(), Ok(&topology));
    }

    let (plan, mut checks) = (Plan::from(&topology), Checks::default());
    assert!(plan.cables().len() <= topology.cables.len());
    checks.plan = Some(&plan);
    health::check(&BEFORE, &checks);
});
