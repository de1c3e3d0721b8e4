//! Products whose shapes take ways of their own through the CPU's GEMM.

use talario::nn::Functional as F;
use talario::{Result, Tensor};

use crate::support::data::Random;
use crate::support::devices::{cpu, variants};
use crate::support::{assert_agree, values};

#[test]
fn tiny_matrices_are_chains_of_fused_multiply_adds_too() {
    for [count, m, k, n] in [[37, 4, 4, 4], [8, 1, 9, 1], [70, 3, 5, 7], [19, 16, 16, 16], [3000, 2, 3, 2]] {
        let mut random = Random::new(2);
        let (a, b) = (random.floats(&[count, m, k]), random.floats(&[count, n, k]));
        let results = assert_agree(&variants(), "bmm", |device| {
            let product = || a.on(device)?.bmm(&b.on(device)?.transpose(1, 2)?);
            Ok(vec![product()?, product()?.relu()?, product()?.mul(2)?])
        });
        for (at, &got) in results[0].values.iter().enumerate() {
            let (row, column) = (&a.values[at / n * k..][..k], &b.values[(at / (m * n) * n + at % n) * k..]);
            let chain = row.iter().zip(column).fold(0.0, |sum, (x, y)| x.mul_add(*y, sum));
            assert_eq!(got, f64::from(chain), "element {at} of {count} x {m} x {n}");
        }
    }
}

#[test]
fn ragged_strips_and_panels_have_the_bits_of_the_definition_on_any_threads() -> Result<()> {
    for [m, k, n] in [[49, 530, 67], [103, 70, 259], [7, 600, 131], [531, 65, 77]] {
        let random = |shape: &[usize]| Tensor::randn(shape, &cpu());
        let (a, b, bias) = (random(&[m, k])?, random(&[n, k])?, random(&[n])?);
        let (rows, columns, biases) = (values(&a), values(&b), values(&bias));
        let element = |at: usize| {
            let terms = rows[at / n * k..][..k].iter().zip(&columns[at % n * k..]);
            (terms.fold(0.0, |sum, (x, y)| x.mul_add(*y, sum)) + biases[at % n]).max(0.0)
        };
        let expected: Vec<f32> = (0..m * n).map(element).collect();
        let by_columns = |matrix: &Tensor| matrix.t()?.contiguous()?.t();
        for (a, b) in [(&a, &b), (&by_columns(&a)?, &by_columns(&b)?)] {
            // From its second use on, the weight is kept packed.
            for threads in [1, 2, 3, 7] {
                talario::set_threads(threads)?;
                let layer = || F::linear_with(a, b, Some(&bias))?.relu();
                let (plain, negated) = (layer()?, layer()?.neg()?);
                assert_eq!(values(&plain), expected, "{m}x{n}x{k} on {threads} threads");
                assert_eq!(values(&negated.neg()?), expected, "{m}x{n}x{k} with an epilogue on {threads} threads");
            }
        }
    }
    Ok(())
}
