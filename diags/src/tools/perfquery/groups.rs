//! The attributes that perfquery reads, and the flags that choose one.

use clap::{Arg, ArgAction, ArgMatches, Command};
use ib_mad::field::Field;
use ib_mad::pma::*;
use ib_mad::{Address, Attribute, Reply, Request, WrongType};

/// One attribute of counters, with its type erased.
pub(super) struct Group {
    /// The start of its heading.
    pub(super) title: &'static str,
    pub(super) name: &'static str,
    id: u16,
    pub(super) fields: &'static [Field],
    /// Its counters, each with its bit in a reset mask.
    pub(super) counters: fn() -> Vec<(u32, &'static Field)>,
    pub(super) request: fn(Address, u8) -> Request,
    pub(super) reset: fn(Address, u8, u64) -> Reset,
    pub(super) sum: fn(&[&Reply]) -> Result<Vec<u8>, WrongType>,
}

impl Group {
    const fn of<A: PortAttribute>(title: &'static str) -> Self {
        Self {
            title,
            name: A::NAME,
            id: A::ID,
            fields: A::FIELDS,
            counters: || A::counters().collect(),
            request: |to, port| A::request(to, port),
            reset: |to, port, mask| Reset::new::<A>(to, port, mask),
            sum: |replies| {
                let mut sum = A::select(ALL_PORTS, 0);
                for reply in replies {
                    sum = sum.saturating_add(&reply.try_attribute()?);
                }
                Ok(sum.as_bytes().to_vec())
            },
        }
    }

    pub(super) fn is<A: Attribute>(&self) -> bool {
        self.id == A::ID
    }

    /// Whether any of its counters counts errors or discards.
    pub(super) fn has_errors(&self) -> bool {
        self.is::<PortCounters>()
            || self.is::<PortCountersExtended>()
            || self.is::<PortXmitDiscardDetails>()
            || self.is::<PortRcvErrorDetails>()
            || self.is::<PortExtendedSpeedsCounters>()
            || self.is::<PortVlXmitFlowCtlUpdateErrors>()
            || self.is::<SwPortVlCongestion>()
    }

    /// Whether a field holds what its label says, on an agent with these capabilities.
    pub(super) fn supports(&self, field: &Field, capabilities: Capabilities) -> bool {
        match Counter::from_name(field.name()) {
            Some(counter) if self.is::<PortCountersExtended>() => counter.is_extended(capabilities),
            Some(counter) => counter.is_supported(capabilities),
            None => true,
        }
    }

    /// Whether a reset with this mask has any effect.
    pub(super) fn selects_any(&self, mask: u64) -> bool {
        (self.counters)().iter().any(|(bit, _)| mask >> bit & 1 != 0)
    }

    /// The mask of a reset for which the user gives none: every counter that the agent has.
    pub(super) fn whole_mask(&self, capabilities: Capabilities) -> u64 {
        let optional = [Counter::PortXmitWait, Counter::Qp1Dropped];
        let lacks = |field: &Field| {
            let mut lacking = optional.iter().filter(|counter| !counter.is_supported(capabilities));
            lacking.any(|counter| counter.name() == field.name())
        };
        let counters = (self.counters)();
        let present = counters.iter().filter(|(_, field)| !lacks(field));
        let all_of_counter_select = match self.is::<PortExtendedSpeedsCounters>() {
            true => u64::MAX,
            false => u16::MAX.into(),
        };
        present.fold(all_of_counter_select, |mask, (bit, _)| mask | 1 << bit)
    }
}

static BASIC: Group = Group::of::<PortCounters>("Port counters");

pub(super) static RS_FEC: Group = Group::of::<PortExtendedSpeedsCountersRsFec>(
    "PortExtendedSpeedsCounters with RS-FEC Active counters",
);

struct Flag {
    long: &'static str,
    short: Option<char>,
    help: &'static str,
    group: Group,
}

macro_rules! flags {
    ($($long:literal, $short:expr, $attribute:ty, $title:literal, $help:literal;)*) => {
        &[$(Flag { long: $long, short: $short, help: $help, group: Group::of::<$attribute>($title) }),*]
    };
}

/// The flags that choose an attribute. If several are given, the first listed here wins, as in C.
static FLAGS: &[Flag] = flags! {
    "xmtsl", Some('X'), PortXmitDataSl, "PortXmitDataSL counters",
        "Data sent, by service level";
    "rcvsl", Some('S'), PortRcvDataSl, "PortRcvDataSL counters",
        "Data received, by service level";
    "xmtdisc", Some('D'), PortXmitDiscardDetails, "PortXmitDiscardDetails counters",
        "Discarded outbound packets, by cause";
    "rcverr", Some('E'), PortRcvErrorDetails, "PortRcvErrorDetails counters",
        "Receive errors, by cause";
    "extended_speeds", Some('T'), PortExtendedSpeedsCounters, "PortExtendedSpeedsCounters counters",
        "Block and FEC errors at FDR and above, by physical lane";
    "oprcvcounters", None, PortOpRcvCounters, "PortOpRcvCounters counters",
        "Packets and data received with one opcode";
    "flowctlcounters", None, PortFlowCtlCounters, "PortFlowCtlCounters counters",
        "Flow control packets";
    "vloppackets", None, PortVlOpPackets, "PortVLOpPackets counters",
        "Packets received with one opcode, by virtual lane";
    "vlopdata", None, PortVlOpData, "PortVLOpData counters",
        "Data received with one opcode, by virtual lane";
    "vlxmitflowctlerrors", None, PortVlXmitFlowCtlUpdateErrors, "PortVLXmitFlowCtlUpdateErrors counters",
        "Flow control update errors, by virtual lane";
    "vlxmitcounters", None, PortVlXmitWaitCounters, "PortVLXmitWaitCounters counters",
        "Ticks of waiting to send, by virtual lane";
    "swportvlcong", None, SwPortVlCongestion, "SwPortVLCongestion counters",
        "A switch's discards for congestion, by virtual lane";
    "rcvcc", None, PortRcvConCtrl, "PortRcvConCtrl counters",
        "Congestion notices received";
    "slrcvfecn", None, PortSlRcvFecn, "PortSLRcvFECN counters",
        "Forward congestion notices, by service level";
    "slrcvbecn", None, PortSlRcvBecn, "PortSLRcvBECN counters",
        "Backward congestion notices, by service level";
    "xmitcc", None, PortXmitConCtrl, "PortXmitConCtrl counters",
        "Time spent congested";
    "vlxmittimecc", None, PortVlXmitTimeCong, "PortVLXmitTimeCong counters",
        "Time spent congested, by virtual lane";
    "smplctl", Some('c'), PortSamplesControl, "PortSamplesControl",
        "The sampling mechanism's settings";
    "extended", Some('x'), PortCountersExtended, "Port extended counters",
        "The 64-bit counters";
};

/// The attribute flags that were given on the command line.
pub(super) struct Choice(Vec<&'static Flag>);

impl Choice {
    pub(super) fn group(&self) -> &'static Group {
        self.0.first().map_or(&BASIC, |flag| &flag.group)
    }

    /// Says which flags have no effect, if any.
    pub(super) fn conflict(&self) -> Option<String> {
        match self.0[..] {
            [first, second, ..] => Some(format!(
                "--{} hides --{}: one run takes one group of counters",
                first.long, second.long
            )),
            _ => None,
        }
    }
}

impl clap::Args for Choice {
    fn augment_args(command: Command) -> Command {
        command.args(FLAGS.iter().map(|flag| {
            Arg::new(flag.long)
                .long(flag.long)
                .short(flag.short)
                .help(flag.help)
                .help_heading("Instead of the basic counters")
                .action(ArgAction::SetTrue)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Choice {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = FLAGS.iter().filter(|flag| matches.get_flag(flag.long));
        Ok(Self(given.collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|choice| *self = choice)
    }
}
