//! All access to this host's adapters and its files in `/etc`, and the facts that the `ibping` and
//! `ibsysstat` servers report about the host.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ib_umad::Host;

pub(crate) const CONFIG: &str = "/etc/infiniband-diags/ibdiag.conf";
pub(crate) const NAME_MAP: &str = "/etc/rdma/ib-node-name-map";
pub(crate) const THRESHOLDS: &str = "/etc/infiniband-diags/error_thresholds";

/// The host that a program runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    Real,
    /// The program runs on a supplied transport, and must not use this host's settings or adapters.
    Absent,
}

impl System {
    /// One of the files above, if the host has it. On Windows these paths are not absolute, and
    /// are not read, since any user could make them on the current drive.
    pub(crate) fn file(self, path: &'static str) -> Option<&'static Path> {
        Some(Path::new(path))
            .filter(|path| self == Self::Real && path.is_absolute() && path.exists())
    }

    /// Those of the files above that the host has.
    pub(crate) fn files(self) -> impl Iterator<Item = &'static Path> {
        [CONFIG, NAME_MAP, THRESHOLDS].into_iter().filter_map(move |path| self.file(path))
    }

    /// Fails unless the host's adapters may be looked at.
    pub(crate) fn require(self) -> Result<()> {
        ensure!(self == Self::Real, "a program that runs on a given transport has no host");
        Ok(())
    }

    pub(crate) fn host(self) -> Result<Host> {
        self.require().map(|()| Host::new())
    }
}

/// A file below `/proc`, without the space at its end.
pub(crate) fn read_proc(name: &str) -> Result<String> {
    let path = format!("/proc/{name}");
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read {path}"))?;
    Ok(String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned())
}

/// The host's name, with its NIS domain if it has one, as the C servers join them.
pub(crate) fn host_name() -> String {
    let host = gethostname::gethostname().to_string_lossy().into_owned();
    let domain = read_proc("sys/kernel/domainname").unwrap_or_default();
    if domain.is_empty() { host } else { format!("{host}.{domain}") }
}
