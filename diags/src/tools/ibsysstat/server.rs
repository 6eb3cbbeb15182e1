//! `ibsysstat -S`.

use anyhow::{Context as _, Result, bail};
use clap::ValueEnum;
use ib_mad::serve::{Listener, Service};
use ib_mad::{Method, SendError, Status};

use super::{CLASS, Question};
use crate::context::Context;
use crate::system;

/// The longest text that the C client has room for, after the headers and before a zero byte.
const MAX_TEXT: usize = 65_536 - 64 - 40 - 1;

pub(super) fn serve(cx: &mut Context, oui: u32) -> Result<u8> {
    let processors = system::read_proc("cpuinfo").map(|cpuinfo| processors(&cpuinfo));
    if let Err(error) = &processors {
        cx.note(format_args!("{error:#}; questions about processors will be refused"));
    }
    let client = cx.new_client()?;
    let mut listener = Listener::new(client, &[Service::new(CLASS, [Method::GET]).with_oui(oui)])
        .context("cannot serve, which only one program on a port can do")?;

    while let Some(request) = listener.recv(None)? {
        let id = request.header().attribute_id();
        let tell = |text: &str| request.reply_with_data(&[text.as_bytes(), &[0]].concat());
        let response = match Question::value_variants().iter().find(|&&known| known as u16 == id) {
            Some(Question::Ping) => tell(""),
            Some(Question::Host) => tell(&system::host_name()),
            Some(Question::Cpu) => match &processors {
                Ok(processors) => tell(processors),
                Err(_) => request.refuse(Status::UNSUPPORTED_ATTRIBUTE),
            },
            None => request.refuse(Status::UNSUPPORTED_ATTRIBUTE),
        };
        let lid = request.from().lid;
        match listener.respond(&response) {
            Ok(()) => cx.verbose(format_args!("answered LID {lid}")),
            Err(SendError::Fatal(error)) => return Err(error.into()),
            Err(refused) => cx.verbose(format_args!("cannot answer LID {lid}: {refused}")),
        }
    }
    bail!("the port stopped delivering MADs")
}

/// A line for each processor of `/proc/cpuinfo`, as long as there is room.
fn processors(cpuinfo: &str) -> String {
    // As in C, a value keeps the space after its colon.
    let mut found = Vec::<(&str, &str)>::new();
    for (name, value) in cpuinfo.lines().filter_map(|line| line.split_once(':')) {
        match (name.trim_end(), found.last_mut()) {
            ("processor", _) => found.push((" unknown", " unknown")),
            ("model name", Some((model, _))) => *model = value,
            ("cpu MHz", Some((_, speed))) => *speed = value,
            _ => {}
        }
    }
    let lines = found.iter().enumerate();
    let mut text: String = lines
        .map(|(cpu, (model, speed))| format!("cpu {cpu}: model {model} MHZ {speed}\n"))
        .collect();
    if text.len() > MAX_TEXT {
        let last = text.as_bytes()[..MAX_TEXT].iter().rposition(|&byte| byte == b'\n');
        text.truncate(last.map_or(0, |last| last + 1));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn processors_are_listed_in_whole_lines_with_what_is_known() {
        let x86 = "processor\t: 0\nmodel\t\t: 85\nmodel name\t: Xeon: 6\ncpu MHz\t\t: 2100.0\n\n";
        assert_eq!(
            processors(&format!("{x86}processor\t: 1\nBogoMIPS\t: 50.00\n")),
            "cpu 0: model  Xeon: 6 MHZ  2100.0\ncpu 1: model  unknown MHZ  unknown\n"
        );
        let many = processors(&x86.repeat(4000));
        assert!((MAX_TEXT - 40..=MAX_TEXT).contains(&many.len()) && many.ends_with("2100.0\n"));
    }
}
