//! The bytes that each token of a vocabulary stands for.

use talario_core::{Result, bail};
use tokenizers::DecoderWrapper;

/// How a vocabulary writes bytes in the names of its tokens.
#[derive(Clone, Copy)]
pub(super) enum Spelling {
    /// GPT-2's: a printable character for each byte.
    ByteLevel,
    /// `▁` for a space, and tokens such as `<0x0A>` for the bytes of a character that has none of its own.
    SentencePiece,
}

impl Spelling {
    pub fn of(decoder: Option<&DecoderWrapper>) -> Result<Self> {
        let steps = match decoder {
            Some(DecoderWrapper::Sequence(sequence)) => sequence.get_decoders(),
            _ => decoder.map_or(&[][..], std::slice::from_ref),
        };
        for step in steps {
            match step {
                DecoderWrapper::ByteLevel(_) => return Ok(Self::ByteLevel),
                DecoderWrapper::ByteFallback(_) => return Ok(Self::SentencePiece),
                _ => {}
            }
        }
        bail!(Argument, "JSON and tool calls need a vocabulary that can write every byte, and this model's cannot")
    }

    pub fn bytes(self, token: &str) -> Vec<u8> {
        match self {
            // The decoder leaves a token as it is if it has other characters, as an added one may.
            Self::ByteLevel => token.chars().map(byte).collect::<Option<_>>().unwrap_or_else(|| token.into()),
            Self::SentencePiece => {
                let digits = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
                let byte = digits.filter(|own| own.len() == 2).and_then(|own| u8::from_str_radix(own, 16).ok());
                byte.map_or_else(|| token.replace('▁', " ").into(), |byte| vec![byte])
            }
        }
    }
}

/// A printable byte stands for itself. The others have the characters from U+0100 on, in order.
fn byte(letter: char) -> Option<u8> {
    let is_printable = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..);
    match u8::try_from(letter) {
        Ok(byte) => Some(byte).filter(is_printable),
        Err(_) => (0..=u8::MAX).filter(|byte| !is_printable(byte)).nth(letter as usize - 0x100),
    }
}
