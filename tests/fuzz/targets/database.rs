//! ibdiagnet's database, as a fabric and as a plan. Each fabric is also saved anonymously.

#![no_main]

use ib_fuzz::lab::AFTER;
use ib_fuzz::{invariants, is_one_in, tools};
use ib_mad::import;
use ib_mad::snapshot::Snapshot;

const LINES: &[&str] = &[
    "ibfabric check -v --phy --from @/input --plan @/input",
    "ibfabric inventory --cables --from @/input",
    "ibfabric topology --format slurm --from @/input",
    "ibfabric topology --format kubernetes --from @/input",
    "iblinkinfo --from @/input",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok(snapshot) = import::snapshot(input, AFTER.time) else {
        return;
    };
    invariants::fabric(&snapshot.fabric);
    assert!(snapshot.fabric.ports().filter_map(|port| port.info()).all(|info| info.m_key() == 0));
    if is_one_in(4, input) {
        invariants::diagnosis(&snapshot);
        let mut file = Vec::new();
        snapshot.write_anonymous(&mut file).unwrap();
        let anonymous = Snapshot::read(&file[..]).expect("an anonymous snapshot can be read");
        assert_eq!(anonymous.fabric.cables().count(), snapshot.fabric.cables().count());
    }
    if is_one_in(32, input) {
        tools::run_on_file(input, LINES);
    }
});
