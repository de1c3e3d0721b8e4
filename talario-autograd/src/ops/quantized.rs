//! Quantised weights.

use talario_core::kernel::{BlockFormat, dequantize, fill, gather, map, matmul, quantize, quantized_linear};
use talario_core::{Array, DType, Result, Shape, bail, ensure};

use super::embedding::ROWS;
use super::matmul::transposed;
use super::{FLOAT, spread_along};
use crate::Tensor;
use crate::registry::label;
use crate::tape::Saved;

/// The input's gradient widens about this many weights at a time, so that training keeps no float32 copy of a matrix.
const SLICE: usize = 1 << 22;

/// A matrix of weights, `[outFeatures, inFeatures]`, in one of GGUF's block formats. It has no gradient of its own.
///
/// ```
/// use talario_autograd::{QuantizedMatrix, Tensor};
/// use talario_core::kernel::BlockFormat;
///
/// let cpu = talario_core::Device::new(talario_cpu::Cpu::new(talario_cpu::InstructionSet::best()));
/// let matrix = QuantizedMatrix::quantize(&Tensor::randn([10, 64], &cpu)?, BlockFormat::Q4_0)?;
/// assert_eq!(matrix.blocks().shape(), [10, 36]);
/// assert_eq!(matrix.linear(&Tensor::randn([3, 64], &cpu)?, None)?.shape(), [3, 10]);
/// # Ok::<(), talario_core::Error>(())
/// ```
#[derive(Clone)]
pub struct QuantizedMatrix {
    blocks: Array,
    format: BlockFormat,
    shape: [usize; 2],
}

impl QuantizedMatrix {
    /// The matrix whose rows are those of a uint8 tensor. It shares that tensor's memory.
    pub fn new(blocks: &Tensor, format: BlockFormat) -> Result<Self> {
        ensure!(blocks.dtype() == DType::UInt8, DType, "quantised weights must be uint8, not {}", blocks.dtype());
        let [rows, row_bytes] = *blocks.shape() else {
            bail!(Shape, "quantised weights must have shape [rows, bytes], not {}", blocks.shape())
        };
        Ok(Self { blocks: blocks.array().clone(), format, shape: [rows, format.columns(row_bytes)?] })
    }

    /// Rounds a matrix of any float type to `Q8_0` or `Q4_0`. Its width must be a multiple of 32.
    pub fn quantize(weight: &Tensor, format: BlockFormat) -> Result<Self> {
        let blocks = label("quantize", || quantize(&weight.array(), format))?;
        Self::new(&Tensor::new(blocks), format)
    }

    /// `[outFeatures, inFeatures]`
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// How the weights are stored.
    pub fn format(&self) -> BlockFormat {
        self.format
    }

    /// The bytes of each row.
    pub fn blocks(&self) -> Tensor {
        Tensor::new(self.blocks.clone())
    }

    /// The weights as float32.
    pub fn dequantize(&self) -> Result<Tensor> {
        label("dequantize", || dequantize(&self.blocks, self.format)).map(Tensor::new)
    }

    /// The rows at int64 indices of any shape, as float32.
    pub fn embedding(&self, input: &Tensor) -> Result<Tensor> {
        let look_up = || {
            let mut shape = input.shape();
            shape.insert(input.dim(), self.shape[1])?;
            let rows = gather(&self.blocks, 0, &spread_along(&input.array(), 0, *self.blocks.shape())?, ROWS)?;
            dequantize(&rows, self.format)?.reshape(shape)
        };
        label("embedding", look_up).map(Tensor::new)
    }

    /// `input` times the transpose of the matrix, plus `bias`. The input is rounded to 8 bits, 32 features at a time,
    /// and its gradient is as if it were not.
    pub fn linear(&self, input: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        label("linear", || self.times(input, bias))
    }

    fn times(&self, input: &Tensor, bias: Option<&Tensor>) -> Result<Tensor> {
        let ([n, k], format, own) = (self.shape, self.format, input.shape());
        ensure!(
            own.last() == Some(&k),
            Shape,
            "the input has shape {own}, but a weight of shape [{n}, {k}] takes {k} features"
        );
        input.expect_float32("the input")?;
        if let Some(bias) = bias {
            bias.expect_float32("the bias")?;
            let own = bias.shape();
            ensure!(own == [n], Shape, "the bias has shape {own}, but a weight of shape [{n}, {k}] gives {n} features");
        }
        let (m, mut shape) = (own.numel() / k, own);
        shape[own.len() - 1] = n;
        let rows = input.array().reshape(Shape::new(&[m, k])?)?;
        let output = quantized_linear(&rows, &self.blocks, format, bias.map(Tensor::array).as_deref())?;
        let saved = Saved::constant(&self.blocks);
        Ok(Tensor::with_gradient(output.reshape(shape)?, [Some(input), bias], move |gradient, sink| {
            sink.give(0, || {
                let (blocks, again) = (saved.array()?, saved.array()?);
                let rows = gradient.reshape([m, n])?.linearly(
                    move |gradient| input_gradient(gradient, &blocks, format),
                    move |rows| matmul(rows, &transposed(&dequantize(&again, format)?), None),
                );
                rows?.reshape_to(own)
            })?;
            sink.give(1, || Ok(gradient.clone()))
        }))
    }
}

/// `gradient` times the matrix, as a sum over slices of the matrix's rows.
fn input_gradient(gradient: &Array, blocks: &Array, format: BlockFormat) -> Result<Array> {
    let (n, k) = (blocks.shape()[0], format.columns(blocks.shape()[1])?);
    let height = SLICE.div_ceil(k);
    let part = |first: usize| {
        let slice = |array: &Array, dim| array.view(array.layout().slice(dim, first, height.min(n - first), 1));
        matmul(&slice(gradient, 1), &dequantize(&slice(blocks, 0), format)?, None)
    };
    if n == 0 {
        return fill(Shape::new(&[gradient.shape()[0], k])?, 0.into(), FLOAT, gradient.device());
    }
    (height..n).step_by(height).try_fold(part(0)?, |sum, first| map([&sum, &part(first)?], FLOAT, |[a, b]| a + b))
}
