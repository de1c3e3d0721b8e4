//! `Talario\SafeTensorsIO`, and the other readers of files.

use std::borrow::Borrow;
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use talario::{Device, Result, Tensor, safetensors};
use talario_core::error;
use talario_core::limits::Limits;
use talario_io::{Identity, WeightsFile};

use super::cells;
use crate::method::{Method, Type};
use crate::value::{Fallible, Input, Outcome, Reply, reply};
use crate::zend::{self, Call};
use crate::{settings, warm};

pub fn safetensors_methods() -> Vec<Method> {
    vec![
        Method::new_static("save", Type::VOID, "Writes tensors and strings. The file is replaced atomically.", save)
            .takes("path", Type::STRING)
            .takes("tensors", Type::ARRAY)
            .of("array<array-key, \\Talario\\Tensor>")
            .takes_entries("metadata")
            .of("array<array-key, string>"),
        Method::new_static(
            "load",
            Type::ARRAY,
            "Reads every tensor. Use mmap only for files that are never rewritten in place.",
            load,
        )
        .takes("path", Type::STRING)
        .may_take("device", Type::STRING)
        .takes_flag("mmap", false)
        .returning("array<string, \\Talario\\Tensor>"),
        Method::new_static("metadata", Type::ARRAY, "The strings that were saved with the tensors.", |call| {
            keyed(safetensors::metadata(path(call, "read")?)?)
        })
        .takes("path", Type::STRING)
        .returning("array<string, string>"),
    ]
}

/// The readers in `Native`.
pub fn internal_methods() -> Vec<Method> {
    vec![
        Method::new_static("readIdx", Type::TENSOR, "Reads an IDX file onto the default device.", read_idx)
            .takes("path", Type::STRING),
        Method::new_static("loadWeights", Type::ARRAY, "A model's tensors, which the worker keeps.", load_weights)
            .takes("path", Type::STRING)
            .takes("mmap", Type::BOOL)
            .may_take("check", Type::CALLABLE)
            .of("(callable(): void)")
            .takes_entries("formats")
            .of("array<string, string>")
            .returning("array<string, \\Talario\\Tensor>"),
    ]
}

fn read_idx(call: &Call<'_>) -> Outcome {
    reply(talario::read_idx(path(call, "read")?, &settings::device(None)?))
}

/// The first argument, if the script may use that path.
pub fn path(call: &Call<'_>, verb: &str) -> Fallible<PathBuf> {
    allowed(call.bytes(0).unwrap_or_default(), verb)
}

pub fn allowed(bytes: &[u8], verb: &str) -> Fallible<PathBuf> {
    let refuse = |cause| error!(File, "cannot {verb} {}: {cause}", String::from_utf8_lossy(bytes));
    if !zend::may_open(&CString::new(bytes).map_err(|_| refuse("the path has a NUL byte"))?)? {
        return Err(refuse("it is outside open_basedir, or its path is too long").into());
    }
    zend::resolve(Path::new(OsStr::from_bytes(bytes)))
}

fn load(call: &Call<'_>) -> Outcome {
    let (path, device) = (&path(call, "read")?, settings::device(call.bytes(1))?);
    keyed(read(&safetensors::open(path)?, &device, call.flag(2))?)
}

#[expect(unsafe_code)]
fn read(file: &WeightsFile, device: &Device, mmap: bool) -> Result<Vec<(String, Tensor)>> {
    match mmap {
        // SAFETY: a script that asks for a mapping vouches that the file is not rewritten, as the manual says.
        true => unsafe { file.map(device) },
        false => file.load(device),
    }
}

/// Like `load`, through the warm models. The third argument is called before a file is read, to check it. The fourth
/// has the format to quantise a matrix to, by the ending of its name.
fn load_weights(call: &Call<'_>) -> Outcome {
    let (path, device, mmap) = (&path(call, "read")?, settings::device(None)?, call.flag(1));
    let formats = cells::entries(call.input(3), |format| cells::text_of(format)?.parse())?;
    let formats: Vec<_> = formats.into_iter().map(|(ending, format)| (ending.into_owned(), format)).collect();
    let kept = Identity::at(path).and_then(|identity| warm::Weights::new(path, identity, &device, mmap));
    warm_weights(kept.map(|kept| kept.quantized(formats.clone())), &device, mmap, || {
        if !matches!(call.input(2), Input::Null) {
            call.invoke(2)?;
        }
        let mut file = safetensors::open(path)?;
        file.quantize(&formats);
        Ok(file)
    })
}

/// The tensors that the worker keeps under a key, or else those of the file that `open` gives.
#[expect(unsafe_code)]
pub fn warm_weights<F: Borrow<WeightsFile>>(
    key: Option<warm::Weights>,
    device: &Device,
    mmap: bool,
    open: impl FnOnce() -> Fallible<F>,
) -> Outcome {
    if let Some(tensors) = key.as_ref().map_or(Ok(None), warm::Weights::lend)? {
        return keyed(tensors);
    }
    let file = open()?;
    // SAFETY: as in `read`.
    let kept = key.map_or(Ok(None), |key| unsafe { key.keep(file.borrow()) })?;
    keyed(kept.map_or_else(|| read(file.borrow(), device, mmap), Ok)?)
}

fn save(call: &Call<'_>) -> Outcome {
    let path = path(call, "write")?;
    let tensors = entries(call.input(1), |name, value| match value {
        Input::Tensor(tensor) => Ok(tensor.clone()),
        _ => Err(error!(Argument, "save: tensors[{name:?}] must be a tensor, not {}", value.kind_name())),
    })?;
    let metadata = entries(call.input(2), |key, value| match value {
        Input::Bytes(bytes) => str::from_utf8(bytes)
            .map_err(|_| error!(Argument, "save: metadata[{key:?}] is not UTF-8; encode it, as with base64_encode()")),
        _ => Err(error!(Argument, "save: metadata[{key:?}] must be a string, not {}", value.kind_name())),
    })?;
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), *value)).collect();
    reply(safetensors::save(path, &tensors, &metadata))
}

/// An array's values by name. An integer key stands for the string that PHP made it from.
fn entries<'a, T>(array: Input<'a>, convert: impl Fn(&str, Input<'a>) -> Result<T>) -> Result<Vec<(String, T)>> {
    let Input::Array(array) = array else { return Ok(Vec::new()) };
    let entry = |(key, value): (std::result::Result<&[u8], i64>, _)| {
        let name = match key {
            Ok(bytes) => String::from_utf8(bytes.to_vec())
                .map_err(|_| error!(Argument, "save: the name \"{}\" is not UTF-8", bytes.escape_ascii()))?,
            Err(number) => number.to_string(),
        };
        convert(&name, value).map(|value| (name, value))
    };
    Limits::current().try_collect(array.keyed().map(entry))
}

pub fn keyed(entries: Vec<(String, impl Into<Reply>)>) -> Outcome {
    Ok(Reply::Entries(Limits::current().collect(entries.into_iter().map(|(key, value)| (key, value.into())))?))
}
