//! Asking a local adapter for what its driver does not report.

use std::time::Duration;

use anyhow::Result;
use ib_mad::link::{Link, Speed, has_mlnx_ext_port_info};
use ib_mad::smp::{NodeInfo, PortInfo};
use ib_mad::vendor::MlnxExtPortInfo;
use ib_mad::{Attribute, Client, Request, Route};

use super::{Device, Port, Rate};
use crate::context::Context;

/// The local adapter answers at once, or never, as when an M_Key protects it.
const TIMEOUT: Duration = Duration::from_millis(500);

impl Device {
    /// Completes the InfiniBand ports with SMPs that do not leave this host.
    pub(crate) fn ask_adapter(&mut self, cx: &mut Context) {
        for port in &mut self.ports {
            if port.needs_port_info
                && port.is_infiniband()
                && let Err(error) = read_port_info(cx, &self.name, port)
            {
                cx.problem(format!(
                    "{} port {}: cannot read the capability mask and the exact rate: {error:#}",
                    self.name, port.number
                ));
            }
        }
        self.settle_fdr10(cx);
    }

    /// Finds out whether links reported as QDR really run FDR10. That needs permission to send
    /// MADs; without it the answer stays unknown, which is not an error.
    fn settle_fdr10(&mut self, cx: &mut Context) {
        let possible =
            self.ids.is_none_or(|(vendor, device)| has_mlnx_ext_port_info(vendor, device));
        for port in &mut self.ports {
            let (number, linked) = (port.number, port.is_infiniband() && !port.is_down());
            let Some(rate) = port.rate.as_mut().filter(|rate| linked && rate.fdr10.is_none())
            else {
                continue;
            };
            if !possible {
                rate.fdr10 = Some(false);
            } else if !cx.options.skip_mlnx {
                let answer = runs_fdr10(cx, &self.name, number);
                let report = |error| {
                    cx.verbose(format_args!(
                        "{} port {number}: cannot tell FDR10 from QDR: {error:#}",
                        self.name
                    ))
                };
                rate.fdr10 = answer.map_err(report).ok();
            }
            if rate.fdr10 == Some(true) {
                rate.speed_name = Some(Speed::Fdr10.name().into());
            }
        }
    }
}

fn read_port_info(cx: &mut Context, device: &str, port: &mut Port) -> Result<()> {
    let info: PortInfo = get(&mut cx.open(Some(device), Some(port.number))?, port.number)?;
    port.capability_mask = Some(info.capability_mask().bits());
    let link = Link::new(&info, &info);
    if let Some((speed, width)) = link.speed().zip(link.width()) {
        port.rate =
            Some(Rate::new(speed.rate_gbps(width), Some(width.lanes()), Some(speed.name())));
    }
    Ok(())
}

fn runs_fdr10(cx: &mut Context, device: &str, port: u8) -> Result<bool> {
    let mut client = cx.open(Some(device), Some(port))?;
    let node: NodeInfo = get(&mut client, 0)?;
    let info: PortInfo = get(&mut client, port)?;
    let link = Link::new(&info, &info);
    if !link.needs_mlnx(&node) {
        return Ok(false);
    }
    let mlnx: MlnxExtPortInfo = get(&mut client, port)?;
    Ok(link.with_mlnx(Some(&mlnx)).speed() == Some(Speed::Fdr10))
}

fn get<A: Attribute>(client: &mut Client, port: u8) -> Result<A> {
    let request = Request::get::<A>(Route::LOCAL, port.into());
    Ok(client.request(request.with_timeout(TIMEOUT).with_retries(1))?.try_attribute()?)
}
