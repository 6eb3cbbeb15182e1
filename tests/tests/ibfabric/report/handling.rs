//! Everyday browser actions on the report: copying, searching, going back and printing.

use ib_tests::fake::{Counter, Fake};
use ib_tests::topology::fat_tree;

use super::browser::Browser;
use super::fabrics::{page, run, three_tiers_of_rails};
use super::{NARROW, WIDE, large};

#[test]
fn a_triple_click_selects_a_cable_which_the_search_then_finds() {
    let mut page = large("", WIDE);
    let (cable, scrolled) = page.triple_click("#findings .ends", "leaf0040");
    assert!(cable.contains("leaf0040 port 42") && cable.contains("spine0009 port 41"), "{cable}");
    assert!(!cable.contains('\n') && !cable.contains("Show"), "{cable}");
    assert_eq!(scrolled, 0.0);
    page.search(&cable);
    page.assert_says("#panel .cable", &["leaf0040 port 42", "spine0009 port 41"]);
}

#[test]
fn the_search_takes_names_as_other_programs_write_them() {
    let mut page = large("", WIDE);
    page.search("gpu[00224-00255],gpu00001");
    assert_eq!(page.texts(".result").len(), 33);
    for (query, title) in [
        ("gpu00130:mlx5_0", "gpu00130"),
        ("gpu00130.hall2.example.org", "gpu00130"),
        ("leaf0004:3", "leaf0004 port 3"),
        ("leaf0004[3]", "leaf0004 port 3"),
        ("leaf0004 port 3 <-> gpu00130 mlx5_0 port 1", "leaf0004 port 3"),
    ] {
        page.search(query);
        assert_eq!(page.texts("#panel h2"), [title], "{query}");
    }
}

#[test]
fn a_device_that_is_gone_is_found_by_its_last_addresses() {
    let fake = three_tiers_of_rails();
    run(&fake, "snapshot @gone.snap");
    let (mut guid, mut lid) = (0, 0);
    fake.change(|network| {
        (guid, lid) =
            (network.node("dgx12 mlx5_1").port_guid(1), network.port(("dgx12 mlx5_1", 1)).lid);
        network.unplug(("dgx12 mlx5_1", 1));
    });
    for option in ["--since", "--plan"] {
        let mut page =
            Browser::open(&page(&fake, "gone", &format!("{option} @gone.snap")), "", WIDE);
        for query in [format!("{guid:#018x}"), format!("lid {lid}")] {
            page.search(&query);
            page.assert_says("#panel", &["dgx12 mlx5_1 Not seen", &format!("last LID {lid},")]);
        }
    }
}

#[test]
fn back_returns_to_the_search_before() {
    let mut page = large("", WIDE);
    page.search("leaf0010");
    page.value("search.select()");
    "spine0003".chars().for_each(|key| page.press(&key.to_string()));
    ["Backspace", "Backspace", "1", "2"].into_iter().for_each(|key| page.press(key));
    assert_eq!(page.texts("#panel h2"), ["spine0012"]);
    for earlier in ["spine0003", "leaf0010"] {
        page.back();
        assert_eq!(page.texts("#panel h2"), [earlier]);
    }
}

#[test]
fn show_brings_the_next_step_into_view() {
    for width in [WIDE, NARROW] {
        let mut page = large("", width);
        page.click(".finding:has(.changes) > .show", "");
        page.assert_says("#panel", &["Next: ", "perfquery -R", "changes the fabric"]);
        assert!(page.shows("#panel .next") && page.shows(".tile.chosen"));
    }
}

#[test]
fn enter_on_a_tile_leads_into_the_panel() {
    let mut page = large("", WIDE);
    page.value("document.querySelector('.tile.critical').focus()");
    page.press("Enter");
    page.assert_says("#panel h2", &["leaf0007"]);
    page.press("Tab");
    assert_eq!(page.value("panel.contains(document.activeElement)"), true);
}

#[test]
fn names_are_whole_on_paper_and_the_same_in_the_file() {
    let fake = three_tiers_of_rails();
    let name = "a08-p1-dgx-04-c01-of-hall-two HCA-1";
    fake.change(|network| {
        network.node("dgx00 mlx5_1").description = name.into();
        network.node("leaf0-1").description = "MF0;a09-ibleaf-04:MQM9701/U1".into();
        network.port(("leaf0-1", 1)).counters.insert(Counter::SymbolErrors, 999);
    });
    let mut page = Browser::open(&page(&fake, "names", ""), "", NARROW);
    let lines = page.each("#work .word", "word => word.getClientRects().length");
    assert!(lines.len() > 2 && lines.iter().all(|count| count == 1), "{lines:?}");
    let (paper, csv) = (page.print().join(" "), page.download("#save-work", "work-list.csv"));
    assert!(!paper.contains("- 1") && !csv.contains("MF0;"), "{paper}\n{csv}");
    for text in [name, "a09-ibleaf-04 port 1"] {
        assert!(paper.contains(text) && csv.contains(text), "{paper}\n{csv}");
    }
}

/// A fabric ten times as large must stay under 15 MB, and the lists on the page do not grow.
#[test]
fn the_page_of_a_very_sick_fabric_is_small() {
    let (fake, mut random) = (Fake::from_topology(&fat_tree(2048)), fastrand::Rng::with_seed(1));
    fake.change(|network| {
        for port in network.nodes.iter_mut().flat_map(|node| &mut node.ports) {
            port.counters.insert(Counter::SymbolErrors, random.u64(100..60_000));
        }
    });
    let file = page(&fake, "sick", "");
    let mut page = Browser::open(&file, "#q=gpu02047", WIDE);
    let index = page.value("document.getElementById('index').textContent.length").as_u64().unwrap();
    let rest = file.metadata().unwrap().len() - index;
    assert!(10 * index + rest < 12_000_000, "{index} and {rest} bytes");
    page.assert_says("#panel", &["SymbolErrorCounter"]);
    assert!((1..=2000).contains(&page.texts("#work tbody tr").len()));
}
