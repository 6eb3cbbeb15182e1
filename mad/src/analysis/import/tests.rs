use super::*;
use crate::analysis::health::{Checks, PlannedCable, check};
use crate::wire::link::{Speed, Width};

const HEAD: &str = "Switch,Port,Peer,Peer port";

const TEXT: &str = r#"# Initiated from node 0000000000000200 port 0000000000000201
vendid=0x2c9
devid=0xd2f2
Switch	65 "S-0000000000000100"		# "MF0;leaf1:MQM9700/U1" enhanced port 0 lid 3 lmc 0
[34]	"H-0000000000000200"[1](201) 		# "gpu1 mlx5_0" lid 4 2xNDR

Ca	1 "H-0000000000000200"		# "gpu1 mlx5_0"
[1](201) 	"S-0000000000000100"[34]		# lid 4 lmc 1 "MF0;leaf1:MQM9700/U1" lid 3 2xNDR
"#;

const LIST: &str = "{ CA-SM Ports:01 SystemGUID:0000000000000200 NodeGUID:0000000000000200 \
    PortGUID:0000000000000201 VenID:0002C9 DevID:1021 Rev:00000000 {gpu1 {a} b} LID:0004 PN:01 } \
    { SW Ports:41 SystemGUID:0000000000000100 NodeGUID:0000000000000100 PortGUID:0000000000000100 \
    VenID:000002C9 DevID:D2F20000 Rev:000000A0 {leaf1} LID:0003 PN:22 } PHY=2x LOG=ACT SPD=100\n";

fn read(text: &str) -> Plan {
    plan(text.as_bytes(), None).unwrap()
}

fn unread(text: &str) -> Vec<usize> {
    read(text).unread().map(|(line, _)| line).collect()
}

fn ends(cable: &PlannedCable) -> [(&str, Option<u8>); 2] {
    cable.ends.each_ref().map(|end| (end.name.as_str(), end.port))
}

fn saved(text: &str) -> Snapshot {
    snapshot(text.as_bytes(), SystemTime::UNIX_EPOCH).unwrap()
}

/// The rules of the findings, and the lines that are unchecked, of a plan for [`TEXT`].
fn verdict(table: &str) -> Vec<String> {
    let plan = read(table);
    let diagnosis = check(&saved(TEXT), &Checks { plan: Some(&plan), ..Checks::default() });
    let lines = diagnosis.unchecked.into_iter().map(|part| part.what);
    let rules = diagnosis.findings.iter().map(|finding| finding.rule.to_owned());
    rules.chain(lines.filter(|what| what.ends_with("of the plan"))).collect()
}

#[test]
fn each_format_is_known_by_its_content() {
    for (bytes, format) in [
        (&br#"{"format":"ibfabric-snapshot","version":1}"#[..], Some(Format::Snapshot)),
        (b"\x2b\x83\xe7\x8f\x01", Some(Format::Cache)),
        (b"<!DOCTYPE html><html><title>Fabric report: ", Some(Format::Report)),
        (b"\xa1\xb2\xc3\xd4", Some(Format::Capture)),
        (b"PK\x03\x04", Some(Format::Workbook)),
        (b"# ibdiagnet\r\nSTART_NODES\r\n", Some(Format::Database)),
        (b"MQM8700 leaf1\n  P1 -> HCA_1 gpu1 U1/P1", Some(Format::Design)),
        ("\u{feff}severity,touch,what".as_bytes(), Some(Format::WorkList)),
        (LIST.as_bytes(), Some(Format::SubnetList)),
        (TEXT.as_bytes(), Some(Format::Topology)),
        (b"Switch 1 uplinks\na,1,b,2", Some(Format::Table)),
        (b"<!DOCTYPE html><title>Other", None),
        (b"", None),
    ] {
        assert_eq!(Format::of(bytes), format);
    }
}

#[test]
fn a_row_that_is_not_understood_is_named_with_its_line() {
    for row in [
        "leaf1;9;gpu9;1",
        "#N/A,9,gpu9,1",
        "leaf1,9,#REF!,",
        ",9,gpu9,1",
        "leaf1,9",
        "leaf1,256,gpu9,1",
        "leaf1,Port 9a,gpu9,Port 1",
        "leaf1,9,2.48E+15,1",
        "leaf1,9,gpu\u{fffd},1",
        "leaf1,8,gpu8,1,\"new\nleaf1,9,gpu9,1",
    ] {
        for end in ["\n", "\r\n", "\r"] {
            let text = format!("Hall 2\n\n{HEAD}\nleaf1,1,gpu1,1\n\n{row}\n").replace('\n', end);
            assert_eq!(unread(&text), [6], "{text:?}");
        }
    }
}

#[test]
fn titles_comments_and_unused_ports_are_no_cables() {
    let rows = "leaf1,1,gpu1,1,\"two\nlines\"\nRack 7\n# a,1,b,2\n#leaf1,2,gpu2,1\nleaf1,3,unused,\n\
                leaf1,4,-,-\n---,---,---,---\nPeer port,Peer,Port,Switch\n1,gpu5,5,leaf1\nTotal,2,,";
    let plan = read(&format!("{HEAD}\n{rows}"));
    assert_eq!((plan.count(), plan.unread().count()), (2, 0));
    assert_eq!(ends(&plan.cables()[1]), [("gpu5", Some(1)), ("leaf1", Some(5))]);
}

#[test]
fn a_cell_of_several_lines_reads_the_same_with_any_line_end() {
    let text = format!("{HEAD}\nleaf1,1,\"gpu1\nmlx5_0\",1,\"a\nb\"\nleaf1,\"c\nd\",gpu2,1\n");
    for end in ["\r\n", "\r"] {
        assert_eq!(read(&text.replace('\n', end)), read(&text));
    }
}

#[test]
fn the_headings_of_other_programs_are_known() {
    for table in [
        "rack #,#Fields:StartDevice,StartPort,StartDeviceLocation,EndDevice,EndPort\n\
         ,leaf1,Port 7,,gpu1,gpu1 mlx5_2",
        "ID,Termination A,Termination B,Device A,Device B,Rack A\n#1,7,mlx5_2,leaf1,gpu1,R1",
        "side_a_device,side_a_type,side_a_name,side_b_device,side_b_type,side_b_name\n\
         leaf1,dcim.interface,7,gpu1,dcim.interface,mlx5_2",
        "Switch,Switch port,Host,HCA,Host port\nleaf1,7,gpu1,mlx5_2,",
        "Switch,Host,Host port,Switch port\nleaf1,gpu1,mlx5_2,7",
        "Hall,B2,Row,3\nSwitch,Port,Host,HCA\nleaf1,7,gpu1,mlx5_2",
        "ID,STARTDEVICE,STARTPORT,ENDDEVICE,ENDPORT,Report\n1,leaf1,7,gpu1,gpu1\u{a0}mlx5_2",
    ] {
        assert_eq!(ends(&read(table).cables()[0]), [("leaf1", Some(7)), ("gpu1 mlx5_2", None)]);
    }
}

#[test]
fn columns_can_be_named() {
    let table =
        "Liste\nNr;Karte;Buchse;Knoten;Buchse;Verteiler;Tempo;Rate\n4;mlx5_2;1;gpu1;7;leaf1;400;x";
    for names in ["knoten,Karte+Buchse,Verteiler,Buchse,Tempo", "4,2+3,6,5,7"] {
        let plan = plan(table.as_bytes(), Some(&names.parse().unwrap())).unwrap();
        let cable = &plan.cables()[0];
        assert_eq!(ends(cable), [("gpu1 mlx5_2", Some(1)), ("leaf1", Some(7))]);
        assert_eq!(cable.mbps, Some(400_000));
        assert_eq!(cable.row.as_ref().unwrap().to_string(), "line 3, Nr: 4, Rate: x");
    }
}

#[test]
fn rates_are_read_in_each_spelling() {
    for (cell, least) in [
        ("4X HDR", (Some(Width::X4), Some(Speed::Hdr), None)),
        ("FDR10", (None, Some(Speed::Fdr10), None)),
        ("HDR100", (None, Some(Speed::Hdr), Some(100_000))),
        ("400G", (None, None, Some(400_000))),
        ("56 Gb/s", (None, None, Some(56_000))),
        ("400\u{a0}000", (None, None, Some(400_000))),
        ("200000", (None, None, Some(200_000))),
        ("4", (Some(Width::X4), None, None)),
    ] {
        let plan = read(&format!("{HEAD},Rate\na,1,b,1,{cell}"));
        let cable = &plan.cables()[0];
        assert_eq!((cable.width, cable.speed, cable.mbps), least);
    }
    assert_eq!(unread(&format!("{HEAD},Rate\na,1,b,1,fast")), [2]);
}

#[test]
fn a_requirement_is_checked_or_reported() {
    for (rows, expected) in [
        ("leaf1,1/17/2,gpu1,ib0,NDR200", &[][..]),
        ("leaf1,sw17p2,gpu1,mlx5_0", &[]),
        ("leaf1,swA17p2,gpu1,1", &["line 1 of the plan"]),
        ("MQM9700 leaf1 CFG: a=b\n P34 -2x-100G-> HCA_1 gpu1 mlx5_0/P1 # new", &[]),
        ("HCA_1 gpu1\r\n U1/P1 -> MQM9700 leaf1 U1/P34\r\n", &[]),
        ("MQM9700 leaf1\n P34 -2x-200G-> HCA_1 gpu1 P1", &["link-slow"]),
        ("MQM9700 leaf1\n P33 -> HCA_1 gpu1 P1", &["cable-moved"]),
        ("MQM9700 leaf1\n P34 -> HCA_1 gpu1 P1\n P9 -> gpu9 P1", &["line 3 of the plan"]),
        (
            "MQM9700 leaf1\n P34 -> HCA_1 gpu1 P1\n P9 -4x-fast-> HCA_1 gpu9 P1",
            &["line 3 of the plan"],
        ),
        ("leaf1,34,gpu1,1,8,R7,12,R8,14", &[]),
        ("leaf1,17/1,gpu1,1", &["cable-moved"]),
        ("Von,Buchse,Nach,Buchse,Speed\nleaf1,34,gpu1,1,400", &["link-slow"]),
        ("leaf1,34,gpu1,1/2", &["line 1 of the plan"]),
        (
            "Node,Port,Host,Port,Peer,Port\nleaf1,34,gpu1,1\nleaf1,9,,,spine,1",
            &["line 3 of the plan"],
        ),
        ("leaf1,34,gpu1,1,400G", &["link-slow"]),
        ("leaf1,34,gpu1,1\ngpu1,mlx5_0,leaf1,34,4x", &["lanes-lost"]),
        ("leaf1,1/17/2/1,gpu1,1", &["line 1 of the plan"]),
        ("leaf1,34,gpu1,1,,leaf1,9,gpu9,1", &["line 1 of the plan"]),
        ("leaf1,34,gpu1,1\nleaf1 9 gpu9 1", &["line 2 of the plan"]),
        ("Node,Port,Node,Port,Cable\nleaf1,34,gpu1,1,NDR", &[]),
        ("Node,Port,Node,Port,Cable\nleaf1,34,gpu1,1,XDR", &["line 2 of the plan"]),
        ("Node,Port,Node,Port,Card\nleaf1,34,gpu1,1,mlx5_1", &["line 2 of the plan"]),
    ] {
        assert_eq!(verdict(rows), expected, "{rows}");
    }
}

#[test]
fn saved_text_is_a_snapshot_that_admits_what_it_lacks() {
    for text in [TEXT, &TEXT.replace('\t', ""), LIST] {
        let snapshot = saved(text);
        let host = snapshot.fabric.origin();
        let switch = host.peer().unwrap();
        assert_eq!((host.guid().0, host.lid().unwrap().0), (0x201, 4));
        assert_eq!((switch.number(), switch.node().info().device_id()), (34, 0xd2f2));
        assert_eq!((switch.width(), switch.speed()), (Some(Width::X2), Some(Speed::Ndr)));
        let diagnosis = check(&snapshot, &Checks::default());
        assert_eq!(diagnosis.findings, []);
        assert_eq!(diagnosis.checked, ["links", "planes", "addresses", "shape"]);
        let unchecked: Vec<_> = diagnosis.unchecked.iter().map(|part| part.what.as_str()).collect();
        let unread = "ports or nodes that could not be read";
        assert_eq!(
            unchecked,
            ["the subnet managers", "the ports' settings", "the counters", unread]
        );
    }
    assert_eq!(saved(TEXT).fabric.origin().lmc(), Some(1));
}

#[test]
fn a_list_of_links_that_cannot_be_true_is_refused() {
    for (text, cause) in [
        (LIST[..LIST.len() - 30].to_owned(), "line 1: a link"),
        (LIST.replace("PN:22", "PN:42"), "line 1: a port number"),
        (LIST.to_owned() + &LIST.replace("PN:22", "PN:23"), "lines 1 and 2"),
    ] {
        let message = plan(text.as_bytes(), None).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert_eq!(read(&LIST.repeat(2)).cables().len(), 1);
}

#[test]
fn a_table_must_begin_near_the_start() {
    let with_titles =
        |count| format!("{}{HEAD}\na,1,b,1", ("x".repeat(99_999) + "\n").repeat(count));
    assert_eq!(read(&with_titles(1)).count(), 1);
    assert!(matches!(plan(with_titles(11).as_bytes(), None), Err(Error::Unfit(_))));
}

#[test]
fn endless_junk_is_refused_without_being_read() {
    assert!(matches!(plan(std::io::repeat(0), None), Err(Error::Unfit(_))));
    let text = format!("{HEAD}\na,1,b,1\n{}", "a,b\n".repeat(10_002));
    assert!(matches!(plan(text.as_bytes(), None), Err(Error::Line(3, _))));
}

#[test]
fn an_endless_row_is_refused() {
    let text = format!("{HEAD}\na,1,b,1\n{}", ",".repeat(2 << 20));
    assert!(matches!(plan(text.as_bytes(), None), Err(Error::Line(3, _))));
}

#[test]
fn a_label_of_ibdiagnet_is_no_guid() {
    for label in ["(34)", "(1/17/2)"] {
        let text = TEXT.replace("[34]", &format!("[34]{label}"));
        let topology = text::read(&text).unwrap();
        assert_eq!(
            topology.cables[0].ends.map(|end| end.guid.map(|guid| guid.0)),
            [None, Some(0x201)]
        );
    }
    assert!(text::read(&TEXT.replace("(201)", "(2x1)")).is_err());
}

#[test]
fn a_list_of_links_gives_their_states() {
    let diagnosis = check(&saved(&LIST.replace("ACT", "INI")), &Checks::default());
    assert_eq!(Vec::from_iter(diagnosis.findings.iter().map(|own| own.rule)), ["link-not-active"]);
}

#[test]
fn a_plan_of_too_many_rows_is_refused() {
    let message = plan("a,1,b,1\n".repeat(MAX_ROWS + 1).as_bytes(), None).unwrap_err().to_string();
    assert!(message.contains("limit of 262144 rows"), "{message}");
}
