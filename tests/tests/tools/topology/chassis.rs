//! Grouping, slots and front-panel numbers of every kind of chassis that the C tools know.

use std::fmt::Write;

use ib_tests::{Fabric, View};

use super::with;

const VOLTAIRE: u32 = 0x8f1;
const MELLANOX: u32 = 0x2c9;

/// A topology for ibsim, in which one switch joins all chassis to a host.
#[derive(Default)]
struct Hall {
    records: Vec<String>,
    hub_ports: u8,
}

impl Hall {
    fn new() -> Self {
        let mut hall = Self::default();
        let host = hall.add("Ca 1", (MELLANOX, 0x1003), (0x100, 0x100), "host");
        hall.add("Switch 36", (MELLANOX, 0xc738), (0x200, 0x200), "hub");
        hall.join(host, 1);
        hall
    }

    /// Adds a node with its vendor and device IDs, and its node and system image GUIDs.
    fn add(&mut self, kind: &str, ids: (u32, u16), guids: (u64, u64), name: &str) -> usize {
        let ((vendor, device), (guid, image), index) = (ids, guids, self.records.len());
        let key = kind.split(' ').next().unwrap().to_lowercase();
        self.records.push(format!(
            "vendid={vendor:#x}\ndevid={device:#x}\nsysimgguid={image:#x}\n{key}guid={guid:#x}\n\
             {kind} \"n{index}\" # \"{name}\"\n"
        ));
        index
    }

    fn cable(&mut self, a: (usize, u8), b: (usize, u8)) {
        for ((node, port), (peer, far)) in [(a, b), (b, a)] {
            writeln!(self.records[node], "[{port}] \"n{peer}\"[{far}]").unwrap();
        }
    }

    fn join(&mut self, node: usize, port: u8) {
        self.hub_ports += 1;
        self.cable((node, port), (1, self.hub_ports));
    }

    fn chip(&mut self, kind: &str, device: u16) -> usize {
        let guid = 0x0008_f104_0000_0000 + 0x101 * self.records.len() as u64;
        self.add(kind, (VOLTAIRE, device), (guid, guid), "chip")
    }

    /// Wires a spine for each of `line_ports` to a line for each of `spine_ports`.
    fn voltaire(&mut self, devices: (u16, u16), line_ports: &[u8], spine_ports: &[u8]) -> usize {
        let spines: Vec<usize> =
            line_ports.iter().map(|_| self.chip("Switch 36", devices.0)).collect();
        for (index, &spine_port) in spine_ports.iter().enumerate() {
            let line = self.chip("Switch 36", devices.1);
            for (&spine, &line_port) in spines.iter().zip(line_ports) {
                self.cable((spine, spine_port), (line, line_port));
            }
            if index == 0 {
                self.join(line, 20);
            }
        }
        spines[0]
    }

    fn compare(&self) -> Fabric {
        let fabric = Fabric::without_sm(&self.records.join("\n"));
        fabric.theirs("ibnetdiscover --cache cache").assert_ok();
        let lines = ["ibnetdiscover -g", "ibnetdiscover", "iblinkinfo"];
        fabric.same(View::Exact, &with(&lines, "--load-cache cache"));
        fabric
    }
}

#[test]
fn voltaire_chips_are_placed_by_their_wiring() {
    let mut hall = Hall::new();
    hall.voltaire((0x5a0b, 0x5a09), &[1, 4, 12], &[1, 4, 9, 24]);
    hall.voltaire((0x5a33, 0x5a34), &[2, 7], &[3, 10]);
    hall.voltaire((0x5a40, 0x5a42), &[6], &[7, 17]);
    hall.voltaire((0x5a08, 0x5a0d), &[1, 2, 6, 12], &[1, 2, 15, 24]);
    hall.voltaire((0x5a32, 0x5a09), &[5], &[8]);
    hall.voltaire((0x5a37, 0x5a38), &[3, 10], &[5, 6]);
    hall.voltaire((0x5a5c, 0x5a5b), &[1, 4, 18], &[1, 20, 36]);
    hall.voltaire((0x5a5d, 0x5a5b), &[1, 2, 17], &[1, 18]);
    hall.voltaire((0x5a60, 0x5a5b), &[4, 7, 14, 15], &[4, 5, 36]);
    hall.compare().ours("ibnetdiscover -g").assert_out(&[
        "\nChassis 9 (guid",
        "# ISR9288 Spine 2 Chip 3\n",
        "# ISR4200 Line 9 Chip 1\n",
        "[20][ext 2]",
    ]);
}

#[test]
fn a_voltaire_router_module_has_a_slot_and_stays_an_adapter() {
    let mut hall = Hall::new();
    let spine = hall.voltaire((0x5a0b, 0x5a09), &[1], &[1]);
    let router = hall.chip("Ca 1", 0x5a01);
    hall.cable((router, 1), (spine, 8));
    let fabric = Fabric::without_sm(&hall.records.join("\n"));
    fabric.theirs("ibnetdiscover -g").assert_out(&["# ISR9096 SRBD 2 Chip 2\n"]);
    let listed = fabric.ours("ibnetdiscover -g -H --json").json();
    assert_eq!(listed["nodes"][0]["chassis"]["slot"], "SRBD 2 Chip 2");
}

#[test]
fn other_nodes_are_grouped_by_their_system_image_guid() {
    let mut hall = Hall::new();
    let is4 = ["L01/U1", "L36:board/U1", "S02/U1", "L01/U2", "X01/U1", "U1"];
    for (guid, slot) in (0x1000..).step_by(16).zip(is4) {
        let name = format!("MF0;hall:IS5300/{slot}");
        let chip = hall.add("Switch 36", (MELLANOX, 0xbd36), (guid, 0x1fff), &name);
        hall.join(chip, 17 + (guid / 16 % 3) as u8);
    }
    let xsigo = |kind: u64| (0x1397 << 40) | (kind << 24) | 0x77;
    for (kind, ids, guids) in [
        ("Ca 1", (MELLANOX, 0x101b), (0x2000, 0x2000)),
        ("Ca 1", (MELLANOX, 0x101b), (0x2010, 0x2000)),
        ("Switch 8", (0x5ad, 0xb924), (0x3000, 0x0005_ad00_0100_0030)),
        ("Switch 8", (0x5ad, 0xb924), (0x3010, 0x0005_ad00_0200_0030)),
        ("Switch 8", (0x1397, 1), (xsigo(0x101), xsigo(0x101))),
    ] {
        let node = hall.add(kind, ids, guids, "part");
        hall.join(node, 1);
    }
    let leaf = hall.add("Switch 8", (0x1397, 1), (xsigo(0x102), xsigo(0x102)), "leaf");
    hall.join(leaf, 1);
    for (kind, port) in [(0x200, 2), (0x300, 5)] {
        let adapter = hall.add("Ca 1", (0x1397, 2), (xsigo(kind), xsigo(kind)), "director");
        hall.cable((adapter, 1), (leaf, port));
    }
    hall.compare().ours("ibnetdiscover -g").assert_out(&[
        "\nChassis 4 (guid",
        "# IS5300 Line 36 Chip 1\n",
        "Hostname: director\n",
        " (director) slot 5\n",
    ]);
}
