//! IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes, then the elements, all big-endian.

use std::io::Read;
use std::path::Path;

use talario_autograd::Tensor;
use talario_core::{DType, Device, Layout, Result, Shape, bail, ensure, host_vec};

use crate::source::{Source, blame, read_part, unreadable};

/// Reads an IDX file, plain or gzipped whatever its name. Bytes become uint8, other integers int64, and floats float32.
pub fn read_idx(path: impl AsRef<Path>, device: &Device) -> Result<Tensor> {
    let path = path.as_ref();
    let Contents { shape, dtype, bytes } = Source::open(path).and_then(parse).map_err(|cause| blame(path, &cause))?;
    Tensor::from_bytes(&bytes, shape, dtype, device)
}

#[derive(Debug, PartialEq)]
struct Contents {
    shape: Shape,
    dtype: DType,
    /// Little-endian.
    bytes: Vec<u8>,
}

fn parse(mut file: impl Read) -> Result<Contents> {
    let magic = read_part(&mut file, 4, "the magic number")?;
    let [0, 0, kind @ (0x08 | 0x09 | 0x0b..=0x0e), rank] = magic[..] else {
        bail!(File, "it is not an IDX file: it starts with \"{}\"", magic.escape_ascii());
    };
    let sizes = read_part(&mut file, 4 * usize::from(rank), "the sizes")?;
    let sizes: Vec<usize> = sizes.as_chunks().0.iter().map(|&size| u32::from_be_bytes(size) as usize).collect();
    let shape = Layout::contiguous(Shape::new(&sizes)?)?.shape;

    let (dtype, bytes) = match kind {
        0x08 => (DType::UInt8, read_part(&mut file, shape.numel(), &elements_of(shape))?),
        0x09 => (DType::Int64, convert(&mut file, shape, |bytes| i64::from(i8::from_be_bytes(bytes)).to_le_bytes())?),
        0x0b => (DType::Int64, convert(&mut file, shape, |bytes| i64::from(i16::from_be_bytes(bytes)).to_le_bytes())?),
        0x0c => (DType::Int64, convert(&mut file, shape, |bytes| i64::from(i32::from_be_bytes(bytes)).to_le_bytes())?),
        0x0d => (DType::Float32, convert(&mut file, shape, |bytes| f32::from_be_bytes(bytes).to_le_bytes())?),
        _ => (DType::Float32, convert(&mut file, shape, |bytes| (f64::from_be_bytes(bytes) as f32).to_le_bytes())?),
    };
    // Reading to the end also has gzip check its checksum.
    ensure!(file.read(&mut [0]).map_err(unreadable)? == 0, File, "it goes on after {}", elements_of(shape));
    Ok(Contents { shape, dtype, bytes })
}

fn elements_of(shape: Shape) -> String {
    format!("the elements of shape {shape}")
}

fn convert<const FROM: usize, const TO: usize>(
    file: &mut impl Read,
    shape: Shape,
    element: fn([u8; FROM]) -> [u8; TO],
) -> Result<Vec<u8>> {
    let stored = read_part(file, shape.numel() * FROM, &elements_of(shape))?;
    let mut converted = host_vec(shape.numel() * TO)?;
    converted.extend(stored.as_chunks().0.iter().flat_map(|&bytes| element(bytes)));
    Ok(converted)
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;

    use super::*;

    const IMAGES: &[u8] = b"\0\0\x08\x02\0\0\0\x02\0\0\0\x03abcdef";

    fn gzip(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::default());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn parse(file: &[u8]) -> Result<Contents> {
        super::parse(Source::new(std::io::Cursor::new(file.to_vec()), file.len() as u64)?)
    }

    fn message(file: &[u8]) -> String {
        parse(file).unwrap_err().to_string()
    }

    #[test]
    fn plain_and_gzipped_files_read_alike() {
        let expected = Contents { shape: Shape::new(&[2, 3]).unwrap(), dtype: DType::UInt8, bytes: b"abcdef".to_vec() };
        for file in [IMAGES.to_vec(), gzip(IMAGES), [gzip(&IMAGES[..7]), gzip(&IMAGES[7..])].concat()] {
            assert_eq!(parse(&file[..]).unwrap(), expected);
        }
    }

    #[test]
    fn wider_types_are_converted_from_big_endian() {
        let one =
            |kind: u8, element: &[u8]| parse(&[&[0, 0, kind, 1, 0, 0, 0, 1], element].concat()[..]).unwrap().bytes;
        assert_eq!(one(0x09, &[0xfe]), (-2i64).to_le_bytes());
        assert_eq!(one(0x0b, &(-300i16).to_be_bytes()), (-300i64).to_le_bytes());
        assert_eq!(one(0x0c, &70_000i32.to_be_bytes()), 70_000i64.to_le_bytes());
        assert_eq!(one(0x0d, &1.5f32.to_be_bytes()), 1.5f32.to_le_bytes());
        assert_eq!(one(0x0e, &0.1f64.to_be_bytes()), 0.1f32.to_le_bytes());
    }

    #[test]
    fn a_file_cut_anywhere_is_called_truncated() {
        for whole in [IMAGES.to_vec(), gzip(IMAGES)] {
            for len in 0..whole.len() {
                assert!(message(&whole[..len]).contains("truncated"), "at {len}: {}", message(&whole[..len]));
            }
        }
    }

    #[test]
    fn other_damage_is_named() {
        assert!(message(b"<!DOCTYPE html>").contains("not an IDX file: it starts with \"<!DO\""));
        assert!(message(&[IMAGES, b"x"].concat()).contains("goes on after the elements of shape [2, 3]"));
        assert!(message(b"\0\0\x08\x02\xff\xff\xff\xff\xff\xff\xff\xff").contains("past the limit"));
        assert!(message(b"\0\0\x0e\x01\x7f\xff\xff\xff").contains("only 0 are there"));
        assert!(message(&[&gzip(IMAGES)[..], b"x"].concat()).contains("goes on after its gzip stream"));
        let mut corrupt = gzip(IMAGES);
        let checksum = corrupt.len() - 8;
        corrupt[checksum] ^= 1;
        assert!(message(&corrupt).contains("checksum"));
    }
}
