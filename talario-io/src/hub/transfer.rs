//! Downloading one file.
//!
//! hf-hub's own blocking client cannot use the system's certificates, has no timeouts, and checks neither the length
//! nor the hash of what it got. Its later versions bring an async runtime, which would not survive a fork.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use sha2::{Digest, Sha256};
use talario_core::{Error, Result, bail, ensure, error};
use ureq::config::RedirectAuthHeaders;
use ureq::http::Response;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::{Progress, Settings};

/// A repository that was renamed, or whose name is in another case, redirects within the hub.
const MAX_RENAMES: usize = 5;

const BLOCK_BYTES: usize = 1 << 16;

/// What the server says of a file.
pub(super) struct Remote {
    pub commit: String,
    pub etag: String,
    size: u64,
}

impl Remote {
    /// Large files are named by their SHA-256.
    fn is_hashed(&self) -> bool {
        self.etag.len() == 64
    }
}

pub(super) struct Server<'a> {
    settings: &'a Settings,
    agent: Agent,
    url: String,
}

fn failure(cause: impl std::fmt::Display) -> Error {
    error!(File, "{cause}")
}

impl<'a> Server<'a> {
    pub fn new(settings: &'a Settings, path: &str) -> Self {
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("talario/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(settings.patience))
            .timeout_per_read(Some(settings.patience));
        Self { settings, agent: config.build().into(), url: format!("{}/{path}", settings.endpoint) }
    }

    fn call(&self, request: RequestBuilder<WithoutBody>) -> Result<Response<Body>> {
        let request = match &self.settings.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        };
        let unreachable = |cause| error!(File, "{cause}; to use only the cache, set HF_HUB_OFFLINE=1");
        let response = request.header("Accept-Encoding", "identity").call().map_err(unreachable)?;
        match response.status().as_u16() {
            401 | 403 => bail!(File, "the repository does not exist, or it needs an HF_TOKEN that has access to it"),
            200..=399 | 404 => Ok(response),
            _ => bail!(File, "the server answered {}", response.status()),
        }
    }

    /// `None` if there is no such file.
    pub fn describe(&self) -> Result<Option<Remote>> {
        let mut url = self.url.clone();
        for _ in 0..MAX_RENAMES {
            // A large file redirects to another host, and it is the redirect that describes it.
            let response = self.call(self.agent.head(&url).config().max_redirects(0).build())?;
            let header = |name: &str| response.headers().get(name)?.to_str().ok();
            if response.status() == 404 {
                return Ok(None);
            }
            if let Some(path) = header("location").filter(|path| path.starts_with('/') && !path.starts_with("//")) {
                url = url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/") + path;
                continue;
            }
            let either =
                |name, other| header(name).or(header(other)).ok_or_else(|| error!(File, "the server sent no {other}"));
            return Ok(Some(Remote {
                commit: either("x-repo-commit", "x-repo-commit")?.into(),
                etag: either("x-linked-etag", "etag")?.trim_start_matches("W/").trim_matches('"').into(),
                size: either("x-linked-size", "content-length")?.parse().map_err(failure)?,
            }));
        }
        bail!(File, "the server redirects without end")
    }

    /// The target appears only when it is whole. What an interrupted download got is kept, if a hash can vouch for it.
    pub fn download(&self, remote: &Remote, target: &Path, progress: Progress<'_>) -> Result<()> {
        let partial = target.with_added_extension("incomplete");
        let mut file = File::options().read(true).append(true).create(true).open(&partial).map_err(failure)?;
        let length = |file: &File| file.metadata().map(|metadata| metadata.len()).map_err(failure);
        if !remote.is_hashed() || length(&file)? > remote.size {
            file.set_len(0).map_err(failure)?;
        }
        let mut furthest = length(&file)?;
        while furthest < remote.size {
            let outcome = self.append(&mut file, furthest, remote.size, progress);
            let before = std::mem::replace(&mut furthest, length(&file)?);
            if furthest <= before {
                let cause = outcome.err().map_or_else(|| "the server sent no more".into(), |cause| cause.to_string());
                bail!(File, "the download stopped after {furthest} of {} bytes: {cause}", remote.size);
            }
        }
        if remote.is_hashed() && sha256(&mut file).map_err(failure)? != remote.etag {
            fs::remove_file(&partial).map_err(failure)?;
            bail!(File, "what was downloaded has the wrong checksum; try again");
        }
        file.sync_all().and_then(|()| fs::rename(partial, target)).map_err(failure)
    }

    fn append(&self, file: &mut File, mut done: u64, size: u64, progress: Progress<'_>) -> Result<()> {
        let request = self.agent.get(&self.url);
        let response = self.call(if done > 0 { request.header("Range", format!("bytes={done}-")) } else { request })?;
        ensure!(response.status().is_success(), File, "the server answered {}", response.status());
        if response.status() != 206 {
            done = file.set_len(0).map(|()| 0).map_err(failure)?;
        }
        let (mut body, mut block) = (response.into_body().into_reader().take(size - done), vec![0; BLOCK_BYTES]);
        while let count @ 1.. = body.read(&mut block).map_err(failure)? {
            file.write_all(&block[..count]).map_err(failure)?;
            done += count as u64;
            if self.settings.shows_progress {
                progress(done, size);
            }
        }
        Ok(())
    }
}

fn sha256(file: &mut File) -> io::Result<String> {
    let (mut hasher, mut block) = (Sha256::new(), vec![0; BLOCK_BYTES]);
    file.rewind()?;
    while let count @ 1.. = file.read(&mut block)? {
        hasher.update(&block[..count]);
    }
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
