//! `factory-description`.

use crate::fabric::Node;
use crate::health::exam::Exam;
use crate::health::finding::Rule;
use crate::health::{Finding, Kind, Severity, words};
use crate::names::Parts;
use crate::shape::is_localhost;

const UNSET: Rule = Rule {
    name: "description-not-set",
    kind: Kind::FactoryDescription,
    severity: Severity::Hint,
    summary: "adapters do not say which host they are in",
    advice: "Their hosts are starting, have no name, or do not run rdma-ndd. Until they do, their \
             rails and their number of adapters cannot be judged.",
};

pub(super) fn check(exam: &Exam<'_>) -> Option<Finding> {
    let nameless = exam.shape.hosts().iter().filter(|host| host.name().is_none());
    let adapters = nameless.flat_map(|host| host.adapters()).filter(|&&node| is_unset(node));
    let places: Vec<_> = adapters.map(|&adapter| exam.locate(adapter)).collect();
    let found =
        format!("{} with the factory's, or localhost", words::count(places.len(), "adapter"));
    let finding = UNSET.finding("a description such as \"gpu01 mlx5_0\"", found);
    (!places.is_empty()).then(|| finding.with("adapters", places.len() as u64).at(places))
}

/// Firmware gives one such as `MT4129 ConnectX7   Mellanox Technologies`.
fn is_unset(adapter: Node<'_>) -> bool {
    adapter.description().is_some_and(|description| {
        let text = description.text();
        text.contains("Mellanox Technologies") || Parts::of(&text).host.is_none_or(is_localhost)
    })
}
