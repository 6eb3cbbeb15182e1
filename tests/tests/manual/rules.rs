//! Generates docs/reference/rules.md from the rules.

use ib_mad::health::{Kind, Rule, Severity};

use crate::page::{assert_current, code_list, generated_title};

const INTRODUCTION: &str = "\
A rule looks for one fault. This page groups the rules by the kind of finding that they report, which is the word that `--ignore` takes.
`ibfabric explain RULE` prints the same text. The guide explains [how to run a check and read its findings](../guide/checks.md).
";

fn section(rule: &Rule) -> String {
    let severity = match rule.severity {
        Severity::Critical => "critical".to_owned(),
        other => format!("a {other}"),
    };
    let checks = Vec::from_iter(rule.checks.iter().map(|check| check.name)).join("` or `");
    let mut text = format!(
        "\n### {}\n\n{}\n\n**What to do:** {}\n\nThe finding is {severity}, and comes from the check `{checks}`.",
        rule.name, rule.manual, rule.advice
    );
    if !rule.numbers.is_empty() {
        let names = code_list(rule.numbers.iter().map(|(name, _)| name));
        text += &format!(" In JSON, its `values` can have {names}.");
    }
    text + "\n"
}

#[test]
fn the_page_is_current() {
    let mut text =
        generated_title("The rules of `ibfabric check`", "mad/src/analysis/health/rules");
    text += INTRODUCTION;
    for &kind in Kind::ALL {
        text += &format!("\n## {kind}\n");
        text.extend(Rule::ALL.iter().filter(|rule| rule.kind == kind).map(|rule| section(rule)));
    }
    assert_current("docs/reference/rules.md", &text);
}
