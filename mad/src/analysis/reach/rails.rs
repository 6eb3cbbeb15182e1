//! Which ports of two hosts talk to each other.

use crate::analysis::shape::Shape;
use crate::subnet::fabric::Port;
use crate::subnet::names::stem;

/// One port of each of two hosts, by its index among that host's. Where one host lacks the port
/// that the other has, its index is `None`.
pub type Rail = [Option<usize>; 2];

/// Pairs the ports of two hosts. Hosts that are named alike, or whose adapters are, talk between
/// adapters of the same name, and between their ports or planes of the same number. Of other hosts,
/// any port may talk to any.
///
/// `is_whole` says for each host whether these are all its ports, so that others are missing.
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
