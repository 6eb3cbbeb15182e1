//! Addresses as users type them: directed routes, LIDs, GUIDs and GIDs.

#![no_main]

use std::fmt::{Debug, Display};
use std::str::FromStr;

use ib_mad::{DirectedPath, Gid, Guid, Lid};

libfuzzer_sys::fuzz_target!(|text: &str| {
    parse::<Lid>(text);
    parse::<Guid>(text);
    parse::<Gid>(text);
    if let Some(path) = parse::<DirectedPath>(text) {
        assert_eq!(path.hops(), text.matches(',').count());
        assert!(path.hops() <= DirectedPath::MAX_HOPS);
        assert!(path.ports().iter().all(|port| (1..=254).contains(port)));
    }
});

/// A value reads back from its printed form, and an error is safe to print.
fn parse<T: FromStr<Err: Display> + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let result = text.parse::<T>();
    match &result {
        Ok(value) => assert_eq!(value.to_string().parse().ok().as_ref(), Some(value)),
        Err(error) => assert!(!error.to_string().contains(char::is_control)),
    }
    result.ok()
}
