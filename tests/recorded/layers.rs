//! Twenty steps of training for each layer, and how it starts. `record_layers.py` explains the cases.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde_json::{Value, json};
use talario::nn::*;
use talario::optim::{Optimizer, Sgd};
use talario::{Result, Tensor, no_grad};

use crate::{STEPS, assert_close, cpu, fixture, list, numbers, tensor};

/// PyTorch ran in float64.
const TOLERANCE: f32 = 1e-4;

static RECORDED: LazyLock<Value> = LazyLock::new(|| {
    serde_json::from_reader(std::io::BufReader::new(flate2::read::GzDecoder::new(fixture("layers.json.gz")))).unwrap()
});

/// The recorder's formula for weights, inputs and targets.
fn scatter(shape: &[usize], seed: usize) -> Result<Tensor> {
    let element = |at: usize| ((at * at * at * 7 + at * at * 131 + at * 1013) % 4093) as f32 / 2048.0 - 2046.0 / 2048.0;
    let elements: Vec<f32> = (37 * seed + 11..).take(shape.iter().product()).map(element).collect();
    Tensor::from_slice(&elements, shape, &cpu())
}

/// The tensors among a call's arguments, in order. Inputs are trained, and those with one seed are one tensor.
fn arguments(spec: &Value, inputs: &mut BTreeMap<u64, Tensor>, found: &mut Vec<Tensor>) -> Result<()> {
    if let Some(items) = spec.as_array() {
        items.iter().try_for_each(|item| arguments(item, inputs, found))?;
    } else if let Some(data) = spec.get("data") {
        found.push(tensor(data)?);
    } else if let Some(seed) = spec["seed"].as_u64() {
        let shape: Vec<usize> = serde_json::from_value(spec["shape"].clone()).unwrap();
        found.push(inputs.entry(seed).or_insert(scatter(&shape, seed as usize)?.requires_grad_(true)?.clone()).clone());
    }
    Ok(())
}

/// Whether a recorded layer is `[name, arguments.., {named arguments}]`.
fn is(model: &Value, wanted: &Value) -> bool {
    let named = Some(&model["named"]).filter(|named| **named != json!({}));
    std::iter::once(&model["layer"]).chain(list(&model["args"])).chain(named).eq(list(wanted))
}

fn check<M: Module>(wanted: Value, model: M, change: impl FnOnce(&mut M)) -> Result<()> {
    check_call(wanted, model, change, |model, arguments| Ok(vec![model.forward(&arguments[0])?]))
}

/// Repeats the first recorded run of a layer, once `change` has given it the settings that its constructor does not take.
fn check_call<M: Module>(
    wanted: Value,
    mut model: M,
    change: impl FnOnce(&mut M),
    call: impl Fn(&M, &[Tensor]) -> Result<Vec<Tensor>>,
) -> Result<()> {
    let case = list(&RECORDED["cases"]).iter().find(|case| is(&case["model"], &wanted));
    let case = case.unwrap_or_else(|| panic!("{wanted} was not recorded"));
    change(&mut model);
    model.train(case["training"] == true);
    for (index, parameter) in model.parameters().iter().enumerate() {
        parameter.detach().copy_(&scatter(&parameter.shape(), 100 + index)?.div(2)?)?;
    }
    let (mut inputs, mut given) = (BTreeMap::new(), Vec::new());
    let named = case["named"].as_object().unwrap().values();
    std::iter::once(&case["args"]).chain(named).try_for_each(|spec| arguments(spec, &mut inputs, &mut given))?;

    let mut optimizer = Sgd::new(model.parameters().into_iter().chain(inputs.into_values()), 0.1)?;
    for step in 0..STEPS {
        let mut loss = Tensor::zeros([0; 0], &cpu())?;
        for (index, output) in call(&model, &given)?.iter().enumerate() {
            loss = loss.add(&Functional::mse_loss(output, &scatter(&output.shape(), 50 + index)?)?)?;
        }
        assert_close(&loss.to_vec()?, &case["losses"][step], TOLERANCE, format!("{wanted} at step {step}"));
        optimizer.zero_grad();
        loss.backward()?;
        optimizer.step()?;
    }

    let compare = |actual: &Tensor, expected: &Value| {
        assert_eq!(json!(*actual.shape()), expected["shape"], "{wanted}");
        actual.to_vec().map(|values| assert_close(&values, &expected["values"], TOLERANCE, &wanted))
    };
    let (keys, state): (Vec<_>, Vec<_>) = model.state_dict().into_iter().unzip();
    assert_eq!(keys, list(&case["state"]).iter().map(|entry| entry[0].as_str().unwrap()).collect::<Vec<_>>());
    state.iter().zip(list(&case["state"])).try_for_each(|(tensor, entry)| compare(tensor, &entry[1]))?;
    model.eval();
    no_grad(|| call(&model, &given))?
        .iter()
        .zip(list(&case["evaluated"]))
        .try_for_each(|(output, expected)| compare(output, expected))
}

#[test]
fn linear_layers_and_convolutions() -> Result<()> {
    let cpu = &cpu();
    check(json!(["Linear", 3, 2]), Linear::new(3, 2, cpu)?, |_| {})?;
    check(json!(["Linear", 3, 2, false]), Linear::new(3, 2, cpu)?, |layer| layer.bias = None)?;
    check(json!(["Embedding", 5, 2]), Embedding::new(5, 2, cpu)?, |_| {})?;
    check(json!(["Conv1d", 2, 2, 3, 2, 1]), Conv1d::new(2, 2, 3, 1, cpu)?, |layer| layer.stride = [2])?;
    let wanted = json!(["Conv2d", 2, 2, 2, {"padding": "same", "dilation": [1, 2], "groups": 2}]);
    check(wanted, Conv2d::new_with(2, 2, [2, 2], Padding::Same, 2, cpu)?, |layer| layer.dilation = [1, 2])?;
    let wanted = json!(["ConvTranspose2d", 2, 4, 2, [2, 1], [1, 0], [1, 0], 2, false, [1, 2]]);
    check(wanted, ConvTranspose2d::new_with(2, 4, [2, 2], 2, cpu)?, |layer| {
        (layer.stride, layer.padding, layer.output_padding) = ([2, 1], [1, 0], [1, 0]);
        (layer.bias, layer.dilation) = (None, [1, 2]);
    })
}

#[test]
fn pools() -> Result<()> {
    check(json!(["MaxPool1d", 2]), MaxPool1d::new(2), |_| {})?;
    check(json!(["MaxPool2d", 2, {"ceil_mode": true}]), MaxPool2d::new(2), |pool| pool.ceil_mode = true)?;
    fn overlap<const N: usize>(pool: &mut AvgPool<N>) {
        (pool.stride, pool.padding, pool.ceil_mode, pool.count_include_pad) = ([2; N], [1; N], true, false);
    }
    check(json!(["AvgPool1d", 3, 2, 1, true, false]), AvgPool1d::new(3), overlap)?;
    check(json!(["AvgPool2d", 3, 2, 1, true, false]), AvgPool2d::new(3), overlap)?;
    check(json!(["AdaptiveAvgPool2d", [3, null]]), AdaptiveAvgPool2d::new(3), |pool| pool.output_size[1] = 4)
}

#[test]
fn volumes_and_bags() -> Result<()> {
    let cpu = &cpu();
    check(json!(["Conv3d", 2, 2, 2, [2, 1, 1], 1]), Conv3d::new(2, 2, 2, 1, cpu)?, |layer| layer.stride = [2, 1, 1])?;
    check(json!(["ConvTranspose3d", 2, 1, 2, 2]), ConvTranspose3d::new(2, 1, 2, cpu)?, |layer| layer.stride = [2; 3])?;
    check(json!(["MaxPool3d", 2]), MaxPool3d::new(2), |_| {})?;
    check(json!(["AvgPool3d", 2]), AvgPool3d::new(2), |_| {})?;
    check(json!(["AdaptiveAvgPool3d", [2, null, 2]]), AdaptiveAvgPool3d::new(2), |pool| pool.output_size[1] = 3)?;
    check(json!(["InstanceNorm2d", 2, {"affine": true}]), InstanceNorm::new(2, cpu)?, |_| {})?;
    check(json!(["EmbeddingBag", 5, 2, {"padding_idx": 4}]), EmbeddingBag::new_with(5, 2, 4, cpu)?, |_| {})?;
    check_call(
        json!(["EmbeddingBag", 5, 2, {"mode": "sum"}]),
        EmbeddingBag::new(5, 2, cpu)?,
        |layer| layer.mode = BagMode::Sum,
        |layer, x| Ok(vec![layer.forward_with(&x[0], Some(&x[1]), Some(&x[2]))?]),
    )
}

#[test]
fn normalisations() -> Result<()> {
    let cpu = &cpu();
    check(json!(["BatchNorm1d", 3]), BatchNorm::new(3, cpu)?, |_| {})?;
    check(json!(["BatchNorm2d", 2, 0.5]), BatchNorm::new(2, cpu)?, |norm| norm.eps = 0.5)?;
    check(json!(["LayerNorm", 3]), LayerNorm::new(3, cpu)?, |_| {})?;
    let wanted = json!(["LayerNorm", [4, 3], 0.1, {"bias": false}]);
    check(wanted, LayerNorm::new([4, 3], cpu)?, |norm| (norm.eps, norm.bias) = (0.1, None))?;
    check(json!(["RMSNorm", 3]), RmsNorm::new(3, cpu)?, |_| {})?;
    check(json!(["GroupNorm", 2, 4]), GroupNorm::new(2, 4, cpu)?, |_| {})?;
    check(json!(["Dropout"]), Dropout::new(0.5), |_| {})?;
    let within = |name, args| json!({"layer": name, "args": args, "named": {}});
    let wanted = json!([
        "Sequential",
        within("Conv2d", json!([1, 2, 2])),
        within("BatchNorm2d", json!([2])),
        within("ReLU", json!([true]))
    ]);
    check(
        wanted,
        Sequential::new().then(Conv2d::new(1, 2, 2, 0, cpu)?).then(BatchNorm::new(2, cpu)?).then(Tensor::relu),
        |_| {},
    )
}

#[test]
fn recurrent_layers() -> Result<()> {
    fn call<const STATES: usize>(layer: &Recurrent<STATES>, given: &[Tensor]) -> Result<Vec<Tensor>> {
        let (output, state) = layer.forward_with(&given[0], given[1..].try_into().ok())?;
        Ok([output].into_iter().chain(state).collect())
    }
    let cpu = &cpu();
    check_call(json!(["LSTM", 2, 3]), Lstm::new(2, 3, cpu)?, |_| {}, call)?;
    let wanted = json!(["LSTM", 2, 2, {"bias": false, "batch_first": true}]);
    check_call(wanted, Lstm::new_with(2, 2, 1, false, false, cpu)?, |lstm| lstm.batch_first = true, call)?;
    let wanted = json!(["LSTM", 2, 1, 2, {"dropout": 1.0}]);
    check_call(wanted, Lstm::new_with(2, 1, 2, true, false, cpu)?, |lstm| lstm.dropout.p = 1.0, call)?;
    check_call(json!(["GRU", 2, 3]), Gru::new(2, 3, cpu)?, |_| {}, call)?;
    let (wanted, gru) = (json!(["GRU", 2, 2, 2, true, true, 0.5, true]), Gru::new_with(2, 2, 2, true, true, cpu)?);
    check_call(wanted, gru, |gru| (gru.batch_first, gru.dropout.p) = (true, 0.5), call)
}

#[test]
fn attention() -> Result<()> {
    let cpu = &cpu();
    let attention = || MultiheadAttention::new(4, 2, cpu);
    check(json!(["MultiheadAttention", 4, 2, 0.5]), attention()?, |layer| layer.dropout.p = 0.5)?;
    check_call(
        json!(["MultiheadAttention", 4, 2, {"bias": false}]),
        attention()?,
        |layer| (layer.in_proj.bias, layer.out_proj.bias) = (None, None),
        |layer, x| {
            Ok(vec![layer.forward_with(&x[0], &x[1], &x[2], Masks::new().key_padding(&x[3]).attention(&x[4]))?])
        },
    )?;
    check_call(
        json!(["TransformerEncoderLayer", 4, 2, 3, 0.0]),
        TransformerEncoderLayer::new(4, 2, 3, 0.0, cpu)?,
        |_| {},
        |layer, x| Ok(vec![layer.forward_with(&x[0], Masks::new().attention(&x[1]).key_padding(&x[2]))?]),
    )?;
    let wanted = json!(["TransformerEncoderLayer", 4, 1, 2, 1.0, {"norm_first": true}]);
    check(wanted, TransformerEncoderLayer::new(4, 1, 2, 1.0, cpu)?, |layer| layer.norm_first = true)
}

#[test]
fn weights_start_with_pytorchs_distributions() -> Result<()> {
    let cpu = &cpu();
    talario::manual_seed(1);
    let layers: [(Value, &dyn Module); 8] = [
        (json!(["Linear", 20, 600]), &Linear::new(20, 600, cpu)?),
        (json!(["Conv1d", 8, 600, 3, {"groups": 2}]), &Conv1d::new_with(8, 600, [3], 0, 2, cpu)?),
        (json!(["ConvTranspose2d", 4, 600, 2, {"groups": 2}]), &ConvTranspose2d::new_with(4, 600, [2, 2], 2, cpu)?),
        (json!(["BatchNorm2d", 3]), &BatchNorm::new(3, cpu)?),
        (json!(["RMSNorm", 3]), &RmsNorm::new(3, cpu)?),
        (json!(["Embedding", 100, 20]), &Embedding::new(100, 20, cpu)?),
        (json!(["GRUCell", 5, 200]), &Gru::new(5, 200, cpu)?),
        (json!(["TransformerEncoderLayer", 600, 2, 700]), &TransformerEncoderLayer::new(600, 2, 700, 0.1, cpu)?),
    ];
    for (wanted, layer) in layers {
        let recorded = list(&RECORDED["initialLayers"]).iter().find(|case| is(&case["model"], &wanted)).unwrap();
        for (key, tensor) in layer.state_dict() {
            let (mut sample, quantiles) =
                (tensor.to_vec::<f32>()?, numbers(&recorded["state"][key.trim_end_matches("_l0")]));
            sample.sort_unstable_by(f32::total_cmp);
            let noise = 2.5 * (quantiles[4] - quantiles[0]) / (sample.len() as f32).sqrt();
            for (percent, expected) in [5, 25, 50, 75, 95].into_iter().zip(quantiles) {
                let actual = sample[sample.len() * percent / 100];
                assert!((actual - expected).abs() <= noise, "{wanted} {key}: {actual} is not {expected} at {percent}%");
            }
        }
    }
    Ok(())
}
