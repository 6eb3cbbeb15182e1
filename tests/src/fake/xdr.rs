//! An XDR fabric.

use super::{Cable, Fake, Node, Speed};

const SWITCHES: [&str; 3] = ["leaf0", "leaf1", "spine"];

impl Fake {
    /// An XDR fabric. The switches `leaf0`, `leaf1` and `spine` have four chips each, named
    /// `leaf0/1` and so on, which are joined in a ring of slower management links. `gpu0` to `gpu3`
    /// are on ports 1 to 4 of `leaf0`, and `gpu4` to `gpu7` on those of `leaf1`, with one plane on
    /// each chip. Port 9 of a leaf leads to the spine. `login`, an NDR host, is on port 8 of
    /// `leaf0/1`. Programs and the subnet manager run on `gpu0`.
    ///
    /// It is not known whether the planes of a real adapter all report the same port GUID, so tests
    /// try both cases.
    pub fn xdr(planes_share_guid: bool) -> Self {
        let described = |node: Node, device_id, description: String| {
            node.with(|node| (node.device_id, node.description) = (device_id, description.into()))
        };
        let lane = |a: (&str, u8), b: (&str, u8)| Cable::new(a, b).speed(Speed::Xdr).lanes(1);
        let (mut nodes, mut cables) = (Vec::new(), Vec::new());
        for host in 0..8 {
            let name = format!("gpu{host}");
            let adapter = Node::adapter(&name, 4).planes(planes_share_guid);
            nodes.push(described(adapter, 0x1023, format!("{name} mlx5_0")));
            for plane in 1..=4 {
                let chip = format!("leaf{}/{plane}", host / 4);
                cables.push(lane((&name, plane), (&chip, host % 4 + 1)));
            }
        }
        for (switch, number) in SWITCHES.into_iter().zip(1..) {
            for plane in 1..=4 {
                let chip = format!("{switch}/{plane}");
                let description = format!("MF0;{switch}:Q3400_RA/U{plane}");
                nodes.push(described(Node::switch(&chip, 12), 0xd2f4, description));
                let next = format!("{switch}/{}", plane % 4 + 1);
                cables.push(lane((&chip, 11), (&next, 12)).speed(Speed::Hdr));
                if switch != "spine" {
                    cables.push(lane((&chip, 9), (&format!("spine/{plane}"), number)));
                }
            }
        }
        nodes.push(described(Node::adapter("login", 1), 0x1021, "login mlx5_0".into()));
        cables.push(Cable::new(("login", 1), ("leaf0/1", 8)).speed(Speed::Ndr));
        Self::new(nodes, cables)
    }
}
