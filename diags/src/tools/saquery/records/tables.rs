//! The records that hold one block of a table.

use ib_mad::sa::{
    GuidInfoRecord, LinearForwardingTableRecord, MulticastForwardingTableRecord, PKeyTableRecord,
    SlToVlMappingTableRecord, VlArbitrationTableRecord,
};
use ib_mad::smp::LinearForwardingTable;
use ib_mad::{Layout, Lid};
use serde_json::{Value, json};

use crate::output::{json, values};
use crate::tools::saquery::lines::Lines;
use crate::tools::saquery::show::{Record, View};

fn start(title: &str, lid: Lid, out: &mut Lines) {
    out.column(27);
    out.title(title);
    out.line("LID", lid);
}

/// The record, with its table as a list of entries.
fn with_table(record: &impl Layout, entries: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let mut value = json::layout(record, false);
    value["table"] = entries.into_iter().collect();
    value
}

impl Record for SlToVlMappingTableRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        start("SL2VLTableRecord dump", self.lid(), out);
        out.line("InPort", self.in_port());
        out.line("OutPort", self.out_port());
        out.cells("SL", 0..16);
        out.cells("VL", self.table().vls());
    }

    fn json(&self, _: &View) -> Value {
        with_table(self, self.table().vls())
    }
}

impl Record for VlArbitrationTableRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        start("VLArbTableRecord dump", self.lid(), out);
        out.line("Port", self.port_num());
        out.line("Block", self.block_num());
        for row in self.table().entries().chunks(16) {
            out.cells("VL    ", row.iter().map(|entry| entry.0));
            out.cells("Weight", row.iter().map(|entry| entry.1));
        }
    }

    fn json(&self, _: &View) -> Value {
        with_table(self, self.table().entries().map(values::arbitration))
    }
}

impl Record for PKeyTableRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        start("PKeyTableRecord dump", self.lid(), out);
        out.line("Port", self.port_num());
        out.line("Block", self.block());
        out.indented("PKey Table:");
        for row in self.table().p_keys().chunks(8) {
            let keys: Vec<_> = row.iter().map(|key| format!("{key:#06x}")).collect();
            out.indented(keys.join(" "));
        }
        out.plain("");
    }

    fn json(&self, _: &View) -> Value {
        let mut value = with_table(self, self.table().p_keys());
        value["block_num"] = self.block().into();
        value
    }
}

impl Record for GuidInfoRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        start("GUIDInfo Record dump", self.lid(), out);
        out.line("Block", self.block_num());
        for (index, guid) in self.table().guids().iter().enumerate() {
            out.line(&format!("GUID {index}"), guid);
        }
    }

    fn json(&self, _: &View) -> Value {
        with_table(self, self.table().guids().map(values::guid))
    }
}

impl Record for LinearForwardingTableRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        start("LFT Record dump", self.lid(), out);
        out.line("Block", self.block_num());
        out.indented("LFT:");
        out.indented("LID\tPort Number");
        for (lid, port) in (self.first_lid()..).zip(self.table().ports()) {
            out.indented(format_args!("{lid}\t{port}"));
        }
        out.plain("");
    }

    fn json(&self, _: &View) -> Value {
        let exit = |port| Some(port).filter(|&port| port != LinearForwardingTable::NO_PORT);
        let mut value = with_table(self, self.table().ports().map(exit));
        value["first_lid"] = json!(self.first_lid());
        value
    }
}

impl Record for MulticastForwardingTableRecord {
    fn text(&self, _: &View, out: &mut Lines) {
        start("MFT Record dump", self.lid(), out);
        out.line("Position", self.position());
        out.line("Block", self.block_num());
        out.indented("MFT:");
        out.indented("MLID\tPort Mask");
        for (lid, mask) in (self.first_lid().0..=u16::MAX).zip(self.table().port_masks()) {
            out.indented(format_args!("{lid:#06x}\t{mask:#06x}"));
        }
        out.plain("");
    }

    fn json(&self, _: &View) -> Value {
        let mut value = with_table(self, self.table().port_masks());
        value["first_lid"] = json!(self.first_lid().0);
        value
    }
}
