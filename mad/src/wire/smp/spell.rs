//! The text that the C tools print for PortInfo's masks and special codes.

use super::{PhysicalState, PortInfo, VirtualLanes};
use crate::wire::link::{Speed, SpeedField, Width};

const NONSTANDARD: &str = " (IBA extension)";

fn undefined(value: u64, out: &mut String) {
    out.push_str(&format!("undefined ({value})"));
}

/// Joins the words of a mask's bits with "or". Returns whether they account for all of it.
fn alternatives(mask: u64, word: impl Fn(u8) -> Option<&'static str>, out: &mut String) -> bool {
    let (mut separator, mut all_known) = ("", mask != 0);
    for bit in (0..8).map(|n| 1 << n).filter(|&bit| mask & u64::from(bit) != 0) {
        match word(bit) {
            Some(word) => {
                out.push_str(separator);
                out.push_str(word);
                separator = " or ";
            }
            None => all_known = false,
        }
    }
    if !all_known {
        out.push_str(separator);
        undefined(mask, out);
    }
    all_known
}

fn width_word(code: u8) -> Option<&'static str> {
    Width::from_code(code).map(Width::label)
}

fn speed_word(field: SpeedField) -> impl Fn(u8) -> Option<&'static str> {
    move |code| Speed::from_code(field, code).map(Speed::label)
}

fn one(value: u64, word: impl Fn(u8) -> Option<&'static str>, out: &mut String) {
    match word(value as u8) {
        Some(word) => out.push_str(word),
        None => undefined(value, out),
    }
}

pub(super) fn width(code: u64, out: &mut String) {
    one(code, width_word, out);
}

pub(super) fn widths_enabled(mask: u64, out: &mut String) {
    alternatives(mask, width_word, out);
}

/// The specification's sets all have 1X, and 4X if they have 8X or 12X.
pub(super) fn widths_supported(mask: u64, out: &mut String) {
    let has = |width: Width| mask as u8 & width.code() != 0;
    let standard = has(Width::X1) && (has(Width::X4) || !(has(Width::X8) || has(Width::X12)));
    if (alternatives(mask, width_word, out) || mask == 0) && !standard {
        out.push_str(NONSTANDARD);
    }
}

pub(super) fn speed(code: u64, out: &mut String) {
    match code {
        0 => out.push_str("Extended speed"),
        _ => one(code, speed_word(SpeedField::Base), out),
    }
}

/// The specification's sets all have SDR.
pub(super) fn speeds(mask: u64, out: &mut String) {
    let standard = mask as u8 & Speed::Sdr.code().1 != 0;
    if (alternatives(mask, speed_word(SpeedField::Base), out) || mask == 0) && !standard {
        out.push_str(NONSTANDARD);
    }
}

pub(super) fn ext_speed(code: u64, out: &mut String) {
    match code {
        0 => out.push_str("No Extended Speed"),
        _ => one(code, speed_word(SpeedField::Ext), out),
    }
}

fn optional_speeds(field: SpeedField, mask: u64, out: &mut String) {
    if mask == 0 {
        out.push('0');
    } else {
        alternatives(mask, speed_word(field), out);
    }
}

pub(super) fn ext_speeds(mask: u64, out: &mut String) {
    optional_speeds(SpeedField::Ext, mask, out);
}

pub(super) fn ext_speeds_enabled(mask: u64, out: &mut String) {
    match mask as u8 {
        PortInfo::EXTENDED_SPEEDS_DISABLED => out.push_str("Extended link speeds disabled"),
        _ => ext_speeds(mask, out),
    }
}

pub(super) fn ext2_speeds(mask: u64, out: &mut String) {
    optional_speeds(SpeedField::Ext2, mask, out);
}

pub(super) fn link_down_default(code: u64, out: &mut String) {
    let state = PhysicalState(code as u8);
    match state.name().filter(|_| state <= PhysicalState::POLLING) {
        Some(name) => out.push_str(name),
        None => out.push_str(&format!("?({code})")),
    }
}

pub(super) fn operational_vls(code: u64, out: &mut String) {
    let lanes = VirtualLanes(code as u8);
    match lanes.name() {
        Some(name) => out.push_str(name),
        None if code == 0 => out.push_str("No change"),
        None => out.push_str(&lanes.to_string()),
    }
}
