//! From class numbers to vectors.

use talario_core::kernel::{IndexUse, ScatterOp, fill, gather, map, scatter};
use talario_core::{DType, Result, Shape, bail, ensure};
use talario_macros::ops;

use super::FLOAT;
use super::formula::mapped;
use super::indexing::spread_along;
use crate::tape::{Saved, Sparse, is_grad_enabled};
use crate::{Functional, Tensor};

pub(super) const ROWS: &IndexUse = &IndexUse::Picks { op: "embedding", noun: "index", counted: "rows" };

#[ops]
impl Functional {
    /// The rows of `weight` at int64 indices of any shape. The row `paddingIdx` gets no gradient. With `maxNorm`, rows
    /// that are looked up and are longer are first scaled down in place. With `sparse` and without
    /// `scaleGradByFreq`, a float32 weight's gradient holds only the rows that are looked up.
    #[op(samples("index<a>[b,c], [a,d]", "index<a>[], [a,d]", "index<a>[b,c], [a,d], sparse=true"))]
    pub fn embedding(
        input: &Tensor,
        weight: &Tensor,
        #[default(None)] padding_idx: Option<i64>,
        #[default(None)] max_norm: Option<f64>,
        #[default(2.0)] norm_type: f64,
        #[default(false)] scale_grad_by_freq: bool,
        #[default(false)] sparse: bool,
    ) -> Result<Tensor> {
        let [rows, width] = *weight.shape() else {
            bail!(Shape, "the weight must have shape [rows, features], not {}", weight.shape())
        };
        let (table, count) = (weight.shape(), rows as i64);
        let padding = padding_idx.map(|index| {
            ensure!((-count..count).contains(&index), Index, "paddingIdx {index} is out of range for {rows} rows");
            Ok(index.rem_euclid(count))
        });
        let (padding, indices) = (padding.transpose()?, spread_along(&input.array(), 0, table)?);
        let mut shape = input.shape();
        shape.insert(input.dim(), width)?;

        if let Some(limit) = max_norm {
            let picked = Tensor::new(gather(&weight.array(), 0, &indices, ROWS)?);
            let lengths = picked.norm_with(norm_type, 1, true)?;
            let shortened = map([&*picked.array(), &*lengths.array()], weight.dtype(), |[x, length]| {
                length.gt(limit).select(x * (length.number(limit) / (length + 1e-7)), x)
            })?;
            ensure!(
                !weight.array().layout().repeats_elements(),
                Argument,
                "maxNorm cannot write to an expanded weight"
            );
            scatter(ScatterOp::Assign, &weight.array(), 0, &indices, &shortened, ROWS)?;
        }
        let saved = Saved::constant(&indices);
        let vectors = gather(&weight.array(), 0, &indices, ROWS)?;
        let is_sparse = sparse && !scale_grad_by_freq && weight.dtype() == FLOAT && width > 0;
        let vectors = Tensor::with_gradient(vectors, [Some(weight)], move |gradient, sink| {
            let (indices, device) = (saved.array()?, &gradient.device());
            // A sparse gradient cannot be on the tape.
            if is_sparse && !is_grad_enabled() {
                let gradient = &*gradient.array();
                let values = match padding {
                    Some(row) => map([gradient, &indices], FLOAT, |[g, index]| index.eq(row).select(0.0, g))?,
                    None => gradient.copy()?,
                };
                return sink.give_rows(0, Sparse::new(indices.view(indices.layout().select(1, 0)).copy()?, values));
            }
            let mut sums = gradient.placed(table, 0, indices.clone(), ScatterOp::Add, ROWS)?;
            if scale_grad_by_freq && width > 0 {
                let (uses, column) = (
                    fill(Shape::new(&[rows, 1])?, 0.into(), FLOAT, device)?,
                    indices.view(indices.layout().slice(1, 0, 1, 1)),
                );
                scatter(ScatterOp::Add, &uses, 0, &column, &fill(*column.shape(), 1.into(), FLOAT, device)?, ROWS)?;
                sums = mapped([&sums, &uses], FLOAT, |[sum, uses]| sum / uses.max(1.0))?;
            }
            padding.map_or(Ok(()), |row| sums.select(0, row)?.zero_())?;
            sink.give(0, || Ok(sums))
        });
        vectors.reshape_to(shape)
    }

    /// An int64 vector for each class number, which is 1 there and 0 elsewhere. Without `numClasses`, it waits for
    /// the device to find the largest.
    #[op(not_differentiable, samples("index<c>[a,b], c", "index<c>[a]"))]
    pub fn one_hot(tensor: &Tensor, #[default(-1)] num_classes: i64) -> Result<Tensor> {
        ensure!(
            tensor.dtype() == DType::Int64,
            DType,
            "class numbers must be int64, not {}; convert them with long()",
            tensor.dtype()
        );
        let count =
            if num_classes == -1 { tensor.amax()?.item::<i64>()?.saturating_add(1).max(1) } else { num_classes };
        ensure!(count > 0, Argument, "numClasses must be 1 or more, or -1, not {count}");
        let (labels, device) = (tensor.unsqueeze(-1)?.array().clone(), tensor.device());
        let mut shape = *labels.shape();
        shape[tensor.dim()] = count as usize;
        let output = fill(shape, 0.into(), DType::Int64, &device)?;
        let ones = fill(Shape::default(), 1.into(), DType::Int64, &device)?.broadcast_to(labels.shape())?;
        const SOURCE: &IndexUse = &IndexUse::Picks { op: "oneHot", noun: "class", counted: "classes" };
        scatter(ScatterOp::AssignDistinct, &output, tensor.dim(), &labels, &ones, SOURCE)?;
        Ok(Tensor::new(output))
    }
}
