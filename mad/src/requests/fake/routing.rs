//! Where a request goes in a fake fabric.

use super::node::{ACTIVE, INIT, Place};
use super::{Network, Request};

const PERMISSIVE: u16 = 0xffff;

impl Network {
    /// The node that a request reaches, and the port by which it enters.
    pub(super) fn destination(&self, request: &Request) -> Option<Place> {
        let place = match request.path() {
            Some(path) if request.lid == PERMISSIVE => self.follow_path(self.origin(), path, true),
            Some(path) => self.follow_path(self.follow_tables(request.lid, INIT)?, path, false),
            None if request.is_smp() => self.follow_tables(request.lid, INIT),
            None => self.follow_tables(request.lid, ACTIVE),
        };
        place.filter(|place| !self.nodes[place.0].silent)
    }

    fn follow_path(&self, mut place: Place, path: &[u8], from_sender: bool) -> Option<Place> {
        for (hop, &port) in path.iter().enumerate() {
            let node = &self.nodes[place.0];
            let is_sender = from_sender && hop == 0 && port == place.1;
            if node.silent || !(node.is_switch() || is_sender) {
                return None;
            }
            place = self.peer((place.0, port), INIT)?;
        }
        Some(place)
    }

    /// Follows the forwarding tables over links that are at least in `state`.
    fn follow_tables(&self, lid: u16, state: u8) -> Option<Place> {
        let mut place = self.origin();
        for hop in 0..=self.nodes.len() {
            if self[self.addressed(place)].lids().contains(&lid.into()) {
                return Some(place);
            }
            let node = &self.nodes[place.0];
            let port = match node.unicast.get(usize::from(lid)) {
                Some(&port) if !node.silent => port,
                None if hop == 0 => place.1,
                _ => return None,
            };
            place = self.peer((place.0, port), state)?;
        }
        None
    }
}
