//! All that is needed to write a rule, here or in another crate.
//!
//! A [`Rule`] looks at the [`Evidence`] and makes [`Observation`]s. It knows nothing of filters or
//! of outputs, so a new rule works with all of them. Give it to [`check`](super::check) in
//! [`Checks::extra_rules`](super::Checks::extra_rules). The project's `examples/custom_check.rs`
//! is a whole program that does so.

mod check;
mod observation;

pub use self::check::{Check, Need};
pub(super) use self::observation::Skipped;
pub use self::observation::{Observation, Observations, Subject};
pub use super::evidence::Evidence;
pub use super::group::Group;
pub use super::{Kind, Severity};
use crate::wire::pma::Counter;

/// One thing that can be wrong with a fabric. No property has a default, so a rule that omits one
/// does not compile.
#[derive(Debug)]
pub struct Rule {
    /// A name that programs can rely on, such as `lanes-lost`.
    pub name: &'static str,
    /// The family that it belongs to, by which it can be [ignored](super::Checks::ignore).
    pub kind: Kind,
    /// How urgent its observations are by default. An observation may override that, as a
    /// [hint](Observation::hint) does.
    pub severity: Severity,
    /// What it needs. It runs if at least one of these checks can be made.
    pub checks: &'static [Check],
    /// What is at fault, unless an observation [says otherwise](Observation::blaming).
    pub blames: Blames,
    /// What the fault does to the hosts.
    pub harms: Harms,
    /// The rules whose observations are only effects of this fault, and join its finding.
    pub explains: Explains,
    /// Its numbers, and in which direction each is worse. The name `COUNTER` stands for the name of
    /// any error counter. A number that is not listed is worse whenever it changes.
    pub numbers: &'static [(&'static str, Worse)],
    /// What it finds, in a few words that name no device.
    pub summary: &'static str,
    /// What to do about it. Commands stand between backticks.
    pub advice: &'static str,
    /// Its text in the manual, which says exactly when the rule applies.
    pub manual: &'static str,
    /// Looks for the fault.
    pub observe: fn(&Evidence<'_>, &mut Observations),
    /// Writes the message for a group of observations with one cause, without a full stop.
    pub tell: fn(&mut Group<'_>) -> String,
}

impl Rule {
    /// The built-in rules.
    pub const ALL: &[&Self] = super::rules::ALL;

    /// In which direction one of its numbers is worse.
    pub fn worse(&self, number: &str) -> Worse {
        let counter = Counter::ALL.iter().find_map(|counter| number.strip_prefix(counter.name()));
        let is_it = |name: &str| {
            name == number || name.strip_prefix("COUNTER").zip(counter).is_some_and(|(a, b)| a == b)
        };
        self.numbers
            .iter()
            .find(|(name, _)| is_it(name))
            .map_or(Worse::Changed, |&(_, worse)| worse)
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Rule {}

/// What a rule holds to be at fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blames {
    /// The settings or the traffic of ports. No hardware needs repair.
    Ports,
    /// The cable at the place.
    Cable,
    /// The cable, or else the switch if every one of its links has a fault of this kind.
    CableOrSwitch,
    /// The device at the near end of the place.
    Device,
}

/// What a fault does to the hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Harms {
    /// Traffic is not affected yet.
    Nobody,
    /// Traffic passes its place more slowly, or with losses.
    Slows,
    /// No traffic passes its place.
    Stops,
    /// The fault puts every host at risk, wherever it is, so no hosts are listed.
    Subnet,
}

/// The rules that a rule explains, each by its name or by that of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Explains {
    /// It explains no other rule.
    Nothing,
    /// It explains these rules at the same place, and at the ports that an observation [accounts
    /// for](Observation::accounting_for).
    Here(&'static [&'static str]),
    /// It explains these rules at any link of the same device.
    AtDevice(&'static [&'static str]),
    /// It explains these rules anywhere in the subnet.
    Everywhere(&'static [&'static str]),
}

impl Explains {
    /// The names that it lists.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Nothing => &[],
            Self::Here(names) | Self::AtDevice(names) | Self::Everywhere(names) => names,
        }
    }

    pub(super) fn covers(self, rule: &Rule) -> bool {
        self.names().iter().any(|&name| name == rule.name || name == rule.kind.name())
    }
}

/// When a number of a [known](super::Known) fault counts as worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Worse {
    /// Never: it only describes the fault.
    Never,
    /// When it is lower.
    Lower,
    /// When it is higher by at least this much. A measurement needs a margin, since it fluctuates.
    HigherBy(u64),
    /// When it has at least doubled.
    Doubled,
    /// When it is different at all. That suits a counter: one that has fallen was reset, and has
    /// counted up again since.
    Changed,
}

impl Worse {
    pub(super) fn holds(self, before: u64, now: u64) -> bool {
        match self {
            Self::Never => false,
            Self::Lower => now < before,
            Self::HigherBy(margin) => now.saturating_sub(before) >= margin.max(1),
            Self::Doubled => now > before && now / 2 >= before,
            Self::Changed => now != before,
        }
    }
}
