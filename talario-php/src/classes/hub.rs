//! Files from the Hugging Face hub, for `Talario\Internal\Pretrained\Hub`.

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressStyle};
use talario_io::hub::{Repository, Settings};

use super::cells::{entries, name, text_of};
use super::files::allowed;
use crate::method::{Method, Type};
use crate::value::{Outcome, Reply};
use crate::zend::{self, Call};

pub fn methods() -> Vec<Method> {
    vec![
        Method::new_static("hubRepository", Type::HANDLE, "One commit of a repository. It makes no request.", open)
            .takes("name", Type::STRING)
            .takes("revision", Type::STRING)
            .takes("defaults", Type::ARRAY)
            .of("array<string, string>"),
        Method::new_static("hubFile", Type::STRING | Type::NULL, "Where a file is, once it is downloaded.", file)
            .takes("repository", Type::HANDLE)
            .takes("file", Type::STRING),
    ]
}

/// The third argument has values for the variables that the environment lacks.
fn open(call: &Call<'_>) -> Outcome {
    let defaults = entries(call.input(2), text_of)?;
    let mut settings = Settings::from_variables(|variable| {
        let default = || defaults.iter().find(|(name, _)| name == variable).map(|(_, value)| value.to_string());
        zend::variable(variable)
            .and_then(|value| value.into_string().ok())
            .filter(|value| !value.is_empty())
            .or_else(default)
    })?;
    settings.cache = allowed(settings.cache.as_os_str().as_bytes(), "use the cache of models in")?;
    Ok(Reply::handle(Repository::new(name(call, 0)?, name(call, 1)?, settings)?))
}

fn file(call: &Call<'_>) -> Outcome {
    let path = download(call.held(0)?, name(call, 1)?)?;
    Ok(path.map_or(Reply::Null, |path| Reply::Bytes(path.as_os_str().as_bytes().into())))
}

/// Where a file is in the cache, or `None` if the repository lacks it. A terminal shows the progress.
pub fn download(repository: &Repository, file: &str) -> talario::Result<Option<PathBuf>> {
    let mut bar = None;
    let mut show = |done, total| {
        let style = || {
            ProgressStyle::with_template("{prefix} [{bar:24}] {bytes}/{total_bytes} {eta}").expect("a valid template")
        };
        let new = || ProgressBar::new(total).with_style(style().progress_chars("=> ")).with_prefix(file.to_owned());
        bar.get_or_insert_with(new).set_position(done);
    };
    repository.file(file, &mut show)
}
