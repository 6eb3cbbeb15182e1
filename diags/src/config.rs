//! Reads ibdiag.conf, which has one `key=value` per line.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::output::Stderr;
use crate::system::{self, System};
use crate::{cli, text};

const MAX_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Setting {
    Device(String),
    Port(u8),
    Timeout(u64),
    MlnxExtPortInfo(bool),
    MKey(u64),
    SaKey(u64),
    /// The folder of OpenSM's key files.
    Keys(PathBuf),
}

/// Reads the system's ibdiag.conf. It may hold keys and so be unreadable; it is then skipped.
pub(crate) fn read_default(system: System, err: &Stderr) -> Result<Vec<Setting>> {
    let path = system.file(system::CONFIG).filter(|path| File::open(path).is_ok());
    path.map_or(Ok(Vec::new()), |path| read(path, err))
}

pub(crate) fn read(path: &Path, err: &Stderr) -> Result<Vec<Setting>> {
    let text = text::read(path, "config file", MAX_BYTES)?;
    let mut settings = Vec::new();
    for (number, line) in text::lines(&text) {
        let place = || format!("config file {}, line {number}", path.display());
        // The error does not quote the line, since it may hold a key.
        let (key, value) =
            line.split_once('=').context("expected key=value").with_context(place)?;
        let key = key.trim();
        match parse(key, value).with_context(place)? {
            Some(Setting::Keys(folder)) => {
                settings.push(Setting::Keys(path.with_file_name("").join(folder)));
            }
            Some(setting) => settings.push(setting),
            // rdma-ndd shares the file.
            None if key == "nd_format" => {}
            None => err.say(format_args!("{}: ignoring the unknown key {key:?}", place())),
        }
    }
    Ok(settings)
}

fn parse(key: &str, value: &str) -> Result<Option<Setting>> {
    let value = text::without_comment(value).trim().trim_matches('"');
    Ok(Some(match key.to_ascii_lowercase().as_str() {
        "ca" => {
            ensure!(!value.is_empty(), "CA names no device");
            Setting::Device(value.to_owned())
        }
        "port" => Setting::Port(cli::number(value).context("Port")?),
        "timeout" => Setting::Timeout(cli::number::<u32>(value).context("timeout")?.into()),
        "mlx_epi" => match value.to_ascii_lowercase().parse() {
            Ok(ask) => Setting::MlnxExtPortInfo(ask),
            Err(_) => bail!("MLX_EPI is {value:?}, not true or false"),
        },
        "m_key" => Setting::MKey(cli::secret(value, "m_key")?),
        "keys" => {
            ensure!(!value.is_empty(), "keys names no folder");
            Setting::Keys(value.into())
        }
        "sa_key" => Setting::SaKey(cli::secret(value, "sa_key")?),
        _ => return Ok(None),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::Buffer;

    fn load(content: &str) -> (Result<Vec<Setting>>, String) {
        let (file, said) = (tempfile::NamedTempFile::new().unwrap(), Buffer::default());
        std::fs::write(&file, content).unwrap();
        (read(file.path(), &Stderr::new(said.clone(), false)), said.text())
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let expected = [
            Setting::Device("mlx5_0".into()),
            Setting::Timeout(50),
            Setting::MlnxExtPortInfo(false),
        ];
        for content in [
            "CA=mlx5_0\ntimeout=50\nMLX_EPI=false\n",
            "\u{feff}CA=mlx5_0\r\n\r\n\ttimeout\t= 50 # ms\r\n  # note\r\nmlx_epi=FALSE",
        ] {
            assert_eq!(load(content).0.unwrap(), expected);
        }
    }

    #[test]
    fn a_bad_line_is_named_but_no_key_is_shown() {
        for (content, cause) in [
            ("\nPort=one", "line 2: Port"),
            ("m_key 0xbeef", "key=value"),
            ("m_key=0xbeefy", "m_key"),
        ] {
            let message = format!("{:#}", load(content).0.unwrap_err());
            assert!(message.contains(cause) && !message.contains("beef"), "{message}");
        }
        assert!(load("timout=5").1.contains("unknown key \"timout\""));
    }
}
