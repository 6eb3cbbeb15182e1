//! Ports' settings, partitions, changes of subnet manager, the balance of routes, and hints.

use ib_mad::smp::{NodeInfo, PKeyTable, PortInfo, SwitchInfo};
use ib_mad::snapshot::Snapshot;
use ib_tests::fake::{Answer, Fake, Request};
use serde_json::json;

use crate::{MASTER, STANDBY, Site, assert_says, places, tree};

const DISABLED: u8 = 3;

#[test]
fn the_ends_of_a_link_must_agree() {
    let site = Site::new();
    site.change(|network| network.port(("leaf1", 6)).mtu = 4);
    let finding = site.finds_one("", "config-mismatch");
    assert_eq!(places(&finding), ["leaf1/6 spine1/2"]);
    assert_eq!(finding["found"], "2048 at leaf1 port 6, and 4096 at the far end");

    let site = Site::new();
    site.change(|network| (1..=7).for_each(|port| network.port(("leaf2", port)).vls = 1));
    let finding = site.finds_one("", "config-mismatch");
    assert_eq!((&finding["rule"], &finding["values"]["links"]), (&json!("vls-differ"), &json!(7)));
}

#[test]
fn end_ports_must_agree_with_the_master() {
    let site = Site::new();
    site.change(|network| ["h11", "h21"].map(|host| network.port((host, 1)).sm_lid = 99));
    let finding = site.finds_one("", "config-mismatch");
    assert_says(&finding["message"], "h21 mlx5_0 port 1 have SM LID 99 instead of SM LID 1");
    assert_eq!(finding["hosts"]["slowed"], json!(["h11", "h21"]));

    let site = Site::new();
    site.hook(|request, network| match request.node.as_deref() {
        Some("h12") if request.is::<PortInfo>() => {
            network.answer(request).edit_as(|info: &mut PortInfo| info.set_gid_prefix(0xfec0 << 48))
        }
        _ => network.answer(request),
    });
    let finding = site.finds_one("", "config-mismatch");
    assert_eq!(finding["found"], "prefix 0xfec0000000000000");
}

#[test]
fn disabled_ports_and_factory_descriptions_are_hints() {
    let site = Site::new();
    site.change(|network| {
        network.port(("leaf1", 9)).physical_state = DISABLED;
        network.node("h22").description = b"MT4129 ConnectX7   Mellanox Technologies".into();
    });
    let hints = site.run("check -v --json").assert_ok().json()["hints"].take();
    let hints: Vec<_> =
        hints.as_array().unwrap().iter().map(|hint| (hint["kind"].clone(), places(hint))).collect();
    let hint = |kind: &str, place: &str| (json!(kind), vec![place.to_owned()]);
    assert_eq!(
        hints,
        [hint("port-disabled", "leaf1/9"), hint("factory-description", "MT4129/1 leaf2/3")]
    );
}

#[test]
fn a_failover_and_a_lost_standby_are_findings() {
    let site = Site::new();
    site.change(|network| network.node("h30").sm_state = Some(STANDBY));
    site.run("snapshot @before").assert_ok();
    let run = site.run("check --since @before");
    for line in
        ["h00 mlx5_0 port 1 (Master, priority 0)", "h30 mlx5_0 port 1 (Standby, priority 0)"]
    {
        assert!(run.assert_ok().out.contains(line), "{}", run.out);
    }
    site.change(|network| network.node("h30").sm_state = None);
    let finding = site.finds_one("--since @before", "sm-changed");
    assert_eq!(finding["rule"], "standby-lost");
    assert_eq!(places(&finding), ["h30/1 leaf3/1"]);

    site.change(|network| {
        (network.node("h00").sm_state, network.node("h30").sm_state) = (None, Some(MASTER));
        network.sweep();
    });
    let finding = site.finds_one("--since @before", "sm-changed");
    assert_eq!(finding["rule"], "master-changed");
    assert_eq!(finding["places"][0]["note"], "it was master, and no longer runs");
    assert_eq!(
        site.run("check --json").assert_ok().json()["managers"][0]["end"]["name"],
        "h30 mlx5_0"
    );
}

#[test]
fn a_standby_that_cannot_be_seen_is_not_called_lost() {
    let site = Site::new();
    site.change(|network| network.node("h30").sm_state = Some(STANDBY));
    site.run("snapshot @before").assert_ok();
    site.hang(&["leaf3"]);
    site.finds_one("--since @before", "silent-node");
}

/// A fabric whose switches enforce partitions, and in which the adapters at port N of the four
/// leaves form one host, `gpuN`. `has` returns whether a port is in partition 0x101, or `None` if
/// the port does not answer. That P_Key is in the second block of the table.
fn partitioned(has: fn(&str, u8) -> Option<bool>) -> Site {
    let (mut nodes, cables) = tree();
    for node in nodes.iter_mut().filter(|node| node.name.starts_with('h')) {
        node.description = format!("gpu{} mlx5_{}", &node.name[2..], &node.name[1..2]).into();
    }
    let site = Site::of(Fake::new(nodes, cables));
    site.hook(move |request, network| {
        let answer = network.answer(request);
        let (port, block) = ((request.modifier() >> 16) as u8, request.modifier() & 0xffff);
        if request.is::<NodeInfo>() {
            answer.edit_as(|info: &mut NodeInfo| info.set_partition_cap(34))
        } else if request.is::<SwitchInfo>() {
            answer.edit_as(|info: &mut SwitchInfo| info.set_partition_enforcement_cap(34))
        } else if request.is::<PortInfo>() {
            answer.edit_as(|info: &mut PortInfo| info.set_partition_enforcement_inbound(true))
        } else if request.is::<PKeyTable>() && block == 1 {
            // What follows the table's 34 entries means nothing.
            match has(request.node.as_deref().unwrap(), port) {
                Some(true) => request.reply(&[0x80, 0, 0x81, 0x01, 0x80, port + 1]),
                Some(false) => request.reply(&[0; 64]),
                None => Answer::none(),
            }
        } else {
            answer
        }
    });
    site
}

#[test]
fn an_adapter_has_the_partitions_of_its_host_and_its_switch_port_passes_them() {
    partitioned(|_, _| Some(true)).finds("--partitions", &[]);
    // A partition may hold just one host, or leave out a whole rail.
    partitioned(|node, _| Some(node.starts_with("leaf") || node.ends_with('2')))
        .finds("--partitions", &[]);
    partitioned(|node, _| Some(!node.starts_with("h3"))).finds("--partitions", &[]);

    let site = partitioned(|node, _| Some(node != "h21"));
    site.finds("--quick", &[]);
    let is_remote = |request: &Request| request.path().is_some_and(|path| path.len() > 1);
    assert!(!site.take_requests().iter().any(|own| own.is::<PKeyTable>() && is_remote(own)));
    let finding = site.finds_one("--partitions", "pkey-mismatch");
    assert_eq!(finding["expected"], "P_Key 0x0101, as at 3 other adapters of its host");
    assert_eq!(places(&finding), ["gpu1/1 leaf2/2"]);
    site.run("snapshot --partitions @all").assert_ok();
    for options in ["", "--from @all"] {
        site.run(&format!("show gpu1 {options}")).assert_out(&["pkey-mismatch"]);
    }

    let site = partitioned(|node, port| Some((node, port) != ("leaf1", 3)));
    let finding = site.finds_one("--partitions", "pkey-mismatch");
    assert_eq!(finding["rule"], "partition-dropped");
    assert_eq!(places(&finding), ["leaf1/3 gpu2/1"]);
}

#[test]
fn partitions_that_were_not_read_are_unchecked_and_a_snapshot_keeps_all() {
    let site = partitioned(|node, _| (node != "h21" && node != "leaf3").then_some(true));
    site.run("snapshot --partitions @all").assert_ok();
    let to_leaf = site
        .take_requests()
        .into_iter()
        .filter(|request| request.is::<PKeyTable>() && request.node.as_deref() == Some("leaf3"));
    assert!(to_leaf.map(|request| request.modifier() >> 16).all(|port| port == 1));
    for options in ["", "--from @all"] {
        let json =
            site.run(&format!("check --json --partitions {options}")).assert_status(2).json();
        assert_eq!(json["findings"], json!([]));
        assert_eq!(json["unchecked"][0]["what"], "the partitions of 5 ports");
        assert_says(&json["unchecked"][0]["reason"], "timed out");
    }
    let snapshot = Snapshot::read(site.read("all").as_bytes()).unwrap();
    let local = snapshot.fabric.origin().id();
    assert_eq!(snapshot.partitions.unwrap().get(local), Some(&[0xffff, 0x8101][..]));

    site.run("snapshot @bare").assert_ok();
    let run = site.run("check --partitions --from @bare");
    assert!(run.assert_status(2).err.contains("without its P_Key tables"), "{}", run.err);
}

#[test]
fn routes_on_one_uplink_are_a_finding_unless_there_is_no_other_way() {
    let site = Site::new();
    site.finds("--routes", &[]);
    site.change(|network| {
        let uplinks =
            network.node("leaf1").unicast.iter_mut().filter(|port| (5..=7).contains(*port));
        uplinks.for_each(|port| *port = 6);
    });
    let finding = site.finds_one("--routes", "route-imbalance");
    assert_eq!(places(&finding), ["leaf1/6 spine1/2"]);
    assert_eq!(finding["found"], "12 of 12 routes on port 6, and 0 on port 5");
    assert_eq!(finding["values"]["percent_of_share"], 300);

    let site = Site::new();
    site.change(|network| {
        for leaf in ["leaf0", "leaf2", "leaf3"] {
            (6..=7).for_each(|port| network.unplug((leaf, port)));
        }
        network.sweep();
    });
    site.finds("--routes", &[]);
}
