//! Convolution, pooling and resizing. A sequence is an image of one row.

use super::nd::positions;
use super::{Call, Nd};

impl Call<'_> {
    pub(super) fn image(&self, x: &Nd) -> Option<Vec<Nd>> {
        let is_sequence = self.name().ends_with("1d");
        let plane = |x: &Nd| if is_sequence { x.with_dim(x.shape.len() - 1) } else { x.clone() };
        let with_positions =
            |pool: &dyn Fn(bool) -> Nd| (0..=usize::from(self.flag("returnIndices"))).map(|at| pool(at == 1)).collect();
        let results: Vec<Nd> = match self.name().trim_end_matches("1d").trim_end_matches("2d") {
            "conv" => vec![self.convolution(&plane(x), &plane(&self.tensor("weight")))],
            "convTranspose" => vec![self.transposed(&plane(x), &plane(&self.tensor("weight")))],
            "maxPool" | "avgPool" => with_positions(&|positions| self.pool(&plane(x), positions)),
            "adaptiveMaxPool" | "adaptiveAvgPool" => with_positions(&|positions| self.adaptive(&plane(x), positions)),
            "interpolate" => vec![(2..x.shape.len()).fold(x.clone(), |x, dim| self.resized(&x, dim))],
            _ => return None,
        };
        Some(results.iter().map(|result| result.without(|dim| is_sequence && dim == result.shape.len() - 2)).collect())
    }

    /// A setting for rows and columns. The rows of a sequence have the `neutral` one.
    fn pair(&self, name: &str, neutral: i64) -> [i64; 2] {
        match self.ints(name)[..] {
            [] => [neutral; 2],
            [columns] if self.name().ends_with("1d") => [neutral, columns],
            ref items => [items[0], items[items.len() - 1]],
        }
    }

    fn convolution(&self, x: &Nd, weight: &Nd) -> Nd {
        if x.shape.len() == 3 {
            return self.convolution(&x.with_dim(0), weight).without(|dim| dim == 0);
        }
        let (bias, stride, dilation) = (self.optional("bias"), self.pair("stride", 1), self.pair("dilation", 1));
        let reach = [0, 1].map(|axis| (weight.shape[2 + axis] as i64 - 1) * dilation[axis]);
        let padding = if self.text("padding") == "same" { reach } else { self.pair("padding", 0).map(|side| 2 * side) };
        let size = [0, 1]
            .map(|axis| ((x.shape[2 + axis] as i64 + padding[axis] - reach[axis] - 1) / stride[axis] + 1) as usize);
        let (per_group, taps): (_, Vec<_>) =
            (weight.shape[0] / self.int("groups") as usize, positions(&weight.shape[1..]).collect());
        Nd::build(&[x.shape[0], weight.shape[0], size[0], size[1]], |at| {
            let terms = taps.iter().map(|tap| {
                let [y, z] = [0, 1].map(|axis| {
                    (at[2 + axis] as i64 * stride[axis] + tap[1 + axis] as i64 * dilation[axis] - padding[axis] / 2)
                        as usize
                });
                let channel = at[1] / per_group * weight.shape[1] + tap[0];
                if y < x.shape[2] && z < x.shape[3] {
                    x.at(&[at[0], channel, y, z]) * weight.at(&[at[1], tap[0], tap[1], tap[2]])
                } else {
                    0.0
                }
            });
            terms.sum::<f64>() + bias.as_ref().map_or(0.0, |bias| bias.values[at[1]])
        })
    }

    /// Each input pixel adds its filters to the output.
    fn transposed(&self, x: &Nd, weight: &Nd) -> Nd {
        if x.shape.len() == 3 {
            return self.transposed(&x.with_dim(0), weight).without(|dim| dim == 0);
        }
        let (stride, dilation, padding) = (self.pair("stride", 1), self.pair("dilation", 1), self.pair("padding", 0));
        let place = |axis: usize, pixel: usize, tap: usize| {
            pixel as i64 * stride[axis] + tap as i64 * dilation[axis] - padding[axis]
        };
        let side = |axis: usize| {
            place(axis, x.shape[2 + axis] - 1, weight.shape[2 + axis] - 1) - padding[axis]
                + self.pair("outputPadding", 0)[axis]
                + 1
        };
        let (groups, bias) = (self.int("groups") as usize, self.or("bias", 0.0));
        let shape = [x.shape[0], weight.shape[1] * groups, side(0) as usize, side(1) as usize];
        let mut result = Nd::build(&shape, |at| bias.at(&at[..2]));
        for (at, tap) in
            positions(&x.shape).flat_map(|at| positions(&weight.shape[1..]).map(move |tap| (at.clone(), tap)))
        {
            let [row, column] = [0, 1].map(|axis| place(axis, at[2 + axis], tap[1 + axis]) as usize);
            let channel = at[1] / (x.shape[1] / groups) * weight.shape[1] + tap[0];
            if row < shape[2] && column < shape[3] {
                result.values[((at[0] * shape[1] + channel) * shape[2] + row) * shape[3] + column] +=
                    x.at(&at) * weight.at(&[at[1], tap[0], tap[1], tap[2]]);
            }
        }
        result
    }

    fn pool(&self, x: &Nd, positions_only: bool) -> Nd {
        let (kernel, first) = (self.pair("kernelSize", 1), x.shape.len() - 2);
        let (stride, padding, dilation) = (
            if self.ints("stride").is_empty() { kernel } else { self.pair("stride", 1) },
            self.pair("padding", 0),
            self.pair("dilation", 1),
        );
        let input = [0, 1].map(|axis| x.shape[first + axis] as i64);
        let size = [0, 1].map(|axis| {
            let steps = (input[axis] + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1) as f64
                / stride[axis] as f64;
            let steps = if self.flag("ceilMode") { steps.ceil() } else { steps.floor() } as i64;
            (steps + i64::from(steps * stride[axis] < input[axis] + padding[axis])) as usize
        });
        Nd::build(&[&x.shape[..first], &size].concat(), |at| {
            let points: Vec<_> = positions(&kernel.map(|size| size as usize))
                .map(|tap| {
                    [0, 1].map(|axis| {
                        at[first + axis] as i64 * stride[axis] - padding[axis] + tap[axis] as i64 * dilation[axis]
                    })
                })
                .collect();
            let within = |margin: [i64; 2]| {
                points.iter().filter(move |point| {
                    (0..2).all(|axis| (-margin[axis]..input[axis] + margin[axis]).contains(&point[axis]))
                })
            };
            let values = within([0; 2]).map(|point| x.at(&[&at[..first], &point.map(|at| at as usize)].concat()));
            if self.name().starts_with("max") {
                let best =
                    values.zip(within([0; 2])).reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap();
                return if positions_only { (best.1[0] * input[1] + best.1[1]) as f64 } else { best.0 };
            }
            let count = within(if self.flag("countIncludePad") { padding } else { [0; 2] }).count();
            values.sum::<f64>() / self.optional("divisorOverride").map_or(count as f64, |divisor| divisor.total())
        })
    }

    fn adaptive(&self, x: &Nd, positions_only: bool) -> Nd {
        let (first, sizes) = (x.shape.len() - 2, self.pair("outputSize", 1));
        let sizes = [0, 1].map(|axis| usize::try_from(sizes[axis]).unwrap_or(x.shape[first + axis]));
        Nd::build(&[&x.shape[..first], &sizes].concat(), |at| {
            let [rows, columns] = [0, 1].map(|axis| window(at[first + axis], x.shape[first + axis], sizes[axis]));
            let pixel =
                |row, column| (x.at(&[&at[..first], &[row, column]].concat()), row * x.shape[first + 1] + column);
            let pixels: Vec<_> = rows
                .flat_map(|row| columns.clone().map(move |column| (row, column)))
                .map(|(row, column)| pixel(row, column))
                .collect();
            let best = pixels.iter().reduce(|best, next| if next.0 > best.0 { next } else { best }).unwrap();
            match self.name().contains("Max") {
                true if positions_only => best.1 as f64,
                true => best.0,
                false => pixels.iter().map(|pixel| pixel.0).sum::<f64>() / pixels.len() as f64,
            }
        })
    }

    fn resized(&self, x: &Nd, dim: usize) -> Nd {
        let (from, mode, aligned) = (x.shape[dim], self.text("mode"), self.flag("alignCorners"));
        let factor = self.optional("scaleFactor").map(|factor| factor.total());
        let to = factor.map_or_else(|| self.sizes("size")[dim - 2], |factor| (from as f64 * factor) as usize);
        let step = if aligned {
            (from - 1) as f64 / (to - 1).max(1) as f64
        } else {
            factor.map_or(from as f64 / to as f64, f64::recip)
        };
        let kernel = |distance: f64, a: f64| match distance.abs() {
            d if mode != "bicubic" => (1.0 - d).max(0.0),
            d if d <= 1.0 => (a + 2.0) * d.powi(3) - (a + 3.0) * d * d + 1.0,
            d => a * (d.min(2.0) - 1.0) * (d.min(2.0) - 2.0).powi(2),
        };
        let element = |line: &[f64], at: usize| {
            let (point, edged) =
                (if aligned { at as f64 * step } else { (at as f64 + 0.5) * step - 0.5 }, |at: i64| {
                    line[at.clamp(0, from as i64 - 1) as usize]
                });
            match mode {
                // PyTorch finds these positions in float32.
                "nearest" if to == from => line[at],
                "nearest" => edged((at as f32 * step as f32) as i64),
                "nearest-exact" => edged(((at as f32 + 0.5) * step as f32) as i64),
                "area" => line[window(at, from, to)].iter().sum::<f64>() / window(at, from, to).len() as f64,
                _ if self.flag("antialias") => {
                    let weights = || (0..from).map(|tap| kernel((tap as f64 - point) / step.max(1.0), -0.5));
                    weights().zip(line).map(|(weight, x)| weight * x).sum::<f64>() / weights().sum::<f64>()
                }
                "linear" if to == from => line[at],
                _ => (-3..from as i64 + 3).map(|tap| kernel(tap as f64 - point, -0.75) * edged(tap)).sum(),
            }
        };
        x.along(dim, to, |line| (0..to).map(|at| element(line, at)).collect())
    }
}

/// What element `at` covers, of `to` that share `from`.
pub fn window(at: usize, from: usize, to: usize) -> std::ops::Range<usize> {
    at * from / to..((at + 1) * from).div_ceil(to)
}
