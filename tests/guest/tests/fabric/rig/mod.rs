//! The lab fabric of ibsim, some of whose hosts are devices of the guest's kernel.

mod adapter;
mod bridge;
mod frame;
mod port;
mod simulator;
mod sys;

use std::ops::Deref;
use std::time::{Duration, Instant};
use std::{fs, thread};

use ib_guest_tests::{debian, shell};
use ib_mad::{Client, Config};
use ib_tests::{Background, Fabric, Verdict, topology};

use self::adapter::Adapter;
use self::bridge::Bridge;
pub(crate) use self::port::Violation;

/// The longest wait for anything that must happen.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// A host of the lab fabric that the kernel has a device for.
#[derive(Clone, Copy)]
pub(crate) struct Host {
    pub(crate) node: &'static str,
    pub(crate) device: &'static str,
    pub(crate) lid: u16,
    pub(crate) port_guid: &'static str,
}

/// The host on which programs run by default.
pub(crate) const LOGIN: Host = host("login01", "sim0", 1, "0x0002c9030000a001");
/// The host on which the first subnet manager runs.
pub(crate) const GPU: Host = host("gpu04", "sim1", 5, "0x0002c9030000d001");
pub(crate) const STORE: Host = host("store03", "sim2", 3, "0x0002c9030000c001");
pub(crate) const QDR: Host = host("qdr02", "sim3", 2, "0x001175000000b001");
/// The hosts, in the order in which the kernel numbers their devices.
const HOSTS: [Host; 4] = [LOGIN, GPU, STORE, QDR];

const fn host(node: &'static str, device: &'static str, lid: u16, port_guid: &'static str) -> Host {
    Host { node, device, lid, port_guid }
}

impl Host {
    /// Reads a sysfs file of the host's port. Returns an empty string if the file is missing.
    pub(crate) fn sysfs(&self, file: &str) -> String {
        let path = format!("/sys/class/infiniband/{}/ports/1/{file}", self.device);
        fs::read_to_string(path).unwrap_or_default().trim().into()
    }

    #[track_caller]
    pub(crate) fn wait_for(&self, file: &str, value: &str) {
        let what = format!("{value} in {file} of {}", self.device);
        wait_until(&what, || (self.sysfs(file) == value).then_some(()));
    }

    pub(crate) fn client(&self) -> Client {
        let mut client = Client::open(Some(self.device), None).unwrap();
        *client.config_mut() = patient();
        client
    }

    pub(crate) fn tokio_client(&self) -> ib_mad::tokio::Client {
        ib_mad::tokio::Client::open(Some(self.device), None, patient()).unwrap()
    }
}

/// Settings under which a busy machine causes no timeout.
fn patient() -> Config {
    let mut config = Config::default();
    config.timeout = Duration::from_secs(5);
    config
}

/// Calls `attempt` until it returns a value, and panics if that takes longer than [`PATIENCE`].
#[track_caller]
pub(crate) fn wait_until<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        thread::sleep(Duration::from_millis(100));
    }
}

/// A running fabric. Only one can exist at a time. Dropping it removes its devices, and fails the
/// test if the kernel has logged a warning.
pub(crate) struct Lab {
    // Fields are dropped in this order, and each needs those below it.
    manager: Option<Background>,
    bridge: Bridge,
    fabric: Fabric,
    _log: KernelLog,
}

impl Lab {
    /// Starts the fabric, with OpenSM on [`GPU`].
    pub(crate) fn start() -> Self {
        Self::with_grh_at(&[])
    }

    /// Starts the fabric. The ports of these hosts require a GRH, as a virtual function may.
    pub(crate) fn with_grh_at(virtual_functions: &[Host]) -> Self {
        shell("[ -e /dev/simadapter ] || /busybox insmod /simadapter.ko; dmesg --clear");
        let fabric = Fabric::unattached(topology::LAB);
        let adapters = (1..).zip(HOSTS).map(|(number, host)| {
            let requires_grh = virtual_functions.iter().any(|own| own.node == host.node);
            Adapter::new(fabric.socket_name(), host.node, number, requires_grh)
        });
        let bridge = Bridge::start(adapters.collect());
        let mut lab = Self { manager: None, bridge, fabric, _log: KernelLog };
        lab.restart_manager("");
        if !virtual_functions.is_empty() {
            lab.learn_guids();
        }
        lab
    }

    /// Replaces the OpenSM on [`GPU`] by one with these options, and waits until the subnet is up.
    pub(crate) fn restart_manager(&mut self, options: &str) {
        self.kill_manager();
        // With the higher priority, it does not hand over to one that starts later.
        let mut manager = self.spawn_manager(GPU, &format!("--priority 1 {options}"));
        manager.wait_for("SUBNET UP");
        self.manager = Some(manager);
        HOSTS.iter().for_each(|host| host.wait_for("state", "4: ACTIVE"));
    }

    pub(crate) fn kill_manager(&mut self) {
        self.manager = None;
    }

    /// Starts an OpenSM that sweeps only when a trap tells it to. As a standby, it takes over
    /// within a few seconds.
    pub(crate) fn spawn_manager(&self, host: Host, options: &str) -> Background {
        let settings = "sminfo_polling_timeout 1000\npolling_retry_number 2\n";
        let file = self.write(&format!("{}/opensm.conf", host.node), settings);
        let folder = self.path(host.node);
        let shell = self.env("OSM_CACHE_DIR", folder.display());
        shell.env("OSM_TMP_DIR", folder.display()).spawn_theirs(&format!(
            "opensm -F {} -g {} -d2 -s0 -t 2000 -f stdout {options}",
            file.display(),
            host.port_guid
        ))
    }

    /// Gives ibsim a [console command](Fabric::console), and tells the kernel what it changed.
    pub(crate) fn console(&self, line: &str) {
        self.fabric.console(line);
        self.bridge.with(|cables| cables.refresh());
    }

    /// From now on, `hook` sees each packet that [`LOGIN`] sends to ibsim, including every retry.
    pub(crate) fn hook(&self, hook: impl FnMut(u16, &mut [u8; 256]) -> Verdict + Send + 'static) {
        self.bridge.with(|cables| cables.hook = Some(Box::new(hook)));
    }

    /// The reasons for which ports have dropped packets since the last call.
    pub(crate) fn take_violations(&self) -> Vec<Violation> {
        self.bridge.with(|cables| std::mem::take(&mut cables.violations).into_iter().collect())
    }

    /// Waits until a port has dropped a packet, and returns the reasons.
    pub(crate) fn wait_for_violations(&self) -> Vec<Violation> {
        wait_until("a violation", || Some(self.take_violations()).filter(|all| !all.is_empty()))
    }

    /// Takes the device of [`LOGIN`] from the kernel, as unloading its driver would.
    pub(crate) fn remove_device(&self) {
        drop(self.bridge.with(|cables| cables.adapters[0].take_device()));
        LOGIN.wait_for("state", "");
    }

    pub(crate) fn restore_device(&self) {
        self.bridge.with(|cables| cables.adapters[0].add_device());
    }

    /// Reads the port GUID of each LID from `ibnetdiscover --ports`, whose lines begin with a
    /// port's type, LID, number and GUID.
    fn learn_guids(&self) {
        let listing = self.theirs(&format!("ibnetdiscover -C {} --ports", GPU.device));
        let guids = listing.assert_ok().out.lines().map(|line| {
            let words = Vec::from_iter(line.split_whitespace());
            (words[1].parse().unwrap(), u64::from_str_radix(&words[3][2..], 16).unwrap())
        });
        self.bridge.with(|cables| cables.guids = guids.collect());
    }
}

impl Deref for Lab {
    type Target = Fabric;

    fn deref(&self) -> &Fabric {
        &self.fabric
    }
}

/// When dropped, this fails the test if the kernel's log has a warning.
struct KernelLog;

impl Drop for KernelLog {
    fn drop(&mut self) {
        let dmesg = debian("dmesg").output().unwrap();
        assert!(dmesg.status.success() || thread::panicking(), "{dmesg:?}");
        let log = String::from_utf8(dmesg.stdout).unwrap();
        // A lockup means only that the host was too busy to run the guest.
        let complaints = ["Invalid directed", "no receive posted", "WARNING", "BUG"];
        let mut lines = log.lines().filter(|line| !line.contains("lockup"));
        let complains = lines.any(|line| complaints.iter().any(|text| line.contains(text)));
        assert!(!complains || thread::panicking(), "the kernel complained:\n{log}");
    }
}
