//! `ibstat` and `ibstatus`, beside Debian's, on made-up hosts and on ibsim.

use ib_tests::{Device, Fabric, Host, Port, View, example};
use serde_json::{Value, json};

const QDR: &str = "40 Gb/sec (4X QDR)";
const MLNX_EXT_PORT_INFO: u16 = 0xff90;

fn at_rate(name: &str, rate: &str) -> Device {
    Device::new(name, 0x20).port(1, Port::new(0x21).set("rate", rate))
}

fn mixed() -> Host {
    let ethernet = Port::new(0x12)
        .set("state", "1: DOWN")
        .set("phys_state", "3: Disabled")
        .set("rate", "10 Gb/sec (1X FDR10)")
        .set("lid", "0x0")
        .set("link_layer", "Ethernet");
    let odd = Port::new(0)
        .set("state", "5: ACTIVE_DEFER")
        .set("phys_state", "7: Phy Test")
        .set("link_layer", "Unknown");
    let old = Port::new(0x31)
        .set("state", "3: ARMED")
        .set("rate", "10 Gb/sec (4X)")
        .without("link_layer");
    Host::new([
        Device::new("mlx4_1", 0x10)
            .port(1, Port::new(0x11).set("state", "2: INIT"))
            .port(2, ethernet),
        at_rate("mlx4_0", "40 Gb/sec (4X FDR10)"),
        at_rate("mlx5_10", "800 Gb/sec (4X XDR)"),
        at_rate("mlx5_1", QDR),
        at_rate("qib0", "2.5 Gb/sec (1X SDR)").without("fw_ver").without("hca_type"),
        Device::new("mthca0", 0x30).port(1, old).port(2, odd),
        Device::new("switch0", 0x40).set("node_type", "2: switch").ports([(0, Port::new(0x40))]),
        Device::new("router0", 0x50).set("node_type", "3: router"),
        Device::new("iwarp0", 0x60).set("node_type", "4: RNIC"),
    ])
}

fn first_port(document: &Value) -> &Value {
    &document["devices"][0]["ports"][0]
}

#[test]
fn both_print_what_debians_do() {
    mixed().same(
        View::Exact,
        "ibstat; ibstat -l; ibstat -s; ibstat -p; ibstat -l -p; ibstat --list; ibstat --short mlx4_1 2
         ibstat mlx5_1; ibstat mlx5_10 -s; ibstat mlx4_1 2; ibstat mlx4_1 0x1; ibstat -p mlx4_1 1
         ibstat switch0 0; ibstat -l qib0; ibstat -v -d --port_list mthca0
         ibstatus; ibstatus ''; ibstatus iwarp0; ibstatus mlx4_1:2 qib0 switch0:0 qib0",
    );
}

#[test]
fn what_is_not_there_is_refused() {
    let host = mixed();
    for (line, cause) in [
        ("ibstat mlx5", "no device is named \"mlx5\""),
        ("ibstat -l nosuch", "nosuch"),
        ("ibstat mlx4_1 3", "no port 3"),
        ("ibstat -s mlx4_1 0", "no port 0"),
        ("ibstat mlx4_1 x", "not a whole number"),
        ("ibstat mlx4_1 01", "ambiguous"),
        ("ibstat iwarp0", "ibstatus shows it"),
        ("ibstatus mlx4_1:3", "no port 3"),
        ("ibstatus mlx4_1:", "missing"),
    ] {
        assert_eq!(host.ours(line).assert_refused(&[cause]).out, "");
    }
    host.ours("ibstatus nosuch qib0").assert_failed(&["nosuch"]).assert_out(&["'qib0'"]);

    let empty = Host::new([]);
    empty.ours("ibstat").assert_failed(&["driver"]);
    empty.ours("ibstatus").assert_failed(&["driver"]);
    assert_eq!(empty.ours("ibstat -l").assert_ok().assert_err(&["driver"]).out, "");
}

#[test]
fn a_bad_file_hides_nothing_else() {
    let broken = Port::new(2).without("gids/0").set("rate", "fast").set("lid", "0x10000");
    let host = Host::new([
        Device::new("a0", 1).ports([]).without("node_type"),
        Device::new("b0", 2).port(1, broken),
        Device::new("c0", 3),
    ]);
    for line in ["ibstat", "ibstatus"] {
        let run = host.ours(line);
        run.assert_ok().assert_out(&["'b0'", "'c0'", "unknown"]);
        run.assert_err(&["a0/ports", "b0/ports/1/gids/0", "b0/ports/1/rate", "b0/ports/1/lid"]);
        host.ours(&format!("{line} --strict")).assert_status(255);
    }
    let document = host.ours("ibstat b0 --json").json();
    let port = first_port(&document);
    assert_eq!(
        [&port["state"], &port["lid"], &port["sm_lid"]],
        [&json!("Active"), &Value::Null, &json!(1)]
    );
    assert_eq!(document["errors"].as_array().unwrap().len(), 3);
    assert_eq!(host.ours("ibstat c0 --strict").assert_ok().err, "");
}

#[test]
fn there_are_no_limits_on_names_ports_or_speeds() {
    let name = "rocep33s0f0v12_backend_a";
    let port = |number: u8| (number, Port::new(number.into()).set("rate", "1600 Gb/sec (4X GDR)"));
    let host = Host::new([Device::new(name, 1).ports((1..=16).map(port))]);
    let run = host.ours("ibstat");
    run.assert_ok().assert_out(&[name, "Number of ports: 16"]);
    assert_eq!(run.out.matches("Rate: 1600\n").count(), 16);
    assert_eq!(first_port(&host.ours("ibstat --json").json())["speed"], "GDR");
    host.same(View::Exact, "ibstatus");
}

#[test]
fn json_has_null_for_what_is_not_valid() {
    let down =
        Port::new(0x12).set("state", "1: DOWN").set("phys_state", "2: Polling").without("rate");
    let host = Host::new([Device::new("mlx5_0", 0x10).port(2, down).without("hw_rev")]);
    let expected = json!({ "schema": 1, "errors": [], "devices": [{
        "name": "mlx5_0", "hca_type": "MT4123", "firmware_version": "20.39.1002",
        "node_kind": "adapter", "hardware_version": null, "node_guid": "0x0000000000000010",
        "system_image_guid": "0x0000000000000010", "port_count": 2,
        "ports": [{
            "port": 1, "state": "Active", "physical_state": "LinkUp", "link_layer": "InfiniBand",
            "rate_gbps": 200.0, "width": 4, "speed": "HDR", "fdr10": false, "lid": 42, "lmc": 0, "sm_lid": 1,
            "capability_mask": 0xa651e848_u32, "port_guid": "0x0000000000000010", "gid": "fe80::10",
        }, {
            "port": 2, "state": "Down", "physical_state": "Polling", "link_layer": "InfiniBand",
            "rate_gbps": null, "width": null, "speed": null, "fdr10": null, "lid": null, "lmc": null, "sm_lid": null,
            "capability_mask": 0xa651e848_u32, "port_guid": "0x0000000000000012", "gid": "fe80::12",
        }],
    }]});
    assert_eq!(host.ours("ibstat --json").json(), expected);
    assert_eq!(host.ours("ibstatus --json").json(), expected);
}

#[test]
fn text_from_a_device_cannot_steer_the_terminal() {
    let host =
        Host::new([at_rate("a\x1b[2J", "10 Gb/sec (4X \x1b[2J)").set("fw_ver", "1\x1b[2J\n2")]);
    for line in ["ibstat", "ibstat -l", "ibstat --json", "ibstatus"] {
        assert!(!host.ours(line).assert_ok().assert_out(&["[2J"]).out.contains('\x1b'), "{line}");
    }
}

#[test]
fn without_a_device_node_fdr10_is_unknown_unless_the_chip_rules_it_out() {
    let chip =
        |name, vendor, id| at_rate(name, QDR).set("device/vendor", vendor).set("device/device", id);
    let host = Host::new([chip("mlx4_0", "0x15b3", "0x1003"), chip("qib0", "0x1077", "0x7322")]);
    let run = host.ours("ibstat mlx4_0 --strict");
    assert_eq!(run.assert_ok().assert_out(&["Rate: 40\n"]).err, "");
    host.ours("ibstat -v mlx4_0").assert_err(&["FDR10", "umad0"]);
    let fdr10 =
        |name| first_port(&host.ours(&format!("ibstat --json {name}")).json())["fdr10"].clone();
    assert_eq!([fdr10("mlx4_0"), fdr10("qib0")], [Value::Null, json!(false)]);
}

#[test]
fn one_device_is_read_alone() {
    let host = Host::new([Device::new("a0", 1), Device::new("b0", 2)]);
    // Opening a pipe that nobody writes to never returns, like a file of a hung adapter.
    let hung = host.sysfs().join("class/infiniband/a0/node_type");
    std::fs::remove_file(&hung).unwrap();
    host.run("mkfifo", &[hung.to_str().unwrap()]).assert_ok();
    host.ours("ibstat b0").assert_ok();
    host.ours("ibstatus b0").assert_ok();
}

#[test]
fn on_a_fabric_the_vendor_attribute_tells_fdr10_from_qdr() {
    let lab = Fabric::lab();
    for shell in [lab.bare(), lab.unlogged()] {
        shell.ours("ibstat").assert_ok().assert_out(&["Rate: 40 (FDR10)\n", "Link layer: IB\n"]);
        shell.ours("ibstatus").assert_ok().assert_out(&["40 Gb/sec (4X FDR10)\n"]);
    }
    let run = lab.ours("ibstat --json");
    let document = run.assert_no_set().json();
    assert_eq!(
        [&first_port(&document)["speed"], &first_port(&document)["fdr10"]],
        [&json!("FDR10"), &json!(true)]
    );

    lab.write("quiet.conf", "MLX_EPI=false\n");
    for line in ["ibstat -z quiet.conf", "ibstat -s", "ibstat -p", "ibstat -l"] {
        assert_eq!(lab.ours(line).assert_ok().requests, [], "{line}");
    }
    let lost = lab.virtual_clock().env("WIRE_LOSS", 100).ours("ibstat --json");
    assert_eq!(first_port(&lost.assert_ok().json())["fdr10"], Value::Null);

    let other_vendor = lab.at("qdr02");
    other_vendor.same(View::Exact, "ibstat; ibstat ibsim0 1");
    let run = other_vendor.ours("ibstat --json");
    assert_eq!(first_port(&run.json())["fdr10"], false);
    assert!(run.requests.iter().all(|request| request.attribute != MLNX_EXT_PORT_INFO));
}

#[test]
fn the_umad_example_works_under_plain_ibsim() {
    let lab = Fabric::lab();
    let guid = lab.theirs("ibstat -p").out;
    let run = lab.bare().run(example("umad_node_info"), &[]);
    run.assert_ok().assert_out(&["ibsim0 port 1", &format!("port GUID: {guid}")]);
}
