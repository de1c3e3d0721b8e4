//! The changes that transformers makes to `tokenizer.json` because of the files beside it.

use serde::Deserialize;
use talario_core::{Result, error};
use tokenizers::decoders::byte_fallback::ByteFallback;
use tokenizers::decoders::{self, fuse::Fuse, strip::Strip};
use tokenizers::normalizers::{self, BertNormalizer, Lowercase, Replace};
use tokenizers::pre_tokenizers::bert::BertPreTokenizer;
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::metaspace::{Metaspace, PrependScheme};
use tokenizers::pre_tokenizers::{self, whitespace::WhitespaceSplit};
use tokenizers::processors::bert::BertProcessing;
use tokenizers::processors::roberta::RobertaProcessing;
use tokenizers::{AddedToken, ModelWrapper, NormalizerWrapper, PreTokenizerWrapper, Tokenizer};

/// What `tokenizer_config.json` and its companions say. The default changes nothing.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The tokenizer class, if it has settings of its own.
    pub class: Option<Class>,
    /// Whether text is lowercased first, as sentence-transformers' `do_lower_case` asks.
    pub lowercase: bool,
    /// Added tokens that replace those of the same content in `tokenizer.json`.
    pub added: Vec<AddedToken>,
    /// Added tokens that apply only if `tokenizer.json` and `added` lack them.
    pub fallbacks: Vec<AddedToken>,
    /// Whether a special token in a text is tokenized as plain text.
    pub split_special_tokens: bool,
    /// Whether a long text loses its start. By default, `tokenizer.json` decides.
    pub truncates_left: Option<bool>,
}

/// A tokenizer class of transformers, with its settings. It is ignored if the vocabulary is of another kind.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    /// BERT's.
    WordPiece(WordPieceClass),
    /// GPT-2's.
    ByteLevel {
        /// Whether the first word gets a space before it, as the others have.
        add_prefix_space: bool,
        /// RoBERTa's tokens before and after a text. Without them, `tokenizer.json` decides.
        frame: Option<[String; 2]>,
    },
    /// T5's and XLM-R's, which split at whitespace first, as SentencePiece does.
    Unigram {},
    /// Llama's.
    Metaspace {
        /// Which stretches of text between special tokens get a leading space.
        prepend_scheme: PrependScheme,
    },
}

/// The settings of BERT's tokenizer.
#[derive(Debug, Deserialize)]
pub struct WordPieceClass {
    /// Whether text is lowercased.
    pub lowercase: bool,
    /// Whether accents are removed.
    pub strip_accents: bool,
    /// Whether each Chinese character is a word.
    pub split_chinese: bool,
    /// The token for an unknown word.
    pub unknown: String,
    /// The tokens before and after a text. Without them, `tokenizer.json` decides.
    pub frame: Option<[String; 2]>,
}

impl Settings {
    /// From a JSON object with these fields.
    pub fn from_json(json: &str) -> Result<Self> {
        serde_json::from_str(json).map_err(|cause| error!(File, "a tokenizer's settings are not valid: {cause}"))
    }

    pub(super) fn apply(self, tokenizer: &mut Tokenizer) -> tokenizers::Result<()> {
        match (&self.class, tokenizer.get_model()) {
            (Some(Class::WordPiece(class)), ModelWrapper::WordPiece(_)) => class.apply(tokenizer)?,
            (Some(Class::ByteLevel { add_prefix_space, frame }), ModelWrapper::BPE(_))
                if *add_prefix_space
                    || matches!(tokenizer.get_pre_tokenizer(), Some(PreTokenizerWrapper::ByteLevel(_))) =>
            {
                tokenizer.with_pre_tokenizer(Some(ByteLevel::default().add_prefix_space(*add_prefix_space)));
                if let Some([start, end]) = frame {
                    let frame = RobertaProcessing::new(entry(tokenizer, end)?, entry(tokenizer, start)?);
                    tokenizer.with_post_processor(Some(frame.add_prefix_space(*add_prefix_space)));
                }
            }
            (Some(Class::Unigram {}), ModelWrapper::Unigram(_)) => {
                let steps = vec![WhitespaceSplit.into(), Metaspace::new('▁', PrependScheme::Always, true).into()];
                tokenizer.with_pre_tokenizer(Some(pre_tokenizers::sequence::Sequence::new(steps)));
            }
            (Some(Class::Metaspace { prepend_scheme }), ModelWrapper::BPE(model)) if model.byte_fallback => {
                use_metaspace(tokenizer, *prepend_scheme)?;
            }
            _ => {}
        }
        if self.lowercase {
            let steps = [Lowercase.into()].into_iter().chain(tokenizer.get_normalizer().cloned());
            tokenizer.with_normalizer(Some(normalizers::Sequence::new(steps.collect())))?;
        }
        tokenizer.add_tokens(self.added)?;
        let known = tokenizer.get_added_vocabulary().get_vocab().clone();
        tokenizer.add_tokens(self.fallbacks.into_iter().filter(|token| !known.contains_key(&token.content)))?;
        tokenizer.set_encode_special_tokens(self.split_special_tokens);
        Ok(())
    }
}

impl WordPieceClass {
    fn apply(&self, tokenizer: &mut Tokenizer) -> tokenizers::Result<()> {
        let (unknown, _) = entry(tokenizer, &self.unknown)?;
        if let Some([start, end]) = &self.frame {
            let frame = BertProcessing::new(entry(tokenizer, end)?, entry(tokenizer, start)?);
            tokenizer.with_post_processor(Some(frame));
        }
        if let ModelWrapper::WordPiece(model) = tokenizer.get_model()
            && model.unk_token != unknown
        {
            let mut model = model.clone();
            model.unk_token = unknown;
            tokenizer.with_model(model);
        }
        let normalizer = BertNormalizer::new(true, self.split_chinese, Some(self.strip_accents), self.lowercase);
        tokenizer
            .with_normalizer(Some(normalizer))?
            .with_pre_tokenizer(Some(BertPreTokenizer))
            .with_decoder(Some(decoders::wordpiece::WordPiece::default()));
        Ok(())
    }
}

/// A token that the vocabulary must have, with its id.
fn entry(tokenizer: &Tokenizer, token: &str) -> tokenizers::Result<(String, u32)> {
    let id = tokenizer.token_to_id(token).ok_or_else(|| format!("its vocabulary lacks {token}"))?;
    Ok((token.to_owned(), id))
}

fn use_metaspace(tokenizer: &mut Tokenizer, scheme: PrependScheme) -> tokenizers::Result<()> {
    tokenizer
        .with_normalizer(None::<NormalizerWrapper>)?
        .with_pre_tokenizer(Some(Metaspace::new('▁', scheme, false)))
        .with_decoder(Some(metaspace_decoder(scheme != PrependScheme::Never)?));
    Ok(())
}

/// SentencePiece's decoder, which removes the space that encoding put before the text if it `has_prefix`.
pub(super) fn metaspace_decoder(has_prefix: bool) -> tokenizers::Result<decoders::sequence::Sequence> {
    let strip = Strip::new(' ', usize::from(has_prefix), 0);
    let steps = vec![Replace::new("▁", " ")?.into(), ByteFallback::new().into(), Fuse::new().into(), strip.into()];
    Ok(decoders::sequence::Sequence::new(steps))
}
