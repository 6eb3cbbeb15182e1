//! Following a fabric by the clock and by the SA's notices, and `ibfabric events`.

use std::process::Stdio;
use std::time::Duration;

use ib_mad::Error;
use ib_mad::notice::{Notice, TrapNumber};
use ib_mad::snapshot::Options;
use ib_mad::watch::{Follower, Watcher};
use ib_tests::Fabric;
use ib_tests::fake::Fake;
use serde_json::Value;

#[test]
fn a_notice_brings_a_round_at_once_also_after_a_failover() {
    let (fake, mut notice) = (Fake::lab(), Notice::default());
    notice.set_is_generic(true);
    notice.set_trap_number(TrapNumber::LINK_STATE_CHANGED);
    fake.change(|network| network.node("login01").sm_state = None);
    let (watcher, interval) = (Watcher::new(Options::default()), Duration::from_secs(30));
    let mut follower = Follower::subscribing(fake.client(), watcher, interval).unwrap();
    follower.next_round().unwrap();
    assert!(matches!(follower.subscription_error(), Some(Error::NoSubnetManager)));

    let mut seconds_to_round = |notices| {
        let start = fake.elapsed();
        (0..notices).for_each(|_| fake.report(&notice));
        follower.next_round().unwrap();
        (fake.elapsed() - start).as_secs()
    };
    for (old, new) in [("login01", "qdr02"), ("qdr02", "gpu04")] {
        fake.change(|network| {
            network.node(old).sm_state = None;
            network.node(new).sm_state = Some(3);
            network.sweep();
        });
        assert_eq!([1, 50, 0].map(&mut seconds_to_round), [30, 1, 30], "{new}");
    }
    drop(follower);
    fake.report(&notice);
    let requests = fake.take_requests();
    let sets: Vec<_> = requests.iter().filter(|request| request.is_set()).collect();
    assert!(sets.iter().all(|set| set.is::<ib_mad::sa::InformInfo>()));
    assert_eq!(sets.last().unwrap().data()[23], 0, "it unsubscribes");
}

#[test]
fn events_are_lines_and_a_signal_ends_the_subscription() {
    let lab = Fabric::lab();
    let mut events = lab.spawn_ours("ibfabric events --json --subscribe --interval 1");
    events.wait_for("watching");
    assert_eq!(lab.theirs("saquery IIR").out.matches("InformInfoRecord").count(), 4);
    lab.console(r#"Unlink "gpu04"[1]"#);
    let output =
        events.wait_until("an event", |output| output.contains("\n{") && output.ends_with('\n'));
    let line = output.lines().find(|line| line.starts_with('{')).unwrap();
    let event: Value = serde_json::from_str(line).unwrap();
    assert_eq!(
        [&event["event"], &event["places"][0]["peer"]["name"]],
        ["link-down", "gpu04 mlx5_0"]
    );
    assert_eq!(events.stop("TERM"), 0);
    assert_eq!(lab.theirs("saquery IIR").assert_ok().out, "");
}

#[test]
fn events_end_with_their_reader_although_nothing_happens() {
    let lab = Fabric::lab();
    let mut command = lab.command(ib_tests::tool("ibfabric"));
    let mut events =
        command.arg("events").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(events.stdout.take());
    assert!(events.wait().unwrap().success());
}
