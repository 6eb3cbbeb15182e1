//! A simulated fabric that runs in this process on a simulated clock, for testing a tool without
//! hardware. Links train and a subnet manager sweeps. A hook can delay, drop or alter answers, or
//! answer for a class of your own. The simulation follows this project's reading of the
//! specification, not any particular firmware.
//!
//! It is meant for tests, so it panics if given a node or port that does not exist.
//!
//! ```
//! use ib_mad::Lid;
//! use ib_mad::smp::NodeInfo;
//! use ib_mad::fake::{Answer, Cable, Fake, Node, Speed};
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
//! | Class | Answers |
//! |---|---|
//! | SMP | Get and Set of PortInfo and Mellanox ExtendedPortInfo; Get of NodeInfo, NodeDescription, SwitchInfo, GUIDInfo, P_Keys, SL-to-VL tables, both forwarding tables and SMInfo |
//! | PerfMgt | ClassPortInfo; Get and Set of PortCounters and PortCountersExtended |
//! | SA | ClassPortInfo; Get and GetTable of NodeRecord, PathRecord and SMInfoRecord; Set of InformInfo |
//!
//! A round trip takes 172 µs. A node serves one SMP at a time, in 150 µs, and drops an SMP if four
//! others are already there: see [`Traffic::overruns`].

mod manager;
mod network;
mod node;
mod packet;
mod planes;
mod pma;
mod port_info;
mod routing;
mod sa;
mod smp;
#[cfg(feature = "tokio")]
mod tokio;
mod transport;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use ib_umad::Lid;

pub use self::network::Network;
#[doc(hidden)]
pub use self::node::Modes;
pub use self::node::{Cable, End, Node, Port};
pub use self::packet::{Answer, Request};
pub use self::pma::Counter;
use self::transport::Kernel;
pub use self::transport::Traffic;
use crate::requests::client::Client;
use crate::requests::serve::Response;
use crate::wire::header::Method;
pub use crate::wire::link::Speed;
use crate::wire::notice::Notice;

/// A fake fabric, and a [`Transport`](crate::Transport) into it that repeats and expires requests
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

    /// A client on this fabric. Packets that an earlier client left in flight are discarded.
    pub fn client(&self) -> Client {
        Client::new(self.reopened())
    }

    /// The same fabric as a transport that starts afresh, with nothing in flight and no
    /// [`traffic`](Self::traffic).
    pub fn reopened(&self) -> Self {
        self.kernel().reopen();
        self.clone()
    }

    /// Reads or changes the fabric.
    pub fn change<T>(&self, change: impl FnOnce(&mut Network) -> T) -> T {
        change(&mut self.kernel().network)
    }

    /// Installs `hook` to answer every try of every request from now on.
    ///
    /// Call [`Network::answer`] for the normal behaviour. Skip that call to lose the request,
    /// ignore its result to lose the reply, or pass it an altered request. The hook must not call a
    /// method of the [`Fake`].
    pub fn hook(&self, hook: impl FnMut(&Request, &mut Network) -> Answer + Send + 'static) {
        self.kernel().hook = Box::new(hook);
    }

    /// Every try of every request since the last call, in order.
    pub fn take_requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.kernel().log)
    }

    /// Every try of every request that has not been [taken](Self::take_requests), from this index on.
    #[doc(hidden)]
    pub fn requests_from(&self, index: usize) -> Vec<Request> {
        self.kernel().log.get(index..).unwrap_or_default().into()
    }

    /// Traffic statistics since the last client was created.
    pub fn traffic(&self) -> Traffic {
        self.kernel().traffic
    }

    /// Delivers a request from the port with this LID, if a listener has registered for it.
    pub fn deliver(&self, from: Lid, request: &crate::requests::request::Request) {
        self.kernel().deliver(from, request);
    }

    /// Makes the SA report a notice, if there is a subscription to its trap.
    pub fn report(&self, notice: &Notice) {
        if let Some(sa) = self.change(|network| sa::reporter(network, notice)) {
            self.deliver(
                sa,
                &crate::requests::request::Request::set(sa, 0, notice).with_method(Method::REPORT),
            );
        }
    }

    /// Every response that a listener has sent since the last call, in order.
    pub fn take_responses(&self) -> Vec<Response> {
        std::mem::take(&mut self.kernel().responses)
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

impl std::fmt::Debug for Fake {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Fake").finish_non_exhaustive()
    }
}
