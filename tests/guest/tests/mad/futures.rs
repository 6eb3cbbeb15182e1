//! The tokio client. Servers are threads, since the runtime has one thread and they block.

use std::thread;
use std::time::Duration;

use ib_mad::tokio::Client;
use ib_mad::{Config, Error};

use crate::peer::*;

fn async_client(device: &str, timeout: Duration) -> Client {
    let mut config = Config::default();
    (config.timeout, config.retries) = (timeout, 1);
    Client::open(Some(device), Some(1), config).unwrap()
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn a_request_and_a_long_table_share_one_client() {
    let (server, _) = open("rxe1", &pma());
    let agent = thread::spawn(move || respond(&server, &next(&server), |mad| mad[64] = 42));
    let sa = serve_node_records("rxe1", 500);
    let client = async_client("rxe0", PATIENCE);
    let (table, reply) =
        tokio::join!(client.request(node_records("rxe1")), client.request(class_port_info("rxe1")));
    assert_node_records(&table.unwrap(), 500);
    assert_eq!(reply.unwrap().data()[0], 42);
    agent.join().unwrap();
    sa.join().unwrap();
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn a_silent_agent_is_a_timeout() {
    let (silent, _) = open("rxe1", &pma());
    let result =
        async_client("rxe0", Duration::from_millis(300)).request(class_port_info("rxe1")).await;
    assert!(result.unwrap_err().is_timeout());
    assert_eq!(std::iter::from_fn(|| silent.try_recv().unwrap()).count(), 2);
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn the_answer_to_a_dropped_future_goes_to_no_other() {
    let (server, _) = open("rxe1", &pma());
    let client = async_client("rxe0", PATIENCE);
    let asked = tokio::task::spawn_blocking(move || (next(&server), server));
    let (dropped, server) = tokio::select! {
        result = client.request(class_port_info("rxe1")) => panic!("nobody answered, yet: {result:?}"),
        asked = asked => asked.unwrap(),
    };
    let agent = thread::spawn(move || {
        let wanted = next(&server);
        respond(&server, &dropped, |mad| mad[64] = 1);
        respond(&server, &wanted, |mad| mad[64] = 2);
    });
    assert_eq!(client.request(class_port_info("rxe1")).await.unwrap().data()[0], 2);
    agent.join().unwrap();
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn removing_the_device_fails_waiting_and_later_requests() {
    let spare = Spare::add();
    let (server, _) = open(Spare::NAME, &pma());
    let request = class_port_info(Spare::NAME);
    let client = async_client(Spare::NAME, PATIENCE);
    let remover = thread::spawn(move || {
        next(&server);
        drop(spare);
    });
    for _ in 0..2 {
        let error = client.request(request.clone()).await.unwrap_err();
        let Error::Stopped(reason) = &error else {
            panic!("{error:?}");
        };
        assert!(matches!(&**reason, Error::Umad(cause) if cause.is_removed()), "{error}");
    }
    remover.join().unwrap();
}
