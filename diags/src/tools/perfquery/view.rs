//! What was read, as text and as JSON.

use std::fmt::Write as _;

use ib_mad::field::{DumpStyle, Field};
use ib_mad::pma::{ALL_PORTS, Capabilities, Counter, PortCounters, PortCountersExtended, Reading};
use ib_mad::{Layout, Lid};
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

use super::groups::Group;
use crate::output::json::{self, CountersJson};

/// The attribute of one port, or the sum of several.
pub(super) struct Block {
    pub(super) group: &'static Group,
    pub(super) capabilities: Capabilities,
    pub(super) port: u8,
    /// The ports that were added up here, rather than by the agent.
    pub(super) sum_of: Option<Vec<u8>>,
    pub(super) bytes: Vec<u8>,
}

impl Block {
    pub(super) fn text(&self, lid: Lid) -> String {
        let (mask, mask2) = (self.capabilities.mask(), self.capabilities.mask2());
        let mut text = format!("# {}: Lid {lid} port {}", self.group.title, self.port);
        let mut bytes = self.bytes.clone();
        if self.group.is::<PortCounters>() {
            let _ = write!(text, " (CapMask: 0x{mask:02X})");
            if !Counter::PortXmitWait.is_supported(self.capabilities) {
                const { PortCounters::field("port_xmit_wait").unwrap() }.set_number(&mut bytes, 0);
            }
        } else if self.group.is::<PortCountersExtended>() {
            let _ = write!(text, " (CapMask: 0x{mask:02X} CapMask2: 0x{mask2:07X})");
        }
        text.push('\n');
        for field in self.group.fields.iter().filter(|field| self.shows(field)) {
            field.write_line(&bytes, DumpStyle::default(), &mut text);
        }
        text
    }

    /// The reset mask of the counts that the text shows, but that are `null` in JSON, because the
    /// agent does not claim to have them.
    pub(super) fn unclaimed_counts(&self) -> u64 {
        let is_unclaimed = |field: &Field| {
            self.shows(field)
                && !self.group.supports(field, self.capabilities)
                && field.number(&self.bytes) > 0
        };
        let counters = (self.group.counters)().into_iter();
        counters.filter(|(_, field)| is_unclaimed(field)).fold(0, |mask, (bit, _)| mask | 1 << bit)
    }

    /// The text leaves out the parts of PortCountersExtended that the agent lacks.
    fn shows(&self, field: &Field) -> bool {
        let needs = match Counter::from_name(field.name()) {
            _ if !self.group.is::<PortCountersExtended>() => return true,
            Some(counter) if counter.is_traffic() => {
                return counter.is_supported(self.capabilities);
            }
            None if field.name() != "counter_select2" => return true,
            _ => Capabilities::EXTENDED_ERRORS,
        };
        self.capabilities.contains(needs)
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("port", &Some(self.port).filter(|&port| port != ALL_PORTS))?;
        map.serialize_entry("sum_of", &self.sum_of)?;
        map.serialize_entry("attribute", self.group.name)?;
        let counters = (self.group.counters)();
        if counters.is_empty() {
            let control = ib_mad::pma::PortSamplesControl::from_bytes(&self.bytes);
            map.serialize_entry(
                "fields",
                &control.ok().map(|control| json::layout(&control, false)),
            )?;
        }
        let reading = |field: &Field| {
            let supported = self.group.supports(field, self.capabilities);
            supported.then(|| Reading::of(field, &self.bytes))
        };
        let readings = counters.iter().map(|(_, field)| (field.name(), reading(field)));
        map.serialize_entry("counters", &CountersJson(readings.collect()))?;
        map.end()
    }
}
