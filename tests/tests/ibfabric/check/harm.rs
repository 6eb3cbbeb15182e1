//! The hosts that a finding harms, and `--hosts`.

use ib_tests::fake::Counter::SymbolErrors;
use ib_tests::fake::{Cable, Fake, Node};

use crate::{INIT, Site, harmed, rails, saved, tree};

#[test]
fn a_bad_link_slows_its_host_or_the_hosts_of_its_leaf() {
    for (port, slowed) in [(("leaf1", 2), "h11"), (("spine0", 3), "h20 h21 h22 h23")] {
        let site = Site::new();
        site.count(port, SymbolErrors, 99);
        assert_eq!(harmed(&site.finds_one("", "errors")), ["", slowed]);
    }
}

#[test]
fn a_hung_leaf_cuts_off_the_hosts_that_a_plan_has_behind_it() {
    let site = saved(Site::new());
    let row = |host| format!("leaf2,{},h2{host},1\n", host + 1);
    let uplinks = "leaf2,5,spine0,3\nleaf2,6,spine1,3\nleaf2,7,spine2,3\n";
    site.write("plan", (0..4).map(row).collect::<String>() + uplinks);
    site.hang(&["leaf2"]);
    for options in ["", "--plan @a", "--since @a", "--plan @plan --ignore cable-extra"] {
        let finding = site.finds_one(options, "silent-node");
        assert_eq!(harmed(&finding), ["h20 h21 h22 h23", ""], "{options}");
    }
    assert_eq!(harmed(&site.finds_one(site.unnamed(), "silent-node")), ["", ""]);
    site.run("check --plan @a").assert_out(&["cuts off h[20-23]\n", "Hosts cut off: h[20-23]\n"]);
}

#[test]
fn a_host_with_another_way_is_only_slowed() {
    let site = saved(Site::new());
    site.hang(&["spine2"]);
    for options in ["", "--plan @a"] {
        let [cut_off, slowed] = harmed(&site.finds_one(options, "silent-node"));
        assert_eq!((&*cut_off, slowed.split(' ').count()), ("", 16));
    }

    let site = saved(rails());
    site.hang(&["leaf1"]);
    let found = &site.run("check --json --plan @a").json()["findings"];
    assert_eq!(harmed(&found[0]), ["", "gpu0 gpu1 gpu2 gpu3"]);
    site.change(|network| network.unplug(("gpu2_0", 1)));
    let found = &site.run("check --json --plan @a").json()["findings"];
    assert_eq!(harmed(&found[0]), ["gpu2", "gpu0 gpu1 gpu3"]);
    assert_eq!(harmed(&found[1]), ["gpu2", ""]);
}

#[test]
fn links_that_are_not_active_cut_off_what_is_beyond_them() {
    let site = Site::new();
    site.change(|network| (5..=7).for_each(|port| network.port(("leaf3", port)).state = INIT));
    let found = site.run("check --json").json()["findings"].clone();
    assert_eq!(harmed(&found[0]), ["h30 h31 h32 h33", ""]);
}

#[test]
fn when_the_own_leaf_hangs_only_the_local_host_is_named() {
    let site = saved(Site::new());
    site.hang(&["leaf0"]);
    assert_eq!(harmed(&site.run("check --json --plan @a").json()["findings"][0]), ["h00", ""]);
}

#[test]
fn a_lid_that_no_switch_knows_cuts_off_its_host_alone() {
    let site = Site::new();
    site.change(|network| {
        let lid = usize::from(network.port(("h21", 1)).lid);
        let switches = network.nodes.iter_mut().filter(|node| !node.unicast.is_empty());
        switches.for_each(|switch| switch.unicast[lid] = 255);
    });
    let found = &site.run("check --json --routes --timeout 10").json()["findings"];
    assert_eq!(found[0]["kind"], "route-broken");
    assert_eq!(harmed(&found[0]), ["h21", ""]);
}

#[test]
fn only_safe_names_stand_in_a_host_list() {
    let site = Site::new();
    site.change(|network| {
        network.node("h10").description = b"MT4123 ConnectX6 Mellanox Technologies".into();
        network.node("h11").description = b"a;reboot mlx5_0".into();
        network.node("h12").description = b"h12.example.org HCA-1".into();
    });
    site.count(("leaf1", 5), SymbolErrors, 99);
    site.run("check").assert_out(&["slows    h[12-13] and 2 adapters with no host name\n"]);
}

#[test]
fn one_of_many_links_above_the_leaves_singles_out_no_host() {
    for (cores, slowed) in [(5, 0), (2, 16)] {
        let (mut nodes, mut cables) = tree();
        nodes.retain(|node| node.name != "spine0");
        nodes.extend([Node::switch("spine0", 10), Node::switch("core", 5)]);
        cables.extend((1..=cores).map(|port| Cable::new(("core", port), ("spine0", 4 + port))));
        let site = Site::of(Fake::new(nodes, cables));
        site.count(("core", 1), SymbolErrors, 99);
        let found = site.run("check --json").json()["findings"].clone();
        let errors = found.as_array().unwrap().iter().find(|finding| finding["kind"] == "errors");
        assert_eq!(harmed(errors.unwrap())[1].split_whitespace().count(), slowed);
    }
}

#[test]
fn hosts_keep_a_check_to_their_links_and_those_between_them() {
    let site = Site::new();
    site.count(("leaf1", 6), SymbolErrors, 99);
    site.count(("h23", 1), SymbolErrors, 99);
    for (hosts, findings) in [("h[10-13]", 0), ("h00,h20", 0), ("H00,h11.lab", 1), ("h10,h23", 2)] {
        site.finds(&format!("--hosts {hosts}"), &vec!["errors"; findings]);
    }
    // Adaptive routing may take an uplink that the tables do not.
    site.change(|network| {
        for (host, leaf) in [("h00", "leaf1"), ("h11", "leaf0")] {
            let lid = usize::from(network.port((host, 1)).lid);
            network.node(leaf).unicast[lid] = 7;
        }
    });
    site.finds("--routes --hosts h00,h11", &["errors"]);
}

#[test]
fn a_host_that_is_not_there_fails_the_check() {
    let site = saved(Site::new());
    site.run("check --hosts h[12-15],leaf1").assert_status(2).assert_out(&["h[14-15],leaf1"]);
    site.run("check --hosts ''").assert_status(2).assert_err(&["no host"]);
    site.hang(&["leaf2"]);
    site.finds("--plan @a --hosts h00,h10", &[]);
    site.finds("--plan @a --hosts h00,h20", &["silent-node"]);
}
