//! Topologies in the format of ibsim and ibnetdiscover.

use std::collections::HashMap;

/// The lab: a small fabric with every kind of node, and links of many speeds. Programs run on
/// login01.
///
/// | Node | LID | Node GUID | Cabled to |
/// |---|---|---|---|
/// | login01 | 1 | `0x0002c9030000a000` | leaf1 port 1, FDR10 |
/// | qdr02 | 2 | `0x001175000000b000` | leaf1 port 2, QDR |
/// | store03 | 3, 4 | `0x0002c9030000c000` | leaf1 port 3, FDR; leaf2 port 3, QDR |
/// | gpu04 | 5 | `0x0002c9030000d000` | leaf2 port 1, HDR |
/// | slow05 | 6 | `0x0002c9030000e000` | leaf2 port 2, 1x SDR |
/// | router06 | from the SM | `0x0002c9030000f000` | spine1 port 4 |
/// | leaf1 | 10 | `0x0002c90200001000` | ports 7 and 8 to spine1 ports 1 and 2, EDR |
/// | leaf2 | 11 | `0x0002c90200002000` | port 7 to spine1 port 3, HDR; port 10 to its own 11 |
/// | spine1 | 12 | `0x0002c90200003000` | |
pub const LAB: &str = include_str!("../rig/lab.topo");

const RADIX: usize = 64;
const HALF: usize = RADIX / 2;

/// A fat tree of 64-port HDR switches: two levels up to 2,048 hosts, and above that three, in pods
/// of 1,024. Nodes are named `gpu00000`, `leaf0000`, `spine0000` and `core0000` onwards.
pub fn fat_tree(hosts: usize) -> String {
    let mut cables = Cables::default();
    for host in 0..hosts {
        cables.connect(format!("gpu{host:05}"), format!("leaf{:04}", host / HALF));
    }
    let leaves = hosts.div_ceil(HALF);
    let has_cores = leaves > RADIX;
    let pod = if has_cores { HALF } else { RADIX };
    for leaf in 0..leaves {
        for spine in (leaf / pod * HALF..).take(HALF) {
            cables.connect(format!("leaf{leaf:04}"), format!("spine{spine:04}"));
        }
    }
    if has_cores {
        for spine in 0..leaves.div_ceil(pod) * HALF {
            for core in (spine % HALF * HALF..).take(HALF) {
                cables.connect(format!("spine{spine:04}"), format!("core{core:04}"));
            }
        }
    }
    cables.text()
}

/// A fabric whose leaves have 16 hosts each. A leaf is cabled to each spine in turn, `rounds` times
/// over, so parallel cables end at ports that are far apart.
pub fn interleaved(leaves: usize, spines: usize, rounds: usize) -> String {
    let mut cables = Cables::default();
    for host in 0..leaves * 16 {
        cables.connect(format!("gpu{host:05}"), format!("leaf{:04}", host / 16));
    }
    for cable in 0..rounds * leaves * spines {
        let (leaf, spine) = (cable / spines % leaves, cable % spines);
        cables.connect(format!("leaf{leaf:04}"), format!("spine{spine:04}"));
    }
    cables.text()
}

/// A ring of HDR switches, named from `ring0000`, with hosts named from `gpu00000` on their first
/// ports. Shortest-path routes on a ring form a credit loop, and a large ring exceeds the hop limit
/// of directed routes.
pub fn ring(switches: usize, hosts_each: usize) -> String {
    let mut cables = Cables::default();
    let name = |switch: usize| format!("ring{:04}", switch % switches);
    for host in 0..switches * hosts_each {
        cables.connect(format!("gpu{host:05}"), name(host / hosts_each));
    }
    for switch in 0..switches {
        cables.connect(name(switch), name(switch + 1));
    }
    cables.text()
}

/// Nodes in the order of their first mention, each with the far ends of its ports.
#[derive(Default)]
struct Cables {
    nodes: Vec<(String, Vec<(usize, usize)>)>,
    index: HashMap<String, usize>,
}

impl Cables {
    fn node(&mut self, name: String) -> usize {
        *self.index.entry(name).or_insert_with_key(|name| {
            self.nodes.push((name.clone(), Vec::new()));
            self.nodes.len() - 1
        })
    }

    /// Joins the first free ports of two nodes.
    fn connect(&mut self, a: String, b: String) {
        let (a, b) = (self.node(a), self.node(b));
        let a_port = self.nodes[a].1.len() + 1;
        let b_port = self.nodes[b].1.len() + 1 + usize::from(a == b);
        self.nodes[a].1.push((b, b_port));
        self.nodes[b].1.push((a, a_port));
    }

    fn text(&self) -> String {
        let mut text = String::new();
        for (name, ports) in &self.nodes {
            let is_host = name.starts_with("gpu");
            text += "vendid=0x2c9\n";
            text += &if is_host {
                format!("devid=0x101b\nCa\t1 \"{name}\"\t\t# \"{name} mlx5_0\"\n")
            } else {
                let port_0 = "enhanced port 0 lid 0 lmc 0";
                format!("devid=0xd2f0\nSwitch\t{RADIX} \"{name}\"\t\t# \"{name}\" {port_0}\n")
            };
            let own = if is_host { "lid 0 lmc 0 " } else { "" };
            for (number, &(peer, port)) in (1..).zip(ports) {
                let peer = &self.nodes[peer].0;
                text += &format!("[{number}]\t\"{peer}\"[{port}]\t\t");
                text += &format!("# {own}\"{peer}\" lid 0 4xHDR\n");
            }
            text += "\n";
        }
        text
    }
}
