//! Snapshots, whose checksum is put right so that the records count.

#![no_main]

use ib_fuzz::{invariants, tools};
use ib_mad::snapshot::Snapshot;

const LINES: &[&str] = &[
    "ibfabric check -v --routes --from @/input --since @/before.snap",
    "ibfabric diff @/before.snap @/input",
    "ibfabric export --once --from @/input",
    "ibfabric report --routes --from @/input @/now.html",
    "ibnetdiscover --full --grouping --from @/input",
    "iblinkinfo --from @/input",
    "ibqueryerrors --report-port --data --from @/input",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let _ = Snapshot::read(input);
    let sealed = seal(input);
    if let Ok(snapshot) = Snapshot::read(&sealed[..]) {
        invariants::snapshot(&snapshot);
        tools::run_on_file(&sealed, LINES);
    }
});

/// The same records, with a true last line.
fn seal(input: &[u8]) -> Vec<u8> {
    let lines = input.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let lines: Vec<_> = lines.filter(|it| !it.starts_with(b"{\"end\"")).collect();
    let crc32 = crc32fast::hash(&lines.concat());
    let end = format!("\n{{\"end\":{{\"crc32\":{crc32}}}}}\n");
    [lines.join(&b'\n'), end.into()].concat()
}
