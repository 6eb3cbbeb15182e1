//! `ib-diags`: every drop-in program in one file. A link's name, or else the first argument, says
//! which runs.

use std::env::args_os;
use std::env::consts::EXE_SUFFIX;
use std::path::Path;
use std::process::ExitCode;

use ib_diags::{Tool, tools};

/// The program that the argument at `position` names.
fn named_at(position: usize) -> Option<Tool> {
    let path = args_os().nth(position)?;
    let name = Path::new(&path).file_name()?.to_str()?;
    tools::drop_in(name.strip_suffix(EXE_SUFFIX).unwrap_or(name))
}

fn main() -> ExitCode {
    for position in [0, 1] {
        if let Some(tool) = named_at(position) {
            return tool.main_with(args_os().skip(position));
        }
    }
    Tool::OVERVIEW.main()
}
