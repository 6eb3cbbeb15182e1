//! A fabric of Debian's ibsim and OpenSM.

use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use crate::{Background, Hooked, Shell, Verdict, installed, programs, topology};

/// A running ibsim with its own sockets. Programs run on the topology's first node, with `wire.c`
/// preloaded. ibsim serves at most ten programs at a time, and a program that is killed goes on
/// counting as one of the ten.
#[derive(Debug)]
pub struct Fabric(Shell);

impl Fabric {
    /// Starts [`topology::LAB`] with OpenSM.
    pub fn lab() -> Self {
        Self::start(topology::LAB)
    }

    /// Starts ibsim and OpenSM on the text of a topology, and waits until the subnet is up.
    pub fn start(topology: &str) -> Self {
        let fabric = Self::without_sm(topology);
        fabric.start_sm(&[]);
        fabric
    }

    /// Starts ibsim alone: links are in Init, and nothing is routed.
    pub fn without_sm(topology: &str) -> Self {
        let fabric = Self::unattached(topology);
        // LD_PRELOAD cannot name a path with a space, which the target folder's may have.
        let source = include_str!("../rig/wire.c");
        let wire = fabric.path("wire.so");
        let compiled = programs::compile("wire.so", source, &["-shared", "-fPIC"]);
        symlink(compiled, &wire).expect("linking wire.so");
        let preload = format!("{}:{}", wire.display(), programs::umad2sim().display());
        Self(fabric.env("LD_PRELOAD", preload))
    }

    /// Starts ibsim, but attaches no program to it. The guest's tests attach the kernel instead.
    pub fn unattached(topology: &str) -> Self {
        let shell = Shell::new();
        let folder = shell.scratch.folder.path();
        let socket = folder.file_name().expect("the scratch folder has a name");
        let mut shell = shell.env("IBSIM_SOCKNAME", socket.display());
        for name in ["WIRE_DIR", "OSM_CACHE_DIR", "OSM_TMP_DIR"] {
            shell = shell.env(name, folder.display());
        }

        let mut words = vec![installed("ibsim", "ibsim-utils").display().to_string()];
        words.extend(limits(topology));
        words.extend(["-s".into(), "fabric.topo".into()]);
        shell.write("fabric.topo", topology);
        let simulator = shell.patience(START_UP).spawn("ibsim", words, "ibsim.log");
        let fabric = Self(shell);
        fabric.daemons().push(simulator);
        fabric.console("");
        fabric
    }

    /// The prefix of the names of ibsim's sockets.
    pub fn socket_name(&self) -> &str {
        self.variable("IBSIM_SOCKNAME")
    }

    /// Starts OpenSM with more `arguments`, and waits until the subnet is up. It sweeps only when a
    /// trap tells it to. Its log is the scratch file `opensm.log`.
    pub fn start_sm(&self, arguments: &[&str]) {
        self.stop_sm();
        let program = installed("opensm", "opensm").display().to_string();
        let log = self.write("opensm.log", "").display().to_string();
        let words = [&[&*program, "-d2", "-s0", "-f", &log], arguments].concat();
        let words = words.into_iter().map(String::from).collect();
        let shell = self.env("WIRE_MANAGER", 1).patience(START_UP);
        let mut manager = shell.spawn("opensm", words, "opensm.log");
        manager.wait_for("SUBNET UP");
        self.daemons().push(manager);
    }

    /// Kills OpenSM. The subnet stays as it was configured.
    pub fn stop_sm(&self) {
        self.daemons().truncate(1);
    }

    /// Starts a MAD server at `node` with `spawn`, and returns when it waits for requests. This stops
    /// OpenSM, because ibsim passes requests only to a client that claims to be the SM.
    ///
    /// ```no_run
    /// let lab = ib_tests::Fabric::lab();
    /// let _server = lab.serve("gpu04", |shell| shell.spawn_ours("ibping -S"));
    /// ```
    pub fn serve(&self, node: &str, spawn: impl FnOnce(Shell) -> Background) -> Background {
        self.stop_sm();
        let starting = self.write("server.starting", "");
        let shell = self.at(node).env("SIM_SET_ISSM", 1);
        let mut server = spawn(shell.env("WIRE_STARTING", starting.display()));
        server.wait_until("its first wait for a MAD", |_| !starting.exists());
        server
    }

    /// Returns a shell in which `hook` sees the destination LID and the MAD of each request, and
    /// decides what happens to it. Only one program at a time can run in that shell.
    ///
    /// ```no_run
    /// use ib_tests::{Fabric, Verdict, View};
    ///
    /// let lab = Fabric::lab();
    /// let hooked = lab.hooked(|_lid, mad| match mad[1] {
    ///     0x21 => {
    ///         (mad[3], mad[67]) = (0x81, 7);
    ///         Verdict::Answer
    ///     }
    ///     _ => Verdict::Pass,
    /// });
    /// hooked.same(View::Exact, "ibccquery Timestamp 5");
    /// ```
    pub fn hooked(
        &self,
        hook: impl FnMut(u16, &mut [u8; 256]) -> Verdict + Send + 'static,
    ) -> Hooked {
        Hooked::start(self, hook)
    }

    /// Runs one command on ibsim's console, and returns what ibsim printed. For example:
    ///
    /// - `Error "gpu04" 100`: the node loses all that is sent to it.
    /// - `Unlink "gpu04"[1]`, `ReLink "gpu04"[1]`, `Link "gpu04"[1] "leaf1"[9]`.
    /// - `PerformanceSet "leaf2"[2] PortCounters.SymbolErrorCounter=65535`.
    pub fn console(&self, line: &str) -> String {
        const MARK: &str = "simulator verbose level is";
        let simulator = &mut self.daemons()[0];
        let seen = simulator.output().len();
        simulator.tell(&format!("{line}\nVerbose"));
        let output = simulator.wait_until(line, |output| output[seen..].contains(MARK));
        output[seen..].into()
    }

    /// The first daemon is ibsim. The second is OpenSM, if it is running.
    fn daemons(&self) -> MutexGuard<'_, Vec<Background>> {
        let daemons = self.scratch.daemons.lock();
        daemons.unwrap_or_else(PoisonError::into_inner)
    }
}

const START_UP: Duration = Duration::from_secs(540);

/// The options that make ibsim's tables big enough.
fn limits(topology: &str) -> [String; 4] {
    let (mut nodes, mut switches, mut ports) = (8, 8, 64);
    for mut words in topology.lines().map(str::split_whitespace) {
        if let Some(kind @ ("Switch" | "Ca" | "Hca" | "Rt")) = words.next() {
            let count: Option<usize> = words.next().and_then(|word| word.parse().ok());
            nodes += 1;
            switches += usize::from(kind == "Switch");
            ports += 1 + count.expect("a node's line gives its number of ports");
        }
    }
    [("N", nodes), ("S", switches), ("P", ports), ("L", 0xc000)]
        .map(|(option, limit)| format!("-{option}{limit}"))
}

impl Deref for Fabric {
    type Target = Shell;

    fn deref(&self) -> &Shell {
        &self.0
    }
}

impl AsRef<Shell> for Fabric {
    fn as_ref(&self) -> &Shell {
        self
    }
}
