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

/// Declares the options, and a way to name those that a query has not taken.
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
    /// Show the paths between two LIDs or names; either may be left out
    #[arg(value_name = "FROM:TO", value_parser = two_ends)]
    ends: (String, String) = "src-to-dst";
    /// Show the paths between two GIDs
    #[arg(value_name = "FROM-TO", value_parser = two_gids)]
    gids: (Gid, Gid) = "sgid-to-dgid";
    /// PR: from this LID or name
    #[arg(value_name = "LID")]
    slid: String = "slid";
    /// PR: to this LID or name
    #[arg(value_name = "LID")]
    dlid: String = "dlid";
    /// PR: from this GID
    #[arg(value_name = "GID")]
    sgid: Gid = "sgid";
    /// PR: to this GID
    #[arg(value_name = "GID")]
    dgid: Gid = "dgid";
    /// PR: for this ServiceID
    #[arg(value_name = "ID", value_parser = number::<u64>)]
    service_id: u64 = "service_id";
    /// PR: 1 for paths that also work backwards
    #[arg(short = 'r', value_name = "0|1", value_parser = bit)]
    reversible: bool = "reversible";
    /// PR: at most this many for each pair of ports
    #[arg(short = 'n', value_name = "COUNT", value_parser = |text: &str| number_in(text, 0..=ALL_PATHS))]
    num_path: u8 = "numb_path";
    /// PR: of this QoS class
    #[arg(short = 'Q', value_name = "CLASS", value_parser = |text: &str| number_in(text, 0..=0xfff_u16))]
    qos_class: u16 = "qos_class";
    /// Both: in this partition; give x to be asked for it
    #[arg(value_name = "KEY")]
    p_key: String = "pkey";
    /// Both: at this service level
    #[arg(value_name = "SL", value_parser = nibble)]
    sl: u8 = "sl";
    /// Both: an MTU code, plus 0 for above it, 0x40 below, 0x80 exactly, 0xc0 the best
    #[arg(short = 'M', value_name = "CODE", value_parser = number::<u8>)]
    mtu: u8 = "mtu";
    /// Both: a rate code, plus the same
    #[arg(short = 'R', value_name = "CODE", value_parser = number::<u8>)]
    rate: u8 = "rate";
    /// Both: a packet lifetime code, plus the same
    #[arg(value_name = "CODE", value_parser = number::<u8>)]
    life_time: u8 = "pkt_lifetime";
    /// Both: of this traffic class
    #[arg(short = 'T', value_name = "CLASS", value_parser = number::<u8>)]
    tclass: u8 = "tclass";
    /// Both: with this flow label
    #[arg(short = 'F', value_name = "LABEL", value_parser = |text: &str| number_in(text, 0..=0xf_ffff_u32))]
    flow_label: u32 = "flow_label";
    /// Both: with this hop limit
    #[arg(short = 'H', value_name = "HOPS", value_parser = number::<u8>)]
    hop_limit: u8 = "hop_limit";
    /// MCMR: the group with this multicast LID
    #[arg(value_name = "LID")]
    mlid: Lid = "mlid";
    /// MCMR: the group with this multicast GID
    #[arg(value_name = "GID")]
    mgid: Gid = "mgid";
    /// MCMR: the member with this port GID
    #[arg(value_name = "GID")]
    gid: Gid = "gid";
    /// MCMR: with this Q_Key; give x to be asked for it
    #[arg(short = 'q', value_name = "KEY")]
    q_key: String = "qkey";
    /// MCMR: of this scope
    #[arg(value_name = "SCOPE", value_parser = nibble)]
    scope: u8 = "scope";
    /// MCMR: in this join state
    #[arg(short = 'J', value_name = "STATE", value_parser = nibble)]
    join_state: u8 = "join_state";
    /// MCMR: 1 for members that another port joined for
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
    let (from, to) = text.split_once(':').context("a colon must part the two")?;
    Ok((from.into(), to.into()))
}

fn two_gids(text: &str) -> Result<(Gid, Gid)> {
    let (from, to) = text.split_once('-').context("a dash must part the two")?;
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
