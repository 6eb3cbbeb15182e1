//! Which requests a read of the physical layer may send, and how it treats replies that it cannot
//! trust.

use std::collections::HashMap;
use std::time::Duration;

use ib_mad::smp::NodeInfo;
use ib_mad::vendor::register::{Register, Temperature};
use ib_tests::fake::{Fake, Request};

use super::{assert_unchecked, fail, site, vendor_requests};
use crate::assert_says;

/// Every command line that reads registers.
const READERS: [&str; 10] = [
    "show leaf1 --phy",
    "show h11 --phy --json",
    "snapshot --phy @all.snap",
    "check --phy",
    "check --phy --watch 1",
    "diff --phy @all.snap",
    "report --phy @page.html",
    "export --phy --once",
    "inventory",
    "inventory --cables",
];

fn to<'a>(requests: &'a [Request], node: &'a str) -> impl Iterator<Item = &'a Request> {
    requests.iter().filter(move |request| request.node.as_deref() == Some(node))
}

#[test]
fn no_register_is_read_unasked() {
    let (site, _) = site();
    site.run("snapshot --phy @all.snap").assert_ok();
    site.take_requests();
    for line in [
        "check --routes --since @all.snap --plan @all.snap",
        "snapshot @plain.snap",
        "show leaf1",
        "diff @all.snap",
        "report @page.html",
        "export --once",
        "check --phy --from @all.snap",
        "inventory --from @all.snap",
    ] {
        site.run(line).assert_ok();
        assert!(vendor_requests(&site).is_empty(), "{line}");
    }
}

/// The hook sets unused bits in the replies, so the test notices a request that was built from a
/// reply.
#[test]
fn each_request_is_a_get_that_holds_nothing_but_its_index() {
    let (site, firmware) = site();
    firmware.port(("leaf1", 2), fail);
    firmware.port(("leaf1", 9), |port| port.trouble.0 = 1030);
    site.hook(move |request, network| {
        let is_register = request.class() == 0x0a && request.attribute() == 0x51;
        firmware.answer(request, network).edit_mad(|mad| match request.modifier() {
            0x5008 if is_register => mad[40] = 0xff,
            0x900a if is_register => mad[44] = 0xff,
            _ => {}
        })
    });
    let mut seen = Vec::new();
    for line in READERS {
        site.run(line);
        let requests = vendor_requests(&site);
        assert!(!requests.is_empty(), "{line}");
        for request in requests {
            assert_eq!(request.method(), 1);
            // The bits of a register's first two words that may be set.
            let index: u64 = match (request.attribute(), request.modifier()) {
                (0x17, 0) | (0x51, 0x9001 | 0x9020 | 0x9021 | 0x900a | 0x900d | 0x9050) => 0,
                (0x51, 0x9003 | 0x9004) => 0x0f00_0000_0000_0000,
                (0x51, 0x5002 | 0x500a | 0x504a) => 0x00ff_0000_0000_0000,
                (0x51, 0x503e) => 0x00ff_4000_0000_0000,
                (0x51, 0x5008) => 0x00ff_4037_0000_0000,
                (0x51, 0x5031) => 0x00ff_4000_2000_0007,
                other => panic!("{line} sent {other:x?}"),
            };
            let mut rest = request.mad[24..].to_vec();
            rest[12..].iter_mut().zip(index.to_be_bytes()).for_each(|(byte, bits)| *byte &= !bits);
            assert_eq!(rest, [0; 232], "{line}: {request:x?}");
            seen.push(request.modifier());
        }
    }
    seen.sort_unstable();
    seen.dedup();
    assert_eq!(seen.len(), 15, "{seen:x?}");
}

#[test]
fn only_a_device_that_is_known_to_be_nvidias_is_asked() {
    let (site, _) = site();
    site.change(|network| {
        network.node("h11").vendor_id = 0x1175;
        // A request for one of these two might reach the other.
        network.port(("h12", 1)).lid = network.port(("h11", 1)).lid;
        network.node("spine1").vendor_id = 0x119f;
        network.node("h20").device_id = 0xcf09;
    });
    for line in READERS {
        site.run(line);
        let requests = vendor_requests(&site);
        assert!(!requests.is_empty(), "{line}");
        for node in ["h11", "h12", "spine1", "h20"] {
            assert_eq!(to(&requests, node).count(), 0, "{line}: {node}");
        }
    }
    let run = site.run("check --phy --json --ignore duplicate-lid");
    assert_unchecked(&run, &["spine1", "not NVIDIA's", "h12", "another port has its LID"]);
    assert!(!run.out.contains("h20"), "an aggregation node has no physical layer");
}

#[test]
fn a_device_has_one_request_at_a_time_even_if_it_is_slow() {
    const SLOW: Duration = Duration::from_millis(300);
    let (site, firmware) = site();
    let first = site.change(|network| network.node("h11").guid);
    // h11 and h12 are the two ports of one card.
    site.change(|network| network.node("h12").guid = first + 2);
    site.hook(move |request, network| {
        let answer = firmware.answer(request, network);
        match request.node.as_deref() {
            _ if request.class() == 0x0a => answer.delay(SLOW),
            Some("h12") if request.is::<NodeInfo>() => answer
                .edit_as(|info: &mut NodeInfo| info.set_system_image_guid(ib_mad::Guid(first))),
            _ => answer,
        }
    });
    site.run("snapshot --phy @all.snap").assert_ok();
    let (mut last, requests) = (HashMap::new(), vendor_requests(&site));
    for request in &requests {
        let device = request.node.clone().unwrap().replace("h12", "h11");
        let before = last.insert(device, request.time);
        assert!(before.is_none_or(|before| request.time - before >= SLOW), "{request:?}");
    }
    assert_eq!(last.len(), 22);
    assert_eq!(requests[0].time, requests[21].time, "devices work side by side");
}

#[test]
fn a_busy_device_is_left_alone_for_longer_each_time() {
    let (site, firmware) = site();
    let mut refusals = 6;
    site.hook(move |request, network| match request.node.as_deref() {
        Some("leaf2") if request.modifier() == 0x5008 && refusals > 0 => {
            refusals -= 1;
            request.refuse(Request::BUSY)
        }
        Some("h31") if request.class() == 0x0a => request.refuse(Request::BUSY),
        _ => firmware.answer(request, network),
    });
    let run = site.run("check --phy --json");
    assert_unchecked(&run, &["the physical layer of 1 node", "h31", "busy"]);
    let requests = vendor_requests(&site);
    let tries: Vec<_> =
        to(&requests, "leaf2").skip_while(|sent| sent.modifier() != 0x5008).collect();
    let pauses: Vec<_> = tries[..7].windows(2).map(|two| two[1].time - two[0].time).collect();
    assert!(tries[..7].iter().all(|sent| sent.data() == tries[0].data()));
    let least = (1..).map(|power| Duration::from_millis(1 << power) / 2);
    assert!(pauses.iter().zip(least).all(|(&pause, least)| pause >= least), "{pauses:?}");
    assert!(to(&requests, "h31").all(|sent| sent.attribute() == 0x17));
}

#[test]
fn vs_keys_come_from_the_folder_of_keys() {
    let (site, _) = site();
    let (guid, lid) =
        site.change(|network| (network.node("leaf2").guid, network.port(("leaf2", 0)).lid));
    site.write("guid2lid", format!("{guid:#018x} {lid:#x} {lid:#x}\n"));
    site.write("guid2vskey", format!("{guid:#018x} 0x1122334455667788\n"));
    site.finds("--phy --keys @", &[]);
    let requests = vendor_requests(&site);
    assert!(requests.iter().any(|request| request.lid == lid));
    for request in requests {
        let key = if request.lid == lid { 0x1122_3344_5566_7788_u64 } else { 0 };
        assert_eq!(request.mad[24..32], key.to_be_bytes());
    }
}

#[test]
fn silent_devices_cost_one_wait_and_are_unchecked() {
    let (site, firmware) = site();
    for (node, answers) in [("spine0", 0), ("leaf1", 15), ("h22", 1)] {
        firmware.node(node, |node| node.answers = answers);
    }
    let run = site.run("check --phy --json");
    assert_unchecked(&run, &["3 nodes", "spine0", "VS_Key", "leaf1", "h22"]);
    assert_eq!(run.wire.timeouts, 3);
    assert!((4000.0..4100.0).contains(&run.wire.ms), "{}", run.wire.ms);

    // What the switch reported before it fell silent still counts, and reading its cages causes no
    // second timeout.
    firmware.node("leaf1", |node| node.answers = 15);
    firmware.node("h22", |node| node.answers = 1);
    firmware.port(("leaf1", 1), fail);
    let run = site.run("check --phy --json");
    crate::findings(&run, &["bit-errors"]);
    assert_eq!(run.wire.timeouts, 3);
}

#[test]
fn a_device_that_refuses_is_asked_once_and_is_unchecked() {
    for register in [0x5008, 0x5031, 0x900a, 0x9001, 0x9003, 0x9004] {
        let (site, firmware) = site();
        firmware.node("spine2", |node| node.lacks = vec![register]);
        assert_unchecked(&site.run("check --phy --json"), &["spine2", "does not offer"]);
        let requests = vendor_requests(&site);
        assert_eq!(
            to(&requests, "spine2").filter(|sent| sent.modifier() == u32::from(register)).count(),
            1
        );
    }
    let (site, firmware) = site();
    firmware.node("h10", |node| node.has_registers = false);
    assert_unchecked(&site.run("check --phy --json"), &["h10", "no registers"]);
    assert_eq!(to(&vendor_requests(&site), "h10").count(), 1);
}

#[test]
fn where_a_register_contradicts_port_info_neither_is_believed() {
    let (site, firmware) = site();
    site.run("snapshot @good.snap").assert_ok();
    firmware.port(("leaf1", 2), |port| {
        fail(port);
        port.is_up = false;
    });
    assert_unchecked(&site.run("check --phy --json"), &["leaf1", "contradicts PortInfo"]);

    site.change(|network| network.unplug(("leaf2", 3)));
    site.finds_one("--plan @good.snap", "cable-missing");
    assert_unchecked(&site.run("check --phy --json --plan @good.snap"), &["leaf2", "contradicts"]);
}

#[test]
fn a_switch_that_numbers_its_ports_otherwise_gets_no_cable_blamed() {
    let (site, firmware) = site();
    firmware.node("leaf1", |node| node.knows_numbering = false);
    firmware.port(("leaf1", 2), fail);
    assert_unchecked(&site.run("check --phy --json"), &["leaf1", "contradicts PortInfo"]);
}

#[test]
fn an_answer_about_another_port_is_not_kept() {
    let (site, firmware) = site();
    firmware.port(("leaf1", 2), fail);
    site.hook(move |request, network| {
        let mut other = request.clone();
        if request.node.as_deref() == Some("leaf1")
            && request.modifier() == 0x5008
            && request.mad[37] == 3
        {
            other.mad[37] = 2;
        }
        firmware.answer(&other, network)
    });
    let run = site.run("check --phy --json");
    assert_eq!(crate::places(&crate::findings(&run, &["bit-errors"])[0]), ["leaf1/2 h11/1"]);
    assert_says(&run.json()["unchecked"], "answered a different question");
}

#[test]
fn text_from_firmware_stays_text() {
    const HOSTILE: &str = "=\x1b[2J\"<b>\n\u{202e}\\";
    let (site, firmware) = site();
    site.run("snapshot --phy @all.snap").assert_ok();
    site.change(|network| network.unplug(("leaf2", 3)));
    firmware
        .port(("leaf2", 3), |port| (port.is_up, port.trouble) = (false, (1030, HOSTILE.into())));
    firmware.port(("leaf1", 2), |port| {
        fail(port);
        port.serial = HOSTILE.into();
    });
    firmware.node("h10", |node| node.psid = HOSTILE.into());
    for line in [
        "check --phy --plan @all.snap",
        "diff --phy @all.snap",
        "show leaf2 3 --phy",
        "inventory",
        "inventory --cables",
        "export --phy --once",
    ] {
        let out = site.run(line).out;
        assert!(out.contains("= [2J") && !out.contains(['\x1b', '\u{202e}']), "{line}: {out}");
    }
    site.run("report --phy @page.html");
    assert!(site.read("page.html").contains("= [2J&quot;&lt;b&gt;"));
}

#[test]
fn no_answer_makes_a_command_panic_or_ask_without_end() {
    for seed in [1, 3, 6, 12] {
        let (site, firmware) = site();
        let mut rng = fastrand::Rng::with_seed(seed);
        site.hook(move |request, network| {
            firmware.answer(request, network).edit_mad(|mad| {
                for _ in 0..if request.class() == 0x0a { seed * 8 } else { 0 } {
                    mad[rng.usize(38..256)] = [0, 0xff, 0x80, rng.u8(..)][rng.usize(..4)];
                }
            })
        });
        for line in READERS {
            assert!(site.run(line).status <= 2);
            // At worst, each of the seven switches has its 128 port numbers walked three times.
            assert!((1..4000).contains(&vendor_requests(&site).len()), "{line}");
        }
    }
}

#[test]
fn a_register_of_ones_own_may_be_longer_than_a_mad() {
    ib_mad::attribute! {
        struct Long[256] {
            fan, set_fan: u8 = 4, 4, "tacho", Dec;
            last, set_last: u8 = 2040, 8, "last", Dec;
        }
    }

    impl Register for Long {
        const ID: u16 = 0x9003;
        type Index = u8;

        fn select(&mut self, fan: u8) {
            self.set_fan(fan);
        }
    }

    let fake = Fake::lab();
    fake.hook(|request, _| request.reply(&[]).edit_mad(|mad| mad[36 + 35] = 7 * mad[33]));
    let (mut client, lid) = (fake.client(), ib_mad::Lid(10));
    assert_eq!(client.register::<Long>(lid, 3).unwrap().last(), 7);
    // What mstreg sends for the second block, from the attribute on.
    let sent = hex::encode(&fake.take_requests()[1].mad[16..37]);
    assert_eq!(sent, "005100000000900300000000000000000001000003");

    fake.hook(|request, _| request.reply(&[]).edit_mad(|mad| mad[39] = 5));
    let error = client.register::<Temperature>(lid, 0).unwrap_err();
    assert!(error.to_string().contains("another index"), "{error}");
}
