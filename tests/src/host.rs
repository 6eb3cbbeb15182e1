//! Hosts with a made-up `/sys/class`.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Deref;
use std::path::PathBuf;

use crate::{Shell, installed};

/// A host whose programs see made-up devices as the real ones, in a private mount namespace.
///
/// The ports are named `umad0`, `umad1` and so on, in the order given. No device node exists, so no
/// MAD can be sent. That also makes `Host::new([])` the place to test a tool that should need no
/// fabric.
#[derive(Debug)]
pub struct Host(Shell);

/// The sysfs files of a device. By default they describe a healthy ConnectX-6 with one port.
#[derive(Clone, Debug)]
pub struct Device {
    name: String,
    files: Files,
    ports: BTreeMap<u8, Port>,
}

/// The sysfs files of a port. By default they describe an Active HDR InfiniBand port.
#[derive(Clone, Debug)]
pub struct Port(Files);

type Files = BTreeMap<String, String>;

/// A script that mounts the folder `$0` on `/sys`, hides any real device nodes, and runs its
/// arguments as a command.
const ENTER: &str = r#"mount --bind "$0" /sys &&
    { [ ! -d /dev/infiniband ] || mount -t tmpfs none /dev/infiniband; } && exec "$@""#;

impl Host {
    /// Makes a host with these devices.
    pub fn new(devices: impl IntoIterator<Item = Device>) -> Self {
        let mut shell = Shell::new();
        let root = shell.path("sys");
        fs::create_dir_all(root.join("class/infiniband")).expect("making a class folder");
        let unshare = installed("unshare", "util-linux").display().to_string();
        let words = [&unshare, "-rm", "sh", "-c", ENTER, &root.to_string_lossy()];
        shell.wrapper = words.map(String::from).into();

        let host = Self(shell);
        host.set("infiniband_mad/abi_version", "5");
        let mut umad = 0;
        for Device { name, files, ports } in devices {
            host.set_all(&format!("infiniband/{name}"), &files);
            for (number, Port(files)) in ports {
                host.set_all(&format!("infiniband/{name}/ports/{number}"), &files);
                host.set(&format!("infiniband_mad/umad{umad}/ibdev"), &name);
                host.set(&format!("infiniband_mad/umad{umad}/port"), &number.to_string());
                umad += 1;
            }
        }
        host
    }

    /// The folder that stands for `/sys`.
    pub fn sysfs(&self) -> PathBuf {
        self.path("sys")
    }

    /// Writes a line to a file below `/sys/class`.
    pub fn set(&self, path: &str, text: &str) {
        self.write(&format!("sys/class/{path}"), format!("{text}\n"));
    }

    fn set_all(&self, folder: &str, files: &Files) {
        for (path, text) in files {
            self.set(&format!("{folder}/{path}"), text);
        }
    }
}

impl Device {
    /// A device whose node, system image and port 1 have this GUID.
    pub fn new(name: &str, guid: u64) -> Self {
        let files = files(&[
            ("node_type", "1: CA"),
            ("hca_type", "MT4123"),
            ("fw_ver", "20.39.1002"),
            ("hw_rev", "0x0"),
            ("node_guid", &groups(guid)),
            ("sys_image_guid", &groups(guid)),
            ("node_desc", &format!("host {name}")),
        ]);
        let ports = [(1, Port::new(guid))].into();
        Self { name: name.into(), files, ports }
    }

    /// Adds or replaces a port.
    pub fn port(mut self, number: u8, port: Port) -> Self {
        self.ports.insert(number, port);
        self
    }

    /// Replaces all ports.
    pub fn ports(mut self, ports: impl IntoIterator<Item = (u8, Port)>) -> Self {
        self.ports = ports.into_iter().collect();
        self
    }

    /// Adds or replaces a file.
    pub fn set(mut self, path: &str, text: &str) -> Self {
        self.files.insert(path.into(), text.into());
        self
    }

    /// Leaves a file out.
    pub fn without(mut self, path: &str) -> Self {
        assert!(self.files.remove(path).is_some(), "no device file {path}");
        self
    }
}

impl Port {
    /// A port with this GUID.
    pub fn new(guid: u64) -> Self {
        Self(files(&[
            ("state", "4: ACTIVE"),
            ("phys_state", "5: LinkUp"),
            ("rate", "200 Gb/sec (4X HDR)"),
            ("lid", "0x2a"),
            ("lid_mask_count", "0"),
            ("sm_lid", "0x1"),
            ("sm_sl", "0"),
            ("cap_mask", "0xa651e848"),
            ("link_layer", "InfiniBand"),
            ("gids/0", &format!("fe80:0000:0000:0000:{}", groups(guid))),
            ("pkeys/0", "0xffff"),
        ]))
    }

    /// Adds or replaces a file.
    pub fn set(mut self, path: &str, text: &str) -> Self {
        self.0.insert(path.into(), text.into());
        self
    }

    /// Leaves a file out.
    pub fn without(mut self, path: &str) -> Self {
        assert!(self.0.remove(path).is_some(), "no port file {path}");
        self
    }
}

fn files(pairs: &[(&str, &str)]) -> Files {
    let owned = |&(path, text): &(&str, &str)| (path.into(), text.into());
    pairs.iter().map(owned).collect()
}

/// A GUID as sysfs writes it.
fn groups(guid: u64) -> String {
    let group = |shift: u32| format!("{:04x}", guid >> shift & 0xffff);
    [48, 32, 16, 0].map(group).join(":")
}

impl Deref for Host {
    type Target = Shell;

    fn deref(&self) -> &Shell {
        &self.0
    }
}

impl AsRef<Shell> for Host {
    fn as_ref(&self) -> &Shell {
        self
    }
}
