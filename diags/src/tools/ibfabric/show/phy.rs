//! The physical layer of what is shown, in words.

use ib_mad::fabric::{Node, Port};
use ib_mad::phy::{PhyReadings, PortReading, plane};
use ib_mad::vendor::register::{ErrorStage, Gauge, Module, PcieLink, PowerSupply};

use crate::tools::ibfabric::phy::module;

/// A label and its text.
type Line = (&'static str, String);

/// The parts that are known, with commas between them.
fn listed(parts: impl IntoIterator<Item = Option<String>>) -> Option<String> {
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}

fn lines<const N: usize>(all: [(&'static str, Option<String>); N]) -> Vec<Line> {
    all.into_iter().filter_map(|(label, text)| Some((label, text?))).collect()
}

pub(super) fn node_lines(phy: &PhyReadings, node: Node<'_>) -> Vec<Line> {
    let Some(node) = phy.node(node.id()) else {
        return Vec::new();
    };
    let firmware = [
        node.firmware().map(|version| version.to_string()),
        node.psid().map(|psid| format!("PSID {psid}")),
        node.product.and_then(|product| product.part_text()),
        node.product.and_then(|product| Some(format!("serial {}", product.serial_text()?))),
    ];
    let chip = node.temperature.map(|chip| {
        let limit = chip.limit_celsius().map(|limit| format!(" (at most {limit})"));
        format!("{} C{}", chip.celsius(), limit.unwrap_or_default())
    });
    let speeds = node.fans.iter().flatten().map(|fan| Some(fan.speed?.rpm().to_string()));
    let supplies = node.power.as_ref().map(|power| power.supplies()).unwrap_or_default();
    lines([
        ("firmware", listed(firmware)),
        ("chip", chip),
        ("fans", listed(speeds).map(|speeds| speeds + " rpm")),
        ("power", supplies.first().map(supply)),
        ("", supplies.get(1).map(supply)),
        ("PCIe", node.pcie.and_then(pcie)),
        ("not read", node.gap.clone()),
    ])
}

/// All that is known of one end of a cable.
pub(super) fn port_lines(phy: &PhyReadings, at: Port<'_>) -> Vec<Line> {
    let Some(port) = phy.port(at.id()) else {
        return Vec::new();
    };
    let bins = histogram(port).into_iter().map(|(least, most, codewords)| match least == most {
        true => Some(format!("{least}: {codewords}")),
        false => Some(format!("{least}-{most}: {codewords}")),
    });
    let raw = port.errors.zip(at.width()).map(|(errors, width)| {
        errors.raw_errors().into_iter().take(width.lanes().into()).collect::<Vec<_>>()
    });
    let raw = raw.filter(|lanes| lanes.iter().any(|&errors| errors > 0)).into_iter().flatten();
    let celsius = module(phy, at).and_then(|module| module.celsius());
    let light = |lanes: Vec<(u8, Gauge)>| gauges(lanes.into_iter().map(|lane| lane.1), 3, "mW");
    lines([
        ("cage", port.cage.and_then(|cage| cage.label())),
        ("plane", plane(at).map(|plane| plane.to_string())),
        ("why down", port.trouble.as_ref().and_then(|trouble| trouble.text())),
        ("was down", port.last_down.and_then(|last| last.text())),
        ("BER", rates(phy, port)),
        (
            "by lane",
            listed(raw.map(|errors| Some(errors.to_string()))).map(|text| text + " raw errors"),
        ),
        ("FEC", fec(port, at)),
        ("", listed(bins).map(|bins| format!("codewords by their errors: {bins}"))),
        ("module", module(phy, at).and_then(identity)),
        ("heat", gauges(celsius, 1, "C")),
        ("receives", light(phy.received_light(at))),
        ("sends", light(phy.sent_light(at))),
        ("not read", port.gap.clone()),
    ])
}

/// A one-line summary of a port, for the overview of a switch.
pub(super) fn summary(phy: &PhyReadings, at: Port<'_>) -> Option<String> {
    let port = phy.port(at.id())?;
    let trouble = port.trouble.as_ref().filter(|trouble| !trouble.is_unplugged());
    let state = rates(phy, port).or(trouble.and_then(|trouble| trouble.text()));
    let state = state.or(port.gap.as_ref().map(|gap| format!("not read: {gap}")))?;
    let cage = port.cage.and_then(|cage| Some(format!("cage {}", cage.label()?)));
    listed([cage, module(phy, at).and_then(|module| module.serial_text()), Some(state)])
}

/// The error correction in use, if the link is up.
pub(super) fn fec(port: &PortReading, at: Port<'_>) -> Option<String> {
    let status = port.status.filter(|status| status.is_up() && !port.contradicts(at))?;
    Some(status.fec().to_string())
}

/// The least and the most errors of each bin, and its codewords.
pub(super) fn histogram(port: &PortReading) -> Vec<(u8, u8, u64)> {
    let both = port.histogram.iter().zip(&port.bins);
    let bins = both.flat_map(|(counts, bins)| counts.bins(bins));
    bins.map(|(errors, codewords)| (*errors.start(), *errors.end(), codewords)).collect()
}

fn rates(phy: &PhyReadings, port: &PortReading) -> Option<String> {
    let rate = |stage: ErrorStage| {
        Some(format!("{} {}", stage.name(), phy.bit_errors(port.port, stage)?.0))
    };
    let rates = listed(ErrorStage::ALL.map(rate))?;
    Some(format!("{rates}, over {} min", port.errors?.milliseconds() / 60_000))
}

fn supply(supply: &PowerSupply) -> String {
    let state = format!("supply {} seems to {}", supply.number, supply.fault.unwrap_or("work"));
    let watts = supply.watts.map(|watts| format!("{watts} W"));
    let serial = supply.serial.as_ref().map(|serial| format!("serial {serial}"));
    listed([Some(state), watts, supply.part.clone(), serial]).unwrap_or_default()
}

/// Such as `Gen4 x8 (the card can do Gen4 x16, and its slot Gen5)`.
fn pcie(link: PcieLink) -> Option<String> {
    let mut text = format!("Gen{} x{}", link.generation()?, link.lanes());
    if let Some(best) = link.enabled_generation() {
        let slot = link.slot_generation().map(|slot| format!(", and its slot Gen{slot}"));
        let (lanes, slot) = (link.enabled_lanes(), slot.unwrap_or_default());
        text += &format!(" (the card can do Gen{best} x{lanes}{slot})");
    }
    Some(text)
}

fn identity(module: Module) -> Option<String> {
    listed([
        module.vendor_text(),
        module.part_text(),
        module.serial_text().map(|serial| format!("serial {serial}")),
        Some(module.cable_type().to_string()),
        module.metres().map(|metres| format!("{metres} m")),
        module.firmware_text().map(|version| format!("firmware {version}")),
    ])
}

/// Such as `0.794, 0.795 mW (0.050 to 2.512)`.
fn gauges(all: impl IntoIterator<Item = Gauge>, digits: usize, unit: &str) -> Option<String> {
    let all: Vec<_> = all.into_iter().collect();
    let values = listed(all.iter().map(|gauge| Some(format!("{:.digits$}", gauge.value))))?;
    let limits = all[0].limits.as_ref();
    let limits =
        limits.map(|range| format!(" ({:.digits$} to {:.digits$})", range.start(), range.end()));
    Some(format!("{values} {unit}{}", limits.unwrap_or_default()))
}
