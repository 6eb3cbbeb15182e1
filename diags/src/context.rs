//! What every program works with: its options, its output and its connection to the fabric.

use std::fmt::Display;
use std::io::Write;

use anyhow::{Context as _, Result};
use clap::ArgMatches;
use ib_mad::keys::Keys;
use ib_mad::names::NameMap;
use ib_mad::{Client, Transport, UmadTransport};
use serde::Serialize;

use crate::cli::Options;
use crate::names;
use crate::output::{Problem, Stderr, Stdout, file, json};
use crate::system::System;
use crate::tap::{Capture, Progress, Tap};

pub(crate) struct Context {
    pub(crate) options: Options,
    pub(crate) system: System,
    /// The node name map.
    pub(crate) names: NameMap,
    /// Standard output, buffered. Under `--json`, use [`print_json`](Self::print_json) instead.
    pub(crate) out: Stdout,
    err: Stderr,
    problems: Vec<Problem>,
    json: Printed,
    /// A transport that stands in for the local port.
    transport: Option<Box<dyn Transport>>,
    client: Option<Client>,
    /// The device of this host that was last opened.
    pub(crate) local_device: Option<String>,
    capture: Option<Capture>,
    progress: Progress,
}

/// How much of the JSON object has been printed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Printed {
    Nothing,
    Start,
    All,
}

impl Context {
    pub(crate) fn new(
        options: Options,
        out: Stdout,
        err: Stderr,
        transport: Option<Box<dyn Transport>>,
    ) -> Self {
        Self {
            options,
            system: if transport.is_some() { System::Absent } else { System::Real },
            names: NameMap::default(),
            out,
            progress: Progress::new(err.clone()),
            err,
            problems: Vec::new(),
            json: Printed::Nothing,
            transport,
            client: None,
            local_device: None,
            capture: None,
        }
    }

    /// Checks the files that the options name, so that a bad one stops the program before it acts.
    pub(crate) fn configure(&mut self, matches: &ArgMatches, is_drop_in: bool) -> Result<()> {
        self.options.configure(matches, self.system, &self.err)?;
        file::check(matches, self.system, self.options.keys.as_deref(), is_drop_in)?;
        self.names = names::load(self.options.node_name_map.as_deref(), self.system, &self.err)?;
        let show_keys = self.options.show_keys && self.options.keys.is_none();
        let capture = self.options.capture.as_ref().map(|file| Capture::create(file, show_keys));
        self.capture = capture.transpose()?;
        Ok(())
    }

    /// The client on the port that the options choose.
    pub(crate) fn client(&mut self) -> Result<&mut Client> {
        let client = match self.client.take() {
            Some(client) => client,
            None => self.new_client()?,
        };
        Ok(self.client.insert(client))
    }

    /// A new client that the caller owns, on the port that the options choose.
    pub(crate) fn new_client(&mut self) -> Result<Client> {
        self.open(self.options.device.clone().as_deref(), self.options.port)
    }

    /// Makes later clients open the same port as this most recently opened client. Otherwise, while
    /// this port is down, the default would be another port, perhaps on another subnet.
    pub(crate) fn pin_port(&mut self, client: &Client) -> Result<()> {
        if self.options.device.is_none() || self.options.port.is_none() {
            self.options.port = Some(client.local()?.number);
            self.options.device.clone_from(&self.local_device);
        }
        Ok(())
    }

    /// A further client, with the same options, on this device and port.
    pub(crate) fn open(&mut self, device: Option<&str>, port: Option<u8>) -> Result<Client> {
        if let Some(folder) = &self.options.keys
            && self.options.requests.keys.is_empty()
        {
            self.options.requests.keys = Keys::read(folder).context("cannot use the key files")?;
        }
        let transport = match self.transport.take() {
            Some(transport) => transport,
            None => {
                let local = self.system.host()?.select(device, port)?;
                self.local_device = Some(local.gsi().device_name().into());
                Box::new(UmadTransport::new(local))
            }
        };
        let (err, progress) = (self.err.clone(), self.progress.clone());
        let tap = Tap::new(transport, &self.options, err, progress, self.capture.clone());
        let mut client = Client::new(tap);
        *client.config_mut() = self.options.requests.clone();
        Ok(client)
    }

    /// Runs work that may take long. After a second, progress is shown if stderr is a terminal.
    pub(crate) fn sweep<T>(
        &mut self,
        doing: &'static str,
        work: impl FnOnce(&mut Client) -> Result<T, ib_mad::Error>,
    ) -> Result<T> {
        let progress = self.progress.clone();
        let client = self.client()?;
        progress.start(doing, client.now());
        let result = work(client);
        progress.stop();
        Ok(result?)
    }

    /// Prints an informational message to standard error.
    pub(crate) fn note(&mut self, message: impl Display) {
        let _ = self.out.flush();
        self.err.say(message);
    }

    /// Prints a message to standard error if `-v` was given.
    pub(crate) fn verbose(&mut self, message: impl Display) {
        if self.options.verbose > 0 {
            self.note(message);
        }
    }

    /// Reports a partial failure, on standard error and in the JSON's `errors`. The program
    /// continues, and `--strict` makes it fail at the end.
    pub(crate) fn problem(&mut self, problem: impl Into<Problem>) {
        let problem = problem.into();
        self.note(&problem);
        self.problems.push(problem);
    }

    /// Like [`problem`](Self::problem), but if standard error is not a terminal it gets `lines`,
    /// the form that scripts parse.
    pub(crate) fn problem_for_scripts(&mut self, problem: Problem, lines: &str) {
        if self.err.is_terminal() {
            return self.problem(problem);
        }
        let _ = self.out.flush();
        self.err.write(lines);
        self.problems.push(problem);
    }

    /// Flushes all output and prints these notes, and fails if any of it was not written. Counters
    /// may be cleared only after this succeeds.
    pub(crate) fn deliver(&mut self, notes: &[String]) -> Result<()> {
        let delivered = self.out.deliver();
        let delivered =
            delivered.and_then(|()| notes.iter().try_for_each(|note| self.err.try_say(note)));
        delivered.context("no counter was reset, since the values could not be written out")
    }

    /// Reports the errors that a reset cleared after the output was printed. These counts exist
    /// nowhere else, so it fails if they cannot be written.
    pub(crate) fn report_cleared(&mut self, notes: &[String]) -> Result<()> {
        let said = notes.iter().try_for_each(|note| self.err.try_say(note));
        said.context("errors were cleared that came after the output, and could not be reported")
    }

    /// Prints the schema and the keys of `body`, and leaves the JSON object open.
    pub(crate) fn start_json(&mut self, body: &impl Serialize) -> Result<()> {
        self.json = Printed::Start;
        Ok(json::write_start(&mut self.out, body)?)
    }

    /// Prints the one JSON object, or the rest of it: the keys of `body`, and the problems so far.
    pub(crate) fn print_json(&mut self, body: &impl Serialize) -> Result<()> {
        Ok(match std::mem::replace(&mut self.json, Printed::All) {
            Printed::Start => json::write_rest(&mut self.out, body, &self.problems),
            _ => json::write_document(&mut self.out, body, &self.problems),
        }?)
    }

    /// Reports how the program ended, and returns its exit status.
    pub(crate) fn finish(mut self, result: Result<u8>, failure: u8) -> u8 {
        let captured = self.capture.take().map_or(Ok(()), Capture::finish);
        let mut status = match result.and_then(|status| captured.map(|()| status)) {
            Ok(0) if self.options.strict && !self.problems.is_empty() => failure,
            Ok(status) => status,
            Err(error) => {
                self.problem(format!("{error:#}"));
                failure
            }
        };
        let owes_errors = self.json == Printed::Nothing && !self.problems.is_empty();
        if self.json == Printed::Start || (self.options.json && owes_errors) {
            let _ = self.print_json(&serde_json::Map::new());
        }
        if let Err(error) = self.out.finish() {
            self.err.say(format_args!("cannot write the output: {error}"));
            status = failure;
        }
        status
    }
}
