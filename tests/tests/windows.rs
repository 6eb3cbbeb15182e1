//! Runs the Windows programs under Wine, and compares them with the Linux programs. `tests/run
//! windows` builds them, and also the stand-in for `libibumad.dll` in `tests/windows/`.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use ib_tests::{Fabric, Host, Run, Shell, View};
use regex::Regex;

/// A file that `tests/windows/run` has built.
fn built(name: &str) -> PathBuf {
    Path::new(&env::var_os("IB_TESTS_WINDOWS").expect("use `tests/run windows`")).join(name)
}

/// The program of that name, and its arguments.
fn words(line: &str) -> Vec<String> {
    let words = shlex::split(line).unwrap();
    let own = built(&format!("bin/{}.exe", words[0]));
    let (program, skip) = if own.exists() { (own, 1) } else { (built("bin/ib-diags.exe"), 0) };
    [program.display().to_string()].into_iter().chain(words.into_iter().skip(skip)).collect()
}

/// Adds a folder to Windows' PATH.
fn with_path(shell: &Shell, folder: &Path) -> Shell {
    shell.env("WINEPATH", format!("Z:{}", folder.display()))
}

/// Runs a command line on a Windows host that has an adapter in this fabric.
fn on_windows(fabric: &Shell, line: &str) -> Run {
    let (fabric, words) = (with_path(fabric, &built("dll")), words(line));
    let words = ["wine"].into_iter().chain(words.iter().map(String::as_str));
    fabric.run(built("relay"), &Vec::from_iter(words))
}

/// Runs a command line on a Windows machine with no RDMA software.
fn on_laptop(shell: &Shell, line: &str) -> Run {
    shell.run("wine", &Vec::from_iter(words(line).iter().map(String::as_str)))
}

#[track_caller]
fn assert_equal(windows: &Run, linux: &Run) {
    let time = Regex::new(r"as of [-\d]+ [:\d]+").unwrap();
    let all = |run: &Run| {
        format!("{}\nstatus {}\n{}", time.replace_all(&run.out, ""), run.status, run.err)
    };
    if let Some(difference) = View::Exact.diff(&all(linux), &all(windows)) {
        panic!("`{}` differs on Windows:\n{difference}", linux.line);
    }
}

#[track_caller]
fn same_on_both(fabric: &Shell, lines: &str) {
    for line in lines.split([';', '\n']).map(str::trim).filter(|line| !line.is_empty()) {
        let linux = fabric.ours(line);
        assert!(!linux.out.is_empty(), "{linux}");
        assert_equal(on_windows(fabric, line).assert_no_set(), &linux);
    }
}

#[track_caller]
fn refused_on_both(fabric: &Shell, line: &str) {
    assert_equal(on_windows(fabric, line).assert_refused(&[]), &fabric.ours(line));
}

/// A scratch folder with the files of an earlier release.
fn laptop() -> Host {
    let laptop = Host::new([]);
    let release = Path::new(env!("CARGO_MANIFEST_DIR")).join("releases/0.1.1");
    for file in fs::read_dir(release).unwrap().map(Result::unwrap) {
        laptop.write(file.file_name().to_str().unwrap(), fs::read(file.path()).unwrap());
    }
    laptop
}

#[test]
#[ignore = "needs Wine"]
fn ibstat_prints_what_it_does_on_linux_at_every_rate() {
    let lab = Fabric::lab();
    on_windows(&lab, "ibstat").assert_ok().assert_out(&["Rate: 40 (FDR10)"]);
    on_windows(&lab.at("qdr02"), "ibstat").assert_ok().assert_out(&["Rate: 40\n"]);
    same_on_both(&lab, "ibstat -l; ibstat -s; ibstat -p; ibstat ibsim0 1");
    refused_on_both(&lab, "ibstat ibsim0 2");
    refused_on_both(&lab, "ibstat nope");
    // Neither the library nor ibsim's sysfs knows HDR, so only the adapter's own answer is right.
    on_windows(&lab.at("gpu04"), "ibstatus").assert_ok().assert_out(&["200 Gb/sec (4X HDR)"]);
    // ibsim's sysfs leaves out the name of SDR, as only old kernels do.
    on_windows(&lab.at("slow05"), "ibstatus").assert_ok().assert_out(&["2.5 Gb/sec (1X SDR)"]);
    same_on_both(&lab.at("slow05"), "ibstat");
    for host in ["login01", "qdr02", "store03"] {
        same_on_both(&lab.at(host), "ibstat; ibstatus");
    }
}

#[test]
#[ignore = "needs Wine"]
fn queries_print_what_they_do_on_linux() {
    let lab = Fabric::lab();
    refused_on_both(&lab, "saquery NR 99");
    refused_on_both(&lab, "ibportstate 10 99");
    same_on_both(&lab,
        "saquery; saquery PIR; saquery LFTR; saquery -p; saquery -c; saquery --json
         ibportstate -D 0 1; ibportstate 10 1 query; ibportstate 11 1
         smpquery mepi 10 1; smpquery nd 6; sminfo; ibaddr; perfquery 11 2; ibroute 10; ibtracert 1 5
         iblinkinfo; ibnetdiscover; ibqueryerrors --counters",
    );
}

#[test]
#[ignore = "needs Wine"]
fn ibportstate_changes_a_port_as_it_does_on_linux() {
    let (windows, linux) = (Fabric::lab(), Fabric::lab());
    for line in ["ibportstate 10 2 speed 1", "ibportstate 10 1 fdr10 0", "ibportstate 10 1 disable"]
    {
        assert_equal(&on_windows(&windows, line), &linux.ours(line));
    }
    let enabled = |fabric: &Fabric| fabric.theirs("smpquery -D pi 0,1 2");
    enabled(&windows).assert_out(&["LinkSpeedEnabled:................2.5 Gbps\n"]);
    enabled(&windows).assert_same(View::Exact, &enabled(&linux));
}

#[test]
#[ignore = "needs Wine"]
fn a_check_finds_what_it_does_on_linux() {
    let lab = Fabric::lab();
    same_on_both(&lab, "ibfabric check; ibfabric path login01 gpu04; ibfabric show leaf1");
    lab.console(r#"PerformanceSet "leaf2"[1] PortCounters.SymbolErrorCounter=65535"#);
    lab.console(r#"Error "qdr02" 100"#);
    same_on_both(&lab, "ibfabric check -t 100");
    on_windows(&lab, "ibfabric snapshot -t 100 taken.snap");
    lab.ours("ibfabric check --from taken.snap").assert_out(&["silent-node", "qdr02", "gpu04"]);
}

#[test]
#[ignore = "needs Wine"]
fn the_library_and_the_async_client_work() {
    let lab = Fabric::lab();
    on_windows(&lab, "umad_tests").assert_ok().assert_out(&["ok. 6 passed"]);
    let names = on_windows(&lab, "async_nodes 10 5 12");
    assert_eq!(names.assert_ok().out, "10: \"leaf1\"\n5: \"gpu04 mlx5_0\"\n12: \"spine1\"\n");
}

#[test]
#[ignore = "needs Wine"]
fn each_way_in_which_the_library_fails_is_reported() {
    let lab = Fabric::lab();
    let failing = |fault, line| on_windows(&lab.env("STAND_IN", fault), line);
    failing("no-driver", "saquery").assert_failed(&["cannot open ibsim0 port 1", "umad_open_port"]);
    failing("no-agent", "saquery").assert_failed(&["cannot register", "umad_register"]);
    failing("no-send", "saquery").assert_failed(&["cannot send", "umad_send", "os error 31"]);
    failing("unplug", "ibfabric check").assert_status(2).assert_err(&["umad_recv", "removed"]);
    failing("roce", "saquery").assert_failed(&["only Ethernet ports"]);
    failing("roce", "ibstat").assert_ok().assert_out(&["Link layer: Ethernet"]);

    let without_mads = failing("no-send", "ibstat");
    without_mads.assert_out(&["Rate: 40\n", "Capability mask: unknown"]);
    without_mads.assert_err(&["cannot read the capability mask"]);
    assert_ne!(failing("no-send", "ibstat --strict").status, 0);
}

#[test]
#[ignore = "needs Wine"]
fn without_the_library_a_live_command_says_so_and_the_current_folder_is_not_searched() {
    let laptop = laptop();
    laptop.write("libibumad.dll", fs::read(built("dll/libibumad.dll")).unwrap());
    for line in ["ibstat", "ibstat -l", "saquery", "ibportstate 1 1", "ibfabric check"] {
        on_laptop(&laptop, line).assert_failed(&["cannot load libibumad.dll", "OFED for Windows"]);
    }
    laptop.write("other/libibumad.dll", fs::read(built("bin/bcryptprimitives.dll")).unwrap());
    let wrong = with_path(&laptop, &laptop.path("other"));
    on_laptop(&wrong, "ibstat").assert_failed(&["lacks the function umad_size"]);
    on_laptop(&laptop, "ibfabric host").assert_status(2).assert_err(&["unrecognized subcommand"]);
}

#[test]
#[ignore = "needs Wine"]
fn files_are_read_without_the_library() {
    let (laptop, lab) = (laptop(), Fabric::lab());
    laptop.write(
        "saved.txt",
        lab.theirs("ibnetdiscover --cache lab.cache").assert_ok().out.replace('\n', "\r\n"),
    );
    laptop.write("lab.cache", fs::read(lab.path("lab.cache")).unwrap());
    for line in [
        "ibfabric check --from sick-fabric.snap --plan sick-fabric.csv",
        "ibfabric check --from faults.snap --since before.snap --json",
        "ibfabric check --from faults.snap --known faults.json",
        "ibfabric check --from saved.txt",
        "ibfabric diff before.snap faults.snap",
        "ibfabric show leaf1 --from lab.snap",
        "ibfabric inventory --from sick-fabric.snap",
        "ibfabric explain lanes-lost",
        "iblinkinfo --load-cache lab.cache",
        "ibnetdiscover --load-cache lab.cache",
    ] {
        let linux = laptop.ours(line);
        assert!(!linux.out.is_empty(), "{line}: {}", linux.err);
        assert_equal(&on_laptop(&laptop, line), &linux);
    }
}

#[test]
#[ignore = "needs Wine"]
fn files_are_written_with_the_same_care() {
    let laptop = laptop();
    laptop.ours("ibfabric report --from sick-fabric.snap linux.html");
    // The second page replaces a shorter one, and the third a longer one.
    for from in ["lab.snap", "sick-fabric.snap", "lab.snap", "sick-fabric.snap"] {
        assert_eq!(
            on_laptop(&laptop, &format!("ibfabric report --from {from} pagé.html")).status,
            0
        );
    }
    assert_eq!(laptop.read("pagé.html"), laptop.read("linux.html"));

    let before = fs::read(laptop.path("lab.snap")).unwrap();
    fs::hard_link(laptop.path("lab.snap"), laptop.path("twin.snap")).unwrap();
    for (output, reason) in [
        ("LAB.SNAP", "reads that file"),
        ("twin.snap", "reads that file"),
        ("before.snap", "that is a snapshot"),
        (r"'\\.\PhysicalDrive0'", "that is a disk"),
    ] {
        let line = format!("ibfabric report --from lab.snap {output}");
        on_laptop(&laptop, &line).assert_failed(&[reason]);
    }
    assert_eq!(fs::read(laptop.path("lab.snap")).unwrap(), before);
    on_laptop(&laptop, "smpquery -K --capture keys.pcap pi 1").assert_failed(&["would hold keys"]);
    assert!(!laptop.path("keys.pcap").exists());
}

#[test]
#[ignore = "needs Wine"]
fn a_history_is_shared_with_linux() {
    let lab = Fabric::lab();
    lab.ours("ibfabric record --history h.db --once").assert_ok();
    lab.console(r#"Unlink "qdr02""#);
    on_windows(&lab, "ibfabric record --history h.db --once").assert_ok();
    let laptop = laptop();
    laptop.write("h.db", fs::read(lab.path("h.db")).unwrap());
    let line = "ibfabric history leaf1 2 --history h.db";
    assert_equal(on_laptop(&laptop, line).assert_out(&["down"]), &laptop.ours(line));
}

#[test]
#[ignore = "needs Wine"]
fn a_history_has_one_recorder_and_can_be_read_meanwhile() {
    let lab = Fabric::lab();
    lab.ours("ibfabric record --history h.db --once").assert_ok();
    let wait_until_claimed = |is_claimed: bool| {
        let start = Instant::now();
        while lab.path("h.db-recording").exists() != is_claimed {
            assert!(start.elapsed() < Duration::from_secs(120), "claimed: {}", !is_claimed);
            thread::sleep(Duration::from_millis(20));
        }
    };
    let mut relay = with_path(&lab, &built("dll")).command(built("relay"));
    relay.arg("wine").args(words("ibfabric record --history h.db --interval 1"));
    let mut relay = relay.stderr(Stdio::null()).spawn().unwrap();
    wait_until_claimed(true);
    let second = on_windows(&lab, "ibfabric record --history h.db --once");
    let reader = on_windows(&lab, "ibfabric cables --history h.db");
    // Without its relay, the stand-in ends the recorder as a crash would.
    relay.kill().unwrap();
    relay.wait().unwrap();
    second.assert_failed(&["another ibfabric is recording"]);
    reader.assert_ok();
    wait_until_claimed(false);
    on_windows(&lab, "ibfabric record --history h.db --once").assert_ok();
}
