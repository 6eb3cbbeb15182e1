//! Reading devices and ports.

use ib_umad::{
    DevicePort, Error, Guid, IsSm, Lid, LinkLayer, NodeType, PciFunction, PhysicalState, Port,
    PortState,
};

use crate::tree::Tree;

fn one_port(changes: &[(&str, &str)]) -> (Tree, DevicePort) {
    let mut tree = Tree::new();
    tree.port("hca0", 1, 0x1001, changes);
    let port = tree.sysfs().device("hca0").unwrap().port(1).unwrap();
    (tree, port)
}

#[test]
fn a_port_reads_as_the_kernel_wrote_it() {
    let (_tree, port) =
        one_port(&[("pkeys/0", "0xffff"), ("pkeys/10", "0x0000"), ("pkeys/2", "0x8001")]);
    assert_eq!((port.lid(), port.lmc()), (Ok(Lid(42)), Ok(2)));
    assert_eq!((port.sm_lid(), port.sm_sl()), (Ok(Lid(1)), Ok(3)));
    assert_eq!(port.state(), Ok(PortState::Active));
    assert_eq!(port.physical_state(), Ok(PhysicalState::LinkUp));
    assert_eq!(port.capabilities().unwrap().bits(), 0xa651e848);
    assert_eq!(port.guid(), Ok(Guid(0x0002_c903_0000_1001)));
    assert_eq!(port.gids().unwrap().count(), 1);
    let pkeys: Vec<_> = port.pkeys().unwrap().collect();
    assert_eq!(pkeys, [(0, Ok(0xffff)), (2, Ok(0x8001)), (10, Ok(0))]);
}

#[test]
fn a_device_reads_as_the_kernel_wrote_it() {
    let (tree, port) = one_port(&[]);
    tree.write("hca0/node_type", "1: CA");
    tree.write("hca0/node_guid", "0002:c903:0008:e7f0");
    tree.write("hca0/fw_ver", "");
    tree.write("hca0/device/device", "0x101b");
    tree.write("hca0/device/current_link_width", "8");
    tree.write("hca0/device/current_link_speed", "2.5 GT/s PCIe");
    tree.write("hca0/device/max_link_width", "16");
    tree.write("hca0/device/max_link_speed", "Unknown");
    let device = port.device();
    assert_eq!(device.node_type(), Ok(NodeType::Ca));
    assert_eq!(device.node_guid(), Ok(Guid(0x0002_c903_0008_e7f0)));
    assert_eq!(device.firmware_version().unwrap(), "");
    assert_eq!(device.pci_device_id(), Ok(0x101b));
    let function = device.pci_function().unwrap();
    assert_eq!(function.link().unwrap().to_string(), "x8 at 2.5 GT/s");
    assert!(matches!(function.max_link(), Err(Error::Malformed { .. })));
    assert!(device.hca_type().unwrap_err().is_not_found());
}

#[test]
fn the_default_partition_is_its_full_membership_before_its_limited_one() {
    for (table, index) in [
        (&["0x8001", "0x7fff", "junk", "0xffff", "0xffff"][..], Some(3)),
        (&["0x0000", "0x7fff", "0x7fff"], Some(1)),
        (&["0x8001"], None),
    ] {
        let (tree, port) = one_port(&[]);
        for (place, pkey) in table.iter().enumerate() {
            tree.write(&format!("hca0/ports/1/pkeys/{place}"), pkey);
        }
        assert_eq!(port.default_pkey_index(), index, "{table:?}");
    }
}

#[test]
fn the_bridges_above_an_adapter_end_at_the_root_port() {
    let (tree, port) = one_port(&[]);
    assert!(port.device().pci_function().unwrap_err().is_not_found());
    let function = "../../devices/pci0000:4f/0000:4f:01.0/0000:50:00.0/0000:51:00.1";
    tree.write(&format!("{function}/class"), "0x020700");
    tree.link("hca0/device", function);
    let adapter = port.device().pci_function().unwrap();
    assert_eq!(adapter.is_infiniband(), Ok(true));
    let path = std::iter::successors(Some(adapter), PciFunction::bridge);
    let path: Vec<_> = path.map(|function| function.to_string()).collect();
    assert_eq!(path, ["0000:51:00.1", "0000:50:00.0", "0000:4f:01.0"]);
}

#[test]
fn rates_of_old_and_future_kernels() {
    for (text, gbps, lanes, speed) in [
        ("2.5 Gb/sec (1X SDR)", 2.5, Some(1), Some("SDR")),
        ("10 Gb/sec (4X)", 10.0, Some(4), None),
        ("40 Gb/sec (4X FDR10)", 40.0, Some(4), Some("FDR10")),
        ("2400 Gb/sec (12X XDR)", 2400.0, Some(12), Some("XDR")),
        ("1600 Gb/sec (4X GDR)", 1600.0, Some(4), Some("GDR")),
        ("100 Gb/sec", 100.0, None, None),
    ] {
        let rate = one_port(&[("rate", text)]).1.rate().unwrap();
        assert_eq!((rate.gbps(), rate.lanes(), rate.speed()), (gbps, lanes, speed));
        assert_eq!(rate.to_string(), text);
    }
}

#[test]
fn a_bad_file_costs_one_value() {
    let (tree, port) = one_port(&[("lid", "junk"), ("rate", "inf Gb/sec"), ("state", "9: NEW")]);
    tree.remove("hca0/ports/1/sm_lid");
    tree.remove("hca0/ports/1/link_layer");
    assert!(port.lid().unwrap_err().to_string().ends_with("hca0/ports/1/lid: it holds \"junk\""));
    assert!(port.rate().is_err());
    assert_eq!(port.sm_lid().unwrap_err().errno(), Some(libc::ENOENT));
    assert_eq!(port.state(), Ok(PortState::Unknown(9)));
    assert_eq!(port.link_layer(), Ok(LinkLayer::InfiniBand));
    assert_eq!(port.pkeys().unwrap().count(), 0);
    assert_eq!(port.lmc(), Ok(2));
}

#[test]
fn there_is_no_limit_on_devices_names_or_ports() {
    let mut tree = Tree::new();
    let long = "z".repeat(63);
    (0..200).for_each(|n| tree.write(&format!("mlx5_{n}/node_type"), "1: CA"));
    (1..=12).for_each(|n| tree.port(&long, n, n.into(), &[]));
    let devices = tree.sysfs().devices().unwrap();
    assert_eq!((devices.len(), devices[2].name()), (201, "mlx5_10"));
    let ports = devices[200].ports().unwrap();
    assert!(ports.iter().map(DevicePort::number).eq(1..=12));
    assert!(ports[11].umad_node().unwrap().ends_with("umad11"));
}

#[test]
fn a_name_is_not_a_path() {
    let (tree, _) = one_port(&[]);
    for name in ["", ".", "hca0/", "hca", "../infiniband/hca0"] {
        assert_eq!(tree.sysfs().device(name), Err(Error::NoSuchDevice(name.into())));
    }
}

#[test]
fn failing_to_open_names_the_node_and_the_cure() {
    let (tree, port) = one_port(&[]);
    let error = Port::open(&port).unwrap_err();
    assert_eq!((error.errno(), error.is_removed()), (Some(libc::ENOENT), false));
    assert!(
        error.to_string().contains("dev/umad0: No such file")
            && error.to_string().contains("container")
    );
    assert!(IsSm::claim(&port).unwrap_err().to_string().contains("dev/issm0"));

    tree.write("../infiniband_mad/abi_version", "6");
    assert_eq!(Port::open(&port).unwrap_err(), Error::Abi(6));
    tree.remove("../infiniband_mad/umad0/ibdev");
    assert!(Port::open(&port).unwrap_err().to_string().contains("modprobe ib_umad"));
}

#[test]
fn any_bytes_give_a_value_or_a_one_line_error() {
    let (tree, port) = one_port(&[]);
    let mut random = fastrand::Rng::with_seed(2);
    let pieces: [&[u8]; 12] =
        [b"0", b"0x", b"4", b"ffff", b":", b" ", b"(", b")", b"X", b".", b"\n\x1b", b"\xff"];
    for _ in 0..500 {
        let text: Vec<u8> =
            (0..random.usize(..10)).flat_map(|_| pieces[random.usize(..12)]).copied().collect();
        for file in ["ports/1/lid", "ports/1/state", "ports/1/rate", "ports/1/gids/0", "node_guid"]
        {
            tree.write(&format!("hca0/{file}"), &text);
        }
        let rate = port.rate().map(|rate| (rate.lanes(), rate.speed().is_some()));
        let errors = [
            port.lid().err(),
            port.state().err(),
            rate.err(),
            port.guid().err(),
            port.device().node_guid().err(),
        ];
        for error in errors.into_iter().flatten() {
            assert!(matches!(error, Error::Malformed { .. }));
            assert!(!error.to_string().contains(char::is_control), "{error}");
        }
    }
}
