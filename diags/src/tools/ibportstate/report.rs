//! The output: text as the work goes on, or JSON at its end.

use std::fmt::{self, Display};
use std::io::Write;

use anyhow::Result;
use ib_mad::field::DumpStyle;
use ib_mad::link::SpeedField;
use ib_mad::smp::change::{ChangePlan, Evidence, Outcome, PortChange, Setting};
use ib_mad::smp::{PortInfo, PortStatus};
use ib_mad::vendor::MlnxExtPortInfo;
use ib_mad::{Layout, Route};
use serde_json::{Value, json};

use crate::context::Context;
use crate::output::{Problem, json, values};
use crate::target::Target;

/// The fields shown for every port. Extended speeds and the M_Key follow for ports that have them.
const ALWAYS: &str = "port_state physical_state lid master_sm_lid lmc \
    link_width_supported link_width_enabled link_width_active \
    link_speed_supported link_speed_enabled link_speed_active";
const EXT: &str = "link_speed_ext_supported link_speed_ext_enabled link_speed_ext_active";
const EXT2: &str = "link_speed_ext_supported2 link_speed_ext_enabled2 link_speed_ext_active2";
const M_KEY: &str = "m_key m_key_lease_period m_key_protect_bits";

/// A port, with the route as the user gave it. It displays as the route and the port number.
pub(super) struct Subject {
    pub(super) shown: Route,
    pub(super) port: PortStatus,
}

impl Subject {
    pub(super) fn read(
        cx: &mut Context,
        node: &Target,
        number: u8,
        needs_mlnx: bool,
    ) -> Result<Self> {
        let mlnx = needs_mlnx || !cx.options.skip_mlnx;
        let subject = Self {
            shown: node.shown,
            port: cx.client()?.port_status(node.route, &node.info, number, mlnx)?,
        };
        match &subject.port.mlnx {
            Some(Err(failure)) if needs_mlnx => return Err(failure.clone().into()),
            Some(Err(failure)) => {
                cx.problem(subject.problem(format!("FDR10 cannot be told from QDR: {failure}")));
            }
            _ => {}
        }
        Ok(subject)
    }

    pub(super) fn problem(&self, message: String) -> Problem {
        let port = &self.port;
        Problem::new(message).at(port.node.node_guid(), Some(port.physical_number()))
    }

    fn port_info(&self, info: &PortInfo, show_keys: bool) -> String {
        let link = self.port.link();
        let groups = [
            Some(ALWAYS),
            link.has(SpeedField::Ext).then_some(EXT),
            link.has(SpeedField::Ext2).then_some(EXT2),
            self.port.is_end_port().then_some(M_KEY),
        ];
        let mut text = format!("# Port info: {self}\n");
        let names = groups.into_iter().flatten().flat_map(str::split_whitespace);
        for field in names.filter_map(PortInfo::field) {
            field.write_line(info.as_bytes(), DumpStyle::default().show_keys(show_keys), &mut text);
        }
        text
    }

    fn mlnx(&self, mlnx: &MlnxExtPortInfo) -> String {
        let mut text = format!("# MLNX ext Port info: {self}\n");
        mlnx.dump(DumpStyle::default(), &mut text);
        text
    }

    /// The PortInfo and MlnxExtPortInfo of `port`, which is any reading of this subject.
    fn whole(&self, port: &PortStatus, show_keys: bool) -> String {
        let mlnx = port.mlnx_info().map(|mlnx| self.mlnx(mlnx));
        self.port_info(&port.info, show_keys) + &mlnx.unwrap_or_default()
    }
}

impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} port {}", self.shown, self.port.number)
    }
}

pub(super) struct Report {
    is_change: bool,
    json: Value,
}

impl Report {
    pub(super) fn new(cx: &Context, subject: &Subject, is_change: bool) -> Self {
        let mut json = values::port(&subject.port, cx.options.show_keys);
        for key in ["peer", "change", "after", "trained"] {
            json[key] = Value::Null;
        }
        Self { is_change, json }
    }

    fn text(&self, cx: &mut Context, text: impl Display) {
        if !cx.options.json {
            let _ = write!(cx.out, "{text}").and_then(|()| cx.out.flush());
        }
    }

    pub(super) fn line(&self, cx: &mut Context, line: &str) {
        self.text(cx, format_args!("{line}\n"));
    }

    /// The port as it was found.
    pub(super) fn first(&self, cx: &mut Context, subject: &Subject) {
        let when = if self.is_change { "Initial " } else { "" };
        let kind = if subject.port.node.is_switch() { "Switch" } else { "CA/RT" };
        let port = subject.whole(&subject.port, cx.options.show_keys);
        self.text(cx, format_args!("{when}{kind} PortInfo:\n{port}"));
    }

    pub(super) fn peer(&mut self, cx: &mut Context, peer: &Subject, shortfalls: &[String]) {
        self.json["peer"] = values::port(&peer.port, cx.options.show_keys);
        self.json["peer"]["shortfalls"] = shortfalls.into();
        let port = peer.whole(&peer.port, cx.options.show_keys);
        self.text(cx, format_args!("Peer PortInfo:\n{port}"));
    }

    pub(super) fn planned(
        &mut self,
        cx: &mut Context,
        plan: &ChangePlan,
        change: &PortChange,
        dry_run: bool,
    ) {
        let said = |new: &&Setting| !matches!(new, Setting::ExtSpeed(0) | Setting::ExtSpeed2(0));
        let settings: Vec<_> =
            change.settings().iter().filter(said).map(Setting::to_string).collect();
        self.json["change"] = json!({
            "action": change.action().map(json::string),
            "settings": settings,
            "dry_run": dry_run,
            "cuts_off": plan.cuts_off(),
            "confirmed_by": null,
            "awaits_training": null,
        });
        if !dry_run {
            return;
        }
        let action = change.action().map(|action| action.to_string());
        let parts: Vec<_> = settings.into_iter().chain(action).collect();
        let parts = if parts.is_empty() { "none".into() } else { parts.join("; ") };
        self.text(cx, format_args!("\nDry run, nothing was set. The change: {parts}\n"));
    }

    pub(super) fn applied(&mut self, cx: &mut Context, subject: &Subject, outcome: &Outcome) {
        let (mut port, show_keys) = (subject.port.clone(), cx.options.show_keys);
        if let Some(mlnx) = outcome.mlnx {
            port.mlnx = Some(Ok(mlnx));
            let mlnx = subject.mlnx(&mlnx);
            self.text(cx, format_args!("\nAfter MLNXExtendedPortInfo set:\n{mlnx}"));
        }
        if let Some(info) = outcome.info {
            port.info = info;
            self.json["after"] = values::port(&port, show_keys);
            let info = subject.port_info(&info, show_keys);
            self.text(cx, format_args!("\nAfter PortInfo set:\n{info}"));
        }
        self.json["change"]["awaits_training"] = outcome.awaits_training.into();
        self.json["change"]["confirmed_by"] = match outcome.verdict {
            Ok(Evidence::Reply) => "reply".into(),
            Ok(Evidence::LinkDropped) => "link-dropped".into(),
            Ok(_) => "read-back".into(),
            Err(_) => Value::Null,
        };
    }

    /// The port once its link is up.
    pub(super) fn trained(&mut self, cx: &mut Context, subject: &Subject, port: &PortStatus) {
        self.json["trained"] = values::port(port, cx.options.show_keys);
        let (link, whole) = (port.link(), subject.whole(port, cx.options.show_keys));
        let runs = match link.width().zip(link.speed()) {
            Some((width, speed)) => format!("{width} {speed}, {} Gb/s", speed.rate_gbps(width)),
            None => "a speed or width with no name".into(),
        };
        let state = port.info.port_state();
        self.text(
            cx,
            format_args!("\nAfter link training:\n{whole}\nThe link is {state} at {runs}\n"),
        );
    }

    /// Reports a failure, if any, and prints the JSON gathered so far.
    pub(super) fn finish(
        self,
        cx: &mut Context,
        subject: &Subject,
        result: Result<()>,
        failure: u8,
    ) -> Result<u8> {
        if let Err(error) = &result {
            cx.problem(subject.problem(format!("{error:#}")));
        }
        if cx.options.json {
            cx.print_json(&self.json)?;
        }
        Ok(if result.is_ok() { 0 } else { failure })
    }
}
