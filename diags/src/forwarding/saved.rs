//! The snapshot that `--from` gives the tools that show routes.

use std::path::Path;

use anyhow::{Context as _, Result, ensure};
use ib_mad::fabric::{Fabric, Port};
use ib_mad::names::{Entry, Index};
use ib_mad::routing::Tables;
use ib_mad::{DirectedPath, Guid, Lid};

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

    /// The port at an address, which is interpreted according to `-L`, `-D` or `-G`.
    pub(crate) fn port(&self, cx: &mut Context, text: &str) -> Result<Port<'_>> {
        match cx.options.addressing {
            Addressing::Direct => {
                let port = self.fabric.follow(text.parse::<DirectedPath>()?.ports());
                port.with_context(|| format!("route {text} leads to no node of the snapshot"))
            }
            _ if target::is_name(text) => self.named(cx, text),
            Addressing::Guid => self.port_with(cli::guid(text).context("bad GUID")?),
            Addressing::Lid => self.port_at(cli::lid(text).context("bad LID")?),
        }
    }

    /// The LID for an address. A LID given as a number is accepted even if no port has it.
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

    fn port_with(&self, guid: Guid) -> Result<Port<'_>> {
        self.fabric.port_by_guid(guid).with_context(|| format!("the snapshot has no port {guid}"))
    }

    fn named(&self, cx: &mut Context, name: &str) -> Result<Port<'_>> {
        let guid = target::first_port(cx, name, &self.index.resolve(name)?.one()?)?.port_guid;
        let port = self.port_with(guid)?;
        ensure!(!port.node().shares_guid(), "{name:?} shares its GUID with another node");
        Ok(port)
    }
}
