//! Products with what follows them: a bias, or a batch normalisation.

use smallvec::smallvec;
use talario_autograd::Functional;
use talario_core::{Result, Shape, ensure};

use super::matcher::{Matcher, Uses};
use super::{Found, is_float32};
use crate::graph::{Graph, Id, Node, Origin, Rewritten};
use crate::{Call, Outputs, Value, multiple};

/// `x @ weight + bias`.
pub(super) fn linear(matcher: &mut Matcher<'_>, result: Id) -> Option<Found> {
    matcher.either(result, "Add", |matcher, product, bias| {
        let [x, weight] = matcher.inputs(product, "MatMul")?;
        let inputs = [x, weight, bias].map(Some).into();
        matcher.is_stored(bias).then(|| Found { name: "MatMul", inputs, fusion: Box::new(multiply) })
    })
}

fn multiply(call: &Call<'_>) -> Result<Option<Value>> {
    let (x, weight, bias) = (call.shape(0)?, call.shape(1)?, call.shape(2)?);
    if !(is_float32(call) && weight.len() == 2 && x.last() == Some(&weight[0]) && bias == [weight[1]]) {
        return Ok(None);
    }
    Ok(Some(Functional::linear_with(&call.tensor(0)?, &call.tensor(1)?.t()?, Some(&call.tensor(2)?))?.into()))
}

/// Puts each batch normalisation with running statistics into the filters and the bias of the convolution before it.
///
/// Those are computed by a node of their own. So they are folded once for inference, and are on the tape in training,
/// where the filters, the scale and the shift each get their own gradient.
pub(super) fn fold_batch_norms(graph: &mut Graph, origins: &mut Vec<Origin>, counts: &mut Vec<usize>) -> Result<()> {
    let uses = Uses::new(&graph.nodes, origins, counts);
    let pair = |(at, norm): (usize, &Node)| {
        let is_plain = |(name, _): &(String, _)| matches!(&**name, "epsilon" | "momentum" | "training_mode");
        let (input, eps) = (norm.input(0)?, norm.float("epsilon", 1e-5)?);
        let convolution = *uses.producers.get(&input).filter(|&&at| graph.nodes[at].is("Conv"))?;
        let fits = norm.is("BatchNormalization")
            && norm.inputs.len() == 5
            && norm.output().is_some()
            && norm.int("training_mode", 0) == Some(0)
            && norm.attributes.iter().all(is_plain)
            && (2..=3).contains(&graph.nodes[convolution].inputs.len())
            && uses.counts[input] == 1;
        fits.then_some((convolution, at, eps))
    };
    let pairs: Vec<_> = graph.nodes.iter().enumerate().filter_map(pair).collect();
    let mut convolutions: Vec<_> = graph.nodes.iter().map(|_| None).collect();
    for (from, at, eps) in pairs {
        let (mut convolution, norm) = (std::mem::take(&mut graph.nodes[from]), &mut graph.nodes[at]);
        let folded = [Some(origins.len()), Some(origins.len() + 1)];
        origins.extend([Origin::Computed, Origin::Computed]);
        counts.extend([1, 1]);
        norm.inputs.splice(..1, [convolution.input(1), convolution.input(2)]);
        norm.rewritten = Some(Rewritten::Lowering(multiple(move |call| fold(call, eps))?));
        convolution.inputs.splice(1.., folded);
        convolution.outputs = std::mem::replace(&mut norm.outputs, folded.into());
        convolution.outputs.truncate(1);
        convolutions[at] = Some(convolution);
    }
    let nodes = std::mem::take(&mut graph.nodes).into_iter().zip(convolutions);
    graph.nodes = nodes.flat_map(|(node, convolution)| [Some(node), convolution]).flatten().collect();
    Ok(())
}

/// From the filters, the bias, the scale, the shift, the mean and the variance to new filters and a new bias.
fn fold(call: &Call<'_>, eps: f32) -> Result<Outputs> {
    let (filters, ty) = (call.float(0)?, call.ty(0)?);
    let channels = filters.size(0)?;
    for shape in (1..6).filter_map(|at| call.get(at)).map(Value::shape) {
        let shape = shape?;
        ensure!(shape == [channels], Shape, "an input has shape {shape}, but there are {channels} channels");
    }
    let factor = call.float(2)?.div(&call.float(5)?.add(eps)?.sqrt()?)?;
    let centered = match call.optional_float(1)? {
        Some(bias) => bias.sub(&call.float(4)?)?,
        None => call.float(4)?.neg()?,
    };
    let along: Shape = (0..filters.dim()).map(|dim| if dim == 0 { channels } else { 1 }).collect();
    let (filters, bias) = (filters.mul(&factor.reshape(along)?)?, centered.mul(&factor)?.add(&call.float(3)?)?);
    Ok(smallvec![Value::new(filters, ty)?, Value::new(bias, ty)?])
}
