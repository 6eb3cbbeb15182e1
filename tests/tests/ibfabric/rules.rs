//! What every rule must state, `ibfabric explain`, and the manual's list of rules.

use std::collections::HashSet;
use std::fmt::Write;

use ib_mad::health::{Kind, Rule, Severity};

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

fn manual() -> Result<String, std::fmt::Error> {
    let mut text = String::from(
        "# The rules of `ibfabric check`\n\n\
         <!-- Made from mad/src/analysis/health/rules. See \"Adding a rule\" in architecture.md. -->\n\n\
         Each heading is a kind, which `--ignore` takes, and under it are the rules of that kind.\n\
         `ibfabric explain RULE` prints the same text. [checks.md](../guide/checks.md) explains how a check works.\n",
    );
    for &kind in Kind::ALL {
        writeln!(text, "\n## {kind}")?;
        for rule in Rule::ALL.iter().filter(|rule| rule.kind == kind) {
            let severity = match rule.severity {
                Severity::Critical => "This is critical".to_owned(),
                other => format!("This is a {other}"),
            };
            let checks = Vec::from_iter(rule.checks.iter().map(|check| check.name)).join("` or `");
            writeln!(text, "\n### {}\n\n{}\n", rule.name, rule.manual)?;
            writeln!(text, "{severity}, from the check `{checks}`. {}", rule.advice)?;
            if let numbers @ [_, ..] = rule.numbers {
                let names = Vec::from_iter(numbers.iter().map(|(name, _)| *name)).join("`, `");
                writeln!(text, "\nIts numbers in JSON: `{names}`.")?;
            }
        }
    }
    Ok(text)
}

#[test]
fn the_manual_lists_the_rules_as_they_are() {
    let (path, text) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/reference/rules.md"), manual().unwrap());
    if std::env::var_os("IB_TESTS_WRITE_RULES").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    let is_current = std::fs::read_to_string(path).unwrap() == text;
    assert!(
        is_current,
        "docs/reference/rules.md is out of date: run this test with IB_TESTS_WRITE_RULES=1"
    );
}
