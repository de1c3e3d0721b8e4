//! Fourier transforms, windows and mel filters.

use std::f64::consts::TAU;

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Device, Result, ensure};

use super::Operator;
use super::arguments::{integer, like_input, optional_integer, resolve_axis, shape_of, sizes};
use super::generators::{positions, positions_along};
use super::parts::padded;
use super::window::{Axis, at_taps};
use crate::{Call, ElementType, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("BlackmanWindow", 1..=1, |node| cosine_window(node, [0.42, 0.5, 0.08])),
    ("DFT", 1..=3, dft),
    ("HammingWindow", 1..=1, |node| cosine_window(node, [25.0 / 46.0, 21.0 / 46.0, 0.0])),
    ("HannWindow", 1..=1, |node| cosine_window(node, [0.5, 0.5, 0.0])),
    ("MelWeightMatrix", 5..=5, mel_weight_matrix),
    ("STFT", 2..=4, stft),
];

/// Up to this length, a transform is one product with a matrix.
const MAX_DIRECT: usize = 128;

/// The largest prime factor of a length, since each needs such a matrix.
const MAX_PRIME: usize = 4096;

fn output_type(node: &Node<'_>) -> Result<ElementType> {
    Ok(node.element_type("output_datatype")?.unwrap_or(ElementType::FLOAT32))
}

/// The cosine of `step / steps` of a turn, which is exactly 0 where it should be.
fn cos_turns(step: usize, steps: usize) -> f64 {
    if 4 * step % (2 * steps) == steps { 0.0 } else { libm::cos(TAU * step as f64 / steps as f64) }
}

fn cosine_window(node: &Node<'_>, [constant, first, second]: [f64; 3]) -> Result<Lowering> {
    let (ty, is_periodic) = (output_type(node)?, node.flag("periodic", true)?);
    single(move |call| {
        let shape = shape_of(&[integer(call, 0)?])?;
        let period = shape[0].saturating_sub(usize::from(!is_periodic)).max(1);
        let weight = |at| (constant - first * cos_turns(at, period) + second * cos_turns(2 * at, period)) as f32;
        let weights = Limits::current().collect((0..shape[0]).map(weight))?;
        Value::new(Tensor::from_slice(&weights, shape, call.device())?, ty)
    })
}

fn mel_weight_matrix(node: &Node<'_>) -> Result<Lowering> {
    let ty = output_type(node)?;
    single(move |call| {
        let (length, rate) = (integer(call, 1)?, integer(call, 2)? as f64);
        let shape = shape_of(&[length / 2 + 1, integer(call, 0)?])?;
        let mels = |at| call.input(at)?.scalar().map(|hertz| 2595.0 * libm::log10(1.0 + hertz.to_f64() / 700.0));
        let (low, high) = (mels(3)?, mels(4)?);
        let edge = |at: usize| {
            let hertz = 700.0 * (libm::exp10((low + (high - low) / (shape[1] + 2) as f64 * at as f64) / 2595.0) - 1.0);
            ((length as f64 + 1.0) * hertz / rate).floor()
        };
        let fits = (0.0..=edge(shape[1] + 1)).contains(&edge(0)) && edge(shape[1] + 1) <= shape[0] as f64;
        ensure!(fits, Argument, "the edges of the filters are not in order between 0 and half of the sample rate");
        let limits = Limits::current();
        let edges = limits.collect((0..shape[1] + 2).map(edge))?;
        let weights = limits.collect((0..shape.numel()).map(|at| {
            let (bin, [start, peak, end]) = ((at / shape[1]) as f64, [0, 1, 2].map(|own| edges[at % shape[1] + own]));
            let weight = if bin < peak { (bin - start) / (peak - start) } else { (end - bin) / (end - peak) };
            if bin == peak { 1.0 } else { weight.max(0.0) as f32 }
        }))?;
        Value::new(Tensor::from_slice(&weights, shape, call.device())?, ty)
    })
}

/// Complex numbers, as their real and their imaginary parts.
struct Complex([Tensor; 2]);

impl Complex {
    /// From a last dimension that has the real part, or both.
    fn of(input: &Tensor) -> Result<Self> {
        let parts = input.size(-1)?;
        ensure!(matches!(parts, 1 | 2), Shape, "the last dimension must have size 1 or 2, not {parts}");
        let real = input.select(-1, 0)?;
        let imaginary = if parts == 2 { input.select(-1, 1)? } else { Tensor::zeros_like(&real)? };
        Ok(Self([real, imaginary]))
    }

    /// `exp(-2πi row column / len)`
    fn roots(rows: usize, columns: usize, len: usize, device: &Device) -> Result<Self> {
        let steps = positions_along(rows, 0, 2, device)?.mul(&positions(columns, device)?)?.remainder(len as i64)?;
        let part = |quarters: usize| {
            let table = (0..len).map(|step| cos_turns(4 * step + quarters * len, 4 * len) as f32);
            let table = Tensor::from_slice(&Limits::current().collect(table)?, [len], device)?;
            table.index_select(0, &steps.flatten()?)?.reshape([rows, columns])
        };
        Ok(Self([part(0)?, part(1)?]))
    }

    fn map(&self, op: impl Fn(&Tensor) -> Result<Tensor>) -> Result<Self> {
        Ok(Self([op(&self.0[0])?, op(&self.0[1])?]))
    }

    fn conjugate(&self) -> Result<Self> {
        Ok(Self([self.0[0].clone(), self.0[1].neg()?]))
    }

    fn times(&self, Self([c, d]): &Self, product: fn(&Tensor, &Tensor) -> Result<Tensor>) -> Result<Self> {
        let Self([a, b]) = self;
        Ok(Self([product(a, c)?.sub(&product(b, d)?)?, product(a, d)?.add(&product(b, c)?)?]))
    }

    /// The transform of the last dimension. Cooley and Tukey's method makes a long one of short ones.
    fn transform(&self) -> Result<Self> {
        let (own, len, device) = (self.0[0].shape(), self.0[0].size(-1)?, self.0[0].device());
        let Some(rows) = (2..=len.isqrt()).rfind(|&rows| len > MAX_DIRECT && len.is_multiple_of(rows)) else {
            ensure!(len <= MAX_PRIME, Argument, "the length's prime factor {len} is past the limit of {MAX_PRIME}");
            return self.times(&Self::roots(len, len, len, &device)?, Tensor::matmul);
        };
        let (columns, turned) = (len / rows, |part: &Tensor| part.transpose(1, 2));
        let matrices = self.map(|part| part.reshape([own.numel() / len, rows, columns]))?;
        let down = matrices.map(turned)?.transform()?.map(turned)?;
        let across = down.times(&Self::roots(rows, columns, len, &device)?, |a, b| a.mul(b))?.transform()?;
        across.map(|part| turned(part)?.reshape(own))
    }

    /// Cut or filled with zeros to a length.
    fn resized(&self, len: usize) -> Result<Self> {
        self.map(|part| padded(part, &[[0, len as i64 - part.size(-1)? as i64]], 0.into()))
    }

    /// The spectrum of a real signal of this length, from its first half.
    fn mirrored(&self, len: usize) -> Result<Self> {
        let half = self.resized(len / 2 + 1)?;
        let rest =
            half.map(|part| part.narrow(-1, 1.min(len as i64 / 2), (len as i64 - 1) / 2)?.flip(-1))?.conjugate()?;
        let joined = |at: usize| Tensor::cat_with(&[half.0[at].clone(), rest.0[at].clone()], -1);
        Ok(Self([joined(0)?, joined(1)?]))
    }
}

fn length(len: i64) -> Result<usize> {
    ensure!((1..=i32::MAX.into()).contains(&len), Argument, "a length or a step cannot be {len}");
    Ok(len as usize)
}

fn dft(node: &Node<'_>) -> Result<Lowering> {
    let (is_inverse, is_onesided) = (node.flag("inverse", false)?, node.flag("onesided", false)?);
    let default_axis = if node.opset() < 20 { node.int("axis")?.unwrap_or(1) } else { -2 };
    single(move |call| {
        let (input, axis) = (call.float(0)?, optional_integer(call, 2)?.unwrap_or(default_axis));
        let dim = resolve_axis(axis, input.dim())?;
        ensure!(dim + 1 < input.dim(), Argument, "the last axis has the parts of complex numbers");
        let (signal, size) = (Complex::of(&input)?.map(|part| part.movedim(dim, -1))?, input.shape()[dim] as i64);
        let is_real_output = is_inverse && is_onesided;
        let len = length(optional_integer(call, 1)?.unwrap_or(if is_real_output { 2 * (size - 1) } else { size }))?;
        let result = if is_inverse {
            let spectrum = if is_onesided { signal.mirrored(len)? } else { signal.resized(len)? };
            spectrum.conjugate()?.transform()?.conjugate()?.map(|part| part.div(len as f64))?
        } else {
            signal.resized(len)?.transform()?.resized(if is_onesided { len / 2 + 1 } else { len })?
        };
        let Complex(parts) = result.map(|part| part.movedim(-1, dim))?;
        like_input(call, Tensor::stack_with(&parts[..if is_real_output { 1 } else { 2 }], -1)?)
    })
}

fn stft(node: &Node<'_>) -> Result<Lowering> {
    let is_onesided = node.flag("onesided", true)?;
    single(move |call| {
        let (signal, window) = (signals(call)?, call.optional_float(2)?);
        let input = signal.size(1)?;
        let default = window.as_ref().map_or(input, Tensor::numel) as i64;
        let (kernel, stride) = (length(optional_integer(call, 3)?.unwrap_or(default))?, length(integer(call, 1)?)?);
        ensure!(kernel <= input, Shape, "a frame of {kernel} is longer than the signal of {input}");
        let axis =
            Axis { input, output: (input - kernel) / stride + 1, kernel, stride, dilation: 1, before: 0, after: 0 };
        let mut frames = at_taps(&signal, 1, &axis.taps(call.device())?.t()?)?;
        if let Some(window) = window {
            frames = frames.mul(&window.reshape([kernel, 1])?)?;
        }
        let spectra = Complex::of(&frames)?.transform()?.resized(if is_onesided { kernel / 2 + 1 } else { kernel })?;
        like_input(call, Tensor::stack_with(&spectra.0, -1)?)
    })
}

/// The first input as `[batch, samples, parts]`. PyTorch exports real signals without the last dimension.
fn signals(call: &Call<'_>) -> Result<Tensor> {
    if call.shape(0)?.len() == 2 {
        call.float(0)?.unsqueeze(2)
    } else {
        sizes::<3>(call, 0).and_then(|_| call.float(0))
    }
}
