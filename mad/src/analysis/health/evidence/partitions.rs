//! The partitions that a port is in.

use std::collections::BTreeSet;

use super::Evidence;
use crate::analysis::health::rule::{Observation, Observations};
use crate::analysis::health::words;
use crate::subnet::fabric::Port;
use crate::subnet::partitions::FULL_MEMBER;

/// P_Keys without the membership bit.
pub(crate) type BaseKeys = BTreeSet<u16>;

/// The partitions in a port's table. Returns `None` if the table was not read, or if the port is
/// not Active and so has not been configured.
pub(crate) fn bases(evidence: &Evidence<'_>, port: Port<'_>) -> Option<BaseKeys> {
    let keys =
        evidence.snapshot.partitions.as_ref()?.get(port.id()).filter(|_| port.is_active())?;
    Some(keys.iter().map(|key| key & !FULL_MEMBER).collect())
}

/// Observes that a port lacks these partitions, if there are any. `reason` says who has them.
pub(crate) fn observe_lack<'o>(
    evidence: &Evidence<'_>,
    out: &'o mut Observations,
    port: Port<'_>,
    lacks: &BaseKeys,
    reason: &str,
) -> Option<&'o mut Observation> {
    let (lowest, keys) =
        (*lacks.first()?, words::list(lacks.iter().map(|key| format!("{key:#06x}"))));
    let command =
        words::path(port.route()).map(|path| format!("smpquery -D pkeys {path} {}", port.number()));
    let observation = out.at_end(
        evidence.place(port),
        format_args!("P_Key {keys}, {reason}"),
        format_args!("without P_Key {keys}"),
    );
    Some(
        observation
            .with("partitions", lacks.len() as u64)
            .with("p_key", u64::from(lowest))
            .trying(command),
    )
}
