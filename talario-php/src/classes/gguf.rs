//! `Talario\Internal\GgufFile`: the header, the tokenizer and the tensors of a GGUF file.

use talario::gguf::{Gguf, Value};
use talario::{Result, Scalar};
use talario_core::limits::Limits;
use talario_io::text::GgufVocabulary;

use super::files::{keyed, path, warm_weights};
use crate::method::{Method, Type};
use crate::value::{Outcome, Reply};
use crate::zend::Call;
use crate::{settings, warm};

/// What a tokenizer takes for each of its tokens, with their merges.
const TOKEN_BYTES: usize = 320;

pub fn methods() -> Vec<Method> {
    let on_file = |name, doc, body: fn(&Gguf, &Call<'_>) -> Outcome| {
        let run = move |call: &Call<'_>| body(call.held::<Gguf>(0)?, call);
        Method::new_static(name, Type::ARRAY, doc, run).takes("file", Type::HANDLE)
    };
    vec![
        Method::new_static("open", Type::HANDLE, "Reads and checks the header.", |call| {
            Ok(Reply::handle(Gguf::open(&path(call, "read")?)?))
        })
        .takes("path", Type::STRING),
        on_file("metadata", "The value of each key. A list is given as a text that describes it.", metadata)
            .returning("array<string, bool|int|float|string>"),
        on_file("formats", "The format of each tensor, or null if it is not quantised.", |file, _| {
            let name = |format: Option<_>| format.map_or(Reply::Null, |format| format!("{format}").into());
            keyed(file.formats().map(|(tensor, format)| (tensor.to_owned(), name(format))).collect())
        })
        .returning("array<string, ?string>"),
        on_file("shapes", "The shape of each tensor, in weights.", |file, _| {
            keyed(file.shapes().map(|(tensor, shape)| (tensor.to_owned(), Reply::Shape(shape))).collect())
        })
        .returning("array<string, list<int>>"),
        on_file(
            "vocabulary",
            "The number of tokens, the text and id of those with a role, and the end tokens.",
            vocabulary,
        )
        .returning("array{size: int, roles: array<string, array{string, int}>, endIds: list<int>}"),
        Method::new_static("tokenizer", Type::HANDLE, "The tokenizer, which the worker keeps.", tokenizer)
            .takes("file", Type::HANDLE),
        on_file("tensors", "The tensors, which the worker keeps. A quantised one is its bytes.", |file, call| {
            let (file, device, mmap) = (file.weights(), settings::device(None)?, call.flag(1));
            let kept = warm::Weights::new(file.path(), file.identity(), &device, mmap).map(warm::Weights::never_packed);
            warm_weights(kept, &device, mmap, || Ok(file))
        })
        .takes("mmap", Type::BOOL)
        .returning("array<string, \\Talario\\Tensor>"),
    ]
}

fn metadata(file: &Gguf, _: &Call<'_>) -> Outcome {
    let plain = |value: &Value| match value {
        Value::Scalar(scalar) => Reply::Scalar(*scalar),
        Value::String(text) => text.clone().into(),
        list => list.to_string().into(),
    };
    keyed(Limits::current().collect(file.metadata().iter().map(|(key, value)| (key.clone(), plain(value))))?)
}

fn vocabulary(file: &Gguf, _: &Call<'_>) -> Outcome {
    let (vocabulary, int) = (GgufVocabulary::of(file)?, |id: u32| Reply::Scalar(Scalar::Int(id.into())));
    let role = |role| -> Result<_> {
        Ok(vocabulary.role(role)?.map(|(text, id)| (role, Reply::List(vec![text.to_owned().into(), int(id)]))))
    };
    Ok(Reply::Map(vec![
        ("size", vocabulary.size().into()),
        ("roles", Reply::Map([role("bos")?, role("eos")?].into_iter().flatten().collect())),
        ("endIds", Reply::List(vocabulary.end_ids()?.into_iter().map(int).collect())),
    ]))
}

fn tokenizer(call: &Call<'_>) -> Outcome {
    let file = call.held::<Gguf>(0)?;
    let (vocabulary, identity) = (GgufVocabulary::of(file)?, file.weights().identity());
    Ok(Reply::Handle(warm::file_tokenizer(identity, TOKEN_BYTES * vocabulary.size(), || vocabulary.tokenizer())?))
}
