//! Requests to the hub: redirects, retries, and the meaning of each refusal.
//!
//! hf-hub's own blocking client cannot use the system's certificates, has no timeouts, and checks neither the length
//! nor the hash of what it got. Its later versions bring an async runtime, which would not survive a fork.

use std::io::{ErrorKind, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use talario_core::{Error, Result, bail, error, limits};
use ureq::http::{Method, Request, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use super::Settings;

const MAX_REDIRECTS: usize = 10;

/// The seconds before each retry, as in `huggingface_hub`.
const BACKOFF: [u64; 5] = [1, 2, 4, 8, 8];

/// Fewer than other retries, since each failed connection may already have waited for a timeout.
const MAX_CONNECTION_RETRIES: usize = 2;

/// The hub counts requests in windows of five minutes. A longer `Retry-After` is reported, and not waited for.
const MAX_WAIT_SECONDS: u64 = 300;

const MAX_LISTING_BYTES: u64 = 4 << 20;

pub(super) type Response = ureq::http::Response<Body>;

/// What the server says of a file.
pub(super) enum Answer {
    Found(Metadata),
    /// The hub's `EntryNotFound`: this commit has no such file.
    Absent {
        commit: String,
    },
    /// A 404 that gives no reason. Some mirrors send that for an absent file, but any server may send it when it fails.
    Unexplained,
}

pub(super) struct Metadata {
    pub commit: String,
    pub etag: String,
    pub size: Option<u64>,
}

/// The files of one commit.
pub(super) struct Listing {
    pub commit: String,
    pub files: Vec<String>,
}

pub(super) struct Client<'a> {
    pub settings: &'a Settings,
    agent: Agent,
}

impl<'a> Client<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        #[expect(deprecated, reason = "the other provider takes minutes to build")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("talario/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // Redirects are followed here, since each host has its own proxy and only the hub gets the token.
            .max_redirects(0);
        Self { settings, agent: config.build().into() }
    }

    pub fn describe(&self, path: &str) -> Result<Answer> {
        let mut commit = None;
        // A large file redirects to its storage. Its commit and hash are in the headers of the redirect.
        let response = self.follow(&Method::HEAD, path, 0, |response| {
            commit = header(response, "x-repo-commit").map(str::to_owned).or(commit.take());
            commit.is_some() && header(response, "x-linked-etag").is_some()
        })?;
        if response.status() == 404 {
            let is_proof = header(&response, "x-error-code") == Some("EntryNotFound");
            return Ok(commit.filter(|_| is_proof).map_or(Answer::Unexplained, |commit| Answer::Absent { commit }));
        }
        let missing = |name| error!(File, "the server sent no {name} header, so it is not a hub");
        let etag = header(&response, "x-linked-etag").or(header(&response, "etag")).ok_or_else(|| missing("ETag"))?;
        // A redirect's length is that of its own body.
        let length = header(&response, "content-length").filter(|_| response.status().is_success());
        Ok(Answer::Found(Metadata {
            commit: commit.ok_or_else(|| missing("X-Repo-Commit"))?,
            etag: etag.trim_start_matches("W/").trim_matches('"').into(),
            size: header(&response, "x-linked-size").or(length).and_then(|size| size.parse().ok()),
        }))
    }

    /// `None` if the server gives no listing.
    pub fn list(&self, repository: &str, revision: &str) -> Option<Listing> {
        let response = self.get(&format!("api/models/{repository}/revision/{revision}"), 0).ok()?;
        let mut json = Vec::new();
        response.into_body().into_reader().take(MAX_LISTING_BYTES).read_to_end(&mut json).ok()?;
        let json: serde_json::Value = serde_json::from_slice(&json).ok()?;
        let files = json["siblings"].as_array()?.iter().map(|file| Some(file["rfilename"].as_str()?.to_owned()));
        Some(Listing { commit: json["sha"].as_str()?.into(), files: files.collect::<Option<_>>()? })
    }

    /// Asks for the bytes from `start` on.
    pub fn get(&self, path: &str, start: u64) -> Result<Response> {
        let response = self.follow(&Method::GET, path, start, |_| false)?;
        if response.status().is_success() { Ok(response) } else { Err(self.refusal(&response)) }
    }

    /// Follows redirects until `is_final` accepts a response. A 404 that is only about the file is returned, not an
    /// error.
    fn follow(
        &self,
        method: &Method,
        path: &str,
        start: u64,
        mut is_final: impl FnMut(&Response) -> bool,
    ) -> Result<Response> {
        let parse = |url: String| url.parse::<Uri>().map_err(|cause| error!(File, "{url} is not a URL: {cause}"));
        let hub = parse(format!("{}/{path}", self.settings.endpoint))?;
        let mut url = hub.clone();
        for _ in 0..MAX_REDIRECTS {
            let is_hub = (url.scheme(), url.authority()) == (hub.scheme(), hub.authority());
            let response = self.send_with_retries(method, &url, start, is_hub)?;
            let is_about_file = matches!(header(&response, "x-error-code"), None | Some("EntryNotFound"));
            if response.status().as_u16() >= 400 && !(response.status() == 404 && is_about_file) {
                return Err(self.refusal(&response));
            }
            if is_final(&response) || !response.status().is_redirection() {
                return Ok(response);
            }
            let location = header(&response, "location").ok_or_else(|| self.refusal(&response))?;
            url = parse(resolve(&url, location))?;
        }
        bail!(File, "the server redirects without end")
    }

    fn send_with_retries(&self, method: &Method, url: &Uri, start: u64, is_hub: bool) -> Result<Response> {
        let mut retries = 0;
        loop {
            let seconds = match self.agent.run(self.request(method, url, start, is_hub)?) {
                Ok(response) if matches!(response.status().as_u16(), 408 | 429 | 500 | 502..=504) => {
                    let seconds = BACKOFF.get(retries).map(|&backoff| requested_wait(&response).unwrap_or(backoff));
                    seconds.filter(|&seconds| seconds <= MAX_WAIT_SECONDS).ok_or_else(|| self.refusal(&response))?
                }
                Ok(response) => return Ok(response),
                Err(cause) if is_transient(&cause) && retries < MAX_CONNECTION_RETRIES => BACKOFF[retries],
                Err(cause) => bail!(File, "{} cannot be reached: {cause}", url.host().unwrap_or("the server")),
            };
            sleep(Duration::from_secs(seconds))?;
            retries += 1;
        }
    }

    fn request(&self, method: &Method, url: &Uri, start: u64, is_hub: bool) -> Result<Request<()>> {
        let mut request = Request::builder().method(method).uri(url).header("Accept-Encoding", "identity");
        if let Some(token) = self.settings.token.as_ref().filter(|_| is_hub) {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        if start > 0 {
            request = request.header("Range", format!("bytes={start}-"));
        }
        let request = request.body(()).map_err(|_| error!(File, "the token has characters that no token has"))?;
        let timeout = if method == Method::HEAD { self.settings.etag_timeout } else { self.settings.download_timeout };
        let config = self.agent.configure_request(request).proxy(self.settings.proxies.for_url(url)?);
        Ok(config.timeout_connect(Some(timeout)).timeout_per_read(Some(timeout)).build())
    }

    fn refusal(&self, response: &Response) -> Error {
        let (status, has_token) = (response.status(), self.settings.token.is_some());
        let message = header(response, "x-error-message").unwrap_or_default();
        let is_bad_token = message.starts_with("Invalid credentials") || message.contains("expired");
        let cause = match (status.as_u16(), header(response, "x-error-code")) {
            (401, _) if has_token && is_bad_token => "the token is invalid or has expired; set HF_TOKEN to a new one",
            (_, Some("GatedRepo")) if has_token => "the repository is gated; ask for access with the token's account",
            (_, Some("GatedRepo")) => "the repository is gated; ask for access on its page, and set HF_TOKEN",
            (_, Some("RevisionNotFound")) => "the repository has no such revision",
            (401, _) | (_, Some("RepoNotFound")) => {
                "the repository does not exist, or it is private and needs an HF_TOKEN that has access to it"
            }
            (403, _) => "access is forbidden, by the token's permissions or by the server",
            _ => "the request failed",
        };
        let wait = requested_wait(response).map(|seconds| format!("; try again in {seconds} s")).unwrap_or_default();
        let separator = if message.is_empty() { "" } else { ": " };
        error!(File, "{cause} (the server answered {status}{separator}{message}){wait}")
    }
}

pub(super) fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// Sleeps in short steps, so that a time limit can end it.
pub(super) fn sleep(duration: Duration) -> Result<()> {
    let start = Instant::now();
    while let Some(left) = duration.checked_sub(start.elapsed()) {
        limits::check(0)?;
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    Ok(())
}

/// The seconds in `Retry-After`, or in the hub's `RateLimit: "resolvers";r=0;t=55`.
fn requested_wait(response: &Response) -> Option<u64> {
    let reset = || header(response, "ratelimit")?.split_once(";r=0;t=").map(|(_, seconds)| seconds);
    header(response, "retry-after").or_else(reset)?.trim().parse().ok()
}

fn is_transient(cause: &ureq::Error) -> bool {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, TimedOut, UnexpectedEof};
    match cause {
        ureq::Error::Io(cause) => {
            matches!(cause.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | TimedOut | UnexpectedEof)
        }
        cause => matches!(cause, ureq::Error::Timeout(_)),
    }
}

/// The URL that a `Location` header stands for.
fn resolve(base: &Uri, location: &str) -> String {
    let (scheme, host) = (base.scheme_str().unwrap_or("https"), base.authority().map_or("", |host| host.as_str()));
    match location {
        _ if location.starts_with("http://") || location.starts_with("https://") => location.into(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{host}{location}"),
        _ => format!("{scheme}://{host}{}/{location}", base.path().rsplit_once('/').unwrap_or_default().0),
    }
}
