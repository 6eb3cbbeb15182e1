//! `ibfabric report`: one page with the findings, a map and a search. It loads nothing else.

mod findings;
mod index;
mod layout;
mod map;
mod marks;

use std::io::Write;

use anyhow::Result;
use ib_mad::import::Format;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use self::layout::Layout;
use self::marks::Marks;
use super::examine::{self, Examined};
use super::text;
use crate::context::Context;
use crate::output::Output;
use crate::topology::View;

const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

const EXAMPLES: &str = "\
Exit status: 0 once the page is written, whatever it says; else 2.

Examples:
  ibfabric report fabric.html                       The live fabric
  ibfabric report --routes --plan cables.csv a.html With all checks
  ibfabric report --from fabric.snap fabric.html    A saved one";

/// Write the findings and a map of the fabric as one HTML page
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// Where to write the page
    #[arg(value_name = "FILE.html", value_parser = Output::parser(Format::Report))]
    file: Output,
    #[command(flatten)]
    options: examine::Options,
}

pub(super) fn run(args: Args, cx: &mut Context) -> Result<u8> {
    let examined = args.options.examine(cx)?;
    let page = page(&examined, &View::new(&examined.snapshot.fabric, &cx.names))?;
    args.file.replace(|out| Ok(out.write_all(page.0.as_bytes())?))?;
    let (file, found) = (args.file.path().display().to_string(), examined.diagnosis.findings.len());
    if cx.options.json {
        cx.print_json(&serde_json::json!({ "file": file, "finding_count": found }))?;
    } else {
        cx.note(format_args!("wrote {file}, with {}", text::count(found, "finding")));
    }
    Ok(0)
}

/// Everything from the fabric or a file goes through maud's escaping, or [`index`]'s.
fn page(examined: &Examined, view: &View<'_>) -> Result<Markup> {
    let marks = Marks::new(&examined.diagnosis);
    let layout = Layout::new(view);
    let index = index::json(view, &layout, &marks)?;
    Ok(html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { "Fabric report: " (findings::verdict(&examined.diagnosis)) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                (findings::heading(examined))
                main {
                    section #map { (map::svg(view, &layout, &marks)) (map::legend(&layout)) }
                    aside {
                        input #search type="search" placeholder="Search by name, GUID or LID"
                            aria-label="Search by name, GUID or LID" autocomplete="off";
                        div #panel aria-live="polite" {
                            p.quiet { "Search, or click a node, to see its ports." }
                        }
                    }
                    section #findings { (findings::all(&examined.diagnosis)) }
                }
                script #index type="application/json" { (PreEscaped(index)) }
                script { (PreEscaped(include_str!("page.js"))) }
            }
        }
    })
}
