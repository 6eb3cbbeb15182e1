//! The files that programs write, and what they may replace.
//!
//! An argument that names a file to write has the type [`Output`]; one that names a file to read
//! has the type [`PathBuf`]. That is all that a program must do: [`check`] sees both kinds before
//! it runs.

mod replace;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufWriter, ErrorKind, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::ArgMatches;
use clap::builder::{PathBufValueParser, TypedValueParser};
use ib_mad::fabric::Fabric;
use ib_mad::import::Format;
use ib_mad::keys::Keys;

use crate::system::System;
use crate::{platform, topology};

/// How much of a file [`Format::of`] needs.
const START_BYTES: u64 = 64 << 10;

/// How many links in a row the kernel follows.
const MAX_LINKS: usize = 40;

/// A file that the command line says to write.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    path: PathBuf,
    format: Format,
}

/// Identifies a regular file, so that two paths to the same file compare equal.
#[derive(PartialEq, Eq)]
enum Identity {
    Existing(same_file::Handle),
    New(PathBuf),
}

impl Output {
    /// The clap value parser of a file of this format.
    pub(crate) fn parser(format: Format) -> impl TypedValueParser<Value = Self> {
        PathBufValueParser::new().map(move |path| Self { path, format })
    }

    /// A clap value parser for a file whose format depends on its name.
    pub(crate) fn parser_by_name(
        format: fn(&Path) -> Format,
    ) -> impl TypedValueParser<Value = Self> {
        PathBufValueParser::new().map(move |path| Self { format: format(&path), path })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Gives the file new content. A reader sees the old or the new, and after an error the old
    /// stays. A device or a pipe is simply written to.
    pub(crate) fn replace<T>(
        &self,
        write: impl FnOnce(&mut BufWriter<&File>) -> Result<T>,
    ) -> Result<T> {
        replace::replace(&self.path, write).with_context(|| self.failure())
    }

    /// Fails if a sweep that saw no link would replace a file that is not empty.
    pub(crate) fn keep_if_nothing_seen(&self, fabric: &Fabric) -> Result<()> {
        match fs::metadata(&self.path) {
            Ok(old) if old.is_file() && old.len() > 0 => topology::require_links(fabric)
                .with_context(|| format!("the {} {} is kept", self.format, self.path.display())),
            _ => Ok(()),
        }
    }

    /// Creates or truncates the file, for content that is useful before it is complete. With
    /// `is_private`, only this user can read it, whatever its permissions were before.
    pub(crate) fn create(&self, is_private: bool) -> Result<File> {
        let file = match is_private {
            true => replace::create_private(&self.path),
            false => File::create(&self.path).map_err(Into::into),
        };
        file.with_context(|| self.failure())
    }

    /// The start of each error message about it.
    pub(crate) fn failure(&self) -> String {
        format!("cannot write the {} {}", self.format, self.path.display())
    }

    fn check(&self, inputs: &[&Path], earlier: &[&Self], is_drop_in: bool) -> Result<()> {
        ensure!(!platform::is_disk(&self.path), "that is a disk");
        let Some(own) = identity(&self.path)? else { return Ok(()) };
        // This output could be opened, so a path that cannot be opened is a different file.
        let is_same = |path: &Path| identity(path).is_ok_and(|other| other.as_ref() == Some(&own));
        if let Some(input) = inputs.iter().find(|input| is_same(input)) {
            bail!("this command reads that file, as {}", input.display());
        }
        if let Some(other) = earlier.iter().find(|other| is_same(&other.path)) {
            bail!("this command writes its {} there", other.format);
        }
        // Open it for writing too, to respect its permissions: replacing it by rename would not.
        let old = match File::options().read(true).write(true).open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
            old => old?,
        };
        let mut start = Vec::new();
        old.take(START_BYTES).read_to_end(&mut start)?;
        let other = match Format::of(&start) {
            Some(format) if format == self.format => return Ok(()),
            _ if Keys::is_key_file(&resolve(&self.path)?, &start) => "key file".into(),
            Some(format) => format.to_string(),
            None if is_drop_in || start.is_empty() => return Ok(()),
            None => format!("file with other content than a {}", self.format),
        };
        bail!("that is a {other}; choose another name, or remove it first")
    }
}

/// Refuses a command line on which an output would replace an input, one of the system's files, a
/// key file, another output, or a file of another format. Only a drop-in program may replace a
/// file whose format is unknown.
pub(crate) fn check(
    matches: &ArgMatches,
    system: System,
    keys: Option<&Path>,
    is_drop_in: bool,
) -> Result<()> {
    let key_files: Vec<PathBuf> = keys.into_iter().flat_map(Keys::paths).collect();
    let inputs = values::<PathBuf>(matches).chain(&key_files).map(PathBuf::as_path);
    let inputs: Vec<&Path> = inputs.chain(system.files().map(|path| path as &Path)).collect();
    let outputs: Vec<&Output> = values(matches).collect();
    for (index, output) in outputs.iter().enumerate() {
        output.check(&inputs, &outputs[..index], is_drop_in).with_context(|| output.failure())?;
    }
    Ok(())
}

/// Opens a file that grows in place, such as a history, creating it if needed. Its content is not
/// changed.
pub(crate) fn open_or_make(path: &Path) -> std::io::Result<File> {
    File::options().append(true).create(true).open(path)
}

/// All argument values of one type. A common option appears at every subcommand level, but is
/// returned once.
fn values<T: Clone + Send + Sync + 'static>(matches: &ArgMatches) -> impl Iterator<Item = &T> {
    let levels = std::iter::successors(Some(matches), |level| Some(level.subcommand()?.1));
    let by_id = levels.flat_map(|level| {
        level.ids().filter_map(|id| Some((id, level.try_get_many::<T>(id.as_str()).ok()??)))
    });
    by_id.collect::<BTreeMap<_, _>>().into_values().flatten()
}

/// `None` for a device or a pipe, where nothing is replaced, and for a folder that is not there.
fn identity(path: &Path) -> std::io::Result<Option<Identity>> {
    Ok(match fs::metadata(path) {
        Ok(old) if old.is_file() => Some(Identity::Existing(same_file::Handle::from_path(path)?)),
        Ok(_) => None,
        Err(_) => resolve(path).ok().map(Identity::New),
    })
}

/// The path without links, of a file that need not exist yet.
fn resolve(path: &Path) -> Result<PathBuf> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (folder, name) = path.parent().zip(path.file_name()).context("it is a folder")?;
        ensure!(!path.to_string_lossy().ends_with(std::path::is_separator), "it names a folder");
        let folder = fs::canonicalize(folder)?;
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    bail!("its links form a loop")
}
