//! Host lists as Slurm reads and writes them.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

/// The most hosts that a list may expand to. A subnet has fewer LIDs than this.
const MAX_HOSTS: usize = 65_536;
/// The longest name in the DNS, in bytes.
const MAX_NAME: usize = 253;
/// Any number of this many digits fits a `u64`.
const MAX_DIGITS: usize = 18;

/// A set of host names, written as in Slurm: `gpu[008-015,020],login1`.
///
/// Names contain only letters, digits, `-`, `_` and `.`, so a printed list is safe to pass to
/// another program, whatever descriptions the nodes have. A printed list is sorted, and has
/// brackets only at the ends of names.
///
/// ```
/// use ib_mad::names::HostList;
///
/// let mut hosts: HostList = "rack[1-2]n[08-09]".parse()?;
/// hosts.insert("rack2n10")?;
/// assert_eq!(hosts.to_string(), "rack1n[08-09],rack2n[08-10]");
/// # Ok::<(), ib_mad::names::HostListError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostList(BTreeSet<Host>);

/// Why a text is not a valid host list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HostListError {
    /// This name is too long, or has a character that is not allowed in a host name.
    #[error("{0:?} is not a valid host name")]
    Name(String),
    /// This text in brackets is neither a number nor an ascending range.
    #[error("{0:?} is not a number or a range such as 008-015")]
    Range(String),
    /// A bracket is not closed.
    #[error("a closing bracket is missing")]
    Bracket,
    /// The text stands for more than 65,536 hosts.
    #[error("the list has more than the limit of {MAX_HOSTS} hosts")]
    TooMany,
}

/// A host name, ordered so that consecutive numbers with the same prefix are adjacent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Host {
    prefix: String,
    /// How many digits it ends with, and their value.
    number: Option<(usize, u64)>,
    name: String,
}

/// Numbers that are written with at least `width` digits.
#[derive(Clone, Copy)]
struct Range {
    first: u64,
    last: u64,
    width: usize,
}

impl HostList {
    /// Adds a host. Fails if the name is not allowed in a list.
    pub fn insert(&mut self, name: &str) -> Result<(), HostListError> {
        if !Self::can_hold(name) {
            return Err(HostListError::Name(name.into()));
        }
        self.0.insert(Host::new(name));
        Ok(())
    }

    /// Whether a name is allowed in a list.
    pub fn can_hold(name: &str) -> bool {
        let is_allowed = |character: char| character.is_alphanumeric() || "-_.".contains(character);
        (1..=MAX_NAME).contains(&name.len())
            && !name.starts_with('-')
            && name.chars().all(is_allowed)
    }

    /// Whether it has this name, as it is written.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(&Host::new(name))
    }

    /// The names, in the order in which they are printed.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> + Clone {
        self.0.iter().map(|host| host.name.as_str())
    }

    /// The number of hosts.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether it has no host.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Host {
    fn new(name: &str) -> Self {
        let prefix = name.trim_end_matches(|character: char| character.is_ascii_digit());
        let digits = &name[prefix.len()..];
        let number = number(digits).map(|value| (digits.len(), value));
        let prefix = if number.is_some() { prefix } else { name };
        Self { prefix: prefix.into(), number, name: name.into() }
    }
}

fn number(digits: &str) -> Option<u64> {
    let is_number = digits.len() <= MAX_DIGITS && digits.bytes().all(|byte| byte.is_ascii_digit());
    digits.parse().ok().filter(|_| is_number)
}

impl Range {
    fn parse(text: &str) -> Result<Self, HostListError> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let (first, last) = (first.trim(), last.trim());
        let range = number(first).zip(number(last)).filter(|(first, last)| first <= last);
        let range = range.map(|(from, last)| Self { first: from, last, width: first.len() });
        range.ok_or_else(|| HostListError::Range(text.into()))
    }

    /// Whether this number, written with so many digits, is the next.
    fn goes_on_with(&self, (width, value): (usize, u64)) -> bool {
        value == self.last + 1 && width == self.width.max(value.ilog10() as usize + 1)
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { first, last, width } = *self;
        match first == last {
            true => write!(f, "{first:0width$}"),
            false => write!(f, "{first:0width$}-{last:0width$}"),
        }
    }
}

impl FromStr for HostList {
    type Err = HostListError;

    /// Reads patterns that commas or white space separate. Each may have several bracket groups.
    fn from_str(text: &str) -> Result<Self, HostListError> {
        let mut in_brackets = false;
        let patterns = text.trim_start_matches('\u{feff}').split(|character: char| {
            in_brackets = character == '[' || (in_brackets && character != ']');
            !in_brackets && (character == ',' || character.is_whitespace())
        });
        let (mut list, mut room) = (Self::default(), MAX_HOSTS);
        for pattern in patterns.filter(|pattern| !pattern.is_empty()) {
            let names = expand(pattern, room)?;
            room = room.checked_sub(names.len()).ok_or(HostListError::TooMany)?;
            names.iter().try_for_each(|name| list.insert(name))?;
        }
        Ok(list)
    }
}

/// Expands a pattern into names. Fails if its brackets yield more than `room` names.
fn expand(pattern: &str, room: usize) -> Result<Vec<String>, HostListError> {
    let (mut names, mut rest) = (vec![String::new()], pattern);
    loop {
        let (text, group) = rest.split_at(rest.find('[').unwrap_or(rest.len()));
        if names[0].len() + text.len() > MAX_NAME {
            return Err(HostListError::Name(pattern.into()));
        }
        names.iter_mut().for_each(|name| name.push_str(text));
        let Some(group) = group.strip_prefix('[') else { return Ok(names) };
        let (ranges, after) = group.split_once(']').ok_or(HostListError::Bracket)?;
        let mut numbers = Vec::new();
        for range in ranges.split(',') {
            let Range { first, last, width } = Range::parse(range)?;
            if numbers.len() as u64 + (last - first) >= (room / names.len()) as u64 {
                return Err(HostListError::TooMany);
            }
            numbers.extend((first..=last).map(|number| format!("{number:0width$}")));
        }
        let longer =
            names.iter().flat_map(|name| numbers.iter().map(move |end| name.clone() + end));
        (names, rest) = (longer.collect(), after);
    }
}

impl fmt::Display for HostList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<&Host> = self.0.iter().collect();
        let groups = hosts.chunk_by(|a, b| a.prefix == b.prefix && a.number.is_some());
        let patterns = groups.map(|group| match group {
            [only] => only.name.clone(),
            _ => format!("{}[{}]", group[0].prefix, ranges(group).join(",")),
        });
        f.pad(&patterns.collect::<Vec<_>>().join(","))
    }
}

fn ranges(hosts: &[&Host]) -> Vec<String> {
    let mut ranges = Vec::<Range>::new();
    for (width, value) in hosts.iter().filter_map(|host| host.number) {
        match ranges.last_mut() {
            Some(range) if range.goes_on_with((width, value)) => range.last = value,
            _ => ranges.push(Range { first: value, last: value, width }),
        }
    }
    ranges.iter().map(Range::to_string).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> String {
        text.parse::<HostList>().unwrap().iter().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn patterns_expand() {
        assert_eq!(names("login1,gpu[008-010,020]"), "gpu008 gpu009 gpu010 gpu020 login1");
        assert_eq!(names("n[9-10] n[09-10],\nn9"), "n9 n09 n10");
        assert_eq!(names("r[1-2]n[1, 3]-ib"), "r1n1-ib r1n3-ib r2n1-ib r2n3-ib");
        assert_eq!(names("\u{feff}n1\r\nn2\r\n"), "n1 n2");
        assert_eq!(names(" ,"), "");
    }

    #[test]
    fn runs_are_printed_as_ranges() {
        for (text, printed) in [
            ("gpu020 gpu009 gpu008 gpu010 login1", "gpu[008-010,020],login1"),
            ("n8 n9 n10 n", "n,n[8-10]"),
            ("n099 n100 n1 n01 n2 n02", "n[1-2,01-02,099-100]"),
            ("n9 n010", "n[9,010]"),
            ("a1.lab a2.lab", "a1.lab,a2.lab"),
        ] {
            assert_eq!(text.parse::<HostList>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn what_is_no_list_is_refused() {
        let error = |text: &str| text.parse::<HostList>().unwrap_err();
        assert_eq!(error("n[1-3"), HostListError::Bracket);
        for range in ["3-1", "", "a", "1-", "+1", "1-2-3", "[1", "99999999999999999999"] {
            assert_eq!(error(&format!("n[{range}]")), HostListError::Range(range.into()));
        }
        for name in ["n1]", "a;b", "$(x)", "-rf", "a\u{1b}", &"n".repeat(254)] {
            assert_eq!(error(name), HostListError::Name(name.into()));
        }
        for text in ["n[0-65536]", "n[0-999999999999999999]", "n[0-999]m[0-999]"] {
            assert_eq!(error(text), HostListError::TooMany);
        }
        assert_eq!("n[0-255]m[0-255]".parse::<HostList>().unwrap().len(), MAX_HOSTS);
    }

    #[test]
    fn any_set_of_names_reads_back() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let (mut list, mut expected) = (HostList::default(), BTreeSet::new());
            for _ in 0..rng.usize(..60) {
                let prefix = rng.choice(["", "n", "r1n", "n0"]).unwrap();
                let (width, number) = (rng.usize(..4), rng.choice([0, 90]).unwrap() + rng.u8(..15));
                let suffix = rng.choice(["", "", "", "-ib", "1234567890123456"]).unwrap();
                let name = format!("{prefix}{number:0width$}{suffix}");
                list.insert(&name).unwrap();
                expected.insert(name);
            }
            let read: HostList = list.to_string().parse().unwrap();
            assert_eq!(read.iter().map(String::from).collect::<BTreeSet<_>>(), expected, "{list}");
            assert!(expected.iter().all(|name| read.contains(name)));
        }
    }

    #[test]
    fn any_text_is_refused_or_prints_as_the_same_list() {
        let (mut rng, mut lists) = (fastrand::Rng::with_seed(2), 0);
        let pieces = ["n", "ü", "0", "1", "9", "-", ",", " ", "[", "]", "[08-11]", "[9,10]"];
        for _ in 0..3000 {
            let text: String = (0..rng.usize(..7)).map(|_| rng.choice(pieces).unwrap()).collect();
            if let Ok(list) = text.parse::<HostList>() {
                assert_eq!(list.to_string().parse(), Ok(list), "{text}");
                lists += 1;
            }
        }
        assert!(lists > 1000);
    }
}
