//! `ibnetdiscover`, `iblinkinfo` and the lists of nodes, beside Debian's tools.
//!
//! Live listings may order nodes differently. From one cache, both toolsets must agree to the byte.

mod cache;
mod chassis;
mod diff;
mod ibcacheedit;
mod json;
mod live;
mod partial;
mod saved;

const LEAF1: &str = "0x0002c90200001000";
const LEAF2: &str = "0x0002c90200002000";
const GPU04: &str = "0x0002c9030000d000";

const TOPOLOGIES: [&str; 3] = ["ibnetdiscover", "ibnetdiscover -f", "ibnetdiscover -g"];

const LISTINGS: [&str; 14] = [
    "ibnetdiscover --ports",
    "ibnetdiscover -l",
    "ibnetdiscover -H -p",
    "ibnetdiscover -S -H",
    "ibnetdiscover --Sw",
    "ibnetdiscover -R -l",
    "iblinkinfo",
    "iblinkinfo -l",
    "iblinkinfo -p -l",
    "iblinkinfo -a -n 0",
    "iblinkinfo --additional",
    "iblinkinfo --cas-only --switches-only -l",
    "iblinkinfo --switches-only --cas-only",
    "iblinkinfo -o 2",
];

/// The command lines, each with more options.
fn with(lines: &[&str], options: &str) -> String {
    let lines = lines.iter().map(|line| format!("{line} {options}\n"));
    lines.collect()
}
