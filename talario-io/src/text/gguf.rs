//! The tokenizer of a GGUF file, which gives the ids that llama.cpp gives.

use talario_core::limits::Limits;
use talario_core::{Error, Result, Scalar, ensure, error};
use tokenizers::models::bpe::{BPE, Vocab};
use tokenizers::normalizers::{self, Prepend, Replace};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::processors::template::{SpecialToken, TemplateProcessing};
use tokenizers::{AddedToken, NormalizerWrapper, SplitDelimiterBehavior};

use super::sentence_piece::SentencePiece;
use super::settings::metaspace_decoder;
use super::{Settings, Tokenizer, guarded, unusable};
use crate::gguf::{Gguf, Strings, Value};

const PREFIX: &str = "tokenizer.ggml.";

/// The keys that are read, and then those that llama.cpp ignores for these kinds of vocabulary.
#[rustfmt::skip]
const KEYS: [&str; 15] = [
    "model", "pre", "tokens", "token_type", "scores", "merges", "add_bos_token", "add_eos_token", "add_space_prefix",
    "add_padding_token", "add_sep_token", "add_unknown_token", "precompiled_charsmap", "remove_extra_whitespaces",
    "token_type_count",
];

/// The values of `token_type` that matter here.
const UNKNOWN: f64 = 2.0;
const CONTROL: f64 = 3.0;
const USER_DEFINED: f64 = 4.0;
const UNUSED: f64 = 5.0;

/// A file names one end token, and a chat model often has more. As in llama.cpp, these are known by their text.
#[rustfmt::skip]
const ENDS: [&str; 9] = [
    "<|endoftext|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<end_of_turn>", "<eos>",
    "<｜end▁of▁sentence｜>",
];

/// This ends a text only if it is a control token. Qwen and Gemma have it as HTML.
const AMBIGUOUS_END: &str = "</s>";

/// A way to split a text into words, for a byte-level vocabulary.
struct Words {
    /// The values of `pre` that select it.
    names: &'static [&'static str],
    /// Each splits what the one before it gave.
    patterns: &'static [&'static str],
    /// Whether the vocabulary came from tiktoken: a word that is a token stays whole, and a text has a start token.
    is_tiktoken: bool,
}

const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";

const WORDS: [Words; 5] = [
    Words { names: &["gpt-2"], patterns: &[GPT2], is_tiktoken: false },
    Words { names: &["smollm"], patterns: &[r"\p{N}", GPT2], is_tiktoken: false },
    Words {
        names: &["llama-bpe", "llama3", "llama-v3"],
        patterns: &[concat!(
            r"'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}",
            r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        )],
        is_tiktoken: true,
    },
    Words {
        names: &["qwen2", "deepseek-r1-qwen"],
        patterns: &[concat!(
            r"'(?:[sStTmMdD]|[rRvV][eE]|[lL][lL])|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}",
            r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        )],
        is_tiktoken: false,
    },
    Words {
        names: &["tekken"],
        patterns: &[concat!(
            r"[^\r\n\p{L}\p{N}]?[^\P{L}a-z]*[^\P{L}A-Z]+|[^\r\n\p{L}\p{N}]?[^\P{L}a-z]+[^\P{L}A-Z]*|\p{N}",
            r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        )],
        is_tiktoken: true,
    },
];

/// The tokens of a GGUF file, and the settings that go with them.
pub struct GgufVocabulary<'a> {
    file: &'a Gguf,
    tokens: &'a Strings,
    types: &'a [f64],
    /// It is `None` for SentencePiece.
    words: Option<&'static Words>,
}

impl<'a> GgufVocabulary<'a> {
    /// Refuses a kind of vocabulary or a setting that is not supported.
    pub fn of(file: &'a Gguf) -> Result<Self> {
        let words = match get(file, "model") {
            Some(Value::String(model)) if model == "llama" => None,
            Some(Value::String(model)) if model == "gpt2" => Some(words(file)?),
            _ => return Err(unsupported(file, "model", "llama or gpt2")),
        };
        let mut keys = file.metadata().iter().filter_map(|(key, _)| key.strip_prefix(PREFIX));
        if let Some(key) = keys.find(|key| !KEYS.contains(key) && !key.ends_with("_token_id")) {
            return Err(error!(File, "the {PREFIX}{key} is not supported"));
        }
        let Some(Value::Strings(tokens)) = get(file, "tokens") else {
            return Err(unsupported(file, "tokens", "a list of texts"));
        };
        Ok(Self { file, tokens, types: per_token(file, "token_type", tokens)?, words })
    }

    /// How many tokens it has.
    pub fn size(&self) -> usize {
        self.tokens.iter().len()
    }

    /// The token that has a role, such as `bos`, with its id.
    pub fn role(&self, role: &str) -> Result<Option<(&'a str, u32)>> {
        let key = format!("{role}_token_id");
        let id = match (get(self.file, &key), self.words, role) {
            (Some(&Value::Scalar(Scalar::Int(id))), ..) => usize::try_from(id).ok(),
            (Some(_), ..) => None,
            (None, None, "bos") => Some(1),
            (None, None, "eos") => Some(2),
            (None, ..) => return Ok(None),
        };
        let token = id.and_then(|id| Some((self.tokens.get(id)?, id as u32)));
        token.map(Some).ok_or_else(|| unsupported(self.file, &key, "the id of a token"))
    }

    /// The tokens that end a generated text.
    pub fn end_ids(&self) -> Result<Vec<u32>> {
        let named = [self.role("eos")?, self.role("eot")?, self.role("eom")?].into_iter().flatten().map(|(_, id)| id);
        let is_end = |&(_, text, kind): &_| ENDS.contains(&text) || (text, kind) == (AMBIGUOUS_END, CONTROL);
        let known = self.entries().filter(is_end).map(|(id, ..)| id).filter(|id| named.clone().all(|own| own != *id));
        Ok(named.clone().chain(known).collect())
    }

    /// Builds the tokenizer.
    pub fn tokenizer(&self) -> Result<Tokenizer> {
        let (mut vocabulary, mut added) = (Vocab::with_capacity(self.size()), Vec::new());
        for entry in Limits::current().iter(self.entries()) {
            let (id, text, kind) = entry?;
            ensure!(vocabulary.insert(text.to_owned(), id).is_none(), File, "its vocabulary has {text:?} twice");
            let is_special = kind == CONTROL || kind == UNKNOWN || ENDS.contains(&text);
            if is_special || kind == USER_DEFINED || text == AMBIGUOUS_END {
                added.push(AddedToken::from(text, is_special).normalized(false));
            }
        }
        let (mut inner, scores) = match self.words {
            Some(words) => (self.byte_level(vocabulary, words)?, None),
            None => (self.metaspace(vocabulary)?, Some(per_token(self.file, "scores", self.tokens)?)),
        };
        inner.with_post_processor(Some(self.frame()?));
        Tokenizer::new(inner, scores.map(SentencePiece::new), Settings { added, ..Settings::default() })
    }

    /// The id, text and type of each token. Those that only pad the vocabulary have no text, as in transformers.
    fn entries(&self) -> impl Iterator<Item = (u32, &'a str, f64)> {
        let entries = (0..).zip(self.tokens.iter()).zip(self.types).map(|((id, text), &kind)| (id, text, kind));
        entries.filter(|&(_, text, kind)| kind != UNUSED && !text.is_empty())
    }

    fn byte_level(&self, vocabulary: Vocab, words: &Words) -> Result<tokenizers::Tokenizer> {
        let Some(Value::Strings(merges)) = get(self.file, "merges") else {
            return Err(unsupported(self.file, "merges", "a list of texts"));
        };
        let pair = |merge: &str| match merge.split_once(' ') {
            Some((left, right)) => Ok((left.to_owned(), right.to_owned())),
            None => Err(unusable(format_args!("the merge {merge:?} is not a pair of tokens"))),
        };
        let merges = Limits::current().try_collect(merges.iter().map(pair))?;
        guarded(|| {
            let model = BPE::builder().vocab_and_merges(vocabulary, merges).ignore_merges(words.is_tiktoken).build()?;
            let mut steps = Vec::new();
            for &pattern in words.patterns {
                steps.push(
                    Split::new(SplitPattern::Regex(pattern.into()), SplitDelimiterBehavior::Isolated, false)?.into(),
                );
            }
            let bytes = ByteLevel::new(false, false, false);
            steps.push(bytes.into());
            let mut inner = tokenizers::Tokenizer::new(model);
            inner.with_pre_tokenizer(Some(Sequence::new(steps))).with_decoder(Some(bytes));
            Ok(inner)
        })
    }

    /// All of SentencePiece but its merging.
    fn metaspace(&self, vocabulary: Vocab) -> Result<tokenizers::Tokenizer> {
        let has_prefix = self.flag("add_space_prefix", true)?;
        guarded(|| {
            let prefix = has_prefix.then(|| NormalizerWrapper::from(Prepend::new("▁".into())));
            let steps = prefix.into_iter().chain([Replace::new(" ", "▁")?.into()]).collect();
            let mut inner =
                tokenizers::Tokenizer::new(BPE::builder().vocab_and_merges(vocabulary, Vec::new()).build()?);
            inner
                .with_normalizer(Some(normalizers::Sequence::new(steps)))?
                .with_decoder(Some(metaspace_decoder(has_prefix)?));
            Ok(inner)
        })
    }

    /// Puts the start and end tokens around a text, if the file asks for them.
    fn frame(&self) -> Result<TemplateProcessing> {
        let (mut pieces, mut tokens) = (vec!["$A"], Vec::<SpecialToken>::new());
        for (role, default, place) in [("eos", false, 1), ("bos", self.words.is_none_or(|words| words.is_tiktoken), 0)]
        {
            if self.flag(&format!("add_{role}_token"), default)? {
                let missing = || unsupported(self.file, &format!("{role}_token_id"), "the id of a token");
                pieces.insert(place, role);
                tokens.push((role, self.role(role)?.ok_or_else(missing)?.1).into());
            }
        }
        guarded(|| Ok(TemplateProcessing::builder().try_single(pieces)?.special_tokens(tokens).build()?))
    }

    fn flag(&self, key: &str, default: bool) -> Result<bool> {
        match get(self.file, key) {
            None => Ok(default),
            Some(&Value::Scalar(Scalar::Bool(flag))) => Ok(flag),
            Some(_) => Err(unsupported(self.file, key, "true or false")),
        }
    }
}

fn get<'a>(file: &'a Gguf, key: &str) -> Option<&'a Value> {
    file.get(&format!("{PREFIX}{key}"))
}

fn words(file: &Gguf) -> Result<&'static Words> {
    let is_named =
        |words: &&Words| matches!(get(file, "pre"), Some(Value::String(pre)) if words.names.contains(&&**pre));
    let names = || WORDS.iter().flat_map(|words| words.names).copied().collect::<Vec<_>>().join(" or ");
    WORDS.iter().find(is_named).ok_or_else(|| unsupported(file, "pre", &names()))
}

fn per_token<'a>(file: &'a Gguf, key: &str, tokens: &Strings) -> Result<&'a [f64]> {
    match get(file, key) {
        Some(Value::Numbers(numbers)) if numbers.len() == tokens.iter().len() => Ok(numbers),
        _ => Err(unsupported(file, key, &format!("a list of {} numbers", tokens.iter().len()))),
    }
}

fn unsupported(file: &Gguf, key: &str, supported: &str) -> Error {
    match get(file, key) {
        Some(value) => error!(File, "the {PREFIX}{key}, {value}, is not supported; it may be {supported}"),
        None => error!(File, "it has no {PREFIX}{key}"),
    }
}
