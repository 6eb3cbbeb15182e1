//! Hooks, by which a test answers or drops requests in place of ibsim.

use std::io::{Read, Write};
use std::ops::Deref;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::thread;

use crate::Shell;

const MAD: usize = 256;

/// What a hook does with a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The request goes on to ibsim.
    Pass,
    /// The request is lost, and so are all its retries.
    Drop,
    /// The hook has changed the MAD into the response.
    Answer,
}

/// A shell whose programs pass each request to a hook. See
/// [`Fabric::hooked`](crate::Fabric::hooked).
#[derive(Debug)]
pub struct Hooked {
    shell: Shell,
    socket: PathBuf,
}

impl Hooked {
    pub(crate) fn start(
        shell: &Shell,
        mut hook: impl FnMut(u16, &mut [u8; MAD]) -> Verdict + Send + 'static,
    ) -> Self {
        let socket = shell.path(&format!("{}.hook", shell.stem()));
        let listener = UnixListener::bind(&socket).expect("making the hook's socket");
        thread::spawn(move || {
            // Programs connect only when they have a request. A connection without any request
            // comes from `drop`, and ends this thread.
            while listener.accept().is_ok_and(|(program, _)| serve(program, &mut hook) > 0) {}
        });
        Self { shell: shell.env("WIRE_HOOK", socket.display()), socket }
    }
}

/// Serves one program to its end, and returns the number of its requests.
fn serve(mut program: UnixStream, hook: &mut impl FnMut(u16, &mut [u8; MAD]) -> Verdict) -> usize {
    let (mut message, mut count) = ([0; 2 + MAD], 0);
    while program.read_exact(&mut message).is_ok() {
        let [high, low, mut mad @ ..] = message;
        let letter = match hook(u16::from_be_bytes([high, low]), &mut mad) {
            Verdict::Pass => b"P",
            Verdict::Drop => b"D",
            Verdict::Answer => b"A",
        };
        let _ = program.write_all(&[&letter[..], &mad].concat());
        count += 1;
    }
    count
}

impl Deref for Hooked {
    type Target = Shell;

    fn deref(&self) -> &Shell {
        &self.shell
    }
}

impl Drop for Hooked {
    fn drop(&mut self) {
        let _ = UnixStream::connect(&self.socket);
    }
}
