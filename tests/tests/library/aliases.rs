//! Searching our API documentation for the name of a C function must find its replacement. The
//! names are those that Debian's libraries export, and the inline functions of their headers.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use ib_tests::installed;
use regex::Regex;

/// The functions that a library exports, less those that only rdma-core's own parts may call.
fn exported(library: &str, package: &str) -> BTreeSet<String> {
    let mut paths = fs::read_dir("/usr/lib").unwrap().map(|it| it.unwrap().path().join(library));
    let path = paths.find(|path| path.is_file());
    let path = path.unwrap_or_else(|| panic!("install the Debian package {package}"));
    let mut nm = Command::new(installed("nm", "binutils"));
    let output = nm.args(["--dynamic", "--defined-only"]).arg(path).output().unwrap();
    let symbols = String::from_utf8(output.stdout).unwrap();
    let function = Regex::new(r" T (\w+)@+(\S+)").unwrap();
    let public = function.captures_iter(&symbols).filter(|found| !found[2].contains("PRIVATE"));
    public.map(|found| found[1].to_owned()).collect()
}

fn inline(header: &str, package: &str) -> BTreeSet<String> {
    let text = fs::read_to_string(Path::new("/usr/include/infiniband").join(header));
    let text = text.unwrap_or_else(|_| panic!("install the Debian package {package}"));
    let function = Regex::new(r"static inline[^;{(]*?(\w+)\(").unwrap();
    function.captures_iter(&text).map(|found| found[1].to_owned()).collect()
}

/// The aliases in a source file, less those on items that the documentation leaves out.
fn aliases_in(source: &str) -> Vec<String> {
    let alias = Regex::new(r#"alias = "(\w+)""#).unwrap();
    let (mut found, mut pending, mut in_trait) = (Vec::new(), Vec::new(), false);
    let mut is_hidden = false;
    for line in source.lines() {
        let names = alias.captures_iter(line).map(|found| found[1].to_owned());
        match line.trim_start() {
            text if text.starts_with("//") => {}
            text if text.starts_with("#![doc(") => found.extend(names),
            text if text.starts_with("#[") => {
                is_hidden |= text == "#[doc(hidden)]";
                pending.extend(names);
            }
            item => {
                if !line.is_empty() && !line.starts_with(' ') {
                    in_trait = line.starts_with("pub trait ") || line.contains(" for ");
                }
                let is_private = item.starts_with("pub(") || item.starts_with("fn ") && !in_trait;
                found.extend(pending.drain(..).filter(|_| !is_private && !is_hidden));
                is_hidden = false;
            }
        }
    }
    found
}

fn aliases_below(path: &Path) -> Vec<String> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| aliases_below(&entry.unwrap().path())).collect(),
        Err(_) => aliases_in(&fs::read_to_string(path).unwrap()),
    }
}

/// Asserts that each name is a doc alias in the crate. The `samples` must be among the names, which
/// proves that the names were read correctly.
fn assert_has_aliases(folder: &str, names: BTreeSet<String>, samples: &[&str]) {
    assert!(samples.iter().all(|&name| names.contains(name)), "{names:?}");
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder).join("src");
    let aliases = aliases_below(&sources);
    let public = names.iter().filter(|name| !name.starts_with('_'));
    let missing = Vec::from_iter(public.filter(|name| !aliases.contains(name)));
    assert!(missing.is_empty(), "no public item in {folder}/src has these aliases: {missing:?}");
}

#[test]
fn an_alias_counts_only_on_a_public_item() {
    let source = r#"#![doc(alias = "a")]
impl Type {
    #[doc(alias = "b", alias = "c")]
    #[inline]
    pub fn shown() {}
    #[doc(alias = "inner")]
    pub(crate) fn inner() {}
    #[doc(alias = "own")]
    fn own() {}
    #[doc(hidden)]
    #[doc(alias = "hidden")]
    pub fn hidden() {}
    // #[doc(alias = "comment")]
    pub fn bare() {}
}
pub trait Trait {
    #[doc(alias = "d")]
    fn method();
}
impl Trait for Type {
    #[doc(alias = "e")]
    fn method() {}
}"#;
    assert_eq!(aliases_in(source), ["a", "b", "c", "d", "e"]);
}

#[test]
fn each_function_of_libibmad_is_an_alias() {
    let names = &exported("libibmad.so.5", "libibmad5") | &inline("mad.h", "libibmad-dev");
    assert_has_aliases("mad", names, &["smp_query_via", "ib_portid_set"]);
}

/// Its header has no inline function.
#[test]
fn each_function_of_libibnetdisc_is_an_alias() {
    let names = exported("libibnetdisc.so.5", "libibnetdisc5");
    assert_has_aliases("mad", names, &["ibnd_discover_fabric"]);
}

#[test]
fn each_function_of_libibumad_is_an_alias() {
    let names = &exported("libibumad.so.3", "libibumad3") | &inline("umad.h", "libibumad-dev");
    assert_has_aliases("umad", names, &["umad_send", "umad_alloc"]);
}

#[test]
fn each_function_of_libibverbs_is_an_alias() {
    let names = &exported("libibverbs.so.1", "libibverbs1") | &inline("verbs.h", "libibverbs-dev");
    assert_has_aliases("verbs", names, &["ibv_alloc_pd", "ibv_post_send"]);
}
