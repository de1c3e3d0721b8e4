//! What detectors do with boxes. The boxes are read to the host, and have no gradient.

use talario_autograd::Tensor;
use talario_core::limits::Limits;
use talario_core::{Layout, Result, Shape, ensure};

use super::Operator;
use super::arguments::{choice, count, like_input, number, optional_integer, sizes};
use crate::{Call, Lowering, Node, Value, single};

pub const OPERATORS: &[Operator] = &[
    ("NonMaxSuppression", 2..=5, non_max_suppression),
    ("RoiAlign", 3..=3, |node| {
        let align = RoiAlign::new(node)?;
        single(move |call| align.lower(call))
    }),
];

/// The least and the greatest coordinate along each axis.
#[derive(Clone, Copy)]
struct Rectangle([[f32; 2]; 2]);

impl Rectangle {
    fn new(numbers: &[f32], is_centred: bool) -> Self {
        Self([0, 1].map(|axis| match (numbers[axis], numbers[2 + axis]) {
            (centre, side) if is_centred => [centre - side / 2.0, centre + side / 2.0],
            (one, other) => [one.min(other), one.max(other)],
        }))
    }

    fn area(self) -> f32 {
        self.0.iter().map(|[low, high]| (high - low).max(0.0)).product()
    }

    /// Whether the intersection over the union is above a threshold.
    fn overlaps(self, other: Self, threshold: f32) -> bool {
        let shared = |axis: usize| [self.0[axis][0].max(other.0[axis][0]), self.0[axis][1].min(other.0[axis][1])];
        let shared = Self([shared(0), shared(1)]).area();
        shared > 0.0 && shared / (self.area() + other.area() - shared) > threshold
    }
}

fn non_max_suppression(node: &Node<'_>) -> Result<Lowering> {
    let is_centred = node.flag("center_point_box", false)?;
    single(move |call| {
        let ([images, classes, count], own) = (sizes(call, 1)?, call.shape(0)?);
        ensure!(own == [images, count, 4], Shape, "boxes of shape {own} do not fit scores of {}", call.shape(1)?);
        let threshold = |at| call.get(at).map(|value| value.scalar().map(|own| own.to_f64() as f32)).transpose();
        let (most, overlap, least) = (optional_integer(call, 2)?.unwrap_or(0), threshold(3)?, threshold(4)?);
        let (limits, boxes, scores) = (Limits::current(), call.input(0)?.floats()?, call.input(1)?.floats()?);

        let (mut selected, mut kept) = (Vec::new(), Vec::<Rectangle>::new());
        for (row, scores) in scores.chunks(count.max(1)).enumerate() {
            let (image, class) = (row / classes, row % classes);
            let mut order = limits.collect((0..count).filter(|&at| least.is_none_or(|least| scores[at] > least)))?;
            // Adding 0 makes the two zeros one.
            limits.sort_by(&mut order, |&a, &b| (scores[b] + 0.0).total_cmp(&(scores[a] + 0.0)))?;
            kept.clear();
            for at in order {
                limits.check(0)?;
                if kept.len() as i64 >= most {
                    break;
                }
                let candidate = Rectangle::new(&boxes[4 * (image * count + at)..], is_centred);
                if !kept.iter().any(|other| other.overlaps(candidate, overlap.unwrap_or(0.0))) {
                    limits.push(&mut kept, candidate)?;
                    limits.push(&mut selected, [image, class, at].map(|index| index as i64))?;
                }
            }
        }
        Ok(Tensor::from_slice(selected.as_flattened(), [selected.len(), 3], call.device())?.into())
    })
}

struct RoiAlign {
    /// The rows and the columns of each result.
    bins: [usize; 2],
    scale: f32,
    /// The samples along each side of a bin. Without it, there is about one for each pixel.
    samples: Option<usize>,
    is_half_pixel: bool,
    takes_maximum: bool,
}

/// One side of a region.
#[derive(Clone, Copy)]
struct Side {
    start: f32,
    bin: f32,
    samples: usize,
    pixels: usize,
}

impl Side {
    /// The two pixels that each sample of a bin lies between, with their weights.
    fn taps(self, bin: usize) -> impl Iterator<Item = (usize, f32)> {
        (0..self.samples).flat_map(move |sample| {
            let point = self.start + bin as f32 * self.bin + (sample as f32 + 0.5) * self.bin / self.samples as f32;
            if !(-1.0..=self.pixels as f32).contains(&point) {
                return [(0, 0.0); 2];
            }
            let last = self.pixels - 1;
            let (low, fraction) = ((point as usize).min(last), point.clamp(0.0, last as f32).fract());
            [(low, 1.0 - fraction), ((low + 1).min(last), fraction)]
        })
    }
}

impl RoiAlign {
    /// About this many elements are gathered at a time.
    const SLICE: usize = 1 << 20;

    fn new(node: &Node<'_>) -> Result<Self> {
        let transforms = [("half_pixel", true), ("output_half_pixel", false)];
        let samples = node.int("sampling_ratio")?.unwrap_or(0);
        Ok(Self {
            bins: [count(node, "output_height", Some(1))?, count(node, "output_width", Some(1))?],
            scale: number(node, "spatial_scale", 1.0)? as f32,
            samples: (samples > 0).then_some(samples as usize),
            is_half_pixel: node.opset() >= 16 && choice(node, "coordinate_transformation_mode", &transforms)?,
            takes_maximum: choice(node, "mode", &[("avg", false), ("max", true)])?,
        })
    }

    fn side(&self, ends: [f32; 2], bins: usize, pixels: usize) -> Side {
        let [start, end] = ends.map(|end| end * self.scale - if self.is_half_pixel { 0.5 } else { 0.0 });
        let bin = if self.is_half_pixel { end - start } else { (end - start).max(1.0) } / bins as f32;
        Side { start, bin, samples: self.samples.unwrap_or(bin.ceil() as usize), pixels }
    }

    fn lower(&self, call: &Call<'_>) -> Result<Value> {
        let ([images, channels, height, width], [count]) = (sizes(call, 0)?, sizes(call, 2)?);
        ensure!(call.shape(1)? == [count, 4], Shape, "there are {count} indices for regions of {}", call.shape(1)?);
        ensure!(height > 0 && width > 0, Shape, "the images have no pixels");
        let (limits, corners, owners) = (Limits::current(), call.input(1)?.floats()?, call.ints(2)?);
        ensure!(owners.iter().all(|at| (0..images as i64).contains(at)), Index, "a region is in none of the images");
        let [rows, columns] = self.bins;
        Layout::contiguous(Shape::new(&[count, channels, rows, columns])?)?;
        let sides = |at: usize| {
            let [left, top, right, bottom] = [0, 1, 2, 3].map(|corner| corners[4 * at + corner]);
            [self.side([top, bottom], rows, height), self.side([left, right], columns, width)]
        };
        let taps = |at: usize| sides(at).iter().fold(4_usize, |taps, side| taps.saturating_mul(side.samples));

        // Regions with as many taps are done together.
        let mut order = limits.collect(0..count)?;
        limits.sort_by(&mut order, |&a, &b| taps(a).cmp(&taps(b)))?;
        let pixels = call.float(0)?.permute([0, 2, 3, 1])?.contiguous()?.flatten_with(0, 2)?;
        let mut parts = vec![Tensor::zeros([0, rows * columns, channels], call.device())?];
        for alike in order.chunk_by(|&a, &b| taps(a) == taps(b)) {
            let each = Layout::contiguous(Shape::new(&[rows * columns, taps(alike[0]), channels])?)?.shape;
            for regions in alike.chunks(Self::SLICE.div_ceil(each.numel().max(1))) {
                let regions = regions.iter().map(|&at| (owners[at] as usize * height, sides(at)));
                limits.push(&mut parts, self.pool(&pixels, regions, each[1])?)?;
            }
        }
        let mut places = limits.filled(0, count)?;
        (0..).zip(&order).for_each(|(place, &at)| places[at] = place);
        let pooled =
            Tensor::cat(&parts)?.index_select(0, &Tensor::from_slice::<i64>(&places, [count], call.device())?)?;
        like_input(call, pooled.transpose(1, 2)?.unflatten(2, self.bins)?)
    }

    /// `[regions, bins, channels]`, from a row of channels for each pixel. A region comes with its image's first row.
    fn pool(
        &self,
        pixels: &Tensor,
        regions: impl ExactSizeIterator<Item = (usize, [Side; 2])>,
        taps: usize,
    ) -> Result<Tensor> {
        let (limits, [rows, columns], device) = (Limits::current(), self.bins, pixels.device());
        let (bins, channels) = ([regions.len(), rows * columns], pixels.size(1)?);
        if taps == 0 {
            return Tensor::zeros([bins[0], bins[1], channels], &device);
        }
        let (mut places, mut weights) = (Vec::new(), Vec::new());
        for (top, [down, across]) in regions {
            for bin in 0..rows * columns {
                for (row, share) in down.taps(bin / columns) {
                    for (column, weight) in across.taps(bin % columns) {
                        limits.push(&mut places, ((top + row) * across.pixels + column) as i64)?;
                        limits.push(&mut weights, share * weight)?;
                    }
                }
            }
        }
        let gathered = pixels.index_select(0, &Tensor::from_slice(&places, [places.len()], &device)?)?;
        let weights = Tensor::from_slice(&weights, [bins[0], bins[1], taps, 1], &device)?;
        let terms = gathered.reshape([bins[0], bins[1], taps, channels])?.mul(&weights)?;
        if self.takes_maximum {
            terms.amax_with(2, false)
        } else {
            terms.sum_with(2, false, None)?.div(taps as f64 / 4.0)
        }
    }
}
