//! A request: its attribute, destination and timeout.

mod encode;
mod key;

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use ib_umad::Address;

use self::encode::selects_port;
use crate::requests::engine::Config;
use crate::wire::class_port_info::ClassPortInfo;
use crate::wire::field::{Attribute, Layout};
use crate::wire::header::{Class, Method};
use crate::wire::route::{Destination, Route};
use crate::wire::sa::Query;

/// A MAD request to one agent.
///
/// It owns its payload, so there is no buffer to allocate or free.
#[derive(Clone)]
#[doc(alias = "ib_rpc_t", alias = "mad_alloc", alias = "mad_free")]
pub struct Request {
    class: Class,
    version: u8,
    method: Method,
    attribute: u16,
    /// The name and length of the attribute that a good reply holds.
    layout: Option<(&'static str, usize)>,
    modifier: u32,
    destination: Destination,
    data: Bytes,
    data_offset: usize,
    component_mask: u64,
    oui: u32,
    key: Option<u64>,
    node: Option<u64>,
    any_status: bool,
    /// Whether the attribute names its port in PortSelect, and has no use for a modifier.
    selects_port: bool,
    timeout: Option<Duration>,
    retries: Option<u32>,
}

impl Request {
    /// Creates a request with no payload and modifier 0. Use this for an attribute that has no type
    /// in this crate, such as a vendor's or one of baseboard management, and send it with
    /// [`Client::request`](crate::Client::request). For SMPs, the destination determines whether
    /// the LID-routed or the directed class is used.
    #[doc(alias = "mad_rpc", alias = "madrpc", alias = "ib_vendor_call")]
    #[doc(alias = "ib_vendor_call_via", alias = "bm_call_via")]
    pub fn new(class: Class, method: Method, attribute: u16, to: impl Into<Destination>) -> Self {
        let destination = to.into();
        let class = match destination {
            _ if !class.is_smp() => class,
            Destination::Route(Route::Directed(_) | Route::Combined { .. }) => Class::SUBN_DIRECTED,
            _ => Class::SUBN,
        };
        Self {
            class,
            version: class.version(),
            method,
            attribute,
            layout: None,
            modifier: 0,
            destination,
            data: Bytes::new(),
            data_offset: class.data_range().start,
            component_mask: 0,
            oui: 0,
            key: None,
            node: None,
            any_status: false,
            selects_port: false,
            timeout: None,
            retries: None,
        }
    }

    fn typed<A: Attribute>(method: Method, to: impl Into<Destination>, modifier: u32) -> Self {
        let selects_port = const { selects_port(A::CLASS, A::FIELDS) };
        Self {
            layout: Some((A::NAME, A::LEN)),
            modifier,
            selects_port,
            version: A::VERSION,
            oui: A::OUI,
            data_offset: A::DATA_OFFSET,
            ..Self::new(A::CLASS, method, A::ID, to)
        }
    }

    /// Reads an attribute. For a port's counters, `modifier` is the port, and goes in PortSelect.
    #[doc(alias = "smp_query_via")]
    pub fn get<A: Attribute>(to: impl Into<Destination>, modifier: u32) -> Self {
        Self::typed::<A>(Method::GET, to, modifier)
    }

    /// Reads an attribute, sending `select` as the payload. Use this where fields of the attribute
    /// select what to read, as PortSelect does in performance management.
    #[doc(alias = "pma_query_via")]
    pub fn get_with<A: Attribute>(to: impl Into<Destination>, modifier: u32, select: &A) -> Self {
        Self::get::<A>(to, modifier).with_data(select.as_bytes())
    }

    /// Writes an attribute. The engine sends a Set once, since it cannot know that a repeat is
    /// harmless; see [`Client::set_checked`](crate::Client::set_checked).
    #[doc(alias = "smp_set_via")]
    pub fn set<A: Attribute>(to: impl Into<Destination>, modifier: u32, value: &A) -> Self {
        Self::typed::<A>(Method::SET, to, modifier).with_data(value.as_bytes())
    }

    /// Reads what the agent of a class supports.
    pub fn class_port_info(class: Class, to: impl Into<Destination>) -> Self {
        let layout = Some((ClassPortInfo::NAME, ClassPortInfo::LEN));
        Self { layout, ..Self::new(class, Method::GET, ClassPortInfo::ID, to) }
    }

    /// Asks the SA for the one record that matches.
    pub fn record<R: Attribute>(sa: impl Into<Destination>, query: &Query<R>) -> Self {
        let request = Self::get_with(sa, query.modifier(), query.record());
        Self { component_mask: query.mask(), ..request }
    }

    /// Asks the SA for all records that match. Read them with
    /// [`Reply::try_table`](crate::Reply::try_table).
    #[doc(alias = "sa_query", alias = "sa_call", alias = "sa_rpc_call", alias = "mad_rpc_rmpp")]
    #[doc(alias = "madrpc_rmpp")]
    pub fn table<R: Attribute>(sa: impl Into<Destination>, query: &Query<R>) -> Self {
        Self { method: Method::GET_TABLE, ..Self::record(sa, query) }
    }

    /// Asks the SA to store a record, for example to join a multicast group or to register a
    /// service. Like every Set, the request is sent only once.
    pub fn set_record<R: Attribute>(sa: impl Into<Destination>, record: &Query<R>) -> Self {
        Self::change_record(Method::SET, sa, record)
    }

    /// Asks the SA to delete a record: to leave a multicast group, or to remove a service. It is
    /// sent once.
    pub fn delete_record<R: Attribute>(sa: impl Into<Destination>, record: &Query<R>) -> Self {
        Self::change_record(Method::DELETE, sa, record)
    }

    fn change_record<R: Attribute>(
        method: Method,
        sa: impl Into<Destination>,
        record: &Query<R>,
    ) -> Self {
        // An attribute of another class would change the node that the SA runs on.
        const { assert!(matches!(R::CLASS, Class::SUBN_ADM), "not a record of the SA") };
        Self { method, ..Self::record(sa, record) }
    }

    /// Sets the method, as for a Trap or a Report of an attribute.
    pub fn with_method(self, method: Method) -> Self {
        Self { method, ..self }
    }

    /// Sets the ClassVersion.
    pub fn with_version(self, version: u8) -> Self {
        Self { version, ..self }
    }

    /// Sets the AttributeModifier.
    pub fn with_modifier(self, modifier: u32) -> Self {
        Self { modifier, ..self }
    }

    /// Sets the payload. The request fails if the payload does not fit in a MAD of its class.
    pub fn with_data(self, data: &[u8]) -> Self {
        Self { data: Bytes::copy_from_slice(data), ..self }
    }

    /// Sets the OUI of a vendor class that has one.
    pub fn with_oui(self, oui: u32) -> Self {
        Self { oui, ..self }
    }

    /// Sends this key instead of the one in the [`Config`]. Depending on the class, it is an M_Key,
    /// an SM_Key, a B_Key, a CC_Key or a vendor's key; the other classes have no key.
    ///
    /// A vendor's key goes in the first eight bytes of the payload, and the request fails if those
    /// bytes are not zero. Give the attribute a `data_offset` to leave room for the key.
    pub fn with_key(self, key: u64) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Waits this long for each try, instead of [`Config::timeout`].
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Sets how many times a lost request is repeated, instead of [`Config::retries`]. A Set is
    /// still sent only once.
    pub fn with_retries(self, retries: u32) -> Self {
        Self { retries: Some(retries), ..self }
    }

    /// Returns a reply with an error status instead of failing. The payload of such a reply is not
    /// meaningful. BUSY and redirects are still handled first.
    pub fn with_any_status(self) -> Self {
        Self { any_status: true, ..self }
    }

    /// Identifies the destination node by any number that is unique to it, such as its GUID. The
    /// engine then applies its per-node limits across all routes to that node. Without this, each
    /// route counts as a separate node.
    pub fn at_node(self, node: u64) -> Self {
        Self { node: Some(node), ..self }
    }

    /// The management class.
    pub fn class(&self) -> Class {
        self.class
    }

    /// The method.
    pub fn method(&self) -> Method {
        self.method
    }

    /// The AttributeID.
    pub fn attribute_id(&self) -> u16 {
        self.attribute
    }

    /// The AttributeModifier.
    pub fn modifier(&self) -> u32 {
        self.modifier
    }

    /// The destination.
    pub fn destination(&self) -> &Destination {
        &self.destination
    }

    pub(crate) fn attribute_name(&self) -> Option<&'static str> {
        self.layout.map(|(name, _)| name)
    }

    pub(crate) fn layout(&self) -> Option<(&'static str, usize)> {
        self.layout
    }

    /// The timeout within its limits, so that no sum of them overflows.
    pub(crate) fn try_timeout(&self, config: &Config) -> Duration {
        let timeout = self.timeout.unwrap_or(config.timeout);
        timeout.clamp(Duration::from_millis(1), Duration::from_secs(24 * 3600))
    }

    pub(crate) fn tries(&self, config: &Config) -> u32 {
        self.retries.map_or(config.tries(), crate::requests::engine::tries)
    }

    pub(crate) fn data_offset(&self) -> usize {
        self.data_offset
    }

    pub(crate) fn takes_any_status(&self) -> bool {
        self.any_status
    }

    pub(crate) fn node(&self) -> Option<u64> {
        self.node
    }

    pub(crate) fn redirect(&mut self, to: Address) {
        self.destination = Destination::Address(to);
    }
}

/// Leaves out the key and the payload, which may hold one.
impl fmt::Debug for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("class", &self.class)
            .field("method", &self.method)
            .field("attribute", &self.attribute)
            .field("modifier", &self.modifier)
            .field("destination", &self.destination)
            .finish_non_exhaustive()
    }
}
