//! A design in the format of ibdm-topo-file(1), which ibdiagnet and UFM write as `.topo`:
//!
//! ```text
//! MQM9700 leaf1
//!    P1 -4x-100G-> HCA_12 dgx1 mlx5_0/P1
//! ```

use std::sync::Arc;

use super::format::Content;
use super::table::socket;
use super::{Error, check_size};
use crate::analysis::plan::{Label, Plan, PlannedCable, Row, Socket, Unread};
use crate::wire::link::{Speed, Width};
use crate::wire::text::{lines, without_comment};

/// A line of a design has no more words than this, unless it has a `CFG:` part.
const MAX_WORDS: usize = 5;

pub(super) fn fits(text: &str) -> bool {
    lines(text).any(|(_, line)| matches!(words(line)[..], [_, arrow, _, _, _] if is_arrow(arrow)))
}

fn words(line: &str) -> Vec<&str> {
    without_comment(line).split_whitespace().take(MAX_WORDS + 1).collect()
}

fn is_arrow(word: &str) -> bool {
    word.starts_with('-') && word.ends_with("->")
}

pub(super) fn read(text: &str) -> Result<Content, Error> {
    let (mut cables, mut unread, mut system) = (Vec::new(), Vec::new(), None);
    for (line, text) in lines(text) {
        let words = words(text);
        let has_arrow = words.iter().any(|word| word.contains("->"));
        let cable = match words[..] {
            [] => continue,
            [port, arrow, _model, peer, peer_port] if is_arrow(arrow) => {
                let name =
                    system.ok_or("no line above it has a system's model and name".to_owned());
                name.and_then(|name| cable([(name, port), (peer, peer_port)], arrow, line))
            }
            _ if has_arrow => Err("a cable needs the form PORT -> MODEL NAME PORT".into()),
            [_model, name, ref rest @ ..]
                if rest.first().is_none_or(|word| is_configuration(word)) =>
            {
                system = Some(name);
                continue;
            }
            _ => {
                // Forget the current system, so that the following cables are not assigned to it.
                system = None;
                Err("it is neither a cable nor a system's model and name".into())
            }
        };
        match cable {
            Ok(cable) => cables.push(cable),
            Err(reason) => {
                let names = system.into_iter().chain(words).map(Into::into).collect();
                unread.push(Unread { line, reason, names, is_certain: true });
            }
        }
        check_size(cables.len() + unread.len(), 0)?;
    }
    Ok(Content::Plan(Plan::new(cables, unread)))
}

fn is_configuration(word: &str) -> bool {
    word.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("CFG:"))
}

fn cable(ends: [(&str, &str); 2], arrow: &str, line: usize) -> Result<PlannedCable, String> {
    let [a, b] = ends.map(|(name, port)| end(name, port));
    let mut cable = PlannedCable::new(a?, b?);
    for part in arrow.split(['-', '>']).filter(|part| !part.is_empty()) {
        match Width::all().find(|width| width.label().eq_ignore_ascii_case(part)) {
            Some(width) => cable.width = Some(width),
            None => {
                let unknown = || format!("\"{part:.40}\" is neither a width nor a lane speed");
                cable.speed = Some(lane_speed(part).ok_or_else(unknown)?);
            }
        }
    }
    cable.row = Some(Arc::new(Row { line, notes: Vec::new() }));
    Ok(cable)
}

/// An arrow gives the Gb/s of one lane, so `50G` is HDR.
fn lane_speed(text: &str) -> Option<Speed> {
    let text = text.to_ascii_uppercase();
    let text = text.trim_end_matches('G');
    super::subnet_list::speed(text)
}

/// Parses one end of a cable. Besides the forms that a table allows, a port may be `U1/P7`, or
/// `L16/U2/P20` in a director.
fn end(name: &str, port: &str) -> Result<Socket, String> {
    let number = |part: &str, letter: char| {
        part.strip_prefix([letter, letter.to_ascii_lowercase()])?.parse::<u8>().ok()
    };
    let parts: Vec<_> = port.splitn(4, '/').collect();
    match parts[..] {
        [chip, port] if number(chip, 'U').is_some() => socket(name, "", port),
        [blade, chip, last] => match number(blade, 'L').zip(number(chip, 'U')) {
            Some((blade, chip)) => {
                Ok(socket(name, "", last)?.with_label(Label::Chip { blade, chip }))
            }
            None => socket(name, "", port),
        },
        _ => socket(name, "", port),
    }
}
