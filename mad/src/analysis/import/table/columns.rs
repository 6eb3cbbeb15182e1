//! Which columns of a table hold the devices, the ports, and the width or speed.

use std::str::FromStr;
use std::sync::Arc;

use super::cells;
use crate::import::Error;
use crate::names::fold;

/// Words in the heading of a column of devices, the surest first.
const DEVICE: [&[&str]; 3] = [
    &["device", "node", "switch", "host", "hostname", "server"],
    &["name", "description", "guid"],
    &[
        "source",
        "src",
        "from",
        "destination",
        "dest",
        "dst",
        "to",
        "peer",
        "remote",
        "local",
        "a",
        "b",
    ],
];

/// Words in the heading of a column of adapters, or of ports where "port" heads fewer than two.
const ADAPTER: [&str; 5] = ["hca", "adapter", "nic", "interface", "termination"];

/// Words in the heading of a column that only says more about a device or a cable.
const OTHER: [&str; 11] =
    ["rack", "u", "ru", "row", "type", "model", "location", "lid", "label", "patch", "panel"];

const RATE: [&str; 4] = ["width", "speed", "rate", "lanes"];

/// The columns of a table, as its user names them: `DEVICE,PORT,DEVICE,PORT`, and then any that
/// hold a width or speed. Each is a heading, or a number from 1. A port may be `ADAPTER+PORT`.
/// All other columns are notes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ColumnNames(Vec<String>);

impl FromStr for ColumnNames {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let names: Vec<_> = text.split(',').map(fold).collect();
        match names.len() >= 4 && !names.iter().any(String::is_empty) {
            true => Ok(Self(names)),
            false => {
                Err(Error::unfit("give DEVICE,PORT,DEVICE,PORT, each by its heading or its number"))
            }
        }
    }
}

/// How the columns were found.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Basis {
    Names,
    Headings,
    Order,
}

#[derive(Clone)]
pub(super) struct Columns {
    pub(super) basis: Basis,
    pub(super) devices: [usize; 2],
    pub(super) ports: [usize; 2],
    pub(super) adapters: [Option<usize>; 2],
    /// A further column that is headed as a port. It is a note.
    pub(super) third_port: Option<usize>,
    pub(super) rates: Vec<usize>,
    /// Empty if the table has none.
    pub(super) headings: Vec<Arc<str>>,
}

/// What a row of headings says.
pub(super) enum Headings {
    Clear(Columns),
    /// Several cables may stand in one row, or several numbers for one port.
    TooManyPorts,
}

impl Columns {
    fn new(basis: Basis, devices: [usize; 2], ports: [usize; 2]) -> Self {
        Self {
            basis,
            devices,
            ports,
            adapters: [None; 2],
            third_port: None,
            rates: Vec::new(),
            headings: Vec::new(),
        }
    }

    /// Four columns in the plain order.
    pub(super) fn in_order(first: usize) -> Self {
        Self::new(Basis::Order, [first, first + 2], [first + 1, first + 3])
    }

    pub(super) fn headed(self, row: &[&str]) -> Self {
        let heading = |cell: &&str| cell.split_whitespace().collect::<Vec<_>>().join(" ").into();
        let is_rate = |&index: &usize| words(row[index]).iter().any(|word| RATE.contains(&&**word));
        let rates = match self.basis {
            Basis::Names => self.rates,
            _ => (0..row.len()).filter(is_rate).collect(),
        };
        Self { headings: row.iter().map(heading).collect(), rates, ..self }
    }

    /// The named columns, if this row has all that are named by heading. A heading that is named
    /// twice means its first column, and then its second.
    pub(super) fn named(names: &ColumnNames, row: &[&str]) -> Option<Self> {
        let (headings, mut taken) = (Vec::from_iter(row.iter().map(|cell| fold(cell))), Vec::new());
        let mut find = |name: &str| {
            let is_it = |index: &usize| {
                let heading = headings[*index].as_str();
                let bare = heading.trim_start_matches('#').trim_start_matches("fields:");
                [heading, bare].contains(&name) && !taken.contains(index)
            };
            let number = name.parse::<u16>().ok().and_then(|number| number.checked_sub(1));
            let found = number.map(usize::from).or_else(|| (0..row.len()).find(is_it))?;
            taken.push(found);
            Some(found)
        };
        let mut columns = Self::new(Basis::Names, [0; 2], [0; 2]);
        for (side, pair) in names.0[..4].chunks(2).enumerate() {
            columns.devices[side] = find(&pair[0])?;
            (columns.adapters[side], columns.ports[side]) = match find(&pair[1]) {
                Some(port) => (None, port),
                None => {
                    let (adapter, port) = pair[1].split_once('+')?;
                    (Some(find(adapter.trim())?), find(port.trim())?)
                }
            };
        }
        columns.rates = names.0[4..].iter().map(|name| find(name)).collect::<Option<_>>()?;
        let is_headed = names.0.iter().any(|name| name.contains(char::is_alphabetic));
        Some(if is_headed { columns.headed(row) } else { columns })
    }

    /// The columns that a row names, if it is a row of headings.
    pub(super) fn of_headings(row: &[&str]) -> Option<Headings> {
        let headings: Vec<_> = row.iter().map(|cell| words(cell)).collect();
        let has =
            |index: usize, any: &[&str]| headings[index].iter().any(|word| any.contains(&&**word));
        let plain = (0..row.len()).filter(|&index| !has(index, &OTHER) && !has(index, &RATE));
        let having = |any: &[&str]| -> Vec<usize> {
            plain
                .clone()
                .filter(|&index| has(index, any) && !has(index, &["guid", "state"]))
                .collect()
        };
        // The last is NetBox's `side_a_name`.
        let sides = having(&["side"]).into_iter().filter(|&index| has(index, &["name"])).collect();
        let choices = [having(&["port"]), having(&[&["port"], &ADAPTER[..]].concat()), sides];
        let found: Vec<usize> = choices.into_iter().find(|ports| ports.len() >= 2)?;
        let ports = [found[0], found[1]];
        if ports.iter().any(|&index| is_port(row[index])) && !is_numbered(row, ports) {
            return None;
        }
        if found.len() > 3 {
            return Some(Headings::TooManyPorts);
        }
        let rest = plain.clone().filter(|index| !found.contains(index));
        let rest = rest.filter(|&index| !has(index, &ADAPTER));
        let by_heading = (1..=DEVICE.len()).find_map(|sure| {
            let words = DEVICE[..sure].concat();
            rest.clone().filter(|&index| has(index, &words)).collect::<Vec<_>>().try_into().ok()
        });
        let before_ports = || Some([ports[0].checked_sub(1)?, ports[1] - 1]);
        let devices = by_heading.or_else(before_ports).filter(|devices| devices[1] != ports[0])?;
        let is_in_order = [devices[0], ports[0], devices[1], ports[1]].is_sorted();
        if found.len() > 2 && !is_in_order {
            return Some(Headings::TooManyPorts);
        }
        let mut columns = Self::new(Basis::Headings, devices, ports).headed(row);
        columns.third_port = found.get(2).copied();
        let shared = |a: usize, b: usize| {
            headings[a].iter().filter(|word| headings[b].contains(word)).count()
        };
        // Each device gets the port whose heading is more like its own, and else the one in turn.
        let likeness =
            |ports: [usize; 2]| shared(devices[0], ports[0]) + shared(devices[1], ports[1]);
        if likeness([ports[1], ports[0]]) > likeness(ports) {
            columns.ports.reverse();
        }
        for adapter in having(&ADAPTER).into_iter().filter(|index| !ports.contains(index)) {
            let fit = |side: usize| {
                (shared(devices[side], adapter), (devices[side] < adapter).then_some(side))
            };
            columns.adapters[usize::from(fit(1) > fit(0))].get_or_insert(adapter);
        }

        Some(Headings::Clear(columns))
    }

    /// How many cells a row needs.
    pub(super) fn len(&self) -> usize {
        self.devices.iter().chain(&self.ports).max().map_or(0, |last| last + 1)
    }

    pub(super) fn is_end(&self, index: usize) -> bool {
        self.devices.contains(&index) || self.ports.contains(&index)
    }

    /// The device and the port of one end.
    pub(super) fn cells<'r>(&self, row: &[&'r str], side: usize) -> [&'r str; 2] {
        [self.devices[side], self.ports[side]].map(|index| row.get(index).copied().unwrap_or(""))
    }

    pub(super) fn heading(&self, index: usize) -> Option<&Arc<str>> {
        self.headings.get(index).filter(|heading| !heading.is_empty())
    }
}

/// `Port 7` or `Port 1/9`: no word but "port", and a number.
fn is_port(cell: &str) -> bool {
    let is_part = |word: &String| {
        ["port", "blade", "hca"].contains(&&**word) || word.starts_with(char::is_numeric)
    };
    cell.contains(char::is_numeric) && words(cell).iter().all(is_part)
}

/// Whether `Port 1` and `Port 2` are headings, as beside `Device 1`, and not the ports of a cable.
fn is_numbered(row: &[&str], ports: [usize; 2]) -> bool {
    let is_heading = |cell: &&str| match &words(cell)[..] {
        [word, number] if number == "1" => {
            ["device", "node", "name"].contains(&&**word)
                || (cell.contains(' ') && DEVICE[0].contains(&&**word))
        }
        _ => false,
    };
    ports.map(|index| cells::number(row[index])) == [Some(1), Some(2)] && row.iter().any(is_heading)
}

/// The words of a heading in lower case: `SrcPort_1` has three.
fn words(heading: &str) -> Vec<String> {
    let letters: Vec<char> = heading.chars().take(100).collect();
    let is_joined = |a: &char, b: &char| {
        (a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase()))
            || (a.is_numeric() && b.is_numeric())
    };
    let words = letters.chunk_by(is_joined).filter(|word| word[0].is_alphanumeric());
    words.flat_map(|word| split_compound(String::from_iter(word).to_lowercase())).collect()
}

/// `startport` is two words, but `report` is one.
fn split_compound(word: String) -> Vec<String> {
    let starts = DEVICE.into_iter().flatten().chain(&["start", "end", "link"]);
    let mut splits = starts.filter_map(|start| Some([*start, word.strip_prefix(start)?]));
    let found = splits.find(|[_, rest]| ["port", "device", "speed", "width"].contains(rest));
    found.map_or_else(|| vec![word.clone()], |parts| parts.map(String::from).into())
}
