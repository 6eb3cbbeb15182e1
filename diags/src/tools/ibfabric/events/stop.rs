//! Stops the client on a signal, or when nobody reads the output. `events` then returns as usual,
//! which ends its subscription.

use std::os::fd::AsFd;
use std::{io, thread};

use anyhow::Result;
use ib_mad::Control;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::signal::{SigSet, Signal};

/// Call it before any other thread starts. A second signal ends the program at once.
pub(super) fn on_signal_or_closed_output(control: &Control) -> Result<()> {
    let mut signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    // nohup has SIGHUP ignored, but a signal that is blocked and waited for arrives even so.
    if io::IsTerminal::is_terminal(&io::stdout()) {
        signals.add(Signal::SIGHUP);
    }
    signals.thread_block()?;

    let on_signal = control.clone();
    thread::Builder::new().spawn(move || {
        if signals.wait().is_ok() {
            on_signal.stop();
        }
        // This thread stays, to take the second signal with its default action.
        let _ = signals.thread_unblock();
        loop {
            thread::park();
        }
    })?;

    // A quiet fabric may give nothing to write for days. With no event asked for, this wakes only
    // for an error or a hangup. ibsim's library takes over `poll`, but not `ppoll`.
    let on_close = control.clone();
    thread::Builder::new().spawn(move || {
        let stdout = io::stdout();
        if ppoll(&mut [PollFd::new(stdout.as_fd(), PollFlags::empty())], None, None).is_ok() {
            on_close.stop();
        }
    })?;
    Ok(())
}
