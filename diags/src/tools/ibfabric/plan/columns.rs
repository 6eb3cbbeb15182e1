//! Which columns of a table hold the devices, the ports, and the width or speed.

use csv::StringRecord;

use super::cells;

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

/// Words in the heading of a column that only says more about a device.
const OTHER: [&str; 9] = ["rack", "u", "ru", "row", "type", "model", "location", "lid", "label"];

const RATE: [&str; 3] = ["width", "speed", "rate"];

pub(super) struct Columns {
    devices: [usize; 2],
    ports: [usize; 2],
    /// Those headed as width or speed. With no headings, any after the last port may hold one.
    rates: Option<Vec<usize>>,
}

impl Columns {
    /// The columns that a row names, if it is a row of headings.
    pub(super) fn of_headings(row: &StringRecord) -> Option<Self> {
        let headings: Vec<_> = row.iter().map(words).collect();
        let has =
            |index: usize, any: &[&str]| headings[index].iter().any(|it| any.contains(&&**it));
        let plain = (0..headings.len()).filter(|&it| !has(it, &OTHER));
        let is_port = |&index: &usize| {
            has(index, &["port"]) && !has(index, &["guid", "state"]) && !has(index, &RATE)
        };
        let ports: [usize; 2] =
            plain.clone().filter(is_port).collect::<Vec<_>>().try_into().ok()?;
        if ports.iter().all(|&it| cells::number(&row[it]).is_some()) && !is_numbered(row, ports) {
            return None;
        }
        let rest = plain.filter(|it| !ports.contains(it) && !has(*it, &RATE));
        let by_heading = (1..=DEVICE.len()).find_map(|sure| {
            let devices = rest.clone().filter(|&it| has(it, &DEVICE[..sure].concat()));
            devices.collect::<Vec<_>>().try_into().ok()
        });
        let before_ports = || Some([ports[0].checked_sub(1)?, ports[1] - 1]);
        let devices = by_heading.or_else(before_ports).filter(|it| it[1] != ports[0])?;
        let rates = (0..headings.len()).filter(|&it| has(it, &RATE)).collect();
        let columns = Self { devices, ports, rates: Some(rates) };
        Some(columns.paired(&headings))
    }

    /// Four columns in the plain order, from the first cell of a row that has anything.
    pub(super) fn of_cable(row: &StringRecord) -> Option<Self> {
        let first = row.iter().position(|cell| !cell.is_empty())?;
        Some(Self { devices: [first, first + 2], ports: [first + 1, first + 3], rates: None })
    }

    /// Gives each device the port whose heading is more like its own, and else the one in turn.
    fn paired(mut self, headings: &[Vec<String>]) -> Self {
        let shared = |device: usize, port: usize| {
            let (device, port) = (&headings[self.devices[device]], &headings[self.ports[port]]);
            device.iter().filter(|word| port.contains(word)).count()
        };
        if shared(0, 1) + shared(1, 0) > shared(0, 0) + shared(1, 1) {
            self.ports.reverse();
        }
        self
    }

    pub(super) fn is_headed(&self) -> bool {
        self.rates.is_some()
    }

    /// How many cells a row needs.
    pub(super) fn len(&self) -> usize {
        self.devices.iter().chain(&self.ports).max().map_or(0, |last| last + 1)
    }

    /// The device and the port of one end.
    pub(super) fn cells<'r>(&self, row: &'r StringRecord, side: usize) -> (&'r str, &'r str) {
        let cell = |index: usize| row.get(index).unwrap_or_default();
        (cell(self.devices[side]), cell(self.ports[side]))
    }

    /// Whether a row has a bare number where a port belongs, as no title or heading does.
    pub(super) fn has_a_port(&self, row: &StringRecord) -> bool {
        let is_number = |cell: &str| cell.starts_with(|first: char| first.is_ascii_digit());
        (0..2).any(|side| is_number(self.cells(row, side).1)) && row.len() >= self.len()
    }

    pub(super) fn rates<'r>(&self, row: &'r StringRecord) -> impl Iterator<Item = &'r str> {
        let is_rate = move |index: &usize| match &self.rates {
            Some(rates) => rates.contains(index),
            None => *index >= self.len(),
        };
        row.iter().enumerate().filter(move |it| is_rate(&it.0)).map(|it| it.1)
    }
}

/// Whether `Port 1` and `Port 2` are headings, as beside `Device 1`, and not the ports of a cable.
fn is_numbered(row: &StringRecord, ports: [usize; 2]) -> bool {
    let is_heading = |cell: &str| {
        let words = words(cell);
        words.first().is_some_and(|it| ["device", "node", "name"].contains(&&**it))
            && cell.ends_with('1')
            && words.len() == 2
            && words[1] == "1"
    };
    ports.map(|it| cells::number(&row[it])) == [Some(1), Some(2)] && row.iter().any(is_heading)
}

/// The words of a heading in lower case: `SrcPort_1` has three.
fn words(heading: &str) -> Vec<String> {
    let letters: Vec<char> = heading.chars().take(100).collect();
    let is_joined = |a: &char, b: &char| {
        (a.is_alphabetic() && b.is_alphabetic() && !(a.is_lowercase() && b.is_uppercase()))
            || (a.is_numeric() && b.is_numeric())
    };
    let words = letters.chunk_by(is_joined).filter(|it| it[0].is_alphanumeric());
    words.map(|word| String::from_iter(word).to_lowercase()).collect()
}
