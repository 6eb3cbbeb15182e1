//! Queries, checked against sysfs and the guest's known addresses.

use ib_guest_tests::DEVICES;
use ib_verbs::*;

fn sysfs(device: &Device, file: &str) -> String {
    std::fs::read_to_string(device.sysfs_path().join(file)).unwrap().trim().to_owned()
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn devices_agree_with_sysfs() {
    let mut devices = devices().unwrap();
    devices.retain(|device| device.transport_type() != TransportType::Iwarp);
    assert_eq!(devices.iter().map(Device::name).collect::<Vec<_>>(), DEVICES);
    for device in devices {
        let guid = u64::from_str_radix(&sysfs(&device, "node_guid").replace(':', ""), 16).unwrap();
        assert_eq!(device.guid(), guid);
        assert_eq!(device.node_type(), NodeType::ChannelAdapter);
        assert_eq!(device.transport_type(), TransportType::InfiniBand);
        assert_eq!(device.board_id(), None);

        let context = device.open().unwrap();
        let (attr, extended) = (context.query().unwrap(), context.query_ex().unwrap());
        assert_eq!(attr.node_guid, guid);
        assert!(attr.device_cap_flags.contains(DeviceCaps::MEM_WINDOW));
        assert_eq!(extended.base, attr);
        // Only the extended verb fills this in.
        assert_eq!(extended.phys_port_cnt_ex, 1);
    }
    assert!(matches!(Context::open("rxe9"), Err(Error::NoSuchDevice(_))));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn ports_count_from_one_and_have_tables() {
    let context = Context::open(DEVICES[1]).unwrap();
    let ports: Vec<_> = context.ports().unwrap().collect();
    assert_eq!(ports.iter().map(Port::number).collect::<Vec<_>>(), [1]);

    let attr = ports[0].query().unwrap();
    assert_eq!((attr.state, attr.link_layer), (PortState::Active, LinkLayer::Ethernet));
    let rate = sysfs(context.device(), "ports/1/rate");
    assert_eq!(attr.rate_gbps(), Some(rate.split(' ').next().unwrap().parse().unwrap()));
    assert_eq!(attr.active_mtu.bytes(), Some(1024));
    let gids = ports[0].gids().unwrap();
    let texts: Vec<_> = gids.iter().map(|entry| entry.gid.to_string()).collect();
    assert_eq!(texts, ["fe80::ff:fe00:2", "::ffff:192.0.2.2"]);
    assert!(gids.iter().all(|e| e.gid_type == GidType::RoceV2 && e.ndev_ifindex.is_some()));
    assert_eq!(ports[0].gid(9).unwrap(), None);
    assert_eq!(ports[0].pkeys().unwrap(), [0xffff]);

    assert!(ports[0].gid(attr.gid_tbl_len).is_err());
    assert!(ports[0].pkey(attr.pkey_tbl_len).is_err());
    for missing in [0, 2] {
        assert_eq!(context.port(missing).query().unwrap_err().errno(), Some(libc::EINVAL));
    }
}
