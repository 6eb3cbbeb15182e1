//! The ping server and its client on the kernel's `ib_umad`.

use std::time::Duration;

use ib_guest_tests::DEVICES;
use ib_mad::vendor::ping::{self, OUI, Server};
use ib_mad::{Address, Client, Lid, Status};
use ib_umad::{Grh, Sysfs};

/// Long enough even on an emulated processor.
const PATIENCE: Duration = Duration::from_secs(30);

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn a_ping_is_answered_only_while_a_server_runs() {
    let selection = Sysfs::new().select(Some(DEVICES[0]), Some(1)).unwrap();
    let port = selection.gsi();
    let mut to = Address::gsi(Lid(0), 0);
    to.grh = Some(Grh { gid: port.gid(0).unwrap(), hop_limit: 64, ..Grh::default() });
    let mut client = Client::open(Some(DEVICES[1]), Some(1)).unwrap();
    client.config_mut().timeout = PATIENCE;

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
