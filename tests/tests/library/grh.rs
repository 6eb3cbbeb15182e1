//! A local port that requires a GRH, as a virtual function may.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use ib_mad::engine::{Packet, Transmit};
use ib_mad::pma::PortCounters;
use ib_mad::{Class, Client, Error, Lid, LocalPort, Request, SendError, Transport};
use ib_tests::fake::{Answer, Counter, Fake};

const SA: &str = "SubnAdm Get to 1 at fe80::200:0:0:2";

/// A transport that refuses MADs without a GRH, and reports each MAD that it sends.
struct VirtualFunction(ib_mad::fake::Fake, mpsc::Sender<String>);

impl Transport for VirtualFunction {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        let (to, header) = (transmit.address, transmit.header());
        let gid = to.grh.ok_or(SendError::NeedsGrh(self.local()?))?.gid;
        let line = format!("{} {} to {} at {gid}", header.class(), header.method(), to.lid);
        self.1.send(line).unwrap();
        self.0.send(transmit)
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        self.0.recv(timeout)
    }

    fn local(&self) -> Result<LocalPort, Error> {
        self.0.local()
    }

    fn now(&self) -> Instant {
        self.0.now()
    }
}

fn client(fake: &Fake) -> (Client, impl Fn() -> Vec<String> + use<>) {
    let (sender, sent) = mpsc::channel();
    (Client::new(VirtualFunction(fake.reopened(), sender)), move || sent.try_iter().collect())
}

#[test]
fn a_request_gets_the_gid_that_the_sa_has_for_its_lid() {
    let fake = Fake::lab();
    fake.change(|network| network.port(("gpu04", 1)).counters.insert(Counter::SymbolErrors, 7));
    let (mut client, sent) = client(&fake);
    assert_eq!(client.get::<PortCounters>(Lid(5), 1).unwrap().symbol_error_counter(), 7);
    assert_eq!(sent(), [SA, "Perf Get to 5 at fe80::2:c903:0:d001"]);

    client.set(Lid(5), 1, &PortCounters::default()).unwrap();
    assert_eq!(sent(), ["Perf Set to 5 at fe80::2:c903:0:d001"]);
    client.pause(Duration::from_secs(5)).unwrap();
    client.set(Lid(5), 1, &PortCounters::default()).unwrap();
    assert_eq!(sent(), [SA, "Perf Set to 5 at fe80::2:c903:0:d001"]);
}

#[test]
fn a_request_without_a_gid_fails_alone_and_says_why() {
    let fake = Fake::lab();
    let (mut client, _sent) = client(&fake);
    let request = |lid| Request::class_port_info(Class::PERF, Lid(lid));
    let replies = client.request_all([99, 10].map(request)).unwrap();
    assert_eq!(
        replies[0].as_ref().unwrap_err().to_string(),
        "Get ClassPortInfo to LID 99: the local port requires a GRH, and the far port's GID is not \
         known: Get PathRecord to the SA at LID 1: no record matches (status 0x0300)"
    );
    assert!(replies[1].is_ok());
    assert!(client.request(Request::class_port_info(Class::SUBN, Lid(10))).is_err());

    // The request never reached the node, so the error must not count as the node's timeout.
    fake.hook(|_, _| Answer::none());
    let error = client.request(request(5)).unwrap_err();
    assert!(!error.is_timeout() && error.to_string().contains("the SA at LID 1: timed out"));
}
