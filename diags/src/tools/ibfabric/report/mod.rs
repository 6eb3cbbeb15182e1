//! `ibfabric report`: one page with the findings, a map, a search and a work list. It loads nothing
//! else. All verdicts and figures are made here; the script only searches and lays out.

mod devices;
mod findings;
mod heading;
mod index;
mod load;
mod map;
mod marks;
mod readings;
mod work;

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use ib_mad::import::Format;
use ib_mad::names::NameMap;
use ib_mad::traffic::Traffic;
use maud::{DOCTYPE, PreEscaped, html};

use self::devices::Devices;
use self::map::Map;
use self::work::WorkList;
use super::examine::{self, Examined};
use super::text;
use crate::context::Context;
use crate::output::Output;
use crate::text::is_unsafe;

/// The page's script. Each file depends only on the files before it.
const SCRIPT: &str = concat!(
    "function start(index) {\n",
    include_str!("page/data.js"),
    include_str!("page/search.js"),
    include_str!("page/map.js"),
    include_str!("page/panel.js"),
    include_str!("page/main.js"),
    "}\n",
    include_str!("page/start.js"),
);

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

const EXAMPLES: &str = "\
Exit status: 0 once the file is written, whatever it says; else 2.

Examples:
  ibfabric report fabric.html                       The live fabric
  ibfabric report --routes --plan cables.csv a.html With all checks
  ibfabric report --plan cables.xlsx work.csv       Only the work list, for a spreadsheet
  ibfabric report --from fabric.snap fabric.html    A saved one";

/// Write the findings, a map of the fabric and a work list as one HTML page
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The HTML file to write. If the name ends in .csv, only the work list is written, as CSV
    #[arg(value_name = "FILE", value_parser = Output::parser_by_name(format))]
    file: Output,
    #[command(flatten)]
    options: examine::Options,
}

fn format(path: &Path) -> Format {
    let is_csv = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("csv"));
    if is_csv { Format::WorkList } else { Format::Report }
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    let examined = args.options.examine(cx)?;
    args.file.keep_if_nothing_seen(&examined.snapshot.fabric)?;
    let names = examined.diagnosis.identified.added_to(&cx.names);
    let page = match format(args.file.path()) {
        Format::WorkList => WorkList::new(&Devices::new(&examined, &names)).csv()?,
        _ => page(&examined, &names)?,
    };
    args.file.replace(|out| Ok(out.write_all(page.as_bytes())?))?;
    let (file, found) = (args.file.path().display().to_string(), examined.diagnosis.findings.len());
    if cx.options.json {
        cx.print_json(&serde_json::json!({ "file": file, "finding_count": found }))?;
    } else {
        cx.note(format_args!("wrote {file}, with {}", text::count(found, "finding")));
    }
    Ok(0)
}

/// Everything from the fabric or a file goes through maud's escaping, or is packed by [`index`].
fn page(examined: &Examined, names: &NameMap) -> Result<String> {
    let devices = Devices::new(examined, names);
    let traffic = examined.since.as_ref().map(|since| Traffic::between(since, &examined.snapshot));
    // Show no traffic if the `--since` snapshot is not the earlier one. The check reports that.
    let traffic = traffic.filter(|traffic| !traffic.elapsed().is_zero());
    let (map, work) = (Map::new(&devices), WorkList::new(&devices));
    let index = index::packed(&devices, &map, traffic.as_ref(), &work.csv()?)?;
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "Fabric report: " (heading::verdict(&examined.diagnosis)) }
                style { (PreEscaped(include_str!("page/style.css"))) }
            }
            body {
                (heading::html(&devices, work.len()))
                main {
                    aside {
                        input #search type="search" placeholder="Host, switch, port, LID, GUID or serial"
                            aria-label="Search" autocomplete="off" autocapitalize="off" spellcheck="false";
                        div #panel tabindex="-1" role="region" aria-label="Details" {}
                    }
                    div #content {
                        (map.html(&devices, traffic.as_ref()))
                        (findings::html(&examined.diagnosis))
                        @if let Some(traffic) = &traffic { (load::html(&devices, traffic)) }
                        @if work.len() > 0 { (work.html()) }
                    }
                }
                script #index type="text/plain" { (PreEscaped(index)) }
                script type="module" { (PreEscaped(SCRIPT)) }
            }
        }
    };
    Ok(page.0.replace(|character| character != '\n' && is_unsafe(character), " "))
}
