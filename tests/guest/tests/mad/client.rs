//! The request engine, with the kernel's RMPP, timeouts and device removal under it.

use std::time::Duration;

use ib_mad::{Class, Error, Lid, Request};

use crate::peer::*;

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_long_sa_table_arrives_whole() {
    for count in [0, 1, 2, 2000] {
        let sa = serve_node_records("rxe1", count);
        let reply = client("rxe0", PATIENCE).request(node_records("rxe1"));
        assert_node_records(&reply.unwrap(), count);
        sa.join().unwrap();
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn many_requests_get_their_own_answers() {
    let (server, _) = open("rxe1", &pma());
    let request = class_port_info("rxe1");
    let replies = std::thread::scope(|scope| {
        // Each pair is answered in reverse.
        scope.spawn(|| {
            for _ in 0..250 {
                let [first, second] = [next(&server), next(&server)];
                respond(&server, &second, |_| {});
                respond(&server, &first, |_| {});
            }
        });
        let requests = (0..500).map(|modifier| request.clone().with_modifier(modifier));
        client("rxe0", PATIENCE).request_all(requests).unwrap()
    });
    assert!(
        replies.into_iter().map(|reply| reply.unwrap().header().attribute_modifier()).eq(0..500)
    );
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_get_outlasts_loss_and_busy() {
    let (server, _) = open("rxe1", &pma());
    std::thread::scope(|scope| {
        scope.spawn(|| {
            let _lost = next(&server);
            respond(&server, &next(&server), |mad| mad[5] = 1);
            respond(&server, &next(&server), |mad| mad[64] = 42);
        });
        let reply = client("rxe0", Duration::from_secs(2)).request(class_port_info("rxe1"));
        assert_eq!(reply.unwrap().data()[0], 42);
    });
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn silence_and_refusal_fail_only_their_own_request() {
    let (silent, _) = open("rxe1", &pma());
    let mut client = client("rxe0", Duration::from_millis(300));
    client.config_mut().retries = 2;
    let no_grh = Request::class_port_info(Class::PERF, Lid(1));
    let results =
        client.request_all([class_port_info("rxe1"), class_port_info("rxe0"), no_grh]).unwrap();
    let failures: Vec<_> = results.into_iter().map(Result::unwrap_err).collect();
    assert!(failures[0].is_timeout(), "{}", failures[0]);
    assert_eq!(std::iter::from_fn(|| silent.try_recv().unwrap()).count(), 3);
    // The kernel itself answers for a class that has no agent.
    assert!(failures[1].to_string().contains("0x000c"), "{}", failures[1]);
    assert!(failures[2].to_string().contains("GRH"), "{}", failures[2]);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn removing_the_device_ends_many_requests_with_an_error() {
    let spare = Spare::add();
    let (server, _) = open(Spare::NAME, &pma());
    let request = class_port_info(Spare::NAME);
    let mut client = client(Spare::NAME, PATIENCE);
    let result = std::thread::scope(|scope| {
        scope.spawn(move || {
            (0..100).for_each(|_| respond(&server, &next(&server), |_| {}));
            drop(spare);
        });
        client.request_all(vec![request; 5000])
    });
    assert!(matches!(&result, Err(Error::Umad(error)) if error.is_removed()), "{:?}", result.err());
}
