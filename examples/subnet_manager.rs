//! Brings up a subnet that has no manager: gives each port a LID, routes the LIDs, and makes each
//! link Active. The arguments are addresses to try afterwards, such as `5` or `0,1,7`.
//!
//! It is for learning, on a simulator. It sweeps once and serves no SA, and its shortest routes can
//! deadlock under load.

use std::collections::{HashMap, HashSet, VecDeque};
use std::error::Error;

use ib_mad::fabric::{Fabric, NodeId, Port, PortId};
use ib_mad::smp::{LinearForwardingTable, NodeDescription, PortInfo, PortState, SwitchInfo};
use ib_mad::{Attribute, Client, Destination, Lid, Request, Route};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;
type Lids = HashMap<PortId, Lid>;

const GID_PREFIX: u64 = 0xfe80 << 48;

fn main() {
    if let Err(error) = run() {
        eprintln!("{error}");
        std::process::exit(1);
    }
}

fn run() -> Result {
    let addresses = std::env::args().skip(1).map(|text| Ok(text.parse()?));
    let addresses: Vec<Destination> = addresses.collect::<Result<_>>()?;
    let mut client = Client::open(None, None)?;
    let fabric = client.discover()?;
    if let Some(fault) = fabric.faults().first() {
        return Err(fault.describe(&fabric).to_string().into());
    }
    let is_configured = |info: &PortInfo| info.port_state() > PortState::INIT;
    if let Some((port, _)) =
        fabric.cables().find(|(port, _)| port.info().is_some_and(is_configured))
    {
        return Err(
            format!("{port} is already configured, so this subnet has had a manager").into()
        );
    }

    let lids: Lids = fabric.end_ports().map(|port| port.id()).zip((1..=0xbfff).map(Lid)).collect();
    route(&mut client, &fabric, &lids)?;
    // A port can become Active only when its peer is Armed, so all ports reach one state before any
    // moves to the next.
    for state in [PortState::NO_CHANGE, PortState::ARMED, PortState::ACTIVE] {
        set_ports(&mut client, &fabric, &lids, state)?;
    }
    println!("{} LIDs, {} links", lids.len(), fabric.cables().count());
    for address in addresses {
        println!("{address} is {}", client.get::<NodeDescription>(address, 0)?);
    }
    Ok(())
}

/// Gives each end port its LID, and moves every port that has not reached `state` to it.
fn set_ports(client: &mut Client, fabric: &Fabric, lids: &Lids, state: PortState) -> Result {
    let own = fabric.origin();
    let own = if own.node().is_switch() { own.node().id().port(0) } else { own.id() };
    let mut sets = Vec::new();
    for port in fabric.ports().filter(|port| port.peer().is_some() || port.number() == 0) {
        let (info, link) = port.info().zip(port.link()).ok_or("a port was not read")?;
        let mut wanted = info.for_set();
        if info.port_state() < state {
            wanted.set_port_state(state);
        }
        let lid = lids.get(&port.id()).copied();
        if let Some(lid) = lid {
            wanted.set_lid(lid);
            wanted.set_lmc(0);
            wanted.set_master_sm_lid(lids[&own]);
            wanted.set_gid_prefix(GID_PREFIX);
        }
        let took_effect = move |found: &PortInfo| {
            found.port_state() >= state
                && lid.is_none_or(|lid| (found.lid(), found.master_sm_lid()) == (lid, lids[&own]))
        };
        sets.push(checked(
            port.route(),
            link.modifier_for_set(port.number()),
            wanted,
            took_effect,
        )?);
    }
    send(client, sets)
}

/// Fills each switch's forwarding table.
fn route(client: &mut Client, fabric: &Fabric, lids: &Lids) -> Result {
    const ENTRIES: usize = LinearForwardingTable::ENTRIES;
    let empty = vec![[LinearForwardingTable::NO_PORT; ENTRIES]; lids.len() / ENTRIES + 1];
    let mut tables: HashMap<_, _> = fabric.switches().map(|it| (it.id(), empty.clone())).collect();
    for port in fabric.end_ports() {
        let lid = usize::from(lids.get(&port.id()).ok_or("there are more ports than LIDs")?.0);
        for (switch, exit) in exits_towards(port) {
            tables.entry(switch).and_modify(|table| table[lid / ENTRIES][lid % ENTRIES] = exit);
        }
    }

    let (mut tops, mut blocks, top) = (Vec::new(), Vec::new(), Lid(lids.len() as u16));
    for switch in fabric.switches() {
        let mut info = *switch.switch_info().ok_or("a switch was not read")?;
        info.set_linear_fdb_top(top);
        let has_top = move |found: &SwitchInfo| found.linear_fdb_top() == top;
        tops.push(checked(switch.route(), 0, info, has_top)?);
        for (number, ports) in (0..).zip(&tables[&switch.id()]) {
            let block = LinearForwardingTable::from(*ports);
            blocks.push(checked(switch.route(), number, block, move |found| *found == block)?);
        }
    }
    send(client, tops)?;
    send(client, blocks)
}

/// For each switch, the port by which a shortest route to `target` leaves it.
fn exits_towards(target: Port<'_>) -> Vec<(NodeId, u8)> {
    let last = if target.node().is_switch() { Some(target) } else { target.peer() };
    let (mut exits, mut seen, mut queue) = (Vec::new(), HashSet::new(), VecDeque::from_iter(last));
    while let Some(exit) = queue.pop_front() {
        if exit.node().is_switch() && seen.insert(exit.node().id()) {
            exits.push((exit.node().id(), exit.number()));
            queue.extend(exit.node().ports().filter_map(|port| port.peer()));
        }
    }
    exits
}

/// Builds what `set_checked_all` takes: a Set, a Get that reads the attribute back, and a test of
/// whether the Set took effect.
fn checked<A: Attribute, F: Fn(&A) -> bool>(
    route: Option<Route>,
    modifier: u32,
    value: A,
    took_effect: F,
) -> Result<(Request, Request, F)> {
    let route = route.ok_or("a port is out of reach")?;
    Ok((Request::set(route, modifier, &value), Request::get::<A>(route, modifier), took_effect))
}

fn send<A: Attribute>(
    client: &mut Client,
    sets: Vec<(Request, Request, impl Fn(&A) -> bool)>,
) -> Result {
    let failures = client.set_checked_all(sets)?.into_iter().filter_map(|result| result.err());
    match failures.inspect(|failure| eprintln!("{failure}")).count() {
        0 => Ok(()),
        count => Err(format!("{count} Sets failed, so the subnet is not up").into()),
    }
}
