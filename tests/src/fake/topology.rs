//! Reads the topologies that ibsim reads.

use std::collections::BTreeMap;

use regex::Regex;

use super::{Cable, Node, Speed};

pub(super) fn parse(text: &str) -> (Vec<Node>, Vec<Cable>) {
    let pattern = |text| Regex::new(text).expect("a valid pattern");
    let head = pattern(r#"(?m)^(Switch|Ca|Rt)\s+(\d+) "(.*?)"\s+# "(.*)"(?:.* lid (\d+))?"#);
    let setting = pattern(r"(?m)^(vendid|devid|(?:ca|rt|switch)guid)=0x([[:xdigit:]]+)");
    let port =
        pattern(r#"(?m)^\[(\d+)\]\S*\s+"(.*?)"\[(\d+)\](?:.*?# (?:lid (\d+))?.* (\d+)x(\w+)$)?"#);
    let (mut nodes, mut cables) = (Vec::new(), BTreeMap::new());
    for block in text.split("\n\n") {
        let Some(head) = head.captures(block) else {
            continue;
        };
        let new = match &head[1] {
            "Switch" => Node::switch,
            "Rt" => Node::router,
            _ => Node::adapter,
        };
        let mut node = new(&head[3], number(&head[2]));
        node.description = head[4].into();
        node.enhanced_port_0 = !head[0].contains("base port 0");
        node.ports[0].lid = head.get(5).map_or(0, |lid| number(lid.as_str()));
        for found in setting.captures_iter(block) {
            let value = u64::from_str_radix(&found[2], 16).expect("a 64-bit number");
            match &found[1] {
                "vendid" => node.vendor_id = value as u32,
                "devid" => node.device_id = value as u16,
                _ => node.guid = value,
            }
        }
        for found in port.captures_iter(block) {
            let (here, there) = ((&head[3], number(&found[1])), (&found[2], number(&found[3])));
            node.ports[usize::from(here.1)].lid =
                found.get(4).map_or(0, |lid| number(lid.as_str()));
            // Both ends list a cable, and the switch's line always has its speed.
            if let (Some(lanes), Some(speed)) = (found.get(5), found.get(6)) {
                let speed = Speed::from_name(speed.as_str());
                let ends = [here.min(there), here.max(there)];
                let cable = Cable::new(ends[0], ends[1]);
                let cable = cable.speed(speed.expect("a known speed"));
                let ends = ends.map(|(node, port)| (node.to_owned(), port));
                cables.entry(ends).or_insert(cable.lanes(number(lanes.as_str())));
            }
        }
        nodes.push(node);
    }
    (nodes, cables.into_values().collect())
}

fn number<T: std::str::FromStr>(digits: &str) -> T {
    digits.parse().unwrap_or_else(|_| panic!("{digits} is out of range"))
}
