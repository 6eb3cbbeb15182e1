//! The options that all programs share, parsed as `getopt_long` would parse them.

mod abbreviations;
mod common;
mod operation;
mod options;
mod values;

use clap::Command;

pub(crate) use self::operation::Operation;
pub(crate) use self::options::{Addressing, Options};
pub(crate) use self::values::{
    guid, hex, key, lid, named, number, number_in, oui, seconds, secret,
};

/// The help heading of every option that the C tool of the same name lacks.
pub(crate) const ADDED: &str = "Beyond the C tools";

/// Adds the common options, except those in `without`, to a program's own arguments.
pub(crate) fn complete(own: Command, without: &str, is_drop_in: bool) -> Command {
    let command = common::add(own, without)
        .version(env!("CARGO_PKG_VERSION"))
        .infer_long_args(true)
        .args_override_self(true);
    if is_drop_in { abbreviations::keep(command) } else { command }
}

#[cfg(test)]
mod tests {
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
}
