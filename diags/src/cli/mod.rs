//! The options that all programs share, and the manners of `getopt_long`.

mod operation;
mod options;

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use clap::{Arg, ArgAction, Command, value_parser};
use ib_mad::import::Format;
use ib_umad::{Guid, Lid};

pub(crate) use self::operation::Operation;
pub(crate) use self::options::{Addressing, Options};
use crate::output::Output;

/// The help heading of every option that the C tool of the same name lacks.
pub(crate) const ADDED: &str = "Beyond the C tools";

const COMMON: &str = "Common options";

/// A number: decimal or `0x` hex, whole, in range, and with no leading zero. A clap value parser.
pub(crate) fn number<T: TryFrom<u64>>(text: &str) -> Result<T> {
    Ok(ib_umad::parse_number(text)?)
}

/// A number within `range`.
pub(crate) fn number_in<T>(text: &str, range: RangeInclusive<T>) -> Result<T>
where
    T: TryFrom<u64> + PartialOrd + std::fmt::Display,
{
    let value = T::try_from(number::<u64>(text)?).ok().filter(|value| range.contains(value));
    value.ok_or_else(|| anyhow!("{text} is not between {} and {}", range.start(), range.end()))
}

/// A time in whole seconds, within `range`. The result is a clap value parser.
pub(crate) fn seconds(range: RangeInclusive<u32>) -> impl Fn(&str) -> Result<Duration> + Clone {
    move |text| Ok(Duration::from_secs(number_in(text, range.clone())?.into()))
}

/// A big-endian number of `N` bytes, where C reads hex whether or not `0x` comes first.
pub(crate) fn hex<const N: usize>(text: &str) -> Result<[u8; N]> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let digits: Option<Vec<u32>> = digits.chars().rev().map(|digit| digit.to_digit(16)).collect();
    let digits = digits.filter(|digits| !digits.is_empty());
    let digits = digits.with_context(|| format!("{text:?} is not a hex number"))?;
    let mut bytes = [0; N];
    for (place, &digit) in digits.iter().enumerate().filter(|&(_, &digit)| digit != 0) {
        anyhow::ensure!(place < 2 * N, "{text} has more than {} bits", 8 * N);
        bytes[N - 1 - place / 2] |= (digit as u8) << (place % 2 * 4);
    }
    Ok(bytes)
}

/// A vendor's OUI.
pub(crate) fn oui(text: &str) -> Result<u32> {
    number_in(text, 1..=0xff_ffff)
}

/// A unicast LID.
pub(crate) fn lid(text: &str) -> Result<Lid> {
    let lid = number(text).map(Lid)?;
    anyhow::ensure!(lid.is_unicast(), "{text} is not a unicast LID (1 to 0xbfff)");
    Ok(lid)
}

/// A GUID other than zero.
pub(crate) fn guid(text: &str) -> Result<Guid> {
    let guid = number(text).map(Guid)?;
    anyhow::ensure!(guid != Guid(0), "0 is not a GUID");
    Ok(guid)
}

/// A key. A word in its place, such as `x`, has it asked for on the terminal, which keeps it out
/// of the shell's history. No error repeats it.
pub(crate) fn key(text: &str, name: &str) -> Result<u64> {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return secret(text, name);
    }
    let typed = rpassword::prompt_password(format!("{name}: "));
    secret(
        typed.with_context(|| format!("the {name} is no number, and cannot be asked for"))?.trim(),
        name,
    )
}

pub(crate) fn secret(text: &str, name: &str) -> Result<u64> {
    number(text).map_err(|_| anyhow!("the {name} is not a decimal or 0x hex number of 64 bits"))
}

fn common() -> impl Iterator<Item = Arg> {
    let arg = |long: &'static str, help: &'static str| Arg::new(long).long(long).help(help);
    let value = |long, name: &'static str, help| arg(long, help).value_name(name);
    let file = |long, help| value(long, "FILE", help).value_parser(value_parser!(PathBuf));
    let switch = |long, help| arg(long, help).action(ArgAction::SetTrue);
    let count = |long, help| arg(long, help).action(ArgAction::Count);
    let timeout = |text: &str| number_in(text, 1..=i32::MAX as u64);

    let classic = [
        value("Ca", "DEVICE", "Send from this local device").short('C'),
        value("Port", "PORT", "Send from this local port").short('P').value_parser(number::<u8>),
        switch("Direct", "Take addresses as directed routes, such as 0,1,7").short('D'),
        switch("Lid", "Take addresses as LIDs (the default)").short('L'),
        switch("Guid", "Take addresses as port GUIDs").short('G'),
        value("timeout", "MS", "Wait this long for each try [default: 1000]")
            .short('t')
            .value_parser(timeout),
        value("sm_port", "LID", "Ask the SA at this LID").short('s').value_parser(lid),
        switch("show_keys", "Show keys instead of hiding them").short('K'),
        value("m_key", "KEY", "Send this M_Key; give x to be asked for it").short('y'),
        file("config", "Read defaults from this file too, after ibdiag.conf")
            .short('z')
            .action(ArgAction::Append),
        count("errors", "Report each request that times out or is refused").short('e'),
        count("verbose", "Say more").short('v'),
        count("debug", "Trace every MAD on standard error").short('d'),
    ];
    let added = [
        value("pkey-idx", "INDEX", "Send all but SMPs with this entry of the P_Key table")
            .short('Y')
            .value_parser(number::<u16>),
        file("keys", "Send each port its own key, from OpenSM's cache files in this folder")
            .value_name("DIR"),
        file("node-name-map", "Name nodes by this file of GUIDs and names"),
        switch("json", "Print one JSON object"),
        switch("strict", "Fail if any part of the result is missing"),
        file("capture", "Record all MADs in a file that Wireshark opens")
            .value_parser(Output::parser(Format::Capture)),
    ];
    let under = |heading| move |arg: Arg| arg.help_heading(heading).global(true);
    classic.map(under(COMMON)).into_iter().chain(added.map(under(ADDED)))
}

/// Adds the common options, but those in `without`, to a program's own. One without `-y` sends no
/// SMPs, and so has no `--keys` either. One without `-Y` still takes it, as rdma-core 65 does, but
/// leaves it out of its help.
pub(crate) fn complete(command: Command, without: &str) -> Command {
    let is_named = |arg: &Arg, flag: &str| match flag.strip_prefix("--") {
        Some(long) => arg.get_long() == Some(long),
        None if flag == "-y" && arg.get_long() == Some("keys") => true,
        None => arg.get_short() == flag.chars().nth(1),
    };
    let clash = |a: &Arg, b: &Arg| {
        a.get_long() == b.get_long() || (a.get_short().is_some() && a.get_short() == b.get_short())
    };
    let common: Vec<Arg> = common()
        .filter_map(|arg| match without.split_whitespace().any(|flag| is_named(&arg, flag)) {
            true => (arg.get_short() == Some('Y')).then(|| arg.hide(true)),
            false => Some(arg),
        })
        .filter(|arg| !command.get_arguments().any(|own| clash(arg, own)))
        .map(options::namespaced)
        .collect();
    command
        .args(common)
        .version(env!("CARGO_PKG_VERSION"))
        .infer_long_args(true)
        .args_override_self(true)
}

/// Gives options more names. Each pair is an alias and the option's long name.
pub(crate) fn with_aliases(command: Command, aliases: &[(&'static str, &str)]) -> Command {
    command.mut_args(|arg| {
        let own = aliases.iter().filter(|(_, long)| arg.get_long() == Some(long));
        let own: Vec<_> = own.map(|&(alias, _)| alias).collect();
        arg.aliases(own)
    })
}

/// `getopt_long` takes any unambiguous start of a name. This keeps those that an added option
/// would make ambiguous, such as `--ca` for `--cas-only` beside `--capture`.
pub(crate) fn keep_abbreviations(command: Command) -> Command {
    let longs = |added: bool| -> Vec<String> {
        let chosen =
            command.get_arguments().filter(|arg| (arg.get_help_heading() == Some(ADDED)) == added);
        chosen.filter_map(Arg::get_long).map(str::to_owned).collect()
    };
    let (classic, added) = (longs(false), longs(true));
    let starting =
        |longs: &[String], start: &str| longs.iter().filter(|l| l.starts_with(start)).count();
    command.mut_args(|arg| {
        let Some(long) = classic.iter().find(|long| arg.get_long() == Some(long)) else {
            return arg;
        };
        let starts = (1..long.len()).filter_map(|end| long.get(..end));
        arg.aliases(
            starts
                .filter(|start| starting(&classic, start) == 1 && starting(&added, start) > 0)
                .filter(|start| !added.iter().any(|long| long == start))
                .map(str::to_owned),
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_program_has_sound_arguments_and_examples() {
        for tool in crate::tools::ALL {
            let command = tool.command();
            let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            assert!(
                examples.contains(command.get_name()),
                "{} has no examples",
                command.get_name()
            );
            command.debug_assert();
        }
    }

    #[test]
    fn an_added_option_takes_no_abbreviation_away() {
        let own =
            Command::new("tool").arg(Arg::new("cas").long("cas-only").action(ArgAction::SetTrue));
        let command = keep_abbreviations(complete(own, ""));
        assert!(command.try_get_matches_from(["tool", "--ca"]).unwrap().get_flag("cas"));
    }

    #[test]
    fn hex_is_hex_with_or_without_its_prefix() {
        for text in ["10f", "0x10F", "0X0000010f"] {
            assert_eq!(hex(text).unwrap(), [1, 0x0f]);
        }
        for text in ["", "0x", "10000", "1g", "-1", "+1", " 1", "é"] {
            assert!(hex::<2>(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_bad_key_is_not_repeated() {
        assert!(!key("0x12g4", "M_Key").unwrap_err().to_string().contains("12g4"));
    }
}
