//! Workbooks. The input is the XML of the parts, with zero bytes between them, since a changed byte
//! of a ZIP file would only fail its checksum.

#![no_main]

use std::io::{Cursor, Write};

use ib_fuzz::{invariants, is_one_in};
use ib_mad::import;
use zip::write::SimpleFileOptions;

const PARTS: [&str; 6] = [
    "xl/worksheets/1.xml",
    "xl/sharedStrings.xml",
    "xl/styles.xml",
    "xl/workbook.xml",
    "xl/_rels/workbook.xml.rels",
    "_rels/.rels",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    for (name, xml) in PARTS.into_iter().zip(input.split(|&byte| byte == 0)) {
        zip.start_file(name, options).unwrap();
        zip.write_all(xml).unwrap();
    }
    let plan = import::plan(&zip.finish().unwrap().into_inner()[..], None);
    if let Some(plan) = plan.ok().filter(|_| is_one_in(8, input)) {
        invariants::against_plan(&plan);
    }
});
