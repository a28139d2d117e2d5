//! Writing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::FileError;

/// Standard output or standard error, if it leads to this file.
fn standard_stream_to(file: &fs::Metadata) -> Option<File> {
    let streams =
        [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let is_same = |other: fs::Metadata| (other.dev(), other.ino()) == (file.dev(), file.ino());
    streams
        .into_iter()
        .flatten()
        .map(File::from)
        .find(|stream| stream.metadata().is_ok_and(is_same))
}

/// Writes a file so that a kill or a full disk leaves the previous one whole. A device or a pipe,
/// which cannot be replaced, is written directly. So is the log that /dev/stdout may lead to.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), FileError> {
    let fill = |file: &File| {
        let mut buffer = BufWriter::with_capacity(1 << 16, file);
        write(&mut buffer)?;
        buffer.flush()
    };
    let replace = || {
        let existing = fs::metadata(path).ok();
        if let Some(stream) = existing.as_ref().and_then(standard_stream_to) {
            return fill(&stream);
        }
        if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
            return fill(&File::options().write(true).open(path)?);
        }
        // A link stays one, even if what it leads to is not there yet.
        let target = fs::canonicalize(path)
            .or_else(|_| fs::read_link(path).map(|link| path.with_file_name(link)))
            .unwrap_or_else(|_| path.to_owned());
        let folder = target
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        let draft = tempfile::Builder::new()
            .prefix(".ibdiag-")
            .make_in(folder, |name| File::create_new(name))?;
        if let Some(existing) = existing {
            draft.as_file().set_permissions(existing.permissions())?;
        }
        fill(draft.as_file())?;
        draft.as_file().sync_all()?;
        draft.persist(&target).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(|error| FileError::new(path, format_args!("cannot write: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_previous_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        write_atomically(&path, |out| out.write_all(b"old")).unwrap();
        let full_disk =
            |out: &mut dyn Write| out.write_all(b"new").and(Err(io::ErrorKind::StorageFull.into()));
        assert!(write_atomically(&path, full_disk).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        let astray = write_atomically(&folder.path().join("no/file"), full_disk).unwrap_err();
        assert!(astray.error.message.starts_with("cannot write: No such file"), "{astray}");
    }

    #[test]
    fn a_link_is_written_through() {
        let folder = tempfile::tempdir().unwrap();
        let [link, target] = ["link", "target"].map(|name| folder.path().join(name));
        std::os::unix::fs::symlink("target", &link).unwrap();
        write_atomically(&link, |out| out.write_all(b"one")).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(target).unwrap(), b"one");
    }
}
