//! `ibportstate` beside Debian's on ibsim, and on the fake fabric for links that really go down.

mod changes;
mod guards;
mod ways;

use ib_tests::{Fabric, Run, View, topology};
use serde_json::json;

#[test]
fn queries() {
    let lab = Fabric::lab();
    lab.write("plain.conf", "MLX_EPI=false\n");
    lab.same(
        View::Exact,
        "ibportstate 5 1; ibportstate 5 0; ibportstate 3 2; ibportstate -K 10 0; ibportstate 10 5
         ibportstate -D 0 1; ibportstate -D 0,1 1 query; ibportstate -D 0,1 2; ibportstate -D 0,1,7 3
         ibportstate -D 0,1,7 4; ibportstate -G 0x0002c9030000d001 1; ibportstate 2 1 on
         ibportstate -z plain.conf -D 0,1 1",
    );
    lab.bare().same(View::Exact, "ibportstate 5 1");
    lab.ours("ibportstate 10 5").assert_err(&["C14-24.2.1", "LinkState and PhysLinkState"]);

    // ibsim drops the combined route that the C tool needs here.
    let by_lid = lab.virtual_clock().ours("ibportstate 10 2");
    by_lid.assert_ok().assert_out(&["Peer PortInfo:", "Lid:.............................2\n"]);

    let document = lab.ours("ibportstate --json -D 0,1 1").assert_ok().json();
    assert_eq!(document["link"], json!({ "width": 4, "speed": "FDR10", "rate_gbps": 40.0 }));
    assert_eq!(document["peer"]["node_guid"], "0x0002c9030000a000");
    assert_eq!(lab.ours("ibportstate --json 10 5").json()["link"]["speed"], json!(null));
}

#[test]
fn bad_input_sends_no_set() {
    let lab = Fabric::lab();
    for (line, text) in [
        ("10 010 disable", "leading zero"),
        ("010 2 disable", "leading zero"),
        ("10 abc disable", "bad port"),
        ("10 2/3 disable", "bad port"),
        ("10 13 disable", "no port 13"),
        ("-D 0,1,263 1 disable", "263"),
        ("10 2 speed junk", "speed"),
        ("10 2 speed", "needs a value"),
        ("10 2 speed 16", "0 to 15"),
        ("10 2 width 32", "0 to 31"),
        ("10 2 espeed 64", "63"),
        ("10 2 mtu 0", "1 to 5"),
        ("10 2 vls 6", "1 to 5"),
        ("5 1 lid 0xc000", "0xbfff"),
        ("5 1 lmc 8", "0 to 7"),
        ("5 1 mkeyprot 4", "0 to 3"),
        ("10 2 reset disable", "cannot be combined"),
        ("10 2 query speed 1", "query"),
        ("10 2 disable now", "\"now\""),
        ("--wait 10 2 disable", "--wait"),
        ("--force 10 2 mkey 1", "port 0"),
        ("--force 2 1 fdr10 1", "Mellanox"),
        ("10 3 espeed 32", "does not support"),
        ("10 5 speed 1", "C14-24.2.1"),
        ("10 5 enable width 1", "--force"),
        ("10 5 arm", "Init or beyond"),
        ("--dry-run 10 5 speed 1", "Down"),
        ("10 1 disable", "only way"),
        ("-D 0,1,7,3 7 off", "only way"),
    ] {
        lab.ours(&format!("ibportstate {line}")).assert_refused(&[text]).assert_status(255);
    }
    let run = lab.ours("ibportstate --dry-run 10 2 speed 1 reset");
    run.assert_ok().assert_no_set().assert_out(&["LinkSpeedEnabled = 2.5 Gbps; reset"]);
}

/// Our tool and Debian's make the same changes, each on its own fabric. No subnet manager runs, so
/// nothing else changes the ports.
#[test]
fn changes_send_and_print_what_the_c_tool_does() {
    let [ours, theirs] = [(); 2].map(|()| Fabric::without_sm(topology::LAB));
    let sets = |run: &Run| {
        let sets = run.requests.iter().filter(|request| request.is_set());
        sets.map(|r| (r.attribute, r.modifier, r.path.clone(), r.data.clone())).collect::<Vec<_>>()
    };
    for line in [
        "0,1 2 speed 1",
        "0,1 2 speed 7 width 2",
        "0,1 3 espeed 1",
        "0,1 3 espeed 3 speed 0",
        "0,1 2 vls 2",
        "0,1 1 fdr10 0",
        "0,1 1 fdr10 1",
        "0 1 lid 77 smlid 78 lmc 1",
        "0,1 0 lid 90",
        "0,1 2 arm",
        "0,1,2 1 arm",
        "0,1 2 active",
        "0,1 2 down",
        "0,1 2 disable",
        "0,1 2 on",
        "0,1 2 on",
        "0,1 5 off",
        "0,1 5 enable",
        "0,1 3 width 1 reset",
    ] {
        let line = format!("ibportstate -D {line}");
        let (run, reference) = (ours.ours(&line), theirs.theirs(&line));
        run.assert_same(View::Exact, &reference);
        assert_eq!(sets(&run), sets(&reference), "{line}");
    }
    for line in ["0,1 7 mtu 1", "0,1 7 espeed 30", "--force 0,1 6 speed 3"] {
        let run = ours.ours(&format!("ibportstate -D {line}"));
        assert_eq!(run.assert_failed(&["did not hold"]).wire.sets, 1);
    }
}
