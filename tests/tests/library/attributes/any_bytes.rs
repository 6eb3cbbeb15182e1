//! Decoding and dumping an attribute never panics, whatever its bytes are.

use fastrand::Rng;
use ib_mad::congestion::*;
use ib_mad::field::DumpStyle;
use ib_mad::header::{MadHeader, SaHeader, Smp, VendorHeader};
use ib_mad::notice::Notice;
use ib_mad::sa::*;
use ib_mad::smp::*;
use ib_mad::vendor::register::*;
use ib_mad::vendor::{GeneralInfo, MlnxExtPortInfo};
use ib_mad::{ClassPortInfo, Layout};
use ib_tests::layout::scramble;

fn decode<L: Layout>() {
    let mut rng = Rng::with_seed(L::LEN as u64);
    for _ in 0..100 {
        let mut bytes = vec![0; [L::LEN, rng.usize(..2 * L::LEN)][rng.usize(..2)]];
        scramble(&mut bytes, &mut rng);
        for field in L::FIELDS {
            let _ = (field.value(&bytes), field.text(&bytes), field.number(&bytes));
        }
        let Ok(value) = L::from_bytes(&bytes) else {
            assert!(bytes.len() < L::LEN);
            continue;
        };
        assert_eq!(value.as_bytes(), &bytes[..L::LEN]);
        let mut text = format!("{value:?}");
        value.dump(DumpStyle::default().show_keys(true), &mut text);
        assert!(text.chars().all(|c| !c.is_control() || c == '\n' || c == '\t'), "{text:?}");
    }
}

#[test]
fn every_layout_takes_any_bytes() {
    macro_rules! all {
        ($($layout:ty)*) => { $(decode::<$layout>();)* };
    }
    all! {
        MadHeader Smp SaHeader VendorHeader ClassPortInfo NodeInfo NodeDescription PortInfo
        PortInfoExtended SwitchInfo SmInfo GuidInfo PKeyTable SlToVlMappingTable VlArbitrationTable
        LinearForwardingTable MulticastForwardingTable MlnxExtPortInfo NodeRecord PortInfoRecord
        SlToVlMappingTableRecord VlArbitrationTableRecord PKeyTableRecord GuidInfoRecord
        SwitchInfoRecord SmInfoRecord LinearForwardingTableRecord MulticastForwardingTableRecord
        LinkRecord InformInfo InformInfoRecord ServiceRecord McMemberRecord PathRecord
        GeneralInfo CongestionInfo CongestionKeyInfo Timestamp CongestionLog SwitchCongestionLog
        CaCongestionLog SwitchCongestionSetting SwitchPortCongestionSetting CaCongestionSetting
        CongestionControlTable Notice RegisterAccess BitErrors Histogram HistogramBins LinkStatus
        Trouble Module LastDown PortMapping Cage Hardware Product Temperature Fans FanSpeed FanLimits
    }
}
