//! The pieces of the link line that `iblinkinfo` and `ibqueryerrors --report-port` print:
//!
//! ```text
//!   1[  ] ==( 4X          10.0 Gbps Active/  LinkUp)==>      11    3[  ] "leaf2" (Could be 12X )
//! [socket]  [               state                  ]    [                 peer                 ]
//! ```

use std::borrow::Cow;
use std::io::{self, Write};

use ib_mad::Layout;
use ib_mad::fabric::Port;
use ib_mad::link::{Rate, Speed, SpeedField, Width};
use ib_mad::smp::PortInfo;

use super::View;

/// Stands in place of the peer of a port that has none.
pub(crate) const NO_PEER: &str = "           [  ] \"\" ( )";

/// A port's number, and that on the front panel of its chassis.
pub(crate) fn socket(out: &mut impl Write, view: &View<'_>, port: Port<'_>) -> io::Result<()> {
    match view.slots.external(port) {
        Some(external) => write!(out, "{:4}[{external:2}]", port.number()),
        None => write!(out, "{:4}[  ]", port.number()),
    }
}

/// Width, speed and states. Of a Down port only the states are valid (IBA C14-24.2.1).
pub(crate) fn state(out: &mut impl Write, port: Port<'_>) -> io::Result<()> {
    let info = View::info(port);
    let (state, physical) = (info.port_state(), info.physical_state());
    if info.is_down() {
        return write!(out, "({:13} {state:>6}/{physical:>8})", "");
    }
    let link = View::link(port);
    let width = link.reported_width().map(Width::label);
    let width = or_field(width, info, "link_width_active");
    let field = match link.active_code().0 {
        SpeedField::Ext => "link_speed_ext_active",
        SpeedField::Ext2 => "link_speed_ext_active2",
        _ => "link_speed_active",
    };
    let speed = or_field(link.reported_speed().map(Speed::label), info, field);
    write!(out, "({width:>3} {speed:>18} {state:>6}/{physical:>8})")
}

/// The label of a known value, or else what the dump of PortInfo calls it.
fn or_field(label: Option<&'static str>, info: &PortInfo, name: &str) -> Cow<'static, str> {
    let text = || PortInfo::field(name).map(|field| field.text(info.as_bytes()));
    label.map_or_else(|| text().unwrap_or_default().into(), Cow::from)
}

/// Writes the peer of `port`, and the better rate that the link could have. The caller writes the
/// peer's GUID.
pub(crate) fn peer(
    out: &mut impl Write,
    view: &View<'_>,
    port: Port<'_>,
    peer: Port<'_>,
) -> io::Result<()> {
    write!(out, "{:6} ", View::lid(peer))?;
    socket(out, view, peer)?;
    write!(out, " \"{}\" (", view.name(peer.node()))?;
    let Rate { width, speed } = could_be(port);
    if let Some(width) = width {
        write!(out, "Could be {}", width.label())?;
    }
    match speed {
        None => write!(out, " )"),
        Some(Speed::Fdr10) if View::link(port).reported_speed() == Some(Speed::Qdr) => {
            write!(out, " Could be FDR10 (Found link at QDR but expected speed is FDR10))")
        }
        Some(Speed::Fdr10) => write!(out, " Could be FDR10)"),
        Some(speed) => write!(out, " Could be {})", speed.label()),
    }
}

/// The best width and speed that both ends support, where they differ from the active ones.
pub(crate) fn could_be(port: Port<'_>) -> Rate {
    let (Some(near), Some(far)) = (port.link(), port.peer().and_then(|peer| peer.link())) else {
        return Rate::default();
    };
    let best = near.best(&far).supported;
    let active = Rate { width: near.reported_width(), speed: near.reported_speed() };
    // The C tools also name a width that is below the active one.
    Rate { width: best.width.filter(|_| best.width != active.width), ..best.above(active) }
}
