//! The filters. They drop single observations before those are grouped into findings, so that a
//! filter hides only what it names. They do not depend on any particular rule.

mod drained;
mod job;
mod known;
#[cfg(feature = "serde")]
mod stored;

use std::mem::take;

use self::drained::Drained;
use self::job::Job;
pub(crate) use self::known::News;
pub use self::known::{Known, Standing};
#[cfg(feature = "serde")]
pub use self::stored::KnownError;
use super::evidence::{Evidence, Use};
use super::rule::{Observation, Observations};
use super::{Checks, Severity, Unchecked};

pub(super) struct Filtered {
    pub(super) kept: Vec<Observation>,
    pub(super) ignored: Vec<Observation>,
    pub(super) drained: Vec<Observation>,
    pub(super) known: Vec<Observation>,
    pub(super) unchecked: Vec<Unchecked>,
}

pub(super) fn apply(
    evidence: &Evidence<'_>,
    checks: &Checks<'_>,
    mut out: Observations,
) -> Filtered {
    if let Some(hosts) = checks.hosts {
        Job::new(evidence, hosts).filter(&mut out);
    }
    let drained = checks.drained.map(|hosts| Drained::new(evidence, hosts).filter(&mut out));
    let mut drained = drained.unwrap_or_default();
    drained.retain(|own| own.severity != Severity::Hint);
    let (mut ignored, mut kept): (Vec<_>, Vec<_>) =
        take(&mut out.list).into_iter().partition(|own| checks.ignore.contains(&own.rule.kind));
    ignored.retain(|own| own.severity != Severity::Hint);
    out.skipped.retain(|part| !part.kind.is_some_and(|kind| checks.ignore.contains(&kind)));

    let mut known = Vec::new();
    if let Some(file) = checks.known.filter(|file| !file.is_foreign(evidence.fabric)) {
        known.extend(kept.extract_if(.., |own| {
            let news = file.news(own);
            if let News::Worse { how, .. } = &news {
                own.worse = Some(how.clone());
            }
            news == News::Same && own.severity != Severity::Hint
        }));
    }

    // A fault that is filtered out still hides the nodes behind it, so report those as unchecked. A
    // known silent host is the exception, since nothing is behind a host.
    let hidden = ignored.iter().filter(|own| own.hides.is_some());
    let hidden = hidden.chain(known.iter().filter(|own| own.hides == Some(Use::Switch)));
    let hidden = hidden.filter_map(|own| Some(own.place.clone()?.noting(own.rule.summary)));
    out.skip_at("what is beyond {}", "link", hidden);
    let unchecked = out.skipped.into_iter().map(Unchecked::from).collect();
    Filtered { kept, ignored, drained, known, unchecked }
}
