//! How `ibportstate` describes the port that it changes, and when it refuses a harmful change.

use ib_mad::sa::{NodeRecord, PathRecord};
use ib_mad::smp::{NodeDescription, NodeInfo};
use ib_mad::{Attribute, Lid};
use ib_tests::fake::{Answer, Cable, Fake, Node, Speed};
use ib_tests::{Device, Host, Port};

#[test]
fn no_loss_lets_the_only_way_go() {
    for line in ["10 1", "11 7", "-D 0,1,7,1 1", "-D 0,1,7,3,10 7"] {
        let mut reached_the_guard = false;
        for seed in 0..40 {
            let (fake, mut rng) = (Fake::lab(), fastrand::Rng::with_seed(seed));
            fake.hook(move |request, network| match rng.u8(..100) < 60 {
                true => Answer::none(),
                false => network.answer(request),
            });
            let run = fake.ours(&format!("ibportstate {line} disable"));
            reached_the_guard |= run.assert_refused(&[]).err.contains("only way");
        }
        assert!(reached_the_guard, "{line} always failed for another reason");
    }
}

#[test]
fn a_lost_look_at_the_first_visit_does_not_pass_for_another_way() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.is::<NodeInfo>() && request.path() == Some(&[1]) {
        true => Answer::none(),
        false => network.answer(request),
    });
    fake.ours("ibportstate -D 0,1,7,1 1 disable").assert_refused(&["only way", "did not answer"]);
}

#[test]
fn a_lid_must_be_known_to_be_free() {
    let fake = Fake::lab();
    for (line, texts) in [
        ("10 0 lid 12", ["LID 12 is in use", "spine1"]),
        ("3 1 lid 4", ["LID 4 is in use", "store03"]),
        ("5 1 lid 8 lmc 2", ["LID 10 is in use", "leaf1"]),
        ("5 1 lid 13 lmc 1", ["LID 12 is in use", "spine1"]),
        ("2 1 lmc 1", ["LID 3 is in use", "store03"]),
    ] {
        fake.ours(&format!("ibportstate {line}")).assert_refused(&texts).assert_err(&["--force"]);
    }
    fake.ours("ibportstate 5 1 lid 64 lmc 2").assert_ok();
    fake.ours("ibportstate 2 1 lid 67").assert_refused(&["LID 67 is in use", "gpu04"]);

    fake.change(|network| network.node("slow05").silent = true);
    fake.ours("ibportstate 2 1 lid 2").assert_ok();
    fake.ours("ibportstate 2 1 lid 6").assert_refused(&["could not check whether", "leaf2"]);
    fake.ours("ibportstate --force 2 1 lid 6").assert_ok();
}

/// A host and two switches in a row, with `links` cables between the switches. Every port allows
/// all widths and speeds up to EDR, but for those of `narrowed`, which allow only 4x QDR or better.
fn row(links: u8, narrowed: &[(&'static str, u8)]) -> Fake {
    let nodes =
        [Node::adapter("me", 1), Node::switch("a", 4).lid(10), Node::switch("b", 4).lid(11)];
    let mut cables = vec![Cable::new(("me", 1), ("a", 1)).speed(Speed::Edr)];
    cables
        .extend((2..2 + links).map(|port| Cable::new(("a", port), ("b", port)).speed(Speed::Edr)));
    let fake = Fake::new(nodes, cables);
    for &end in narrowed {
        fake.change(|network| {
            let port = network.port(end);
            (port.width.enabled, port.speed.enabled) = (2, Speed::Qdr.bit() | Speed::Edr.bit());
        });
    }
    fake
}

#[test]
fn the_only_link_must_be_able_to_train_again() {
    for (port, far_end) in [("10 1", ("me", 1)), ("-D 0 1", ("a", 1)), ("11 2", ("a", 2))] {
        let fake = row(1, &[far_end]);
        let run = |operation| fake.ours(&format!("ibportstate {port} {operation}"));
        run("width 1").assert_refused(&["could not train", "only 4x", "--force"]);
        run("speed 1 espeed 30 reset").assert_refused(&["could not train", "only QDR, EDR"]);
        run("speed 1").assert_ok();
        run("espeed 1").assert_refused(&["could not train"]);
        run("width 3").assert_ok();
        run("width 1 --force").assert_ok();
    }
    let fake = row(2, &[("a", 2), ("b", 2), ("a", 3), ("b", 3)]);
    for port in ["10 2", "11 2", "11 3"] {
        fake.ours(&format!("ibportstate --dry-run {port} width 1")).assert_ok();
    }

    let fake = row(1, &[]);
    fake.change(|network| network.node("a").silent = true);
    fake.ours("ibportstate -D 0 1 width 2").assert_refused(&["could not check whether"]);
}

#[test]
fn a_change_names_both_ends() {
    let fake = Fake::lab();
    for (line, near, far) in [
        ("11 1", "port 1 of \"leaf2\"", "port 1 of \"gpu04 mlx5_0\""),
        ("5 0", "port 1 of \"gpu04 mlx5_0\"", "port 1 of \"leaf2\""),
        ("-D 0 1", "port 1 of \"login01 mlx4_0\"", "port 1 of \"leaf1\""),
        ("11 7", "port 7 of \"leaf2\"", "port 3 of \"spine1\""),
        ("3 2", "port 2 of \"store03 mlx4_0\"", "port 3 of \"leaf2\""),
    ] {
        let run = fake.ours(&format!("ibportstate --dry-run {line} reset"));
        run.assert_ok().assert_err(&[&format!("for {near}"), &format!("far end is {far}")]);
        assert!(!run.err.contains("SA"), "{run}");
    }
    fake.ours("ibportstate 10 5 disable").assert_ok().assert_err(&["\"leaf1\"", "no link"]);
    fake.change(|network| network.node("gpu04").silent = true);
    fake.ours("ibportstate 11 1 disable").assert_ok().assert_err(&["far end is unknown"]);
}

#[test]
fn a_change_tells_of_an_older_name_at_the_sa() {
    let fake = Fake::lab();
    fake.hook(|request, network| match network.answer(request) {
        _ if request.is::<NodeDescription>() && request.node.as_deref() == Some("gpu04") => {
            request.reply(b"db01 mlx5_0")
        }
        answer => answer,
    });
    for line in ["ibportstate --dry-run 11 1 disable", "ibportstate --dry-run gpu04 1 disable"] {
        fake.ours(line).assert_err(&["of \"db01 mlx5_0\"", "SA still knows as \"gpu04 mlx5_0\""]);
    }
}

#[test]
fn a_guid_whose_lid_has_moved_leads_no_set_to_another_node() {
    let fake = Fake::lab();
    fake.hook(|request, network| match network.answer(request) {
        answer if (request.class(), request.attribute()) == (3, PathRecord::ID) => {
            answer.edit_as(|path: &mut PathRecord| path.set_dlid(Lid(6)))
        }
        answer => answer,
    });
    for line in ["ibportstate -G 0x2c9030000d001 1 disable", "sminfo -G 0x2c9030000d001 3"] {
        fake.ours(line).assert_refused(&["leads to port 0x0002c9030000e001"]);
    }
    fake.ours("ibportstate -G 0x2c9030000d001 1").assert_ok().assert_err(&["leads to port"]);
}

#[test]
fn a_name_that_may_have_a_namesake_out_of_sight_is_not_changed() {
    let fake = Fake::lab();
    fake.change(|network| network.node("slow05").silent = true);
    fake.hook(|request, network| {
        match request.attribute() == NodeRecord::ID && !request.is_smp() {
            true => Answer::none(),
            false => network.answer(request),
        }
    });
    fake.ours("ibportstate gpu04 1 reset").assert_refused(&["may hold another"]);
    fake.ours("ibportstate gpu04 1").assert_ok().assert_err(&["may hold another"]);
}

#[test]
fn a_host_name_does_not_pick_the_adapter_that_is_left() {
    let fake = Fake::lab();
    for (node, description) in [("qdr02", "gpu05 mlx5_0"), ("slow05", "gpu05 mlx5_1")] {
        fake.change(|network| network.node(node).description = description.into());
    }
    let doubt = ["only \"gpu04 mlx5_0\" can be seen", "2 adapters"];
    fake.ours("ibportstate gpu04 1 disable").assert_refused(&doubt);
    for line in ["ibportstate gpu04 1", "perfquery gpu04 1", "iblinkinfo -S gpu04"] {
        fake.ours(line).assert_ok().assert_err(&doubt);
    }
    fake.ours("ibportstate --dry-run 'gpu04 mlx5_0' 1 disable").assert_ok();
    fake.ours("ibportstate --force gpu04 1 disable").assert_ok().assert_err(&doubt);
}

/// No MAD can be sent on such a host, so the message shows which device was opened.
#[test]
fn a_disabled_adapter_is_enabled_through_itself() {
    let down = |guid| Port::new(guid).set("state", "1: DOWN").set("phys_state", "3: Disabled");
    let adapter = |name, guid, port| Device::new(name, guid).port(1, port);
    let host = Host::new([
        Device::new("mlx5_0", 0x100),
        adapter("mlx5_1", 0x101, down(0x101)),
        adapter("mlx5_2", 0x102, down(0x102).set("link_layer", "Ethernet")),
    ]);
    for (line, device) in [
        ("-D 0 1 enable", "umad1"),
        ("-D 0 0 on", "umad1"),
        ("-G 0x101 1 enable", "umad1"),
        ("-G 0x101 1", "umad1"),
        ("-C mlx5_0 -D 0 1 enable", "umad0"),
        ("-D 0 1 reset", "umad0"),
    ] {
        host.ours(&format!("ibportstate {line}")).assert_failed(&[device]);
    }
    let host =
        Host::new([adapter("mlx5_0", 0x100, down(0x100)), adapter("mlx5_1", 0x101, down(0x101))]);
    host.ours("ibportstate -D 0 1 enable").assert_failed(&["-C", "mlx5_0", "mlx5_1"]);
}
