//! Tensors that another file locates, as an ONNX model does with its external data.

use std::path::Path;

use talario_core::limits::Limits;
use talario_core::{DType, Layout, Result, Shape, ensure};

use super::{Conversion, Entry, WeightsFile};
use crate::Identity;

/// Where a tensor's row-major, little-endian elements lie in a file.
pub struct Region {
    /// The tensor's name.
    pub name: String,
    /// The offset of its first byte.
    pub start: u64,
    /// The size of each dimension.
    pub shape: Shape,
    /// The type of the elements.
    pub dtype: DType,
}

impl WeightsFile {
    /// Opens one version of a file, whose tensors are these. They may overlap.
    pub fn of_regions(path: &Path, identity: Identity, regions: &[Region]) -> Result<Self> {
        let limits = Limits::current();
        let mut regions = limits.collect(regions)?;
        limits.sort_by(&mut regions, |a, b| a.start.cmp(&b.start))?;
        let (file, ()) = Self::open(path, |file, len| {
            let is_same = file.metadata().is_ok_and(|metadata| Identity::of(&metadata) == identity);
            ensure!(is_same, File, "it was changed while it was being read");
            let mut taken = 0;
            let entries = limits.try_collect(regions.iter().map(|&&Region { ref name, start, shape, dtype }| {
                let end = start.saturating_add((Layout::contiguous(shape)?.shape.numel() * dtype.size()) as u64);
                ensure!(end <= len, File, "it is truncated: the tensor {name:?} ends at byte {end} of {len}");
                // Mapped pages belong to one tensor, so any other that lies in them is copied.
                let conversion = (start < taken).then_some(Conversion::Elements(copy, [1, 1]));
                taken = taken.max(end);
                Ok(Entry { name: name.clone(), start, shape, dtype, conversion })
            }))?;
            Ok((entries, ()))
        })?;
        Ok(file)
    }
}

fn copy(stored: &[u8], loaded: &mut [u8]) -> Result<()> {
    loaded.copy_from_slice(stored);
    Ok(())
}
