//! Tokenizers, chat templates and constrained decoding, for published models.

mod chat;
mod gguf;
#[cfg(feature = "grammars")]
mod grammar;
mod jinja;
mod pieces;
mod sentence_piece;
mod settings;
#[cfg(feature = "grammars")]
mod spelling;
mod tokenizer;

pub use chat::render_chat;
pub use gguf::GgufVocabulary;
#[cfg(feature = "grammars")]
pub use grammar::{GrammarMatcher, TokenTrie};
pub use pieces::LocatedToken;
pub use settings::{Class, Settings, WordPieceClass};
pub use tokenizer::{Encoded, Tokenizer};

use talario_core::{Error, Result, error};

fn unusable(cause: impl std::fmt::Display) -> Error {
    error!(File, "the tokenizer cannot be used: {cause}")
}

/// Runs a call into the `tokenizers` crate, which panics on some inconsistent files.
fn guarded<T>(work: impl FnOnce() -> tokenizers::Result<T>) -> Result<T> {
    let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
    outcome.map_err(|_| unusable("its parts do not fit together"))?.map_err(unusable)
}
