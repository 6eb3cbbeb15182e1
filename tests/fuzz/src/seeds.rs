//! Writes the first inputs of each target below the given folder.

use std::fs;
use std::path::PathBuf;

use ib_fuzz::tools::{self, folder, lab};

// Everything is built with calls into it.
use libfuzzer_sys as _;

const SNAPSHOT: &str = include_str!("../../tests/health/version-1.snap");
const PLAN: &str = include_str!("../../../examples/sick-fabric.csv");

fn main() {
    let corpus = PathBuf::from(std::env::args_os().nth(1).expect("usage: seeds FOLDER"));
    let add = |target: &str, seed: &[u8]| {
        let folder = corpus.join(target);
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join(format!("seed-{:08x}", crc32fast::hash(seed))), seed).unwrap();
    };
    for (target, text) in texts() {
        add(target, text.as_bytes());
    }
    add("cache", &fs::read(folder().join("before.cache")).unwrap());
    add("snapshot", &fs::read(folder().join("before.snap")).unwrap());
    for choice in 0..2 * tools::live().len() as u8 {
        // A wrong byte in each reply of one attribute.
        let lie = [0xc8, 0x10 + choice % 12, 0, choice, 0xff];
        add("replies", &lie);
        add("tools", &[&[choice][..], &lie].concat());
        add("sa_table", &[&[choice, 24][..], &[choice; 384]].concat());
    }
}

fn texts() -> Vec<(&'static str, String)> {
    let written = [
        ("snapshot", SNAPSHOT),
        ("topology", ib_tests::topology::LAB),
        ("plan", PLAN),
        (
            "plan",
            "#Fields:StartDevice,StartPort,EndDevice,EndPort,Speed,Rack\ngpu04,gpu04 mlx5_0,leaf2,Port 1/1/1,200000,R7\nleaf1,Port 7,spine1,Blade 1_Port 2/20,HDR100,\n",
        ),
        (
            "plan",
            "{ CA-SM Ports:01 SystemGUID:2 NodeGUID:2 PortGUID:3 VenID:2C9 DevID:101B Rev:0 {login01} LID:0001 PN:01 } { SW Ports:24 SystemGUID:1 NodeGUID:1 PortGUID:1 VenID:2C9 DevID:D2F00000 Rev:0 {leaf1} LID:000A PN:01 } PHY=4x LOG=ACT SPD=50\n",
        ),
        ("plan", "leaf1,1,login01,1\nleaf2,1,gpu04 mlx5_0,1\nleaf1,7,spine1,2\n"),
        (
            "plan",
            "Title\nDevice;Port;Peer;Peer port;Speed\n0x0002c90200001000;P3;store03;mlx4_0/1;4xFDR\n",
        ),
        ("names", "# racks\n0x0002c90200001000 \"top 1\"\n0x0002c9030000d000 gpu # a\n"),
        ("config", "CA=mlx5_0\nPort=1\ntimeout=50\nMLX_EPI=false\nm_key=0x1\nsa_key=1\n"),
        ("config", "SymbolErrorCounter=10\nPortXmitWait=0x100\n"),
        ("config", "1 5\nlogin01 gpu04\n"),
        ("route", "0,1,7"),
        ("route", "0x0002c90200001000"),
        ("route", "fe80::2:c903:0:a001"),
        ("sysfs", "4: ACTIVE\n"),
        ("sysfs", "200 Gb/sec (4X HDR)\n"),
        ("sysfs", "0x2a\n"),
        ("sysfs", "0002:c903:0000:1000\n"),
        ("sysfs", "fe80:0000:0000:0000:0002:c903:0000:a001\n"),
    ];
    let mut texts = Vec::from(written.map(|(target, text)| (target, text.to_owned())));
    for options in ["", "--full --grouping", "--ports"] {
        let text = lab().ours(&format!("ibnetdiscover {options}")).out;
        texts.extend([("topology", text.clone()), ("plan", text)]);
    }
    texts
}
