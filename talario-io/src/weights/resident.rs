//! A file's tensors, kept in memory so that each load gets copy-on-write views of them.
#![allow(unsafe_code)]

use std::io::{self, Seek};
use std::rc::Rc;

use memmap2::MmapRaw;
use talario_autograd::Tensor;
use talario_core::arena::Shared;
use talario_core::limits::Limits;
use talario_core::original::{Original, SharedCache};
use talario_core::{Array, Device, Result};

use super::{Conversion, Entry, WeightsFile};
use crate::shared_cache::SharedFolder;

/// Sharing a smaller file saves less than it costs.
const MIN_SHARED_BYTES: u64 = 1 << 20;

/// On the CPU, processes that hold the same file share its pages, and those of its packed and quantised weights.
pub struct Resident(Vec<(String, Shared<Original>)>);

impl Resident {
    /// Gives `None` if the file has changed since it was opened. With `in_place` the file itself is mapped. Otherwise a
    /// copy is, so the file may be overwritten at any time.
    ///
    /// # Safety
    /// With `in_place`, as for [`WeightsFile::map`].
    pub unsafe fn load(source: &WeightsFile, device: &Device, in_place: bool) -> Result<Option<Self>> {
        let identity = source.identity();
        let is_worth_sharing = device.info().id == "cpu" && identity.bytes() >= MIN_SHARED_BYTES;
        let folder = is_worth_sharing.then(|| SharedFolder::join(&identity.to_string()).ok()).flatten().map(Rc::new);
        let is_quantized = source.entries.iter().any(|entry| matches!(entry.conversion, Some(Conversion::Blocks(..))));
        let pages = match in_place {
            // SAFETY: the caller vouches that the file stays as it is.
            true => Some(unsafe { source.pages() }?),
            // Little of the copy would be read.
            false if is_quantized => None,
            false => folder.as_ref().and_then(|folder| map_copy(source, folder).ok()),
        };
        let originals = source.each(|at, entry| {
            let array = match (&folder, entry.conversion) {
                (Some(folder), Some(Conversion::Blocks(_, format))) => {
                    shared_blocks(source, entry, folder, &format!("{at}-{}", format.name()), device)
                }
                _ => source.array(entry, pages.as_ref(), device),
            };
            // Two ONNX models may list different tensors of one file, so a tensor goes by its place.
            Original::new(array?, folder.clone().map(|folder| (folder as Rc<dyn SharedCache>, entry.start as usize)))
        })?;
        Ok(source.is_unchanged().then_some(Self(originals)))
    }

    /// Tensors that may be used like any others. Writing to one changes no other.
    pub fn lend(&self) -> Result<Vec<(String, Tensor)>> {
        Limits::current().try_collect(
            self.0.iter().map(|(name, original)| Ok((name.clone(), Tensor::new(Original::lend(original)?)))),
        )
    }
}

fn map_copy(source: &WeightsFile, folder: &SharedFolder) -> io::Result<Rc<MmapRaw>> {
    folder.publish("weights", |copy| {
        let mut file = &source.file;
        file.rewind()?;
        io::copy(&mut file, copy)?;
        if source.is_unchanged() { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
    })?;
    folder.map("weights")
}

/// A quantised matrix, which only the first process to ask for it computes.
fn shared_blocks(
    source: &WeightsFile,
    entry: &Entry,
    folder: &SharedFolder,
    name: &str,
    device: &Device,
) -> Result<Array> {
    let shared = || folder.get(name, entry.shape, entry.dtype, device);
    if let Some(blocks) = shared() {
        return Ok(blocks);
    }
    let mut blocks = Limits::current().filled(0, entry.shape.numel())?;
    source.fill(entry, &mut blocks)?;
    if source.is_unchanged() {
        folder.put(name, &blocks);
    }
    shared().map_or_else(|| Array::from_bytes(&blocks, entry.shape, entry.dtype, device), Ok)
}
