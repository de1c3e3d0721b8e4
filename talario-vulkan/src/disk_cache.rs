//! Compiled pipelines, kept on disk so that a later process need not wait for the driver.
//!
//! Each has a file of its own, so processes can share the folder without a lock. A file starts with the hash of the
//! rest, since drivers may crash on data that is damaged. Any failure only means that the pipeline is compiled again.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use sha2::{Digest, Sha256};

/// When the folder holds more than this, the older half goes.
const MAX_BYTES: u64 = 256 << 20;

const EXTENSION: &str = "pipeline";

pub(crate) struct DiskCache {
    folder: PathBuf,
    /// Tells devices and drivers apart.
    driver: Vec<u8>,
}

impl DiskCache {
    /// In `TALARIO_CACHE_DIR`, or else in the user's cache folder. If that variable is empty, there is none.
    pub fn open(driver: Vec<u8>) -> Option<Self> {
        let variable = |name| std::env::var_os(name).map(PathBuf::from);
        let standard = || {
            variable("XDG_CACHE_HOME")
                .filter(|path| path.is_absolute())
                .or_else(|| Some(variable("HOME")?.join(".cache")))
        };
        let root = variable("TALARIO_CACHE_DIR").or_else(|| Some(standard()?.join("talario")));
        Self::at(root.filter(|root| !root.as_os_str().is_empty())?.join("pipelines"), driver, MAX_BYTES)
    }

    fn at(folder: PathBuf, driver: Vec<u8>, max_bytes: u64) -> Option<Self> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&folder).ok()?;

        let is_ours = |entry: &fs::DirEntry| entry.path().extension().is_some_and(|extension| extension == EXTENSION);
        let describe = |entry: fs::DirEntry| {
            entry.metadata().and_then(|file| Ok((file.modified()?, file.len(), entry.path()))).ok()
        };
        let mut files: Vec<_> = fs::read_dir(&folder).ok()?.flatten().filter(is_ours).filter_map(describe).collect();
        if files.iter().map(|(_, bytes, _)| bytes).sum::<u64>() > max_bytes {
            files.sort_unstable();
            files[..files.len().div_ceil(2)].iter().for_each(|(.., path)| _ = fs::remove_file(path));
        }
        Some(Self { folder, driver })
    }

    /// The file for the pipeline that is made from these words.
    pub fn entry(&self, sources: [&[u32]; 2]) -> Entry {
        let hash = sources
            .iter()
            .fold(Sha256::new_with_prefix(&self.driver), |hash, words| hash.chain_update(bytemuck::cast_slice(words)));
        let name: String = hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
        Entry(self.folder.join(name).with_extension(EXTENSION))
    }
}

pub(crate) struct Entry(PathBuf);

impl Entry {
    pub fn read(&self) -> Option<Vec<u8>> {
        let file = fs::read(&self.0).ok()?;
        let (hash, data) = file.split_at_checked(Sha256::output_size())?;
        (Sha256::digest(data)[..] == *hash).then(|| data.to_vec())
    }

    pub fn write(&self, data: &[u8]) -> Option<()> {
        let mut file = tempfile::NamedTempFile::new_in(self.0.parent()?).ok()?;
        file.write_all(&[&Sha256::digest(data)[..], data].concat()).ok()?;
        file.persist(&self.0).ok().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_comes_back_only_whole_and_for_its_own_driver() {
        let folder = tempfile::tempdir().unwrap();
        let entry =
            |driver: u8| DiskCache::at(folder.path().into(), vec![driver], MAX_BYTES).unwrap().entry([&[1, 2], &[3]]);
        entry(0).write(b"machine code").unwrap();
        assert_eq!((entry(0).read().as_deref(), entry(1).read()), (Some(&b"machine code"[..]), None));
        let whole = fs::read(entry(0).0).unwrap();
        for len in [0, 31, whole.len() - 1] {
            fs::write(entry(0).0, &whole[..len]).unwrap();
            assert_eq!(entry(0).read(), None);
        }
    }

    #[test]
    fn a_full_folder_loses_half_of_its_pipelines_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let open = || DiskCache::at(folder.path().into(), Vec::new(), 1000).unwrap();
        let cache = open();
        (0..10).for_each(|word| cache.entry([&[word], &[]]).write(&[0; 100]).unwrap());
        fs::write(folder.path().join("notes.txt"), [0; 2000]).unwrap();
        open();
        open();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 6);
    }
}
