//! The same output as Debian's tools.

use std::cell::OnceCell;
use std::time::Duration;

use ib_mad::sa::{McMemberRecord, Query};
use ib_mad::{Client, Gid, Guid};
use ib_tests::{Fabric, View, inside, topology};
use serde_json::json;

use super::GPU04;

#[test]
fn the_lab_reads_as_in_the_c_tools() {
    let lab = Fabric::lab();
    lab.write("names", "0x0002c90200001000 \"rack 1 top\"\n0x0002c9030000d000 \"trainer\"\n");
    lab.write("pairs", "# checked daily\n1 5\n\n  6\t0xa and more\n");
    lab.same(
        View::Exact,
        &format!(
            "sminfo; sminfo 1; sminfo 1 0; sminfo -D 0; sminfo -G 0x0002c9030000a001
            ibaddr; ibaddr -L 5; ibaddr -l 10; ibaddr -g -G {GPU04}; ibaddr -g -L 4; ibaddr -L -l
            ibaddr -D 0,1,7; ibaddr 3 1; ibaddr 10 0; ibaddr --Lid --gid
            ibroute 10; ibroute -n -t 15 11; ibroute -a 12; ibroute -a -n 12; ibroute 10 2 5
            ibroute 10 5; ibroute 10 5 2; ibroute 10 100; ibroute 10 0 100000; ibroute -D 0,1
            ibroute -G 0x0002c90200002000; ibroute --node-name-map names 10; ibroute -v --no_d 10
            ibroute -M 10; ibroute -M -v 12; ibroute -M -a -n 10 0xc01f 0xc021; ibroute -M -a 11 5 0xc001
            ibtracert 1 5; ibtracert 5 1; ibtracert -n 2 6; ibtracert 3 4; ibtracert 5 5; ibtracert 10 11
            ibtracert 11 7; ibtracert -n 12 12; ibtracert -v 5 10; ibtracert -f 6 2
            ibtracert -G 0x0002c9030000a001 {GPU04}; ibtracert --node-name-map names 1 5
            ibtracert --ports-file pairs
            smpdump 10 0x15 1; smpdump -D 0,1 0x11; smpdump -s 10 0x10; smpdump -s -D 0 16
            smpdump 10 0x15 99; smpdump -D 0,1 0x15 99; smpdump -D -L 11 0x19"
        ),
    );
    lab.same(
        View::AnyOrder,
        "dump_fts; dump_fts -n; dump_fts -a 2 9; dump_fts --node-name-map names; dump_lfts -a
        dump_fts -M -v; dump_mfts -n",
    );
    lab.at("leaf2").same(View::Exact, "ibaddr; ibroute -D 0; ibtracert 1 5; ibtracert 11 2");
    lab.at("gpu04").same(View::Exact, "ibaddr; sminfo; ibtracert 1 5; ibtracert 5 3");
    lab.bare().same(View::Exact, "ibroute 10; ibtracert 1 5; sminfo");

    // Plain ibsim cuts the SA's tables, so the name comes from discovery.
    for shell in [lab.bare(), lab.at("qdr02")] {
        shell
            .ours("ibtracert login01 gpu04")
            .assert_same(View::Exact, &lab.theirs("ibtracert 1 5"));
    }
    lab.ours("ibaddr 3 2").assert_same(View::Exact, &lab.theirs("ibaddr 4"));

    for (line, cause) in [
        ("ibroute 5", "not a switch"),
        ("ibroute 010", "leading zero"),
        ("ibroute 10 x", "not a whole number"),
        ("ibroute -D 0,263", "263"),
        ("dump_fts 1.5", "not a whole number"),
        ("ibtracert 1", "DESTINATION"),
        ("ibtracert 1 9", "no entry"),
        ("ibtracert -m 5 1 5", "0xc000"),
        ("ibtracert -m 0xc000 1 5", "no way"),
        ("ibtracert --ports-file nosuch", "nosuch"),
        ("ibaddr 10 3", "only port 0"),
        ("ibaddr 5 2", "no port 2"),
        ("ibaddr -G 0x99", "no path"),
        ("sminfo 5", "no subnet manager runs"),
        ("sminfo -p 5", "would change nothing"),
        ("sminfo 1 9", "between 0 and 5"),
        ("smpdump 99 0x10", "no answer"),
        ("smpdump 10 0x10000", "out of range"),
        ("smpdump --strict 10 0x15 99", "invalid value"),
        ("ibping -c x 5", "not a whole number"),
    ] {
        lab.virtual_clock().ours(line).assert_refused(&[cause]);
    }
    lab.ours("sminfo 1 3").assert_failed(&["Set SmInfo(3)", "status"]);
    let handover = "sminfo -s 3 -p 9 -a 77 1 1";
    let (ours, theirs) = (lab.ours(handover), lab.theirs(handover));
    ours.assert_same(View::Exact, &theirs);
    let set = |run: &ib_tests::Run| run.requests.iter().find(|r| r.is_set()).unwrap().data.clone();
    assert_eq!(set(&ours), set(&theirs));

    let document = |line: &str| lab.ours(&format!("{line} --json")).assert_ok().json();
    let table = document("ibroute -a 10 7 8");
    assert_eq!(table["switches"][0]["entries"][1], json!({ "lid": 8, "port": null }));
    assert_eq!(table["destinations"][0]["name"], "router06");
    assert_eq!(document("dump_fts -n")["switches"].as_array().unwrap().len(), 3);
    assert_eq!(document("ibtracert 1 5")["routes"][0]["hops"][3]["node"]["port_guid"], GPU04);
    assert_eq!(document("ibaddr 5")["gid"], "fe80::2:c903:0:d001");
    assert_eq!(document("sminfo")["state"], "Master");
    assert_eq!(document("smpdump -s 11 0x10")["text"], "leaf2");
}

/// Two switches of 200 ports, with hosts and cables above port 127.
const WIDE: &str = r#"
caguid=0x100
Ca 1 "a"
[1] "one"[130]

caguid=0x200
Ca 1 "b"
[1] "two"[200]

caguid=0x300
Ca 1 "c"
[1] "two"[16]

switchguid=0x1000
Switch 200 "one"
[130] "a"[1]
[150] "two"[128]
[199] "two"[129]

switchguid=0x2000
Switch 200 "two"
[16] "c"[1]
[128] "one"[150]
[129] "one"[199]
[200] "b"[1]
"#;

/// Runs `join` on the fabric that `start` makes, and then `compare`.
fn with_groups(start: fn() -> Fabric, groups: &[&[u64]], compare: fn(&Fabric)) {
    let fabric = OnceCell::new();
    inside(|| fabric.get_or_init(start), || join(groups));
    if let Some(fabric) = fabric.get() {
        // OpenSM fills the tables a little after it answers.
        let last = format!("0x{:x} ", 0xc000 + groups.len());
        let is_routed = |_| {
            std::thread::sleep(Duration::from_millis(50));
            fabric.theirs("dump_fts -M -n").out.contains(&last)
        };
        assert!((0..200).any(is_routed), "OpenSM routed no group");
        compare(fabric);
    }
}

/// Has the SA make a group of each list of port GUIDs. They get the LIDs from 0xc001.
fn join(groups: &[&[u64]]) {
    let mut client = Client::open(None, None).unwrap();
    client.config_mut().timeout = Duration::from_secs(20);
    let members = (1..).zip(groups).flat_map(|(n, guids)| guids.iter().map(move |&guid| (n, guid)));
    for (group, guid) in members {
        let mut query = Query::<McMemberRecord>::new();
        query
            .set_mgid(Gid::new(0xff12 << 48, Guid(group)))
            .set_port_gid(Gid::new(0xfe80 << 48, Guid(guid)))
            .set_q_key(1)
            .set_p_key(0xffff)
            .set_sl(0)
            .set_flow_label(0)
            .set_tclass(0)
            .set_mtu_selector(2)
            .set_mtu(1)
            .set_rate_selector(2)
            .set_rate(2)
            .set_join_state(1);
        client.sa_set(&query).unwrap();
    }
}

#[test]
fn multicast_groups_read_as_in_the_c_tools() {
    let groups: &[&[u64]] = &[
        &[0x0002c9030000a001, 0x0002c9030000d001, 0x0002c9030000c001, 0x0002c90200003000],
        &[0x001175000000b001, 0x0002c9030000c001],
    ];
    with_groups(Fabric::lab, groups, |lab| {
        lab.same(
            View::Exact,
            "ibroute -M 10; ibroute -M -n 11; ibroute -M 12; ibroute -M -a 10 0xc000 0xc003
            ibtracert -m 0xc001 1 5; ibtracert -m 0xc001 5 3; ibtracert -n -m 0xc001 3 5
            ibtracert -m 0xc002 2 3; ibtracert -m 0xc001 12 5; ibtracert -m 0xc001 5 12
            ibtracert -m 0xc001 5 1",
        );
        lab.same(View::AnyOrder, "dump_fts -M; dump_mfts -n");
        // Debian's crashes on the way from a switch to itself.
        lab.ours("ibtracert -m 0xc001 12 12").assert_ok().assert_out(&["From switch", "To switch"]);
        lab.ours("ibtracert -m 0xc001 10 10").assert_refused(&["no way"]);
        lab.ours("ibtracert -m 0xc002 2 5").assert_refused(&["no way", "gpu04"]);
        let table = lab.ours("ibroute -M --json 10 0xc002").json();
        assert_eq!(table["switches"][0]["entries"], json!([{ "mlid": 0xc002, "ports": [2, 3] }]));
    });
}

#[test]
fn high_port_numbers_and_several_lids_a_port_work() {
    let start = || {
        let fabric = Fabric::without_sm(WIDE);
        fabric.start_sm(&["--lmc", "2"]);
        fabric
    };
    with_groups(start, &[&[0x101, 0x201, 0x301]], |wide| {
        let lid = |name| {
            wide.ours(&format!("ibaddr --json {name}")).json()["first_lid"].as_u64().unwrap()
        };
        let [a, b, two] = ["a", "b", "two"].map(lid);
        wide.same(
            View::Exact,
            &format!(
                "ibaddr; ibaddr -L {b}; ibaddr {b3}; ibroute -M {two}; ibroute -M -n -D 0,1
                ibtracert {a} {b}; ibtracert {a} {b3}; ibtracert {b3} {a1}; ibtracert -m 0xc001 {a} {b}
                smpdump -D 0,1,199,200 0x11",
                a1 = a + 1,
                b3 = b + 3
            ),
        );
        wide.same(View::AnyOrder, "dump_mfts");
        // Debian's tools take a port above 127 for a negative one, and leave its entries out.
        let last = format!("{:#06x} 200 : (path #4 out of 4: portguid 0x0000000000000201)", b + 3);
        for line in ["ibroute two", "dump_fts"] {
            wide.ours(line).assert_ok().assert_out(&[&last, "14 valid lids"]);
        }
    });
}

#[test]
fn tables_of_many_blocks_are_read_quickly_and_gently() {
    let tree = Fabric::without_sm(&topology::fat_tree(40));
    tree.start_sm(&["--lmc", "2"]);
    let shell = tree.virtual_clock();
    let theirs = shell.theirs("dump_fts");
    for loss in [0, 3] {
        let ours = shell.env("WIRE_LOSS", loss).ours("dump_fts");
        ours.assert_same(View::AnyOrder, &theirs);
        assert!(ours.wire.peak_smps <= 16 && ours.wire.overruns == 0, "{:?}", ours.wire);
    }
    assert_eq!(shell.ours("dump_lfts -n -o 2").assert_ok().wire.peak_smps, 2);
    shell.same(View::Exact, "ibroute -D 0,1; ibroute -a -D 0,1,40 63 129; ibroute -D 0,1 6 14");
    // Debian's tools leave out a last LID that is a multiple of 64.
    shell.ours("ibroute -n -a -D 0,1 60 64").assert_out(&["\n0x0040 "]);
}
