//! Which port is at a destination: what the files say, unless the fabric has contradicted them.

use std::collections::{HashMap, HashSet};

use ib_umad::{Address, Guid, Lid};

use crate::wire::route::{Destination, Route};
use crate::wire::smp::NodeInfo;

/// One end of a cable: a port GUID, which all ports of a switch share, and a port number.
pub(super) type End = (Guid, u8);

/// The last step to a destination.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Local,
    Lid(Lid),
    Beyond(End),
}

pub(super) struct Places {
    ports: HashMap<Place, Guid>,
    /// The GUIDs with several cables. The files do not say what is a switch.
    switches: HashSet<Guid>,
    /// The places where a different port answered than `ports` expects.
    contradicted: HashSet<Place>,
}

impl Places {
    /// OpenSM lists each cable from both ends. An entry that the other end contradicts is stale.
    pub(super) fn new(lids: HashMap<Lid, Guid>, neighbors: &HashMap<End, End>) -> Self {
        let mut ports: HashMap<_, _> =
            lids.into_iter().map(|(lid, guid)| (Place::Lid(lid), guid)).collect();
        let (mut cabled, mut switches) = (HashSet::new(), HashSet::new());
        for (near, far) in neighbors {
            if neighbors.get(far).is_none_or(|back| back == near) {
                ports.insert(Place::Beyond(*near), far.0);
                if !cabled.insert(near.0) {
                    switches.insert(near.0);
                }
            }
        }
        Self { ports, switches, contradicted: HashSet::new() }
    }

    pub(super) fn port_at(&self, local: Guid, to: &Destination) -> Option<Guid> {
        self.port(local, self.place(local, to)?)
    }

    pub(super) fn observe(&mut self, local: Guid, to: &Destination, answer: Option<&NodeInfo>) {
        let Some(place) = self.place(local, to) else {
            return;
        };
        let Some(&expected) = self.ports.get(&place) else {
            return;
        };
        match (answer, place) {
            (Some(info), _) if info.port_guid() != expected => {
                self.contradicted.insert(place);
                return;
            }
            // The cable may have moved to another port of the same switch. A switch that lies about
            // that gains nothing: a route out of its old port brings it the near node's key too.
            (Some(info), Place::Beyond((near, _))) if self.switches.contains(&expected) => {
                self.ports.insert(Place::Beyond((expected, info.local_port_num())), near);
            }
            _ => {}
        }
        // A timeout clears it too: the right port may be back, and silent for lack of its key.
        self.contradicted.remove(&place);
    }

    fn port(&self, local: Guid, place: Place) -> Option<Guid> {
        match place {
            Place::Local => Some(local),
            _ if self.contradicted.contains(&place) => None,
            _ => self.ports.get(&place).copied(),
        }
    }

    /// `None` unless all nodes on the way are known switches, since each of them sees the key.
    fn place(&self, local: Guid, to: &Destination) -> Option<Place> {
        let (start, hops) = match to {
            Destination::Route(Route::Directed(path)) => (Place::Local, path.ports()),
            Destination::Route(Route::Combined { lid, path, .. }) => {
                (Place::Lid(*lid), path.ports())
            }
            // Beyond a router, the LID is the router's and the port is another subnet's.
            Destination::Address(Address { grh: Some(grh), .. }) if grh.hop_limit > 1 => {
                return None;
            }
            Destination::Route(Route::Lid(lid)) | Destination::Address(Address { lid, .. }) => {
                return Some(Place::Lid(*lid));
            }
        };
        hops.iter().try_fold(start, |place, &number| {
            let node = self.port(local, place)?;
            let forwards = node == local || self.switches.contains(&node);
            forwards.then_some(Place::Beyond((node, number)))
        })
    }
}
