//! Listeners and subscriptions, on the fake fabric.

use std::time::Duration;

use ib_mad::notice::{Notice, TrapNumber};
use ib_mad::sa::InformInfo;
use ib_mad::serve::{Listener, Service, Subscription};
use ib_mad::smp::{NodeInfo, SmInfo};
use ib_mad::vendor::ping;
use ib_mad::{Class, Config, Control, Error, Lid, Method, Request};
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
    smps.respond(&trap.acknowledge()).await.unwrap();
    assert_eq!(methods(&fake), [0x86, 0x81, 0x07]);

    drop((server, traps));
    client.pause(Duration::from_secs(1)).await.unwrap();
    assert_eq!(informs(&fake), [1, 1, 0, 0]);
    Listener::new(client.clone(), &pings).await.unwrap();
    Subscription::new(client, two_traps()).await.unwrap().unsubscribe().await.unwrap();
}
