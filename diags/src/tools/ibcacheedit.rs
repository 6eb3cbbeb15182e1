//! `ibcacheedit`: replaces GUIDs in a file of `ibnetdiscover --cache`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, anyhow};
use ib_mad::Guid;
use ib_mad::fabric::cache::{self, Edit};
use ib_mad::import::Format;
use serde_json::json;

use crate::context::Context;
use crate::output::Output;
use crate::tool::{Program, Tool};
use crate::{cli, text};

/// The program.
pub const TOOL: Tool = Tool::new::<Args>();

const EXAMPLES: &str = "\
Each option may be repeated. They apply in the order of this list, so NODE is a node's new GUID.

Examples:
  ibcacheedit --switchguid 0x2c90200001000:0x2c90200007000 old.cache new.cache
  ibcacheedit --caguid 0xd000:0xe000 --portguid 0xe000:0xd001:0xe001 old.cache new.cache";

/// Copy an ibnetdiscover cache with some GUIDs replaced, so that `ibnetdiscover --diff` does not
/// report replaced hardware.
#[derive(clap::Parser)]
#[command(name = "ibcacheedit", after_help = EXAMPLES)]
struct Args {
    /// The cache file to read, saved by `ibnetdiscover --cache`
    original: PathBuf,
    /// The edited cache file to write
    #[arg(value_parser = Output::parser(Format::Cache))]
    new: Output,
    /// Replace the GUID of a switch and of its ports
    #[arg(long, value_name = "OLD:NEW", value_parser = |text: &str| guids(text).map(|[old, new]| Edit::Switch { old, new }))]
    switchguid: Vec<Edit>,
    /// Replace the node GUID of an adapter
    #[arg(long, value_name = "OLD:NEW", value_parser = |text: &str| guids(text).map(|[old, new]| Edit::Adapter { old, new }))]
    caguid: Vec<Edit>,
    /// Replace a system image GUID, in every node that has it
    #[arg(long, value_name = "OLD:NEW", value_parser = |text: &str| guids(text).map(|[old, new]| Edit::SystemImage { old, new }))]
    sysimgguid: Vec<Edit>,
    /// Replace the GUID of a node's port
    #[arg(long, value_name = "NODE:OLD:NEW", value_parser = |text: &str| guids(text).map(|[node, old, new]| Edit::Port { node, old, new }))]
    portguid: Vec<Edit>,
}

/// Parses GUIDs separated by colons. All but the last may be 0, as a system image GUID can be.
fn guids<const N: usize>(text: &str) -> Result<[Guid; N]> {
    let parse = |(index, word)| match index + 1 == N {
        true => cli::guid(word),
        false => cli::number(word).map(Guid),
    };
    let guids: Vec<Guid> = text.split(':').enumerate().map(parse).collect::<Result<_>>()?;
    guids.try_into().map_err(|_| anyhow!("{N} GUIDs are needed, with colons between them"))
}

impl Program for Args {
    const WITHOUT: &'static str =
        "-C -P -D -L -G -t -s -K -y -e -v -d -Y --node-name-map --strict --capture";

    fn run(self, cx: &mut Context) -> Result<u8> {
        let edits = [self.switchguid, self.caguid, self.sysimgguid, self.portguid].concat();
        let bytes = text::read_bytes(&self.original, "cache", cache::MAX_BYTES)?;
        let fabric = cache::read_edited(&bytes, &edits)
            .with_context(|| format!("cannot edit the cache {}", self.original.display()))?;
        // No node is left out, since a cache that was read holds no GUID twice.
        self.new.replace(|out| Ok(cache::write(&fabric, out)?))?;
        if cx.options.json {
            let file = self.new.path().to_string_lossy();
            cx.print_json(&json!({ "file": file, "edits": edits.len() }))?;
        }
        Ok(0)
    }
}
