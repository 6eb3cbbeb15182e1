//! Where a fabric comes from: the wire, a cache or a snapshot.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use ib_mad::Route;
use ib_mad::fabric::{Fabric, Node, NodeId, cache};
use ib_mad::import::{self, Format};
use ib_mad::snapshot::{self, ReadError, Snapshot};

use super::{Start, report};
use crate::context::Context;
use crate::{cli, text};

/// The `-o` option.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct Window {
    /// Keep at most this many SMPs outstanding at once [default: 16]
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
    /// Read the topology from this file, saved by `ibnetdiscover --cache`, instead of discovering
    /// it
    #[arg(long, value_name = "FILE")]
    load_cache: Option<PathBuf>,
    /// Read the fabric from this snapshot or saved ibnetdiscover output, and send no MADs
    #[arg(long, value_name = "SNAPSHOT", conflicts_with = "load_cache", help_heading = cli::ADDED)]
    from: Option<PathBuf>,
}

/// How much of the fabric to scan. The default is all of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Extent {
    /// Where to start, if not at the local port.
    pub(crate) start: Option<Start>,
    /// How many cables to follow from there.
    pub(crate) hops: Option<u32>,
    /// Whether the start node will be changed, which makes an ambiguous name an error.
    pub(crate) is_for_change: bool,
}

/// A fabric, with what is known of where it came from.
#[derive(Debug)]
pub(crate) struct Topology {
    content: Content,
    starts: Vec<NodeId>,
}

#[derive(Debug)]
enum Content {
    Fabric(Box<Fabric>),
    Snapshot(Box<Snapshot>),
}

impl Topology {
    fn new(content: Content) -> Self {
        Self { content, starts: Vec::new() }
    }

    /// Reads a cache or a snapshot. Saved text is not accepted, since it lacks the port states that
    /// a diff compares.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let bytes = text::read_bytes(path, "cache or snapshot", cache::MAX_BYTES)?;
        if Format::of(&bytes) != Some(Format::Snapshot) {
            return of_cache(path, &bytes);
        }
        let snapshot = Snapshot::read(bytes.as_slice()).with_context(|| unreadable(path))?;
        Ok(Self::new(Content::Snapshot(snapshot.into())))
    }

    pub(crate) fn fabric(&self) -> &Fabric {
        match &self.content {
            Content::Fabric(fabric) => fabric,
            Content::Snapshot(snapshot) => &snapshot.fabric,
        }
    }

    /// The snapshot that the fabric is a part of, under `--from`.
    pub(crate) fn snapshot(&self) -> Option<&Snapshot> {
        match &self.content {
            Content::Fabric(_) => None,
            Content::Snapshot(snapshot) => Some(snapshot),
        }
    }

    /// The nodes that the extent's start names, if it has one.
    pub(crate) fn starts(&self) -> Option<Vec<Node<'_>>> {
        let nodes = self.starts.iter().filter_map(|&id| self.fabric().node(id));
        (!self.starts.is_empty()).then(|| nodes.collect())
    }
}

fn of_cache(path: &Path, bytes: &[u8]) -> Result<Topology> {
    let what = || format!("cannot read the cache {}", path.display());
    let fabric = match cache::read(bytes) {
        Err(_) if Format::of(bytes) == Some(Format::Snapshot) => {
            Err(anyhow!("it is a snapshot, for --from"))
        }
        other => other.map_err(Into::into),
    };
    Ok(Topology::new(Content::Fabric(fabric.with_context(what)?.into())))
}

/// Reads a saved fabric of any format. One that has no time of its own gets the file's.
pub(crate) fn read_saved(path: &Path) -> Result<Snapshot> {
    let read = || {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        ensure!(metadata.len() <= snapshot::MAX_BYTES, ReadError::TooLarge);
        Ok(import::snapshot(file, metadata.modified()?)?)
    };
    read().with_context(|| unreadable(path))
}

fn unreadable(path: &Path) -> String {
    format!("cannot read the snapshot {}", path.display())
}

impl Source {
    /// Applies `-o`, and tells whether the fabric is to be discovered and not read from a file.
    pub(crate) fn prepare_live(&self, cx: &mut Context) -> bool {
        self.window.apply(cx);
        self.load_cache.is_none() && self.from.is_none()
    }

    /// Loads the fabric and reports its faults. A file is loaded whole, whatever the extent. Call
    /// this before anything else opens the client, or `-o` has no effect.
    pub(crate) fn load(&self, cx: &mut Context, extent: &Extent) -> Result<Topology> {
        self.window.apply(cx);
        let mut topology = match (&self.load_cache, &self.from) {
            (Some(_), _) if matches!(extent.start, Some(Start::Path(_))) => {
                bail!("a directed route cannot be followed in a cache: name the node or its GUID")
            }
            (Some(path), _) => of_cache(path, &text::read_bytes(path, "cache", cache::MAX_BYTES)?)?,
            (None, Some(path)) => Topology::new(Content::Snapshot(read_saved(path)?.into())),
            (None, None) => {
                let (fabric, starts) = match &extent.start {
                    Some(start) => start.scan(cx, extent)?,
                    None => (scan(cx, Route::LOCAL, extent.hops)?, Vec::new()),
                };
                report(cx, &fabric);
                return Ok(Topology { content: Content::Fabric(fabric.into()), starts });
            }
        };
        report(cx, topology.fabric());
        if let Some(start) = &extent.start {
            topology.starts =
                start.find(topology.fabric(), &cx.names)?.iter().map(Node::id).collect();
            if extent.is_for_change {
                start.refuse_doubt(topology.fabric(), &cx.names)?;
            }
        }
        Ok(topology)
    }
}

impl From<Fabric> for Topology {
    fn from(fabric: Fabric) -> Self {
        Self::new(Content::Fabric(fabric.into()))
    }
}

pub(super) fn scan(cx: &mut Context, from: Route, hops: Option<u32>) -> Result<Fabric> {
    let mut scan = cx.options.scan();
    (scan.from, scan.max_hops) = (from, hops);
    cx.sweep("discovering", |client| client.scan(scan))
}
