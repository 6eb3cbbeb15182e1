//! `ib_mad::routing` itself.

use ib_mad::routing::{End, Extent, ReadTables, SweepTables, Tables, Tracer, UnicastTable};
use ib_mad::smp::PortInfo;
use ib_mad::{Lid, Route};
use ib_tests::fake::{Answer, Cable, Fake, Node, reroute};

#[test]
fn the_live_walk_and_the_pure_one_agree_on_damaged_tables() {
    let mut random = fastrand::Rng::with_seed(5);
    let mut ends = std::collections::BTreeSet::new();
    for _ in 0..30 {
        let fake = Fake::lab();
        for _ in 0..6 {
            let switch = ["leaf1", "leaf2", "spine1"][random.usize(..3)];
            let port = random.choice([0, 1, 2, 3, 5, 7, 10, 13, 255]).unwrap();
            reroute(&fake, switch, random.usize(1..=12), port);
        }
        let (mut client, mut tracer) = (fake.client(), Tracer::default());
        let fabric = client.discover().unwrap();
        let tables = client.unicast_tables(&fabric).unwrap();
        for port in fabric.end_ports() {
            let Some(Route::Directed(path)) = port.route() else {
                panic!("{port} has no directed route");
            };
            let from = tracer.stop(&mut client, path).unwrap();
            for lid in (1..=13).map(Lid) {
                let (walk, trace) =
                    (tables.walk(port, lid), tracer.trace(&mut client, &from, lid).unwrap());
                let exits: Vec<u8> = walk.exits.iter().map(|exit| exit.number).collect();
                let live: Vec<u8> = trace.hops.iter().map(|hop| hop.exit).collect();
                assert_eq!((&walk.end, exits), (&trace.end, live), "{port} to {lid}");
                let last = fabric.node(walk.last.node).unwrap();
                assert_eq!(last.guid(), trace.last().node.node_guid());
                ends.insert(walk.end.kind());
            }
        }
    }
    assert_eq!(ends.len(), 6, "{ends:?}");
}

#[test]
fn any_range_of_a_table_is_read_in_spite_of_loss() {
    let mut random = fastrand::Rng::with_seed(7);
    let nodes = [Node::adapter("me", 1), Node::switch("big", 254)];
    let fake = Fake::new(nodes, [Cable::new(("me", 1), ("big", 254))]);
    let unicast: Vec<u8> = (0..700).map(|_| random.u8(..)).collect();
    let ports = |lid: u16| vec![(lid % 100) as u8, 128, 254];
    fake.change(|network| {
        network.node("big").unicast = unicast.clone();
        network.node("big").multicast = (0xc000..0xc064).map(|lid| (lid, ports(lid))).collect();
    });
    let mut client = fake.client();
    let fabric = client.discover().unwrap();
    let switch = fabric.switches().next().unwrap();
    let mut tries = 0;
    fake.hook(move |request, network| {
        tries += 1;
        if tries % 7 == 0 { Answer::none() } else { network.answer(request) }
    });
    let extent = |first, last| {
        [Extent::new(switch.route().unwrap(), *switch.info(), Lid(first)..=Lid(last))]
    };
    for _ in 0..40 {
        let (first, last) = (random.u16(..700), random.u16(..700));
        let reading = client.run(ReadTables::unicast(extent(first, last))).unwrap().remove(0);
        let expected = unicast.get(first.into()..=last.into()).unwrap_or_default();
        assert_eq!((reading.table.as_bytes(), reading.failure), (expected, None));

        let (first, last) = (0xc000 + first % 100, 0xc000 + last % 100);
        let reading = client.run(ReadTables::multicast(extent(first, last))).unwrap().remove(0);
        let entries = reading.table.entries().map(|(lid, set)| (lid.0, set.iter().collect()));
        assert!(entries.eq((first..=last).map(|lid| (lid, ports(lid)))));
    }
    let whole = client.run(SweepTables::multicast(&fabric)).unwrap();
    assert_eq!(whole.get(switch.id()).unwrap().entries().count(), 100);
}

#[test]
fn a_missing_table_is_unknown_and_the_rest_can_be_rebuilt() {
    let fake = Fake::lab();
    let mut client = fake.client();
    let fabric = client.discover().unwrap();
    fake.change(|network| network.node("leaf2").silent = true);
    let tables = client.unicast_tables(&fabric).unwrap();
    let [(silent, failure)] = tables.failures() else {
        panic!("{:?}", tables.failures());
    };
    assert!(failure.is_timeout() && fabric.node(*silent).unwrap().to_string() == "leaf2");

    let mut rebuilt = Tables::default();
    for (id, table) in tables.iter() {
        rebuilt.insert(id, UnicastTable::from(table.as_bytes().to_vec()));
    }
    assert_eq!(rebuilt.walk(fabric.origin(), Lid(12)).end, End::Arrived);
    let walk = rebuilt.walk(fabric.origin(), Lid(5));
    assert_eq!((walk.end, walk.last.node), (End::Unknown, *silent));
}

#[test]
fn a_port_with_many_lids_is_asked_once() {
    let nodes =
        [Node::adapter("me", 1), Node::switch("leaf", 8), Node::adapter("gpu", 1).lid(128).lmc(7)];
    let cables = [Cable::new(("me", 1), ("leaf", 1)), Cable::new(("gpu", 1), ("leaf", 2))];
    let fake = Fake::new(nodes, cables);
    let owners = fake.client().owners((128..256).map(Lid)).unwrap();
    assert_eq!(owners.len(), 128);
    assert!(owners.values().all(|owner| owner.as_ref().unwrap().description.text() == "gpu"));
    assert_eq!(fake.take_requests().iter().filter(|request| request.is::<PortInfo>()).count(), 1);
}
