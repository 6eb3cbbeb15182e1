//! The size of a history, and the time that a question takes.

use std::time::{Duration, SystemTime};

use ib_tests::fake::{Counter, Fake};
use ib_tests::{Host, topology};

use crate::measure::{Cost, findings};
use crate::table::{Goal, Row, Unit};

const MONTH: Duration = Duration::from_secs(30 * 86_400);
const QUIET_SWEEPS: u64 = 1440;
/// This many ports have new errors in every sweep of the month.
const NOISY_PORTS: u8 = 20;

/// Recording a month would take hours, so the rows of one real sweep are repeated for each minute.
const REPEAT: &str = "
    BEGIN;
    WITH RECURSIVE minute (id) AS (SELECT 3 UNION ALL SELECT id + 1 FROM minute WHERE id < 43200)
        INSERT INTO sweep SELECT id, (SELECT time_ms FROM sweep WHERE id = 1) + 60000 * (id - 1) FROM minute;
    INSERT INTO rise SELECT node, port, id, counter, amount, 0, 0
        FROM sweep CROSS JOIN (SELECT * FROM rise WHERE sweep = 2) WHERE id > 2;
    INSERT INTO part SELECT kind, node, slot, id - 1, id, serial, data
        FROM sweep CROSS JOIN (SELECT * FROM part WHERE since = 2 AND kind = 'counters') WHERE id > 2;
    UPDATE part SET since = 43200 WHERE since = 2 AND until IS NULL AND kind = 'counters';
    COMMIT;";

pub(crate) fn rows(hosts: usize) -> Vec<Row> {
    let (host, start) =
        (Host::new([]).patience(Duration::from_secs(900)), SystemTime::now() - MONTH);
    let size = |name| std::fs::metadata(host.path(name)).unwrap().len() as f64;
    let record = |fake: &Fake, history: &str, minutes: std::ops::Range<u64>| {
        let mut snapshot = fake.client().snapshot(&Default::default()).unwrap();
        let files = minutes.map(|minute| {
            snapshot.time = start + Duration::from_secs(60 * minute);
            snapshot
                .write(std::fs::File::create(host.path(&format!("{minute}.snap"))).unwrap())
                .unwrap();
            format!("{minute}.snap")
        });
        host.ours(&format!(
            "ibfabric record --history {history} {}",
            Vec::from_iter(files).join(" ")
        ))
        .assert_ok();
    };

    // What a quiet sweep stores does not depend on the size of the fabric.
    let small = Fake::from_topology(&topology::fat_tree(64));
    record(&small, "quiet.db", 0..1);
    let before = size("quiet.db");
    record(&small, "quiet.db", 1..QUIET_SWEEPS + 1);
    let quiet = (size("quiet.db") - before) / QUIET_SWEEPS as f64;

    let fake = Fake::from_topology(&topology::fat_tree(hosts));
    record(&fake, "month.db", 0..1);
    let first = size("month.db");
    let healthy = Cost::ours(&host, "ibfabric check --json --history month.db --from 0.snap", 1);
    fake.change(|network| {
        for port in 1..=NOISY_PORTS {
            network.port(("leaf0001", port)).counters.insert(Counter::SymbolErrors, 3);
        }
    });
    record(&fake, "month.db", 1..2);
    rusqlite::Connection::open(host.path("month.db")).unwrap().execute_batch(REPEAT).unwrap();
    let link =
        Cost::ours(&host, "ibfabric history leaf0001 1 --history month.db --since 31d --json", 3);
    let is_right = link.run.json()["rises"][0]["rise"] == 3 * 43_199;

    let month =
        format!("30 days of history, {hosts} hosts, {NOISY_PORTS} ports with errors every minute");
    vec![
        Row::new("A quiet sweep in a history".into(), Unit::Bytes, quiet, Goal::AtMost(500.0)),
        Row::new(
            format!("The first sweep in a history, without routes, {hosts} hosts"),
            Unit::Bytes,
            first,
            Goal::AtMost(200e6),
        ),
        Row::new(month, Unit::Bytes, size("month.db"), Goal::AtMost(1000e6)),
        Row::new(
            "`ibfabric history` of one of those links".into(),
            Unit::Elapsed,
            link.elapsed_ms,
            Goal::AtMost(200.0),
        )
        .fault((!is_right).then(|| format!("the sum is wrong: {}", link.run))),
        Row::new(
            format!("`ibfabric check --history` on a snapshot, {hosts} hosts"),
            Unit::Elapsed,
            healthy.elapsed_ms,
            Goal::AtMost(5000.0),
        )
        .fault(findings(&healthy.run)),
    ]
}
