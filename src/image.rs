//! Images as tensors.

use std::path::Path;

use talario_core::random::Key;
use talario_io::image::{Compose, Filter, Preprocessor, Resize};

use crate::{Device, Result, Tensor};

/// Reads a JPEG, PNG or WebP file as uint8 of shape `[3, side, side]`. The image is rotated as its EXIF data says, put
/// on white where it is transparent, resized so that its shorter side fits, and cropped around its centre.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("notes.txt");
/// std::fs::write(&path, "no image").unwrap();
/// let refusal = talario::read_image(&path, 224, &talario::device("cpu")?).unwrap_err();
/// assert_eq!(refusal.kind(), talario::ErrorKind::File);
/// # Ok::<(), talario::Error>(())
/// ```
pub fn read_image(path: impl AsRef<Path>, side: usize, device: &Device) -> Result<Tensor> {
    let pixels = u32::try_from(side).unwrap_or(u32::MAX);
    let (resize, crop) = (Resize::ShorterSide(pixels), [pixels; 2]);
    let preprocessor =
        Preprocessor { resize, filter: Filter::Bilinear, crop, rounds_to_even: true, matches_pillow: false };
    Compose::from(preprocessor).read(path.as_ref(), Key::fixed(0))?.to_array(device).map(Tensor::new)
}
