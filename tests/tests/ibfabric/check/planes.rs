//! Every tool on an XDR fabric, whether its planes share a port GUID or not.

use ib_mad::watch::Watcher;
use ib_tests::fake::Counter::SymbolErrors;
use ib_tests::fake::{Cable, Fake, Speed};

use crate::{Site, assert_says, harmed, places};

fn sites() -> [Site; 2] {
    [true, false].map(|share_guid| Site::of(Fake::xdr(share_guid)))
}

fn lane(a: (&str, u8), b: (&str, u8)) -> Cable {
    Cable::new(a, b).speed(Speed::Xdr).lanes(1)
}

/// A plan's rows for the GPU hosts, with each leaf named as a whole and `tail` at each row's end.
fn host_rows(tail: &str) -> String {
    (0..8).map(|host| format!("gpu{host},1,leaf{},{}{tail}\n", host / 4, host % 4 + 1)).collect()
}

#[test]
fn planes_are_no_fault() {
    for site in sites() {
        site.run("snapshot --routes @a").assert_ok();
        site.write("text", site.ours("ibnetdiscover").out);
        for options in
            ["", "--routes", "--plan @a", "--plan @text", "--since @a", "--from @a --routes"]
        {
            site.finds(options, &[]);
        }
        site.run("check --from @text").assert_status(2).assert_out(&["No findings"]);
        site.run("diff @a").assert_ok();
        site.run("report @page").assert_ok();
    }
}

#[test]
fn every_tool_works_on_planes() {
    for site in sites() {
        let lines = [
            "ibnetdiscover",
            "ibhosts",
            "ibswitches",
            "ibnodes",
            "iblinkinfo",
            "ibqueryerrors",
            "ibqueryerrors -G gpu5 -k",
            "ibaddr gpu5",
            "sminfo",
            "smpquery portinfo gpu5 3",
            "perfquery gpu5 3",
            "perfquery -R gpu5 3",
            "ibportstate gpu5 3 query",
            "ibtracert gpu0 gpu5",
            "ibtracert login gpu5",
            "ibroute MF0;leaf1:Q3400_RA/U2",
            "dump_fts",
            "saquery",
            "ibfabric export --once",
        ];
        let runs = lines.map(|line| site.ours(&format!("{line} --strict")));
        let failed = runs.iter().filter(|run| run.status != 0).map(|run| (&run.line, &run.err));
        assert_eq!(Vec::from_iter(failed), []);
        let (mut client, mut watcher) = (site.client(), Watcher::new(Default::default()));
        client.watch(&mut watcher).unwrap();
        assert!(client.watch(&mut watcher).unwrap().discovery.is_none());
    }
}

#[test]
fn each_plane_has_its_counters() {
    for site in sites() {
        site.count(("gpu5", 3), SymbolErrors, 77);
        assert_eq!(places(&site.finds_one("", "errors"))[0], "gpu5/3 MF0;leaf1:Q3400_RA/U3/2");
        let guid = site.change(|network| network.node("gpu5").port_guid(1));
        for options in ["", "-G gpu5", &format!("-G {guid:#x}")] {
            let run = site.ours(&format!("ibqueryerrors --strict {options}"));
            run.assert_status(1).assert_out(&["port 3: [SymbolErrorCounter == 77]"]);
        }
    }
}

#[test]
fn planes_without_a_manager_are_no_duplicates() {
    for site in sites() {
        site.change(|network| {
            network.node("gpu0").sm_state = None;
            network.nodes.iter_mut().flat_map(|node| &mut node.ports).for_each(|port| port.lid = 0);
        });
        site.finds("", &["no-sm"]);
    }
}

#[test]
fn two_adapters_with_one_lid_still_clash() {
    for site in sites() {
        site.change(|network| {
            let lid = network.port(("gpu5", 1)).lid;
            (1..=4).for_each(|plane| network.port(("gpu6", plane)).lid = lid);
        });
        assert_eq!(site.finds_one("", "duplicate-lid")["places"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn a_plane_that_is_down_is_one_finding() {
    for site in sites() {
        site.run("snapshot @a").assert_ok();
        site.change(|network| network.unplug(("gpu5", 1)));
        let finding = site.finds_one("--routes", "plane-missing");
        assert_eq!(places(&finding), ["gpu5/1 MF0;leaf1:Q3400_RA/U1/2"]);
        assert_eq!(harmed(&finding), ["", "gpu5"]);
        assert_eq!(harmed(&site.finds_one("--plan @a", "cable-missing")), ["", "gpu5"]);

        site.change(|network| [2, 4].map(|plane| network.unplug(("gpu5", plane))));
        assert_eq!(
            site.finds_one("", "plane-missing")["message"],
            "gpu5 mlx5_0 has 1 of 4 planes: planes 1, 2 and 4 have no link"
        );
    }
}

#[test]
fn a_plane_that_all_adapters_of_a_switch_lack_is_one_finding() {
    for site in sites() {
        site.change(|network| ["gpu4", "gpu5", "gpu6", "gpu7"].map(|gpu| network.unplug((gpu, 3))));
        assert_eq!(harmed(&site.finds_one("", "plane-missing")), ["", "gpu4 gpu5 gpu6 gpu7"]);
    }
}

#[test]
fn a_plane_on_the_wrong_switch_is_found() {
    for site in sites() {
        site.replug(("gpu5", 2), lane(("gpu5", 2), ("leaf0/2", 6)));
        let finding = site.finds_one("", "plane-missing");
        assert_eq!(finding["message"], "gpu5 mlx5_0 has 1 plane on leaf0/U2, instead of leaf1/U2");
    }
}

#[test]
fn routes_need_not_cross_planes_but_must_hold_within_them() {
    for site in sites() {
        let forget = |chip: &str, host: &str| {
            site.change(|network| {
                let lid = usize::from(network.port((host, 1)).lid);
                network.node(chip).unicast[lid] = 255;
            });
        };
        ["leaf0/3", "leaf1/3", "spine/3"].into_iter().for_each(|chip| forget(chip, "login"));
        site.finds("--routes", &[]);
        forget("spine/3", "gpu6");
        site.finds("--routes", &["route-broken"]);
    }
}

#[test]
fn the_chips_of_a_switch_answer_to_its_name() {
    for site in sites() {
        assert_eq!(site.ours("iblinkinfo -S leaf1").out.matches("Switch:").count(), 4);
        assert_eq!(site.run("show leaf1 2").out.matches("<-> gpu5").count(), 4);
        let rest = "leaf0,9,spine,1\nleaf1,9,spine,2\nlogin,1,leaf0,8\n";
        site.write("plan", host_rows("") + rest);
        site.finds("--plan @plan", &[]);
        site.change(|network| [1, 2, 3, 4].map(|plane| network.unplug(("gpu5", plane))));
        assert_eq!(harmed(&site.finds_one("--plan @plan", "cable-missing")), ["gpu5", ""]);
    }
}

#[test]
fn a_plan_of_whole_switches_shows_a_dead_plane_between_them() {
    for site in sites() {
        let rows = host_rows(",");
        let rest = "leaf0,9,spine,1,R1\nspine,2,leaf1,9,R2\nlogin,1,leaf0,8,\n";
        site.write("plan", format!("Device,Port,Peer,Peer port,Rack\n{rows}{rest}"));
        site.change(|network| network.unplug(("leaf1/3", 9)));
        let finding = site.finds_one("--plan @plan", "plane-missing");
        assert_eq!(places(&finding), ["MF0;spine:Q3400_RA/U3/2 MF0;leaf1:Q3400_RA/U3/9"]);
        assert_eq!([&finding["values"]["planes"], &finding["values"]["expected_planes"]], [3, 4]);
        assert_eq!(finding["places"][0]["plan_rows"][0]["notes"][0]["text"], "R2");
        assert_eq!(harmed(&finding), ["", "gpu4 gpu5 gpu6 gpu7"]);

        site.change(|network| [1, 11, 12].map(|port| network.unplug(("spine/3", port))));
        let finding = site.finds_one("--plan @plan", "plane-missing");
        assert_says(&finding["message"], "lacks a plane on 2 links");
        assert_says(&finding["places"][0]["note"], "spine has no such chip");
    }
}

#[test]
fn swapped_cables_of_whole_switches_each_keep_their_own_row() {
    for site in sites() {
        let rest = "leaf0,9,spine,1\nleaf1,9,spine,2\nlogin,1,leaf0,8\n";
        site.write("plan", host_rows("") + rest);
        for plane in 1..=4 {
            let chip = format!("leaf1/{plane}");
            site.change(|network| network.unplug(("gpu6", plane)));
            site.replug(("gpu5", plane), lane(("gpu5", plane), (&chip, 3)));
            site.change(|network| network.plug(&lane(("gpu6", plane), (&chip, 2))));
        }
        site.count(("leaf1/1", 3), SymbolErrors, 77);
        let findings = site.finds("--plan @plan", &["errors", "cable-moved"]);
        let rows = findings[0]["places"][0]["plan_rows"].as_array().unwrap();
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["line"])), [6], "that of gpu5");
    }
}

#[test]
fn a_plans_rate_is_that_of_all_planes_together() {
    for site in sites() {
        let write = |rate: &str| {
            let rest =
                format!("leaf0,9,spine,1,{rate}\nleaf1,9,spine,2,{rate}\nlogin,1,leaf0,8,400G\n");
            let rows = host_rows(&format!(",{rate}"));
            site.write("plan", format!("Device,Port,Peer,Peer port,Rate\n{rows}{rest}"));
        };
        for rate in ["4xXDR", "800G"] {
            write(rate);
            site.finds("--plan @plan", &[]);
        }
        site.replug(("gpu5", 3), lane(("gpu5", 3), ("leaf1/3", 2)).degraded(Speed::Ndr, 1));
        let finding = site.finds_one("--plan @plan", "link-speed");
        assert_says(&finding["expected"], "200 Gb/s, as in the plan");
    }
}
