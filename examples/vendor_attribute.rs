//! Reads an attribute that `ib-mad` does not know from every switch, and is tested without a fabric.

use ib_mad::{Client, Error, Request};

ib_mad::attribute! {
    /// The sensors of a made-up vendor's switch.
    pub struct Sensors[12] = 0x31, 0x0020, oui = 0x123456 {
        celsius, set_celsius: i16 = 0, 16, "Temperature", Signed;
        /// The fan speeds, in revolutions per minute.
        fans, set_fans: [u16; 4] = 32, 64, "Fan", Dec;
    }
}

/// Returns a line for each switch. A switch that does not answer does not stop the report.
fn report(client: &mut Client) -> Result<Vec<String>, Error> {
    let fabric = client.discover()?;
    let switches = fabric.nodes().filter(|node| node.is_switch());
    let switches: Vec<_> = switches.filter_map(|switch| Some((switch, switch.lid()?))).collect();
    let replies =
        client.request_all(switches.iter().map(|&(_, lid)| Request::get::<Sensors>(lid, 0)))?;

    let mut lines = Vec::new();
    for ((switch, _), reply) in switches.iter().zip(replies) {
        lines.push(match reply {
            Ok(reply) => {
                let sensors: Sensors = reply.try_attribute()?;
                format!("{switch}: {} C, fans {:?}", sensors.celsius(), sensors.fans())
            }
            Err(failure) => format!("{switch}: {}", failure.without_destination()),
        });
    }
    Ok(lines)
}

fn main() -> Result<(), Error> {
    report(&mut Client::open(None, None)?)?.iter().for_each(|line| println!("{line}"));
    Ok(())
}

#[test]
fn a_switch_without_sensors_hides_no_other() {
    use ib_mad::fake::{Cable, Fake, Node};

    let fake = Fake::new(
        [Node::adapter("me", 1), Node::switch("old", 8), Node::switch("new", 8)],
        [Cable::new(("me", 1), ("old", 1)), Cable::new(("old", 2), ("new", 1))],
    );
    fake.hook(|request, network| match request.node.as_deref() {
        Some("new") if request.is::<Sensors>() => request.reply(&[0xff, 0xfb, 0, 0, 0x23, 0x28]),
        _ => network.answer(request),
    });
    assert_eq!(
        report(&mut fake.client()).unwrap(),
        [
            "old: Get Sensors: attribute not supported (status 0x000c)",
            "new: -5 C, fans [9000, 0, 0, 0]"
        ]
    );
}
