use super::*;

const PLAIN: &str = "#
# Topology file: generated on Tue Feb 23 14:02:06 2021
#

vendid=0x2c9
devid=0xd2f0
sysimgguid=0x2c90200001003
switchguid=0x2c90200001000(2c90200001000)
Switch\t12 \"S-0002c90200001000\"\t\t# \"leaf1\" enhanced port 0 lid 10 lmc 0
[1]\t\"H-0002c9030000a000\"[2](2c9030000a002) \t\t# \"a \"b\" # lid 9 1xSDR\" lid 1 4xFDR10
[10]\t\"S-0002c90200001000\"[11]\t\t# \"leaf1\" lid 10 2xHDR
[11]\t\"S-0002c90200001000\"[10]\t\t# \"leaf1\" lid 10 2xHDR

vendid=0x2c9
devid=0x1003
caguid=0x2c9030000a000
Ca\t2 \"H-0002c9030000a000\"\t\t# \"a \"b\" # lid 9 1xSDR\"
[2](2c9030000a002) \t\"S-0002c90200001000\"[1]\t\t# lid 1 lmc 0 \"leaf1\" lid 10 4xFDR10
";

const PORTS: &str = "\
CA     1  2 0x0002c9030000a002 4x FDR10 - SW    10  1 0x0002c90200001000 ( 'a \"b\" # lid 9 1xSDR' - 'leaf1' )
SW    10 12 0x0002c90200001000 4x SDR                                    'leaf1'
SW    10 11 0x0002c90200001000 2x HDR - SW    10 10 0x0002c90200001000 ( 'leaf1' - 'leaf1' )
";

/// The cables as sorted lines of names, ports and rates.
fn cables(text: &str) -> Vec<String> {
    let Topology { nodes, cables } = read(text).unwrap();
    let show = |cable: &ListedCable| {
        let mut ends = (cable.ends).map(|end| format!("{}[{}]", nodes[end.node].name(), end.port));
        ends.sort();
        let rate = cable.width.zip(cable.speed);
        let rate = rate.map(|(width, speed)| format!(" {width}{speed}"));
        ends.join(" ") + &rate.unwrap_or_default()
    };
    let mut lines: Vec<String> = cables.iter().map(show).collect();
    lines.sort();
    lines
}

const CABLES: [&str; 2] =
    ["a \"b\" # lid 9 1xSDR[2] leaf1[1] 4xFDR10", "leaf1[10] leaf1[11] 2xHDR"];

#[test]
fn records_give_their_values() {
    let Topology { nodes, cables } = read(PLAIN).unwrap();
    let records: Vec<&Record> = nodes.iter().flat_map(|node| &node.record).collect();
    assert_eq!(nodes[0].node_type, Some(NodeType::SWITCH));
    assert_eq!(nodes[1].guid, Some(Guid(0x2c9030000a000)));
    assert_eq!((records[0].line, records[0].num_ports), (9, 12));
    assert_eq!([records[0].lid, records[1].lid], [10, 1].map(|lid| Some(Lid(lid))));
    assert_eq!(records[0].system_image_guid, Some(Guid(0x2c90200001003)));
    assert_eq!((records[1].system_image_guid, records[1].device_id), (None, Some(0x1003)));
    assert_eq!(cables[0].ends.map(|end| end.guid), [None, Some(Guid(0x2c9030000a002))]);
}

#[test]
fn every_form_and_way_of_saving_gives_the_same_cables() {
    let noise = "Switches of hall 2\n[root@a ~]# ibnetdiscover\nibwarn: [7] x=1\nChassis 1\n";
    for text in [
        PLAIN.to_owned(),
        PORTS.to_owned(),
        format!("\u{feff}{}", PORTS.replace('\n', "\r\n")),
        format!("{noise}{PLAIN}{noise}"),
        PLAIN.replace('\n', "\r"),
        PLAIN.replace('\n', " \n\n  ").replace('\t', " "),
        PLAIN.replace("Switch", "SWITCH").replace("Ca\t2 \"H-0002c", "hca 2 \"h-0002C"),
        PLAIN.replace("[1]", "[1][ext 4]"),
        PLAIN.replace("HDR", "HDR s=1 w=16 v=4"),
    ] {
        assert_eq!(cables(&text), CABLES, "{text}");
    }
}

#[test]
fn ibsim_files_and_early_versions_are_read() {
    let ibsim = "Switch 8 \"one\"\n[1] \"two\" [2] w=12\n\ncaguid=0x10\nHca 2 \"two\"\ndo Verbose";
    assert_eq!(cables(ibsim), ["one[1] two[2]"]);
    let guids: Vec<_> = read(ibsim).unwrap().nodes.iter().map(|n| n.guid).collect();
    assert_eq!(guids, [None, Some(Guid(0x10))]);
    let early = "Switch 24 \"S-0008f10400410015\" # SW-6IB4 Voltaire port 0 lid 3
        [6] \"H-0008f10403960984\"[1]";
    assert_eq!(cables(early), ["H-0008f10403960984[1] SW-6IB4 Voltaire[6]"]);
}

#[test]
fn what_is_broken_or_ambiguous_is_named() {
    for (text, cause) in [
        (String::new(), "no Switch"),
        ("device,port,device,port\na,1,b,2".into(), "no Switch"),
        (PLAIN.repeat(2), "lines 9 and 27"),
        (PLAIN.replace("[11]\t\t", "[12]\t\t"), "lines 11 and 12"),
        (PLAIN.replace("[11]\t\t", "[13]\t\t"), "line 11: a port number"),
        (PLAIN.replace("[11]\t\t", "[10]\t\t"), "line 11: a port is"),
        (PLAIN.replace("[11]\t\t", "[300]"), "line 11: a cable needs"),
        (PLAIN.replace("Ca\t2", "Ca\t256"), "line 17: a node needs"),
        (PLAIN.replace("0x1003", "0x10030"), "line 15: the value"),
        (PLAIN.replace("[10]\t\"", "< [10]\t\""), "--diff"),
        (PORTS[..60].into(), "line 1: a row"),
        ("[1] \"a\"[1]".into(), "before the first node"),
        ("Ca\t : 0x1 ports 1 devid 0x1".into(), "list of nodes"),
        ("include more.net".into(), "include"),
    ] {
        let message = read(&text).unwrap_err().to_string();
        assert!(message.contains(cause), "{message} lacks {cause}");
    }
    assert_eq!(read_nodes(&PLAIN.repeat(2)).unwrap().len(), 4);
}

#[test]
fn no_text_causes_a_panic_or_a_cable_to_nowhere() {
    let (mut rng, mut sound) = (fastrand::Rng::with_seed(7), 0);
    let odd: Vec<char> = "[]()\"'#=-x0 \n\ré\u{a0}".chars().collect();
    for _ in 0..2000 {
        let mut text: Vec<char> = [PLAIN, PORTS][rng.usize(..2)].chars().collect();
        for _ in 0..rng.usize(1..6) {
            let (at, new) = (rng.usize(..text.len()), odd[rng.usize(..odd.len())]);
            let end = text.len().min(at + rng.usize(..4));
            text.splice(at..end, [new]);
        }
        if let Ok(Topology { nodes, cables }) = read(&String::from_iter(text)) {
            let mut ends = cables.iter().flat_map(|cable| cable.ends);
            assert!(ends.all(|end| end.node < nodes.len() && end.port > 0));
            sound += 1;
        }
    }
    assert!(sound > 200, "{sound}");
}
