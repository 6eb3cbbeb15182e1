//! `ibfabric export`, when its own port fails.

use ib_tests::exporter::{Exporter, sample};

use crate::rig::{LOGIN, Lab, wait_until};

/// Scrapes until a sweep that began after this call has ended, and returns its page. A scrape whose
/// sweep is slow gets the page of an earlier one.
fn next_page(exporter: &Exporter) -> String {
    let sweeps = |page: &str| sample(page, "ib_sweeps_total", &[]).unwrap();
    let before = sweeps(&exporter.scrape());
    wait_until("a sweep", || Some(exporter.scrape()).filter(|page| sweeps(page) > before + 1.0))
}

#[track_caller]
fn assert_blind(exporter: &Exporter) {
    let page = next_page(exporter);
    assert_eq!(sample(&page, "ib_sweep_success", &[]), Some(0.0), "{}", exporter.process.output());
    assert!(!page.contains("\nib_port_"), "{page}");
}

/// Waits for the counters of the far end of the fabric.
#[track_caller]
fn wait_for_errors(exporter: &Exporter, count: f64) {
    wait_until("a whole sweep", || {
        let page = exporter.scrape();
        let errors = sample(&page, "ib_port_symbol_error_total", &[r#"{node="gpu04"#]);
        let failures = ["topology", "counters", "managers"]
            .map(|part| sample(&page, "ib_sweep_failures", &[part]));
        (errors == Some(count) && failures == [Some(0.0); 3]).then_some(())
    });
}

/// No device is named, and the host's other ports stay Active. On a real host those may be in other
/// subnets, so the exporter must not move to one.
#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn it_waits_for_its_own_port_and_device_to_come_back() {
    let lab = Lab::start();
    let exporter = Exporter::start(&lab, "--min-interval 0 --quick");
    let count_errors = |count: u8| {
        lab.console(&format!(
            r#"PerformanceSet "gpu04"[1] PortCounters.SymbolErrorCounter={count}"#
        ));
        wait_for_errors(&exporter, count.into());
    };
    count_errors(1);

    lab.console(r#"Unlink "login01"[1]"#);
    LOGIN.wait_for("state", "1: DOWN");
    assert_blind(&exporter);
    lab.console(r#"ReLink "login01"[1]"#);
    LOGIN.wait_for("state", "4: ACTIVE");
    count_errors(2);

    lab.remove_device();
    assert_blind(&exporter);
    lab.restore_device();
    count_errors(3);
}
