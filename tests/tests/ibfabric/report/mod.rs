//! `ibfabric report`, as an operator uses it in a browser.

mod browser;
mod fabrics;
mod handling;

use std::path::PathBuf;
use std::sync::{LazyLock, MutexGuard};
use std::time::Duration;

use ib_tests::fake::{Counter, Fake};
use ib_tests::firmware::Firmware;

use self::browser::Browser;
use self::fabrics::{page, run, three_tiers_of_rails};

const WIDE: u32 = 1400;
const NARROW: u32 = 390;

static LARGE: LazyLock<PathBuf> = LazyLock::new(fabrics::large);

fn large(address: &str, width: u32) -> MutexGuard<'static, Browser> {
    Browser::open(&LARGE, address, width)
}

#[test]
fn a_hung_leaf_is_the_one_red_tile() {
    let mut page = large("", WIDE);
    assert_eq!(page.texts(".tile.critical, .tile.warning"), ["✖ leaf0007 32 hosts"]);
    page.assert_says(".harm", &["32 hosts cut off: gpu[00224-00255]"]);
    page.assert_says("#census", &["2016 hosts with 2016 adapters, 95 switches"]);
    let marked = page.each(".tile.marked", "tile => tile.title");
    assert_eq!(marked.len(), 6, "{marked:?}");
    assert!(marked.contains(&"leaf0040, 32 hosts, 32 uplinks, 1 faulty uplink".into()));
    assert!(marked.contains(&"leaf0050, 32 hosts, 32 uplinks, 1 faulty host link".into()));
    assert_eq!([page.texts("path").len(), page.texts("path.missing").len()], [2, 1]);

    assert_eq!(page.texts(".changes").len(), 1);
    page.assert_says("dd:has(.changes)", &["perfquery -R"]);
    assert!(!page.texts("body")[0].contains('`'));
    let paper = "getComputedStyle(document.body).backgroundColor";
    assert_eq!(page.value(paper), "rgb(255, 255, 255)");
    page.colours("dark");
    assert_eq!(page.value(paper), "rgb(20, 23, 28)");
}

#[test]
fn the_search_finds_hosts_ports_lids_and_what_is_gone() {
    let mut page = large("#q=GPU00611", WIDE);
    page.assert_says("#panel", &["leaf0019 port 4", "4x HDR", "PortRcvErrors 3 no errors"]);
    page.search("611");
    page.assert_says(".result", &["gpu00611", "LID 611"]);
    page.search("LID 1685");
    page.assert_says("#panel", &["LID 1685,"]);
    page.search("leaf4 port 3");
    page.assert_says("#panel", &["leaf0004 port 3", "gpu00130", "SymbolErrorCounter 65535"]);
    page.search("leaf");
    assert_eq!(page.texts(".result").len(), 64);
    page.search("gpu");
    page.click(".more", "Show all 2048");
    assert_eq!(page.texts(".result").len(), 2048);

    page.search("leaf0007");
    page.assert_says("#panel", &["Not seen", "does not answer", "should be spine0031 port 8"]);
    page.search("gpu00230");
    page.assert_says("#panel", &["Not seen", "Cut off:", "leaf0007 port 7"]);
    page.search("spine0005");
    page.assert_says("#panel", &["Port Far end Link", "should be leaf0002 port 38", "Down"]);
    page.search("lief");
    page.assert_says("#panel", &["Nothing in this report"]);
}

#[test]
fn clicks_change_the_address_and_back_undoes_them() {
    let mut page = large("", WIDE);
    let cable = page.select("#findings .ends", "leaf0040");
    assert!(cable.as_str().unwrap().contains("leaf0040 port 42"), "{cable}");
    assert!(cable.as_str().unwrap().contains("spine0009 port 41"), "{cable}");
    assert_eq!(page.value("location.hash"), "");

    page.click(".finding:has([title]):has(.ends) > .show[href='#finding=1']", "");
    assert_eq!(page.texts(".tile.chosen b"), ["spine0005", "leaf0002"]);
    assert!(page.shows(".tile.chosen") && page.texts("path.chosen").len() == 1);

    page.click(".tile", "leaf0010");
    let address = page.value("location.hash");
    page.click("#panel a", "spine0031");
    assert_ne!(page.value("location.hash"), address);
    assert_eq!(page.value("[search.value, panel.scrollTop].join()"), "spine0031,0");
    page.back();
    assert_eq!(page.value("location.hash"), address);
    assert_eq!(page.value("search.value"), "leaf0010");
    page.search("gpu00001");
    page.back();
    assert_eq!(page.texts("#panel h2"), ["leaf0010"]);
}

#[test]
fn paper_has_every_row_and_the_work_list_a_line_for_each_cable() {
    let mut page = large("#q=leaf0010", WIDE);
    let pages = page.print();
    let all = pages.join(" ");
    for spine in 0..32 {
        assert!(all.contains(&format!("spine{spine:04} port 11")), "{all}");
        assert!(all.contains(&format!("spine{spine:04} port 8 ↔ leaf0007")), "{all}");
    }
    assert!(all.contains("CRITICAL") && all.contains("WARNING") && !all.contains("29 more"));
    assert!(
        pages
            .iter()
            .any(|page| page.contains("leaf0004 port 3 ↔") && page.contains("perfquery -R"))
    );
    assert!(page.texts("details[open]").is_empty());

    page.assert_says("#work", &["4 cables, 1 device", "Rack: R40 Label: U-1289"]);
    let csv = page.download("#save-work", "work-list.csv");
    let lines: Vec<_> = csv.lines().collect();
    assert_eq!(lines.len(), 6, "{csv}");
    assert!(lines[0].ends_with(",Rack,Label") && lines[3].starts_with("critical,device,leaf0007,"));
    assert!(lines[1].contains("leaf0002,38") && lines[1].ends_with(",R2,'=1+1"), "{csv}");

    page.value("window.print = () => {}");
    page.click("#print-work", "");
    let list = page.print().join(" ");
    assert!(list.contains("U-1289") && !list.contains("Spines"), "{list}");
}

#[test]
fn a_phone_and_a_keyboard_are_enough() {
    let mut page = large("", NARROW);
    assert_eq!(page.value("document.documentElement.scrollWidth <= innerWidth"), true);
    page.click(".tile", "leaf0063");
    assert_eq!(page.texts("#panel h2"), ["leaf0063"]);
    assert!(page.shows("#panel h2") && page.shows(".tile.chosen"));
    assert_eq!(page.each(".tile.chosen b", "label => getComputedStyle(label).fontSize"), ["12px"]);

    for key in ["Escape", "/", "Tab", "ArrowLeft", "Enter"] {
        page.press(key);
        page.value("0");
    }
    assert_eq!(page.texts("#panel h2"), ["leaf0062"]);
}

#[test]
fn three_tiers_show_rails_uplinks_load_and_cables() {
    let fake = three_tiers_of_rails();
    let firmware = Firmware::on(&fake);
    firmware.port(("leaf0-1", 2), |port| port.serial = "<i>SN77".into());
    run(&fake, "snapshot --phy @rails.snap");
    fake.wait(Duration::from_secs(10));
    fake.change(|network| {
        network.port(("leaf0-1", 2)).counters.insert(Counter::XmitData, 1 << 31);
        network.node("spine1-1").silent = true;
        network.unplug(("leaf0-2", 3));
    });
    let mut page = Browser::open(&page(&fake, "rails", "--phy --since @rails.snap"), "", WIDE);
    assert_eq!(page.texts(".band h3"), ["Cores (2)", "Spines (3, and 1 not seen)", "Leaves (8)"]);
    assert_eq!(page.texts(".tile.critical b"), ["✖ spine1-1"]);
    page.assert_says("#census", &["8 hosts with 31 adapters, 4 rails, 13 switches, 49 cables"]);
    page.assert_says(".rail", &["Rail 1 leaf0-1 4 hosts ↑2 leaf1-1 4 hosts ↑1"]);
    page.assert_says("#load tbody tr", &["leaf0-1 port 2 dgx01 mlx5_1 port 1"]);

    page.search("dgx02");
    assert_eq!(page.texts("#panel h3"), [0, 1, 2, 3].map(|rail| format!("dgx02 mlx5_{rail}")));
    page.assert_says("#panel", &["Not seen", "leaf0-2 port 3", "no errors no errors"]);
    page.search("sn77");
    page.assert_says("#panel", &["leaf0-1 port 2", "<i>SN77", "Symbol BER", "Light in", "Sending"]);
    page.search("leaf0-0");
    page.assert_says("#panel", &["7 free Down"]);
}

#[test]
fn a_leaf_that_is_off_is_blamed_and_its_adapters_are_not() {
    let fake = three_tiers_of_rails();
    run(&fake, "snapshot @off.snap");
    fake.change(|network| (1..=6).for_each(|port| network.unplug(("leaf1-2", port))));
    let mut page = Browser::open(&page(&fake, "off", "--plan @off.snap"), "#q=dgx13", WIDE);
    assert_eq!(page.texts(".tile.critical, .tile.marked"), ["✖ leaf1-2 4 hosts"]);
    page.assert_says("#panel", &["Slowed:", "dgx13 mlx5_2 Not seen", "leaf1-2 port 4"]);
    page.assert_says("#work h2", &["0 cables, 1 device"]);
}

#[test]
fn a_hung_switch_that_nothing_names_has_a_tile_too() {
    let fake = three_tiers_of_rails();
    fake.change(|network| network.node("core1").silent = true);
    // The SA, which could name the switch, knows no links.
    fake.hook(|request, network| match request.is::<ib_mad::sa::LinkRecord>() {
        true => ib_tests::fake::Answer::none(),
        false => network.answer(request),
    });
    let mut page = Browser::open(&page(&fake, "unnamed", ""), "", WIDE);
    assert_eq!(page.texts(".tile.critical, .tile.marked"), ["✖ unknown device"]);
    page.click(".tile", "unknown device");
    page.assert_says("#panel", &["does not answer"]);
}

#[test]
fn what_is_unchecked_at_every_port_is_counted() {
    let fake = Fake::from_topology(&ib_tests::topology::fat_tree(64));
    Firmware::on(&fake);
    run(&fake, "snapshot @bare.snap");
    let mut page = Browser::open(&page(&fake, "bare", "--phy --since @bare.snap"), "", WIDE);
    page.assert_says("#unchecked", &["of 256 ports", "197 more", "And 56 more"]);
    page.search("gpu00001");
    page.assert_says("#panel", &["No findings in what could be checked"]);
}

#[test]
fn no_load_is_shown_since_a_later_snapshot() {
    let fake = Fake::lab();
    run(&fake, "snapshot @first.snap");
    fake.wait(Duration::from_secs(10));
    run(&fake, "snapshot @second.snap");
    let has_load = |options| {
        let file = page(&fake, "order", options);
        std::fs::read_to_string(file).unwrap().contains("Busiest links")
    };
    assert!(has_load("--from @second.snap --since @first.snap"));
    assert!(!has_load("--from @first.snap --since @second.snap"));
}

#[test]
fn text_from_the_fabric_stays_text() {
    let fake = Fake::lab();
    let lie = "</script><img src=x onerror=document.title='run'>";
    fake.change(|network| {
        network.node("qdr02").description = lie.into();
        network.port(("qdr02", 1)).counters.insert(Counter::SymbolErrors, 99);
    });
    let file = page(&fake, "lab", "");
    let text = std::fs::read_to_string(&file).unwrap();
    assert!(!text.contains("<img") && !text.contains("://") && text.contains("default-src 'none'"));

    let mut page = Browser::open(&file, "#q=onerror", WIDE);
    for part in ["#panel", "#findings", "#work", "#map"] {
        page.assert_says(part, &[lie]);
    }
    assert!(page.texts("img").is_empty());
    for query in ["GPU04", "lid 5", "0002:c903:0000:d000"] {
        page.search(query);
        assert_eq!(page.texts("#panel h2"), ["gpu04"], "{query}");
    }
}
