//! The geometry of a sliding window, which convolutions and pooling share.

use talario_autograd::{Ints, Tensor};
use talario_core::{Device, Dims, Result, Shape, ensure};

use super::arguments::choice;
use super::generators::{positions, positions_along};
use super::parts::padded;
use crate::{List, Node};

/// The most that a size, a stride or a margin may be, so that no product of two overflows.
const MAX_SIZE: i64 = 1 << 28;

/// The most axes that a window slides along.
const MAX_AXES: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum AutoPad {
    /// The margins are those of `pads`.
    NotSet,
    /// An odd margin has its larger half at the end.
    SameUpper,
    SameLower,
}

/// A node's attributes. An empty list stands for the default.
pub struct Window {
    pub kernel: Shape,
    strides: Shape,
    dilations: Shape,
    pads: Shape,
    pub auto_pad: AutoPad,
    pub rounds_up: bool,
}

/// How a window slides along one axis.
#[derive(Clone, Copy, Default)]
pub struct Axis {
    pub input: usize,
    pub output: usize,
    pub kernel: usize,
    pub stride: usize,
    pub dilation: usize,
    pub before: usize,
    pub after: usize,
}

/// An attribute with a size, or two, for each axis.
pub fn size_list(node: &Node<'_>, name: &str, least: i64, per_axis: usize) -> Result<Shape> {
    let sizes = node.ints(name)?.unwrap_or_default();
    ensure!(sizes.len() <= per_axis * MAX_AXES, File, "a window of more than {MAX_AXES} dimensions");
    ensure!(sizes.iter().all(|size| (least..=MAX_SIZE).contains(size)), File, "the {name} {sizes:?}");
    Ok(sizes.iter().map(|&size| size as usize).collect())
}

/// One number of each axis, as ops take them.
pub fn each(axes: &[Axis], number: fn(&Axis) -> usize) -> Ints {
    axes.iter().map(|axis| number(axis) as i64).collect()
}

impl Window {
    pub fn new(node: &Node<'_>) -> Result<Self> {
        use AutoPad::{NotSet, SameLower, SameUpper};
        let modes = [
            ("NOTSET", (NotSet, true)),
            ("", (NotSet, true)),
            ("VALID", (NotSet, false)),
            ("SAME_UPPER", (SameUpper, false)),
            ("SAME_LOWER", (SameLower, false)),
        ];
        let ((auto_pad, takes_pads), pads) = (choice(node, "auto_pad", &modes)?, size_list(node, "pads", 0, 2)?);
        ensure!(takes_pads || pads.iter().all(|&pad| pad == 0), File, "both auto_pad and pads");
        Ok(Self {
            kernel: size_list(node, "kernel_shape", 1, 1)?,
            strides: size_list(node, "strides", 1, 1)?,
            dilations: size_list(node, "dilations", 1, 1)?,
            pads,
            auto_pad,
            rounds_up: false,
        })
    }

    /// That of a pooling, which has no weights to tell its size.
    pub fn of_pooling(node: &Node<'_>) -> Result<Self> {
        let window = Self { rounds_up: node.flag("ceil_mode", false)?, ..Self::new(node)? };
        if window.kernel.is_empty() { Err(node.missing("kernel_shape")) } else { Ok(window) }
    }

    /// The axes of `[batch, channels, ..]` as the attributes give them, with no `output` yet.
    pub fn stated(&self, input: Shape, kernel: &[usize]) -> Result<Dims<Axis>> {
        let count = kernel.len();
        let fits = (1..=MAX_AXES).contains(&count) && input.len() == count + 2 && !kernel.contains(&0);
        ensure!(fits, Shape, "a window of {kernel:?} cannot slide over an input of shape {input}");
        let lists = [(&self.strides, count), (&self.dilations, count), (&self.pads, 2 * count)];
        let agree = lists.iter().all(|(list, len)| list.is_empty() || list.len() == *len);
        ensure!(
            agree && (self.kernel.is_empty() || *self.kernel == *kernel),
            Shape,
            "its kernel_shape, strides, dilations or pads do not fit a window of {kernel:?}"
        );
        let axis = |at: usize| Axis {
            input: input[2 + at],
            output: 0,
            kernel: kernel[at],
            stride: self.strides.get(at).copied().unwrap_or(1),
            dilation: self.dilations.get(at).copied().unwrap_or(1),
            before: self.pads.get(at).copied().unwrap_or(0),
            after: self.pads.get(count + at).copied().unwrap_or(0),
        };
        Ok((0..count).map(axis).collect())
    }

    /// The axes of `[batch, channels, ..]`.
    pub fn over(&self, input: Shape, kernel: &[usize]) -> Result<Dims<Axis>> {
        let mut axes = self.stated(input, kernel)?;
        for axis in axes.iter_mut() {
            ensure!(axis.input > 0, Shape, "the input of shape {input} has no pixels");
            if self.auto_pad != AutoPad::NotSet {
                let total = ((axis.input - 1) / axis.stride * axis.stride + axis.span()).saturating_sub(axis.input);
                axis.before = if self.auto_pad == AutoPad::SameUpper { total / 2 } else { total.div_ceil(2) };
                axis.after = total - axis.before;
            }
            axis.output = axis.steps(axis.after, self.rounds_up);
            ensure!(axis.output > 0, Shape, "a window of {kernel:?} is larger than the padded input of {input}");
        }
        Ok(axes)
    }
}

impl Axis {
    /// The distance that a window covers.
    pub fn span(&self) -> usize {
        (self.kernel - 1) * self.dilation + 1
    }

    /// How many windows there would be with this margin at the end.
    pub fn steps(&self, after: usize, rounds_up: bool) -> usize {
        let room = self.before + self.input + after + if rounds_up { self.stride - 1 } else { 0 };
        let steps = room.checked_sub(self.span()).map_or(0, |slack| slack / self.stride + 1);
        // Rounding up adds no window that starts past the input.
        steps - usize::from(rounds_up && steps > 0 && (steps - 1) * self.stride >= self.before + self.input)
    }

    /// The position in the input of each tap of each window, as `[kernel, output]`.
    pub fn taps(&self, device: &Device) -> Result<Tensor> {
        let starts = positions(self.output, device)?.mul(self.stride as i64)?.sub(self.before as i64)?;
        positions_along(self.kernel, 0, 2, device)?.mul(self.dilation as i64)?.add(&starts)
    }
}

/// A tensor with a dimension replaced by its slices at some `[kernel, output]` positions.
pub fn at_taps(input: &Tensor, dim: usize, taps: &Tensor) -> Result<Tensor> {
    input.index_select(dim as i64, &taps.flatten()?)?.unflatten(dim as i64, taps.shape())
}

/// The windows of `[batch, channels, ..]` with margins of zeros, as `[batch, channels * taps, windows]`.
pub fn patches(input: &Tensor, axes: &[Axis]) -> Result<Tensor> {
    let margins: Dims<_> = axes.iter().map(|axis| [axis.before as i64, axis.after as i64]).collect();
    let mut result = padded(input, &margins, 0.into())?;
    for (at, axis) in axes.iter().enumerate().rev() {
        result = match (axis.kernel, axis.stride) {
            (1, 1) => result.unsqueeze(2 + at as i64)?,
            _ => at_taps(&result, 2 + at, &Axis { before: 0, ..*axis }.taps(&input.device())?)?,
        };
    }
    let every_other = |first: usize| (first..result.dim()).step_by(2);
    let order: List<_> = (0..2).chain(every_other(2)).chain(every_other(3)).collect();
    result.permute(&order[..])?.flatten_with(1, 1 + axes.len() as i64)?.flatten_with(2, -1)
}
