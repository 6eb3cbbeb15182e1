//! Prints the subnet's traps for some seconds (a minute by default), as the SA reports them.

use std::time::Duration;

use ib_mad::Client;
use ib_mad::notice::TrapNumber;
use ib_mad::sa::InformInfo;
use ib_mad::serve::Subscription;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let seconds = std::env::args().nth(1).map_or(Ok(60), |text| text.parse())?;
    let client = Client::open(None, None)?;
    let end = client.now() + Duration::from_secs(seconds);

    let mut traps = Subscription::new(client, [InformInfo::for_trap(TrapNumber::ANY)])?;
    while let Some(left) = end.checked_duration_since(traps.client().now())
        && let Some(notice) = traps.recv(Some(left))?
    {
        let (lid, trap) = (notice.issuer_lid(), notice.trap_number());
        let details = notice.details().map(|details| format!(": {details:?}")).unwrap_or_default();
        println!("trap {} from LID {lid}, {trap}{details}", trap.0);
    }
    Ok(traps.unsubscribe()?)
}
