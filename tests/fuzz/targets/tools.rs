//! Feeds corrupt replies to each tool that reads the fabric. An input that starts with `l` goes on
//! with a byte that selects the tool, and then lies. One that starts with `t` goes on with a byte
//! for the kind of SA record, a byte for the distance between records, and the bytes of a table.

#![no_main]

use ib_fuzz::lab::lab;
use ib_fuzz::lies::lying_lab;
use ib_fuzz::tools;
use ib_mad::Attribute;
use ib_mad::sa::{LinkRecord, NodeRecord, PathRecord, Query};
use ib_tests::fake::Fake;

/// Where the SA header has AttributeOffset's low byte, and where the records start.
const STRIDE: usize = 45;
const RECORDS: usize = 56;

libfuzzer_sys::fuzz_target!(|input: &[u8]| match *input {
    [b'l', choice, ref lies @ ..] => {
        tools::run_one(&lying_lab(lies), &tools::LIVE, choice.into());
    }
    [b't', choice, stride, ref records @ ..] => sa_table(choice.into(), stride, records.into()),
    _ => {}
});

fn sa_table(choice: usize, stride: u8, records: Vec<u8>) {
    let (fake, length) = (lab(), records.len());
    fake.hook(move |request, _| {
        request.reply(&records).edit_mad(|mad| {
            mad[STRIDE - 1..=STRIDE].copy_from_slice(&[0, stride]);
            mad.truncate(RECORDS + records.len());
        })
    });
    table::<NodeRecord>(&fake, length);
    table::<PathRecord>(&fake, length);
    table::<LinkRecord>(&fake, length);

    let kind = tools::SA_KINDS[choice / 2 % tools::SA_KINDS.len()];
    tools::run_one(&fake, &[&format!("saquery {kind}")], choice);
}

/// A table has as many records as it says, and none that did not arrive.
fn table<R: Attribute>(fake: &Fake, length: usize) {
    if let Ok(table) = fake.client().sa_table(&Query::<R>::new()) {
        assert_eq!(table.iter().count(), table.len());
        assert!(table.len() * R::LEN <= length);
    }
}
