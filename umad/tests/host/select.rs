//! Choosing a port.

use ib_umad::Error;

use crate::tree::Tree;

const ETHERNET: (&str, &str) = ("link_layer", "Ethernet");
const DOWN: (&str, &str) = ("state", "1: DOWN");
const SM_DISABLED: (&str, &str) = ("cap_mask", "0xa751ec48");

/// The SMI port and the GSI port, or the error.
fn choice(tree: &Tree, device: Option<&str>, port: Option<u8>) -> String {
    match tree.sysfs().select(device, port) {
        Ok(pair) if pair.smi() == pair.gsi() => pair.smi().to_string(),
        Ok(pair) => format!("{} and {}", pair.smi(), pair.gsi()),
        Err(error) => error.to_string(),
    }
}

#[test]
fn the_default_is_the_infiniband_port_nearest_to_active() {
    let mut tree = Tree::new();
    tree.port("a", 1, 1, &[ETHERNET]);
    let better_and_better: [(&str, &[_]); 4] = [
        ("b", &[DOWN, ("phys_state", "3: Disabled")]),
        ("c", &[DOWN, ("phys_state", "2: Polling")]),
        ("d", &[("state", "2: INIT")]),
        ("e", &[]),
    ];
    for (guid, (name, changes)) in (2..).zip(better_and_better) {
        tree.port(name, 1, guid, changes);
        assert_eq!(choice(&tree, None, None), format!("{name} port 1"));
    }
    tree.port("f", 1, 9, &[]);
    tree.write("broken/node_type", "1: CA");
    assert_eq!(choice(&tree, None, None), "e port 1");
}

#[test]
fn a_device_or_a_port_narrows_the_choice() {
    let mut tree = Tree::new();
    tree.port("a", 1, 1, &[]);
    tree.port("b", 1, 2, &[DOWN, ETHERNET]);
    tree.port("b", 2, 3, &[]);
    tree.port("switch", 0, 4, &[]);
    assert_eq!(choice(&tree, Some("b"), None), "b port 2");
    assert_eq!(choice(&tree, Some("b"), Some(0)), "b port 2");
    assert_eq!(choice(&tree, Some("b"), Some(1)), "b port 1");
    assert_eq!(choice(&tree, None, Some(2)), "b port 2");
    assert_eq!(choice(&tree, Some("switch"), Some(0)), "switch port 0");
    assert_eq!(choice(&tree, Some("a"), Some(2)), "a has no port 2");
    assert_eq!(choice(&tree, None, Some(3)), "no device has a port 3");
}

#[test]
fn a_host_without_infiniband_is_told_so() {
    let mut tree = Tree::new();
    assert_eq!(tree.sysfs().select(None, None), Err(Error::NoDevices));
    tree.port("roce0", 1, 1, &[ETHERNET]);
    for device in [None, Some("roce0")] {
        assert!(choice(&tree, device, None).ends_with("only Ethernet ports (roce0 port 1)"));
    }
    (2..=100).for_each(|n| tree.port(&format!("roce{n}"), 1, n, &[ETHERNET]));
    assert!(choice(&tree, None, None).ends_with("(roce0 port 1 and 99 more)"));
}

#[test]
fn a_multi_plane_adapter_is_a_pair_from_either_side() {
    let mut tree = Tree::new();
    for (main, smi, guid) in [("mlx5_0", "smi1", 7), ("mlx5_1", "smi0", 8)] {
        tree.port(main, 1, guid, &[SM_DISABLED]);
        tree.port(smi, 1, guid, &[DOWN]);
        (2..=4).for_each(|plane| tree.port(smi, plane, guid, &[]));
    }
    assert_eq!(choice(&tree, None, None), "smi1 port 2 and mlx5_0 port 1");
    assert_eq!(choice(&tree, Some("mlx5_1"), Some(1)), "smi0 port 2 and mlx5_1 port 1");
    assert_eq!(choice(&tree, Some("smi0"), Some(4)), "smi0 port 4 and mlx5_1 port 1");
}

#[test]
fn a_virtual_function_has_no_partner() {
    let mut tree = Tree::new();
    tree.port("pf", 1, 1, &[]);
    tree.port("vf", 1, 2, &[SM_DISABLED]);
    assert_eq!(choice(&tree, Some("vf"), None), "vf port 1");
}

#[test]
fn naming_a_device_opens_no_file_of_another() {
    let mut tree = Tree::new();
    tree.hung_device("a");
    tree.port("b", 1, 1, &[]);
    tree.port("b", 2, 2, &[]);
    let node = tree.unhindered(|sysfs| sysfs.select(Some("b"), None)?.gsi().umad_node());
    assert!(node.unwrap().ends_with("umad0"));
    assert_eq!(tree.unhindered(|sysfs| sysfs.devices().unwrap().len()), 2);
}

#[test]
fn the_search_for_a_default_ends_at_the_first_active_port() {
    let mut tree = Tree::new();
    tree.port("a", 1, 1, &[]);
    tree.hung_device("b");
    let pair = tree.unhindered(|sysfs| sysfs.select(None, None));
    assert_eq!(pair.unwrap().smi().device_name(), "a");
}

#[test]
fn the_default_is_on_a_fabric_and_has_qp0_if_it_can() {
    let mut tree = Tree::new();
    for (guid, name) in (1..).zip(["bridge0", "bridge1", "hfi1_0"]) {
        tree.port(name, 1, guid, &[]);
    }
    tree.write("bridge0/board_id", "NVD0000000079");
    tree.write("bridge1/device/vpd", b"\x82\x05\0board\x90\xff\0VA\x20MLX:MN=MLNX:SMDL=SW_MNG\x78");
    assert_eq!(choice(&tree, None, None), "no InfiniBand port found");
    assert_eq!(choice(&tree, Some("bridge1"), None), "bridge1 port 1");
    tree.port("mlx5_0", 1, 4, &[SM_DISABLED]);
    tree.port("mlx5_1", 1, 5, &[DOWN]);
    assert_eq!(choice(&tree, None, None), "mlx5_0 port 1");
    tree.port("mlx5_2", 1, 6, &[]);
    assert_eq!(choice(&tree, None, Some(1)), "mlx5_2 port 1");
    tree.port("smi0", 1, 4, &[]);
    assert_eq!(choice(&tree, None, None), "smi0 port 1 and mlx5_0 port 1");
}
