//! `-N`: the versions of hardware and firmware.

use std::fmt::Write;

use anyhow::{Context, Result};
use ib_mad::vendor::GeneralInfo;
use ib_mad::{Address, Attribute, Client, Layout, Request};
use serde_json::json;

use crate::output::Answer;
use crate::text;

/// Asks for ClassPortInfo first, which any agent of the class must have.
pub(super) fn read(client: &mut Client, to: Address) -> Result<GeneralInfo> {
    let probe = client.request(Request::class_port_info(GeneralInfo::CLASS, to));
    probe.context("cannot reach the agent of Mellanox's vendor class")?;
    Ok(client.get(to, 0)?)
}

pub(super) fn show(info: &GeneralInfo, answer: &mut Answer) -> Result<()> {
    let (firmware, software) = (info.firmware_version(), info.software_version().map(u32::from));
    let padded = |[major, minor, last]: [u32; 3]| format!("{major:02}.{minor:02}.{last:02}");
    let (year, month, day) = (info.year(), info.month(), info.day());
    for (label, value) in [
        ("hw_dev_rev:", format!("{:#06x}", info.hardware_revision())),
        ("hw_dev_id:", format!("{:#06x}", info.device_id())),
        ("hw_uptime:", format!("{:#010x}", info.uptime())),
        ("fw_version:", padded(firmware)),
        ("fw_build_id:", format!("{:#06x}", info.build_id())),
        ("fw_date:", format!("{month:02x}/{day:02x}/{year:04x}")),
        ("fw_psid:", format!("'{}'", psid_as_in_c(info))),
        ("fw_ini_ver:", info.ini_file_version().to_string()),
        ("sw_version:", padded(software)),
    ] {
        writeln!(answer.text, "{label:13}{value}")?;
    }
    let dotted = |version: [u32; 3]| version.map(|part| part.to_string()).join(".");
    answer.json["general_info"] = json!({
        "hardware_revision": info.hardware_revision(),
        "device_id": info.device_id(),
        "uptime_seconds": info.uptime(),
        "firmware_version": dotted(firmware),
        "build_id": info.build_id(),
        "firmware_date": format!("{year:04x}-{month:02x}-{day:02x}"),
        "psid": info.psid_text(),
        "ini_file_version": info.ini_file_version(),
        "software_version": dotted(software),
    });
    Ok(())
}

/// C prints up to the next zero byte, even if that lies past the field.
fn psid_as_in_c(info: &GeneralInfo) -> String {
    const START: usize = GeneralInfo::field("psid").unwrap().offset() / 8;
    text::plain(&text::until_nul(&info.as_bytes()[START..]))
}
