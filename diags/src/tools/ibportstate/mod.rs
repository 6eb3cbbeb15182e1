//! `ibportstate`: shows a port's link, and changes it.

mod change;
mod local;
mod operations;
mod peer;
mod report;

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use ib_mad::Route;
use ib_mad::smp::change::{Action, ChangePlan, PortChange};
use ib_mad::smp::{PhysicalState, PortStatus};

use self::operations::Operations;
use self::report::{Report, Subject};
use crate::cli::{self, ADDED};
use crate::context::Context;
use crate::target;
use crate::tool::{Program, Tool};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Operations. Give at most one from the first five lines, with any of the settings below them:
  query               Show the port, and on a switch its peer (the default)
  disable, off        Take the link down
  enable, reset       Train the link again, whether it is disabled or up
  on                  Enable the port only if it is disabled
  down, arm, active   Set the logical state
  speed MASK          Enable 1 SDR, 2 DDR, 4 QDR; 15 is all
  espeed MASK         Enable 1 FDR, 2 EDR, 4 HDR, 8 NDR; 31 is all and 30 none; add 32 for XDR
  fdr10 0|1           Enable FDR10
  width MASK          Enable 1 1X, 2 4X, 4 8X, 8 12X, 16 2X; 255 is all
  vls CODE            Run 1 VL0, 2 VL0-1, 3 VL0-3, 4 VL0-7, 5 VL0-14
  mtu CODE            Use 1 256, 2 512, 3 1024, 4 2048, 5 4096 bytes
  lid LID, smlid LID, lmc COUNT
  mkey KEY, mkeylease SECONDS, mkeyprot LEVEL    Give x as the key to be asked for it

Every change is read back. Speeds and widths take effect at the next reset.

Examples:
  ibportstate 3 1                        port 1 of the node with LID 3
  ibportstate -D 0 1                     local port 1
  ibportstate --dry-run 3 7 disable      what would be sent, or why not
  ibportstate --wait 3 1 espeed 2 reset  retrain at EDR, and show how the link comes back";

/// Show a port's state, speed and width, or change them.
#[derive(clap::Parser)]
#[command(name = "ibportstate", after_help = EXAMPLES)]
struct Args {
    /// The node, by LID or name, or by directed route with -D, or by port GUID with -G
    address: String,
    /// The port number on that node
    port: String,
    /// The operations to perform, from the list below [default: query]
    operations: Vec<String>,
    /// Check the change and show it, but send no Set
    #[arg(long, help_heading = ADDED)]
    dry_run: bool,
    /// Send the change even if it is refused as unsafe, or its safety checks could not finish
    #[arg(long, help_heading = ADDED)]
    force: bool,
    /// Wait up to this many seconds for the link to come up, then show its speed. --wait without a
    /// value waits 60 seconds
    #[arg(
        long, help_heading = ADDED, value_name = "SECONDS", num_args = 0..=1,
        require_equals = true, default_missing_value = "60", value_parser = cli::seconds(1..=86_400)
    )]
    wait: Option<Duration>,
}

impl Program for Args {
    fn run(self, cx: &mut Context) -> Result<u8> {
        let number = cli::number(&self.port).context("bad port number")?;
        let operations = Operations::parse(&self.operations)?;
        let change = &operations.change;
        ensure!(
            self.wait.is_none()
                || change.is_empty()
                || change.action().is_some_and(Action::retrains),
            "--wait goes with a query, or with reset, enable, on or down"
        );

        let node = if local::choose(cx, &self.address, number, change.action())? {
            target::reach(cx, Route::LOCAL)?
        } else if change.is_empty() || self.force {
            target::node(cx, &self.address)?
        } else {
            target::node_to_change(cx, &self.address)?
        };
        target::check_port(&node.info, number)?;
        let subject = Subject::read(cx, &node, number, operations.sets_fdr10())?;
        let mut report = Report::new(cx, &subject, !change.is_empty());
        let result = match change.is_empty() {
            true => self.query(cx, &subject, &mut report),
            false => change::run(cx, &self, &subject, operations, &mut report),
        };
        report.finish(cx, &subject, result, Self::FAILURE)
    }
}

impl Args {
    fn query(&self, cx: &mut Context, subject: &Subject, report: &mut Report) -> Result<()> {
        report.first(cx, subject);
        let info = &subject.port.info;
        if self.wait.is_some() && (info.is_down() || !info.is_link_up()) {
            let plan = ChangePlan::new(cx.client()?, &subject.port, &PortChange::default())?;
            return self.wait(cx, &plan, subject, report);
        }
        if info.is_down() {
            cx.note(
                "the port is Down, so only LinkState and PhysLinkState can be trusted \
                 (IBA C14-24.2.1)",
            );
        }
        peer::check(cx, subject, report);
        Ok(())
    }

    fn wait(
        &self,
        cx: &mut Context,
        plan: &ChangePlan,
        subject: &Subject,
        report: &mut Report,
    ) -> Result<()> {
        let Some(patience) = self.wait else {
            return Ok(());
        };
        let port =
            cx.sweep("waiting for the link", |client| plan.wait_for_link(client, patience))?;
        let late = format!("the link is not up after {} s", patience.as_secs());
        let port: PortStatus = port.with_context(|| format!("{late}: the node does not answer"))?;
        let (state, physical) = (port.info.port_state(), port.info.physical_state());
        ensure!(
            physical == PhysicalState::LINK_UP && !port.info.is_down(),
            "{late}: the port is {state}, {physical}"
        );
        report.trained(cx, subject, &port);
        Ok(())
    }
}
