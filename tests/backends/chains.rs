//! Random programs. Eager mode plans nothing, so it is the oracle for fusion, dead code and the memory plan.

use proptest::prelude::*;
use talario::nn::Functional as F;
use talario::{Device, Result, Tensor};

use crate::support::data::Random;
use crate::support::devices::exact_variants;
use crate::support::{assert_agree, config};

/// What to do, and to which two of the earlier values.
type Instruction = (u8, usize, usize);

/// Every value is `rows` by `columns`.
fn interpret(program: &[Instruction], [rows, columns]: [usize; 2], seed: u64, device: &Device) -> Result<Vec<Tensor>> {
    let mut random = Random::new(seed);
    let shapes: [&[usize]; 5] = [&[rows, columns], &[rows, columns], &[columns, columns], &[columns], &[2, 2, 3, 3]];
    let leaves = shapes.iter().map(|shape| random.floats(shape).leaf_on(device)).collect::<Result<Vec<_>>>()?;
    let (weight, bias, filters) = (&leaves[2], &leaves[3], &leaves[4]);
    let mut values = leaves[..2].to_vec();
    let mut observed = Vec::new();
    for &(op, a, b) in program {
        let (x, y) = (values[a % values.len()].clone(), values[b % values.len()].clone());
        let value = match op {
            0 => x.add(&y)?,
            1 => x.mul(&y.tanh()?)?,
            2 => x.div(&y.abs()?.add(1)?)?,
            3 => F::gelu(&x)?.sub(bias)?,
            4 => x.relu()?,
            5 => F::linear_with(&x, weight, bias)?,
            6 => F::linear_with(&x, weight, bias)?.relu()?,
            7 => x.matmul(&y.t()?)?.softmax(-1)?.matmul(&y)?,
            8 => x.sub(&y.mean_with(a % 2, true, None)?)?,
            9 => x.t()?.reshape([rows, columns])?,
            10 => x.index_select(0, &y.argmax_with(0, false)?.narrow(0, 0, 1)?.expand(rows)?)?,
            11 => x.select(0, (b % rows) as i64)?.expand([rows, columns])?,
            12 => {
                let images = F::conv2d_with(&x.expand([2, rows, columns])?, filters, None, 1, 1, 1, 1)?.relu()?;
                F::max_pool2d_with(&images, 3, 1, 1, 1, false)?.sum_with(0, false, None)?
            }
            13 => {
                let copy = x.copy()?;
                let earlier_view = copy.t()?;
                copy.select(1, (a % columns) as i64)?.mul_(&y.select(1, 0)?.sigmoid()?)?;
                earlier_view.t()?
            }
            14 => {
                let buffer = x.detach().copy()?;
                observed.push(buffer.mul(2)?);
                buffer.narrow(0, 0, 1)?.zero_()?;
                buffer.add(&y)?
            }
            15 => {
                drop(x.exp()?.sum()?);
                y
            }
            16 => {
                observed.push(x.detach());
                device.flush()?;
                y
            }
            17 => F::layer_norm_with(&x, columns, bias, bias, 1e-3)?.add(&y)?,
            18 => F::dropout(&x.log_softmax(-1)?)?.mul(&y.amax_with(1, true)?)?,
            19 => F::gelu(&F::linear(&x, weight)?)?.add(&y)?.half()?.float()?,
            20 => x.mul(&y)?.sum_with(0, true, None)?.add(&x.square()?.mean()?)?.r#where(&y.gt(0)?, &x)?,
            21 => Tensor::cat_with(
                &x.split_with((columns as i64 + 1) / 2, 1)?
                    .iter()
                    .rev()
                    .map(Tensor::sin)
                    .collect::<Result<Vec<_>>>()?,
                1,
            )?,
            22 => {
                let (total, product) = (x.detach().copy()?, y.detach().matmul(&weight.detach())?);
                total.add_(&product)?;
                total.div_(&total.abs()?.sum_with(1, true, None)?.add(1)?)?;
                observed.push(product);
                total.add(&x)?
            }
            23 => {
                F::scaled_dot_product_attention_with(&x, &y, &x, None, 0.2 * (a % 2) as f64, b % 2 == 0, None, false)?
            }
            _ => {
                // Dropping a handle is what makes a value internal to a plan.
                values.remove(a % values.len());
                x.sigmoid()?
            }
        };
        values.push(value);
    }
    let last = values.pop().unwrap();
    drop(values);
    let labels = Tensor::randint_with(0, columns, rows, None, device, false)?;
    let loss = F::cross_entropy(&last, &labels)?.add(&last.mean()?)?;
    loss.backward()?;
    Ok(observed.into_iter().chain([loss]).chain(leaves.iter().filter_map(Tensor::grad)).collect())
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn chains_of_ops_have_the_same_bits_everywhere(
        program in prop::collection::vec((0..27u8, 0..64usize, 0..64usize), 1..24),
        size in [1..40usize, 1..140usize],
        seed: u64,
    ) {
        assert_agree(&exact_variants(), "a chain", |device| interpret(&program, size, seed, device));
    }
}
