//! Files that are written whole or not at all.

use std::fs::{self, File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};

/// The folders whose entries stand for a descriptor, even when that is a regular file.
const DESCRIPTORS: [&str; 3] = ["/dev", "/dev/fd", "/proc/self/fd"];

/// Gives a file new content. A reader sees the old or the new, and after an error the old stays.
/// A device or a pipe is simply written to. `what` names the file's kind in errors.
pub(crate) fn replace<T>(
    path: &Path,
    what: &str,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<T>,
) -> Result<T> {
    let fill = |file: &File| -> Result<T> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        let value = write(&mut out)?;
        out.flush()?;
        Ok(value)
    };
    let replace = || {
        let old = fs::metadata(path).ok();
        let is_descriptor = DESCRIPTORS.iter().any(|d| path.parent() == Some(Path::new(d)));
        if old.as_ref().is_some_and(|old| !old.is_file() || is_descriptor) {
            return fill(&File::options().append(true).open(path)?);
        }
        // A link stays, and the file that it leads to is replaced.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let new = tempfile::Builder::new()
            .permissions(Permissions::from_mode(0o666))
            .tempfile_in(path.parent().unwrap_or(&path))?;
        if let Some(old) = old {
            new.as_file().set_permissions(old.permissions())?;
        }
        let value = fill(new.as_file())?;
        new.as_file().sync_all()?;
        new.persist(path).map_err(|failed| failed.error)?;
        Ok(value)
    };
    replace().with_context(|| format!("cannot write the {what} {}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_leaves_the_old_file_and_a_success_keeps_its_mode_and_links() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o600)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();

        let failed = replace(&link, "plan", |out| -> Result<()> {
            out.write_all(&[0; 100_000])?;
            anyhow::bail!("no more")
        });
        assert!(failed.unwrap_err().to_string().contains("the plan"));
        assert_eq!(fs::read_to_string(&file).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);

        replace(&link, "plan", |out| Ok(out.write_all(b"new")?)).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}
