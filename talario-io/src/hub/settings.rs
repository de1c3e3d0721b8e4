//! The `HF_*` variables.

use std::path::PathBuf;
use std::time::Duration;

use talario_core::{Result, error};

use super::proxy::Proxies;

/// Where the hub and its cache are.
#[derive(Clone)]
pub struct Settings {
    /// The folder that holds all repositories.
    pub cache: PathBuf,
    pub(super) endpoint: String,
    pub(super) token: Option<String>,
    pub(super) offline: bool,
    /// How long the server may be silent when it is asked about a file, and when it sends one.
    pub(super) etag_timeout: Duration,
    pub(super) download_timeout: Duration,
    pub(super) proxies: Proxies,
    pub(super) uses_symlinks: bool,
    pub(super) shows_progress: bool,
}

/// It leaves out the token and the proxies, which are secrets.
impl std::fmt::Debug for Settings {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Settings").field("cache", &self.cache).field("endpoint", &self.endpoint).finish_non_exhaustive()
    }
}

impl Settings {
    /// From a lookup of environment variables.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Result<Self> {
        const DAY: f64 = 86_400.0;
        let text = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let flag = |name| text(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()));
        let user = || text("HOME").map(PathBuf::from).or_else(std::env::home_dir);
        let path = |name| {
            let path = PathBuf::from(text(name)?);
            Some(path.strip_prefix("~").ok().and_then(|rest| Some(user()?.join(rest))).unwrap_or(path))
        };
        let caches = || path("XDG_CACHE_HOME").or_else(|| Some(user()?.join(".cache")));
        let home = path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
        let cache = path("HF_HUB_CACHE").or_else(|| path("HUGGINGFACE_HUB_CACHE"));
        let saved_token = || match path("HF_TOKEN_PATH") {
            Some(path) => std::fs::read_to_string(path).ok(),
            None => hf_hub::Cache::new(home.as_ref()?.join("hub")).token(),
        };
        let timeout = |name| {
            let seconds = text(name).and_then(|seconds| seconds.parse().ok()).filter(|&seconds: &f64| seconds > 0.0);
            Duration::from_secs_f64(seconds.unwrap_or(10.0).min(DAY))
        };
        Ok(Self {
            token: text("HF_TOKEN")
                .or_else(|| text("HUGGING_FACE_HUB_TOKEN"))
                .or_else(saved_token)
                .map(|token| token.trim().to_owned())
                .filter(|token| !token.is_empty() && !flag("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            cache: cache.or_else(|| Some(home?.join("hub"))).ok_or_else(|| {
                error!(File, "this user has no home folder; set HF_HOME to one for downloaded models")
            })?,
            endpoint: text("HF_ENDPOINT").as_deref().unwrap_or("https://huggingface.co").trim_end_matches('/').into(),
            offline: flag("HF_HUB_OFFLINE") || flag("TRANSFORMERS_OFFLINE"),
            etag_timeout: timeout("HF_HUB_ETAG_TIMEOUT"),
            download_timeout: timeout("HF_HUB_DOWNLOAD_TIMEOUT"),
            proxies: Proxies::from_variables(text),
            uses_symlinks: !flag("HF_HUB_DISABLE_SYMLINKS"),
            shows_progress: !flag("HF_HUB_DISABLE_PROGRESS_BARS"),
        })
    }
}
