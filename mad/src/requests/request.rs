//! A request, and how it becomes a MAD.

use std::fmt;
use std::time::Duration;

use bytes::Bytes;
use ib_umad::{Address, Guid, Lid};

use crate::field::{self, Field};
use crate::header::{MAD_LEN, MadHeader, SaHeader, Smp, VendorHeader};
use crate::wire::pma::PortCounters;
use crate::wire::sa::Query;
use crate::{
    Attribute, Cause, Class, ClassPortInfo, Config, Destination, DirectedPath, Layout, Method,
    Route,
};

const PORT_SELECT: &Field = PortCounters::field("port_select").unwrap();

/// PortSamplesControl has a PortSelect too, but its modifier chooses the sampling mechanism.
const fn selects_port(class: Class, fields: &'static [Field]) -> bool {
    matches!(class, Class::PERF)
        && matches!(fields.first(), Some(first) if first.offset() == PORT_SELECT.offset())
        && field::find(fields, "port_select").is_some()
}

/// One question for one agent.
#[derive(Clone)]
#[doc(alias = "ib_rpc_t")]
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
    /// A request with no payload and modifier 0, for an attribute that has no type here.
    /// For SMPs the destination decides between the LID-routed and the directed class.
    #[doc(alias = "mad_rpc")]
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

    /// Reads an attribute whose own fields say what is wanted, as PerfMgt's PortSelect does.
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

    /// Asks the SA for all records that match; [`Reply::table`](crate::Reply::table) reads them.
    #[doc(alias = "sa_query")]
    pub fn table<R: Attribute>(sa: impl Into<Destination>, query: &Query<R>) -> Self {
        Self { method: Method::GET_TABLE, ..Self::record(sa, query) }
    }

    /// Asks the SA to take a record: to join a multicast group, or to register a service. It is sent
    /// once, as every Set is.
    pub fn set_record<R: Attribute>(sa: impl Into<Destination>, record: &Query<R>) -> Self {
        Self { method: Method::SET, ..Self::record(sa, record) }
    }

    /// Asks the SA to delete a record: to leave a multicast group, or to remove a service. It is
    /// sent once.
    pub fn delete_record<R: Attribute>(sa: impl Into<Destination>, record: &Query<R>) -> Self {
        Self { method: Method::DELETE, ..Self::record(sa, record) }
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

    /// Sets the payload. One that does not fit the class's MAD fails the request.
    pub fn with_data(self, data: &[u8]) -> Self {
        Self { data: Bytes::copy_from_slice(data), ..self }
    }

    /// Sets the OUI of a vendor class that has one.
    pub fn with_oui(self, oui: u32) -> Self {
        Self { oui, ..self }
    }

    /// Sends the key of its class, instead of any in the [`Config`]: an M_Key, an SM_Key, a
    /// B_Key, a CC_Key, or a vendor's key. That goes in the first eight bytes of the vendor's
    /// payload, and the request fails if they hold anything else: give the attribute a
    /// `data_offset`. The other classes have no key.
    pub fn with_key(self, key: u64) -> Self {
        Self { key: Some(key), ..self }
    }

    /// Waits this long for each try, instead of [`Config::timeout`].
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Is sent again this often when lost, instead of [`Config::retries`] times. A Set still goes
    /// once.
    pub fn with_retries(self, retries: u32) -> Self {
        Self { retries: Some(retries), ..self }
    }

    /// Takes a reply with a bad status as the result, instead of failing. Its payload may then be
    /// anything. BUSY and redirects are still handled first.
    pub fn with_any_status(self) -> Self {
        Self { any_status: true, ..self }
    }

    /// Names the node, with any number that is unique to it, such as its GUID. The engine then
    /// spares it even if it is asked by several routes; otherwise each route counts as a node.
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

    /// Where it goes.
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
        self.retries.map_or(config.tries(), crate::engine::tries)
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

    /// The address that the kernel needs.
    pub(crate) fn address(&self, config: &Config) -> Result<Address, Cause> {
        let address = match (self.destination, self.class.is_smp()) {
            (Destination::Route(Route::Directed(_)), true) => {
                return Ok(Address::smi(Lid::PERMISSIVE));
            }
            (Destination::Route(Route::Lid(lid) | Route::Combined { lid, .. }), true)
            | (Destination::Address(Address { lid, .. }), true) => return Ok(Address::smi(lid)),
            (Destination::Route(Route::Lid(lid)), false) => Address::gsi(lid, 0),
            (Destination::Address(address), false) => address,
            (Destination::Route(_), false) => {
                return Err(Cause::Invalid("only SMPs can follow a directed route"));
            }
        };
        Ok(match address.pkey_index {
            0 => Address { pkey_index: config.pkey_index, ..address },
            _ => address,
        })
    }

    /// What the key files may have to do with its getting no answer.
    pub(crate) fn key_hint(&self, config: &Config, local: Guid) -> Option<&'static str> {
        let is_keyed = self.key.is_none() && config.keys.covers(self.class);
        is_keyed.then(|| match config.keys.find(self.class, local, &self.destination) {
            Some(_) => "if the fabric has changed, the key files may be out of date",
            None => "the key files do not tell this port's key",
        })
    }

    /// The key that it carries unless it has its own, when it leaves by the port `local`.
    fn usual_key(&self, config: &Config, local: Guid) -> u64 {
        config.keys.find(self.class, local, &self.destination).unwrap_or_else(|| match self.class {
            class if class.is_smp() && config.m_key != 0 => config.m_key,
            class if class.is_smp() => config.keys.common_m_key().unwrap_or(0),
            Class::SUBN_ADM => config.sm_key,
            _ => 0,
        })
    }

    /// Its bytes, when it needs no key by directed route.
    #[cfg(any(test, feature = "fake"))]
    pub(crate) fn encode(&self, tid: u32, config: &Config) -> Result<[u8; MAD_LEN], Cause> {
        self.encode_from(Guid(0), tid, config)
    }

    /// Its bytes, when it leaves by the port `local`.
    #[doc(alias = "mad_encode")]
    pub(crate) fn encode_from(
        &self,
        local: Guid,
        tid: u32,
        config: &Config,
    ) -> Result<[u8; MAD_LEN], Cause> {
        let mut header = MadHeader::default();
        header.set_base_version(1);
        header.set_class(self.class);
        header.set_class_version(self.version);
        header.set_method(self.method);
        header.set_transaction_id(tid.into());
        header.set_attribute_id(self.attribute);
        header.set_attribute_modifier(if self.selects_port { 0 } else { self.modifier });

        let mut mad = match self.class {
            class if class.is_smp() => self.smp(header).into(),
            Class::SUBN_ADM => {
                let mut sa = SaHeader::default();
                sa.set_header(header);
                sa.set_component_mask(self.component_mask);
                padded(&sa)
            }
            class if class.has_oui() => {
                let mut vendor = VendorHeader::default();
                vendor.set_header(header);
                vendor.set_oui(self.oui);
                padded(&vendor)
            }
            _ => padded(&header),
        };
        mad[self.data_offset..self.class.data_range().end]
            .get_mut(..self.data.len())
            .ok_or(Cause::Invalid("the payload does not fit in one MAD"))?
            .copy_from_slice(&self.data);
        if self.selects_port && self.modifier != 0 {
            let data = &mut mad[self.class.data_range()];
            let port = u8::try_from(self.modifier).map_err(|_| Cause::Invalid("no such port"))?;
            if ![0, port.into()].contains(&PORT_SELECT.number(data)) {
                return Err(Cause::Invalid("the modifier and PortSelect name different ports"));
            }
            PORT_SELECT.set_number(data, port.into());
        }
        match self.key {
            Some(key) => put_key(self.class, key, &mut mad)?,
            // A vendor's payload that fills the key's place has brought its own.
            None => put_key(self.class, self.usual_key(config, local), &mut mad).unwrap_or(()),
        }
        Ok(mad)
    }

    fn smp(&self, mut header: MadHeader) -> Smp {
        let mut smp = Smp::default();
        let directed = match self.destination {
            Destination::Route(Route::Directed(path)) => Some((Lid::PERMISSIVE, path)),
            Destination::Route(Route::Combined { source, path, .. }) => Some((source, path)),
            _ => None,
        };
        if let Some((source, path)) = directed {
            let mut ports = [0; DirectedPath::MAX_HOPS + 1];
            ports[1..=path.hops()].copy_from_slice(path.ports());
            header.set_hop_count(path.hops() as u8);
            smp.set_initial_path(ports);
            smp.set_dr_slid(source);
            smp.set_dr_dlid(Lid::PERMISSIVE);
        }
        smp.set_header(header);
        smp
    }
}

fn put_key(class: Class, key: u64, mad: &mut [u8; MAD_LEN]) -> Result<(), Cause> {
    if let Some(range) = class.key_range().filter(|_| key != 0) {
        let place = &mut mad[range];
        if place.iter().any(|&byte| byte != 0) {
            return Err(Cause::Invalid("the key would overwrite the payload"));
        }
        place.copy_from_slice(&key.to_be_bytes());
    }
    Ok(())
}

fn padded<H: Layout>(header: &H) -> [u8; MAD_LEN] {
    let mut mad = [0; MAD_LEN];
    mad[..H::LEN].copy_from_slice(header.as_bytes());
    mad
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::sa::PathRecord;
    use crate::wire::smp::PortInfo;

    fn config() -> Config {
        Config { m_key: 0x1122, sm_key: 0x3344, pkey_index: 5, ..Config::default() }
    }

    #[test]
    fn a_combined_route_is_laid_out_as_the_specification_says() {
        let route = Route::Lid(Lid(6)).through(12, Lid(0x102)).unwrap();
        let request = Request::get::<PortInfo>(route, 7);
        let mad = request.encode(0xa1b2_c3d4, &config()).unwrap();
        #[rustfmt::skip]
        assert_eq!(mad[..36], [
            1, 0x81, 1, 1,  0, 0, 0, 1,  0, 0, 0, 0,  0xa1, 0xb2, 0xc3, 0xd4,
            0, 0x15, 0, 0,  0, 0, 0, 7,  0, 0, 0, 0,  0, 0, 0x11, 0x22,  1, 2, 0xff, 0xff,
        ]);
        assert_eq!(mad[128..131], [0, 12, 0]);
        assert_eq!(request.address(&config()), Ok(Address::smi(Lid(6))));
    }

    #[test]
    fn an_sa_query_carries_its_key_mask_and_partition() {
        let request = Request::table(Lid(1), Query::<PathRecord>::new().set_dlid(Lid(0x0203)));
        let mad = request.encode(1, &config()).unwrap();
        assert_eq!(mad[..4], [1, 3, 2, 0x12]);
        assert_eq!(
            mad[36..56],
            [0, 0, 0, 0, 0, 0, 0x33, 0x44, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x10]
        );
        assert_eq!(mad[96..98], [2, 3]);
        assert_eq!(request.address(&config()).unwrap().pkey_index, 5);
    }

    #[test]
    fn the_modifier_of_counters_is_their_port() {
        let encode = |request: Request| request.encode(1, &config());
        let mad = encode(Request::get::<PortCounters>(Lid(1), 3)).unwrap();
        assert_eq!((&mad[20..24], &mad[64..66]), (&[0; 4][..], &[0, 3][..]));
        let mut other = PortCounters::default();
        other.set_port_select(4);
        assert_eq!(encode(Request::get_with(Lid(1), 0, &other)).unwrap()[65], 4);
        assert!(encode(Request::set(Lid(1), 3, &other)).is_err());
        assert!(encode(Request::get::<PortCounters>(Lid(1), 259)).is_err());
        let samples =
            encode(Request::get::<crate::wire::pma::PortSamplesControl>(Lid(1), 3)).unwrap();
        assert_eq!((samples[23], samples[65]), (3, 0));
    }

    #[test]
    fn a_key_is_sent_or_the_request_fails() {
        let request =
            |class| Request::new(Class(class), Method::GET, 0x11, Lid(1)).with_key(0x0102);
        for (class, end) in [(0x01, 32), (0x03, 44), (0x05, 32), (0x0a, 32), (0x21, 32), (0x32, 48)]
        {
            assert_eq!(request(class).encode(1, &config()).unwrap()[end - 3..end], [0, 1, 2]);
        }
        assert!(request(0x0a).with_data(&[7]).encode(1, &config()).is_err());
    }

    #[test]
    fn what_cannot_be_sent_is_an_error() {
        let long = Request::get::<PortInfo>(Lid(1), 0).with_data(&[0; 65]);
        assert!(matches!(long.encode(1, &config()), Err(Cause::Invalid(_))));
        let directed = Request::class_port_info(Class::PERF, Route::LOCAL);
        assert!(matches!(directed.address(&config()), Err(Cause::Invalid(_))));
    }
}
