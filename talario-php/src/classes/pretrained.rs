//! `Talario\Internal\Published`: tokenizers and chat templates, for published models.

use talario::{Result, Scalar, Shape, Tensor};
use talario_core::limits::Limits;
use talario_core::{bail, ensure, error};
use talario_io::text::{self, Tokenizer};

use super::cells::{self, borrowed, count, name, texts};
use crate::method::{Method, Type};
use crate::nested::Elements;
use crate::value::{Input, Outcome, Reply};
use crate::zend::Call;
use crate::{room, settings, warm};

const STRINGS: &str = "array<array-key, string>";

pub fn methods() -> Vec<Method> {
    let on_tokenizer = |name, returns, doc, body: fn(&Tokenizer, &Call<'_>) -> Result<Reply>| {
        let run = move |call: &Call<'_>| Ok(body(call.held::<Tokenizer>(0)?, call)?);
        Method::new_static(name, returns, doc, run).takes("tokenizer", Type::HANDLE)
    };
    vec![
        Method::new_static("tokenizer", Type::HANDLE, "From a vocabulary's files, and settings in JSON.", load)
            .takes("source", Type::STRING)
            .takes("isJson", Type::BOOL)
            .takes("settings", Type::STRING)
            .may_take("merges", Type::STRING),
        on_tokenizer("encode", Type::ARRAY, "The ids of a text's tokens.", |tokenizer, call| {
            let limit = call.int(3).map(|_| count(call, 3));
            let ids = tokenizer.encode(name(call, 1)?, None, call.flag(2), limit)?.ids;
            room::expect(room::list(ids.len()), format_args!("the list of tokens"), "an array")?;
            ints(&ids, |&id| id.into())
        })
        .takes("text", Type::STRING)
        .takes("framed", Type::BOOL)
        .may_take("limit", Type::INT)
        .returning("list<int>"),
        on_tokenizer("locate", Type::ARRAY, "Each token's id, start, end, and 1 if it starts a word.", locate)
            .takes("text", Type::STRING)
            .returning("array{list<int>, list<int>, list<int>, list<int>}"),
        on_tokenizer("frame", Type::ARRAY, "The ids and segments around the texts, which are -1 and -2.", frame)
            .takes("isPair", Type::BOOL)
            .returning("array{list<int>, list<int>}"),
        on_tokenizer("batch", Type::ARRAY, "Ids padded with -1, segments, and how many ids are padding.", batch)
            .takes("texts", Type::ARRAY)
            .of(STRINGS)
            .takes("limit", Type::INT)
            .may_take("first", Type::STRING)
            .returning("array{\\Talario\\Tensor, \\Talario\\Tensor, int}"),
        on_tokenizer("decode", Type::STRING, "The text of some tokens.", |tokenizer, call| {
            let id = |(_, input)| match input {
                Input::Scalar(Scalar::Int(id)) => {
                    u32::try_from(id).map_err(|_| error!(Argument, "{id} is not a token's id"))
                }
                _ => bail!(Argument, "a token's id is an int, not {}", Input::kind_name(input)),
            };
            let Input::Array(ids) = call.input(1) else { bail!(Argument, "the ids must be an array") };
            tokenizer.decode(&Limits::current().try_collect(ids.keyed().map(id))?, call.flag(2)).and_then(string)
        })
        .takes("ids", Type::ARRAY)
        .of("array<array-key, int>")
        .takes("skipSpecial", Type::BOOL),
        on_tokenizer("specialTokens", Type::ARRAY, "The id of each special token.", |tokenizer, _| {
            let entry = |(token, id): (&str, u32)| (token.to_owned(), Reply::Scalar(Scalar::Int(id.into())));
            Ok(Reply::Entries(tokenizer.special_tokens().map(entry).collect()))
        })
        .returning("array<array-key, int>"),
        on_tokenizer("addedTokens", Type::ARRAY, "The tokens that are matched whole.", |tokenizer, _| {
            Ok(Reply::List(tokenizer.added_tokens().map(|token| token.to_owned().into()).collect()))
        })
        .returning("list<string>"),
        on_tokenizer("algorithm", Type::STRING, "The kind of vocabulary, such as BPE.", |tokenizer, _| {
            Ok(tokenizer.algorithm().to_owned().into())
        }),
        Method::new_static("renderChat", Type::STRING, "Fills a chat template from a JSON object.", |call| {
            Ok(string(text::render_chat(name(call, 0)?, name(call, 1)?, call.int(2).unwrap_or_default() as i32)?)?)
        })
        .takes("template", Type::STRING)
        .takes("variables", Type::STRING)
        .takes("utcOffset", Type::INT),
    ]
}

fn string(text: String) -> Result<Reply> {
    room::expect(text.len(), format_args!("the text"), "a string").map(|()| text.into())
}

fn load(call: &Call<'_>) -> Outcome {
    let build = || {
        let (source, settings) = (name(call, 0)?, text::Settings::from_json(name(call, 2)?)?);
        match call.bytes(3) {
            Some(merges) => Tokenizer::from_byte_pairs(source, cells::text(merges)?, settings),
            None if call.flag(1) => Tokenizer::from_json(source, settings),
            None => Tokenizer::from_word_pieces(source, settings),
        }
    };
    let parts = [0, 2, 3].map(|position| call.bytes(position).unwrap_or_default());
    Ok(Reply::Handle(warm::tokenizer(&parts, build)?))
}

fn ints<T>(items: &[T], field: fn(&T) -> i64) -> Result<Reply> {
    let values = Limits::current().collect(items.iter().map(field))?;
    Ok(Reply::Nested(Shape::from_iter([items.len()]), Elements::Ints(values)))
}

fn locate(tokenizer: &Tokenizer, call: &Call<'_>) -> Result<Reply> {
    let tokens = tokenizer.locate(name(call, 1)?)?;
    room::expect(4 * room::list(tokens.len()), format_args!("the list of tokens"), "arrays")?;
    Ok(Reply::List(vec![
        ints(&tokens, |token| token.id.into())?,
        ints(&tokens, |token| token.start as i64)?,
        ints(&tokens, |token| token.end as i64)?,
        ints(&tokens, |token| token.starts_word.into())?,
    ]))
}

fn frame(tokenizer: &Tokenizer, call: &Call<'_>) -> Result<Reply> {
    let frame = tokenizer.frame(call.flag(1), true)?;
    let id =
        |id: &u32| Tokenizer::PLACEHOLDERS.iter().position(|own| own == id).map_or((*id).into(), |at| -1 - at as i64);
    Ok(Reply::List(vec![ints(&frame.ids, id)?, ints(&frame.segments, |&segment| segment.into())?]))
}

/// If there is a `first` text, each of the others is encoded as the second of a pair.
fn batch(tokenizer: &Tokenizer, call: &Call<'_>) -> Result<Reply> {
    let (first, limit) = (call.bytes(3).map(cells::text).transpose()?, Some(count(call, 2)));
    let encode = |text: &str| tokenizer.encode(first.unwrap_or(text), first.and(Some(text)), true, limit);
    let limits = Limits::current();
    let rows = limits.try_collect(borrowed(&texts(call.input(1))?).into_iter().map(encode))?;
    let width = rows.iter().map(|row| row.ids.len()).max().unwrap_or(0);
    ensure!(rows.iter().all(|row| !row.ids.is_empty()), Argument, "a text has no tokens");
    let matrix = |field: fn(&text::Encoded) -> &[u32], padding: i64| {
        let padded = |row| field(row).iter().map(|&id| id.into()).chain(std::iter::repeat(padding)).take(width);
        let ids = limits.collect(rows.iter().flat_map(padded))?;
        Tensor::from_slice(&ids, [rows.len(), width], &settings::device(None)?).map(Reply::from)
    };
    let padding = rows.iter().map(|row| (width - row.ids.len()) as i64).sum();
    Ok(Reply::List(vec![
        matrix(|row| &row.ids, -1)?,
        matrix(|row| &row.segments, 0)?,
        Reply::Scalar(Scalar::Int(padding)),
    ]))
}
