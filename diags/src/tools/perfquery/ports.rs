//! Which ports a command line means.

use anyhow::{Context as _, Result, ensure};
use ib_mad::pma::{ALL_PORTS, Capabilities};
use ib_mad::smp::{NodeType, SwitchInfo};
use ib_mad::{Address, Route};

use crate::context::Context;
use crate::{cli, target};

/// Parses a port, or a list of ports and ranges such as `1,4-8`.
pub(super) fn parse(text: &str) -> Result<Vec<u8>> {
    let mut ports = Vec::new();
    for item in text.split(',').filter(|item| !item.is_empty()) {
        match item.split_once('-') {
            Some((first, last)) => {
                let (first, last) = (cli::number::<u8>(first)?, cli::number::<u8>(last)?);
                ensure!(first < last, "the range {item} must end above its start");
                ports.extend(first..=last);
            }
            None => ports.push(cli::number(item)?),
        }
        ensure!(ports.len() <= ALL_PORTS.into(), "a node has no more than {ALL_PORTS} ports");
    }
    ensure!(!ports.is_empty(), "the list has no port");
    ensure!(
        ports.len() == 1 || !ports.contains(&ALL_PORTS),
        "{ALL_PORTS} stands for all ports, and cannot be one of several"
    );
    Ok(ports)
}

/// The ports to ask for, one request each.
pub(super) struct Selection {
    pub(super) ports: Vec<u8>,
    /// Show their sum instead of each.
    pub(super) sum: bool,
}

/// What the command line says.
pub(super) struct Wanted {
    pub(super) ports: Vec<u8>,
    /// `-a`
    pub(super) all: bool,
    /// `-l`
    pub(super) each: bool,
}

impl Wanted {
    pub(super) fn select(
        self,
        cx: &mut Context,
        agent: Address,
        capabilities: Capabilities,
    ) -> Result<Selection> {
        let whole = self.ports == [ALL_PORTS];
        let emulate = whole && !capabilities.contains(Capabilities::ALL_PORT_SELECT);
        ensure!(
            self.all || !emulate,
            "Lid {} lacks AllPortSelect, so it has no port {ALL_PORTS}; -a adds up its ports",
            agent.lid
        );
        let sum = self.all && !self.each && (emulate || self.ports.len() > 1);
        let ports = match emulate || (self.each && (self.all || whole)) {
            true => every_port(cx, agent).context("cannot learn which ports the node has")?,
            false => self.ports,
        };
        Ok(Selection { ports, sum })
    }
}

fn every_port(cx: &mut Context, agent: Address) -> Result<Vec<u8>> {
    let node = target::reach(cx, Route::Lid(agent.lid))?;
    let last = node.info.num_ports();
    ensure!((1..ALL_PORTS).contains(&last), "it reports {last} ports");
    let has_port_0 = node.info.node_type() == NodeType::SWITCH
        && cx.client()?.get::<SwitchInfo>(node.route, 0)?.enhanced_port0();
    Ok((u8::from(!has_port_0)..=last).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_mix() {
        assert_eq!(parse("7,0x1-3,").unwrap(), [7, 1, 2, 3]);
        assert_eq!(parse("0-254").unwrap().len(), 255);
        assert_eq!(parse("255").unwrap(), [ALL_PORTS]);
        for bad in ["", ",", "256", "1-300", "3-1", "1-255", "01", "1-", "a", "0-254,1"] {
            assert!(parse(bad).is_err(), "{bad}");
        }
    }
}
