//! `ibfabric snapshot --anonymize`.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use ib_tests::fake::{Counter, Fake};
use ib_tests::firmware::Firmware;

use super::Site;

/// Returns the secrets that occur in a file, either as text or inside a base64 attribute.
fn traces<'s>(file: &str, secrets: &'s [Vec<u8>]) -> HashSet<&'s [u8]> {
    let decoded = file.split('"').filter_map(|part| BASE64_STANDARD.decode(part).ok());
    let bytes: Vec<u8> = decoded.flatten().chain(file.bytes()).collect();
    let secrets = secrets.iter().map(Vec::as_slice);
    secrets.filter(|secret| bytes.windows(secret.len()).any(|part| part == *secret)).collect()
}

#[test]
fn the_findings_stay_and_the_names_guids_and_serials_go() {
    let rails = Site::new();
    rails.recable(&[("leaf1-1", 2), ("leaf0-0", 11)], &[]);
    rails.unname(&["gpu03", "spine3"]);
    Firmware::on(&rails.fake).port(("leaf0-0", 2), |port| port.serial = "ACME-77".into());
    rails.fake.change(|network| {
        network.port(("leaf0-0", 2)).counters.insert(Counter::SymbolErrors, 999);
        network.node("gpu12 mlx5_0").silent = true;
        network.node("spine2").description = "MF0;acme-core:MQM8700/U1".into();
    });
    let planes = Site::of(Fake::xdr(true));
    Firmware::on(&planes.fake);
    planes.recable(&[("leaf1/2", 3)], &[]);

    for site in [rails, planes] {
        let mut secrets =
            Vec::from(["gpu0", "gpu1", "leaf0", "spine", "acme", "ACME"].map(Vec::from));
        site.fake.change(|network| {
            for guid in network.nodes.iter().flat_map(|node| [node.guid, node.port_guid(1)]) {
                secrets.extend([guid.to_be_bytes().into(), format!("{guid:x}").into()]);
            }
        });
        site.run("snapshot --phy --routes @real.snap").assert_ok();
        site.run("snapshot --anonymize --from @real.snap @shared.snap").assert_ok();
        assert!(traces(&site.read("real.snap"), &secrets).len() > 10);
        assert_eq!(traces(&site.read("shared.snap"), &secrets), HashSet::new());

        let verdict = |file: &str| {
            let json = site.run(&format!("check --json -v --phy --from @{file}")).json();
            let all = ["findings", "hints"].iter().flat_map(|key| json[key].as_array().unwrap());
            let mut all =
                Vec::from_iter(all.map(|own| format!("{} {}", own["rule"], own["values"])));
            all.sort();
            (all, json["unchecked"].as_array().unwrap().len())
        };
        assert!(!verdict("real.snap").0.is_empty());
        assert_eq!(verdict("shared.snap"), verdict("real.snap"));
    }
}
