//! `-R`, `-W` and `-w`: words of the device's configuration space.

use std::fmt::Write;

use anyhow::{Result, anyhow, bail, ensure};
use ib_mad::vendor::GeneralInfo;
use ib_mad::{Address, Client, Method, Request};
use serde_json::{Value, json};

use crate::cli;
use crate::output::Answer;

/// How many records fit one MAD.
pub(super) const MAX_RECORDS: usize = 18;

const INFINISCALE_3: u16 = 0xb924;

ib_mad::attribute! {
    /// One word. The mask selects its bits.
    pub(super) struct Record[12] {
        address, set_address: u32 = 0, 32, "Address", Hex;
        data, set_data: u32 = 32, 32, "Data", Hex;
        mask, set_mask: u32 = 64, 32, "Mask", Hex;
    }
}

ib_mad::attribute! {
    /// As many words as the modifier says.
    struct ConfigSpaceAccess[216] = 0x0a, 0x0050, data_offset = 32 {
        records, set_records: [Record; MAX_RECORDS] = 0, 1728, "Record", Nested(Record::FIELDS);
    }
}

impl Record {
    fn new(address: u32, data: u32, mask: u32) -> Self {
        let mut record = Self::default();
        record.set_address(address);
        record.set_data(data);
        record.set_mask(mask);
        record
    }

    fn value(&self) -> u32 {
        self.data() & self.mask()
    }
}

fn words(text: &str) -> Result<Vec<u32>> {
    text.split(',').map(|word| cli::hex(word).map(u32::from_be_bytes)).collect()
}

pub(super) fn parse_read(text: &str) -> Result<Record> {
    match words(text)?[..] {
        [address] => Ok(Record::new(address, 0, u32::MAX)),
        [address, mask] => Ok(Record::new(address, 0, mask)),
        _ => bail!("only a mask can follow the address"),
    }
}

pub(super) fn parse_write(text: &str) -> Result<Record> {
    match words(text)?[..] {
        [address, data] => Ok(Record::new(address, data, u32::MAX)),
        [_, _, 0] => bail!("a mask of 0 selects nothing to write"),
        [address, data, mask] => Ok(Record::new(address, data, mask)),
        _ => bail!("a value, and perhaps a mask, must follow the address"),
    }
}

/// Sends records, and returns those of the reply.
fn exchange(
    client: &mut Client,
    method: Method,
    to: Address,
    records: &[Record],
) -> Result<Vec<Record>, ib_mad::Error> {
    /// The mode in which each record has its own address and mask.
    const SCATTERED: u32 = 2 << 22;

    let mut access = ConfigSpaceAccess::default();
    access.set_records(std::array::from_fn(|at| records.get(at).copied().unwrap_or_default()));
    let modifier = SCATTERED | (records.len() as u32) << 16;
    let reply = client.request(Request::get_with(to, modifier, &access).with_method(method))?;
    let answered = reply.try_attribute::<ConfigSpaceAccess>()?.records();
    Ok(answered.into_iter().take(records.len()).collect())
}

fn show(records: &[Record], key: &str, answer: &mut Answer) -> Result<()> {
    for record in records {
        let (address, value) = (record.address(), record.value());
        writeln!(answer.text, "Config space record at {address:#x}: {value:#x}")?;
    }
    let json = |record: &Record| json!({ "address": record.address(), "mask": record.mask(), "value": record.value() });
    answer.json[key] = records.iter().map(json).collect();
    Ok(())
}

pub(super) fn read(
    client: &mut Client,
    to: Address,
    records: &[Record],
    answer: &mut Answer,
) -> Result<()> {
    match records {
        [] => Ok(()),
        _ => show(&exchange(client, Method::GET, to, records)?, "read", answer),
    }
}

/// Writes the words. Reading or rewriting a word may have side effects, so the Set is sent once and
/// checked only by its reply.
pub(super) fn write(
    client: &mut Client,
    to: Address,
    records: &[Record],
    answer: &mut Answer,
) -> Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let answered =
        exchange(client, Method::SET, to, records).map_err(|error| match error.is_timeout() {
            true => anyhow!("{error}; the write may have been made, and was not repeated"),
            false => error.into(),
        })?;
    show(&answered, "written", answer)?;
    for (wanted, found) in records.iter().zip(answered) {
        let (address, value) = (found.address(), found.data() & wanted.mask());
        ensure!(
            (address, value) == (wanted.address(), wanted.value()),
            "the write of {:#x} at {:#x} did not hold: the reply has {value:#x} at {address:#x}",
            wanted.value(),
            wanted.address()
        );
    }
    Ok(())
}

/// Shows the PortXmitWait counters that are not zero.
pub(super) fn xmit_wait(
    client: &mut Client,
    to: Address,
    info: &GeneralInfo,
    answer: &mut Answer,
) -> Result<()> {
    let device = info.device_id();
    ensure!(
        device == INFINISCALE_3,
        "-w is for InfiniScale III, and this is device {device:#x}; perfquery shows PortXmitWait"
    );
    // The ports that C names for the 24 counters.
    let ports = (4..=19).chain(21..=24).chain(1..=4);
    let records = Vec::from_iter((1..=24).map(|at| Record::new(0x10_013c + (at << 12), 0, 0)));
    let mut counters = Vec::new();
    for part in records.chunks(16) {
        counters.extend(exchange(client, Method::GET, to, part)?);
    }
    let mut listed = Vec::<Value>::new();
    for ((port, asked), counter) in ports.zip(records).zip(counters) {
        let value = counter.data();
        if value != 0 {
            writeln!(answer.text, "Port {port}: PortXmitWait {value:#x}")?;
        }
        let saturated = value == u32::MAX;
        listed.push(
            json!({ "port": port, "address": asked.address(), "value": value, "saturated": saturated }),
        );
    }
    answer.json["port_xmit_wait"] = listed.into();
    Ok(())
}
