//! `--diff` and `--filterdownports`.

use ib_tests::{Fabric, View, topology};

use super::{GPU04, LEAF2, with};

/// Saves the lab as the cache `old`, and starts a lab with these changes. Returns the changed lab,
/// which is also saved as the cache `new`.
fn changed_lab(changes: &[(&str, &str)], console: &[&str]) -> Fabric {
    let before = Fabric::lab();
    before.theirs("ibnetdiscover --cache old").assert_ok();
    let change = |text: String, (old, new): &(&str, &str)| text.replace(old, new);
    let after = Fabric::without_sm(&changes.iter().fold(topology::LAB.into(), change));
    after.write("old", std::fs::read(before.path("old")).unwrap());
    for line in console {
        after.console(line);
    }
    after.start_sm(&[]);
    after.theirs("ibnetdiscover --cache new").assert_ok();
    after
}

#[test]
fn nodes_and_cables_that_came_went_or_moved_are_shown_as_by_the_c_tools() {
    let lab = changed_lab(
        &[("0x0002c9030000e000", "0x0002c9030000e800"), ("Switch\t8", "Switch\t9")],
        &[
            r#"Unlink "router06"[1]"#,
            r#"Unlink "store03"[2]"#,
            r#"Unlink "gpu04"[1]"#,
            r#"Link "gpu04"[1] "leaf1"[9]"#,
        ],
    );
    let lines = [
        "ibnetdiscover",
        "ibnetdiscover -f -g",
        "ibnetdiscover --diffcheck SW,port",
        "ibnetdiscover --diffcheck ca,router",
        "iblinkinfo",
        "iblinkinfo -l -p",
        "iblinkinfo --switches-only",
        "iblinkinfo --cas-only",
        "iblinkinfo -d",
        "iblinkinfo --diffcheck state",
        "iblinkinfo --diffcheck port",
        "iblinkinfo --filterdownports old",
    ];
    lab.same(View::Exact, &with(&lines, "--diff old --load-cache new"));
    lab.same(View::Exact, &with(&lines, "--diff new --load-cache old"));
    lab.same(View::ByBlock, "ibnetdiscover --diff old");
    lab.same(View::AnyOrder, "iblinkinfo --diff old");
    lab.same(View::AnyOrder, &with(&["iblinkinfo", "iblinkinfo -d"], "--filterdownports old"));
    for tool in ["ibnetdiscover", "iblinkinfo"] {
        assert_eq!(lab.ours(&format!("{tool} --diff new")).assert_ok().out, "");
    }

    // Debian's tool compares a chosen node with itself.
    let one = lab.ours("iblinkinfo -S gpu04 --diff old");
    let lines: Vec<&str> = one.out.lines().collect();
    assert!(lines[1].starts_with("< ") && lines[1].contains("\"leaf2\""), "{lines:?}");
    assert!(lines[2].starts_with("> ") && lines[2].contains("\"leaf1\""), "{lines:?}");

    let changes = lab.ours("ibnetdiscover --diff old --diffcheck ca,port --json").json();
    let changes = changes["changes"].as_array().unwrap();
    let moved = changes.iter().find(|change| change["after"]["node_guid"] == GPU04).unwrap();
    assert_eq!(moved["before"]["ports"][0]["peer"]["node_guid"], LEAF2);
    assert_eq!(moved["after"]["ports"][0]["peer"]["port"], 9);
    let count = |side: &str| changes.iter().filter(|change| change[side].is_null()).count();
    assert_eq!((count("before"), count("after")), (1, 1));
}

#[test]
fn lids_and_descriptions_count_when_asked_for() {
    let lab =
        changed_lab(&[("gpu04 mlx5_0", "gpu44 mlx5_0"), ("# lid 2 lmc", "# lid 22 lmc")], &[]);
    assert_eq!(lab.ours("ibnetdiscover --diff old").assert_ok().out, "");
    let lines = [
        "ibnetdiscover --diffcheck ca,lid",
        "ibnetdiscover --diffcheck ca,nodedesc",
        "ibnetdiscover --diffcheck sw,ca,port,lid,nodedesc",
        "iblinkinfo --diffcheck port,lid",
        "iblinkinfo --diffcheck port,nodedesc -l",
    ];
    lab.same(View::Exact, &with(&lines, "--diff old --load-cache new"));
    // Debian's tool crashes on a heading that differs.
    let renamed = lab.ours("iblinkinfo --diff old --diffcheck nodedesc");
    assert_eq!(renamed.out, "< CA: gpu04 mlx5_0:\n> CA: gpu44 mlx5_0:\n");

    for (line, cause) in [
        ("ibnetdiscover --diffcheck port", "compare nothing"),
        ("ibnetdiscover --diffcheck sw,state", "\"state\""),
        ("iblinkinfo --diffcheck ,", "port, state"),
    ] {
        lab.ours(&format!("{line} --diff old")).assert_refused(&[cause]);
    }
}
