//! Listeners and subscriptions, on the fake fabric.

use std::time::Duration;

use ib_mad::notice::{Notice, TrapNumber};
use ib_mad::sa::{InformInfo, NodeRecord, Query};
use ib_mad::serve::{Incoming, Listener, Service, Subscription};
use ib_mad::smp::{NodeInfo, SmInfo};
use ib_mad::vendor::ping;
use ib_mad::{Class, Config, Control, Error, Lid, Method, Request, SendError};
use ib_tests::fake::{Answer, Fake};

const SECOND: Option<Duration> = Some(Duration::from_secs(1));

fn notice(trap: TrapNumber) -> Notice {
    let mut notice = Notice::default();
    notice.set_is_generic(true);
    notice.set_trap_number(trap);
    notice
}

fn two_traps() -> [InformInfo; 2] {
    [TrapNumber::GID_IN_SERVICE, TrapNumber::LINK_STATE_CHANGED].map(InformInfo::for_trap)
}

/// The Subscribe byte of each InformInfo that was sent.
fn informs(fake: &Fake) -> Vec<u8> {
    fake.take_requests()
        .iter()
        .filter(|sent| sent.is::<InformInfo>())
        .map(|sent| sent.data()[23])
        .collect()
}

fn methods(fake: &Fake) -> Vec<u8> {
    fake.take_responses().iter().map(|response| response.mad()[3]).collect()
}

#[test]
fn a_request_waits_while_the_listener_asks_something_itself() {
    let fake = Fake::lab();
    let mut listener =
        Listener::new(fake.client(), &[Service::of::<SmInfo>([Method::GET])]).unwrap();
    fake.deliver(Lid(5), &Request::get::<SmInfo>(Lid(1), 7));
    fake.deliver(Lid(5), &Request::set(Lid(1), 0, &SmInfo::default()));
    listener.client().get::<NodeInfo>(Lid(10), 0).unwrap();

    let request = listener.recv(Some(Duration::ZERO)).unwrap().unwrap();
    assert_eq!((request.from().lid, request.header().attribute_modifier()), (Lid(5), 7));
    listener.respond(&request.reply(&SmInfo::default())).unwrap();
    assert_eq!(methods(&fake), [0x81]);
    assert!(listener.recv(SECOND).unwrap().is_none());
    assert_eq!(fake.elapsed().as_secs(), 1);
}

/// A listener for a request, and that request as it has arrived.
fn asked(fake: &Fake, request: &Request) -> (Listener, Incoming) {
    let service = Service::new(request.class(), [request.method()]);
    let mut listener = Listener::new(fake.client(), &[service]).unwrap();
    fake.deliver(Lid(5), request);
    let request = listener.recv(SECOND).unwrap().unwrap();
    (listener, request)
}

/// NodeRecords of 108 bytes. Each is filled with its number.
fn nodes(count: u8) -> Vec<NodeRecord> {
    (1..=count).map(|number| NodeRecord::from([number; 108])).collect()
}

#[test]
fn a_table_of_any_length_is_one_rmpp_transfer() {
    let fake = Fake::lab();
    let (mut listener, request) =
        asked(&fake, &Request::table(Lid(1), &Query::<NodeRecord>::new()));
    for (count, words) in [(0, 0), (1, 14), (2, 14), (200, 14)] {
        listener.respond(&request.reply_with_records(&nodes(count))).unwrap();
        let sent = fake.take_responses();
        let mad = sent[0].mad();
        assert_eq!(mad[..6], [1, 0x03, 2, 0x92, 0, 0]);
        assert_eq!((&mad[24..28], &mad[44..46]), (&[1, 1, 1, 0][..], &[0, words][..]));
        let padded = (1..=count).flat_map(|number| [&[number; 108][..], &[0; 4]].concat());
        assert_eq!(mad[56..], Vec::from_iter(padded));
    }
    assert_eq!(request.reply(&nodes(1)[0]).mad(), request.reply_with_records(&nodes(1)).mad());

    let bytes = request.reply_with_data(&[7; 1120]);
    let error = listener.respond(&bytes).unwrap_err().to_string();
    assert!(error.starts_with("the table has no AttributeOffset"), "{error}");
    listener.respond(&bytes.with_attribute_offset(14)).unwrap();
    let sent = fake.take_responses();
    assert_eq!((sent.len(), sent[0].mad()[45], &sent[0].mad()[56..]), (1, 14, &[7; 1120][..]));
}

#[test]
fn a_get_of_the_sa_is_answered_with_exactly_one_record() {
    let (_, request) = asked(&Fake::lab(), &Request::record(Lid(1), &Query::<NodeRecord>::new()));
    for (count, status, first_byte) in [(0, 3, 0), (1, 0, 1), (2, 4, 0)] {
        let response = request.reply_with_records(&nodes(count));
        let mad = response.mad();
        assert_eq!((mad.len(), &mad[3..6], mad[56]), (256, &[0x81, status, 0][..], first_byte));
        assert_eq!(mad[24..36], [0; 12]);
    }
}

#[test]
fn a_response_that_is_too_long_for_its_class_is_not_sent() {
    let fake = Fake::lab();
    for (class, room) in [(0x01, 64), (0x04, 192), (0x0c, 232), (0x21, 192)] {
        let (mut listener, request) =
            asked(&fake, &Request::new(Class(class), Method::GET, 0x20, Lid(1)));
        let error = listener.respond(&request.reply_with_data(&vec![1; room + 2])).unwrap_err();
        assert!(matches!(error, SendError::Refused { .. }));
        assert_eq!(
            error.to_string(),
            format!(
                "the response is too long for one MAD by 2 bytes, and class {class:#04x} is not \
                 sent by RMPP"
            )
        );
        listener.respond(&request.reply_with_data(&vec![1; room])).unwrap();
        assert_eq!(methods(&fake), [0x81]);
    }

    let (mut listener, smp) = asked(&fake, &Request::get::<SmInfo>(Lid(1), 0));
    assert!(listener.respond(&smp.reply(&nodes(1)[0])).is_err());
    assert!(ping::Server::new(fake.client(), ping::OUI, &[b'x'; 215]).is_ok());
    assert!(ping::Server::new(fake.client(), ping::OUI, &[b'x'; 216]).is_err());
}

#[test]
fn only_the_sa_is_heard_and_a_drop_unsubscribes() {
    let (fake, control) = (Fake::lab(), Control::default());
    let mut traps =
        Subscription::new(fake.client().with_control(control.clone()), two_traps()).unwrap();
    let forged =
        Request::set(Lid(1), 0, &notice(TrapNumber::BAD_M_KEY)).with_method(Method::REPORT);
    fake.deliver(Lid(5), &forged);
    fake.report(&notice(TrapNumber::GROUP_CREATED));
    fake.report(&notice(TrapNumber::LINK_STATE_CHANGED));
    assert_eq!(traps.recv(SECOND).unwrap(), Some(notice(TrapNumber::LINK_STATE_CHANGED)));
    assert_eq!(traps.recv(SECOND).unwrap(), None);
    assert_eq!(methods(&fake), [0x86]);

    control.stop();
    assert!(matches!(traps.recv(None), Err(Error::Interrupted)));
    drop(traps);
    assert_eq!(informs(&fake), [1, 1, 0, 0]);
}

#[test]
fn a_subscription_outlasts_lost_answers_and_a_dead_sa_costs_its_drop_a_second() {
    let (fake, mut count) = (Fake::lab(), 0);
    fake.hook(move |request, network| {
        count += 1;
        let answer = network.answer(request);
        if count % 2 == 1 { Answer::none() } else { answer }
    });
    Subscription::new(fake.client(), two_traps()).unwrap().unsubscribe().unwrap();
    assert_eq!(informs(&fake), [1, 1, 1, 1, 0, 0, 0, 0]);

    let traps = Subscription::new(fake.client(), two_traps()).unwrap();
    fake.hook(|_, _| Answer::none());
    let start = fake.elapsed();
    drop(traps);
    assert_eq!(fake.elapsed() - start, Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn async_listeners_share_a_client_and_give_their_services_back() {
    use ib_mad::tokio::{Listener, Subscription};

    let fake = Fake::lab();
    let client = fake.tokio_client(Config::default());
    let pings = [Service::new(ping::CLASS, [Method::GET]).with_oui(ping::OUI)];
    let mut server = Listener::new(client.clone(), &pings).await.unwrap();
    let mut smps =
        Listener::new(client.clone(), &[Service::new(Class::SUBN, [Method::TRAP])]).await.unwrap();
    let mut traps = Subscription::new(client.clone(), two_traps()).await.unwrap();
    let overlapping = [Service::new(ping::CLASS, [Method::SET, Method::GET]).with_oui(ping::OUI)];
    assert!(Listener::new(client.clone(), &overlapping).await.is_err());

    let trap =
        Request::new(Class::SUBN, Method::TRAP, 2, Lid(1)).with_data(&[0x81, 0, 0, 2, 0, 128]);
    fake.deliver(Lid(10), &trap);
    fake.deliver(Lid(5), &ping::request(Lid(1), ping::OUI));
    fake.report(&notice(TrapNumber::GID_IN_SERVICE));
    assert_eq!(traps.recv().await.unwrap().trap_number(), TrapNumber::GID_IN_SERVICE);
    let request = server.recv().await.unwrap();
    server.respond(&request.reply_with_data(b"here")).await.unwrap();
    let trap = smps.recv().await.unwrap();
    assert_eq!(trap.notice().unwrap().trap_number(), TrapNumber::LINK_STATE_CHANGED);
    assert!(smps.respond(&trap.reply_with_data(&[0; 65])).await.is_err());
    smps.respond(&trap.acknowledge()).await.unwrap();
    assert_eq!(methods(&fake), [0x86, 0x81, 0x07]);

    drop((server, traps));
    client.pause(Duration::from_secs(1)).await.unwrap();
    assert_eq!(informs(&fake), [1, 1, 0, 0]);
    Listener::new(client.clone(), &pings).await.unwrap();
    Subscription::new(client, two_traps()).await.unwrap().unsubscribe().await.unwrap();
}
