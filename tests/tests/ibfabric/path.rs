//! `ibfabric path`.

use ib_mad::sa::PathRecord;
use ib_mad::vendor::AdaptiveRoutingInfo;
use ib_tests::fake::Counter::{LinkDowned, SymbolErrors, XmitDiscards};
use ib_tests::fake::{Answer, Cable, Fake, Speed};
use serde_json::Value;

use crate::check::reach::with_keys;
use crate::{Site, rails, saved};

fn lid(site: &Site, adapter: &str) -> u16 {
    site.change(|network| network.port((adapter, 1)).lid)
}

/// Each hop of one way of the first rail, as the node and port that it leaves by.
fn exits(answer: &Value, way: usize) -> Vec<String> {
    let hops = answer["rails"][0]["ways"][way]["hops"].as_array().unwrap().iter();
    hops.map(|hop| format!("{}/{}", hop["from"]["name"].as_str().unwrap(), hop["from"]["port"]))
        .collect()
}

/// The ports by which the fake's own tables send from one host to another.
fn routed(site: &Site, from: &str, to: &str) -> Vec<String> {
    let (lid, leaf) = (usize::from(lid(site, to)), |host: &str| format!("leaf{}", &host[1..2]));
    let exit = |switch: &str| site.change(|network| network.node(switch).unicast[lid]);
    let spine = format!("spine{}", exit(&leaf(from)) - 5);
    let switches = [leaf(from), spine, leaf(to)].map(|own| format!("{own}/{}", exit(&own)));
    [format!("{from} mlx5_0/1")].into_iter().chain(switches).collect()
}

#[test]
fn a_sound_path_is_shown_both_ways_without_a_sweep_and_the_same_from_a_file() {
    let site = Site::new();
    let run = site.run("path h10 h32 --json");
    let answer = run.assert_ok().json();
    assert_eq!(exits(&answer, 0), routed(&site, "h10", "h32"));
    assert_eq!(exits(&answer, 1), routed(&site, "h32", "h10"));
    let rail = &answer["rails"][0];
    assert_eq!([&rail["p_key"], &rail["mtu"]], [0x7fff, 4096]);
    assert_eq!(rail["sa_path"]["answer"], "path");
    assert!(site.take_requests().iter().all(|request| request.node.as_deref() != Some("leaf2")));

    site.run("snapshot --routes --partitions @a").assert_ok();
    let stored = site.run("path h10 h32 --json --from @a").assert_ok().json();
    assert_eq!([exits(&stored, 0), exits(&stored, 1)], [exits(&answer, 0), exits(&answer, 1)]);
    site.run("snapshot @b").assert_ok();
    site.run("path h10 h32 --from @b").assert_status(2).assert_out(&["tables were not read"]);
}

#[test]
fn an_end_may_be_given_as_a_log_has_it() {
    let site = rails();
    let (lid, guid) = (lid(&site, "gpu2_1"), site.change(|network| network.node("gpu2_1").guid));
    let port =
        site.run("show gpu2:mlx5_1 --json").json()["nodes"][0]["ports"][0]["port_guid"].clone();
    let port = u64::from_str_radix(&port.as_str().unwrap()[2..], 16).unwrap();
    let gid = std::net::Ipv6Addr::from(0xfe80 << 112 | u128::from(port));
    let ends = [
        "GPU2:mlx5_1",
        "'gpu2 mlx5_1'",
        &lid.to_string(),
        &format!("{lid:#06x}"),
        &format!("{guid:#x}"),
        &gid.to_string(),
    ];
    for end in ends {
        let verdict = "gpu1 and gpu2 mlx5_1 can talk, and nothing is wrong on the way.";
        site.run(&format!("path gpu1 {end}")).assert_ok().assert_out(&[verdict, "gpu1 mlx5_1"]);
        site.run(&format!("show {end}")).assert_ok().assert_out(&["gpu2 mlx5_1 (0x"]);
    }
    site.run("path gpu1 gpu2").assert_out(&["can talk on both rails"]);
    for (end, why) in
        [("gpu9", "gpu9"), ("999", "LID 999"), ("fe80::1", "GID"), ("gpu1", "both ends")]
    {
        site.run(&format!("path gpu1 {end}")).assert_status(2).assert_err(&[why]);
    }
}

#[test]
fn small_counts_are_shown_and_single_out_a_hop_but_only_findings_fail() {
    let site = saved(Site::new());
    site.count(("leaf1", 1), XmitDiscards, 85);
    site.count(("leaf3", 3), LinkDowned, 3);
    site.count(("leaf2", 1), SymbolErrors, 900);
    let run = site.run("path h10 h32");
    run.assert_ok().assert_out(&["PortXmitDiscards 85", "leaf3 port 3 has LinkDownedCounter 3."]);
    site.run("path h10 h32 --since @a").assert_status(1).assert_out(&["LinkDownedCounter 3 (+3)"]);
    site.run("path h10 h20").assert_status(1).assert_out(&["but 1 finding may be in the way"]);
}

#[test]
fn a_link_that_is_slow_only_beside_its_peers_is_found_as_by_a_check() {
    let site = Site::new();
    site.replug(("h32", 1), Cable::new(("h32", 1), ("leaf3", 3)).speed(Speed::Edr));
    site.change(|network| network.sweep());
    let finding = site.finds_one("", "link-speed");
    assert_eq!(site.run("path h10 h32 --json").assert_status(1).json()["findings"][0], finding);
}

#[test]
fn what_stops_the_packets_is_named() {
    let site = Site::new();
    let (near, far) = (lid(&site, "h10"), lid(&site, "h32"));
    site.change(|network| network.node("leaf3").unicast[usize::from(near)] = 0xff);
    let run = site.run("path h10 h32");
    run.assert_status(1)
        .assert_out(&[&format!("cannot talk: the route to LID {near} ends at leaf3")]);

    let site = Site::new();
    site.hang(&["h32"]);
    for end in [far.to_string(), "h32".into()] {
        let run = site.run(&format!("path {near} {end}"));
        run.assert_status(1)
            .assert_out(&["h32 mlx5_0 does not answer", "suspect hop is leaf3 port 3"]);
    }
}

#[test]
fn a_rail_that_one_host_or_both_have_lost_is_missed() {
    let site = rails();
    site.change(|network| network.unplug(("gpu2_1", 1)));
    let run = site.run("path gpu1 gpu2");
    run.assert_status(1).assert_out(&["cannot talk on 1 of 2 rails: gpu2 mlx5_1 has no link"]);
    site.run("path gpu1:mlx5_0 gpu2").assert_ok();
    site.change(|network| network.unplug(("gpu1_1", 1)));
    site.run("path gpu1 gpu2").assert_status(1).assert_out(&["adapter-missing"]);
}

#[test]
fn partitions_and_the_sa_have_their_say() {
    let site = with_keys(|node| match node {
        "h00" => &[0xffff],
        "h10" => &[0x7fff, 0x8101],
        "h11" | "h12" => &[0x7fff, 0x0101],
        _ => &[0x8102],
    });
    site.run("path h10 h11").assert_ok().assert_out(&["partition 0x0101"]);
    site.run("path h11 h12").assert_status(1).assert_out(&["limited members of partition 0x0101"]);
    site.run("path h11 h30").assert_status(1).assert_out(&["they share no partition"]);

    let site = Site::new();
    site.hook(|request, network| match request.is::<PathRecord>() {
        true => Answer::none(),
        false => network.answer(request),
    });
    site.run("path h10 h32").assert_status(2).assert_out(&["the SA gives no answer"]);
}

#[test]
fn under_adaptive_routing_every_shortest_path_counts() {
    let site = Site::new();
    let used = [routed(&site, "h10", "h32"), routed(&site, "h32", "h10")].concat();
    let spare =
        (0..3).find(|own| !used.iter().any(|exit| exit.starts_with(&format!("spine{own}"))));
    site.count((&format!("spine{}", spare.unwrap()), 2), SymbolErrors, 900);
    site.run("path h10 h32").assert_ok();
    site.hook(|request, network| match request.is::<AdaptiveRoutingInfo>() {
        true => request.reply(&[0, 0, 0, 1]),
        false => network.answer(request),
    });
    let run = site.run("path h10 h32");
    run.assert_status(1).assert_out(&["adaptive routing is on", "SymbolErrorCounter 900"]);
}

#[test]
fn each_plane_is_a_rail() {
    let site = Site::of(Fake::xdr(true));
    site.run("path gpu1 gpu5").assert_ok().assert_out(&["can talk on all 4 rails"]);
}
