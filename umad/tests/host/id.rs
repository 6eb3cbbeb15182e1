//! Numbers and addresses as text.

use ib_umad::{Gid, Guid, Lid, ParseError, parse_number};

#[test]
fn numbers_are_decimal_or_hex() {
    for (text, value) in
        [("0", 0), ("10", 10), ("0x10", 16), ("0X0fF", 255), ("0x000000000000000000001", 1)]
    {
        assert_eq!(parse_number::<u8>(text), Ok(value));
    }
    assert_eq!(parse_number("18446744073709551615"), Ok(u64::MAX));
}

#[test]
fn a_bad_number_names_its_fault() {
    assert_eq!(parse_number::<u8>(""), Err(ParseError::Empty));
    for text in ["abc", "1/3", "-1", "+1", "0x", "0x+1", " 1", "1 ", "1.0", "1e3", "١"] {
        assert_eq!(parse_number::<u8>(text), Err(ParseError::NotANumber(text.into())));
    }
    for text in ["010", "00"] {
        assert_eq!(parse_number::<u8>(text), Err(ParseError::LeadingZero(text.into())));
    }
    for text in ["256", "0x100", "18446744073709551616"] {
        assert_eq!(parse_number::<u8>(text), Err(ParseError::OutOfRange(text.into())));
    }
    assert!(!"\x1b[2J".parse::<Lid>().unwrap_err().to_string().contains('\x1b'));
}

#[test]
fn lids_fall_in_their_ranges() {
    let kinds = [0, 1, 0xbfff, 0xc000, 0xfffe, 0xffff]
        .map(|lid| (Lid(lid).is_unicast(), Lid(lid).is_multicast()));
    let (neither, unicast, multicast) = ((false, false), (true, false), (false, true));
    assert_eq!(kinds, [neither, unicast, unicast, multicast, multicast, neither]);
}

#[test]
fn addresses_print_as_the_c_tools_do() {
    assert_eq!(
        format!("{0} {0:x} {0:>20}", Guid(0x2c9)),
        "0x00000000000002c9 2c9   0x00000000000002c9"
    );
    assert_eq!(format!("{0:4} {0:#06x}", Lid(42)), "  42 0x002a");
    let gid = Gid::new(0xfe80 << 48, Guid(0x0002_c903_0000_1001));
    assert_eq!(gid.to_string(), "fe80::2:c903:0:1001");
    // What glibc's inet_ntop prints.
    for text in [
        "::",
        "::1",
        "::100",
        "::0.1.0.0",
        "::ffff:192.0.2.1",
        "ff12:401b:ffff::ffff:ffff",
        "1:0:1:0:1:0:1:0",
    ] {
        assert_eq!(text.parse::<Gid>().unwrap().to_string(), text);
    }
    assert!("fe80::1::2".parse::<Gid>().is_err());
}

#[test]
fn any_address_survives_printing() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let mut sparse = || random.u64(..).checked_shr(random.u32(..80)).unwrap_or(0);
        let (prefix, guid) = (sparse(), Guid(sparse()));
        let (gid, lid) = (Gid::new(prefix, guid), Lid(random.u16(..)));
        assert_eq!((gid.prefix(), gid.guid()), (prefix, guid));
        assert_eq!(gid.to_string().parse(), Ok(gid));
        assert_eq!(guid.to_string().parse(), Ok(guid));
        assert_eq!(lid.to_string().parse(), Ok(lid));
    }
}
