//! `ibportstate` reads each change back. These tests use ports that obey, ignore, refuse or lose a
//! Set.

use std::time::Duration;

use ib_mad::smp::PortInfo;
use ib_mad::vendor::MlnxExtPortInfo;
use ib_tests::fake::{Answer, Cable, Fake, Node, Request, Speed};

#[test]
fn a_speed_awaits_the_reset_that_wait_follows() {
    let fake = Fake::lab();
    fake.ours("ibportstate 11 1 espeed 2").assert_ok().assert_err(&["awaits retraining"]);
    fake.ours("ibportstate 11 1 espeed 2").assert_ok().assert_err(&["awaits retraining"]);
    let run = fake.ours("ibportstate --wait 11 1 reset");
    run.assert_ok().assert_out(&["Polling", "The link is Active at 4x EDR, 100 Gb/s"]);
    assert_eq!((run.wire.sets, run.err.lines().count()), (1, 1), "{run}");

    let document =
        fake.ours("ibportstate --json --wait 11 1 espeed 30 width 1 reset").assert_ok().json();
    assert_eq!(document["change"]["confirmed_by"], "read-back");
    assert_eq!(document["trained"]["link"]["rate_gbps"], 10.0);
    fake.ours("ibportstate --wait 11 1 espeed 31 width 255 reset")
        .assert_ok()
        .assert_out(&["4x HDR"]);
    fake.ours("ibportstate --wait 10 1 fdr10 0 reset")
        .assert_ok()
        .assert_out(&["After MLNX", "4x QDR"]);
    fake.ours("ibportstate 10 2 mtu 3 vls 1").assert_ok();
    assert_eq!(fake.change(|network| network.port(("leaf1", 2)).mtu), 3);

    fake.change(|network| network.training = Duration::from_secs(100));
    fake.ours("ibportstate --wait=5 11 1 reset").assert_failed(&["not up after 5 s", "Polling"]);
    fake.ours("ibportstate --wait=200 11 1").assert_ok().assert_no_set().assert_out(&["4x HDR"]);
}

#[test]
fn xdr() {
    let fake = Fake::new(
        [Node::adapter("me", 1), Node::switch("leaf", 4).lid(10), Node::adapter("gpu", 1)],
        [Cable::new(("me", 1), ("leaf", 1)), Cable::new(("gpu", 1), ("leaf", 2)).speed(Speed::Xdr)],
    );
    fake.ours("ibportstate 10 2")
        .assert_ok()
        .assert_out(&["LinkSpeedExtActive2:.............212.5 Gbps"]);
    fake.ours("ibportstate 10 2 espeed 8").assert_ok().assert_err(&["XDR stays enabled"]);
    fake.change(|network| network.port(("leaf", 2)).speed.enabled &= !Speed::Xdr.bit());
    fake.ours("ibportstate --wait 10 2 reset").assert_ok().assert_out(&["4x NDR"]);
    fake.ours("ibportstate --wait 10 2 espeed 32 reset")
        .assert_ok()
        .assert_out(&["4x XDR, 800 Gb/s"]);
}

#[test]
fn on_applies_its_settings_to_an_enabled_port() {
    let fake = Fake::lab();
    fake.ours("ibportstate 10 2 on speed 1")
        .assert_ok()
        .assert_out(&["already", "After PortInfo set"]);
    let port = fake.change(|network| network.port(("leaf1", 2)).clone());
    assert_eq!((port.state, port.speed.enabled), (4, Speed::Sdr.bit()));
}

#[test]
fn an_ignored_or_refused_set_fails() {
    let fake = Fake::lab();
    fake.hook(|request, network| {
        let mut read = request.clone();
        read.mad[3] = 1;
        network.answer(&read)
    });
    for (operation, text) in [
        ("10 2 disable", "disable did not take effect"),
        ("10 2 reset", "reset did not take effect"),
        ("10 1 reset", "reset did not take effect"),
        ("5 1 disable", "disable did not take effect"),
        ("10 2 down", "down did not take effect"),
        ("10 2 width 1", "did not hold"),
        ("5 1 mkey 0x5ec7e7", "did not hold"),
        ("10 1 fdr10 0 reset", "FDR10 off did not hold"),
    ] {
        let run = fake.ours(&format!("ibportstate {operation}"));
        assert_eq!(run.assert_failed(&[text]).wire.sets, 1);
        assert!(!run.err.contains("5ec7e7"));
    }
    let document = fake.ours("ibportstate --json 10 2 width 1").assert_failed(&[]).json();
    assert_eq!(document["errors"][0]["port"], 2);

    Fake::lab().ours("ibportstate 10 2 arm").assert_failed(&["0x001c"]);
}

#[test]
fn a_reply_that_claims_the_change_is_not_believed() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.is_set() {
        true => request.reply(&request.data()[..64]),
        false => network.answer(request),
    });
    for operation in ["speed 1", "disable", "reset", "down", "speed 1 reset"] {
        fake.ours(&format!("ibportstate 10 2 {operation}")).assert_failed(&["did not"]);
    }
}

#[test]
fn a_down_port_may_obey_and_still_refuse() {
    let fake = Fake::lab();
    fake.hook(|request, network| match network.answer(request) {
        _ if request.is_set() => request.refuse(Request::INVALID),
        answer => answer,
    });
    fake.ours("ibportstate 10 5 disable").assert_ok().assert_out(&["Disabled"]);
    fake.ours("ibportstate 10 5 enable").assert_ok().assert_out(&["Polling"]);
}

#[test]
fn a_set_is_repeated_only_if_it_was_lost() {
    for operation in ["speed 1", "reset", "disable", "down"] {
        for (arrives, sets) in [(true, 1), (false, 2)] {
            let (fake, mut first) = (Fake::lab(), true);
            fake.hook(move |request, network| {
                if !(request.is_set() && std::mem::take(&mut first)) {
                    return network.answer(request);
                }
                if arrives {
                    network.answer(request);
                }
                Answer::none()
            });
            let run = fake.ours(&format!("ibportstate 10 2 {operation}"));
            assert_eq!(run.assert_ok().wire.sets, sets, "{run}");
        }
    }
    let fake = Fake::lab();
    fake.hook(
        |request, network| {
            if request.is_set() { Answer::none() } else { network.answer(request) }
        },
    );
    fake.ours("ibportstate 10 2 disable").assert_failed(&["timed out"]);
}

#[test]
fn a_new_m_key_is_read_back_with_itself() {
    let fake = Fake::lab();
    let run = fake.ours("ibportstate 5 1 mkey 0xabcd mkeyprot 2 mkeylease 60");
    assert!(!run.assert_ok().out.contains("abcd"));
    assert_eq!(run.wire.timeouts, 0);
    fake.ours("ibportstate -K -y 0xabcd 5 1 mkeylease 9")
        .assert_ok()
        .assert_out(&["0x000000000000abcd"]);
}

#[test]
fn the_peer_and_the_vendor_attribute_are_not_essential() {
    let fake = Fake::lab();
    fake.ours("ibportstate 10 2")
        .assert_ok()
        .assert_out(&["Lid 10 DR path slid 1; dlid 65535; 0,2 port 1"]);
    fake.change(|network| network.node("qdr02").silent = true);
    fake.ours("ibportstate 10 2").assert_ok().assert_err(&["peer could not be checked"]);

    fake.hook(|request, network| match request.is::<MlnxExtPortInfo>() {
        true => request.refuse(Request::UNSUPPORTED),
        false => network.answer(request).edit_as(|info: &mut PortInfo| {
            if request.is::<PortInfo>() {
                info.set_link_width_active(1);
            }
        }),
    });
    fake.ours("ibportstate 10 3")
        .assert_ok()
        .assert_err(&["FDR10", "runs at 1x, although both ends allow 4x"]);
    fake.ours("ibportstate 10 1 fdr10 0").assert_refused(&["MlnxExtPortInfo"]);
}
