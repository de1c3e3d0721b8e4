//! Loading an ONNX model within `open_basedir`, and through the warm models.
#![allow(unsafe_code)]

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use talario::{Device, Result};
use talario_core::{Error, error};
use talario_io::hub::Repository;
use talario_io::{Identity, Resident};
use talario_onnx::{Access, DataFile, Model, Source, Stamps};

use super::{Held, PROGRAM_FACTOR};
use crate::classes::files::{allowed, path};
use crate::classes::{cells, hub};
use crate::value::{Failure, Fallible, Outcome, Reply};
use crate::zend::Call;
use crate::{settings, warm};

/// A model that outlives a request.
pub struct Kept {
    source: Source,
    /// For each of the source's files that has weights.
    residents: Vec<Option<Resident>>,
    /// Its weights are never written, or given to a script.
    pub model: Model,
}

/// What a script may read.
#[derive(Default)]
struct Sandbox<'a> {
    /// The repository that the model is in, and its folder there with a slash.
    hub: Option<(&'a Repository, &'a str)>,
    /// Why a file was refused. It may be PHP's own unwinding, which no error can carry.
    failure: Option<Failure>,
}

impl Access for Sandbox<'_> {
    fn prepare(&mut self, location: &str) -> Result<()> {
        let Some((repository, folder)) = self.hub else { return Ok(()) };
        hub::download(repository, &format!("{folder}{}", location.trim_start_matches("./"))).map(drop)
    }

    fn allow(&mut self, path: &Path) -> Result<()> {
        self.failure = allowed(path.as_os_str().as_bytes(), "read").err();
        self.failure.as_ref().map_or(Ok(()), |_| Err(error!(File, "it is not allowed")))
    }
}

impl Sandbox<'_> {
    fn open(mut self, path: &Path) -> Fallible<Source> {
        Source::open(path, &mut self).map_err(|cause: Error| self.failure.unwrap_or(cause.into()))
    }
}

pub fn open(call: &Call<'_>) -> Outcome {
    let source = Sandbox::default().open(&path(call, "read")?)?;
    Ok(Reply::handle(Held::new(source.program, talario::device("cpu")?)))
}

pub fn load(call: &Call<'_>) -> Outcome {
    let (path, mmap, device) = (&path(call, "read")?, call.flag(1), settings::device(None)?);
    let key = Identity::at(path).and_then(|identity| warm::Weights::new(path, identity, &device, mmap));
    if let Some(kept) = key.as_ref().and_then(warm::Weights::kept::<Kept>)
        && kept.is_current()?
    {
        return lend(kept);
    }
    let hub = call.bytes(3).map(|folder| Ok::<_, Error>((call.held(2)?, cells::text(folder)?))).transpose()?;
    let source = Sandbox { hub, failure: None }.open(path)?;
    source.program.expect_supported(&path.display().to_string())?;
    let in_place = |file: &DataFile| mmap && file.is_external;
    let is_settled = source.files.iter().all(|file| file.identity.is_settled());
    if let Some(slot) = key.and_then(|key| key.admit(size(&source))).filter(|_| is_settled)
        && let Some(residents) = residents(&source, &device, in_place)?
    {
        let model = lent(&source, &residents, &device)?;
        return lend(slot.fill(Kept { source, residents, model }));
    }
    let model = Model::new(&source, &device, &mut |_, file| match in_place(file) {
        // SAFETY: the manual says that mapped external data must not be rewritten, and how to load a copy.
        true => unsafe { file.weights()?.map(&device) },
        false => file.weights()?.load(&device),
    })?;
    Ok(reply(model, None))
}

/// About what a model takes. Each weight may also be there as float32, folded and packed.
fn size(source: &Source) -> usize {
    let elements: usize = source.program.weights.iter().map(|weight| weight.shape.numel()).sum();
    2 * size_of::<f32>() * elements + PROGRAM_FACTOR * source.program.saved.len()
}

/// `None` if a file changed meanwhile.
fn residents(
    source: &Source,
    device: &Device,
    in_place: impl Fn(&DataFile) -> bool,
) -> Result<Option<Vec<Option<Resident>>>> {
    let load = |file: &DataFile| match file.has_weights() {
        // SAFETY: as in `load`.
        true => unsafe { Resident::load(&file.weights()?, device, in_place(file)) }.map(|resident| resident.map(Some)),
        false => Ok(Some(None)),
    };
    source.files.iter().map(load).collect()
}

fn lent(source: &Source, residents: &[Option<Resident>], device: &Device) -> Result<Model> {
    Model::new(source, device, &mut |at, _| residents[at].as_ref().map_or(Ok(Vec::new()), Resident::lend))
}

fn lend(kept: Rc<Kept>) -> Outcome {
    let model = lent(&kept.source, &kept.residents, &kept.model.device)?;
    let stamps = Stamps::of(&model.weights)?;
    Ok(reply(model, Some((kept, stamps))))
}

fn reply(Model { session, weights, device }: Model, lender: Option<(Rc<Kept>, Stamps)>) -> Reply {
    Reply::List(vec![Reply::handle(Held { session, device, lender }), Reply::Tensors(weights.into_iter().collect())])
}

impl Kept {
    /// Whether its files are unchanged. This request must be allowed to read each.
    fn is_current(&self) -> Fallible<bool> {
        for file in &self.source.files {
            allowed(file.path.as_os_str().as_bytes(), "read")?;
        }
        Ok(self.source.files.iter().all(|file| Identity::at(&file.path) == Some(file.identity)))
    }
}
