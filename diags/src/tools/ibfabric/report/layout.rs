//! Where each node is drawn: a band of tiles for each tier, with the top tier first.

use ib_mad::fabric::{Node, NodeId};
use ib_mad::shape::{Role, Shape};

use crate::topology::View;

pub(super) const WIDTH: f64 = 1000.0;
/// With more hosts than fit in a row, they are folded into their leaves.
const MAX_DRAWN_HOSTS: usize = 6;
/// Largest first.
const SIZES: [Size; 4] = [
    Size { most_nodes: 24, width: 150.0, font: 12.0 },
    Size { most_nodes: 84, width: 76.0, font: 9.0 },
    Size { most_nodes: 400, width: 52.0, font: 8.0 },
    Size { most_nodes: usize::MAX, width: 12.0, font: 0.0 },
];
/// A larger tier is in the order of its names. A smaller one looks best in that of its cables.
const MAX_UNSORTED: usize = 8;
/// The tiers from the bottom. The last is for all that remain.
const TITLES: [&str; 4] = ["Leaves", "Spines", "Cores", "Further from any host"];
const GAP: f64 = 6.0;
const HEADING: f64 = 26.0;
const BETWEEN_BANDS: f64 = 52.0;

/// The size of the tiles of a tier.
struct Size {
    most_nodes: usize,
    width: f64,
    font: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Tile<'a> {
    pub(super) node: Node<'a>,
    pub(super) x: f64,
    pub(super) y: f64,
    pub(super) width: f64,
    pub(super) height: f64,
    pub(super) font: f64,
    /// How many lines of text it has room for.
    pub(super) lines: usize,
}

pub(super) struct Band {
    pub(super) title: String,
    pub(super) y: f64,
}

pub(super) struct Layout<'a> {
    pub(super) shape: Shape<'a>,
    pub(super) bands: Vec<Band>,
    pub(super) tiles: Vec<Tile<'a>>,
    pub(super) height: f64,
    pub(super) folds_hosts: bool,
    /// For each node, its place among the tiles, if it has one of its own.
    places: Vec<Option<usize>>,
}

pub(super) fn neighbours(node: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    node.ports().filter_map(|port| Some(port.peer()?.node()))
}

impl<'a> Layout<'a> {
    pub(super) fn new(view: &View<'a>) -> Self {
        let fabric = view.fabric;
        let shape = Shape::of(fabric);
        let mut tiers = shape.tiers().to_vec();
        if tiers.len() > TITLES.len() {
            let rest = tiers.split_off(TITLES.len() - 1).concat();
            tiers.push(rest);
        }
        let ends = || fabric.nodes().filter(|node| !node.is_switch());
        let is_host = |node: &Node<'_>| shape.role(*node) != Role::BuiltIn;
        let folds_hosts = ends().filter(is_host).count() > MAX_DRAWN_HOSTS;
        let is_drawn = |node: &Node<'_>| {
            (!folds_hosts && is_host(node)) || !neighbours(*node).any(|other| other.is_switch())
        };
        let hosts: Vec<_> = ends().filter(is_drawn).collect();

        let places = vec![None; fabric.nodes().len()];
        let mut layout =
            Self { shape, bands: Vec::new(), tiles: Vec::new(), height: 0.0, folds_hosts, places };
        for (level, tier) in tiers.iter_mut().enumerate().rev() {
            if tier.len() > MAX_UNSORTED {
                tier.sort_by_cached_key(|&node| layout.short_name(view, node));
            }
            layout.add_band(TITLES[level], tier, if level == 0 { 2 } else { 1 });
        }
        if !hosts.is_empty() {
            layout.add_band("Hosts and routers", &hosts, 1);
        }
        layout
    }

    fn add_band(&mut self, title: &str, nodes: &[Node<'a>], lines: usize) {
        let size = SIZES.iter().find(|size| nodes.len() <= size.most_nodes);
        let &Size { width, font, .. } = size.unwrap_or(&SIZES[0]);
        let (lines, height) = if font == 0.0 {
            (0, width)
        } else {
            (lines, (font * (1.3 * lines as f64 + 0.9)).round())
        };
        let rows = nodes.len().div_ceil((WIDTH / (width + GAP)) as usize);
        let columns = nodes.len().div_ceil(rows);
        let step = WIDTH / columns as f64;

        let top = if self.bands.is_empty() { 0.0 } else { self.height + BETWEEN_BANDS };
        self.bands
            .push(Band { title: format!("{title} ({})", nodes.len()), y: top + HEADING - 10.0 });
        for (index, &node) in nodes.iter().enumerate() {
            let (row, column) = ((index / columns) as f64, (index % columns) as f64);
            let (x, y) =
                (column * step + (step - width) / 2.0, top + HEADING + row * (height + GAP));
            self.places[node.id().index()] = Some(self.tiles.len());
            self.tiles.push(Tile { node, x: x.round(), y, width, height, font, lines });
            self.height = y + height + GAP;
        }
    }

    /// The telling part of a node's name.
    pub(super) fn short_name<'v>(&'v self, view: &'v View<'_>, node: Node<'_>) -> &'v str {
        let name = view.name(node);
        let is_mapped =
            node.description().is_none_or(|description| description.to_string() != name);
        self.shape.chassis(node).filter(|_| !is_mapped).unwrap_or(name).trim()
    }

    /// The tile of a node that has one of its own.
    pub(super) fn tile(&self, node: NodeId) -> Option<&Tile<'a>> {
        Some(&self.tiles[self.places[node.index()]?])
    }
}
