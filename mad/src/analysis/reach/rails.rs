//! Which ports of two hosts talk to each other.

use crate::analysis::shape::Shape;
use crate::subnet::fabric::Port;
use crate::subnet::names::stem;

/// A pair of ports, one from each of two hosts, as indices into each host's ports. An index is
/// `None` if that host lacks the port that the other has.
pub type Rail = [Option<usize>; 2];

/// Pairs the ports of two hosts. If the hosts or their adapters are named alike, ports are paired
/// by adapter name and port or plane number. Otherwise every port of one host is paired with every
/// port of the other.
///
/// `is_whole` says for each host whether `ends` has all its ports. Only then is a port that it
/// lacks reported as missing.
pub fn rails(shape: &Shape<'_>, ends: [&[Port<'_>]; 2], is_whole: [bool; 2]) -> Vec<Rail> {
    let key = |port: &Port<'_>| (shape.adapter_name(port.node()), port.number());
    let [a, b] = ends.map(|ports| Vec::from_iter(ports.iter().map(key)));
    let stems = ends.map(|ports| shape.host_name(ports.first()?.node()).map(stem));
    let matches =
        a.iter().enumerate().map(|(at, own)| [Some(at), b.iter().position(|far| far == own)]);
    let mut rails: Vec<Rail> = matches.collect();
    let matched = rails.iter().filter(|rail| rail[1].is_some()).count();
    let are_alike = (stems[0].is_some() && stems[0] == stems[1]) || matched == a.len().max(b.len());
    if matched == 0 || !are_alike {
        return (0..a.len()).flat_map(|a| (0..b.len()).map(move |b| [Some(a), Some(b)])).collect();
    }
    rails.extend((0..b.len()).filter(|&at| !a.contains(&b[at])).map(|at| [None, Some(at)]));
    // A port that one host lacks counts only if that host was given as a whole.
    rails.retain(|rail| (0..2).all(|side| rail[side].is_some() || is_whole[side]));
    rails
}
