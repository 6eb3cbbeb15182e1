//! `ibfabric export`, judged by promtool and scraped by a real Prometheus.

mod alerts;

use std::collections::HashSet;
use std::io::Read;
use std::net::TcpStream;
use std::time::{Duration, Instant};

use ib_tests::exporter::{Exporter, fetch, get, sample};
use ib_tests::fake::Fake;
use ib_tests::firmware::Firmware;
use ib_tests::{Fabric, Host, Shell, installed, topology};
use serde_json::Value;

const PACKAGED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../diags/packaging/prometheus");

fn percent_encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02x}")).collect()
}

fn promtool(shell: &Shell, arguments: &[&str]) {
    shell.run(installed("promtool", "prometheus"), arguments).assert_ok();
}

const GPU04: [&str; 3] = [r#"{node="leaf2""#, r#"peer="gpu04 mlx5_0""#, r#",port="1""#];

#[test]
fn the_metrics_are_well_formed_and_in_base_units() {
    let lab = Fabric::lab();
    lab.console(r#"PerformanceSet "leaf2"[1] PortCounters.SymbolErrorCounter=65535"#);
    lab.console(r#"PerformanceSet "leaf2"[5] PortCountersExtended.PortXmitData=5000000000"#);
    let run = lab.ours("ibfabric export --once");
    let page = &run.assert_ok().assert_no_set().out;
    promtool(&lab.input(page.as_str()), &["check", "metrics"]);

    assert_eq!(sample(page, "ib_port_symbol_error_total", &GPU04), Some(65535.0));
    assert_eq!(sample(page, "ib_port_saturated", &[GPU04[1], "SymbolErrorCounter"]), Some(1.0));
    assert_eq!(sample(page, "ib_port_rate_bytes_per_second", &GPU04), Some(25e9));
    assert_eq!(sample(page, "ib_port_speed_info", &[r#"{node="login01"#, "FDR10"]), Some(1.0));
    let down = [r#"{node="leaf2""#, r#",port="5""#];
    assert_eq!(sample(page, "ib_port_xmit_bytes_total", &down), Some(20e9));
    assert_eq!(sample(page, "ib_port_state", &down), Some(1.0));
    assert_eq!(sample(page, "ib_port_rate_bytes_per_second", &down), None);
    assert_eq!(sample(page, "ib_findings", &["link-width"]), Some(1.0));

    let few = lab.ours("ibfabric export --once --switches-only --counters linkdownedcounter").out;
    assert!(few.contains("link_downed") && !few.contains("symbol_error"));
    assert_eq!(sample(&few, "ib_port_state", &[r#"{node="gpu04"#]), None);
    lab.ours("ibfabric export --once --counters Nothing").assert_refused(&["LinkDownedCounter"]);
    lab.ours("ibfabric export --once -C nosuch").assert_refused(&["nosuch"]).assert_status(2);

    // A node description may hold any bytes, and a silent host must not hide the others.
    let fake = Fake::lab();
    fake.change(|network| {
        network.node("gpu04").description = b"a\"} 1\n\\b\x1b".into();
        network.node("qdr02").silent = true;
    });
    let run = fake.ours("ibfabric export --once");
    let page = &run.assert_ok().assert_err(&["leaf1"]).out;
    promtool(&lab.input(page.as_str()), &["check", "metrics"]);
    assert_eq!(sample(page, "ib_port_state", &[r#"{node="a\"} 1 \\b""#]), Some(4.0));
    assert_eq!(
        sample(page, "ib_port_peer_silent", &[r#"{node="leaf1""#, r#"port="2""#]),
        Some(1.0)
    );
    assert_eq!(sample(page, "ib_sweep_failures", &["topology"]), Some(1.0));
    fake.ours("ibfabric export --once --strict").assert_status(2);
}

/// This test runs no subnet manager, because its changes would race with the scrapes.
#[test]
fn the_topology_is_kept_until_it_changes() {
    let lab = Fabric::without_sm(topology::LAB);
    let exporter = Exporter::start(&lab, "--min-interval 0 --verbose");
    let scrape = |sweeps: f64, discoveries: f64| {
        let page = exporter.scrape();
        let counts =
            ["ib_sweeps_total", "ib_discoveries_total"].map(|name| sample(&page, name, &[]));
        assert_eq!(counts, [Some(sweeps), Some(discoveries)], "{}", exporter.process.output());
        page
    };
    scrape(2.0, 1.0);
    scrape(3.0, 1.0);

    lab.console(r#"Unlink "gpu04"[1]"#);
    let state = sample(&scrape(4.0, 2.0), "ib_port_state", &GPU04);
    assert_eq!(state, Some(1.0), "a Down port keeps its last peer");

    lab.console(r#"Link "gpu04"[1] "leaf1"[9]"#);
    let moved = [r#"{node="leaf1""#, GPU04[1], r#",port="9""#];
    assert_eq!(sample(&scrape(5.0, 3.0), "ib_port_lanes", &moved), Some(4.0));
    assert!(exporter.process.output().contains(") port 9 has another state"));
    assert_eq!(get(&exporter.address, "/other").unwrap().0, 404);
}

#[test]
fn the_next_scrape_shows_a_hung_host_and_a_changed_lid() {
    let lab = Fabric::lab();
    let exporter = Exporter::start(&lab, "--min-interval 0 --timeout 250");
    let found = |kind| sample(&exporter.scrape(), "ib_findings", &[kind]);
    assert_eq!([found("silent-node"), found("duplicate-lid")], [Some(0.0); 2]);
    lab.console(r#"Error "gpu04" 100"#);
    assert_eq!(found("silent-node"), Some(1.0));
    lab.console(r#"Error "gpu04" 0"#);
    assert_eq!(found("silent-node"), Some(0.0));

    lab.console(r#"Baselid "gpu04"[1] 1"#);
    let page = exporter.scrape();
    assert_eq!(sample(&page, "ib_findings", &["duplicate-lid"]), Some(1.0));
    assert_eq!(sample(&page, "ib_port_symbol_error_total", &[r#"{node="gpu04"#]), None);
}

#[test]
fn files_are_read_again_and_a_broken_one_changes_nothing() {
    let lab = Fabric::lab();
    lab.write("drained", "");
    let exporter =
        Exporter::start(&lab, "--min-interval 0 --quick --drained drained --ignore link-width");
    let counts = || {
        let page = exporter.scrape();
        assert_eq!(sample(&page, "ib_finding", &["link-width"]), None);
        [("ib_findings", "cable-missing"), ("ib_drained_findings", ""), ("ib_broken_files", "")]
            .map(|(name, label)| sample(&page, name, &[label]).unwrap())
    };
    lab.console(r#"Unlink "gpu04"[1]"#);
    assert_eq!(counts(), [1.0, 0.0, 0.0]);
    lab.write("drained", "gpu[03-04]\n");
    assert_eq!(counts(), [0.0, 1.0, 0.0]);
    lab.write("drained", "gpu[03-");
    assert_eq!(counts(), [0.0, 1.0, 1.0]);
    assert!(exporter.process.output().contains("its previous content stays in use"));
    lab.write("drained", "\n");
    assert_eq!(counts(), [1.0, 0.0, 0.0]);
}

#[test]
fn many_scrapes_share_one_sweep() {
    let lab = Fabric::lab();
    let exporter = Exporter::start(&lab, "--min-interval 3600");
    let _idle = TcpStream::connect(&exporter.address).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..100 {
            let address = &exporter.address;
            scope.spawn(move || {
                let (_, page) = get(address, "/metrics").unwrap();
                assert_eq!(sample(&page, "ib_sweeps_total", &[]), Some(1.0));
            });
        }
    });
    let taken = lab.ours(&format!("ibfabric export --listen {}", exporter.address));
    taken.assert_refused(&["cannot listen", &exporter.address]);
}

#[test]
fn a_real_prometheus_raises_the_packaged_alert_and_answers_the_dashboard() {
    let lab = Fabric::lab();
    let exporter = Exporter::start(&lab, "--min-interval 0 --lean");
    promtool(&lab, &["check", "config", &format!("{PACKAGED}/prometheus.yml")]);
    let read = |name| std::fs::read_to_string(format!("{PACKAGED}/{name}")).unwrap();
    let config = read("prometheus.yml").replace("127.0.0.1:9842", &exporter.address);
    let config =
        config.replace("60s", "1s").replace("45s", "1s") + "global: { evaluation_interval: 1s }\n";
    lab.write("prometheus.yml", config);
    lab.write("alerts.yml", read("alerts.yml").replace("for: 10m", "for: 1s"));

    let options = "--config.file=prometheus.yml --storage.tsdb.path=data";
    let mut prometheus =
        lab.spawn_theirs(&format!("prometheus {options} --web.listen-address=127.0.0.1:0"));
    let listening = regex::Regex::new(r#""Listening on" address=(\S+)\s"#).unwrap();
    let log = prometheus.wait_until("its address", |log| listening.is_match(log));
    let address = listening.captures(&log).unwrap()[1].to_owned();
    let await_result = |query: &str| -> Value {
        let deadline = Instant::now() + Duration::from_secs(120);
        loop {
            let answer =
                get(&address, &format!("/api/v1/query?query={}", percent_encoded(query))).ok();
            let answer = answer.and_then(|(_, body)| serde_json::from_str::<Value>(&body).ok());
            match answer.map(|answer| answer["data"]["result"][0].clone()) {
                Some(result) if !result.is_null() => return result,
                _ => assert!(Instant::now() < deadline, "Prometheus never had {query}"),
            }
            std::thread::sleep(Duration::from_millis(200));
        }
    };
    assert_eq!(await_result("count(ib_node_place_info)")["value"][1], "9");
    lab.console(r#"Unlink "gpu04"[1]"#);
    let alert = await_result(r#"ALERTS{alertstate="firing",rule="link-lost"}"#);
    assert_eq!([&alert["metric"]["node"], &alert["metric"]["peer"]], ["leaf2", "gpu04 mlx5_0"]);

    let dashboard: Value = serde_json::from_str(&read("grafana-dashboard.json")).unwrap();
    let filled = |query: &Value| {
        let query = query.as_str().unwrap().replace("$instance", &exporter.address);
        query.replace("$host", ".*").replace("$__rate_interval", "1m")
    };
    for panel in dashboard["panels"].as_array().unwrap() {
        let [target] = &panel["targets"].as_array().unwrap()[..] else { panic!("{panel:#}") };
        await_result(&filled(&target["expr"]));
    }
    for variable in &dashboard["templating"]["list"].as_array().unwrap()[1..] {
        let query = filled(&variable["query"]);
        let arguments = query.strip_prefix("label_values(").and_then(|rest| rest.strip_suffix(')'));
        let (series, label) = arguments.and_then(|both| both.rsplit_once(", ")).unwrap();
        await_result(&format!(r#"{series} and {{{label}!=""}}"#));
    }
}

#[test]
fn the_alert_rules_pass_their_own_tests() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/ibfabric/export/alerts.test.yml");
    promtool(&Host::new([]), &["test", "rules", cases]);
}

#[test]
fn saved_text_claims_no_number_of_masters() {
    let (fake, file) = (Fake::lab(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, fake.ours("ibnetdiscover").out).unwrap();
    fake.ours("ibfabric export --once").assert_out(&["\nib_master_subnet_managers 1\n"]);
    let run = fake.ours(&format!("ibfabric export --once --from {}", file.path().display()));
    assert!(!run.assert_out(&["ib_node_info{"]).out.contains("ib_master_subnet_managers"), "{run}");
}

#[test]
fn a_page_is_compressed_for_those_that_ask() {
    let host = Host::new([]);
    let file = host.path("tree.snap").display().to_string();
    let fake = Fake::from_topology(&topology::fat_tree(64));
    fake.ours(&format!("ibfabric snapshot {file}")).assert_ok();
    let whole = fake.ours(&format!("ibfabric export --once --from {file}")).out;
    let exporter = Exporter::start(&host, "--from tree.snap");
    for (codings, is_gzip) in
        [("br, GZip;q=0.5", true), ("gzip; q=0.0, br", false), ("identity", false)]
    {
        let header = format!("Accept-Encoding: {codings}\r\n");
        let (head, mut body) = fetch(&exporter.address, "/metrics", &header).unwrap();
        assert_eq!(head.contains("content-encoding: gzip"), is_gzip, "{head}");
        assert!(head.contains(&format!("content-length: {}\r", body.len())), "{head}");
        if is_gzip {
            assert!(body.len() < whole.len() / 10);
            let packed = std::mem::take(&mut body);
            flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut body).unwrap();
        }
        assert!(body == whole.as_bytes(), "{codings}");
    }

    let lean = fake.ours(&format!("ibfabric export --once --lean --from {file}")).out;
    let series = |page: &str| -> HashSet<String> {
        page.lines().filter(|line| !line.starts_with('#')).map(String::from).collect()
    };
    let (lean, whole) = (series(&lean), series(&whole));
    assert!(lean.is_subset(&whole) && lean.len() * 4 < whole.len(), "{}", lean.len());
    let sending = |series: &HashSet<String>| {
        series.iter().filter(|line| line.starts_with("ib_port_xmit_bytes_total")).count()
    };
    assert_eq!(sending(&lean), 256, "both ends of 64 hosts' cables and 64 uplinks");
    fake.ours(&format!("ibfabric export --once --from {file} --ber-limit raw=1e-9"))
        .assert_refused(&["--phy"]);
}

#[test]
fn each_finding_is_one_series_that_names_its_place() {
    let (host, fake) = (Host::new([]), Fake::from_topology(&topology::fat_tree(96)));
    let [plan, known] =
        ["plan.snap", "known.json"].map(|name| host.path(name).display().to_string());
    fake.ours(&format!("ibfabric snapshot {plan}")).assert_ok();
    fake.change(|network| network.unplug(("gpu00007", 1)));
    host.write("known.json", fake.ours(&format!("ibfabric check --json --plan {plan}")).out);
    fake.change(|network| network.node("leaf0001").silent = true);

    let page = &fake.ours(&format!("ibfabric export --once --plan {plan}")).out;
    promtool(&host.input(page.as_str()), &["check", "metrics"]);
    let hung = [r#"kind="silent-node",severity="critical""#, r#"place="leaf0001""#];
    assert_eq!(sample(page, "ib_finding", &hung), Some(1.0));
    assert_eq!(sample(page, "ib_finding", &["cable-missing", r#"peer="gpu00007 "#]), Some(1.0));
    assert_eq!(sample(page, "ib_host_cut_off", &["silent-node", r#"host="gpu00040""#]), Some(1.0));
    assert_eq!(sample(page, "ib_node_place_info", &[r#"host="gpu00008""#]), Some(1.0));
    assert_eq!(sample(page, "ib_node_place_info", &["spine0001", r#"tier="1""#]), Some(1.0));

    let page = &fake.ours(&format!("ibfabric export --once --plan {plan} --known {known}")).out;
    assert_eq!(sample(page, "ib_finding", &hung), Some(1.0));
    assert_eq!(page.matches("\nib_finding{").count(), 1);
    assert_eq!(sample(page, "ib_known_findings", &[]), Some(2.0), "the cable, and uneven routes");
    fake.ours(&format!("ibfabric export --once --known {plan}")).assert_refused(&["known"]);
}

#[test]
fn the_physical_layer_is_read_on_a_cycle_of_its_own() {
    let tree = Fabric::start(&topology::ring(2, 2));
    let (firmware, hooked) = Firmware::on_simulator(&tree);
    let (switch, port) = (r#"{node="ring0000""#, r#",port="1""#);
    firmware.port(("ring0000", 1), |port| {
        (port.rates[2], port.errors[1], port.rx_microwatts[1]) = ((2, 12), 240, 20);
        port.serial = "a\"} 1\n\\".into();
    });
    let slow = Exporter::start(&hooked, "--phy --min-interval 0");
    firmware.node("ring0000", |node| node.celsius = 108);
    let page = &slow.scrape();
    drop(slow);
    promtool(&tree.input(page.as_str()), &["check", "metrics"]);
    assert_eq!(sample(page, "ib_sweeps_total", &[]), Some(2.0));
    assert_eq!(sample(page, "ib_switch_temperature_celsius", &[switch]), Some(53.0));
    assert_eq!(sample(page, "ib_port_symbol_ber", &[switch, port]), Some(2e-12));
    assert_eq!(sample(page, "ib_port_phy_symbol_errors_total", &[switch, port]), Some(240.0));
    assert_eq!(sample(page, "ib_port_module_alarm", &[switch, port]), Some(1.0));
    let lane = [switch, port, r#"lane="2""#];
    assert_eq!(sample(page, "ib_port_module_rx_power_watts", &lane), Some(20e-6));
    assert_eq!(sample(page, "ib_findings", &["bit-errors"]), Some(1.0));
    for kind in [r#"kind="bit-errors""#, r#"kind="optics""#] {
        assert_eq!(sample(page, "ib_finding", &[kind, r#"place="ring0000 port 1 - "#]), Some(1.0));
    }
    assert_eq!(sample(page, "ib_phy_unread_nodes", &[]), Some(0.0));

    let fast = Exporter::start(&hooked, "--phy --min-interval 0 --phy-interval 0");
    firmware.node("ring0000", |node| node.celsius = 110);
    let page = &fast.scrape();
    assert_eq!(sample(page, "ib_switch_temperature_celsius", &[switch]), Some(110.0));
    assert_eq!(sample(page, "ib_findings", &["switch-health"]), Some(1.0));
    assert_eq!(sample(page, "ib_findings", &["bit-errors"]), Some(0.0), "none since the last");
}
