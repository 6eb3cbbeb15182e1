//! A management P_Key that is not at index 0.

use std::time::Duration;

use ib_mad::notice::TrapNumber;
use ib_mad::pma::PortCounters;
use ib_mad::sa::InformInfo;
use ib_mad::serve::Subscription;
use ib_mad::{Lid, Request};
use ib_tests::View;

use crate::rig::{LOGIN, Lab, PATIENCE, STORE, Violation, wait_until};

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn the_management_partition_is_followed_when_opensm_moves_it() {
    let mut lab = Lab::start();
    let mut client = LOGIN.client();
    // Otherwise the kernel could repeat a request with the old index after a later one has succeeded.
    client.config_mut().retries = 0;
    let request = Request::get::<PortCounters>(Lid(11), 0).with_timeout(Duration::from_millis(250));
    wait_until("the counters", || client.request(request.clone()).ok());

    let members = format!("{}=full, {}=full", LOGIN.port_guid, STORE.port_guid);
    lab.write("partitions", format!("Default=0x7fff: ALL=full;\nstorage=0x1,indx0: {members};\n"));
    lab.restart_manager("-P partitions");
    [LOGIN, STORE].iter().for_each(|host| host.wait_for("pkeys/0", "0x8001"));
    wait_until("the counters by the new index", || client.request(request.clone()).ok());
    lab.take_violations();

    for line in ["saquery", "perfquery 11 2"] {
        let expected = lab.theirs(&format!("{line} -C sim3"));
        lab.ours(&format!("{line} -C sim0")).assert_same(View::Exact, &expected);
    }
    let wish = InformInfo::for_trap(TrapNumber::GID_OUT_OF_SERVICE);
    let mut traps = Subscription::new(LOGIN.client(), [wish]).unwrap();
    lab.console(r#"Unlink "slow05""#);
    let notice = traps.recv(Some(PATIENCE)).unwrap().expect("no notice came");
    assert_eq!(notice.trap_number(), TrapNumber::GID_OUT_OF_SERVICE);
    traps.unsubscribe().unwrap();
    // A server answers in the partition of each request. Only the default one has qdr02.
    let _server = lab.spawn_ours("ibping -S -C sim0");
    for line in ["ibping -C sim3 -f -c 2 1", "ibping -C sim2 -Y 0 -f -c 2 1"] {
        wait_until(line, || lab.ours(line).out.contains("2 received").then_some(()));
    }
    assert_eq!(lab.take_violations(), []);

    // Debian's programs take index 0, and so do ours when they are told to.
    assert_ne!(lab.theirs("perfquery -C sim0 -t 50 11 2").status, 0);
    assert_eq!(lab.wait_for_violations(), [Violation::PKey]);
    lab.ours("perfquery -C sim0 -t 50 -Y 0 11 2").assert_failed(&["timed out"]);
    assert_eq!(lab.wait_for_violations(), [Violation::PKey]);
}
