//! Attributes that another crate defines.

use ib_mad::field::DumpStyle;
use ib_mad::header::{blank_keys, blank_keys_of};
use ib_mad::pma::PortCounters;
use ib_mad::sa::{NodeRecord, PathRecord, Query};
use ib_mad::smp::{NodeDescription, NodeInfo, PortInfo, PortState};
use ib_mad::{Class, Layout, Lid, Request, WrongType};
use ib_tests::fake::{Counter, Fake};
use serde_json::json;

ib_mad::wire_enum! {
    pub(crate) struct Health(u8) {
        GOOD = 1, "Good";
    } else "health {}"
}

ib_mad::attribute! {
    pub(crate) struct Lane[4] {
        power, set_power: i16 = 4, 12, "Power", Signed;
        pin, set_pin: u16 = 17, 13, "Pin", Hex, secret;
    }
}

ib_mad::attribute! {
    pub(crate) struct Module[14] = 0x33, 0x0123, version = 3, oui = 0xabcdef, data_offset = 48 {
        health, set_health: [Health; 2] = 0, 8, "Health", Health::FORMAT;
        name, set_name: [u8; 3] = 8, 24, "Name", Text;
        lanes, set_lanes: [Lane; 2] = 32, 64, "Lane", Nested(Lane::FIELDS);
        flags, set_flags: [bool; 3] = 99, 3, "Flag", Dec;
    }
}

ib_mad::attribute! {
    pub(crate) struct OtherVendors[14] = 0x33, 0x0123, oui = 0x000001 {
        state, set_state: PortState = 0, 8, "State", PortState::FORMAT;
    }
}

const BYTES: [u8; 14] = [0x17, b'a', 0x1b, 0, 0x0f, 0xfe, 0xff, 0xff, 0, 5, 0, 4, 0b0001_0100, 0];

#[test]
fn rows_are_read_written_dumped_and_serialised() {
    let module = Module::from(BYTES);
    assert_eq!((module.health(), module.flags()), ([Health::GOOD, Health(7)], [true, false, true]));
    assert_eq!(module.lanes().map(|lane| (lane.power(), lane.pin())), [(-2, 0x1fff), (5, 1)]);

    let mut built = Module::default();
    built.set_health(module.health());
    built.set_name(module.name());
    built.set_lanes(module.lanes());
    built.set_flags(module.flags());
    assert_eq!(built.as_bytes(), BYTES);

    let mut text = String::new();
    module.dump(DumpStyle::default(), &mut text);
    assert_eq!(
        regex::Regex::new(r":\.+").unwrap().replace_all(&text, "="),
        "Health[0]=Good\nHealth[1]=health 7\nName=a \nLane[0].Power=-2\nLane[0].Pin=<not displayed>\n\
         Lane[1].Power=5\nLane[1].Pin=<not displayed>\nFlag[0]=1\nFlag[1]=0\nFlag[2]=1\n"
    );
    assert_eq!(
        json!(module.serializable(DumpStyle::default())),
        json!({
            "health": ["Good", "health 7"],
            "name": "a\x1b",
            "lanes": [{ "power": -2, "pin": null }, { "power": 5, "pin": null }],
            "flags": [true, false, true],
        })
    );
    assert_eq!(
        json!(module.serializable(DumpStyle::default().show_keys(true)))["lanes"][1]["pin"],
        1
    );
    assert!(!format!("{module:?}").contains("1fff"));
    assert_eq!(module.without_keys().as_bytes()[4..12], [0x0f, 0xfe, 0x80, 0x03, 0, 5, 0, 0]);
}

#[test]
fn a_request_has_its_class_version_oui_offset_and_key() {
    let fake = Fake::lab();
    fake.hook(|request, _| request.reply(&[]));
    let set = Request::set(Lid(5), 9, &Module::from(BYTES)).with_key(0x1122);
    let reply = fake.client().request(set).unwrap();
    assert_eq!(reply.try_attribute::<Module>().unwrap().as_bytes(), BYTES);
    assert_eq!(reply.try_attribute::<OtherVendors>(), Err(WrongType::Vendor(0xabcdef)));

    let mut mad = fake.take_requests().remove(0).mad;
    assert_eq!((&mad[..4], &mad[16..24]), (&[1, 0x33, 3, 2][..], &[1, 0x23, 0, 0, 0, 0, 0, 9][..]));
    assert_eq!(mad[36..48], [0, 0xab, 0xcd, 0xef, 0, 0, 0, 0, 0, 0, 0x11, 0x22]);
    assert_eq!(mad[48..62], BYTES);
    blank_keys(&mut mad);
    blank_keys_of::<Module>(&mut mad);
    assert_eq!(
        (&mad[40..48], &mad[48..62]),
        (&[0; 8][..], Module::from(BYTES).without_keys().as_bytes())
    );
}

#[test]
fn the_fake_knows_an_attribute_by_its_oui_and_offset() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.is::<Module>() {
        true => request
            .reply_as(&Module::from(BYTES))
            .edit_as(|module: &mut Module| module.set_name(*b"new")),
        false => network.answer(request),
    });
    let module: Module = fake.client().get(Lid(5), 0).unwrap();
    assert_eq!((&module.name(), module.flags()), (b"new", [true, false, true]));
    assert!(fake.client().get::<OtherVendors>(Lid(5), 0).is_err());
}

#[test]
fn a_reply_read_as_another_type_is_an_error() {
    let mut client = Fake::lab().client();
    let info = client.request(Request::get::<NodeInfo>(ib_mad::Route::LOCAL, 0)).unwrap();
    assert_eq!(info.try_attribute::<NodeInfo>().unwrap().num_ports(), 2);
    let error = info.try_attribute::<PortInfo>().unwrap_err().to_string();
    assert_eq!(error, "PortInfo is wanted, but the MAD holds attribute 0x0011 of SubnDirected");
    // NodeRecord has the same ID, in another class.
    assert!(info.try_attribute::<NodeRecord>().is_err() && info.class_port_info().is_err());

    let nodes = client.request(Request::table(Lid(1), &Query::<NodeRecord>::new())).unwrap();
    assert_eq!(nodes.try_table::<NodeRecord>().unwrap().len(), 10);
    assert!(
        nodes.try_table::<PathRecord>().is_err()
            && nodes.try_attribute::<NodeDescription>().is_err()
    );

    let refused = client.request(Request::get::<PortInfo>(Lid(10), 99).with_any_status()).unwrap();
    assert!(matches!(refused.try_attribute::<PortInfo>(), Err(WrongType::Status(_))));
    let agent = client.request(Request::class_port_info(Class::PERF, Lid(10))).unwrap();
    assert_eq!(agent.class_port_info().unwrap().capability_mask(), 0x1300);
}

#[test]
fn counters_are_those_of_the_port_that_was_named() {
    let fake = Fake::lab();
    fake.change(|network| network.port(("leaf1", 3)).counters.insert(Counter::SymbolErrors, 77));
    let counters: PortCounters = fake.client().get(Lid(10), 3).unwrap();
    assert_eq!((counters.port_select(), counters.symbol_error_counter()), (3, 77));
}
