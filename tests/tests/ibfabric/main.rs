//! `ibfabric`, with a module for each command or subject. This file has the fabrics and the
//! assertions that the modules share.

mod check;
mod delivery;
mod diff;
mod events;
mod export;
mod history;
mod host;
mod path;
mod phy;
mod report;
mod rules;
mod show;
mod snapshot;
mod top;
mod traffic_model;

use std::ops::Deref;

use ib_tests::Run;
use ib_tests::fake::{Cable, Counter, End, Fake, Node};
use serde_json::Value;
use tempfile::TempDir;

const LEAVES: u8 = 4;
const HOSTS: u8 = 4;
const SPINES: u8 = 3;

// The codes of a port's state, and of a subnet manager's.
const INIT: u8 = 2;
const STANDBY: u8 = 2;
const MASTER: u8 = 3;

/// A fake fabric, with a folder for its files. In a command line, `@` stands for that folder.
struct Site {
    fake: Fake,
    folder: TempDir,
}

/// `leaf0` to `leaf3` have the hosts `h00` to `h33` on ports 1 to 4, and `spine0` to `spine2` on
/// ports 5 to 7. Each has spare ports. Programs run on `h00`.
fn tree() -> (Vec<Node>, Vec<Cable>) {
    let (mut nodes, mut cables) = (Vec::new(), Vec::new());
    for leaf in 0..LEAVES {
        let name = format!("leaf{leaf}");
        for host in 0..HOSTS {
            let host_name = format!("h{leaf}{host}");
            let description = format!("{host_name} mlx5_0").into_bytes();
            nodes.push(Node::adapter(&host_name, 1).with(|node| node.description = description));
            cables.push(Cable::new((&host_name, 1), (&name, host + 1)));
        }
        nodes.push(Node::switch(&name, 10));
        for spine in 0..SPINES {
            let far = format!("spine{spine}");
            cables.push(Cable::new((&name, HOSTS + spine + 1), (&far, leaf + 1)));
        }
    }
    nodes.extend((0..SPINES).map(|spine| Node::switch(&format!("spine{spine}"), 6)));
    (nodes, cables)
}

/// `gpu0` to `gpu3` have an adapter on each of `leaf0` and `leaf1`, at ports 1 to 4. Ports 5 and 6
/// lead to `spine0` and `spine1`.
fn rails() -> Site {
    let (mut nodes, mut cables) = (Vec::new(), Vec::new());
    for rail in 0..2 {
        let leaf = format!("leaf{rail}");
        for host in 0..4 {
            let name = format!("gpu{host}_{rail}");
            let description = format!("gpu{host} mlx5_{rail}").into_bytes();
            nodes.push(Node::adapter(&name, 1).with(|node| node.description = description));
            cables.push(Cable::new((&name, 1), (&leaf, host + 1)));
        }
        nodes.extend([Node::switch(&leaf, 8), Node::switch(&format!("spine{rail}"), 4)]);
        for spine in 0..2 {
            cables.push(Cable::new((&leaf, 5 + spine), (&format!("spine{spine}"), rail + 1)));
        }
    }
    Site::of(Fake::new(nodes, cables))
}

/// Takes the snapshot `@a`.
fn saved(site: Site) -> Site {
    site.run("snapshot @a").assert_ok();
    site
}

/// Makes the subnet manager balance its routes.
fn spread(fake: Fake) -> Fake {
    fake.change(|network| {
        network.spreads_routes = true;
        network.sweep();
    });
    fake
}

impl Site {
    fn new() -> Self {
        let (nodes, cables) = tree();
        Self::of(Fake::new(nodes, cables))
    }

    fn of(fake: Fake) -> Self {
        let fake = spread(fake);
        let folder = tempfile::tempdir().unwrap();
        Self { fake, folder }
    }

    fn run(&self, arguments: &str) -> Run {
        let arguments = arguments.replace('@', &format!("{}/", self.folder.path().display()));
        let run = self.fake.ours(&format!("ibfabric {arguments}"));
        run.assert_no_set();
        run
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn replug(&self, old: End, new: Cable) {
        self.change(|network| {
            network.unplug(old);
            network.plug(&new);
        });
    }

    fn hang(&self, nodes: &[&str]) {
        self.change(|network| nodes.iter().for_each(|name| network.node(name).silent = true));
    }

    /// Saves the fabric as if its SA knew nothing of the silent nodes, and returns the option that
    /// checks that file.
    fn unnamed(&self) -> &'static str {
        let mut snapshot = self.client().snapshot(&Default::default()).unwrap();
        snapshot.sa = None;
        snapshot.write(std::fs::File::create(self.folder.path().join("unnamed")).unwrap()).unwrap();
        "--from @unnamed"
    }

    fn count(&self, port: End, counter: Counter, value: u64) {
        self.change(|network| network.port(port).counters.insert(counter, value));
    }

    /// Runs a check, asserts that it has findings of exactly these kinds in this order, and returns
    /// them.
    #[track_caller]
    fn finds(&self, options: &str, kinds: &[&str]) -> Vec<Value> {
        findings(&self.run(&format!("check --json {options}")), kinds)
    }

    #[track_caller]
    fn finds_one(&self, options: &str, kind: &str) -> Value {
        self.finds(options, &[kind]).remove(0)
    }
}

impl Deref for Site {
    type Target = Fake;

    fn deref(&self) -> &Fake {
        &self.fake
    }
}

#[track_caller]
fn findings(run: &Run, kinds: &[&str]) -> Vec<Value> {
    listed(run, "findings", kinds)
}

#[track_caller]
fn listed(run: &Run, key: &str, kinds: &[&str]) -> Vec<Value> {
    let items = run.json()[key].as_array().cloned();
    let items = items.unwrap_or_else(|| panic!("no {key}: {}", run.err));
    let found: Vec<_> = items.iter().map(|item| item["kind"].clone()).collect();
    assert_eq!(found, kinds, "{}", run.out);
    run.assert_status(i32::from(!kinds.is_empty()));
    items
}

/// The places of a finding, each as `leaf0/1 h00/1`.
fn places(finding: &Value) -> Vec<String> {
    let end = |end: &Value| {
        let name = end["name"].as_str()?.split(' ').next()?;
        Some(end["port"].as_u64().map_or(name.into(), |port| format!("{name}/{port}")))
    };
    let place = |place: &Value| {
        let ends: Vec<_> = ["end", "peer"].iter().filter_map(|key| end(&place[key])).collect();
        ends.join(" ")
    };
    finding["places"].as_array().unwrap().iter().map(place).collect()
}

/// The hosts that a finding cuts off, and those that it slows.
fn harmed(finding: &Value) -> [String; 2] {
    ["cut_off", "slowed"].map(|key| {
        let names = finding["hosts"][key].as_array().unwrap().iter();
        names.map(|name| name.as_str().unwrap()).collect::<Vec<_>>().join(" ")
    })
}

#[track_caller]
fn assert_says(value: &Value, text: &str) {
    assert!(value.to_string().contains(text), "no {text:?} in {value:#}");
}
