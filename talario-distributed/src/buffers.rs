//! Tensors that a forward pass updates in place, such as batch normalisation's running statistics. Every shard starts
//! from the same value, and the step changes it by the mean of the shards' changes.

use talario_autograd::Tensor;
use talario_core::kernel::{Expr, map, write};
use talario_core::{Array, DType, Result};

pub(crate) struct Buffer {
    pub tensor: Tensor,
    /// A copy from the start of the step.
    before: Option<Array>,
    /// The array that equalled that copy, and its version then. A constant is so copied only once.
    seen: Option<(Array, u64)>,
}

/// What changes are measured from. A running minimum, for one, starts at infinity.
fn origin(before: Expr<'_>, dtype: DType) -> Expr<'_> {
    if dtype.is_float() { before.abs().lt(f64::INFINITY).select(before, 0.0) } else { before.cast(DType::Int64) }
}

impl Buffer {
    pub fn new(tensor: Tensor) -> Self {
        Self { tensor, before: None, seen: None }
    }

    fn is_written(&self) -> bool {
        let now = self.tensor.array();
        !self.seen.as_ref().is_some_and(|(array, version)| array.shares_storage(&now) && now.version() == *version)
    }

    /// Takes what it holds now for the value that it had at the start of the step.
    pub fn accept(&mut self) {
        let now = self.tensor.array();
        self.seen = Some((now.clone(), now.version()));
    }

    pub fn begin(&mut self) -> Result<()> {
        if self.is_written() {
            self.before = Some(self.tensor.array().copy()?);
            self.accept();
        }
        Ok(())
    }

    /// What a shard has changed, times its rows.
    pub fn change(&self, rows: usize) -> Result<Option<Array>> {
        let (now, dtype) = (self.tensor.array(), self.tensor.dtype());
        let change = |before| {
            map([&*now, before], DType::Float32, |[now, before]| {
                (now - origin(before, dtype)).cast(DType::Float32) * rows as f64
            })
        };
        self.before.as_ref().filter(|_| self.is_written()).map(change).transpose()
    }

    /// Undoes a shard's change. Buffers may share storage, so all are restored before any is accepted.
    pub fn restore(&self) -> Result<()> {
        self.before.as_ref().filter(|_| self.is_written()).map_or(Ok(()), |before| write(&self.tensor.array(), before))
    }

    /// Applies the sum of the changes of shards with this many rows.
    pub fn update(&self, changes: &Array, rows: i64) -> Result<()> {
        let (before, dtype) = (self.before.as_ref().expect("a step has begun"), self.tensor.dtype());
        let after = map([before, changes], dtype, |[before, changes]| {
            let mean = changes / rows as f64;
            origin(before, dtype) + if dtype.is_float() { mean } else { mean.round().cast(DType::Int64) }
        })?;
        write(&self.tensor.array(), &after)
    }
}
