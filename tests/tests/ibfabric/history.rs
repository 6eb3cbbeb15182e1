//! `ibfabric record`, `history` and `cables`, and the checks that use a history or `--drained`.

use std::time::{Duration, SystemTime};

use ib_mad::snapshot::Options;
use ib_tests::firmware::Firmware;
use ib_tests::{Fabric, Host};

use super::*;

const DAY: f64 = 24.0;

impl Site {
    /// Saves the fabric as `@name`, as if that were so many hours ago.
    fn save_at(&self, name: &str, hours_ago: f64, options: &Options) {
        let mut snapshot = self.client().snapshot(options).unwrap();
        snapshot.time = SystemTime::now() - Duration::from_secs_f64(hours_ago * 3600.0);
        snapshot.write(std::fs::File::create(self.folder.path().join(name)).unwrap()).unwrap();
    }

    fn record(&self, hours_ago: f64) {
        self.save_at("then", hours_ago, &Options::default());
        self.run("record --history @h @then").assert_ok();
    }

    fn story(&self, question: &str) -> Value {
        self.run(&format!("history --json --history @h {question}")).assert_ok().json()
    }

    fn bytes(&self) -> Vec<u8> {
        std::fs::read(self.folder.path().join("h")).unwrap()
    }
}

fn rises(story: &Value) -> Vec<(&str, u64)> {
    let all = story["rises"].as_array().unwrap().iter();
    all.map(|sum| (sum["name"].as_str().unwrap(), sum["rise"].as_u64().unwrap())).collect()
}

#[test]
fn rises_are_summed_across_resets_and_only_the_last_day_is_judged() {
    let site = rails();
    site.count(("leaf1", 5), Counter::SymbolErrors, 3000);
    site.record(100.0);
    for (hours_ago, errors) in [(72.0, 500), (71.0, 7), (30.0, 0)] {
        site.count(("leaf0", 6), Counter::SymbolErrors, errors);
        site.record(hours_ago);
    }
    site.finds_one("", "errors");
    site.finds("--history @h", &[]);
    for end in ["leaf0 6", "spine1 1", "leaf0", ""] {
        assert_eq!(rises(&site.story(end)), [("leaf0", 507)], "{end}");
    }
    assert_eq!(rises(&site.story("leaf0 5")), []);
    assert_eq!(rises(&site.story("leaf0 6 --since 4290m --until 70h")), [("leaf0", 7)]);

    // An operator who resets the counter does not hide what it had counted today.
    site.count(("leaf0", 6), Counter::SymbolErrors, 40);
    site.record(2.0);
    site.count(("leaf0", 6), Counter::SymbolErrors, 0);
    let finding = site.finds_one("--history @h", "link-flapping");
    assert_eq!(finding["values"]["symbol_error_counter_rise"], 40);
    site.finds("--history @h --threshold SymbolErrorCounter=40", &[]);
    let then = site.finds_one("--history @h --at 4290m", "link-flapping");
    assert_eq!(then["values"]["symbol_error_counter_rise"], 500);
    site.run("check --history @h --at 200h").assert_refused(&["it begins at"]);
    site.run("history nosuch --history @h").assert_refused(&["nosuch"]);
    site.run("history leaf0 77 --history @h").assert_refused(&["no port 77"]);
    site.run("history --history @h --since 1h").assert_failed(&["no sweep after"]);

    let worst = |options| {
        site.run(&format!("cables --json {options}")).assert_ok().json()["cables"][0].clone()
    };
    assert_eq!(worst("")["why"], "3000 errors");
    assert_eq!(worst("--history @h")["why"], "40 errors");
    assert_eq!(site.run("cables --csv").out.lines().count(), 1 + 12);
}

/// Whatever happens to a fabric, checking its history at some time gives the same result as
/// checking a snapshot from that time.
#[test]
fn the_fabric_of_any_time_is_judged_as_its_snapshot_is() {
    let (site, mut random, mut options) =
        (Site::new(), fastrand::Rng::with_seed(23), Options::default());
    (options.tables, options.partitions) = (true, true);
    let mut pulled = Vec::new();
    for hour in (1..=12).rev() {
        let (leaf, number) = (random.u8(1..LEAVES), random.u8(0..HOSTS));
        let (host, leaf) = (format!("h{leaf}{number}"), format!("leaf{leaf}"));
        site.change(|network| match random.u8(..5) {
            0 => network.node(&host).silent ^= true,
            1 => network.node(&leaf).silent ^= true,
            2 => network.node(&host).description = format!("{host}x mlx5_0").into(),
            3 => network.node(&host).guid = 0x0002_c903_0000_0100,
            _ if pulled.contains(&host) => {}
            _ => {
                network.unplug((&host, 1));
                pulled.push(host);
            }
        });
        site.count((&leaf, 1), Counter::RcvErrors, random.u64(..50));
        site.save_at(&format!("s{hour}"), f64::from(hour) + 0.5, &options);
    }
    let files = Vec::from_iter((1..=12).map(|hour| format!("@s{hour}"))).join(" ");
    site.run(&format!("record --history @h {files}")).assert_ok();
    for hour in 1..=12 {
        let [restored, saved] =
            [format!("--at {hour}h"), format!("--from @s{hour}")].map(|source| {
                let json = site
                    .run(&format!("check --json --routes --partitions --history @h {source}"))
                    .json();
                let ids =
                    json["findings"].as_array().unwrap().iter().map(|own| own["rule"].to_string());
                let mut ids = Vec::from_iter(ids);
                ids.sort();
                (
                    json["fabric"].clone(),
                    json["checked"].clone(),
                    json["unchecked"].as_array().unwrap().len(),
                    ids,
                )
            });
        assert_eq!(restored, saved, "{hour} hours ago");
    }
}

#[test]
fn what_is_gone_is_missed_until_it_is_back_forgotten_or_a_month_old() {
    let (start, site) = (std::time::Instant::now(), rails());
    site.count(("leaf0", 3), Counter::XmitPkts, 5000);
    site.record(40.0 * DAY);
    site.change(|network| ["gpu2_0", "gpu2_1"].map(|adapter| network.unplug((adapter, 1))));
    site.record(35.0 * DAY);
    site.record(6.0 * DAY);
    let gone = site.finds_one("--history @h --at 6d", "cable-missing");
    assert_eq!([&gone["message"], &gone["severity"]], ["host gpu2 is down", "warning"]);
    site.finds("--history @h", &[]);
    assert_says(&site.story("gpu2 --since 60d")["events"], "host gpu2 went down");

    site.change(|network| ["gpu3_0", "gpu3_1"].map(|adapter| network.unplug((adapter, 1))));
    site.record(1.0);
    site.finds_one("--history @h", "cable-missing");
    site.run("history gpu3 --history @h --forget").assert_ok();
    site.finds("--history @h", &[]);
    // A forgotten host that comes back is expected again.
    site.change(|network| network.plug(&Cable::new(("gpu3_0", 1), ("leaf0", 4))));
    // `--forget` went by the real clock, so the simulated clock has to catch up.
    site.wait(start.elapsed() + Duration::from_millis(2));
    site.run("record --history @h --once").assert_ok();
    site.change(|network| network.unplug(("gpu3_0", 1)));
    site.finds_one("--history @h", "cable-missing");
}

#[test]
fn a_moved_cable_is_an_event_and_a_slower_link_is_a_finding() {
    let site = rails();
    site.count(("leaf0", 5), Counter::XmitPkts, 5000);
    site.record(3.0);
    site.replug(("leaf0", 5), Cable::new(("leaf0", 7), ("spine0", 1)));
    site.record(2.0);
    site.finds("--history @h", &[]);
    assert_says(
        &site.story("spine0 1")["subject"],
        "<-> leaf0 port 7, and before that leaf0 port 5",
    );
    site.replug(("leaf0", 7), Cable::new(("leaf0", 7), ("spine0", 1)).lanes(2));
    site.record(1.0);
    assert_eq!(rises(&site.story("leaf0 5 --since 90m")), [], "the empty port has no far end now");
    site.finds("--history @h", &["link-flapping", "link-width"]);
    // After a repair, what the link did earlier today need not be reported any longer.
    site.replug(("leaf0", 7), Cable::new(("leaf0", 7), ("spine0", 1)));
    site.record(0.5);
    site.run("history leaf0 7 --history @h --forget").assert_ok();
    site.finds("--history @h", &[]);
    site.count(("spine0", 1), Counter::LinkDowned, 9);
    site.finds_one("--history @h", "link-flapping");
}

#[test]
fn hosts_behind_a_hung_switch_have_not_restarted() {
    let site = Site::new();
    for (hours_ago, is_hung) in [(3.0, false), (2.0, true), (1.0, false)] {
        site.change(|network| network.node("leaf2").silent = is_hung);
        site.record(hours_ago);
    }
    let events = site.story("h21")["events"].to_string();
    assert!(events.contains("leaf2") && !events.contains("restart"), "{events}");
}

#[test]
fn a_cable_is_followed_by_its_serial_number() {
    let (site, mut options) = (rails(), Options::default());
    options.phy = Some(ib_mad::phy::Detail::Brief);
    let firmware = Firmware::on(&site);
    let record = |hours_ago| {
        site.save_at("then", hours_ago, &options);
        site.run("record --history @h @then").assert_ok();
    };
    let put = |end, serial: &str| firmware.port(end, |port| port.serial = serial.into());
    put(("leaf0", 5), "BAD1");
    record(5.0);
    site.count(("leaf0", 5), Counter::SymbolErrors, 70);
    record(4.0);
    put(("leaf0", 5), "NEW1");
    put(("leaf1", 6), "BAD1");
    record(3.0);
    site.count(("leaf0", 5), Counter::SymbolErrors, 71);
    site.count(("leaf1", 6), Counter::SymbolErrors, 20);
    firmware.port(("leaf1", 6), |port| port.rx_microwatts[1] = 20);
    record(2.0);
    for question in ["leaf1 6", "BAD1"] {
        let story = site.story(question);
        assert_eq!(rises(&story), [("leaf0", 70), ("leaf1", 20)], "{story:#}");
        assert_says(&story["events"], "receives -17 dBm");
    }
    let worst = &site.run("cables --json --history @h").json()["cables"][0];
    assert_says(&worst["why"], "receives -17 dBm");
}

#[test]
fn drained_hosts_may_be_down_or_reboot_but_keep_their_other_faults() {
    let site = saved(rails());
    site.write("drained", "\u{feff}GPU[1-2]\r\n\r\ngpu[900-903] # new\r\n");
    site.change(|network| {
        network.unplug(("gpu1_0", 1));
        network.node("gpu1_1").silent = true;
    });
    for leaf in ["leaf0", "leaf1"] {
        site.count((leaf, 3), Counter::LinkDowned, 3);
        site.count((leaf, 3), Counter::XmitDiscards, 500);
    }
    let run = site.run("check --since @a --drained @drained");
    run.assert_ok().assert_out(&["on drained hosts"]);
    site.count(("leaf0", 3), Counter::SymbolErrors, 500);
    assert_eq!(
        site.finds_one("--since @a --drained @drained", "link-flapping")["rule"],
        "errors-rising"
    );
    site.write("drained", "gpu[1-");
    site.run("check --drained @drained").assert_refused(&["drained hosts"]);

    // A switch is not excused by the hosts behind it.
    let site = saved(Site::new());
    site.write("drained", "h[10-13]");
    site.change(|network| {
        (1..=SPINES).for_each(|uplink| network.unplug(("leaf1", HOSTS + uplink)))
    });
    assert_eq!(
        site.finds_one("--since @a --drained @drained", "cable-missing")["severity"],
        "critical"
    );
}

/// The sweep must be live, because a snapshot file has already lost its keys.
#[test]
fn a_history_holds_no_m_key() {
    let site = rails();
    site.change(|network| network.port(("gpu0_0", 1)).m_key = 0x1234_5678_9abc_def1);
    let fabric = site.client().discover().unwrap();
    let info = fabric.origin().info().unwrap();
    assert_eq!(info.m_key(), 0x1234_5678_9abc_def1);

    site.run("record --history @h --once").assert_ok();
    let stored = String::from_utf8_lossy(&site.bytes()).into_owned();
    // A history holds PortInfo in hex. The GID prefix and the LID follow the M_Key.
    let after_key = hex::encode(&ib_mad::Layout::as_bytes(info)[8..18]);
    assert!(stored.contains(&after_key) && !stored.contains("123456789abcdef1"));
}

#[test]
fn what_cannot_be_recorded_changes_nothing() {
    let site = rails();
    site.record(5.0);
    let before = site.bytes();
    for (name, hours_ago) in [("older", 6.0), ("newer", 4.0), ("cut", 3.0)] {
        site.save_at(name, hours_ago, &Options::default());
    }
    site.write("cut", &site.read("cut")[..900]);
    site.run("record --history @h @newer @older").assert_refused(&["older", "has reached"]);
    site.run("record --history @h @newer @cut").assert_refused(&["nothing was recorded", "cut"]);
    site.run("record --history @h @then").assert_ok().assert_err(&["already"]);
    let other = Site::new();
    other.change(|network| network.nodes.iter_mut().skip(1).for_each(|node| node.guid += 1 << 32));
    for command in ["record --once", "check", "export --once"] {
        let line = format!("{command} --history {}/h", site.folder.path().display());
        other.run(&line).assert_refused(&["another fabric"]);
    }
    assert!(site.bytes() == before);

    // The header of an SQLite file has its user_version at byte 60, and its application_id at 68.
    let edited = |at: usize| [&before[..at], &[0, 0, 0, 9], &before[at + 4..]].concat();
    for (content, why) in [
        (edited(60), "newer release"),
        (edited(68), "not a history"),
        (site.read("newer").into(), "not a history"),
        (b"x".into(), "not a history"),
    ] {
        site.write("h", &content);
        for command in ["record --once", "history", "check"] {
            site.run(&format!("{command} --history @h")).assert_refused(&[why]);
        }
        assert!(site.bytes() == content);
    }
    site.run("history --history @missing").assert_refused(&["missing"]);
    assert!(!site.folder.path().join("missing").exists());
}

#[test]
fn a_clock_that_steps_back_loses_no_rise() {
    let site = rails();
    let mut ahead = site.client().snapshot(&Options::default()).unwrap();
    ahead.time += Duration::from_secs(7200);
    site.record(1.0);
    ahead.write(std::fs::File::create(site.folder.path().join("ahead")).unwrap()).unwrap();
    site.run("record --history @h @ahead").assert_ok();
    site.count(("leaf0", 5), Counter::SymbolErrors, 90);
    site.run("record --history @h --once").assert_ok().assert_err(&["stepped back"]);
    assert_eq!(
        (site.story("")["sweeps"].clone(), rises(&site.story(""))),
        (3.into(), vec![("leaf0", 90)])
    );
    site.finds_one("--history @h", "link-flapping");
}

#[test]
fn keep_bounds_the_size_and_drops_nothing_that_still_holds() {
    let (site, mut sizes) = (rails(), Vec::new());
    site.record(100.0 * DAY);
    site.change(|network| network.unplug(("gpu3_1", 1)));
    for day in (1..=24).rev() {
        for port in 1..=6 {
            site.count(("leaf0", port), Counter::XmitDiscards, 30 - day);
        }
        site.save_at("then", day as f64 * DAY - 1.0, &Options::default());
        site.run("record --history @h --keep 3d @then").assert_ok();
        sizes.push(site.bytes().len());
    }
    assert!(sizes[23] <= sizes[7] + 4096, "{sizes:?}");
    assert!(site.story("--since 200d")["sweeps"].as_u64().unwrap() <= 5);
    site.finds_one("--history @h --at 1h", "cable-missing");
}

#[test]
fn a_recorder_admits_readers_but_no_second_writer_and_survives_a_kill() {
    let lab = Fabric::lab();
    let mut recorder = lab.spawn_ours("ibfabric record --history h --interval 1");
    recorder.wait_for("recording");
    lab.ours("ibfabric record --history h --once")
        .assert_refused(&["another ibfabric is recording"]);
    lab.console(r#"PerformanceSet "leaf2"[1] PortCounters.SymbolErrorCounter=77"#);
    let is_told =
        || lab.ours("ibfabric history gpu04 --history h").assert_ok().out.contains("rose by 77");
    recorder.wait_until("the rise to be recorded", |_| is_told());
    lab.ours("ibfabric history gpu04 --history h --forget").assert_ok();
    drop(recorder);
    lab.ours("ibfabric record --history h --once").assert_ok();
    assert!(is_told());
}

#[test]
fn a_full_disk_loses_nothing() {
    let (site, host) = (rails(), Host::new([]));
    site.record(3.0);
    site.count(("leaf0", 5), Counter::SymbolErrors, 90);
    site.save_at("next", 2.0, &Options::default());
    let script = r#"mkdir disk && mount -t tmpfs -o size=512k none disk && cp "$1/h" disk/ &&
        { cat /dev/zero >disk/rest; truncate -s -36K disk/rest; ! "$0" record --history disk/h "$1/next"; } &&
        rm disk/rest && "$0" record --history disk/h "$1/next" && "$0" history --history disk/h"#;
    let [program, folder] = [ib_tests::tool("ibfabric"), site.folder.path().into()]
        .map(|path| path.display().to_string());
    let run = host.run("unshare", &["-rm", "sh", "-c", script, &program, &folder]);
    run.assert_ok().assert_err(&["disk is full"]).assert_out(&["rose by 90", "2 sweeps"]);
}

/// The file was written once, with format version 1. Never write it again.
#[test]
fn version_1_opens_whole() {
    let (site, mut bytes) = (rails(), Vec::new());
    let packed = &include_bytes!("history-1.db.gz")[..];
    std::io::copy(&mut flate2::read::GzDecoder::new(packed), &mut bytes).unwrap();
    site.write("h", bytes);
    assert_eq!(rises(&site.story("gpu04 --since 2020-01-01")), [("leaf2", 77)]);
    let check = site.run("check --json --routes --partitions --history @h --at 2999-01-01").json();
    assert_eq!(
        (&check["fabric"]["links"], &check["unchecked"]),
        (&11.into(), &serde_json::json!([]))
    );
    assert_says(&check["findings"], "SymbolErrorCounter 77 (+77)");
}
