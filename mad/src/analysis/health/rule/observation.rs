//! What a rule says about one port, cable or device.

use std::fmt::Display;

use super::{Harms, Rule};
use crate::analysis::health::evidence::Use;
use crate::analysis::health::{
    Blame, Endpoint, Kind, Place, Severity, Source, Unchecked, Values, words,
};
use crate::analysis::shape::host_key;
use crate::subnet::fabric::{NodeId, PortId};

/// Collects the observations of all rules, and what they could not check.
#[derive(Debug, Default)]
pub struct Observations {
    pub(crate) rule: Option<&'static Rule>,
    pub(crate) list: Vec<Observation>,
    pub(crate) skipped: Vec<Skipped>,
}

impl Observations {
    /// Adds a fault of a cable or a device, with what there should be and what there is. Both are
    /// short terms such as `4x` and `1x`, and not sentences.
    pub fn at(
        &mut self,
        place: Place,
        expected: impl Display,
        found: impl Display,
    ) -> &mut Observation {
        let observation = self.in_subnet(expected, found);
        observation.place = Some(place);
        observation
    }

    /// Adds a fault that shows at the near end of a cable alone, such as a counter of that port.
    pub fn at_end(
        &mut self,
        place: Place,
        expected: impl Display,
        found: impl Display,
    ) -> &mut Observation {
        let observation = self.at(place, expected, found);
        observation.is_of_one_end = true;
        observation
    }

    /// Adds a fault that has no place.
    pub fn in_subnet(&mut self, expected: impl Display, found: impl Display) -> &mut Observation {
        let rule = self.rule.expect("only a rule that is running is given the observations");
        self.list.push(Observation {
            rule,
            severity: rule.severity,
            harms: rule.harms,
            advice: rule.advice,
            place: None,
            is_of_one_end: false,
            is_at_fault: true,
            expected: expected.to_string(),
            found: found.to_string(),
            source: None,
            values: Values::new(),
            weight: 0,
            command: None,
            subject: None,
            causes: Vec::new(),
            blame: None,
            accounts_for: Vec::new(),
            victims: None,
            hides: None,
            only_counts_downs: false,
            worse: None,
        });
        let last = self.list.len() - 1;
        &mut self.list[last]
    }

    /// Says that something could not be judged, and why.
    pub fn skip(&mut self, what: impl Into<String>, reason: impl Into<String>) {
        let (what, reason, kind) = (what.into(), reason.into(), self.rule.map(|rule| rule.kind));
        self.skipped.push(Skipped { what, noun: "", reason, places: Vec::new(), kind });
    }

    /// Reports these places as unchecked, if there are any. Each place's note gives its reason. In
    /// `what`, `{}` is replaced by their count and the noun, so `the optics of {}` with `port`
    /// gives `the optics of 3 ports`.
    pub fn skip_at(
        &mut self,
        what: &str,
        noun: &'static str,
        places: impl IntoIterator<Item = Place>,
    ) {
        let (places, kind) = (Vec::from_iter(places), self.rule.map(|rule| rule.kind));
        if !places.is_empty() {
            self.skipped.push(Skipped {
                what: what.into(),
                noun,
                reason: String::new(),
                places,
                kind,
            });
        }
    }
}

/// An [`Unchecked`] before filtering. Its places are not yet counted, since a filter may remove
/// some.
#[derive(Clone, Debug)]
pub(crate) struct Skipped {
    what: String,
    noun: &'static str,
    reason: String,
    pub(crate) places: Vec<Place>,
    pub(crate) kind: Option<Kind>,
}

impl From<Skipped> for Unchecked {
    fn from(Skipped { what, noun, reason, places, kind }: Skipped) -> Self {
        match places.first().map(|place| place.note.clone().unwrap_or_default()) {
            Some(reason) => Self {
                what: what.replace("{}", &words::count(places.len(), noun)),
                reason,
                places,
                kind,
            },
            None => Self { what, reason, places, kind },
        }
    }
}

/// What is wrong at one port, cable or device. The observations of one rule at one cable make one
/// finding.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    /// The rule that made it.
    pub rule: &'static Rule,
    /// Where it is, unless it concerns the whole subnet.
    pub place: Option<Place>,
    /// What there should be.
    pub expected: String,
    /// What there is.
    pub found: String,
    /// Where the expectation comes from.
    pub source: Option<Source>,
    /// Its numbers.
    pub values: Values,
    pub(crate) severity: Severity,
    pub(crate) harms: Harms,
    pub(crate) advice: &'static str,
    pub(crate) is_of_one_end: bool,
    pub(crate) is_at_fault: bool,
    pub(crate) weight: u64,
    /// A suggested command, and whether that command changes anything.
    pub(crate) command: Option<(String, bool)>,
    pub(crate) subject: Option<Subject>,
    pub(crate) causes: Vec<String>,
    pub(crate) blame: Option<Blame>,
    pub(crate) accounts_for: Vec<PortId>,
    /// The nodes that it isolates, and those that it slows.
    pub(crate) victims: Option<[Vec<NodeId>; 2]>,
    /// The kind of device that this fault hides from view.
    pub(crate) hides: Option<Use>,
    /// Whether it only reports that a link went down, which a reboot would also cause.
    pub(crate) only_counts_downs: bool,
    pub(crate) worse: Option<String>,
}

impl Observation {
    /// Adds a number, unless it is `None`.
    pub fn with(&mut self, name: &str, value: impl Into<Option<u64>>) -> &mut Self {
        self.values.extend(value.into().map(|value| (name.to_owned(), value)));
        self
    }

    /// Says where the expectation comes from.
    pub fn from(&mut self, source: Source) -> &mut Self {
        self.source = Some(source);
        self
    }

    /// Sets its rank among the observations of its rule. The highest weight comes first.
    pub fn ranked(&mut self, weight: u64) -> &mut Self {
        self.weight = weight;
        self
    }

    /// Makes it a hint, if the condition holds.
    pub fn hint(&mut self, is_hint: bool) -> &mut Self {
        self.severity = if is_hint { Severity::Hint } else { self.severity };
        self
    }

    /// Gives advice that suits this case better than that of the rule.
    pub fn advising(&mut self, advice: &'static str) -> &mut Self {
        self.advice = advice;
        self
    }

    /// Suggests a command for further investigation. It must hold no text from the fabric.
    pub fn trying(&mut self, command: Option<String>) -> &mut Self {
        self.command = command.map(|command| (command, false));
        self
    }

    /// Sets its subject. All observations of one rule with the same subject make one finding, which
    /// takes its id and the start of its message from the subject.
    pub fn about(&mut self, subject: Subject) -> &mut Self {
        self.subject = Some(subject);
        self
    }

    /// Adds a grouping key for a possible cause, which may be any text. Observations of one rule
    /// that share a key make one finding.
    pub fn caused_by(&mut self, cause: impl Display) -> &mut Self {
        self.causes.push(cause.to_string());
        self
    }

    /// Says what is at fault, where that is not what the rule usually [blames](Rule::blames).
    pub fn blaming(&mut self, blame: Blame) -> &mut Self {
        self.blame = Some(blame);
        self
    }

    /// Says that it is about this device, which is at fault.
    pub fn blaming_device(&mut self, device: &Endpoint) -> &mut Self {
        self.about(Subject::device(device)).blaming(Blame::Devices(vec![device.device()]))
    }

    /// Adds further ports at which it [explains](Rule::explains) the observations of other rules.
    pub fn accounting_for(&mut self, ports: impl IntoIterator<Item = PortId>) -> &mut Self {
        self.accounts_for.extend(ports);
        self
    }

    /// Names the nodes that it slows, for when its place does not show them. A switch stands for
    /// all hosts below it. With no nodes, it harms nobody.
    pub fn slowing(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> &mut Self {
        self.victims.get_or_insert_default()[1].extend(nodes);
        self
    }

    /// Names the adapters that it cuts off.
    pub fn isolating(&mut self, adapters: impl IntoIterator<Item = NodeId>) -> &mut Self {
        self.victims.get_or_insert_default()[0].extend(adapters);
        self
    }

    /// The ends of its place.
    pub fn ends(&self) -> impl Iterator<Item = &Endpoint> + Clone {
        self.place.iter().flat_map(Place::ends)
    }

    /// The keys by which it is grouped with other observations: its subject and its causes.
    pub(crate) fn links(&self) -> impl Iterator<Item = &str> {
        let subject = self.subject.iter().map(|subject| &subject.key);
        subject.chain(&self.causes).map(String::as_str)
    }
}

/// What a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Subject {
    pub(crate) key: String,
    pub(crate) name: String,
}

impl Subject {
    /// Anything with a key that stays the same from check to check, and a name for sentences.
    pub fn new(key: impl Display, name: impl Display) -> Self {
        Self { key: key.to_string(), name: name.to_string() }
    }

    /// The subnet as a whole.
    pub fn subnet() -> Self {
        Self::new("subnet", "the subnet")
    }

    /// The whole node that this is a port of.
    pub fn device(end: &Endpoint) -> Self {
        Self::new(end.device().key(), &end.label)
    }

    /// The host of an adapter, or the device itself if it is in no host with a name.
    pub fn host(end: &Endpoint) -> Self {
        match end.host.as_ref().filter(|host| crate::subnet::names::is_name(host)) {
            Some(host) => Self::new(host_key(host), host),
            None => Self::device(end),
        }
    }
}
