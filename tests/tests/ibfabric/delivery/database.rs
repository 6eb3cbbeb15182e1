//! `ibdiagnet2.db_csv`.

use ib_tests::fake::Fake;

use super::Site;

const DATABASE: &str = include_str!("ibdiagnet2.db_csv");

fn with(text: &str) -> Site {
    let site = Site::of(Fake::lab());
    site.write("good", DATABASE);
    site.write("db", text);
    site
}

fn without(section: &str) -> String {
    DATABASE.replace(&format!("_{section}\n"), "_OTHER\n")
}

#[test]
fn a_sound_database_passes_however_it_was_saved() {
    let saved_again =
        format!("\u{feff}{}", DATABASE.replace("PortNum,", "portnumber,").replace('\n', ",,\r\n"));
    let marked = DATABASE.replace("9000000000,N/A", "9000000000,0xfffffffffffffffe");
    for text in [DATABASE, &saved_again, &marked, &DATABASE.replace('\n', "\r")] {
        let site = with(text);
        assert_eq!(site.findings("--from @db --plan @good", "rule"), [""; 0]);
        let run = site.run("show --from @db gpu2");
        run.assert_out(&["ConnectX-7", "4x NDR", "leaf1, top:MQM9700/U1 port 2"]);
        site.run("inventory --from @db").assert_out(&["28.39.1002", "MT_0000000838"]);
        site.run("inventory --cables --from @db").assert_out(&["MMA4Z00-NS", "MT0001"]);
    }
}

#[test]
fn its_faults_are_found() {
    for (old, new, rule) in [
        ("9000000000,0x0000000000000000", "9000000000,0x0000000000011170", "link-errors"),
        (
            "2807162952,2,19,19,3841,2048,0,5,4",
            "2807162952,2,19,19,3841,2048,0,5,2",
            "link-not-active",
        ),
        ("3841,0,0,2,1,", "3841,2052,0,5,4,", "peer-silent"),
    ] {
        assert_eq!(with(&DATABASE.replace(old, new)).findings("--from @db", "rule"), [rule]);
    }
}

#[test]
fn what_it_lacks_is_named() {
    for section in ["NODES", "PORTS", "LINKS", "PM_INFO", "SM_INFO"] {
        let run = with(&without(section)).run("check --from @db");
        run.assert_status(2).assert_err(&[&format!("section {section}")]);
    }
    for (text, cause) in [
        (DATABASE[..DATABASE.find("END_LINKS").unwrap()].into(), "LINKS has no end"),
        (DATABASE.replace("NodeGuid2", "Other"), "the column NodeGuid2 is missing"),
        (
            DATABASE.replace("b00,2,0x0000000000000a20", "b00,1,0x0000000000000a20"),
            "line 28: in the section LINKS",
        ),
        (DATABASE.replace(",VL15Dropped,", ",Other,"), "has no VL15Dropped"),
        (DATABASE.repeat(2), "a second section NODES"),
    ] {
        with(&text).run("check --from @db").assert_status(2).assert_err(&[cause]);
    }
}

#[test]
fn its_keys_reach_no_output() {
    let site = with(&DATABASE.replace(",1,0x00005ec7", ",0x00005ec7"));
    let run = site.run("check --from @db");
    assert!(!run.assert_status(2).assert_err(&["22 cells under 23 headings"]).err.contains("5ec7"));

    let snapshot = ib_mad::import::snapshot(DATABASE.as_bytes(), std::time::UNIX_EPOCH).unwrap();
    assert!(snapshot.fabric.ports().all(|port| port.info().unwrap().m_key() == 0));
    assert_eq!(Vec::from_iter(snapshot.managers.iter().map(|own| own.info.sm_key())), [0]);
}
