//! A tool never panics or prints a control character, whatever bytes the replies hold.

use fastrand::Rng;
use ib_mad::smp::NodeInfo;
use ib_tests::Run;
use ib_tests::fake::Fake;
use ib_tests::layout::scramble;
use serde_json::Value;

/// A tool prints a JSON document even if it has only errors, so output alone proves nothing.
fn json_has_results(run: &Run) -> bool {
    let document = run.json();
    let is_result = |(key, value): (&String, &Value)| match value {
        Value::Array(items) => key != "errors" && !items.is_empty(),
        other => other.is_object(),
    };
    run.status == 0 || document.as_object().unwrap().iter().any(is_result)
}

/// Runs each line, as text and as JSON, on a fabric whose every reply is random.
fn survive(tool: &str, lines: &str) {
    let (fake, mut rng) = (Fake::lab(), Rng::with_seed(7));
    fake.hook(move |request, _| {
        let mut data = vec![0; if request.is_smp() { 64 } else { rng.usize(..600) }];
        scramble(&mut data, &mut rng);
        if request.is::<NodeInfo>() {
            // With thousands of blocks of P_Keys a run would only be longer.
            data[28] &= 1;
            data[3] |= 1;
        }
        request.reply(&data).edit_mad(|mad| {
            if mad[1] == 3 {
                mad[44..46].copy_from_slice(&[0, rng.u8(..40)]);
                mad.truncate(56 + data.len());
            }
        })
    });
    for (line, json) in lines.split(';').flat_map(|line| [(line, ""), (line, "--json")]) {
        let mut successes = 0;
        for _ in 0..8 {
            let run = fake.ours(&format!("{tool} {json} {line}"));
            let is_plain = |c: char| !c.is_control() || c == '\n' || c == '\t';
            assert!(run.out.chars().chain(run.err.chars()).all(is_plain), "{run}");
            let has_results =
                if json.is_empty() { !run.out.is_empty() } else { json_has_results(&run) };
            successes += usize::from(has_results);
        }
        assert!(successes > 0, "{tool} {json} {line} never printed a result");
    }
}

#[test]
fn saquery_takes_any_reply() {
    survive(
        "saquery -K",
        "CPI;NR;PIR;SL2VL;PKTR;VLAR;IIR;LR;SR;PR;MCMR;LFTR;MFTR;GIR;SWIR;SMIR;-s;-g;-m;-D",
    );
}

#[test]
fn smpquery_takes_any_reply() {
    survive("smpquery", "ni 5;nd 5;pi 5 1;pkeys 5;sl2vl 5;vlarb 5 1;gi 5;mepi 5");
}

#[test]
fn ibportstate_takes_any_reply() {
    survive("ibportstate --force", "5 1;-D 0,1 1 reset;5 1 speed 1 lid 7;10 1 disable");
}

#[test]
fn the_tools_of_other_classes_take_any_reply() {
    survive("ibccquery", "CP 5;CI 5;CK 5;SS 5;CS 5;TI 5");
    survive("vendstat", "-N 5;-i 5;-R 4 5");
    survive("ibsysstat", "5;5 host;5 cpu");
}
