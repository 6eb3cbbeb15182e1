//! Confirms where a LID leads on a fabric that drops LID-routed SMPs, as XDR fabrics do.

use ib_mad::fabric::{Fabric, Port};
use ib_mad::pma::{Readings, SweepError};
use ib_mad::routing::{TraceError, Tracer};
use ib_mad::{Client, Error};

/// Follows the forwarding tables to each LID whose port did not answer the identity check. If they
/// lead to the expected port, the failure is removed. If they lead to another port, the counters
/// belong to that port and are dropped.
pub(super) fn by_directed_routes(
    client: &mut Client,
    fabric: &Fabric,
    readings: &mut Readings,
) -> Result<(), Error> {
    let mut tracer = Tracer::default();
    for mut failure in std::mem::take(&mut readings.failures) {
        let end = fabric.port(failure.node.port(failure.port.unwrap_or(0)));
        if matches!(&failure.error, SweepError::Unconfirmed(cause) if cause.is_timeout())
            && let Some(end) = end
            && let Some(lid) = end.lid()
        {
            match tracer.locate(client, lid).map(|trace| trace.last().node.port_guid()) {
                Ok(found) if end.planes().any(|plane| plane.guid() == found) => continue,
                Ok(found) => {
                    let is_behind = |port: Port<'_>| {
                        port.node().id() == failure.node && port.lid() == Some(lid)
                    };
                    readings.ports.retain(|reading| match fabric.port(reading.id()) {
                        Some(port) => !is_behind(port),
                        // The sum of a switch's ports.
                        None => reading.node != failure.node,
                    });
                    failure.error = SweepError::WrongPort(lid, found);
                }
                Err(TraceError::Client(fatal)) if fatal.failure().is_none() => return Err(fatal),
                Err(_) => {}
            }
        }
        readings.failures.push(failure);
    }
    Ok(())
}
