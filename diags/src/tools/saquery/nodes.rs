//! Looking nodes up by name, LID and GUID.

use std::io::Write;

use anyhow::{Context as _, Result};
use ib_mad::names::{Index, NameError, NameMap, Rule, is_name};
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::smp::{NodeDescription, NodeType};
use ib_mad::{Error, Lid};

use super::ask::{self, Fault};
use super::lines::Lines;
use super::mode::NodeForm;
use super::select::Words;
use super::show::{self, Record, View};
use crate::cli::{self, Addressing};
use crate::context::Context;
use crate::target;

pub(super) fn list(cx: &mut Context, form: NodeForm, words: &mut Words) -> Result<()> {
    let mut argument = |what| words.next().ok_or(Fault::Missing(what));
    let mut query = Query::<NodeRecord>::new();
    let (mut nodes, wanted) = match form {
        NodeForm::Adapters => {
            let nodes = ask::table(cx, query.set_node_type(NodeType::CA))?;
            let is_adapter = |node: &NodeRecord| node.node_info().node_type() == NodeType::CA;
            (nodes.iter().filter(is_adapter).collect(), None)
        }
        NodeForm::NameOfLid => with_lid(cx, &argument("a LID")?)?,
        NodeForm::NameOfGuid => match argument("a port GUID")? {
            name if is_name(&name) => with_lid(cx, &name)?,
            number => with_guid(cx, &number)?,
        },
        _ => match argument("a name") {
            Ok(name) => match named(cx, &name)? {
                Ok((_, nodes)) => (nodes, None),
                Err(NameError::Unknown(_)) => (Vec::new(), Some(format!("named {name:?}"))),
                Err(absent) => return Err(Fault::Absent(absent).into()),
            },
            Err(_) if form == NodeForm::Whole => (ask::table(cx, &query)?.iter().collect(), None),
            Err(missing) => return Err(missing.into()),
        },
    };
    if let Some(wanted) = wanted.filter(|_| nodes.is_empty()) {
        return Err(Fault::NoNode(wanted).into());
    }
    if form == NodeForm::FirstLid {
        nodes.truncate(1);
    }
    if form == NodeForm::Adapters && !cx.options.json {
        cx.out.write_all(b"   LID \"name\"\n================\n")?;
    }
    show::all(cx, nodes.into_iter(), |node, view, out| {
        text(form, node, view, out);
    })
}

/// The nodes found, and a description of the search for the error if there are none.
type Found = (Vec<NodeRecord>, Option<String>);

fn with_lid(cx: &mut Context, text: &str) -> Result<Found> {
    let lid = lid(cx, text)?.ok_or(Fault::Missing("a LID"))?;
    let nodes = ask::table(cx, Query::<NodeRecord>::new().set_lid(lid))?;
    Ok((nodes.iter().collect(), Some(format!("with LID {lid}"))))
}

fn with_guid(cx: &mut Context, text: &str) -> Result<Found> {
    let guid = cli::guid(text).context("bad GUID")?;
    let nodes = ask::table(cx, Query::<NodeRecord>::new().set_port_guid(guid))?;
    Ok((nodes.iter().collect(), Some(format!("with port GUID {guid}"))))
}

fn text(form: NodeForm, node: &NodeRecord, view: &View, out: &mut Lines) {
    match form {
        NodeForm::Whole => node.text(view, out),
        NodeForm::Adapters => out.plain(format_args!("{:6}  \"{}\"", node.lid(), view.name(node))),
        NodeForm::Lids | NodeForm::FirstLid => out.plain(node.lid()),
        NodeForm::Guids => out.plain(node.node_info().port_guid()),
        NodeForm::NameOfLid | NodeForm::NameOfGuid => out.plain(view.name(node)),
    }
}

fn number(text: &str) -> Result<Lid> {
    let lid = cli::number_in(text, 1..=u16::MAX).map(Lid);
    lid.with_context(|| Fault::BadLid(text.into()))
}

/// The LID that a number or a name stands for, if the text is not empty. As in the C tool, a
/// description that several nodes have means the first of them.
pub(super) fn lid(cx: &mut Context, text: &str) -> Result<Option<Lid>> {
    if text.is_empty() {
        return Ok(None);
    }
    if !is_name(text) {
        return number(text).map(Some);
    }
    let nodes = match named(cx, text)? {
        Ok((Rule::Description, nodes)) => nodes,
        _ => Vec::new(),
    };
    match nodes[..] {
        [] => {
            let address = target::address_by(cx, Addressing::Lid, text);
            Ok(Some(address.with_context(|| Fault::NoLid(text.into()))?.lid))
        }
        [first, ref others @ ..] => {
            if !others.is_empty() {
                let (count, lid) = (others.len() + 1, first.lid());
                cx.note(format_args!("{count} ports are named {text:?}; taking LID {lid}"));
            }
            Ok(Some(first.lid()))
        }
    }
}

/// All ports that a name means, and the rule by which it does.
fn named(cx: &mut Context, name: &str) -> Result<Result<(Rule, Vec<NodeRecord>), NameError>> {
    let nodes = described(cx, name)?;
    if !nodes.is_empty() {
        return Ok(Ok((Rule::Description, nodes)));
    }
    let all = ask::table(cx, &Query::<NodeRecord>::new())?;
    Ok(index(all.iter(), &cx.names).resolve(name).and_then(|found| match found.rule() {
        // Where C takes only names, a number may be a whole description, but it is no host name.
        Rule::Host if !is_name(name) => Err(NameError::Unknown(name.into())),
        rule => Ok((rule, found.iter().copied().collect())),
    }))
}

/// The ports whose description is exactly `name`, found with an SA filter to avoid fetching the
/// whole table. It is empty if the SA refuses the filter or the node name map has that name.
fn described(cx: &mut Context, name: &str) -> Result<Vec<NodeRecord>> {
    let is_mapped = cx.names.iter().any(|(_, mapped)| mapped.trim() == name.trim());
    let Some(description) = NodeDescription::new(name).filter(|_| !is_mapped) else {
        return Ok(Vec::new());
    };
    // An SA may ignore this filter, so check the records too.
    let fits = |node: &NodeRecord| node.node_description().text() == name;
    match ask::table(cx, Query::<NodeRecord>::new().set_node_description(description)) {
        Ok(table) => Ok(table.iter().filter(fits).collect()),
        Err(error) if is_refusal(&error) => Ok(Vec::new()),
        Err(error) => Err(error),
    }
}

fn index(nodes: impl Iterator<Item = NodeRecord>, map: &NameMap) -> Index<NodeRecord> {
    let item = |node: NodeRecord| {
        (node, node.node_info().node_guid(), node.node_description().text().into_owned())
    };
    Index::new(nodes.map(item), map)
}

fn is_refusal(error: &anyhow::Error) -> bool {
    let failure = error.downcast_ref().and_then(Error::failure);
    failure.is_some_and(|failure| failure.status().is_some_and(|status| !status.is_busy()))
}
