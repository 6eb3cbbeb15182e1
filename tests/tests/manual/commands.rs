//! Generates docs/reference/commands.md from the programs' definitions of their arguments.

use clap::{Arg, ArgAction, Command};
use ib_diags::tools;

use crate::page::{assert_current, code_list, escape, generated_title, read};

const PAGE: &str = "docs/reference/commands.md";

const INTRODUCTION: &str = "\
This page lists every program with its arguments and options, in the words of its `--help`. Every program also takes `--help` and `--version`.
A dagger (†) marks an option that the C tool of the same name does not have.

`ib-diags PROGRAM` runs any of these programs but `ibfabric`. Only a build with the feature `verbs` has `ibv_devices` and `ibv_devinfo`.
";

const COMMON: &str = "
## Common options

Many programs share these options. The section of each program says which of them it takes.

";

/// The help heading of the options that the C tools lack.
const ADDED: &str = "Beyond the C tools";

/// The first of the programs that only a build with `--features ib-diags/verbs` has. They come
/// last, and any other build leaves their part of the page as it is.
const FIRST_VERBS_PROGRAM: &str = "ibv_devices";

/// Every program, with the common options passed down to its subcommands.
pub(crate) fn programs() -> Vec<Command> {
    let build = |tool: &ib_diags::Tool| {
        let mut command = tool.command().disable_help_subcommand(true);
        command.build();
        command
    };
    tools::ALL.iter().map(build).collect()
}

fn arguments(command: &Command) -> impl Iterator<Item = &Arg> {
    let is_built_in = |arg: &Arg| {
        use ArgAction::{Help, HelpLong, HelpShort, Version};
        matches!(arg.get_action(), Help | HelpShort | HelpLong | Version)
    };
    command.get_arguments().filter(move |arg| !arg.is_hide_set() && !is_built_in(arg))
}

fn flags(arg: &Arg) -> Vec<String> {
    let shorts = arg.get_short_and_visible_aliases().into_iter().flatten();
    let longs = arg.get_long_and_visible_aliases().into_iter().flatten();
    shorts.map(|short| format!("-{short}")).chain(longs.map(|long| format!("--{long}"))).collect()
}

/// Text of the help as one line that ends in a full stop.
fn sentence(text: impl ToString) -> String {
    let text = text.to_string();
    let paragraphs = text.split("\n\n").map(|paragraph| {
        let line = Vec::from_iter(paragraph.split_whitespace()).join(" ");
        format!("{}.", escape(line.trim_end_matches('.')))
    });
    Vec::from_iter(paragraphs).join(" ")
}

/// The list item of one argument or option.
fn item(arg: &Arg) -> String {
    let mut spellings = flags(arg);
    // Clap shows an option by its last spelling, with its values.
    spellings.retain(|flag| arg.to_string().split([' ', '=', '[', '.']).next() != Some(flag));
    spellings.push(arg.to_string());
    let dagger = if arg.get_help_heading() == Some(ADDED) { " †" } else { "" };
    let help = arg.get_long_help().or(arg.get_help());
    let help = help.unwrap_or_else(|| panic!("{arg} has no help"));
    let mut text = format!("- {}{dagger}: {}", code_list(spellings), sentence(help));
    if !arg.get_action().takes_values() {
        return text + "\n";
    }

    let mut values = arg.get_possible_values();
    values.retain(|value| !value.is_hide_set() && !arg.is_hide_possible_values_set());
    let are_explained = values.iter().any(|value| value.get_help().is_some());
    if !values.is_empty() && !are_explained {
        text += &format!(" The values are {}.", code_list(values.iter().map(|own| own.get_name())));
    }
    if !arg.get_default_values().is_empty() && !arg.is_hide_default_value_set() {
        let defaults = arg.get_default_values().iter().map(|value| value.to_string_lossy());
        text += &format!(" The default is {}.", code_list(defaults));
    }
    if let Some(name) = arg.get_env() {
        text += &format!(" The environment variable `{}` also sets it.", name.display());
    }
    for value in values.iter().filter(|_| are_explained) {
        let help = value.get_help().map(|help| format!(": {}", sentence(help)));
        text += &format!("\n  - `{}`{}", value.get_name(), help.unwrap_or_default());
    }
    text + "\n"
}

/// The section of a program or, if it has a `parent`, of a subcommand.
fn section(command: &Command, parent: Option<&Command>) -> String {
    let mut text = match parent {
        Some(parent) => format!("\n### {} {}\n\n", parent.get_name(), command.get_name()),
        None => format!("\n## {}\n\n", command.get_name()),
    };
    text += &sentence(command.get_long_about().or(command.get_about()).expect("a description"));
    text += &format!("\n\n```text\n{}\n```\n", command.clone().render_usage());

    let (common, mut own): (Vec<_>, Vec<_>) =
        arguments(command).partition(|arg| arg.is_global_set());
    own.sort_by_key(|arg| !arg.is_positional());
    if !own.is_empty() {
        text += &format!("\n{}", String::from_iter(own.into_iter().map(item)));
    }
    if !common.is_empty() && parent.is_none() {
        let flags = code_list(common.into_iter().map(|arg| flags(arg).remove(0)));
        text += &format!("\nIt takes these [common options](#common-options): {flags}.\n");
    }
    if let Some(closing) = command.get_after_long_help().or(command.get_after_help()) {
        text += &format!("\n```text\n{}\n```\n", closing.to_string().trim_end());
    }
    let subcommands = Vec::from_iter(command.get_subcommands().filter(|own| !own.is_hide_set()));
    if !subcommands.is_empty() {
        text += "\nIts commands are:\n\n";
    }
    for own in &subcommands {
        let (program, name) = (command.get_name(), own.get_name());
        let about = sentence(own.get_about().expect("a description"));
        text += &format!("- [`{name}`](#{program}-{name}): {about}\n");
    }
    text.extend(subcommands.iter().map(|own| section(own, Some(command))));
    text
}

#[test]
fn the_page_is_current() {
    let programs = programs();
    let mut text = generated_title("Commands and options", "the programs' help");
    text += INTRODUCTION;
    text += COMMON;
    let common = programs.iter().flat_map(arguments).filter(|arg| arg.is_global_set());
    for item in common.map(item) {
        if !text.contains(&item) {
            text += &item;
        }
    }
    assert!(text.contains("†:"), "no option is under the heading {ADDED:?}");
    text.extend(programs.iter().map(|program| section(program, None)));

    if tools::drop_in(FIRST_VERBS_PROGRAM).is_none() {
        let old = read(PAGE);
        text.extend(old.find(&format!("\n## {FIRST_VERBS_PROGRAM}\n")).map(|start| &old[start..]));
    }
    assert_current(PAGE, &text);
}
