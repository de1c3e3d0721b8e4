//! Temporary files that one user's processes map, so that they share the pages.
//!
//! Each process holds a shared lock on a folder that it uses. One that nobody holds is removed and never read, so
//! nothing here has to survive a crash. A file is renamed into place, and never written again.
#![allow(unsafe_code)]

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use memmap2::{MmapOptions, MmapRaw};
use talario_core::original::SharedCache;
use talario_core::{Array, DType, Device, Shape};

/// The shared files of one model.
pub(crate) struct SharedFolder {
    path: PathBuf,
    hold: Option<File>,
}

/// Maps a file copy-on-write: its pages are shared until they are written, and writing never changes the file.
///
/// # Safety
/// Nothing may write to the file or truncate it while the mapping lives.
pub(crate) unsafe fn map_privately(file: &File) -> io::Result<Rc<MmapRaw>> {
    // SAFETY: the same contract.
    Ok(Rc::new(unsafe { MmapOptions::new().no_reserve_swap().map_copy(file) }?.into()))
}

impl SharedFolder {
    pub fn join(subject: &str) -> io::Result<Self> {
        // SAFETY: it has no preconditions.
        let user = unsafe { libc::geteuid() };
        Self::join_in(&std::env::temp_dir().join(format!("talario-{user}")), user, subject)
    }

    fn join_in(root: &Path, user: u32, subject: &str) -> io::Result<Self> {
        let create = |path| DirBuilder::new().recursive(true).mode(0o700).create(path);
        create(root)?;
        // If another user had made the folder, or could write in it, they could swap the weights.
        let found = root.symlink_metadata()?;
        if !found.is_dir() || found.uid() != user || found.mode() & 0o077 != 0 {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let _turn = sweep(root)?;
        let path = root.join(format!("{}-{subject}", env!("CARGO_PKG_VERSION")));
        create(&path)?;
        let hold = File::open(&path)?;
        hold.lock_shared()?;
        Ok(Self { path, hold: Some(hold) })
    }

    /// Has `fill` write a file, unless another process has done so.
    pub fn publish(&self, name: &str, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let [turn, draft, path] = ["turn", "draft", name].map(|name| self.path.join(name));
        let turn = File::create(turn)?;
        turn.lock()?;
        if path.exists() {
            return Ok(());
        }
        let written = File::create(&draft).and_then(|mut file| fill(&mut file)).and_then(|()| fs::rename(&draft, path));
        written.inspect_err(|_| _ = fs::remove_file(&draft))
    }

    pub fn map(&self, name: &str) -> io::Result<Rc<MmapRaw>> {
        // SAFETY: only this module writes in the folder, and never to a file that has been renamed into place.
        unsafe { map_privately(&File::open(self.path.join(name))?) }
    }
}

/// Removes the folders that no process has locked. Returns a lock on the root, which keeps others from joining one.
fn sweep(root: &Path) -> io::Result<File> {
    let turn = File::open(root)?;
    turn.lock()?;
    for path in fs::read_dir(root)?.flatten().map(|entry| entry.path()) {
        if File::open(&path).is_ok_and(|folder| folder.try_lock().is_ok()) {
            fs::remove_dir_all(path)?;
        }
    }
    Ok(turn)
}

impl Drop for SharedFolder {
    fn drop(&mut self) {
        // It is closed and not unlocked, since a forked parent or child may still need the same lock.
        self.hold.take();
        self.path.parent().map(sweep);
    }
}

impl SharedCache for SharedFolder {
    fn get(&self, name: &str, shape: Shape, dtype: DType, device: &Device) -> Option<Array> {
        let pages = self.map(name).ok().filter(|pages| pages.len() == shape.numel() * dtype.size())?;
        // SAFETY: the mapping is private, writable and of that size, and only this array has it.
        unsafe { Array::borrowed(pages.as_mut_ptr(), pages, shape, dtype, device) }.ok()?
    }

    fn put(&self, name: &str, bytes: &[u8]) {
        _ = self.publish(name, |file| file.write_all(bytes));
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn root() -> (tempfile::TempDir, PathBuf, u32) {
        let scratch = tempfile::tempdir().unwrap();
        let (root, user) = (scratch.path().join("root"), scratch.path().metadata().unwrap().uid());
        (scratch, root, user)
    }

    #[test]
    fn the_first_writer_wins_and_the_last_holder_cleans_up() {
        let (_scratch, root, user) = root();
        let [first, second] = [(); 2].map(|()| SharedFolder::join_in(&root, user, "model").unwrap());
        assert!(first.publish("weights", |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        assert!(second.map("weights").is_err());
        first.put("weights", b"one");
        second.put("weights", b"another");
        drop(first);
        assert_eq!(second.map("weights").unwrap().len(), 3);
        drop(second);
        assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
    }

    #[test]
    fn what_a_dead_process_left_is_not_read() {
        let (_scratch, root, user) = root();
        let left = SharedFolder::join_in(&root, user, "model").unwrap().path.clone();
        fs::create_dir(&left).and_then(|()| fs::write(left.join("weights"), "cut sh")).unwrap();
        assert!(SharedFolder::join_in(&root, user, "model").unwrap().map("weights").is_err());
    }

    #[test]
    fn a_folder_that_others_could_write_is_refused() {
        let (scratch, root, user) = root();
        assert!(SharedFolder::join_in(&root, user + 1, "model").is_err());
        let link = scratch.path().join("link");
        std::os::unix::fs::symlink(&root, &link).unwrap();
        assert!(SharedFolder::join_in(&link, user, "model").is_err());
        fs::set_permissions(&root, fs::Permissions::from_mode(0o777)).unwrap();
        assert!(SharedFolder::join_in(&root, user, "model").is_err());
    }
}
