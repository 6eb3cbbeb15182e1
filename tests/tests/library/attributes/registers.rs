//! Compares each field of each register with NVIDIA's register tables and with its program
//! `mstreg`.
//!
//! The tables are those of the installed package mstflint. `tests/registers` runs both tests on a
//! later release, which it names in `IB_TESTS_MSTFLINT`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use ib_mad::Request;
use ib_mad::field::{Field, Value};
use ib_mad::vendor::GeneralInfo;
use ib_mad::vendor::register::*;
use ib_tests::Fabric;
use ib_tests::fake::Fake;
use ib_tests::firmware::{Firmware, NO_ERRORS};
use regex::Regex;

/// One of our register layouts.
struct Table {
    /// NVIDIA's name for the register.
    name: &'static str,
    id: u16,
    /// The register's node in NVIDIA's tables, and the member of its union that our layout
    /// describes.
    nodes: [&'static str; 2],
    fields: &'static [Field],
    len: usize,
    /// The request that we send to read the register. `indexes` has the same index as `mstreg`
    /// takes it.
    request: Request,
    indexes: String,
}

fn table<R: Register>(
    name: &'static str,
    nodes: [&'static str; 2],
    index: R::Index,
    indexes: &str,
) -> Table {
    let request = Request::register::<R>(ib_mad::Lid(LID), index);
    Table {
        name,
        id: R::ID,
        nodes,
        fields: R::FIELDS,
        len: R::LEN,
        request,
        indexes: indexes.into(),
    }
}

const LID: u16 = 11;

#[rustfmt::skip]
fn tables() -> Vec<Table> {
    let port = PortIndex::InfiniBand(5);
    let of_port = "local_port=5,pnat=1,lp_msb=0,port_type=0,plane_ind=0";
    let group = |group| format!("{of_port},swid=0,prio_tc=0,grp_profile=0,lp_gl=0,grp={group}");
    let page = |page| format!("{of_port},module_ind_type=0,group_opcode=0,page_select={page}");
    let plane = PortIndex::Plane { port: 5, plane: 3 };
    let of_plane = |indexes: String| indexes.replace("pnat=1", "pnat=0").replace("plane_ind=0", "plane_ind=3");
    vec![
        table::<BitErrors>("PPCNT", ["ppcnt_reg_ext", "phys_layer_stat_cntrs_ext"], port, &group(0x16)),
        table::<Histogram>("PPCNT", ["ppcnt_reg_ext", "ppcnt_rs_fec_histograms_counters_ext"], port, &group(0x23)),
        table::<HistogramBins>("PPHCR", ["pphcr_ext", ""], port, &format!("{of_port},hist_type=0")),
        table::<LinkStatus>("PDDR", ["pddr_reg_ext", "pddr_operation_info_page_ext"], port, &page(0)),
        table::<Trouble>("PDDR", ["pddr_reg_ext", "pddr_troubleshooting_page_ext"], port, &page(1)),
        table::<Module>("PDDR", ["pddr_reg_ext", "pddr_module_info_ext"], port, &page(3)),
        table::<LastDown>("PDDR", ["pddr_reg_ext", "pddr_link_down_info_page_ext"], port, &page(6)),
        table::<PortMapping>("PLIB", ["plib_reg_ext", ""], 9, "local_port=9,lp_msb=0"),
        table::<Cage>("PLLP", ["pllp_reg_ext", ""], 9, "local_port=9,lp_msb=0"),
        table::<BitErrors>("PPCNT", ["ppcnt_reg_ext", "phys_layer_stat_cntrs_ext"], plane, &of_plane(group(0x16))),
        table::<HistogramBins>("PPHCR", ["pphcr_ext", ""], plane, &of_plane(format!("{of_port},hist_type=0"))),
        table::<Module>("PDDR", ["pddr_reg_ext", "pddr_module_info_ext"], plane, &of_plane(page(3))),
        table::<LaneMapping>("PMLP", ["pmlp_reg_ext", ""], plane, "local_port=5,lp_msb=0,plane_ind=3"),
        table::<PcieLink>("MPEIN", ["mpein_reg_ext", ""], (), "node=0,pcie_index=0,depth=0"),
        table::<PowerSupplies>("MSPS", ["msps_ext", ""], (), ""),
        table::<Hardware>("MGIR", ["mgir_ext", ""], (), ""),
        table::<Product>("MSGI", ["msgi_ext", ""], (), ""),
        table::<Temperature>("MTMP", ["mtmp_ext", ""], 3, "sensor_index=3,slot_index=0,asic_index=0,ig=0,i=0"),
        table::<Fans>("MFCR", ["mfcr_ext", ""], (), ""),
        table::<FanSpeed>("MFSM", ["mfsm_ext", ""], 3, "tacho=3"),
        table::<FanLimits>("MFSL", ["mfsl_ext", ""], 3, "tacho=3"),
    ]
}

/// A field of at most 32 bits, by the name that `mstreg` prints, with its first bit and its width.
type Piece = (String, usize, usize);

/// Splits one of our fields into the smaller fields that NVIDIA's tables have for it.
fn pieces(field: &Field) -> Vec<Piece> {
    let (label, is_array) = (field.label(), field.entries().count() > 1);
    let of_entry = |(index, entry): (usize, Field)| -> Vec<Piece> {
        let (offset, width) = (entry.offset(), entry.width());
        let name = if is_array { format!("{label}{index}") } else { label.into() };
        match entry.value(&[0; 256]) {
            Value::Nested(inner, _) => {
                let piece = |own: &Field| {
                    (format!("{}_{index}", own.label()), offset + own.offset(), own.width())
                };
                inner.iter().map(piece).collect()
            }
            _ if label == "hist" => {
                vec![
                    (format!("hist[{index}]_hi"), offset, 32),
                    (format!("hist[{index}]_lo"), offset + 32, 32),
                ]
            }
            _ if width == 64 => {
                vec![(name.clone() + "_high", offset, 32), (name + "_low", offset + 32, 32)]
            }
            _ if width > 64 => (0..width / 32)
                .map(|word| (format!("{name}[{word}]"), offset + 32 * word, 32))
                .collect(),
            _ => vec![(name, offset, width)],
        }
    };
    field.entries().enumerate().flat_map(of_entry).collect()
}

/// One of NVIDIA's files of tables: the attributes of each field of each node.
struct Database {
    text: String,
    nodes: HashMap<String, Vec<HashMap<String, String>>>,
}

impl Database {
    fn read(path: &Path) -> Self {
        let text = std::fs::read(path).expect("the tables of the Debian package mstflint");
        // The one field that Debian 12's release calls by another name.
        let text = String::from_utf8_lossy(&text).replace("symbol_fec_ber_coef", "symbol_ber_coef");
        let mut nodes = HashMap::new();
        for node in text.split("<node name=\"").skip(1) {
            let fields = node.split("<field ").skip(1).map(|field| {
                let words: Vec<_> = field.split('"').collect();
                let pairs = words.chunks_exact(2);
                pairs
                    .map(|pair| (pair[0].trim().trim_end_matches('=').into(), pair[1].into()))
                    .collect()
            });
            nodes.insert(node.split('"').next().unwrap().to_owned(), fields.collect());
        }
        Self { text, nodes }
    }

    /// Collects the fields of a node that starts at bit `base`. If the node is a union that has
    /// `member`, only that member is included.
    fn flatten(&self, node: &str, member: &str, base: usize, suffix: &str, out: &mut Vec<Piece>) {
        // `0x4.16` is bit 16 of the word at byte 4, counted from its low end.
        let bits = |text: &str| {
            let (bytes, bits) = text.trim_start_matches("0x").split_once('.').unwrap();
            8 * usize::from_str_radix(bytes, 16).unwrap() + bits.parse::<usize>().unwrap()
        };
        let fields = &self.nodes[node];
        let is_member =
            |field: &HashMap<_, String>| field.get("subnode").is_some_and(|node| node == member);
        for field in fields.iter().filter(|field| is_member(field) || !fields.iter().any(is_member))
        {
            let (name, offset, size) =
                (&field["name"], bits(&field["offset"]), bits(&field["size"]));
            let count = field
                .get("high_bound")
                .and_then(|last| last.parse::<usize>().ok())
                .map(|last| last + 1);
            let width = size / count.unwrap_or(1);
            for index in 0..count.unwrap_or(1) {
                let at = base + offset + index * width;
                match (field.get("subnode"), count) {
                    (Some(inner), Some(_)) if inner == "uint64" => {
                        out.push((format!("{name}[{index}]_hi"), at, 32));
                        out.push((format!("{name}[{index}]_lo"), at + 32, 32));
                    }
                    (Some(inner), Some(_)) => {
                        self.flatten(inner, member, at, &format!("_{index}"), out)
                    }
                    (Some(inner), None) => self.flatten(inner, member, at, suffix, out),
                    (None, Some(_)) => out.push((format!("{name}[{index}]"), at, width)),
                    (None, None) => out.push((
                        format!("{name}{suffix}"),
                        (at / 32 * 32 + 32).wrapping_sub(at % 32 + width),
                        width,
                    )),
                }
            }
        }
    }
}

fn later_release() -> Option<PathBuf> {
    std::env::var_os("IB_TESTS_MSTFLINT").map(PathBuf::from)
}

#[test]
fn each_field_is_where_nvidias_tables_have_it() {
    let root = later_release().unwrap_or("/".into());
    let mut differences = Vec::new();
    for kind in ["switch", "hca"] {
        let path = format!("usr/share/mstflint/prm_dbs/{kind}/ext/register_access_table.adb");
        let database = Database::read(&root.join(path));
        for Table { name, id, nodes: [node, member], fields, .. } in tables() {
            if kind == "hca" && ["PLIB", "PLLP", "MFCR", "MFSM", "MFSL", "MSPS"].contains(&name) {
                continue;
            }
            assert!(database.text.contains(&format!("{name}={id:#06x}")), "{kind} {name}");
            let mut theirs = Vec::new();
            database.flatten(node, member, 0, "", &mut theirs);
            let differing = fields.iter().flat_map(pieces).filter(|piece| !theirs.contains(piece));
            // Debian 12's release is older than planes.
            let differing =
                differing.filter(|own| later_release().is_some() || own.0 != "plane_ind");
            differences.extend(differing.map(|(field, ..)| format!("{kind} {name} {field}")));
        }

        // GeneralInfo is in no table, but starts as MGIR does.
        let mut theirs = Vec::new();
        database.flatten("mgir_ext", "", 0, "", &mut theirs);
        let offset = |name: &str| theirs.iter().find(|piece| piece.0 == name).unwrap().1;
        let version =
            GeneralInfo::field("extended_version").unwrap().entries().map(|part| part.offset());
        assert_eq!(
            Vec::from_iter(version),
            ["extended_major", "extended_minor", "extended_sub_minor"].map(offset)
        );
        assert_eq!(GeneralInfo::field("psid").unwrap().offset() / 32, offset("psid[0]") / 32);
    }
    assert_eq!(differences, [""; 0]);
}

#[test]
#[ignore = "needs a later mstflint than Debian 12's: run tests/registers"]
fn mstreg_sends_our_requests_and_reads_our_values_from_random_bytes() {
    let mstreg = later_release().expect("IB_TESTS_MSTFLINT").join("mstreg");
    let (lab, line) = (Fabric::lab(), Regex::new(r"(?m)^(\S+) +\| 0x(\w+)").unwrap());
    let (firmware, hooked) = Firmware::on_simulator(&lab);
    for (table, seed) in tables().iter().flat_map(|table| (0..3).map(move |seed| (table, seed))) {
        let mut planted = [0; 220];
        fastrand::Rng::with_seed(seed).fill(&mut planted);
        firmware.node("leaf2", |node| node.planted = Some((table.id, planted)));
        let device = format!("lid-{LID}");
        let mut arguments = vec!["-d", &device, "--get", "--reg_name", table.name];
        arguments
            .extend(["--indexes", &table.indexes].iter().filter(|_| !table.indexes.is_empty()));
        let is_module = table.nodes[1] == "pddr_module_info_ext";
        arguments.extend(["--op", "module_info_ext=1"].iter().filter(|_| is_module));
        let run = hooked.run(&mstreg, &arguments);
        run.assert_ok();

        let fake = Fake::lab();
        let _ = fake.client().request(table.request.clone());
        let (ours, theirs) = (
            &fake.take_requests()[0].mad,
            firmware.node("leaf2", |node| node.last_request.clone()),
        );
        // Past the register's end, mstreg sends whatever its memory holds.
        let end = 36 + table.len;
        assert_eq!(
            (&ours[..8], &ours[16..end]),
            (&theirs[..8], &theirs[16..end]),
            "{}",
            table.name
        );

        let printed: Vec<_> =
            line.captures_iter(&run.out).map(|found| found.extract::<2>().1).collect();
        for (name, offset, width) in table.fields.iter().flat_map(pieces) {
            let value = format!("{:08x}", ib_mad::field::get_bits(&planted, offset, width));
            assert!(printed.contains(&[&name, &value]), "{} {name} is {value}: {run}", table.name);
        }
    }
}

#[test]
#[ignore = "needs a later mstflint than Debian 12's: run tests/registers"]
fn mstlink_and_show_agree_on_units_and_meanings() {
    let mstlink = later_release().expect("IB_TESTS_MSTFLINT").join("mstlink");
    let lab = Fabric::lab();
    let (firmware, hooked) = Firmware::on_simulator(&lab);
    firmware.port(("leaf2", 1), |port| {
        (port.rates, port.errors) = ([(3, 5), (7, 11), NO_ERRORS], [8400, 0]);
        (port.celsius, port.rx_microwatts) = (-5, vec![3, 3, 3, 3, 1000, 100, 10, 1000]);
        port.lanes = vec![4, 5, 6, 7];
    });
    let options = format!("-d lid-{LID} -p 1 -m -c --rx_fec_histogram --show_histogram");
    let theirs = hooked.run(mstlink, &Vec::from_iter(options.split(' ')));
    let ours = hooked.ours("ibfabric show leaf2 1 --phy");
    for (our_words, their_words) in [
        ("RS(271,257) with PLR", "(271,257) + PLR"),
        ("raw 3e-5", "Raw Physical BER                : 3E-5"),
        ("effective 7e-11", "Effective Physical BER          : 7E-11"),
        ("symbol no errors", "Symbol BER                      : 15E-255"),
        ("over 10 min", "[Min]     : 10.0"),
        ("active cable, 15 m", "Transfer Distance [m]           : 15"),
        ("-5.0 C (-10.0 to 80.0)", "-5 [-10..80]"),
        ("1.000, 0.100, 0.010, 1.000 mW (0.050 to 2.512)", "0,-10,-20,0 [-13.01..4]"),
        ("2: 1000000,", "[2]   \t1000000\n"),
        ("firmware 38.100.121", ": 38.100.121"),
        ("27.2010.6102", "27.2010.6102"),
    ] {
        ours.assert_out(&[our_words]);
        theirs.assert_out(&[their_words]);
    }
}
