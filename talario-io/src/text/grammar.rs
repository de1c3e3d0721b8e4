//! Constrained decoding: which tokens a grammar allows next. llguidance does the parsing.

use std::sync::Arc;

use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, SimpleVob, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory};
use talario_core::limits::Limits;
use talario_core::{Error, Result, ensure, error, with_signals_blocked};

/// What a vocabulary's tries take for each token.
const TRIE_BYTES: usize = 256;

/// What a compiled grammar takes, as a multiple of its text.
const GRAMMAR_FACTOR: usize = 200;

/// llguidance recurses for each property and each reference of a schema, and a PHP fiber has a small stack.
const STACK_BYTES: usize = 256 << 20;

/// JSON does not limit a number's digits, so a model that repeats one would never finish.
const MAX_NUMBER_BYTES: usize = 32;

/// A tokenizer's tokens as a trie of their bytes. One more token follows them, which stands for the end of the text.
pub struct TokenTrie(ParserFactory);

impl TokenTrie {
    /// `tokens` has each token's bytes, and whether it is special. A grammar can name a special one only by its id.
    pub(super) fn new(tokens: impl ExactSizeIterator<Item = (Vec<u8>, bool)>) -> Result<Self> {
        let (limits, end) = (Limits::current(), tokens.len() as u32);
        limits.check(TRIE_BYTES * tokens.len())?;
        let marked = |(bytes, is_special): (Vec<u8>, bool)| match is_special {
            true => [&[TokTrie::SPECIAL_TOKEN_MARKER], &bytes[..]].concat(),
            // UTF-8 never has the marker's byte.
            false if bytes.contains(&TokTrie::SPECIAL_TOKEN_MARKER) => Vec::new(),
            false => bytes,
        };
        let words = limits.collect(tokens.chain([(b"<end of text>".to_vec(), true)]).map(marked))?;
        let trie = super::guarded(|| Ok(TokTrie::from(&TokRxInfo::new(end + 1, end), &words)))?;
        let environment: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        let mut factory = ParserFactory::new_simple(&environment).map_err(super::unusable)?;
        factory.quiet().limits_mut().verbose_errors = false;
        Ok(Self(factory))
    }
}

/// Follows one text through a grammar, token by token.
pub struct GrammarMatcher {
    matcher: Matcher,
    tokens: TokEnv,
    /// The last bytes of the text, as far as they could be part of a number.
    number: Vec<u8>,
}

impl GrammarMatcher {
    /// `grammar` is in llguidance's dialect of Lark, which embeds JSON Schemas.
    pub fn new(trie: &TokenTrie, grammar: &str) -> Result<Self> {
        Limits::current().check(GRAMMAR_FACTOR * grammar.len())?;
        let compile = || trie.0.create_parser(TopLevelGrammar::from_lark(grammar.to_owned()));
        let parser = std::thread::scope(|scope| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            let compiler = with_signals_blocked(|| thread.spawn_scoped(scope, compile));
            let compiler = compiler.map_err(|cause| error!(Memory, "no thread can compile the schema: {cause}"))?;
            compiler.join().map_err(|_| error!(Internal, "compiling the schema failed"))
        })?;
        let matcher = Matcher::new(Ok(parser.map_err(|cause| refused(format_args!("{cause:#}")))?));
        Ok(Self { matcher, tokens: trie.0.tok_env().clone(), number: Vec::new() })
    }

    /// For each of a model's `count` tokens, 1 if it may come next. Its `end_ids` may once the text is complete.
    pub fn mask(&mut self, count: usize, end_ids: &[u32]) -> Result<Vec<u8>> {
        let mut mask = Limits::current().filled(0, count)?;
        let mut allowed = self.matcher.compute_mask_or_eos().map_err(refused)?;
        self.bound_number(&mut allowed);
        let end = self.tokens.eos_token();
        let mut set = |id: usize, is_allowed: bool| mask.get_mut(id).map(|slot| *slot = is_allowed.into());
        allowed.iter_set_entries(|id| _ = set(id, id != end as usize));
        end_ids.iter().for_each(|&id| _ = set(id as usize, allowed.is_allowed(end)));
        ensure!(mask.contains(&1), Argument, "the model has no token with which the text could satisfy the schema");
        Ok(mask)
    }

    /// Appends a token, and gives its bytes. Those of a special token are its name.
    pub fn accept(&mut self, id: u32) -> Result<&[u8]> {
        Limits::current().check(0)?;
        self.matcher.consume_token(id).map_err(refused)?;
        let bytes = self.tokens.tok_trie().token(id);
        let start = bytes.iter().rposition(|byte| !is_numeric(byte)).map(|other| other + 1);
        if start.is_some() {
            self.number.clear();
        }
        self.number.extend(&bytes[start.unwrap_or(0)..]);
        Ok(bytes.strip_prefix(&[TokTrie::SPECIAL_TOKEN_MARKER]).unwrap_or(bytes))
    }

    /// Whether the text is complete, and nothing can follow it.
    pub fn is_finished(&self) -> bool {
        self.matcher.is_stopped()
    }

    /// Where a JSON number could end, bans the tokens that would make it more than a float holds.
    fn bound_number(&self, allowed: &mut SimpleVob) {
        let trie = self.tokens.tok_trie();
        let allows = |byte: &u8| trie.token_id(&[*byte]).is_some_and(|id| allowed.is_allowed(id));
        // Digits in a string or in free text could be followed by a quote or a colon.
        let is_number = self.number.last().is_some_and(u8::is_ascii_digit) && !b"\":".iter().any(allows);
        if !is_number || !b",]}".iter().any(allows) {
            return;
        }
        for id in allowed.to_list() {
            let digits = trie.token(id).iter().copied().take_while(is_numeric);
            let longer = String::from_iter(self.number.iter().copied().chain(digits).map(char::from));
            if longer.len() > self.number.len() && !fits_float(&longer) {
                allowed.disallow_token(id);
            }
        }
    }
}

/// More decimals could be rounded to a bound that the number must stay below.
fn fits_float(number: &str) -> bool {
    let mantissa = number.split(['e', 'E']).next().unwrap_or_default();
    let digits = mantissa.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    (digits <= f64::DIGITS as usize || !mantissa.contains('.'))
        && number.len() <= MAX_NUMBER_BYTES
        && !number.parse().is_ok_and(f64::is_infinite)
}

fn is_numeric(byte: &u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
}

/// llguidance's messages quote the grammar around the schema, which users have not written.
fn refused(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    let own = cause.split_once("JSON schema: ").map_or(&cause[..], |(_, own)| own);
    let is_quote = |line: &&str| line.split_once(" | ").is_some_and(|(number, _)| number.trim().parse::<u32>().is_ok());
    let lines = own.lines().take_while(|line| !is_quote(line) && *line != "<non-verbose/>");
    let message = match cause.contains("coerce_one_of") {
        true => "a value might match several branches of a oneOf; use anyOf".to_owned(),
        false => Vec::from_iter(lines.map(str::trim).filter(|line| !line.trim_matches('^').is_empty())).join(" "),
    };
    error!(Argument, "the schema cannot be enforced: {}", &message[..message.floor_char_boundary(400)])
}
