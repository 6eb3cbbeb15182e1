//! Accepting a new cluster: from the installer's files to a scheduler's topology.

mod anonymous;
mod cabling;
mod database;
mod files;
mod schedulers;
mod work_list;

use std::fmt::Write;

use ib_tests::Run;
use ib_tests::fake::{Cable, Fake, Node};

const NEW_SWITCH: &str = "Quantum Mellanox Technologies";
const NEW_ADAPTER: &str = "MT4123 ConnectX6 Mellanox Technologies";

/// A fabric with two groups of two rails under four spines, and a folder with its `plan.csv`.
/// Adapter `R` of `gpuGH` is on port `H + 1` of `leafG-R`, whose ports from 11 lead to the spines.
struct Site {
    fake: Fake,
    folder: tempfile::TempDir,
}

impl Site {
    fn new() -> Self {
        let (mut nodes, mut cables) = (Vec::new(), Vec::new());
        let mut plan = "Device,Port,Peer,Peer port,Rack\n".to_owned();
        for (group, rail) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (leaf, rack) = (format!("leaf{group}-{rail}"), 10 - group);
            for host in 0..4 {
                let name = format!("gpu{group}{host} mlx5_{rail}");
                nodes.push(Node::adapter(&name, 1));
                cables.push(Cable::new((&name, 1), (&leaf, host + 1)));
                writeln!(plan, "{leaf},{},gpu{group}{host},mlx5_{rail},R{rack}", host + 1).unwrap();
            }
            for up in 0..8 {
                let (spine, port) = (format!("spine{}", up / 2), 1 + 4 * group + 2 * rail + up % 2);
                cables.push(Cable::new((&leaf, 11 + up), (&spine, port)));
                writeln!(plan, "{leaf},{},{spine},{port},R{rack}", 11 + up).unwrap();
            }
            nodes.push(Node::switch(&leaf, 20));
        }
        nodes.extend((0..4).map(|spine| Node::switch(&format!("spine{spine}"), 20)));
        let site = Self::of(Fake::new(nodes, cables));
        site.fake.change(|network| network.spreads_routes = true);
        site.recable(&[], &[]);
        site.write("plan.csv", plan);
        site
    }

    fn of(fake: Fake) -> Self {
        Self { fake, folder: tempfile::tempdir().unwrap() }
    }

    /// Resets the description of each node whose name has one of these prefixes to the factory
    /// default.
    fn unname(&self, starts: &[&str]) {
        self.fake.change(|network| {
            for node in &mut network.nodes {
                if starts.iter().any(|start| node.name.starts_with(start)) {
                    node.description = if node.kind == 2 { NEW_SWITCH } else { NEW_ADAPTER }.into();
                }
            }
        });
    }

    /// Pulls the cables at these ports, and plugs these in.
    fn recable(&self, pulled: &[(&str, u8)], plugged: &[[(&str, u8); 2]]) {
        self.fake.change(|network| {
            pulled.iter().for_each(|&port| network.unplug(port));
            plugged.iter().for_each(|&[a, b]| network.plug(&Cable::new(a, b)));
            network.sweep();
        });
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    /// In the arguments, `@` stands for the folder.
    fn run(&self, arguments: &str) -> Run {
        let folder = format!("{}/", self.folder.path().display());
        self.fake.ours(&format!("ibfabric {}", arguments.replace('@', &folder)))
    }

    /// Runs a check, and returns the value of one JSON key of each finding.
    fn findings(&self, options: &str, key: &str) -> Vec<String> {
        let json = self.run(&format!("check --json {options}")).json();
        let findings = json["findings"].as_array().unwrap().iter();
        findings.map(|finding| finding[key].as_str().unwrap().to_owned()).collect()
    }
}
