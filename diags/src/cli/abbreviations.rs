//! `getopt_long` accepts any unambiguous prefix of an option's name. An option that this project
//! adds must not make a prefix ambiguous that works with the C tool.

use clap::{Arg, Command};

use super::ADDED;

/// Makes an alias of each abbreviation that the C tool accepts and our own options would make
/// ambiguous.
pub(super) fn keep(command: Command) -> Command {
    let is_added = |arg: &Arg| arg.get_help_heading() == Some(ADDED);
    let (mut classic, mut added, mut names) = (Vec::new(), Vec::new(), Vec::new());
    for (arg, long) in command.get_arguments().filter_map(|arg| Some((arg, arg.get_long()?))) {
        if is_added(arg) { &mut added } else { &mut classic }.push(long.to_owned());
        names.push(long.to_owned());
        names.extend(arg.get_all_aliases().into_iter().flatten().map(str::to_owned));
    }
    command.mut_args(|arg| {
        let Some(long) = arg.get_long().filter(|_| !is_added(&arg)) else { return arg };
        let lengths = longest_shared_start(long, &classic) + 1..=longest_shared_start(long, &added);
        let starts = lengths.filter_map(|end| long.get(..end)).map(str::to_owned);
        let aliases = Vec::from_iter(starts.filter(|start| !names.contains(start)));
        arg.aliases(aliases)
    })
}

/// The length of the longest prefix that an option's name shares with another of these options.
fn longest_shared_start(long: &str, options: &[String]) -> usize {
    let shared =
        |other: &String| long.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    options.iter().filter(|other| *other != long).map(shared).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use clap::ArgAction;

    use super::*;

    #[test]
    fn a_shared_start_means_the_option_of_the_c_tool() {
        let flag = |long: &'static str| Arg::new(long).long(long).action(ArgAction::SetTrue);
        let command = keep(Command::new("tool").infer_long_args(true).args([
            flag("cas-only"),
            flag("config"),
            flag("capture").help_heading(ADDED),
        ]));
        let given = |line: &str, id| {
            Some(command.clone().try_get_matches_from(line.split(' ')).ok()?.get_flag(id))
        };
        assert_eq!(given("tool --ca", "cas-only"), Some(true));
        assert_eq!(given("tool --cap", "capture"), Some(true));
        assert_eq!(given("tool --c", "config"), None);
    }
}
