//! From the values on the command line to an attribute.

use anyhow::{Context, Result, ensure};
use ib_mad::congestion::{
    CaCongestionEntry, CaCongestionSetting, CongestionControlEntry, CongestionControlTable,
    CongestionKeyInfo, SwitchCongestionSetting, SwitchPortCongestionElement,
};

use super::Change;
use crate::cli::{self, Operation};

type Parser = fn(&mut Values<'_>) -> Result<Change>;

#[rustfmt::skip]
pub(super) const OPERATIONS: &[Operation<Parser>] = &[
    Operation::new("CongestionKeyInfo", "CK", "NEW_KEY PROTECT LEASE_PERIOD VIOLATIONS", key),
    Operation::new("SwitchCongestionSetting", "SS", "CONTROL_MAP VICTIM_MASK CREDIT_MASK THRESHOLD PACKET_SIZE CS_THRESHOLD CS_DELAY MARKING_RATE", switch),
    Operation::new("SwitchPortCongestionSetting", "SP", "PORT VALID CONTROL_TYPE THRESHOLD PACKET_SIZE MARKING_RATE", port),
    Operation::new("CACongestionSetting", "CS", "PORT_CONTROL CONTROL_MAP TIMER INCREASE TRIGGER_THRESHOLD MINIMUM", adapter),
    Operation::new("CongestionControlTable", "CT", "LIMIT BLOCK DELAY...", table),
];

pub(super) fn change(operation: &Operation<Parser>, texts: &[String]) -> Result<Change> {
    let Operation { name, arguments, work, .. } = operation;
    let names: Vec<&str> = arguments.split(' ').collect();
    let fits = match arguments.ends_with("...") {
        true => texts.len() + 1 >= names.len(),
        false => texts.len() == names.len(),
    };
    ensure!(fits, "{name} takes {arguments} after the address, but got {} values", texts.len());
    work(&mut Values { names, texts, taken: 0 })
}

/// The values of one operation, with their names for errors.
pub(super) struct Values<'a> {
    names: Vec<&'static str>,
    texts: &'a [String],
    taken: usize,
}

impl Values<'_> {
    fn left(&self) -> usize {
        self.texts.len() - self.taken
    }

    fn next<T>(&mut self, parse: impl FnOnce(&str) -> Result<T>) -> Result<T> {
        let name = self.names.get(self.taken).or(self.names.last()).unwrap_or(&"value");
        let text = self.texts.get(self.taken).with_context(|| format!("{name} is missing"))?;
        self.taken += 1;
        parse(text).with_context(|| format!("bad {}", name.trim_end_matches('.')))
    }

    fn number<T: TryFrom<u64>>(&mut self) -> Result<T> {
        self.next(cli::number)
    }

    fn flag(&mut self) -> Result<bool> {
        Ok(self.next(|text| cli::number_in(text, 0..=1u8))? == 1)
    }

    fn threshold(&mut self) -> Result<u8> {
        self.next(|text| cli::number_in(text, 0..=15))
    }

    fn delay(&mut self) -> Result<CongestionControlEntry> {
        self.next(|text| {
            let parts = text.split_once(':');
            let (shift, multiplier) =
                parts.with_context(|| format!("{text:?} is not SHIFT:MULTIPLIER"))?;
            let mut delay = CongestionControlEntry::default();
            delay.set_shift(cli::number_in(shift, 0..=3)?);
            delay.set_multiplier(cli::number_in(multiplier, 0..=0x3fff)?);
            Ok(delay)
        })
    }
}

fn key(values: &mut Values<'_>) -> Result<Change> {
    let mut info = CongestionKeyInfo::default();
    info.set_cc_key(values.next(|text| cli::key(text, "new CC_Key"))?);
    info.set_protect_bit(values.flag()?);
    info.set_lease_period(values.number()?);
    info.set_violations(values.number()?);
    Ok(Change::Key(info))
}

fn switch(values: &mut Values<'_>) -> Result<Change> {
    let mut setting = SwitchCongestionSetting::default();
    setting.set_control_map(values.number()?);
    setting.set_victim_mask(values.next(cli::hex)?);
    setting.set_credit_mask(values.next(cli::hex)?);
    setting.set_threshold(values.threshold()?);
    setting.set_packet_size(values.number()?);
    setting.set_cs_threshold(values.threshold()?);
    setting.set_cs_return_delay(u16::from_be_bytes(values.delay()?.into()));
    setting.set_marking_rate(values.number()?);
    ensure!(setting.control_map() & 0x1f != 0, "CONTROL_MAP selects nothing to change");
    Ok(Change::Switch(setting))
}

fn port(values: &mut Values<'_>) -> Result<Change> {
    let (port, mut element) = (values.number()?, SwitchPortCongestionElement::default());
    element.set_valid(values.flag()?);
    element.set_control_type(values.flag()?);
    element.set_threshold(values.threshold()?);
    element.set_packet_size(values.number()?);
    element.set_marking_rate(values.number()?);
    Ok(Change::Port(port, element))
}

fn adapter(values: &mut Values<'_>) -> Result<Change> {
    let (mut setting, mut entry) = (CaCongestionSetting::default(), CaCongestionEntry::default());
    setting.set_port_control(values.number()?);
    setting.set_control_map(values.number()?);
    entry.set_ccti_timer(values.number()?);
    entry.set_ccti_increase(values.number()?);
    entry.set_trigger_threshold(values.number()?);
    entry.set_ccti_min(values.number()?);
    let chosen = setting.control_map();
    setting.set_entries(std::array::from_fn(|sl| match chosen >> sl & 1 {
        0 => CaCongestionEntry::default(),
        _ => entry,
    }));
    Ok(Change::Adapter(setting))
}

fn table(values: &mut Values<'_>) -> Result<Change> {
    const ENTRIES: usize = CongestionControlTable::ENTRIES;

    let limit: u16 = values.number()?;
    let block =
        values.next(|text| cli::number_in(text, 0..=u32::from(u16::MAX) / ENTRIES as u32))?;
    let (count, first) = (values.left(), block as usize * ENTRIES);
    ensure!(count <= ENTRIES, "a block has {ENTRIES} delays, but {count} were given");
    ensure!(
        limit == 0 || usize::from(limit) + 1 == first + count,
        "LIMIT {limit} is not the index of the last delay: block {block} starts at {first}, and \
         {count} were given"
    );
    let mut table = CongestionControlTable::default();
    let mut entries = table.entries();
    for entry in &mut entries[..count] {
        *entry = values.delay()?;
    }
    table.set_ccti_limit(limit);
    table.set_entries(entries);
    Ok(Change::Table { block, table, count })
}
