//! The fabrics and hosts on which the `console` blocks of the manual run.

use std::fs::File;
use std::path::Path;
use std::time::{Duration, SystemTime};

use ib_mad::snapshot::Options;
use ib_tests::fake::{Answer, Cable, Counter, Fake, Network};
use ib_tests::firmware::Firmware;
use ib_tests::{Device, Host, Port, topology};
use regex::Regex;

use crate::cluster::{self, Stream};
use crate::terminal::Terminal;

/// The first command of a block, and what sets up its scenario.
type Scenario = (&'static str, fn() -> Terminal);

/// A block that reads only the files in `examples/` needs no scenario.
pub(crate) const SCENARIOS: &[Scenario] = &[
    ("ibfabric check", miswired),
    ("ibfabric snapshot --routes --partitions --phy good.snap", healthy),
    ("ibfabric path fe80::10:1b 0x32", link_that_went_down),
    (
        "ibfabric check --hosts 'gpu[000-003,008-011]' --since before.snap --from now.snap",
        slow_receiver,
    ),
    (
        "ibfabric top --hosts 'gpu[000-003,008-011]' --view hosts --since before.snap --from now.snap",
        slow_receiver,
    ),
    ("ibfabric check --phy", bad_cable),
    ("ibportstate leaf0r1 23 disable", bad_cable),
    ("ibfabric diff good.snap --phy", replaced_cable),
    ("ibfabric host --ports 4 --rate 200", host_with_a_narrow_link),
    ("ibfabric check --phy --json > known.json", bad_cable),
    ("ibfabric export --once | grep '^ib_finding{'", hung_leaf),
    ("ibfabric check --without spine2", healthy),
    ("ibfabric events --subscribe", maintenance),
    ("ibfabric history leaf2 7 --history fabric.db", recorded_lab),
    ("ibfabric cables --history fabric.db", recorded_lab),
    ("ibportstate --wait 11 1 espeed 2 reset", || Terminal::on(&Fake::lab())),
];

/// The two ends of the cable that the guide replaces.
const BAD_CABLE: [(&str, u8); 2] = [("leaf0r1", 23), ("spine3", 3)];

fn healthy() -> Terminal {
    Terminal::on(&cluster::healthy())
}

/// No subnet manager runs yet, an uplink is missing, and two cables of a host are swapped.
fn miswired() -> Terminal {
    let fake = cluster::without_sm();
    fake.change(|network| {
        for end in [("leaf1r1", 23), ("gpu005_1", 1), ("gpu005_2", 1)] {
            network.unplug(end);
        }
        network.plug(&Cable::new(("gpu005_1", 1), ("leaf0r2", 6)));
        network.plug(&Cable::new(("gpu005_2", 1), ("leaf0r1", 6)));
    });
    Terminal::on(&fake)
}

fn link_that_went_down() -> Terminal {
    let fake = cluster::healthy();
    let counts = [(Counter::LinkDowned, 3), (Counter::XmitDiscards, 85)];
    fake.change(|network| network.port(("leaf1r1", 5)).counters.extend(counts));
    Terminal::on(&fake)
}

/// gpu011 takes in little of what two hosts send it, while another pair runs at nearly full speed.
/// The programs time live readings by the real clock, so only snapshots give exact rates.
pub(crate) fn slow_receiver() -> Terminal {
    let fake = cluster::healthy();
    let held_up = |from| Stream { from, to: "gpu011_0", share: 0.08, is_held_up: true };
    let free = Stream { from: "gpu003_1", to: "gpu008_1", share: 0.86, is_held_up: false };
    let (terminal, time, now) = (Terminal::on(&fake), Duration::from_secs(10), SystemTime::now());
    save(&fake, &terminal.path("before.snap"), now - time);
    cluster::carry(&fake, &[held_up("gpu001_0"), held_up("gpu002_0"), free], time);
    save(&fake, &terminal.path("now.snap"), now);
    terminal
}

/// Saves a snapshot with routes, as if it had been taken at this time.
fn save(fake: &Fake, path: &Path, time: SystemTime) {
    let mut options = Options::default();
    options.tables = true;
    let mut snapshot = fake.client().snapshot(&options).unwrap();
    (snapshot.time, snapshot.counters.time) = (time, None);
    snapshot.write(File::create(path).unwrap()).unwrap();
}

pub(crate) fn damage_cable(firmware: &Firmware) {
    firmware.port(BAD_CABLE[0], |port| {
        (port.rates, port.errors) = ([(2, 5), (7, 11), (2, 12)], [8400, 240]);
    });
}

fn bad_cable() -> Terminal {
    let (fake, firmware) = cluster::with_firmware();
    damage_cable(&firmware);
    Terminal::on(&fake)
}

fn replaced_cable() -> Terminal {
    let (fake, firmware) = cluster::with_firmware();
    let terminal = Terminal::on(&fake);
    terminal.prepare("ibfabric snapshot --routes --partitions --phy good.snap");
    for end in BAD_CABLE {
        firmware.port(end, |port| port.serial = "SN00004242".into());
    }
    terminal
}

pub(crate) fn host_with_a_narrow_link() -> Terminal {
    let device = |number: u64| {
        let rate = if number == 2 { "100 Gb/sec (2X HDR)" } else { "200 Gb/sec (4X HDR)" };
        let guid = 0x10_0000 + 2 * number;
        Device::new(&format!("mlx5_{number}"), guid).port(1, Port::new(guid + 1).set("rate", rate))
    };
    Terminal::at(Host::new((0..4).map(device)))
}

fn hung_leaf() -> Terminal {
    let fake = cluster::healthy();
    fake.change(|network| network.node("leaf1r2").silent = true);
    Terminal::on(&fake)
}

/// A cable is pulled and plugged in again, and then a leaf hangs. To end `events`, which would run
/// for ever, the local device is then removed.
pub(crate) fn maintenance() -> Terminal {
    let fake = cluster::healthy();
    let start = fake.elapsed();
    let steps: [fn(&mut Network); 3] = [
        |network| network.unplug(("gpu006_0", 1)),
        |network| network.plug(&Cable::new(("gpu006_0", 1), ("leaf0r0", 7))),
        |network| network.node("leaf1r2").silent = true,
    ];
    let (mut done, mut last) = (0, start);
    fake.hook(move |request, network| {
        // A long pause means that a new sweep begins. One step is taken before each.
        if network.now() - last > Duration::from_secs(8) {
            match steps.get(done) {
                Some(step) => step(network),
                None => return Answer::device_removed(),
            }
            done += 1;
        }
        last = network.now();
        network.answer(request)
    });
    Terminal::on(&fake)
}

/// The lab with a history of a sweep each minute. An uplink has errors for twelve minutes, and then
/// goes down twice. A host's link has a few errors too.
pub(crate) fn recorded_lab() -> Terminal {
    // All links get one rate, or the lab's slow links would be listed among the worn cables.
    let rate = Regex::new(r"(?m) \d+x\w+$").unwrap();
    let fake = Fake::from_topology(&rate.replace_all(topology::LAB, " 4xHDR"));
    let start = SystemTime::now() - Duration::from_secs(3600);
    let terminal = Terminal::on(&fake);
    let mut record = "ibfabric record --history fabric.db".to_owned();
    for minute in 0..=16_u64 {
        let uplink = [
            (Counter::SymbolErrors, 40 * minute.min(12)),
            (Counter::LinkDowned, minute.saturating_sub(11) / 2),
        ];
        fake.change(|network| {
            network.port(("leaf2", 7)).counters.extend(uplink);
            network.port(("leaf2", 1)).counters.insert(Counter::RcvErrors, 77 * (minute / 16));
        });
        let name = format!("{minute}.snap");
        save(&fake, &terminal.path(&name), start + Duration::from_secs(60 * minute));
        record += &format!(" {name}");
    }
    terminal.prepare(&record);
    terminal
}
