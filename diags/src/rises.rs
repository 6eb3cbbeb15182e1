//! Errors that were counted after a tool had read them, and before it cleared them. That can be a
//! long time if the output waits in a pager.

use ib_mad::field::Field;
use ib_mad::pma::{Counter, Kind, Reading, ResetOutcome};
use serde::Serialize;

/// An error counter whose value changed between being printed and being cleared.
#[derive(Serialize)]
pub(crate) struct Rise {
    pub(crate) counter: &'static str,
    #[serde(skip)]
    label: &'static str,
    shown: u64,
    pub(crate) cleared: u64,
}

/// Compares what a reset has cleared with what `shown` gives for the same counter. Traffic and
/// waiting rise all the time, and are left out.
pub(crate) fn find(outcome: &ResetOutcome, shown: impl Fn(&Field) -> Option<Reading>) -> Vec<Rise> {
    let rise = |&(field, cleared): &(&'static Field, Reading)| {
        let is_error = Counter::from_name(field.name()).is_none_or(|own| own.kind() == Kind::Error);
        let shown = shown(field).filter(|_| is_error && cleared.raw() > 0)?;
        cleared.since(shown).has_moved().then(|| Rise {
            counter: field.name(),
            label: field.label(),
            shown: shown.raw(),
            cleared: cleared.raw(),
        })
    };
    outcome.cleared.iter().filter_map(rise).collect()
}

/// The message for the rises at one port, if it has any.
pub(crate) fn note(port: &str, rises: &[Rise]) -> Option<String> {
    let each = |rise: &Rise| format!("{} went from {} to {}", rise.label, rise.shown, rise.cleared);
    let list = Vec::from_iter(rises.iter().map(each)).join(", ");
    (!rises.is_empty()).then(|| format!("{port} had new errors before the reset: {list}"))
}
