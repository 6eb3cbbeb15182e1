//! The only way to this host's files in `/etc` and `/sys`, and what servers tell of the host.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use ib_umad::Sysfs;

pub(crate) const CONFIG: &str = "/etc/infiniband-diags/ibdiag.conf";
pub(crate) const NAME_MAP: &str = "/etc/rdma/ib-node-name-map";
pub(crate) const THRESHOLDS: &str = "/etc/infiniband-diags/error_thresholds";

/// The host that a program runs on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    Real,
    /// The program was given a transport, so this host's settings and adapters are not its own.
    Absent,
}

impl System {
    /// One of the files above, if the host has it.
    pub(crate) fn file(self, path: &'static str) -> Option<&'static Path> {
        Some(Path::new(path)).filter(|path| self == Self::Real && path.exists())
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

    pub(crate) fn sysfs(self) -> Result<Sysfs> {
        self.require().map(|()| Sysfs::new())
    }
}

/// A file below `/proc`, without the space at its end.
pub(crate) fn read_proc(name: &str) -> Result<String> {
    let path = format!("/proc/{name}");
    let bytes = std::fs::read(&path).with_context(|| format!("cannot read {path}"))?;
    Ok(String::from_utf8_lossy(bytes.trim_ascii_end()).into_owned())
}

/// The host's name and its NIS domain, as the C servers join them.
pub(crate) fn host_name() -> Result<String> {
    let (host, domain) = (read_proc("sys/kernel/hostname")?, read_proc("sys/kernel/domainname")?);
    Ok(if domain.is_empty() { host } else { format!("{host}.{domain}") })
}
