//! The operations that print one attribute.

use std::fmt::{Display, Write};

use anyhow::{Result, ensure};
use ib_mad::Layout;
use ib_mad::field::DumpStyle;
use ib_mad::smp::{CapabilityMask2, NodeDescription, PortInfo, PortInfoExtended, SwitchInfo};
use ib_mad::vendor::MlnxExtPortInfo;

use super::{Answer, Subject};
use crate::context::Context;
use crate::output::{json, values};

/// Adds a whole attribute to the answer, under a heading and a JSON key.
fn show(
    cx: &Context,
    answer: &mut Answer,
    heading: impl Display,
    key: &str,
    value: &impl Layout,
) -> Result<()> {
    let show_keys = cx.options.show_keys;
    writeln!(answer.text, "# {heading}")?;
    value.dump(DumpStyle::default().show_keys(show_keys), &mut answer.text);
    answer.json[key] = json::layout(value, show_keys);
    Ok(())
}

pub(super) fn node_info(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    let heading = format!("Node info: {}", of.node.shown);
    show(cx, answer, heading, "node_info", &of.node.info)
}

pub(super) fn node_description(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    let description: NodeDescription = cx.client()?.get(of.node.route, 0)?;
    let name = cx.names.name(of.node.info.node_guid(), &description);
    let dots = ".".repeat(32 - name.len().min(31));
    writeln!(answer.text, "Node Description:{dots}{name}")?;
    answer.json["node_description"] = description.text().into();
    answer.json["name"] = name.into();
    Ok(())
}

pub(super) fn port_info(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    let extended = u32::from(of.extended) * PortInfo::EXTENDED_SPEEDS_MODIFIER;
    let info: PortInfo = cx.client()?.get(of.node.route, u32::from(of.port) | extended)?;
    show(cx, answer, format!("Port info: {}", of.place()), "port_info", &info)?;
    if cx.options.json {
        let mlnx = !cx.options.skip_mlnx;
        let mut port = cx.client()?.port_status(of.node.route, &of.node.info, of.port, mlnx)?;
        if let Some(Err(failure)) = &port.mlnx {
            cx.problem(format!("FDR10 cannot be told from QDR: {failure}"));
        }
        port.info = info;
        answer.json = values::port(&port, cx.options.show_keys);
    }
    Ok(())
}

pub(super) fn port_info_extended(
    cx: &mut Context,
    of: &Subject,
    answer: &mut Answer,
) -> Result<()> {
    let (client, route) = (cx.client()?, of.node.route);
    let with_masks = if of.node.info.is_switch() { 0 } else { of.port };
    let masks: PortInfo = client.get(route, with_masks.into())?;
    ensure!(
        masks.has_capability2(CapabilityMask2::PORT_INFO_EXTENDED),
        "{} does not support PortInfoExtended, by its capability masks",
        of.place()
    );
    let info: PortInfoExtended = client.get(route, of.port.into())?;
    answer.json["port"] = of.port.into();
    let heading = format!("Port info Extended: {}", of.place());
    show(cx, answer, heading, "port_info_extended", &info)
}

pub(super) fn switch_info(cx: &mut Context, of: &Subject, answer: &mut Answer) -> Result<()> {
    let (node, shown) = (&of.node.info, of.node.shown);
    ensure!(node.is_switch(), "{shown} is a {}, not a switch", node.node_type());
    let info: SwitchInfo = cx.client()?.get(of.node.route, 0)?;
    show(cx, answer, format!("Switch info: {shown}"), "switch_info", &info)
}

/// Sends the request without checking that the device is known to support it, since the user asked.
pub(super) fn mlnx_ext_port_info(
    cx: &mut Context,
    of: &Subject,
    answer: &mut Answer,
) -> Result<()> {
    let info: MlnxExtPortInfo = cx.client()?.get(of.node.route, of.port.into())?;
    answer.json["port"] = of.port.into();
    let heading = format!("MLNX ext Port info: {}", of.place());
    show(cx, answer, heading, "mlnx_ext_port_info", &info)
}
