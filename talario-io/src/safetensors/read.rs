//! Loading a file: by copying it, or by mapping it.
#![allow(unsafe_code)]

use std::path::Path;

use safetensors::tensor::TensorInfo;
use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Device, Layout, Result, Shape};

use super::elements::loaded_as;
use super::header::Header;
use crate::weights::{Conversion, Entry, WeightsFile, blame};

/// Reads every tensor onto a device, in the order of the file's header. The tensors do not depend on the file.
///
/// F16 and BF16 keep their type. F64 and the 8-bit floats become float32, and integers other than U8 become int64.
pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Vec<(String, Tensor)>> {
    open(path.as_ref())?.load(device)
}

/// Like [`load`], but on the CPU the tensors are the file's own pages: they are read when first used, and processes
/// share them. Writing to a tensor copies the page, and never changes the file.
///
/// A tensor that must be converted, is misaligned or holds bools is copied all the same.
///
/// # Safety
/// Nothing may write to the file or truncate it while a tensor lives. Removing it, or replacing it by a rename as
/// [`save`](super::save) does, is fine.
pub unsafe fn map(path: impl AsRef<Path>, device: &Device) -> Result<Vec<(String, Tensor)>> {
    // SAFETY: the same contract.
    unsafe { open(path.as_ref())?.map(device) }
}

/// The strings that were saved with the tensors. Only the header is read.
pub fn metadata(path: impl AsRef<Path>) -> Result<Vec<(String, String)>> {
    let (_, (header, _)) = WeightsFile::open(path.as_ref(), |file, len| Ok((Vec::new(), Header::read(file, len)?)))?;
    Ok(header.metadata.0)
}

/// Reads the header. A tensor that cannot be loaded is refused now, before gigabytes of others are read.
pub fn open(path: &Path) -> Result<WeightsFile> {
    let (file, ()) = WeightsFile::open(path, |file, len| {
        let (header, data_start) = Header::read(file, len)?;
        let entries = header.tensors.0.iter().map(|(name, info)| {
            entry(name, info, data_start).map_err(|cause| blame(format!("the tensor {name:?}"), &cause))
        });
        Ok((Limits::current().try_collect(entries)?, ()))
    })?;
    Ok(file)
}

fn entry(name: &str, info: &TensorInfo, data_start: u64) -> Result<Entry> {
    let ((dtype, convert), shape) = (loaded_as(info.dtype)?, Layout::contiguous(Shape::new(&info.shape)?)?.shape);
    let conversion = convert.map(|convert| Conversion::Elements(convert, [info.dtype.bitsize() / 8, dtype.size()]));
    Ok(Entry { name: name.to_owned(), start: data_start + info.data_offsets.0 as u64, shape, dtype, conversion })
}
