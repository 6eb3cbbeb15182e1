//! `--capture`: MADs in a pcap file of ERF records, which Wireshark knows from ibdump.

use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use ib_mad::{Address, LocalPort};
use pcap_file::pcap::{PcapHeader, PcapPacket, PcapWriter};
use pcap_file::{DataLink, PcapError};

use super::frame::{self, Direction};
use crate::output::{Output, lock};

const ERF_INFINIBAND: u8 = 21;
const ERF_VARYING_LENGTH: u8 = 0x04;
const ERF_HEADER_LEN: usize = 16;

/// A capture file, shared by its clones. Each packet is written at once, so that the capture is
/// complete even if the program hangs and is killed.
#[derive(Clone)]
pub(crate) struct Capture {
    output: Output,
    show_keys: bool,
    /// The writer, or the error that ended it.
    file: Arc<Mutex<Result<PcapWriter<File>, PcapError>>>,
}

impl Capture {
    pub(crate) fn create(output: &Output, show_keys: bool) -> Result<Self> {
        let file = output.create(show_keys)?;
        let header = PcapHeader { datalink: DataLink::ERF, ..PcapHeader::default() };
        let writer = PcapWriter::with_header(file, header).with_context(|| output.failure())?;
        Ok(Self { output: output.clone(), show_keys, file: Arc::new(Mutex::new(Ok(writer))) })
    }

    pub(crate) fn sent(&self, local: &LocalPort, to: &Address, mad: &[u8]) {
        self.record(Direction::Out, local, to, mad);
    }

    pub(crate) fn received(&self, local: &LocalPort, from: &Address, mad: &[u8]) {
        self.record(Direction::In, local, from, mad);
    }

    fn record(&self, direction: Direction, local: &LocalPort, remote: &Address, mad: &[u8]) {
        let mut mad = mad.to_vec();
        if !self.show_keys {
            ib_mad::header::blank_keys(&mut mad);
        }
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut file = lock(&self.file);
        let Ok(writer) = &mut *file else { return };
        let written = frame::segments(&mad).try_for_each(|segment| {
            let record = erf(time, &frame::packet(direction, local, remote, &segment));
            writer.write_packet(&PcapPacket::new(time, record.len() as u32, &record)).map(drop)
        });
        if let Err(error) = written {
            *file = Err(error);
        }
    }

    /// Tells whether all was written.
    pub(crate) fn finish(self) -> Result<()> {
        match &*lock(&self.file) {
            Ok(_) => Ok(()),
            Err(PcapError::IoError(error)) => anyhow::bail!("{}: {error}", self.output.failure()),
            Err(error) => anyhow::bail!("{}: {error}", self.output.failure()),
        }
    }
}

fn erf(time: Duration, packet: &[u8]) -> Vec<u8> {
    let fraction = (u64::from(time.subsec_nanos()) << 32) / 1_000_000_000;
    let fixed_point = time.as_secs() << 32 | fraction;
    let (wire_len, record_len) = (packet.len() as u16, (ERF_HEADER_LEN + packet.len()) as u16);
    let header = [&fixed_point.to_le_bytes()[..], &[ERF_INFINIBAND, ERF_VARYING_LENGTH]];
    let lengths = [record_len, 0, wire_len].map(u16::to_be_bytes);
    [&header.concat(), lengths.as_flattened(), packet].concat()
}
