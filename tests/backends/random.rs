//! The random ops have the distributions they claim. That devices agree on them is checked with the other ops.

use talario::{Result, Tensor, manual_seed};

use crate::support::devices::cpu;
use crate::support::values;

const DRAWS: usize = 100_000;

/// The Kolmogorov-Smirnov test, at the 0.1% level.
fn assert_distributed(draws: &Tensor, cdf: impl Fn(f64) -> f64) {
    let mut sorted = values(draws);
    sorted.sort_by(f32::total_cmp);
    let distance = sorted
        .iter()
        .enumerate()
        .map(|(rank, &x)| (cdf(x.into()) - rank as f64 / DRAWS as f64).abs())
        .fold(0.0, f64::max);
    assert!(distance < 1.95 / (DRAWS as f64).sqrt(), "{distance}");
}

#[test]
fn floats_are_uniform_or_normal() -> Result<()> {
    let normal = |x: f64| 0.5 * (1.0 + libm::erf(x / 2f64.sqrt()));
    manual_seed(1);
    assert_distributed(&Tensor::rand(DRAWS, &cpu())?, |x| x);
    assert_distributed(&Tensor::randn(DRAWS, &cpu())?, normal);
    let filled = Tensor::zeros(DRAWS, &cpu())?;
    filled.uniform_with_(-2.0, 6.0)?;
    assert_distributed(&filled, |x| (x + 2.0) / 8.0);
    filled.normal_with_(3.0, 0.5)?;
    assert_distributed(&filled, |x| normal((x - 3.0) / 0.5));
    Ok(())
}

#[test]
fn integers_cover_their_range_evenly() -> Result<()> {
    manual_seed(1);
    let mut counts = [0usize; 5];
    Tensor::randint_with(-2, 3, DRAWS, None, &cpu(), false)?
        .to_vec::<i64>()?
        .iter()
        .for_each(|draw| counts[(draw + 2) as usize] += 1);
    assert!(counts.iter().all(|count| count.abs_diff(DRAWS / 5) < 500), "{counts:?}");
    Ok(())
}

#[test]
fn every_permutation_is_as_likely() -> Result<()> {
    manual_seed(1);
    let mut counts = std::collections::BTreeMap::new();
    for _ in 0..6000 {
        *counts.entry(Tensor::randperm(3, &cpu())?.to_vec::<i64>()?).or_insert(0usize) += 1;
    }
    assert!(counts.keys().eq([[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]].iter()));
    assert!(counts.values().all(|count| count.abs_diff(1000) < 110), "{counts:?}");
    Ok(())
}

#[test]
fn a_seed_repeats_a_sequence_of_different_draws() -> Result<()> {
    let draws = |seed| {
        manual_seed(seed);
        [(); 2].map(|()| values(&Tensor::rand(4, &cpu()).unwrap()))
    };
    assert_eq!(draws(1), draws(1));
    assert_ne!(draws(1)[0], draws(1)[1]);
    assert_ne!(draws(1)[0], draws(2)[0]);
    Ok(())
}
