//! `getopt_long` takes any start of an option's name that no other has. So that a new option breaks
//! no script, a start that several options share means the oldest of them, if there is only one.

use clap::{Arg, Command};

use super::ADDED;

/// By program or subcommand, the options that are newer than a released one which starts alike.
/// The test of the released flags tells when one is missing.
const LATER: [(&str, &[&str]); 5] = [
    ("check", &["hosts", "plan-columns"]),
    ("diff", &["phy"]),
    ("export", &["lean", "phy", "phy-interval", "plan", "plan-columns"]),
    ("report", &["hosts", "plan-columns"]),
    ("snapshot", &["partitions", "phy"]),
];

/// When an option came, the oldest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Classic,
    Added,
    Later,
}

/// Makes an alias of each abbreviation that a newer option would take away, in subcommands too.
pub(super) fn keep(command: Command) -> Command {
    let later = LATER.iter().find(|(name, _)| *name == command.get_name());
    let origin = |arg: &Arg, long| match later {
        Some((_, later)) if later.contains(&long) => Origin::Later,
        _ if arg.get_help_heading() == Some(ADDED) => Origin::Added,
        _ => Origin::Classic,
    };
    let (mut options, mut names) = (Vec::new(), Vec::new());
    for (arg, long) in command.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?))) {
        options.push((long.to_owned(), origin(arg, long)));
        names.push(long.to_owned());
        names.extend(arg.get_all_aliases().into_iter().flatten().map(str::to_owned));
    }
    let command = command.mut_args(|arg| {
        let starts = arg.get_long().into_iter().flat_map(|long| contested(long, &options));
        let aliases = Vec::from_iter(starts.filter(|start| !names.contains(start)));
        arg.aliases(aliases)
    });
    // Each subcommand gets its own copy of the common options, since they have other rivals there.
    let common = Vec::from_iter(command.get_arguments().filter(|arg| arg.is_global_set()).cloned());
    command.mut_subcommands(|subcommand| keep(subcommand.args(&common)))
}

/// The starts of an option's name that it shares with newer options alone.
fn contested(long: &str, options: &[(String, Origin)]) -> Vec<String> {
    let own = options.iter().find(|(name, _)| name == long).map(|&(_, origin)| origin);
    let (mut with_newer, mut with_rest) = (0, 0);
    for (other, origin) in options.iter().filter(|(other, _)| other != long) {
        let shared = long.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
        let longest = if Some(*origin) > own { &mut with_newer } else { &mut with_rest };
        *longest = shared.max(*longest);
    }
    (with_rest + 1..=with_newer).filter_map(|end| long.get(..end)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use clap::ArgAction;

    use super::*;

    #[test]
    fn a_shared_start_means_the_one_oldest_option() {
        let flag = |long: &'static str| Arg::new(long).long(long).action(ArgAction::SetTrue);
        let added = |long| flag(long).help_heading(ADDED).global(true);
        let command = Command::new("tool")
            .infer_long_args(true)
            .args([flag("cas-only"), flag("config"), added("capture"), added("pkey")])
            .subcommand(Command::new("snapshot").arg(flag("phy")));
        let command = keep(command);
        let given = |line: &str, id| {
            let matches = command.clone().try_get_matches_from(line.split(' ')).ok()?;
            Some(matches.subcommand().map_or(&matches, |(_, own)| own).get_flag(id))
        };
        assert_eq!(given("tool --ca", "cas-only"), Some(true));
        assert_eq!(given("tool --cap", "capture"), Some(true));
        assert_eq!(given("tool --c", "config"), None);
        assert_eq!(given("tool snapshot --p", "pkey"), Some(true));
        assert_eq!(given("tool snapshot --ph", "phy"), Some(true));
    }

    #[test]
    fn every_later_option_exists() {
        let programs = Vec::from_iter(crate::tools::ALL.iter().map(|tool| tool.command()));
        let all = || programs.iter().chain(programs.iter().flat_map(Command::get_subcommands));
        for (name, later) in LATER {
            let command = all().find(|command| command.get_name() == name).unwrap();
            for &long in later {
                let mut longs = command.get_arguments().filter_map(Arg::get_long);
                assert!(longs.any(|own| own == long), "{name} --{long}");
            }
        }
    }
}
