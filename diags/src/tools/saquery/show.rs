//! Printing records one by one, as text or JSON.

use std::borrow::Cow;
use std::cell::RefCell;
use std::io::Write;

use anyhow::Result;
use ib_mad::Layout;
use ib_mad::names::NameMap;
use ib_mad::sa::NodeRecord;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::lines::Lines;
use crate::context::Context;
use crate::output::json;

/// Text is handed on in pieces of this size, which the output need not copy.
const PIECE: usize = 1 << 16;

/// What printing a record depends on.
pub(super) struct View {
    names: NameMap,
    pub(super) show_keys: bool,
}

impl View {
    pub(super) fn name(&self, node: &NodeRecord) -> Cow<'_, str> {
        let guid = node.node_info().node_guid();
        self.names.name(guid, &node.node_description())
    }
}

/// A record's two printed forms.
pub(super) trait Record: Layout {
    fn text(&self, view: &View, out: &mut Lines);

    fn json(&self, view: &View) -> Value {
        json::layout(self, view.show_keys)
    }
}

fn with_view<T>(cx: &mut Context, print: impl FnOnce(&mut Context, &View) -> T) -> T {
    let view = View { names: std::mem::take(&mut cx.names), show_keys: cx.options.show_keys };
    let result = print(cx, &view);
    cx.names = view.names;
    result
}

/// Prints records in their usual JSON, or else with `form`.
pub(super) fn all<R: Record>(
    cx: &mut Context,
    records: impl Iterator<Item = R>,
    form: impl Fn(&R, &View, &mut Lines),
) -> Result<()> {
    match cx.options.json {
        true => json(cx, records, R::json),
        false => text(cx, records, form),
    }
}

pub(super) fn text<R>(
    cx: &mut Context,
    records: impl Iterator<Item = R>,
    form: impl Fn(&R, &View, &mut Lines),
) -> Result<()> {
    with_view(cx, |cx, view| {
        let mut lines = Lines::new();
        for record in records {
            form(&record, view, &mut lines);
            if lines.text().len() >= PIECE {
                cx.out.write_all(lines.text().as_bytes())?;
                lines.text().clear();
            }
        }
        Ok(cx.out.write_all(lines.text().as_bytes())?)
    })
}

pub(super) fn json<R: Layout>(
    cx: &mut Context,
    records: impl Iterator<Item = R>,
    form: impl Fn(&R, &View) -> Value,
) -> Result<()> {
    #[derive(Serialize)]
    struct Body<T> {
        record_type: &'static str,
        records: T,
    }

    with_view(cx, |cx, view| {
        cx.print_json(&Body {
            record_type: R::NAME,
            records: Stream(RefCell::new(records.map(|record| form(&record, view)))),
        })
    })
}

/// A list that is written as it is made, since a table can have millions of records.
struct Stream<I>(RefCell<I>);

impl<I: Iterator<Item = Value>> Serialize for Stream<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&mut *self.0.borrow_mut())
    }
}
