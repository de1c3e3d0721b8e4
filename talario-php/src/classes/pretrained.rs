//! `Talario\Internal\Published`: the hub, tokenizers and images, for published models.

use std::cell::RefCell;
use std::os::unix::ffi::OsStrExt;

use indicatif::{ProgressBar, ProgressStyle};
use talario::{DType, Result, Scalar, Tensor};
use talario_core::{bail, ensure, error};
use talario_io::Framing;
use talario_io::hub::{Repository, Settings};
use talario_io::text::{self, Tokenizer, WordPieceSettings};

use super::cells::{self, borrowed, count, name, texts};
use super::files::{allowed, path};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply, reply};
use crate::zend::Call;
use crate::{settings, warm};

const STRINGS: &str = "array<array-key, string>";

pub fn methods() -> Vec<Method> {
    let on_tokenizer = |name, returns, doc, body: fn(&mut Tokenizer, &Call<'_>) -> Result<Reply>| {
        let run = move |call: &Call<'_>| Ok(body(&mut call.held::<RefCell<Tokenizer>>(0)?.borrow_mut(), call)?);
        Method::new_static(name, returns, doc, run).takes("tokenizer", Type::HANDLE)
    };
    vec![
        Method::new_static(
            "file",
            Type::STRING | Type::NULL,
            "Where a repository's file is, once it is downloaded.",
            file,
        )
        .takes("repository", Type::STRING)
        .takes("revision", Type::STRING)
        .takes("file", Type::STRING),
        Method::new_static("tokenizer", Type::HANDLE, "From the contents of tokenizer.json.", |call| {
            let build = || Tokenizer::from_json(name(call, 0)?).map(RefCell::new);
            Ok(Reply::Handle(warm::tokenizer(&[call.bytes(0).unwrap_or_default()], build)?))
        })
        .takes("json", Type::STRING),
        Method::new_static("wordPieces", Type::HANDLE, "A tokenizer from the contents of vocab.txt.", word_pieces)
            .takes("vocabulary", Type::STRING)
            .takes("special", Type::ARRAY)
            .of(STRINGS)
            .takes("lowercase", Type::BOOL)
            .takes("stripAccents", Type::BOOL)
            .takes("splitChinese", Type::BOOL),
        on_tokenizer("encode", Type::ARRAY, "The ids of a text's tokens.", |tokenizer, call| {
            let limit = call.int(3).map(|_| count(call, 3));
            let ids = tokenizer.encode(name(call, 1)?, None, call.flag(2), limit)?.ids;
            Ok(Reply::List(ids.into_iter().map(id).collect()))
        })
        .takes("text", Type::STRING)
        .takes("framed", Type::BOOL)
        .may_take("limit", Type::INT)
        .returning("list<int>"),
        on_tokenizer("batch", Type::ARRAY, "Ids padded with -1, segments, and whether any row is padded.", batch)
            .takes("texts", Type::ARRAY)
            .of(STRINGS)
            .takes("limit", Type::INT)
            .may_take("first", Type::STRING)
            .returning("array{\\Talario\\Tensor, \\Talario\\Tensor, bool}"),
        on_tokenizer("decode", Type::STRING, "The text of some tokens.", |tokenizer, call| {
            let id = |input| match input {
                Input::Scalar(Scalar::Int(id)) => {
                    u32::try_from(id).map_err(|_| error!(Argument, "{id} is not a token's id"))
                }
                _ => bail!(Argument, "a token's id is an int, not {}", Input::kind_name(input)),
            };
            tokenizer.decode(&cells::values(call.input(1), id)?, call.flag(2)).map(Reply::from)
        })
        .takes("ids", Type::ARRAY)
        .of("array<array-key, int>")
        .takes("skipSpecial", Type::BOOL),
        on_tokenizer("specialTokens", Type::ARRAY, "The id of each special token.", |tokenizer, _| {
            let entry = |token: &str| Some((token.to_owned(), id(tokenizer.id(token)?)));
            Ok(Reply::Entries(tokenizer.special_tokens().filter_map(entry).collect()))
        })
        .returning("array<array-key, int>"),
        Method::new_static("renderChat", Type::STRING, "Fills a chat template from a JSON object.", |call| {
            reply(text::render_chat(name(call, 0)?, name(call, 1)?))
        })
        .takes("template", Type::STRING)
        .takes("variables", Type::STRING),
        Method::new_static("image", Type::TENSOR, "An image as uint8 of shape [3, side, side], on the CPU.", image)
            .takes("source", Type::STRING)
            .takes("isPath", Type::BOOL)
            .takes("side", Type::INT)
            .takes("shorter", Type::INT | Type::NULL)
            .takes("bicubic", Type::BOOL),
    ]
}

fn id(id: u32) -> Reply {
    Reply::Scalar(Scalar::Int(id.into()))
}

fn file(call: &Call<'_>) -> Outcome {
    let (settings, file) = (Settings::from_variables(|name| std::env::var(name).ok())?, name(call, 2)?);
    allowed(settings.cache().as_os_str().as_bytes(), "use the cache of models in")?;
    let mut bar = None;
    let mut show = |done, total| {
        let style = || {
            ProgressStyle::with_template("{prefix} [{bar:24}] {bytes}/{total_bytes} {eta}").expect("a valid template")
        };
        let new = || ProgressBar::new(total).with_style(style().progress_chars("=> ")).with_prefix(file.to_owned());
        bar.get_or_insert_with(new).set_position(done);
    };
    let path = Repository::new(name(call, 0)?, name(call, 1)?, settings)?.file(file, &mut show)?;
    Ok(path.map_or(Reply::Null, |path| Reply::Bytes(path.as_os_str().as_bytes().into())))
}

fn word_pieces(call: &Call<'_>) -> Outcome {
    let special = texts(call.input(1))?;
    let [lowercase, strip_accents, split_chinese] = [2, 3, 4].map(|position| call.flag(position));
    let settings = WordPieceSettings { lowercase, strip_accents, split_chinese, special: &borrowed(&special) };
    let build = || Tokenizer::from_word_pieces(name(call, 0)?, &settings).map(RefCell::new);
    Ok(Reply::Handle(warm::tokenizer(&[call.bytes(0).unwrap_or_default(), format!("{settings:?}").as_bytes()], build)?))
}

/// With a `first` text, each of the others makes a pair with it.
fn batch(tokenizer: &mut Tokenizer, call: &Call<'_>) -> Result<Reply> {
    let (first, limit) = (call.bytes(3).map(cells::text).transpose()?, Some(count(call, 2)));
    let encode = |text: &str| tokenizer.encode(first.unwrap_or(text), first.and(Some(text)), true, limit);
    let rows: Vec<_> = borrowed(&texts(call.input(1))?).into_iter().map(encode).collect::<Result<_>>()?;
    let width = rows.iter().map(|row| row.ids.len()).max().unwrap_or(0);
    ensure!(rows.iter().all(|row| !row.ids.is_empty()), Argument, "a text has no tokens");
    let matrix = |field: fn(&text::Encoded) -> &[u32], padding: i64| {
        let padded = |row| field(row).iter().map(|&id| id.into()).chain(std::iter::repeat(padding)).take(width);
        let ids = Vec::from_iter(rows.iter().flat_map(padded));
        Tensor::from_slice(&ids, [rows.len(), width], &settings::device(None)?).map(Reply::from)
    };
    let is_padded = rows.iter().any(|row| row.ids.len() < width);
    Ok(Reply::List(vec![matrix(|row| &row.ids, -1)?, matrix(|row| &row.segments, 0)?, is_padded.into()]))
}

fn image(call: &Call<'_>) -> Outcome {
    let (side, shorter) = (count(call, 2), call.int(3).map(|_| count(call, 3) as u32));
    let framing = Framing { side: side as u32, shorter, bicubic: call.flag(4) };
    let planes = match call.flag(1) {
        true => framing.read(path(call, "read")?)?,
        false => framing.decode(call.bytes(0).unwrap_or_default())?,
    };
    reply(Tensor::from_bytes(&planes, [3, side, side], DType::UInt8, &talario::device("cpu")?))
}
