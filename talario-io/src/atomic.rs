//! Replacing a file so that a reader, or a crash, finds either all of the old contents or all of the new.

use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// The new contents, in a temporary file beside the target. Dropping it removes that file.
pub struct Replacement {
    target: PathBuf,
    draft: BufWriter<File>,
    draft_path: TempPath,
}

impl Replacement {
    /// Behaves as a plain write would: it follows links, respects a read-only file, and keeps the mode and owner.
    pub fn begin(path: &Path) -> io::Result<Self> {
        let (target, old) = match fs::metadata(path) {
            Ok(old) => {
                crate::expect_regular_file(&old)?;
                OpenOptions::new().write(true).open(path)?;
                (fs::canonicalize(path)?, Some(old))
            }
            Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(cause),
            Err(_) if path.is_symlink() => return Err(io::Error::other("it is a link to a file that does not exist")),
            Err(_) => (std::path::absolute(path)?, None),
        };
        if !folder_of(&target).is_dir() {
            return Err(io::Error::other(format!("the directory {} does not exist", folder_of(&target).display())));
        }
        // tempfile would create the file with mode 0600, but a new file should get the mode that the umask gives.
        let draft = tempfile::Builder::new()
            .prefix(".talario-")
            .suffix(".tmp")
            .make_in(folder_of(&target), |path| File::create_new(path))?;
        let (draft, draft_path) = draft.into_parts();
        if let Some(old) = old {
            inherit(&draft, &old)?;
        }
        Ok(Self { target, draft: BufWriter::new(draft), draft_path })
    }

    /// The temporary file, for a caller that opens it itself.
    pub fn draft_path(&self) -> &Path {
        &self.draft_path
    }

    /// The temporary file, to write to.
    pub fn writer(&mut self) -> &mut (impl Write + Send) {
        &mut self.draft
    }

    /// Appends to the new contents.
    pub fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.draft.write_all(bytes)
    }

    /// Syncs the contents to the disk, and renames them over the target.
    pub fn commit(self) -> io::Result<()> {
        self.draft.into_inner()?.sync_all()?;
        self.draft_path.persist(&self.target)?;
        // This makes the rename durable. Not every system can open or sync a directory, and the save has happened.
        _ = File::open(folder_of(&self.target)).and_then(|folder| folder.sync_all());
        Ok(())
    }
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

fn inherit(file: &File, old: &fs::Metadata) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may set the owner. Anyone in the old file's group may at least set the group.
        _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    }
    // A file system without modes may refuse to set one. There the two are already equal, so nothing is set.
    if file.metadata()?.permissions() == old.permissions() { Ok(()) } else { file.set_permissions(old.permissions()) }
}
