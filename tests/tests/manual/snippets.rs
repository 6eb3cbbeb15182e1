//! Copies of the manual's Rust blocks, with the imports and variables that the pages leave out.
//! `rust.rs` checks that each copy is exact, so rustfmt must leave them alone.

#![allow(dead_code, unused_variables, unreachable_pub, reason = "most of this is only compiled")]

use ib_mad::fake::{Cable, Fake, Node};
use ib_mad::health::{self, Checks};
use ib_mad::sa::{McMemberRecord, Query};
use ib_mad::serve::{Listener, Service};
use ib_mad::smp::{PortInfo, PortState};
use ib_mad::{Client, Gid, Lid, Method, Request, Status};

type Outcome = std::result::Result<(), Box<dyn std::error::Error>>;

#[rustfmt::skip]
mod first_program {
    use ib_mad::smp::PortInfo;
    use ib_mad::{Client, Lid};

    fn main() -> Result<(), ib_mad::Error> {
        let mut client = Client::open(None, None)?;
        let port: PortInfo = client.get(Lid(10), 7)?;
        println!("port 7 of LID 10 is {}", port.port_state());
        Ok(())
    }
}

#[rustfmt::skip]
fn many_requests(client: &mut Client) -> Outcome {
    let requests = (1..=36).map(|port| Request::get::<PortInfo>(Lid(10), port));
    for reply in client.request_all(requests)? {
        match reply {
            Ok(reply) => println!("{}", reply.try_attribute::<PortInfo>()?.port_state()),
            Err(failure) => eprintln!("{failure}"),
        }
    }
    Ok(())
}

#[rustfmt::skip]
fn arming_ports(client: &mut Client) -> Outcome {
    let fabric = client.discover()?;
    let sets = fabric.ports().filter_map(|port| {
        let mut wanted = port.info().filter(|info| info.port_state() == PortState::INIT)?.for_set();
        wanted.set_port_state(PortState::ARMED);
        let (route, modifier) = (port.route()?, port.link()?.modifier_for_set(port.number()));
        let is_armed = |found: &PortInfo| found.port_state() >= PortState::ARMED;
        Some((Request::set(route, modifier, &wanted), Request::get::<PortInfo>(route, modifier), is_armed))
    });
    for failure in client.set_checked_all(sets)?.into_iter().filter_map(Result::err) {
        eprintln!("{failure}");
    }
    Ok(())
}

#[rustfmt::skip]
fn joining_a_group(client: &mut Client, group: Gid) -> Outcome {
    let mut member = Query::<McMemberRecord>::new();
    member.set_mgid(group).set_port_gid(client.local()?.gid).set_join_state(1);
    let mlid = client.sa_set(&member)?.mlid();
    client.sa_delete(&member)?;
    Ok(())
}

#[rustfmt::skip]
fn judging_a_fabric(client: &mut Client) -> Outcome {
    let snapshot = client.snapshot(&Default::default())?;
    for finding in &health::check(&snapshot, &Checks::default()).findings {
        println!("{finding}");
    }
    Ok(())
}

/// The later blocks use the attribute that the first block defines.
#[rustfmt::skip]
fn own_attribute(mut client: Client) -> Outcome {
    ib_mad::attribute! {
        pub struct Sensors[12] = 0x31, 0x0020, oui = 0x123456 {
            celsius, set_celsius: i16 = 0, 16, "Temperature", Signed;
            fans, set_fans: [u16; 4] = 32, 64, "Fan", Dec;
        }
    }

    let sensors: Sensors = client.get(Lid(10), 0)?;

    let mut listener = Listener::new(client, &[Service::of::<Sensors>([Method::GET])])?;
    while let Some(request) = listener.recv(None)? {
        listener.respond(&match request.attribute::<Sensors>() {
            Ok(_) => request.reply(&sensors),
            Err(_) => request.refuse(Status::UNSUPPORTED_ATTRIBUTE),
        })?;
    }

    let fake = Fake::new([Node::adapter("me", 1), Node::switch("leaf", 8).lid(10)], [Cable::new(("me", 1), ("leaf", 1))]);
    fake.hook(move |request, network| if request.is::<Sensors>() { request.reply_as(&sensors) } else { network.answer(request) });
    assert_eq!(fake.client().get::<Sensors>(Lid(10), 0)?, sensors);
    Ok(())
}

#[rustfmt::skip]
mod first_test {
    //! tests/tests/tools/example.rs

    use ib_tests::{Fabric, View};

    #[test]
    fn queries_agree_and_bad_input_changes_nothing() {
        let lab = Fabric::lab();
        lab.same(View::Exact, "smpquery ni 10; saquery -L 'gpu04 mlx5_0'");
        lab.ours("ibportstate 10 010 disable").assert_refused(&["010"]);
    }
}
