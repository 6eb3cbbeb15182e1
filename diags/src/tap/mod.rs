//! Observes the MADs that are sent and received, for `-d`, `-e`, `--capture` and progress.

mod capture;
mod frame;
mod progress;

use std::time::{Duration, Instant};

use ib_mad::engine::{Packet, Transmit};
use ib_mad::header::MadHeader;
use ib_mad::serve::{Response, Service};
use ib_mad::{Error, Layout, LocalPort, SendError, Status, Transport};

pub(crate) use self::capture::Capture;
pub(crate) use self::progress::Progress;
use crate::cli::Options;
use crate::output::Stderr;

/// A transport that passes everything on unchanged.
pub(crate) struct Tap {
    inner: Box<dyn Transport>,
    trace: bool,
    show_errors: bool,
    err: Stderr,
    progress: Progress,
    capture: Option<(Capture, LocalPort)>,
}

impl Tap {
    pub(crate) fn new(
        inner: Box<dyn Transport>,
        options: &Options,
        err: Stderr,
        progress: Progress,
        capture: Option<Capture>,
    ) -> Self {
        let capture = capture.map(|capture| (capture, inner.local().unwrap_or_default()));
        Self {
            inner,
            trace: options.debug > 0,
            show_errors: options.show_errors,
            err,
            progress,
            capture,
        }
    }

    fn report(&self, packet: &Packet) {
        match packet {
            Packet::Expired(header) => self.err.say(format_args!("timed out: {}", summary(header))),
            Packet::Mad { from, mad } => match MadHeader::from_bytes(mad) {
                Ok(header) if header.full_status() == Status::OK && !self.trace => {}
                Ok(header) => self.err.say(format_args!(
                    "received from LID {}: {}, status {}, {} bytes",
                    from.lid,
                    summary(&header),
                    header.full_status(),
                    mad.len()
                )),
                Err(short) => self.err.say(format_args!("received from LID {}: {short}", from.lid)),
            },
            _ => {}
        }
    }
}

fn summary(header: &MadHeader) -> String {
    format!(
        "{} {} of attribute {:#06x}, modifier {:#x}, TID {:#x}",
        header.class(),
        header.method(),
        header.attribute_id(),
        header.attribute_modifier(),
        header.transaction_id() as u32
    )
}

impl Transport for Tap {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        if self.trace {
            let (to, header) = (transmit.destination, summary(&transmit.header()));
            self.err.say(format_args!("sending to {to}: {header}"));
        }
        match self.inner.send(transmit) {
            Ok(()) => self.progress.sent(),
            Err(error @ SendError::Refused { .. }) if self.show_errors => {
                self.err.say(format_args!("not sent: {}: {error}", summary(&transmit.header())));
                return Err(error);
            }
            Err(error) => return Err(error),
        }
        if let Some((capture, local)) = &self.capture {
            capture.sent(local, &transmit.address, &transmit.mad);
        }
        Ok(())
    }

    fn recv(&mut self, timeout: Duration) -> Result<Option<Packet>, Error> {
        let packet = self.inner.recv(self.progress.shorten(timeout))?;
        self.progress.update(packet.as_ref(), || self.inner.now());
        if let Some(packet) = packet.as_ref().filter(|_| self.show_errors) {
            self.report(packet);
        }
        if let (Some((capture, local)), Some(Packet::Mad { from, mad })) = (&self.capture, &packet)
        {
            capture.received(local, from, mad);
        }
        Ok(packet)
    }

    fn listen(&mut self, services: &[Service]) -> Result<(), Error> {
        self.inner.listen(services)
    }

    fn respond(&mut self, response: &Response) -> Result<(), SendError> {
        if self.trace {
            let (to, header) = (response.to().lid, summary(&response.header()));
            self.err.say(format_args!("answering LID {to}: {header}"));
        }
        self.inner.respond(response)?;
        if let Some((capture, local)) = &self.capture {
            capture.sent(local, response.to(), response.mad());
        }
        Ok(())
    }

    fn local(&self) -> Result<LocalPort, Error> {
        self.inner.local()
    }

    fn now(&self) -> Instant {
        self.inner.now()
    }
}
