//! Convolution and pooling in three dimensions, patches, and sampling on a grid.

use super::images::window;
use super::nd::positions;
use super::{Call, Nd};

/// The element of a channel at a point, if that is inside.
fn voxel(x: &Nd, channel: &[usize], point: &[i64]) -> Option<f64> {
    let sizes = &x.shape[channel.len()..];
    let is_inside = point.iter().zip(sizes).all(|(&at, &size)| (0..size as i64).contains(&at));
    is_inside.then(|| x.at(&channel.iter().copied().chain(point.iter().map(|&at| at as usize)).collect::<Vec<_>>()))
}

impl Call<'_> {
    pub(super) fn volume(&self, x: &Nd) -> Option<Vec<Nd>> {
        let is_single = self.name().ends_with("3d") && x.shape.len() == 4;
        let x = &if is_single { x.with_dim(0) } else { x.clone() };
        let results = match self.name() {
            "conv3d" => vec![self.convolution3d(x)],
            "convTranspose3d" => vec![self.transposed3d(x)],
            "maxPool3d" | "avgPool3d" => {
                (0..=usize::from(self.flag("returnIndices"))).map(|at| self.pool3d(x, at == 1)).collect()
            }
            "adaptiveAvgPool3d" => vec![(2..5).zip(self.ints("outputSize")).fold(x.clone(), |x, (dim, size)| {
                let (from, to) = (x.shape[dim], usize::try_from(size).unwrap_or(x.shape[dim]));
                let mean = |part: &[f64]| part.iter().sum::<f64>() / part.len() as f64;
                x.along(dim, to, |line| (0..to).map(|at| mean(&line[window(at, from, to)])).collect())
            })],
            "unfold" if self.op.class == "Functional" => vec![self.patches(x)],
            "pixelShuffle" => {
                let (r, [n, c, h, w]) = (self.sizes("upscaleFactor")[0], x.shape[..].try_into().unwrap());
                vec![Nd::build(&[n, c / r / r, h * r, w * r], |at| {
                    x.at(&[at[0], (at[1] * r + at[2] % r) * r + at[3] % r, at[2] / r, at[3] / r])
                })]
            }
            "pixelUnshuffle" => {
                let (r, [c, h, w]) = (self.sizes("downscaleFactor")[0], x.shape[..].try_into().unwrap());
                vec![Nd::build(&[c * r * r, h / r, w / r], |at| {
                    x.at(&[at[0] / r / r, at[1] * r + at[0] / r % r, at[2] * r + at[0] % r])
                })]
            }
            "gridSample" => vec![self.sampled(x)],
            _ => return None,
        };
        Some(results.iter().map(|result| result.without(|dim| is_single && dim == 0)).collect())
    }

    /// A setting along one axis.
    fn on(&self, name: &str, axis: usize) -> i64 {
        match self.ints(name)[..] {
            [] if name == "stride" => self.on("kernelSize", axis),
            [] => i64::from(name == "dilation"),
            [all] => all,
            ref each => each[axis],
        }
    }

    /// Where a tap of a window falls, before any padding that 'same' adds.
    fn place(&self, window: &[usize], tap: &[usize]) -> Vec<i64> {
        let along = |axis: usize| {
            window[axis] as i64 * self.on("stride", axis) + tap[axis] as i64 * self.on("dilation", axis)
                - self.on("padding", axis)
        };
        (0..window.len()).map(along).collect()
    }

    /// How many windows fit along each of the last axes.
    fn grid(&self, x: &Nd, kernel: &[usize]) -> Vec<usize> {
        let count = |axis: usize| {
            let (size, padding, stride) = (x.shape[2 + axis] as i64, self.on("padding", axis), self.on("stride", axis));
            let slack = size + 2 * padding - self.on("dilation", axis) * (kernel[axis] as i64 - 1) - 1;
            let steps = if self.flag("ceilMode") { (slack + stride - 1) / stride } else { slack / stride };
            (steps + i64::from(!self.flag("ceilMode") || steps * stride < size + padding)) as usize
        };
        (0..kernel.len()).map(count).collect()
    }

    fn convolution3d(&self, x: &Nd) -> Nd {
        let (weight, bias, is_same) = (self.tensor("weight"), self.or("bias", 0.0), self.text("padding") == "same");
        let (kernel, per_group) = (&weight.shape[2..], weight.shape[0] / self.int("groups") as usize);
        let sizes = if is_same { x.shape[2..].to_vec() } else { self.grid(x, kernel) };
        let margin = |axis: usize| i64::from(is_same) * self.on("dilation", axis) * (kernel[axis] as i64 - 1) / 2;
        Nd::build(&[&[x.shape[0], weight.shape[0]], &sizes[..]].concat(), |at| {
            let terms = positions(kernel).map(|tap| {
                let point: Vec<_> =
                    (0..3).zip(self.place(&at[2..], &tap)).map(|(axis, at)| at - margin(axis)).collect();
                let term = |channel: usize| {
                    let value = voxel(x, &[at[0], at[1] / per_group * weight.shape[1] + channel], &point)?;
                    Some(value * weight.at(&[&[at[1], channel], &tap[..]].concat()))
                };
                (0..weight.shape[1]).filter_map(term).sum::<f64>()
            });
            terms.sum::<f64>() + bias.at(&at[..2])
        })
    }

    /// Each input voxel adds its filters to the output.
    fn transposed3d(&self, x: &Nd) -> Nd {
        let (weight, bias, groups) = (self.tensor("weight"), self.or("bias", 0.0), self.int("groups") as usize);
        let last = |shape: &[usize]| shape[2..].iter().map(|size| size - 1).collect::<Vec<_>>();
        let far = self.place(&last(&x.shape), &last(&weight.shape));
        let sizes =
            (0..3).map(|axis| (far[axis] - self.on("padding", axis) + self.on("outputPadding", axis) + 1) as usize);
        let shape: Vec<_> = [x.shape[0], weight.shape[1] * groups].into_iter().chain(sizes).collect();
        let offsets = Nd { values: (0..shape.iter().product()).map(|at: usize| at as f64).collect(), shape };
        let mut result = Nd::build(&offsets.shape, |at| bias.at(&at[..2]));
        for (at, tap) in
            positions(&x.shape).flat_map(|at| positions(&weight.shape[2..]).map(move |tap| (at.clone(), tap)))
        {
            let (point, first) = (self.place(&at[2..], &tap), at[1] / (x.shape[1] / groups) * weight.shape[1]);
            for filter in 0..weight.shape[1] {
                if let Some(offset) = voxel(&offsets, &[at[0], first + filter], &point) {
                    result.values[offset as usize] += x.at(&at) * weight.at(&[&[at[1], filter], &tap[..]].concat());
                }
            }
        }
        result
    }

    fn pool3d(&self, x: &Nd, positions_only: bool) -> Nd {
        let kernel = [0, 1, 2].map(|axis| self.on("kernelSize", axis) as usize);
        Nd::build(&[&x.shape[..2], &self.grid(x, &kernel)].concat(), |at| {
            let points = positions(&kernel).map(|tap| self.place(&at[2..], &tap));
            let inside: Vec<_> = points.filter_map(|point| Some((voxel(x, &at[..2], &point)?, point))).collect();
            if self.name() == "avgPool3d" {
                // The samples do not count padding.
                let divisor = self.or("divisorOverride", inside.len() as f64).total();
                return inside.iter().map(|(value, _)| value).sum::<f64>() / divisor;
            }
            let (value, point) = inside.iter().reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap();
            let position = (point[0] * x.shape[3] as i64 + point[1]) * x.shape[4] as i64 + point[2];
            if positions_only { position as f64 } else { *value }
        })
    }

    fn patches(&self, x: &Nd) -> Nd {
        let kernel = [0, 1].map(|axis| self.on("kernelSize", axis) as usize);
        let grid = self.grid(x, &kernel);
        Nd::build(&[&x.shape[..2], &kernel, &grid].concat(), |at| {
            voxel(x, &at[..2], &self.place(&at[4..], &at[2..4])).unwrap_or(0.0)
        })
        .shaped(vec![x.shape[0], x.shape[1] * kernel[0] * kernel[1], grid[0] * grid[1]])
    }

    fn sampled(&self, x: &Nd) -> Nd {
        let (grid, axes, mode) = (self.tensor("grid"), x.shape.len() - 2, self.text("mode"));
        let margin = if self.flag("alignCorners") { 0.0 } else { 0.5 };
        let padded = |mut at: f64, last: f64| {
            while self.text("paddingMode") == "reflection" && last > 0.0 && !(-margin..=last + margin).contains(&at) {
                at = if at < 0.0 { -2.0 * margin - at } else { 2.0 * (last + margin) - at };
            }
            if self.text("paddingMode") == "zeros" { at } else { at.clamp(0.0, last) }
        };
        // The places and weights along one axis.
        let taps = |coordinate: f64, size: usize| -> Vec<(f64, f64)> {
            let last = size as f64 - 1.0;
            let point = (coordinate + 1.0) / 2.0 * (last + 2.0 * margin) - margin;
            let (near, cubic) = (padded(point, last), |d: f64| match d {
                ..=1.0 => 1.25 * d.powi(3) - 2.25 * d * d + 1.0,
                _ => -0.75 * (d - 1.0) * (d - 2.0).powi(2),
            });
            match mode {
                "nearest" => vec![(near.round_ties_even(), 1.0)],
                "bilinear" => [0.0, 1.0].map(|tap| near.floor() + tap).map(|at| (at, 1.0 - (near - at).abs())).into(),
                _ => [-1.0, 0.0, 1.0, 2.0]
                    .map(|tap| point.floor() + tap)
                    .map(|at| (padded(at, last), cubic((point - at).abs())))
                    .into(),
            }
        };
        Nd::build(&[&x.shape[..2], &grid.shape[1..=axes]].concat(), |at| {
            let coordinate = |axis: usize| grid.at(&[&at[..1], &at[2..], &[axes - 1 - axis]].concat());
            let each: Vec<_> = (0..axes).map(|axis| taps(coordinate(axis), x.shape[2 + axis])).collect();
            let term = |choice: Vec<usize>| {
                let chosen = || choice.iter().zip(&each).map(|(&tap, taps)| taps[tap]);
                let point: Vec<_> = chosen().map(|(place, _)| place as i64).collect();
                voxel(x, &at[..2], &point).unwrap_or(0.0) * chosen().map(|(_, weight)| weight).product::<f64>()
            };
            positions(&vec![each[0].len(); axes]).map(term).sum()
        })
    }
}
