//! Roles, tiers and hosts.

use ib_mad::health::{Checks, Kind, check, missing};
use ib_mad::shape::{Role, Shape, Wiring};
use ib_mad::snapshot::Snapshot;
use ib_tests::fake::{Cable, Fake, Node};

use crate::Site;

const LEAF_1: &str = "MF0;core:MCS8500/L01/U1";
const LEAF_2: &str = "MF0;core:MCS8500/L02/U2";
const BACK: &str = "MF0;core:MCS8500/S01/U1";
const PLANE_1: &str = "MF0;xdr:Q3400_RA/U1";
const PLANE_2: &str = "MF0;xdr:Q3400_RA/U2";

#[test]
fn each_node_has_its_role_and_each_link_its_wiring() {
    let hosts = ["a mlx5_0", "a mlx5_1", "localhost HCA-1", "localhost HCA-2", "twin", "b HCA-1"];
    let mut nodes = Vec::from(hosts.map(|name| Node::adapter(name, 1)));
    nodes[4].description = b"b HCA-1".into();
    nodes.extend(
        [PLANE_1, PLANE_2, "spine", LEAF_1, LEAF_2, BACK].map(|name| Node::switch(name, 16)),
    );
    nodes.extend([
        Node::adapter("ufm mlx5_0", 1),
        Node::adapter("sharp", 1).with(|node| node.device_id = 0xcf09),
        Node::router("inner", 1),
        Node::router("outer", 1),
    ]);
    let cables = hosts.iter().zip(1..).map(|(host, port)| ((*host, 1), (PLANE_1, port)));
    let cables = cables.chain([((PLANE_1, 7), ("outer", 1)), ((PLANE_1, 8), ("spine", 1))]);
    let mut links: Vec<_> = cables.map(|(a, b)| (a, b, Wiring::Cable)).collect();
    links.extend([
        (("spine", 2), ("ufm mlx5_0", 1), Wiring::Cable),
        (("spine", 3), (LEAF_1, 1), Wiring::Cable),
        ((LEAF_1, 2), (LEAF_2, 2), Wiring::Cable),
        ((LEAF_1, 3), (BACK, 1), Wiring::Backplane),
        ((PLANE_1, 9), (PLANE_2, 1), Wiring::Backplane),
        ((BACK, 16), ("sharp", 1), Wiring::BuiltIn),
        ((BACK, 15), ("inner", 1), Wiring::BuiltIn),
    ]);
    let fake = Fake::new(nodes, links.iter().map(|&(a, b, _)| Cable::new(a, b)));
    let fabric = fake.client().discover().unwrap();
    let shape = Shape::of(&fabric);
    let node =
        |name| fabric.node_by_guid(fake.change(|net| ib_mad::Guid(net.node(name).guid))).unwrap();

    for (name, role, tier) in [
        ("a mlx5_1", Role::Adapter, None),
        (PLANE_1, Role::Leaf, Some(0)),
        ("spine", Role::Spine, Some(1)),
        (LEAF_1, Role::Chip, Some(2)),
        (BACK, Role::Chip, Some(3)),
        ("outer", Role::Router, None),
        ("inner", Role::BuiltIn, None),
        ("sharp", Role::BuiltIn, None),
    ] {
        assert_eq!((shape.role(node(name)), shape.tier(node(name))), (role, tier), "{name}");
    }
    for (a, b, wiring) in links {
        for (name, port) in [a, b] {
            assert_eq!(shape.wiring(node(name).port(port).unwrap()), wiring, "{name} {port}");
        }
    }
    let hosts: Vec<_> =
        shape.hosts().iter().map(|host| (host.name(), host.adapters().len())).collect();
    let nameless = (None, 1);
    assert_eq!(hosts, [(Some("a"), 2), nameless, nameless, nameless, nameless, (Some("ufm"), 1)]);
    assert_eq!([BACK, "spine"].map(|name| shape.chassis(node(name))), [Some("core"), None]);
}

#[test]
fn a_topology_alone_is_checked_as_far_as_it_goes() {
    let fabric = Site::new().client().discover().unwrap();
    let snapshot = Snapshot::new(std::time::SystemTime::UNIX_EPOCH, fabric);
    let diagnosis = check(&snapshot, &Checks::default());
    assert!(diagnosis.findings.is_empty(), "{:#?}", diagnosis.findings);
    assert_eq!(diagnosis.checked, ["links", "planes", "addresses", "shape"]);
    assert!(diagnosis.kinds().all(|kind| kind != Kind::NoSm && kind != Kind::Errors));
    let unchecked: Vec<_> = diagnosis.unchecked.iter().map(|part| &part.what).collect();
    assert_eq!(unchecked, ["the subnet managers", "the ports' settings", "the counters"]);
    assert_eq!(missing(&snapshot, None).len(), 3);
}

#[test]
fn a_nodes_type_has_one_spelling_in_every_tool() {
    let site = Site::new();
    for (line, pointer, kind) in [
        ("ibnetdiscover", "/origin", "adapter"),
        ("ibswitches", "/nodes/0", "switch"),
        ("ibtracert h00 h10", "/routes/0/source", "adapter"),
        ("ibroute -D 0,1", "/destinations/0", "adapter"),
    ] {
        let json = site.ours(&format!("{line} --json")).json();
        assert_eq!(json.pointer(&format!("{pointer}/node_kind")), Some(&kind.into()), "{json:#}");
    }
}
