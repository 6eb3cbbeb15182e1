//! Records that OpenSM has only once a port has registered them.

use std::time::Duration;

use ib_mad::header::SaHeader;
use ib_mad::sa::{InformInfo, McMemberRecord, Query, ServiceRecord};
use ib_mad::{Address, Attribute, Class, Gid, Guid, Layout, Lid, Method};
use ib_tests::{Fabric, View, inside};
use ib_umad::{Port, Registration, Sysfs};

fn gid(guid: u64) -> Gid {
    Gid::new(0xfe80 << 48, Guid(guid))
}

/// A Set to the SA, with its key.
fn set<R: Attribute>(number: u64, query: &Query<R>) -> Vec<u8> {
    let mut sa = SaHeader::default();
    let mut header = sa.header();
    header.set_base_version(1);
    header.set_class(Class::SUBN_ADM);
    header.set_class_version(2);
    header.set_method(Method::SET);
    header.set_transaction_id(number);
    header.set_attribute_id(R::ID);
    sa.set_header(header);
    sa.set_sm_key(1);
    sa.set_component_mask(query.mask());
    let mut mad = [sa.as_bytes(), query.record().as_bytes()].concat();
    mad.resize(256, 0);
    mad
}

fn plant() {
    let (own, gpu) = (gid(0x0002_c903_0000_a001), gid(0x0002_c903_0000_d001));
    let mut name = [0; 64];
    name[..7].copy_from_slice(b"storage");
    let mut service = Query::<ServiceRecord>::new();
    service.set_service_id(0x1234).set_service_gid(own).set_service_p_key(0xffff);
    service.set_service_lease(u32::MAX).set_service_key([0xab; 16]).set_service_name(name);
    service.set_service_data(std::array::from_fn(|index| index as u8));

    let mut join = Query::<McMemberRecord>::new();
    join.set_mgid("ff12:abcd::7".parse().unwrap()).set_q_key(0x77).set_p_key(0xffff);
    join.set_sl(1).set_flow_label(0x12345).set_tclass(3).set_join_state(1);

    join.set_mtu_selector(2).set_mtu(1).set_rate_selector(2).set_rate(2);

    let subscription = |is_generic| {
        *Query::<InformInfo>::new().select(0, |info| {
            info.set_lid_range_begin(Lid::PERMISSIVE);
            info.set_is_generic(is_generic);
            info.set_subscribe(1);
            info.set_trap_type(0xffff);
            info.set_trap_number(144);
            info.set_qpn(1);
            info.set_resp_time_value(18);
            info.set_producer_type(4);
        })
    };

    let mut port = Port::open(Sysfs::new().select(None, None).unwrap().gsi()).unwrap();
    let agent = port.register(&Registration::new(Class::SUBN_ADM.0, 2)).unwrap();
    for mad in [
        set(1, &service),
        set(2, join.set_port_gid(own)),
        set(3, join.set_port_gid(gpu)),
        set(4, &subscription(1)),
        set(5, &subscription(0)),
    ] {
        let patience = Duration::from_secs(20);
        port.send(agent, &Address::gsi(Lid(1), 0), &mad, patience, 0).unwrap();
        let reply = port.recv(Some(patience)).unwrap().unwrap();
        assert_eq!((reply.status(), &reply.mad()[4..6]), (0, &[0, 0][..]), "Set {}", mad[15]);
    }
}

#[test]
fn services_groups_and_subscriptions() {
    let mut lab = None;
    inside(|| &*lab.insert(Fabric::lab()), plant);
    let Some(lab) = lab else { return };

    // OpenSM routes a new group in the background.
    for _ in 0..100 {
        if lab.theirs("saquery MFTR").out.matches("MFT Record").count() >= 3 {
            break;
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    lab.write("names", "0x0002c9030000d000 \"trainer\"\n");
    lab.same(
        View::Exact,
        "saquery -S; saquery -K --smkey 1 SR; saquery -I; saquery -K --smkey 1 IIR fe80::2:c903:0:a001
         saquery -g; saquery -m; saquery --smkey 1 -m; saquery --smkey 1 -m 0xc001 --node-name-map names
         saquery --smkey 1 MCMR; saquery --smkey 1 MCMR --gid fe80::2:c903:0:d001; saquery MCMR --sl 1
         saquery MCMR --mgid ff12:abcd::7; saquery MFTR; saquery MFTR 10/0/0",
    );
    lab.ours("saquery MCMR -F 0x12345").assert_ok().assert_out(&["0xc001"]);
    lab.ours("saquery -m").assert_err(&["--smkey"]);

    let members = lab.ours("saquery --json --smkey 1 -m 0xc001").json();
    assert_eq!(members["records"][1]["name"], "gpu04 mlx5_0");
    assert_eq!(members["records"][1]["proxy_join"], true);
    let service = &lab.ours("saquery --json --smkey 1 -S").json()["records"][0];
    assert_eq!(service["service_data"]["data16"][0], 0x1011);
    assert!(service["service_key"].is_null());
}
