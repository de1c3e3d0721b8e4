//! Linear layers, embeddings, dropout and chains.

use std::cell::Cell;

use super::{BagMode, Functional, Members, Module, init};
use crate::{Device, Result, Tensor};

/// A fully connected layer.
#[derive(Debug)]
#[non_exhaustive]
pub struct Linear {
    /// Of shape `[out_features, in_features]`.
    pub weight: Tensor,
    /// Of shape `[out_features]`.
    pub bias: Option<Tensor>,
}

impl Linear {
    /// A layer with a bias and random weights.
    pub fn new(in_features: usize, out_features: usize, device: &Device) -> Result<Self> {
        let (weight, bias) = init::weight_and_bias(&[out_features, in_features], out_features, device)?;
        Ok(Self { weight, bias })
    }
}

impl Module for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::linear_with(input, &self.weight, self.bias.as_ref())
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight).parameter("bias", &self.bias)
    }
}

/// A table of vectors, looked up by int64 indices.
#[derive(Debug)]
#[non_exhaustive]
pub struct Embedding {
    /// Of shape `[num_embeddings, embedding_dim]`.
    pub weight: Tensor,
    padding_idx: Option<i64>,
}

impl Embedding {
    /// A table of standard normal numbers.
    pub fn new(num_embeddings: usize, embedding_dim: usize, device: &Device) -> Result<Self> {
        Self::new_with(num_embeddings, embedding_dim, None, device)
    }

    /// The same, with a row that starts at zero and is not trained.
    pub fn new_with(
        num_embeddings: usize,
        embedding_dim: usize,
        padding_idx: impl Into<Option<i64>>,
        device: &Device,
    ) -> Result<Self> {
        let (weight, padding_idx) = (Tensor::randn([num_embeddings, embedding_dim], device)?, padding_idx.into());
        if let Some(row) = padding_idx {
            weight.select(0, row).map_err(|error| error.in_op("Embedding"))?.zero_()?;
        }
        weight.requires_grad_(true)?;
        Ok(Self { weight, padding_idx })
    }
}

impl Module for Embedding {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::embedding_with(input, &self.weight, self.padding_idx, None, 2.0, false, false)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight)
    }
}

/// A table of vectors that gives one vector for each bag of int64 indices. `forward` takes a bag in each row.
#[derive(Debug)]
#[non_exhaustive]
pub struct EmbeddingBag {
    /// Of shape `[num_embeddings, embedding_dim]`.
    pub weight: Tensor,
    /// How a bag's vectors become one. The default is their mean.
    pub mode: BagMode,
    padding_idx: Option<i64>,
}

impl EmbeddingBag {
    /// A table of standard normal numbers.
    pub fn new(num_embeddings: usize, embedding_dim: usize, device: &Device) -> Result<Self> {
        Self::new_with(num_embeddings, embedding_dim, None, device)
    }

    /// The same, with an index that bags leave out.
    pub fn new_with(
        num_embeddings: usize,
        embedding_dim: usize,
        padding_idx: impl Into<Option<i64>>,
        device: &Device,
    ) -> Result<Self> {
        let Embedding { weight, padding_idx } =
            Embedding::new_with(num_embeddings, embedding_dim, padding_idx, device)?;
        Ok(Self { weight, mode: BagMode::Mean, padding_idx })
    }

    /// With `offsets`, the bags are the runs of a list that start there. `per_sample_weights` scale the terms of a sum.
    pub fn forward_with(
        &self,
        input: &Tensor,
        offsets: Option<&Tensor>,
        per_sample_weights: Option<&Tensor>,
    ) -> Result<Tensor> {
        let &Self { ref weight, mode, padding_idx } = self;
        Functional::embedding_bag_with(
            input,
            weight,
            offsets,
            None,
            2.0,
            false,
            mode,
            false,
            per_sample_weights,
            false,
            padding_idx,
        )
    }
}

impl Module for EmbeddingBag {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.forward_with(input, None, None)
    }

    fn members(&self) -> Members<'_> {
        Members::new().parameter("weight", &self.weight)
    }
}

/// In training, zeroes elements at random and scales up the rest.
#[derive(Debug)]
pub struct Dropout {
    /// The chance that an element is zeroed.
    pub p: f64,
    training: Cell<bool>,
}

impl Dropout {
    /// A layer in training mode.
    pub fn new(p: f64) -> Self {
        Self { p, training: Cell::new(true) }
    }

    /// The probability in effect: `p` in training mode, and otherwise 0.
    pub(super) fn chance(&self) -> f64 {
        if self.training.get() { self.p } else { 0.0 }
    }
}

impl Module for Dropout {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Functional::dropout_with(input, self.p, self.training.get(), false)
    }

    fn members(&self) -> Members<'_> {
        Members::new().mode(&self.training)
    }
}

/// Modules that run one after another. A layer's keys start with its position. A closure takes up a position too.
#[derive(Default)]
pub struct Sequential(Vec<Box<dyn Module>>);

impl Sequential {
    /// A chain with no layers yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends a layer.
    #[must_use]
    pub fn then(mut self, layer: impl Module + 'static) -> Self {
        self.0.push(Box::new(layer));
        self
    }
}

impl Module for Sequential {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        self.0.iter().try_fold(input.clone(), |value, layer| layer.forward(&value))
    }

    fn members(&self) -> Members<'_> {
        self.0.iter().enumerate().fold(Members::new(), |members, (index, layer)| members.module(index, &**layer))
    }
}
