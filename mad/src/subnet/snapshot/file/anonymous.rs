//! A file without the site's names, GUIDs and serial numbers.

use std::collections::{BTreeMap, HashMap};

use ib_umad::Guid;

use super::record::{Attribute, Node, Record};
use crate::subnet::names::Pseudonyms;
use crate::wire::field::{Layout, padded};
use crate::wire::smp::NodeDescription;

/// GUIDs with this bit are locally administered, so no maker has given them out.
const FIRST_GUID: u64 = 0x0200_0000_0000_0000;

/// The default subnet prefix, and none, say nothing about a site.
const USUAL_PREFIXES: [u64; 2] = [0, 0xfe80 << 48];

/// A number in a message is taken for a GUID if it has this many hex digits.
const GUID_DIGITS: usize = 12;

/// The replacement for each name and number. No replacement is derived from the original value.
#[derive(Default)]
pub(super) struct Anonymizer {
    guids: BTreeMap<u64, u64>,
    prefixes: HashMap<u64, u64>,
    serials: HashMap<String, usize>,
    names: Pseudonyms,
}

impl Anonymizer {
    /// GUIDs keep their order, since it settles ties in a check.
    pub(super) fn of(records: impl Iterator<Item = Record>) -> Self {
        let mut anonymizer = Self::default();
        records.for_each(|mut record| anonymizer.record(&mut record));
        anonymizer.guids.values_mut().zip(FIRST_GUID + 1..).for_each(|(new, next)| *new = next);
        anonymizer
    }

    pub(super) fn record(&mut self, record: &mut Record) {
        match record {
            Record::Node(node) => self.node(node),
            Record::Fault { detail, .. } | Record::Gap { detail, .. } => self.message(detail),
            Record::Manager { info: Attribute(info), .. } => info.set_guid(self.guid(info.guid())),
            Record::SaCable(ends) => {
                for end in ends {
                    self.message(&mut end.guid);
                    end.description = self.names.description(&end.description, end.switch);
                }
            }
            Record::Adaptive { .. } | Record::Levels { .. } | Record::Lanes { .. } => {}
            Record::Table { .. } | Record::End { .. } => {}
        }
    }

    fn node(&mut self, node: &mut Node) {
        let info = &mut node.info.0;
        info.set_node_guid(self.guid(info.node_guid()));
        info.set_port_guid(self.guid(info.port_guid()));
        info.set_system_image_guid(self.guid(info.system_image_guid()));
        if let Some(Attribute(description)) = &mut node.description {
            let text = self.names.description(&description.text(), info.is_switch());
            *description = NodeDescription::from_bytes(&padded::<64>(&text)).unwrap_or_default();
        }
        if let Some(phy) = &mut node.phy {
            phy.general.iter_mut().for_each(keep_known_fields);
            if let Some(product) = &mut phy.product {
                keep_known_fields(product);
                product.0.set_serial(self.serial(product.0.serial_text()));
            }
        }
        for port in &mut node.ports {
            port.guid.iter_mut().for_each(|guid| self.message(guid));
            if let Some(Attribute(info)) = &mut port.info {
                info.set_gid_prefix(self.prefix(info.gid_prefix()));
            }
            if let Some(module) = port.phy.as_mut().and_then(|phy| phy.module.as_mut()) {
                keep_known_fields(module);
                module.0.set_serial(self.serial(module.0.serial_text()));
            }
        }
    }

    /// A GUID of 0 is a fault, and stays.
    fn guid(&mut self, guid: Guid) -> Guid {
        if guid.0 == 0 { guid } else { Guid(*self.guids.entry(guid.0).or_insert(FIRST_GUID)) }
    }

    fn prefix(&mut self, prefix: u64) -> u64 {
        let next = (0xfec0 << 48) + self.prefixes.len() as u64;
        if USUAL_PREFIXES.contains(&prefix) {
            prefix
        } else {
            *self.prefixes.entry(prefix).or_insert(next)
        }
    }

    fn serial<const N: usize>(&mut self, serial: Option<String>) -> [u8; N] {
        let next = self.serials.len() + 1;
        let number = serial.map(|serial| *self.serials.entry(serial).or_insert(next));
        padded(&number.map(|number| format!("SERIAL{number:06}")).unwrap_or_default())
    }

    /// Replaces the GUIDs in a text, and what it has in quotes.
    pub(super) fn message(&mut self, text: &mut String) {
        if let Some((start, end)) =
            text.find('"').zip(text.rfind('"')).filter(|(start, end)| start < end)
        {
            text.replace_range(start + 1..end, "...");
        }
        let words = text.split_inclusive(|next: char| !next.is_ascii_alphanumeric()).map(|part| {
            let word = part.trim_end_matches(|next: char| !next.is_ascii_alphanumeric());
            let digits = Some(word.trim_start_matches("0x")).filter(|own| own.len() >= GUID_DIGITS);
            match digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()) {
                Some(guid) => format!("{}{}", self.guid(Guid(guid)), &part[word.len()..]),
                None => part.to_owned(),
            }
        });
        *text = words.collect();
    }
}

/// Clears the undeclared bits of a register, which may hold data such as a module's date code.
fn keep_known_fields<L: Layout>(attribute: &mut Attribute<L>) {
    let (old, mut new) = (attribute.0.as_bytes(), vec![0; L::LEN]);
    for bit in L::FIELDS.iter().flat_map(|field| field.offset()..field.offset() + field.width()) {
        new[bit / 8] |= old[bit / 8] & (0x80 >> (bit % 8));
    }
    attribute.0 = L::from_bytes(&new).unwrap_or_default();
}
