//! The options that narrow PathRecords and MCMemberRecords.

use anyhow::{Context as _, Result};
use ib_mad::sa::{McMemberRecord, PathRecord, Query};
use ib_mad::{Gid, Lid};

use super::kind::Kind;
use super::nodes;
use crate::cli::{self, number, number_in};
use crate::context::Context;

/// The most paths that a query can ask for.
const ALL_PATHS: u8 = 127;

/// Declares the filter options, and a method that lists those that the query did not use.
macro_rules! filters {
    ($($(#[$meta:meta])* $name:ident: $ty:ty = $long:literal;)*) => {
        #[derive(clap::Args)]
        #[command(next_help_heading = "Filters for PathRecord (PR) and MCMemberRecord (MCMR)")]
        pub(super) struct Filters {
            $($(#[$meta])* #[arg(long = $long)] $name: Option<$ty>,)*
        }

        impl Filters {
            pub(super) fn unused(&self) -> impl Iterator<Item = String> {
                let given = [$(self.$name.as_ref().map(|_| concat!("--", $long))),*];
                given.into_iter().flatten().map(String::from)
            }
        }
    };
}

filters! {
    /// Show the paths between two LIDs or node names; either may be left out
    #[arg(value_name = "FROM:TO", value_parser = two_ends)]
    ends: (String, String) = "src-to-dst";
    /// Show the paths between two GIDs
    #[arg(value_name = "FROM-TO", value_parser = two_gids)]
    gids: (Gid, Gid) = "sgid-to-dgid";
    /// Select PathRecords from this LID or node name
    #[arg(value_name = "LID")]
    slid: String = "slid";
    /// Select PathRecords to this LID or node name
    #[arg(value_name = "LID")]
    dlid: String = "dlid";
    /// Select PathRecords from this GID
    #[arg(value_name = "GID")]
    sgid: Gid = "sgid";
    /// Select PathRecords to this GID
    #[arg(value_name = "GID")]
    dgid: Gid = "dgid";
    /// Select PathRecords for this ServiceID
    #[arg(value_name = "ID", value_parser = number::<u64>)]
    service_id: u64 = "service_id";
    /// With 1, select only PathRecords that are reversible
    #[arg(short = 'r', value_name = "0|1", value_parser = bit)]
    reversible: bool = "reversible";
    /// Return at most this many PathRecords for each pair of ports
    #[arg(short = 'n', value_name = "COUNT", value_parser = |text: &str| number_in(text, 0..=ALL_PATHS))]
    num_path: u8 = "numb_path";
    /// Select PathRecords of this QoS class
    #[arg(short = 'Q', value_name = "CLASS", value_parser = |text: &str| number_in(text, 0..=0xfff_u16))]
    qos_class: u16 = "qos_class";
    /// Select paths or multicast records with this P_Key; give x to be prompted for it
    #[arg(value_name = "KEY")]
    p_key: String = "pkey";
    /// Select paths or multicast records with this service level
    #[arg(value_name = "SL", value_parser = nibble)]
    sl: u8 = "sl";
    /// Select paths or multicast records by MTU code. Add 0 for greater than it, 0x40 for less,
    /// 0x80 for exactly, or 0xc0 for the largest available
    #[arg(short = 'M', value_name = "CODE", value_parser = number::<u8>)]
    mtu: u8 = "mtu";
    /// Select paths or multicast records by rate code. Add 0 for greater than it, 0x40 for less,
    /// 0x80 for exactly, or 0xc0 for the largest available
    #[arg(short = 'R', value_name = "CODE", value_parser = number::<u8>)]
    rate: u8 = "rate";
    /// Select paths or multicast records by packet lifetime code. Add 0 for greater than it, 0x40
    /// for less, 0x80 for exactly, or 0xc0 for the smallest available
    #[arg(value_name = "CODE", value_parser = number::<u8>)]
    life_time: u8 = "pkt_lifetime";
    /// Select paths or multicast records with this traffic class
    #[arg(short = 'T', value_name = "CLASS", value_parser = number::<u8>)]
    tclass: u8 = "tclass";
    /// Select paths or multicast records with this flow label
    #[arg(short = 'F', value_name = "LABEL", value_parser = |text: &str| number_in(text, 0..=0xf_ffff_u32))]
    flow_label: u32 = "flow_label";
    /// Select paths or multicast records with this hop limit
    #[arg(short = 'H', value_name = "HOPS", value_parser = number::<u8>)]
    hop_limit: u8 = "hop_limit";
    /// Select MCMemberRecords of the group with this multicast LID
    #[arg(value_name = "LID")]
    mlid: Lid = "mlid";
    /// Select MCMemberRecords of the group with this multicast GID
    #[arg(value_name = "GID")]
    mgid: Gid = "mgid";
    /// Select MCMemberRecords of the member with this port GID
    #[arg(value_name = "GID")]
    gid: Gid = "gid";
    /// Select MCMemberRecords with this Q_Key; give x to be prompted for it
    #[arg(short = 'q', value_name = "KEY")]
    q_key: String = "qkey";
    /// Select MCMemberRecords with this scope
    #[arg(value_name = "SCOPE", value_parser = nibble)]
    scope: u8 = "scope";
    /// Select MCMemberRecords with this join state
    #[arg(short = 'J', value_name = "STATE", value_parser = nibble)]
    join_state: u8 = "join_state";
    /// With 1, select MCMemberRecords of members that another port joined by proxy
    #[arg(short = 'X', value_name = "0|1", value_parser = bit)]
    proxy_join: bool = "proxy_join";
}

fn bit(text: &str) -> Result<bool> {
    Ok(number_in(text, 0..=1_u8)? == 1)
}

fn nibble(text: &str) -> Result<u8> {
    number_in(text, 0..=15)
}

fn two_ends(text: &str) -> Result<(String, String)> {
    let (from, to) = text.split_once(':').context("the two ends must be separated by a colon")?;
    Ok((from.into(), to.into()))
}

fn two_gids(text: &str) -> Result<(Gid, Gid)> {
    let (from, to) = text.split_once('-').context("the two GIDs must be separated by a dash")?;
    Ok((from.parse()?, to.parse()?))
}

/// Takes an option for which, as in the C tool, zero is the same as leaving it out.
fn nonzero<T: Default + PartialEq>(option: &mut Option<T>) -> Option<T> {
    option.take().filter(|value| *value != T::default())
}

fn key<T: TryFrom<u64> + Default + PartialEq>(
    text: Option<String>,
    name: &str,
) -> Result<Option<T>> {
    let parse = |text: String| {
        let key = T::try_from(cli::key(&text, name)?).ok();
        key.with_context(|| format!("the {name} has more than {} bits", size_of::<T>() * 8))
    };
    Ok(nonzero(&mut text.map(parse).transpose()?))
}

/// One end of a path: its half of `--src-to-dst`, or else its own option.
fn end(cx: &mut Context, half: String, option: &mut Option<String>) -> Result<Option<Lid>> {
    match option.take_if(|_| half.is_empty()) {
        Some(text) if text.parse() == Ok(Lid(0)) => Ok(None),
        own => nodes::lid(cx, &own.unwrap_or(half)),
    }
}

/// Calls each setter whose value is there.
macro_rules! narrow {
    ($query:ident: $($setter:ident($value:expr)),* $(,)?) => {
        $(if let Some(value) = $value {
            $query.$setter(value);
        })*
    };
}
pub(super) use narrow;

/// Applies the filters that both records have, under the same names.
macro_rules! narrow_both {
    ($query:ident, $filters:ident) => {
        let [mtu, rate, life] = [&mut $filters.mtu, &mut $filters.rate, &mut $filters.life_time]
            .map(|byte| nonzero(byte).map(|byte| (byte >> 6, byte & 0x3f)).unzip());
        narrow!($query:
            set_p_key(key($filters.p_key.take(), "P_Key")?),
            set_sl($filters.sl.take()),
            set_tclass(nonzero(&mut $filters.tclass)),
            set_flow_label(nonzero(&mut $filters.flow_label)),
            set_hop_limit($filters.hop_limit.take()),
            set_mtu_selector(mtu.0),
            set_mtu(mtu.1),
            set_rate_selector(rate.0),
            set_rate(rate.1),
            set_packet_life_time_selector(life.0),
            set_packet_life_time(life.1),
        );
    };
}

impl Filters {
    pub(super) fn implied_kind(&self) -> Option<Kind> {
        (self.ends.is_some() || self.gids.is_some()).then_some(Kind::Path)
    }

    pub(super) fn paths(&mut self, cx: &mut Context) -> Result<Query<PathRecord>> {
        let all = self.implied_kind().map(|_| ALL_PATHS);
        let (from, to) = self.ends.take().unwrap_or_default();
        let (sgid, dgid) = self.gids.take().unzip();
        let mut query = Query::<PathRecord>::new();
        narrow_both!(query, self);
        narrow!(query:
            set_slid(end(cx, from, &mut self.slid)?),
            set_dlid(end(cx, to, &mut self.dlid)?),
            set_sgid(nonzero(&mut self.sgid.take().or(sgid))),
            set_dgid(nonzero(&mut self.dgid.take().or(dgid))),
            set_service_id(nonzero(&mut self.service_id)),
            set_reversible(self.reversible.take()),
            set_num_path(self.num_path.take().or(all)),
            set_qos_class(self.qos_class.take()),
        );
        Ok(query)
    }

    pub(super) fn members(&mut self) -> Result<Query<McMemberRecord>> {
        let mut query = Query::<McMemberRecord>::new();
        narrow_both!(query, self);
        narrow!(query:
            set_mlid(nonzero(&mut self.mlid)),
            set_mgid(nonzero(&mut self.mgid)),
            set_port_gid(nonzero(&mut self.gid)),
            set_q_key(key(self.q_key.take(), "Q_Key")?),
            set_scope(nonzero(&mut self.scope)),
            set_join_state(nonzero(&mut self.join_state)),
            set_is_proxy_join(self.proxy_join.take()),
        );
        Ok(query)
    }
}
