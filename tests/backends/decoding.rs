//! What generation rests on: attention to a cache, and graphs.

use talario::nn::Functional as F;
use talario::{Device, ErrorKind, Result, Tensor};
use talario_core::Graph;
use talario_core::kernel::PagedAttention;

use crate::support::data::Random;
use crate::support::devices::{backends, cpu, variants};
use crate::support::{assert_agree, values};

/// From the queries, the keys, the values, the cache, the table and the positions.
fn attend(operands: [&Tensor; 6], bias: Option<&Tensor>, window: Option<u32>) -> Result<Tensor> {
    let [queries, keys, values, cache, table, positions] = &operands.map(|tensor| tensor.array().clone());
    let bias = bias.map(|bias| bias.array().clone());
    let attention = PagedAttention { queries, keys, values, cache, table, positions, bias: bias.as_ref() };
    attention.record(0.25, window).map(Tensor::new)
}

#[test]
fn a_token_attends_to_a_cache_with_the_bits_of_a_prompt() -> Result<()> {
    const POSITIONS: usize = 300;
    let lasts = [0, 31, 32, 170, POSITIONS - 1];
    let (count, slots) = (lasts.len(), lasts.len() * POSITIONS);
    for (heads, shared, width, is_biased, window) in
        [(6, 2, 64, false, None), (20, 1, 6, true, None), (2, 2, 144, false, Some(45))]
    {
        let (mut random, padded) = (Random::new(5), usize::next_multiple_of(width, 16));
        let [queries, fresh, cache, bias] = [
            &[count, heads, width][..],
            &[2, count, shared, width],
            &[2, shared, slots, width],
            &[count, heads, POSITIONS],
        ]
        .map(|shape| random.floats(shape));
        let table: Vec<i64> = (0..slots).map(|at| (at * 7 % slots) as i64).collect();
        let run = |device: &Device| {
            let table = Tensor::from_slice(&table, [count, POSITIONS], device)?;
            let positions = Tensor::from_slice(&lasts.map(|last| last as i64), [count], device)?;
            let (fresh, cache) = (fresh.on(device)?, F::pad(&cache.on(device)?, &[0, (padded - width) as i64])?);
            let operands =
                [&queries.on(device)?, &fresh.select(0, 0)?, &fresh.select(0, 1)?, &cache, &table, &positions];
            Ok(vec![attend(operands, Some(&bias.on(device)?).filter(|_| is_biased), window)?, cache, table])
        };
        assert_agree(&variants(), "paged attention", run);

        let [got, cache, table] = &run(&cpu())?[..] else { unreachable!() };
        for (at, last) in (0..).zip(lasts) {
            let own = table.select(0, at)?.narrow(0, 0, last as i64 + 1)?;
            let history = cache.narrow(3, 0, width as i64)?.index_select(2, &own)?;
            assert_eq!(values(&history.select(2, -1)?), values(&fresh.on(&cpu())?.select(1, at)?));

            let hidden = |key: usize| window.is_some_and(|window| key + window as usize <= last);
            let mask: Vec<f32> = (0..=last).map(|key| if hidden(key) { f32::NEG_INFINITY } else { 0.0 }).collect();
            let bias = bias.on(&cpu())?.select(0, at)?.narrow(1, 0, last as i64 + 1)?.unsqueeze(1)?;
            let mask = if is_biased { bias } else { Tensor::from_slice(&mask, [last + 1], &cpu())? };
            // With eight queries, the op takes the tiled kernel.
            let query = queries.on(&cpu())?.select(0, at)?.unsqueeze(1)?.expand([heads, 8, width])?;
            let (keys, all) = (history.select(0, 0)?, history.select(0, 1)?);
            let expected =
                F::scaled_dot_product_attention_with(&query, &keys, &all, Some(&mask), 0.0, false, Some(0.25), true)?;
            assert_eq!(values(&got.select(0, at)?), values(&expected.select(1, 0)?), "{width} wide, at {last}");
        }
    }
    Ok(())
}

#[test]
fn wild_slots_and_positions_stay_within_the_cache() {
    let mut random = Random::new(6);
    let [heads, cache] = [&[1, 2, 64][..], &[2, 2, 5, 64]].map(|shape| random.floats(shape));
    let run = |device: &Device, slots: [i64; 3], last: i64| {
        let (heads, cache) = (heads.on(device)?, Tensor::new(cache.on(device)?.array().copy()?));
        let (table, last) = (Tensor::from_slice(&slots, [1, 3], device)?, Tensor::from_slice(&[last], [1], device)?);
        attend([&heads, &heads, &heads, &cache, &table, &last], None, None)
    };
    let both = |device: &Device| Ok(vec![run(device, [-1, 1 << 40, 0], -7)?, run(device, [4, 4, 0], 2)?]);
    let results = assert_agree(&variants(), "paged attention", both);
    assert_eq!(results[0].values, results[1].values);
}

#[test]
fn a_graph_runs_again_on_what_its_tensors_hold_now() -> Result<()> {
    for device in backends() {
        let [input, total] = [(); 2].map(|()| Tensor::zeros([3], &device).unwrap());
        let (output, graph) = Graph::capture(&device, || -> Result<Tensor> {
            // More kernels than one segment holds.
            (0..2100).try_for_each(|_| total.add_(&input).map(drop))?;
            total.mul(2)
        })?;
        let (output, graph) = (output?, graph.expect("nothing was read"));
        let plans = device.stats().compiled_plans;
        graph.replay()?;
        assert_eq!(device.stats().compiled_plans, plans);
        input.copy_(&Tensor::from_slice(&[1.0f32, 2.0, 3.0], [3], &device)?)?;
        for turns in [1.0, 2.0] {
            let version = output.array().version();
            graph.replay()?;
            assert_eq!(values(&output), [4200.0, 8400.0, 12600.0].map(|value| turns * value));
            assert!(output.array().version() > version);
        }
    }
    Ok(())
}

#[test]
fn work_that_reads_a_value_or_packs_a_weight_gives_no_graph() -> Result<()> {
    let device = cpu();
    let (x, weight) = (Tensor::randn([20, 100], &device)?, Tensor::randn([100, 100], &device)?);
    assert!(Graph::capture(&device, || x.sum()?.item::<f32>())?.1.is_none());
    // The second use of a weight packs it.
    let captured = [(); 3].map(|()| Graph::capture(&device, || F::linear(&x, &weight)).unwrap().1.is_some());
    assert_eq!(captured, [true, false, true]);
    let (nested, _) = Graph::capture(&device, || Graph::capture(&device, || ()).map(drop))?;
    assert_eq!(nested.unwrap_err().kind(), ErrorKind::Argument);
    Ok(())
}
