//! The packets that a MAD would be on the wire (IBA 5.2).
//!
//! The kernel shows neither the headers nor the RMPP segments, so they are made up from what it
//! does show. Sequence numbers and checksums are zero, and the P_Key is the default one.

use ib_mad::header::{MAD_LEN, SaHeader};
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

/// The MAD itself, or the segments of a reassembled SA table.
pub(super) fn segments(mad: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    const ROOM: usize = MAD_LEN - SaHeader::LEN;
    /// The part of the SA's header that RMPP counts as payload in every segment.
    const REPEATED: usize = 20;

    let table = SaHeader::from_bytes(mad).ok().filter(|_| mad.len() > MAD_LEN);
    let parts: Vec<&[u8]> =
        table.map_or(vec![mad], |_| mad[SaHeader::LEN..].chunks(ROOM).collect());
    let count = parts.len();
    parts.into_iter().enumerate().map(move |(index, part)| {
        let header = table.map(|mut header| {
            let (is_first, is_last) = (index == 0, index + 1 == count);
            header.set_rmpp_version(1);
            header.set_rmpp_type(1);
            header.set_rmpp_flags(1 | u8::from(is_first) << 1 | u8::from(is_last) << 2);
            header.set_rmpp_segment(index as u32 + 1);
            header.set_rmpp_payload_length(match (is_first, is_last) {
                (true, _) => mad.len() - SaHeader::LEN + count * REPEATED,
                (_, true) => part.len() + REPEATED,
                _ => 0,
            } as u32);
            header
        });
        let mut segment = [header.as_ref().map_or(&[][..], Layout::as_bytes), part].concat();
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
