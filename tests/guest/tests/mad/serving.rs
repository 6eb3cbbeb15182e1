//! Both listeners. The kernel routes each request by its class, version, OUI and method.

use std::thread;

use ib_mad::notice::{Notice, TrapNumber};
use ib_mad::serve::{Listener, Service};
use ib_mad::{Class, Config, Layout, Method, Request, Status};

use crate::peer::{PATIENCE, address, client};

ib_mad::attribute! {
    pub(crate) struct Count[4] = 0x35, 0x0042, version = 2, oui = 0x123456 {
        count, set_count: u32 = 0, 32, "Count", Dec;
    }
}

fn config() -> Config {
    let mut config = Config::default();
    config.timeout = PATIENCE;
    config
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_trap_is_repressed_and_a_report_answered() {
    const VENDOR: Class = Class(0x0c);
    let services = [Service::new(VENDOR, [Method::TRAP]), Service::of::<Notice>([Method::REPORT])];
    let mut listener = Listener::new(client("rxe1", PATIENCE), &services).unwrap();
    assert!(Listener::new(client("rxe1", PATIENCE), &services[1..]).is_err());
    let server = thread::spawn(move || {
        [(); 2].map(|()| {
            let request = listener.recv(Some(PATIENCE)).unwrap().unwrap();
            listener.respond(&request.acknowledge()).unwrap();
            request.notice().unwrap()
        })
    });

    let mut notice = Notice::default();
    notice.set_trap_number(TrapNumber::REPATH);
    let trap = Request::new(VENDOR, Method::TRAP, 2, address("rxe1")).with_data(notice.as_bytes());
    let report = Request::set(address("rxe1"), 0, &notice).with_method(Method::REPORT);
    let replies = client("rxe0", PATIENCE).request_all([trap, report]).unwrap();
    let methods = replies.into_iter().map(|reply| reply.unwrap().header().method());
    assert_eq!(Vec::from_iter(methods), [Method::TRAP_REPRESS, Method::REPORT_RESP]);
    assert_eq!(server.join().unwrap(), [notice; 2]);
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn an_async_listener_serves_until_it_is_dropped() {
    use ib_mad::tokio::{Client, Listener};

    let [asker, served] =
        ["rxe0", "rxe1"].map(|name| Client::open(Some(name), Some(1), config()).unwrap());
    let mut listener =
        Listener::new(served.clone(), &[Service::of::<Count>([Method::GET])]).await.unwrap();
    let serve = async {
        let request = listener.recv().await.unwrap();
        request.attribute::<Count>().unwrap();
        listener.respond(&request.reply(&Count::from([0, 0, 1, 2]))).await.unwrap();
    };
    let (count, ()) = tokio::join!(asker.get::<Count>(address("rxe1"), 0), serve);
    assert_eq!(count.unwrap().count(), 0x102);

    drop(listener);
    // The task takes its errands in order, so after this one the service is free.
    served.local().await.unwrap();
    let error = asker.get::<Count>(address("rxe1"), 0).await.unwrap_err();
    assert_eq!(error.failure().unwrap().status(), Some(Status::UNSUPPORTED_ATTRIBUTE));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_vendor_s_response_may_be_longer_than_a_mad() {
    const LENGTHS: [usize; 4] = [216, 217, 1000, 65_000];
    let data = |len| Vec::from_iter((1..=251).cycle().take(len));
    let mut listener =
        Listener::new(client("rxe1", PATIENCE), &[Service::of::<Count>([Method::GET])]).unwrap();
    let server = thread::spawn(move || {
        for len in LENGTHS {
            let request = listener.recv(Some(PATIENCE)).unwrap().unwrap();
            listener.respond(&request.reply_with_data(&data(len))).unwrap();
        }
        // The kernel stops a transfer when its agent goes away.
        listener
    });
    let mut client = client("rxe0", PATIENCE);
    for len in LENGTHS {
        let reply = client.request(Request::get::<Count>(address("rxe1"), 0)).unwrap();
        assert!(reply.data() == data(len), "{} bytes for {len}", reply.data().len());
    }
    server.join().unwrap();
}
