//! The queries that take several requests, or have a form of their own.

use std::collections::HashMap;
use std::io::Write;

use anyhow::{Context as _, Result};
use ib_mad::sa::{McMemberRecord, NodeRecord, PortInfoRecord, Query, SwitchInfoRecord};
use ib_mad::smp::CapabilityMask;
use ib_mad::{Gid, Guid};
use serde_json::json;

use super::mode::Listing;
use super::select::Words;
use super::show::{self, Record, View};
use super::{ask, nodes, records};
use crate::context::Context;

pub(super) fn list(cx: &mut Context, listing: Listing, words: &mut Words) -> Result<()> {
    match listing {
        Listing::Nodes(form) => nodes::list(cx, form, words),
        Listing::ClassPortInfo => class_port_info(cx),
        Listing::Managers => managers(cx),
        Listing::Groups => {
            let groups = ask::table(cx, &Query::<McMemberRecord>::new())?;
            show::all(cx, groups.iter(), records::group)
        }
        Listing::Members => members(cx, words.next()),
    }
}

pub(super) fn class_port_info(cx: &mut Context) -> Result<()> {
    let info = ask::class_port_info(cx)?;
    show::all(cx, [info].into_iter(), Record::text)
}

pub(super) fn switches(cx: &mut Context, query: &Query<SwitchInfoRecord>) -> Result<()> {
    let capabilities = ask::class_port_info(cx)?.capability_mask2();
    let has_top = capabilities & SwitchInfoRecord::MULTICAST_FDB_TOP_SUPPORTED != 0;
    let table = ask::matching(cx, query)?;
    if cx.options.json {
        return show::json(cx, table.iter(), |record, view| {
            let mut value = record.json(view);
            if !has_top {
                value["switch_info"]["multicast_fdb_top"].take();
            }
            value
        });
    }
    show::text(cx, table.iter(), |record, view, out| {
        record.text(view, out);
        if has_top {
            out.hex("MulticastFDBTop", record.switch_info().multicast_fdb_top().0);
        }
    })
}

/// Lists the ports that run a subnet manager, and the ports on which one is disabled.
fn managers(cx: &mut Context) -> Result<()> {
    let mut ports = |bit| ask::table(cx, Query::<PortInfoRecord>::new().set_capabilities(bit));
    let lists = [
        ("IsSM", ports(CapabilityMask::SM)?),
        ("\nIsSMdisabled", ports(CapabilityMask::SM_DISABLED)?),
    ];
    if cx.options.json {
        let records = lists.iter().flat_map(|(_, table)| table.iter());
        return show::json(cx, records, |record, view| {
            let (mut value, mask) = (record.json(view), record.port_info().capability_mask());
            value["is_sm"] = mask.contains(CapabilityMask::SM).into();
            value["is_sm_disabled"] = mask.contains(CapabilityMask::SM_DISABLED).into();
            value
        });
    }
    for (title, table) in lists {
        writeln!(cx.out, "{title} ports")?;
        show::text(cx, table.iter(), records::manager_port)?;
    }
    Ok(())
}

/// The members of one multicast group, or of all, with their names.
fn members(cx: &mut Context, group: Option<String>) -> Result<()> {
    let mut query = Query::<McMemberRecord>::new();
    if let Some(mlid) = &group {
        query.set_mlid(mlid.parse().context("bad multicast LID")?);
    }
    let table = ask::matching(cx, &query)?;
    let is_named = |record: McMemberRecord| record.port_gid() != Gid::default();
    let mut nodes = HashMap::<Guid, NodeRecord>::new();
    if table.iter().any(is_named) {
        let all = ask::table(cx, &Query::<NodeRecord>::new())?;
        nodes.extend(all.iter().map(|node| (node.node_info().port_guid(), node)));
    } else if !table.is_empty() && cx.options.requests.sm_key == 0 {
        cx.note("the SA names a group's members only to a request with its key: give --smkey");
    }
    let name = |member: &McMemberRecord, view: &View| {
        let node = nodes.get(&member.port_gid().guid())?;
        Some(view.name(node).into_owned())
    };
    if cx.options.json {
        return show::json(cx, table.iter(), |member, view| {
            let mut value = member.json(view);
            value["name"] = json!(name(member, view));
            value
        });
    }
    show::text(cx, table.iter(), |member, view, out| {
        let name = name(member, view).unwrap_or_else(|| "<unknown>".into());
        match group {
            Some(_) => out.line("PortGid", format_args!("{} ({name})", member.port_gid())),
            None => records::member(member, &name, out),
        }
    })
}
