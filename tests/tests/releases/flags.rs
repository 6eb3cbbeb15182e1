//! Programs, subcommands and flags. The baseline has a line for each command, such as
//! `ibfabric check: --pl[an] VALUE, --v[erbose] -v`. What is in brackets may be cut anywhere.
//! Only the drop-in programs promise their abbreviations, since the C tools accept them.

use clap::error::ErrorKind;
use clap::{Arg, ArgAction, Command};

use super::changelog::Removed;
use super::{assert_kept, baseline};

const VALUE: &str = "VALUE";

/// Each program and subcommand, under the words that call it.
fn commands() -> Vec<(String, Command)> {
    let mut all = Vec::new();
    for tool in ib_diags::tools::ALL {
        let mut command = tool.command();
        command.build();
        add(command.get_name(), &command, &mut all);
    }
    all
}

fn add(words: &str, command: &Command, all: &mut Vec<(String, Command)>) {
    all.push((words.into(), command.clone()));
    for sub in command.get_subcommands().filter(|sub| sub.get_name() != "help") {
        for name in [sub.get_name()].into_iter().chain(sub.get_all_aliases()) {
            add(&format!("{words} {name}"), sub, all);
        }
    }
}

/// A parser with the same spellings and no other rules, so that any flag can be tried alone.
fn lenient(command: &Command) -> Command {
    let flags = command.get_arguments().filter(|arg| !arg.is_positional()).map(|arg| {
        let flag = Arg::new(arg.get_id())
            .short(arg.get_short())
            .aliases(arg.get_all_aliases().into_iter().flatten().map(String::from))
            .short_aliases(arg.get_all_short_aliases().into_iter().flatten())
            .action(ArgAction::SetTrue);
        arg.get_long().map(String::from).into_iter().fold(flag, Arg::long)
    });
    let infers = command.clone().try_get_matches_from(["tool", "--hel"]);
    let infers = infers.is_err_and(|error| error.kind() == ErrorKind::DisplayHelp);
    Command::new("tool").args(flags).infer_long_args(infers).disable_help_flag(true)
}

/// The flag that a spelling stands for.
fn meaning<'a>(command: &'a Command, parser: &mut Command, spelling: &str) -> Option<&'a Arg> {
    let matches = parser.try_get_matches_from_mut(["tool", spelling]).ok()?;
    let mut flags = command.get_arguments().filter(|arg| !arg.is_positional());
    flags.find(|arg| matches.get_flag(arg.get_id().as_str()))
}

fn needs_value(arg: &Arg) -> bool {
    arg.get_num_args().is_some_and(|count| count.min_values() > 0)
}

pub(super) fn record() -> String {
    let line = |(words, command): &(String, Command)| {
        let flags = command.get_arguments().filter(|arg| !arg.is_positional());
        let flags: Vec<_> = flags.map(|arg| spellings(command, arg).join(" ")).collect();
        format!("{words}: {}\n", flags.join(", "))
    };
    commands().iter().map(line).collect()
}

fn spellings(command: &Command, arg: &Arg) -> Vec<String> {
    let (mut parser, mut words) = (lenient(command), Vec::<String>::new());
    for long in arg.get_long().into_iter().chain(arg.get_all_aliases().into_iter().flatten()) {
        let long = format!("--{long}");
        let mut works = |end: &usize| meaning(command, &mut parser, &long[..*end]) == Some(arg);
        let ends: Vec<usize> = (3..=long.len()).filter(&mut works).collect();
        for run in ends.chunk_by(|a, b| a + 1 == *b).rev() {
            let (start, rest) = long[..run[run.len() - 1]].split_at(run[0]);
            if !words
                .iter()
                .flat_map(|word| expand(word))
                .any(|word| word == [start, rest].concat())
            {
                words.push(if rest.is_empty() { start.into() } else { format!("{start}[{rest}]") });
            }
        }
    }
    let shorts = arg.get_short().into_iter().chain(arg.get_all_short_aliases().unwrap_or_default());
    words.extend(shorts.map(|short| format!("-{short}")));
    words.extend(needs_value(arg).then(|| VALUE.into()));
    words
}

/// The spellings that `--pl[an]` stands for, the longest first.
fn expand(word: &str) -> Vec<String> {
    let (start, rest) = word.trim_end_matches(']').split_once('[').unwrap_or((word, ""));
    (0..=rest.len()).rev().map(|end| [start, &rest[..end]].concat()).collect()
}

fn broken(baseline: &str, commands: &[(String, Command)], removed: &Removed) -> Vec<String> {
    let mut broken = Vec::new();
    for (words, flags) in baseline.lines().map(|line| line.split_once(": ").unwrap()) {
        let Some((_, command)) = commands.iter().find(|(name, _)| name == words) else {
            if !removed.has_word(words.rsplit(' ').next().unwrap()) {
                broken.push(format!("{words} is gone"));
            }
            continue;
        };
        let mut parser = lenient(command);
        for flag in flags.split(", ") {
            let mut spellings: Vec<_> =
                flag.split(' ').filter(|word| *word != VALUE).flat_map(expand).collect();
            let name = spellings[0].clone();
            if removed.has_word(&name) {
                continue;
            }
            if words.starts_with("ibfabric") {
                spellings.retain(|spelling| *spelling == name || !spelling.starts_with("--"));
            }
            let Some(arg) = meaning(command, &mut parser, &name) else {
                broken.push(format!("{words} {name} is gone"));
                continue;
            };
            if flag.ends_with(VALUE) != needs_value(arg) {
                broken.push(format!("{words} {name} has gained or lost its value"));
            }
            for spelling in spellings.iter().filter(|spelling| !removed.has_word(spelling)) {
                if meaning(command, &mut parser, spelling) != Some(arg) {
                    broken.push(format!("{words} {spelling} meant {name}"));
                }
            }
        }
    }
    broken
}

#[test]
fn every_flag_stays_or_is_named_in_the_changelog() {
    let commands = commands();
    assert_kept(|release, removed| broken(&baseline(release, "flags"), &commands, removed));
}

#[test]
fn a_lost_flag_or_abbreviation_is_noticed() {
    let flag = |long: &'static str| Arg::new(long).long(long).action(ArgAction::SetTrue);
    let removed = Removed::parse("\n### Removed\n`tool --old`, `tool gone`\n## 1.0\n", "1.0");
    let judge = |flags: &[Arg]| {
        let mut command = Command::new("tool").args(flags).infer_long_args(true);
        command.build();
        broken("tool: --pl[an] -p, --o[ld]", &[("tool".into(), command)], &removed).join("; ")
    };
    let plan = flag("plan").short('p');
    assert_eq!(judge(&[plan.clone().hide(true), flag("port")]), "");
    assert_eq!(judge(&[flag("port")]), "tool --plan is gone");
    assert!(judge(&[flag("plan"), flag("port").short('p')]).starts_with("tool -p meant"));
    assert!(judge(&[plan.clone(), flag("plot")]).starts_with("tool --pl meant --plan"));
    assert_eq!(judge(&[plan.clone().alias("pl"), flag("plot")]), "");
    assert!(judge(&[plan.action(ArgAction::Set)]).contains("its value"));
    assert_eq!(broken("tool sub: -p\ntool gone: -p", &[], &removed), ["tool sub is gone"]);
}
