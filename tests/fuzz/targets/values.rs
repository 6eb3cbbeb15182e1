//! Single values. After `a` comes an address as a user types it. After `s` comes the content of
//! every sysfs file of a device.

#![no_main]

use std::fmt::{Debug, Display};
use std::fs;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::LazyLock;

use ib_fuzz::invariants::printable;
use ib_fuzz::tools::folder;
use ib_mad::{Destination, DirectedPath, Gid, Guid, Lid};
use ib_umad::{Error, Sysfs};

const DEVICE_FILES: &str = "node_type node_guid sys_image_guid node_desc device/vendor \
    device/current_link_speed device/current_link_width";
const PORT_FILES: &str = "lid lid_mask_count sm_lid sm_sl state phys_state rate cap_mask \
    link_layer gids/0 pkeys/0";

/// Every sysfs file of the device is a symbolic link to this file.
static VALUE: LazyLock<PathBuf> = LazyLock::new(|| {
    let (value, device) = (folder().join("value"), folder().join("class/infiniband/hca"));
    let of_device = DEVICE_FILES.split(' ').map(|it| device.join(it));
    let of_port = PORT_FILES.split(' ').map(|it| device.join("ports/1").join(it));
    for path in of_device.chain(of_port) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::os::unix::fs::symlink(&value, path).unwrap();
    }
    value
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| match input {
    [b'a', text @ ..] => address(&String::from_utf8_lossy(text)),
    [b's', content @ ..] => sysfs(content),
    _ => {}
});

fn address(text: &str) {
    parse::<Lid>(text);
    parse::<Guid>(text);
    parse::<Gid>(text);
    parse::<Destination>(text);
    if let Some(path) = parse::<DirectedPath>(text) {
        assert_eq!(path.hops(), text.matches(',').count());
        assert!(path.hops() <= DirectedPath::MAX_HOPS);
        assert!(path.ports().iter().all(|port| (1..=254).contains(port)));
    }
}

/// A value reads back from its printed form.
fn parse<T: FromStr<Err: Display> + Display + Debug + PartialEq>(text: &str) -> Option<T> {
    let value = printable(text.parse::<T>())?;
    assert_eq!(value.to_string().parse().ok().as_ref(), Some(&value));
    Some(value)
}

fn sysfs(input: &[u8]) {
    fs::write(&*VALUE, input).unwrap();
    let device = Sysfs::at(folder()).device("hca").unwrap();
    let port = device.port(1).unwrap();
    let text = String::from_utf8_lossy(input).trim().to_lowercase();

    judge(device.node_type());
    judge(device.pci_vendor_id());
    judge(device.pci_function().and_then(|function| function.link()));
    judge(port.lid());
    judge(port.lmc());
    judge(port.sm_sl());
    judge(port.state());
    judge(port.physical_state());
    judge(port.capabilities());
    judge(port.link_layer());
    judge(port.pkey(0));
    assert!(device.node_description().is_ok());
    if let Some(guid) = judge(device.node_guid()) {
        assert_eq!(format!("{:016x}", guid.0), text.replace(':', ""));
    }
    if let Some(gid) = judge(port.gid(0)) {
        assert_eq!(port.guid().unwrap(), gid.guid());
    }
    if let Some(rate) = judge(port.rate()) {
        assert!(rate.gbps().is_finite() && rate.gbps() >= 0.0);
        assert!(rate.lanes().is_none() || text.contains('x'));
        assert_ne!(rate.speed(), Some(""));
    }
}

/// An error names its file.
fn judge<T>(result: Result<T, Error>) -> Option<T> {
    printable(result.inspect_err(|error| assert!(error.to_string().contains("/hca/"), "{error}")))
}
