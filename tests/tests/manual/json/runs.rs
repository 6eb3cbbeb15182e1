//! The runs from which the page learns each command's keys.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use ib_tests::fake::{Cable, Counter, Fake};
use ib_tests::firmware::Firmware;
use ib_tests::{Fabric, Run};
use serde_json::Value;

use crate::terminal::Terminal;
use crate::{cluster, scenarios};

/// Each line has a heading of the page, and the command lines whose keys are listed under it. The
/// first word of a command line says where it runs: see [`place`]. An indented line continues the
/// line before it.
const LINES: &str = "\
ibfabric cables = history ibfabric cables --history fabric.db; cluster ibfabric cables --phy
ibfabric check = lab ibfabric check -v --routes --plan before.snap --known known.json
  lab ibfabric check --partitions --watch 1 --hosts gpu04,login01 --phy
  lab ibfabric check -v --from examples/sick-fabric.snap --plan examples/sick-fabric.csv
  history ibfabric check --history fabric.db; cluster ibfabric check --phy
ibfabric diff = lab ibfabric diff before.snap
ibfabric events = events ibfabric events
ibfabric explain = lab ibfabric explain
ibfabric history = history ibfabric history leaf2 7 --history fabric.db
ibfabric history --forget = history ibfabric history leaf2 7 --history fabric.db --forget
ibfabric host = host ibfabric host --ports 4 --rate 200
ibfabric inventory = lab ibfabric inventory --phy
ibfabric inventory --cables = lab ibfabric inventory --cables --phy
ibfabric path = lab ibfabric path login01 gpu04 --phy; lab ibfabric path login01 qdr02
  lab ibfabric path qdr02 gpu04; cluster ibfabric path gpu001 gpu009
ibfabric record = lab ibfabric record --once --history new.db
ibfabric report = lab ibfabric report page.html
ibfabric show = lab ibfabric show gpu04 --phy; lab ibfabric show leaf2 --phy -v
ibfabric snapshot = lab ibfabric snapshot after.snap
ibfabric top = traffic ibfabric top --since before.snap --from now.snap
  traffic ibfabric top --since before.snap --from now.snap --hosts gpu001,gpu011
  lab ibfabric top --once
ibfabric topology = cluster ibfabric topology --format slurm
ibfabric topology --format names = lab ibfabric topology --format names --plan before.snap
ibstat and ibstatus = host ibstat; host ibstatus
ibnetdiscover = lab ibnetdiscover; lab ibnetdiscover -g
iblinkinfo = lab iblinkinfo
ibnetdiscover --diff and iblinkinfo --diff = lab ibnetdiscover --diff before.cache
  lab iblinkinfo --diff before.cache
ibnodes, ibhosts, ibswitches and ibrouters = lab ibnodes; lab ibhosts; lab ibswitches; lab ibrouters
ibcacheedit = lab ibcacheedit before.cache after.cache
ibroute, dump_fts, dump_lfts and dump_mfts = lab ibroute 10; lab dump_fts; lab dump_lfts
  lab ibroute -M -a 10 0xc000 0xc001; lab dump_mfts
ibtracert = lab ibtracert 1 5
ibaddr = lab ibaddr
ibping = lab ibping -c 1 5
ibsysstat = lab ibsysstat 5 host; lab ibsysstat 5 cpu
sminfo = lab sminfo
ibportstate = lab ibportstate 10 7; lab ibportstate --wait 11 2 reset
perfquery = lab perfquery 11 1; lab perfquery -x 11 1; lab perfquery -a 11 1,2
  lab perfquery -r 11 1; lab perfquery -c 11 1
ibqueryerrors = lab ibqueryerrors --details; lab ibqueryerrors -k
smpquery = sim smpquery NI 10; sim smpquery ND 10; sim smpquery SI 10; sim smpquery PI 10 1
  sim smpquery MEPI 10 1; sim smpquery PKeys 5; sim smpquery GI 5; sim smpquery SL2VL 10 1
  sim smpquery VLArb 10 1
smpdump = lab smpdump 10 0x11; lab smpdump -s 10 0x10
saquery NodeRecord = sim saquery
saquery PortInfoRecord = sim saquery PIR 5; sim saquery -s
saquery PathRecord = sim saquery -p
saquery MCMemberRecord = sim saquery -g; sim saquery -m
saquery LFTRecord = sim saquery LFTR 10
saquery ClassPortInfo = sim saquery -c
ibccquery = lab ibccquery CI 10; lab ibccquery CK 10; lab ibccquery SS 10; lab ibccquery SP 10 1
  lab ibccquery CS 5; lab ibccquery CT 5; lab ibccquery CL 10; lab ibccquery Timestamp 5
ibccconfig = lab ibccconfig CS 5 0 1 0 0 0 0
vendstat = lab vendstat -N 10; lab vendstat -R 10,ff 10; lab vendstat -W 10,ff,f 10";

/// The runs under one heading.
pub(super) struct Runs {
    pub(super) heading: String,
    pub(super) lines: Vec<String>,
    pub(super) outputs: Vec<Value>,
}

type Runner = Box<dyn Fn(&str) -> Run>;

pub(super) static RUNS: LazyLock<Vec<Runs>> = LazyLock::new(|| {
    let mut places = BTreeMap::new();
    let run_all = |entry: &str| {
        let (heading, lines) = entry.split_once(" = ").unwrap();
        let mut runs = Runs { heading: heading.into(), lines: Vec::new(), outputs: Vec::new() };
        for (name, line) in lines.split("; ").map(|line| line.split_once(' ').unwrap()) {
            let runner = places.entry(name.to_owned()).or_insert_with(|| place(name));
            let run = runner(&format!("{line} --json"));
            let outputs = serde_json::Deserializer::from_str(&run.out).into_iter::<Value>();
            let outputs = Vec::from_iter(outputs.map(Result::unwrap));
            let has_keys = |output: &Value| output.as_object().unwrap().len() > 2;
            assert!(outputs.iter().any(has_keys), "this run printed no result: {run}");
            runs.lines.push(line.into());
            runs.outputs.extend(outputs);
        }
        runs
    };
    LINES.replace("\n  ", "; ").lines().map(run_all).collect()
});

fn place(name: &str) -> Runner {
    let terminal = match name {
        "lab" => sick_lab(),
        "cluster" => {
            let (fake, firmware) = cluster::with_firmware();
            scenarios::damage_cable(&firmware);
            cluster::break_several_things(&fake);
            Terminal::on(&fake)
        }
        "events" => scenarios::maintenance(),
        "history" => scenarios::recorded_lab(),
        "host" => scenarios::host_with_a_narrow_link(),
        "traffic" => scenarios::slow_receiver(),
        "sim" => {
            let lab = Fabric::lab().virtual_clock();
            return Box::new(move |line| lab.ours(line));
        }
        _ => panic!("there is no place named {name}"),
    };
    Box::new(move |line| terminal.ours(line))
}

/// The lab with errors, a moved cable and a hung host, and with files from before those faults.
fn sick_lab() -> Terminal {
    let fake = Fake::lab();
    let (terminal, firmware) = (Terminal::on(&fake), Firmware::on(&fake));
    terminal.prepare("ibfabric snapshot before.snap");
    terminal.prepare("ibnetdiscover --cache before.cache");
    terminal.screen("ibfabric check --json > known.json");
    fake.change(|network| {
        let leaf = network.node("leaf2");
        (leaf.pma_capabilities, leaf.pma_capabilities_2) = (0x9300, 2);
        let errors = [Counter::SymbolErrors, Counter::RcvErrors, Counter::XmitDiscards];
        network.port(("leaf2", 1)).counters.extend(errors.map(|counter| (counter, 500)));
        network.port(("leaf2", 7)).counters.extend(errors.map(|counter| (counter, 500)));
        network.unplug(("store03", 2));
        network.plug(&Cable::new(("store03", 2), ("leaf2", 9)));
        network.node("qdr02").silent = true;
    });
    // The fake has only three performance attributes, no congestion control, and no servers
    // of `ibping` and `ibsysstat`. Zeros are enough to show the keys.
    fake.hook(move |request, network| match (request.class(), request.attribute()) {
        (4, id) if ![0x01, 0x12, 0x1d].contains(&id) => request.reply(&[0; 192]),
        // The congestion log must have a type, and 1 is that of a switch.
        (0x21, 0x13) => request.reply(&[0; 192]).edit_mad(|mad| mad[32] = 1),
        (0x21 | 0x32 | 0x33, _) => request.reply(&[0; 192]),
        _ => firmware.answer(request, network),
    });
    terminal
}
