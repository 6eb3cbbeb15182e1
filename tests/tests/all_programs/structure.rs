//! Rules that hold across all the programs.

use std::fs;
use std::path::{Path, PathBuf};

use ib_tests::fake::Fake;
use ib_tests::{Device, Host, inside};
use regex::Regex;

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../diags/src");

/// The programs that are another program with some of its options fixed.
const WRAPPERS: [(&str, &str); 5] = [
    ("dump_lfts", "dump_fts"),
    ("dump_mfts", "dump_fts"),
    ("ibhosts", "ibnodes"),
    ("ibrouters", "ibnodes"),
    ("ibswitches", "ibnodes"),
];

/// Each Rust file below a folder: its path relative to [`SOURCE`], and its code without tests and
/// comments.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| match fs::read_to_string(&path) {
        _ if path.is_dir() => sources(&path),
        Ok(text) if path.extension().is_some_and(|end| end == "rs") => {
            let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
            let code: Vec<_> = lines.filter(|line| !line.trim().starts_with("//")).collect();
            vec![(path.strip_prefix(SOURCE).unwrap().into(), code.join("\n"))]
        }
        _ => Vec::new(),
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn a_program_uses_another_only_to_wrap_it() {
    let sources = sources(&Path::new(SOURCE).join("tools"));
    let owner = |path: &Path| path.with_extension("").iter().nth(1).unwrap().display().to_string();
    let mut programs: Vec<_> = sources.iter().map(|(path, _)| owner(path)).collect();
    programs.retain(|name| name != "mod");
    let mention = format!(r"\b(?:super|tools)::(?:\{{[^;]*?)?\b({})\b", programs.join("|"));
    let mention = Regex::new(&mention).unwrap();
    let mut uses = Vec::new();
    for (path, code) in &sources {
        uses.extend(mention.captures_iter(code).map(|found| (owner(path), found[1].to_owned())));
    }
    uses.retain(|(user, used)| user != used);
    uses.sort();
    uses.dedup();
    assert_eq!(uses, WRAPPERS.map(|(user, used)| (user.into(), used.into())));
}

#[test]
fn system_files_and_written_files_each_have_one_owner() {
    for (pattern, owner) in [
        (r#""/etc/|"/sys/|Sysfs::(new|default)"#, "system.rs"),
        (r"File::create|fs::write|\.truncate\(true\)|\.append\(true\)", "output/file"),
    ] {
        let (pattern, mut found) = (Regex::new(pattern).unwrap(), sources(Path::new(SOURCE)));
        found.retain(|(_, code)| pattern.is_match(code));
        let paths: Vec<_> = found.iter().map(|(path, _)| path).collect();
        assert!(!paths.is_empty() && paths.iter().all(|path| path.starts_with(owner)), "{paths:?}");
    }
}

#[test]
fn a_run_in_this_process_does_not_see_the_host() {
    inside(
        || Host::new([Device::new("mlx5_0", 1)]),
        || {
            for line in ["ibstat", "ibstatus", "ibfabric host"] {
                Fake::lab().ours(line).assert_failed(&["has no host"]);
            }
        },
    );
}

#[test]
fn no_program_asks_for_the_vendor_attribute_against_the_config() {
    let (folder, fake) = (tempfile::tempdir().unwrap(), Fake::lab());
    let config = folder.path().join("conf");
    fs::write(&config, "MLX_EPI=false\n").unwrap();
    // Without a route to LID 5, the tools that look for that LID fall back on discovery.
    fake.change(|network| network.node("leaf1").unicast[5] = 255);
    let asks = |line: &str| {
        let run = fake.ours(line);
        assert!(run.wire.smps > 0, "{run}");
        run.requests.iter().any(|request| request.attribute == 0xff90)
    };
    assert!(asks("iblinkinfo"));
    let lines =
        "ibtracert 5 1; ibtracert gpu04 leaf1; ibnetdiscover; iblinkinfo; iblinkinfo -S gpu04
        ibnodes; ibqueryerrors -r; ibqueryerrors -G gpu04; dump_fts; ibroute leaf2; ibaddr gpu04
        smpquery pi 10 1; smpquery pi gpu04 1; perfquery -a -l leaf1; ibportstate 10 1
        ibportstate --dry-run 10 3 disable; ibportstate --dry-run 10 7 width 1
        ibportstate --dry-run 10 0 lid 99; ibportstate --wait 11 2 reset
        ibfabric check --routes; ibfabric snapshot /dev/null; ibfabric export --once";
    let mut lines: Vec<_> = lines.split([';', '\n']).collect();
    lines.retain(|line| asks(&format!("{line} -z {}", config.display())));
    assert_eq!(lines, [""; 0]);
}
