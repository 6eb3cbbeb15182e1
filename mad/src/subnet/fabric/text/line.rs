//! The kinds of line, each read on its own.

use ib_umad::{Guid, Lid};

use crate::wire::link::{Speed, Width};
use crate::wire::smp::NodeType;

const BAD_NODE: &str = "a node needs a port count up to 255 and a \"name\"";
const BAD_PORT: &str = "a cable needs the form [PORT] \"name\"[PORT], with ports from 1 to 255";
const BAD_ROW: &str = "a row of ibnetdiscover --ports is cut short or garbled";
const BAD_VALUE: &str = "the value is not a hex number of the right size";
const DIFF: &str = "this is the output of --diff, which has only a part of the fabric";
const LIST: &str = "this is a list of nodes; save ibnetdiscover's output without options";
const INCLUDE: &str = "ibsim's include is not followed; join the files";

pub(super) enum Line<'a> {
    Setting(Setting),
    Node(NodeLine<'a>),
    Port(PortLine<'a>),
    Row(Row<'a>),
    Other,
}

/// A line such as `devid=0x1003`, which belongs to the next node.
pub(super) enum Setting {
    Vendor(u32),
    Device(u16),
    SystemImage(Guid),
    Guid(Guid),
}

/// `Switch 36 "ID" # COMMENT`
pub(super) struct NodeLine<'a> {
    pub(super) node_type: Option<NodeType>,
    pub(super) num_ports: u8,
    pub(super) id: &'a str,
    pub(super) comment: Comment<'a>,
}

/// `[1](GUID) "ID"[7](GUID) # COMMENT`
pub(super) struct PortLine<'a> {
    pub(super) near: Socket,
    pub(super) peer: &'a str,
    pub(super) far: Socket,
    pub(super) comment: Comment<'a>,
}

/// `SW LID PORT GUID 4x EDR - CA LID PORT GUID ( 'NAME' - 'NAME' )`, or its first half.
pub(super) struct Row<'a> {
    pub(super) near: RowEnd<'a>,
    pub(super) far: Option<RowEnd<'a>>,
    pub(super) rate: Rate,
}

pub(super) struct RowEnd<'a> {
    pub(super) node_type: Option<NodeType>,
    pub(super) port: u8,
    pub(super) guid: Guid,
    pub(super) name: Option<&'a str>,
}

#[derive(Clone, Copy)]
pub(super) struct Socket {
    pub(super) port: u8,
    pub(super) guid: Option<Guid>,
    /// Whether the parentheses hold a label instead of a GUID.
    pub(super) has_label: bool,
}

pub(super) type Rate = (Option<Width>, Option<Speed>);

/// The text after a `#`. It has at most one description, which may itself contain quotes.
#[derive(Clone, Copy)]
pub(super) struct Comment<'a>(pub(super) &'a str);

impl<'a> Comment<'a> {
    fn of(rest: &'a str) -> Self {
        Self(rest.split_once('#').map_or("", |(_, text)| text.trim()))
    }

    /// What is before, in and after the quotes.
    fn parts(self) -> (&'a str, Option<&'a str>, &'a str) {
        let quoted = || {
            let (before, rest) = self.0.split_once('"')?;
            let (description, after) = rest.rsplit_once('"')?;
            Some((before, Some(description), after))
        };
        quoted().unwrap_or((self.0, None, self.0))
    }

    pub(super) fn quoted(self) -> Option<&'a str> {
        self.parts().1
    }

    /// A node's own description, which early versions did not quote.
    pub(super) fn description(self) -> Option<&'a str> {
        let bare = self.0.split(" port 0 lid ").next().unwrap_or_default();
        let bare = bare.trim_end_matches(" base").trim_end_matches(" enhanced");
        self.quoted().or(Some(bare).filter(|bare| !bare.is_empty()))
    }

    pub(super) fn lid_before(self) -> Option<Lid> {
        lid(self.parts().0)
    }

    pub(super) fn lmc_before(self) -> Option<u8> {
        lmc(self.parts().0)
    }

    pub(super) fn lid_after(self) -> Option<Lid> {
        lid(self.parts().2)
    }

    /// The `4xHDR` after the description.
    pub(super) fn rate(self) -> Rate {
        let rate = |word: &str| {
            let (lanes, speed) = word.split_at_checked(word.find(['x', 'X'])? + 1)?;
            Some((width(lanes), Speed::from_name(speed))).filter(|&rate| rate != (None, None))
        };
        let mut words = self.parts().2.split_whitespace();
        words.find_map(rate).unwrap_or_default()
    }
}

fn lid(text: &str) -> Option<Lid> {
    let mut words = text.split_whitespace();
    words.find(|word| word.eq_ignore_ascii_case("lid"))?;
    words.next()?.parse().ok().filter(|lid: &Lid| lid.is_unicast())
}

/// The number after the last `lmc`.
pub(crate) fn lmc(text: &str) -> Option<u8> {
    text.rsplit_once("lmc ")?.1.split_whitespace().next()?.parse().ok().filter(|&lmc| lmc < 8)
}

fn width(word: &str) -> Option<Width> {
    Width::from_lanes(word.strip_suffix(['x', 'X'])?.parse().ok()?)
}

fn hex(text: &str) -> Option<u64> {
    let digits = text.trim();
    let digits = digits.strip_prefix("0x").or(digits.strip_prefix("0X")).unwrap_or(digits);
    u64::from_str_radix(digits, 16).ok()
}

/// The kind and GUID in an ID such as `S-0002c90200001000`.
pub(super) fn identity(id: &str) -> Option<(Option<NodeType>, Guid)> {
    let (letter, digits) = id.split_once('-').filter(|(_, rest)| rest.len() == 16)?;
    Some((kind(letter, ["S", "H", "R", "?"])?, Guid(hex(digits)?)))
}

/// The kind of node that a word stands for, given those for a switch, adapter, router and other.
fn kind(word: &str, words: [&str; 4]) -> Option<Option<NodeType>> {
    let index = words.iter().position(|w| w.eq_ignore_ascii_case(word))?;
    Some([NodeType::SWITCH, NodeType::CA, NodeType::ROUTER].get(index).copied())
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    (word, rest.trim_start())
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// The text between `open` and `close` at the start, and what follows.
fn enclosed(text: &str, open: char, close: char) -> Option<(&str, &str)> {
    text.trim_start().strip_prefix(open)?.split_once(close)
}

pub(super) fn parse(line: &str) -> Result<Line<'_>, &'static str> {
    let line = line.trim();
    if let Some(rest) = line.strip_prefix('[') {
        let inside = rest.split(']').next().unwrap_or_default();
        return match is_number(inside.trim()) {
            true => port_line(line).map(Line::Port).ok_or(BAD_PORT),
            false => Ok(Line::Other),
        };
    }
    let (word, rest) = without_tab(line).unwrap_or_else(|| first_word(line));
    let second = first_word(rest).0;
    let node_type = kind(word, ["Switch", "Ca", "Rt", "???"])
        .or_else(|| kind(word, ["Switch", "Hca", "Router", "???"]));
    match (word, node_type) {
        _ if is_row(word, rest) => row(line).map(Line::Row).ok_or(BAD_ROW),
        (_, Some(node_type)) if is_number(second) => {
            node_line(node_type, rest).map(Line::Node).ok_or(BAD_NODE)
        }
        (_, Some(_)) if second == ":" && rest.contains(" ports ") => Err(LIST),
        ("<" | ">", _) if rest.starts_with('[') || rest.contains("# \"") => Err(DIFF),
        ("include", _) if second == rest && !rest.is_empty() => Err(INCLUDE),
        _ => setting(line),
    }
}

/// The first word and the rest of `Switch36 "ID"`, which has lost the tab between them.
fn without_tab(line: &str) -> Option<(&str, &str)> {
    let (word, rest) = line.split_at(line.find(|letter: char| !letter.is_ascii_alphabetic())?);
    let (count, after) = first_word(rest);
    (is_number(count) && after.starts_with('"')).then_some((word, rest))
}

/// Whether a line shows that the text is from `ibnetdiscover`. A malformed line does not count,
/// because the title of a table may also start with `Switch 1`.
#[cfg(feature = "import")]
pub(super) fn is_of_ibnetdiscover(line: &str) -> bool {
    match parse(line) {
        Ok(line) => matches!(line, Line::Node(_) | Line::Port(_) | Line::Row(_)),
        Err(reason) => [DIFF, LIST, INCLUDE].contains(&reason),
    }
}

fn setting(line: &str) -> Result<Line<'_>, &'static str> {
    let Some((key, value)) = line.split_once('=') else {
        return Ok(Line::Other);
    };
    let value = value.split(['(', '#']).next().and_then(hex);
    let setting = match key.trim_end().to_ascii_lowercase().as_str() {
        "vendid" => value.and_then(|id| id.try_into().ok()).map(Setting::Vendor),
        "devid" => value.and_then(|id| id.try_into().ok()).map(Setting::Device),
        "sysimgguid" => value.map(Guid).map(Setting::SystemImage),
        "switchguid" | "caguid" | "hcaguid" | "rtguid" => value.map(Guid).map(Setting::Guid),
        _ => return Ok(Line::Other),
    };
    setting.map(Line::Setting).ok_or(BAD_VALUE)
}

fn node_line(node_type: Option<NodeType>, rest: &str) -> Option<NodeLine<'_>> {
    let (num_ports, rest) = first_word(rest);
    let (id, rest) = enclosed(rest, '"', '"')?;
    Some(NodeLine { node_type, num_ports: num_ports.parse().ok()?, id, comment: Comment::of(rest) })
}

fn port_line(line: &str) -> Option<PortLine<'_>> {
    let (near, rest) = socket(line)?;
    let (peer, rest) = enclosed(rest, '"', '"')?;
    let (far, rest) = socket(rest)?;
    Some(PortLine { near, peer, far, comment: Comment::of(rest) })
}

/// `[7]`, perhaps with `[ext 3]`, and `(GUID)` or a label such as `(1/4/1)`.
fn socket(text: &str) -> Option<(Socket, &str)> {
    let (port, rest) = enclosed(text, '[', ']')?;
    let port = port.trim().parse().ok().filter(|&port| port != 0)?;
    let rest = enclosed(rest, '[', ']').map_or(rest, |(_external, rest)| rest);
    let (text, rest) =
        enclosed(rest, '(', ')').map_or((None, rest), |(text, rest)| (Some(text), rest));
    let guid = text.and_then(hex).map(Guid);
    Some((Socket { port, guid, has_label: text.is_some() && guid.is_none() }, rest))
}

const ROW_KINDS: [&str; 4] = ["SW", "CA", "RT", "??"];

/// Two numbers tell a row from the record of an adapter or router.
fn is_row(word: &str, rest: &str) -> bool {
    let mut words = rest.split_whitespace();
    kind(word, ROW_KINDS).is_some() && (0..2).all(|_| words.next().is_some_and(is_number))
}

fn row(line: &str) -> Option<Row<'_>> {
    let (fields, names) = line.split_once('\'').unwrap_or((line, ""));
    let names = names.rsplit_once('\'').map(|(names, _)| names);
    let mut words = fields.split_whitespace();
    let mut near = row_end(&mut words)?;
    let rate = (width(words.next()?), Speed::from_name(words.next()?));
    let mut far = match words.next() {
        Some("-") => Some(row_end(&mut words)?),
        _ => None,
    };
    match &mut far {
        Some(far) => (near.name, far.name) = names.and_then(|n| n.split_once("' - '")).unzip(),
        None => near.name = names,
    }
    Some(Row { near, far, rate })
}

fn row_end<'a>(words: &mut impl Iterator<Item = &'a str>) -> Option<RowEnd<'a>> {
    let (node_type, _lid) = (kind(words.next()?, ROW_KINDS)?, words.next()?);
    let port = words.next()?.parse().ok().filter(|&port| port != 0)?;
    let guid = words.next().filter(|guid| guid.len() == 18)?;
    Some(RowEnd { node_type, port, guid: Guid(hex(guid)?), name: None })
}
