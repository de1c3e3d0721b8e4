//! A published tokenizer.
//!
//! Only the crate's methods for one text are used, and never its padding. The others run on rayon's global pool, which
//! has no threads after a fork.

use talario_core::limits::Limits;
use talario_core::{Result, ensure};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::models::wordpiece::WordPiece;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::{Encoding, ModelWrapper, OffsetType, Token, TruncationDirection};

use super::sentence_piece::SentencePiece;
use super::{LocatedToken, Settings, guarded, pieces, unusable};

/// Turns texts into tokens and back.
pub struct Tokenizer {
    /// It merges in place of the model, which then has only the vocabulary.
    scores: Option<SentencePiece>,
    inner: tokenizers::Tokenizer,
    truncates_left: bool,
    #[cfg(feature = "grammars")]
    trie: std::sync::OnceLock<super::TokenTrie>,
}

/// The tokens of a text, or of a pair of them.
#[derive(Debug, Default)]
pub struct Encoded {
    /// Their ids.
    pub ids: Vec<u32>,
    /// Which text each belongs to.
    pub segments: Vec<u32>,
}

impl Tokenizer {
    /// Ids that stand for the first and the second text while the special tokens are put around them.
    pub const PLACEHOLDERS: [u32; 2] = [u32::MAX, u32::MAX - 1];

    /// From the contents of `tokenizer.json`.
    pub fn from_json(json: &str, settings: Settings) -> Result<Self> {
        Self::new(guarded(|| json.parse())?, None, settings)
    }

    /// From the contents of BERT's `vocab.txt`. The settings' class supplies the rest.
    pub fn from_word_pieces(vocabulary: &str, settings: Settings) -> Result<Self> {
        let model = guarded(|| WordPiece::builder().vocab(WordPiece::read_bytes(vocabulary.as_bytes())?).build())?;
        Self::new(tokenizers::Tokenizer::new(model), None, settings)
    }

    /// From the contents of `vocab.json` and `merges.txt`: a byte-level BPE, as GPT-2 and RoBERTa have.
    pub fn from_byte_pairs(vocabulary: &str, merges: &str, settings: Settings) -> Result<Self> {
        let pair = |line: &str| match line.split_once(' ') {
            Some((left, right)) => Ok((left.to_owned(), right.to_owned())),
            None => Err(unusable("a line of merges.txt is not a pair of tokens")),
        };
        let lines = merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version"));
        let merges = Limits::current().try_collect(lines.map(pair))?;
        let vocabulary: Vocab = serde_json::from_str(vocabulary).map_err(unusable)?;
        let mut inner =
            tokenizers::Tokenizer::new(guarded(|| BPE::builder().vocab_and_merges(vocabulary, merges).build())?);
        inner.with_pre_tokenizer(Some(ByteLevel::default())).with_decoder(Some(ByteLevel::default()));
        Self::new(inner, None, settings)
    }

    pub(super) fn new(
        mut inner: tokenizers::Tokenizer,
        scores: Option<SentencePiece>,
        settings: Settings,
    ) -> Result<Self> {
        let own = inner.get_truncation().is_some_and(|truncation| truncation.direction == TruncationDirection::Left);
        let truncates_left = settings.truncates_left.unwrap_or(own);
        inner.with_padding(None).with_truncation(None).map_err(unusable)?;
        guarded(|| settings.apply(&mut inner))?;
        Ok(Self {
            scores,
            inner,
            truncates_left,
            #[cfg(feature = "grammars")]
            trie: Default::default(),
        })
    }

    /// `framed` adds the special tokens that go around a text. Past `limit`, the longer text is truncated first.
    pub fn encode(&self, text: &str, pair: Option<&str>, framed: bool, limit: Option<usize>) -> Result<Encoded> {
        let frame = self.frame(pair.is_some(), framed)?;
        let added = frame.ids.iter().filter(|id| !Self::PLACEHOLDERS.contains(id)).count();
        ensure!(limit.is_none_or(|limit| limit > added), Argument, "the length limit must be above {added} tokens");
        let texts =
            self.truncated([text, pair.unwrap_or_default()], limit.map_or(usize::MAX, |limit| limit - added))?;

        let (limits, mut encoded) = (Limits::current(), Encoded::default());
        for (id, &segment) in frame.ids.iter().zip(&frame.segments) {
            let ids =
                Self::PLACEHOLDERS.iter().position(|own| own == id).map_or(std::slice::from_ref(id), |at| &texts[at]);
            limits.reserve(&mut encoded.ids, ids.len())?;
            limits.reserve(&mut encoded.segments, ids.len())?;
            encoded.ids.extend_from_slice(ids);
            encoded.segments.resize(encoded.ids.len(), segment);
        }
        Ok(encoded)
    }

    /// The special tokens that go around a text or a pair, if `framed`. [`Self::PLACEHOLDERS`] stand for the texts.
    pub fn frame(&self, is_pair: bool, framed: bool) -> Result<Encoded> {
        let placeholder = |at: usize| {
            Encoding::from_tokens(vec![Token::new(Self::PLACEHOLDERS[at], String::new(), (0, 0))], u32::from(at == 1))
        };
        let frame = guarded(|| self.inner.post_process(placeholder(0), is_pair.then(|| placeholder(1)), framed))?;
        Ok(Encoded { ids: frame.get_ids().to_vec(), segments: frame.get_type_ids().to_vec() })
    }

    /// All tokens of a text with their byte offsets, and without special tokens around them.
    pub fn locate(&self, text: &str) -> Result<Vec<LocatedToken>> {
        if text.is_empty() { Ok(Vec::new()) } else { pieces::locate(self, text) }
    }

    /// One call into the crate, for a text that is short enough, and without special tokens around it.
    pub(super) fn encode_piece(&self, text: &str, with_offsets: bool) -> Result<Encoding> {
        guarded(|| match &self.scores {
            None if with_offsets => self.inner.encode(text, false),
            None => self.inner.encode_fast(text, false),
            Some(scores) => {
                let mut parts =
                    self.inner.get_added_vocabulary().extract_and_normalize(self.inner.get_normalizer(), text);
                parts.tokenize(|part| scores.tokenize(self.inner.get_model(), part.get()))?;
                parts.into_encoding(None, 0, OffsetType::Byte)
            }
        })
    }

    /// The ids of two texts, at most `room` in all, by transformers' rule `longest_first`.
    fn truncated(&self, texts: [&str; 2], room: usize) -> Result<[Vec<u32>; 2]> {
        let read = |text: &str, count| match text {
            "" => Ok(Vec::new()),
            _ => pieces::encode(self, text, count),
        };
        let count = if self.truncates_left { usize::MAX } else { room };
        let mut ids = [read(texts[0], count)?, read(texts[1], count)?];
        if room % 2 == 1 && ids.iter().all(|ids| ids.len() == count) {
            // The longer text gets the odd token, so their full lengths matter.
            ids[0] = read(texts[0], usize::MAX)?;
            ids[1] = read(texts[1], ids[0].len())?;
        }
        let shorter = usize::from(ids[0].len() > ids[1].len());
        let share = ids[shorter].len().min(room / 2);
        for (at, ids) in ids.iter_mut().enumerate() {
            let kept = ids.len().min(if at == shorter { share } else { room - share });
            ids.drain(if self.truncates_left { 0..ids.len() - kept } else { kept..ids.len() });
        }
        Ok(ids)
    }

    /// An id that has no token is skipped. An incomplete character becomes U+FFFD.
    pub fn decode(&self, ids: &[u32], skip_special: bool) -> Result<String> {
        let added = self.inner.get_added_vocabulary();
        let is_shown = |token: String| !(skip_special && added.is_special_token(&token));
        let (limits, mut shown) = (Limits::current(), Vec::new());
        for id in limits.iter(ids) {
            let id = *id?;
            if self.inner.id_to_token(id).is_some_and(is_shown) {
                limits.push(&mut shown, id)?;
            }
        }
        pieces::decode(&self.inner, &shown)
    }

    /// The kind of vocabulary, as `tokenizer.json` names it.
    pub fn algorithm(&self) -> &'static str {
        match self.inner.get_model() {
            ModelWrapper::BPE(_) => "BPE",
            ModelWrapper::Unigram(_) => "Unigram",
            ModelWrapper::WordLevel(_) => "WordLevel",
            ModelWrapper::WordPiece(_) => "WordPiece",
        }
    }

    /// The tokens as a grammar reads them. The trie is built at the first call.
    #[cfg(feature = "grammars")]
    pub fn trie(&self) -> Result<&super::TokenTrie> {
        if let Some(trie) = self.trie.get() {
            return Ok(trie);
        }
        let spelling = super::spelling::Spelling::of(self.inner.get_decoder())?;
        let added = self.inner.get_added_vocabulary().get_added_tokens_decoder();
        let count = added.keys().fold(self.inner.get_vocab_size(false), |count, &id| count.max(id as usize + 1));
        let trie = super::TokenTrie::new((0..count as u32).map(|id| match added.get(&id) {
            Some(token) if token.special => (token.content.clone().into(), true),
            _ => (self.inner.id_to_token(id).map(|token| spelling.bytes(&token)).unwrap_or_default(), false),
        }))?;
        Ok(self.trie.get_or_init(|| trie))
    }

    /// The tokens that are matched whole before a text is split, special or not.
    pub fn added_tokens(&self) -> impl Iterator<Item = &str> {
        self.inner.get_added_vocabulary().get_vocab().keys().map(String::as_str)
    }

    /// The special tokens, which mark structure and are not text, with their ids.
    pub fn special_tokens(&self) -> impl Iterator<Item = (&str, u32)> {
        let added = self.inner.get_added_vocabulary().get_added_tokens_decoder();
        added.iter().filter(|(_, token)| token.special).map(|(&id, token)| (token.content.as_str(), id))
    }
}
