//! The fabric as its own plan: what departs from the way in which its like are cabled.

mod adapters;
mod cabling;
mod descriptions;
mod rails;
mod shortage;
mod uplinks;

use super::exam::Exam;
use super::inputs::Inputs;
use super::ports::is_in_doubt;
use crate::fabric::Port;

pub(super) fn check(exam: &mut Exam<'_>, inputs: &Inputs<'_>) {
    let findings =
        [uplinks::check(exam), rails::check(exam, inputs), adapters::check(exam, inputs)];
    exam.findings.extend(findings.into_iter().flatten());
    exam.findings.extend(descriptions::check(exam));
}

/// Whether the lack of a peer is told elsewhere: it is in doubt, or the plan or the earlier
/// snapshot has a cable here.
fn is_accounted_for(exam: &Exam<'_>, port: Port<'_>) -> bool {
    is_in_doubt(port) || (port.peer().is_none() && exam.far_end(port).is_some())
}
