//! Tensors as text, in the manner of PyTorch.

use std::fmt::{self, Write};

use talario_core::{DType, Result};

use crate::Tensor;

/// A tensor with more elements than this shows only the edges of each dimension.
const MOST_IN_FULL: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 80;
const PREFIX: &str = "tensor(";

impl Tensor {
    /// What `Display` prints, or the error that reading the elements met.
    #[doc(hidden)]
    pub fn describe(&self) -> Result<String> {
        let mut text = String::from(PREFIX);
        if self.numel() == 0 {
            _ = write!(text, "[], shape={}", self.shape());
        } else {
            let (shown, cut) = self.edges()?;
            let cells = cells(&shown)?;
            let width = cells.iter().map(String::len).max().unwrap_or(0);
            Printer { text: &mut text, shape: &shown.shape(), cut: &cut, width }.print(0, &cells);
            if cut.contains(&true) {
                _ = write!(text, ", shape={}", self.shape());
            }
        }
        if self.device().info().id != "cpu" {
            _ = write!(text, ", device={}", self.device());
        }
        if self.dtype() != DType::Float32 {
            _ = write!(text, ", dtype={}", self.dtype());
        }
        Ok(text + if self.requires_grad() { ", requiresGrad=true)" } else { ")" })
    }

    /// The elements to show, and which dimensions have lost their middle.
    fn edges(&self) -> Result<(Tensor, Vec<bool>)> {
        let cut: Vec<bool> = self.shape().iter().map(|&size| self.numel() > MOST_IN_FULL && size > 2 * EDGE).collect();
        let mut shown = self.detach();
        for (dim, size) in self.shape().iter().enumerate().filter(|&(dim, _)| cut[dim]) {
            let kept: Vec<i64> = (0..EDGE).chain(size - EDGE..*size).map(|index| index as i64).collect();
            shown = shown.index_select(dim as i64, &Tensor::from_slice(&kept, kept.len(), &self.device())?)?;
        }
        Ok((shown, cut))
    }
}

/// Each element as text. Floats share one notation, so that their points line up.
fn cells(tensor: &Tensor) -> Result<Vec<String>> {
    Ok(match tensor.dtype() {
        DType::Bool => tensor.to_vec::<bool>()?.iter().map(bool::to_string).collect(),
        dtype if dtype.is_float() => {
            let values = tensor.to_vec::<f32>()?;
            let magnitudes =
                || values.iter().filter(|value| value.is_finite() && **value != 0.0).map(|value| value.abs());
            let scientific = magnitudes().any(|magnitude| !(1e-4..1e8).contains(&magnitude));
            let whole = magnitudes().all(|magnitude| magnitude.fract() == 0.0);
            let cell = |value: &f32| match value {
                _ if !value.is_finite() => value.to_string().to_lowercase(),
                _ if scientific => format!("{value:.4e}"),
                _ if whole => format!("{value}."),
                _ => format!("{value:.4}"),
            };
            values.iter().map(cell).collect()
        }
        _ => tensor.to_vec::<i64>()?.iter().map(i64::to_string).collect(),
    })
}

struct Printer<'a> {
    text: &'a mut String,
    shape: &'a [usize],
    cut: &'a [bool],
    width: usize,
}

impl Printer<'_> {
    fn print(&mut self, dim: usize, cells: &[String]) {
        let Some(&size) = self.shape.get(dim) else {
            _ = write!(self.text, "{:>width$}", cells[0], width = self.width);
            return;
        };
        let (indent, inner_dims) = (PREFIX.len() + dim + 1, self.shape.len() - dim - 1);
        let per_line = if inner_dims == 0 { ((LINE_WIDTH - indent) / (self.width + 2)).max(1) } else { 1 };
        let line_break = format!(",{}{}", "\n".repeat(inner_dims.max(1)), " ".repeat(indent));
        self.text.push('[');
        for (at, cells) in cells.chunks(cells.len() / size).enumerate() {
            let separator = if at % per_line == 0 { &line_break } else { ", " };
            if self.cut[dim] && at == EDGE {
                _ = write!(self.text, "{separator}...");
            }
            if at > 0 {
                self.text.push_str(separator);
            }
            self.print(dim + 1, cells);
        }
        self.text.push(']');
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.describe().unwrap_or_else(|error| format!("{PREFIX}<{error}>)")))
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
