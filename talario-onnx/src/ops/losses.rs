//! The losses of classifiers.

use smallvec::smallvec;
use talario_autograd::{Functional as F, Reduction};
use talario_core::{Result, ensure};

use super::Operator;
use super::arguments::{choice, indices, like_input};
use crate::{Lowering, Node, multiple};

pub const OPERATORS: &[Operator] = &[
    ("NegativeLogLikelihoodLoss", 2..=3, |node| loss(node, false)),
    ("SoftmaxCrossEntropyLoss", 2..=3, |node| loss(node, true)),
];

fn loss(node: &Node<'_>, takes_logits: bool) -> Result<Lowering> {
    let reductions = [("mean", Reduction::Mean), ("sum", Reduction::Sum), ("none", Reduction::None)];
    let (reduction, ignored) = (choice(node, "reduction", &reductions)?, node.int("ignore_index")?.unwrap_or(i64::MIN));
    multiple(move |call| {
        let (scores, weights) = (call.float(0)?, call.optional_float(2)?.map(|weights| weights.detach()));
        ensure!(scores.dim() >= 2, Shape, "the scores must have shape [batch, classes, ..], not {}", scores.shape());
        let logarithms = if takes_logits { scores.log_softmax(1)? } else { scores };
        let loss = F::nll_loss_with(&logarithms, &indices(call, 1)?, weights.as_ref(), None, ignored, None, reduction)?;
        Ok(smallvec![like_input(call, loss)?, like_input(call, logarithms)?])
    })
}
