//! Cabling plans that are tables: CSV and similar formats, and UFM's NDT. The table may be followed
//! by a zero byte and the value of `--plan-columns`.

#![no_main]

use ib_fuzz::{halves, invariants, is_one_in, tools};
use ib_mad::health::Plan;
use ib_mad::import::{self, ColumnNames, Format};

const LINES: &[&str] = &[
    "ibfabric check -v --from @/before.snap --plan @/input",
    "ibfabric export --once --from @/before.snap --plan @/input",
    "ibfabric report --from @/before.snap --plan @/input @/now.html",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (table, columns) = halves(input);
    let columns = String::from_utf8_lossy(columns).parse::<ColumnNames>().ok();
    if let Ok(plan) = import::plan(table, columns.as_ref()) {
        assert!((1..=plan.cables().len()).contains(&plan.count()));
        invariants::against_plan(&plan);
        if is_one_in(4, input) {
            assert_takes_another_row(table, columns.as_ref());
        }
    }
    if is_one_in(8, input) {
        invariants::same_plan_from_windows(table, columns.as_ref());
    }
    if is_one_in(32, input) {
        tools::run_on_file(table, LINES);
    }
});

/// Appends a row with one of the lab's cables, and asserts that the row is either compared or
/// listed as unchecked, whatever comes before it.
fn assert_takes_another_row(table: &[u8], columns: Option<&ColumnNames>) {
    // After an unclosed quote, the new row would be part of the row before it.
    let Some(text) = str::from_utf8(table).ok().filter(|text| !text.contains(['"', '\r'])) else {
        return;
    };
    let separator = [",", ";", "\t", "|"][text.len() % 4];
    let text = format!("{text}\n{}", ["leaf2", "1", "gpu04", "1"].join(separator));
    let line = text.split('\n').count();
    let is_table = columns.is_some() || Format::of(text.as_bytes()) == Some(Format::Table);
    if let Some(plan) = import::plan(text.as_bytes(), columns).ok().filter(|_| is_table) {
        assert!(is_accounted_for(&plan, line), "line {line} of {text:?} was passed over");
    }
}

fn is_accounted_for(plan: &Plan, line: usize) -> bool {
    let is_told =
        |what: &str| what == format!("line {line} of the plan") || what.contains("further");
    plan.cables().iter().any(|cable| cable.row.as_ref().is_some_and(|row| row.line == line))
        || plan.unread().any(|(unread, _)| unread == line)
        || invariants::against_plan(plan).unchecked.iter().any(|part| is_told(&part.what))
}
