//! From texts and conversations to the tokens of a published model, and back.

mod chat;
mod tokenizer;

pub use chat::render_chat;
pub use tokenizer::{Encoded, Tokenizer, WordPieceSettings};
