//! The two things that these tests cannot do safely.

#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::time::Duration;

use ib_verbs::*;

use crate::rig::*;

pub(crate) fn is_readable(descriptor: &impl AsRawFd, wait: Option<Duration>) -> bool {
    let mut entry = libc::pollfd { fd: descriptor.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: there is one entry.
    unsafe { libc::poll(&mut entry, 1, wait.unwrap().as_millis() as i32) == 1 }
}

#[test]
#[ignore = "needs the guest: tests/guest/run"]
fn raw_requests_use_the_callers_memory() {
    let (mut a, mut b) = pair::<Reliable>();
    let mut bytes = *b"my own";
    let start = bytes.as_mut_ptr();
    b.receive(1, 8);
    // SAFETY: `bytes` outlives the region, and is left alone until the completion.
    let (_region, sent) = unsafe {
        let region = a.pd.register_raw(start, 6, Access::empty()).unwrap();
        let entries = [Sge { addr: start as u64, length: 6, lkey: region.lkey() }];
        (region, a.run(SendRequest::send(2, RawList::new(&entries))))
    };
    assert_eq!((sent.id(), sent.status()), (2, Status::Success));
    assert_eq!(message(&mut b.cq), b"my own");
}
