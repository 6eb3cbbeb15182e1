//! Reading what an answer needs. Where all is well, only the nodes on the routes are read. At any
//! sign of a fault the whole fabric is swept, so that `path` names the same cause as `check`.

use anyhow::{Result, ensure};
use ib_mad::fabric::{Port, PortId};
use ib_mad::names::{Entry, Index, NameMap, Parts};
use ib_mad::reach::{self, Rail, Reach};
use ib_mad::routing::Questions;
use ib_mad::sa::{NodeRecord, PathRecord, Query};
use ib_mad::shape::Shape;
use ib_mad::snapshot::Snapshot;
use ib_mad::{Error, Failure, Lid, Reply, Request};

use super::answer::{Answer, SaPath};
use crate::context::Context;
use crate::tools::ibfabric::address::Address;
use crate::tools::ibfabric::examine::{Examined, Options};

/// With more port pairs than this, tracing each pair takes longer than a sweep.
const MAX_TRACED: usize = 16;

/// One end of the path, as found in the fabric.
pub(super) struct Side<'a> {
    pub(super) name: String,
    pub(super) host: Option<String>,
    /// Each port, with the LID to route to. It is empty if the end is not in the fabric.
    pub(super) ports: Vec<(Port<'a>, Option<Lid>)>,
    /// Whether all ports of the host are meant.
    pub(super) is_whole: bool,
    /// Why it is not in the fabric.
    pub(super) error: Option<anyhow::Error>,
}

/// The two ends, and the pairs of their ports.
pub(super) struct Sides<'a> {
    pub(super) shape: Shape<'a>,
    pub(super) both: [Side<'a>; 2],
    pub(super) rails: Vec<Rail>,
}

impl<'a> Sides<'a> {
    fn of(snapshot: &'a Snapshot, names: &NameMap, ends: [&Address; 2]) -> Self {
        let shape = Shape::with_names(&snapshot.fabric, names);
        let both = ends.map(|address| Side::of(snapshot, &shape, names, address));
        let [a, b] = both.each_ref().map(|side| Vec::from_iter(side.ports.iter().map(|own| own.0)));
        let rails = reach::rails(&shape, [&a, &b], both.each_ref().map(|side| side.is_whole));
        Self { shape, both, rails }
    }

    /// The ports of a rail, unless one is missing.
    pub(super) fn ports(&self, rail: Rail) -> Option<[(Port<'a>, Option<Lid>); 2]> {
        Some([self.both[0].ports[rail[0]?], self.both[1].ports[rail[1]?]])
    }

    /// Both ends of every link on the routes.
    fn route_ports(&self, snapshot: &Snapshot) -> Vec<PortId> {
        let reaches = self.rails.iter().filter_map(|&rail| self.ports(rail));
        let ways = reaches.flat_map(|ports| Reach::between_lids(snapshot, ports).ways).flatten();
        let exits = ways.flat_map(|way| way.exits).filter_map(|exit| snapshot.fabric.port(exit));
        exits.flat_map(|exit| exit.peer().into_iter().chain([exit])).map(|end| end.id()).collect()
    }
}

impl<'a> Side<'a> {
    fn of(snapshot: &'a Snapshot, shape: &Shape<'a>, names: &NameMap, address: &Address) -> Self {
        let found = match address.find(&snapshot.fabric, names) {
            Ok(found) => found,
            Err(error) => {
                let error = Some(error);
                let name = address.lid().map_or(address.to_string(), |lid| format!("LID {lid}"));
                return Self {
                    host: Some(name.clone()),
                    name,
                    ports: Vec::new(),
                    is_whole: true,
                    error,
                };
            }
        };
        let ends = found.nodes.iter().flat_map(|node| node.end_ports());
        let is_meant = |port: &Port<'_>| {
            port.number() == 0 || found.port.is_none_or(|own| own == port.number())
        };
        let lid = |port: Port<'_>| address.lid().filter(|&lid| port.lids().any(|own| own == lid));
        let ports = ends.filter(is_meant).map(|port| (port, lid(port).or(port.lid()))).collect();
        let host = shape.host_name(found.nodes[0]).map(String::from);
        let is_whole =
            host.as_ref().is_some_and(|host| found.nodes.len() > 1 || address.is_host(host));
        let name = host.clone().filter(|_| is_whole);
        let name = name.unwrap_or_else(|| shape.label(found.nodes[0]).to_string());
        Self { name, host, ports, is_whole, error: None }
    }
}

pub(super) fn answer(cx: &mut Context, options: &Options, ends: [&Address; 2]) -> Result<Answer> {
    let needs_names = options.is_live() && ends.iter().any(|end| end.lid().is_none());
    let known = if needs_names { sa_directory(cx)? } else { Index::default() };
    if options.is_about_now()
        && let Some(answer) = along_routes(cx, options, ends, &known)?
    {
        return Ok(answer);
    }
    let scope = |snapshot: &Snapshot, names: &NameMap| {
        (Sides::of(snapshot, names, ends).route_ports(snapshot), None)
    };
    let examined = options.examine_ports(cx, &scope)?;
    // An end that no longer answers still has a LID in the tables and in the SA.
    let lids = ends.map(|end| end.lid().or_else(|| end.select(&known).ok()?.0.first()?.lid));
    judge(cx, options, examined, ends, lids)
}

/// Reads only the nodes on the routes, and returns an answer if they show no sign of a fault.
fn along_routes(
    cx: &mut Context,
    options: &Options,
    ends: [&Address; 2],
    known: &Index<Entry>,
) -> Result<Option<Answer>> {
    let Some(pairs) = pairs(ends, known).filter(|pairs| pairs.len() <= MAX_TRACED) else {
        return Ok(None);
    };
    let Some(mut part) = cx.client()?.snapshot_between(&pairs)? else {
        return Ok(None);
    };
    if let Some(detail) = options.port_phy_detail() {
        let ports = Sides::of(&part, &cx.names, ends).route_ports(&part);
        cx.client()?.read_phy(&mut part, Some(&ports), detail)?;
    }
    let mut examined = options.examine_part(cx, part)?;
    // What concerns the whole subnet cannot be judged from a part of it.
    let diagnosis = &mut examined.diagnosis;
    diagnosis.findings.retain(|finding| !finding.concerns_all_hosts);
    diagnosis.unchecked.retain(|part| !part.places.is_empty());
    let answer = judge(cx, options, examined, ends, [None; 2]);
    Ok(answer.ok().filter(Answer::is_plainly_sound))
}

/// The pairs of LIDs to trace, or `None` if the SA's records do not identify both ends fully.
fn pairs(ends: [&Address; 2], known: &Index<Entry>) -> Option<Vec<[Lid; 2]>> {
    let [a, b] = ends.map(|end| {
        if let Some(lid) = end.lid() {
            return Some(vec![(None, lid)]);
        }
        let (entries, _) = end.select(known).ok()?;
        let text = entries.first()?.description.text();
        let usual = Parts::of(&text).host.filter(|host| end.is_host(host));
        let lacks_adapter =
            usual.is_some_and(|host| known.adapters_of_like_hosts(host) > entries.len());
        let port = |entry: &&Entry| {
            let adapter = Parts::of(&entry.description.text()).adapter.map(String::from);
            Some((adapter.map(|adapter| (adapter, entry.port)), entry.lid?))
        };
        entries.iter().map(port).collect::<Option<Vec<_>>>().filter(|_| !lacks_adapter)
    });
    let (a, b) = (a?, b?);
    let all = a.iter().flat_map(|a| b.iter().map(move |b| (a.0 == b.0, [a.1, b.1])));
    let has_rails = all.clone().filter(|&(is_rail, _)| is_rail).count() == a.len().min(b.len());
    Some(all.filter(|&(is_rail, _)| is_rail || !has_rails).map(|(_, pair)| pair).collect())
}

/// Reads adaptive routing and the SA's paths if the fabric is live, and builds the answer.
fn judge(
    cx: &mut Context,
    options: &Options,
    mut examined: Examined,
    ends: [&Address; 2],
    lids: [Option<Lid>; 2],
) -> Result<Answer> {
    let names = cx.names.clone();
    if options.is_live() {
        let snapshot = &mut examined.snapshot;
        let ports = Sides::of(snapshot, &names, ends).route_ports(snapshot).into_iter();
        let mut questions = Questions::default();
        questions.adaptive = snapshot.fabric.switches().map(|switch| switch.id()).collect();
        questions.adaptive.retain(|&id| ports.clone().any(|port| port.node == id));
        cx.client()?.read_routing(&snapshot.fabric, &questions, &mut snapshot.routing)?;
    }
    let sides = Sides::of(&examined.snapshot, &names, ends);
    let first =
        sides.both.each_ref().map(|side| Vec::from_iter(side.ports.iter().map(|own| own.0.id())));
    ensure!(first[0].is_empty() || first[0] != first[1], "both ends are {}", sides.both[0].name);
    let paths = match options.is_live() {
        true => sa_paths(cx, &sides)?,
        false => sides.rails.iter().map(|_| SaPath::NotAsked).collect(),
    };
    Answer::new(&examined, sides, lids, paths)
}

/// Every port that the SA has on record, or none if it does not answer.
fn sa_directory(cx: &mut Context) -> Result<Index<Entry>> {
    let replies = ask_sa(cx, |sa| vec![Request::table(sa, &Query::<NodeRecord>::new())])?;
    let records = replies.iter().flatten().map(Reply::try_table::<NodeRecord>);
    let records = records.collect::<Result<Vec<_>, _>>()?;
    Ok(Index::of_records(records.iter().flat_map(|table| table.iter()), &cx.names))
}

/// What the SA says of each rail.
fn sa_paths(cx: &mut Context, sides: &Sides<'_>) -> Result<Vec<SaPath>> {
    let lids = |&rail| sides.ports(rail).and_then(|[(_, a), (_, b)]| a.zip(b));
    let query =
        |(from, to)| *Query::<PathRecord>::new().set_slid(from).set_dlid(to).set_num_path(1);
    let queries = Vec::from_iter(sides.rails.iter().filter_map(lids).map(query));
    let replies = ask_sa(cx, |sa| queries.iter().map(|own| Request::table(sa, own)).collect())?;
    let mut replies = replies.into_iter();
    let path = |rail| match lids(rail).map(|_| replies.next()) {
        None => Ok(SaPath::NotAsked),
        Some(Some(Ok(reply))) => {
            Ok(reply.try_table::<PathRecord>()?.iter().next().map_or(SaPath::None, SaPath::of))
        }
        Some(Some(Err(failure))) if failure.status().is_some() => Ok(SaPath::None),
        Some(_) => Ok(SaPath::NoAnswer),
    };
    sides.rails.iter().map(path).collect()
}

/// Sends requests to the SA. The result is empty if no subnet manager is known.
fn ask_sa(
    cx: &mut Context,
    requests: impl FnOnce(ib_mad::Address) -> Vec<Request>,
) -> Result<Vec<Result<Reply, Failure>>> {
    let client = cx.client()?;
    match client.sa_address() {
        Ok(sa) => Ok(client.request_all(requests(sa).into_iter().map(|own| own.with_retries(1)))?),
        Err(Error::NoSubnetManager) => Ok(Vec::new()),
        Err(error) => Err(error.into()),
    }
}
