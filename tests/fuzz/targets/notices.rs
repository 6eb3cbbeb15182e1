//! Traps, reports and other unsolicited MADs. They are parsed alone, and delivered to a
//! subscription and to the ping server. Each 160 bytes of the input hold the sender's LID, the
//! MAD's length and its first bytes.

#![no_main]

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use ib_fuzz::lab::lab;
use ib_mad::engine::{Packet, Transmit};
use ib_mad::fake::Fake;
use ib_mad::header::{MAD_LEN, SaHeader, blank_keys};
use ib_mad::notice::{Notice, TrapNumber};
use ib_mad::sa::InformInfo;
use ib_mad::serve::{Incoming, Response, Service, Subscription};
use ib_mad::vendor::ping;
use ib_mad::{
    Address, Class, Client, Error, Layout, Lid, LocalPort, Method, SendError, Status, Transport,
};

const SA: Lid = Lid(1);
const WAIT: Option<Duration> = Some(Duration::from_secs(1));

type Mads = VecDeque<(Address, Vec<u8>)>;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mads: Mads = input.chunks(160).take(6).filter_map(mad).collect();
    let requests = mads.iter().filter_map(|(from, mad)| Incoming::new(*from, mad.clone()));
    let requests: Vec<_> = requests.collect();
    requests.iter().for_each(answer);

    let fake = lab();
    let client = || {
        Client::new(Arrivals { fake: fake.reopened(), mads: mads.clone(), services: Vec::new() })
    };
    subscribe(client(), &requests);
    let server = ping::Server::new(client(), ping::OUI, b"node7").unwrap();
    while let Some(served) = server.serve(WAIT).unwrap() {
        assert!(served.answer[ping::CLASS.data_range()].starts_with(b"node7\0"));
    }
    assert!(fake.take_responses().len() <= requests.len(), "a request was answered twice");
});

fn mad(chunk: &[u8]) -> Option<(Address, Vec<u8>)> {
    let (&[sender, length], start) = chunk.split_first_chunk()?;
    let mut mad = start.to_vec();
    // An RMPP transfer is longer than one MAD.
    mad.resize(usize::from(length) + 1 + MAD_LEN * usize::from(sender >> 7), 0);
    Some((Address::gsi(Lid((sender & 3).into()), 0), mad))
}

/// A response goes to the sender, fits the request, and cannot itself be answered.
fn answer(request: &Incoming) {
    let (asked, refusal) = (request.header(), request.refuse(Status::UNSUPPORTED_ATTRIBUTE));
    for response in [request.acknowledge().with_key(1), refusal] {
        let header = response.header();
        assert_eq!(response.to().lid, request.from().lid);
        assert_eq!(header.transaction_id(), asked.transaction_id());
        assert_eq!((header.class(), header.attribute_id()), (asked.class(), asked.attribute_id()));
        // Only the SA's tables are shorter than a MAD.
        let shortest = if asked.class() == Class::SUBN_ADM { SaHeader::LEN } else { MAD_LEN };
        assert!((shortest..=MAD_LEN.max(request.mad().len())).contains(&response.mad().len()));
        assert!(Incoming::new(*request.from(), response.mad().to_vec()).is_none());
    }

    let mut blanked = request.mad().to_vec();
    blank_keys(&mut blanked);
    let blanked = Incoming::new(*request.from(), blanked).expect("blanking keeps the header");
    assert!(asked.class().has_oui() || blanked.key().is_none_or(|key| key == 0));
    if let Ok(notice) = request.notice() {
        assert!(notice.is_generic() || notice.details().is_none());
        let text = format!("{notice:?} {} {}", notice.trap_number(), notice.notice_type());
        assert!(!text.contains(char::is_control), "{text:?}");
        // The sender of an SA's MAD says where its records are.
        if asked.class() != Class::SUBN_ADM {
            assert_eq!(blanked.notice().unwrap().data_details(), [0; 54]);
        }
    }
}

/// A subscription yields each of the SA's reports once, in order, and nothing else.
fn subscribe(client: Client, requests: &[Incoming]) {
    // A stray response may pass for the SA's refusal.
    let Ok(mut traps) = Subscription::new(client, [InformInfo::for_trap(TrapNumber::ANY)]) else {
        return;
    };
    let service = Service::of::<Notice>([Method::REPORT]);
    let mut expected = Vec::new();
    for report in
        requests.iter().filter(|report| takes(&service, report) && report.from().lid == SA)
    {
        let identity =
            report.notice().ok().map(|notice| (report.header().transaction_id(), notice));
        expected.extend(identity.filter(|identity| !expected.contains(identity)));
    }
    let notices = std::iter::from_fn(|| traps.recv(WAIT).unwrap());
    assert!(notices.eq(expected.into_iter().map(|(_, notice)| notice)));
}

/// Whether the kernel gives a request to those who listen for a service.
fn takes(service: &Service, request: &Incoming) -> bool {
    let header = request.header();
    (header.class(), header.class_version()) == (service.class, service.version)
        && service.methods.contains(&header.method())
        && (!service.class.has_oui() || request.mad()[37..40] == service.oui.to_be_bytes()[1..])
}

/// A transport on the lab that delivers these MADs before any others. Like the kernel, it drops
/// requests for which nobody listens.
struct Arrivals {
    fake: Fake,
    mads: Mads,
    services: Vec<Service>,
}

impl Transport for Arrivals {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        self.fake.send(transmit)
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        while let Some((from, mad)) = self.mads.pop_front() {
            let is_wanted = |request| self.services.iter().any(|service| takes(service, &request));
            if Incoming::new(from, mad.clone()).is_none_or(is_wanted) {
                return Ok(Some(Packet::Mad { from, mad: mad.into() }));
            }
        }
        self.fake.recv(timeout)
    }

    fn local(&self) -> Result<LocalPort, Error> {
        self.fake.local()
    }

    fn now(&self) -> Instant {
        self.fake.now()
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        self.services = services.into();
        Ok(())
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        self.fake.respond(response)
    }
}
