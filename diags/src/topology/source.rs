//! Where a fabric comes from: the wire, a cache or a snapshot.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use ib_mad::Route;
use ib_mad::fabric::{Fabric, Port, PortId, Scan, cache};

use super::{Start, view};
use crate::context::Context;
use crate::output::Problem;
use crate::{cli, text};

/// The `-o` option.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct Window {
    /// Keep at most this many SMPs in the fabric [default: 16]
    #[arg(short = 'o', long = "outstanding_smps", value_name = "COUNT", value_parser = cli::number::<u32>)]
    outstanding_smps: Option<u32>,
}

impl Window {
    /// Sets the window of every client. As in the C tools, 0 stands for the default.
    pub(crate) fn apply(self, cx: &mut Context) {
        if let Some(window) = self.outstanding_smps.filter(|&window| window > 0) {
            cx.options.requests.smp_window = window as usize;
        }
    }
}

/// The options `-o`, `--load-cache` and `--from`.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Source {
    #[command(flatten)]
    window: Window,
    /// Take the topology from a file of `ibnetdiscover --cache`
    #[arg(long, value_name = "FILE")]
    load_cache: Option<PathBuf>,
}

/// How much of the fabric to scan. The default is all of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extent {
    /// Where to start, if not at the local port.
    pub(crate) start: Option<Start>,
    /// How many cables to follow from there.
    pub(crate) hops: Option<u32>,
}

/// A fabric, with what is known of where it came from.
#[derive(Debug)]
pub(crate) struct Topology {
    fabric: Fabric,
    start: Option<PortId>,
}

impl Topology {
    pub(crate) fn fabric(&self) -> &Fabric {
        &self.fabric
    }

    /// The port that the extent's start names, if it has one.
    pub(crate) fn start(&self) -> Option<Port<'_>> {
        self.fabric().port(self.start?)
    }
}

impl Source {
    /// Gets the fabric and names its faults. A file is taken whole, whatever the extent. Call this
    /// before anything else opens the client, or `-o` comes too late.
    pub(crate) fn load(&self, cx: &mut Context, extent: &Extent) -> Result<Topology> {
        self.window.apply(cx);
        let Some(path) = &self.load_cache else {
            let fabric = discover(cx, extent)?;
            let start = extent.start.as_ref().map(|_| fabric.origin().id());
            return Ok(Topology { fabric, start });
        };
        ensure!(
            !matches!(extent.start, Some(Start::Path(_))),
            "a directed route cannot be followed in a cache: name the node or its GUID"
        );
        let fabric = read_cache(path)?;
        report(cx, &fabric);
        let find = |start: &Start| Ok::<_, anyhow::Error>(start.find(&fabric, &cx.names)?.id());
        let start = extent.start.as_ref().map(find).transpose()?;
        Ok(Topology { fabric, start })
    }
}

/// Scans the live fabric and names its faults.
pub(crate) fn discover(cx: &mut Context, extent: &Extent) -> Result<Fabric> {
    let from = match &extent.start {
        Some(start) => start.route(cx)?,
        None => Route::LOCAL,
    };
    let fabric = scan(cx, from, extent.hops)?;
    report(cx, &fabric);
    Ok(fabric)
}

pub(super) fn scan(cx: &mut Context, from: Route, hops: Option<u32>) -> Result<Fabric> {
    let mut scan = Scan::default();
    (scan.from, scan.max_hops) = (from, hops);
    scan.mlnx_ext_port_info = !cx.options.skip_mlnx;
    cx.sweep("discovering", |client| client.scan(scan))
}

/// Reads a file of `ibnetdiscover --cache`.
pub(crate) fn read_cache(path: &Path) -> Result<Fabric> {
    let bytes = text::read_bytes(path, "cache", cache::MAX_BYTES)?;
    cache::read(&bytes).with_context(|| format!("cannot load the cache {}", path.display()))
}

/// Names each fault of a fabric as a problem.
pub(crate) fn report(cx: &mut Context, fabric: &Fabric) {
    for fault in fabric.faults() {
        let Some(node) = fabric.node(fault.node) else {
            continue;
        };
        let (name, guid) = (view::name(&cx.names, node), node.guid());
        let port = fault.port.map(|number| format!(" port {number}"));
        let (port, detail) = (port.unwrap_or_default(), text::plain(&fault.detail));
        let message = format!("\"{name}\" ({guid}){port}: {detail}");
        cx.problem(Problem::new(message).at(guid, fault.port));
    }
}
