//! What `Talario\NN\Module` needs to know of a tensor, and of its own code.

use crate::method::{Method, Type};
use crate::value::Reply;

pub fn methods() -> Vec<Method> {
    let doc = "Whether it is a leaf that requires a gradient, or did before it was frozen.";
    vec![
        Method::new_static("isParameter", Type::BOOL, doc, |call| {
            Ok(call.tensor(0).is_some_and(|tensor| tensor.is_parameter()).into())
        })
        .takes("tensor", Type::TENSOR),
        Method::new_static("memberAccesses", Type::ARRAY, "The kind and the name of each, in a method.", |call| {
            let [class, method] = [0, 1].map(|position| call.bytes(position).unwrap_or_default());
            let pair = |(kind, name)| Reply::List(vec![Reply::Bytes(vec![kind]), Reply::Bytes(name)]);
            Ok(Reply::List(crate::zend::member_accesses(class, method).into_iter().map(pair).collect()))
        })
        .takes("class", Type::STRING)
        .takes("method", Type::STRING)
        .returning("list<array{string, string}>"),
    ]
}
