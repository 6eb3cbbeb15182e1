//! The lists of nodes from saved text, and all listings from a snapshot.

use ib_tests::{Fabric, View, topology};

use super::{LISTINGS, TOPOLOGIES, with};

#[test]
fn a_saved_topology_is_listed_however_it_was_saved() {
    let lab = Fabric::lab();
    let tools = ["ibhosts", "ibswitches", "ibrouters", "ibnodes"];
    for options in ["", "-g -f -m -s"] {
        lab.write("saved", lab.theirs(&format!("ibnetdiscover {options}")).out);
        lab.same(View::Exact, &with(&tools, "saved"));
    }
    let (text, reference) = (lab.read("saved"), lab.theirs("ibnodes saved"));
    let windows = format!("\u{feff}Hall 2\n{text}").replace('\n', "\r\n");
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), wide] {
        lab.write("my copy", bytes);
        let run = lab.ours("ibnodes 'my copy'");
        run.assert_same(View::Exact, &reference);
        assert_eq!((run.wire.mads, &*run.err), (0, ""));
    }
    let (saved, live) = (lab.ours("ibrouters saved --json"), lab.ours("ibrouters --json"));
    assert_eq!(saved.json(), live.assert_out(&["router06"]).json());

    lab.write("ibsim", topology::LAB);
    let switch = "Switch\t: 0x0002c90200003000 ports 8 \"spine1\" enhanced port 0 lid 12 lmc 0\n";
    lab.ours("ibswitches ibsim").assert_out(&[switch]);
    lab.write("hostile", text.replace("gpu04", "\x1b[2J"));
    lab.ours("ibhosts hostile").assert_out(&["\" [2J mlx5_0\""]);
}

#[test]
fn a_file_that_is_no_whole_topology_is_not_passed_off_as_one() {
    let lab = Fabric::lab();
    let text = lab.theirs("ibnetdiscover").out;
    lab.write("cut", &text[..text.rfind("\nvendid").unwrap()]);
    lab.ours("ibhosts cut").assert_ok().assert_err(&["cut short", "router06"]);
    lab.ours("ibhosts cut --strict").assert_status(255).assert_out(&["gpu04"]);

    lab.write("ports", lab.theirs("ibnetdiscover -p").out);
    lab.write("links", lab.theirs("iblinkinfo").out);
    lab.write("empty", "");
    for (file, cause) in [
        ("ports", "without --ports"),
        ("links", "not the output of ibnetdiscover"),
        ("empty", "not the output of ibnetdiscover"),
        ("missing", "No such file"),
    ] {
        let run = lab.ours(&format!("ibswitches {file}"));
        run.assert_refused(&[file, cause]).assert_status(1);
    }
}

#[test]
fn a_snapshot_stands_for_the_fabric() {
    let lab = Fabric::lab();
    lab.ours("ibfabric snapshot snap").assert_ok();
    let others = ["ibnodes", "iblinkinfo -D 0,1,7", "iblinkinfo -S gpu04"];
    for line in [&TOPOLOGIES[..], &LISTINGS[..2], &LISTINGS[6..9], &others].concat() {
        let run = lab.ours(&format!("{line} --from snap"));
        assert_eq!(run.assert_same(View::Exact, &lab.ours(line)).wire.mads, 0);
    }
    lab.ours("iblinkinfo --load-cache snap").assert_refused(&["--from"]);
    lab.console(r#"Unlink "gpu04"[1]"#);
    let diff = lab.ours("ibnetdiscover --diff snap");
    diff.assert_out(&["< Ca\t1 \"H-0002c9030000d000\""]);
}
