//! What the recorded runs leave out: state dicts, ties, forms that must agree with a recorded one, and refusals.

use talario::nn::*;
use talario::{DType, Result, Tensor};

use crate::cpu;

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let message = result.map(drop).unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

fn assert_alike(actual: &Tensor, expected: &Tensor) -> Result<()> {
    assert_eq!(actual.shape(), expected.shape());
    assert!(actual.sub(expected)?.norm()?.item::<f32>()? < 1e-5, "{actual}\n{expected}");
    Ok(())
}

#[test]
fn a_state_is_checked_whole_before_any_of_it_is_loaded() -> Result<()> {
    let (layer, mut state) = (Linear::new(2, 3, &cpu())?, Linear::new(2, 3, &cpu())?.state_dict());
    state[1].1 = Tensor::zeros(1, &cpu())?;
    assert_refused(layer.load_state_dict(&state), r#""bias" has shape [1], but the module's has [3]"#);
    state[1].0 = "shift".into();
    assert_refused(layer.load_state_dict(&state), r#"missing keys ["bias"], unexpected keys ["shift"]"#);
    assert!(!layer.weight.equal(&state[0].1)?);

    state[0].1 = state[0].1.to_dtype(DType::Float16)?;
    let left_out = layer.load_state_dict_with(&state, false)?;
    assert_eq!([left_out.missing, left_out.unexpected], [["bias"], ["shift"]]);
    assert!(layer.weight.equal(&state[0].1.to_dtype(DType::Float32)?)? && layer.weight.requires_grad());
    Ok(())
}

#[test]
fn a_tied_weight_is_trained_once_and_saved_under_each_name() -> Result<()> {
    let (table, mut head) = (Embedding::new(5, 2, &cpu())?, Linear::new(2, 5, &cpu())?);
    head.weight = table.weight.clone();
    let model = Sequential::new().then(table).then(BatchNorm::new(2, &cpu())?).then(Tensor::relu).then(head);
    let names = |tensors: Vec<(String, Tensor)>| tensors.into_iter().map(|(name, _)| name).collect::<Vec<_>>();
    assert_eq!(names(model.named_parameters()), ["0.weight", "1.weight", "1.bias", "3.bias"]);
    assert_eq!(model.parameters().len(), 4);
    assert_eq!(names(model.state_dict())[5..], ["1.num_batches_tracked", "3.weight", "3.bias"]);

    let held = model.parameters();
    let other = talario::Device::new(talario_cpu::Cpu::new(talario_cpu::InstructionSet::best()));
    model.to_device(&other)?;
    assert_eq!(
        [held[0].device(), model.forward(&Tensor::from_slice(&[1i64, 4], 2, &other)?)?.device()],
        [other.clone(), other]
    );
    Ok(())
}

#[test]
fn the_padding_row_is_zero_and_gets_no_gradient() -> Result<()> {
    let table = Embedding::new_with(2, 1, -1, &cpu())?;
    let rows = table.forward(&Tensor::from_slice(&[1i64, 0], 2, &cpu())?)?;
    rows.sum()?.backward()?;
    assert_eq!((rows.to_vec::<f32>()?[0], table.weight.grad().unwrap().to_vec::<f32>()?), (0.0, vec![1.0, 0.0]));
    Ok(())
}

#[test]
fn every_layout_and_mask_of_attention_agrees() -> Result<()> {
    let (mut layer, x) = (MultiheadAttention::new(4, 2, &cpu())?, Tensor::randn([3, 5, 4], &cpu())?);
    let later = Tensor::ones_with([3, 3], DType::Bool, &cpu(), false)?.triu_with(1)?;
    let causal = layer.forward_with(&x, &x, &x, Masks::new().causal())?;
    assert_alike(&causal, &layer.forward_with(&x, &x.copy()?, &x, Masks::new().attention(&later))?)?;

    let scores = Tensor::randn([10, 3, 3], &cpu())?;
    let expected = layer.forward_with(&x, &x, &x, Masks::new().attention(&scores))?;
    layer.batch_first = true;
    let (swapped, last) = (x.transpose(0, 1)?, x.select(1, 4)?);
    assert_alike(
        &layer.forward_with(&swapped, &swapped, &swapped, Masks::new().attention(&scores))?,
        &expected.transpose(0, 1)?,
    )?;
    assert_alike(
        &layer.forward_with(&last, &last, &last, Masks::new().attention(&scores.narrow(0, 8, 2)?))?,
        &expected.select(1, 4)?,
    )
}

#[test]
fn sizes_that_do_not_fit_are_named() -> Result<()> {
    let cpu = &cpu();
    let zeros = |shape: &[usize]| Tensor::zeros(shape, cpu);
    assert_refused(Conv2d::new_with(4, 6, [1, 1], 0, 4, cpu), "6 and 4 channels cannot both be split into 4 groups");
    assert_refused(GroupNorm::new(0, 4, cpu), "4 channels cannot be split into 0 groups");
    assert_refused(MultiheadAttention::new(4, 0, cpu), "cannot be split into 0 heads");
    assert_refused(Lstm::new(1, usize::MAX, cpu), "past the limit");
    assert_refused(Embedding::new_with(2, 1, 2, cpu), "out of range");

    let (gru, attention, x) = (Gru::new(4, 3, cpu)?, MultiheadAttention::new(4, 2, cpu)?, zeros(&[5, 2, 4])?);
    assert_refused(gru.forward(&zeros(&[0, 4])?), "at least one step, not [0, 4]");
    assert_refused(gru.forward_with(&x, Some(&[zeros(&[1, 1, 3])?])), "must have shape [1, 2, 3], not [1, 1, 3]");
    assert_refused(attention.forward(&zeros(&[])?), "must have 4 features");
    assert_refused(
        attention.forward_with(&x, &x, &x, Masks::new().key_padding(&zeros(&[5, 2])?)),
        "must be [2, 5], not [5, 2]",
    );
    assert_refused(
        attention.forward_with(&x, &x, &x, Masks::new().attention(&zeros(&[5])?)),
        "[5, 5] or [4, 5, 5], not [5]",
    );
    Ok(())
}
