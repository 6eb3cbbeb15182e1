//! Writes every tool's man page and shell completions below a `share` folder, and lists the tools.
//!
//! ```sh
//! cargo run -p ib-diags --example manuals -- ~/.local/share
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

const SOURCE: &str = concat!("ib-diags ", env!("CARGO_PKG_VERSION"));

fn main() -> Result<()> {
    let share = std::env::args_os().nth(1).map(PathBuf::from);
    let share = share.context("usage: manuals SHARE_FOLDER")?;
    for tool in ib_diags::tools::ALL {
        let mut command = tool.command().disable_help_subcommand(true);
        command.build();
        write_pages(&command, &share)?;
        write_completions(tool.command(), &share)?;
        println!("{}", command.get_name());
    }
    Ok(())
}

/// Writes the page of a command, and one for each of its subcommands.
fn write_pages(command: &Command, share: &Path) -> Result<()> {
    let name = command.get_display_name().unwrap_or(command.get_name());
    let man = Man::new(command.clone().after_help(None).after_long_help(None))
        .title(name.to_uppercase())
        .section("8")
        .date(" ") // An empty one would shift the fields after it.
        .source(SOURCE)
        .manual("InfiniBand diagnostics");
    let mut page = Vec::new();
    man.render(&mut page)?;
    if let Some(text) = command.get_after_long_help().or(command.get_after_help()) {
        closing_sections(&text.to_string()).to_writer(&mut page)?;
    }
    write(&share.join(format!("man/man8/{name}.8")), &page)?;
    let mut subcommands = command.get_subcommands();
    subcommands.try_for_each(|subcommand| write_pages(subcommand, share))
}

/// The text that ends the help, with its lines kept as they are. A line such as `Examples:` starts
/// a section.
fn closing_sections(text: &str) -> Roff {
    let mut roff = Roff::new();
    for (index, line) in text.lines().enumerate() {
        let is_short = |title: &&str| title.split(' ').count() <= 3 && !title.starts_with(' ');
        let title = line.strip_suffix(':').filter(is_short);
        if index == 0 || title.is_some() {
            roff.control("SH", [&*title.unwrap_or("Notes").to_uppercase()]);
            roff.control("nf", []);
        }
        if title.is_none() {
            roff.text([roman(line)]);
        }
    }
    roff
}

fn write_completions(mut command: Command, share: &Path) -> Result<()> {
    let name = command.get_name().to_owned();
    for (shell, path) in [
        (Shell::Bash, format!("bash-completion/completions/{name}")),
        (Shell::Zsh, format!("zsh/site-functions/_{name}")),
        (Shell::Fish, format!("fish/vendor_completions.d/{name}.fish")),
    ] {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, &name, &mut script);
        write(&share.join(path), &script)?;
    }
    Ok(())
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::write(path, bytes))
        .with_context(|| format!("cannot write {}", path.display()))
}
