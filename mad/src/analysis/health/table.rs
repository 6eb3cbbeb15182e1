//! The checks, one in each row.

use super::exam::Exam;
use super::inputs::{Inputs, Need};
use super::physical::{bit_errors, firmware, optics, switch_health};
use super::{
    Checks, Kind, addresses, cables, congestion, counters, layout, links, lost, managers,
    partitions, planes, rising, routes, settings, silent, states, succession,
};

/// One of the things that [`check`](super::check) does.
#[derive(Debug)]
#[non_exhaustive]
pub struct Check {
    /// A word that will not change, such as `routes`.
    pub name: &'static str,
    /// What it judges, such as `the routes`.
    pub subject: &'static str,
    /// What it can find.
    pub kinds: &'static [Kind],
    /// What it needs beyond the nodes, ports and cables.
    pub needs: &'static [Need],
    pub(super) run: fn(&mut Exam<'_>, &Inputs<'_>),
}

impl Check {
    /// Every check, in the order in which they run. None depends on what another has found.
    pub const ALL: &[Self] = &[
        Self {
            name: "links",
            subject: "the links",
            kinds: &[
                Kind::SilentNode,
                Kind::PortNotActive,
                Kind::LinkWidth,
                Kind::LinkSpeed,
                Kind::PortDisabled,
            ],
            needs: &[],
            run: |exam, inputs| {
                silent::check(exam);
                states::check(exam, inputs);
                links::check(exam, inputs);
            },
        },
        Self {
            name: "planes",
            subject: "the planes",
            kinds: &[Kind::PlaneMissing],
            needs: &[],
            run: planes::check,
        },
        Self {
            name: "addresses",
            subject: "the GUIDs and LIDs",
            kinds: &[Kind::DuplicateGuid, Kind::DuplicateLid],
            needs: &[],
            run: addresses::check,
        },
        Self {
            name: "shape",
            subject: "the shape",
            kinds: &[
                Kind::AdapterMissing,
                Kind::RailMiswired,
                Kind::UplinksUneven,
                Kind::FactoryDescription,
            ],
            needs: &[],
            run: layout::check,
        },
        Self {
            name: "managers",
            subject: "the subnet managers",
            kinds: &[Kind::NoSm, Kind::MultipleMasters],
            needs: &[Need::Managers],
            run: managers::check,
        },
        Self {
            name: "settings",
            subject: "the ports' settings",
            kinds: &[Kind::ConfigMismatch],
            needs: &[Need::Managers],
            run: settings::check,
        },
        Self {
            name: "counters",
            subject: "the counters",
            kinds: &[Kind::CounterSaturated, Kind::Errors],
            needs: &[Need::Counters],
            run: counters::check,
        },
        Self {
            name: "rising-errors",
            subject: "whether errors rise",
            kinds: &[Kind::LinkFlapping],
            needs: &[Need::Counters, Need::Earlier],
            run: rising::check,
        },
        Self {
            name: "lost-cables",
            subject: "whether cables were lost",
            kinds: &[Kind::CableMissing, Kind::CableMoved],
            needs: &[Need::Earlier],
            run: lost::check,
        },
        Self {
            name: "sm-changes",
            subject: "whether the subnet managers changed",
            kinds: &[Kind::SmChanged],
            needs: &[Need::Managers, Need::Earlier],
            run: succession::check,
        },
        Self {
            name: "congestion",
            subject: "whether ports wait",
            kinds: &[Kind::Congestion],
            needs: &[Need::Counters, Need::Earlier],
            run: congestion::check,
        },
        Self {
            name: "routes",
            subject: "the routes",
            kinds: &[Kind::CreditLoop, Kind::RouteBroken, Kind::RouteImbalance],
            needs: &[Need::Tables],
            run: routes::check,
        },
        Self {
            name: "partitions",
            subject: "the partitions",
            kinds: &[Kind::PkeyMismatch],
            needs: &[Need::Partitions],
            run: partitions::check,
        },
        Self {
            name: "plan",
            subject: "the cables",
            kinds: &[Kind::CableMissing, Kind::CableMoved, Kind::CableExtra],
            needs: &[Need::Plan],
            run: cables::check,
        },
        Self {
            name: "bit-errors",
            subject: "the bit errors",
            kinds: &[Kind::BitErrors],
            needs: &[Need::Phy],
            run: bit_errors::check,
        },
        Self {
            name: "optics",
            subject: "the optics",
            kinds: &[Kind::Optics],
            needs: &[Need::Phy],
            run: optics::check,
        },
        Self {
            name: "firmware",
            subject: "the firmware",
            kinds: &[Kind::FirmwareMismatch],
            needs: &[Need::Phy],
            run: firmware::check,
        },
        Self {
            name: "switch-health",
            subject: "the switches' cooling",
            kinds: &[Kind::SwitchHealth],
            needs: &[Need::Phy],
            run: switch_health::check,
        },
    ];

    pub(super) fn is_asked_for(&self, checks: &Checks<'_>) -> bool {
        self.needs.iter().all(|need| need.is_asked_for(checks))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_has_a_check() {
        for kind in Kind::ALL {
            assert!(Check::ALL.iter().any(|check| check.kinds.contains(kind)), "{kind}");
        }
    }
}
