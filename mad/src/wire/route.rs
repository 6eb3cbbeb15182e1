//! The ways to address a node: by LID, by directed route, or by a combination of the two.

use std::fmt;
use std::str::FromStr;

use ib_umad::{Address, Lid, ParseError, parse_number};

/// A directed route: the port by which an SMP leaves each node. It works before LIDs are assigned.
///
/// As text it starts with a 0 that stands for the sender: `0` is the local node, and `0,1,7`
/// leaves by local port 1, then by port 7 of the switch found there.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "ib_dr_path_t", alias = "str2drpath", alias = "drpath2str")]
pub struct DirectedPath {
    hops: u8,
    ports: [u8; Self::MAX_HOPS],
}

impl DirectedPath {
    /// The most hops that an SMP has room for.
    pub const MAX_HOPS: usize = 63;

    /// The path to the local node.
    pub const LOCAL: Self = Self { hops: 0, ports: [0; Self::MAX_HOPS] };

    /// The path through these ports, unless they are more than [`MAX_HOPS`](Self::MAX_HOPS).
    pub fn new(ports: &[u8]) -> Option<Self> {
        let mut path = Self::LOCAL;
        path.ports.get_mut(..ports.len())?.copy_from_slice(ports);
        path.hops = ports.len() as u8;
        Some(path)
    }

    /// The port of each hop.
    #[doc(alias = "portid2portnum")]
    pub fn ports(&self) -> &[u8] {
        &self.ports[..self.hops.into()]
    }

    /// The number of hops.
    pub fn hops(&self) -> usize {
        self.hops.into()
    }

    /// The path extended by one hop through `port`, or `None` if that would be too long.
    pub fn through(mut self, port: u8) -> Option<Self> {
        *self.ports.get_mut(usize::from(self.hops))? = port;
        self.hops += 1;
        Some(self)
    }

    /// The path without its last hop, if it has one.
    pub fn parent(self) -> Option<Self> {
        Self::new(self.ports().split_last()?.1)
    }
}

impl Default for DirectedPath {
    fn default() -> Self {
        Self::LOCAL
    }
}

impl fmt::Display for DirectedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("0")?;
        self.ports().iter().try_for_each(|port| write!(f, ",{port}"))
    }
}

impl fmt::Debug for DirectedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Why a text is not a [`DirectedPath`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParsePathError {
    /// The first entry is not 0. The C tools ignore the first entry, and so would reach the wrong
    /// node.
    #[error("a directed route starts with 0, the local node, as in 0,1,7")]
    Start,
    /// An entry is not a number from 1 to 254.
    #[error("hop {hop} of the directed route is {text:?}, not a port number from 1 to 254")]
    #[non_exhaustive]
    Port {
        /// Which entry, counting the leading 0 as hop 0.
        hop: usize,
        /// The text of that entry.
        text: String,
    },
    /// There are too many entries.
    #[error("a directed route has at most {} hops", DirectedPath::MAX_HOPS)]
    TooLong,
}

impl FromStr for DirectedPath {
    type Err = ParsePathError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut entries = text.split(',').map(str::trim);
        if entries.next() != Some("0") {
            return Err(ParsePathError::Start);
        }
        entries.try_fold(Self::LOCAL, |path, entry| match parse_number(entry) {
            Ok(port @ 1..=254) => path.through(port).ok_or(ParsePathError::TooLong),
            _ => Err(ParsePathError::Port { hop: path.hops() + 1, text: entry.to_owned() }),
        })
    }
}

/// How an SMP is routed. It displays as in the headings that the C tools print.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "ib_portid_t", alias = "portid2str")]
pub enum Route {
    /// Through the forwarding tables.
    Lid(Lid),
    /// Port by port from the sender.
    Directed(DirectedPath),
    /// Through the forwarding tables to a switch, and port by port from there.
    Combined {
        /// The sender's own LID, to which the reply returns.
        source: Lid,
        /// Where the directed part begins.
        lid: Lid,
        /// The directed part.
        path: DirectedPath,
    },
}

impl Route {
    /// The route to the local node.
    pub const LOCAL: Self = Self::Directed(DirectedPath::LOCAL);

    /// The route one hop further, out of `port`, unless it would be too long. `source` is the
    /// sender's LID, which a LID route needs to become a combined one.
    pub fn through(self, port: u8, source: Lid) -> Option<Self> {
        Some(match self {
            Self::Directed(path) => Self::Directed(path.through(port)?),
            Self::Lid(lid) => Self::Combined { source, lid, path: DirectedPath::new(&[port])? },
            Self::Combined { source, lid, path } => {
                Self::Combined { source, lid, path: path.through(port)? }
            }
        })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let any = Lid::PERMISSIVE;
        match self {
            Self::Lid(lid) => write!(f, "Lid {lid}"),
            Self::Combined { lid, path, .. } if path.hops() == 0 => write!(f, "Lid {lid}"),
            Self::Directed(path) => write!(f, "DR path slid {any}; dlid {any}; {path}"),
            Self::Combined { source, lid, path } => {
                write!(f, "Lid {lid} DR path slid {source}; dlid {any}; {path}")
            }
        }
    }
}

impl From<Lid> for Route {
    fn from(lid: Lid) -> Self {
        Self::Lid(lid)
    }
}

impl From<DirectedPath> for Route {
    fn from(path: DirectedPath) -> Self {
        Self::Directed(path)
    }
}

/// Where a request goes. A [`Lid`], [`DirectedPath`], [`Route`] or [`Address`] converts into it.
///
/// Only SMPs can follow a directed path. Other classes take a bare LID to mean QP1 and SL 0.
///
/// # As text
///
/// A destination can be parsed from the text that it displays as, and from two short forms:
///
/// | Route | Prints as | Short form |
/// |---|---|---|
/// | By LID | `LID 5` | `5` |
/// | Directed | `directed route 0,1,7` | `0,1,7` |
/// | Combined | `LID 6 and directed route 0,12 from LID 1` | |
///
/// The last LID of a combined route is the sender's, to which the reply returns. LIDs are parsed by
/// [`parse_unicast_lid`], and directed routes as a [`DirectedPath`]. A lone `0` is refused, because
/// an unconfigured port reports LID 0; write `directed route 0` for the local node. A full address
/// displays only its LID or GID, so its other fields are lost in text. To reach a GUID, use
/// [`Client::path_to`](crate::Client::path_to).
///
/// ```
/// use ib_mad::{Destination, Lid};
///
/// assert_eq!("0x1f".parse(), Ok(Destination::from(Lid(31))));
/// assert_eq!("0,1,7".parse::<Destination>()?.to_string(), "directed route 0,1,7");
/// # Ok::<(), ib_mad::ParseDestinationError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "ib_portid_set", alias = "ib_resolve_portid_str")]
#[doc(alias = "ib_resolve_portid_str_via")]
pub enum Destination {
    /// A route.
    Route(Route),
    /// A full address, with SL, queue pair and perhaps a GRH.
    Address(Address),
}

impl<R: Into<Route>> From<R> for Destination {
    fn from(route: R) -> Self {
        Self::Route(route.into())
    }
}

impl From<Address> for Destination {
    fn from(address: Address) -> Self {
        Self::Address(address)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Route(Route::Directed(path)) => write!(f, "directed route {path}"),
            Self::Route(Route::Combined { source, lid, path }) => {
                write!(f, "LID {lid} and directed route {path} from LID {source}")
            }
            Self::Address(Address { lid: Lid(0), grh: Some(grh), .. }) => {
                write!(f, "GID {}", grh.gid)
            }
            Self::Route(Route::Lid(lid)) | Self::Address(Address { lid, .. }) => {
                write!(f, "LID {lid}")
            }
        }
    }
}

/// Why a text is not a [`Destination`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseDestinationError {
    /// The LID is not a 16-bit number.
    #[error(transparent)]
    Number(#[from] ParseError),
    /// The number is 0, a multicast LID or the permissive LID.
    #[error("{0} is not a unicast LID (1 to 0xbfff)")]
    NotUnicast(String),
    /// The directed route is wrong.
    #[error(transparent)]
    Path(#[from] ParsePathError),
    /// A combined route lacks the sender's LID, to which the reply must return.
    #[error(
        "a combined route ends with the sender's LID, as in \"LID 6 and directed route 0,12 from LID 1\""
    )]
    NoSource,
    /// The text has none of the forms.
    #[error("{0:?} is neither a LID, such as 5, nor a directed route, such as 0,1,7")]
    Unknown(String),
}

/// Parses the LID of one port: from 1 to 0xbfff, in decimal or `0x` hex, with no leading zero.
pub fn parse_unicast_lid(text: &str) -> Result<Lid, ParseDestinationError> {
    match text.parse::<Lid>()? {
        lid if lid.is_unicast() => Ok(lid),
        _ => Err(ParseDestinationError::NotUnicast(text.into())),
    }
}

impl FromStr for Destination {
    type Err = ParseDestinationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let route = if let Some(path) = text.strip_prefix("directed route ") {
            Route::Directed(path.parse()?)
        } else if let Some(rest) = text.strip_prefix("LID ") {
            match rest.split_once(" and directed route ") {
                None => Route::Lid(parse_unicast_lid(rest)?),
                Some((lid, rest)) => {
                    let (path, source) =
                        rest.split_once(" from LID ").ok_or(ParseDestinationError::NoSource)?;
                    let (lid, path) = (parse_unicast_lid(lid)?, path.parse()?);
                    Route::Combined { source: parse_unicast_lid(source)?, lid, path }
                }
            }
        } else if !text.starts_with(|first: char| first.is_ascii_digit()) {
            return Err(ParseDestinationError::Unknown(text.into()));
        } else if text.contains(',') {
            Route::Directed(text.parse()?)
        } else {
            Route::Lid(parse_unicast_lid(text)?)
        };
        Ok(route.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn destinations_parse_from_each_form() {
        let path = DirectedPath::new(&[1, 7]).unwrap();
        for (text, route) in [
            ("5", Route::Lid(Lid(5))),
            ("LID 0xbfff", Route::Lid(Lid(0xbfff))),
            ("0,1,7", Route::Directed(path)),
            ("directed route 0", Route::LOCAL),
            (
                "LID 6 and directed route 0,1,7 from LID 2",
                Route::Combined { source: Lid(2), lid: Lid(6), path },
            ),
        ] {
            assert_eq!(text.parse(), Ok(Destination::Route(route)), "{text}");
        }
    }

    #[test]
    fn a_bad_destination_is_refused_with_its_cause() {
        for (text, cause) in [
            ("", "neither a LID"),
            ("leaf1", "neither a LID"),
            ("GID fe80::1", "neither a LID"),
            ("-5", "neither a LID"),
            ("0", "0 is not a unicast LID"),
            ("LID 0xc000", "0xc000 is not a unicast LID"),
            ("65541", "out of range"),
            ("010", "leading zero"),
            ("5 ", "not a whole number"),
            ("LID ", "a number is missing"),
            ("1,7", "starts with 0"),
            ("directed route 0,1,263", "hop 2"),
            ("LID 6 and directed route 0,1", "the sender's LID"),
            ("LID 6 and directed route 0,1 from LID 0", "0 is not a unicast LID"),
        ] {
            let error = text.parse::<Destination>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    /// The numbers in a text, read without the parser.
    fn numbers(text: &str) -> Vec<u64> {
        let words = text.split([' ', ',']);
        Vec::from_iter(words.filter_map(|word| match word.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16).ok(),
            None => word.parse().ok(),
        }))
    }

    #[test]
    fn any_route_reads_back_and_no_typing_error_loses_a_number() {
        let (mut random, mut refused) = (fastrand::Rng::with_seed(27), 0);
        for _ in 0..5000 {
            let hops = [random.usize(..4), random.usize(..=DirectedPath::MAX_HOPS)];
            let ports = Vec::from_iter((0..hops[random.usize(..2)]).map(|_| random.u8(1..=254)));
            let path = DirectedPath::new(&ports).unwrap();
            let [source, lid] = [(); 2].map(|()| Lid(random.u16(1..=0xbfff)));
            let routes = [lid.into(), path.into(), Route::Combined { source, lid, path }];
            let destination = Destination::Route(routes[random.usize(..3)]);
            let mut text = destination.to_string();
            assert_eq!(text.parse(), Ok(destination), "{text}");

            let at = random.usize(..text.len());
            let typed = random.choice(["", "0", "9", ",", " ", "x", "-", "+", "é"]).unwrap();
            text.replace_range(at..at + random.usize(..2), typed);
            match text.parse::<Destination>() {
                Ok(read) => assert_eq!(numbers(&read.to_string()), numbers(&text), "{text}"),
                Err(_) => refused += 1,
            }
        }
        assert!((2000..4500).contains(&refused), "{refused}");
    }

    #[test]
    fn paths_parse_strictly() {
        assert_eq!("0".parse(), Ok(DirectedPath::LOCAL));
        assert_eq!("0,1,254".parse::<DirectedPath>().unwrap().ports(), [1, 254]);
        for text in ["", "1,2", "00,1"] {
            assert_eq!(text.parse::<DirectedPath>(), Err(ParsePathError::Start), "{text}");
        }
        for text in ["0,263", "0,255", "0,0", "0,", "0,,1", "0,010", "0,-1", "0,1x"] {
            let error = text.parse::<DirectedPath>().unwrap_err();
            assert!(matches!(error, ParsePathError::Port { hop: 1, .. }), "{text}");
        }
        let longest = format!("0{}", ",1".repeat(63));
        assert_eq!(longest.parse::<DirectedPath>().unwrap().to_string(), longest);
        assert_eq!(format!("{longest},1").parse::<DirectedPath>(), Err(ParsePathError::TooLong));
    }

    #[test]
    fn a_shortened_path_equals_one_built_that_way() {
        assert_eq!(DirectedPath::new(&[1, 7]).unwrap().parent(), DirectedPath::new(&[1]));
        assert_eq!(DirectedPath::LOCAL.parent(), None);
    }

    #[test]
    fn routes_print_as_in_the_c_tools() {
        let combined = Route::Lid(Lid(6)).through(12, Lid(1)).unwrap();
        assert_eq!(combined.to_string(), "Lid 6 DR path slid 1; dlid 65535; 0,12");
        assert_eq!(Route::LOCAL.to_string(), "DR path slid 65535; dlid 65535; 0");
    }
}
