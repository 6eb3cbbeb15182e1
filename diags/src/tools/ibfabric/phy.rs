//! What the subcommands that read the physical layer share.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, bail};
use ib_mad::fabric::Port;
use ib_mad::health::{self, Checks, Diagnosis, Place, WantedFirmware};
use ib_mad::phy::{Detail, PhyReadings, Version};
use ib_mad::snapshot::Snapshot;
use ib_mad::vendor::register::{Ber, ErrorStage, Module};

use super::firmware;
use crate::context::Context;

#[derive(clap::Args, Clone, Default)]
#[group(id = "phy_flag")]
pub(super) struct Flag {
    /// Also read the physical layer (bit errors, cables, firmware, PCIe links and sensors) from
    /// NVIDIA's registers. This only reads, but has not been tried on real firmware
    #[arg(long)]
    pub(super) phy: bool,
}

impl Flag {
    pub(super) fn detail(&self, detail: Detail) -> Option<Detail> {
        self.phy.then_some(detail)
    }
}

/// `--phy`, with the limits for a command that checks the readings.
#[derive(clap::Args, Clone, Default)]
#[group(id = "phy_options")]
pub(super) struct Options {
    #[command(flatten)]
    pub(super) flag: Flag,
    /// Set the highest acceptable raw, effective or symbol bit error rate, such as symbol=1e-12, or
    /// turn its check off with symbol=off; can be repeated
    #[arg(long, value_name = "KIND=RATE", value_delimiter = ',', value_parser = limit)]
    ber_limit: Vec<(ErrorStage, Ber)>,
    /// Expect this firmware on the devices with this PSID, such as MT_0000000223=20.43.1014,
    /// instead of what most of them run; can be repeated
    #[arg(long, value_name = "PSID=VERSION", value_delimiter = ',', value_parser = firmware::argument)]
    firmware: Vec<(String, Version)>,
    /// Take the expected firmware from this file of PSID=VERSION lines
    #[arg(long, value_name = "FILE")]
    firmware_file: Option<PathBuf>,
    #[arg(skip)]
    wanted: OnceLock<WantedFirmware>,
}

impl Options {
    /// Refuses limits given without `--phy` on a live fabric, and reads the firmware file. Call it
    /// before the sweep, so that a mistake in the file is reported at once.
    pub(super) fn validate(&self, is_live: bool) -> Result<()> {
        if let Some(option) = self.standard().filter(|_| is_live && !self.flag.phy) {
            bail!("{option} needs --phy");
        }
        let mut wanted = self.firmware_file.as_deref().map_or(Ok(Vec::new()), firmware::read)?;
        wanted
            .retain(|(psid, _)| !self.firmware.iter().any(|own| own.0.eq_ignore_ascii_case(psid)));
        self.wanted.get_or_init(|| wanted.into_iter().chain(self.firmware.clone()).collect());
        Ok(())
    }

    /// The name of the first option given that sets a limit or an expected firmware version.
    fn standard(&self) -> Option<&'static str> {
        let given = [
            (!self.ber_limit.is_empty(), "--ber-limit"),
            (!self.firmware.is_empty(), "--firmware"),
            (self.firmware_file.is_some(), "--firmware-file"),
        ];
        given.into_iter().find_map(|(is_given, option)| is_given.then_some(option))
    }

    /// Whether any of these options was given.
    pub(super) fn is_given(&self) -> bool {
        self.flag.phy || self.standard().is_some()
    }

    /// Sets the physical-layer checks. They run even without `--phy` if the snapshot has the
    /// readings.
    pub(super) fn apply(&self, checks: &mut Checks<'_>, snapshot: &Snapshot) {
        checks.phy = self.is_given() || snapshot.phy.is_some();
        checks.firmware = self.wanted.get().cloned().unwrap_or_default();
        for &(stage, limit) in &self.ber_limit {
            match stage {
                ErrorStage::Raw => checks.ber_limits.raw = Some(limit),
                ErrorStage::Effective => checks.ber_limits.effective = Some(limit),
                ErrorStage::Symbol => checks.ber_limits.symbol = Some(limit),
            }
        }
    }
}

/// What is plugged into a port, if that was read.
pub(super) fn module(phy: &PhyReadings, port: Port<'_>) -> Option<Module> {
    phy.port(port.id())?.module.filter(Module::is_present)
}

/// Reads the cages of just the ports that findings name. Reading all would double the requests.
pub(super) fn name_cages(
    cx: &mut Context,
    snapshot: &mut Snapshot,
    diagnosis: &mut Diagnosis,
) -> Result<()> {
    let hints = diagnosis.hints.iter().filter(|_| cx.options.verbose > 0);
    let places = diagnosis.findings.iter().chain(hints).flat_map(|finding| &finding.places);
    let ends = places.flat_map(|place| place.ends());
    let ports: Vec<_> = ends.filter_map(|end| end.port_id()).collect();
    cx.client()?.read_cages(snapshot, &ports)?;
    diagnosis.name_cages(snapshot);
    Ok(())
}

/// Adjusts a diagnosis for which only some ports were read. The other ports are not reported as
/// unchecked, and firmware is not compared, since a few nodes do not show what most run.
pub(super) fn limit_to_read_ports(snapshot: &Snapshot, diagnosis: &mut Diagnosis) {
    diagnosis.findings.retain(|finding| finding.rule != "firmware-differs");
    let (Some(phy), Some(unread)) = (&snapshot.phy, health::unread_phy(snapshot, None).pop())
    else {
        return;
    };
    let was_asked = |place: &Place| {
        let node = place.end.node.and_then(|node| phy.node(node));
        place.end.port.is_some() || node.is_some_and(|node| node.gap.is_some())
    };
    diagnosis.unchecked.retain_mut(|part| {
        if part.what != unread.what {
            return true;
        }
        part.places.retain(was_asked);
        part.what = "the physical layer".into();
        part.reason = part.places.first().and_then(|place| place.note.clone()).unwrap_or_default();
        !part.places.is_empty()
    });
}

fn limit(text: &str) -> Result<(ErrorStage, Ber)> {
    let (kind, rate) =
        text.split_once('=').context("give it as KIND=RATE, such as symbol=1e-12")?;
    let stage =
        ErrorStage::ALL.into_iter().find(|own| own.name().eq_ignore_ascii_case(kind.trim()));
    let stage = stage.context("the kinds are raw, effective and symbol")?;
    let rate = match rate.trim() {
        "off" => Some(f64::INFINITY),
        number => number.parse().ok().filter(|rate| (0.0..1.0).contains(rate)),
    };
    Ok((stage, Ber(rate.context("a rate is a number from 0 to below 1, such as 1e-12")?)))
}
