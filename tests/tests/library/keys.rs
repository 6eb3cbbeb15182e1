//! A secured subnet, where each port has its own key.

use std::fs;
use std::path::Path;
use std::time::Duration;

use ib_mad::field::DumpStyle;
use ib_mad::keys::Keys;
use ib_mad::sa::{PortInfoRecord, Query};
use ib_mad::smp::{NodeInfo, NodeType, PortInfo};
use ib_mad::watch::Watcher;
use ib_mad::{Class, Client, Config, DirectedPath, Layout, Lid, Method, Request, Route};
use ib_tests::Fabric;
use ib_tests::fake::{Cable, Fake};
use tempfile::TempDir;

/// Every key starts with these bytes, so that a test can find a leaked key in any output.
const MARK: u64 = 0x5ec2_e7c0_de00_0000;
const VS_MARK: u64 = MARK | 0x80_0000;

/// The lab, with the files of its subnet manager. The key of a port ends in its LID.
struct Secured {
    fake: Fake,
    folder: TempDir,
}

impl Secured {
    fn new(protection: u8) -> Self {
        let lab = Self { fake: Fake::lab(), folder: tempfile::tempdir().unwrap() };
        lab.write_files();
        lab.protect(protection);
        lab
    }

    fn protect(&self, level: u8) {
        self.fake.change(|network| {
            for name in "login01 qdr02 store03 gpu04 slow05 router06 leaf1 leaf2 spine1".split(' ')
            {
                for port in &mut network.node(name).ports {
                    (port.m_key, port.m_key_protect) = (MARK | u64::from(port.lid), level);
                }
            }
        });
    }

    fn write_files(&self) {
        let fabric = self.fake.client().discover().unwrap();
        let [mut m_keys, mut vs_keys, mut lids, mut neighbors] = [const { String::new() }; 4];
        for port in fabric.nodes().flat_map(|node| node.end_ports()) {
            let (guid, Some(Lid(lid))) = (port.guid(), port.lid()) else { continue };
            m_keys += &format!("{guid} {:#018x}\n\n", MARK | u64::from(lid));
            vs_keys += &format!("{guid} {:#018x}\n\n", VS_MARK | u64::from(lid));
            lids += &format!("{guid} {lid:#06x} {lid:#06x}\n\n");
        }
        for (near, far) in fabric.ports().filter_map(|port| Some((port, port.peer()?))) {
            let [near, far] = [near, far].map(|end| format!("{}:{}", end.guid(), end.number()));
            neighbors += &format!("{near} {far}\n\n");
        }
        let names = ["guid2mkey", "guid2vs_key", "guid2lid", "neighbors"];
        for (name, text) in names.into_iter().zip([m_keys, vs_keys, lids, neighbors]) {
            fs::write(self.path(name), text).unwrap();
        }
        self.fake.take_requests();
    }

    fn path(&self, name: &str) -> String {
        self.folder.path().join(name).display().to_string()
    }

    fn client(&self) -> Client {
        let mut client = self.fake.client();
        client.config_mut().keys = Keys::read(&self.folder).unwrap();
        client
    }

    /// The keys other than 0 that have reached a node since the last call.
    fn keys_seen(&self, node: &str) -> Vec<u64> {
        let requests = self.fake.take_requests();
        let there = requests.iter().filter(|request| request.node.as_deref() == Some(node));
        there.map(|request| key_in(&request.mad)).filter(|&key| key != 0).collect()
    }

    fn swap_gpu04_and_slow05(&self) {
        self.fake.change(|network| {
            network.unplug(("gpu04", 1));
            network.unplug(("slow05", 1));
            network.plug(&Cable::new(("gpu04", 1), ("leaf2", 2)));
            network.plug(&Cable::new(("slow05", 1), ("leaf2", 1)));
        });
        self.fake.wait(Duration::from_secs(60));
    }
}

fn key_in(mad: &[u8]) -> u64 {
    u64::from_be_bytes(mad[24..32].try_into().unwrap())
}

fn has_key(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes).to_lowercase().replace(' ', "");
    let has = |wanted: &[u8]| bytes.windows(wanted.len()).any(|window| window == wanted);
    let decimal = &MARK.to_string()[..10];
    has(&MARK.to_be_bytes()[..5])
        || has(&MARK.to_le_bytes()[3..])
        || ["5ec2e7c0de", "94,194,231", r"\xc2\xe7\xc0", decimal]
            .iter()
            .any(|form| text.contains(form))
}

fn path(ports: &[u8]) -> DirectedPath {
    DirectedPath::new(ports).unwrap()
}

#[test]
fn every_tool_reaches_every_port_and_shows_no_key() {
    let lab = Secured::new(2);
    lab.fake.ours("smpquery -t 10 ni 5").assert_failed(&["timed out"]);
    let [snapshot, cache, capture] = ["snap", "cache", "pcap"].map(|name| lab.path(name));
    for line in [
        &format!("ibnetdiscover --cache {cache}"),
        &format!("ibfabric snapshot --routes {snapshot}"),
        "iblinkinfo --json",
        "ibqueryerrors -G gpu04",
        "smpquery pi 5 1",
        "smpquery --json -D pi 0,1,7,3,3 2",
        "smpquery -c pi 11 0,1 1",
        "smpdump 5 0x15 1",
        "smpdump --json -D 0,1 0x15",
        "ibtracert 2 5",
        "dump_fts",
        "sminfo",
        "ibportstate 11 2 disable",
    ] {
        let run = lab.fake.ours(&format!("{line} -d --keys {} --capture {capture}", lab.path("")));
        assert_eq!(run.assert_ok().wire.timeouts, 0, "{run}");
        assert!(!has_key(run.out.as_bytes()) && !has_key(run.err.as_bytes()), "{run}");
        assert!(!has_key(&fs::read(&capture).unwrap()), "{line}");
    }
    assert!(!has_key(&fs::read(&cache).unwrap()) && !has_key(&fs::read(&snapshot).unwrap()));
    let saved = ib_mad::snapshot::Snapshot::open(&snapshot).unwrap();
    assert!(saved.fabric.ports().flat_map(|port| port.info()).all(|info| info.m_key() == 0));

    let line = format!("smpquery -K pi 5 1 --keys {} --capture {capture}", lab.path(""));
    assert!(has_key(lab.fake.ours(&line).out.as_bytes()) && !has_key(&fs::read(&capture).unwrap()));
}

#[test]
fn debug_output_has_no_key() {
    let lab = Secured::new(2);
    let mut client = lab.client();
    let reply = client.request(Request::get::<PortInfo>(Lid(5), 1)).unwrap();
    assert!(has_key(reply.mad()));
    let packet =
        ib_mad::engine::Packet::Mad { from: *reply.from(), mad: reply.mad().to_vec().into() };
    let (fabric, keys) = (client.discover().unwrap(), &client.config().keys);
    let mut text = format!("{client:?} {keys:?} {reply:?} {packet:?} {fabric:?}");

    let mut record = PortInfoRecord::default();
    record.set_port_info(reply.try_attribute().unwrap());
    lab.fake.hook(move |request, _| request.reply_as(&record).edit_mad(|mad| mad[45] = 9));
    let table = client.sa_table(&Query::<PortInfoRecord>::new()).unwrap();
    assert!(has_key(table.iter().next().unwrap().as_bytes()));
    text += &format!("{table:?} {record:?}");
    for field in PortInfoRecord::FIELDS {
        field.write_line(record.as_bytes(), DumpStyle::default(), &mut text);
    }
    assert!(!has_key(text.as_bytes()), "{text}");
}

#[tokio::test(start_paused = true)]
async fn the_async_client_has_them_too() {
    let (lab, mut config) = (Secured::new(2), Config::default());
    config.keys = Keys::read(&lab.folder).unwrap();
    let fabric = lab.fake.tokio_client(config).discover().await.unwrap();
    assert_eq!((fabric.nodes().len(), fabric.faults().len()), (9, 0));
}

#[test]
fn each_class_has_its_key_and_a_request_may_have_its_own() {
    let lab = Secured::new(0);
    let mut client = lab.client();
    client.config_mut().m_key = 7;
    let mut sent = |request: Request| {
        let _ = client.request(request.with_retries(0));
        key_in(&lab.fake.take_requests()[0].mad)
    };
    let vendor = || Request::new(Class(0x0a), Method::GET, 0x17, Lid(5));
    assert_eq!(sent(vendor()), VS_MARK | 5);
    assert_eq!(sent(vendor().with_key(9)), 9);
    assert_eq!(sent(vendor().with_data(&[0, 0, 0, 0, 0, 0, 0, 8])), 8);
    assert_eq!(sent(Request::class_port_info(Class::PERF, Lid(5))), 0);
    assert_eq!(sent(Request::get::<NodeInfo>(Route::LOCAL, 0)), MARK | 1);
    assert_eq!(sent(Request::get::<NodeInfo>(Lid(5), 0).with_key(0)), 0);
    assert_eq!(sent(Request::get::<NodeInfo>(Lid(99), 0)), 7);
}

#[test]
fn a_node_in_the_place_of_another_gets_one_request_with_its_key() {
    let lab = Secured::new(1);
    lab.swap_gpu04_and_slow05();
    let fabric = lab.client().discover().unwrap();
    assert_eq!((fabric.nodes().len(), fabric.faults().len()), (9, 0));
    assert_eq!(lab.keys_seen("slow05"), [MARK | 5]);
}

#[test]
fn a_cable_that_moved_within_a_switch_works_from_both_ends() {
    let lab = Secured::new(2);
    lab.fake.change(|network| {
        network.unplug(("spine1", 3));
        network.plug(&Cable::new(("spine1", 3), ("leaf2", 8)));
    });
    lab.fake.wait(Duration::from_secs(60));
    let mut client = lab.client();
    assert_eq!(client.discover().unwrap().faults().len(), 0);
    client.get::<NodeInfo>(path(&[1, 7, 3, 8]), 0).unwrap();
}

#[test]
fn a_claim_gets_no_key() {
    let lab = Secured::new(0);
    let leaf = lab.client().get::<NodeInfo>(Lid(10), 0).unwrap().port_guid();
    lab.fake.hook(move |request, network| match request.node.as_deref() {
        Some(name @ ("gpu04" | "qdr02")) if request.is::<NodeInfo>() => {
            network.answer(request).edit_as(|info: &mut NodeInfo| {
                info.set_node_type(NodeType::SWITCH);
                info.set_local_port_num(2);
                if name == "gpu04" {
                    info.set_port_guid(leaf);
                }
            })
        }
        _ => network.answer(request),
    });
    let mut client = lab.client();
    for host in [path(&[1, 2]), path(&[1, 7, 3, 1])] {
        client.get::<NodeInfo>(host, 0).unwrap();
        lab.fake.take_requests();
        let _ = client.get::<NodeInfo>(host.through(1).unwrap(), 0);
        assert_eq!(key_in(&lab.fake.take_requests()[0].mad), 0, "beyond {host}");
    }
    client.get::<PortInfo>(path(&[1, 7, 3, 1]), 1).unwrap();
    assert_eq!(lab.keys_seen("gpu04"), [0; 0]);
}

#[test]
fn stale_files_are_named_and_a_watcher_reads_new_ones() {
    let lab = Secured::new(2);
    let (mut client, mut watcher) = (lab.client(), Watcher::new(Default::default()));
    lab.swap_gpu04_and_slow05();
    let stale = client.watch(&mut watcher).unwrap().snapshot;
    assert_eq!(stale.fabric.nodes().len(), 7);
    let blames_files = stale.fabric.faults().iter().map(|fault| fault.detail.contains("key files"));
    assert_eq!(Vec::from_iter(blames_files), [true; 2]);
    client.get::<NodeInfo>(Lid(5), 0).unwrap();

    lab.protect(0);
    lab.write_files();
    lab.protect(2);
    fs::write(lab.path("guid2cckey"), "").unwrap();
    assert_eq!(client.watch(&mut watcher).unwrap().snapshot.fabric.nodes().len(), 9);
}

#[test]
fn the_config_names_the_folder_and_a_typed_key_sets_it_aside() {
    let lab = Secured::new(0);
    fs::write(lab.path("conf"), "m_key=3\nkeys = .\n").unwrap();
    for (options, key) in
        [("", MARK | 5), ("-y 7", 7), (&format!("-y 7 --keys {}", lab.path("")), MARK | 5)]
    {
        lab.fake.ours(&format!("smpquery -z {} {options} ni 5", lab.path("conf"))).assert_ok();
        assert_eq!(lab.keys_seen("gpu04")[0], key, "{options}");
    }
}

#[test]
fn files_are_read_as_saved_or_refused_without_their_content() {
    let lab = Secured::new(2);
    let clean = fs::read_to_string(lab.path("guid2mkey")).unwrap();
    let run = |text: &str| {
        fs::write(lab.path("guid2mkey"), text).unwrap();
        lab.fake.ours(&format!("smpquery --keys {} ni 5", lab.path("")))
    };
    let messy = clean.to_uppercase().replace(' ', "\t ").replace("\n\n", " # note\r\n");
    run(&format!("\u{feff}{messy}{clean}")).assert_ok();
    run(&format!("# keys\r{}", clean.replace('\n', "\r"))).assert_ok();
    let line = format!("ibnetdiscover --keys {} --cache {}", lab.path(""), lab.path("guid2mkey"));
    lab.fake.ours(&line).assert_failed(&["reads that file"]);
    let first = clean.lines().next().unwrap();
    for bad in [
        &format!("{first}g"),
        &first.replace(" 0x", " "),
        &first[19..],
        &format!("{} 0x1", &first[..18]),
    ] {
        let run = run(&format!("{first}\n\n{bad}\n"));
        assert!(
            run.assert_failed(&["guid2mkey, line 3"]).wire.mads == 0
                && !has_key(run.err.as_bytes())
        );
    }
    fs::remove_file(lab.path("neighbors")).unwrap();
    run(&clean).assert_failed(&["neighbors"]);
    let empty = tempfile::tempdir().unwrap();
    for (folder, cause) in
        [(empty.path(), "no key file"), (Path::new(&lab.path("x")), "cannot read")]
    {
        assert!(Keys::read(folder).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn a_key_that_all_ports_share_also_serves_a_place_that_the_files_lack() {
    let lab = Secured::new(0);
    let own = fs::read_to_string(lab.path("guid2mkey")).unwrap();
    let shared = own.lines().filter_map(|line| Some(format!("{} 0x7\n", line.get(..18)?)));
    lab.fake.change(|network| {
        network.unplug(("gpu04", 1));
        network.plug(&Cable::new(("gpu04", 1), ("leaf2", 5)));
    });
    lab.fake.wait(Duration::from_secs(60));
    for (text, sent) in [(shared.collect::<String>() + "0xdead 0x8", &[7][..]), (own.clone(), &[])]
    {
        fs::write(lab.path("guid2mkey"), text).unwrap();
        lab.client().get::<NodeInfo>(path(&[1, 7, 3, 5]), 0).unwrap();
        assert_eq!(lab.keys_seen("gpu04"), sent);
    }
}

/// ibsim keeps no M_Key, so OpenSM records zeros. They are replaced, and the files then used on the
/// fake, which has the same GUIDs and cables.
#[test]
fn the_files_of_opensm_place_every_port() {
    let real = Fabric::lab();
    let is_written = |name: &&str| fs::read(real.path(name)).is_ok_and(|text| text.len() > 300);
    assert!((0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        ["guid2mkey", "guid2lid", "neighbors"].iter().all(is_written)
    }));
    real.stop_sm();
    real.ours("ibnetdiscover --keys . --strict").assert_ok();

    let lab = Secured::new(2);
    let mut m_keys = real.read("guid2mkey");
    for line in fs::read_to_string(lab.path("guid2mkey")).unwrap().split_terminator("\n\n") {
        m_keys = m_keys.replace(&format!("{} 0x0000000000000000", &line[..18]), line);
    }
    real.write("guid2mkey", m_keys);
    for line in ["iblinkinfo", "smpquery ni 4", "smpquery si 11"] {
        let run = lab.fake.ours(&format!("{line} --strict --keys {}", real.path("").display()));
        assert_eq!(run.assert_ok().wire.timeouts, 0);
    }
}
