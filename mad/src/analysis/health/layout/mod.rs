//! The fabric as its own plan: what departs from the way in which its like are cabled.

mod adapters;
mod cabling;
mod descriptions;
mod rails;
mod shortage;
mod uplinks;

use super::exam::{Exam, is_unstable};
use super::inputs::Inputs;
use crate::fabric::Port;

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let findings =
        [uplinks::check(exam), rails::check(exam, inputs), adapters::check(exam, inputs)];
    exam.findings.extend(findings.into_iter().flatten());
    exam.findings.extend(descriptions::check(exam));
}

/// Whether a port is known to have no link.
fn is_free(port: Port<'_>) -> bool {
    port.peer().is_none()
        && port.info().is_some_and(|info| info.is_down() && !info.is_link_up())
        && !is_unstable(port)
}

/// Whether a port has no known peer, but may have one. That is a silent node, or unchecked.
fn is_in_doubt(port: Port<'_>) -> bool {
    port.number() != 0 && port.peer().is_none() && !is_free(port)
}

/// Whether the lack of a peer is told elsewhere: it is in doubt, or the plan or the earlier
/// snapshot has a cable here.
fn is_accounted_for(exam: &Exam<'_>, port: Port<'_>) -> bool {
    is_in_doubt(port) || (port.peer().is_none() && exam.far_end(port).is_some())
}

/// `1 other leaf has`, `19 other leaves have`.
fn others_have(count: usize, one: &str, several: &str) -> String {
    match count {
        1 => format!("1 other {one} has"),
        _ => format!("{count} other {several} have"),
    }
}
