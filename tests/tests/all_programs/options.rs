//! The options that all programs share, the config file, and what happens when output fails.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use ib_mad::engine::{Packet, Transmit};
use ib_mad::{Error, LocalPort, SendError, Transport};
use ib_tests::fake::Fake;
use ib_tests::{Fabric, View, tool};

#[test]
fn options_are_taken_as_getopt_takes_them() {
    let lab = Fabric::lab();
    lab.write("port2.conf", "Port=2\n");
    lab.same(
        View::Exact,
        "smpquery ni 10 -t500; smpquery --time=500 --Ca ibsim0 ni 10; smpquery -GD ni 0,1; smpquery -DL ni 10
         smpquery -t 1 -t 500 -vv -- ni 10; smpquery -P 0 ni 0xa; smpquery -s 1 --Gu ni 0x2c90200001000
         smpquery -z port2.conf -P 1 -D ni 0; smpquery -e -d nd 10",
    );
}

#[test]
fn every_program_takes_a_p_key_index() {
    for tool in ib_diags::tools::ALL {
        let line = format!("{} -Y 1 --pkey-idx 0x2 --help", tool.command().get_name());
        Fake::lab().ours(&line).assert_ok();
    }
    let fake = Fake::lab();
    assert_eq!(fake.ours("ibhosts -Y 1").assert_ok().out, fake.ours("ibhosts").out);
    fake.ours("perfquery -Y 65536 5").assert_refused(&["65536"]);
}

/// Refuses every MAD, with words that tell which P_Key it was to have.
struct NamesItsPKey;

impl Transport for NamesItsPKey {
    fn send(&mut self, transmit: &Transmit) -> Result<(), SendError> {
        let said = match transmit.finds_pkey {
            true => "sent in the management partition".to_owned(),
            false => format!("sent with index {}", transmit.address.pkey_index),
        };
        Err(SendError::Fatal(Error::Transport(std::io::Error::other(said))))
    }

    fn recv(&mut self, _: Duration) -> Result<Option<Packet>, Error> {
        Ok(None)
    }

    fn local(&self) -> Result<LocalPort, Error> {
        Fake::lab().client().local()
    }
}

#[test]
fn the_p_key_index_goes_with_all_but_smps() {
    use ib_diags::tools::{ibccquery, perfquery, saquery, smpquery, vendstat};
    for (tool, line, said) in [
        (perfquery::TOOL, "perfquery 5", "the management partition"),
        (perfquery::TOOL, "perfquery -Y 0 5", "index 0"),
        (perfquery::TOOL, "perfquery -Y 7 5", "index 7"),
        (saquery::TOOL, "saquery -Y 7", "index 7"),
        (vendstat::TOOL, "vendstat -Y 7 -N 5", "index 7"),
        (ibccquery::TOOL, "ibccquery -Y 7 CI 5", "index 7"),
        (smpquery::TOOL, "smpquery -Y 7 -s 1 -G ni 0x1", "index 7"),
        (smpquery::TOOL, "smpquery -Y 7 ni 5", "index 0"),
    ] {
        let err = tool.run_on(NamesItsPKey, line.split(' ')).err;
        assert!(err.contains(said), "{line}: {err}");
    }
}

#[test]
fn bad_files_stop_a_program_before_it_acts() {
    let lab = Fabric::lab();
    lab.write("bad.conf", "timeout=soon\n");
    lab.write("bad.map", "0x1 \"one\"\nleaf1 0x2\n");
    for (options, cause) in [
        ("-z bad.conf", "bad.conf, line 1: timeout"),
        ("-z missing.conf", "missing.conf"),
        ("-z /dev/zero", "larger than the limit"),
        ("--node-name-map bad.map", "bad.map: line 2"),
        ("-t 0", "not between 1 and"),
        ("-P 010", "010"),
        ("-y 0xzz", "M_Key"),
    ] {
        lab.ours(&format!("ibportstate {options} 11 2 disable")).assert_refused(&[cause]);
    }
    let failed = lab.ours("smpquery --json -z bad.conf ni 10");
    assert!(failed.json()["errors"][0]["message"].as_str().unwrap().contains("bad.conf"));
}

#[test]
fn the_config_gives_keys_and_timeouts_that_options_override() {
    let (fake, file) = (Fake::lab(), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, "\u{feff}m_key = 0x1234\r\n\r\ntimeout=50\r\n").unwrap();
    let key_sent = |options: &str| {
        fake.ours(&format!("smpquery -z {} {options} -D ni 0", file.path().display())).assert_ok();
        fake.take_requests()[0].mad[30..32].to_vec()
    };
    assert_eq!([key_sent(""), key_sent("-y 7")], [[0x12, 0x34], [0, 7]]);

    fake.change(|network| network.node("leaf1").silent = true);
    let run = fake.ours(&format!("smpquery -z {} -e -D ni 0,1", file.path().display()));
    run.assert_failed(&["timed out: SubnDirected Get", "directed route 0,1", "4 tries in 200 ms"]);
    assert!(fake.elapsed() < Duration::from_millis(250));
}

#[test]
fn a_closed_pipe_is_quiet_but_a_full_disk_is_not() {
    let lab = Fabric::lab();
    let run = |argument, stdout: Stdio| {
        let mut command = lab.command(tool("saquery"));
        let mut child =
            command.arg(argument).stdout(stdout).stderr(Stdio::piped()).spawn().unwrap();
        let mut err = String::new();
        child.stderr.take().unwrap().read_to_string(&mut err).unwrap();
        (child.wait().unwrap().code(), err.contains("saquery:"))
    };
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(run("PIR", writer.into()), (Some(0), false));
    for argument in ["PIR", "--help"] {
        let full = std::fs::File::create("/dev/full").unwrap();
        assert_eq!(run(argument, full.into()), (Some(255), true));
    }
}
