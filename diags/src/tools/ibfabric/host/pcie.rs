//! The host checks of the PCI bus: each link up to the root, and adapters without a driver.

use ib_umad::{PciFunction, PciLink, Sysfs};

use super::gate::{Check, Expected, Minimum};
use crate::host::or_unknown;

/// The width that the kernel gives for a port that does not report its width.
const UNKNOWN_WIDTH: u8 = 0xff;

const NARROW_SLOT: &str = "reseat the card, and check the slot's width and bifurcation; \
                           --pcie-width allows a narrower slot";
const SLOW_SLOT: &str = "reseat the card, and check the slot's generation in the BIOS; \
                         --pcie-speed allows a slower slot";
const ABOVE_SWITCH: &str = "this link is above a PCIe switch: check its riser, cable or board, and \
                            the BIOS; lspci -t shows what else is behind it";

/// A PCI Express link on the way from an adapter to the root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Link {
    /// The PCI addresses of the link's ends, or `None` for the adapter's own link.
    between: Option<String>,
    /// Whether sysfs shows a link here at all.
    exists: bool,
    trained: Option<PciLink>,
    /// What each end can do. In a guest, there may be nothing above the adapter.
    ends: Vec<Option<PciLink>>,
}

/// The links of an adapter, its own first.
///
/// Above an adapter, ports that face down and ports that face up take turns. A link joins each
/// function that faces up to the bridge above it; the next step is inside a switch, and is no link.
pub(super) fn links(adapter: Option<PciFunction>) -> Vec<Link> {
    let Some(adapter) = adapter else {
        return vec![Link::default()];
    };
    let physical = adapter.physical_function().unwrap_or(adapter);
    let chain: Vec<_> = std::iter::successors(Some(physical), PciFunction::bridge).collect();
    let link = |(index, ends): (usize, &[PciFunction])| {
        let is_shown = |end: &PciFunction| {
            [end.link(), end.max_link()]
                .iter()
                .any(|link| !link.as_ref().is_err_and(|error| error.is_not_found()))
        };
        let has_width = |link: &PciLink| ![0, UNKNOWN_WIDTH].contains(&link.lanes);
        let mut link = Link {
            between: None,
            exists: !ends[0].lacks_link() && ends.iter().any(is_shown),
            trained: ends.iter().find_map(|end| end.link().ok().filter(has_width)),
            ends: ends.iter().map(|end| end.max_link().ok().filter(has_width)).collect(),
        };
        if index > 0 {
            link.ends.resize(2, None);
            link.between = Some(match ends {
                [lower, upper] => format!("between {upper} and {lower}"),
                _ => format!("above {}", ends[0]),
            });
        }
        link
    };
    chain.chunks(2).enumerate().map(link).collect()
}

impl Link {
    /// Whether several adapters may be behind it.
    pub(super) fn is_shared(&self) -> bool {
        self.between.is_some()
    }

    pub(super) fn checks(&self, expected: &Expected) -> impl Iterator<Item = Check> + use<> {
        let lanes = |lanes| format!("PCIe x{lanes}");
        let width = self.check("pcie-width", expected.pci_lanes, |link| link.lanes.into(), lanes);
        let rate = |speed| format!("PCIe at {} GT/s", f64::from(speed) / 1000.0);
        let speed =
            self.check("pcie-speed", expected.pci_megatransfers, |link| link.megatransfers, rate);
        let checks = [(width, NARROW_SLOT), (speed, SLOW_SLOT)];
        let is_shared = self.is_shared();
        checks.into_iter().filter_map(move |(check, advice)| {
            Some(check?.advising(if is_shared { ABOVE_SWITCH } else { advice }))
        })
    }

    fn check(
        &self,
        kind: &'static str,
        floor: Minimum,
        measure: fn(PciLink) -> u32,
        text: fn(u32) -> String,
    ) -> Option<Check> {
        // If one end does not report its maximum, a link below `best` may still be at its limit.
        let best = self.ends.iter().flatten().copied().map(measure).min();
        let is_best_known = self.ends.iter().all(Option::is_some);
        let (least, is_sure) = match floor {
            Minimum::None => return None,
            Minimum::Given(least) if !self.is_shared() => (Some(least), true),
            _ if !self.exists => return None,
            Minimum::Given(least) => (Some(least.min(best.unwrap_or(least))), is_best_known),
            Minimum::Maximum => (best, is_best_known),
        };
        let found = self.trained.map(measure);
        let holds = found.zip(least).map(|(found, least)| found >= least);
        let mut wanted = least.map_or_else(|| "PCIe at its best".into(), text);
        if let Some(between) = &self.between {
            wanted += &format!(" {between}");
        }
        if holds == Some(false) && !is_sure {
            wanted += " if both ends support it (one end does not report its maximum)";
        }
        let holds = holds.filter(|&holds| holds || is_sure);
        Some(Check::new(kind, holds, wanted, or_unknown(found.map(text))))
    }
}

/// A failed check for each InfiniBand adapter on the bus that has no RDMA device. Virtual
/// functions, and adapters that a driver such as vfio-pci reserves for a guest, are not expected to
/// have one.
pub(super) fn unbound(sysfs: &Sysfs) -> Vec<Check> {
    let check = |holds, found| Check::new("driver-missing", holds, "an RDMA device".into(), found);
    let functions = match sysfs.pci_functions() {
        Ok(functions) => functions,
        Err(error) => return vec![check(None, error.to_string())],
    };
    let of_function = |function: &PciFunction| {
        if function.has_rdma_device() || function.physical_function().is_some() {
            return None;
        }
        let check = match (function.is_infiniband(), function.driver().as_deref()) {
            (Ok(false), _) => return None,
            (_, Some(driver)) if !matches!(driver, "mlx4_core" | "mlx5_core") => return None,
            (Err(error), _) => check(None, error.to_string()),
            _ if function.is_nvlink_bridge() => return None,
            (_, None) => check(Some(false), "an InfiniBand adapter with no driver".into())
                .advising("look in dmesg for why the driver did not take it, and in lspci -k for its module"),
            (_, Some(driver)) => check(Some(false), format!("an InfiniBand adapter with only {driver}"))
                .advising("load the module mlx5_ib or mlx4_ib, and look in dmesg for why it made no device"),
        };
        Some(check.at(&function.to_string(), None))
    };
    functions.iter().filter_map(of_function).collect()
}
