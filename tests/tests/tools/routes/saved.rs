//! Routes that come from a snapshot, or from tables read in bulk, must equal those of a hop-by-hop
//! trace.

use ib_tests::Host;
use ib_tests::fake::{Fake, reroute};

use super::GPU04;

const LIDS: [u16; 6] = [1, 2, 5, 10, 11, 77];

fn sick_lab() -> Fake {
    let fake = Fake::lab();
    reroute(&fake, "leaf2", 2, 255);
    reroute(&fake, "leaf2", 10, 1);
    fake
}

#[test]
fn a_snapshot_gives_what_the_live_fabric_did() {
    let (fake, host) = (sick_lab(), Host::new([]));
    let file = host.path("routes.snap").display().to_string();
    fake.ours(&format!("ibfabric snapshot --routes {file}")).assert_ok();
    let mut lines: Vec<String> = [
        "ibtracert login01 gpu04 --json",
        "ibtracert -D 0 0,1,7",
        "ibtracert -f -n gpu04 leaf1",
        "ibroute 10",
        "ibroute -a leaf2 2 7",
        "ibroute -n -D 0,1 0x9000",
        "dump_fts",
        "dump_fts -n --json 3",
        "dump_lfts",
    ]
    .map(String::from)
    .into();
    lines.push(format!("ibtracert -G {GPU04} login01"));
    lines.extend(LIDS.map(|to| format!("ibtracert -v 5 {to}")));
    for line in lines {
        let (live, saved) = (fake.ours(&line), fake.ours(&format!("{line} --from {file}")));
        assert!(!live.out.is_empty() && saved.requests.is_empty(), "{line}: {}", live.err);
        assert_eq!((saved.status, saved.out), (live.status, live.out), "{line}");
    }
    fake.ours(&format!("ibroute gpu04 --from {file}")).assert_refused(&["not a switch"]);
    fake.ours(&format!("ibtracert 77 1 --from {file}")).assert_refused(&["LID 77"]);
    fake.ours(&format!("dump_fts -M --from {file}")).assert_refused(&["multicast"]);
    fake.ours(&format!("dump_mfts --from {file}")).assert_refused(&["multicast"]);

    fake.change(|network| network.node("leaf2").silent = true);
    fake.ours(&format!("ibfabric snapshot --routes {file}"));
    fake.ours(&format!("ibtracert 1 5 --from {file}")).assert_failed(&["not known"]);
    fake.ours(&format!("ibfabric snapshot {file}"));
    fake.ours(&format!("dump_fts --from {file}")).assert_refused(&["--routes"]);
}

#[test]
fn many_pairs_give_what_few_do() {
    for is_hung in [false, true] {
        let (fake, host) = (sick_lab(), Host::new([]));
        fake.change(|network| network.node("gpu04").silent = is_hung);
        let pairs = LIDS.map(|from| LIDS.map(|to| format!("{from} {to}\n")).concat()).concat();
        let routes = |times: usize| {
            let file = host.write("pairs", pairs.repeat(times));
            let run = fake.ours(&format!("ibtracert -v --ports-file {}", file.display()));
            (
                run.status,
                run.out.rsplit_once(&format!("{} lid/guid", 36 * times)).unwrap().0.to_owned(),
            )
        };
        let (status, few) = routes(1);
        assert!(few.contains("\nTo ca"), "{few}");
        assert_eq!(routes(3), (status, few.repeat(3)));
    }
}
