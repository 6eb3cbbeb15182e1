//! Rows that are written once, and give both the text and the JSON.

use std::fmt::Display;

use serde_json::{Map, Value};

const TAB: usize = 8;

pub(super) struct Sheet {
    pub(super) text: String,
    pub(super) values: Map<String, Value>,
    /// The tab stops at which labels and values start.
    stops: (usize, usize),
}

impl Sheet {
    pub(super) fn new(label_stop: usize, value_stop: usize) -> Self {
        Self { text: String::new(), values: Map::new(), stops: (label_stop, value_stop) }
    }

    /// Adds a line to the text only.
    pub(super) fn line(&mut self, line: impl Display) {
        self.text += &format!("{line}\n");
    }

    /// Adds a key to the JSON only.
    pub(super) fn value(&mut self, key: &str, value: impl Into<Value>) {
        self.values.insert(key.into(), value.into());
    }

    /// Adds an aligned row to the text only.
    pub(super) fn text_row(&mut self, label: &str, text: impl Display) {
        let (indent, column) = self.stops;
        let gap = column.saturating_sub(indent + (label.len() + 1) / TAB).max(1);
        self.line(format_args!("{}{label}:{}{text}", "\t".repeat(indent), "\t".repeat(gap)));
    }

    /// An aligned row, whose label is its key.
    pub(super) fn row(&mut self, label: &str, text: impl Display, value: impl Into<Value>) {
        self.text_row(label, text);
        self.value(label, value);
    }

    /// A row whose value reads the same in both forms.
    pub(super) fn plain(&mut self, label: &str, value: impl Display + Into<Value>) {
        self.row(label, value.to_string(), value);
    }

    /// A row like `InfiniBand (0)`. JSON gets the name, or `null` if the code has none.
    pub(super) fn coded(
        &mut self,
        label: &str,
        name: Option<impl Display + Into<Value>>,
        invalid: &str,
        code: impl Display,
    ) {
        let text = name.as_ref().map_or(format!("invalid {invalid}"), ToString::to_string);
        self.row(label, format_args!("{text} ({code})"), name);
    }

    /// A row with a layout of its own: `start` is all that precedes the number.
    pub(super) fn unaligned(
        &mut self,
        key: &str,
        start: &str,
        number: impl Display + Into<Value>,
        unit: &str,
    ) {
        self.line(format_args!("{start}{number}{unit}"));
        self.value(key, number);
    }

    /// A line for each flag that has a name, and one for all `unknown` bits.
    pub(super) fn flags(
        &mut self,
        key: &str,
        names: impl IntoIterator<Item = impl Display>,
        unknown: u64,
    ) {
        let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
        if unknown != 0 {
            names.push(format!("Unknown flags: 0x{unknown:X}"));
        }
        for name in &names {
            self.line(format_args!("\t\t\t\t\t{name}"));
        }
        self.value(key, names);
    }
}

/// The name of a code that counts from `first`.
pub(super) fn name(
    names: &[&'static str],
    first: i64,
    code: impl Into<i64>,
) -> Option<&'static str> {
    names.get(usize::try_from(code.into() - first).ok()?).copied()
}

/// Adds a row for each of these fields, under its own name.
macro_rules! numbers {
    ($sheet:ident, $attr:expr; $($field:ident)*) => {
        $($sheet.plain(stringify!($field), $attr.$field);)*
    };
}
pub(super) use numbers;
