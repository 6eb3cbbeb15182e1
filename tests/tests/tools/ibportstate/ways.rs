//! Changes that cut the route by which they were sent.

use ib_tests::fake::{Answer, Cable, Fake, Node};
use ib_tests::topology;

/// Makes each Set take effect, but loses its reply.
fn lose_replies_to_sets(fake: &Fake) {
    fake.hook(|request, network| match network.answer(request) {
        _ if request.is_set() => Answer::none(),
        answer => answer,
    });
}

fn is_disabled(fake: &Fake, end: (&str, u8)) -> bool {
    fake.change(|network| network.port(end).physical_state == 3)
}

#[test]
fn the_only_way_to_a_switch_is_guarded() {
    let fake = Fake::lab();
    for line in [
        "10 1",
        "-D 0,1 1",
        "-G 0x0002c90200001000 1",
        "10 0",
        "11 7",
        // These enter the switch a second time, by another port.
        "-D 0,1,7,2 1",
        "-D 0,1,7,3,10 7",
    ] {
        fake.ours(&format!("ibportstate {line} disable")).assert_refused(&["only way", "--force"]);
    }
    fake.ours("ibportstate --force 11 7 disable").assert_ok().assert_err(&["only way"]);
    assert!(is_disabled(&fake, ("leaf2", 7)));
}

#[test]
fn a_switch_on_the_way_with_the_same_guid_is_not_taken_for_the_target() {
    let fake = Fake::lab();
    fake.change(|network| network.node("leaf2").guid = network.node("leaf1").guid);
    for target in ["-D 0,1,7,3", "11"] {
        fake.ours(&format!("ibportstate {target} 7 disable")).assert_refused(&["only way"]);
    }
}

#[test]
fn one_of_two_parallel_links_can_go_but_not_the_other() {
    for (first, second) in [("12 1", "12 2"), ("12 2", "12 1"), ("-D 0,1,7 1", "-D 0,1,8 2")] {
        let fake = Fake::lab();
        lose_replies_to_sets(&fake);
        let run = fake.ours(&format!("ibportstate --json {first} disable"));
        assert_eq!(run.assert_ok().json()["change"]["confirmed_by"], "read-back");
        assert_eq!(run.wire.sets, 1);
        fake.change(|network| network.sweep());
        fake.ours(&format!("ibportstate {second} disable")).assert_refused(&["only way"]);
    }
}

#[test]
fn a_way_round_counts_unless_it_is_through_an_adapter_or_a_silent_switch() {
    let triangle = || {
        let switch = |name, lid| Node::switch(name, 4).lid(lid);
        Fake::new(
            [Node::adapter("me", 2), switch("a", 10), switch("b", 11), switch("c", 12)],
            [
                Cable::new(("me", 1), ("a", 1)),
                Cable::new(("me", 2), ("b", 4)),
                Cable::new(("a", 2), ("b", 1)),
                Cable::new(("a", 3), ("c", 1)),
                Cable::new(("c", 2), ("b", 2)),
            ],
        )
    };
    let fake = triangle();
    fake.ours("ibportstate 11 1 disable").assert_ok().assert_out(&["Disabled"]);
    fake.ours("ibportstate -D 0,1,3,2 2 disable").assert_refused(&["only way"]);

    let fake = triangle();
    fake.change(|network| network.node("c").silent = true);
    fake.ours("ibportstate 11 1 disable").assert_refused(&["only way", "did not answer"]);
}

#[test]
fn a_port_off_the_way_needs_no_discovery() {
    let fake = Fake::from_topology(&topology::fat_tree(64));
    let run = fake.ours("ibportstate -D 0,1 2 disable");
    assert!(run.assert_ok().wire.smps < 25, "{run}");
}

#[test]
fn the_local_port_can_be_disabled_and_enabled() {
    for address in ["-D 0", "1"] {
        let fake = Fake::lab();
        fake.ours(&format!("ibportstate {address} 1 disable"))
            .assert_ok()
            .assert_out(&["Disabled"]);
        fake.ours("ibportstate --wait -D 0 1 enable").assert_ok().assert_out(&["4x FDR10"]);
    }
}

#[test]
fn the_other_end_confirms_what_a_lost_reply_cannot() {
    for line in
        ["5 1 disable", "--force 10 1 disable", "10 1 reset", "5 0 reset", "-D 0,1,7,3 7 down"]
    {
        let fake = Fake::lab();
        lose_replies_to_sets(&fake);
        let run = fake.ours(&format!("ibportstate {line}"));
        assert_eq!(run.assert_ok().assert_err(&["other end confirms"]).wire.sets, 1);
    }

    // Settings can be read only when the link is back.
    let fake = Fake::lab();
    lose_replies_to_sets(&fake);
    let run = fake.ours("ibportstate --wait 5 1 espeed 1 reset");
    assert_eq!(run.assert_ok().assert_out(&["After PortInfo set", "4x FDR,"]).wire.sets, 1);
}

#[test]
fn silence_alone_is_no_success() {
    let fake = Fake::lab();
    fake.hook(|request, network| {
        if request.is_set() {
            network.node("gpu04").silent = true;
        }
        network.answer(request)
    });
    fake.ours("ibportstate 5 1 disable").assert_failed(&["unknown"]);
    assert!(!is_disabled(&fake, ("gpu04", 1)));
}

#[test]
fn a_new_lid_is_read_back_by_directed_route() {
    for (line, end) in [("5 1", ("gpu04", 1)), ("11 0", ("leaf2", 0))] {
        let fake = Fake::lab();
        lose_replies_to_sets(&fake);
        let run = fake.ours(&format!("ibportstate {line} lid 99"));
        assert_eq!(run.assert_ok().assert_out(&["...99\n"]).wire.sets, 1);
        assert_eq!(fake.change(|network| network.port(end).lid), 99);
    }
}
