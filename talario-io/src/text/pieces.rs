//! Feeds long inputs to the `tokenizers` crate in overlapping pieces. A call into it cannot be stopped, and takes
//! hundreds of times the memory of its input.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};

use super::{Tokenizer, guarded};

/// Encoding takes up to this many times a text's size, when each byte is a token.
const WORKING_FACTOR: usize = 500;

const WINDOW_BYTES: usize = 16 << 10;

/// A window doubles until it has a place to cut. This many bytes take under a second.
const MAX_WINDOW_BYTES: usize = 512 << 10;

/// Few texts have more bytes than this for each token.
const USUAL_TOKEN_BYTES: usize = 16;

/// The tokens that two consecutive windows share.
const OVERLAP: usize = 64;

/// The tokens in the middle of the overlap on which both windows must agree.
const ANCHOR: usize = 16;

/// How many earlier starts a window tries. In a run such as `!!!!`, the tokens depend on where it starts.
const MAX_SHIFT: usize = 64;

const DECODED_AT_ONCE: usize = 4096;

/// The earlier tokens that a decoder is shown, because a token's text can depend on them.
const DECODING_CONTEXT: usize = 12;

/// A token, and where it lies in its text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LocatedToken {
    /// Its id.
    pub id: u32,
    /// The offset of its first byte. Tokens that share a character each cover all of it.
    pub start: usize,
    /// The offset after its last byte.
    pub end: usize,
    /// Whether it is the first token of a word, as the tokenizer splits words.
    pub starts_word: bool,
}

/// The tokens of a part of a text, with their offsets in the whole text.
struct Window {
    start: usize,
    end: usize,
    tokens: Vec<LocatedToken>,
}

impl Window {
    fn read(tokenizer: &Tokenizer, text: &str, start: usize, bytes: usize) -> Result<Self> {
        let end = text.floor_char_boundary(start + bytes);
        Limits::current().check(WORKING_FACTOR * (end - start))?;
        let encoding = tokenizer.encode_piece(&text[start..end], true)?;
        let words = encoding.get_word_ids();
        let token = |(at, (&id, (from, to))): (usize, (&u32, &(usize, usize)))| LocatedToken {
            id,
            start: text.floor_char_boundary(start + from),
            end: text.ceil_char_boundary(start + to),
            starts_word: at == 0 || words[at] != words[at - 1],
        };
        Ok(Self {
            start,
            end,
            tokens: encoding.get_ids().iter().zip(encoding.get_offsets()).enumerate().map(token).collect(),
        })
    }

    /// A window that continues this one, and the place in it of this one's token `joint`.
    fn next(&self, tokenizer: &Tokenizer, text: &str, joint: usize) -> Result<Option<(Self, usize)>> {
        let anchor = &self.tokens[joint..joint + ANCHOR];
        let overlap_start = self.tokens[self.tokens.len() - OVERLAP].start;
        let position_in = |window: &Self| window.tokens.windows(ANCHOR).position(|tokens| tokens == anchor);
        let shifts = if self.end - overlap_start < WINDOW_BYTES { MAX_SHIFT } else { 1 };
        for shift in 0..shifts {
            let start = text.floor_char_boundary(overlap_start.saturating_sub(shift));
            let next = Self::read(tokenizer, text, start, self.end - start + WINDOW_BYTES)?;
            if let Some(position) = position_in(&next) {
                return Ok(Some((next, position)));
            }
        }
        Ok(None)
    }
}

/// The first `count` ids of a text, without special tokens around them. A book costs no more than the part needed.
pub fn encode(tokenizer: &Tokenizer, text: &str, count: usize) -> Result<Vec<u32>> {
    let bytes = count.saturating_add(OVERLAP).saturating_mul(USUAL_TOKEN_BYTES).min(WINDOW_BYTES);
    if text.len() <= bytes {
        Limits::current().check(WORKING_FACTOR * text.len())?;
        return Ok(tokenizer.encode_piece(text, false)?.get_ids().iter().take(count).copied().collect());
    }
    collect(tokenizer, text, count, bytes, |token| token.id)
}

/// All tokens of a text, with their offsets.
pub fn locate(tokenizer: &Tokenizer, text: &str) -> Result<Vec<LocatedToken>> {
    collect(tokenizer, text, usize::MAX, WINDOW_BYTES, |token| *token)
}

/// What `keep` makes of each of a text's first `count` tokens. The first window has `bytes`.
fn collect<T>(
    tokenizer: &Tokenizer,
    text: &str,
    count: usize,
    bytes: usize,
    keep: fn(&LocatedToken) -> T,
) -> Result<Vec<T>> {
    let limits = Limits::current();
    // The window's tokens before `first` are in `kept` already.
    let (mut kept, mut window, mut first) = (Vec::new(), Window::read(tokenizer, text, 0, bytes)?, 0);
    loop {
        let (fresh, wanted) = (window.tokens.get(first..).unwrap_or_default(), count - kept.len());
        limits.reserve(&mut kept, fresh.len())?;
        if window.end == text.len() || fresh.len() >= wanted.saturating_add(OVERLAP) {
            kept.extend(fresh.iter().take(wanted).map(keep));
            return Ok(kept);
        }
        if fresh.len() > OVERLAP {
            let settled = fresh.len() - (OVERLAP + ANCHOR) / 2;
            if let Some(next) = window.next(tokenizer, text, first + settled)? {
                kept.extend(fresh[..settled.min(wanted)].iter().map(keep));
                (window, first) = next;
                continue;
            }
        }
        let bytes = window.end - window.start;
        ensure!(
            bytes + size_of::<char>() <= MAX_WINDOW_BYTES,
            Argument,
            "a text has a word or a gap of about {MAX_WINDOW_BYTES} bytes or more, which is the limit"
        );
        window = Window::read(tokenizer, text, window.start, MAX_WINDOW_BYTES.min(2 * bytes))?;
    }
}

/// The text of some ids, each of which has a token.
pub fn decode(tokenizer: &tokenizers::Tokenizer, ids: &[u32]) -> Result<String> {
    let decode = |from: usize, to: usize| guarded(|| tokenizer.decode(&ids[from..to], false));
    let context = |end: usize| end.saturating_sub(DECODING_CONTEXT);
    // The bytes of a character must be decoded together, and so must a run of tokens such as <0xE2>.
    let ends_character = |&end: &usize| decode(context(end), end).is_ok_and(|text| !text.ends_with('\u{FFFD}'));
    let ends_run = |&end: &usize| tokenizer.id_to_token(ids[end - 1]).is_some_and(|token| !token.starts_with("<0x"));

    let (limits, mut text, mut start) = (Limits::current(), Vec::new(), 0);
    while start < ids.len() {
        let least = start + DECODED_AT_ONCE;
        let ends = least..least + OVERLAP;
        let end = match ends.end < ids.len() {
            true => (ends.clone().filter(ends_run).chain(ends)).find(ends_character).unwrap_or(least),
            false => ids.len(),
        };
        let known = if start == 0 { 0 } else { decode(context(start), start)?.len() };
        let piece = decode(context(start), end)?;
        let fresh = &piece[piece.ceil_char_boundary(known)..];
        limits.reserve(&mut text, fresh.len())?;
        text.extend_from_slice(fresh.as_bytes());
        start = end;
    }
    Ok(String::from_utf8(text).expect("the pieces are whole characters"))
}
