//! The built-in rules, one in each file. The manual's list of rules is made from them.

mod adapter_lacks_port;
mod adapter_on_other_rail;
mod adaptive_routing_differs;
mod all_limited;
mod ber_earlier;
mod bursts;
mod cable_dead;
mod cable_moved;
mod cable_plane_down;
mod cable_unplanned;
mod cable_without_link;
mod channel_cycle;
mod chip_too_hot;
mod counter_at_ceiling;
mod damage_passed_on;
mod deadlock;
mod description_not_set;
mod device_gone;
mod device_unseen_in_plan;
mod effective_ber;
mod errors_rising;
mod fan_out_of_range;
mod firmware_differs;
mod firmware_unwanted;
mod host_lacks_adapter;
mod host_rebooted;
mod host_restarted;
mod incast;
mod lanes_lost;
mod lanes_not_enabled;
mod lid_shared;
mod link_could_be_faster;
mod link_errors;
mod link_full;
mod link_keeps_going_down;
mod link_lost;
mod link_not_active;
mod link_slow;
mod link_went_down;
mod manager_silent;
mod master_changed;
mod module_temperature;
mod mtu_differs;
mod mtu_low;
mod no_master;
mod node_guid_shared;
mod outside_partition;
mod packets_dropped;
mod partition_dropped;
mod partition_missing;
mod pcie_degraded;
mod peer_invalid;
mod peer_silent;
mod plane_down;
mod plane_misplaced;
mod port_disabled;
mod port_guid_shared;
mod port_training;
mod ports_unanswered;
mod power_supply;
mod psid_absent;
mod raw_ber;
mod received_power;
mod root_hidden;
mod route_between_hosts;
mod route_between_switches;
mod route_for_management;
mod sa_silent;
mod sent_power;
mod several_masters;
mod slow_receiver;
mod sm_lid_differs;
mod standby_lost;
mod subnet_prefix_differs;
mod switch_holds_back;
mod symbol_ber;
mod uplink_routes_uneven;
mod uplinks_missing;
mod vls_differ;
mod waiting_in_circle;
mod waiting_to_send;
mod would_cut_off;
mod would_slow;

// The imports that most rules need. Each rule gets them through `use super::*`.
use super::evidence::{counters, gaps, guess, managers, phy, ports, routes};
use super::expected::{adapters, planes, rates};
use super::rule::Worse::{Changed, HigherBy, Lower, Never};
use super::rule::*;
use super::{Blame, Endpoint, Place, Source, words};
use crate::subnet::fabric::{Node, Port};

/// The effects of a missing link, for the rules that find a node with fewer links than its peers.
const LOST_LINK_AND_ITS_ERRORS: Explains = Explains::Here(&[
    "link-lost",
    "link-flapping",
    "packets-dropped",
    "counter-saturated",
    "link-errors",
]);

/// The effects of a missing link, for the rules that find an expected cable with no link at all.
const LOST_PLANES_AND_THEIR_ERRORS: Explains = Explains::Here(&[
    "plane-missing",
    "link-flapping",
    "packets-dropped",
    "counter-saturated",
    "link-errors",
]);

/// The order matters: findings with the same severity and kind are listed in the order of their
/// rules here.
#[rustfmt::skip]
pub(super) const ALL: &[&Rule] = &[
    &no_master::RULE, &manager_silent::RULE, &sa_silent::RULE, &several_masters::RULE,
    &node_guid_shared::RULE, &port_guid_shared::RULE, &lid_shared::RULE, &peer_silent::RULE,
    &cable_dead::RULE, &peer_invalid::RULE, &ports_unanswered::RULE, &link_not_active::RULE,
    &port_training::RULE, &channel_cycle::RULE, &route_between_hosts::RULE,
    &route_for_management::RULE, &route_between_switches::RULE, &chip_too_hot::RULE,
    &fan_out_of_range::RULE, &link_keeps_going_down::RULE, &errors_rising::RULE,
    &link_went_down::RULE, &host_restarted::RULE, &device_gone::RULE, &cable_without_link::RULE,
    &link_lost::RULE, &plane_down::RULE, &cable_plane_down::RULE, &plane_misplaced::RULE,
    &host_lacks_adapter::RULE, &adapter_lacks_port::RULE, &uplinks_missing::RULE, &symbol_ber::RULE,
    &effective_ber::RULE, &ber_earlier::RULE, &raw_ber::RULE, &lanes_lost::RULE,
    &lanes_not_enabled::RULE, &link_slow::RULE, &link_could_be_faster::RULE,
    &pcie_degraded::RULE, &firmware_unwanted::RULE, &psid_absent::RULE, &power_supply::RULE,
    &module_temperature::RULE, &sent_power::RULE, &received_power::RULE, &counter_at_ceiling::RULE,
    &link_errors::RULE, &packets_dropped::RULE, &waiting_to_send::RULE, &damage_passed_on::RULE,
    &host_rebooted::RULE, &cable_moved::RULE, &cable_unplanned::RULE, &device_unseen_in_plan::RULE,
    &adapter_on_other_rail::RULE, &master_changed::RULE, &standby_lost::RULE, &mtu_differs::RULE,
    &mtu_low::RULE, &vls_differ::RULE, &sm_lid_differs::RULE, &subnet_prefix_differs::RULE,
    &adaptive_routing_differs::RULE, &all_limited::RULE, &outside_partition::RULE,
    &partition_dropped::RULE, &partition_missing::RULE, &firmware_differs::RULE,
    &uplink_routes_uneven::RULE, &deadlock::RULE, &waiting_in_circle::RULE, &slow_receiver::RULE,
    &incast::RULE, &link_full::RULE, &bursts::RULE, &switch_holds_back::RULE, &root_hidden::RULE,
    &port_disabled::RULE, &description_not_set::RULE, &would_cut_off::RULE, &would_slow::RULE,
];
