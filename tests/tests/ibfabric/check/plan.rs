//! Cables against a plan, in each of its formats.

use ib_mad::smp::PortInfo;
use ib_tests::fake::{Cable, Fake, Node, Speed};

use crate::{Site, assert_says, places};

const PLANS: [&str; 4] = ["--plan @snap", "--plan @topo", "--plan @ports", "--plan @csv"];

fn csv() -> String {
    let mut rows = String::from("Switch,Port,Peer,Peer port,Rate\n");
    for leaf in 0..4 {
        for host in 0..4 {
            rows += &format!("leaf{leaf},{},h{leaf}{host},1,4xHDR\n", host + 1);
        }
        for spine in 0..3 {
            rows += &format!("leaf{leaf},{},spine{spine},{},4xHDR\n", spine + 5, leaf + 1);
        }
    }
    rows
}

fn planned() -> Site {
    let site = Site::new();
    save_plans(&site);
    site.write("csv", csv());
    site
}

fn save_plans(site: &Site) {
    site.run("snapshot @snap").assert_ok();
    site.write("topo", &site.ours("ibnetdiscover").out);
    site.write("ports", &site.ours("ibnetdiscover -p").out);
}

#[test]
fn a_moved_a_missing_and_an_extra_cable() {
    let site = planned();
    PLANS.iter().for_each(|plan| drop(site.finds(plan, &[])));
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf2", 9)));
    site.replug(("leaf3", 7), Cable::new(("leaf0", 10), ("leaf1", 10)));
    for plan in PLANS {
        let found = site.finds(plan, &["cable-missing", "cable-moved", "cable-extra"]);
        assert_says(&found[0]["found"], "leaf3 port 7 is Polling");
        assert_says(&found[0]["found"], "spine2 port 4 is Polling");
        assert_eq!(found[1]["expected"], "h11 mlx5_0 port 1 <-> leaf1 port 2");
        assert_eq!(places(&found[1]), ["h11/1 leaf2/9"]);
        assert_eq!(places(&found[2]), ["leaf0/10 leaf1/10"]);
    }
}

#[test]
fn a_swap_is_one_finding() {
    for [(a, a_port), (b, b_port)] in
        [[(("h10", 1), 1), (("h11", 1), 2)], [(("spine0", 2), 5), (("spine1", 2), 6)]]
    {
        let site = planned();
        site.change(|network| network.unplug(b));
        site.replug(a, Cable::new(a, ("leaf1", b_port)));
        site.change(|network| network.plug(&Cable::new(b, ("leaf1", a_port))));
        for plan in PLANS {
            assert_eq!(places(&site.finds_one(plan, "cable-moved")).len(), 2);
        }
    }
}

#[test]
fn a_switch_that_is_gone_or_new_is_one_finding_with_its_hosts() {
    let site = planned();
    site.change(|network| [5, 6, 7].map(|port| network.unplug(("leaf2", port))));
    for plan in PLANS {
        let finding = site.finds_one(plan, "cable-missing");
        assert!(finding["expected"].as_str().unwrap().starts_with("leaf2, "));
        assert_eq!(places(&finding).len(), 7);
    }
    site.run("snapshot @less").assert_ok();
    for spine in 0..3 {
        let cable = Cable::new(("leaf2", spine + 5), (&format!("spine{spine}"), 3));
        site.change(|network| network.plug(&cable));
    }
    assert_eq!(places(&site.finds_one("--plan @less", "cable-extra")).len(), 7);
}

#[test]
fn a_replaced_adapter_and_a_node_that_was_silent_are_no_faults() {
    let site = planned();
    site.change(|network| network.node("h12").guid = 0x7700);
    PLANS.iter().for_each(|plan| drop(site.finds(plan, &[])));

    site.hang(&["leaf3"]);
    site.run("snapshot @sick").assert_ok().assert_err(&["not saved", "3 links"]);
    site.change(|network| network.node("leaf3").silent = false);
    site.finds("--plan @sick", &[]);
}

#[test]
fn the_plan_sets_the_least_width_and_speed() {
    let site = planned();
    site.change(|network| network.node("h10").device_id = 0x1017);
    site.change(|network| network.node("h20").device_id = 0x1019);
    site.replug(("h10", 1), Cable::new(("h10", 1), ("leaf1", 1)).speed(Speed::Edr));
    site.replug(("h20", 1), Cable::new(("h20", 1), ("leaf2", 1)).lanes(2));
    site.finds("", &[]);
    for plan in PLANS {
        let found = site.finds(plan, &["link-width", "link-speed"]);
        assert_eq!(found[0]["expected"], "4x, as in the plan");
        assert_eq!(found[1]["expected"], "HDR, as in the plan");
    }
}

#[test]
fn a_planned_rate_is_unchecked_where_the_links_is_not_known() {
    let site = planned();
    site.hook(|request, network| match (request.node.as_deref(), request.modifier() & 0xff) {
        (Some("h11"), _) | (Some("leaf1"), 2) if request.is::<PortInfo>() => {
            // LinkWidthActive, with a code that has no name.
            network.answer(request).edit_mad(|mad| mad[64 + 31] = 0x40)
        }
        _ => network.answer(request),
    });
    site.run("check --plan @csv").assert_status(2).assert_out(&["the planned rate of 1 link"]);
}

/// `me`, a managed switch, and a host with two adapters.
fn named() -> Site {
    let node = |node: Node, guid, text: &str| {
        node.with(|node| (node.guid, node.description) = (guid, text.into()))
    };
    Site::of(Fake::new(
        [
            node(Node::adapter("me", 1), 0x0002_c903_0000_0100, "me HCA-1"),
            node(Node::switch("sw", 8), 0x0002_c902_0000_0200, "MF0;rack1:MQM8700/U1"),
            node(Node::adapter("a", 1), 0x300, "gpu.example.org mlx5_0"),
            node(Node::adapter("b", 1), 0x400, "gpu.example.org mlx5_1"),
        ],
        [("me", 1), ("a", 2), ("b", 3)].map(|(host, port)| Cable::new((host, 1), ("sw", port))),
    ))
}

#[test]
fn a_table_is_read_as_people_save_it() {
    let site = named();
    site.write("map", "0x0002c90200000200 \"top of rack\"");
    for table in [
        "me,1,rack1,1\ngpu,1,rack1,2\ngpu,1,rack1,3",
        "\u{feff}Cabling, hall 2;;;\r\n;;;\r\nVon;Buchse;Nach;Buchse\r\nME;1;Rack1;1\r\n\r\nGPU;1;RACK1;2\r\nGPU;1;RACK1;3\r\nTotal;3;;6\r\n",
        "me HCA-1\t1\tMF0;rack1:MQM8700/U1\t01\ngpu mlx5_0\t1\ttop of rack\tP2\ngpu.example.org\t\track1\t3.0",
        "0x2c90300000100,1,0002c90200000200,1\n0x301,1,S-0002c90200000200,2\n0x400,1,0002:c902:0000:0200,3",
        "ID,Dst Port,Src Rack,Src Device,Src Port,Dst Device,Length\n7,1,A,me,1,rack1,2 m\n8,2,A,gpu,mlx5_0,rack1,\n9,3,A,gpu,mlx5_1/1,rack1,",
        "Device 1,Port 1,Device 2,Port 2\nrack1,1,me.example.org,1\nme,1,rack1,1\nrack1,2,gpu,1\nrack1,3,gpu,2\nrack1,4,,",
    ] {
        site.write("plan", table);
        site.finds("--plan @plan --node-name-map @map", &[]);
    }
    site.write("plan", "me,1,rack1,1\ngpu,mlx5_1,rack1,2\ngpu,mlx5_0,rack1,3");
    site.finds_one("--plan @plan", "cable-moved");
}

#[test]
fn a_host_that_is_off_is_one_finding() {
    let site = named();
    save_plans(&site);
    site.change(|network| [2, 3].map(|port| network.unplug(("sw", port))));
    let finding = site.finds_one("--plan @snap", "cable-missing");
    assert_eq!(finding["message"], "host gpu is down");
}

#[test]
fn a_bad_plan_is_refused_before_any_request() {
    let site = planned();
    let topo = site.read("topo");
    for (content, cause) in [
        ("", "no CSV"),
        ("PK\x03\x04", "workbook"),
        ("Device,Port,Device,Port\n", "no cables"),
        ("Node,Port,Node,Port\nh00,1,leaf0,256", "line 2: \"256\" is not a port of leaf0"),
        ("Node,Port,Node,Port,Node,Port,Node,Port\nh00,1,leaf0,1", "name the columns"),
        (&topo[..topo.rfind("\n\nvendid").unwrap()], "cut short"),
    ] {
        site.write("bad", content);
        let run = site.run("check --plan @bad");
        run.assert_status(2).assert_err(&["cannot read the plan", cause]);
        assert_eq!(run.wire.mads, 0);
    }
}

#[test]
fn a_plan_that_does_not_say_which_node_is_no_success() {
    let site = planned();
    site.write("other", "a,1,b,1");
    site.run("check --plan @other").assert_status(2).assert_err(&["none of the plan's devices"]);
    site.change(|network| network.node("spine1").description = b"spine0".into());
    site.write("csv", csv().replace("spine1", "spine0"));
    site.run("check --plan @csv")
        .assert_status(2)
        .assert_err(&["spine0", "2 nodes have that name"]);
}

#[test]
fn a_bad_row_is_unchecked_and_hides_no_other() {
    let site = planned();
    site.write("csv", csv().replace("leaf0,2,h01", "leaf0,1/2,h01") + "leaf0,9,2.48E+15,1,\n");
    let run = site.run("check --plan @csv");
    run.assert_status(2).assert_err(&[
        "line 3 of the plan",
        "line 30 of the plan",
        "rounded a GUID",
    ]);
    site.change(|network| network.unplug(("leaf3", 7)));
    site.finds_one("--plan @csv", "cable-missing");
}

#[test]
fn a_finding_carries_the_notes_of_its_row() {
    let site = planned();
    let table = csv().replace("Rate", "Rate,Label").replace("h11,1,4xHDR", "h11,1,4xHDR,C-17");
    site.write("csv", table);
    let rows =
        serde_json::json!([{ "line": 10, "notes": [{ "heading": "Label", "text": "C-17" }] }]);
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf1", 2)).lanes(2));
    assert_eq!(site.finds_one("--plan @csv", "link-width")["places"][0]["plan_rows"], rows);
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf2", 9)));
    assert_eq!(site.finds_one("--plan @csv", "cable-moved")["places"][0]["plan_rows"], rows);
    site.change(|network| network.unplug(("h11", 1)));
    assert_eq!(site.finds_one("--plan @csv", "cable-missing")["places"][0]["plan_rows"], rows);
    let out = site.run("check --plan @csv").out;
    assert!(out.contains("line 10, Label: C-17") && out.contains("28 cables"), "{out}");
}

#[test]
fn a_directors_ports_are_named_by_blade_and_chip() {
    let chip = |name: &str, guid, place: &str| {
        let text = format!("MF0;core:MCS8500/{place}");
        Node::switch(name, 24).with(|node| (node.guid, node.description) = (guid, text.into()))
    };
    let site = Site::of(Fake::new(
        [
            Node::adapter("me", 1).with(|node| node.guid = 0x100),
            Node::adapter("you", 1).with(|node| node.guid = 0x200),
            chip("a", 0x300, "L01/U1"),
            chip("b", 0x400, "L16/U2"),
            chip("back", 0x500, "S01/U1"),
        ],
        [
            (("me", 1), ("a", 20)),
            (("you", 1), ("b", 20)),
            (("a", 21), ("back", 1)),
            (("b", 21), ("back", 2)),
        ]
        .map(|(near, far)| Cable::new(near, far)),
    ));
    let ndt = "#StartDevice,StartPort,EndDevice,EndPort\nME,Port 1,CORE,Blade 1_Port 1/20\n\
               YOU,Port 1,CORE,Blade 16_Port 2/20\n";
    site.write("ndt", ndt);
    site.finds("--plan @ndt", &[]);
    site.write("ndt", ndt.replace("2/20", "1/20"));
    site.finds_one("--plan @ndt", "cable-moved");
}

#[test]
fn saved_text_is_compared_as_far_as_it_goes() {
    let site = planned();
    site.run("diff @topo @snap").assert_status(2).assert_err(&["no port states"]);
    site.replug(("h11", 1), Cable::new(("h11", 1), ("leaf2", 9)));
    let run = site.run("diff @topo");
    assert!(run.assert_status(1).out.contains("1 change: 1 cable-moved"), "{}", run.out);
}
