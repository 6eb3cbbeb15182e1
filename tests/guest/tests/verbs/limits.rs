//! Errors that name the limit that was exceeded.

use ib_verbs::*;

use crate::rig::*;

/// Asserts that the outcome is a limit error that mentions `name` and has an errno. Returns the
/// requested value and the limit.
#[track_caller]
fn limit<T>(outcome: Result<T>, name: &str) -> (usize, usize) {
    match outcome.err() {
        Some(Error::Limit { what, value, limit, errno: Some(_), .. }) if what.contains(name) => {
            (value, limit)
        }
        other => panic!("{other:?}"),
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn every_size_of_a_queue_pair_is_named_with_the_most_that_works() {
    let (pd, cq) = domain(0);
    type Size = fn(&mut QpCaps) -> &mut u32;
    let sizes: [(_, Size); 5] = [
        ("max_send_wr", |caps| &mut caps.max_send_wr),
        ("max_recv_wr", |caps| &mut caps.max_recv_wr),
        ("max_send_sge", |caps| &mut caps.max_send_sge),
        ("max_recv_sge", |caps| &mut caps.max_recv_sge),
        ("max_inline_data", |caps| &mut caps.max_inline_data),
    ];
    for (name, size) in sizes {
        let build = |value: usize| {
            let mut caps = QpCaps::default();
            *size(&mut caps) = value as u32;
            pd.qp_builder(&cq, &cq).caps(caps).build::<Reliable>()
        };
        let (_, most) = limit(build(1 << 30), name);
        assert_eq!(limit(build(most + 1), name), (most + 1, most));
        // The deepest queues need more memory than the guest has to spare.
        assert!(name.ends_with("_wr") || build(most).is_ok(), "{name}");
    }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn queues_ports_and_tables_name_their_limits() {
    let (pd, cq) = domain(0);
    let (context, device) = (pd.context(), pd.context().query().unwrap());
    assert_eq!(limit(context.create_cq(1 << 30), "completion queue").1, device.max_cqe as usize);
    let vectors = context.num_comp_vectors();
    assert_eq!(
        limit(context.cq_builder(4).vector(vectors).build(), "vector").1,
        vectors as usize - 1
    );
    assert!(context.create_cq(0).unwrap_err().to_string().contains("at least one entry"));
    assert_eq!(limit(pd.create_srq(1 << 30, 1), "size").1, device.max_srq_wr as usize);
    assert_eq!(limit(pd.create_srq(4, 999), "buffers").1, device.max_srq_sge as usize);

    let init = |change: fn(&mut QpConfig)| {
        let mut config = QpConfig::default();
        change(&mut config);
        pd.qp_builder(&cq, &cq).build::<Reliable>().unwrap().init(&config)
    };
    assert_eq!(limit(init(|config| config.port = 2), "port"), (2, 1));
    assert!(init(|config| config.port = 0).unwrap_err().to_string().contains("counted from 1"));
    assert_eq!(limit(context.port(1).pkey(9), "P_Key"), (9, 0));
    let entries = context.port(1).query().unwrap().gid_tbl_len as usize;
    assert_eq!(limit(context.port(1).gid(1 << 20), "GID").1, entries - 1);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn memory_past_the_limit_of_locked_memory_names_it() {
    let outcome = crate::sys::with_locked_memory_limit(1 << 20, || {
        let (pd, _cq) = domain(0);
        let _fits = pd.buffer(600 << 10).unwrap();
        pd.buffer(600 << 10)
    });
    assert_eq!(outcome.as_ref().unwrap_err().errno(), Some(libc::ENOMEM));
    let (needed, most) = limit(outcome, "ulimit -l");
    assert!(needed >= 1200 << 10 && most == 1 << 20);
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn unsignalled_requests_stop_one_short_of_a_full_queue() {
    let (mut a, b) = pair::<Reliable>();
    let (memory, depth) =
        (b.pd.share(8, Access::REMOTE).unwrap(), a.qp.caps().max_send_wr as usize);
    let write = || SendRequest::write(0, Inline(b"x"), memory.remote());
    for _ in 0..3 {
        let refused = a.qp.post_send_batch((0..3000).map(|_| write().unsignalled())).unwrap_err();
        assert!(
            matches!(refused.error, Error::Limit { limit, .. } if limit == depth - 1),
            "{refused}"
        );
        assert_eq!(refused.posted, depth - 1);
        a.qp.post_send(write()).unwrap();
        assert!(matches!(a.qp.post_send(write()).unwrap_err().error, Error::QueueFull));
        drop(good(&mut a.cq));
    }
}
