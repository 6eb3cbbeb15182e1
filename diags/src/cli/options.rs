//! The values of the common options, with the defaults that the config files give.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Arg, ArgMatches};
use ib_mad::fabric::Scan;

use crate::config::{self, Setting};
use crate::output::{Output, Stderr};
use crate::system::System;

/// What an address on the command line is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Addressing {
    /// `-L`, or nothing: a LID.
    #[default]
    Lid,
    /// `-D`: a directed route.
    Direct,
    /// `-G`: a port GUID.
    Guid,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    /// `-C`
    pub(crate) device: Option<String>,
    /// `-P`
    pub(crate) port: Option<u8>,
    pub(crate) addressing: Addressing,
    /// What a client starts with: `-t`, `-y`, `-s`, `-Y`, and the config's `sa_key`.
    pub(crate) requests: ib_mad::Config,
    /// Whether `-t` or a config file set the timeout, even if to the default value.
    pub(crate) has_timeout: bool,
    /// `--keys`
    pub(crate) keys: Option<PathBuf>,
    /// The config's `MLX_EPI=false`: do not read MlnxExtPortInfo unless an option asks for it.
    pub(crate) skip_mlnx: bool,
    pub(crate) show_keys: bool,
    pub(crate) show_errors: bool,
    pub(crate) verbose: u8,
    pub(crate) debug: u8,
    pub(crate) json: bool,
    pub(crate) strict: bool,
    pub(crate) node_name_map: Option<PathBuf>,
    pub(crate) capture: Option<Output>,
}

fn id(long: &str) -> String {
    format!("common:{long}")
}

/// Gives a common option an ID that no field of a program's own arguments can have.
pub(super) fn namespaced(arg: Arg) -> Arg {
    let id = id(arg.get_id().as_str());
    arg.id(id)
}

/// The common options of one command line. An option that the program lacks counts as not given.
struct Given<'a>(&'a ArgMatches);

impl Given<'_> {
    fn value<T: Clone + Send + Sync + 'static>(&self, long: &str) -> Option<T> {
        self.0.try_get_one(&id(long)).ok().flatten().cloned()
    }

    fn switch(&self, long: &str) -> bool {
        self.value(long).unwrap_or_default()
    }

    /// Each value, with its place on the command line.
    fn placed<T: Clone + Send + Sync + 'static>(&self, long: &str) -> Vec<(usize, T)> {
        match self.0.try_get_many::<T>(&id(long)) {
            Ok(Some(values)) => {
                let places = self.0.indices_of(&id(long)).into_iter().flatten();
                places.zip(values.cloned()).collect()
            }
            _ => Vec::new(),
        }
    }
}

impl Options {
    /// The options that need no file, and so cannot fail. [`configure`](Self::configure) adds the rest.
    pub(crate) fn switches(matches: &ArgMatches) -> Self {
        let given = Given(matches);
        let kinds =
            [("Lid", Addressing::Lid), ("Direct", Addressing::Direct), ("Guid", Addressing::Guid)];
        let last = kinds.into_iter().filter(|(long, _)| given.switch(long));
        let last = last.max_by_key(|(long, _)| matches.index_of(&id(long)));
        let debug = given.value("debug").unwrap_or(0);

        let mut requests = ib_mad::Config::default();
        requests.sm_lid = given.value("sm_port");
        requests.pkey_index = given.value("pkey-idx");
        Self {
            addressing: last.map(|(_, kind)| kind).unwrap_or_default(),
            requests,
            show_keys: given.switch("show_keys"),
            show_errors: debug > 0 || given.value("errors").unwrap_or(0u8) > 0,
            verbose: given.value("verbose").unwrap_or(0),
            debug,
            json: given.switch("json"),
            strict: given.switch("strict"),
            node_name_map: given.value("node-name-map"),
            capture: given.value("capture"),
            ..Self::default()
        }
    }

    /// A scan of the whole subnet, which tells FDR10 from QDR unless the config forbids that.
    pub(crate) fn scan(&self) -> Scan {
        let mut scan = Scan::default();
        scan.mlnx_ext_port_info = !self.skip_mlnx;
        scan
    }

    /// Applies ibdiag.conf, and then `-z` files and options in the order of the command line.
    pub(crate) fn configure(
        &mut self,
        matches: &ArgMatches,
        system: System,
        err: &Stderr,
    ) -> Result<()> {
        let given = Given(matches);
        let mut settings: Vec<(usize, Setting)> = Vec::new();
        settings.extend(config::read_default(system, err)?.into_iter().map(|setting| (0, setting)));
        for (place, path) in given.placed::<PathBuf>("config") {
            settings.extend(config::read(&path, err)?.into_iter().map(|setting| (place, setting)));
        }
        settings
            .extend(given.placed("Ca").into_iter().map(|(at, name)| (at, Setting::Device(name))));
        settings.extend(given.placed("Port").into_iter().map(|(at, n)| (at, Setting::Port(n))));
        settings
            .extend(given.placed("timeout").into_iter().map(|(at, ms)| (at, Setting::Timeout(ms))));
        for (place, text) in given.placed::<String>("m_key") {
            settings.push((place, Setting::MKey(super::key(&text, "M_Key")?)));
        }
        settings.sort_by_key(|(place, _)| *place);
        settings.into_iter().for_each(|(_, setting)| self.apply(setting));
        // A key given with `-y` must be the one sent, so it overrides a config file's key folder.
        let typed = given.value::<String>("m_key");
        self.keys = given.value("keys").or(self.keys.take().filter(|_| typed.is_none()));
        Ok(())
    }

    /// As in the C tools, a port or timeout of 0 stands for the default.
    fn apply(&mut self, setting: Setting) {
        match setting {
            Setting::Device(name) => self.device = Some(name),
            Setting::Port(port) => self.port = Some(port).filter(|&port| port != 0),
            Setting::Timeout(ms) => {
                self.has_timeout = ms != 0;
                self.requests.timeout = match ms {
                    0 => ib_mad::Config::default().timeout,
                    _ => Duration::from_millis(ms),
                };
            }
            Setting::MlnxExtPortInfo(ask) => self.skip_mlnx = !ask,
            Setting::MKey(key) => self.requests.m_key = key,
            Setting::Keys(folder) => self.keys = Some(folder),
            Setting::SaKey(key) => self.requests.sm_key = key,
        }
    }
}
