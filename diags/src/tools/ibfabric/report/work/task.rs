//! One line of the work list: what to touch, where it is now, and where it belongs.

use std::collections::HashMap;

use ib_mad::health::{Blame, Endpoint, Finding, Place};

#[derive(Clone, Copy)]
pub(super) enum Thing<'a> {
    Cable,
    Device(&'a Endpoint),
    /// A device that nothing names.
    Unidentified,
}

pub(super) struct Task<'a> {
    pub(super) thing: Thing<'a>,
    /// The cable, or one by which the device can be found.
    pub(super) cable: Option<&'a Place>,
    /// All that is wrong with it, worst first, each with its note about this cable.
    pub(super) findings: Vec<(&'a Finding, Option<&'a str>)>,
}

/// Formats a cable end the same way for the page and the CSV file.
pub(super) fn spell(end: &Endpoint) -> String {
    end.cage.as_ref().map_or_else(|| end.to_string(), |cage| format!("{end} (cage {cage})"))
}

fn spell_all<'e>(ends: impl IntoIterator<Item = &'e Endpoint>) -> String {
    Vec::from_iter(ends.into_iter().map(spell)).join(" to ")
}

impl<'a> Task<'a> {
    /// The tasks for a finding. A place that is only affected by a fault elsewhere gets no task.
    pub(super) fn all(finding: &'a Finding) -> Vec<Self> {
        let task = |thing, cable, note| Self { thing, cable, findings: vec![(finding, note)] };
        match &finding.blame {
            Blame::Cables => {
                let note =
                    |cable: &'a Place| cable.note.as_deref().filter(|_| finding.places.len() > 1);
                let cables = finding.faulty_places().iter();
                cables.map(|cable| task(Thing::Cable, Some(cable), note(cable))).collect()
            }
            // One cable is enough for the technician to find the device.
            Blame::Unidentified => vec![task(Thing::Unidentified, finding.places.first(), None)],
            Blame::Devices(devices) => {
                let mut cables = HashMap::new();
                for place in finding.places.iter().rev() {
                    cables.extend(place.ends().map(|end| ((end.node, &end.name), place)));
                }
                let cable = |device: &Endpoint| cables.get(&(device.node, &device.name)).copied();
                devices
                    .iter()
                    .map(|device| task(Thing::Device(device), cable(device), None))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn is_cable(&self) -> bool {
        matches!(self.thing, Thing::Cable)
    }

    /// The ends of the cable, or the device and what it is cabled to.
    pub(super) fn ends(&self) -> impl Iterator<Item = &'a Endpoint> + use<'a> {
        let device = if let Thing::Device(device) = self.thing { Some(device) } else { None };
        let ends = self.cable.into_iter().flat_map(Place::ends);
        device
            .into_iter()
            .chain(ends.filter(move |end| device.is_none_or(|own| !own.is_device(end))))
    }

    /// The ends of a misplaced cable that must move, each as it is now and as it should be.
    fn moves(&self) -> Vec<(&'a Endpoint, &'a Endpoint)> {
        let cable = self.cable.filter(|_| self.is_cable());
        let pairs = cable
            .into_iter()
            .flat_map(|own| own.ends().zip(own.belongs.iter().flat_map(|ends| &**ends)));
        pairs.filter(|(now, home)| !now.is_device(home) || now.port != home.port).collect()
    }

    pub(super) fn what(&self) -> String {
        let port = || self.ends().find(|end| end.node.is_some() && end.port.is_some());
        match (self.thing, &self.moves()[..]) {
            (Thing::Device(device), _) => device.label.to_string(),
            (Thing::Unidentified, _) => match port() {
                Some(port) => format!("the device at the far end of {}", spell(port)),
                None => self.findings[0].0.subject.clone(),
            },
            (Thing::Cable, [(now, _)]) => {
                let other = self.ends().filter(|&end| !std::ptr::eq(end, *now));
                format!("the far end of the cable from {}", spell_all(other))
            }
            (Thing::Cable, [_, _]) => "both ends of the cable".into(),
            (Thing::Cable, _) => {
                match self.ends().find(|end| end.host.is_some()).or(self.ends().next()) {
                    Some(end) if end.host.is_none() && end.port.is_none() => {
                        format!("a missing cable of {}", spell(end))
                    }
                    end => format!("the cable of {}", spell_all(end)),
                }
            }
        }
    }

    pub(super) fn now(&self) -> String {
        let is_linked = self.cable.is_some_and(|cable| cable.is_linked);
        match (self.thing, &self.moves()[..]) {
            (Thing::Device(device), _) if device.node.is_none() => "not seen".into(),
            (Thing::Device(_), _) => self.beside(),
            (Thing::Unidentified, _) => "not seen".into(),
            (Thing::Cable, []) if is_linked => spell_all(self.ends()),
            (Thing::Cable, []) => "no link".into(),
            (Thing::Cable, moves) => spell_all(moves.iter().map(|&(now, _)| now)),
        }
    }

    /// Where the cable or device belongs. It is empty if it is already there, or if that is
    /// unknown.
    pub(super) fn belongs(&self) -> String {
        let is_linked = self.cable.is_some_and(|cable| cable.is_linked);
        match (self.thing, &self.moves()[..]) {
            (Thing::Device(device), _) if device.node.is_none() => self.beside(),
            (Thing::Cable, []) if !is_linked && self.ends().count() == 2 => spell_all(self.ends()),
            (_, moves) => spell_all(moves.iter().map(|&(_, home)| home)),
        }
    }

    fn beside(&self) -> String {
        self.ends().nth(1).map(|end| format!("cabled to {}", spell(end))).unwrap_or_default()
    }

    /// The headings and texts of the plan's other columns, such as rack and label.
    pub(super) fn notes(&self) -> impl Iterator<Item = (&'a str, &'a str)> + use<'a> {
        let rows = self.cable.into_iter().flat_map(|cable| &cable.rows);
        rows.flat_map(|row| &row.notes).map(|note| (&*note.heading, note.text.as_str()))
    }

    /// The first cell of its row in the plan under a heading such as `Rack` or `Source cabinet`.
    pub(super) fn rack(&self) -> Option<&'a str> {
        let is_rack = |heading: &str| {
            ["rack", "cabinet"].iter().any(|word| heading.to_lowercase().contains(word))
        };
        self.notes().find(|(heading, _)| is_rack(heading)).map(|(_, text)| text)
    }
}
