//! From a record type and the words after it to a query.

use std::collections::VecDeque;

use anyhow::{Context as _, Result};
use ib_mad::names::is_name;
use ib_mad::sa::{
    GuidInfoRecord, InformInfoRecord, LinearForwardingTableRecord, LinkRecord,
    MulticastForwardingTableRecord, NodeRecord, PKeyTableRecord, PortInfoRecord, Query,
    ServiceRecord, SlToVlMappingTableRecord, SmInfoRecord, SwitchInfoRecord,
    VlArbitrationTableRecord,
};
use ib_mad::{Attribute, Gid, Lid};

use super::filters::{Filters, narrow};
use super::kind::Kind;
use super::show::{self, Record};
use super::{ask, listings, nodes};
use crate::cli;
use crate::context::Context;

/// The positional arguments that have not been used yet.
pub(super) struct Words {
    words: VecDeque<String>,
    /// The numbers after the LID of the current selection.
    parts: VecDeque<String>,
    skipped: Vec<String>,
}

impl Words {
    pub(super) fn new(words: Vec<String>) -> Self {
        Self { words: words.into(), parts: VecDeque::new(), skipped: Vec::new() }
    }

    pub(super) fn next(&mut self) -> Option<String> {
        self.words.pop_front()
    }

    /// Takes the next word if it names a record type.
    pub(super) fn kind(&mut self) -> Option<Kind> {
        let kind = Kind::named(self.words.front()?)?;
        self.next().map(|_| kind)
    }

    pub(super) fn unused(self) -> Vec<String> {
        let all = self.skipped.into_iter().chain(self.parts).chain(self.words);
        let all = all.filter(|word| !word.is_empty());
        all.map(|word| format!("{word:?}")).collect()
    }

    /// Starts a selection such as `10/1/2`, and takes its LID. A name may itself hold a slash.
    fn lid(&mut self, cx: &mut Context) -> Result<Option<Lid>> {
        let word = self.next().unwrap_or_default();
        let starts_number =
            |text: &str| !text.starts_with(|c: char| !c.is_ascii_digit() && c != '/');
        let mut slashes = word.match_indices('/').map(|(at, _)| at);
        let end = slashes.find(|&at| !is_name(&word[..at]) || starts_number(&word[at + 1..]));
        let (lid, parts) = word.split_at(end.unwrap_or(word.len()));
        self.skipped.extend(self.parts.drain(..));
        self.parts = parts.split('/').skip(1).map(String::from).collect();
        nodes::lid(cx, lid)
    }

    /// Takes the selection's next number.
    fn part<T: TryFrom<u64>>(&mut self, what: &str, max: u64) -> Result<Option<T>> {
        let Some(text) = self.parts.pop_front().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        let number = cli::number_in(&text, 0..=max).and_then(|_| cli::number(&text));
        number.map(Some).with_context(|| format!("bad {what}"))
    }

    fn byte(&mut self, what: &str) -> Result<Option<u8>> {
        self.part(what, u8::MAX.into())
    }

    fn gid(&mut self) -> Result<Option<Gid>> {
        Ok(self.next().map(|text| text.parse()).transpose()?)
    }
}

macro_rules! query {
    ($record:ty: $($narrowing:tt)*) => {{
        let mut query = Query::<$record>::new();
        narrow!(query: $($narrowing)*);
        query
    }};
}

/// Asks for the records of one type, and prints them.
#[rustfmt::skip]
pub(super) fn query(cx: &mut Context, kind: Kind, words: &mut Words, filters: &mut Filters) -> Result<()> {
    const BLOCKS: u64 = u16::MAX as u64;
    match kind {
        Kind::ClassPortInfo => listings::class_port_info(cx),
        Kind::Path => print(filters.paths(cx)?, cx),
        Kind::McMember => print(filters.members()?, cx),
        Kind::Service => print(Query::<ServiceRecord>::new(), cx),
        Kind::InformInfo => print(query!(InformInfoRecord: set_subscriber_gid(words.gid()?)), cx),
        Kind::Node => print(query!(NodeRecord: set_lid(words.lid(cx)?)), cx),
        Kind::SmInfo => print(query!(SmInfoRecord: set_lid(words.lid(cx)?)), cx),
        Kind::SwitchInfo => {
            let query = query!(SwitchInfoRecord: set_lid(words.lid(cx)?));
            listings::switches(cx, &query)
        }
        Kind::PortInfo => print(query!(PortInfoRecord:
            set_lid(words.lid(cx)?),
            set_port_num(words.byte("port")?),
            set_options(words.byte("options")?),
        ), cx),
        Kind::SlToVl => print(query!(SlToVlMappingTableRecord:
            set_lid(words.lid(cx)?),
            set_in_port(words.byte("port")?),
            set_out_port(words.byte("port")?),
        ), cx),
        Kind::PKey => print(query!(PKeyTableRecord:
            set_lid(words.lid(cx)?),
            set_port_num(words.byte("port")?),
            set_block_num(words.part("block", BLOCKS)?),
        ), cx),
        Kind::VlArbitration => print(query!(VlArbitrationTableRecord:
            set_lid(words.lid(cx)?),
            set_port_num(words.byte("port")?),
            set_block_num(words.byte("block")?),
        ), cx),
        Kind::Link => print(query!(LinkRecord:
            set_from_lid(words.lid(cx)?),
            set_from_port(words.byte("port")?),
            set_to_lid(words.lid(cx)?),
            set_to_port(words.byte("port")?),
        ), cx),
        Kind::Lft => print(query!(LinearForwardingTableRecord:
            set_lid(words.lid(cx)?),
            set_block_num(words.part("block", BLOCKS)?),
        ), cx),
        Kind::Mft => print(query!(MulticastForwardingTableRecord:
            set_lid(words.lid(cx)?),
            set_position(words.part("position", 15)?),
            set_block_num(words.part("block", 511)?),
        ), cx),
        Kind::GuidInfo => print(query!(GuidInfoRecord:
            set_lid(words.lid(cx)?),
            set_block_num(words.byte("block")?),
        ), cx),
    }
}

fn print<R: Attribute + Record>(query: Query<R>, cx: &mut Context) -> Result<()> {
    let table = ask::matching(cx, &query)?;
    show::all(cx, table.iter(), R::text)
}
