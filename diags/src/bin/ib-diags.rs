//! `ib-diags`: every program in one file. A link's name, or else the first argument, says which runs.

use std::env::args_os;
use std::path::Path;
use std::process::ExitCode;

use clap::Command;
use ib_diags::{Tool, tools};

/// The program that the argument at `position` names.
fn named_at(position: usize) -> Option<Tool> {
    tools::named(Path::new(&args_os().nth(position)?).file_name()?.to_str()?)
}

fn main() -> ExitCode {
    for position in [0, 1] {
        if let Some(tool) = named_at(position) {
            return tool.main_with(args_os().skip(position));
        }
    }
    // No program is named, so this ends with the help, the version or an error.
    Command::new("ib-diags")
        .about("All the programs in one file. A link to it that has a program's name runs that program")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommands(tools::ALL.iter().map(Tool::command))
        .subcommand_value_name("PROGRAM")
        .subcommand_help_heading("Programs")
        .subcommand_required(true)
        .arg_required_else_help(true)
        .get_matches();
    ExitCode::FAILURE
}
