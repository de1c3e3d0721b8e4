//! `Talario\Internal\Grammars`: constrained decoding.

use std::cell::RefCell;

use talario::{DType, Result, Scalar, Tensor};
use talario_core::bail;
use talario_io::text::{GrammarMatcher, Tokenizer};

use super::cells::{self, count, name};
use crate::method::{Method, Type};
use crate::settings;
use crate::value::{Input, Reply};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    let on_matcher = |name, returns, doc, body: fn(&mut GrammarMatcher, &Call<'_>) -> Result<Reply>| {
        let run = move |call: &Call<'_>| Ok(body(&mut call.held::<RefCell<GrammarMatcher>>(0)?.borrow_mut(), call)?);
        Method::new_static(name, returns, doc, run).takes("matcher", Type::HANDLE)
    };
    vec![
        Method::new_static("matcher", Type::HANDLE, "Starts a text that must follow a Lark grammar.", |call| {
            let matcher = GrammarMatcher::new(call.held::<Tokenizer>(0)?.trie()?, name(call, 1)?)?;
            Ok(Reply::handle(RefCell::new(matcher)))
        })
        .takes("tokenizer", Type::HANDLE)
        .takes("grammar", Type::STRING),
        on_matcher("mask", Type::TENSOR, "Whether each of a model's tokens may come next.", |matcher, call| {
            let mask = matcher.mask(count(call, 1), &cells::values(call.input(2), id)?)?;
            Tensor::from_bytes(&mask, [mask.len()], DType::Bool, &settings::device(None)?).map(Reply::from)
        })
        .takes("tokens", Type::INT)
        .takes("endIds", Type::ARRAY)
        .of("list<int>"),
        on_matcher("accept", Type::STRING, "Appends a token, and gives its bytes.", |matcher, call| {
            Ok(Reply::Bytes(matcher.accept(id(call.input(1))?)?.to_vec()))
        })
        .takes("id", Type::INT),
        on_matcher("isFinished", Type::BOOL, "Whether nothing can follow.", |matcher, _| {
            Ok(matcher.is_finished().into())
        }),
    ]
}

fn id(input: Input<'_>) -> Result<u32> {
    match input {
        Input::Scalar(Scalar::Int(id)) => Ok(u32::try_from(id).unwrap_or(u32::MAX)),
        _ => bail!(Argument, "a token's id is an int, not {}", Input::kind_name(input)),
    }
}
