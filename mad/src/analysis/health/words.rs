//! Pieces of the sentences in findings.

use std::fmt::Display;
use std::time::Duration;

use crate::Route;
use crate::fabric::Port;
use crate::smp::PhysicalState;

/// `1 link`, `2 links`, `2 switches`, `2 other leaves`.
pub(super) fn count(number: usize, noun: &str) -> String {
    match number {
        1 => format!("1 {noun}"),
        _ if noun.ends_with("ch") => format!("{number} {noun}es"),
        _ if noun.ends_with("leaf") => format!("{number} {}", noun.replace("leaf", "leaves")),
        _ => format!("{number} {noun}s"),
    }
}

/// `1 other leaf has`, `19 other leaves have`.
pub(super) fn others_have(number: usize, noun: &str) -> String {
    let verb = if number == 1 { "has" } else { "have" };
    format!("{} {verb}", count(number, &format!("other {noun}")))
}

/// What the two ends of a place have, or one word if they agree.
pub(super) fn at_each_end(near: &str, far: &str) -> String {
    match near == far {
        true => near.into(),
        false => format!("{near} at the first end, {far} at the second"),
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

/// The [`state`] of both ends of a link.
pub(super) fn link_state(a: Port<'_>, b: Port<'_>) -> String {
    at_each_end(&state(a), &state(b))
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
