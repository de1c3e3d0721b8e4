//! Sizes that reach the paths which small samples do not: every tile, several passes and chunks, many tasks.

use proptest::prelude::*;
use talario::nn::Functional as F;
use talario::{DType, Device, ErrorKind, Result, Tensor};

use crate::support::data::{Data, Random};
use crate::support::devices::{backends, cpu, exact_variants, variants};
use crate::support::{assert_agree, config, floats, values};

/// A result, and the gradient of each input.
fn with_gradients(inputs: &[Data], device: &Device, op: impl Fn(&[Tensor]) -> Result<Tensor>) -> Result<Vec<Tensor>> {
    let leaves = inputs.iter().map(|data| data.leaf_on(device)).collect::<Result<Vec<_>>>()?;
    let result = op(&leaves)?;
    result.backward_with(Some(&Tensor::randn(result.shape(), device)?), false)?;
    Ok(std::iter::once(result).chain(leaves.iter().filter_map(Tensor::grad)).collect())
}

fn size(most: usize) -> impl Strategy<Value = usize> {
    prop_oneof![1..20usize, 1..most, (1..most / 16).prop_map(|vectors| 16 * vectors)]
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn a_product_is_a_chain_of_fused_multiply_adds_in_ascending_k(m in size(200), n in size(600), k in size(900), seed: u64) {
        let mut random = Random::new(seed);
        let (a, b) = (random.floats(&[m, k]), random.floats(&[k, n]));
        let results = assert_agree(&variants(), "matmul", |device| Ok(vec![a.on(device)?.matmul(&b.on(device)?)?]));
        for (index, &got) in results[0].values.iter().enumerate() {
            let chain = (0..k).fold(0.0, |sum, at| a.values[index / n * k + at].mul_add(b.values[at * n + index % n], sum));
            prop_assert_eq!(got, f64::from(chain), "element {}", index);
        }
    }

    #[test]
    fn convolutions_agree(
        (images, groups, from, to) in (1..4usize, 1..3usize, size(48), size(48)),
        (plane, kernel, stride, padding, dilation) in ([7..24usize, 7..24usize], [1..4usize, 1..4usize], 1..3, 0..3, 1..3),
        seed: u64,
    ) {
        let mut random = Random::new(seed);
        let shapes: [&[usize]; 3] = [&[images, groups * from, plane[0], plane[1]], &[groups * to, from, kernel[0], kernel[1]], &[groups * to]];
        let inputs = shapes.map(|shape| random.floats(shape));
        assert_agree(&variants(), "conv2d", |device| {
            with_gradients(&inputs, device, |x| F::conv2d_with(&x[0], &x[1], &x[2], stride, padding, dilation, groups as i64))
        });
    }

    #[test]
    fn depthwise_convolutions_agree(
        (images, groups, from, to) in (1..9usize, 2..40usize, 1..3usize, 1..3usize),
        (plane, kernel, stride, padding, dilation) in ([9..24usize, 9..80usize], [1..5usize, 1..5usize], 1..3, 0..3, 1..3),
        seed: u64,
    ) {
        let mut random = Random::new(seed);
        let shapes: [&[usize]; 3] = [&[images, groups * from, plane[0], plane[1]], &[groups * to, from, kernel[0], kernel[1]], &[groups * to]];
        let inputs = shapes.map(|shape| random.floats(shape));
        // The scalar kernels, which are among the variants, take the general path.
        assert_agree(&variants(), "conv2d", |device| {
            with_gradients(&inputs, device, |x| {
                let features = F::conv2d_with(&x[0].relu()?, &x[1], &x[2], stride, padding, dilation, groups as i64)?;
                if seed % 2 == 0 { features.relu() } else { features.tanh() }
            })
        });
    }

    #[test]
    fn a_relu_before_max_pooling_agrees(
        (plane, kernel, stride, padding, dilation) in ([7..20usize, 7..20usize], 2..4, 1..4, 0..2, 1..3),
        seed: u64,
    ) {
        let mut random = Random::new(seed);
        let mut input = random.floats(&[2, 3, plane[0], plane[1]]);
        input.values.iter_mut().step_by(7).for_each(|value| *value = random.wild());
        assert_agree(&variants(), "maxPool2d", |device| {
            with_gradients(std::slice::from_ref(&input), device, |x| {
                F::max_pool2d_with(&x[0].sub(0.7)?.relu()?, kernel, stride, padding, dilation, false)?.mul(3)
            })
        });
    }

    #[test]
    fn long_reductions_agree(outer in size(300), len in size(5000), inner in 1..12usize, seed: u64) {
        let data = Random::new(seed).floats(&[outer.min(400_000 / (len * inner)).max(1), len, inner]);
        assert_agree(&variants(), "reductions", |device| {
            let x = data.on(device)?;
            Ok(vec![x.sum()?, x.sum_with(1, false, None)?, x.sum_with([0, 2], false, None)?, x.amax_with(0, false)?, x.argmin_with(1, false)?])
        });
    }
}

#[test]
fn sums_down_many_columns_agree() {
    let mut random = Random::new(8);
    let inputs = [random.floats(&[2100, 530]), random.floats(&[70, 4100])];
    assert_agree(&exact_variants(), "columns", |device| {
        let [long, wide] = [inputs[0].on(device)?, inputs[1].on(device)?];
        Ok(vec![long.sum_with(0, false, None)?, wide.square()?.sum_with(0, false, None)?])
    });
}

#[test]
fn sums_down_short_columns_have_the_bits_of_sums_along_rows() {
    for (len, width) in [(5, 200), (9, 40), (16, 300), (17, 130), (24, 9), (32, 50), (33, 140), (64, 129), (65, 40)] {
        let x = Random::new(len as u64).floats(&[2, len, width]);
        let results = assert_agree(&exact_variants(), "short columns", |device| {
            let x = x.on(device)?.contiguous()?;
            let rows = x.transpose(1, 2)?.contiguous()?;
            device.synchronize()?;
            Ok(vec![x.sum_with(1, false, None)?, rows.sum_with(2, false, None)?, x.exp()?.sum_with(1, false, None)?])
        });
        assert_eq!(results[0].values, results[1].values, "{len} by {width}");
    }
}

#[test]
fn a_long_product_adds_its_chains_in_order_whatever_the_batch() {
    // A CPU splits the first and the third along k, and not the second. The last has several groups of chains.
    for [m, n, k] in [[1, 260, 2500], [253, 260, 2500], [5, 3, 9001], [1, 2, (1 << 20) + 700]] {
        let mut random = Random::new(3);
        let (b, a) = (random.floats(&[k, n]), random.floats(&[m, k]));
        let mut devices = exact_variants();
        // lavapipe would end the loops of a single workgroup that long.
        devices.retain(|subject| k < 1 << 20 || !subject.name.ends_with("minimum limits"));
        let results = assert_agree(&devices, "matmul", |device| Ok(vec![a.on(device)?.matmul(&b.on(device)?)?]));
        let in_order = |terms: &[f32]| terms.iter().fold(-0.0, |sum, term| sum + term);
        for (index, &got) in results[0].values.iter().enumerate().step_by(1 + m / 4) {
            let term = |sum: f32, at: usize| a.values[index / n * k + at].mul_add(b.values[at * n + index % n], sum);
            let chains: Vec<f32> =
                (0..k).step_by(512).map(|first| (first..k.min(first + 512)).fold(0.0, term)).collect();
            let groups: Vec<f32> = chains.chunks(2048).map(in_order).collect();
            assert_eq!(got, f64::from(in_order(&groups)), "element {index} of {m}x{n}x{k}");
        }
    }
}

#[test]
fn a_depthwise_convolution_with_several_chains_agrees() {
    let mut random = Random::new(5);
    let inputs = [&[1, 32, 46, 92 + 2048][..], &[32, 1, 46, 46]].map(|shape| random.floats(shape));
    let on_cpus: Vec<_> = variants().into_iter().filter(|subject| subject.device.info().id == "cpu").collect();
    assert_agree(&on_cpus, "conv2d", |device| {
        Ok(vec![F::conv2d_with(&inputs[0].on(device)?, &inputs[1].on(device)?, None, 1, 0, 1, 32)?])
    });
}

#[test]
fn attention_in_large_blocks_agrees() {
    // Enough heads for blocks of 64 rows on a GPU. The ends are ragged, one width takes two slabs, and long rows of
    // keys have variants of their own.
    for (causal, masked, dropout, [heads, queries, keys, key_width, value_width]) in [
        (true, false, 0.0, [64, 70, 70, 48, 48]),
        (false, true, 0.2, [64, 65, 97, 80, 48]),
        (true, false, 0.0, [15, 515, 520, 48, 48]),
    ] {
        let mut random = Random::new(6);
        let inputs = [[heads, queries, key_width], [heads, keys, key_width], [heads, keys, value_width]];
        let (mut inputs, mask) = (inputs.map(|shape| random.floats(&shape)), random.floats(&[queries, keys]));
        // The first tile of queries must not see this value, though it is in their block of keys.
        inputs[2].values[40 * value_width] = f32::INFINITY;
        assert_agree(&exact_variants(), "attention", |device| {
            let mask = masked.then(|| mask.on(device)).transpose()?;
            with_gradients(&inputs, device, |x| {
                F::scaled_dot_product_attention_with(&x[0], &x[1], &x[2], mask.as_ref(), dropout, causal, None, false)
            })
        });
    }
}

#[test]
fn a_loop_longer_than_a_software_driver_allows_is_right_or_refused() -> Result<()> {
    for device in backends() {
        let image = Tensor::arange_with(90_000, None, 1, DType::Float32, &device, false)?.reshape([1, 300, 300])?;
        match F::max_pool2d(&image, 300)?.item::<f32>() {
            Ok(largest) => assert_eq!(largest, 89_999.0, "{device}"),
            Err(error) => {
                assert!(error.kind() == ErrorKind::Device && !device.info().gpu && device != cpu(), "{error}")
            }
        }
    }
    Ok(())
}

#[test]
fn statistics_neither_overflow_nor_vanish_nor_lose_digits_to_a_large_mean() {
    let results = assert_agree(&exact_variants(), "statistics", |device| {
        let x = |values: &[f32]| floats(values, &[values.len()], device);
        let spread = x(&[3e19, -1e19, 1e19]).requires_grad_(true)?.clone();
        spread.std()?.backward()?;
        let direction = F::normalize_with(&x(&[3e30, 4e30]), 2.0, 0, 1e-12)?;
        Ok(vec![
            spread.std()?,
            spread.grad().unwrap().select(0, 0)?,
            x(&[3e-30, -1e-30, 1e-30]).std()?,
            x(&[3e38, -1e38, 1e38]).std()?,
            x(&[1.5e19, -1.5e19, 0.0]).var()?,
            x(&[1e8, 1e8 + 8.0, 1e8 + 8.0]).var()?,
            x(&[3e38, 3e38, 1.5e38]).mean()?,
            x(&[3e-38, 3e-38, 6e-38]).mean()?,
            x(&[3e30, 4e30]).norm()?,
            x(&[3e-30, 4e-30]).norm()?,
            x(&[3e20, 4e20, 5e20]).norm_with(3.0, (), false)?,
            x(&[3e30, 4e30]).norm_with(-2.0, (), false)?,
            direction.select(0, 1)?,
            F::cosine_similarity_with(&x(&[3e30, 4e30]), &x(&[1e25, 0.0]), 0, 1e-8)?,
            F::layer_norm(&x(&[1e30, -1e30]), 2)?.isnan()?.all()?,
        ])
    });
    let right = [2e19, 0.5, 2e-30, 2e38, 2.25e38, 64.0 / 3.0, 2.5e38, 4e-38, 5e30, 5e-30, 6e20, 2.4e30, 0.8, 0.6, 1.0];
    for (result, right) in results.iter().zip(right) {
        assert!((result.values[0] / right - 1.0).abs() < 1e-6, "{:e} is not {right:e}", result.values[0]);
    }
}

#[test]
fn einsum_multiplies_the_cheapest_pair_first() -> Result<()> {
    let device = cpu();
    let [a, b, c] = [0; 3].map(|_| Tensor::randn([150, 150], &device).unwrap());
    let chain = Tensor::einsum("ij,kl,jk->il", &[a.clone(), c.clone(), b.clone()])?;
    assert_eq!(values(&chain), values(&a.matmul(&b)?.matmul(&c)?));
    // From left to right, it would pass through 150^4 floats.
    assert!(device.stats().peak_bytes < 2 << 20, "{:?}", device.stats());
    let many = Tensor::einsum(&["i"; 100].join(","), &vec![floats(&[1.0, 2.0], &[2], &device); 100])?;
    assert_eq!(values(&many), [2f32.powi(100)]);
    Ok(())
}

#[test]
fn the_largest_tiles_agree() {
    for (seed, [m, n, k]) in [
        [2000, 2048, 20],
        [2001, 2003, 18],
        [900, 964, 20],
        [700, 772, 36],
        [705, 771, 17],
        [30, 25_001, 5],
        [25_001, 30, 5],
        [420, 500, 40],
        [370, 380, 40],
    ]
    .into_iter()
    .enumerate()
    {
        let mut random = Random::new(seed as u64);
        let inputs = [&[m, k][..], &[n, k], &[n]].map(|shape| random.floats(shape));
        assert_agree(&variants(), "linear", |device| {
            let [x, weight, bias] = inputs.each_ref().map(|data| data.on(device).unwrap());
            Ok(vec![F::linear_with(&x, &weight, &bias)?.relu()?])
        });
    }
}

#[test]
fn more_workgroups_than_one_axis_holds_agree() {
    assert_agree(&variants(), "a long fill", |device| {
        Ok(vec![Tensor::arange_with(9_000_000, None, 1, None, device, false)?.sum()?])
    });
}

#[test]
fn division_and_square_root_are_ieee_over_the_whole_range() {
    let mut random = Random::new(11);
    let [a, b] = [(); 2].map(|()| (0..200_000).map(|_| random.wild()).collect::<Vec<_>>());
    let flush = |x: f32| if x.is_subnormal() { 0f32.copysign(x) } else { x };
    let results = assert_agree(&exact_variants(), "division", |device| {
        let [a, b] = [&a, &b].map(|values| floats(values, &[values.len()], device));
        Ok(vec![
            a.div(&b)?,
            a.sqrt()?,
            a.mul(&b)?,
            a.pow(&b)?,
            a.exp()?,
            a.log()?,
            a.tanh()?,
            a.erf()?,
            a.half()?,
            a.long()?,
        ])
    });
    for (at, (&a, &b)) in a.iter().zip(&b).enumerate() {
        for (got, want) in
            [(results[0].values[at], flush(flush(a) / flush(b))), (results[1].values[at], flush(a).sqrt())]
        {
            // The host rounds some quotients up to the smallest normal that a flushing processor takes for zero.
            let at_the_edge = want.abs() == f32::MIN_POSITIVE && got == 0.0;
            assert!(
                got == f64::from(want) || got.is_nan() && want.is_nan() || at_the_edge,
                "{a:e} and {b:e} gave {got:e}, not {want:e}"
            );
        }
    }
}

#[test]
fn a_16_bit_weight_gives_the_bits_of_its_float32_copy() {
    // Packed or not, by panels or by strips, with a narrow last panel, several passes, and k in chunks.
    // On a GPU, in vectors or not, and with each kind of arithmetic.
    for [m, n, k] in [[1, 152, 72], [7, 65, 600], [97, 65, 70], [2, 9, 2100], [3, 5, 4], [513, 33, 130], [520, 260, 12]]
    {
        let results = assert_agree(&exact_variants(), "16-bit weights", |device| {
            let (x, bias) = (Tensor::randn([m, k], device)?, Tensor::randn([n], device)?);
            let mut results = Vec::new();
            for dtype in [DType::BFloat16, DType::Float16] {
                let scales = Tensor::randn([n, 1], device)?.mul(4.0)?.exp()?.clamp_max(1e3)?;
                let rows = Tensor::randn([n, k], device)?.mul(&scales)?.to_dtype(dtype)?;
                let columns = rows.t()?.contiguous()?.t()?;
                device.synchronize()?;
                for weight in [&rows.float()?, &rows, &rows, &columns] {
                    results.push(F::linear_with(&x, weight, Some(&bias))?);
                }
            }
            Ok(results)
        });
        for same in results.chunks(4) {
            assert!(same.iter().all(|result| result.values == same[0].values), "{m}x{n}x{k}");
        }
    }
}

#[test]
fn a_product_that_underflows_keeps_its_sign() {
    let results = assert_agree(&exact_variants(), "matmul", |device| {
        Ok(vec![floats(&[-1e-30], &[1, 1], device).matmul(&floats(&[1e-30], &[1, 1], device))?])
    });
    assert_eq!(results[0].values[0].to_bits(), (-0f64).to_bits());
}

/// The exact products are just below the smallest normal float, and round up to it.
#[test]
fn results_at_the_edge_of_underflow_agree() {
    assert_agree(&exact_variants(), "the edge", |device| {
        let near = |center: f32| {
            (-40..40).map(|ulps| f32::from_bits(center.to_bits().wrapping_add_signed(ulps))).collect::<Vec<_>>()
        };
        let (a, b) = (floats(&near(f32::MIN_POSITIVE * 2.0), &[80, 1], device), floats(&near(0.5), &[1, 80], device));
        Ok(vec![a.mul(&b)?, a.matmul(&b)?, a.div(&b.mul(4)?)?])
    });
}

#[test]
fn a_dilated_window_that_misses_the_input_has_no_maximum_and_no_gradient() {
    let input = [Random::new(1).floats(&[1, 1, 3])];
    let results = assert_agree(&variants(), "maxPool2d", |device| {
        with_gradients(&input, device, |x| F::max_pool2d_with(&x[0], 2, 1, 1, 2, false))
    });
    assert_eq!((&results[0].values[..], &results[1].values[..]), (&[f64::NEG_INFINITY; 3][..], &[0.0; 3][..]));
}

#[test]
fn a_long_scatter_adds_in_index_order() {
    for (shape, len) in [([3, 2], 70_000), ([40, 150], 4500), ([1, 20], 33)] {
        let table = [Random::new(1).floats(&shape)];
        assert_agree(&variants(), "indexSelect", |device| {
            with_gradients(&table, device, |x| {
                x[0].index_select(0, &Tensor::randint_with(0, shape[0] as i64, len, None, device, false)?)
            })
        });
    }
}

#[test]
fn a_mean_is_finite_where_the_sum_overflows_in_any_chunk_or_level_and_beside_small_results() {
    for (lines, len) in [(3, 5), (40, 100), (150, 70), (2, 5000), (9, 4100)] {
        let sizes: Vec<f32> = (0..lines).map(|line| [3e38, 1e-30, -1e35, 7.0][line % 4]).collect();
        let results = assert_agree(&exact_variants(), "means", |device| {
            let rows = floats(&sizes, &[lines, 1], device).expand([lines, len])?.copy()?;
            let columns = rows.t()?.contiguous()?;
            let means = [(&rows, 1), (&columns, 0), (&rows.neg()?.neg()?, 1), (&columns.neg()?.neg()?, 0)];
            means.into_iter().map(|(x, dim)| x.mean_with(dim, false, None)).collect()
        });
        for (mean, &size) in results.iter().flat_map(|result| result.values.iter().zip(&sizes)) {
            assert!((mean / f64::from(size) - 1.0).abs() < 1e-5, "{len} times {size} have the mean {mean}");
        }
    }
}

#[test]
fn copies_across_the_grain_move_every_element_whatever_the_tiles_leave_over() {
    for (rows, columns) in [(8, 8), (9, 70), (64, 71), (135, 72), (7, 200), (3, 300)] {
        let numbers: Vec<f32> = (0..3 * rows * columns).map(|at| (at % 251) as f32).collect();
        let results = assert_agree(&variants(), "transposes", |device| {
            let x = floats(&numbers, &[rows, 3, columns], device);
            let copies = [x.clone(), x.long()?, x.half()?, x.byte()?];
            device.synchronize()?;
            copies.iter().map(|x| x.transpose(0, 2)?.contiguous()).collect()
        });
        let right = (0..numbers.len()).map(|at| numbers[(at % rows * 3 + at / rows % 3) * columns + at / rows / 3]);
        assert!(results.iter().all(|result| right.clone().map(f64::from).eq(result.values.iter().copied())));
    }
}

#[test]
fn blocks_of_rows_are_right_at_any_length_with_operands_of_each_kind() {
    for (rows, len) in [(300, 3), (70, 9), (45, 49), (9, 257), (5, 1003), (2, 2500)] {
        let numbers = |count: usize| -> Vec<f32> { (0..count).map(|at| (at * 7 % 23) as f32).collect() };
        let (all, across, down) = (numbers(2 * rows * (len + 1)), numbers(len), numbers(2 * rows));
        let results = assert_agree(&variants(), "rows", |device| {
            let x = floats(&all, &[2, rows, len + 1], device).narrow(2, 1, len as i64)?;
            let (w, s) = (floats(&across, &[len], device), floats(&down, &[2, rows, 1], device));
            let in_place = x.copy()?;
            device.synchronize()?;
            in_place.mul_(&w)?;
            device.synchronize()?;
            let mixed = x.long()?.mul(&s.long()?)?.add(&in_place)?;
            let centred = mixed.sub(&mixed.amax_with(2, true)?)?;
            let sums = [mixed.sum_with(1, false, None)?, mixed.flatten_with(0, 1)?.sum_with(0, false, None)?];
            Ok([centred, s.expand(x.shape())?.sum_with(2, false, None)?].into_iter().chain(sums).collect())
        });
        let mixed = |row: usize, at: usize| f64::from(all[row * (len + 1) + at + 1] * (down[row] + across[at]));
        let down_from =
            |rows: std::ops::Range<usize>| (0..len).map(move |at| rows.clone().map(|row| mixed(row, at)).sum());
        let expected: [Vec<f64>; 4] = [
            (0..2 * rows)
                .flat_map(|row| {
                    let largest = (0..len).map(|at| mixed(row, at)).fold(0.0, f64::max);
                    (0..len).map(move |at| mixed(row, at) - largest)
                })
                .collect(),
            down.iter().map(|&s| f64::from(s) * len as f64).collect(),
            down_from(0..rows).chain(down_from(rows..2 * rows)).collect(),
            down_from(0..2 * rows).collect(),
        ];
        assert!(results.iter().map(|result| &result.values).eq(&expected), "{rows} rows of {len}");
    }
}

#[test]
fn a_fold_that_computes_its_own_terms_has_the_bits_of_stored_ones() {
    for len in [8, 37, 1024, 2048 + 45] {
        let results = assert_agree(&exact_variants(), "terms", |device| {
            let (x, w) = (Tensor::randn([6, len], device)?, Tensor::randn(len, device)?);
            x.select(0, 1)?.fill_(-1e-40)?;
            x.select(0, 2)?.select(0, len - 1)?.fill_(f64::NAN)?;
            let terms = || Ok::<_, talario::Error>([x.mul(&w)?, x.mul(&x)?, x.abs()?]);
            let reduce = |[products, squares, magnitudes]: [Tensor; 3]| {
                [products.sum_with(1, false, None), squares.sum_with(1, false, None), magnitudes.amax_with(1, false)]
            };
            let stored = terms()?;
            device.synchronize()?;
            reduce(stored).into_iter().chain(reduce(terms()?)).collect()
        });
        let bits = |at: usize| results[at].values.iter().map(|value| (!value.is_nan()).then(|| value.to_bits()));
        assert!((0..3).all(|at| bits(at).eq(bits(at + 3))), "rows of {len}");
    }
}

#[test]
fn sums_of_squares_are_right_and_have_the_bits_of_stored_ones() {
    for len in [8, 37, 1024, 2048 + 45] {
        let x = Random::new(len as u64).floats(&[6, len]);
        // The eager variant stores every term.
        let results = assert_agree(&variants(), "squares", |device| {
            let x = x.on(device)?.contiguous()?;
            device.synchronize()?;
            Ok(vec![x.norm_with(2.0, 1, false)?, x.norm()?, F::layer_norm(&x, len)?])
        });
        let norm = |values: &[f32]| values.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
        results[0].assert_close(&x.values.chunks(len).map(norm).collect::<Vec<_>>(), "the rows' norms");
        results[1].assert_close(&[norm(&x.values)], "the norm");
    }
}

#[test]
fn a_program_of_one_pass_is_right_in_its_long_blocks() {
    for (rows, len) in [(1, 40_003), (700, 51), (31, 1280)] {
        let numbers = |count: usize| -> Vec<f32> { (0..count).map(|at| (at * 7 % 23) as f32).collect() };
        let (all, across, down) = (numbers(rows * len), numbers(len), numbers(rows));
        let results = assert_agree(&variants(), "one pass", |device| {
            let (x, in_place) = (floats(&all, &[rows, len], device), floats(&all, &[rows, len], device));
            in_place.mul_(&floats(&across, &[len], device))?;
            Ok(vec![in_place, x.sub(&floats(&down, &[rows, 1], device))?, x.flip(1)?, x.flip([0, 1])?])
        });
        for at in 0..rows * len {
            let (row, column) = (at / len, at % len);
            let mirrored = [all[row * len + len - 1 - column], all[rows * len - 1 - at]];
            let expected = [all[at] * across[column], all[at] - down[row], mirrored[0], mirrored[1]];
            assert!(results.iter().map(|result| result.values[at] as f32).eq(expected), "{at} of {rows}x{len}");
        }
    }
}

#[test]
fn an_empty_tensor_holds_zeros_however_it_is_first_used() -> Result<()> {
    for device in backends() {
        let stale = || {
            let used = Tensor::full([4, 300], 7.0, &device)?;
            device.synchronize()?;
            drop(used);
            let (before, empty) = (device.stats().kernels, Tensor::empty([4, 300], &device)?);
            device.synchronize()?;
            assert_eq!(device.stats().kernels, before);
            Ok::<_, talario::Error>(empty)
        };
        assert_eq!(values(&stale()?), [0.0; 1200]);
        assert_eq!(values(&stale()?.select(0, 2)?), [0.0; 300]);
        assert_eq!(values(&stale()?.add(1)?), [1.0; 1200]);
        let partly = stale()?;
        partly.select(0, 3)?.fill_(2)?;
        assert_eq!(values(&partly), [&[0.0; 900][..], &[2.0; 300]].concat());
        // Its zeros do not count as a write after it was saved.
        let (factor, x) = (stale()?, Tensor::ones_with([4, 300], None, &device, true)?);
        x.mul(&factor)?.sum()?.backward()?;
        assert_eq!(values(&x.grad().unwrap()), [0.0; 1200]);
    }
    Ok(())
}

#[test]
fn integer_conversions_and_divisions_are_right_on_both_sides_of_32_bits() {
    for size in [5, (1 << 24) + 1, (1 << 31) - 40, 1 << 31, 1 << 40, -(1 << 31), -(1i64 << 31) - 200] {
        let numbers: Vec<i64> = (0..40).map(|at| size + at).collect();
        let results = assert_agree(&variants(), "integers", |device| {
            let x = Tensor::from_slice(&numbers, 40, device)?;
            Ok(vec![x.float()?, x.float()?.long()?, x.fmod(7)?, x.fmod(i32::MAX)?])
        });
        let rules: [fn(i64) -> i64; 4] =
            [|x| x as f32 as i64, |x| x as f32 as i64, |x| x % 7, |x| x % i64::from(i32::MAX)];
        for (result, rule) in results.iter().zip(rules) {
            assert!(numbers.iter().map(|&x| rule(x) as f64).eq(result.values.iter().copied()), "from {size}");
        }
    }
}

#[test]
fn logic_on_long_masks_and_comparisons_of_long_tensors_are_right() {
    const LEN: usize = 70_001;
    let results = assert_agree(&variants(), "masks", |device| {
        let x = Tensor::arange_with(LEN as i64, None, 1, None, device, false)?;
        let (a, b) = (x.remainder(2)?.bool()?, x.remainder(3)?.bool()?);
        assert!(x.equal(&x.copy()?)? && !x.equal(&x.clamp_min(1)?)? && !x.equal(&x.clamp_max(LEN as i64 - 2)?)?);
        let both = a.logical_and(&b)?;
        device.synchronize()?;
        let neither = a.logical_or(&b)?.logical_not()?;
        device.synchronize()?;
        Ok(vec![both, neither, a.gt(&b)?])
    });
    let rules: [fn(bool, bool) -> bool; 3] = [|a, b| a && b, |a, b| !(a || b), |a, b| a && !b];
    for (result, rule) in results.iter().zip(rules) {
        assert!((0..LEN).map(|at| f64::from(rule(at % 2 != 0, at % 3 != 0))).eq(result.values.iter().copied()));
    }
}

#[test]
fn a_large_matrix_times_a_vector_has_the_bits_of_each_row_alone() {
    let device = cpu();
    let (matrix, vector) = (Tensor::rand([8200, 1024], &device).unwrap(), Tensor::rand(1024, &device).unwrap());
    let whole = matrix.mv(&vector).unwrap().to_vec::<f32>().unwrap();
    for row in [0, 8191, 8192, 8199] {
        assert_eq!(whole[row], matrix.select(0, row as i64).unwrap().dot(&vector).unwrap().item::<f32>().unwrap());
    }
}

#[test]
fn scans_sorts_and_searches_of_several_levels_agree_and_are_right() {
    const LEN: usize = 70_001;
    let mut random = Random::new(2);
    let numbers: Vec<i64> = (0..LEN).map(|_| random.below(2000) as i64 - 1000).collect();
    let results = assert_agree(&variants(), "long lines", |device| {
        let x = Tensor::from_slice(&numbers, LEN, device)?;
        Ok(vec![x.cumsum(0)?, x.argsort()?, x.float()?.topk(100)?.1, x.gt(990)?.nonzero()?, x.div(7)?.cumsum(0)?])
    });
    let sums = numbers.iter().scan(0, |sum, number| Some(*sum + number).inspect(|next| *sum = *next));
    assert!(sums.map(|sum| sum as f64).eq(results[0].values.iter().copied()));
    let mut order: Vec<f64> = (0..LEN).map(|at| at as f64).collect();
    assert!(order.iter().filter(|&&at| numbers[at as usize] > 990).eq(&results[3].values));
    order.sort_by_key(|&at| numbers[at as usize]);
    assert!(order == results[1].values);
    order.sort_by_key(|&at| -numbers[at as usize]);
    assert_eq!(order[..100], results[2].values);
}

#[test]
fn integers_divide_at_the_ends_of_their_range() {
    let results = assert_agree(&variants(), "division", |device| {
        let a = Tensor::from_slice(&[i64::MIN, i64::MIN, i64::MAX, -7], 4, device)?;
        let b = Tensor::from_slice(&[-1, i64::MAX, i64::MIN, 2], 4, device)?;
        let (quotient, remainder) = (a.div_with(&b, talario::Rounding::Floor)?, a.remainder(&b)?);
        Ok(vec![quotient.mul(&b)?.add(&remainder)?.eq(&a)?, quotient])
    });
    assert_eq!((&results[0].values[..], &results[1].values[1..]), (&[1.0; 4][..], &[-2.0, -1.0, -4.0][..]));
}

#[test]
fn attention_takes_memory_in_proportion_to_its_length() -> Result<()> {
    let device = cpu();
    let [query, key, value] = [0; 3].map(|_| Tensor::randn_with([2048, 16], None, &device, true).unwrap());
    F::scaled_dot_product_attention_with(&query, &key, &value, None, 0.1, true, None, false)?.sum()?.backward()?;
    device.synchronize()?;
    // Its scores alone would take 16 MiB.
    assert!(key.grad().is_some() && device.stats().peak_bytes < 2 << 20, "{:?}", device.stats());
    Ok(())
}

#[test]
fn fused_attention_drops_the_weights_that_dropout_would() -> Result<()> {
    let inputs =
        [[2, 40, 5], [2, 45, 5], [2, 45, 3]].map(|shape| Random::new(shape[2] as u64 + shape[1] as u64).floats(&shape));
    let fused = assert_agree(&variants(), "fused", |device| {
        with_gradients(&inputs, device, |x| {
            F::scaled_dot_product_attention_with(&x[0], &x[1], &x[2], None, 0.3, false, 1.0, false)
        })
    });
    let composed = assert_agree(&[], "composed", |device| {
        with_gradients(&inputs, device, |x| {
            F::dropout_with(&x[0].matmul(&x[1].transpose(1, 2)?)?.softmax(-1)?, 0.3, true, false)?.matmul(&x[2])
        })
    });
    fused.iter().zip(composed).for_each(|(fused, composed)| fused.assert_close(&composed.values, "attention"));
    Ok(())
}

#[test]
fn int64_keeps_all_its_bits() {
    let big = [i64::MAX, i64::MIN, (1 << 53) + 1, -(1 << 40) - 3];
    let compute = |device: &Device| {
        let x = Tensor::from_slice(&big, 4, device)?;
        Ok(vec![x.mul(3)?.add(-1)?, x.gt(1i64 << 53)?, x.amax()?, x.float()?, x.byte()?, x.pow(&x)?])
    };
    assert_agree(&variants(), "integers", compute);
    let results = compute(&cpu()).unwrap();
    assert_eq!(results[0].to_vec::<i64>().unwrap(), big.map(|x| x.wrapping_mul(3).wrapping_sub(1)));
    assert_eq!(results[1].to_vec::<bool>().unwrap(), [true, false, true, false]);
    assert_eq!((results[3].dtype(), values(&results[3])), (DType::Float32, big.map(|x| x as f32).to_vec()));
}

#[test]
fn transfers_larger_than_the_staging_memory_arrive_whole() {
    let bytes: Vec<u8> = (0..3_000_001u32).map(|index| (index % 251) as u8).collect();
    for subject in variants() {
        let tensor = Tensor::from_slice(&bytes, bytes.len(), &subject.device).unwrap();
        assert!(tensor.narrow(0, 3, 2_999_990).unwrap().to_bytes().unwrap() == bytes[3..2_999_993], "{}", subject.name);
    }
}
