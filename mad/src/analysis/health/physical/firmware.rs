//! `firmware-mismatch`.

use std::collections::BTreeMap;

use crate::fabric::Node;
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::inputs::Inputs;
use crate::health::{Kind, Severity, physical, words};
use crate::phy::Version;

const DIFFERS: Rule = Rule {
    name: "firmware-differs",
    kind: Kind::FirmwareMismatch,
    severity: Severity::Warning,
    summary: "devices of one kind run different firmware",
    advice: "Unless an update is under way, install the usual version there, and restart the \
             device. `ibfabric inventory` lists all versions.",
};

pub(crate) fn check(exam: &mut Exam<'_>, _: &Inputs<'_>) {
    let mut boards = BTreeMap::<String, BTreeMap<Version, Vec<Node<'_>>>>::new();
    let mut unknown = Vec::new();
    for node in exam.fabric.nodes() {
        let reading = physical::node(exam.snapshot, node).filter(|node| node.general.is_some());
        match reading.map(|reading| reading.psid().zip(reading.firmware())) {
            Some(Some((psid, version))) => {
                boards.entry(psid).or_default().entry(version).or_default().push(node)
            }
            Some(None) => {
                unknown.push(exam.place_in(node, None).noting("it gives no PSID or version"))
            }
            None => {}
        }
    }
    for (psid, versions) in boards {
        // Of versions that are equally common, the latest.
        let Some((usual, most)) = versions.iter().max_by_key(|(_, nodes)| nodes.len()) else {
            continue;
        };
        for (version, nodes) in versions.iter().filter(|(version, _)| *version != usual) {
            let expected =
                format!("{usual}, as on {} with PSID {psid}", words::count(most.len(), "node"));
            let finding = DIFFERS
                .finding(expected, format!("{version} on {}", words::count(nodes.len(), "node")));
            let places: Vec<_> = nodes.iter().map(|&node| exam.place_in(node, None)).collect();
            exam.add(
                finding
                    .at(places)
                    .with("nodes", nodes.len() as u64)
                    .with("usual_nodes", most.len() as u64),
            );
        }
    }
    exam.skip_at(unknown, |nodes| format!("the firmware of {}", words::count(nodes, "node")));
}
