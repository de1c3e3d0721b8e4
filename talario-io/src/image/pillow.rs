//! Resizing in Pillow's fixed-point arithmetic, which gives the very levels that Python gives a model.
//!
//! `fast_image_resize` has coarser weights. Some levels then differ by one, which moves a vision transformer's
//! embeddings in their second decimal.

use std::f64::consts::PI;
use std::ops::Range;

use image::RgbImage;
use talario_core::Result;
use talario_core::limits::Limits;

use super::{Filter, of_levels};

/// A weight of 1 is this power of 2.
const FRACTION_BITS: u32 = 22;

/// One axis of an image: the length that it is resized to, and the part of that which is kept.
pub(super) struct Axis {
    pub resized: u64,
    pub kept: Range<u64>,
}

/// The weights of the input pixels that make one output pixel.
struct Taps {
    first: usize,
    weights: Vec<i32>,
}

/// The kept part of the resized image. Each row is resized and rounded first.
pub(super) fn resize(image: &RgbImage, filter: Filter, [down, across]: [Axis; 2], limits: Limits) -> Result<RgbImage> {
    let all_taps = |length, axis: Axis| limits.collect(axis.kept.map(|at| Taps::new(filter, length, axis.resized, at)));
    let (rows, columns) = (all_taps(image.height(), down)?, all_taps(image.width(), across)?);
    let top = rows.first().map_or(0, |taps| taps.first);
    let bottom = rows.last().map_or(0, |taps| taps.first + taps.weights.len());

    let stride = 3 * columns.len();
    let mut strip = limits.with_capacity((bottom - top) * stride)?;
    for row in limits.iter(image.chunks_exact(3 * image.width() as usize).take(bottom).skip(top)) {
        let (pixels, _) = row?.as_chunks::<3>();
        for taps in &columns {
            let mut sums = [0; 3];
            pixels[taps.first..].iter().zip(&taps.weights).for_each(|(pixel, &weight)| add(&mut sums, pixel, weight));
            strip.extend(sums.map(level));
        }
    }

    let (mut resized, mut sums) = (limits.with_capacity(rows.len() * stride)?, vec![0; stride]);
    for taps in limits.iter(&rows) {
        let taps = taps?;
        sums.fill(0);
        let sources = strip.chunks_exact(stride).skip(taps.first - top);
        sources.zip(&taps.weights).for_each(|(row, &weight)| add(&mut sums, row, weight));
        resized.extend(sums.iter().copied().map(level));
    }
    Ok(of_levels([rows.len() as u32, columns.len() as u32], resized))
}

#[inline]
fn add(sums: &mut [i32], levels: &[u8], weight: i32) {
    for (sum, &level) in sums.iter_mut().zip(levels) {
        *sum = sum.wrapping_add(i32::from(level).wrapping_mul(weight));
    }
}

fn level(sum: i32) -> u8 {
    ((sum + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS).clamp(0, 255) as u8
}

impl Taps {
    fn new(filter: Filter, length: u32, resized: u64, at: u64) -> Self {
        let scale = f64::from(length) / resized as f64;
        // Shrinking widens the filter, which prevents aliasing.
        let (centre, widening) = ((at as f64 + 0.5) * scale, scale.max(1.0));
        let reach = filter.reach() * widening;
        let (first, end) = ((centre - reach + 0.5) as usize, ((centre + reach + 0.5) as usize).min(length as usize));
        let weight = |pixel: usize| filter.weight((pixel as f64 - centre + 0.5) * (1.0 / widening));
        let total: f64 = (first..end).map(weight).sum();
        let fixed = |pixel| (weight(pixel) / total * f64::from(1 << FRACTION_BITS)).round() as i32;
        Self { first, weights: (first..end).map(fixed).collect() }
    }
}

impl Filter {
    /// The distance in pixels from which the weight is 0.
    fn reach(self) -> f64 {
        match self {
            Self::Bilinear | Self::Hamming => 1.0,
            Self::Bicubic => 2.0,
            Self::Lanczos => 3.0,
        }
    }

    fn weight(self, distance: f64) -> f64 {
        let x = distance.abs();
        let sinc = |x: f64| if x == 0.0 { 1.0 } else { (PI * x).sin() / (PI * x) };
        match self {
            _ if x >= self.reach() => 0.0,
            _ if x == 0.0 => 1.0,
            Self::Bilinear => 1.0 - x,
            Self::Hamming => sinc(x) * (f64::from(0.54_f32) + f64::from(0.46_f32) * (PI * x).cos()),
            Self::Bicubic if x < 1.0 => (1.5 * x - 2.5) * x * x + 1.0,
            Self::Bicubic => (((x - 5.0) * x + 8.0) * x - 4.0) * -0.5,
            Self::Lanczos => sinc(x) * sinc(x / 3.0),
        }
    }
}
