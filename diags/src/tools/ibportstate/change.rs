//! Applies a change to a port, and reports the result.

use anyhow::{Result, bail};
use ib_mad::link::Speed;
use ib_mad::smp::change::{Action, ChangePlan, Evidence, FarEnd, Outcome, PortChange, Setting};
use ib_mad::smp::{PhysicalState, PortStatus};

use super::Args;
use super::operations::Operations;
use super::report::{Report, Subject};
use crate::context::Context;
use crate::target;

pub(super) fn run(
    cx: &mut Context,
    args: &Args,
    subject: &Subject,
    operations: Operations,
    report: &mut Report,
) -> Result<()> {
    let (port, mut change) = (&subject.port, operations.change);
    let already_on =
        operations.if_disabled && port.info.physical_state() != PhysicalState::DISABLED;
    if already_on {
        change.set_action(None);
    }
    let plan = cx.sweep("checking the change", |client| ChangePlan::new(client, port, &change))?;
    if !change.is_empty() {
        announce(cx, &plan, port, args.dry_run)?;
    }
    check(cx, &plan, subject, args.force)?;

    report.first(cx, subject);
    if already_on {
        report.line(cx, "Port is already in enable state");
    }
    if change.action() == Some(Action::Disable) {
        report.line(cx, "Disable may be irreversible");
    }
    warn(cx, &plan, port, &change);
    report.planned(cx, &plan, &change, args.dry_run);
    if args.dry_run {
        if change.action() == Some(Action::Disable) && matches!(plan.far_end(), FarEnd::Port(_)) {
            let (guid, number) = (port.node.node_guid(), port.physical_number());
            cx.note(format_args!(
                "to see what the hosts would lose, run: ibfabric check --without {guid}:{number}"
            ));
        }
        return Ok(());
    }
    if !change.is_empty() {
        let outcome = plan.apply(cx.client()?)?;
        report.applied(cx, subject, &outcome);
        conclude(cx, subject, outcome)?;
    }
    args.wait(cx, &plan, subject, report)
}

/// Says which port the change is for, and what is at the far end.
fn announce(cx: &mut Context, plan: &ChangePlan, port: &PortStatus, dry_run: bool) -> Result<()> {
    let node = target::identify(cx, port.route, &port.node)?;
    let far_end = match plan.far_end() {
        FarEnd::Port(peer) => {
            let node = target::describe(cx, &peer.port.node, &peer.description)?;
            format!("; the far end is port {} of {node}", peer.port.physical_number())
        }
        FarEnd::NoLink => "; it has no link".into(),
        FarEnd::Unknown(reason) => format!("; the far end is unknown: {reason}"),
        _ => String::new(),
    };
    let verb = if dry_run { "would be" } else { "is" };
    cx.note(format_args!(
        "the change {verb} for port {} of {node}{far_end}",
        port.physical_number()
    ));
    Ok(())
}

/// Refuses a change that the plan objects to, unless `--force` can and does override the objection.
fn check(cx: &mut Context, plan: &ChangePlan, subject: &Subject, force: bool) -> Result<()> {
    for objection in plan.objections() {
        match (objection.can_be_overruled(), force) {
            (true, true) => cx.note(format_args!("going on under --force, although {objection}")),
            (true, false) => {
                bail!("{subject} was not changed: {objection}. --force sends it anyway")
            }
            (false, _) => bail!("{subject} was not changed: {objection}"),
        }
    }
    Ok(())
}

/// Warns of a change's side effects.
fn warn(cx: &mut Context, plan: &ChangePlan, port: &PortStatus, change: &PortChange) {
    let has = |is: fn(&Setting) -> bool| change.settings().iter().any(is);
    if change.action() == Some(Action::Enable) && port.info.is_link_up() {
        cx.note("enable makes a link that is up train again; `on` leaves it alone");
    }
    if change.action() == Some(Action::Disable) && plan.cuts_off() && !port.node.is_switch() {
        cx.note("this cuts the adapter's port off: enable it again on its host, with -D 0");
    }
    let lid = plan.port_info().lid();
    let keeps_lid = lid == port.info.lid() || has(|new| matches!(new, Setting::Lid(_)));
    if port.is_end_port() && !keeps_lid && !change.is_empty() {
        cx.note(format_args!("the port has no LID and a Set needs one, so it carries LID {lid}"));
    }
    if has(|new| matches!(new, Setting::ExtSpeed(1..=30)))
        && has(|new| *new == Setting::ExtSpeed2(0))
        && port.link().enabled_speeds().any(|speed| speed == Speed::Xdr)
    {
        cx.note("XDR stays enabled: it has a field of its own, in which 0 changes nothing");
    }
}

fn conclude(cx: &mut Context, subject: &Subject, outcome: Outcome) -> Result<()> {
    match outcome.verdict {
        Err(why) => bail!("{subject}: {why}"),
        Ok(Evidence::Reply) => cx.note(
            "the port accepted the Set, but cannot be read back: the change broke the way to it",
        ),
        Ok(Evidence::LinkDropped) => {
            cx.note("the reply was lost with the link, whose other end confirms that it went down")
        }
        Ok(_) => {}
    }
    if outcome.awaits_training {
        cx.note("the change awaits retraining: the link runs as before until it is reset");
    }
    Ok(())
}
