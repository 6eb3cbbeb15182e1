//! The tokio client and its listeners, on QP0 and QP1 at once.

use std::time::Duration;

use ib_mad::pma::PortCounters;
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::serve::Service;
use ib_mad::smp::{NodeDescription, NodeInfo, SmInfo, SmState};
use ib_mad::tokio::Listener;
use ib_mad::{Class, Error, Lid, Method, Request};
use ib_tests::Verdict;
use ib_umad::{IsSm, Sysfs};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::rig::{LOGIN, Lab, PATIENCE, STORE};

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn tasks_share_a_client_until_its_device_is_removed() {
    let lab = Lab::start();
    let client = LOGIN.tokio_client();
    let cables = |fabric: ib_mad::fabric::Fabric| format!("{:?}", Vec::from_iter(fabric.cables()));
    let expected = cables(LOGIN.client().discover().unwrap());
    let tasks = [client.clone(), client.clone()]
        .map(|client| tokio::spawn(async move { client.discover().await }));
    // Nine nodes, of which store03 has two ports. The kernel joins the segments of the table.
    assert_eq!(client.sa_table(&Query::<NodeRecord>::new()).await.unwrap().len(), 10);
    for task in tasks {
        assert_eq!(cables(task.await.unwrap().unwrap()), expected);
    }

    lab.hook(|lid, _| if lid == 6 { Verdict::Drop } else { Verdict::Pass });
    let silent = |wait| client.request(Request::get::<NodeInfo>(Lid(6), 0).with_timeout(wait));
    assert!(silent(Duration::from_millis(50)).await.unwrap_err().is_timeout());
    let others = async {
        assert_eq!(client.get::<NodeDescription>(Lid(10), 0).await.unwrap().text(), "leaf1");
        assert_eq!(client.pma_get::<PortCounters>(Lid(11), 3).await.unwrap().port_select(), 3);
        lab.remove_device();
    };
    let (waiting, ()) = tokio::join!(timeout(PATIENCE, silent(2 * PATIENCE)), others);
    let error = waiting.expect("the removal went unnoticed").unwrap_err();
    assert!(matches!(error, Error::Stopped(_)), "{error:?}");
}

#[tokio::test]
#[ignore = "needs the guest: tests/guest/run"]
async fn a_listener_answers_smps_by_lid_and_by_directed_route() {
    let lab = Lab::start();
    let client = STORE.tokio_client();
    let mut info = SmInfo::default();
    info.set_guid(client.local().await.unwrap().gid.guid());
    info.set_sm_state(SmState::NOT_ACTIVE);
    info.set_priority(7);
    let services =
        [Class::SUBN, Class::SUBN_DIRECTED].map(|class| Service::new(class, [Method::GET]));
    let mut listener = Listener::new(client, &services).await.unwrap();
    let _claim = IsSm::claim(Sysfs::new().select(Some(STORE.device), None).unwrap().smi()).unwrap();
    let server = tokio::spawn(async move {
        while let Ok(request) = listener.recv().await {
            listener.respond(&request.reply(&info)).await.unwrap();
        }
    });

    // From the other leaf, the answer has three switches to pass on its way back.
    for line in ["sminfo -C sim0 3", "sminfo -C sim1 -D 0,1,7,1,3"] {
        let shell = lab.patience(PATIENCE);
        let run = spawn_blocking(move || shell.theirs(line)).await.unwrap();
        run.assert_ok().assert_out(&["sm guid 0x2c9030000c001", "priority 7 state 0"]);
    }
    assert!(!server.is_finished());
}
