//! Saving a file.

use std::cmp::Reverse;
use std::path::Path;

use safetensors::tensor::TensorInfo;
use talario_autograd::Tensor;
use talario_core::{Array, Layout, Result, Shape, error};

use super::elements::stored_as;
use super::header::{Entries, Header};
use crate::atomic::Replacement;

/// A tensor passes through the host's memory in pieces of this size.
const PIECE_BYTES: usize = 8 << 20;

/// Writes tensors, from any devices, and strings to go with them. The same arguments give the same bytes.
///
/// The file is replaced atomically and is on the disk when this returns. After an error it is as it was.
pub fn save(path: impl AsRef<Path>, tensors: &[(impl AsRef<str>, Tensor)], metadata: &[(&str, &str)]) -> Result<()> {
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_ref(), tensor.array().clone())).collect();
    save_arrays(path.as_ref(), &tensors, metadata)
}

fn save_arrays(path: &Path, arrays: &[(&str, Array)], metadata: &[(&str, &str)]) -> Result<()> {
    // The widest elements go first, which aligns every tensor with no gaps. The header keeps the caller's order.
    let mut order: Vec<usize> = (0..arrays.len()).collect();
    order.sort_by_key(|&index| Reverse(arrays[index].1.dtype().size()));
    let (mut offsets, mut end) = (vec![(0, 0); arrays.len()], 0);
    for &index in &order {
        offsets[index] = (end, end + arrays[index].1.byte_len());
        end = offsets[index].1;
    }
    let tensors = arrays.iter().zip(offsets).map(|((name, array), data_offsets)| {
        let info = TensorInfo { dtype: stored_as(array.dtype())?, shape: array.shape().to_vec(), data_offsets };
        Ok(((*name).to_owned(), info))
    });
    let metadata = metadata.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect();
    let header =
        Header { metadata: Entries(metadata), tensors: Entries(tensors.collect::<Result<_>>()?) }.to_bytes()?;

    let unwritable = |cause| error!(File, "cannot write {}: {cause}", path.display());
    let mut file = Replacement::begin(path).map_err(unwritable)?;
    file.write(&header).map_err(unwritable)?;
    for index in order {
        for_each_piece(&arrays[index].1, |bytes| file.write(bytes).map_err(unwritable))?;
    }
    file.commit().map_err(unwritable)
}

fn for_each_piece(array: &Array, mut action: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (dense, len, piece) = (array.contiguous()?, array.shape().numel(), PIECE_BYTES / array.dtype().size());
    (0..len).step_by(piece).try_for_each(|first| {
        let run = Layout::contiguous(Shape::new(&[piece.min(len - first)])?)?;
        action(&dense.view(Layout { offset: dense.layout().offset + first, ..run }).to_bytes()?)
    })
}
