//! Snapshot files. The target corrects their checksum, so that the parser goes on to use their
//! records.

#![no_main]

use base64::prelude::{BASE64_STANDARD, Engine};
use ib_fuzz::{invariants, is_one_in, tools};
use ib_mad::snapshot::Snapshot;
use libfuzzer_sys::fuzzer_mutate;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if is_one_in(64, input) {
        let _ = Snapshot::read(input);
    }
    let sealed = seal(input);
    let snapshot = Snapshot::read(&sealed[..]);
    if let Ok(snapshot) = &snapshot {
        invariants::diagnosis(snapshot);
        if is_one_in(16, input) {
            invariants::snapshot(snapshot);
        }
    }
    if is_one_in(if snapshot.is_ok() { 8 } else { 64 }, input) {
        tools::run_on_file(&sealed, tools::ON_SNAPSHOT);
    }
});

// Most mutations of the text only break the JSON, so every second mutation is made inside an
// attribute.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let changed =
        seed.is_multiple_of(2).then(|| change_attribute(&data[..size], seed as usize / 2));
    match changed.flatten().filter(|changed| changed.len() <= max_size) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

/// Changes the bytes in the first value of base64 after a place in the file.
fn change_attribute(file: &[u8], place: usize) -> Option<Vec<u8>> {
    let place = place.checked_rem(file.len())?;
    let start = place + file[place..].windows(2).position(|pair| pair == b":\"")? + 2;
    let end = start + file[start..].iter().position(|&byte| byte == b'"')?;
    let mut bytes = BASE64_STANDARD.decode(&file[start..end]).ok()?;
    // A file leaves out the zeros at the end.
    let length = bytes.len() + 4;
    bytes.resize(length, 0);
    let length = fuzzer_mutate(&mut bytes, length, length);
    let value = BASE64_STANDARD.encode(&bytes[..length]);
    Some([&file[..start], value.as_bytes(), &file[end..]].concat())
}

/// Returns the same records, followed by a last line with the correct checksum.
fn seal(input: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(input);
    let lines = text.split('\n').map(str::trim_ascii);
    let lines: Vec<_> = lines.filter(|line| !line.starts_with("{\"end\"")).collect();
    let crc32 = crc32fast::hash(lines.concat().as_bytes());
    format!("{}\n{{\"end\":{{\"crc32\":{crc32}}}}}\n", lines.join("\n")).into()
}
