//! `ibfabric report work.csv`.

use ib_tests::fake::Counter;

use super::Site;

/// The columns `what`, `now` and `belongs` of each row.
fn rows(site: &Site, options: &str) -> Vec<String> {
    site.run(&format!("report {options} @work.csv")).assert_ok();
    let cells = |line: &str| Vec::from_iter(line.split(',').skip(2).take(3)).join(" | ");
    site.read("work.csv").lines().skip(1).map(cells).collect()
}

#[test]
fn each_row_says_what_to_touch_and_where_it_belongs_rack_by_rack() {
    let site = Site::new();
    site.recable(
        &[("leaf0-0", 11), ("leaf1-0", 13), ("leaf1-1", 18)],
        &[[("leaf0-0", 20), ("spine0", 1)], [("leaf1-1", 19), ("spine3", 12)]],
    );
    assert_eq!(
        rows(&site, "--plan @plan.csv"),
        [
            "the cable of leaf1-0 port 13 | no link | leaf1-0 port 13 to spine1 port 5",
            "both ends of the cable | leaf1-1 port 19 to spine3 port 12 | leaf1-1 port 18 to spine3 port 8",
            "the far end of the cable from spine0 port 1 | leaf0-0 port 20 | leaf0-0 port 11",
        ]
    );
}

#[test]
fn a_sound_adapter_is_not_offered_for_one_that_is_missing() {
    let site = Site::new();
    site.recable(&[("leaf1-1", 2)], &[]);
    let rows = rows(&site, "");
    assert!(
        rows.len() == 1 && rows[0].starts_with("the cable of gpu11 mlx5_1 | no link"),
        "{rows:?}"
    );
    assert!(!site.read("work.csv").contains("mlx5_0"));
}

#[test]
fn the_list_replaces_only_a_list_and_keeps_numbers_from_becoming_dates() {
    let site = Site::new();
    site.write("plan.csv", site.read("plan.csv").replace("R9", "2/1"));
    site.fake.change(|network| {
        _ = network.port(("leaf1-0", 1)).counters.insert(Counter::SymbolErrors, 999)
    });
    assert_eq!(rows(&site, "--plan @plan.csv"), rows(&site, "--plan @plan.csv"));
    assert!(site.read("work.csv").ends_with(",'2/1\n"));
    site.run("report @plan.csv").assert_status(2).assert_err(&["that is a table of cables"]);
}
