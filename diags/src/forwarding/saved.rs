//! The snapshot that `--from` gives the tools that show routes.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use ib_mad::fabric::{Fabric, Port};
use ib_mad::names::{Entry, Index};
use ib_mad::routing::Tables;
use ib_mad::{DirectedPath, Lid};

use crate::cli::{self, Addressing};
use crate::context::Context;
use crate::target;
use crate::topology::read_saved;

pub(crate) struct Saved {
    pub(crate) fabric: Fabric,
    pub(crate) tables: Tables,
    index: Index<Entry>,
}

impl Saved {
    pub(crate) fn read(cx: &Context, path: &Path) -> Result<Self> {
        let snapshot = read_saved(path)?;
        let tables = snapshot.tables.with_context(|| {
            format!(
                "{} has no forwarding tables; ibfabric snapshot --routes saves them",
                path.display()
            )
        })?;
        let index = Index::of_ports(&snapshot.fabric, &cx.names);
        Ok(Self { fabric: snapshot.fabric, tables, index })
    }

    /// The port at an address that `-L`, `-D` or `-G` explains.
    pub(crate) fn port(&self, cx: &mut Context, text: &str) -> Result<Port<'_>> {
        match cx.options.addressing {
            Addressing::Direct => {
                let port = self.fabric.follow(text.parse::<DirectedPath>()?.ports());
                port.with_context(|| format!("route {text} leads to no node of the snapshot"))
            }
            _ if target::is_name(text) => self.named(cx, text),
            Addressing::Guid => {
                let guid = cli::guid(text).context("bad GUID")?;
                self.fabric
                    .port_by_guid(guid)
                    .with_context(|| format!("the snapshot has no port {guid}"))
            }
            Addressing::Lid => self.port_at(cli::lid(text).context("bad LID")?),
        }
    }

    /// The LID that such an address stands for. No port need have one that is given as a number.
    pub(crate) fn lid(&self, cx: &mut Context, text: &str) -> Result<Lid> {
        if cx.options.addressing == Addressing::Lid && !target::is_name(text) {
            return cli::lid(text).context("bad LID");
        }
        self.port(cx, text)?.lid().with_context(|| format!("{text:?} has no LID in the snapshot"))
    }

    pub(crate) fn port_at(&self, lid: Lid) -> Result<Port<'_>> {
        self.fabric
            .port_by_lid(lid)
            .with_context(|| format!("no port of the snapshot has LID {lid}"))
    }

    fn named(&self, cx: &mut Context, name: &str) -> Result<Port<'_>> {
        let ports = self.index.resolve(name)?.one()?;
        let entry =
            ports.iter().min_by_key(|port| port.lid.is_none()).context("a node has a port")?;
        if ports.len() > 1 {
            cx.note(format_args!("{name:?} has {} ports; using {entry}", ports.len()));
        }
        let port = self.fabric.port_by_guid(entry.port_guid).context("the index has its ports")?;
        ensure!(!port.node().shares_guid(), "{name:?} shares its GUID with another node");
        Ok(port)
    }
}
