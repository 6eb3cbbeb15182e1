//! `smpquery` beside Debian's, and on what only the fake fabric has.

use ib_mad::smp::{NodeInfo, PKeyTable};
use ib_tests::fake::{Answer, Fake};
use ib_tests::{Fabric, View};
use serde_json::json;

#[test]
fn on_the_lab() {
    let lab = Fabric::lab();
    lab.write("names", "0x0002c90200001000 \"a name that is longer than the row of dots\"\n");
    lab.same(
        View::Exact,
        "smpquery ni 10; smpquery NodeInfo 0x5; smpquery nd 6; smpquery --node-name-map names ND 10
         smpquery pi 10 1; smpquery pi 10; smpquery pi 5; smpquery pi 3 2; smpquery pi 10 5
         smpquery -x pi 11 1; smpquery -K -y 7 portinfo 5 1; smpquery si 10; smpquery si 11 1
         smpquery pkeys 5; smpquery pkeys 10; smpquery pkeys 10 5; smpquery pkeys 3 2; smpquery gi 5
         smpquery gi 10; smpquery sl2vl 10 1; smpquery sl2vl 11; smpquery sl2vl 5 1; smpquery vlarb 5 1
         smpquery vlarb 10; smpquery vlarb 11; smpquery vlarb 11 2; smpquery mepi 10 1; smpquery mepi 2 1
         smpquery -D nd 0,1,7,3,1; smpquery -D sl2vl 0,1 2; smpquery -D ni 0; smpquery -D -L ni 5
         smpquery -G ni 0x0002c9030000d001; smpquery -s 1 -G pi 0x0002c90200001000 2",
    );
    lab.bare().same(View::Exact, "smpquery ni 10; smpquery sl2vl 10 1");

    for (line, text) in [
        ("foo 5", "\"foo\""),
        ("pi 10 13", "no port 13"),
        ("pkeys 5 2", "no port 2"),
        ("pi 10 010", "leading zero"),
        ("pi 10 1x", "bad port"),
        ("si 5", "not a switch"),
        ("pie 5 1", "does not support"),
        ("-c ni 10", "directed route"),
        ("-D ni 0,1,263", "263"),
        ("ni 99", "99"),
    ] {
        let run = lab.virtual_clock().ours(&format!("smpquery {line}"));
        run.assert_refused(&[text]).assert_status(255);
    }
    lab.ours("smpquery si 11 1").assert_ok().assert_err(&["\"1\" is one argument too many"]);
    lab.ours("smpquery pkeys 3 2").assert_err(&["table of port 1"]);

    let read = |line: &str| lab.ours(&format!("smpquery --json {line}")).assert_ok().json();
    assert_eq!(read("ni 10")["node_info"]["num_ports"], 12);
    assert_eq!(read("nd 6")["node_description"], "slow05 <b>&=1+1 100%s");
    assert_eq!(read("pi 10 1")["link"]["speed"], "FDR10");
    assert_eq!(read("pi 10 5")["port_info"]["link_speed_active"], json!(null));
    assert_eq!(read("si 10")["switch_info"]["enhanced_port0"], true);
    assert_eq!(read("pkeys 5")["p_keys"][0], 0xffff);
    assert_eq!(read("gi 5")["guids"][0], "0x0002c9030000d001");
    assert_eq!(read("sl2vl 10 1")["sl_to_vl"][12]["in_port"], 12);
    assert_eq!(read("vlarb 5 1")["low"][1], json!({ "vl": 1, "weight": 4 }));
    assert_eq!(read("mepi 10 1")["mlnx_ext_port_info"]["link_speed_active"], 1);
}

#[test]
fn a_combined_route() {
    let run = Fake::lab().ours("smpquery -c pi 12 0,3,1 1");
    let heading = "# Port info: Lid 12 DR path slid 1; dlid 65535; 0,3,1 port 1\n";
    run.assert_ok().assert_out(&[heading, "Lid:.............................5\n"]);
    assert!(run.requests.iter().all(|r| (r.lid, &*r.path) == (12, "0,3,1")));
}

#[test]
fn a_node_that_falls_silent_leaves_the_blocks_so_far() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.modifier() {
        _ if request.is::<NodeInfo>() => {
            network.answer(request).edit_as(|info: &mut NodeInfo| info.set_partition_cap(u16::MAX))
        }
        0..3 if request.is::<PKeyTable>() => request.reply(&[0x80; 64]),
        _ => Answer::none(),
    });
    let run = fake.ours("smpquery pkeys 5");
    run.assert_failed(&["PKeyTable(3)", "timed out"]);
    assert_eq!(run.out.lines().count(), 12);
    assert!(run.wire.ms < 60_000.0, "{run}");
}
