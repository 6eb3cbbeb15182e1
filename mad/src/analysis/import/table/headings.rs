//! Finding a table's columns by the words in its headings.

use super::cells;
use super::columns::{Basis, Columns};

/// Words in the heading of a device column, the most reliable first.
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

/// Words in the heading of an adapter column. They also mark port columns, if fewer than two
/// headings contain "port".
const ADAPTER: [&str; 5] = ["hca", "adapter", "nic", "interface", "termination"];

/// Words in the heading of a column that only says more about a device or a cable.
const OTHER: [&str; 11] =
    ["rack", "u", "ru", "row", "type", "model", "location", "lid", "label", "patch", "panel"];

const RATE: [&str; 4] = ["width", "speed", "rate", "lanes"];

/// What a row of headings says.
pub(super) enum Headings {
    Clear(Columns),
    /// There are too many port columns. The row may hold several cables, or several numbers for one
    /// port.
    TooManyPorts,
}

/// The columns that a row names, if it is a row of headings.
pub(super) fn read(row: &[&str]) -> Option<Headings> {
    let words = Words(row.iter().map(|cell| words(cell)).collect());
    let all_ports = words.ports()?;
    let ports = [all_ports[0], all_ports[1]];
    if ports.iter().any(|&index| is_port(row[index])) && !is_numbered(row, ports) {
        return None;
    }
    if all_ports.len() > 3 {
        return Some(Headings::TooManyPorts);
    }
    let before_ports = || Some([ports[0].checked_sub(1)?, ports[1] - 1]);
    let devices = words.devices(&all_ports).or_else(before_ports);
    let devices = devices.filter(|devices| devices[1] != ports[0])?;
    let third_port = all_ports.get(2).copied();
    if third_port.is_some() && ![devices[0], ports[0], devices[1], ports[1]].is_sorted() {
        return Some(Headings::TooManyPorts);
    }
    let mut columns = Columns::new(Basis::Headings, devices, words.pair(devices, ports));
    (columns.third_port, columns.adapters) = (third_port, words.adapters(devices, ports));
    Some(Headings::Clear(columns.headed(row)))
}

pub(super) fn announces_rate(heading: &str) -> bool {
    words(heading).iter().any(|word| RATE.contains(&&**word))
}

/// The words of each cell of a row.
struct Words(Vec<Vec<String>>);

impl Words {
    fn has(&self, column: usize, any: &[&str]) -> bool {
        self.0[column].iter().any(|word| any.contains(&&**word))
    }

    /// The columns that may be a device, a port or an adapter.
    fn candidates(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&column| !self.has(column, &OTHER) && !self.has(column, &RATE))
    }

    /// The candidates that have one of these words, except for headings such as `Port GUID` and
    /// `Port state`.
    fn having(&self, any: &[&str]) -> Vec<usize> {
        let fits = |&column: &usize| self.has(column, any) && !self.has(column, &["guid", "state"]);
        self.candidates().filter(fits).collect()
    }

    /// The end of the cable that a column belongs to, judging by a word that it shares with only
    /// one device column, as `Host port` does with `Host`.
    fn side_of(&self, column: usize, devices: [usize; 2]) -> Option<usize> {
        let names = |side: usize| {
            let is_own = |word| {
                self.0[devices[side]].contains(word) && !self.0[devices[1 - side]].contains(word)
            };
            self.0[column].iter().any(is_own)
        };
        (names(0) != names(1)).then(|| usize::from(names(1)))
    }

    /// The columns that are headed as ports, if those are two or more.
    fn ports(&self) -> Option<Vec<usize>> {
        // NetBox has `side_a_name`.
        let mut sides = self.having(&["side"]);
        sides.retain(|&column| self.has(column, &["name"]));
        let or_adapters = self.having(&[&["port"], &ADAPTER[..]].concat());
        [self.having(&["port"]), or_adapters, sides].into_iter().find(|ports| ports.len() >= 2)
    }

    /// The two device columns. Less reliable words are added until exactly two columns match.
    fn devices(&self, ports: &[usize]) -> Option<[usize; 2]> {
        let is_free = |column: &usize| !ports.contains(column) && !self.has(*column, &ADAPTER);
        (1..=DEVICE.len()).find_map(|tiers| {
            let words = DEVICE[..tiers].concat();
            let found =
                self.candidates().filter(is_free).filter(|&column| self.has(column, &words));
            found.collect::<Vec<_>>().try_into().ok()
        })
    }

    /// Pairs the port columns with the devices: in order, unless the headings say otherwise.
    fn pair(&self, devices: [usize; 2], [first, second]: [usize; 2]) -> [usize; 2] {
        match [first, second].map(|port| self.side_of(port, devices)) {
            [Some(1), Some(0) | None] | [None, Some(0)] => [second, first],
            _ => [first, second],
        }
    }

    /// The adapter column of each end. It belongs to the device that its heading names, or else to
    /// the device column before it.
    fn adapters(&self, devices: [usize; 2], ports: [usize; 2]) -> [Option<usize>; 2] {
        let mut adapters = [None; 2];
        for adapter in self.having(&ADAPTER).into_iter().filter(|column| !ports.contains(column)) {
            let side = self.side_of(adapter, devices).unwrap_or(usize::from(devices[1] < adapter));
            adapters[side].get_or_insert(adapter);
        }
        adapters
    }
}

/// Whether a cell names a specific port, such as `Port 7` or `Port 1/9`, rather than a column.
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

/// Splits a compound word: `startport` is two words, but `report` is one.
fn split_compound(word: String) -> impl Iterator<Item = String> {
    let is_start = |start: &&str| {
        DEVICE.into_iter().flatten().chain(&["start", "end", "link"]).any(|known| known == start)
    };
    let mut ends = ["port", "device", "speed", "width"].into_iter();
    let start = ends.find_map(|end| word.strip_suffix(end)).filter(is_start).map(str::len);
    let mut first = word;
    let second = start.map(|length| first.split_off(length));
    std::iter::once(first).chain(second)
}
