//! Awaiting completions and connections.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;

use ib_verbs::cm::Route;
use ib_verbs::*;

use crate::rig::*;

fn run(test: impl Future<Output = ()>) {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    runtime.block_on(async {
        // The timer comes first, since polling the test once more could hide a lost wake-up.
        tokio::select! {
            biased;
            () = tokio::time::sleep(LONG.unwrap()) => panic!("it hangs"),
            () = test => {}
        }
    });
}

/// Polls a future once, and drops it.
async fn abandon<T>(future: impl Future<Output = T> + Send) -> Option<T> {
    let mut future = pin!(future);
    match poll_fn(|context| Poll::Ready(future.as_mut().poll(context))).await {
        Poll::Ready(value) => Some(value),
        Poll::Pending => None,
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn dropped_futures_lose_no_completion() {
    run(async {
        let (mut a, End { pd, cq, mut qp }) = pair::<Reliable>();
        let mut cq = cq.into_async().unwrap();
        qp.post_recv_batch((0..).zip(pd.buffers(21, 1).unwrap())).unwrap();
        for id in 0..20 {
            assert!(abandon(cq.next()).await.is_none());
            let send = async { a.qp.post_send(SendRequest::send(0, Inline(&[id as u8]))).unwrap() };
            let (done, ()) = tokio::join!(biased; cq.next(), send);
            assert_eq!(contents(done.unwrap().buffers()), [[id as u8]]);
        }
        // No notification comes for a pair that is dropped.
        let waiter = tokio::spawn(async move { cq.next().await.unwrap() });
        tokio::task::yield_now().await;
        drop(qp);
        let flushed = waiter.await.unwrap();
        assert_eq!((flushed.id(), flushed.status()), (20, Status::Flushed));

        let channel = pd.context().create_channel().unwrap();
        let shared = pd.context().cq_builder(1).channel(&channel).build().unwrap();
        assert!(matches!(shared.into_async().unwrap_err().error, Error::Invalid(_)));
    });
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn an_event_is_awaited() {
    run(async {
        let (pd, cq) = domain(0);
        let (mut a, small) = (End::new(1), pd.context().create_cq(1).unwrap());
        let mut qp = pd.qp_builder(&cq, &small).build::<Reliable>().unwrap();
        qp.connect_to(&mut a.qp).unwrap();
        qp.post_recv_batch((0..).zip(pd.buffers(small.capacity() as usize + 2, 1).unwrap()))
            .unwrap();
        let overrun = async { qp.set_error().unwrap() };
        let (event, ()) = tokio::join!(biased; pd.context().next_event_async(), overrun);
        assert_eq!(event.unwrap().source, EventSource::CompletionQueue(small.id()));
    });
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn one_thread_is_both_ends_and_an_abandoned_attempt_returns_its_buffers() {
    for network in Network::all() {
        run(async {
            let mut listener = network.listen();
            let address = listener.local_addr();
            let client = async || {
                let mut route = Route::resolve_async(address, &network.config()).await.unwrap();
                let mut end = End::on(route.context().clone(), |builder| route.create_qp(builder));
                end.receive(1, 8);
                (route, end)
            };
            assert!(abandon(listener.next_request_async()).await.is_none());

            let (route, mut a) = client().await;
            let (connection, (mut b, accepted)) =
                tokio::join!(route.connect_async(&mut a.qp, b""), async {
                    let mut request = listener.next_request_async().await.unwrap();
                    let mut end =
                        End::on(request.context().clone(), |builder| request.create_qp(builder));
                    end.receive(2, 8);
                    let accepted = request.accept_async(&mut end.qp, b"").await;
                    (end, accepted)
                });
            let mut accepted = accepted.unwrap();
            assert!(abandon(accepted.closed()).await.is_none());
            let (closed, ()) =
                tokio::join!(biased; accepted.closed(), async { drop(connection.unwrap()) });
            closed.unwrap();
            assert_eq!(next(&mut b.cq).status(), Status::Flushed);

            let (route, mut a) = client().await;
            assert!(abandon(route.connect_async(&mut a.qp, b"")).await.is_none());
            let flushed = next(&mut a.cq);
            assert_eq!((flushed.status(), contents(flushed.buffers()).len()), (Status::Flushed, 1));
            drop(listener);
        });
    }
}
