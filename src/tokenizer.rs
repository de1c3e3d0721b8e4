//! Published tokenizers.

use std::path::Path;

use talario_core::error;
use talario_io::text;

use crate::Result;
use crate::gguf::Gguf;

/// Turns a text into the ids of its tokens, and back. It uses no threads, so it is safe after a fork.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let path = folder.path().join("tokenizer.json");
/// # let model = r#""model": {"type": "WordLevel", "vocab": {"?": 0, "hello": 1, "world": 2}, "unk_token": "?"}"#;
/// # std::fs::write(&path, format!(r#"{{{model}, "pre_tokenizer": {{"type": "Whitespace"}}}}"#)).unwrap();
/// let mut tokenizer = talario::Tokenizer::load(&path)?;
/// assert_eq!(tokenizer.encode("hello world")?, [1, 2]);
/// assert_eq!(tokenizer.decode(&[2, 1])?, "world hello");
/// # Ok::<(), talario::Error>(())
/// ```
pub struct Tokenizer(text::Tokenizer);

impl Tokenizer {
    /// Reads a `tokenizer.json` as it is. The files beside it, such as `tokenizer_config.json`, are not read.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let unreadable = |cause| error!(File, "cannot read {}: {cause}", path.as_ref().display());
        let json = std::fs::read_to_string(&path).map_err(unreadable)?;
        text::Tokenizer::from_json(&json, text::Settings::default()).map(Self)
    }

    /// The tokenizer that a GGUF file carries.
    pub fn from_gguf(file: &Gguf) -> Result<Self> {
        text::GgufVocabulary::of(file)?.tokenizer().map(Self)
    }

    /// The ids of a whole text, with the special tokens that go around it.
    pub fn encode(&mut self, text: &str) -> Result<Vec<i64>> {
        self.encode_with(text, true, None)
    }

    /// [`Self::encode`], with a choice of special tokens and a limit on the number of ids.
    pub fn encode_with(&mut self, text: &str, add_special_tokens: bool, max_length: Option<usize>) -> Result<Vec<i64>> {
        Ok(self.0.encode(text, None, add_special_tokens, max_length)?.ids.into_iter().map(i64::from).collect())
    }

    /// The text of some ids, special tokens included.
    pub fn decode(&self, ids: &[i64]) -> Result<String> {
        self.decode_with(ids, false)
    }

    /// [`Self::decode`], which can leave special tokens out.
    pub fn decode_with(&self, ids: &[i64], skip_special_tokens: bool) -> Result<String> {
        let narrow = |&id: &i64| u32::try_from(id).map_err(|_| error!(Argument, "{id} is not a token's id"));
        self.0.decode(&ids.iter().map(narrow).collect::<Result<Vec<_>>>()?, skip_special_tokens)
    }
}
