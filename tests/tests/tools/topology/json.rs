//! The JSON of nodes and ports.

use ib_tests::fake::Fake;
use serde_json::{Value, json};

use super::{GPU04, LEAF1, LEAF2};

fn node<'a>(document: &'a Value, guid: &str) -> &'a Value {
    let mut nodes = document["nodes"].as_array().unwrap().iter();
    nodes.find(|node| node["node_guid"] == guid).unwrap()
}

#[test]
fn a_node_has_its_ports_and_their_peers() {
    let lab = ib_tests::Fabric::lab();
    let document = lab.ours("ibnetdiscover --json").assert_ok().json();
    assert_eq!(document["origin"]["name"], "login01 mlx4_0");
    assert_eq!((&document["max_hops"], &document["errors"]), (&json!(4), &json!([])));
    let mut gpu04 = node(&document, GPU04).clone();
    let port = gpu04["ports"][0].take();
    let expected = json!({
        "node_guid": GPU04, "name": "gpu04 mlx5_0", "description": "gpu04 mlx5_0",
        "lid": 5, "num_ports": 1, "system_image_guid": GPU04, "vendor_id": 0x2c9,
        "device_id": 0x101b, "node_kind": "adapter", "ports": [null],
    });
    assert_eq!(gpu04, expected);
    let expected = json!({
        "port": 1, "external_port": null, "port_guid": "0x0002c9030000d001", "lid": 5, "lmc": 0,
        "state": "Active", "physical_state": "LinkUp", "width": 4, "speed": "HDR",
        "rate_gbps": 200.0, "could_be_width": 12, "could_be_speed": null,
        "peer": {
            "node_guid": LEAF2, "name": "leaf2", "port": 1, "port_guid": LEAF2,
            "lid": 11, "node_kind": "switch",
        },
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&port[key], value, "{key}");
    }
    let leaf1 = &node(&document, LEAF1)["ports"];
    assert_eq!([&leaf1[0]["speed"], &leaf1[1]["speed"]], ["FDR10", "QDR"]);
    assert_eq!(lab.ours("iblinkinfo --json").json()["nodes"], document["nodes"]);
}

#[test]
fn options_filter_it_and_a_down_port_has_only_states() {
    let fake = Fake::lab();
    let count = |line| fake.ours(line).json()["nodes"].as_array().unwrap().len();
    let lines = ["ibnodes --json", "ibnetdiscover -S --json", "iblinkinfo --cas-only --json"];
    assert_eq!(lines.map(count), [8, 3, 5]);

    let down = fake.ours("iblinkinfo -d -S leaf1 --json").json();
    let ports = node(&down, LEAF1)["ports"].as_array().unwrap();
    assert_eq!((ports.len(), &ports[0]["state"]), (7, &json!("Down")));
    for key in ["width", "speed", "rate_gbps", "peer", "hoq_life"] {
        assert_eq!(ports[0].get(key), Some(&Value::Null), "{key}");
    }

    fake.change(|network| network.node("gpu04").silent = true);
    let errors = fake.ours("ibhosts --json").assert_ok().json()["errors"].take();
    assert_eq!((&errors[0]["node_guid"], &errors[0]["port"]), (&json!(LEAF2), &json!(1)));
}
