//! Our `rc_pingpong` as the client and as the server of Debian's `ibv_rc_pingpong`.

use std::io::Write;
use std::net::TcpStream;
use std::process::{Child, Command, Output, Stdio};
use std::time::{Duration, Instant};

use ib_guest_tests::{debian, ours};

fn rust() -> Command {
    ours("rc_pingpong")
}

fn c() -> Command {
    debian("ibv_rc_pingpong")
}

/// Starts a server, and waits until it listens on `port`.
fn serve(mut command: Command, port: u16, flags: &str) -> Child {
    command.args(["-d", "rxe0", "-p", &port.to_string()]).args(flags.split(' '));
    let mut server = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let listening = format!(":{port:04X} 00000000:0000 0A");
    let start = Instant::now();
    while !std::fs::read_to_string("/proc/net/tcp").unwrap().contains(&listening) {
        if server.try_wait().unwrap().is_some() || start.elapsed() > Duration::from_secs(120) {
            server.kill().unwrap();
            panic!("no server with {flags}: {:?}", server.wait_with_output());
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    server
}

/// Runs a server and a client to their end, and returns the output of each.
fn play(server: (Command, &str), (mut client, flags): (Command, &str)) -> [Output; 2] {
    let mut server = serve(server.0, 18600, server.1);
    client.args(["-d", "rxe1", "-p", "18600", "127.0.0.1"]).args(flags.split(' '));
    let client = client.output().unwrap();
    if !client.status.success() {
        server.kill().unwrap();
    }
    [server.wait_with_output().unwrap(), client]
}

/// Asserts that a run succeeded, and returns its lines with the numbers that vary between runs
/// masked.
fn shape(output: &Output) -> Vec<String> {
    assert!(output.status.success(), "{output:?}");
    let steady = |word: &str| match word.split_once('.') {
        _ if word.starts_with("0x") => format!("hex{}", word.len()),
        Some((_, decimals)) if !word.contains(':') => format!("decimals{}", decimals.len()),
        _ => word.to_owned(),
    };
    let line = |line: &str| line.split(' ').map(steady).collect::<Vec<_>>().join(" ");
    str::from_utf8(&output.stdout).unwrap().lines().map(line).collect()
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn plays_either_end_and_prints_what_c_prints() {
    for flags in [
        "-g 0 -e -n 40",
        "-g 1 -e -n 10 -c -s 20000 -m 512 -l 3 -i 1",
        "--gid-idx=0 --events --iters 0x10 --size 1 --rx-depth 2 --chk",
        "-g 0 -e -n 10 -N -c",
        "-g 0 -n 3",
    ] {
        let [rust_server, c_client] = play((rust(), flags), (c(), flags));
        let [c_server, rust_client] = play((c(), flags), (rust(), flags));
        assert_eq!(shape(&rust_server), shape(&c_server), "{flags}");
        assert_eq!(shape(&rust_client), shape(&c_client), "{flags}");
        assert_eq!(shape(&rust_client).len(), 4, "{flags}");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn plays_itself_at_the_edges() {
    for (flags, bytes) in [
        ("-e -n 5 -r 1 -s 0", "0 "),
        ("-e -n 1 -s 8 -N -c", "16 "),
        ("-e -n 2 -s 300000 -c", "1200000 "),
    ] {
        for output in play((rust(), flags), (rust(), flags)) {
            assert!(shape(&output)[2].starts_with(bytes), "{output:?}");
        }
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn wrong_data_and_wrong_sizes_fail() {
    let [server, _] = play((rust(), "-e -n 2 -s 8192 -c"), (c(), "-g 0 -e -n 2 -s 8192"));
    assert_eq!(server.status.code(), Some(1));
    assert!(server.stdout.ends_with(b"invalid data in page 0\ninvalid data in page 1\n"));

    let [_, client] = play((rust(), "-e -s 10"), (rust(), "-e -s 20"));
    assert_eq!(client.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&client.stderr).contains("failed"), "{client:?}");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_malformed_address_is_named_and_stays_text() {
    let server = serve(rust(), 18601, "-e");
    TcpStream::connect("127.0.0.1:18601").unwrap().write_all(&[0x1b; 52]).unwrap();
    let output = server.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains(r"malformed address: \x1b\x1b"));
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn what_cannot_work_is_refused_with_its_reason() {
    for (flags, reason) in [
        ("-o", "on demand"),
        ("-O -P", "on demand"),
        ("-t", "timestamp"),
        ("-j", "0 bytes of memory"),
        ("-P", "--odp"),
        ("-j -o", "cannot be used with"),
        ("-m 4096", "MTU is only 1024"),
        ("-m 1000", "must be 256"),
        ("-i 2", "port 2"),
        ("-g 9", "unused"),
        ("-l 16", "service level"),
        ("-n 010", "leading zero"),
        ("-d rxe9", "rxe9"),
        ("-p 18602", "cannot connect"),
    ] {
        let output = rust().args(flags.split(' ')).arg("127.0.0.1").output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{flags}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(reason), "{flags}: {output:?}");
    }
}
