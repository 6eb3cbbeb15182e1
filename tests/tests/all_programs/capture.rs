//! `--capture`, read by tshark. Its dissector also checks our encodings independently.

use ib_tests::{Fabric, Shell, installed};

/// Returns these fields of each packet that `filter` selects, one line for each packet.
fn dissect(shell: &Shell, filter: &str, fields: &[&str]) -> Vec<String> {
    let fields = Vec::from_iter(fields.iter().map(|field| format!("-einfiniband.{field}")));
    let mut arguments =
        vec!["-n", "-r", "out.pcap", "-Y", filter, "-T", "fields", "-E", "separator=/s"];
    arguments.extend(fields.iter().map(String::as_str));
    shell
        .run(installed("tshark", "tshark"), &arguments)
        .assert_ok()
        .out
        .lines()
        .map(str::to_owned)
        .collect()
}

#[test]
fn wireshark_reads_what_the_tools_send_and_receive() {
    let lab = Fabric::lab();

    lab.ours("smpquery --capture out.pcap -y 0x1122 -D portinfo 0,1 7").assert_ok();
    let fields =
        ["mad.method", "lrh.vl", "smplid.mkey", "smpdirected.hopcount", "mad.attributemodifier"];
    let port_7 = "infiniband.mad.attributeid == 0x15 && infiniband.mad.attributemodifier == 7";
    assert_eq!(
        dissect(&lab, port_7, &fields),
        [
            "0x01 0x0f 0x0000000000000000 0x01 0x00000007",
            "0x81 0x0f 0x0000000000000000 0x01 0x00000007",
        ]
    );

    lab.ours("smpquery --capture out.pcap -K -y 0x1122 nodeinfo 10").assert_ok();
    let fields = ["lrh.slid", "lrh.dlid", "smplid.mkey", "nodeinfo.nodeguid"];
    assert_eq!(
        dissect(&lab, "infiniband.nodeinfo.nodeguid", &fields)[..2],
        [
            "1 10 0x0000000000001122 0x0000000000000000",
            "10 1 0x0000000000001122 0x0002c90200001000",
        ]
    );

    lab.ours("saquery --capture out.pcap PR --slid 1 --dlid 5").assert_ok();
    let fields = ["bth.destqp", "sa.componentmask", "pathrecord.slid", "pathrecord.dlid"];
    let request = dissect(&lab, "infiniband.mad.method == 0x12", &fields);
    assert_eq!(request, ["0x000001 0x0000000000000030 0x0001 0x0005"]);

    lab.ours("saquery --capture out.pcap").assert_ok();
    let segments = dissect(&lab, "infiniband.mad.method == 0x92", &["rmpp.segmentnumber"]);
    assert_eq!(segments.len(), (10 * 112usize).div_ceil(200));

    lab.console(r#"PerformanceSet "leaf2"[2] PortCounters.SymbolErrorCounter=321"#);
    lab.ours("perfquery --capture out.pcap 11 2").assert_ok();
    let fields = ["portcounters.portselect", "portcounters.symbolerrorcounter"];
    assert_eq!(
        dissect(&lab, "infiniband.portcounters.portselect", &fields),
        ["0x02 0", "0x02 321"]
    );

    let run = lab.ours("ibnetdiscover --capture out.pcap");
    let packets = dissect(&lab, "infiniband.mad && !_ws.malformed", &["mad.method"]);
    assert_eq!(packets.len(), 2 * run.assert_ok().requests.len());

    lab.ours("ibportstate --capture no/such/folder 11 2 disable")
        .assert_refused(&["no/such/folder"]);

    let mut server =
        lab.serve("gpu04", |shell| shell.spawn_ours("ibping -S -v --capture out.pcap"));
    lab.theirs("ibping -c 1 5").assert_ok();
    server.wait_for("answered LID 1");
    let exchange = dissect(&lab, "infiniband.mad.mgmtclass == 0x32", &["lrh.slid", "mad.method"]);
    assert_eq!(exchange[..2], ["1 0x01", "5 0x81"]);
}
