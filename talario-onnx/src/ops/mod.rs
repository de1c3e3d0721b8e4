//! The lowering of each operator to Talario's ops, a family to a file.

mod activations;
mod arguments;
mod arithmetic;
mod attention;
mod casts;
mod convolution;
mod detection;
mod generators;
mod host;
mod indexing;
mod integer_products;
mod logic;
mod losses;
mod microsoft;
mod ml;
mod normalization;
mod parts;
mod pooling;
mod products;
mod quantization;
mod random;
mod recurrent;
mod reductions;
mod resize;
mod sampling;
mod scattering;
mod sequences;
mod shapes;
mod signal;
mod window;

use std::ops::RangeInclusive;

use talario_core::{Result, ensure};

use crate::{Lowering, Node};

/// An operator's name, how many inputs it takes, and the function that checks a node at load and gives its lowering.
type Operator = (&'static str, RangeInclusive<usize>, fn(&Node<'_>) -> Result<Lowering>);

/// The most inputs of a variadic operator.
const MANY: usize = usize::MAX;

const DOMAINS: &[(&str, &[&[Operator]])] = &[
    (
        "",
        &[
            activations::OPERATORS,
            arithmetic::OPERATORS,
            attention::OPERATORS,
            casts::OPERATORS,
            convolution::OPERATORS,
            detection::OPERATORS,
            generators::OPERATORS,
            indexing::OPERATORS,
            integer_products::OPERATORS,
            logic::OPERATORS,
            losses::OPERATORS,
            normalization::OPERATORS,
            parts::OPERATORS,
            pooling::OPERATORS,
            products::OPERATORS,
            quantization::OPERATORS,
            random::OPERATORS,
            recurrent::OPERATORS,
            reductions::OPERATORS,
            resize::OPERATORS,
            sampling::OPERATORS,
            scattering::OPERATORS,
            sequences::OPERATORS,
            shapes::OPERATORS,
            signal::OPERATORS,
        ],
    ),
    ("ai.onnx.ml", ml::FAMILIES),
    ("com.microsoft", &[microsoft::OPERATORS]),
];

fn all() -> impl Iterator<Item = (&'static str, &'static Operator)> {
    DOMAINS.iter().flat_map(|&(domain, families)| families.iter().copied().flatten().map(move |own| (domain, own)))
}

/// The operator of this name, which checks a node and gives its lowering. The default domain is "".
pub fn find(domain: &str, op_type: &str) -> Option<impl Fn(&Node<'_>) -> Result<Lowering> + use<>> {
    let (_, (_, inputs, lower)) = all().find(|&(own, (name, ..))| *name == op_type && own == domain)?;
    Some(move |node: &Node<'_>| {
        let count = (0..node.input_count()).rfind(|&at| node.has_input(at)).map_or(0, |last| last + 1);
        ensure!(inputs.contains(&count), File, "{count} inputs");
        lower(node)
    })
}

/// The domain and the name of each operator.
pub fn names() -> impl Iterator<Item = (&'static str, &'static str)> {
    all().map(|(domain, &(name, ..))| (domain, name))
}

/// Whether an operator may give other results for the same inputs.
pub fn is_random(op_type: &str) -> bool {
    random::OPERATORS.iter().any(|&(name, ..)| name == op_type)
}
