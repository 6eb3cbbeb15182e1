//! Findings about which hosts can reach each other: partitions, virtual lanes, adaptive routing and
//! `--without`.

use ib_mad::Class;
use ib_mad::sa::PathRecord;
use ib_mad::smp::{PKeyTable, SlToVlMappingTable};
use ib_mad::vendor::AdaptiveRoutingInfo;
use ib_tests::fake::{Answer, Fake};
use ib_tests::{Fabric, topology};

use crate::{Site, assert_says, findings, harmed, rails};

/// The tree, in which each node has these P_Keys.
pub(crate) fn with_keys(keys: fn(&str) -> &'static [u16]) -> Site {
    let site = Site::new();
    site.hook(move |request, network| match request.node.as_deref() {
        Some(node) if request.is::<PKeyTable>() && request.modifier() == 0 => {
            request.reply(&Vec::from_iter(keys(node).iter().flat_map(|key| key.to_be_bytes())))
        }
        _ => network.answer(request),
    });
    site
}

#[test]
fn hosts_that_are_all_limited_members_cannot_talk() {
    let site = with_keys(|node| if node == "h00" { &[0xffff] } else { &[0x7fff] });
    for options in ["", "--hosts h[10-11]"] {
        let message = "no two hosts can talk: all 15 ports are only limited members";
        assert_eq!(site.finds_one(options, "pkey-mismatch")["message"], message);
    }
    site.finds("--quick", &[]);
}

#[test]
fn tenants_are_apart_by_design_but_a_job_must_be_of_one() {
    let site = with_keys(|node| match node {
        "h00" => &[0xffff],
        "h10" | "h11" | "h12" => &[0x7fff, 0x8101],
        "h20" | "h21" => &[0x7fff, 0x0101],
        _ => &[0x7fff, 0x8102],
    });
    for options in ["", "--hosts h[10-12,20]", "--hosts h[00,30-33]"] {
        site.finds(options, &[]);
    }
    let finding = site.finds_one("--hosts h[10-12,30]", "pkey-mismatch");
    assert_says(&finding["message"], "h30 cannot talk from h30 mlx5_0 port 1 to 3 other hosts");
    assert_eq!(harmed(&finding), ["h30", ""]);
    let both = site.finds("--hosts h[10,20-21]", &["pkey-mismatch"; 2]);
    assert_says(&both[0]["message"], "a limited member of 0x0101");
}

#[test]
fn a_limited_member_asks_only_full_members_and_says_so_once() {
    let site = with_keys(|node| if node == "h21" { &[0xffff] } else { &[0x7fff, 0x8101] });
    let run = site.run("check --phy");
    run.assert_status(2).assert_err(&["counters of 22 nodes", "run this on h21 mlx5_0, which is"]);
    assert_eq!(run.err.matches("limited member of").count(), 1, "{}", run.err);
    let mut asked = site.take_requests();
    asked.retain(|own| !own.is_smp() && own.class() != Class::SUBN_ADM.0);
    assert!(!asked.is_empty() && asked.iter().all(|own| own.node.as_deref() == Some("h21")));
}

#[test]
fn a_cycle_of_routes_is_a_credit_loop_only_if_the_lanes_close_it() {
    for (engine, kinds) in [("minhop", &["credit-loop"][..]), ("dfsssp", &[]), ("lash", &[])] {
        let ring = Fabric::without_sm(&topology::ring(6, 2));
        ring.start_sm(&["-R", engine, "-Q"]);
        assert!(ring.read("opensm.log").contains(&format!("{engine} tables configured")));
        findings(&ring.ours("ibfabric check --json"), kinds);
        ring.ours("ibfabric snapshot --routes all.snap").assert_ok();
        findings(&ring.ours("ibfabric check --json --from all.snap"), kinds);
    }
}

#[test]
fn a_cycle_whose_lanes_are_not_known_is_unchecked() {
    let ring = || Site::of(Fake::from_topology(&topology::ring(5, 1)));
    let site = ring();
    site.finds_one("", "credit-loop");
    for lose_paths in [false, true] {
        site.hook(move |request, network| {
            let is_lost = request.is::<SlToVlMappingTable>() && !lose_paths;
            match is_lost || (request.is::<PathRecord>() && lose_paths) {
                true => Answer::none(),
                false => network.answer(request),
            }
        });
        site.run("check").assert_status(2).assert_out(&["whether there is a credit loop"]);
    }
}

#[test]
fn adaptive_routing_is_asked_for_only_when_it_matters() {
    let site = Site::new();
    site.finds("", &[]);
    assert!(!site.take_requests().iter().any(|request| request.is::<AdaptiveRoutingInfo>()));
    site.change(|network| {
        let table = network.node("leaf1").unicast.iter_mut();
        table.filter(|port| (5..=7).contains(*port)).for_each(|port| *port = 6);
    });
    let with = |is_on: fn(&str) -> Option<bool>| {
        site.hook(move |request, network| match request.node.as_deref() {
            Some(node) if request.is::<AdaptiveRoutingInfo>() => {
                is_on(node).map_or(Answer::none(), |is_on| request.reply(&[0, 0, 0, is_on.into()]))
            }
            _ => network.answer(request),
        })
    };
    with(|_| None);
    site.finds_one("", "route-imbalance");
    assert!(site.run("check").wire.ms < 300.0);
    with(|_| Some(true));
    site.finds("", &[]);
    with(|node| Some(node != "spine2"));
    site.run("snapshot --routes @a").assert_ok();
    let message = "spine2 has adaptive routing off; it is on at 6 other switches";
    assert_eq!(site.finds_one("--from @a", "config-mismatch")["message"], message);
}

#[test]
fn a_check_says_what_the_hosts_would_lose() {
    let site = Site::new();
    let finding = site.finds_one("--without spine2 --without leaf1:5", "what-if");
    let message = "without spine2 and leaf1 port 5, 4 hosts would lose 67%, and 12 hosts would lose \
                   34% of their bandwidth";
    assert_eq!(finding["message"], message);
    // Losing the local host's leaf cuts off that leaf's hosts, and not the rest of the subnet.
    assert_eq!(harmed(&site.finds_one("--without leaf0", "what-if")), ["h00 h01 h02 h03", ""]);
    let uplinks = "--without leaf2:5 --without leaf2:6 --without leaf2:7";
    assert_eq!(harmed(&site.finds_one(uplinks, "what-if")), ["h20 h21 h22 h23", ""]);
    site.finds("--without h33 --hosts h[10-11]", &[]);
    site.run("check --without leaf1:9").assert_status(2).assert_err(&["leaf1:9 has no link"]);

    let site = rails();
    let found = site.finds("--without leaf1 --without gpu2:mlx5_0", &["what-if"; 2]);
    assert_eq!([harmed(&found[0]), harmed(&found[1])], [["gpu2", ""], ["", "gpu0 gpu1 gpu3"]]);
}

#[test]
fn a_dry_run_of_disable_names_a_check_that_works() {
    let site = Site::new();
    let run = site.ours("ibportstate --dry-run leaf1 5 disable");
    let command = run.assert_ok().err.split("run: ").nth(1).unwrap().trim().to_owned();
    site.ours(&command).assert_status(1).assert_out(&["without leaf1 port 5, 4 hosts would lose"]);
}
