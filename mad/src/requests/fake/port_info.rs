//! Get and Set of a fake port's PortInfo and Mellanox ExtendedPortInfo.

use super::node::{ACTIVE, ARMED, DISABLED, DOWN, INIT, POLLING, Place};
use super::packet::{Field, attribute, get};
use super::smp::Outcome;
use super::{Modes, Network, Node, Port, Request, Speed};

const M_KEY: Field = (0, 64);
const LID: Field = (128, 16);
const SM_LID: Field = (144, 16);
const M_KEY_LEASE: Field = (208, 16);
const WIDTH_ENABLED: Field = (232, 8);
const STATE: Field = (260, 4);
const PHYSICAL_STATE: Field = (264, 4);
const M_KEY_PROTECT: Field = (272, 2);
const LMC: Field = (277, 3);
const SPEED_ENABLED: Field = (284, 4);
const MTU: Field = (288, 4);
const VLS: Field = (344, 4);
const EXT_2_ENABLED: Field = (453, 3);
const EXT_ENABLED: Field = (507, 5);
const FDR10_ENABLED: Field = (88, 8);

pub(super) const GID_PREFIX: u64 = 0xfe80 << 48;
const MTU_CAP: u8 = 5;
const VL_CAP: u8 = 4;

/// The run of [`Speed::bit`]s that one kind of speed field shows.
#[derive(Clone, Copy)]
struct Group(Speed, Speed);

const BASE: Group = Group(Speed::Sdr, Speed::Qdr);
const FDR10: Group = Group(Speed::Fdr10, Speed::Fdr10);
const EXT: Group = Group(Speed::Fdr, Speed::Ndr);
const EXT_2: Group = Group(Speed::Xdr, Speed::Xdr);

impl Group {
    fn mask(self) -> u16 {
        self.1.bit() * 2 - self.0.bit()
    }

    fn of(self, speeds: u16) -> u64 {
        ((speeds & self.mask()) / self.0.bit()).into()
    }

    /// A faster link shows as the group's fastest.
    fn active(self, speed: Modes) -> u64 {
        self.of(speed.active.min(self.1.bit()))
    }

    /// Enables the speeds of a field in which 0 changes nothing, all ones mean all that are
    /// supported, and one less means none.
    fn enable(self, speed: &mut Modes, data: &[u8], field: Field) -> Result<(), u16> {
        let (all, supported) = ((1 << field.1) - 1, self.of(speed.supported));
        let wanted = match get(data, field) {
            0 => return Ok(()),
            value if value == all => supported,
            value if value == all - 1 && self.0 != Speed::Sdr => 0,
            value => valid(value, value & !supported == 0)?,
        };
        speed.enabled = speed.enabled & !self.mask() | (wanted as u16 * self.0.bit());
        Ok(())
    }
}

fn valid<T>(value: T, holds: bool) -> Result<T, u16> {
    holds.then_some(value).ok_or(Request::INVALID)
}

/// The port that the modifier names. To an adapter, 0 is the one that the request came by.
fn named(network: &Network, (index, entry): Place, request: &Request) -> Result<Place, u16> {
    let node = &network.nodes[index];
    match request.modifier() & 0x3fff_ffff {
        0 => Ok((index, node.addressed(entry))),
        number => valid((index, number as u8), number <= node.port_count().into()),
    }
}

pub(super) fn standard(network: &mut Network, entry: Place, request: &Request) -> Outcome {
    let place = named(network, entry, request)?;
    if request.is_set() {
        set(network, place, request)?;
    }
    Ok(encode(&network.nodes[place.0], place.1, entry.1))
}

pub(super) fn mellanox(network: &mut Network, entry: Place, request: &Request) -> Outcome {
    let place = named(network, entry, request)?;
    let port = &mut network[place];
    let may_change = request.is_set() && request.data()[3] & 1 == 1;
    if may_change && port.state != DOWN {
        let wanted = get(request.data(), FDR10_ENABLED);
        let wanted = valid(wanted, wanted & !FDR10.of(port.speed.supported) == 0)?;
        port.speed.enabled = port.speed.enabled & !FDR10.mask() | (wanted as u16 * FDR10.mask());
    }
    let fields = [
        ((56, 8), FDR10.of(port.speed.supported)),
        (FDR10_ENABLED, FDR10.of(port.speed.enabled)),
        ((120, 8), FDR10.of(port.speed.active)),
    ];
    Ok(attribute(64, &fields))
}

/// CapabilityMask and CapabilityMask2. Of a switch, only port 0 has them, for all ports.
fn capabilities(node: &Node, number: u8) -> (u64, u64) {
    let spoken_for = (0..=node.port_count()).filter(|other| node.addressed(*other) == number);
    let (speeds, widths) = spoken_for
        .map(|other| &node.ports[usize::from(other)])
        .fold((0, 0), |(speeds, widths), port| {
            (speeds | port.speed.supported, widths | port.width.supported)
        });
    let flag = |holds: bool, bit: u64| if holds { bit } else { 0 };
    let has = |speed: Speed, bit: u64| flag(speeds & speed.bit() != 0, bit);
    let mask_2 = flag(widths & 16 != 0, 0x10)
        | has(Speed::Hdr, 0x20)
        | has(Speed::Ndr, 0x400)
        | has(Speed::Xdr, 0x1800);
    let is_sm = flag(speeds != 0 && node.sm_state.is_some(), 0x2);
    (has(Speed::Sdr, 0x848) | is_sm | has(Speed::Fdr, 0x4000) | flag(mask_2 != 0, 0x8000), mask_2)
}

fn encode(node: &Node, number: u8, entry: u8) -> Vec<u8> {
    let port = &node.ports[usize::from(number)];
    let Port { speed, width, .. } = *port;
    let (mask, mask_2) = capabilities(node, number);
    let fields = [
        (M_KEY, port.m_key),
        ((64, 64), if port.lid == 0 { 0 } else { GID_PREFIX }),
        (LID, port.lid.into()),
        (SM_LID, port.sm_lid.into()),
        ((160, 32), mask),
        (M_KEY_LEASE, port.m_key_lease.into()),
        ((224, 8), entry.into()),
        (WIDTH_ENABLED, width.enabled.into()),
        ((240, 8), width.supported.into()),
        ((248, 8), width.active.into()),
        ((256, 4), BASE.of(speed.supported)),
        (STATE, port.state.into()),
        (PHYSICAL_STATE, port.physical_state.into()),
        ((268, 4), POLLING.into()), // LinkDownDefaultState
        (M_KEY_PROTECT, port.m_key_protect.into()),
        (LMC, port.lmc.into()),
        ((280, 4), BASE.active(speed)),
        (SPEED_ENABLED, BASE.of(speed.enabled)),
        (MTU, port.mtu.into()),
        ((296, 4), VL_CAP.into()),
        ((332, 4), MTU_CAP.into()),
        (VLS, port.vls.into()),
        ((400, 8), 1), // GUIDCap
        ((449, 2), EXT_2.active(speed)),
        ((451, 2), EXT_2.of(speed.supported)),
        (EXT_2_ENABLED, EXT_2.of(speed.enabled)),
        ((480, 16), mask_2),
        ((496, 4), EXT.active(speed)),
        ((500, 4), EXT.of(speed.supported)),
        (EXT_ENABLED, EXT.of(speed.enabled)),
    ];
    attribute(64, &fields)
}

/// Applies a Set completely or not at all. On a Down port only the physical state changes, and the
/// rest is silently ignored, as C14-24.2.1 allows.
fn set(network: &mut Network, place: Place, request: &Request) -> Result<(), u16> {
    let data = request.data();
    let (state, physical) = (get(data, STATE) as u8, get(data, PHYSICAL_STATE) as u8);
    let mut port = valid(network[place].clone(), physical <= DISABLED)?;
    if port.state != DOWN {
        let moves_up = matches!((port.state, state), (INIT, ARMED) | (ARMED, ACTIVE));
        valid((), state <= DOWN || moves_up)?;
        port.state = if moves_up { state } else { port.state };
        set_link(&mut port, data, request.modifier() >> 31 == 1)?;
        if network.addressed(place) == place {
            set_address(&mut port, data)?;
        }
    }
    if physical != 0 && place.1 != 0 {
        port.physical_state = physical;
    }
    network[place] = port;
    if physical != 0 || state == DOWN {
        network.take_down(place);
    }
    Ok(())
}

fn set_link(port: &mut Port, data: &[u8], knows_extended_speeds: bool) -> Result<(), u16> {
    port.width.enabled = match get(data, WIDTH_ENABLED) as u16 {
        0 => port.width.enabled,
        255 => port.width.supported,
        widths => valid(widths, widths & !port.width.supported == 0)?,
    };
    BASE.enable(&mut port.speed, data, SPEED_ENABLED)?;
    if knows_extended_speeds {
        EXT.enable(&mut port.speed, data, EXT_ENABLED)?;
        EXT_2.enable(&mut port.speed, data, EXT_2_ENABLED)?;
    }
    let (mtu, vls) = (get(data, MTU) as u8, get(data, VLS) as u8);
    port.mtu = valid(mtu, (1..=MTU_CAP).contains(&mtu))?;
    port.vls = valid(if vls == 0 { port.vls } else { vls }, vls <= VL_CAP)?;
    Ok(())
}

fn set_address(port: &mut Port, data: &[u8]) -> Result<(), u16> {
    let unicast = |lid: u64| valid(lid as u16, (1..0xc000).contains(&lid));
    port.lid = unicast(get(data, LID))?;
    port.sm_lid = unicast(get(data, SM_LID))?;
    port.lmc = get(data, LMC) as u8;
    port.m_key = get(data, M_KEY);
    port.m_key_lease = get(data, M_KEY_LEASE) as u16;
    port.m_key_protect = get(data, M_KEY_PROTECT) as u8;
    Ok(())
}
