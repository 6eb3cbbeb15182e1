//! What every rule must state, and `ibfabric explain`.

use std::collections::HashSet;

use ib_mad::health::{Kind, Rule};

use crate::Site;

#[test]
fn rules_have_names_of_their_own_and_explain_only_what_exists() {
    let names: HashSet<_> = Rule::ALL.iter().map(|rule| rule.name).collect();
    assert_eq!(names.len(), Rule::ALL.len());
    let kinds: HashSet<_> = Rule::ALL.iter().map(|rule| rule.kind.name()).collect();
    assert_eq!(kinds, Kind::ALL.iter().map(|kind| kind.name()).collect());
    for rule in Rule::ALL {
        for name in rule.explains.names() {
            assert!(names.contains(name) || kinds.contains(name), "{}: {name}", rule.name);
        }
        for text in [rule.advice, rule.manual] {
            assert!(text.ends_with('.') && !text.contains("  "), "{}: {text}", rule.name);
        }
        assert!(!rule.checks.is_empty(), "{}", rule.name);
    }
}

#[test]
fn explain_takes_a_rule_a_kind_or_an_id() {
    let site = Site::new();
    let lines = site.run("explain").assert_ok().out.lines().count();
    assert_eq!(lines, Rule::ALL.len());
    site.run("explain Lanes-Lost").assert_ok().assert_out(&["When: A link has fewer", "Next: "]);
    site.run("explain link-width").assert_out(&["lanes-lost (", "lanes-not-enabled ("]);
    site.run("explain deadlock").assert_out(&["only with --watch or --since"]);
    let run = site.ours("ibfabric explain --json raw-ber@0x0002c90300000a00/3");
    assert_eq!(run.json()["rules"][0]["kind"], "bit-errors");
    let run = site.run("explain nothing");
    run.assert_status(2).assert_err(&["no rule or kind is called \"nothing\""]);
    assert_eq!(run.wire.mads, 0);
}
