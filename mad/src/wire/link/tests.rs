use super::*;

const EXTENDED: [(usize, u8); 1] = [(22, 0x40)];
const EXTENDED2: [(usize, u8); 2] = [(22, 0xc0), (60, 0x08)];

/// An Active 4X QDR port, with some bytes replaced.
fn port(changes: &[(usize, u8)]) -> PortInfo {
    let mut bytes = [0; 64];
    for &(index, byte) in [(31, 2), (32, 0x74), (33, 0x52), (35, 0x47)].iter().chain(changes) {
        bytes[index] = byte;
    }
    bytes.into()
}

fn fdr10() -> MlnxExtPortInfo {
    std::array::from_fn(|index| matches!(index, 7 | 11 | 15).into()).into()
}

#[test]
fn each_speed_is_read_from_its_own_field() {
    let capable = port(&EXTENDED2);
    for (changes, name, rate) in [
        (&[(35, 0x17)][..], "SDR", 10.0),
        (&[(35, 0x27)], "DDR", 20.0),
        (&[], "QDR", 40.0),
        (&[(62, 0x10)], "FDR", 56.0),
        (&[(62, 0x20)], "EDR", 100.0),
        (&[(62, 0x40), (31, 16)], "HDR", 100.0),
        (&[(62, 0x80), (31, 1)], "NDR", 100.0),
        (&[(62, 0x80), (56, 0x20)], "XDR", 800.0),
    ] {
        let port = port(changes);
        let link = Link::new(&port, &capable);
        assert_eq!((link.speed().map(Speed::name), link.rate_gbps()), (Some(name), Some(rate)));
    }
}

#[test]
fn extended_fields_count_only_with_their_capabilities() {
    let fast = port(&[(62, 0x80), (56, 0x20)]);
    assert_eq!(Link::new(&fast, &port(&[])).speed(), Some(Speed::Qdr));
    assert_eq!(Link::new(&fast, &port(&EXTENDED)).speed(), Some(Speed::Ndr));
    let mask2_not_valid = port(&[(22, 0x40), (60, 0x08)]);
    assert_eq!(Link::new(&fast, &mask2_not_valid).speed(), Some(Speed::Ndr));
}

#[test]
fn an_unknown_speed_is_not_taken_for_a_slower_one() {
    assert_eq!(Link::new(&port(&[(62, 0x80), (56, 0x40)]), &port(&EXTENDED2)).speed(), None);
}

#[test]
fn fdr10_is_asked_for_only_at_qdr_on_a_capable_device() {
    let node = |vendor, device| {
        let mut node = NodeInfo::default();
        node.set_vendor_id(vendor);
        node.set_device_id(device);
        node
    };
    let (qdr, edr, capable, mlnx) = (port(&[]), port(&[(62, 0x20)]), port(&EXTENDED), fdr10());
    let link = Link::new(&qdr, &capable);
    assert!(link.needs_mlnx(&node(0x2c9, 0x1003)) && link.needs_mlnx(&node(0x119f, 0x1b33)));
    assert!(!link.needs_mlnx(&node(0x1175, 0x7322)) && !link.needs_mlnx(&node(0x2c9, 0x1b33)));
    assert!(!Link::new(&edr, &capable).needs_mlnx(&node(0x2c9, 0x1013)));
    assert_eq!(link.with_mlnx(Some(&mlnx)).speed(), Some(Speed::Fdr10));
    assert_eq!(Link::new(&edr, &capable).with_mlnx(Some(&mlnx)).speed(), Some(Speed::Edr));
}

#[test]
fn a_down_port_has_no_speed() {
    let down = port(&[(32, 0x71), (33, 0x22)]);
    let link = Link::new(&down, &down);
    assert_eq!((link.speed(), link.width(), link.reported_speed()), (None, None, Some(Speed::Qdr)));
}

#[test]
fn the_best_common_values_heed_both_ends() {
    let capable = port(&EXTENDED);
    // Bytes 30 and 62 say that the ports support every width and FDR to HDR.
    let with =
        |widths, speeds| port(&[(29, widths), (30, 0x1f), (32, 0x70), (62, 7), (63, speeds)]);
    let (a, b, disabled) = (with(0x13, 7), with(0x11, 3), with(0x13, 30));
    let [a, b, disabled] = [&a, &b, &disabled].map(|port| Link::new(port, &capable));
    assert_eq!(a.best(&b).supported.to_string(), "12x HDR");
    assert_eq!(a.best(&b).enabled.to_string(), "2x EDR");
    assert_eq!(a.best(&disabled).enabled.speed, Some(Speed::Qdr));
}
