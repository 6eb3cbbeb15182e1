//! Every tool, on fabrics whose nodes give wrong answers. Each tool must finish, report what it
//! saw, and change nothing.

mod conduct;

use std::fs;

use ib_mad::smp::{NodeInfo, PortInfo, SwitchInfo};
use ib_mad::snapshot::Snapshot;
use ib_mad::{ClassPortInfo, Guid, Layout, Lid};
use ib_tests::Run;
use ib_tests::fake::{Answer, Cable, Fake, Network, Node, Request};
use tempfile::TempDir;

use self::conduct::{QUERIES, SWEEPS};

/// Far more than any tool needs here, so that a loop fails the test instead of hanging it.
const MAX_REQUESTS: usize = 200_000;

/// The longest that a tool may wait for the fabric, on the simulated clock.
const MAX_MS: f64 = 60_000.0;

/// A fabric, and the files saved before it began to lie.
struct Scene {
    fake: Fake,
    folder: TempDir,
}

impl Scene {
    fn new(fake: Fake) -> Self {
        let folder = TempDir::new().unwrap();
        conduct::remember(&fake, folder.path());
        Self { fake, folder }
    }

    fn lab() -> Self {
        Self::new(conduct::lab())
    }

    fn lie(self, mut hook: impl FnMut(&Request, &mut Network) -> Answer + Send + 'static) -> Self {
        let mut requests = 0;
        self.fake.hook(move |request, network| {
            requests += 1;
            assert!(requests < MAX_REQUESTS, "the requests do not end");
            hook(request, network)
        });
        self
    }

    /// Changes one attribute wherever it is asked for. `edit` also gets the node's name.
    fn edit<A: ib_mad::Attribute>(
        self,
        mut edit: impl FnMut(&str, &mut A) + Send + 'static,
    ) -> Self {
        self.lie(move |request, network| match &request.node {
            Some(node) if request.is::<A>() => {
                network.answer(request).edit_as(|attribute| edit(node, attribute))
            }
            _ => network.answer(request),
        })
    }

    fn run(&self, line: &str) -> Run {
        let run = conduct::run(&self.fake, self.folder.path(), line);
        assert!(run.wire.ms < MAX_MS, "too slow: {run}");
        run
    }

    /// Runs every tool, and then reads back the files that they wrote.
    fn run_all(&self) -> Vec<Run> {
        let lines = SWEEPS.iter().chain(QUERIES).chain(&[
            "iblinkinfo --load-cache @/now.cache",
            "ibfabric check --routes --from @/now.snap",
        ]);
        let forms = lines.flat_map(|line| conduct::forms(line));
        let runs = forms.map(|line| self.run(&line)).collect();
        Snapshot::open(self.folder.path().join("now.snap")).unwrap();
        self.run("iblinkinfo --load-cache @/now.cache").assert_ok();
        runs
    }

    /// Asserts that discovery and the health check both complain, in these words.
    fn assert_reported(&self, words: &[&str]) {
        self.run("ibnetdiscover --strict").assert_failed(words);
        assert_ne!(self.run("ibfabric check").status, 0);
    }
}

#[test]
fn wrong_port_counts_hide_no_other_node() {
    let scene = Scene::lab().edit(|node, info: &mut NodeInfo| match node {
        "qdr02" => info.set_num_ports(0),
        "leaf2" => info.set_num_ports(7),
        "spine1" | "gpu04" => info.set_num_ports(255),
        _ => {}
    });
    scene.run_all();
    scene.assert_reported(&["port 1 of 0", "spine1"]);
    scene.run("ibnetdiscover").assert_out(&["store03", "gpu04", "router06"]);
}

#[test]
fn one_guid_everywhere_is_reported() {
    let scene = Scene::lab().edit(|_, info: &mut NodeInfo| {
        info.set_node_guid(Guid(7));
        info.set_port_guid(Guid(7));
    });
    scene.run_all();
    scene.assert_reported(&["GUID"]);
}

#[test]
fn one_lid_everywhere_is_reported() {
    let scene = Scene::lab().edit(|_, info: &mut PortInfo| {
        info.set_lid(Lid(0xbfff));
        info.set_lmc(7);
    });
    scene.run_all();
    scene.run("ibfabric check").assert_status(1).assert_out(&["LID"]);
}

/// A switch that is cabled to itself, and that reports a new GUID each time it is asked.
fn mirrors() -> Scene {
    let fake = Fake::new(
        [Node::adapter("me", 1), Node::switch("leaf", 3)],
        [Cable::new(("me", 1), ("leaf", 1)), Cable::new(("leaf", 2), ("leaf", 3))],
    );
    let mut guid = 0;
    Scene::new(fake).edit(move |_, info: &mut NodeInfo| {
        guid += 1;
        info.set_node_guid(Guid(guid));
        info.set_port_guid(Guid(guid));
    })
}

/// Discovery sees two endless chains of switches. With more cables it would see a tree and stop at
/// the size limit instead, which `library/discovery` tests with a lower limit.
#[test]
fn endless_new_guids_end_at_the_hop_limit() {
    let scene = mirrors();
    // These sweeps are long, so each is run in one form only.
    for (index, line) in SWEEPS.iter().enumerate() {
        scene.run(&conduct::forms(line).cycle().nth(index).unwrap());
    }
    scene.assert_reported(&["hops"]);
}

#[test]
fn a_redirect_loop_is_reported() {
    const REDIRECT: u16 = 0x02;

    let scene = Scene::lab().lie(|request, network| {
        if request.is_smp() {
            return network.answer(request);
        }
        let mut info = ClassPortInfo::default();
        info.set_redirect_lid(Lid(if request.lid == 10 { 11 } else { 10 }));
        info.set_redirect_qp(1);
        request.reply_with(REDIRECT, info.as_bytes())
    });
    scene.run_all();
    for line in ["perfquery 5", "saquery", "ibqueryerrors --strict"] {
        scene.run(line).assert_failed(&["redirect"]);
    }
    scene.run("ibfabric check").assert_failed(&["redirect"]);
}

#[test]
fn huge_tables_end_at_the_last_lid() {
    let scene = Scene::lab().edit(|node, info: &mut SwitchInfo| {
        if node == "spine1" {
            info.set_linear_fdb_cap(u16::MAX);
            info.set_linear_fdb_top(Lid(u16::MAX));
            info.set_multicast_fdb_cap(u16::MAX);
            info.set_multicast_fdb_top(Lid(u16::MAX));
        }
    });
    scene.run_all();
    let run = scene.run("ibroute -n 12");
    assert!(run.assert_out(&["0x0005 003"]).wire.mads < 800, "{run}");
}

#[test]
fn descriptions_stay_text() {
    let text = "\x1b[2J\x07\r\nFAKE\tFAKE\x08\x7f\u{9b}\u{85}\u{202e}\"\\\n</script><FAKE>";
    let scene = Scene::lab();
    scene.fake.change(|network| {
        for node in &mut network.nodes {
            node.description = [text.as_bytes(), b"\x9b\xff"].concat();
            // Fill the whole field, so that there is no terminating NUL.
            node.description.resize(64, b'\\');
        }
        // A silent node makes the tools print messages and findings that contain node names.
        network.node("qdr02").silent = true;
    });
    for run in scene.run_all() {
        let text = format!("\n{}\n{}", run.out, run.err);
        let forged = ["\nFAKE", "\tFAKE", "\n</script>"];
        assert!(!forged.iter().any(|line| text.contains(line)), "{run}");
    }
    scene.run("ibfabric check").assert_out(&["FAKE"]);
    let page = fs::read_to_string(scene.folder.path().join("now.html")).unwrap();
    assert!(page.contains("FAKE") && !page.contains("<FAKE") && !page.contains('\x1b'));
}

#[test]
fn a_device_that_goes_away_fails_any_sweep() {
    let scene = Scene::lab();
    for line in SWEEPS.iter().flat_map(|line| conduct::forms(line)) {
        let all = scene.run(&line).wire.mads;
        for last in [all.div_ceil(2), all] {
            let (fake, mut sent) = (conduct::lab(), 0);
            fake.hook(move |request, network| {
                sent += 1;
                match sent == last {
                    true => Answer::device_removed(),
                    false => network.answer(request),
                }
            });
            conduct::run(&fake, scene.folder.path(), &line).assert_failed(&["removed"]);
        }
    }
}
