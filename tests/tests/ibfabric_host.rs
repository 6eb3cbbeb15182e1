//! `ibfabric host`, on made-up hosts.

use std::os::unix::fs::symlink;

use ib_tests::{Device, Host, Port};

/// Adapter `n`: NDR, in a PCIe 5 x16 slot.
fn adapter(n: u64) -> Device {
    Device::new(&format!("mlx5_{n}"), n + 1)
        .port(1, port(n))
        .set("device/current_link_width", "16")
        .set("device/max_link_width", "16")
        .set("device/current_link_speed", "32.0 GT/s PCIe")
        .set("device/max_link_speed", "32.0 GT/s PCIe")
}

fn port(n: u64) -> Port {
    Port::new(n + 1).set("rate", "400 Gb/sec (4X NDR)")
}

/// A host with a healthy adapter 0, and an adapter 1 whose port has these files.
fn with_port(changes: &[(&str, &str)]) -> Host {
    let changed = changes.iter().fold(port(1), |port, (path, text)| port.set(path, text));
    Host::new([adapter(0), adapter(1).port(1, changed)])
}

/// Asserts the exit status in both forms, and the kind and device of each finding.
#[track_caller]
fn assert_gate(host: &Host, arguments: &str, status: i32, findings: &[&str]) {
    host.ours(&format!("ibfabric host {arguments}")).assert_status(status);
    let document =
        host.ours(&format!("ibfabric host {arguments} --json")).assert_status(status).json();
    let found: Vec<_> = document["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| {
            assert!(finding["severity"].is_string() && finding["advice"] != "");
            format!(
                "{} {}",
                finding["kind"].as_str().unwrap(),
                finding["device"].as_str().unwrap_or("host")
            )
        })
        .collect();
    assert_eq!(found, findings);
}

#[test]
fn a_healthy_host_passes() {
    let host = with_port(&[]);
    assert_gate(&host, "", 0, &[]);
    assert_gate(&host, "--ports 2 --rate 400 --firmware 1.0,20.39.1002", 0, &[]);
    assert_gate(&host, "--ports 1 --rate 2.5 --pcie-width 8 --pcie-speed 16.0", 0, &[]);
}

#[test]
fn one_bad_port_is_one_finding() {
    let slow = with_port(&[("rate", "200 Gb/sec (2X NDR)")]);
    assert_gate(&slow, "--ports 2 --rate 400", 1, &["port-rate mlx5_1"]);
    slow.ours("ibfabric host --rate 400").assert_out(&[
        "failed  this host: expected 2 InfiniBand ports Active at 400 Gb/sec, found 1 of 2\n",
        "failed  mlx5_1 port 1: expected Active at 400 Gb/sec, found Active at 200 Gb/sec (2X NDR)\n",
    ]);
    let down = with_port(&[
        ("state", "1: DOWN"),
        ("phys_state", "2: Polling"),
        ("rate", "10 Gb/sec (4X SDR)"),
    ]);
    assert_gate(&down, "--ports 2 --rate 400", 1, &["port-not-active mlx5_1"]);
    assert_gate(&down, "", 1, &["port-not-active mlx5_1"]);
    with_port(&[("state", "2: INIT")])
        .ours("ibfabric host")
        .assert_status(1)
        .assert_out(&["subnet manager"]);
}

#[test]
fn a_port_that_is_not_needed_may_be_down() {
    let host = with_port(&[("state", "1: DOWN")]);
    assert_gate(&host, "--ports 1 --rate 400", 0, &[]);
    assert_gate(&host, "mlx5_0", 0, &[]);
    host.ours("ibfabric host -C mlx5_0").assert_failed(&["name them"]);
    host.ours("ibfabric host --ports 1").assert_out(&["spare   mlx5_1 port 1"]);
}

#[test]
fn missing_ports_and_devices_fail() {
    assert_gate(&Host::new([]), "", 1, &["port-count host"]);
    let host = with_port(&[("link_layer", "Ethernet")]);
    assert_gate(&host, "--ports 2", 1, &["port-count host"]);
    let missing = ["device-missing mlx5_1", "device-missing mlx5_9"];
    assert_gate(&host, "--ports 1 mlx5_0 mlx5_1:2 mlx5_9", 1, &missing);
}

#[test]
fn planes_and_virtual_functions_do_not_make_up_for_a_missing_card() {
    let function = || {
        adapter(2).set("device/physfn/vendor", "0x15b3").set("device/current_link_speed", "Unknown")
    };
    let host = Host::new([
        adapter(0).port(1, port(0).set("cap_mask", "0xa751ec48")),
        Device::new("smi0", 1).ports((1..=4).map(|plane| (plane, port(0)))),
        function(),
    ]);
    assert_gate(&host, "--ports 1", 0, &[]);
    assert_gate(&host, "--ports 2", 1, &["port-count host"]);
    assert_gate(&Host::new([function()]), "--ports 1", 0, &[]);
}

#[test]
fn firmware_and_pcie_are_compared() {
    let narrow = adapter(0).set("device/current_link_width", "8");
    let slow =
        adapter(1).set("device/current_link_speed", "16.0 GT/s PCIe").set("fw_ver", "20.39.100");
    let host = Host::new([narrow, slow]);
    assert_gate(&host, "--ports 2", 1, &["pcie-width mlx5_0", "pcie-speed mlx5_1"]);
    assert_gate(&host, "--pcie-width 8 --pcie-speed 16", 0, &[]);
    assert_gate(&host, "--no-pcie --firmware 20.39.1002", 1, &["firmware mlx5_1"]);
    host.ours("ibfabric host").assert_out(&["mlx5_0: expected PCIe x16, found PCIe x8\n"]);
}

#[test]
fn what_cannot_be_read_is_not_a_pass() {
    let unreadable = with_port(&[("rate", "junk")]);
    assert_gate(&unreadable, "--ports 2 --rate 400", 2, &[]);
    assert_gate(&unreadable, "--ports 3 --rate 400", 1, &["port-count host"]);
    assert_gate(&with_port(&[("state", "junk")]), "", 2, &[]);
    assert_gate(&Host::new([adapter(0), adapter(1).ports([])]), "", 2, &[]);
    let bare = Host::new([Device::new("mlx5_0", 1).without("fw_ver")]);
    assert_gate(&bare, "", 0, &[]);
    assert_gate(&bare, "--firmware 1.0", 2, &[]);
    assert_gate(&bare, "--pcie-width 16", 2, &[]);
}

#[test]
fn a_bad_expectation_is_refused() {
    let host = with_port(&[]);
    for arguments in [
        "--ports 0",
        "--ports 08",
        "--rate 400G",
        "--rate 0",
        "--rate nan",
        "--pcie-width x16",
        "--firmware ''",
    ] {
        let option = arguments.split(' ').next().unwrap();
        host.ours(&format!("ibfabric host {arguments}")).assert_status(2).assert_err(&[option]);
    }
}

#[test]
fn ports_and_roce_are_gated_by_name() {
    let roce = |state| port(1).set("link_layer", "Ethernet").set("state", state);
    let host = Host::new([
        adapter(0).port(2, roce("1: DOWN")),
        adapter(1).ports([(1, roce("4: ACTIVE")), (2, roce("1: DOWN"))]),
    ]);
    assert_gate(&host, "", 0, &[]);
    assert_gate(&host, "--ports 2 --rate 400 mlx5_0,mlx5_1:1", 0, &[]);
    assert_gate(&host, "--ports 2 mlx5_0 mlx5_0:1", 1, &["port-count host"]);
    assert_gate(&host, "mlx5_0:2 mlx5_1", 1, &["port-not-active mlx5_0", "port-not-active mlx5_1"]);
    for bad in ["mlx5_0:", "mlx5_0:x", ":1", "mlx5_0:1:1"] {
        host.ours(&format!("ibfabric host {bad}")).assert_status(2).assert_err(&[bad]);
    }
}

#[test]
fn bridges_and_omni_path_are_passed_over() {
    let host = Host::new([
        adapter(0),
        adapter(1).set("board_id", "NVD0000000079").set("device/current_link_width", "2"),
        adapter(2).set("device/vpd", "SMDL=SW_MNG"),
        Device::new("hfi1_0", 9),
    ]);
    assert_gate(&host, "--rate 400", 0, &[]);
    assert_gate(&host, "--ports 2", 1, &["port-count host"]);
}

/// The folder of a PCI function that is behind the others, by their bus numbers.
fn function(buses: &[u8]) -> String {
    buses
        .iter()
        .fold("sys/devices/pci0000:10".into(), |path, bus| format!("{path}/0000:{bus}:00.0"))
}

/// Two adapters behind one switch, whose ports could do more than the root port.
fn behind_a_switch(changes: &[(&[u8], &str, &str)]) -> Host {
    let host = Host::new([0, 1].map(|n| Device::new(&format!("mlx5_{n}"), n + 1)));
    let functions: [(&[u8], _, _); 6] = [
        (&[10], 16, 16),
        (&[10, 11], 16, 32),
        (&[10, 11, 12], 32, 32),
        (&[10, 11, 12, 14], 32, 32),
        (&[10, 11, 13], 32, 32),
        (&[10, 11, 13, 15], 32, 64),
    ];
    for (buses, current, max) in functions {
        for (which, speed) in [("current", current), ("max", max)] {
            let link = format!("{}/{which}_link", function(buses));
            host.write(&format!("{link}_speed"), format!("{speed}.0 GT/s PCIe\n"));
            host.write(&format!("{link}_width"), "16\n");
        }
    }
    for (name, buses) in [("mlx5_0", functions[3].0), ("mlx5_1", functions[5].0)] {
        let link = host.path(&format!("sys/class/infiniband/{name}/device"));
        let _ = std::fs::remove_dir_all(&link);
        symlink(format!("/{}", function(buses)), link).unwrap();
    }
    for (buses, file, text) in changes {
        host.write(&format!("{}/{file}", function(buses)), text);
    }
    host
}

#[test]
fn each_pcie_link_is_judged_by_its_two_ends() {
    assert_gate(&behind_a_switch(&[]), "", 0, &[]);
    assert_gate(&behind_a_switch(&[]), "--pcie-speed 32", 0, &[]);
    let narrow = (&[10, 11][..], "current_link_width", "8");
    let host = behind_a_switch(&[narrow]);
    assert_gate(&host, "", 1, &["pcie-width mlx5_0"]);
    host.ours("ibfabric host")
        .assert_out(&["x16 between 0000:10:00.0 and 0000:11:00.0, found PCIe x8"]);
    assert_gate(&host, "mlx5_1", 1, &["pcie-width mlx5_1"]);
    assert_gate(&host, "--pcie-width 8", 0, &[]);
    assert_gate(&behind_a_switch(&[narrow, (&[10], "max_link_width", "8")]), "", 0, &[]);
}

#[test]
fn a_pcie_link_that_cannot_be_judged_is_unchecked() {
    assert_gate(&behind_a_switch(&[(&[10], "max_link_speed", "Unknown")]), "", 2, &[]);
    assert_gate(&behind_a_switch(&[(&[10, 11, 12], "max_link_width", "255")]), "", 0, &[]);
    let unknown = || adapter(0).set("device/current_link_speed", "Unknown");
    assert_gate(&Host::new([unknown()]), "", 2, &[]);
    assert_gate(&Host::new([unknown()]), "--no-pcie", 0, &[]);
    // A guest's virtual function.
    assert_gate(&Host::new([unknown().set("device/current_link_width", "0")]), "", 0, &[]);
}

#[test]
fn an_adapter_that_became_no_device_is_named() {
    let host = with_port(&[]);
    for (bus, class, entry, driver) in [
        (50, "0x020700", "vendor", None),
        (51, "0x020700", "vendor", Some("mlx5_core")),
        (52, "0x020700", "infiniband/mlx5_0", Some("mlx5_core")),
        (53, "0x020700", "vendor", Some("vfio-pci")),
        (54, "0x020700", "physfn/vendor", None),
        (55, "0x020000", "vendor", None),
    ] {
        let folder = format!("sys/bus/pci/devices/0000:{bus}:00.0");
        host.write(&format!("{folder}/class"), class);
        host.write(&format!("{folder}/{entry}"), "");
        if let Some(driver) = driver {
            host.write(&format!("sys/bus/pci/drivers/{driver}/bind"), "");
            symlink(format!("../../drivers/{driver}"), host.path(&format!("{folder}/driver")))
                .unwrap();
        }
    }
    let unbound = ["driver-missing 0000:50:00.0", "driver-missing 0000:51:00.0"];
    assert_gate(&host, "", 1, &unbound);
    assert_gate(&host, "--ports 3", 1, &unbound);
    assert_gate(&host, "mlx5_0", 0, &[]);
    host.ours("ibfabric host --ports 2").assert_ok().assert_out(&["spare   0000:50:00.0"]);
}
