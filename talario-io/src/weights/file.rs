//! An open file of tensors.
#![allow(unsafe_code)]

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use memmap2::MmapRaw;
use talario_autograd::Tensor;
use talario_core::kernel::BlockFormat;
use talario_core::limits::{Deadline, Limits};
use talario_core::{Array, DType, Device, Error, ErrorKind, Result, Shape, error};

use super::Conversion;
use crate::Identity;
use crate::shared_cache::map_privately;

/// About this many stored bytes are converted at a time.
const CONVERTED_BYTES: usize = 1 << 17;

/// A large tensor is read this much at a time, so that a time limit can stop it.
const READ_BYTES: usize = 16 << 20;

/// Where a tensor lies in its file, and the array that it becomes.
pub(crate) struct Entry {
    pub name: String,
    pub start: u64,
    pub shape: Shape,
    pub dtype: DType,
    pub conversion: Option<Conversion>,
}

/// A file whose header has been read. Its format has checked that the tensors lie apart, and within it.
pub struct WeightsFile {
    path: PathBuf,
    identity: Identity,
    pub(crate) file: File,
    pub(crate) entries: Vec<Entry>,
}

impl WeightsFile {
    /// Opens a file, and has `read_header` list its tensors from the file and its length.
    pub(crate) fn open<T>(
        path: &Path,
        read_header: impl FnOnce(&File, u64) -> Result<(Vec<Entry>, T)>,
    ) -> Result<(Self, T)> {
        let open = || {
            std::fs::metadata(path).and_then(|metadata| crate::expect_regular_file(&metadata)).map_err(unreadable)?;
            let file = File::open(path).map_err(unreadable)?;
            let identity = Identity::of(&file.metadata().map_err(unreadable)?);
            let (entries, rest) = read_header(&file, identity.bytes())?;
            Ok((Self { path: path.to_owned(), identity, file, entries }, rest))
        };
        open().map_err(|cause| blame(format!("cannot read {}", path.display()), &cause))
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The version of the file that the header was read from.
    pub fn identity(&self) -> Identity {
        self.identity
    }

    /// Has each matrix of floats whose name has one of these endings load as blocks, if its rows are whole blocks.
    pub fn quantize(&mut self, formats: &[(String, BlockFormat)]) {
        for entry in self.entries.iter_mut().filter(|entry| entry.dtype.is_float() && entry.conversion.is_none()) {
            if let Some(&(_, format)) = formats.iter().find(|(ending, _)| entry.name.ends_with(ending))
                && let [rows, columns] = entry.shape[..]
                && let Ok(row_bytes) = format.row_bytes(columns)
            {
                entry.conversion = Some(Conversion::Blocks(entry.dtype, format));
                (entry.shape, entry.dtype) = (Shape::from_iter([rows, row_bytes]), DType::UInt8);
            }
        }
    }

    /// Copies every tensor onto a device.
    pub fn load(&self, device: &Device) -> Result<Vec<(String, Tensor)>> {
        self.each(|_, entry| self.array(entry, None, device).map(Tensor::new))
    }

    /// The same, but on the CPU a tensor is the file's own pages where it can be.
    ///
    /// # Safety
    /// Nothing may write to the file or truncate it while a tensor lives.
    pub unsafe fn map(&self, device: &Device) -> Result<Vec<(String, Tensor)>> {
        // SAFETY: the same contract.
        let pages = unsafe { self.pages() }?;
        self.each(|_, entry| self.array(entry, Some(&pages), device).map(Tensor::new))
    }

    /// # Safety
    /// As for [`Self::map`].
    pub(super) unsafe fn pages(&self) -> Result<Rc<MmapRaw>> {
        // SAFETY: the same contract.
        unsafe { map_privately(&self.file) }
            .map_err(|cause| error!(File, "cannot map {}: {cause}", self.path.display()))
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| Identity::of(&metadata) == self.identity)
    }

    /// What `make` gives for each tensor and its number. An error names the file and the tensor.
    pub(super) fn each<T>(&self, make: impl Fn(usize, &Entry) -> Result<T>) -> Result<Vec<(String, T)>> {
        Limits::current().try_collect(self.entries.iter().enumerate().map(|(at, entry)| {
            let subject = || format!("cannot read {}: the tensor {:?}", self.path.display(), entry.name);
            Ok((entry.name.clone(), make(at, entry).map_err(|cause| blame(subject(), &cause))?))
        }))
    }

    /// `pages` are a private mapping of the file or of a copy of it. Each entry may be taken from them once.
    pub(super) fn array(&self, entry: &Entry, pages: Option<&Rc<MmapRaw>>, device: &Device) -> Result<Array> {
        let &Entry { start, shape, dtype, conversion, .. } = entry;
        let end = start + (shape.numel() * dtype.size()) as u64;
        if let Some(pages) = pages.filter(|pages| conversion.is_none() && end <= pages.len() as u64) {
            let first = pages.as_mut_ptr().wrapping_add(start as usize);
            // SAFETY: the range is within a private, writable mapping, and the header gives it to this tensor alone.
            if let Some(array) = unsafe { Array::borrowed(first, pages.clone(), shape, dtype, device)? } {
                return Ok(array);
            }
        }
        Array::filled_by(|bytes| self.fill(entry, bytes), shape, dtype, device)
    }

    pub(super) fn fill(&self, entry: &Entry, bytes: &mut [u8]) -> Result<()> {
        let mut position = entry.start;
        let mut read = |piece: &mut [u8]| {
            Deadline::current().check()?;
            self.file.read_exact_at(piece, position).map_err(unreadable).map(|()| position += piece.len() as u64)
        };
        let Some(conversion) = entry.conversion else { return bytes.chunks_mut(READ_BYTES).try_for_each(read) };
        let ([stored_unit, loaded_unit], mut stored) = (conversion.unit(), Vec::new());
        bytes.chunks_mut(CONVERTED_BYTES / stored_unit * loaded_unit).try_for_each(|loaded| {
            stored.resize(loaded.len() / loaded_unit * stored_unit, 0);
            read(&mut stored)?;
            conversion.apply(&stored, loaded)
        })
    }
}

/// Whatever is wrong with the contents is an error of the file.
pub(crate) fn blame(subject: String, cause: &Error) -> Error {
    let kind = Some(cause.kind()).filter(|kind| matches!(kind, ErrorKind::Memory | ErrorKind::Device));
    Error::new(kind.unwrap_or(ErrorKind::File), format!("{subject}: {cause}"))
}

pub(crate) fn unreadable(cause: std::io::Error) -> Error {
    match cause.kind() {
        std::io::ErrorKind::UnexpectedEof => error!(File, "it was truncated while it was being read"),
        _ => error!(File, "{cause}"),
    }
}
