//! The keys of `--json`. The baseline has a line for each command line: where it runs, the command
//! line, a tab, and the shape of what it printed.

use ib_tests::fake::{Cable, Counter, Fake};
use ib_tests::{Device, Fabric, Host, Port};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{assert_kept, baseline, sick_lab};

/// What the next release records. `@` stands for a folder with the snapshot `before`.
const LINES: &str = "\
host ibstat; host ibstat -l; host ibstat -p; host ibstatus; host ibfabric host --ports 3 --rate 400
fake ibnetdiscover; fake ibnetdiscover -g; fake ibnetdiscover -l; fake ibnetdiscover --diff @before
fake iblinkinfo; fake iblinkinfo --diff @before
fake ibnodes; fake ibhosts; fake ibswitches; fake ibrouters
fake ibroute 10; fake dump_fts; fake dump_lfts; fake ibtracert 1 5; fake ibaddr; fake sminfo
fake smpdump 10 0x11; fake smpdump -s 10 0x10; fake ibping -c 1 5
fake ibportstate 10 1; fake ibportstate --wait 11 2 reset
fake ibfabric check -v --routes --plan @before; fake ibfabric check --from @before --routes
fake ibfabric diff @before; fake ibfabric snapshot @after; fake ibfabric report @page
fake ibfabric inventory; fake ibfabric inventory --cables
fake ibfabric show gpu04; fake ibfabric show leaf2; fake ibfabric show leaf2 2
fake ibfabric check --partitions --watch 1 --hosts gpu04,login01; fake ibfabric top --once
fake ibfabric check -v --from ../examples/sick-fabric.snap --plan ../examples/sick-fabric.csv
fake ibfabric show leaf1 4 --from ../examples/sick-fabric.snap
fake ibfabric inventory --cables --from ../examples/sick-fabric.snap
fake vendstat -N 10; fake ibccquery CI 10; fake ibccquery SS 10; fake ibccquery CS 5
fake ibqueryerrors --details; fake perfquery -r 11 1; fake perfquery -x 11 1
fake perfquery -a 11 1,2; fake perfquery -c 11 1; fake perfquery -X 11 1; fake perfquery -S 11 1
fake perfquery -D 11 1; fake perfquery -E 11 1; fake perfquery -T 11 1
fake perfquery --oprcvcounters 11 1; fake perfquery --flowctlcounters 11 1
fake perfquery --vloppackets 11 1; fake perfquery --vlopdata 11 1
fake perfquery --vlxmitflowctlerrors 11 1; fake perfquery --vlxmitcounters 11 1
fake perfquery --swportvlcong 11 1; fake perfquery --rcvcc 11 1; fake perfquery --slrcvfecn 11 1
fake perfquery --slrcvbecn 11 1; fake perfquery --xmitcc 11 1; fake perfquery --vlxmittimecc 11 1
fake ibroute -M -a 10 0xc000 0xc001; fake dump_mfts
sim smpquery NI 10; sim smpquery ND 10; sim smpquery SI 10; sim smpquery PI 10 1
sim smpquery MEPI 10 1; sim smpquery PKeys 5; sim smpquery GI 5; sim smpquery SL2VL 10 1
sim smpquery VLArb 10 1
sim saquery; sim saquery -c; sim saquery -s; sim saquery -g; sim saquery -m; sim saquery -p
sim saquery PIR 5; sim saquery SL2VL 5; sim saquery VLAR 5; sim saquery LR
sim saquery --smkey 1 PKTR 5
sim saquery LFTR 10; sim saquery GIR 5; sim saquery SWIR; sim saquery SMIR";

/// Returns a function that runs a line and gives the shape of its output.
fn runner() -> impl Fn(&str) -> Value {
    let (fake, folder) = (Fake::lab(), TempDir::new().unwrap());
    fake.change(|network| network.node("slow05").silent = true);
    fake.ours(&format!("ibfabric snapshot {}/before", folder.path().display())).assert_ok();
    let down = Port::new(2).set("state", "1: DOWN");
    let host = Host::new([Device::new("mlx5_0", 1), Device::new("mlx5_1", 2).port(1, down)]);
    let sim = Fabric::lab().virtual_clock();
    move |line| {
        let (place, line) = line.split_once(' ').unwrap();
        let line = line.replace('@', &format!("{}/", folder.path().display())) + " --json";
        shape(&match place {
            "host" => host.ours(&line).json(),
            "sim" => sim.ours(&line).json(),
            _ => recabled_lab().ours(&line).json(),
        })
    }
}

fn recabled_lab() -> Fake {
    let fake = sick_lab();
    fake.change(|network| {
        network.unplug(("store03", 2));
        network.plug(&Cable::new(("store03", 2), ("leaf2", 9)));
        let errors = [(Counter::RcvErrors, 9), (Counter::XmitDiscards, 9)];
        network.port(("leaf2", 2)).counters.extend(errors);
    });
    // The fake has no other performance attributes than these three, and no congestion control.
    fake.hook(|request, network| match (request.class(), request.attribute()) {
        (4, id) if ![0x01, 0x12, 0x1d].contains(&id) => request.reply(&[0; 192]),
        (0x21, _) | (0x0a, 0x01 | 0x17) => request.reply(&[0; 192]),
        _ => network.answer(request),
    });
    fake
}

/// The shape of a value: each scalar is replaced by the zero of its type, and the items of each
/// list are merged into one.
fn shape(value: &Value) -> Value {
    match value {
        Value::Null => Value::Null,
        Value::Bool(_) => json!(false),
        Value::Number(_) => json!(0),
        Value::String(_) => json!(""),
        Value::Array(items) => items.iter().map(shape).reduce(merge).into_iter().collect(),
        Value::Object(keys) => keys.iter().map(|(key, value)| (key, shape(value))).collect(),
    }
}

fn merge(a: Value, b: Value) -> Value {
    match (a, b) {
        (Value::Array(a), Value::Array(b)) => {
            a.into_iter().chain(b).reduce(merge).into_iter().collect()
        }
        (Value::Object(mut a), Value::Object(b)) => {
            for (key, value) in b {
                let merged = a.entry(key).or_insert(Value::Null);
                *merged = merge(merged.take(), value);
            }
            a.into()
        }
        (Value::Null, known) | (known, _) => known,
    }
}

/// The paths at which `new` lacks or changes what `old` has, unless the path's last key `may_go`.
/// A `null` may become anything.
pub(super) fn lost(
    path: &str,
    old: &Value,
    new: Option<&Value>,
    may_go: &dyn Fn(&str) -> bool,
) -> Vec<String> {
    let last_key = path.rsplit('.').next().and_then(|key| key.split('[').next()).unwrap_or("");
    match (old, new) {
        (Value::Object(old), Some(Value::Object(new))) => {
            let each = |(key, old): (&String, _)| {
                lost(&format!("{path}.{key}"), old, new.get(key), may_go)
            };
            old.iter().flat_map(each).collect()
        }
        (Value::Array(old), Some(Value::Array(new))) => {
            let each =
                |(index, old)| lost(&format!("{path}[{index}]"), old, new.get(index), may_go);
            old.iter().enumerate().flat_map(each).collect()
        }
        _ if may_go(last_key) => Vec::new(),
        (_, None) => vec![format!("{path} is gone")],
        (_, Some(new)) if old.is_null() || old == new => Vec::new(),
        (_, Some(new)) => vec![format!("{path} was {old}, and is {new}")],
    }
}

pub(super) fn record() -> String {
    let (run, lines) = (runner(), LINES.split([';', '\n']).map(str::trim));
    lines.map(|line| format!("{line}\t{}\n", run(line))).collect()
}

#[test]
fn every_key_stays_or_is_named_in_the_changelog() {
    let run = runner();
    assert_kept(|release, removed| {
        let broken = |entry: &str| {
            let (line, old) = entry.split_once('\t').unwrap();
            let (old, new) = (serde_json::from_str(old).unwrap(), run(line));
            lost(&format!("{line}: "), &old, Some(&new), &|key| removed.has_word(key))
        };
        baseline(release, "json").lines().flat_map(broken).collect()
    });
}

#[test]
fn a_lost_key_or_type_is_noticed() {
    let old = shape(&json!({ "ports": [{ "lid": null, "old": 1 }, { "lid": 4, "peer": null }] }));
    let judge = |new| lost("", &old, Some(&shape(&new)), &|key| key == "old").join("; ");
    assert_eq!(judge(json!({ "ports": [{ "lid": 9, "peer": "a", "new": 1 }] })), "");
    assert_eq!(judge(json!({ "ports": [{ "lid": 9 }] })), ".ports[0].peer is gone");
    assert_eq!(judge(json!({ "ports": [] })), ".ports[0] is gone");
    assert!(judge(json!({ "ports": [{ "lid": "9", "peer": 1 }] })).contains("lid was 0"));
}
