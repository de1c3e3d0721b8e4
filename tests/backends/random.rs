//! The random ops have the distributions they claim. That devices agree on them is checked with the other ops.

use talario::nn::Functional as F;
use talario::{Device, Result, Tensor, manual_seed};

use crate::support::devices::{backends, cpu};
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

/// The gamma distribution's function, by its series.
fn gamma_cdf(alpha: f64, x: f64) -> f64 {
    let terms = (1..).scan(1.0, |term, k| Some(std::mem::replace(term, *term * x / (alpha + f64::from(k)))));
    terms.take_while(|&term| term > 1e-17).sum::<f64>() * (alpha * x.ln() - x - libm::lgamma(alpha + 1.0)).exp()
}

#[test]
fn gamma_draws_have_their_distribution_and_move_with_their_quantile() -> Result<()> {
    manual_seed(1);
    for alpha in [0.125, 0.75, 1.0, 2.5, 30.0, 2000.0] {
        let concentration = Tensor::full_with(DRAWS, alpha, None, &cpu(), true)?;
        let draws = concentration.standard_gamma()?;
        assert_distributed(&draws, |x| gamma_cdf(alpha, x));
        draws.narrow(0, 0, 500)?.sum()?.backward()?;
        for (x, slope) in
            values(&draws).into_iter().map(f64::from).zip(values(&concentration.grad().unwrap())).take(500)
        {
            let (density, step) = (((alpha - 1.0) * x.ln() - x - libm::lgamma(alpha)).exp(), 1e-4 * alpha.sqrt());
            let expected = (gamma_cdf(alpha - step, x) - gamma_cdf(alpha + step, x)) / (2.0 * step) / density;
            assert!((f64::from(slope) / expected - 1.0).abs() < 1e-4, "{slope} at {x} of {alpha}, not {expected}");
        }
    }
    let edges = values(&Tensor::from_slice(&[0.0, 1e-30, -1.0, f32::NAN], 4, &cpu())?.standard_gamma()?);
    assert!(edges[..2] == [f32::MIN_POSITIVE; 2] && edges[2..].iter().all(|draw| draw.is_nan()), "{edges:?}");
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

/// Each count is within five standard deviations of its share of the draws.
fn assert_frequencies(counts: &Tensor, shares: &[f64]) {
    assert_eq!(counts.numel(), shares.len());
    for (count, share) in values(counts).into_iter().zip(shares) {
        let expected = share * DRAWS as f64;
        assert!(
            (f64::from(count) - expected).abs() <= 5.0 * (expected * (1.0 - share)).sqrt(),
            "{count}, not {expected}"
        );
    }
}

#[test]
fn classes_are_drawn_in_proportion_to_their_weights() -> Result<()> {
    backends().iter().try_for_each(assert_drawn_in_proportion)
}

fn assert_drawn_in_proportion(device: &Device) -> Result<()> {
    manual_seed(2);
    let weights = Tensor::from_slice(&[0.0f32, 1.0, 0.0, 3.0, 4.0], 5, device)?;
    let counts = |draws: Tensor| F::one_hot_with(&draws.flatten()?, 5)?.sum_with(0, false, None);
    let (rows, shares) = (weights.expand([DRAWS, 5])?, [0.0, 0.125, 0.0, 0.375, 0.5]);
    assert_frequencies(&counts(weights.multinomial_with(DRAWS as i64, true)?)?, &shares);
    assert_frequencies(&counts(rows.multinomial(1)?)?, &shares);
    // The chance of being second is that of another's being first, times its own among the rest.
    let second =
        shares.map(|own| shares.iter().filter(|&&first| first != own).map(|first| first * own / (1.0 - first)).sum());
    assert_frequencies(&counts(rows.multinomial(2)?.select(1, 1)?)?, &second);
    assert_frequencies(&rows.div(4)?.bernoulli()?.sum_with(0, false, None)?, &[0.0, 0.25, 0.0, 0.75, 1.0]);
    Ok(())
}

#[test]
fn dropout_keeps_the_mean_and_its_gradient_has_the_same_mask() -> Result<()> {
    manual_seed(3);
    for whole_channels in [false, true] {
        let x = Tensor::ones_with([DRAWS, 2, 1, 2], None, &cpu(), true)?;
        let input = x.transpose(1, 3)?;
        let dropped = if whole_channels {
            F::dropout2d_with(&input, 0.2, true, false)?
        } else {
            F::dropout_with(&input, 0.2, true, false)?
        };
        dropped.sum()?.backward()?;
        assert_frequencies(&dropped.eq(1.25)?.sum_with(0, false, None)?, &[0.8; 4]);
        assert!(x.grad().unwrap().transpose(1, 3)?.equal(&dropped)?);
        assert_eq!(dropped.select(3, 0)?.equal(&dropped.select(3, 1)?)?, whole_channels);
        assert!(F::dropout_with(&x, 0.2, false, false)?.equal(&x)?);
    }
    Ok(())
}

#[test]
fn a_like_form_draws_what_its_plain_form_does() -> Result<()> {
    let (like, state) = (Tensor::zeros([2, 3], &cpu())?, talario::rng_state());
    let draws = [
        Tensor::rand_like(&like)?,
        Tensor::randn_like(&like)?,
        Tensor::randint_like_with(&like, 9, None, None, None, false)?,
    ];
    talario::set_rng_state(state);
    let plain = [
        Tensor::rand([2, 3], &cpu())?,
        Tensor::randn([2, 3], &cpu())?,
        Tensor::randint_with(0, 9, [2, 3], None, &cpu(), false)?,
    ];
    assert_eq!(draws.each_ref().map(values), plain.each_ref().map(values));
    Ok(())
}
