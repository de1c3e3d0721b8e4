//! Files of Hugging Face repositories, in the cache that Python's clients use too.

mod client;
mod download;
mod proxy;
mod settings;

use std::cell::OnceCell;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use hf_hub::Repo;
use talario_core::{Error, ErrorKind, Result, bail, ensure, error};

use crate::Replacement;
use client::{Answer, Client, Listing, Metadata};
pub use settings::Settings;

/// Called with the bytes of a file that have arrived, and its size.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64);

/// A name that no repository has, to learn how a server answers for an absent file.
const NO_SUCH_FILE: &str = "talario-no-such-file";

/// One commit of a model's repository. All its files come from that commit, even if the branch moves meanwhile.
pub struct Repository {
    settings: Settings,
    name: String,
    revision: String,
    /// Its folder's name in the cache.
    folder_name: String,
    /// From the revision, the cache, or the server's first answer.
    commit: OnceCell<String>,
    listing: OnceCell<Option<Listing>>,
}

impl Repository {
    /// The revision is a branch, a tag or a commit. This does not use the network.
    pub fn new(name: &str, revision: &str, settings: Settings) -> Result<Self> {
        let is_name = is_plain(name) && name.split('/').count() <= 2 && !name.contains("--");
        ensure!(is_name, File, "'{}' is neither a folder nor a repository such as 'owner/model'", name.escape_debug());
        ensure!(is_plain(revision), Argument, "'{}' is not a branch, a tag or a commit", revision.escape_debug());
        let folder_name = Repo::model(name.into()).folder_name();
        let cached = || fs::read_to_string(settings.cache.join(&folder_name).join("refs").join(revision));
        let commit = if is_commit(revision) { revision.into() } else { cached().unwrap_or_default().trim().to_owned() };
        let commit = if is_commit(&commit) { commit.into() } else { OnceCell::new() };
        let (name, revision) = (name.into(), revision.into());
        Ok(Self { settings, name, revision, folder_name, commit, listing: OnceCell::new() })
    }

    /// Where a file is, or `None` if the repository lacks it. The network is asked only about what the cache does not
    /// know, so a branch stays at the commit that it had when it was first used.
    pub fn file(&self, file: &str, progress: Progress<'_>) -> Result<Option<PathBuf>> {
        let name = &self.name;
        ensure!(is_plain(file), File, "'{}' cannot be a file of {name}", file.escape_debug());
        let Some(commit) = self.commit.get() else {
            ensure!(!self.settings.offline, File, "{name} is not in the cache, and HF_HUB_OFFLINE is set");
            return self.fetch(file, progress);
        };
        let path = self.path("snapshots", commit, file);
        if path.is_file() {
            return Ok(Some(path));
        }
        if self.path(".no_exist", commit, file).exists() {
            return Ok(None);
        }
        ensure!(
            !self.settings.offline,
            File,
            "{file} of {name} is not in the cache, which does not record it as absent either; \
             load the model once without HF_HUB_OFFLINE"
        );
        self.fetch(file, progress)
    }

    fn fetch(&self, file: &str, progress: Progress<'_>) -> Result<Option<PathBuf>> {
        let client = Client::new(&self.settings);
        let fetched = self.describe(&client, file).and_then(|answer| match answer {
            Answer::Found(metadata) => self.download(&client, file, &metadata, progress).map(Some),
            Answer::Absent { commit } => {
                self.pin(&commit)?;
                // A cache that cannot be written still serves.
                _ = create_parent(&self.path(".no_exist", &commit, file)).map(File::create);
                Ok(None)
            }
            // Absence is not confirmed, so it is not recorded in the cache, which Python's client would trust too.
            Answer::Unexplained => Ok(None),
        });
        fetched.map_err(|cause| match cause.kind() {
            ErrorKind::File => error!(File, "cannot get {file} of {}: {cause}", self.name),
            _ => cause,
        })
    }

    /// Asks about a file. Mistaking a server's failure for an absent file would change results. So an unexplained 404
    /// is checked against the listing, and against the answer for a file that cannot exist.
    fn describe(&self, client: &Client<'_>, file: &str) -> Result<Answer> {
        let answer = client.describe(&self.url_path(file))?;
        let Answer::Unexplained = answer else { return Ok(answer) };
        let listing = self.listing.get_or_init(|| {
            let is_ours = |listing: &Listing| self.commit.get().is_none_or(|commit| *commit == listing.commit);
            let list = |revision: &str| client.list(&self.name, &revision.replace('/', "%2F")).filter(is_ours);
            // Some mirrors list only branches.
            list(&self.revision).or_else(|| list(self.commit.get()?))
        });
        if let Some(listing) = listing.as_ref().filter(|listing| !listing.files.iter().any(|name| name == file)) {
            return Ok(Answer::Absent { commit: listing.commit.clone() });
        }
        let answer = client.describe(&self.url_path(file))?;
        let Answer::Unexplained = answer else { return Ok(answer) };
        let is_cached = self.commit.get().is_some_and(|commit| self.path("snapshots", commit, "").exists());
        ensure!(is_cached || listing.is_some(), File, "there is no such repository, revision or file");
        if listing.is_some() || !matches!(client.describe(&self.url_path(NO_SUCH_FILE))?, Answer::Unexplained) {
            bail!(File, "the server answered 404, but does not confirm that the file is absent; try again");
        }
        Ok(answer)
    }

    fn download(
        &self,
        client: &Client<'_>,
        file: &str,
        metadata: &Metadata,
        progress: Progress<'_>,
    ) -> Result<PathBuf> {
        let etag = &metadata.etag;
        ensure!(is_plain(etag) && !etag.contains('/'), File, "the server sent an ETag that is no hash");
        self.pin(&metadata.commit)?;
        let (blob, path) = (self.path("blobs", etag, ""), self.path("snapshots", &metadata.commit, file));
        let _lock = self.lock(etag)?;
        if path.is_file() {
            return Ok(path);
        }
        let is_new = !fs::metadata(&blob).is_ok_and(|blob| metadata.size.is_none_or(|size| size == blob.len()));
        if is_new {
            create_parent(&blob).map_err(|cause| self.unwritable(&cause))?;
            download::download(client, &self.url_path(file), metadata, &blob, progress)?;
        }
        let target = Path::new(&"../".repeat(1 + file.split('/').count())).join("blobs").join(etag);
        let place = || {
            // Anything already at this path is a dangling link.
            _ = fs::remove_file(create_parent(&path)?);
            if self.settings.uses_symlinks && std::os::unix::fs::symlink(target, &path).is_ok() {
                return Ok(());
            }
            // Other snapshots may link to a blob that was there already.
            if is_new { fs::rename(&blob, &path) } else { replace(&path, File::open(&blob)?) }
        };
        place().map_err(|cause| self.unwritable(&cause))?;
        Ok(path)
    }

    /// Pins the repository to the commit that the server named first, and records it for later loads.
    fn pin(&self, commit: &str) -> Result<()> {
        let is_ours = is_commit(commit) && self.commit.get().is_none_or(|ours| ours == commit);
        ensure!(is_ours, File, "the server answered for another commit");
        if self.commit.set(commit.into()).is_err() {
            return Ok(());
        }
        replace(&self.path("refs", &self.revision, ""), commit.as_bytes()).map_err(|cause| self.unwritable(&cause))
    }

    /// Waits for any other process that downloads this blob. Python's client takes the same lock.
    fn lock(&self, etag: &str) -> Result<File> {
        let path = self.settings.cache.join(".locks").join(&self.folder_name).join(format!("{etag}.lock"));
        let file = create_parent(&path).and_then(File::create).map_err(|cause| self.unwritable(&cause))?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => client::sleep(Duration::from_millis(50))?,
                Err(TryLockError::Error(cause)) => return Err(self.unwritable(&cause)),
            }
        }
    }

    fn url_path(&self, file: &str) -> String {
        let revision = self.commit.get().unwrap_or(&self.revision).replace('/', "%2F");
        format!("{}/resolve/{revision}/{file}", self.name)
    }

    /// A path in one part of the repository's folder. `file` may be empty.
    fn path(&self, part: &str, entry: &str, file: &str) -> PathBuf {
        let mut path = self.settings.cache.clone();
        path.extend([self.folder_name.as_str(), part, entry, file].into_iter().filter(|name| !name.is_empty()));
        path
    }

    fn unwritable(&self, cause: &io::Error) -> Error {
        error!(File, "{}: {cause}; HF_HOME names another cache", self.settings.cache.display())
    }
}

/// Names from scripts, files and servers become paths and URLs, so they may have nothing that either treats specially.
fn is_plain(path: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    path.split('/').all(|part| (1..200).contains(&part.len()) && !part.starts_with('.') && part.chars().all(is_plain))
}

fn is_commit(revision: &str) -> bool {
    revision.len() == 40 && revision.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn create_parent(path: &Path) -> io::Result<&Path> {
    path.parent().map_or(Ok(()), fs::create_dir_all).map(|()| path)
}

fn replace(path: &Path, mut contents: impl io::Read) -> io::Result<()> {
    let mut file = Replacement::begin(create_parent(path)?)?;
    io::copy(&mut contents, file.writer())?;
    file.commit()
}
