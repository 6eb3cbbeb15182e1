//! Runs a program, from parsing its command line to returning its exit status.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::{ArgMatches, Command};
use ib_mad::Transport;

use crate::cli::{self, Options};
use crate::context::Context;
use crate::output::{Buffer, Stderr, Stdout};
use crate::{platform, tools};

/// The status of a command line that does not parse, as in the C tools.
const USAGE: u8 = 2;

/// A program: its own arguments, and what it does with them.
pub(crate) trait Program: clap::Parser {
    /// The common options that the program does not take, such as `"-D -G --capture"`. An option
    /// whose letter or name the program uses itself is left out automatically.
    const WITHOUT: &'static str = "";

    /// Whether it stands in for a C tool. Such a program takes that tool's abbreviations, and may
    /// write over a file of unknown kind, as that tool does.
    const IS_DROP_IN: bool = true;

    /// Its exit status after an error.
    const FAILURE: u8 = 255;

    /// Does the work, and returns the exit status.
    fn run(self, cx: &mut Context) -> Result<u8>;
}

/// One of the programs.
#[derive(Clone, Copy, Debug)]
pub struct Tool {
    command: fn() -> Command,
    run: fn(&ArgMatches, &mut Context) -> Result<u8>,
    failure: u8,
    is_drop_in: bool,
}

/// What a program did when [run in this process](Tool::run_on).
#[derive(Clone, Debug)]
pub struct Outcome {
    /// Its exit status.
    pub status: u8,
    /// What it wrote to standard output.
    pub out: String,
    /// What it wrote to standard error.
    pub err: String,
}

impl Tool {
    pub(crate) const fn new<P: Program>() -> Self {
        Self {
            command: || cli::complete(P::command(), P::WITHOUT, P::IS_DROP_IN),
            run: |matches, cx| P::from_arg_matches(matches)?.run(cx),
            failure: P::FAILURE,
            is_drop_in: P::IS_DROP_IN,
        }
    }

    /// What `ib-diags` runs if no program is named: it gives the help, the version or an error.
    pub const OVERVIEW: Self = Self {
        command: || {
            Command::new("ib-diags")
                .about("All the drop-in programs in one file. A link to it that has a program's name runs that program")
                .version(env!("CARGO_PKG_VERSION"))
                .subcommands(tools::DROP_INS.iter().map(Self::command))
                .subcommand_value_name("PROGRAM")
                .subcommand_help_heading("Programs")
                .subcommand_required(true)
                .arg_required_else_help(true)
        },
        run: |_, _| bail!("the program's name must be the first argument"),
        failure: 255,
        is_drop_in: true,
    };

    /// Its argument definitions, for manuals and completions.
    pub fn command(&self) -> Command {
        (self.command)()
    }

    /// Runs it as this process.
    pub fn main(&self) -> ExitCode {
        self.main_with(std::env::args_os())
    }

    /// Runs it as this process, with other arguments. They start with the program's name.
    pub fn main_with(&self, args: impl Iterator<Item = OsString>) -> ExitCode {
        let err = Stderr::new(io::stderr(), platform::standard_error_is_terminal());
        self.execute(args, Stdout::of_process(), err, None).into()
    }

    /// Runs it on a transport instead of a local port. `args` starts with the program's name.
    /// It then reads nothing of this host's `/etc` and `/sys`.
    pub fn run_on(
        &self,
        transport: impl Transport + 'static,
        args: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Outcome {
        let (out, err) = (Buffer::default(), Buffer::default());
        let (stdout, stderr) = (Stdout::new(out.clone()), Stderr::new(err.clone(), false));
        let args = args.into_iter().map(Into::into);
        let status = self.execute(args, stdout, stderr, Some(Box::new(transport)));
        Outcome { status, out: out.text(), err: err.text() }
    }

    fn execute(
        &self,
        args: impl Iterator<Item = OsString>,
        mut out: Stdout,
        err: Stderr,
        transport: Option<Box<dyn Transport>>,
    ) -> u8 {
        let command = self.command();
        let err = err.named(command.get_name());
        let matches = match command.try_get_matches_from(args) {
            Ok(matches) => matches,
            Err(usage) if usage.use_stderr() => {
                err.write(&usage.to_string());
                return USAGE;
            }
            Err(help) => {
                let _ = io::Write::write_all(&mut out, help.to_string().as_bytes());
                return Context::new(Options::default(), out, err, None)
                    .finish(Ok(0), self.failure);
            }
        };
        let mut cx = Context::new(Options::switches(&matches), out, err, transport);
        let result =
            cx.configure(&matches, self.is_drop_in).and_then(|()| (self.run)(&matches, &mut cx));
        cx.finish(result, self.failure)
    }
}
