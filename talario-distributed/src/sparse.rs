//! Sparse gradients. The shards' rows are put end to end, in order, so a large table never travels whole.

use talario_autograd::Tensor;
use talario_core::{DType, Result};

use crate::peers::Peers;

/// The row numbers and the values that this process's shards have given one parameter.
#[derive(Default)]
pub(crate) struct SparseSum {
    rows: Vec<Tensor>,
    values: Vec<Tensor>,
}

impl SparseSum {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.values.clear();
    }

    pub fn push(&mut self, [rows, values]: [Tensor; 2]) {
        self.rows.push(rows);
        self.values.push(values);
    }

    /// Those of all the shards, of which at least one has some.
    pub fn total(&self, parameter: &Tensor, peers: Option<&Peers>) -> Result<[Tensor; 2]> {
        let Some(peers) = peers else { return Ok([Tensor::cat(&self.rows)?, Tensor::cat(&self.values)?]) };
        let gathered = |parts: &[Tensor], dtype: DType| {
            let own = (!parts.is_empty()).then(|| Tensor::cat(parts)).transpose()?;
            peers.gather(
                own.as_ref().map_or(0, |own| own.array().byte_len()),
                |bytes| own.as_ref().map_or(Ok(()), |own| own.array().read(bytes)),
                |all, _| Tensor::from_bytes(all, all.len() / dtype.size(), dtype, &parameter.device()),
            )
        };
        let rows = gathered(&self.rows, DType::Int64)?;
        let values = gathered(&self.values, DType::Float32)?.reshape([rows.numel(), parameter.shape()[1]])?;
        Ok([rows, values])
    }
}
