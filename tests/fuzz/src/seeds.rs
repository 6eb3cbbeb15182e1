//! Writes the first inputs of each target, and its dictionary, below the given folder.

use std::fs;
use std::path::PathBuf;

use ib_fuzz::lab::{self, BEFORE, lab};
use ib_fuzz::{invariants, lies, tools};
use ib_mad::Layout;
use ib_mad::fabric::cache;
use ib_mad::notice::{Notice, TrapNumber};
use ib_tests::fake::{Cable, Counter, Fake, Node, Request, Speed};
use ib_tests::firmware::Firmware;
// The instrumented code calls into libFuzzer, so this program must link it too.
use libfuzzer_sys as _;

/// Gives a target's first inputs.
type Seeds = fn() -> Vec<Vec<u8>>;

/// Each target, with its seeds and the words of its dictionary, separated by spaces.
const TARGETS: &[(&str, Seeds, &str)] = &[
    ("cable_tables", cable_tables, TABLE_WORDS),
    ("cache", caches, ""),
    ("database", databases, "START_ END_ N/A ERR NODES PORTS LINKS PM_INFO 16777216 65536"),
    ("designs", designs, "-> -4x-50G-> CFG: U1/P1 L1/U2/P3 sw1p2 mlx5_0/P1 leaf2 spine1 store03"),
    ("names", names, "[0-9] [08-11] [1,3] .lab MF0; :MQM8700/U1 /L01 /S01 HCA-1 mlx5_1 GUID Name"),
    ("notices", notices, ""),
    ("registers", registers, ""),
    ("replies", replies, ""),
    ("settings", settings, "keys= nd_format= null true \"rule\":null, \"known_findings\":[],"),
    (
        "snapshot",
        snapshots,
        "null true \"unstable\":true, \"gap\":\"x\", \"p_keys_error\":\"x\", phy partitions",
    ),
    ("tools", tool_runs, ""),
    ("topology", topologies, "Switch Ca Hca Rt Chassis [ext lid lmc 12xXDR FDR10 ??? SW CA RT -SM"),
    ("values", values, "Gb/sec GT/s PCIe InfiniBand Ethernet Unknown ::"),
    ("workbooks", workbooks, "t=\"e\" t=\"b\" t=\"d\" s=\"1\" XFD1048576 1E+300 state=\"hidden\""),
];

const TABLE_WORDS: &str = "Port Device Host Switch Peer HCA Speed Width Rack Side Name GUID Total \
    #N/A #REF! unused 4x NDR200 400G 1/17/2 mlx5_0 ib0 HCA-1 Blade <-> leaf1 leaf2 gpu04 store03 \
    0x0002c9030000d001 2.48E+15";

/// Numbers at the ends of their types, and characters that are special somewhere.
const COMMON_WORDS: &str = "0x 254 255 256 49152 65535 4294967295 18446744073709551615 \
    0xffffffffffffffff \r\n \u{feff} \u{a0} \u{1b}[2J \u{9b} \u{202e} İ ß ٣ 字";

fn main() {
    let corpus = PathBuf::from(std::env::args_os().nth(1).expect("usage: seeds FOLDER"));
    for (target, seeds, words) in TARGETS {
        let folder = corpus.join(target);
        fs::create_dir_all(&folder).unwrap();
        for seed in seeds() {
            fs::write(folder.join(format!("seed-{:08x}", crc32fast::hash(&seed))), seed).unwrap();
        }
        let words = COMMON_WORDS.split(' ').chain(words.split_terminator(' '));
        fs::write(folder.with_extension("dict"), words.map(entry).collect::<String>()).unwrap();
    }
}

/// A line of a libFuzzer dictionary.
fn entry(word: &str) -> String {
    let bytes: Vec<_> = word.bytes().map(|byte| format!("\\x{byte:02x}")).collect();
    format!("\"{}\"\n", bytes.concat())
}

fn bytes(texts: &[&str]) -> Vec<Vec<u8>> {
    texts.iter().map(|&text| text.into()).collect()
}

/// A fabric whose files are short, and so quick to read. It has planes, a silent host and errors.
fn small() -> Fake {
    let plane = |number, chip| Cable::new(("gpu04", number), (chip, 2)).speed(Speed::Xdr).lanes(1);
    let fake = Fake::new(
        [
            Node::adapter("login01", 1),
            Node::adapter("gpu04", 2).planes(true),
            Node::adapter("slow05", 1),
            Node::switch("leaf1", 3),
            Node::switch("leaf2", 4),
        ],
        [
            Cable::new(("login01", 1), ("leaf1", 1)),
            Cable::new(("slow05", 1), ("leaf2", 1)),
            Cable::new(("leaf1", 3), ("leaf2", 3)).speed(Speed::Hdr).degraded(Speed::Edr, 2),
            plane(1, "leaf1"),
            plane(2, "leaf2"),
        ],
    );
    Firmware::on(&fake).port(("leaf2", 3), |port| port.rates = [(3, 5), (7, 11), (2, 12)]);
    fake.change(|network| {
        network.port(("leaf2", 3)).counters.insert(Counter::SymbolErrors, 500);
        network.node("slow05").silent = true;
    });
    fake
}

/// Takes a snapshot, and returns lies about each of its requests that `is_wanted` selects.
fn lies_about(is_wanted: fn(&Request) -> bool) -> Vec<Vec<u8>> {
    let fake = lab();
    lab::snapshot_of(&fake);
    let requests = fake.take_requests().into_iter().filter(is_wanted);
    requests.flat_map(|request| lies::about(&request)).map(Vec::from).collect()
}

fn replies() -> Vec<Vec<u8>> {
    lies_about(|request| request.class() != 0x0a)
}

fn registers() -> Vec<Vec<u8>> {
    lies_about(|request| request.class() == 0x0a)
}

fn tool_runs() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for choice in 0..2 * tools::LIVE.len() {
        let fake = lab();
        fake.ours(&tools::LIVE[choice / 2].replace('@', &tools::folder().to_string_lossy()));
        for request in fake.take_requests() {
            seeds.push([&[b'l', choice as u8][..], &lies::about(&request)[choice % 2]].concat());
        }
    }
    for choice in 0..2 * tools::SA_KINDS.len() as u8 {
        seeds.push([&[b't', choice, 24][..], &[choice; 192]].concat());
    }
    seeds.sort();
    seeds.dedup();
    seeds
}

fn notices() -> Vec<Vec<u8>> {
    // The class, its version, the method, and where the payload starts.
    let kinds = [(0x03, 2, 6, 56), (0x01, 1, 5, 64), (0x81, 1, 5, 64), (0x32, 1, 1, 40)];
    let mut seeds = Vec::new();
    for (class, version, method, start) in kinds {
        for trap in [64, 128, 129, 144, 145, 256, 257] {
            let mut notice = Notice::default();
            notice.set_is_generic(true);
            notice.set_trap_number(TrapNumber(trap));
            let mut mad = [0; 158];
            mad[..4].copy_from_slice(&[1, class, version, method]);
            (mad[17], mad[38], mad[39]) = (2, 0x14, 0x05);
            mad[start..][..notice.as_bytes().len()].copy_from_slice(notice.as_bytes());
            seeds.push([&[1, 255][..], &mad].concat().repeat(1 + usize::from(trap % 2)));
        }
    }
    seeds
}

fn names() -> Vec<Vec<u8>> {
    bytes(&[
        "hgpu[008-015,020],login01",
        "hgpu04 store03 leaf[1-2].lab r[1-2]n[9-10]-ib",
        "m# racks\n0x0002c90200001000 \"top 1\"\n0x0002c9030000d000 gpu # a\n",
        "mHall 2\nName;Node GUID;Rack\n\"top \"\"1\"\"\";0x0002c90200001000;R7\n",
        "dgpu1 mlx5_0\ngpu1 mlx5_1\nGPU1.lab HCA-1\nMF0;leaf1:MQM8700/U1\ncore\0 2 core\n9 gpu1",
        "dn1 mlx5_0\nn1 mlx5_1\nn2 mlx5_0\nn2 mlx5_1\nlocalhost HCA-1\nMT4123 ConnectX6\n\
         MF0;big:MCS8500/L01/U1\nMF0;big:MCS8500/L02/U1\nMF0;big:MCS8500/S01/U1",
    ])
}

fn settings() -> Vec<Vec<u8>> {
    let (mut keys, mut cables, mut lids) = (String::new(), String::new(), String::new());
    for port in BEFORE.fabric.end_ports().take(3) {
        let (guid, lid) = (port.guid(), port.lid().unwrap().0);
        keys += &format!("{guid} {lid:#x}\n\n");
        lids += &format!("{guid} {lid:#06x} {lid:#06x}\n\n");
    }
    for (a, b) in BEFORE.fabric.cables().take(4).flat_map(|(a, b)| [(a, b), (b, a)]) {
        cables += &format!("{}:{} {}:{}\n\n", a.guid(), a.number(), b.guid(), b.number());
    }
    bytes(&[
        "cCA=mlx5_0\nPort=1\ntimeout=50\nMLX_EPI=false\nm_key=0x1\nsa_key=1\n",
        "tSymbolErrorCounter=10\nPortXmitWait=0x100\n",
        "p1 5\nlogin01 gpu04\n",
        &format!("j{}", lab().ours("ibfabric check --json").json()),
        &format!("k{keys}\0{cables}\0{lids}\0{keys}"),
    ])
}

fn values() -> Vec<Vec<u8>> {
    bytes(&[
        "a0,1,7",
        "a0x0002c90200001000",
        "afe80::2:c903:0:a001",
        "s4: ACTIVE\n",
        "s200 Gb/sec (4X HDR)\n",
        "s16.0 GT/s PCIe\n",
        "s0x2a\n",
        "s0002:c903:0000:1000\n",
        "sfe80:0000:0000:0000:0002:c903:0000:a001\n",
    ])
}

fn caches() -> Vec<Vec<u8>> {
    let seed = |fake: &Fake, edit| {
        let mut seed = vec![edit, 3 * edit, 200];
        cache::write(&fake.client().discover().unwrap(), &mut seed).unwrap();
        seed
    };
    (0..4).map(|edit| seed(&small(), edit)).chain([seed(&lab(), 0)]).collect()
}

fn snapshots() -> Vec<Vec<u8>> {
    [small(), lab()].map(|fake| invariants::file(&lab::snapshot_of(&fake)).into()).into()
}

fn topologies() -> Vec<Vec<u8>> {
    let mut seeds = bytes(&[
        "Switch 8 \"leaf1\"\n[1] \"login01\"[1]\n\nHca 2 \"login01\"\n[1] \"leaf1\"[1]\n",
        "{ CA-SM Ports:01 SystemGUID:2 NodeGUID:2 PortGUID:3 VenID:2C9 DevID:101B Rev:0 {login01} \
         LID:0001 PN:01 } { SW Ports:08 SystemGUID:1 NodeGUID:1 PortGUID:1 VenID:2C9 DevID:D2F00000 \
         Rev:0 {leaf1} LID:000A PN:01 } PHY=4x LOG=ACT SPD=50\n"
            .repeat(2)
            .as_str(),
    ]);
    for options in ["", "--full --grouping", "--ports"] {
        let text = small().ours(&format!("ibnetdiscover {options}")).out;
        seeds.extend([text.replace('\t', "").into(), text.into()]);
    }
    seeds.push(lab().ours("ibnetdiscover").out.into());
    seeds
}

fn databases() -> Vec<Vec<u8>> {
    bytes(&[include_str!("../../tests/ibfabric/delivery/ibdiagnet2.db_csv")])
}

fn designs() -> Vec<Vec<u8>> {
    bytes(&[
        "MQM8700 leaf1 CFG: a=b\n P1 -4x-50G-> HCA_1 login01 mlx5_0/P1\n P7 -> MQM8700 spine1 U1/P1\n\n\
             MQM8700 leaf2\n P1 -> HCA_1 gpu04 U1/P1 # new\n P7 -4x-> MQM8700 spine1 P3\n",
    ])
}

/// The parts of a workbook, in the order that its target takes them.
fn workbooks() -> Vec<Vec<u8>> {
    let links = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let link = |kind: &str, target: &str| {
        format!(
            r#"<Relationships><Relationship Id="r1" Type="{links}/{kind}" Target="{target}"/></Relationships>"#
        )
    };
    let parts = [
        r#"<worksheet><sheetData><row r="1"><c r="A1" t="s"><v>0</v></c><c r="B1"><v>1</v></c>
           <c r="C1" t="inlineStr"><is><t>login01</t></is></c><c r="D1"><v>1</v></c><c r="E1" s="1"><v>46054</v></c></row>
           <row><c/><c><v>3</v></c><c t="str"><v>store03</v></c><c><v>1</v></c></row></sheetData>
           <mergeCells><mergeCell ref="A1:A2"/></mergeCells></worksheet>"#,
        r#"<sst uniqueCount="1"><si><t>leaf1</t></si></sst>"#,
        r#"<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs></styleSheet>"#,
        &format!(
            r#"<workbook xmlns:r="{links}"><sheets><sheet name="A" sheetId="1" r:id="r1"/></sheets></workbook>"#
        ),
        &link("worksheet", "worksheets/1.xml"),
        &link("officeDocument", "xl/workbook.xml"),
    ];
    vec![parts.join("\0").into()]
}

fn cable_tables() -> Vec<Vec<u8>> {
    bytes(&[
        "leaf1,1,login01,1\nleaf2,1,gpu04 mlx5_0,1,4xHDR\nleaf1,7,spine1,2\n",
        "Title\nDevice;Port;Peer;Peer port;Speed\n0x0002c90200001000;P3;store03;mlx4_0/1;4xFDR\n",
        "#Fields:StartDevice,StartPort,EndDevice,EndPort,Speed,Rack\n\
         gpu04,gpu04 mlx5_0,leaf2,Port 1/1/1,200000,R7\nleaf1,Port 7,spine1,Blade 1_Port 2/20,HDR100,\n",
        "Switch\tPort\tHost\tHCA\tHost port\tNote\nleaf2\t1\tgpu04\tmlx5_0\t1\t\"two\nlines\"\n\
         leaf1\t4\tunused\t\t\n# a comment\nTotal\t2\n",
        "ID|Termination A|Termination B|Device A|Device B\n#1|3|ib0|leaf1|store03\n---|---\n",
        "Nr;Karte;Buchse;Knoten;Buchse;Verteiler;Tempo\n4;mlx5_0;1;gpu04;1;leaf2;200\n\
         \0knoten,Karte+Buchse,Verteiler,Buchse,Tempo",
        "1,leaf1,7,spine1,1,EDR\n\x002,3,4,5,6",
    ])
}
