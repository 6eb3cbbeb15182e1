//! The tree of hosts and switches, as Slurm and Kubernetes take it.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};

use anyhow::{Result, ensure};
use ib_mad::fabric::Node;
use ib_mad::names::{HostList, is_factory_description};
use ib_mad::shape::{Branch, Shape};
use serde_json::{Value, json};

use super::LISTED;
use crate::text::plain;
use crate::tools::ibfabric::text::{count, list, natural_order};

/// NVIDIA's Topograph labels each tier under this prefix, with the tier's number from 0.
const TIER_LABEL: &str = "fabric.topograph.run/tier-";

/// Its earlier releases gave the first three tiers these labels, which schedulers still ask for.
const NAMED_LABELS: [&str; 3] = [
    "network.topology.nvidia.com/leaf",
    "network.topology.nvidia.com/spine",
    "network.topology.nvidia.com/core",
];

/// Kubernetes allows a label's value 63 characters. This leaves room for a number.
const MAX_NAME: usize = 56;

/// Switches that the scheduler takes as one.
struct Group {
    /// It is safe in Slurm's configuration, as a label's value, and in a shell.
    name: String,
    tier: usize,
    switches: Vec<String>,
    /// Its hosts at tier 0, and otherwise its groups of the tier below.
    members: HostList,
}

pub(super) struct Tree {
    /// The lowest tier first.
    groups: Vec<Group>,
    /// What is left out, and why.
    pub(super) problems: Vec<String>,
}

impl Tree {
    pub(super) fn new(shape: &Shape<'_>, wanted: Option<&HostList>) -> Result<Self> {
        let spellings = wanted
            .map(|wanted| HashMap::<_, _>::from_iter(wanted.iter().map(|name| (key(name), name))));
        // Use the spelling from `--hosts`, because that is the one the scheduler recognises.
        let name_of = |host: usize| {
            let name = shape.hosts()[host].name()?;
            spellings.as_ref().map_or(Some(name), |spellings| spellings.get(&key(name)).copied())
        };
        let (mut groups, mut used, mut below) =
            (Vec::new(), HashSet::new(), Vec::<Option<String>>::new());
        for (tier, level) in shape.tree().iter().enumerate() {
            let mut names = vec![None; level.len()];
            let mut branches: Vec<_> = level.iter().enumerate().collect();
            branches.sort_by_cached_key(|(_, branch)| natural_order(&base_name(shape, branch)));
            for (index, branch) in branches {
                let hosts = branch.hosts.iter().filter_map(|&host| name_of(host));
                let children = branch.children.iter().filter_map(|&child| below[child].as_deref());
                let mut members = HostList::default();
                hosts.chain(children).try_for_each(|name| members.insert(name))?;
                if members.is_empty() {
                    continue;
                }
                let name = unique(base_name(shape, branch), &mut used);
                let mut switches: Vec<_> =
                    branch.switches.iter().map(|&own| plain(shape.label(own))).collect();
                switches.sort_by_cached_key(|switch| natural_order(switch));
                names[index] = Some(name.clone());
                groups.push(Group { name, tier, switches, members });
            }
            below = names;
        }
        ensure!(
            !groups.is_empty(),
            "no host with a name was found on a switch; give --plan or --node-name-map, or check --hosts"
        );
        let mut tree = Self { groups, problems: Vec::new() };
        tree.problems.extend(tree.left_out(shape, wanted));
        Ok(tree)
    }

    fn left_out(&self, shape: &Shape<'_>, wanted: Option<&HostList>) -> Option<String> {
        let placed: HashSet<_> = self.at_tier(0).flat_map(|group| group.members.iter()).collect();
        let (what, names): (_, Vec<String>) = match wanted {
            Some(wanted) => (
                "host",
                wanted.iter().filter(|name| !placed.contains(name)).map(Into::into).collect(),
            ),
            None => {
                let nameless = shape.hosts().iter().filter(|host| host.name().is_none());
                ("adapter", nameless.map(|host| host.adapters()[0].guid().to_string()).collect())
            }
        };
        let reason = if wanted.is_some() { "not found in the fabric" } else { "with no host name" };
        (!names.is_empty()).then(|| {
            format!(
                "left out {} {reason}: {}",
                count(names.len(), what),
                list(names.iter(), LISTED)
            )
        })
    }

    fn at_tier(&self, tier: usize) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |group| group.tier == tier)
    }

    pub(super) fn write_slurm(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "# For TopologyPlugin=topology/tree, written by ibfabric topology")?;
        for Group { name, tier, switches, members } in &self.groups {
            if switches.len() > 1 {
                // A backslash at the end of a line would join the next line to the comment.
                writeln!(
                    out,
                    "# {name} stands for {}",
                    list(switches.iter(), LISTED).replace('\\', " ")
                )?;
            }
            writeln!(
                out,
                "SwitchName={name} {}={members}",
                if *tier == 0 { "Nodes" } else { "Switches" }
            )?;
        }
        Ok(())
    }

    pub(super) fn write_kubernetes(&self, out: &mut impl Write) -> io::Result<()> {
        for (host, labels) in self.labels() {
            let labels = Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}")));
            writeln!(
                out,
                "kubectl label --overwrite node {} {}",
                host.to_lowercase(),
                labels.join(" ")
            )?;
        }
        Ok(())
    }

    /// Each host with the keys and values of its labels.
    fn labels(&self) -> Vec<(&str, Vec<(String, &str)>)> {
        let upper = self.groups.iter().filter(|group| group.tier > 0);
        let parents: HashMap<_, _> =
            upper.flat_map(|group| group.members.iter().map(move |child| (child, group))).collect();
        let mut hosts = Vec::new();
        for leaf in self.at_tier(0) {
            let path =
                std::iter::successors(Some(leaf), |group| parents.get(&*group.name).copied());
            let numbered =
                path.clone().map(|group| (format!("{TIER_LABEL}{}", group.tier), &*group.name));
            let named =
                NAMED_LABELS.iter().zip(path).map(|(&key, group)| (key.into(), &*group.name));
            let labels: Vec<_> = numbered.chain(named).collect();
            hosts.extend(leaf.members.iter().map(|host| (host, labels.clone())));
        }
        hosts
    }

    pub(super) fn json(&self) -> Value {
        let groups = self.groups.iter().map(|Group { name, tier, switches, members }| {
            json!({ "name": name, "tier": tier, "switches": switches, "members": Vec::from_iter(members.iter()) })
        });
        let hosts = self
            .labels()
            .into_iter()
            .map(|(host, labels)| json!({ "name": host, "labels": Value::from_iter(labels) }));
        json!({ "groups": Vec::from_iter(groups), "hosts": Vec::from_iter(hosts) })
    }
}

/// A host's name without its domain and its letter case.
fn key(host: &str) -> String {
    host.split('.').next().unwrap_or_default().to_lowercase()
}

/// Names a group after its first switch, preferring switches that do not have a factory name.
fn base_name(shape: &Shape<'_>, branch: &Branch<'_>) -> String {
    let name = |&switch: &Node<'_>| {
        let label = shape.label(switch);
        let words = label.split(|next: char| !next.is_ascii_alphanumeric() && !"_.".contains(next));
        let name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-");
        let name = name.trim_matches(['_', '.', '-']);
        match is_factory_description(label) || name.is_empty() || name.len() > MAX_NAME {
            true => (true, format!("switch-{:016x}", switch.guid().0)),
            false => (false, name.to_owned()),
        }
    };
    let names = branch.switches.iter().map(name);
    names.min_by_key(|(is_unnamed, name)| (*is_unnamed, natural_order(name))).unwrap_or_default().1
}

fn unique(base: String, used: &mut HashSet<String>) -> String {
    let numbered = (2..).map(|number| format!("{base}-{number}"));
    let mut names = std::iter::once(base.clone()).chain(numbered);
    names.find(|name| used.insert(name.clone())).unwrap_or_default()
}
