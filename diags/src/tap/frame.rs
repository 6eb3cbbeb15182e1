//! The packets that a MAD would be on the wire (IBA 5.2).
//!
//! The kernel shows neither the headers nor the RMPP segments, so they are made up from what it
//! does show. Sequence numbers and checksums are zero, and the P_Key is the default one.

use ib_mad::header::{MAD_LEN, MadHeader, SaHeader};
use ib_mad::{Address, Layout, Lid, LocalPort};

const LOCAL_NEXT_HEADER: u8 = 2;
const GLOBAL_NEXT_HEADER: u8 = 3;
const GRH_NEXT_HEADER: u8 = 0x1b;
const UD_SEND_ONLY: u8 = 0x64;
const DEFAULT_P_KEY: u16 = 0xffff;
const MANAGEMENT_VL: u8 = 15;
const LRH_LEN: usize = 8;
const ICRC: [u8; 4] = [0; 4];
const VCRC: [u8; 2] = [0; 2];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Out,
    In,
}

impl Direction {
    /// The source and the destination.
    fn order<T>(self, local: T, remote: T) -> (T, T) {
        if self == Self::Out { (local, remote) } else { (remote, local) }
    }
}

/// The MAD itself, or the RMPP segments of a longer message, such as an SA table.
pub(super) fn segments(mad: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    /// The common and RMPP headers. What follows them counts as payload in every segment.
    const RMPP_END: usize = 36;
    /// Where the header of a class with an OUI ends.
    const VENDOR_END: usize = 40;

    // The SA's header has the RMPP fields, which are at the same place in every class.
    let long = SaHeader::from_bytes(mad).ok().filter(|_| mad.len() > MAD_LEN);
    let has_oui = MadHeader::from_bytes(mad).is_ok_and(|header| header.class().has_oui());
    let header_len = if has_oui { VENDOR_END } else { SaHeader::LEN };
    let repeated = header_len - RMPP_END;
    let parts: Vec<&[u8]> =
        long.map_or(vec![mad], |_| mad[header_len..].chunks(MAD_LEN - header_len).collect());
    let count = parts.len();
    parts.into_iter().enumerate().map(move |(index, part)| {
        let header = long.map(|mut header| {
            let (is_first, is_last) = (index == 0, index + 1 == count);
            header.set_rmpp_version(1);
            header.set_rmpp_type(1);
            header.set_rmpp_flags(1 | u8::from(is_first) << 1 | u8::from(is_last) << 2);
            header.set_rmpp_segment(index as u32 + 1);
            header.set_rmpp_payload_length(match (is_first, is_last) {
                (true, _) => mad.len() - header_len + count * repeated,
                (_, true) => part.len() + repeated,
                _ => 0,
            } as u32);
            header
        });
        let header = header.as_ref().map_or(&[][..], |header| &header.as_bytes()[..header_len]);
        let mut segment = [header, part].concat();
        segment.resize(MAD_LEN, 0);
        segment
    })
}

/// One MAD in an unreliable datagram.
pub(super) fn packet(
    direction: Direction,
    local: &LocalPort,
    remote: &Address,
    mad: &[u8],
) -> Vec<u8> {
    let is_smp = remote.qpn == 0;
    let (source_qp, destination_qp) = direction.order(u32::from(!is_smp), remote.qpn);
    let q_key = if is_smp { 0 } else { Address::GSI_QKEY };
    let transport = [
        &[UD_SEND_ONLY, 0][..],
        &DEFAULT_P_KEY.to_be_bytes(),
        &destination_qp.to_be_bytes(),
        &[0; 4],
        &q_key.to_be_bytes(),
        &source_qp.to_be_bytes(),
        mad,
        &ICRC,
    ]
    .concat();

    let global = remote.grh.map(|grh| {
        let (source, destination) = direction.order(local.gid, grh.gid);
        let first_word = 6 << 28 | u32::from(grh.traffic_class) << 20 | grh.flow_label & 0xf_ffff;
        let (length, rest) =
            ((transport.len() as u16).to_be_bytes(), [GRH_NEXT_HEADER, grh.hop_limit]);
        [&first_word.to_be_bytes()[..], &length, &rest, &source.0, &destination.0].concat()
    });
    let next_header = if global.is_some() { GLOBAL_NEXT_HEADER } else { LOCAL_NEXT_HEADER };
    let global = global.unwrap_or_default();

    let own = if remote.lid == Lid::PERMISSIVE { Lid::PERMISSIVE } else { local.lid };
    let (source, destination) = direction.order(own, remote.lid);
    let words = ((LRH_LEN + global.len() + transport.len()) / 4) as u16;
    let lane = if is_smp { MANAGEMENT_VL } else { 0 };
    let route = [destination.0, words, source.0].map(u16::to_be_bytes);
    [&[lane << 4, remote.sl << 4 | next_header], route.as_flattened(), &global, &transport, &VCRC]
        .concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_vendor_response_repeats_only_its_own_header() {
        let mut mad: Vec<u8> = (0..40 + 216 + 50).map(|index| index as u8).collect();
        mad[..4].copy_from_slice(&[1, 0x33, 1, 0x81]);
        let [first, last] = &Vec::from_iter(segments(&mad))[..] else { panic!("two segments") };
        assert_eq!((&first[36..], &last[36..40]), (&mad[36..256], &mad[36..40]));
        assert_eq!(last[40..90], mad[256..]);
        // IBA 13.6.2.3: the segment number, and a payload length that counts each OUI word.
        assert_eq!(first[28..36], [0, 0, 0, 1, 0, 0, 1, 18]);
        assert_eq!(last[28..36], [0, 0, 0, 2, 0, 0, 0, 54]);
    }
}
