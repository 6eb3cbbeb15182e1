//! Any SA table: a byte for the kind of record, one for their distance, and then the records.

#![no_main]

use ib_fuzz::tools;
use ib_mad::Attribute;
use ib_mad::sa::{LinkRecord, NodeRecord, PathRecord, Query};
use ib_tests::fake::Fake;

const KINDS: &str =
    "CPI NR PIR SL2VL PKTR VLAR IIR LR SR PR MCMR LFTR MFTR GIR SWIR SMIR -N -s -g -m";

/// Where the SA header has AttributeOffset's low byte, and where the records start.
const STRIDE: usize = 45;
const RECORDS: usize = 56;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, stride, records @ ..] = input else {
        return;
    };
    let (fake, stride, records) = (tools::lab(), *stride, records.to_vec());
    let length = records.len();
    fake.hook(move |request, _| {
        request.reply(&records).edit_mad(|mad| {
            mad[STRIDE - 1..=STRIDE].copy_from_slice(&[0, stride]);
            mad.truncate(RECORDS + records.len());
        })
    });
    table::<NodeRecord>(&fake, length);
    table::<PathRecord>(&fake, length);
    table::<LinkRecord>(&fake, length);

    let lines: Vec<_> = KINDS.split(' ').map(|it| format!("saquery {it}")).collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    tools::run_one(&fake, &lines, (*choice).into());
});

/// A table has as many records as it says, and none that did not arrive.
fn table<R: Attribute>(fake: &Fake, length: usize) {
    if let Ok(table) = fake.client().sa_table(&Query::<R>::new()) {
        assert_eq!(table.iter().count(), table.len());
        assert!(table.len() * R::LEN <= length);
    }
}
