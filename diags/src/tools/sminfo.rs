//! `sminfo`: reads a subnet manager's SMInfo, or sends it a control Set.

use std::io::Write;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use ib_mad::smp::{CapabilityMask, PortInfo, SmInfo, SmState};
use ib_mad::{Client, Route};
use serde_json::json;

use crate::cli;
use crate::context::Context;
use crate::output::json;
use crate::target::{self, Target};
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Examples:
  sminfo           the master subnet manager
  sminfo 7         the one at LID 7, which may be a standby
  sminfo -D 0      the one on this host
  sminfo -s 3 7 3  as the master would, disable the standby at LID 7";

/// How long to wait between reads of a subnet manager's state after a Set.
const POLL: Duration = Duration::from_millis(100);

/// Show a subnet manager's GUID, priority and state, or send it an SMInfo.
#[derive(clap::Parser)]
#[command(name = "sminfo", after_help = EXAMPLES)]
struct Args {
    /// The subnet manager's port, by LID or node name, or by directed route with -D, or by port
    /// GUID with -G [default: the master]
    address: Option<String>,

    /// Send an SMInfo Set with this modifier: 1 handover, 2 acknowledge, 3 disable, 4 standby, 5
    /// discover
    #[arg(value_parser = |text: &str| cli::number_in(text, 0..=5u32))]
    modifier: Option<u32>,

    /// With a Set, send this as the sender's state: 0 not active, 1 discovering, 2 standby (the
    /// default), 3 master
    #[arg(short, long, value_parser = |text: &str| cli::number_in(text, 0..=3u8))]
    state: Option<u8>,

    /// With a Set, send this as the sender's priority, from 0 to 15
    #[arg(short, long, value_parser = |text: &str| cli::number_in(text, 0..=15u8))]
    priority: Option<u8>,

    /// With a Set, send this as the sender's activity count
    #[arg(short, long, value_name = "COUNT", value_parser = cli::number::<u32>)]
    activity: Option<u32>,
}

impl Program for Args {
    const WITHOUT: &'static str = "-K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let modifier = self.modifier.filter(|&modifier| modifier != 0);
        let has_values = self.state.or(self.priority).is_some() || self.activity.is_some();
        ensure!(
            modifier.is_some() || !has_values,
            "-s, -p and -a would change nothing: only a Set carries them, and that needs an \
             address and a modifier"
        );
        let target = match &self.address {
            Some(address) if modifier.is_some() => target::node_to_change(cx, address)?,
            Some(address) => target::node(cx, address)?,
            None => master(cx)?,
        };
        if modifier.is_some() {
            let node = target::identify(cx, target.route, &target.info)?;
            cx.note(format_args!("the Set is for the subnet manager on {node}"));
        }
        let client = cx.client()?;
        let info = match modifier {
            None => get(client, &target)?,
            Some(modifier) => self.set(client, &target, modifier)?,
        };
        print(cx, &target, &info)?;
        Ok(0)
    }
}

fn master(cx: &mut Context) -> Result<Target> {
    let lid = cx.client()?.local()?.sm_lid;
    ensure!(lid.is_unicast(), "the local port knows of no subnet manager; is an SM running?");
    target::reach(cx, Route::Lid(lid)).context("the master subnet manager")
}

fn get(client: &mut Client, target: &Target) -> Result<SmInfo> {
    client.get(target.route, 0).or_else(|error| {
        let port = client.get::<PortInfo>(target.route, 0);
        match port.map(|port| port.capability_mask().contains(CapabilityMask::SM)) {
            Ok(false) => Err(error).context("no subnet manager runs on that port"),
            _ => Err(error.into()),
        }
    })
}

impl Args {
    /// Sends the Set. A subnet manager replies before it acts, so this waits for the new state.
    fn set(&self, client: &mut Client, target: &Target, modifier: u32) -> Result<SmInfo> {
        let mut sender = SmInfo::default();
        sender.set_act_count(self.activity.unwrap_or(0));
        sender.set_priority(self.priority.unwrap_or(0));
        sender.set_sm_state(self.state.map_or(SmState::STANDBY, SmState));
        let reply = client.set(target.route, modifier, &sender)?;

        let ordered = match modifier {
            1 => SmState::MASTER,
            3 => SmState::NOT_ACTIVE,
            4 => SmState::STANDBY,
            // An acknowledgement changes no state, and discovery may end in any.
            _ => return Ok(reply),
        };
        let (start, mut state) = (client.now(), reply.sm_state());
        let patience = client.config().timeout * (client.config().retries + 1);
        while state != ordered {
            if client.now() - start > patience {
                bail!("the subnet manager took the Set, but is {state} instead of {ordered}");
            }
            client.pause(POLL)?;
            state =
                get(client, target).context("the Set was taken, but cannot be checked")?.sm_state();
        }
        Ok(reply)
    }
}

fn print(cx: &mut Context, target: &Target, info: &SmInfo) -> Result<()> {
    let lid = match target.shown {
        Route::Lid(lid) => Some(lid.0),
        _ => None,
    };
    if cx.options.json {
        return cx.print_json(&json!({ "lid": lid, "state": json::string(info.sm_state()), "sm_info": json::layout(info, false) }));
    }
    let state = match info.sm_state() {
        SmState::NOT_ACTIVE => "SMINFO_NOTACT",
        SmState::DISCOVERING => "SMINFO_DISCOVER",
        SmState::STANDBY => "SMINFO_STANDBY",
        SmState::MASTER => "SMINFO_MASTER",
        _ => "???",
    };
    Ok(writeln!(
        cx.out,
        "sminfo: sm lid {} sm guid {:#x}, activity count {} priority {} state {} {state}",
        lid.unwrap_or(0),
        info.guid(),
        info.act_count(),
        info.priority(),
        info.sm_state().0
    )?)
}
