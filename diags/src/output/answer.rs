//! A result that is built as text and as JSON at the same time.

use std::io::Write;

use anyhow::Result;
use serde_json::Value;

use crate::context::Context;

/// What an operation has found.
pub(crate) struct Answer {
    pub(crate) text: String,
    pub(crate) json: Value,
}

impl Answer {
    /// Starts with these keys of the JSON object, and no text.
    pub(crate) fn new(json: Value) -> Self {
        Self { text: String::new(), json }
    }

    /// Prints what was found, even if the operation then failed, and returns the operation's
    /// status.
    pub(crate) fn finish(self, cx: &mut Context, result: Result<()>, failure: u8) -> Result<u8> {
        if !cx.options.json {
            cx.out.write_all(self.text.as_bytes())?;
            return result.map(|()| 0);
        }
        let status = result.map_or_else(
            |error| {
                cx.problem(format!("{error:#}"));
                failure
            },
            |()| 0,
        );
        cx.print_json(&self.json).map(|()| status)
    }
}
