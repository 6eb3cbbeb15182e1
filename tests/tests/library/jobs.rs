//! Joining and chaining jobs, their timeouts, and stopping them.

use std::time::Duration;

use ib_mad::engine::{Batch, Job};
use ib_mad::smp::{NodeDescription, NodeInfo, PortInfo};
use ib_mad::{Control, Error, Lid, Request};
use ib_tests::fake::{Answer, Fake};

fn lab_with_silent_hosts() -> Fake {
    let fake = Fake::lab();
    fake.change(|network| ["gpu04", "slow05"].map(|name| network.node(name).silent = true));
    fake
}

fn name(lid: u16) -> Request {
    Request::get::<NodeDescription>(Lid(lid), 0)
}

#[test]
fn joined_jobs_wait_together_and_chained_ones_in_turn() {
    let fake = lab_with_silent_hosts();
    let joined = Batch::new([name(5), name(10)]).join(Batch::new([name(6)]));
    let (first, second) = fake.client().run(joined).unwrap();
    assert_eq!([&first[0], &first[1], &second[0]].map(Result::is_ok), [false, true, false]);
    assert_eq!(fake.elapsed().as_secs(), 4);

    let chained = Batch::new([name(5), Request::get::<PortInfo>(Lid(11), 0)]).then(|replies| {
        let port: PortInfo = replies[1].as_ref().unwrap().try_attribute().unwrap();
        Batch::new([name(port.master_sm_lid().0), name(6)])
    });
    let replies = fake.client().run(Batch::new([]).then(|_| chained)).unwrap();
    assert_eq!(
        replies[0].as_ref().unwrap().try_attribute::<NodeDescription>().unwrap().text(),
        "login01 mlx4_0"
    );
    assert_eq!(fake.elapsed().as_secs(), 12);
}

#[test]
fn a_request_has_its_own_patience() {
    let fake = lab_with_silent_hosts();
    let brief = name(5).with_timeout(Duration::from_millis(30)).with_retries(1);
    let replies = fake.client().request_all([brief, name(6)]).unwrap();
    let said = replies.into_iter().map(|reply| reply.unwrap_err().to_string());
    let tails = ["2 tries in 60 ms", "4 tries in 4000 ms"];
    said.zip(tails).for_each(|(said, tail)| assert!(said.ends_with(tail), "{said}"));
    assert_eq!(fake.traffic().mads, 6);
}

#[test]
fn a_control_counts_and_stops_until_it_resumes() {
    let (fake, control) = (Fake::lab(), Control::default());
    let stopper = control.clone();
    fake.hook(move |request, network| match request.node.as_deref() {
        Some("spine1") => {
            stopper.stop();
            Answer::none()
        }
        _ => network.answer(request),
    });
    let mut client = fake.client().with_control(control.clone());
    assert!(matches!(client.discover(), Err(Error::Interrupted)));
    assert!(fake.elapsed() < Duration::from_millis(60));
    let (progress, sent) = (control.progress(), fake.traffic().mads);
    assert!(progress.asked > progress.answered && progress.answered > 3, "{progress:?}");

    assert!(matches!(client.request(name(10)), Err(Error::Interrupted)));
    assert_eq!(fake.traffic().mads, sent);
    control.resume();
    assert_eq!(client.get::<NodeDescription>(Lid(10), 0).unwrap().text(), "leaf1");
    assert_eq!(control.progress().answered, progress.answered + 1);
}

#[test]
fn the_fake_drops_a_fifth_smp_at_one_node() {
    let fake = Fake::lab();
    let request = Request::get::<NodeInfo>(Lid(10), 0);
    fake.client().request_all(vec![request.clone(); 6]).unwrap();
    assert_eq!(fake.traffic().overruns, 0);

    // When the requests claim to be for six different nodes, the engine sends them all at once.
    fake.client().request_all((0..6).map(|node| request.clone().at_node(node))).unwrap();
    assert_eq!((fake.traffic().overruns, fake.traffic().mads), (2, 8));
}
