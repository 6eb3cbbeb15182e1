//! Faulty fabrics and their reports. The reports are kept in `target/tmp/report`, where you can
//! open them.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use ib_tests::fake::{Cable, Counter, Fake, Node, Speed};
use ib_tests::topology;

pub(crate) fn file(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("report");
    std::fs::create_dir_all(&folder).unwrap();
    folder.join(name)
}

/// In the options, `@` stands for the folder of the pages.
pub(crate) fn run(fake: &Fake, arguments: &str) {
    let arguments = arguments.replace('@', &file("").display().to_string());
    fake.ours(&format!("ibfabric {arguments}")).assert_ok().assert_no_set();
}

/// The fake subnet manager does not balance its routes.
pub(crate) fn page(fake: &Fake, name: &str, options: &str) -> PathBuf {
    run(fake, &format!("report @{name}.html --ignore route-imbalance {options}"));
    file(&format!("{name}.html"))
}

/// 2,048 hosts and their plan, with leaf0007 hung, a cable missing and a few other faults.
pub(crate) fn large() -> PathBuf {
    let mut plan = "Device,Port,Device,Port,Rack,Label\n".to_owned();
    for (leaf, index) in (0..64).flat_map(|leaf| (0..32).map(move |index| (leaf, index))) {
        let (host, port) = (leaf * 32 + index, index + 1);
        writeln!(plan, "leaf{leaf:04},{port},gpu{host:05},1,R{leaf},H-{host}").unwrap();
        let label = if host == 2 * 32 + 5 { "=1+1".into() } else { format!("U-{host}") };
        writeln!(plan, "leaf{leaf:04},{},spine{index:04},{},R{leaf},{label}", port + 32, leaf + 1)
            .unwrap();
    }
    std::fs::write(file("large.csv"), plan).unwrap();
    let fake = Fake::from_topology(&topology::fat_tree(2048));
    fake.change(|network| {
        network.node("gpu00611").ports[1].counters.insert(Counter::RcvErrors, 3);
        network.port(("leaf0004", 3)).counters.insert(Counter::SymbolErrors, 65535);
        for (a, b) in [(("leaf0040", 42), ("spine0009", 41)), (("leaf0050", 1), ("gpu01600", 1))] {
            network.unplug(a);
            network.plug(&Cable::new(a, b).degraded(Speed::Hdr, 1));
        }
        network.unplug(("leaf0002", 38));
        network.node("leaf0007").silent = true;
    });
    page(&fake, "large", "--plan @large.csv")
}

/// Two pods, each of four rails and two spines, under two cores. Hosts `dgx00` to `dgx13` have an
/// adapter on each leaf of their pod, from `leaf0-0` to `leaf1-3`.
pub(crate) fn three_tiers_of_rails() -> Fake {
    let (mut nodes, mut cables) = (Vec::new(), Vec::new());
    for pod in 0..2 {
        for rail in 0..4 {
            let leaf = format!("leaf{pod}-{rail}");
            for host in 0..4 {
                let name = format!("dgx{pod}{host} mlx5_{rail}");
                nodes.push(Node::adapter(&name, 1));
                cables.push(Cable::new((&name, 1), (&leaf, host + 1)));
            }
            for spine in 0..2 {
                cables.push(Cable::new(
                    (&leaf, 5 + spine),
                    (&format!("spine{pod}-{spine}"), rail + 1),
                ));
            }
            nodes.push(Node::switch(&leaf, 8));
        }
        for spine in 0..2 {
            let name = format!("spine{pod}-{spine}");
            for core in 0..2 {
                cables.push(Cable::new(
                    (&name, 5 + core),
                    (&format!("core{core}"), pod * 2 + spine + 1),
                ));
            }
            nodes.push(Node::switch(&name, 8));
        }
    }
    nodes.extend(["core0", "core1"].map(|name| Node::switch(name, 8)));
    nodes.push(Node::adapter("sharp", 1).with(|node| node.device_id = 0xcf09));
    cables.push(Cable::new(("sharp", 1), ("core0", 8)));
    Fake::new(nodes, cables)
}
