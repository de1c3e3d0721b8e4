//! The start of a file: its version, its metadata, and then the name, shape, type and offset of each tensor.

use std::collections::HashSet;
use std::io::Read;

use talario_core::kernel::BlockFormat;
use talario_core::limits::Limits;
use talario_core::{DType, Layout, Result, Scalar, Shape, bail, ensure, error};

use super::Value;
use super::reader::Reader;
use crate::weights::{Entry, blame, unreadable};

/// The limit on keys, and on tensors. Models have tens of the one and hundreds of the other.
const MAX_ENTRIES: u64 = 1 << 16;

const MAX_DIMENSIONS: u32 = 4;
const DEFAULT_ALIGNMENT: u64 = 32;

/// ggml's types, by their numbers. It has withdrawn those without a name.
#[rustfmt::skip]
const TYPES: [&str; 42] = [
    "F32", "F16", "Q4_0", "Q4_1", "", "", "Q5_0", "Q5_1", "Q8_0", "Q8_1", "Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_K",
    "IQ2_XXS", "IQ2_XS", "IQ3_XXS", "IQ1_S", "IQ4_NL", "IQ3_S", "IQ2_S", "IQ4_XS", "I8", "I16", "I32", "I64", "F64",
    "IQ1_M", "BF16", "", "", "", "TQ1_0", "TQ2_0", "", "", "", "MXFP4", "NVFP4", "Q1_0",
];

const FLOATS: [(&str, DType); 3] = [("F32", DType::Float32), ("F16", DType::Float16), ("BF16", DType::BFloat16)];

pub(super) struct Header {
    pub metadata: Vec<(String, Value)>,
    /// Of each tensor that is quantised.
    pub formats: Vec<Option<BlockFormat>>,
}

impl Header {
    /// Reads and checks the header of a file of `file_len` bytes.
    pub fn read(mut file: impl Read, file_len: u64) -> Result<(Vec<Entry>, Self)> {
        // These are enough to recognise what was saved in its place, such as a Git LFS pointer or a web page.
        let mut start = Vec::new();
        file.by_ref().take(32).read_to_end(&mut start).map_err(unreadable)?;
        ensure!(start.starts_with(b"GGUF"), File, "it is not a GGUF file: it starts with \"{}\"", start.escape_ascii());
        let file = &mut start.chain(file);
        let reader = &mut Reader::new(file, file_len);
        let (limits, _magic, version) = (reader.limits, reader.bytes::<4>()?, reader.u32()?);
        ensure!(!matches!(version.swap_bytes(), 2 | 3), File, "it is big-endian, which is not supported");
        ensure!(matches!(version, 2 | 3), File, "its version of GGUF, {version}, is not supported; it may be 2 or 3");
        let (tensors, keys) = (reader.count("tensors", 1, MAX_ENTRIES)?, reader.count("keys", 1, MAX_ENTRIES)?);

        let (mut entries, mut header) = (Vec::new(), Self { metadata: Vec::new(), formats: Vec::new() });
        for _ in 0..keys {
            let key = reader.string()?;
            let value = Value::read(reader).map_err(|cause| blame(format!("the key {key:?}"), &cause))?;
            limits.push(&mut header.metadata, (key, value))?;
        }
        for _ in 0..tensors {
            let name = reader.string()?;
            let (entry, format) =
                tensor(reader, &name).map_err(|cause| blame(format!("the tensor {name:?}"), &cause))?;
            limits.push(&mut entries, entry)?;
            limits.push(&mut header.formats, format)?;
        }
        expect_distinct(header.metadata.iter().map(|(key, _)| key), "key")?;
        expect_distinct(entries.iter().map(|entry| &entry.name), "tensor")?;

        let alignment = header.alignment()?;
        let data_start = reader.position.next_multiple_of(alignment);
        check_places(&entries, alignment, file_len.saturating_sub(data_start))?;
        entries.iter_mut().for_each(|entry| entry.start += data_start);
        Ok((entries, header))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.metadata.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    fn alignment(&self) -> Result<u64> {
        match self.get("general.alignment") {
            None => Ok(DEFAULT_ALIGNMENT),
            Some(&Value::Scalar(Scalar::Int(bytes @ 1..))) if bytes.count_ones() == 1 => Ok(bytes as u64),
            Some(other) => bail!(File, "its general.alignment must be a power of two, not {other}"),
        }
    }
}

/// A tensor's entry, whose start counts from the start of the data.
fn tensor(reader: &mut Reader<'_>, name: &str) -> Result<(Entry, Option<BlockFormat>)> {
    let rank = reader.u32()?;
    ensure!((1..=MAX_DIMENSIONS).contains(&rank), File, "it has {rank} dimensions, and may have 1 to {MAX_DIMENSIONS}");
    // ggml lists the innermost dimension first.
    let mut sizes = (0..rank).map(|_| reader.u64().map(|size| size as usize)).collect::<Result<Vec<_>>>()?;
    let ((dtype, format), start) = (element_type(reader.u32()?)?, reader.u64()?);
    let shape = |sizes: &[usize]| Layout::contiguous(sizes.iter().rev().copied().collect::<Shape>());
    shape(&sizes)?;
    sizes[0] = format.map_or(Ok(sizes[0]), |format| format.row_bytes(sizes[0]))?;
    Ok((Entry { name: name.to_owned(), start, shape: shape(&sizes)?.shape, dtype, conversion: None }, format))
}

fn element_type(number: u32) -> Result<(DType, Option<BlockFormat>)> {
    let name = TYPES.get(number as usize).copied().filter(|name| !name.is_empty());
    let floats = FLOATS.into_iter().map(|(name, dtype)| (name, (dtype, None)));
    let supported = floats.chain(BlockFormat::ALL.iter().map(|&format| (format.name(), (DType::UInt8, Some(format)))));
    supported.clone().find(|&(own, _)| Some(own) == name).map(|(_, element)| element).ok_or_else(|| {
        let (name, names) = (name.map_or(format!("number {number}"), str::to_owned), supported.map(|(name, _)| name));
        error!(File, "its type, {name}, is not supported; it may be {}", names.collect::<Vec<_>>().join(", "))
    })
}

fn expect_distinct<'a>(mut names: impl Iterator<Item = &'a String>, kind: &str) -> Result<()> {
    let mut seen = HashSet::new();
    match names.find(|&name| !seen.insert(name)) {
        Some(name) => bail!(File, "its header is corrupt: it has the {kind} {name:?} twice"),
        None => Ok(()),
    }
}

/// Checks that the tensors are aligned, lie apart, and end within the data.
fn check_places(entries: &[Entry], alignment: u64, data_len: u64) -> Result<()> {
    let mut sorted = Limits::current().collect(entries)?;
    sorted.sort_by_key(|entry| entry.start);
    let end = sorted.into_iter().try_fold(0, |end, Entry { name, start, shape, dtype, .. }| {
        ensure!(start % alignment == 0, File, "its header is corrupt: the tensor {name:?} is not aligned");
        ensure!(*start >= end, File, "its header is corrupt: the tensor {name:?} overlaps another");
        Ok(start.saturating_add((shape.numel() * dtype.size()) as u64))
    })?;
    ensure!(
        end <= data_len,
        File,
        "it is truncated: the tensors should take {end} bytes, but only {data_len} are there"
    );
    Ok(())
}
