//! Archives whose bytes depend only on the files in them.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;

/// Every file's time: the start of 1980, the earliest that a zip can hold. Some tools report a time of 0 as an error.
const SECONDS: u64 = 315_532_800;

/// The contents of files, by their paths.
pub type Files = BTreeMap<String, Vec<u8>>;

fn mode(contents: &[u8]) -> u32 {
    if contents.starts_with(b"#!/") { 0o755 } else { 0o644 }
}

/// A gzipped tar, with all files inside one top folder.
pub fn tgz(folder: &str, files: &Files) -> Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::best()));
    for (path, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(mode(contents));
        header.set_mtime(SECONDS);
        header.set_uid(0);
        header.set_gid(0);
        archive.append_data(&mut header, format!("{folder}/{path}"), contents.as_slice())?;
    }
    Ok(archive.into_inner()?.finish()?)
}

pub fn zip(files: &Files) -> Result<Vec<u8>> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, contents) in files {
        archive.start_file(path, SimpleFileOptions::default().unix_permissions(mode(contents)))?;
        archive.write_all(contents)?;
    }
    Ok(archive.finish()?.into_inner())
}
