//! The rules of `ib-mad`'s source that no compiler checks.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

const LAYERS: [&str; 4] = ["wire", "requests", "subnet", "analysis"];

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../mad/src")
}

/// A file without its comments.
fn code(path: &Path) -> String {
    let text = fs::read_to_string(path).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files(&path) } else { vec![path] }).collect()
}

fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

/// The first name of each path that starts at the crate's root.
fn roots(code: &str) -> Vec<String> {
    let lists = captures(r"crate::\{([^;]*)\};", code).join(",");
    [captures(r"crate::(\w+)", code), captures(r"(?:^|,)\s*(\w+)", &lists)].concat()
}

/// The layer of each name at the crate's root. A module that gathers several counts as the last.
fn layers_of_roots() -> HashMap<String, usize> {
    let mut layers: HashMap<_, _> = LAYERS.map(String::from).into_iter().zip(0..).collect();
    let lib = code(&source().join("lib.rs"));
    for (index, layer) in LAYERS.iter().enumerate() {
        let exported = captures(&format!("pub use self::{layer}::([^;]*);"), &lib).join(" ");
        layers.extend(captures(r"(\w+)", &exported).into_iter().map(|name| (name, index)));
    }
    for module in captures(r"pub mod (\w+);", &lib) {
        let used = roots(&code(&source().join(format!("{module}.rs"))));
        layers.insert(module, used.iter().map(|name| layers[name]).max().unwrap());
    }
    layers
}

#[test]
fn a_layer_uses_only_those_before_it() {
    let layers = layers_of_roots();
    assert_eq!(["Layout", "Client", "smp", "health"].map(|name| layers[name]), [0, 1, 2, 3]);
    for (index, layer) in LAYERS.iter().enumerate() {
        for file in files(&source().join(layer)) {
            let mut used = roots(&code(&file));
            used.retain(|name| layers.get(name).is_some_and(|&other| other > index));
            assert!(used.is_empty(), "{} uses {used:?}", file.display());
        }
    }
}

/// A path through a public re-export would hide which layer it leads to.
#[test]
fn the_layers_import_by_layer() {
    for file in LAYERS.iter().flat_map(|layer| files(&source().join(layer))) {
        // Macros that other crates expand need the public paths, and so do links in their docs.
        let mut used = roots(&code(&file).replace("$crate::", "").replace("](crate::", ""));
        used.retain(|name| !LAYERS.contains(&name.as_str()));
        assert!(used.is_empty(), "{} uses the re-exports {used:?}", file.display());
    }
}

#[test]
fn the_first_and_last_layers_do_no_io() {
    let clock_or_io =
        r"(\bInstant\b|SystemTime::now|std::(?:fs|net|thread)\b|\bClient\b|\bSession\b)";
    for file in ["wire", "analysis"].iter().flat_map(|layer| files(&source().join(layer))) {
        assert_eq!(captures(clock_or_io, &code(&file)), [""; 0], "{}", file.display());
    }
}

#[test]
fn every_attribute_with_a_key_is_blanked_in_captures() {
    let blanking = code(&source().join("wire/keys.rs"));
    let tables = files(&source()).iter().map(|file| code(file)).collect::<String>();
    let with_row =
        |row: &str| captures(&format!(r"pub struct (\w+)\[\d+\] = [^}}]*{row}"), &tables);
    let mut keyed = with_row(r", secret\b");
    keyed.extend(with_row(&format!(r"Nested\((?:{})::", keyed.join("|"))));
    assert!(keyed.contains(&"PortInfo".into()) && keyed.contains(&"PortInfoRecord".into()));
    for name in keyed {
        let is_listed = [format!("<{name}>"), format!("{name}::FIELDS")]
            .iter()
            .any(|form| blanking.contains(form));
        assert!(is_listed, "wire/keys.rs lacks {name}");
    }
}
