//! The definitions of the common options.

use std::path::PathBuf;

use clap::{Arg, ArgAction, Command, value_parser};
use ib_mad::import::Format;

use super::{ADDED, lid, number, number_in, options};
use crate::output::Output;

const COMMON: &str = "Common options";

fn all() -> impl Iterator<Item = Arg> {
    let arg = |long: &'static str, help: &'static str| Arg::new(long).long(long).help(help);
    let value = |long, name: &'static str, help| arg(long, help).value_name(name);
    let file = |long, help| value(long, "FILE", help).value_parser(value_parser!(PathBuf));
    let switch = |long, help| arg(long, help).action(ArgAction::SetTrue);
    let count = |long, help| arg(long, help).action(ArgAction::Count);
    let timeout = |text: &str| number_in(text, 1..=i32::MAX as u64);

    let classic = [
        value("Ca", "DEVICE", "Send from this local device, such as mlx5_0").short('C'),
        value("Port", "PORT", "Send from this port number of the local device")
            .short('P')
            .value_parser(number::<u8>),
        switch("Direct", "Take addresses as directed routes, such as 0,1,7").short('D'),
        switch("Lid", "Take addresses as LIDs (the default)").short('L'),
        switch("Guid", "Take addresses as port GUIDs").short('G'),
        value("timeout", "MS", "Wait this many milliseconds for each try [default: 1000]")
            .short('t')
            .value_parser(timeout),
        value("sm_port", "LID", "Send SA queries to this LID instead of the master SM's")
            .short('s')
            .value_parser(lid),
        switch("show_keys", "Show keys, such as the M_Key, instead of hiding them").short('K'),
        value("m_key", "KEY", "Send this M_Key; give x to be prompted for the key").short('y'),
        file("config", "Read defaults from this file too, after ibdiag.conf")
            .short('z')
            .action(ArgAction::Append),
        count("errors", "Report each request that times out or is refused").short('e'),
        count("verbose", "Print more detail").short('v'),
        count("debug", "Trace every MAD on standard error").short('d'),
    ];
    let added = [
        value(
            "pkey-idx",
            "INDEX",
            "Use this index of the local P_Key table for all MADs except SMPs",
        )
        .short('Y')
        .value_parser(number::<u16>),
        file("keys", "Send each port its own key, from OpenSM's cache files in this folder")
            .value_name("DIR"),
        file("node-name-map", "Take node names from this file of GUIDs and names"),
        switch("json", "Print the result as JSON instead of text"),
        switch("strict", "Fail if any part of the result is missing"),
        file("capture", "Record all MADs in this pcap file, which Wireshark can open")
            .value_parser(Output::parser(Format::Capture)),
    ];
    let under = |heading| move |arg: Arg| arg.help_heading(heading).global(true);
    classic.map(under(COMMON)).into_iter().chain(added.map(under(ADDED)))
}

/// Adds the common options to a program's own, except those in `without`. A program without `-y`
/// sends no SMPs, so it has no `--keys` either. A program without `-Y` still accepts it, as
/// rdma-core 65 does, but hides it from its help.
pub(super) fn add(command: Command, without: &str) -> Command {
    let is_named = |arg: &Arg, flag: &str| match flag.strip_prefix("--") {
        Some(long) => arg.get_long() == Some(long),
        None if flag == "-y" && arg.get_long() == Some("keys") => true,
        None => arg.get_short() == flag.chars().nth(1),
    };
    let clash = |a: &Arg, b: &Arg| {
        a.get_long() == b.get_long() || (a.get_short().is_some() && a.get_short() == b.get_short())
    };
    let common: Vec<Arg> = all()
        .filter_map(|arg| match without.split_whitespace().any(|flag| is_named(&arg, flag)) {
            true => (arg.get_short() == Some('Y')).then(|| arg.hide(true)),
            false => Some(arg),
        })
        .filter(|arg| !command.get_arguments().any(|own| clash(arg, own)))
        .map(options::namespaced)
        .collect();
    command.args(common)
}
