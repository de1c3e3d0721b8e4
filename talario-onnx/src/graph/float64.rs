//! float64 where no arithmetic is done in it, so that holding it in another type changes no result.
//!
//! A cast to float64 leaves its input as it is, and a constant becomes float32. Such a value may be moved about, and
//! must end in a cast.

use std::rc::Rc;

use talario_core::{Result, ensure};

use super::{Graph, Node, Origin, Rewritten, Unsupported};
use crate::{Call, ElementType, Literal, Value, single};

/// The operators whose outputs are elements of their first input.
const MOVERS: &[&str] =
    &["Expand", "Flatten", "Gather", "Reshape", "Slice", "Squeeze", "Tile", "Transpose", "Unsqueeze"];

#[derive(Clone, Copy, PartialEq)]
enum Held {
    AsDeclared,
    /// It stands for float64, and has the same values.
    Exactly,
    /// It stands for float64, rounded to float32.
    Rounded,
}

pub(crate) fn narrow_float64(graph: &mut Graph, origins: &mut [Origin], unsupported: &mut Unsupported) -> Result<()> {
    let mut held = vec![Held::AsDeclared; origins.len()];
    for (origin, held) in origins.iter_mut().zip(&mut held) {
        if let Origin::Literal(literal, _) = origin
            && literal.ty == ElementType::FLOAT64
        {
            let numbers = literal.numbers()?;
            let is_exact = numbers.iter().all(|number| f64::from(number.to_f64() as f32) == number.to_f64());
            let bytes = numbers.iter().flat_map(|number| (number.to_f64() as f32).to_le_bytes()).collect();
            *origin = Origin::Literal(Rc::new(Literal::from_bytes(bytes, literal.shape, ElementType::FLOAT32)?), None);
            *held = if is_exact { Held::Exactly } else { Held::Rounded };
        }
    }
    follow(graph, &mut held, unsupported)
}

fn follow(graph: &mut Graph, held: &mut [Held], unsupported: &mut Unsupported) -> Result<()> {
    for node in &mut graph.nodes {
        node.subgraphs.iter_mut().try_for_each(|(_, graph)| follow(graph, held, unsupported))?;
        let first = node.input(0).map_or(Held::AsDeclared, |id| held[id]);
        let result = result(node, first);
        if result.is_none() || node.inputs.iter().skip(1).flatten().any(|&id| held[id] != Held::AsDeclared) {
            unsupported.add(format!("{} with the type float64", node.operator()));
        }
        node.outputs.iter().flatten().for_each(|&id| held[id] = result.unwrap_or(Held::AsDeclared));
        if node.cast_type() == Some(ElementType::FLOAT64) {
            node.rewritten = Some(Rewritten::Lowering(single(exactly_as_float64)?));
        }
    }
    if graph.outputs.iter().any(|&(id, _)| held[id] != Held::AsDeclared) {
        unsupported.add("a result of the type float64".into());
    }
    Ok(())
}

/// How a node's outputs are held, or `None` if they would not be what float64 gives.
fn result(node: &Node, first: Held) -> Option<Held> {
    match (first, node.cast_type()) {
        (Held::AsDeclared, Some(ElementType::FLOAT64)) => Some(Held::Exactly),
        (_, Some(ElementType::FLOAT64)) => Some(first),
        (Held::AsDeclared, _) | (Held::Exactly, Some(_)) | (_, Some(ElementType::FLOAT32)) => Some(Held::AsDeclared),
        _ if node.is("Shape") || node.is("Size") => Some(Held::AsDeclared),
        _ => MOVERS.iter().any(|mover| node.is(mover)).then_some(first),
    }
}

fn exactly_as_float64(call: &Call<'_>) -> Result<Value> {
    let ty = call.ty(0)?;
    let is_exact = |number: &i64| number.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS;
    let fits = ty.dtype().is_ok() && (ty != ElementType::INT64 || call.ints(0)?.iter().all(is_exact));
    ensure!(fits, DType, "these elements of {ty} would be rounded to float64, which is not supported");
    call.input(0).cloned()
}
