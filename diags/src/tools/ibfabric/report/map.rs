//! The map, as SVG.

use std::collections::BTreeMap;

use ib_mad::fabric::{NodeId, Port};
use ib_mad::shape::Role;
use maud::{Markup, html};

use super::layout::{Layout, Tile, WIDTH, neighbours};
use super::marks::{Mark, Marks, class};
use crate::tools::ibfabric::text::count;
use crate::topology::View;

/// With more pairs of neighbours than this, sound links are drawn only for the chosen node.
const MAX_DRAWN_LINKS: usize = 600;
/// How wide a character is, as a share of the font's size.
const CHARACTER: f64 = 0.66;

/// The cables between two tiles.
#[derive(Default)]
struct Bundle {
    cables: usize,
    mark: Option<Mark>,
}

fn worst(marks: impl IntoIterator<Item = Option<Mark>>) -> Option<Mark> {
    marks.into_iter().flatten().min()
}

fn bundles(
    view: &View<'_>,
    layout: &Layout<'_>,
    marks: &Marks,
) -> BTreeMap<(NodeId, NodeId), Bundle> {
    let mut bundles = BTreeMap::<_, Bundle>::new();
    let is_drawn = |port: Port<'_>| layout.tile(port.node().id()).is_some();
    for (a, b) in view.fabric.cables().filter(|&(a, b)| is_drawn(a) && is_drawn(b)) {
        let bundle = bundles.entry((a.node().id(), b.node().id())).or_default();
        bundle.cables += 1;
        bundle.mark = worst([bundle.mark, marks.port(a.id()), marks.port(b.id())]);
    }
    bundles
}

pub(super) fn svg(view: &View<'_>, layout: &Layout<'_>, marks: &Marks) -> Markup {
    let bundles = bundles(view, layout, marks);
    let (faulty, mut sound): (Vec<_>, Vec<_>) =
        bundles.iter().partition(|(_, bundle)| bundle.mark.is_some());
    if bundles.len() > MAX_DRAWN_LINKS {
        sound.clear();
    }
    let crowded = sound.len() > 60;
    html! {
        svg viewBox=(format!("0 0 {WIDTH} {}", layout.height + 24.0)) role="img" aria-label="Map of the fabric" {
            g.links.crowded[crowded] { @for (ends, bundle) in sound { (link(view, layout, *ends, bundle)) } }
            g #chosen-links {}
            @for tile in &layout.tiles { (self::tile(view, layout, marks, tile)) }
            g.links { @for (ends, bundle) in faulty { (link(view, layout, *ends, bundle)) } }
            @for band in &layout.bands { text.band x="2" y=(band.y) { (band.title) } }
        }
    }
}

fn link(view: &View<'_>, layout: &Layout<'_>, (a, b): (NodeId, NodeId), bundle: &Bundle) -> Markup {
    let (Some(a), Some(b)) = (layout.tile(a), layout.tile(b)) else {
        return html! {};
    };
    let (upper, lower) = if a.y <= b.y { (a, b) } else { (b, a) };
    let (x1, x2) = (upper.x + upper.width / 2.0, lower.x + lower.width / 2.0);
    let (y1, y2) = (upper.y + upper.height, lower.y);
    // Links within a row, and those of a switch to itself, hang below it.
    let path = match upper.y == lower.y {
        true => format!("M{} {y1}C{x1} {2} {x2} {2} {} {y1}", x1 - 8.0, x2 + 8.0, y1 + 24.0),
        false => format!("M{x1} {y1}L{x2} {y2}"),
    };
    html! {
        path class=(class(bundle.mark)) d=(path) {
            title {
                (view.name(upper.node)) " to " (view.name(lower.node)) ": " (count(bundle.cables, "cable"))
                @if let Some((_, kind)) = bundle.mark { ", " (kind) }
            }
        }
    }
}

fn tile(view: &View<'_>, layout: &Layout<'_>, marks: &Marks, tile: &Tile<'_>) -> Markup {
    let &Tile { node, x, y, width, height, font, lines } = tile;
    let is_folded = |other: ib_mad::fabric::Node<'_>| layout.tile(other.id()).is_none();
    let folded = neighbours(node).filter(|&other| is_folded(other));
    let hosts = folded.filter(|&other| layout.shape.role(other) != Role::BuiltIn).count();
    // A faulty link between two tiles is drawn, so it only outlines them.
    let at_port = |port: Port<'_>| match port.peer() {
        Some(peer) if !is_folded(peer.node()) => None,
        peer => worst([marks.port(port.id()), peer.and_then(|peer| marks.node(peer.node().id()))]),
    };
    let hidden: Vec<Mark> = node.ports().filter_map(at_port).collect();
    let outline = worst(node.ports().map(|port| marks.port(port.id())));
    let own = marks.node(node.id()).filter(|_| outline.is_none());
    let mark = worst(hidden.iter().copied().map(Some).chain([own]));

    let name = view.name(node);
    let summary = match (hosts, hidden.len()) {
        (0, 0) => String::new(),
        (_, 0) => count(hosts, "host"),
        (0, faulty) => format!("{faulty} faulty"),
        (_, faulty) if width < 100.0 => format!("{faulty} faulty"),
        (_, faulty) => format!("{}, {faulty} faulty", count(hosts, "host")),
    };
    let label = fit(layout.short_name(view, node), ((width - 4.0) / (font * CHARACTER)) as usize);
    let lines: Vec<_> =
        [&label, &summary].into_iter().filter(|line| !line.is_empty()).take(lines).collect();
    let first = y + height / 2.0 - (lines.len() as f64 - 1.0) * font * 0.65;
    html! {
        g class={ "tile " (class(mark)) } data-node=(node.id().0) {
            title { (name) @if !summary.is_empty() { ": " (summary) } }
            rect class=(class(outline)) x=(x) y=(y) width=(width) height=(height) rx="3" {}
            @for (index, line) in lines.iter().enumerate() {
                text x=(x + width / 2.0) y=((first + index as f64 * font * 1.3).round()) font-size=(font) { (line) }
            }
        }
    }
}

/// The end of a name, where numbered ones differ, in at most `room` characters.
fn fit(name: &str, room: usize) -> String {
    match name.chars().count().checked_sub(room) {
        Some(excess @ 1..) => std::iter::once('…').chain(name.chars().skip(excess + 1)).collect(),
        _ => name.to_owned(),
    }
}

pub(super) fn legend(layout: &Layout<'_>) -> Markup {
    html! {
        p.legend {
            span.key.critical {} "critical " span.key.warning {} "warning "
            span.quiet {
                @if layout.folds_hosts { "Hosts are folded into their leaf, which takes their colour. " }
                "Click a node to see all its links."
            }
        }
    }
}
