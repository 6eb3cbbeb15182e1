//! Every tool that takes a name, against one table of awkward names.

use ib_tests::fake::{Cable, Fake, Node};

/// Command lines in which `LID` or `GUID` stands for the node.
const TOOLS: [&str; 17] = [
    "smpquery ni LID",
    "smpquery -G nd GUID",
    "smpdump LID 0x11",
    "ibaddr LID",
    "ibportstate LID 1",
    "perfquery LID 1",
    "sminfo LID",
    "ibping -c 1 LID",
    "ibsysstat LID",
    "ibccquery CI LID",
    "vendstat -N LID",
    "ibtracert 1 LID",
    "ibroute -n LID",
    "saquery NR LID",
    "saquery NR LID/1",
    TAKE_A_HOST[0],
    TAKE_A_HOST[1],
];

/// The command lines in which a host's name selects all of that host's adapters.
const TAKE_A_HOST: [&str; 2] = ["iblinkinfo -S GUID", "ibqueryerrors --counters -G GUID"];

/// The descriptions of nodes 0, 1 and so on. Those that start with `MF0` are switches.
const DESCRIPTIONS: [&str; 12] = [
    "4036-gpu mlx5_0",
    "Gpu7.example.org HCA-1",
    "MF0;leaf-3:MQM8700/U1",
    "pair mlx5_0",
    "pair mlx5_1",
    "core",
    "core HCA-1",
    "köln mlx5_0",
    "namesake",
    "MT4123 ConnectX6   Mellanox Technologies",
    "beef",
    "010 mlx5_0",
];

/// Each name with the node that it means, or a part of the message that refuses it.
const NAMES: [(&str, Result<usize, &str>); 23] = [
    ("4036-gpu", Ok(0)),
    ("4036-GPU mlx5_0", Ok(0)),
    ("4036-gpu.example.org", Ok(0)),
    ("gpu7", Ok(1)),
    ("GPU7.example.org", Ok(1)),
    ("gpu7 hca-1", Ok(1)),
    ("leaf-3", Ok(2)),
    ("MF0;leaf-3:MQM8700/U1", Ok(2)),
    ("pair mlx5_1", Ok(4)),
    ("core", Ok(5)),
    ("köln", Ok(7)),
    ("k  ln mlx5_0", Ok(7)),
    ("MT4123 ConnectX6 Mellanox Technologies", Ok(9)),
    ("rack 1 top", Ok(9)),
    ("Rack 1 Top", Ok(9)),
    ("beef", Ok(10)),
    ("pair", Err("several nodes")),
    ("namesake", Err("0x000000000000dead")),
    ("NAMESAKE", Err("0x000000000000dead")),
    ("gpu", Err("no node")),
    ("gpu7.other.org", Err("no node")),
    ("mlx5_0", Err("no node")),
    ("010", Err("010")),
];

const KEYS: [&str; 12] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];

fn fabric() -> Fake {
    let mut nodes = vec![Node::adapter("me", 1).lid(1), Node::switch("hub", 16).lid(2)];
    let mut cables = vec![Cable::new(("me", 1), ("hub", 1))];
    for (number, (key, description)) in (0..).zip(KEYS.into_iter().zip(DESCRIPTIONS)) {
        let is_switch = description.starts_with("MF0");
        let node = if is_switch { Node::switch(key, 2) } else { Node::adapter(key, 1) };
        nodes.push(node.lid(20 + number).with(|node| node.description = description.into()));
        cables.push(Cable::new((key, 1), ("hub", 2 + number as u8)));
    }
    Fake::new(nodes, cables)
}

#[test]
fn every_tool_takes_a_name_for_the_same_node() {
    let (fake, map) = (fabric(), tempfile::NamedTempFile::new().unwrap());
    let mapped = fake.change(|network| network.node(KEYS[9]).guid);
    std::fs::write(
        &map,
        format!("GUID,Name,,\r\n{mapped:#x},rack 1 top,,\r\n0xdead,namesake,,\r\n"),
    )
    .unwrap();
    let run = |tool: &str, lid: &str, guid: &str| {
        let line = tool.replace("GUID", guid).replace("LID", lid);
        let run = fake.ours(&format!("{line} --node-name-map {}", map.path().display()));
        (run, fake.take_requests().pop().and_then(|request| request.node))
    };
    for (name, meant) in NAMES {
        let quoted = format!("'{name}'");
        for tool in TOOLS {
            let (by_name, last_asked) = run(tool, &quoted, &quoted);
            let number = match meant {
                Ok(number) => number,
                Err("several nodes") if TAKE_A_HOST.contains(&tool) => {
                    by_name.assert_ok().assert_out(&["pair mlx5_0", "pair mlx5_1"]);
                    continue;
                }
                Err(cause) => {
                    by_name.assert_refused(&[cause]);
                    continue;
                }
            };
            let guid = fake.change(|network| network.node(KEYS[number]).port_guid(1));
            let (by_number, asked) = run(tool, &(20 + number).to_string(), &format!("{guid:#x}"));
            assert_eq!(
                (by_name.status, &by_name.out),
                (by_number.status, &by_number.out),
                "{by_name}"
            );
            // These tools fail on a node without the right agent, so check instead that they asked
            // the right node.
            if ["sminfo", "ibping", "ibroute", "ibsysstat", "ibccquery", "vendstat"]
                .iter()
                .any(|name| tool.starts_with(name))
            {
                assert!(asked.is_some() && last_asked == asked, "{by_name}");
            } else {
                assert!(!by_name.assert_ok().out.is_empty(), "{by_name}");
            }
        }
        // `saquery -L` lists every node that a name matches.
        let (listed, _) = run("saquery -L LID", &quoted, "");
        match meant {
            Ok(number) => assert_eq!(listed.out, format!("{}\n", 20 + number), "{listed}"),
            Err("several nodes") => assert_eq!(listed.out, "23\n24\n"),
            Err(cause) => drop(listed.assert_refused(&[cause])),
        }
    }
}
