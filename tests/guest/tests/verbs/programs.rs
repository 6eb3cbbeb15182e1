//! The examples `rping`, against Debian's in both roles, and `echo`.

use std::io::{BufRead, BufReader, Read};
use std::net::SocketAddr;
use std::process::{Child, Command, Output, Stdio};

use ib_guest_tests::{debian, ours};

use crate::rig::*;

/// A server process that is killed when the test ends.
struct Server(Child);

impl Server {
    /// Starts the server, and reads its output until a line contains `sign`. Returns that line too.
    fn start(command: &mut Command, sign: &str, on_stderr: bool) -> (Self, String) {
        let mut server =
            Self(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap());
        let stream: &mut dyn Read = match on_stderr {
            true => server.0.stderr.as_mut().unwrap(),
            false => server.0.stdout.as_mut().unwrap(),
        };
        let mut lines = BufReader::with_capacity(1, stream).lines().map(Result::unwrap);
        let line = lines.find(|line| line.contains(sign)).expect("the server listens");
        (server, line)
    }

    /// Waits for the server to exit, and returns its status and the rest of its stdout and stderr.
    fn wait(mut self) -> (Option<i32>, String, String) {
        let output = std::io::read_to_string(self.0.stdout.take().unwrap()).unwrap();
        let errors = std::io::read_to_string(self.0.stderr.take().unwrap()).unwrap();
        (self.0.wait().unwrap().code(), output, errors)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn our_server(flags: &str) -> Server {
    Server::start(ours("rping").args(["-s", "-d"]).args(flags.split(' ')), "listening", true).0
}

fn client(mut program: Command, network: Network, flags: &str) -> Output {
    let [from, to] = network.addresses.map(|address| address.to_string());
    program.args(["-c", "-I", &from, "-a", &to]).args(flags.split(' ')).output().unwrap()
}

fn text(output: &Output) -> &str {
    assert!(output.status.success(), "{output:?}");
    str::from_utf8(&output.stdout).unwrap()
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn rping_plays_either_end_and_prints_what_c_prints() {
    for (network, flags) in
        Network::all().into_iter().zip(["-vV -C 60 -S 100 -p 7201", "-vV -C 3 -S 5000 -p 7202"])
    {
        let server = our_server(flags);
        let c_client = client(debian("rping"), network, flags);
        let pings = text(&c_client);
        let (status, heard, errors) = server.wait();
        assert_eq!(
            (status, heard.replace("server ping", "ping")),
            (Some(0), pings.into()),
            "{errors}"
        );
        assert!(pings.starts_with("ping data: rdma-ping-0: ABC"));

        // Debian's server does not say when it listens, so the client tries until it does.
        let flags = flags.replace("-p 72", "-p 73");
        let mut command = debian("rping");
        command.arg("-s").args(flags.split(' ')).stdout(Stdio::piped()).stderr(Stdio::piped());
        let server = Server(command.spawn().unwrap());
        let is_early =
            |output: &Output| String::from_utf8_lossy(&output.stderr).contains("refused");
        let mut tries = (0..200).map(|_| client(ours("rping"), network, &flags));
        let our_client = tries.find(|output| !is_early(output)).expect("the server listens");
        assert_eq!(text(&our_client), pings);
        let (status, c_heard, errors) = server.wait();
        assert_eq!((status, c_heard), (Some(0), heard), "{errors}");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_persistent_rping_outlives_a_client_that_fails() {
    let _server = our_server("-P -p 7203 -a ::0 -S 64");
    let too_long = client(ours("rping"), Network::ROCE, "-p 7203 -C 1 -S 65");
    assert_eq!(too_long.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&too_long.stderr).contains("ping 0 got no answer"),
        "{too_long:?}"
    );
    let good = client(ours("rping"), Network::ROCE, "-p 7203 -C 1 -S 23 -qvV");
    assert_eq!(text(&good), "ping data: rdma-ping-0: ABCDEFGHI\n");
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn echo_answers_on_every_device() {
    let networks = Network::all();
    let (_server, line) = Server::start(ours("echo").arg("0.0.0.0:0"), "listening", false);
    let port = line.rsplit_once(':').unwrap().1.parse().unwrap();
    for network in networks {
        let address = SocketAddr::new(network.addresses[1], port).to_string();
        assert_eq!(text(&ours("echo").args([&address, "hello"]).output().unwrap()), "\"hello\"\n");
    }
}
