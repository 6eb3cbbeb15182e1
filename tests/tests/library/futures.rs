//! The async client, on a fake fabric and tokio's paused clock.

use std::time::Duration;

use ib_mad::pma::PortCounters;
use ib_mad::routing::Tracer;
use ib_mad::sa::{NodeRecord, Query};
use ib_mad::smp::{NodeDescription, NodeInfo, PortInfo};
use ib_mad::tokio::Client;
use ib_mad::watch::{Reason, Watcher};
use ib_mad::{Config, Control, Error, Lid, Request};
use ib_tests::fake::{Answer, Fake};
use ib_tests::topology;
use tokio::time::{Instant, timeout};

const TICK: Duration = Duration::from_millis(1);

fn client(fake: &Fake) -> Client {
    fake.tokio_client(Config::default())
}

#[tokio::test(start_paused = true)]
async fn tasks_share_one_client_and_find_what_the_blocking_one_does() {
    let text = topology::fat_tree(64);
    let ports = |fabric: ib_mad::fabric::Fabric| format!("{:?}", Vec::from_iter(fabric.cables()));
    let expected = ports(Fake::from_topology(&text).client().discover().unwrap());

    let client = client(&Fake::from_topology(&text));
    let tasks = [client.clone(), client.clone()]
        .map(|client| tokio::spawn(async move { client.discover().await }));
    assert_eq!(client.sa_table(&Query::<NodeRecord>::new()).await.unwrap().len(), 98);
    for task in tasks {
        assert_eq!(ports(task.await.unwrap().unwrap()), expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_silent_node_delays_only_its_own_request() {
    let fake = Fake::lab();
    fake.change(|network| network.node("gpu04").silent = true);
    let (client, start) = (client(&fake), Instant::now());
    let (silent, (name, took)) = tokio::join!(client.get::<NodeInfo>(Lid(5), 0), async {
        (client.get::<NodeDescription>(Lid(10), 0).await, start.elapsed())
    });
    assert!(silent.unwrap_err().is_timeout() && start.elapsed() >= Duration::from_secs(4));
    assert!(name.unwrap().text() == "leaf1" && took < 10 * TICK);
}

#[tokio::test(start_paused = true)]
async fn a_dropped_future_sends_nothing_more_and_harms_no_other() {
    let fake = Fake::lab();
    fake.hook(|request, network| network.answer(request).delay(5 * TICK));
    let client = client(&fake);
    let read = Request::get::<PortInfo>(Lid(10), 2);
    let batch = [read, Request::set(Lid(10), 2, &PortInfo::default())];
    assert!(timeout(2 * TICK, client.request_all(batch)).await.is_err());

    assert_eq!(client.get::<NodeDescription>(Lid(10), 0).await.unwrap().text(), "leaf1");
    let sent = fake.take_requests();
    assert_eq!(Vec::from_iter(sent.iter().map(|request| request.is_set())), [false, false]);
}

#[tokio::test(start_paused = true)]
async fn a_device_that_goes_away_fails_every_caller() {
    let fake = Fake::lab();
    fake.hook(|request, network| match request.node.as_deref() {
        Some("spine1") => Answer::device_removed(),
        Some("gpu04") => Answer::none(),
        _ => network.answer(request),
    });
    let client = client(&fake);
    let (fabric, info) = tokio::join!(client.discover(), client.get::<NodeInfo>(Lid(5), 0));
    for error in [fabric.unwrap_err(), info.unwrap_err(), client.local().await.unwrap_err()] {
        assert!(matches!(error, Error::Stopped(_)), "{error:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_port_is_reached_and_changed_with_the_same_guards() {
    use ib_mad::smp::change::{Action, ChangePlan, Evidence, Objection, PortChange, Setting};

    let fake = Fake::lab();
    fake.hook(|request, network| match request.is_smp() && request.lid != 0xffff {
        true => Answer::none(),
        false => network.answer(request),
    });
    let client = client(&fake);
    let task = tokio::spawn(async move {
        let leaf = client.reach(Lid(11).into()).await.unwrap();
        let port = |number| client.port_status(leaf.route, &leaf.node, number, true);
        let disable = PortChange::new(Some(Action::Disable));
        let plan = ChangePlan::new_async(&client, &port(7).await.unwrap(), &disable).await.unwrap();
        assert!(matches!(plan.objections(), [Objection::OnlyWay { .. }]));

        let mut change = PortChange::new(Some(Action::Reset));
        change.set(Setting::ExtSpeed(2)).unwrap();
        let plan = ChangePlan::new_async(&client, &port(1).await.unwrap(), &change).await.unwrap();
        assert_eq!(plan.objections(), []);
        assert_eq!(plan.apply_async(&client).await.unwrap().verdict, Ok(Evidence::ReadBack));
        plan.wait_for_link_async(&client, Duration::from_secs(60)).await.unwrap()
    });
    assert_eq!(task.await.unwrap().unwrap().link().rate_gbps(), Some(100.0));
}

/// The test spawns its work, which proves that each future is `Send`.
#[tokio::test(start_paused = true)]
async fn it_does_what_the_blocking_client_does() {
    let client = client(&Fake::lab());
    let work = async move {
        let fabric = client.discover().await?;
        assert_eq!(client.unicast_tables(&fabric).await?.failures().len(), 0);
        let gpu: NodeInfo = client.get(Lid(5), 0).await?;
        assert_eq!(client.path_to(gpu.port_guid()).await?.dlid(), Lid(5));
        let path = client.directed_route(Lid(5)).await.unwrap();
        assert_eq!(client.port_status(path.into(), &gpu, 1, true).await?.info.lid(), Lid(5));
        assert_eq!(client.owners([Lid(5)]).await?[&Lid(5)].as_ref().unwrap().node, gpu);
        assert_eq!(client.pma_get::<PortCounters>(Lid(10), 3).await?.port_select(), 3);

        let mut tracer = Tracer::default();
        let from = tracer.locate_async(&client, Lid(2)).await.unwrap();
        assert_eq!(tracer.trace_async(&client, from.last(), Lid(5)).await?.hops.len(), 4);
        let group =
            tracer.trace_multicast_async(&client, from.last(), Lid(0xc000), gpu.port_guid());
        assert_eq!(group.await?.hops, None);
        Ok::<_, Error>(())
    };
    tokio::spawn(work).await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_control_stops_only_the_handle_that_has_it() {
    let (fake, control) = (Fake::lab(), Control::default());
    fake.change(|network| network.node("gpu04").silent = true);
    let (client, start) = (client(&fake), Instant::now());
    let controlled = client.clone().with_control(control.clone());
    let stop = async {
        client.pause(500 * TICK).await.unwrap();
        control.stop();
    };
    let (stopped, ()) = tokio::join!(controlled.discover(), stop);
    assert!(matches!(stopped, Err(Error::Interrupted)) && start.elapsed() < 600 * TICK);
    assert_eq!(control.progress().asked, control.progress().answered + 1);
    assert_eq!(client.discover().await.unwrap().faults().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_task_can_watch_a_fabric() {
    let fake = Fake::lab();
    let client = client(&fake);
    let task = tokio::spawn(async move {
        let mut watcher = Watcher::new(Default::default());
        let first = client.watch(&mut watcher).await.unwrap();
        let quiet = client.watch(&mut watcher).await.unwrap();
        fake.change(|network| network.node("gpu04").silent = true);
        [first, quiet, client.watch(&mut watcher).await.unwrap()]
    });
    let rounds = task.await.unwrap();
    assert_eq!(rounds.each_ref().map(|round| round.snapshot.fabric.nodes().len()), [9, 9, 8]);
    let reasons = rounds.map(|round| round.discovery);
    assert!(matches!(reasons, [Some(Reason::NoTopology), None, Some(Reason::Changed(_))]));
}
