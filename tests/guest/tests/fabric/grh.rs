//! A port that requires a GRH, as a virtual function may.

use std::time::Duration;

use ib_mad::notice::TrapNumber;
use ib_mad::pma::PortCounters;
use ib_mad::sa::{InformInfo, NodeRecord, Query};
use ib_mad::serve::Subscription;
use ib_mad::{Lid, Request};
use ib_tests::View;
use ib_umad::{Address, Grh};

use crate::rig::{LOGIN, Lab, PATIENCE, STORE, Violation, wait_until};

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn programs_reach_the_sa_and_other_ports() {
    let lab = Lab::with_grh_at(&[LOGIN, STORE]);
    // Debian's programs send no GRH unless they are told to, and the kernel refuses that.
    assert_ne!(lab.theirs("perfquery -C sim0 11 2").status, 0);
    for line in ["saquery", "saquery PIR", "perfquery 11 2", "perfquery -x 6 1", "perfquery 5 1"] {
        let expected = lab.theirs(&format!("{line} -C sim3"));
        lab.ours(&format!("{line} -C sim0")).assert_same(View::Exact, &expected);
    }
    lab.ours("smpquery -C sim0 ni 10").assert_failed(&["GRH"]);

    // The server's answer must have a GRH too.
    let _server = lab.spawn_ours("ibping -S -C sim2");
    let ping = || lab.ours("ibping -C sim0 -f -c 2 3").out.contains("2 received").then_some(());
    wait_until("the server's answers", ping);
    assert_eq!(lab.take_violations(), []);
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn clients_find_each_gid_and_hear_notices() {
    let lab = Lab::with_grh_at(&[LOGIN]);
    let client = LOGIN.tokio_client();
    assert_eq!(client.sa_table(&Query::<NodeRecord>::new()).await.unwrap().len(), 10);
    assert_eq!(client.pma_get::<PortCounters>(Lid(11), 3).await.unwrap().port_select(), 3);

    let wish = InformInfo::for_trap(TrapNumber::GID_OUT_OF_SERVICE);
    let mut traps = Subscription::new(LOGIN.client(), [wish]).unwrap();
    lab.console(r#"Unlink "slow05""#);
    let notice = traps.recv(Some(PATIENCE)).unwrap().expect("no notice came");
    assert_eq!(notice.trap_number(), TrapNumber::GID_OUT_OF_SERVICE);
    traps.unsubscribe().unwrap();
    assert_eq!(lab.take_violations(), []);

    // A GRH that the caller gives is kept, and a port drops one that names another port.
    let grh = Some(Grh { gid: client.local().await.unwrap().gid, ..Grh::default() });
    let request = Request::get::<PortCounters>(Address { grh, ..Address::gsi(Lid(11), 0) }, 0);
    let reply = client.request(request.with_timeout(Duration::from_millis(50))).await;
    assert!(reply.unwrap_err().is_timeout());
    assert_eq!(lab.wait_for_violations(), [Violation::Gid]);
}
