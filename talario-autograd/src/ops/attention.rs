//! Attention.

use talario_core::{DType, Result, ensure};
use talario_macros::ops;

use crate::{Functional, Tensor};

#[ops]
impl Functional {
    /// For each query of [.., queries, features], the values weighted by the softmax of its products with the keys.
    /// A bool mask is true where a query may attend, and a float one is added to the products. With `enableGqa`,
    /// several heads of queries share one of keys and values.
    #[op(samples(
        "[n,l,e], [n,s,e], [n,s,v]",
        "[n,2,l,e], [n,2,s,e], [n,2,s,v], isCausal=true",
        "[l,e], [n,s,e], [n,s,v], bool[l,s], scale=0.3",
        "[n,l,e], [n,s,e], [n,s,v], [n,1,s]",
        "[4,l,e], [2,s,e], [2,s,v], enableGqa=true"
    ))]
    pub fn scaled_dot_product_attention(
        query: &Tensor,
        key: &Tensor,
        value: &Tensor,
        #[default(None)] attn_mask: Option<&Tensor>,
        #[default(0.0)] dropout_p: f64,
        #[default(false)] is_causal: bool,
        #[default(None)] scale: Option<f64>,
        #[default(false)] enable_gqa: bool,
    ) -> Result<Tensor> {
        let [q, k, v] = [query, key, value].map(Tensor::shape);
        let least = if enable_gqa { 3 } else { 2 };
        ensure!(
            q.len().min(k.len()).min(v.len()) >= least && q.last() == k.last() && k[k.len() - 2] == v[v.len() - 2],
            Shape,
            "the query {q}, key {k} and value {v} do not have shapes [.., queries, features], [.., keys, features] and [.., keys, any]"
        );
        query.expect_float32("the query")?;
        let shared = |heads: &Tensor| {
            if !enable_gqa {
                return Ok(heads.clone());
            }
            let (wanted, own) = (query.size(-3)?, heads.size(-3)?);
            ensure!(
                own > 0 && wanted.is_multiple_of(own),
                Shape,
                "{wanted} heads of queries cannot share {own} of keys or values"
            );
            heads.repeat_interleave_with((wanted / own) as i64, -3, None)
        };

        let scale = scale.unwrap_or((q[q.len() - 1].max(1) as f64).sqrt().recip());
        let mut scores = query.mul(scale)?.matmul(&shared(key)?.transpose(-2, -1)?)?;
        if is_causal {
            let earlier =
                Tensor::ones_with([q[q.len() - 2], k[k.len() - 2]], DType::Bool, &query.device(), false)?.tril()?;
            scores = scores.r#where(&earlier, f64::NEG_INFINITY)?;
        }
        if let Some(mask) = attn_mask {
            let fits = mask.array().broadcast_to(&scores.shape()).is_ok();
            ensure!(
                fits,
                Shape,
                "a mask of shape {} does not broadcast to the scores, of shape {}",
                mask.shape(),
                scores.shape()
            );
            scores = match mask.dtype() {
                DType::Bool => scores.r#where(mask, f64::NEG_INFINITY)?,
                _ => mask.expect_floating("a mask that is not bool").and_then(|()| scores.add(mask))?,
            };
        }
        Self::dropout_with(&scores.normalized_exponentials(-1, true)?, dropout_p, true, false)?.matmul(&shared(value)?)
    }
}
