//! Both listeners. The kernel routes each request by its class, version, OUI and method.

use std::thread;
use std::time::Duration;

use ib_mad::notice::{Notice, TrapNumber};
use ib_mad::sa::NodeRecord;
use ib_mad::serve::{Listener, Service};
use ib_mad::{Class, Config, Layout, Lid, Method, Request, Status};
use ib_umad::{Registration, Rmpp};

use crate::peer::*;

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
    // The client's task handles commands in order, so once this call returns, the service has been
    // released.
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

/// A listener for the SA's queries on rxe1. Its client already has an agent of that class, and Get
/// is a service of its own, so only the third agent receives the acknowledgements of a table.
fn sa_listener() -> Listener {
    let mut client = client("rxe1", PATIENCE);
    client.request(Request::class_port_info(Class::SUBN_ADM, address("rxe0"))).unwrap_err();
    let services = [Method::GET, Method::GET_TABLE].map(|one| Service::of::<NodeRecord>([one]));
    Listener::new(client, &services).unwrap()
}

/// Answers the next query with records that are each filled with their number.
fn answer_with_nodes(listener: &mut Listener, count: u8) {
    let nodes = Vec::from_iter((1..=count).map(|number| NodeRecord::from([number; 108])));
    let query = listener.recv(Some(PATIENCE)).unwrap().unwrap();
    listener.respond(&query.reply_with_records(&nodes)).unwrap();
}

fn node_query(tid: u32) -> Vec<u8> {
    let mut query = request(SA, 2, GET_TABLE, tid);
    query[17] = 0x11;
    query
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_table_arrives_whole() {
    let mut listener = sa_listener();
    let (port, agent) = open("rxe0", &Registration::new(SA, 2).rmpp(Rmpp::Kernel));
    // 25 records fill 14 segments exactly, and 250 need more than the receiver's window of 64.
    for (count, words) in [(0, 0), (1, 14), (2, 14), (25, 14), (250, 14)] {
        port.send(agent, &address("rxe1"), &node_query(count.into()), PATIENCE, 0).unwrap();
        answer_with_nodes(&mut listener, count);
        let table = next(&port);
        let mad = table.mad();
        assert!(!table.timed_out(), "{count} records");
        assert_eq!((&mad[..6], &mad[44..46]), (&[1, 3, 2, 0x92, 0, 0][..], &[0, words][..]));
        let padded = (1..=count).flat_map(|number| [&[number; 108][..], &[0; 4]].concat());
        assert!(mad[SA_HEADERS..].iter().copied().eq(padded), "{count} records");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_segment_that_is_not_acknowledged_is_sent_again() {
    let mut listener = sa_listener();
    let (port, agent) = open("rxe0", &Registration::new(SA, 2).rmpp(Rmpp::User));
    port.send(agent, &address("rxe1"), &node_query(1), Duration::ZERO, 0).unwrap();
    answer_with_nodes(&mut listener, 1);
    for segment in [next(&port), next(&port)] {
        // Version 1, Data; Active, First and Last; segment 1; the SA's header and one record.
        let rmpp = &segment.mad()[24..36];
        assert_eq!((&rmpp[..2], rmpp[2] & 7), (&[1, 1][..], 7));
        assert_eq!(rmpp[3..], [0, 0, 0, 0, 1, 0, 0, 0, 20 + 112]);
    }
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn an_async_listener_answers_a_client_s_table() {
    use ib_mad::tokio::{Client, Listener};

    let [asker, served] =
        ["rxe0", "rxe1"].map(|name| Client::open(Some(name), Some(1), config()).unwrap());
    let service = Service::of::<NodeRecord>([Method::GET_TABLE]);
    let mut listener = Listener::new(served, &[service]).await.unwrap();
    let mut nodes = vec![NodeRecord::default(); 500];
    (1..).zip(&mut nodes).for_each(|(lid, node)| node.set_lid(Lid(lid)));
    let serve = async {
        let query = listener.recv().await.unwrap();
        listener.respond(&query.reply_with_records(&nodes)).await.unwrap();
    };
    let (reply, ()) = tokio::join!(asker.request(node_records("rxe1")), serve);
    assert_node_records(&reply.unwrap(), 500);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_long_answer_to_a_set_needs_the_method_get_too() {
    for methods in [&[Method::SET][..], &[Method::SET, Method::GET]] {
        let services = Vec::from_iter(methods.iter().map(|&one| Service::of::<Count>([one])));
        let mut listener = Listener::new(client("rxe1", PATIENCE), &services).unwrap();
        let set = Request::set(address("rxe1"), 0, &Count::default());
        let asker = thread::spawn(|| client("rxe0", PATIENCE).request(set).unwrap().data().len());
        let set = listener.recv(Some(PATIENCE)).unwrap().unwrap();
        let result = listener.respond(&set.reply_with_data(&[1; 1000]));
        if let Err(error) = &result {
            assert!(error.to_string().contains("arrive as Get"), "{error}");
            listener.respond(&set.acknowledge()).unwrap();
        }
        assert_eq!(asker.join().unwrap(), if methods.len() == 1 { 216 } else { 1000 });
    }
}
