//! `--phy` and `ibfabric inventory`, on made-up firmware.

mod devices;
mod faults;
mod harmless;
mod kept;
mod lanes;
mod planes;
mod show;

use ib_tests::Run;
use ib_tests::fake::{Fake, Request, Speed};
use ib_tests::firmware::{Firmware, Port};

use crate::{Site, assert_says, tree};

/// The usual tree, at one speed.
fn site_at(speed: Speed) -> (Site, Firmware) {
    let (nodes, cables) = tree();
    let site = Site::of(Fake::new(nodes, cables.into_iter().map(|cable| cable.speed(speed))));
    let firmware = Firmware::on(&site);
    (site, firmware)
}

fn site() -> (Site, Firmware) {
    site_at(Speed::Hdr)
}

/// Gives a port more bit errors than it can correct.
pub(crate) fn fail(port: &mut Port) {
    (port.rates, port.errors) = ([(3, 5), (7, 11), (2, 12)], [8400, 240]);
}

/// The requests of the vendor class since the last call.
fn vendor_requests(site: &Site) -> Vec<Request> {
    site.take_requests().into_iter().filter(|request| request.class() == 0x0a).collect()
}

/// Asserts that there are no findings, and that the list of unchecked parts contains all these
/// words.
#[track_caller]
fn assert_unchecked(run: &Run, words: &[&str]) {
    let json = run.assert_status(2).json();
    assert_eq!(json["findings"], serde_json::json!([]));
    words.iter().for_each(|word| assert_says(&json["unchecked"], word));
}
