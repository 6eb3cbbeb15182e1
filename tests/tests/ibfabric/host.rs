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
            assert!(
                finding["severity"].is_string() && !finding["advice"].as_str().unwrap().is_empty()
            );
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
        "failed  this host: expected 2 sound InfiniBand ports Active at 400 Gb/sec, found 1 of 2\n",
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
    // A virtual function in a virtual machine reports a width of 0.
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

/// A host with one adapter for each list of changes to its port.
fn siblings(changes: &[&[(&str, &str)]]) -> Host {
    Host::new((0..).zip(changes).map(|(n, changes)| {
        adapter(n).port(1, changes.iter().fold(port(n), |port, (path, text)| port.set(path, text)))
    }))
}

#[test]
fn a_port_is_as_fast_as_the_others_of_its_model() {
    let half = &[("rate", "200 Gb/sec (2X NDR)")][..];
    let host = siblings(&[&[], &[], half]);
    assert_gate(&host, "", 1, &["port-rate mlx5_2"]);
    host.ours("ibfabric host").assert_out(&["400 Gb/sec (4X NDR) like mlx5_0 port 1, found"]);
    for arguments in ["--rate 200", "--ports 2", "mlx5_2", "mlx5_0 mlx5_1"] {
        assert_gate(&host, arguments, 0, &[]);
    }
    assert_gate(&siblings(&[&[], half, half]), "", 1, &["port-rate mlx5_1", "port-rate mlx5_2"]);
    assert_gate(&siblings(&[half, &[("rate", "200 Gb/sec (4X HDR)")]]), "", 0, &[]);
    assert_gate(&siblings(&[&[], &[("rate", "junk")]]), "", 2, &[]);
    for model in ["board_id", "hca_type"] {
        host.set(&format!("infiniband/mlx5_2/{model}"), "storage");
        assert_gate(&host, "", 0, &[]);
    }
    let sdr = ("rate", "10 Gb/sec (4X SDR)");
    assert_gate(&siblings(&[&[sdr]]), "", 1, &["port-rate mlx5_0"]);
    assert_gate(&siblings(&[&[sdr, ("cap_mask", "0x02510868")]]), "", 0, &[]);
}

#[test]
fn a_port_has_the_partitions_of_its_siblings() {
    let limited = ("pkeys/0", "0x7fff");
    let [tenant, weak, other] =
        ["0x8042", "0x0042", "0x8043"].map(|key| [limited, ("pkeys/5", key)]);
    let lacks = |host: &Host, devices: &[u8]| {
        let findings =
            Vec::from_iter(devices.iter().map(|n| format!("partition-missing mlx5_{n}")));
        let findings = Vec::from_iter(findings.iter().map(String::as_str));
        assert_gate(host, "", (!devices.is_empty()).into(), &findings);
    };
    lacks(&siblings(&[&tenant, &tenant, &[limited]]), &[2]);
    lacks(&siblings(&[&tenant, &[limited], &[limited]]), &[1, 2]);
    lacks(&siblings(&[&tenant, &tenant, &other]), &[2]);
    lacks(&siblings(&[&[], &[], &[limited]]), &[2]);
    let host = siblings(&[&tenant, &weak, &tenant]);
    lacks(&host, &[1]);
    host.ours("ibfabric host").assert_out(&["partition 0x0042, as on 2 of the 3", "found limited"]);
    // These are normal: a partition for each rail, an extra partition for storage, and the port of
    // a subnet manager.
    lacks(&siblings(&[&tenant, &other]), &[]);
    lacks(&siblings(&[&[], &[], &[("pkeys/1", "0x8099")]]), &[]);
    lacks(&siblings(&[&[("pkeys/5", "0x8042")], &tenant, &tenant]), &[]);
    assert_gate(&siblings(&[&tenant, &[("pkeys/1", "junk")]]), "", 2, &[]);
}

#[test]
fn a_device_has_verbs_if_another_has() {
    let host = with_port(&[]);
    host.set("infiniband_verbs/abi_version", "6");
    host.set("infiniband_verbs/uverbs0/ibdev", "mlx5_0");
    host.set("infiniband_verbs/uverbs10/ibdev", "mlx5_10");
    assert_gate(&host, "", 1, &["verbs-missing mlx5_1"]);
    host.set("infiniband_verbs/uverbs7/ibdev", "mlx5_1");
    assert_gate(&host, "", 0, &[]);
}

#[test]
fn errors_of_the_ports_own_link_fail_it() {
    for (file, most, ceiling) in [
        ("symbol_error", 10, 65535),
        ("link_error_recovery", 10, 255),
        ("link_downed", 10, 255),
        ("port_rcv_errors", 10, 65535),
        ("local_link_integrity_errors", 0, 15),
        ("excessive_buffer_overrun_errors", 0, 15),
        ("port_xmit_discards", 65534, 65535),
    ] {
        let host = |count: u32| with_port(&[(&format!("counters/{file}"), &count.to_string())]);
        assert_gate(&host(most), "", 0, &[]);
        assert_gate(&host(most + 1), "", 1, &["port-errors mlx5_1"]);
        host(ceiling).ours("ibfabric host").assert_out(&[&format!(" {ceiling} (its ceiling)")]);
    }
    assert_gate(&with_port(&[("counters/port_rcv_remote_physical_errors", "65535")]), "", 0, &[]);
    assert_gate(&with_port(&[("counters/symbol_error", "junk")]), "", 2, &[]);

    let host = with_port(&[("counters/symbol_error", "500")]);
    host.write("limits", "SymbolErrorCounter=500\n");
    for arguments in ["--threshold-file limits", "--no-counters", "--ports 1"] {
        assert_gate(&host, arguments, 0, &[]);
    }
}

#[test]
fn link_downs_that_all_ports_share_are_restarts() {
    let downs = |count| [("counters/link_downed", count)];
    assert_gate(&siblings(&[&downs("40"), &downs("42")]), "", 0, &[]);
    assert_gate(&siblings(&[&downs("40"), &downs("60")]), "", 1, &["port-errors mlx5_1"]);
    let both = ["port-errors mlx5_0", "port-errors mlx5_1"];
    assert_gate(&siblings(&[&downs("255"), &downs("255")]), "", 1, &both);
}

/// These counters would fail the port if they were read.
#[test]
fn a_restricted_function_is_not_asked_for_counters() {
    let bad = || port(0).set("counters/link_downed", "255");
    for (file, text) in [
        ("board_id", "NVD0000000079"),
        ("device/physfn/vendor", "0x15b3"),
        ("device/current_link_width", "0"),
    ] {
        assert_gate(&Host::new([adapter(0).port(1, bad()).set(file, text)]), "mlx5_0", 0, &[]);
    }
    let host = Host::new([adapter(0).port(1, bad().set("counters/symbol_error", "N/A (no PMA)"))]);
    let is_refused = || {
        host.ours("ibfabric host").assert_ok().assert_err(&["does not offer its error counters"]);
        host.ours("ibfabric host --strict").assert_status(2);
    };
    is_refused();
    // This file gives EINVAL to root, and EACCES to others.
    let first = host.path("sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error");
    std::fs::remove_file(&first).unwrap();
    symlink("/proc/self/clear_refs", first).unwrap();
    is_refused();
}

#[test]
fn a_virtual_function_without_a_guid_is_told_why_it_is_down() {
    let down = Port::new(0).set("state", "1: DOWN");
    let host = Host::new([Device::new("mlx5_9", 0).port(1, down)]);
    assert_gate(&host, "", 1, &["port-not-active mlx5_9"]);
    let run = host.ours("ibfabric host");
    assert!(!run.assert_out(&["because its GUID is 0", "port_guid"]).out.contains("cable"));
}
