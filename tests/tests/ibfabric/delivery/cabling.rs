//! Devices that still have their factory names are identified by their cables.

use ib_tests::fake::Fake;

use super::Site;

/// Asserts that the generated name map lists exactly the nodes whose names have one of these
/// prefixes, each with its correct name.
#[track_caller]
fn assert_named(site: &Site, starts: &[&str]) {
    let run = site.run("topology --format names --plan @plan.csv");
    let mut expected = Vec::new();
    site.fake.change(|network| {
        let nodes = network
            .nodes
            .iter()
            .filter(|own| starts.iter().any(|start| own.name.starts_with(start)));
        expected.extend(nodes.map(|node| format!("{:#018x} \"{}\"", node.guid, node.name)));
    });
    let mut lines: Vec<_> = run.assert_ok().out.lines().skip(1).collect();
    lines.sort_unstable();
    expected.sort_unstable();
    assert_eq!(lines, expected);
}

#[test]
fn a_correct_site_passes_whatever_has_no_name() {
    for starts in [&["spine2", "spine3", "gpu12"][..], &["spine", "leaf"], &["gpu01 mlx5_1"], &[""]]
    {
        let site = Site::new();
        site.unname(starts);
        site.run("check --plan @plan.csv").assert_ok();
        assert_named(&site, starts);
    }
}

#[test]
fn a_plan_that_gives_no_adapters_identifies_them_too() {
    for starts in [&["spine", "leaf"][..], &["gpu12"], &["gpu12 mlx5_1"], &[""]] {
        let site = Site::new();
        site.write("plan.csv", site.read("plan.csv").replace("mlx5_0", "1").replace("mlx5_1", "1"));
        site.unname(starts);
        site.run("check --plan @plan.csv").assert_ok();
        let run = site.run("topology --format slurm --plan @plan.csv");
        run.assert_ok().assert_out(&["Nodes=gpu[00-03]\n", "Nodes=gpu[10-13]\n"]);
    }
}

#[test]
fn wrong_cables_give_the_same_findings_with_and_without_names() {
    let mut random = fastrand::Rng::with_seed(24);
    for round in 0..40 {
        let site = Site::new();
        let leaves = ["leaf0-0", "leaf0-1", "leaf1-0", "leaf1-1"];
        let mut uplink = |leaf: u8| {
            let up = random.u8(0..8);
            (
                (leaves[usize::from(leaf)], 11 + up),
                format!("spine{}", up / 2),
                1 + 2 * leaf + up % 2,
            )
        };
        let [(a, a_spine, a_port), (b, b_spine, b_port), (c, c_spine, c_port)] =
            [0, 1, 2].map(|step| uplink((round + step) % 4));
        let plugged =
            [[a, (&b_spine, b_port)], [b, (&a_spine, a_port)], [(c.0, 20), (&c_spine, c_port)]];
        site.recable(&[a, b, c], &plugged);
        let mut named = site.findings("--plan @plan.csv", "message");
        let starts: &[&str] = if round % 2 == 0 { &["spine", "leaf"] } else { &[""] };
        site.unname(starts);
        let mut unnamed = site.findings("--plan @plan.csv", "message");
        named.sort();
        unnamed.sort();
        assert!(!named.is_empty());
        assert_eq!(unnamed, named, "round {round}");
        assert_named(&site, starts);
    }
}

#[test]
fn a_new_adapter_in_the_wrong_port_is_one_moved_cable() {
    let site = Site::new();
    site.unname(&["gpu1"]);
    site.recable(&[("leaf1-0", 2)], &[[("leaf1-0", 7), ("gpu11 mlx5_0", 1)]]);
    assert_eq!(site.findings("--plan @plan.csv", "rule"), ["cable-moved"]);
    site.run("check --plan @plan.csv")
        .assert_out(&["gpu11 mlx5_0", "from leaf1-0 port 7 to port 2"]);
}

#[test]
fn a_device_with_another_name_is_not_taken_for_the_planned_one() {
    let site = Site::new();
    site.fake.change(|network| network.node("gpu11 mlx5_0").description = "gpu99 mlx5_0".into());
    site.run("check --plan @plan.csv").assert_status(1).assert_out(&["gpu99"]);
}

#[test]
fn of_two_equal_matches_neither_is_chosen() {
    let site = Site::new();
    site.unname(&["spine2", "spine3"]);
    for (leaf, port) in [("leaf0-0", 1), ("leaf0-1", 3), ("leaf1-0", 5), ("leaf1-1", 7)] {
        let crossed = [[(leaf, 15), ("spine3", port)], [(leaf, 17), ("spine2", port)]];
        site.recable(&[(leaf, 15), (leaf, 17)], &crossed);
    }
    site.run("check --plan @plan.csv").assert_status(2).assert_err(&[
        "spine2",
        "spine3",
        "equally well",
    ]);
    let run = site.run("topology --format names --plan @plan.csv");
    assert!(!run.assert_status(2).assert_err(&["equally well"]).out.contains("spine"));
}

#[test]
fn the_chips_of_a_new_xdr_switch_get_one_name() {
    let site = Site::of(Fake::xdr(true));
    let hosts = (0..8).map(|host| {
        format!("leaf{},sw{}p{},gpu{host},mlx5_0\n", host / 4, host % 4 / 2 + 1, host % 2 + 1)
    });
    let rest = "leaf0,sw4p2,login,1\nleaf0,sw5p1,spine,sw1p1\nleaf1,sw5p1,spine,sw1p2\n";
    site.write("plan.csv", hosts.collect::<String>() + rest);
    site.run("check --plan @plan.csv").assert_ok();
    site.fake.change(|network| {
        for chip in 1..=4 {
            network.node(&format!("leaf1/{chip}")).description =
                format!("MF0;nvos:Q3400_RA/U{chip}").into();
        }
    });
    site.run("check --plan @plan.csv").assert_ok();
    let run = site.run("topology --format names --plan @plan.csv");
    run.assert_ok().assert_out(&["\"MF0;leaf1:Q3400_RA/U1\"", "\"MF0;leaf1:Q3400_RA/U4\""]);
}
