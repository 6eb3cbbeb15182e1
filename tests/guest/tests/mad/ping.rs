//! The ping server and its client.

use ib_mad::Status;
use ib_mad::vendor::ping::{self, OUI, Server};

use crate::peer::{PATIENCE, address, client, local};

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_ping_is_answered_only_while_a_server_runs() {
    let (port, to) = (&local("rxe0"), address("rxe0"));
    let mut client = client("rxe1", PATIENCE);

    let server = Server::open(port, OUI, b"node7").unwrap();
    assert!(Server::open(port, OUI, b"second").is_err());
    let server = std::thread::spawn(move || server.serve(Some(PATIENCE)).unwrap());
    let reply = client.request(ping::request(to, OUI)).unwrap();
    assert_eq!(ping::host_name(&reply), b"node7");
    assert!(server.join().unwrap().is_some());

    let error = client.request(ping::request(to, OUI)).unwrap_err();
    let status = error.failure().and_then(|failure| failure.status());
    assert_eq!(status, Some(Status::UNSUPPORTED_ATTRIBUTE), "{error}");
}
