//! Names. The first byte selects what follows: `h` a host list, `m` a node name map, or `d` node
//! descriptions, one on each line, with a name map after a zero byte.

#![no_main]

use ib_fuzz::invariants::{self, printable};
use ib_fuzz::lab::{self, BEFORE};
use ib_fuzz::{from_windows, halves, is_one_in, tools};
use ib_mad::Guid;
use ib_mad::health::Checks;
use ib_mad::names::{HostList, Index, NameError, NameMap};

const WITH_MAP: &[&str] = &[
    "ibnetdiscover --load-cache @/before.cache --node-name-map @/input",
    "ibfabric check --from @/before.snap --plan @/before.snap --node-name-map @/input",
    "ibfabric export --once --from @/before.snap --node-name-map @/input",
    "smpquery nodedesc gpu04 --node-name-map @/input",
];

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    [b'h', text @ ..] => host_list(&String::from_utf8_lossy(text)),
    [b'm', content @ ..] => map(content),
    [b'd', rest @ ..] => descriptions(rest),
    _ => {}
});

fn host_list(text: &str) {
    let mut words = HostList::default();
    for word in text.split(' ') {
        assert_eq!(printable(words.insert(word)).is_some(), words.contains(word));
    }
    assert_reads_back(&words);

    let Some(list) = printable(text.parse::<HostList>()) else {
        return;
    };
    assert!(list.len() <= 65_536);
    if list.len() <= 300 {
        assert_reads_back(&list);
    }
    if list.len() <= 20 && is_one_in(8, text.as_bytes()) {
        let mut checks = Checks::default();
        checks.hosts = Some(&list);
        let diagnosis = invariants::check(&BEFORE, &checks);
        let index = Index::of_nodes(&BEFORE.fabric, &NameMap::default());
        let are_all_there = list.iter().all(|host| index.resolve(host).is_ok());
        assert!(are_all_there || !diagnosis.unchecked.is_empty(), "an absent host was passed over");
    }
}

/// Asserts that a printed list can be parsed again, and is safe to pass to a shell.
fn assert_reads_back(list: &HostList) {
    let printed = list.to_string();
    assert!(printed.chars().all(|next| next.is_alphanumeric() || "-_.,[]".contains(next)));
    assert!(!printed.starts_with('-'));
    assert_eq!(printed.parse().as_ref(), Ok(list));
}

fn map(content: &[u8]) {
    let map = printable(String::from_utf8_lossy(content).parse::<NameMap>());
    if let Some(windows) = from_windows(content) {
        assert_eq!(windows.parse().ok(), map);
    }
    if map.is_some() && is_one_in(32, content) {
        tools::run_on_file(content, WITH_MAP);
    }
}

/// A node is found by its name in the map, and by its description unless the map has that name.
fn descriptions(input: &[u8]) {
    let (lines, map) = halves(input);
    let map: NameMap = String::from_utf8_lossy(map).parse().unwrap_or_default();
    let text = String::from_utf8_lossy(lines);
    let nodes = (1..).zip(text.lines()).take(16);
    let index = Index::new(nodes.clone().map(|(key, text)| (key, Guid(key), text)), &map);
    let finds = |name: &str, key| match index.resolve(name) {
        Ok(found) => {
            assert!(found.iter().len() > 0 && found.iter().is_sorted_by(|a, b| a < b));
            found.iter().any(|&other| other == key)
        }
        Err(NameError::Absent(_, guid)) => {
            assert!(nodes.clone().all(|(key, _)| Guid(key) != guid));
            false
        }
        Err(_) => false,
    };
    for (key, description) in nodes.clone() {
        let is_mapped = map.iter().any(|(_, name)| name.trim() == description.trim());
        assert!(finds(description, key) || is_mapped || description.trim().is_empty());
        assert!(map.get(Guid(key)).is_none_or(|name| finds(name, key) || name.trim().is_empty()));
        finds(&description.to_uppercase(), key);
        finds(description.split([' ', '.']).next().unwrap_or_default(), key);
    }

    // The checks derive roles, rails and hosts from the descriptions.
    if is_one_in(32, input) {
        let fake = lab::lab();
        fake.change(|network| {
            for (node, line) in network.nodes.iter_mut().zip(lines.split(|&byte| byte == b'\n')) {
                node.description = line[..line.len().min(64)].into();
            }
        });
        let snapshot = lab::snapshot_of(&fake);
        invariants::diagnosis(&snapshot);
        tools::run_on_file(invariants::file(&snapshot).as_bytes(), tools::ON_SNAPSHOT);
    }
}
