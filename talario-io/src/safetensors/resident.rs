//! A file's tensors, kept in memory so that each load gets copy-on-write views of them.
#![allow(unsafe_code)]

use std::io::{self, Seek};
use std::path::Path;
use std::rc::Rc;

use memmap2::MmapRaw;
use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::original::{Original, SharedCache};
use talario_core::{Device, Result};

use super::header::unreadable;
use super::read::{Source, with_file};
use crate::Identity;
use crate::shared_cache::{SharedFolder, map_privately};

/// Sharing a smaller file saves less than it costs.
const MIN_SHARED_BYTES: u64 = 1 << 20;

/// On the CPU, processes that hold the same file share its pages and those of its packed weights.
pub struct Resident(Vec<(String, Rc<Original>)>);

impl Resident {
    /// Gives `None` if the file has another identity, or changes while it is read. With `in_place` the file itself is
    /// mapped. Otherwise a copy is, so the file may be overwritten at any time.
    ///
    /// # Safety
    /// With `in_place`, as for [`map`](super::map).
    pub unsafe fn load(path: &Path, identity: Identity, device: &Device, in_place: bool) -> Result<Option<Self>> {
        with_file(path, |mut source| {
            if !is_still(&source, identity) {
                return Ok(None);
            }
            let is_worth_sharing = device.info().id == "cpu" && identity.bytes() >= MIN_SHARED_BYTES;
            let folder = is_worth_sharing.then(|| SharedFolder::join(&identity.to_string()).ok()).flatten();
            source.pages = match in_place {
                // SAFETY: the caller vouches that the file stays as it is.
                true => Some(unsafe { map_privately(&source.file) }.map_err(unreadable)?),
                false => folder.as_ref().and_then(|folder| map_copy(&source, identity, folder).ok()),
            };
            let (arrays, cache) = (source.arrays(device)?, folder.map(|folder| Rc::new(folder) as Rc<dyn SharedCache>));
            if !is_still(&source, identity) {
                return Ok(None);
            }
            let keep = |(at, (name, array))| Ok((name, Original::new(array, cache.clone().zip(Some(at)))?));
            Limits::current().try_collect(arrays.into_iter().enumerate().map(keep)).map(|tensors| Some(Self(tensors)))
        })
    }

    /// Tensors that may be used like any others. Writing to one changes no other.
    pub fn lend(&self) -> Result<Vec<(String, Tensor)>> {
        Limits::current()
            .try_collect(self.0.iter().map(|(name, original)| Ok((name.clone(), Tensor::new(original.lend()?)))))
    }
}

fn is_still(source: &Source, identity: Identity) -> bool {
    source.file.metadata().is_ok_and(|metadata| Identity::of(&metadata) == identity)
}

fn map_copy(source: &Source, identity: Identity, folder: &SharedFolder) -> io::Result<Rc<MmapRaw>> {
    folder.publish("weights", |copy| {
        let mut file = &source.file;
        file.rewind()?;
        io::copy(&mut file, copy)?;
        if is_still(source, identity) { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
    })?;
    folder.map("weights")
}
