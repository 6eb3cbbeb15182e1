//! The cables of a text, which lists most of them twice: once from each end.

use std::collections::HashMap;

use super::{Error, ListedCable, MAX_PORTS, Node};

/// A node's index and a port's number.
type Place = (usize, u8);

#[derive(Default)]
pub(crate) struct Cables {
    list: Vec<ListedCable>,
    /// The index of the cable at each port.
    by_port: HashMap<Place, usize>,
}

impl Cables {
    /// Adds a cable between two of `nodes`, or fills in what its first mention lacked.
    pub(crate) fn add(&mut self, cable: ListedCable, nodes: &[Node]) -> Result<(), Error> {
        let places = cable.ends.map(|end| (end.node, end.port));
        self.check(places, nodes, cable.line)?;
        match places.map(|place| self.by_port.get(&place).copied()) {
            [None, None] => {
                self.by_port.extend(places.map(|place| (place, self.list.len())));
                self.list.push(cable);
            }
            [Some(a), Some(b)] if a == b => fill_in(&mut self.list[a], &cable),
            [Some(other), _] | [_, Some(other)] => {
                return Err(Error::TwoCables(self.list[other].line, cable.line));
            }
        }
        Ok(())
    }

    /// Each cable once, in the order of their first mentions.
    pub(crate) fn finish(self) -> Vec<ListedCable> {
        self.list
    }

    fn check(&self, places: [Place; 2], nodes: &[Node], line: usize) -> Result<(), Error> {
        let is_missing = |&(node, port): &Place| {
            nodes[node].record.as_ref().is_some_and(|record| port > record.num_ports)
        };
        if places.iter().any(is_missing) {
            Err(Error::Line(line, "a port number is past the node's count of ports"))
        } else if places[0] == places[1] {
            Err(Error::Line(line, "a port is cabled to itself"))
        } else if self.by_port.len() > MAX_PORTS {
            Err(Error::TooLarge)
        } else {
            Ok(())
        }
    }
}

fn fill_in(cable: &mut ListedCable, again: &ListedCable) {
    (cable.width, cable.speed) = (cable.width.or(again.width), cable.speed.or(again.speed));
    for known in &mut cable.ends {
        let same = again.ends.iter().find(|end| (end.node, end.port) == (known.node, known.port));
        known.guid = known.guid.or(same.and_then(|end| end.guid));
        known.lid = known.lid.or(same.and_then(|end| end.lid));
        known.state = known.state.or(same.and_then(|end| end.state));
        known.lmc = known.lmc.or(same.and_then(|end| end.lmc));
    }
}
