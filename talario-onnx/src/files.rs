//! A model's files: its own, and the external ones that hold weights.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use talario_core::limits::Limits;
use talario_core::{Error, Result, bail, ensure, error};
use talario_io::{Identity, Region, WeightsFile};

use crate::literal::stored_len;
use crate::proto::{self, Data};
use crate::{Literal, within};

/// Is given the location of an external file before that is sought, and then its path before that is opened.
pub trait Access {
    /// Makes the file exist, if it has to be fetched.
    fn prepare(&mut self, _location: &str) -> Result<()> {
        Ok(())
    }

    /// Fails if the file may not be read.
    fn allow(&mut self, _path: &Path) -> Result<()> {
        Ok(())
    }
}

impl Access for () {}

/// One version of a file, and the weights that lie in it. It is not kept open, as there may be one for each weight.
pub struct DataFile {
    /// Where it is.
    pub path: PathBuf,
    /// The version that was checked.
    pub identity: Identity,
    /// Whether it is another file than the model's own.
    pub is_external: bool,
    pub(crate) regions: Vec<Region>,
}

impl DataFile {
    fn at(path: PathBuf, is_external: bool) -> Result<Self> {
        let metadata = std::fs::metadata(&path).map_err(unreadable)?;
        ensure!(metadata.is_file(), File, "it is not a regular file");
        Ok(Self { path, identity: Identity::of(&metadata), is_external, regions: Vec::new() })
    }

    fn open(&self) -> Result<File> {
        let file = File::open(&self.path).map_err(unreadable)?;
        let identity = Identity::of(&file.metadata().map_err(unreadable)?);
        ensure!(identity == self.identity, File, "it was changed while it was being read");
        Ok(file)
    }

    /// Whether any weight is loaded straight from it.
    pub fn has_weights(&self) -> bool {
        !self.regions.is_empty()
    }

    /// Opens it to load its weights.
    pub fn weights(&self) -> Result<WeightsFile> {
        WeightsFile::of_regions(&self.path, self.identity, &self.regions)
    }
}

/// The files that a model has named so far. The first is its own.
pub(crate) struct Files<'a> {
    pub all: Vec<DataFile>,
    by_location: FxHashMap<String, usize>,
    access: &'a mut dyn Access,
}

impl<'a> Files<'a> {
    pub fn new(path: &Path, access: &'a mut dyn Access) -> Result<Self> {
        let own = DataFile::at(std::path::absolute(path).map_err(unreadable)?, false)?;
        Ok(Self { all: vec![own], by_location: FxHashMap::default(), access })
    }

    pub fn decode_model(&self) -> Result<proto::Model> {
        let mut file = self.all[0].open()?;
        let mut start = Vec::new();
        file.by_ref().take(LFS_POINTER.len() as u64).read_to_end(&mut start).map_err(unreadable)?;
        ensure!(start != LFS_POINTER, File, "it is a Git LFS pointer, not the model; fetch that with git lfs pull");
        ensure!(!start.starts_with(&[0x1f, 0x8b]), File, "it is gzipped; decompress it first");
        ensure!(!start.starts_with(b"PK\x03\x04"), File, "it is a zip archive, such as PyTorch saves, and not ONNX");
        file.seek(SeekFrom::Start(0)).map_err(unreadable)?;
        proto::decode_model(&mut file, self.all[0].identity.bytes())
    }

    /// The file that has `len` bytes from `start`.
    pub fn holding(&mut self, location: Option<&str>, start: u64, len: usize) -> Result<&mut DataFile> {
        let Some(location) = location else { return Ok(&mut self.all[0]) };
        if !self.by_location.contains_key(location) {
            let file =
                self.external(location).map_err(|cause| within(format_args!("its file {location:?}"), &cause))?;
            self.by_location.insert(location.into(), self.all.len());
            self.all.push(file);
        }
        let file = &mut self.all[self.by_location[location]];
        let (end, bytes) = (start.saturating_add(len as u64), file.identity.bytes());
        ensure!(end <= bytes, File, "it ends at byte {end} of {location:?}, which is truncated to {bytes}");
        Ok(file)
    }

    fn external(&mut self, location: &str) -> Result<DataFile> {
        let is_plain =
            Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        ensure!(is_plain, File, "it is outside the model's folder");
        self.access.prepare(location)?;
        let (model, real) = (&self.all[0].path, |path: &Path| path.canonicalize().map_err(unreadable));
        let path = model.with_file_name(location);
        self.access.allow(&path)?;
        // In the hub's cache every file is a link, and they all lead into one other folder.
        let (target, folders) = (real(&path)?, [real(&model.with_file_name(""))?, real(model)?.with_file_name("")]);
        ensure!(
            folders.iter().any(|folder| target.starts_with(folder)),
            File,
            "it links to outside the model's folder"
        );
        DataFile::at(path, true)
    }

    /// A tensor's elements, read if they are still in a file.
    pub fn literal(&mut self, tensor: &proto::Tensor) -> Result<Rc<Literal>> {
        match &tensor.data {
            Data::Literal(literal) => Ok(literal.clone()),
            Data::Span { location, start } => {
                let len = stored_len(tensor.ty, tensor.shape)?;
                let file = self.holding(location.as_deref(), *start, len)?.open()?;
                let mut bytes = Limits::current().filled(0, len)?;
                file.read_exact_at(&mut bytes, *start).map_err(unreadable)?;
                Literal::from_bytes(bytes, tensor.shape, tensor.ty).map(Rc::new)
            }
            Data::Weight(_) | Data::Unreadable => bail!(DType, "the type {}", tensor.ty),
        }
    }
}

const LFS_POINTER: &[u8] = b"version https://git-lfs";

impl Literal {
    /// Reads a file that is one `TensorProto`, as ONNX's test data is.
    pub fn read(path: &Path) -> Result<Self> {
        let mut access = ();
        let mut files = Files::new(path, &mut access)?;
        let tensor = proto::decode_tensor(&mut files.all[0].open()?, files.all[0].identity.bytes())?;
        files.literal(&tensor).map(|literal| Self::clone(&literal))
    }
}

fn unreadable(cause: std::io::Error) -> Error {
    error!(File, "{cause}")
}
