//! Names in place of LIDs, and the fallback to directed routes when LID-routed SMPs are lost.

use ib_mad::pma::{Capabilities, PortExtendedSpeedsCounters};
use ib_mad::sa::NodeRecord;
use ib_mad::smp::NodeInfo;
use ib_mad::{Attribute, ClassPortInfo, Guid, Layout};
use ib_tests::fake::{Answer, Cable, Fake, Node, reroute};

use super::{GPU04, drop_lid_routed_smps};

fn describe(fake: &Fake, node: &str, text: &str) {
    fake.change(|network| network.node(node).description = text.into());
}

#[test]
fn every_tool_works_without_lid_routed_smps() {
    let (sound, lossy) = (Fake::lab(), Fake::lab());
    drop_lid_routed_smps(&lossy);
    let by_guid = format!("ibaddr -G {GPU04}");
    for line in [
        "ibaddr 4",
        "ibaddr 3 2",
        &by_guid,
        "ibaddr gpu04",
        "ibroute 11",
        "sminfo",
        "smpquery pi 4",
        "ibportstate 11 7",
        "smpdump 5 0x11",
    ] {
        let run = lossy.ours(line);
        assert!(!run.out.is_empty(), "{run}");
        assert_eq!((&run.assert_ok().out, &*run.err), (&sound.ours(line).out, ""), "{line}");
        lossy.ours(&format!("{line} -v")).assert_err(&["no answer by LID", "directed route 0"]);
    }
    for line in ["ibtracert 2 5", "dump_fts"] {
        let run = lossy.ours(line);
        assert!(!run.out.is_empty(), "{run}");
        assert_eq!((&run.assert_ok().out, run.wire.timeouts), (&sound.ours(line).out, 0));
    }
}

#[test]
fn the_fec_mode_is_read_without_lid_routed_smps() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.class() {
        4 if request.is::<PortExtendedSpeedsCounters>() => request.reply(request.data()),
        4 if request.attribute() == ClassPortInfo::ID => {
            let mut info = ClassPortInfo::default();
            info.set_capability_mask(Capabilities::RS_FEC_COUNTERS.bits() as u16);
            request.reply(info.as_bytes())
        }
        _ if request.is_smp() && request.lid != 0xffff => Answer::none(),
        _ => network.answer(request),
    });
    let (one, three) = (fake.ours("perfquery -v -T 11 1"), fake.ours("perfquery -T 11 1-3"));
    one.assert_ok().assert_err(&["no answer by LID 11"]);
    assert_eq!(three.assert_ok().wire.timeouts, one.wire.timeouts);
}

#[test]
fn a_set_follows_the_directed_route_to_the_port_that_was_meant() {
    let fake = Fake::lab();
    drop_lid_routed_smps(&fake);
    fake.ours("ibportstate leaf2 2 disable").assert_ok();
    let mut sets = fake.take_requests();
    sets.retain(|request| request.is_set());
    assert_eq!(sets.len(), 1);
    assert_eq!((sets[0].node.as_deref(), sets[0].modifier() & 0xff), (Some("leaf2"), 2));
    assert_eq!(fake.change(|network| network.port(("leaf2", 2)).physical_state), 3);
}

#[test]
fn wrong_tables_never_lead_a_set_to_another_node() {
    for (port, cause) in [(2, "another LID"), (10, "loop"), (5, "Down")] {
        let fake = Fake::lab();
        drop_lid_routed_smps(&fake);
        reroute(&fake, "leaf2", 5, port);
        for line in ["sminfo 5 3", "sminfo gpu04 3", &format!("sminfo -G {GPU04} 3")] {
            fake.ours(line).assert_refused(&["no answer", cause]);
        }
    }
}

#[test]
fn a_stale_record_never_leads_a_set_to_another_node() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.is_smp() {
        true if request.lid != 0xffff => Answer::none(),
        true if request.is::<NodeInfo>() && request.node.as_deref() == Some("gpu04") => {
            network.answer(request).edit_as(|info: &mut NodeInfo| info.set_port_guid(Guid(0x77)))
        }
        _ => network.answer(request),
    });
    for line in ["sminfo gpu04 3", &format!("sminfo -G {GPU04} 3")] {
        fake.ours(line).assert_refused(&[GPU04, "0x0000000000000077"]);
    }
}

#[test]
fn a_node_is_found_by_any_of_its_names() {
    let (fake, map) = (Fake::lab(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&map, "0x0002c9030000d000 \"trainer\"\n0x99 \"qdr02\"\n").unwrap();
    let mapped = |name| format!("--node-name-map {} {name}", map.path().display());
    for name in ["'gpu04 mlx5_0'", "gpu04", "GPU04", "-G gpu04", &mapped("trainer")] {
        let run = fake.ours(&format!("ibaddr -L {name}"));
        assert_eq!((&*run.out, &*run.err), ("LID start 5 end 5\n", ""), "{name}");
    }
    fake.ours("ibaddr -L store03").assert_out(&["start 3 "]).assert_err(&["2 ports", "port 1"]);
    assert_eq!(
        fake.ours("perfquery gpu04 1").assert_ok().out.lines().next(),
        fake.ours("perfquery 5 1").out.lines().next()
    );
    fake.ours("ibaddr gpu").assert_refused(&["no node is named \"gpu\""]);
    fake.ours(&format!("ibaddr {}", mapped("qdr02"))).assert_refused(&["0x0000000000000099"]);

    let requests = fake.ours("ibtracert qdr02 gpu04").assert_ok().requests.clone();
    let is_table =
        |request: &&ib_tests::Request| (request.class, request.attribute) == (3, NodeRecord::ID);
    assert_eq!(requests.iter().filter(is_table).count(), 1);
}

#[test]
fn names_need_no_subnet_manager() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.is_smp() {
        true => network.answer(request),
        false => Answer::none(),
    });
    fake.ours("ibroute -n leaf2").assert_ok().assert_out(&["switch Lid 11 "]);

    let nodes = [Node::adapter("me", 1), Node::switch("leaf", 8)];
    let bare = Fake::without_sm(nodes, [Cable::new(("me", 1), ("leaf", 1))]);
    bare.ours("smpdump -s leaf 0x10").assert_ok().assert_out(&["leaf\n"]);
    bare.ours("ibping leaf").assert_refused(&["has no LID"]);
}

#[test]
fn an_ambiguous_name_is_refused_with_its_candidates() {
    let fake = Fake::lab();
    for node in ["gpu04", "slow05"] {
        describe(&fake, node, "MT4123 ConnectX6   Mellanox Technologies");
    }
    for name in ["MT4123", "'MT4123 ConnectX6   Mellanox Technologies'"] {
        fake.ours(&format!("sminfo {name} 3"))
            .assert_refused(&["several", "LID 5,", "LID 6,", GPU04]);
    }
}

#[test]
fn a_number_is_never_taken_for_a_name() {
    let fake = Fake::lab();
    describe(&fake, "gpu04", "2");
    assert_eq!(fake.ours("ibaddr -L 2").out, "LID start 2 end 2\n");
    for (text, cause) in [
        ("010", "leading zero"),
        ("70000", "out of range"),
        ("0xc000", "not a unicast LID"),
        ("0x5g", "not a whole number"),
        ("0,1", "not a whole number"),
    ] {
        describe(&fake, "gpu04", text);
        assert_eq!(fake.ours(&format!("ibaddr {text}")).assert_refused(&[cause]).wire.mads, 0);
    }
    fake.ours("ibaddr 5x").assert_refused(&["not a whole number", "no node is named"]);
}
