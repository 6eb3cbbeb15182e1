//! Pieces of the sentences in findings.

use std::fmt::Display;
use std::time::Duration;

use crate::Route;
use crate::fabric::Port;
use crate::smp::PhysicalState;

/// `1 link`, `2 links`, `2 switches`.
pub(super) fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ => format!("{number} {noun}s"),
    }
}

/// `a`, `a and b`, `a, b and c`, `a, b and 7 more`.
pub(super) fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut items = items.into_iter();
    let first: Vec<_> = items.by_ref().take(3).collect();
    match (first.as_slice(), items.count()) {
        ([a], _) => a.to_string(),
        ([a, b], _) => format!("{a} and {b}"),
        ([a, b, c], 0) => format!("{a}, {b} and {c}"),
        ([a, b, _], rest) => format!("{a}, {b} and {} more", rest + 1),
        _ => "none".into(),
    }
}

/// A time in its largest fitting unit.
pub(super) fn duration(time: Duration) -> String {
    match time.as_secs() {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds @ ..172_800 => format!("{} h", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}

/// A port's state, or while it is Down its physical state, which says why.
pub(super) fn state(port: Port<'_>) -> String {
    match port.info() {
        None => "unread".into(),
        // Saved text does not say why a port has no link.
        Some(info) if info.is_down() && info.physical_state() != PhysicalState::NO_CHANGE => {
            info.physical_state().to_string()
        }
        Some(info) => info.port_state().to_string(),
    }
}

/// The argument of `-D` that takes this route.
pub(super) fn path(route: Option<Route>) -> Option<String> {
    match route? {
        Route::Directed(path) => Some(path.to_string()),
        _ => None,
    }
}

/// The command that shows a port's link and its settings.
pub(super) fn port_query(port: Port<'_>) -> Option<String> {
    let (path, number) = (path(port.route())?, port.number());
    Some(format!("ibportstate -D {path} {number} query"))
}
