//! The status line of a long sweep.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use ib_mad::engine::Packet;

use crate::output::{Stderr, lock};

const QUIET_FOR: Duration = Duration::from_secs(1);
const REDRAW_EVERY: Duration = Duration::from_millis(200);

/// A handle that its clones share. It does nothing unless standard error is a terminal.
#[derive(Clone)]
pub(crate) struct Progress {
    err: Stderr,
    sweep: Arc<Mutex<Option<Sweep>>>,
}

struct Sweep {
    doing: &'static str,
    start: Instant,
    next_draw: Instant,
    sent: u64,
    answered: u64,
    timed_out: u64,
}

impl Progress {
    pub(crate) fn new(err: Stderr) -> Self {
        Self { err, sweep: Arc::default() }
    }

    pub(crate) fn start(&self, doing: &'static str, start: Instant) {
        let next_draw = start + QUIET_FOR;
        let sweep = Sweep { doing, start, next_draw, sent: 0, answered: 0, timed_out: 0 };
        *lock(&self.sweep) = self.err.is_terminal().then_some(sweep);
    }

    pub(crate) fn stop(&self) {
        if lock(&self.sweep).take().is_some() {
            self.err.write("");
        }
    }

    pub(super) fn sent(&self) {
        if let Some(sweep) = &mut *lock(&self.sweep) {
            sweep.sent += 1;
        }
    }

    /// Limits a wait so that the status line is redrawn in time.
    pub(super) fn shorten(&self, wait: Duration) -> Duration {
        lock(&self.sweep).as_ref().map_or(wait, |_| wait.min(REDRAW_EVERY))
    }

    pub(super) fn update(&self, packet: Option<&Packet>, now: impl FnOnce() -> Instant) {
        let Some(sweep) = &mut *lock(&self.sweep) else {
            return;
        };
        match packet {
            Some(Packet::Expired(_)) => sweep.timed_out += 1,
            Some(_) => sweep.answered += 1,
            None => {}
        }
        let now = now();
        if now >= sweep.next_draw {
            sweep.next_draw = now + REDRAW_EVERY;
            let Sweep { doing, start, sent, answered, timed_out, .. } = *sweep;
            let (seconds, awaited) =
                ((now - start).as_secs(), sent.saturating_sub(answered + timed_out));
            self.err.status(format_args!(
                "{doing}, {seconds} s: {answered} answers, {awaited} awaited, {timed_out} lost"
            ));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::Buffer;

    fn shown(is_terminal: bool, after: Duration) -> String {
        let (screen, start) = (Buffer::default(), Instant::now());
        let progress = Progress::new(Stderr::new(screen.clone(), is_terminal).named("tool"));
        progress.start("discovering", start);
        progress.sent();
        progress.update(None, || start + after);
        progress.stop();
        screen.text()
    }

    #[test]
    fn only_a_long_sweep_on_a_terminal_shows_and_then_clears_a_line() {
        let line = "tool: discovering, 2 s: 0 answers, 1 awaited, 0 lost\r\x1b[K";
        assert_eq!(shown(true, Duration::from_secs(2)), line);
        assert_eq!(shown(true, Duration::from_millis(900)), "");
        assert_eq!(shown(false, Duration::from_secs(2)), "");
    }
}
