//! Records that OpenSM has only once a port has registered them.

use std::time::Duration;

use ib_mad::sa::{InformInfo, McMemberRecord, Query, ServiceRecord};
use ib_mad::{Client, Gid, Guid, Lid};
use ib_tests::{Fabric, View, inside};

fn gid(guid: u64) -> Gid {
    Gid::new(0xfe80 << 48, Guid(guid))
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

    let mut client = Client::open(None, None).unwrap();
    let config = client.config_mut();
    (config.sm_key, config.timeout) = (1, Duration::from_secs(20));
    client.sa_set(&service).unwrap();
    for member in [own, gpu] {
        client.sa_set(join.set_port_gid(member)).unwrap();
    }
    for is_generic in [1, 0] {
        client.sa_set(&subscription(is_generic)).unwrap();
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
