//! Adding the physical layer to a snapshot.

use std::collections::HashSet;

use super::Snapshot;
use crate::requests::error::Error;
use crate::requests::session::{Session, client_methods};
use crate::subnet::fabric::{Port, PortId};
use crate::subnet::phy::{Detail, PhyReadings, Sweep};

client_methods! {
    /// Reads the [physical layer](crate::phy) of these ports and their nodes into a snapshot, or of
    /// all ports if `ports` is `None`. Use a fresh snapshot: the LIDs in an old one may now belong
    /// to other devices.
    pub fn read_phy(
        snapshot: &mut Snapshot,
        ports: Option<&[PortId]>,
        detail: Detail,
    ) -> Result<(), Error>;

    /// Adds the cages of these ports to a physical layer that has just been read without them.
    pub fn read_cages(snapshot: &mut Snapshot, ports: &[PortId]) -> Result<(), Error>;
}

impl Session<'_> {
    pub(crate) async fn read_phy(
        &mut self,
        snapshot: &mut Snapshot,
        ports: Option<&[PortId]>,
        detail: Detail,
    ) -> Result<(), Error> {
        let (wanted, barred) = (ports.map(among), &snapshot.barred);
        let is_wanted = |port: Port<'_>| {
            !barred.contains(&port.node().id()) && wanted.as_ref().is_none_or(|own| own(port))
        };
        let sweep = match ports.is_some() || !barred.is_empty() {
            true => Sweep::of_ports(&snapshot.fabric, is_wanted, detail),
            false => Sweep::new(&snapshot.fabric, detail),
        };
        let sweep = sweep.with_counters(&snapshot.counters);
        snapshot.phy = Some(self.run_phy(snapshot, sweep).await?);
        Ok(())
    }

    pub(crate) async fn read_cages(
        &mut self,
        snapshot: &mut Snapshot,
        ports: &[PortId],
    ) -> Result<(), Error> {
        if let Some(known) = snapshot.phy.as_ref().filter(|_| !ports.is_empty()) {
            let sweep = Sweep::of_cages(&snapshot.fabric, known, among(ports));
            let cages = self.run_phy(snapshot, sweep).await?;
            snapshot.phy.iter_mut().for_each(|known| known.add_cages(&cages));
        }
        Ok(())
    }

    async fn run_phy(&mut self, snapshot: &Snapshot, sweep: Sweep) -> Result<PhyReadings, Error> {
        let levels = self.service_levels_of(snapshot).await?.unwrap_or_default();
        self.run(sweep.with_service_levels(levels)).await
    }
}

fn among(ports: &[PortId]) -> impl Fn(Port<'_>) -> bool + use<> {
    let ports: HashSet<_> = ports.iter().copied().collect();
    move |port| ports.contains(&port.id())
}
