//! Adds a rule of your own to those of `ibfabric check`: at this site, every switch must have been
//! given a name. The rule needs no code for filters, host lists or JSON.
//!
//!     cargo run --example custom_check -- [SNAPSHOT [KNOWN.json]] > findings.json

use std::error::Error;

use ib_mad::Client;
use ib_mad::health::rule::{Blames, Check, Evidence, Explains, Harms, Observations, Rule};
use ib_mad::health::{self, Checks, Kind, Known, Severity};
use ib_mad::snapshot::Snapshot;

const SWITCH_UNNAMED: Rule = Rule {
    name: "switch-unnamed",
    kind: Kind::Other("site-policy"),
    severity: Severity::Warning,
    checks: &[Check { name: "site-policy", subject: "the site's policy", needs: &[] }],
    blames: Blames::Device,
    harms: Harms::Nobody,
    explains: Explains::Nothing,
    numbers: &[],
    summary: "a switch has no name",
    advice: "Give the switch a host name, or add it to the node name map.",
    manual: "A switch goes by the description that it had when it left the factory.",
    observe,
    tell: |group| format!("{} has no name of its own", group.subject),
};

fn observe(evidence: &Evidence<'_>, out: &mut Observations) {
    for switch in evidence.fabric.switches() {
        let place = evidence.place_in(switch, None);
        if place.end.name.contains("Mellanox Technologies") {
            out.at(place, "a name", "the factory's description");
        }
    }
}

fn checks<'a>() -> Checks<'a> {
    let mut checks = Checks::default();
    checks.extra_rules = &[&SWITCH_UNNAMED];
    checks
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut args = std::env::args().skip(1);
    let snapshot = match args.next() {
        Some(path) => Snapshot::open(path)?,
        None => Client::open(None, None)?.snapshot(&Default::default())?,
    };
    let known = args.next().map(std::fs::read_to_string).transpose()?;
    let known = known.as_deref().map(Known::from_json).transpose()?;

    let mut checks = checks();
    checks.known = known.as_ref();
    let diagnosis = health::check(&snapshot, &checks);
    diagnosis.findings.iter().for_each(|finding| eprintln!("{finding}"));
    println!("{}", serde_json::to_string_pretty(&diagnosis)?);
    Ok(())
}

#[test]
fn the_rule_works_with_every_filter_and_as_json() {
    use ib_mad::fake::{Cable, Fake, Node};

    let fake = Fake::new(
        [
            Node::adapter("gpu1", 1),
            Node::adapter("gpu2", 1),
            Node::switch("leaf1", 8),
            Node::switch("Quantum Mellanox Technologies", 8),
        ],
        [
            Cable::new(("gpu1", 1), ("leaf1", 1)),
            Cable::new(("leaf1", 2), ("Quantum Mellanox Technologies", 2)),
            Cable::new(("gpu2", 1), ("Quantum Mellanox Technologies", 1)),
        ],
    );
    let snapshot = fake.client().snapshot(&Default::default()).unwrap();
    let found = |checks: &Checks<'_>| {
        let findings = health::check(&snapshot, checks).findings;
        Vec::from_iter(findings.iter().map(ToString::to_string))
    };
    let line = "warning site-policy: Quantum Mellanox Technologies has no name of its own";
    assert_eq!(found(&checks()), [line]);

    let mut ignoring = checks();
    ignoring.ignore = &[SWITCH_UNNAMED.kind];
    assert!(found(&ignoring).is_empty());

    for (hosts, count) in [("gpu1", 0), ("gpu2", 1)] {
        let (hosts, mut of_job) = (hosts.parse().unwrap(), checks());
        of_job.hosts = Some(&hosts);
        assert_eq!(found(&of_job).len(), count, "{hosts}");
    }

    let json = serde_json::to_string(&health::check(&snapshot, &checks())).unwrap();
    let (known, mut knowing) = (Known::from_json(&json).unwrap(), checks());
    knowing.known = Some(&known);
    let diagnosis = health::check(&snapshot, &knowing);
    assert_eq!((diagnosis.findings.len(), diagnosis.known.len()), (0, 1));
}
