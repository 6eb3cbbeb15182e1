//! A fabric in this process, on a simulated clock, for what ibsim cannot do: XDR, combined routes,
//! links that train again, and nodes that are slow or lie.
//!
//! ```
//! use ib_mad::Lid;
//! use ib_mad::smp::NodeInfo;
//! use ib_tests::fake::{Answer, Cable, Fake, Node, Speed};
//!
//! let fake = Fake::new(
//!     [Node::adapter("me", 1), Node::switch("leaf", 8).lid(10), Node::adapter("gpu", 1).lmc(2)],
//!     [Cable::new(("me", 1), ("leaf", 1)), Cable::new(("gpu", 1), ("leaf", 2)).speed(Speed::Xdr)],
//! );
//! fake.change(|network| network.node("gpu").description = b"\x1b[2J".into());
//! fake.hook(|request, network| match request.node.as_deref() {
//!     Some("gpu") => Answer::none(),
//!     _ if request.is::<NodeInfo>() => {
//!         network.answer(request).edit_as(|info: &mut NodeInfo| info.set_num_ports(200))
//!     }
//!     _ => network.answer(request),
//! });
//! assert_eq!(fake.client().get::<NodeInfo>(Lid(10), 0).unwrap().num_ports(), 200);
//! assert_eq!(fake.take_requests().len(), 1);
//! ```
//!
//! [`Fake::ours`] runs a tool on it.
//!
//! | Class | Answers |
//! |---|---|
//! | SMP | Get and Set of PortInfo and Mellanox ExtendedPortInfo; Get of NodeInfo, NodeDescription, SwitchInfo, GUIDInfo, P_Keys, both forwarding tables and SMInfo |
//! | PerfMgt | ClassPortInfo; Get and Set of PortCounters and PortCountersExtended |
//! | SA | ClassPortInfo; Get and GetTable of NodeRecord, PathRecord and SMInfoRecord |

mod manager;
mod network;
mod node;
mod packet;
mod pma;
mod port_info;
mod routing;
mod sa;
mod smp;
mod tool;
mod topology;
mod transport;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ib_mad::Client;

pub use self::network::Network;
pub use self::node::{Cable, End, Modes, Node, Port, Speed};
pub use self::packet::{Answer, Request};
pub use self::pma::Counter;
use self::transport::Kernel;

/// A fake fabric, and a [`Transport`](ib_mad::Transport) into it that repeats and expires requests
/// as the kernel does. Clones share everything, so only one client may wait at a time.
#[derive(Clone)]
pub struct Fake(Arc<Mutex<Kernel>>);

impl Fake {
    /// A fabric that is up. The first node sends the requests, and runs the master subnet manager
    /// unless another has an [`sm_state`](Node::sm_state).
    pub fn new(
        nodes: impl IntoIterator<Item = Node>,
        cables: impl IntoIterator<Item = Cable>,
    ) -> Self {
        let fake = Self::without_sm(nodes, cables);
        fake.change(|network| {
            if network.nodes.iter().all(|node| node.sm_state.is_none()) {
                network.nodes[0].sm_state = Some(node::MASTER);
            }
            network.sweep();
        });
        fake
    }

    /// A fabric that no subnet manager has configured: links are in Init, and nothing is routed.
    pub fn without_sm(
        nodes: impl IntoIterator<Item = Node>,
        cables: impl IntoIterator<Item = Cable>,
    ) -> Self {
        let network = Network::new(nodes.into_iter().collect(), cables);
        Self(Arc::new(Mutex::new(Kernel::new(network))))
    }

    /// A fabric that is up, from one of the texts of [`topology`](crate::topology).
    pub fn from_topology(text: &str) -> Self {
        let (nodes, cables) = topology::parse(text);
        Self::new(nodes, cables)
    }

    /// [`topology::LAB`](crate::topology::LAB).
    pub fn lab() -> Self {
        Self::from_topology(crate::topology::LAB)
    }

    /// A client on this fabric. Nothing that an earlier one left in flight arrives any more.
    pub fn client(&self) -> Client {
        self.kernel().reopen();
        Client::new(self.clone())
    }

    /// Reads or changes the fabric.
    pub fn change<T>(&self, change: impl FnOnce(&mut Network) -> T) -> T {
        change(&mut self.kernel().network)
    }

    /// Has `hook` answer each try of each request from now on. [`Network::answer`] is what would
    /// have happened: leave it out to lose the request, ignore its result to lose the reply, or
    /// pass it another request. The hook must not call a method of the [`Fake`].
    pub fn hook(&self, hook: impl FnMut(&Request, &mut Network) -> Answer + Send + 'static) {
        self.kernel().hook = Box::new(hook);
    }

    /// Every try of every request since the last call, in order.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.kernel().log)
    }

    /// The simulated time since the fabric was made.
    pub fn elapsed(&self) -> Duration {
        self.change(|network| network.now())
    }

    /// Lets time pass, in which links train and the subnet manager sweeps.
    pub fn wait(&self, time: Duration) {
        self.change(|network| network.advance_to(network.now() + time));
    }

    fn kernel(&self) -> MutexGuard<'_, Kernel> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
