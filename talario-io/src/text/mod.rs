//! Tokenizers and chat templates of published models.

mod chat;
mod gguf;
mod jinja;
mod pieces;
mod sentence_piece;
mod settings;
mod tokenizer;

pub use chat::render_chat;
pub use gguf::GgufVocabulary;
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
