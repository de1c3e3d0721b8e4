//! The start of a file: the header's length in eight bytes, then a JSON object that describes each tensor.
//!
//! The `safetensors` crate keeps that object in hash maps, whose order differs from run to run. So it is held
//! here as a list of the crate's entries.

use std::fmt;
use std::io::Read;

use safetensors::tensor::TensorInfo;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::value::RawValue;
use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};

use crate::weights::unreadable;

const METADATA_KEY: &str = "__metadata__";
const LENGTH_BYTES: usize = size_of::<u64>();

/// The format's own limit.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// Files that get mistaken for safetensors, by how they start.
const LOOKALIKES: &[(&[u8], &str)] = &[
    (b"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"),
    (b"PK\x03\x04", "a zip archive, as torch.save writes; save it again with safetensors.torch.save_file"),
    (b"\x80", "a Python pickle; save it again with safetensors.torch.save_file"),
    (b"\x1f\x8b", "gzipped; unpack it first"),
    (b"GGUF", "a GGUF file"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x89HDF", "an HDF5 file"),
    (b"<", "HTML or XML, such as the page of a failed download"),
    (b"{", "JSON, such as the index of a sharded model; load each shard that it lists"),
];

pub(super) struct Header {
    pub metadata: Entries<String>,
    pub tensors: Entries<TensorInfo>,
}

impl Header {
    /// Reads and checks the header of a file of `file_len` bytes. Also gives where the tensors' offsets count from.
    pub fn read(mut file: impl Read, file_len: u64) -> Result<(Self, u64)> {
        let mut start = Vec::new();
        file.by_ref().take(32).read_to_end(&mut start).map_err(unreadable)?;
        let Some((&length, rest)) = start.split_first_chunk::<LENGTH_BYTES>() else {
            bail!(File, "it is truncated: it has {} bytes, and the header's length alone takes 8", start.len());
        };
        let length = u64::from_le_bytes(length);
        if length > MAX_HEADER_BYTES {
            return Err(identify(&start, length));
        }
        let (data_start, left) = (length + LENGTH_BYTES as u64, file_len.saturating_sub(LENGTH_BYTES as u64));
        ensure!(
            length <= left,
            File,
            "it is truncated: the header should take {length} bytes, but only {left} are there"
        );

        let mut json = Limits::current().with_capacity(length as usize)?;
        rest.chain(file).take(length).read_to_end(&mut json).map_err(unreadable)?;
        let header = Self::parse(&json)?;
        let (needed, left) = (header.data_len()? as u64, left - length);
        ensure!(
            needed <= left,
            File,
            "it is truncated: the tensors should take {needed} bytes, but only {left} are there"
        );
        ensure!(needed == left, File, "it goes on for {} bytes after its last tensor", left - needed);
        Ok((header, data_start))
    }

    fn parse(json: &[u8]) -> Result<Self> {
        let limits = Limits::current();
        let (mut metadata, mut tensors) = (Entries(Vec::new()), Vec::new());
        for (name, value) in Entries::<&RawValue>::parse(json, "")?.0 {
            let (value, place) = (value.get(), format!(", in {name:?}"));
            if name != METADATA_KEY {
                // A shape takes up to eight bytes for each two of JSON, in a vector that doubles.
                limits.check(8 * value.len())?;
                let info = serde_json::from_str(value).map_err(|cause| corrupt(&place, cause))?;
                check_size(&name, &info)?;
                limits.push(&mut tensors, (name, info))?;
            } else if value != "null" {
                limits.check(value.len())?;
                metadata = Entries::parse(value.as_bytes(), &place)?;
            }
        }
        Ok(Self { metadata, tensors: Entries(tensors) })
    }

    /// The bytes that the tensors take, after checking that they lie end to end.
    fn data_len(&self) -> Result<usize> {
        let limits = Limits::current();
        let mut ranges = limits.collect(self.tensors.0.iter().map(|(name, info)| (info.data_offsets, name)))?;
        limits.sort_by(&mut ranges, |a, b| a.0.cmp(&b.0))?;
        ranges.into_iter().try_fold(0, |len, ((start, end), name)| {
            ensure!(start == len, File, "its header is corrupt: the tensors overlap or leave a gap, before {name:?}");
            Ok(end)
        })
    }

    /// The length and the JSON, padded so that the data after it is aligned.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        ensure!(
            self.tensors.0.iter().all(|(name, _)| name != METADATA_KEY),
            Argument,
            "a tensor cannot be named {METADATA_KEY:?}, which the format reserves"
        );
        if let Some(key) = self.tensors.repeated_key()?.or(self.metadata.repeated_key()?) {
            bail!(Argument, "the name {key:?} is given twice");
        }
        let mut json = serde_json::to_vec(self).map_err(|cause| error!(Internal, "{cause}"))?;
        json.resize(json.len().next_multiple_of(LENGTH_BYTES), b' ');
        let length = json.len() as u64;
        ensure!(
            length <= MAX_HEADER_BYTES,
            Argument,
            "the names and metadata take {length} bytes, which is past the format's limit of {MAX_HEADER_BYTES}"
        );
        Ok([&length.to_le_bytes()[..], &json].concat())
    }
}

fn corrupt(place: &str, cause: impl fmt::Display) -> Error {
    error!(File, "its header is corrupt{place}: {cause}")
}

/// The error for a file whose first bytes are too large to be a header's length. It names the real format if it can.
fn identify(start: &[u8], length: u64) -> Error {
    if start[LENGTH_BYTES..].starts_with(b"{\"") {
        return error!(
            File,
            "its header claims {length} bytes, which is past the format's limit of {MAX_HEADER_BYTES}"
        );
    }
    match LOOKALIKES.iter().find(|(magic, _)| start.starts_with(magic)) {
        Some((_, kind)) => error!(File, "it is not a safetensors file: it is {kind}"),
        None => error!(File, "it is not a safetensors file: it starts with \"{}\"", start.escape_ascii()),
    }
}

fn check_size(name: &str, TensorInfo { dtype, shape, data_offsets: (start, end) }: &TensorInfo) -> Result<()> {
    let bits = shape.iter().try_fold(dtype.bitsize(), |bits, &size| bits.checked_mul(size));
    ensure!(
        bits.is_some() && bits == end.checked_sub(*start).and_then(|bytes| bytes.checked_mul(8)),
        File,
        "its header is corrupt, in {name:?}: bytes {start} to {end} are not the size of {dtype} {shape:?}"
    );
    Ok(())
}

impl Serialize for Header {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        if !self.metadata.0.is_empty() {
            map.serialize_entry(METADATA_KEY, &self.metadata)?;
        }
        self.tensors.0.iter().try_for_each(|(name, info)| map.serialize_entry(name, info))?;
        map.end()
    }
}

/// A JSON object, in order.
pub(super) struct Entries<T>(pub Vec<(String, T)>);

impl<T> Entries<T> {
    /// `place` says in an error which part of the header this is.
    fn parse<'de>(json: &'de [u8], place: &str) -> Result<Self>
    where
        T: Deserialize<'de>,
    {
        let (mut reader, mut entries) = (serde_json::Deserializer::from_slice(json), Ok(Vec::new()));
        let parsed = reader.deserialize_map(Collector(&mut entries)).and_then(|()| reader.end());
        let entries = Self(entries?);
        parsed.map_err(|cause| corrupt(place, cause))?;
        match entries.repeated_key()? {
            Some(key) => Err(corrupt(place, format_args!("the name {key:?} appears twice"))),
            None => Ok(entries),
        }
    }

    fn repeated_key(&self) -> Result<Option<&str>> {
        let limits = Limits::current();
        let mut keys = limits.collect(self.0.iter().map(|(key, _)| key.as_str()))?;
        limits.sort_by(&mut keys, Ord::cmp)?;
        Ok(keys.windows(2).find(|pair| pair[0] == pair[1]).map(|pair| pair[0]))
    }
}

impl<T: Serialize> Serialize for Entries<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// Collects an object's entries. If a limit stops it, that error takes their place, since serde would lose its kind.
struct Collector<'a, T>(&'a mut Result<Vec<(String, T)>>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Collector<'_, T> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<(), A::Error> {
        let limits = Limits::current();
        while let Ok(entries) = self.0
            && let Some(entry) = map.next_entry()?
        {
            if let Err(error) = limits.push(entries, entry) {
                *self.0 = Err(error);
            }
        }
        Ok(())
    }
}
