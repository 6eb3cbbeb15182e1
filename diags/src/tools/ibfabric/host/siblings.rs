//! Compares a port with the host's other ports, where the user has not said what to expect.

use std::collections::BTreeMap;

use ib_mad::link::Speed;
use ib_mad::partitions::{DEFAULT_PARTITION, FULL_MEMBER};
use ib_mad::smp::CapabilityMask;
use ib_umad::Error;

use super::gate::{ActivePort, Check};

const SLOW: &str = "reseat or replace the cable; if the port is meant to be slower, give --rate, \
                    or name only the ports that jobs use";
const PARTITION: &str = "add the port's GUID to that partition in the subnet manager; if it is not \
                         meant to be there, name only the ports that jobs use";
const VERBS: &str = "look in dmesg for why the driver made no verbs device, and reload the driver";

/// Each partition of a port, and whether the port is a full member of it.
type Memberships = BTreeMap<u16, bool>;

impl ActivePort<'_> {
    /// Whether both are ports of the same chip and board, on the same kind of network. Cards for
    /// jobs and cards for storage often have the same chip, but seldom the same board.
    fn is_like(&self, other: &Self) -> bool {
        let model = |own: &Self| {
            let adapter = own.adapter;
            let device = &adapter.device;
            (&device.hca_type, device.ids, &adapter.board, own.port.link_layer)
        };
        model(self) == model(other)
    }
}

/// Fails a port that is slower than another port of its model. The reference is the fastest port,
/// not the majority, so that several slow ports cannot hide each other.
pub(super) fn check_rate(own: &ActivePort<'_>, ports: &[ActivePort<'_>]) -> Option<Check> {
    let rate = own.port.rate.as_ref()?;
    let alike = ports.iter().rev().filter(|other| own.is_like(other));
    let rates = alike.filter_map(|other| Some((other, other.port.rate.as_ref()?)));
    let (fastest, best) = rates.max_by(|a, b| a.1.gbps.total_cmp(&b.1.gbps))?;
    // A link falls back to SDR if its training fails, and all of a host's links can do that.
    let can_run_fdr = own.port.capability_mask.is_some_and(|mask| {
        CapabilityMask::from_bits_retain(mask).contains(CapabilityMask::EXTENDED_SPEEDS)
    });
    let is_sdr = rate.speed_name.as_deref().and_then(Speed::from_name) == Some(Speed::Sdr);
    let wanted = match best.gbps > rate.gbps {
        true => format!("Active at {best} like {}", fastest.source),
        false if is_sdr && can_run_fdr && own.port.is_infiniband() => "a speed above SDR".into(),
        false => return None,
    };
    Some(Check::new("port-rate", Some(false), wanted, format!("Active at {rate}")).advising(SLOW))
}

/// Fails a port whose device has no verbs device, if another has one. Without it no program can
/// use the port.
pub(super) fn check_verbs(own: &ActivePort<'_>, ports: &[ActivePort<'_>]) -> Option<Check> {
    let (holds, found) = match &own.adapter.has_verbs {
        Ok(true) => return None,
        Ok(false) => (Some(false), "none".into()),
        Err(error) => (None, error.to_string()),
    };
    let other = ports.iter().find(|other| other.adapter.has_verbs == Ok(true))?;
    let wanted = format!("a verbs device, as {} has", other.adapter.device.name);
    Some(Check::new("verbs-missing", holds, wanted, found).advising(VERBS))
}

/// A check for each of these ports that lacks a partition which its siblings have.
pub(super) fn check_partitions(ports: &[ActivePort<'_>]) -> Vec<Option<Check>> {
    let siblings = |index: usize| {
        (0..ports.len()).filter(move |&other| other != index && ports[index].is_like(&ports[other]))
    };
    // Reading each P_Key may cost a firmware command, so skip ports with nothing to compare with.
    let read = |index| siblings(index).next().map(|_| memberships(&ports[index]));
    let tables = Vec::from_iter((0..ports.len()).map(read));
    let check = |(index, table): (usize, &Option<Result<Memberships, Error>>)| {
        let own = match table.as_ref()? {
            Ok(own) => own,
            Err(error) => {
                let wanted = "the partitions of the other ports".into();
                return Some(Check::new("partition-missing", None, wanted, error.to_string()));
            }
        };
        let others = siblings(index).filter_map(|other| tables[other].as_ref()?.as_ref().ok());
        compare(own, &Vec::from_iter(others))
    };
    tables.iter().enumerate().map(check).collect()
}

fn memberships(port: &ActivePort<'_>) -> Result<Memberships, Error> {
    let mut memberships = Memberships::new();
    for (_, key) in port.source.pkeys()? {
        let key = key?;
        if key & !FULL_MEMBER != 0 {
            *memberships.entry(key & !FULL_MEMBER).or_default() |= key & FULL_MEMBER != 0;
        }
    }
    Ok(memberships)
}

/// A port must be in each partition that most ports of its model are in. A majority is required
/// because one port may have a partition of its own, such as for storage. A port that is only a
/// limited member of the default partition cannot reach other limited members, so it fails if even
/// one other port has a tenant's partition.
fn compare(own: &Memberships, others: &[&Memberships]) -> Option<Check> {
    let is_isolated = own.iter().all(|(&key, &is_full)| key == DEFAULT_PARTITION && !is_full);
    let covers = |table: &Memberships, key, is_full| table.get(&key) >= Some(&is_full);
    let candidates = others.iter().flat_map(|table| table.iter().map(|(&key, &full)| (key, full)));
    let mut lacking = candidates.filter(|&(key, is_full)| !covers(own, key, is_full));
    let holders = |key, is_full| others.iter().filter(|table| covers(table, key, is_full)).count();
    let (key, is_full) = lacking.find(|&(key, is_full)| {
        2 * holders(key, is_full) > others.len() + 1 || (is_isolated && key != DEFAULT_PARTITION)
    })?;
    let wanted = format!(
        "{}membership in partition {key:#06x}, as on {} of the {} ports of its model",
        if is_full { "full " } else { "" },
        holders(key, is_full),
        others.len() + 1
    );
    let found = if own.contains_key(&key) { "limited membership" } else { "none" };
    Some(Check::new("partition-missing", Some(false), wanted, found.into()).advising(PARTITION))
}
