//! The programs, beside Debian's.

use std::collections::HashSet;
use std::sync::mpsc;
use std::thread;

use ib_tests::exporter::{Exporter, sample};
use ib_tests::firmware::Firmware;
use ib_tests::{Verdict, View};
use serde_json::Value;

use crate::rig::{GPU, LOGIN, Lab, wait_until};

/// Compares command lines on [`LOGIN`]. Debian's default device is the first that the kernel happens
/// to list, so each line names it.
#[track_caller]
fn same(lab: &Lab, view: View, lines: &str) {
    let lines = lines.split([';', '\n']).filter(|line| !line.trim().is_empty());
    lab.same(view, &String::from_iter(lines.map(|line| format!("{line} -C {};", LOGIN.device))));
}

/// Runs `ibfabric check`, asserts that it checked these parts and found the lab's narrow link, and
/// returns its errors.
#[track_caller]
fn check(lab: &Lab, options: &str, parts: &[&str]) -> Vec<Value> {
    let run = lab.ours(&format!("ibfabric check --json {options}"));
    let report = run.assert_out(&["link-width"]).json();
    let checked = report["checked"].as_array().unwrap();
    assert!(parts.iter().all(|&part| checked.contains(&part.into())), "{run}");
    report["errors"].as_array().unwrap().clone()
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn queries_agree_with_debian_s() {
    let lab = Lab::start();
    lab.same(View::Exact, "ibstat sim1; ibstatus sim1; saquery -C sim1");
    let queries = "
        smpquery -D ni 0; smpquery -D nd 0,1,7,3,1; smpquery pi 10 1; smpquery nd 1
        smpquery -G ni 0x0002c9030000d001; smpquery mepi 10 1; ibaddr
        saquery; saquery PIR; saquery LFTR; saquery -p; saquery -c; sminfo; sminfo -D 0,1,7,3,1
        ibportstate -D 0 1; ibportstate -D 0,1 1 query; perfquery; perfquery -x 11 2
        ibroute 10; ibtracert 1 5";
    same(&lab, View::Exact, queries);
    same(&lab, View::ByBlock, "ibnetdiscover");
    same(&lab, View::AnyOrder, "iblinkinfo; ibqueryerrors --counters; dump_fts");
    // The kernel reports QDR here, so this comes from the vendor's attribute.
    lab.ours("ibstat sim0").assert_out(&["Rate: 40 (FDR10)"]);

    let _server = lab.spawn_ours(&format!("ibping -S -C {}", GPU.device));
    let ping = format!("ibping -C {} -f -c 2 {}", LOGIN.device, GPU.lid);
    wait_until("our server's answers", || {
        lab.theirs(&ping).out.contains("2 received").then_some(())
    });
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_check_reads_everything_and_the_kernel_s_timers_find_a_hung_switch() {
    let lab = Lab::start();
    for device in [LOGIN.device, GPU.device] {
        let options = format!("--routes --partitions -C {device}");
        let errors = check(&lab, &options, &["routes", "partitions"]);
        assert!(errors.is_empty(), "{errors:?}");
    }
    lab.hook(Firmware::with_hook(&lab).1);
    let errors = check(&lab, "--phy", &["bit-errors"]);
    let is_of_qdr02 = |error: &Value| error["message"].to_string().contains("is not NVIDIA's");
    assert!(matches!(&errors[..], [error] if is_of_qdr02(error)), "{errors:?}");

    lab.console(r#"Error "leaf2" 100"#);
    lab.ours("ibfabric check --json").assert_out(&["silent-node"]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_kernel_repeats_a_directed_route_that_was_lost() {
    let lab = Lab::start();
    let expected = lab.theirs("ibnetdiscover -C sim0");
    let (mut seen, mut lost, (sender, repeats)) = (HashSet::new(), HashSet::new(), mpsc::channel());
    lab.hook(move |_, mad| {
        let transaction = mad[8..16].to_vec();
        if lost.remove(&transaction) {
            sender.send(()).unwrap();
        }
        if seen.insert(transaction.clone()) && seen.len() % 20 == 0 {
            lost.insert(transaction);
            return Verdict::Drop;
        }
        Verdict::Pass
    });
    lab.ours("ibnetdiscover").assert_same(View::ByBlock, &expected);
    // These retries came from the kernel, because a retry by our library has a new transaction ID.
    assert!(repeats.try_iter().count() >= 3);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn programs_share_a_port_and_a_notice_wakes_the_one_that_subscribed() {
    let lab = Lab::start();
    let mut events = lab.spawn_ours("ibfabric events --subscribe --interval 3600 -t 10000");
    let exporter = Exporter::start(&lab, "--min-interval 0 --quick -t 10000");
    events.wait_for("watching");
    let lines = ["ibnetdiscover", "ibnetdiscover", "saquery PIR", "saquery LFTR", "dump_fts"];
    let lines = lines.map(|line| format!("{line} -C sim0 -t 10000"));
    let (ours, page) = thread::scope(|scope| {
        let running = lines.each_ref().map(|line| scope.spawn(|| lab.ours(line)));
        let page = exporter.scrape();
        (running.map(|program| program.join().unwrap()), page)
    });
    for run in ours {
        run.assert_same(View::AnyOrder, &lab.theirs(&run.line));
    }
    assert_eq!(sample(&page, "ib_sweep_success", &[]), Some(1.0));
    assert_eq!(sample(&page, "ib_sweep_failures", &["counters"]), Some(0.0));

    lab.ours("ibfabric events --subscribe").assert_failed(&["another program"]);
    lab.console(r#"Unlink "slow05""#);
    events.wait_until("the event", |told| told.contains("link-down") && told.contains("slow05"));
    assert_eq!(events.stop("TERM"), 0);
    assert_eq!(lab.theirs("saquery -C sim0 IIR").assert_ok().out, "");
}
