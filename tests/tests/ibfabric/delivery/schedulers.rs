//! `ibfabric topology` for Slurm and Kubernetes.

use std::process::Command;

use ib_tests::installed;

use super::Site;

/// A script that starts a Slurm controller without compute nodes, in its own network namespace, and
/// prints its topology.
const SLURM: &str = r#"
ip link set lo up
# Slurm resolves no address while the only one is 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
cat >slurm.conf <<END
ClusterName=test
SlurmctldHost=$(uname -n | cut -d . -f 1)(127.0.0.1)
SlurmUser=daemon
AuthType=auth/none
CredType=cred/none
StateSaveLocation=$PWD
SlurmctldPidFile=$PWD/pid
SlurmctldLogFile=$PWD/log
MailProg=/bin/true
TopologyPlugin=topology/tree
NodeName=gpu[00-03,10-13] NodeAddr=127.0.0.1 Port=[7001-7008]
PartitionName=all Nodes=ALL
END
export SLURM_CONF=$PWD/slurm.conf
unshare --map-user=daemon --map-group=daemon "$0" -D -i >&2 &
trap 'kill $!' EXIT
until grep -qs 'Running as primary' log; do kill -0 $! && sleep 0.1 || exit; done
"$1" show topology
"#;

#[test]
fn slurm_reads_a_tree_in_which_a_miswired_host_stays_in_its_group() {
    let site = Site::new();
    site.recable(&[("leaf1-1", 2)], &[[("leaf0-1", 7), ("gpu11 mlx5_1", 1)]]);
    site.fake
        .change(|network| network.node("spine0").description = "MF0;core [a]\\:MQM8700/U1".into());
    site.write("topology.conf", &site.run("topology --format slurm").assert_ok().out);

    let mut command = Command::new("unshare");
    command.args(["--map-root-user", "--net", "sh", "-ec", SLURM]).current_dir(&site.folder);
    command.arg(installed("slurmctld", "slurmctld")).arg(installed("scontrol", "slurm-client"));
    let output = command.output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    let shown = String::from_utf8_lossy(&output.stdout).replace("LinkSpeed=1 ", "");
    assert_eq!(
        Vec::from_iter(shown.lines().map(str::trim)),
        [
            "SwitchName=leaf0-0 Level=0 Nodes=gpu[00-03]",
            "SwitchName=leaf1-0 Level=0 Nodes=gpu[10-13]",
            "SwitchName=core-a Level=1 Nodes=gpu[00-03,10-13] Switches=leaf0-0,leaf1-0",
        ],
        "{log}"
    );
    assert!(!log.contains("lack connectivity") && !log.contains("Invalid hostnames"), "{log}");
}

#[test]
fn kubernetes_gets_topographs_labels() {
    let site = Site::new();
    let run = site.run("topology --format kubernetes --hosts GPU12.lab");
    let expected = "kubectl label --overwrite node gpu12.lab \
        fabric.topograph.run/tier-0=leaf1-0 fabric.topograph.run/tier-1=spine0 \
        network.topology.nvidia.com/leaf=leaf1-0 network.topology.nvidia.com/spine=spine0\n";
    assert_eq!(run.assert_ok().out, expected);
    let json = site.run("topology --format kubernetes --json").json();
    assert_eq!(json["hosts"][7]["labels"]["fabric.topograph.run/tier-0"], "leaf1-0");
}

#[test]
fn what_is_left_out_is_named_and_fails() {
    let site = Site::new();
    site.run("topology --format slurm --hosts gpu00,gpu77").assert_status(2).assert_err(&["gpu77"]);
    site.unname(&["gpu13"]);
    let run = site.run("topology --format slurm");
    run.assert_status(2)
        .assert_out(&["Nodes=gpu[10-12]\n"])
        .assert_err(&["2 adapters with no host name"]);
    site.fake.change(|network| network.node("leaf1-1").silent = true);
    site.run("topology --format slurm --plan @plan.csv").assert_status(2).assert_err(&["spine0"]);
}
