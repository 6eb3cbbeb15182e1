//! A second OpenSM takes over from one that is killed.

use ib_mad::notice::{Details, TrapNumber};
use ib_mad::sa::{InformInfo, InformInfoRecord, NodeRecord, Query};
use ib_mad::serve::Service;
use ib_mad::tokio::{Listener, Subscription};
use ib_mad::vendor::ping;
use ib_mad::{Lid, Method};
use tokio::time::timeout;

use crate::rig::{GPU, LOGIN, Lab, PATIENCE, QDR, STORE, wait_until};

/// Waits for the SA at `lid` to report that slow05 has come or gone.
async fn hear(traps: &mut Subscription, trap: TrapNumber, lid: u16) {
    let slow05 = Some(Details::Gid("fe80::2:c903:0:e001".parse().unwrap()));
    loop {
        let notice = timeout(PATIENCE, traps.recv()).await.expect("no notice came").unwrap();
        if notice.trap_number() == trap && notice.details() == slow05 {
            return assert_eq!(notice.issuer_lid(), Lid(lid));
        }
    }
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn clients_listeners_and_subscriptions_go_on_with_the_new_master() {
    let mut lab = Lab::start();
    let mut standby = lab.spawn_manager(STORE, "");
    let mut events = lab.spawn_ours("ibfabric events -C sim3 --json --subscribe --interval 2");
    let client = LOGIN.tokio_client();
    let wishes =
        [TrapNumber::GID_IN_SERVICE, TrapNumber::GID_OUT_OF_SERVICE].map(InformInfo::for_trap);
    let mut traps = Subscription::new(client.clone(), wishes).await.unwrap();
    let pings = [Service::new(ping::CLASS, [Method::GET]).with_oui(ping::OUI)];
    let mut listener = Listener::new(client.clone(), &pings).await.unwrap();
    standby.wait_for("Entering STANDBY state");
    events.wait_for("watching");
    lab.console(r#"Unlink "slow05""#);
    hear(&mut traps, TrapNumber::GID_OUT_OF_SERVICE, GPU.lid).await;
    events.wait_for(r#""event":"link-down""#);

    lab.kill_manager();
    standby.wait_for("SUBNET UP");
    LOGIN.wait_for("sm_lid", &format!("{:#x}", STORE.lid));
    assert_eq!(client.sa_table(&Query::<NodeRecord>::new()).await.unwrap().len(), 9);
    events.wait_until("the new master", |told| {
        told.lines().any(|line| line.contains(r#""event":"manager""#) && line.contains(STORE.node))
    });
    // The new SA started with no subscriptions, so `ibfabric events` must have renewed its four.
    let mut observer = QDR.client();
    let mut subscriptions = || observer.sa_table(&Query::<InformInfoRecord>::new()).unwrap().len();
    wait_until("the program's subscriptions", || (subscriptions() == 4).then_some(()));
    traps.renew().await.unwrap();
    assert_eq!(subscriptions(), 6);

    lab.console(r#"ReLink "slow05""#);
    hear(&mut traps, TrapNumber::GID_IN_SERVICE, STORE.lid).await;
    events.wait_for(r#""event":"link-up""#);
    let serve = async {
        let request = timeout(PATIENCE, listener.recv()).await.unwrap().unwrap();
        listener.respond(&request.reply_with_data(b"here")).await.unwrap();
    };
    let asker = GPU.tokio_client();
    let (pong, ()) = tokio::join!(asker.request(ping::request(Lid(LOGIN.lid), ping::OUI)), serve);
    assert!(pong.unwrap().data().starts_with(b"here"));

    traps.unsubscribe().await.unwrap();
    assert_eq!(events.stop("TERM"), 0);
    assert_eq!(subscriptions(), 0);
}
