//! The fake fabric itself: it must behave as the specification and ibsim do.

use std::time::Duration;

use ib_mad::link::Link;
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::smp::{
    LinearForwardingTable, NodeDescription, NodeInfo, PhysicalState, PortInfo, PortState, SmInfo,
    SmState,
};
use ib_mad::vendor::MlnxExtPortInfo;
use ib_mad::{Class, Client, DirectedPath, Error, Guid, Layout, Lid, Method, Request, Route};
use ib_tests::fake::{Answer, Cable, Counter, Fake, Node, Speed};
use ib_tests::{Fabric, layout, topology};

const LEAF1: Lid = Lid(10);

fn path(ports: &[u8]) -> DirectedPath {
    DirectedPath::new(ports).unwrap()
}

fn name_at(client: &mut Client, route: impl Into<Route>) -> Option<String> {
    let description = client.get::<NodeDescription>(route.into(), 0).ok()?;
    Some(description.text().into())
}

/// Sets a port of leaf1, leaving its states alone unless `change` sets them.
fn set_port(fake: &Fake, port: u32, change: impl FnOnce(&mut PortInfo)) -> Result<PortInfo, Error> {
    let mut client = fake.client();
    let mut info = client.get::<PortInfo>(LEAF1, port)?.for_set();
    change(&mut info);
    client.set(LEAF1, port | PortInfo::EXTENDED_SPEEDS_MODIFIER, &info)
}

#[test]
fn its_lab_looks_like_that_of_ibsim() {
    let (real, fake) = (Fabric::lab(), Fake::lab());
    let node = "IB_NODE_TYPE_F..IB_NODE_PARTITION_CAP_F IB_NODE_DEVID_F IB_NODE_LOCAL_PORT_F";
    let port = "IB_PORT_SMLID_F IB_PORT_LID_F IB_PORT_LINK_WIDTH_ACTIVE_F IB_PORT_STATE_F \
                IB_PORT_PHYS_STATE_F IB_PORT_LINK_SPEED_ACTIVE_F IB_PORT_LINK_SPEED_EXT_ACTIVE_F";
    for lid in 1..=6 {
        let info: NodeInfo = fake.client().get(Lid(lid), 0).unwrap();
        let dump = layout::c_dump(node, info.as_bytes());
        let lines: Vec<_> = dump.lines().collect();
        real.theirs(&format!("smpquery ni {lid}")).assert_out(&lines);

        let number = info.local_port_num();
        let info: PortInfo = fake.client().get(Lid(lid), number.into()).unwrap();
        let dump = layout::c_dump(port, info.as_bytes());
        let lines: Vec<_> = dump.lines().collect();
        real.theirs(&format!("smpquery -x pi {lid} {number}")).assert_out(&lines);
    }
}

#[test]
fn routes_follow_cables_and_tables() {
    let fake = Fake::lab();
    let client = &mut fake.client();
    let combined = Route::Lid(Lid(11)).through(1, Lid(1)).unwrap();
    for route in [Lid(5).into(), path(&[1, 7, 3, 1]).into(), combined] {
        assert_eq!(name_at(client, route).unwrap(), "gpu04 mlx5_0");
    }
    assert_eq!(name_at(client, path(&[1, 3, 2])), None, "an adapter forwards nothing");
    assert_eq!(name_at(client, path(&[1, 5])), None, "the port is empty");

    let table: LinearForwardingTable = client.get(LEAF1, 0).unwrap();
    assert_eq!(table.as_bytes()[..6], [255, 1, 2, 3, 7, 7]);
    fake.change(|network| network.node("spine1").unicast[5] = 1);
    assert_eq!(name_at(client, Lid(5)), None, "the tables loop");
    fake.change(|network| network.unplug(("leaf1", 7)));
    assert!(name_at(client, Lid(5)).is_some(), "the other cable serves");
}

#[test]
fn lids_avoid_each_other() {
    let far = Node::adapter("far", 1).lmc(2);
    let cable = Cable::new(("near", 1), ("far", 1));
    let fake = Fake::new([Node::adapter("near", 1).lid(5), far], [cable]);
    assert_eq!(name_at(&mut fake.client(), Lid(11)).unwrap(), "far");
    assert_eq!(name_at(&mut fake.client(), Lid(12)), None);

    let tree = Fake::from_topology(&topology::fat_tree(64));
    let records = tree.client().sa_table(&Query::<NodeRecord>::new());
    assert_eq!(records.unwrap().len(), 64 + 2 + 32);
}

#[test]
fn every_speed_decodes() {
    for speed in Speed::all() {
        let cable = Cable::new(("a", 1), ("b", 1)).speed(speed).lanes(2);
        let fake = Fake::without_sm([Node::switch("a", 2), Node::adapter("b", 1)], [cable]);
        let mut client = fake.client();
        let [port_0, port] = [0, 1].map(|n| client.get::<PortInfo>(Route::LOCAL, n).unwrap());
        let mlnx: MlnxExtPortInfo = client.get(Route::LOCAL, 1).unwrap();
        let link = Link::new(&port, &port_0).with_mlnx(Some(&mlnx));
        assert_eq!(link.speed(), Some(speed));
        assert_eq!((port.link_width_active(), port.port_state()), (16, PortState::INIT));
    }
}

#[test]
fn a_reset_link_trains_to_what_is_enabled() {
    let fake = Fake::lab();
    let set = set_port(&fake, 2, |info| info.set_link_speed_enabled(3)).unwrap();
    assert_eq!((set.link_speed_enabled(), set.link_speed_active()), (3, 4));
    assert!(set_port(&fake, 2, |info| info.set_link_speed_ext_enabled(1)).is_err());

    set_port(&fake, 2, |info| info.set_physical_state(PhysicalState::POLLING)).unwrap();
    for state in [PortState::DOWN, PortState::INIT, PortState::ACTIVE] {
        fake.wait(Duration::from_millis(1100));
        assert_eq!(fake.client().get::<PortInfo>(LEAF1, 2).unwrap().port_state(), state);
    }
    assert_eq!(fake.client().get::<PortInfo>(Lid(2), 1).unwrap().link_speed_active(), 2);
}

#[test]
fn a_down_port_takes_only_a_physical_state() {
    let fake = Fake::lab();
    set_port(&fake, 2, |info| info.set_physical_state(PhysicalState::DISABLED)).unwrap();
    fake.wait(Duration::from_secs(60));
    let info = set_port(&fake, 2, |info| info.set_link_speed_enabled(1)).unwrap();
    assert_eq!((info.is_down(), info.link_speed_enabled()), (true, 7));

    set_port(&fake, 2, |info| info.set_physical_state(PhysicalState::POLLING)).unwrap();
    fake.wait(Duration::from_secs(60));
    assert_eq!(name_at(&mut fake.client(), Lid(2)).unwrap(), "qdr02 qib0");
}

#[test]
fn counters_saturate_and_clear() {
    let fake = Fake::lab();
    let counts = [(Counter::LinkDowned, 300), (Counter::XmitData, 5_000_000_000)];
    fake.change(|network| network.port(("leaf1", 2)).counters.extend(counts));
    let ask = |method, attribute, fields| {
        let request = Request::new(Class(4), method, attribute, LEAF1).with_data(&[0, 2, 0, 4]);
        layout::c_dump(fields, fake.client().request(request).unwrap().data())
    };
    assert!(ask(Method::GET, 0x12, "IB_PC_LINK_DOWNED_F").ends_with(".255\n"));
    assert!(ask(Method::SET, 0x12, "IB_PC_LINK_DOWNED_F").ends_with(".0\n"));
    assert!(ask(Method::GET, 0x1d, "IB_PC_EXT_XMT_BYTES_F").ends_with(".5000000000\n"));
}

#[test]
fn the_manager_answers() {
    let mut client = Fake::lab().client();
    assert_eq!(client.get::<SmInfo>(Lid(1), 0).unwrap().sm_state(), SmState::MASTER);
    assert_eq!(client.path_to(Guid(0x0002_c903_0000_d001)).unwrap().dlid(), Lid(5));
    assert!(matches!(client.path_to(Guid(0x99)), Err(Error::NoPath(_))));
    let record = client.sa_record(Query::<NodeRecord>::new().set_lid(LEAF1));
    assert_eq!(record.unwrap().unwrap().node_description().text(), "leaf1");
}

#[test]
fn a_hook_loses_delays_and_removes() {
    let fake = Fake::lab();
    let mut answers = 0..;
    fake.hook(move |request, network| match answers.next() {
        Some(0) => Answer::none(),
        Some(1) => network.answer(request).delay(Duration::from_millis(500)),
        _ => Answer::device_removed(),
    });
    let mut client = fake.client();
    assert_eq!(name_at(&mut client, LEAF1).unwrap(), "leaf1");
    assert_eq!(fake.elapsed().as_millis(), 1500);
    let nodes: Vec<_> = fake.take_requests().into_iter().flat_map(|r| r.node).collect();
    assert_eq!(nodes, ["leaf1", "leaf1"]);
    assert!(matches!(client.get::<NodeInfo>(LEAF1, 0), Err(Error::Transport(_))));
}

#[test]
fn a_tool_runs_on_it() {
    let run = Fake::lab().ours("smpdump -s -D 0,1,7 0x10");
    run.assert_ok().assert_out(&["spine1"]);
    let last = run.requests.last().unwrap();
    assert_eq!((last.attribute, &*last.path), (0x10, "0,1,7"));
    assert_eq!((run.wire.smps, run.wire.peak_smps), (run.requests.len() as u64, 1));
}
