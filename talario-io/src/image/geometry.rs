//! Crops, padding, resizing and rotation, with the pixels that Pillow gives.

use image::RgbImage;
use serde::Deserialize;
use talario_core::Result;
use talario_core::limits::Limits;

use super::decode::expect_room;
use super::pillow::{self, Axis};
use super::{Filter, Size, of_levels, pixels, size_of};

/// What lies outside an image. The names are NumPy's.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Border {
    Constant([u8; 3]),
    Edge,
    Reflect,
    Symmetric,
}

impl Border {
    pub const BLACK: Self = Self::Constant([0; 3]);

    /// The pixel that stands for a position along an axis.
    fn source(self, at: i64, length: u32) -> Option<usize> {
        let length = i64::from(length);
        let mirrored = |period: i64, far_end: i64| {
            let at = at.rem_euclid(period.max(1));
            if at < length { at } else { far_end - at }
        };
        let at = match self {
            Self::Constant(_) => Some(at).filter(|at| (0..length).contains(at))?,
            Self::Edge => at.clamp(0, length - 1),
            Self::Reflect => mirrored(2 * length - 2, 2 * length - 2),
            Self::Symmetric => mirrored(2 * length, 2 * length - 1),
        };
        Some(at as usize)
    }
}

/// An image that is written a row at a time.
fn of_rows(size: Size, limits: Limits, write: &mut dyn FnMut(usize, &mut [[u8; 3]])) -> Result<RgbImage> {
    expect_room((size[1], size[0]), 3, limits)?;
    let mut levels = limits.filled(0, 3 * size[0] as usize * size[1] as usize)?;
    for row in limits.iter(levels.as_chunks_mut().0.chunks_exact_mut(size[1] as usize).enumerate()) {
        row.map(|(y, row)| write(y, row))?;
    }
    Ok(of_levels(size, levels))
}

/// A rectangle from this corner, which may reach outside the image.
pub(super) fn window(
    image: &RgbImage,
    corner: [i64; 2],
    size: Size,
    border: Border,
    limits: Limits,
) -> Result<RgbImage> {
    let ([top, left], [height, width]) = (corner, size_of(image));
    let fill = if let Border::Constant(fill) = border { fill } else { [0; 3] };
    let is_inside = left >= 0 && left + i64::from(size[1]) <= width.into();
    of_rows(size, limits, &mut |y, row| {
        let Some(y) = border.source(top + y as i64, height) else { return row.fill(fill) };
        let source = &pixels(image)[y * width as usize..];
        if is_inside {
            return row.copy_from_slice(&source[left as usize..][..row.len()]);
        }
        for (pixel, x) in row.iter_mut().zip(left..) {
            *pixel = border.source(x, width).map_or(fill, |x| source[x]);
        }
    })
}

/// With margins at the left, the top, the right and the bottom.
pub(super) fn pad(image: RgbImage, margins: [u32; 4], border: Border, limits: Limits) -> Result<RgbImage> {
    let ([left, top, right, bottom], [height, width]) = (margins, size_of(&image));
    let size = [height.saturating_add(top).saturating_add(bottom), width.saturating_add(left).saturating_add(right)];
    match margins {
        [0, 0, 0, 0] => Ok(image),
        _ => window(&image, [-i64::from(top), -i64::from(left)], size, border, limits),
    }
}

/// Without a filter, each pixel is the nearest one.
pub(super) fn resize(image: RgbImage, size: Size, filter: Option<Filter>, limits: Limits) -> Result<RgbImage> {
    let own = size_of(&image);
    expect_room((size[1], size[0]), 3, limits)?;
    if size == own {
        return Ok(image);
    }
    let to = |image: &RgbImage, size: Size, filter| {
        pillow::resize(image, filter, size.map(|side| Axis { resized: side.into(), kept: 0..side.into() }), limits)
    };
    match filter {
        // A very tall image shrinks before it widens, as in Pillow.
        Some(filter) if own[0] > 100 * own[1] && size[0] < own[0] => {
            to(&to(&image, [size[0], own[1]], filter)?, size, filter)
        }
        Some(filter) => to(&image, size, filter),
        None => {
            let [rows, columns] = [0, 1].map(|axis| nearest(own[axis], size[axis]));
            of_rows(size, limits, &mut |y, row| {
                let source = &pixels(&image)[rows[y] * own[1] as usize..];
                row.iter_mut().zip(&columns).for_each(|(pixel, &x)| *pixel = source[x]);
            })
        }
    }
}

/// Pillow adds the step up, and its rounding decides the ties.
fn nearest(length: u32, resized: u32) -> Vec<usize> {
    let step = f64::from(length) / f64::from(resized);
    let centres = std::iter::successors(Some(step / 2.0), |centre| Some(centre + step));
    centres.take(resized as usize).map(|centre| (centre as usize).min(length as usize - 1)).collect()
}

/// All of a rotation but its angle.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Rotation {
    is_bilinear: bool,
    /// Whether the result grows to hold the whole image.
    expand: bool,
    /// As x and y.
    center: Option<[f64; 2]>,
    fill: [u8; 3],
}

/// For x and then y in the source: the factors of the result's x and y, and a constant.
type Affine = [[f64; 3]; 2];

fn map([x, y]: [f64; 2], matrix: Affine) -> [f64; 2] {
    matrix.map(|[by_x, by_y, constant]| by_x * x + by_y * y + constant)
}

impl Rotation {
    /// Turns an image anticlockwise.
    pub fn apply(self, image: &RgbImage, degrees: f64, limits: Limits) -> Result<RgbImage> {
        let (matrix, size) = self.matrix(size_of(image), degrees.rem_euclid(360.0));
        if self.is_bilinear {
            return of_rows(size, limits, &mut |y, row| {
                for (x, pixel) in row.iter_mut().enumerate() {
                    *pixel = bilinear(image, map([x as f64 + 0.5, y as f64 + 0.5], matrix)).unwrap_or(self.fill);
                }
            });
        }
        // Pillow steps in 16.16 fixed point.
        let fixed = |value: f64| (value * 65536.0 + 0.5).floor() as i64;
        let steps = matrix.map(|[by_x, by_y, constant]| [by_x, by_y, constant + by_x * 0.5 + by_y * 0.5].map(fixed));
        let [height, width] = size_of(image).map(u64::from);
        of_rows(size, limits, &mut |y, row| {
            for (x, pixel) in row.iter_mut().enumerate() {
                let [x, y] = steps
                    .map(|[by_x, by_y, start]| (start.saturating_add(by_x * x as i64 + by_y * y as i64) >> 16) as u64);
                *pixel = if x < width && y < height { pixels(image)[(y * width + x) as usize] } else { self.fill };
            }
        })
    }

    fn matrix(self, size: Size, degrees: f64) -> (Affine, Size) {
        let [height, width] = size.map(f64::from);
        // Pillow rounds to 15 decimals, which makes quarter turns exact. Scaling by 1e15 would round twice.
        let rounded = |value: f64| format!("{value:.15}").parse().unwrap_or(value);
        let [sin, cos] = <[f64; 2]>::from((-degrees.to_radians()).sin_cos()).map(rounded);
        let with_constants = |[x, y]: [f64; 2]| [[cos, sin, x], [-sin, cos, y]];
        let centre = self.center.unwrap_or([width / 2.0, height / 2.0]);
        let [x, y] = map(centre.map(|at| -at), with_constants([0.0; 2]));
        let matrix = with_constants([x + centre[0], y + centre[1]]);
        if !self.expand {
            return (matrix, size);
        }
        let corners = [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]].map(|corner| map(corner, matrix));
        let extent = |axis: usize| {
            let ends = corners.map(|corner| corner[axis]).into_iter();
            ends.clone().fold(f64::MIN, f64::max).ceil() - ends.fold(f64::MAX, f64::min).floor()
        };
        let is_quarter_turn = self.center.is_none() && degrees % 180.0 == 90.0;
        let [across, down] = if is_quarter_turn { [height, width] } else { [0, 1].map(extent) };
        let constants = map([(width - across) / 2.0, (height - down) / 2.0], matrix);
        (with_constants(constants), [down as u32, across as u32])
    }
}

/// The colour at a point, if that is in the image.
fn bilinear(image: &RgbImage, [x, y]: [f64; 2]) -> Option<[u8; 3]> {
    let neighbours = |at: f64, length: u32| {
        let first = (at - 0.5).floor();
        let both = [first, first + 1.0].map(|pixel| (pixel as usize).min(length as usize - 1));
        (0.0..length.into()).contains(&at).then_some((both, at - 0.5 - first))
    };
    let ((columns, across), (rows, down)) = (neighbours(x, image.width())?, neighbours(y, image.height())?);
    let between = |[first, second]: [f64; 2], share: f64| first + (second - first) * share;
    let level = |row: usize, column: usize, channel: usize| {
        pixels(image)[row * image.width() as usize + column][channel].into()
    };
    Some([0, 1, 2].map(|channel| {
        between(rows.map(|row| between(columns.map(|column| level(row, column, channel)), across)), down) as u8
    }))
}
