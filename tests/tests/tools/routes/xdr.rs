//! The tools of the general services, and `ibcacheedit`, where adapters have planes.

use std::collections::HashMap;

use ib_tests::fake::{Answer, Fake, reroute};
use serde_json::Value;

/// The vendor class, congestion control and ibsysstat.
const CLASSES: [u8; 3] = [0x0a, 0x21, 0x33];
const CHIP: &str = "'MF0;leaf1:Q3400_RA/U3'";

/// Both kinds of XDR fabric. They lose LID-routed SMPs, and their agents keep what they are given.
fn fabrics() -> [Fake; 2] {
    [true, false].map(|planes_share_guid| {
        let (fake, mut stored) = (Fake::xdr(planes_share_guid), HashMap::new());
        fake.hook(move |request, network| match request.class() {
            class if CLASSES.contains(&class) => {
                let place = (request.node.clone(), class, request.attribute());
                if request.is_set() {
                    stored.insert(place.clone(), request.data().to_vec());
                }
                request.reply(stored.get(&place).map_or(&[0; 192], Vec::as_slice))
            }
            _ if request.is_smp() && request.lid != 0xffff => Answer::none(),
            _ => network.answer(request),
        });
        fake
    })
}

/// Asserts that a command succeeds, and asks the agents of this node alone.
#[track_caller]
fn assert_reaches(fake: &Fake, line: &str, node: &str) {
    fake.take_requests();
    fake.ours(line).assert_ok();
    let mut requests = fake.take_requests();
    requests.retain(|request| !request.is_smp() && request.class() != 3);
    let nodes = Vec::from_iter(requests.iter().map(|request| request.node.as_deref()));
    assert!(!nodes.is_empty() && nodes.iter().all(|&to| to == Some(node)), "{line}: {nodes:?}");
}

#[test]
fn an_adapter_is_reached_by_name_at_whichever_plane_its_lid_leads_to() {
    for fake in fabrics() {
        let lid = fake.change(|network| network.port(("gpu5", 1)).lid);
        // Port 2 leads to the adapter, and port 11 to the next chip.
        for port in [2, 11] {
            reroute(&fake, "leaf1/1", lid.into(), port);
            for line in [
                "vendstat -N gpu5",
                "vendstat -c 2,8 gpu5 3",
                "ibccquery CI gpu5",
                "ibccconfig CS gpu5 0 1 1 1 1 1",
                "ibsysstat gpu5 host",
                "perfquery -R gpu5 1",
            ] {
                assert_reaches(&fake, line, "gpu5");
            }
        }
    }
}

#[test]
fn a_switch_of_several_chips_needs_the_name_of_one() {
    for fake in fabrics() {
        for line in ["vendstat -W 4,1 %", "ibccquery SP % 9", "ibccconfig SP % 9 1 0 8 0 1"] {
            assert_reaches(&fake, &line.replace('%', CHIP), "leaf1/3");
            fake.ours(&line.replace('%', "leaf1")).assert_refused(&["several", "U1", "U4"]);
        }
    }
}

#[test]
fn a_replaced_adapter_keeps_all_its_planes_in_a_cache() {
    for (fake, edited_planes) in fabrics().into_iter().zip([4, 1]) {
        let folder = tempfile::tempdir().unwrap();
        let [old, new] = ["old", "new"].map(|name| folder.path().join(name).display().to_string());
        assert_eq!(fake.ours(&format!("ibnetdiscover --cache {old}")).assert_ok().err, "");
        let adapter = |source: &str| -> Value {
            let run = fake.ours(&format!("iblinkinfo -S gpu5 --json {source}"));
            run.assert_ok().json()["nodes"][0].take()
        };
        let mut expected = adapter("");
        let [node, port] = [&expected["node_guid"], &expected["ports"][0]["port_guid"]];
        let edits = format!("--caguid {node}:0x70 --portguid 0x70:{port}:0x71");
        fake.ours(&format!("ibcacheedit {edits} {old} {new}")).assert_ok();

        expected["node_guid"] = "0x0000000000000070".into();
        for plane in 0..edited_planes {
            expected["ports"][plane]["port_guid"] = "0x0000000000000071".into();
        }
        assert_eq!(expected["ports"][3]["speed"], "XDR");
        assert_eq!(adapter(&format!("--load-cache {new}")), expected);
    }
}
