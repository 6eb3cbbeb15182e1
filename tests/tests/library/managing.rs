//! What a subnet manager needs: Sets that change nothing, checked Sets in a batch, and addresses as
//! text.

use std::collections::HashMap;

use ib_mad::smp::{LinearForwardingTable, PortInfo, PortState};
use ib_mad::{Client, Config, Failure, Layout, Lid, Request};
use ib_tests::fake::{Answer, Fake};
use ib_tests::{Fabric, Verdict, example, inside, layout, topology};

#[test]
fn a_prepared_port_info_has_zeros_in_just_the_fields_that_would_act() {
    let prepared = PortInfo::from([0xff; 64]).for_set();
    let mut expected = [0xff; 64];
    // The offsets of IBA 14.2.5.6.
    expected[29] = 0; // LinkWidthEnabled
    expected[32] = 0xf0; // PortState
    expected[33] = 0x0f; // PortPhysicalState
    expected[35] = 0xf0; // LinkSpeedEnabled
    expected[51] = 0x7f; // ClientReregister
    expected[56] = 0xf8; // LinkSpeedExtEnabled2
    expected[63] = 0xe0; // LinkSpeedExtEnabled
    assert_eq!(prepared.as_bytes(), expected);
    let dump = layout::c_dump("IB_PORT_STATE_F IB_PORT_PHYS_STATE_F", prepared.as_bytes());
    assert_eq!(dump.matches("NoChange").count(), 2, "{dump}");
}

/// Sends each port its own prepared PortInfo, and compares all ports before and after.
fn prepared_sets_change_nothing(mut client: Client) {
    let fabric = client.discover().unwrap();
    let read = |port: ib_mad::fabric::Port<'_>| {
        Request::get::<PortInfo>(port.route().unwrap(), port.number().into())
    };
    let read_all = |client: &mut Client| {
        let replies = client.request_all(fabric.ports().map(read)).unwrap();
        Vec::from_iter(
            replies.into_iter().map(|it| it.unwrap().try_attribute::<PortInfo>().unwrap()),
        )
    };
    let before = read_all(&mut client);
    assert!(before.iter().any(PortInfo::is_down) && before.len() > 30);
    let sets = fabric.ports().zip(&before).map(|(port, info)| {
        let modifier = port.link().unwrap().modifier_for_set(port.number());
        let set = Request::set(port.route().unwrap(), modifier, &info.for_set());
        (set, read(port), |_: &PortInfo| true)
    });
    let results = client.set_checked_all(sets).unwrap();
    assert_eq!(results.into_iter().collect::<Result<Vec<_>, _>>().unwrap(), before);
    assert_eq!(read_all(&mut client), before);

    // Without `for_set`, the PortInfo asks an Active port to become Active, which the port refuses.
    let own = fabric.origin();
    assert_eq!(own.info().unwrap().port_state(), PortState::ACTIVE);
    let error = client.set(own.route().unwrap(), 1, own.info().unwrap()).unwrap_err();
    assert!(error.failure().unwrap().status().is_some(), "{error}");
}

#[test]
fn prepared_sets_change_nothing_on_ibsim() {
    inside(Fabric::lab, || prepared_sets_change_nothing(Client::open(None, None).unwrap()));
}

#[test]
fn prepared_sets_change_nothing_on_the_fake() {
    prepared_sets_change_nothing(Fake::lab().client());
}

type Block = LinearForwardingTable;

fn block(port: u8) -> Block {
    Block::from([port; 64])
}

/// Fills a block of a forwarding table with the block's own number.
fn fill(lid: u16, number: u8) -> (Request, Request, impl Fn(&Block) -> bool + Send) {
    let set = Request::set(Lid(lid), number.into(), &block(number));
    (set, Request::get::<Block>(Lid(lid), number.into()), move |found: &Block| {
        *found == block(number)
    })
}

/// A fabric on which the number of a block says what happens to its Sets.
fn troubled() -> Fake {
    let (fake, mut tries, mut stored) = (Fake::lab(), HashMap::new(), HashMap::new());
    fake.hook(move |request, _| {
        let number = request.modifier();
        if !request.is_set() {
            let held = *stored.get(&number).unwrap_or(&block(0));
            return if number == 6 { Answer::none() } else { request.reply_as(&held) };
        }
        let tries: &mut u32 = tries.entry(number).or_default();
        *tries += 1;
        match (number, *tries) {
            (3, 1 | 2) | (4 | 6, _) => Answer::none(),
            (5, _) => request.refuse(ib_tests::fake::Request::INVALID),
            (7, _) => Answer::device_removed(),
            _ => {
                stored.insert(number, Block::from_bytes(request.data()).unwrap());
                if number == 2 { Answer::none() } else { request.reply(request.data()) }
            }
        }
    });
    fake
}

fn assert_each_has_its_own_result(fake: &Fake, results: Vec<Result<Block, Failure>>) {
    let sent = fake.take_requests();
    let sets_and_reads = |number: u32| {
        let own = sent.iter().filter(|request| request.modifier() == number);
        String::from_iter(own.map(|request| if request.is_set() { 'S' } else { 'r' }))
    };
    let expected = ["S", "Sr", "SrSrS", "SrSrSrSr", "S", "Srrrr"];
    assert_eq!(Vec::from_iter((1..=6).map(sets_and_reads)), expected);
    assert_eq!(results[..3], [1, 2, 3].map(|number| Ok(block(number))));
    let failures = Vec::from_iter(results[3..].iter().map(|it| it.as_ref().unwrap_err()));
    assert_eq!(Vec::from_iter(failures.iter().map(|it| it.is_timeout())), [true, false, true]);
    for (failure, number) in failures.iter().zip(4..) {
        assert!(failure.to_string().starts_with(&format!("Set LinearForwardingTable({number})")));
    }
}

#[test]
fn a_set_is_repeated_only_when_a_read_shows_that_it_was_lost() {
    let fake = troubled();
    let results = fake.client().set_checked_all((1..=6).map(|number| fill(10, number))).unwrap();
    assert_each_has_its_own_result(&fake, results);

    let fake = troubled();
    let mut client = fake.client();
    let singly = (1..=6).map(|number| fill(10, number)).map(|(set, read, took_effect)| {
        client.set_checked(set, read, took_effect).map_err(|error| error.failure().unwrap().clone())
    });
    assert_each_has_its_own_result(&fake, singly.collect());
    let error = client.set_checked_all([fill(10, 1), fill(10, 7)]).unwrap_err();
    assert!(error.to_string().contains("the device was removed"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn the_async_client_checks_sets_by_the_same_rule() {
    let fake = troubled();
    let client = fake.tokio_client(Config::default());
    let sets = Vec::from_iter((1..=6).map(|number| fill(10, number)));
    let results = tokio::spawn(async move { client.set_checked_all(sets).await });
    assert_each_has_its_own_result(&fake, results.await.unwrap().unwrap());
}

#[test]
fn sets_at_different_nodes_are_in_flight_together() {
    let fake = Fake::lab();
    fake.hook(
        |request, _| if request.is_set() { Answer::none() } else { request.reply_as(&block(1)) },
    );
    let results = fake.client().set_checked_all([10, 11, 12].map(|lid| fill(lid, 1))).unwrap();
    assert_eq!(results, vec![Ok(block(1)); 3]);
    let sent = Vec::from_iter(fake.take_requests().iter().map(|request| request.is_set()));
    assert_eq!(sent, [true, true, true, false, false, false]);
}

#[test]
fn a_set_and_its_read_in_the_wrong_order_send_nothing() {
    let (fake, (set, read, took_effect)) = (Fake::lab(), fill(10, 1));
    let error = fake.client().set_checked(read, set, took_effect).unwrap_err();
    assert!(error.to_string().contains("given as the read"), "{error}");
    assert!(fake.take_requests().is_empty());
}

/// Debian's tools must find every link Active, and every port at a LID of its own.
fn assert_is_up(fabric: &Fabric, lids: u16, links: usize) {
    let ports = fabric.theirs("iblinkinfo --line").assert_ok().out.clone();
    assert_eq!(ports.matches("Active/").count(), 2 * links, "{ports}");
    assert!(!ports.contains("Initialize/") && !ports.contains("Armed/"), "{ports}");
    for lid in (1..=lids).step_by(usize::from(lids / 10)) {
        let run = fabric.theirs(&format!("smpquery portinfo {lid}"));
        let has = |label: &str, value: u16| {
            run.assert_ok().out.lines().any(|line| line == format!("{label:.<33}{value}"))
        };
        assert!(has("Lid:", lid) && has("SMLid:", 1), "{}", run.out);
        fabric.theirs(&format!("ibtracert {lid} {}", lids + 1 - lid)).assert_ok();
    }
}

#[test]
fn the_example_brings_up_a_subnet_without_opensm() {
    let (lab, manager) = (Fabric::without_sm(topology::LAB), example("subnet_manager"));
    assert!(!lab.theirs("iblinkinfo").assert_out(&["Initialize/"]).out.contains("Active/"));
    lab.run(&manager, &["0,1", "LID 010"]).assert_failed(&["010"]).assert_no_set();

    let run = lab.run(&manager, &["2", "LID 0x1", "0,1,7", "directed route 0"]);
    run.assert_ok().assert_out(&[
        "10 LIDs, 11 links",
        "LID 2 is leaf1",
        "LID 1 is login01",
        "directed route 0,1,7 is spine1",
        "directed route 0 is login01",
    ]);
    assert_is_up(&lab, 10, 11);
    lab.run(&manager, &[]).assert_failed(&["already configured"]).assert_no_set();
}

#[test]
fn the_example_outlasts_lost_sets() {
    let tree = Fabric::without_sm(&topology::fat_tree(64));
    let links = tree.theirs("iblinkinfo --line").out.matches("Initialize/").count() / 2;
    let (mut random, mut lost) = (fastrand::Rng::with_seed(27), std::collections::HashSet::new());
    let lossy = tree.hooked(move |_, mad| {
        let is_set = mad[3] == 2;
        let is_lost = is_set && random.u8(..10) == 0 && lost.insert(mad[16..].to_vec());
        if is_lost { Verdict::Drop } else { Verdict::Pass }
    });
    let run = lossy.virtual_clock().run(example("subnet_manager"), &[]);
    assert!(run.assert_ok().assert_out(&["98 LIDs"]).wire.timeouts > 0, "no Set was lost: {run}");
    assert_is_up(&tree, 98, links);
}
