//! Changes of colour, with the levels that Pillow gives. Its mix of float32 and float64 decides some roundings.

use image::RgbImage;
use serde::Deserialize;
use talario_core::Result;
use talario_core::limits::Limits;

use super::draws::{Draws, Range};
use super::pixels;

/// torchvision's `ColorJitter`. What is `None` is left as it is.
#[derive(Clone, Copy, Debug, Deserialize)]
pub(super) struct Jitter {
    brightness: Option<Range>,
    contrast: Option<Range>,
    saturation: Option<Range>,
    hue: Option<Range>,
}

type Adjustment = fn(&mut RgbImage, f64, Limits) -> Result<()>;

impl Jitter {
    /// Makes the four changes in a random order.
    pub fn apply(self, image: &mut RgbImage, draws: &mut Draws, limits: Limits) -> Result<()> {
        let mut changes: [(Adjustment, _); 4] =
            [(brightness, self.brightness), (contrast, self.contrast), (saturation, self.saturation), (hue, self.hue)];
        for last in (1..changes.len()).rev() {
            changes.swap(last, draws.up_to(last as u32) as usize);
        }
        changes
            .into_iter()
            .try_for_each(|(adjust, range)| range.map_or(Ok(()), |range| adjust(image, draws.uniform(range), limits)))
    }
}

fn each_pixel(image: &mut RgbImage, limits: Limits, change: impl Fn([u8; 3]) -> [u8; 3]) -> Result<()> {
    let width = image.width() as usize;
    for row in limits.iter(image.as_chunks_mut().0.chunks_exact_mut(width)) {
        row?.iter_mut().for_each(|pixel| *pixel = change(*pixel));
    }
    Ok(())
}

/// The luma of ITU-R 601.
fn grey(pixel: [u8; 3]) -> u8 {
    let [red, green, blue] = pixel.map(u32::from);
    ((red * 19595 + green * 38470 + blue * 7471 + 0x8000) >> 16) as u8
}

pub(super) fn grayscale(image: &mut RgbImage, limits: Limits) -> Result<()> {
    each_pixel(image, limits, |pixel| [grey(pixel); 3])
}

/// A factor of 0 gives the base, and 1 the level.
fn blend(base: u8, level: u8, factor: f64) -> u8 {
    (f32::from(base) + factor as f32 * (f32::from(level) - f32::from(base))) as u8
}

fn blend_all(image: &mut RgbImage, base: u8, factor: f64, limits: Limits) -> Result<()> {
    let table: [u8; 256] = std::array::from_fn(|level| blend(base, level as u8, factor));
    each_pixel(image, limits, |pixel| pixel.map(|level| table[usize::from(level)]))
}

fn brightness(image: &mut RgbImage, factor: f64, limits: Limits) -> Result<()> {
    blend_all(image, 0, factor, limits)
}

fn contrast(image: &mut RgbImage, factor: f64, limits: Limits) -> Result<()> {
    let total: u64 = pixels(image).iter().map(|&pixel| u64::from(grey(pixel))).sum();
    blend_all(image, (total as f64 / pixels(image).len() as f64 + 0.5) as u8, factor, limits)
}

fn saturation(image: &mut RgbImage, factor: f64, limits: Limits) -> Result<()> {
    each_pixel(image, limits, |pixel| {
        let base = grey(pixel);
        pixel.map(|level| blend(base, level, factor))
    })
}

/// Turns the colour wheel by this share of a circle.
fn hue(image: &mut RgbImage, turn: f64, limits: Limits) -> Result<()> {
    let shift = (turn * 255.0) as i32 as u8;
    each_pixel(image, limits, |pixel| {
        let [hue, saturation, value] = to_hsv(pixel);
        from_hsv([hue.wrapping_add(shift), saturation, value])
    })
}

fn to_hsv([red, green, blue]: [u8; 3]) -> [u8; 3] {
    let (most, least) = (red.max(green).max(blue), red.min(green).min(blue));
    let chroma = f32::from(most - least);
    let (sector, rising, falling) = match most {
        _ if most == least => return [0, 0, most],
        _ if most == red => (0.0, blue, green),
        _ if most == green => (2.0, red, blue),
        _ => (4.0, green, red),
    };
    let distance = |level: u8| f64::from(f32::from(most - level) / chroma);
    let turns = f64::from((sector + distance(rising) - distance(falling)) as f32) / 6.0 + 1.0;
    let hue = if turns < 1.0 { turns } else { turns - 1.0 } as f32;
    let level = |share: f32| (f64::from(share) * 255.0) as u8;
    [level(hue), level(chroma / f32::from(most)), most]
}

fn from_hsv([hue, saturation, value]: [u8; 3]) -> [u8; 3] {
    /// For each sixth of the wheel, which of the four levels below red, green and blue are.
    const SECTORS: [[usize; 3]; 7] = [[0, 3, 1], [2, 0, 1], [1, 0, 3], [1, 2, 0], [3, 1, 0], [0, 1, 2], [0, 3, 1]];
    // In integers, which round as Pillow's floats do.
    let (sixths, saturation) = (u32::from(hue) * 6, u32::from(saturation));
    let dimmed =
        |share: u32| ((u32::from(value) * (255 * 255 - saturation * share) + 255 * 255 / 2) / (255 * 255)) as u8;
    let levels = [value, dimmed(255), dimmed(sixths % 255), dimmed(255 - sixths % 255)];
    SECTORS[sixths as usize / 255].map(|which| levels[which])
}
