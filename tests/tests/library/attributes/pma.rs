//! The PerfMgt attributes, against libibmad and on arbitrary bytes.

use ib_mad::Layout;
use ib_mad::field::DumpStyle;
use ib_mad::pma::*;
use ib_tests::layout::{assert_dump, c_dump};

const SELECTS: &str = "IB_PC_PORT_SELECT_F IB_PC_COUNTER_SELECT_F";

fn random_bytes(random: &mut fastrand::Rng) -> [u8; 192] {
    [(); 192].map(|()| match random.u8(..4) {
        0 => random.u8(..),
        1 => 0,
        _ => 0xff,
    })
}

fn dump(layout: &impl Layout) -> String {
    let mut text = String::new();
    layout.dump(DumpStyle::default(), &mut text);
    text
}

/// Each field prints as libibmad's does, in the same order, and sums stop at each ceiling.
fn check<A: PortAttribute>(fields: &str) {
    assert_dump::<A>(fields, &[]);
    let mut random = fastrand::Rng::with_seed(A::ID.into());
    let bytes = random_bytes(&mut random);
    assert_eq!(dump(&A::from_bytes(&bytes).unwrap()), c_dump(fields, &bytes));
    check_sums::<A>(&mut random);
}

fn check_sums<A: PortAttribute>(random: &mut fastrand::Rng) {
    for _ in 0..50 {
        let (a, b) = (random_bytes(random), random_bytes(random));
        assert!(A::from_bytes(&a[..random.usize(..A::LEN)]).is_err());
        let sum = A::from_bytes(&a).unwrap().saturating_add(&A::from_bytes(&b).unwrap());
        for (_, field) in A::counters() {
            let exact = u128::from(field.number(&a)) + u128::from(field.number(&b));
            let found = u128::from(field.number(sum.as_bytes()));
            assert_eq!(found, exact.min((1 << field.width()) - 1), "{}", field.name());
        }
    }
}

#[test]
fn the_optional_attributes_are_libibmads() {
    let of = |name: &str| format!("{SELECTS} IB_PC_{name}_FIRST_F..IB_PC_{name}_LAST_F");
    check::<PortXmitDataSl>(&of("XMT_DATA_SL"));
    check::<PortRcvDataSl>(&of("RCV_DATA_SL"));
    check::<PortOpRcvCounters>(&of("PORT_OP_RCV_COUNTERS"));
    check::<PortFlowCtlCounters>(&of("PORT_FLOW_CTL_COUNTERS"));
    check::<PortVlOpPackets>(&of("PORT_VL_OP_PACKETS"));
    check::<PortVlOpData>(&of("PORT_VL_OP_DATA"));
    check::<PortVlXmitFlowCtlUpdateErrors>(&of("PORT_VL_XMIT_FLOW_CTL_UPDATE_ERRORS"));
    check::<PortVlXmitWaitCounters>(&of("PORT_VL_XMIT_WAIT_COUNTERS"));
    check::<SwPortVlCongestion>(&of("SW_PORT_VL_CONGESTION"));
    check::<PortRcvConCtrl>(&of("RCV_CON_CTRL"));
    check::<PortSlRcvFecn>(&of("SL_RCV_FECN"));
    check::<PortSlRcvBecn>(&of("SL_RCV_BECN"));
    check::<PortXmitConCtrl>(&of("XMIT_CON_CTRL"));
    check::<PortVlXmitTimeCong>(&of("VL_XMIT_TIME_CONG"));
    check::<PortXmitDiscardDetails>(&format!(
        "{SELECTS} IB_PC_XMT_INACT_DISC_F..IB_PC_XMT_DISC_LAST_F"
    ));
    check::<PortRcvErrorDetails>(&format!(
        "{SELECTS} IB_PC_RCV_LOCAL_PHY_ERR_F..IB_PC_RCV_ERR_LAST_F"
    ));
    check::<PortExtendedSpeedsCounters>("IB_PESC_PORT_SELECT_F..IB_PESC_LAST_F");
    check::<PortExtendedSpeedsCountersRsFec>("IB_PESC_RSFEC_FIRST_F..IB_PESC_RSFEC_LAST_F");
}

/// libibmad's setters spill over two of its fields, so only its dump shows where they are.
#[test]
fn port_samples_control_dumps_as_libibmads() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20 {
        let bytes = [(); 80].map(|()| random.u8(..));
        let theirs = c_dump("IB_PSC_OPCODE_F..IB_PSC_LAST_F", &bytes);
        assert_eq!(dump(&PortSamplesControl::from(bytes)), theirs);
    }
}

#[test]
fn the_main_attributes_are_libibmads_but_for_its_qp1_dropped() {
    check::<PortCountersExtended>(
        "IB_PC_EXT_FIRST_F..IB_PC_EXT_LAST_F IB_PC_EXT_COUNTER_SELECT2_F..IB_PC_EXT_ERR_LAST_F",
    );
    assert_dump::<PortCounters>("IB_PC_FIRST_F..IB_PC_LAST_F", &["qp1_dropped"]);
    check_sums::<PortCounters>(&mut fastrand::Rng::with_seed(1));

    let mut bytes = [0; 44];
    bytes[20..24].copy_from_slice(&[1, 2, 3, 4]);
    let counters = PortCounters::from(bytes);
    assert_eq!((counters.qp1_dropped(), counters.vl15_dropped()), (0x102, 0x304));
}

#[test]
fn a_mask_fills_both_counter_selects() {
    let basic = PortCounters::select(7, 0x2_8001);
    assert_eq!((&basic.as_bytes()[..4], basic.as_bytes()[18]), (&[0, 7, 0x80, 1][..], 2));
    let extended = PortCountersExtended::select(7, 0x2001_0002);
    assert_eq!(extended.as_bytes()[..8], [0, 7, 0, 2, 0, 0, 0x20, 1]);
    let speeds = PortExtendedSpeedsCounters::select(7, 1 << 37);
    assert_eq!(speeds.as_bytes()[8..16], [0, 0, 0, 0x20, 0, 0, 0, 0]);
}

#[test]
fn capabilities_decide_where_a_counter_comes_from() {
    let bits = |mask, mask2, counter| {
        let (basic, extended) = (Some([0xff; 44].into()), Some([0xff; 184].into()));
        let reading = Counters::new(Capabilities::new(mask, mask2), basic, extended).get(counter);
        assert!(reading.is_none_or(Reading::is_saturated));
        reading.map(Reading::bits)
    };
    assert_eq!(bits(0, 0, Counter::PortXmitData), Some(32));
    assert_eq!(bits(0x400, 0, Counter::PortXmitData), Some(64));
    assert_eq!(bits(0x400, 0, Counter::PortUnicastRcvPkts), None);
    assert_eq!(bits(0x200, 0, Counter::PortUnicastRcvPkts), Some(64));
    assert_eq!(bits(0x200, 0, Counter::LocalLinkIntegrityErrors), Some(4));
    assert_eq!(bits(0x200, 2, Counter::LocalLinkIntegrityErrors), Some(64));
    assert_eq!(bits(0, 2, Counter::LocalLinkIntegrityErrors), Some(4));
    assert_eq!(bits(0x200, 2, Counter::PortXmitWait), None);
    assert_eq!(bits(0x1000, 0, Counter::PortXmitWait), Some(32));
    assert_eq!(bits(0x8000, 0, Counter::Qp1Dropped), Some(16));

    let full = Counters::new(Capabilities::EXTENDED_WIDTH, None, Some([0xff; 184].into()));
    assert_eq!(full.get(Counter::PortRcvData).unwrap().bytes(), Some((1 << 66) - 4));
    assert_eq!(full.get(Counter::PortRcvPkts).unwrap().bytes(), None);
    let narrow = Counters::new(Capabilities::EXTENDED_WIDTH, Some([1; 44].into()), None);
    assert_eq!(narrow.get(Counter::PortRcvData), None);
}

#[test]
fn counters_are_found_by_either_name() {
    for &counter in Counter::ALL {
        assert_eq!(Counter::from_name(counter.name()), Some(counter));
        assert_eq!(Counter::from_name(&counter.label().to_uppercase()), Some(counter));
    }
    assert_eq!(Counter::Vl15Dropped.name(), "vl15_dropped");
    assert_eq!(Counter::from_name("PortSelect"), None);
}
