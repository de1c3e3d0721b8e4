//! An image in a tensor's layout, and the transforms of its floats.

use image::RgbImage;
use serde::Deserialize;
use talario_core::limits::Limits;
use talario_core::{Array, DType, Device, Result, Shape, bail, ensure};

use super::draws::{Draws, Range};
use super::{Size, pixels, size_of};

/// One plane after another: of grey, or of red, green and blue.
pub struct Planes {
    channels: usize,
    size: Size,
    elements: Elements,
}

enum Elements {
    Levels(Vec<u8>),
    Floats(Vec<f32>),
}

/// torchvision's `RandomErasing`.
#[derive(Clone, Debug, Deserialize)]
pub(super) struct Erasing {
    p: f64,
    scale: Range,
    ratio: Range,
    /// Of all channels or of each; or else normal noise.
    value: Option<Vec<f32>>,
}

impl Planes {
    pub(super) fn levels(image: &RgbImage, channels: usize, limits: Limits) -> Result<Self> {
        let elements = Elements::Levels(separated(image, channels, limits, |level| level)?);
        Ok(Self { channels, size: size_of(image), elements })
    }

    /// From 0 to 1.
    pub(super) fn floats(image: &RgbImage, channels: usize, limits: Limits) -> Result<Self> {
        let table: [f32; 256] = std::array::from_fn(|level| level as f32 / 255.0);
        let elements = Elements::Floats(separated(image, channels, limits, |level| table[usize::from(level)])?);
        Ok(Self { channels, size: size_of(image), elements })
    }

    /// The channels, the height and the width.
    pub fn shape(&self) -> [usize; 3] {
        [self.channels, self.size[0] as usize, self.size[1] as usize]
    }

    /// uint8 or float32.
    pub fn dtype(&self) -> DType {
        match self.elements {
            Elements::Levels(_) => DType::UInt8,
            Elements::Floats(_) => DType::Float32,
        }
    }

    /// An array of that shape and dtype.
    pub fn to_array(&self, device: &Device) -> Result<Array> {
        let fill = |bytes: &mut [u8]| {
            self.write(bytes);
            Ok(())
        };
        Array::filled_by(fill, Shape::new(&self.shape())?, self.dtype(), device)
    }

    /// Copies the elements to bytes that are just enough for them.
    pub(super) fn write(&self, bytes: &mut [u8]) {
        match &self.elements {
            Elements::Levels(levels) => bytes.copy_from_slice(levels),
            Elements::Floats(floats) => {
                bytes.as_chunks_mut().0.iter_mut().zip(floats).for_each(|(bytes, float)| *bytes = float.to_le_bytes());
            }
        }
    }

    pub(super) fn normalize(&mut self, mean: &[f32], std: &[f32]) -> Result<()> {
        let (mean, std) = (self.for_each_channel(mean, "mean")?, self.for_each_channel(std, "std")?);
        for ((plane, mean), std) in self.float_planes()?.zip(mean).zip(std) {
            plane.iter_mut().for_each(|value| *value = (*value - mean) / std);
        }
        Ok(())
    }

    pub(super) fn erase(&mut self, erasing: &Erasing, draws: &mut Draws, limits: Limits) -> Result<()> {
        let values = erasing.value.as_ref().map(|value| self.for_each_channel(value, "value")).transpose()?;
        let size @ [height, width] = self.size;
        let attempts = if draws.chance(erasing.p) { 10 } else { 0 };
        let mut sides = (0..attempts).map(|_| draws.sides(size, erasing.scale, erasing.ratio));
        let Some([rows, columns]) = sides.find(|&[rows, columns]| rows < height && columns < width) else {
            return Ok(());
        };
        let [top, left] = [height - rows, width - columns].map(|room| draws.up_to(room) as usize);
        for (channel, plane) in self.float_planes()?.enumerate() {
            for row in limits.iter(plane.chunks_exact_mut(width as usize).skip(top).take(rows as usize)) {
                row?[left..][..columns as usize]
                    .fill_with(|| values.map_or_else(|| draws.normal(), |values| values[channel]));
            }
        }
        Ok(())
    }

    fn for_each_channel(&self, values: &[f32], name: &str) -> Result<[f32; 3]> {
        let (given, channels) = (values.len(), self.channels);
        ensure!(given == 1 || given == channels, Argument, "{name} has {given} numbers, for {channels} channels");
        Ok([0, 1, 2].map(|channel| values[channel % given]))
    }

    fn float_planes(&mut self) -> Result<std::slice::ChunksExactMut<'_, f32>> {
        let Elements::Floats(floats) = &mut self.elements else { bail!(Argument, "ToTensor must come first") };
        Ok(floats.chunks_exact_mut(self.size[0] as usize * self.size[1] as usize))
    }
}

fn separated<T>(image: &RgbImage, channels: usize, limits: Limits, convert: impl Fn(u8) -> T) -> Result<Vec<T>> {
    let mut planes = limits.with_capacity(channels * pixels(image).len())?;
    for channel in limits.iter(0..channels) {
        let channel = channel?;
        planes.extend(pixels(image).iter().map(|pixel| convert(pixel[channel])));
    }
    Ok(planes)
}
