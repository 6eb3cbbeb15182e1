//! Writing a file whole or not at all.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::Result;

use crate::platform;

/// The folders whose entries stand for a descriptor, even when that is a regular file.
const DESCRIPTORS: [&str; 3] = ["/dev", "/dev/fd", "/proc/self/fd"];

pub(super) fn replace<T>(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<T>,
) -> Result<T> {
    let fill = |file: &File| -> Result<T> {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        let value = write(&mut out)?;
        out.flush()?;
        Ok(value)
    };
    let old = fs::metadata(path).ok();
    if is_stream(path) {
        return fill(&File::options().append(true).open(path)?);
    }
    // A link stays, and the file that it leads to is replaced.
    let path = super::resolve(path)?;
    let folder = path.parent().unwrap_or(&path);
    // This file has no name, so nothing is left of it however the program ends.
    let mut content = tempfile::tempfile_in(folder)?;
    let value = fill(&content)?;
    content.rewind()?;

    // Block signals until the rename is done, so that no temporary file is left behind.
    platform::uninterrupted(|| install(&mut content, folder, &path, old))?;
    Ok(value)
}

/// Creates an empty file that only this user can read. An existing file is replaced and not reused,
/// since others may own it, have it open, or have a hard link to it.
pub(super) fn create_private(path: &Path) -> Result<File> {
    let private = platform::private_permissions()?;
    if is_stream(path) {
        let stream = File::create(path)?;
        if stream.metadata()?.is_file() {
            stream.set_permissions(private)?;
        }
        return Ok(stream);
    }
    let path = super::resolve(path)?;
    let folder = path.parent().unwrap_or(&path);
    let new = tempfile::Builder::new().permissions(private).tempfile_in(folder)?;
    Ok(new.persist(&path).map_err(|failed| failed.error)?)
}

/// Whether the path is a device, a pipe or a descriptor, and so has no name that could be replaced.
fn is_stream(path: &Path) -> bool {
    let is_descriptor = DESCRIPTORS.iter().any(|folder| path.parent() == Some(Path::new(folder)));
    fs::metadata(path).is_ok_and(|old| !old.is_file() || is_descriptor)
}

fn install(
    content: &mut File,
    folder: &Path,
    path: &Path,
    old: Option<Metadata>,
) -> io::Result<()> {
    let length = content.metadata()?.len();
    let mut copy = |to: &mut File| io::copy(content, to).and_then(|_| to.sync_all());
    let Some(mut new) = platform::temporary_like(folder, old.as_ref())? else {
        // The only way left to keep the file's owner is to write into it. Setting the length first
        // makes Windows report a full disk before any of the old content is lost.
        let mut file = File::options().write(true).open(path)?;
        file.set_len(length)?;
        return copy(&mut file);
    };
    copy(new.as_file_mut())?;
    new.persist(path).map(drop).map_err(|failed| failed.error)
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    use super::*;

    #[test]
    fn a_failure_leaves_the_old_file_and_a_success_keeps_its_owner_mode_and_links() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        symlink("file", &link).unwrap();
        replace(&link, |out| Ok(out.write_all(b"old")?)).unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        // This needs root. For other users, the test checks that their own ownership is kept.
        let _ = chown(&file, Some(1234), Some(5678));
        let access = || file.metadata().map(|file| (file.uid(), file.gid(), file.mode())).unwrap();
        let before = access();

        let failed = replace(&link, |out| -> Result<()> {
            out.write_all(&[0; 100_000])?;
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
            anyhow::bail!("no more")
        });
        assert!(failed.is_err());
        assert_eq!(fs::read_to_string(&file).unwrap(), "old");

        replace(&link, |out| Ok(out.write_all(b"new")?)).unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), "new");
        assert_eq!((access(), link.is_symlink()), (before, true));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
