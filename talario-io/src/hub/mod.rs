//! Files of Hugging Face repositories, in the cache that Python's clients use too.

mod settings;
mod transfer;

use std::fs;
use std::path::{Path, PathBuf};

use hf_hub::{Cache, Repo, RepoType};
use talario_core::{Error, Result, bail, ensure, error};

pub use settings::Settings;
use transfer::Server;

/// Is told how many of a file's bytes have come, and how many it has.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64);

/// One revision of a model's repository.
#[derive(Debug)]
pub struct Repository {
    settings: Settings,
    name: String,
    revision: String,
    repo: Repo,
}

/// Names from scripts, files and servers become paths and URLs, so they may have nothing that either treats specially.
fn is_plain(path: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    path.split('/').all(|part| (1..200).contains(&part.len()) && !part.starts_with('.') && part.chars().all(is_plain))
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|digit| digit.is_ascii_hexdigit())
}

impl Repository {
    /// The revision is a branch, a tag or a commit. This does not use the network.
    pub fn new(name: &str, revision: &str, settings: Settings) -> Result<Self> {
        let is_name = is_plain(name) && name.split('/').count() <= 2 && !name.contains("--");
        ensure!(is_name, File, "'{}' is neither a folder nor a repository such as 'owner/model'", name.escape_debug());
        ensure!(is_plain(revision), Argument, "'{}' is not a branch, a tag or a commit", revision.escape_debug());
        let repo = Repo::with_revision(name.into(), RepoType::Model, revision.into());
        Ok(Self { settings, name: name.into(), revision: revision.into(), repo })
    }

    /// Where a file is, or `None` if the repository lacks it. The network is asked only about what the cache does not
    /// know, so a branch stays at the commit that it had when it was first used.
    pub fn file(&self, file: &str, progress: Progress<'_>) -> Result<Option<PathBuf>> {
        let failed = |cause: Error| error!(File, "cannot get {file} of {}: {cause}", self.name);
        ensure!(is_plain(file), File, "'{}' cannot be a file of {}", file.escape_debug(), self.name);
        let commit = self.commit();
        if let Some(commit) = &commit {
            let path = self.snapshot(commit, file);
            if path.is_file() {
                return Ok(Some(path));
            }
            if self.settings.offline || self.absence(commit, file).exists() {
                return Ok(None);
            }
        }
        ensure!(!self.settings.offline, File, "{} is not in the cache, and HF_HUB_OFFLINE is set", self.name);
        self.download(commit.as_deref(), file, progress).map_err(failed)
    }

    fn download(&self, known: Option<&str>, file: &str, progress: Progress<'_>) -> Result<Option<PathBuf>> {
        let revision = known.unwrap_or(&self.revision).replace('/', "%2F");
        let server = Server::new(&self.settings, &format!("{}/resolve/{revision}/{file}", self.name));
        let Some(remote) = server.describe()? else {
            let Some(commit) = known.filter(|commit| self.snapshot(commit, "").exists()) else {
                bail!(File, "there is no such repository, revision or file");
            };
            // A cache that cannot be written still serves.
            _ = create_parent(&self.absence(commit, file)).map(fs::File::create);
            return Ok(None);
        };
        let is_sound = is_commit(&remote.commit) && is_plain(&remote.etag) && !remote.etag.contains('/');
        ensure!(is_sound && known.is_none_or(|known| known == remote.commit), File, "the server named a wrong version");

        let (blob, path) = (self.folder().join("blobs").join(&remote.etag), self.snapshot(&remote.commit, file));
        let lock =
            self.settings.cache.join(".locks").join(self.repo.folder_name()).join(format!("{}.lock", remote.etag));
        let unwritable =
            |cause| error!(File, "{}: {cause}; HF_HOME names another cache", self.settings.cache.display());
        let lock = create_parent(&lock).and_then(fs::File::create).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        if !blob.exists() {
            server.download(&remote, create_parent(&blob).map_err(unwritable)?, progress)?;
        }
        let up = "../".repeat(1 + file.split('/').count());
        link(&Path::new(&up).join("blobs").join(&remote.etag), &path).map_err(unwritable)?;
        if known.is_none() {
            self.cache().create_ref(&remote.commit).map_err(unwritable)?;
        }
        Ok(Some(path))
    }

    fn commit(&self) -> Option<String> {
        let named = || fs::read_to_string(self.folder().join("refs").join(&self.revision)).ok();
        let commit = if is_commit(&self.revision) { self.revision.clone() } else { named()?.trim().into() };
        is_commit(&commit).then_some(commit)
    }

    fn cache(&self) -> hf_hub::CacheRepo {
        Cache::new(self.settings.cache.clone()).repo(self.repo.clone())
    }

    fn folder(&self) -> PathBuf {
        self.settings.cache.join(self.repo.folder_name())
    }

    fn snapshot(&self, commit: &str, file: &str) -> PathBuf {
        self.cache().pointer_path(commit).join(file)
    }

    fn absence(&self, commit: &str, file: &str) -> PathBuf {
        self.folder().join(".no_exist").join(commit).join(file)
    }
}

fn create_parent(path: &Path) -> std::io::Result<&Path> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}

/// A link that is there already is left if it leads to a file, and is otherwise replaced.
fn link(target: &Path, path: &Path) -> std::io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    _ = fs::remove_file(create_parent(path)?);
    std::os::unix::fs::symlink(target, path)
}
