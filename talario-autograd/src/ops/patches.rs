//! Sliding windows, and moving pixels between planes and channels.

use talario_core::{Result, bail, ensure};
use talario_macros::ops;

use super::convolution::span_and_room;
use crate::{Functional, Ints, Tensor};

#[ops]
impl Tensor {
    /// The windows of `size` elements that start `step` apart along a dimension. Their elements make a new last
    /// dimension. It is a view unless the windows overlap.
    #[op(samples("[a+3,b], 0, 3, 2", "[a,b+2], 1, 2, 3"))]
    pub fn unfold(&self, dimension: i64, size: i64, step: i64) -> Result<Tensor> {
        let (dim, lines) = (self.resolve_dim(dimension)?, self.at_least_1d()?);
        let len = lines.shape()[dim] as i64;
        ensure!(step > 0, Argument, "step must be 1 or more, not {step}");
        ensure!(
            (0..=len).contains(&size),
            Shape,
            "a window of {size} does not fit dimension {dim} of {}",
            self.shape()
        );
        if self.dim() == 0 {
            return lines.narrow(0, 0, size);
        }
        let (count, mut shape) = (((len - size) / step + 1) as usize, self.shape());
        shape[dim] = count;
        shape.insert(self.dim(), size as usize)?;
        if count > 1 && step < size {
            let windows = self.rearranged(dim, count * size as usize, |at| at.quotient(size) * step + at.fmod(size))?;
            return windows.unflatten(dim as i64, [count as i64, size])?.movedim(dim + 1, -1);
        }
        Ok(self.part(move |layout| {
            let mut windows = layout.slice(dim, 0, count, step as usize);
            windows.shape.push(size as usize);
            windows.strides.push(layout.strides[dim]);
            windows
        }))
    }
}

#[ops]
impl Functional {
    /// The patches that `conv2d` would read from [batch, channels, height, width] or from one image, as
    /// [batch, channels * taps, patches].
    #[op(samples("[2,c,h+2,w+2], (2,3), (2,1), (1,0), (1,2)"))]
    pub fn unfold(
        input: &Tensor,
        kernel_size: Ints,
        #[default(1)] dilation: Ints,
        #[default(0)] padding: Ints,
        #[default(1)] stride: Ints,
    ) -> Result<Tensor> {
        let mut shape = input.shape();
        let ([(1..), height @ (1..), width @ (1..)] | [_, (1..), height @ (1..), width @ (1..)]) = *shape else {
            bail!(
                Shape,
                "the input must have shape [batch, channels, height, width] or [channels, height, width], with pixels, not {shape}"
            );
        };
        let (kernel, dilation) = (kernel_size.pair("kernelSize", 1)?, dilation.pair("dilation", 1)?);
        let (padding, stride) = (padding.pair("padding", 0)?, stride.pair("stride", 1)?);
        let mut grid = [0; 2];
        for (axis, side) in [height, width].into_iter().enumerate() {
            let (span, room) = span_and_room(kernel[axis], dilation[axis], side, 2 * padding[axis])?;
            ensure!(span <= room, Shape, "the window spans {span}, but the padded input {shape} has only {room}");
            grid[axis] = (room - span) / stride[axis] + 1;
        }
        let (taps, patches, row) = (kernel[0] * kernel[1], grid[0] * grid[1], width + 2 * padding[1]);
        let padded = match padding.map(|side| side as i64) {
            [0, 0] => input.clone(),
            [rows, columns] => Self::pad(input, &[columns, columns, rows, rows])?,
        };
        let picked = padded.flatten_with(-2, -1)?.rearranged(input.dim() - 2, taps.saturating_mul(patches), |at| {
            let (tap, patch) = (at.quotient(patches as i64), at.fmod(patches as i64));
            let y =
                tap.quotient(kernel[1] as i64) * dilation[0] as i64 + patch.quotient(grid[1] as i64) * stride[0] as i64;
            let x = tap.fmod(kernel[1] as i64) * dilation[1] as i64 + patch.fmod(grid[1] as i64) * stride[1] as i64;
            y * row as i64 + x
        })?;
        let channels = shape.len() - 3;
        shape.remove(channels + 2);
        (shape[channels], shape[channels + 1]) = (shape[channels] * taps, patches);
        picked.reshape_to(shape)
    }

    /// Turns [.., channels * r², height, width] into [.., channels, height * r, width * r].
    #[op(samples("[2,4*c,h,w], 2"))]
    pub fn pixel_shuffle(input: &Tensor, upscale_factor: i64) -> Result<Tensor> {
        let ([batch, channels, height, width], side) =
            (sizes_of(input)?, checked_factor("upscaleFactor", upscale_factor)?);
        let block = side * side;
        ensure!(channels % block == 0, Shape, "the channels of {} are not a multiple of {block}", input.shape());
        let planes = input.reshape([batch * channels / block, side, side, height, width])?;
        with_planes(input, &planes.permute([0, 3, 1, 4, 2])?, [channels / block, height * side, width * side])
    }

    /// The opposite of `pixelShuffle`.
    #[op(samples("[c,2*h,2*w], 2"))]
    pub fn pixel_unshuffle(input: &Tensor, downscale_factor: i64) -> Result<Tensor> {
        let [batch, channels, height, width] = sizes_of(input)?;
        let side = checked_factor("downscaleFactor", downscale_factor)?;
        let fits = height % side == 0 && width % side == 0;
        ensure!(fits, Shape, "the height and width of {} are not multiples of {side}", input.shape());
        let planes = input.reshape([batch * channels, height / side, side, width / side, side])?;
        with_planes(input, &planes.permute([0, 2, 4, 1, 3])?, [channels * side * side, height / side, width / side])
    }
}

fn checked_factor(name: &str, factor: i64) -> Result<usize> {
    const MOST: i64 = 1 << 15;
    ensure!((1..=MOST).contains(&factor), Argument, "{name} must be from 1 to {MOST}, not {factor}");
    Ok(factor as usize)
}

/// The leading dimensions as one, and the channels, height and width.
fn sizes_of(input: &Tensor) -> Result<[usize; 4]> {
    let [ref batch @ .., channels, height, width] = *input.shape() else {
        bail!(Shape, "the input must have shape [.., channels, height, width], not {}", input.shape());
    };
    Ok([batch.iter().product(), channels, height, width])
}

/// A copy of `elements`, in the shape of `input` with other channels, height and width.
fn with_planes(input: &Tensor, elements: &Tensor, sizes: [usize; 3]) -> Result<Tensor> {
    let mut shape = input.shape();
    shape[input.dim() - 3..].copy_from_slice(&sizes);
    elements.copy()?.reshape_to(shape)
}
