//! `ibfabric explain`: what a rule finds, and what to do about it.

use std::io;

use anyhow::{Result, ensure};
use ib_mad::health::Rule;
use serde_json::json;

use super::check::option;
use super::printer::Printer;
use crate::context::Context;

const EXAMPLES: &str = "\
Examples:
  ibfabric explain                  List all rules
  ibfabric explain lanes-lost       One rule
  ibfabric explain link-width       All rules of one kind";

/// Explain when a rule of `ibfabric check` reports a finding, and what to do about it
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The name of a rule, a kind of finding, or a finding's id [default: list all rules]
    rule: Option<String>,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    // The id of a finding starts with its rule, so an id from an alert may be pasted as it is.
    let name = args.rule.as_deref().map(|text| text.split('@').next().unwrap_or(text).trim());
    let is_named = |rule: &&Rule| {
        let names = [rule.name, rule.kind.name()];
        name.is_none_or(|name| names.iter().any(|own| own.eq_ignore_ascii_case(name)))
    };
    let mut rules: Vec<_> = Rule::ALL.iter().copied().filter(is_named).collect();
    rules.sort_by_key(|rule| rule.kind);
    ensure!(
        !rules.is_empty(),
        "no rule or kind is called {:?}; `ibfabric explain` lists them",
        name.unwrap_or_default()
    );
    if cx.options.json {
        cx.print_json(&json!({ "rules": rules }))?;
        return Ok(0);
    }
    let out = &mut Printer::new(&mut cx.out, true);
    for (index, rule) in rules.iter().enumerate() {
        match name {
            None => out.line(0, format_args!("{:<20}{:<26}{}", rule.kind, rule.name, rule.summary)),
            Some(_) if index == 0 => print(out, rule),
            Some(_) => out.line(0, "").and_then(|()| print(out, rule)),
        }?;
    }
    Ok(0)
}

fn print(out: &mut Printer<'_>, rule: &Rule) -> io::Result<()> {
    out.line(0, format_args!("{} ({} {}): {}", rule.name, rule.severity, rule.kind, rule.summary))?;
    out.paragraph(2, "When:", rule.manual)?;
    if let Some(mut options) = rule.checks.iter().map(option).collect::<Option<Vec<_>>>() {
        options.dedup();
        let options = options.join(" or ").replace("--watch", "--watch or --since");
        out.paragraph(2, "Only:", &format!("It runs only with {options}."))?;
    }
    if let names @ [_, ..] = rule.explains.names() {
        let names = names.join(", ");
        out.paragraph(2, "Also:", &format!("Its finding takes in its own effects: {names}."))?;
    }
    out.paragraph(2, "Next:", rule.advice)
}
