//! Made-up sysfs trees.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use ib_umad::Sysfs;

pub(crate) struct Tree {
    root: tempfile::TempDir,
    nodes: usize,
}

impl Tree {
    pub(crate) fn new() -> Self {
        Self { root: tempfile::tempdir().unwrap(), nodes: 0 }
    }

    pub(crate) fn sysfs(&self) -> Sysfs {
        Sysfs::at(&self.root).with_nodes_in(self.root.path().join("dev"))
    }

    /// The place of `path`, which is relative to `class/infiniband`.
    fn path(&self, path: &str) -> PathBuf {
        self.root.path().join("class/infiniband").join(path)
    }

    pub(crate) fn write(&self, path: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        std::fs::write(self.path(path), [text.as_ref(), b"\n"].concat()).unwrap();
    }

    pub(crate) fn link(&self, path: &str, target: &str) {
        std::os::unix::fs::symlink(self.path(target), self.path(path)).unwrap();
    }

    pub(crate) fn remove(&self, path: &str) {
        std::fs::remove_file(self.path(path)).unwrap();
    }

    /// Adds an Active HDR port with the next umad node, then applies `changes`.
    pub(crate) fn port(&mut self, device: &str, number: u8, guid: u16, changes: &[(&str, &str)]) {
        let gid = format!("fe80:0000:0000:0000:0002:c903:0000:{guid:04x}");
        let files = [
            ("state", "4: ACTIVE"),
            ("phys_state", "5: LinkUp"),
            ("rate", "200 Gb/sec (4X HDR)"),
            ("lid", "0x2a"),
            ("lid_mask_count", "2"),
            ("sm_lid", "0x1"),
            ("sm_sl", "3"),
            ("cap_mask", "0xa651e848"),
            ("link_layer", "InfiniBand"),
            ("gids/0", &gid),
        ];
        for (name, text) in files.iter().chain(changes) {
            self.write(&format!("{device}/ports/{number}/{name}"), text);
        }
        for kind in ["umad", "issm"] {
            let node = format!("../infiniband_mad/{kind}{}", self.nodes);
            self.write(&format!("{node}/ibdev"), device);
            self.write(&format!("{node}/port"), number.to_string());
        }
        self.nodes += 1;
    }

    /// Adds a device whose files block whoever opens them, as those of a hung adapter do.
    pub(crate) fn hung_device(&self, device: &str) {
        std::fs::create_dir_all(self.path(&format!("{device}/ports/1/gids"))).unwrap();
        let files = [
            "node_type",
            "ports/1/state",
            "ports/1/link_layer",
            "ports/1/cap_mask",
            "ports/1/gids/0",
        ];
        let made = Command::new("mkfifo").args(files).current_dir(self.path(device)).status();
        assert!(made.unwrap().success());
    }

    /// Runs `job`, and fails if it opens a file of a hung device.
    pub(crate) fn unhindered<T: Send + 'static>(&self, job: fn(Sysfs) -> T) -> T {
        let (sender, result) = std::sync::mpsc::channel();
        let sysfs = self.sysfs();
        std::thread::spawn(move || sender.send(job(sysfs)));
        result.recv_timeout(Duration::from_secs(60)).expect("no other device is read")
    }
}
