//! Pieces of the sentences in findings.

use std::fmt::Display;
use std::time::Duration;

use crate::subnet::fabric::Port;
use crate::wire::route::Route;
use crate::wire::smp::PhysicalState;
pub(crate) use crate::wire::text::{count, plural};

/// `1 of its peers has`, `19 of its peers have`.
pub(crate) fn peers_have(number: usize) -> String {
    format!("{number} of its peers {}", if number == 1 { "has" } else { "have" })
}

/// `once`, `twice`, `3 times`.
pub(crate) fn times(number: u64) -> String {
    match number {
        1 => "once".into(),
        2 => "twice".into(),
        _ => format!("{number} times"),
    }
}

/// Describes the two ends of a link, or gives the value once if they agree.
pub(crate) fn at_each_end(near: &str, far: &str) -> String {
    match near == far {
        true => near.into(),
        false => format!("{near} at one end and {far} at the other"),
    }
}

/// `a`, `a and b`, `a, b and c`, `a, b and 7 more`.
pub(crate) fn list(items: impl IntoIterator<Item: Display>) -> String {
    let items = Vec::from_iter(items);
    match &items[..] {
        [] => "none".into(),
        [a, b] => format!("{a} and {b}"),
        [a, b, c] => format!("{a}, {b} and {c}"),
        _ => crate::wire::text::list(items, 2),
    }
}

/// A time in its largest fitting unit.
pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// A port's state, or while it is Down its physical state, which says why.
pub(crate) fn state(port: Port<'_>) -> String {
    match port.info() {
        None => "unread".into(),
        // Saved text does not say why a port has no link.
        Some(info) if info.is_down() && info.physical_state() != PhysicalState::NO_CHANGE => {
            info.physical_state().to_string()
        }
        Some(info) => info.port_state().to_string(),
    }
}

/// The [`state`] of both ends of a link.
pub(crate) fn link_state(a: Port<'_>, b: Port<'_>) -> String {
    at_each_end(&state(a), &state(b))
}

/// The argument of `-D` that takes this route.
pub(crate) fn path(route: Option<Route>) -> Option<String> {
    match route? {
        Route::Directed(path) => Some(path.to_string()),
        _ => None,
    }
}

/// The command that shows a port's link and its settings.
pub(crate) fn port_query(port: Port<'_>) -> Option<String> {
    let (path, number) = (path(port.route())?, port.number());
    Some(format!("ibportstate -D {path} {number} query"))
}

/// The command that shows a port's PortInfo.
pub(crate) fn port_info(port: Port<'_>) -> Option<String> {
    Some(format!("smpquery -D portinfo {} {}", path(port.route())?, port.number()))
}

/// The command that asks the node beyond a port who it is.
pub(crate) fn probe(port: Port<'_>) -> Option<String> {
    let beyond = port.node().route()?.through(port.number(), ib_umad::Lid::PERMISSIVE);
    Some(format!("smpquery -D nodeinfo {}", path(beyond)?))
}
