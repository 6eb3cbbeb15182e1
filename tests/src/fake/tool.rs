//! Runs a tool in this process, on a fake fabric.

use ib_diags::tools;
use ib_mad::fake::Traffic;

use super::{Fake, Request};
use crate::shell::split;
use crate::{Run, Wire};

impl Fake {
    /// Runs a command line with our tool, in this process. There is no scratch folder, so give
    /// files by their full paths.
    pub fn ours(&self, line: &str) -> Run {
        let words = split(line);
        let tool = match words[0].as_str() {
            "ibfabric" => tools::ibfabric::TOOL,
            name => tools::drop_in(name).unwrap_or_else(|| panic!("no tool is named {name}")),
        };

        let (start, logged) = (self.elapsed(), self.requests_from(0).len());
        let outcome = tool.run_on(self.reopened(), words);
        let ms = (self.elapsed() - start).as_secs_f64() * 1000.0;
        let Traffic { mads, smps, sets, peak_smps, overruns, timeouts, .. } = self.traffic();
        Run {
            line: line.into(),
            status: outcome.status.into(),
            out: outcome.out,
            err: outcome.err,
            wire: Wire { ms, mads, smps, sets, peak_smps, overruns, timeouts },
            requests: self.requests_from(logged).iter().map(as_logged).collect(),
        }
    }
}

/// A request as `wire.c` would have logged it.
fn as_logged(request: &Request) -> crate::Request {
    let hops = request.path().unwrap_or_default().iter();
    crate::Request {
        time_us: request.time.as_micros() as u64,
        class: request.class(),
        method: request.method(),
        attribute: request.attribute(),
        modifier: request.modifier(),
        lid: request.lid,
        path: hops.fold("0".into(), |path, port| format!("{path},{port}")),
        data: match request.class() {
            3 => request.mad[48..].into(),
            _ if request.is_smp() => request.mad[64..128].into(),
            _ => request.mad[64..].into(),
        },
    }
}
