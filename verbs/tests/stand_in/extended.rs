//! The `ibv_wr_*` calls, adopted queue pairs and thread domains.

use ib_verbs::*;

use crate::sys::builder::DOORBELLS;
use crate::sys::habits::{self, Provider};
use crate::sys::users;
use crate::{CAPS, FAR, domain, drain, ids, on, reconnect, sys};

#[test]
fn writes_and_reads_in_a_row_share_one_doorbell() {
    let (pd, mut cq, _) = on(Provider::Mlx5);
    let mut qp = pd.qp_builder(&cq, &cq).caps(CAPS).wr_api(true).build().unwrap();
    reconnect(&mut qp);
    let buffer = |len| pd.buffer(len).unwrap();
    qp.post_send_batch([
        SendRequest::write(1, buffer(1), FAR),
        SendRequest::read(2, buffer(2), FAR.offset(1)),
        SendRequest::write_with_immediate(3, Inline(b"abc"), FAR, 77).unsignalled(),
        SendRequest::fetch_add(4, buffer(8), FAR, 1),
        SendRequest::write(5, [buffer(1), buffer(2)], FAR),
        SendRequest::send_with_immediate(6, buffer(6), 78),
    ])
    .unwrap();
    let first = ["write 8/1, [1]", "read 9/1, [2]", "write 8/1 with 77, 3 inline"];
    assert_eq!(DOORBELLS.take(), [&first[..], &["send with 78, [6]"]]);
    habits::run(true);
    assert_eq!(ids(&mut cq), [1, 2, 4, 5, 6]);
}

#[test]
fn an_efa_pair_is_adopted_and_names_its_peer_in_writes_and_reads() {
    let (pd, mut cq, _) = on(Provider::Efa);
    let builder = pd.qp_builder(&cq, &cq).caps(CAPS);
    let adopt = |operations| {
        users::adopt::<ReliableDatagram, ReliableDatagram>(&builder, &builder, operations)
    };
    assert!(builder.build::<ReliableDatagram>().is_err() && adopt(0).is_err());
    // Everything up to reads, but for sends with immediate data.
    let mut qp = adopt(0b1_0111).unwrap();
    let address = QpConfig::default().address_of(&qp.init(&QpConfig::default()).unwrap());
    qp.activate_srd().unwrap();
    let handle = pd.create_ah(&address).unwrap();
    let (peer, buffer) =
        (Destination { handle: &handle, qp_num: 5, qkey: 6 }, |len| pd.buffer(len).unwrap());
    let refused = qp
        .post_send_batch([
            SendRequest::write_srd(1, [buffer(1), buffer(2)], peer, FAR),
            SendRequest::send_srd(2, buffer(3), peer),
            SendRequest::read_srd(3, buffer(4), peer, FAR),
            SendRequest::write_srd_with_immediate(4, SgList::new(), peer, FAR, 9),
            SendRequest::send_srd_with_immediate(5, buffer(5), peer, 9),
        ])
        .unwrap_err();
    assert_eq!((refused.posted, refused.error.errno()), (4, Some(libc::EOPNOTSUPP)));
    let calls = [
        "write 8/1, peer 5/6, [1, 2]",
        "send, peer 5/6, [3]",
        "read 8/1, peer 5/6, [4]",
        "write 8/1 with 9, peer 5/6, []",
    ];
    assert_eq!(DOORBELLS.take(), [calls]);

    // A later completion would not prove that this one is over.
    let unsignalled = qp.post_send(SendRequest::write_srd(6, buffer(1), peer, FAR).unsignalled());
    assert!(matches!(unsignalled.unwrap_err().error, Error::Invalid(_)));
    drop(handle);
    assert_eq!(sys::HANDLES.get(), 1);
    drop(qp);
    assert_eq!((drain(&mut cq).count(), sys::HANDLES.get()), (4, 0));
}

#[test]
fn a_pair_of_other_objects_or_another_transport_is_not_adopted() {
    let (pd, cq) = domain();
    let (other_pd, other_cq) =
        (pd.context().create_pd().unwrap(), pd.context().create_cq(4).unwrap());
    let (builder, srq) = (pd.qp_builder(&cq, &cq), pd.create_srq(1, 1).unwrap());
    for maker in [
        other_pd.qp_builder(&cq, &cq),
        pd.qp_builder(&other_cq, &cq),
        pd.qp_builder(&cq, &other_cq),
        builder.clone().srq(&srq),
    ] {
        assert!(matches!(
            users::adopt::<Reliable, Reliable>(&maker, &builder, 0),
            Err(Error::Invalid(_))
        ));
    }
    assert!(matches!(
        users::adopt::<Datagram, Reliable>(&builder, &builder, 0),
        Err(Error::Invalid(_))
    ));
    let too_deep = builder.caps(QpCaps { max_send_wr: 9000, ..CAPS });
    let unmade = users::adopt::<Reliable, Reliable>(&too_deep, &too_deep, 0).unwrap_err();
    assert_eq!(unmade.errno(), Some(libc::EINVAL));
}

#[test]
fn a_pair_in_a_thread_domain_holds_it_and_uses_the_memory_of_its_protection_domain() {
    let (pd, mut cq) = domain();
    let threads = pd.create_thread_domain().unwrap();
    let foreign = pd.context().create_pd().unwrap().qp_builder(&cq, &cq);
    assert!(users::in_thread_domain(foreign, &threads).build::<Reliable>().is_err());
    let mut qp = users::in_thread_domain(pd.qp_builder(&cq, &cq), &threads).build().unwrap();
    drop(threads);
    assert!(users::is_in_a_thread_domain(&qp));
    reconnect(&mut qp);
    qp.post_send(SendRequest::send(1, pd.share(8, Access::empty()).unwrap().span(0..8).unwrap()))
        .unwrap();
    assert_eq!((ids(&mut cq), sys::DOMAINS.get()), (vec![1], 3));
    drop((qp, cq));
    assert_eq!(sys::DOMAINS.get(), 1);
}
