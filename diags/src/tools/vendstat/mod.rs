//! `vendstat`: what Mellanox devices offer through their vendor class.

mod config_space;
mod general;
mod groups;

use anyhow::{Context as _, Result, ensure};
use ib_mad::{Address, Route};
use serde_json::json;

use self::config_space::Record;
use crate::context::Context;
use crate::output::Answer;
use crate::tool::{Program, Tool};
use crate::{cli, target};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
The numbers of -R and -W are always hex. All reads are sent before any write.

Examples:
  vendstat -N leaf1         a switch's firmware and PSID
  vendstat -i 6 12          the counter groups of port 12 at LID 6
  vendstat -c 0,1 6 12      have that port count sent data by service level; 2,8 for received
  vendstat -R f0014,ffff 6  the low half of a word of configuration space";

/// Read a Mellanox device's firmware version, counter groups or configuration space.
#[derive(clap::Parser)]
#[command(name = "vendstat", after_help = EXAMPLES)]
struct Args {
    /// The node, by LID or name, or by port GUID with -G [default: the local port]
    address: Option<String>,
    /// The port number for -i and -c [default: 0, or the local port if no address is given]
    #[arg(value_parser = cli::number::<u8>)]
    port: Option<u8>,
    /// Show the hardware's and the firmware's versions
    #[arg(short = 'N', long = "N")]
    general: bool,
    /// Show the PortXmitWait counters of an InfiniScale III switch
    #[arg(short = 'w', long = "w")]
    xmit_wait: bool,
    /// Show what a port's counter groups can count
    #[arg(short = 'i', long = "i")]
    group_info: bool,
    /// Choose what a port's two counter groups count
    #[arg(short = 'c', long = "c", value_name = "GROUP0,GROUP1", value_parser = groups::parse)]
    groups: Option<[u8; 2]>,
    /// Read the word of configuration space at this hex address, with an optional hex mask; can be
    /// given up to 18 times
    #[arg(short = 'R', long = "Read", value_name = "ADDRESS[,MASK]", value_parser = config_space::parse_read)]
    reads: Vec<Record>,
    /// Write a word of configuration space, with address, value and optional mask in hex; can be
    /// given up to 18 times. A wrong write can stop the device
    #[arg(short = 'W', long = "Write", value_name = "ADDRESS,VALUE[,MASK]", value_parser = config_space::parse_write)]
    writes: Vec<Record>,
}

/// What one run does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Task {
    GroupInfo,
    SelectGroups([u8; 2]),
    ConfigSpace,
    General,
}

impl Program for Args {
    const WITHOUT: &'static str = "-D -K";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let task = self.task(cx)?;
        let (to, port) = self.destination(cx)?;
        let mut answer = Answer::new(json!({ "lid": to.lid.0 }));
        let result = match task {
            Task::GroupInfo => groups::show(cx, to, port, &mut answer),
            Task::SelectGroups(chosen) => groups::select(cx, to, port, chosen, &mut answer),
            Task::ConfigSpace => config_space::read(cx.client()?, to, &self.reads, &mut answer)
                .and_then(|()| config_space::write(cx.client()?, to, &self.writes, &mut answer)),
            Task::General => self.general(cx, to, &mut answer),
        };
        answer.finish(cx, result, Self::FAILURE)
    }
}

impl Args {
    /// The first requested task, in the C tool's order. It fails if that would skip a change.
    fn task(&self, cx: &mut Context) -> Result<Task> {
        let has_records = !self.reads.is_empty() || !self.writes.is_empty();
        let asked = [
            (self.group_info.then_some(Task::GroupInfo), "-i", false),
            (self.groups.map(Task::SelectGroups), "-c", true),
            (has_records.then_some(Task::ConfigSpace), "-R or -W", !self.writes.is_empty()),
            ((self.general || self.xmit_wait).then_some(Task::General), "-N or -w", false),
        ];
        let mut asked =
            asked.into_iter().filter_map(|(task, flag, sets)| Some((task?, flag, sets)));
        let (task, first, _) = asked.next().context("give one of -N, -w, -i, -c, -R and -W")?;
        for (_, flag, sets) in asked {
            ensure!(!sets, "nothing was changed: {flag} cannot be used with {first}");
            cx.note(format_args!("{flag} was ignored, since it cannot be used with {first}"));
        }
        if self.port.is_some() && matches!(task, Task::ConfigSpace | Task::General) {
            cx.note(format_args!("the port was ignored, since {first} is about the whole device"));
        }
        let most = config_space::MAX_RECORDS;
        ensure!(
            self.reads.len().max(self.writes.len()) <= most,
            "-R and -W can each be given {most} times at most"
        );
        Ok(task)
    }

    /// The agent and the port. Before a change, it says which node that is.
    fn destination(&self, cx: &mut Context) -> Result<(Address, u8)> {
        let is_change = self.groups.is_some() || !self.writes.is_empty();
        let (to, port, node) = match &self.address {
            Some(text) if is_change => {
                let (to, node) = target::agent_to_change(cx, text)?;
                (to, self.port.unwrap_or(0), Some(node))
            }
            Some(text) => (target::address(cx, text)?, self.port.unwrap_or(0), None),
            None => {
                let (to, port) = target::local_agent(cx)?;
                let node = is_change.then(|| target::reach(cx, Route::LOCAL)).transpose()?;
                (to, port, node)
            }
        };
        if let Some(node) = node {
            target::check_port(&node.info, port)?;
            let name = target::identify(cx, node.route, &node.info)?;
            cx.note(format_args!("the Set is for {name}"));
        }
        Ok((to, port))
    }

    fn general(&self, cx: &mut Context, to: Address, answer: &mut Answer) -> Result<()> {
        let info = general::read(cx.client()?, to)?;
        if self.general {
            general::show(&info, answer)?;
        }
        if self.xmit_wait {
            config_space::xmit_wait(cx.client()?, to, &info, answer)?;
        }
        Ok(())
    }
}
