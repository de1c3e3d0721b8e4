//! SentencePiece's byte-pair encoding, which has a score for each token in place of a list of merges.
//!
//! The `tokenizers` crate has only merges. They cannot say that tokens tie, as Llama's runs of spaces do.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tokenizers::{Model, ModelWrapper, Token};

/// The rank of each token's score, by its id. Equal scores have the same rank.
pub(super) struct SentencePiece(Vec<u32>);

/// A part of the text, kept at the offset of its first byte.
#[derive(Clone, Copy, Default)]
struct Piece {
    /// It is 0 where no piece starts.
    end: usize,
    previous: Option<usize>,
}

impl SentencePiece {
    pub fn new(scores: &[f64]) -> Self {
        // Adding zero makes -0 equal to 0.
        let mut sorted: Vec<_> = scores.iter().map(|score| score + 0.0).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        Self(scores.iter().map(|score| sorted.partition_point(|other| other < score) as u32).collect())
    }

    /// Starts from characters, and keeps joining the two neighbours that make the best token, the leftmost first.
    pub fn tokenize(&self, vocabulary: &ModelWrapper, text: &str) -> tokenizers::Result<Vec<Token>> {
        let (mut pieces, mut previous) = (vec![Piece::default(); text.len()], None);
        for (start, character) in text.char_indices() {
            pieces[start] = Piece { end: start + character.len_utf8(), previous: previous.replace(start) };
        }
        let pair_end = |pieces: &[Piece], start: usize| {
            pieces.get(pieces[start].end).filter(|_| pieces[start].end > 0).map(|next| next.end)
        };
        let candidate = |pieces: &[Piece], start: usize| {
            let end = pair_end(pieces, start)?;
            Some((*self.0.get(vocabulary.token_to_id(&text[start..end])? as usize)?, Reverse(start), end))
        };
        let mut queue: BinaryHeap<_> = (0..text.len()).filter_map(|start| candidate(&pieces, start)).collect();
        while let Some((_, Reverse(start), end)) = queue.pop() {
            // One of the two may have been joined to another since.
            if pair_end(&pieces, start) == Some(end) {
                let second = std::mem::replace(&mut pieces[start].end, end);
                pieces[second].end = 0;
                if let Some(next) = pieces.get_mut(end) {
                    next.previous = Some(start);
                }
                queue.extend(pieces[start].previous.into_iter().chain([start]).filter_map(|at| candidate(&pieces, at)));
            }
        }

        let mut tokens = Vec::new();
        for (start, &Piece { end, .. }) in pieces.iter().enumerate().filter(|(_, piece)| piece.end > 0) {
            let token = |value: String| match vocabulary.token_to_id(&value) {
                Some(id) => Ok(Token::new(id, value, (start, end))),
                None => Err(format!("its vocabulary lacks {value}")),
            };
            match token(text[start..end].to_owned()) {
                Ok(whole) => tokens.push(whole),
                Err(_) => {
                    for byte in text[start..end].bytes() {
                        tokens.push(token(format!("<0x{byte:02X}>"))?);
                    }
                }
            }
        }
        Ok(tokens)
    }
}
