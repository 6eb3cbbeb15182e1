//! Workbooks, and files that gzip has compressed.

use std::io::{Cursor, Write};

use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

use super::Site;

const LINKS: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";

/// Each sheet is the attributes of its entry in the workbook, and its XML.
fn workbook(sheets: &[(&str, String)], strings: &str) -> Vec<u8> {
    let link = |id: usize, kind: &str, target: &str| {
        format!(r#"<Relationship Id="r{id}" Type="{LINKS}/{kind}" Target="{target}"/>"#)
    };
    let (mut entries, mut links, mut parts) = (String::new(), String::new(), Vec::new());
    for (id, (attributes, xml)) in sheets.iter().enumerate() {
        entries += &format!(r#"<sheet {attributes} sheetId="{id}" r:id="r{id}"/>"#);
        links += &link(id, "worksheet", &format!("worksheets/{id}.xml"));
        parts.push((format!("xl/worksheets/{id}.xml"), format!("<worksheet>{xml}</worksheet>")));
    }
    let root = link(0, "officeDocument", "xl/workbook.xml");
    parts.extend([
        ("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")),
        ("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")),
        (
            "xl/workbook.xml".into(),
            format!(r#"<workbook xmlns:r="{LINKS}"><sheets>{entries}</sheets></workbook>"#),
        ),
        ("xl/sharedStrings.xml".into(), strings.into()),
    ]);
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, xml) in parts {
        zip.start_file(name, SimpleFileOptions::default()).unwrap();
        zip.write_all(xml.as_bytes()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// The rows begin at cell B3.
fn sheet(rows: &[&str]) -> String {
    let rows = (3..).zip(rows).map(|(row, line)| {
        let cells = ('B'..).zip(line.split(',')).map(|(column, text)| match text.parse::<u8>() {
            Ok(_) => format!(r#"<c r="{column}{row}"><v>{text}</v></c>"#),
            Err(_) => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{text}</t></is></c>"#),
        });
        format!(r#"<row r="{row}">{}</row>"#, cells.collect::<String>())
    });
    format!("<sheetData>{}</sheetData>", rows.collect::<String>())
}

#[test]
fn every_visible_sheet_of_cables_is_read() {
    let site = Site::new();
    let plan = site.read("plan.csv");
    let lines: Vec<_> = plan.lines().collect();
    let merged = lines[..13].join("\n").replace("\nleaf0-0", "\n").replacen("\n", "\nleaf0-0", 1);
    let merged = sheet(&Vec::from_iter(merged.lines()))
        + r#"<mergeCells><mergeCell ref="B4:B15"/></mergeCells>"#;
    let sheets = [
        (r#"name="Cover""#, sheet(&["Hall 2", "Revision,3"])),
        (r#"name="First""#, merged),
        (r#"name="Old" state="hidden""#, sheet(&[lines[0], "leaf0-0,9,gpu77,1"])),
        (r#"name="Rest""#, sheet(&[&lines[..1], &lines[13..]].concat())),
    ];
    site.write("plan.xlsx", workbook(&sheets, "<sst></sst>"));
    site.run("check --plan @plan.xlsx").assert_ok().assert_out(&["48 cables"]);
    site.run("check --plan @plan.xlsx --plan-columns 'Device,Port,Peer,Peer port'").assert_ok();
    site.recable(&[("leaf0-1", 11)], &[]);
    site.run("check --plan @plan.xlsx")
        .assert_status(1)
        .assert_out(&["line 8, Sheet: Rest, Rack: R10"]);
}

#[test]
fn a_workbook_that_cannot_be_a_plan_is_refused() {
    let site = Site::new();
    let cable = [(r#"name="A""#, sheet(&["leaf0-0,1,gpu00,1"]))];
    let far_cell = r#"<sheetData><row r="9"><c r="XFD9"><v>1</v></c></row></sheetData>"#;
    for (file, cause) in [
        (
            workbook(&[(r#"name="A""#, sheet(&["Hall 2"]))], "<sst></sst>"),
            "none of its visible sheets",
        ),
        (workbook(&[(r#"name="A""#, far_cell.into())], "<sst></sst>"), "256 columns"),
        (workbook(&cable, r#"<sst uniqueCount="999999999999"></sst>"#), "more strings"),
        (workbook(&cable, "<sst></sst>")[..200].into(), "cannot be read as an .xlsx"),
        (
            workbook(&[(r#"name="A""#, far_cell.replace("XFD", "ZZZZZZZZ"))], "<sst></sst>"),
            "outside its sheet",
        ),
        (b"\xd0\xcf\x11\xe0".into(), ".xls workbook"),
    ] {
        site.write("plan.xlsx", file);
        site.run("check --plan @plan.xlsx").assert_status(2).assert_err(&[cause]);
    }
}

#[test]
fn any_input_may_be_compressed() {
    let site = Site::new();
    site.unname(&["spine3"]);
    site.run("snapshot @fabric.snap").assert_ok();
    site.write("names", &site.run("topology --format names --plan @plan.csv").out);
    site.write("known", &site.run("check --json").out);
    for name in ["plan.csv", "fabric.snap", "names", "known"] {
        let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::default());
        packer.write_all(site.read(name).as_bytes()).unwrap();
        let packed = packer.finish().unwrap();
        site.write(&format!("{name}.cut"), &packed[..packed.len() - 9]);
        site.write(&format!("{name}.gz"), packed);
    }
    site.run("check --from @fabric.snap.gz --plan @plan.csv.gz --node-name-map @names.gz --known @known.gz").assert_ok();
    site.run("check --plan @plan.csv.cut")
        .assert_status(2)
        .assert_err(&["gzip compression is cut short"]);
}
