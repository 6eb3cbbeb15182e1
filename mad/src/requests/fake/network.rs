//! The nodes and cables of a fake fabric, and how links come and go in time.

use std::collections::HashMap;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use super::node::{DISABLED, DOWN, INIT, LINK_UP, Link, POLLING, Place, WIDTHS, up_to};
use super::{Answer, Cable, Counter, End, Node, Port, Request, pma, sa, smp};

/// The state of a fake fabric. Requests enter at the first node: at port 1, unless it is a switch.
///
/// A link that is reset trains to the best speed and width that both ports have enabled, and comes
/// up in Init. If a node runs a master subnet manager, it [sweeps](Self::sweep) shortly after each
/// such change.
#[derive(Clone, Debug)]
pub struct Network {
    /// The nodes. You may change them, but must not add, remove or rename any.
    #[doc(hidden)]
    pub nodes: Vec<Node>,
    /// How long a link takes to train: 2 s by default.
    pub training: Duration,
    /// How long the subnet manager takes to react to a change: 1 s by default.
    pub sweep_delay: Duration,
    /// Whether the subnet manager spreads routes over all shortest paths, from its next sweep on.
    /// By default it always uses the first shortest path.
    pub spreads_routes: bool,
    now: Duration,
    indices: HashMap<String, usize>,
    training_ports: Vec<Place>,
    sweep_at: Option<Duration>,
}

impl Network {
    pub(super) fn new(nodes: Vec<Node>, cables: impl IntoIterator<Item = Cable>) -> Self {
        let names = nodes.iter().map(|node| node.name.clone());
        let mut network = Self {
            indices: names.zip(0..).collect(),
            nodes,
            training: Duration::from_secs(2),
            sweep_delay: Duration::from_secs(1),
            spreads_routes: false,
            now: Duration::ZERO,
            training_ports: Vec::new(),
            sweep_at: None,
        };
        for (number, node) in (1..).zip(&mut network.nodes) {
            if node.guid == 0 {
                node.guid = 0x0002_c903_0000_0000 + 0x100 * number;
            }
        }
        cables.into_iter().for_each(|cable| network.connect(&cable));
        network
    }

    /// The simulated time since the fabric was made.
    pub fn now(&self) -> Duration {
        self.now
    }

    /// A node, by name.
    pub fn node(&mut self, name: &str) -> &mut Node {
        let (index, _) = self.place((name, 0));
        &mut self.nodes[index]
    }

    /// A port.
    pub fn port(&mut self, end: End) -> &mut Port {
        let place = self.place(end);
        &mut self[place]
    }

    /// Plugs a cable into two free ports. The link trains, and the subnet manager sweeps, at once.
    pub fn plug(&mut self, cable: &Cable) {
        self.connect(cable);
        self.sweep();
    }

    /// Pulls the cable out of a port. The subnet manager sweeps at once.
    pub fn unplug(&mut self, end: End) {
        let place = self.place(end);
        let link = self[place].link.expect("the port has a cable");
        self.take_down(place);
        (self[place].link, self[link.peer].link) = (None, None);
        self.sweep();
    }

    /// Delivers a request, lets it take effect, and returns what the fabric answers.
    pub fn answer(&mut self, request: &Request) -> Answer {
        match (self.destination(request), request.class()) {
            (Some(place), _) if request.is_smp() => smp::answer(self, place, request),
            (Some(place), 3) => sa::answer(self, place, request),
            (Some(place), 4) => pma::answer(self, place, request),
            (Some(_), _) => request.refuse(Request::UNSUPPORTED),
            (None, _) => Answer::none(),
        }
    }

    /// Moves the clock on, through every change that falls due.
    pub(super) fn advance_to(&mut self, time: Duration) {
        while let Some(due) = self.next_change().filter(|due| *due <= time) {
            self.now = due;
            for place in std::mem::take(&mut self.training_ports) {
                match self.trained_at(place) {
                    Some(at) if at <= due => self.train(place),
                    Some(_) => self.training_ports.push(place),
                    None => {}
                }
            }
            if self.sweep_at.is_some_and(|at| at <= due) {
                self.sweep();
            }
        }
        self.now = self.now.max(time);
    }

    /// Takes a port's link down. It trains again, unless an end is disabled by then.
    pub(super) fn take_down(&mut self, place: Place) {
        let Some(Link { peer, .. }) = self[place].link else {
            return;
        };
        let trained_at = Some(self.now + self.training);
        for end in [place, peer] {
            let port = &mut self[end];
            port.link = port.link.map(|link| Link { trained_at, ..link });
            if port.physical_state != DISABLED {
                port.physical_state = POLLING;
            }
            if std::mem::replace(&mut port.state, DOWN) != DOWN {
                *port.counters.entry(Counter::LinkDowned).or_default() += 1;
                self.note_change(end);
            }
        }
        self.training_ports.push(place);
    }

    /// Does what a master subnet manager would, if there is one: gives LIDs to ports that lack one,
    /// makes links Active, and fills the forwarding tables with shortest routes.
    pub fn sweep(&mut self) {
        self.sweep_at = None;
        super::manager::sweep(self);
    }

    /// The far end of a port's link, if the link is at least in `state`.
    pub(super) fn peer(&self, (node, number): Place, state: u8) -> Option<Place> {
        let port = self.nodes[node].ports.get(usize::from(number))?;
        let peer = port.link?.peer;
        (port.state >= state && self[peer].state >= state).then_some(peer)
    }

    /// Every port that can have a LID.
    pub(super) fn end_ports(&self) -> Vec<Place> {
        let mut places = Vec::new();
        for (index, node) in self.nodes.iter().enumerate() {
            let numbers = node.addressed(1)..=node.addressed(node.port_count());
            places.extend(numbers.map(|number| (index, number)));
        }
        places.retain(|place| self[*place].state != DOWN);
        places
    }

    /// Where requests enter.
    pub(super) fn origin(&self) -> Place {
        (0, self.nodes[0].addressed(1))
    }

    /// The port whose LID, keys and capabilities hold for `place`.
    pub(super) fn addressed(&self, (node, port): Place) -> Place {
        (node, self.nodes[node].addressed(port))
    }

    fn place(&self, (name, port): End) -> Place {
        let index = self.indices.get(name).copied();
        (index.unwrap_or_else(|| panic!("no node {name}")), port)
    }

    fn connect(&mut self, cable: &Cable) {
        let [a, b] = [0, 1].map(|end| self.place((&cable.ends[end].0, cable.ends[end].1)));
        for (place, peer) in [(a, b), (b, a)] {
            let port = &mut self[place];
            assert!(port.link.is_none(), "a port of {cable:?} is taken");
            port.support(cable.best);
            port.link = Some(Link {
                peer,
                carries: up_to(cable.degraded.unwrap_or(cable.best)),
                trained_at: None,
            });
        }
        self.train(a);
    }

    fn train(&mut self, place: Place) {
        let link = self[place].link.expect("only a cabled port trains");
        let (a, b) = (&self[place], &self[link.peer]);
        let speed = (a.speed.enabled & b.speed.enabled & link.carries.0).checked_ilog2();
        let widths = a.width.enabled & b.width.enabled & link.carries.1;
        let width = WIDTHS.iter().rfind(|(_, bit)| widths & bit != 0);
        let is_disabled = a.physical_state == DISABLED || b.physical_state == DISABLED;
        for end in [place, link.peer] {
            let port = &mut self[end];
            port.link.as_mut().expect("a cable has two ends").trained_at = None;
            if let (Some(speed), Some(&(_, width)), false) = (speed, width, is_disabled) {
                (port.speed.active, port.width.active) = (1 << speed, width);
                (port.state, port.physical_state) = (INIT, LINK_UP);
                self.note_change(end);
            }
        }
    }

    fn note_change(&mut self, (node, _): Place) {
        self.nodes[node].port_state_change = true;
        self.sweep_at = Some(self.now + self.sweep_delay);
    }

    fn trained_at(&self, place: Place) -> Option<Duration> {
        self[place].link?.trained_at
    }

    fn next_change(&self) -> Option<Duration> {
        let links = self.training_ports.iter();
        links.filter_map(|place| self.trained_at(*place)).chain(self.sweep_at).min()
    }
}

/// A port, by its node's index and its number.
impl Index<Place> for Network {
    type Output = Port;

    fn index(&self, (node, port): Place) -> &Port {
        &self.nodes[node].ports[usize::from(port)]
    }
}

impl IndexMut<Place> for Network {
    fn index_mut(&mut self, (node, port): Place) -> &mut Port {
        &mut self.nodes[node].ports[usize::from(port)]
    }
}
