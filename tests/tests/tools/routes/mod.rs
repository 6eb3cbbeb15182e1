//! The tools that read routes or resolve addresses: `ibroute`, `dump_fts`, `ibtracert`, `ibaddr`,
//! `sminfo` and `smpdump`.

mod faults;
mod reference;
mod saved;
mod targets;
mod xdr;

use ib_tests::fake::{Answer, Fake};

const GPU04: &str = "0x0002c9030000d001";

/// Makes a fabric lose every SMP that starts out by LID, as an XDR fabric may.
fn drop_lid_routed_smps(fake: &Fake) {
    fake.hook(|request, network| match request.is_smp() && request.lid != 0xffff {
        true => Answer::none(),
        false => network.answer(request),
    });
}
