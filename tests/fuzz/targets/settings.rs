//! Settings files. The first byte selects the kind: ibdiag.conf, thresholds, the pairs of
//! `ibtracert`, the JSON of `--known`, or OpenSM's key files separated by zero bytes.

#![no_main]

use std::fs;
use std::sync::LazyLock;

use ib_fuzz::invariants::{self, printable};
use ib_fuzz::lab::{BEFORE, lab};
use ib_fuzz::{is_one_in, tools};
use ib_mad::health::{Checks, Diagnosis, Known, Source};
use ib_mad::keys::Keys;

const KEY_FILES: [&str; 4] = ["guid2mkey", "neighbors", "guid2lid", "guid2vskey"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    // A slash could lead `keys=` out of the scratch folder.
    [b'c', content @ ..] if !content.contains(&b'/') => {
        text(content, "smpquery nodedesc 10 -z @/input")
    }
    [b't', content @ ..] => {
        text(content, "ibqueryerrors -G 0x0002c9030000d001 --threshold-file @/input")
    }
    [b'p', content @ ..] => text(content, "ibtracert --ports-file @/input"),
    [b'j', content @ ..] => known(content),
    [b'k', files @ ..] => keys(files),
    _ => {}
});

fn text(content: &[u8], line: &str) {
    tools::run_on_file(content, &[line]);
    if is_one_in(8, content) {
        tools::assert_same_from_windows(content, line);
    }
}

/// Each finding is either reported or set apart as known. The file itself can cause further
/// findings, by naming a host or a link that is not there.
fn known(content: &[u8]) {
    static USUAL: LazyLock<Diagnosis> =
        LazyLock::new(|| invariants::check(&BEFORE, &Checks::default()));

    if let Ok(known) = Known::from_json(&String::from_utf8_lossy(content)) {
        let mut checks = Checks::default();
        checks.known = Some(&known);
        let diagnosis = invariants::check(&BEFORE, &checks);
        let all = diagnosis.findings.iter().chain(&diagnosis.known);
        let usual = all.filter(|finding| finding.source != Some(Source::Known));
        assert_eq!(usual.count(), USUAL.findings.len());
    }
    if is_one_in(16, content) {
        tools::run_on_file(content, &["ibfabric check --from @/before.snap --known @/input"]);
    }
}

/// No error repeats a key, and no M_Key is sent that is not in its file.
fn keys(input: &[u8]) {
    let mut files = input.split(|&byte| byte == 0).map(String::from_utf8_lossy);
    let files = KEY_FILES.map(|name| (name, files.next().unwrap_or_default()));
    let folder = tools::folder().join("keys");
    fs::create_dir_all(&folder).unwrap();
    for (name, content) in &files {
        fs::write(folder.join(name), content.as_bytes()).unwrap();
    }
    let keys = Keys::read(&folder).inspect_err(|error| {
        let reason = error.to_string().replace(&*folder.to_string_lossy(), "");
        assert!(!reason.replace("0x hex", "").replace("0xGUID", "").contains("0x"), "{reason}");
    });
    let Some(keys) = printable(keys) else {
        return;
    };

    let fake = lab();
    let mut client = fake.client();
    client.config_mut().keys = keys;
    assert_eq!(client.discover().unwrap().nodes().len(), BEFORE.fabric.nodes().len());
    let words = files[0].1.split_whitespace();
    let listed: Vec<u64> = words.filter_map(|word| ib_umad::parse_number(word).ok()).collect();
    for request in fake.take_requests() {
        let key = u64::from_be_bytes(request.mad[24..32].try_into().unwrap());
        assert!(key == 0 || listed.contains(&key));
    }
}
