//! `examples/sick-fabric.snap`. To record it again, run
//! `cargo test -p ib-tests --test ibfabric -- --ignored record_the_example`.

use ib_tests::Fabric;
use ib_tests::firmware::Firmware;

use crate::{Site, findings};

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sick-fabric.snap");
const PLAN: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sick-fabric.csv");

const LEAVES: usize = 4;
const HOSTS: usize = 6;
const SPINES: usize = 2;

/// A leaf and its port, and the node and port at the other end.
type Cable = (String, usize, String, usize);

fn planned() -> Vec<Cable> {
    let mut cables = Vec::new();
    for leaf in 1..=LEAVES {
        let hosts = (1..=HOSTS).map(|host| (format!("gpu{:02}", (leaf - 1) * HOSTS + host), 1));
        let spines = (1..=SPINES).map(|spine| (format!("spine{spine}"), leaf));
        let ends = (1..).zip(hosts.chain(spines));
        cables.extend(
            ends.map(|(port, (far, far_port))| (format!("leaf{leaf}"), port, far, far_port)),
        );
    }
    cables
}

/// The topology for ibsim, with two hosts swapped, one link narrow and one slow.
fn built() -> String {
    let mut nodes: Vec<(String, String)> = Vec::new();
    for (leaf, port, far, far_port) in planned() {
        let (far, rate) = match (&*leaf, &*far) {
            (_, "gpu09") => ("gpu10", "4xHDR"),
            (_, "gpu10") => ("gpu09", "4xHDR"),
            (_, "gpu15") => ("gpu15", "1xHDR"),
            ("leaf4", "spine2") => ("spine2", "4xFDR"),
            (_, far) => (far, "4xHDR"),
        };
        for (a, a_port, b, b_port) in [(far, far_port, &*leaf, port), (&*leaf, port, far, far_port)]
        {
            let index = nodes.iter().position(|(name, _)| name == a).unwrap_or_else(|| {
                nodes.push((a.into(), record(a)));
                nodes.len() - 1
            });
            let own = if a.starts_with("gpu") { "lid 0 lmc 0 " } else { "" };
            nodes[index].1 +=
                &format!("[{a_port}]\t\"{b}\"[{b_port}]\t# {own}\"{b}\" lid 0 {rate}\n");
        }
    }
    nodes.into_iter().map(|(_, text)| text + "\n").collect()
}

fn record(name: &str) -> String {
    match name.starts_with("gpu") {
        true => format!("vendid=0x2c9\ndevid=0x101b\nCa\t1 \"{name}\"\t# \"{name} mlx5_0\"\n"),
        false => format!(
            "vendid=0x2c9\ndevid=0xd2f0\nSwitch\t8 \"{name}\"\t# \"{name}\" enhanced port 0 lid 0 lmc 0\n"
        ),
    }
}

#[test]
#[ignore = "writes the files in examples/"]
fn record_the_example() {
    let fabric = Fabric::start(&built());
    fabric.console(r#"PerformanceSet "leaf2"[7] PortCounters.SymbolErrorCounter=65535"#);
    fabric.console(r#"PerformanceSet "gpu04"[1] PortCounters.LinkDownedCounter=37"#);
    let (firmware, hooked) = Firmware::on_simulator(&fabric);
    // This link has bit errors that its PortCounters do not show.
    firmware.port(("leaf1", 8), |port| {
        (port.rates, port.errors) = ([(2, 5), (7, 11), (2, 12)], [8400, 240]);
        port.rx_microwatts[2] = 71;
    });
    fabric.console(r#"Error "gpu21" 100"#);
    hooked.ours("ibfabric snapshot --routes --phy sick.snap").assert_ok();
    std::fs::copy(fabric.path("sick.snap"), SNAPSHOT).unwrap();

    let rows = planned().into_iter();
    let rows: String =
        rows.map(|(a, a_port, b, b_port)| format!("{a},{a_port},{b},{b_port}\n")).collect();
    std::fs::write(PLAN, format!("Switch,Port,Peer,Peer port\n{rows}")).unwrap();
}

#[test]
fn the_example_shows_its_faults() {
    let line = format!("check --json --routes --from '{SNAPSHOT}' --plan '{PLAN}'");
    let kinds = [
        "silent-node",
        "bit-errors",
        "link-width",
        "link-speed",
        "counter-saturated",
        "errors",
        "cable-moved",
    ];
    findings(&Site::new().ours(&format!("ibfabric {line}")), &kinds);
}
