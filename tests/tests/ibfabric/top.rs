//! `ibfabric top`: its figures, its refresh, and its screen in a real terminal.

use std::time::Duration;

use ib_mad::traffic::{Doubt, Traffic, tick_bytes};
use ib_mad::watch::Meter;
use ib_tests::fake::{Counter, Fake};
use ib_tests::{Fabric, installed, tool, topology};
use serde_json::{Value, json};

use crate::traffic_model::Model;

const SAVED: &str = "top --from @now --since @before";

fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|sum| sum["name"] == name).unwrap()
}

#[test]
fn ports_come_busiest_first_and_are_summed() {
    let mut model = Model::new();
    model.send("h01>h11", 0.5).send("h02>h12", 0.25).send("h03>h00", 0.9).run().save();
    let json = model.site.run(&format!("{SAVED} --json")).assert_ok().json();
    let first = &json["ports"][0];
    assert_eq!((&first["load"], &first["sent"]), (&json!(0.9), &json!(22_500_000_000_u64)));
    assert_eq!(named(&json["hosts"], "h11")["received"], 12_500_000_000_u64);
    assert_eq!(named(&json["uplinks"], "leaf0")["load"], 0.25);
    assert_eq!(named(&json["tiers"], "leaves to spines")["load"], 0.0625);
    model.site.run(SAVED).assert_out(&["180.0", "90%", "56 ports over 10.0 s; no congestion."]);
    model.site.run("top --from @before --since @now").assert_status(2).assert_err(&["earlier"]);
}

#[test]
fn a_counter_that_was_reset_or_is_full_is_unknown() {
    let mut model = Model::new();
    model.site.count(("h10", 1), Counter::XmitData, 1 << 40);
    model.restart();
    model.site.count(("h10", 1), Counter::XmitData, 1 << 30);
    model.site.count(("h11", 1), Counter::XmitData, u64::MAX);
    model.send("h20>h21", 0.1).run().save();
    let run = model.site.run(&format!("{SAVED} --json"));
    let json = run.assert_ok().assert_err(&["2 ports are unknown"]).json();
    assert_eq!(json["ports"][0]["load"], 0.1);
    for (host, why) in [("h10", "reset"), ("h11", "saturated")] {
        let sum = named(&json["hosts"], host);
        assert_eq!((&sum["load"], &sum["unknown"]["load"]), (&Value::Null, &json!(why)));
    }
}

#[test]
fn a_job_sees_its_links_and_who_shares_them() {
    let mut model = Model::new();
    model.send("h01>h11", 0.3).send("h02>h21", 0.6).send("h30>h31", 0.9).run().save();
    let run = model.site.run(&format!("{SAVED} --hosts h01,h11,h99 --all"));
    run.assert_ok().assert_out(&["leaf0/6", "links: h02 mlx5_0 (60%)."]).assert_err(&["h99"]);
    assert!(!run.out.contains("h30") && !run.out.contains("leaf0/5"), "{}", run.out);
    model.site.run(&format!("{SAVED} --hosts nobody")).assert_status(2).assert_err(&["nobody"]);
}

#[test]
fn hosts_are_called_as_in_findings() {
    let mut model = Model::new();
    let guid = model.port("h11", 1).node().guid();
    model.site.write("names", format!("{guid} \"gpu7.example.org mlx5_0\"\n"));
    model.send("h01>h11", 0.5).run().save();
    let json = model.site.run(&format!("{SAVED} --json --node-name-map @names")).json();
    assert_eq!(named(&json["hosts"], "gpu7")["received"], 12_500_000_000_u64);
}

#[test]
fn older_switches_have_a_longer_tick() {
    let fabric = Fake::lab().client().discover().unwrap();
    let tick = |name: &str| {
        tick_bytes(fabric.nodes().find(|node| node.to_string() == name).unwrap().port(7).unwrap())
    };
    assert_eq!((tick("leaf1"), tick("leaf2")), (128, 8));
}

#[test]
fn a_hung_switch_delays_no_other_figures() {
    let fake = Fake::from_topology(&topology::fat_tree(64));
    let mut client = fake.client();
    let snapshot = client.snapshot(&Default::default()).unwrap();
    fake.change(|network| network.node("spine0020").silent = true);
    let (mut meter, start, mut early) =
        (Meter::new(&snapshot, &Default::default()), fake.elapsed(), None);
    let refresh = meter.refresh(|readings| early = Some((fake.elapsed() - start, readings)));
    let all = client.run(refresh).unwrap();
    let (after, early) = early.unwrap();
    assert!(after < Duration::from_millis(50), "{after:?}");
    assert_eq!(early.ports, all.ports);
    let traffic = Traffic::of(&snapshot.fabric, &snapshot.counters, &all);
    let unread =
        traffic.loads().iter().filter(|load| load.rates.sent.doubt() == Some(Doubt::Unread));
    assert_eq!((unread.count(), traffic.loads().len()), (2, 256));

    // The hung switch is not asked again, because other switches would count those requests as
    // errors.
    let lid = fake.change(|network| network.port(("spine0020", 0)).lid);
    assert!(fake.take_requests().iter().any(|request| request.lid == lid));
    meter.drop_silent(&all);
    assert_eq!(client.run(meter.refresh(drop)).unwrap().ports, all.ports);
    assert!(fake.take_requests().iter().all(|request| request.lid != lid));
}

/// A tmux server of its own, with one window of 80 by 24.
struct Terminal(std::path::PathBuf);

impl Terminal {
    fn tmux(&self, arguments: &[&str]) -> String {
        let mut command = std::process::Command::new(installed("tmux", "tmux"));
        let output = command.arg("-uS").arg(&self.0).args(arguments).output().unwrap();
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    #[track_caller]
    fn await_text(&self, text: &str) -> String {
        for _ in 0..1200 {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if screen.contains(text) {
                return screen;
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        panic!("no {text:?} in\n{}", self.tmux(&["capture-pane", "-p"]));
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}

#[test]
fn the_screen_takes_keys_and_is_restored_after_a_signal() {
    let lab = Fabric::lab();
    lab.write("names", "0x0002c9030000d000 \"gpu04 with a name that is far too long\"\n");
    let pane = format!(
        "before=$(stty -g)\n\
         sh -c 'echo $$ >pid; LD_PRELOAD=$PRELOAD exec \"$0\" top --interval 1 --node-name-map names' '{}'\n\
         echo \"status $? $([ \"$before\" = \"$(stty -g)\" ] && echo restored)\"; read -r _\n",
        tool("ibfabric").display()
    );
    lab.write("pane", pane);
    let terminal = Terminal(lab.path("tmux"));
    let start = "export PRELOAD=$LD_PRELOAD; unset LD_PRELOAD; \
                 tmux -f /dev/null -uS tmux new -d -x 80 -y 24 sh pane >/dev/null 2>&1";
    assert!(lab.command("sh").args(["-c", start]).status().unwrap().success());

    terminal.await_text("22 ports over");
    terminal.tmux(&["send", "/far", "Enter"]);
    assert!(!terminal.await_text("/ far").contains("leaf1"));
    terminal.await_text("oo long/1");
    terminal.tmux(&["send", "Enter"]);
    terminal.await_text("4x HDR, 200.0 Gb/s each way");

    let pid = lab.read("pid");
    assert!(lab.command("sh").args(["-c", &format!("kill {pid}")]).status().unwrap().success());
    assert!(!terminal.await_text("status 143 restored").contains("Congestion"));
    assert_eq!(terminal.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]), "0 1\n");
}
