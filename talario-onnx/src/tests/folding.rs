//! What is kept between runs.

use talario_autograd::no_grad;

use super::*;

/// The square of a weight, times the input.
fn scaling() -> Model {
    let graph = graph("x", "y s", nodes("s = Mul w w; y = Mul s x"));
    graph.constant("w", ElementType::FLOAT32, &[1], &[3.0_f32]).load().unwrap()
}

#[test]
fn a_folded_value_follows_its_weight() {
    let (model, inputs) = (scaling(), [list(&[2.0])]);
    assert_eq!(run(&model, &inputs)[0], [18.0]);
    model.weights[0].fill_(4.0).unwrap();
    assert_eq!(run(&model, &inputs)[0], [32.0]);

    model.weights[0].requires_grad_(true).unwrap();
    assert_eq!(no_grad(|| run(&model, &inputs))[0], [32.0]);
    for passes in [1.0, 2.0] {
        model.run_values(&inputs).unwrap()[0].tensor(&cpu()).unwrap().backward().unwrap();
        assert_eq!(model.weights[0].grad().unwrap().item::<f32>().unwrap(), 16.0 * passes);
    }
}

#[test]
fn writing_to_an_output_changes_no_later_run() {
    let (model, inputs) = (scaling(), [list(&[2.0])]);
    model.run_values(&inputs).unwrap()[1].tensor(&cpu()).unwrap().fill_(0.0).unwrap();
    assert_eq!(run(&model, &inputs), [[18.0], [9.0]]);
}

#[test]
fn folded_values_outlive_abandoned_work() {
    let (model, inputs) = (scaling(), [list(&[2.0])]);
    let _unread = model.run_values(&inputs).unwrap();
    cpu().abandon();
    assert_eq!(run(&model, &inputs)[0], [18.0]);
}

#[test]
fn random_numbers_are_not_folded() {
    let model = graph("", "y", vec![node("y = RandomUniform").ints("shape", &[4])]).load().unwrap();
    assert_ne!(run(&model, &[]), run(&model, &[]));
}

#[test]
fn a_warm_chain_is_one_kernel() {
    let graph = graph("x", "y", nodes("t = Transpose w; p = MatMul t w; a = Mul x p; b = Tanh a; y = Sub b x"));
    let (model, inputs) = (graph.weight("w", &[8, 8]).load().unwrap(), [floats(&[8, 8])]);
    run(&model, &inputs);
    let before = cpu().stats().kernels;
    run(&model, &inputs);
    assert_eq!(cpu().stats().kernels - before, 1);
}

#[test]
fn masks_and_scales_are_not_parameters() {
    let text = "q own zero = DynamicQuantizeLinear x; both = Mul own scales; p = MatMul both w; \
        a = Add p bias; m = Transpose mask; l = Add a m; y = Softmax l";
    let graph = graph("x", "y", nodes(text)).weight("scales", &[20]).weight("w", &[20, 5]).weight("bias", &[1, 5]);
    let model = graph.weight("mask", &[5, 5]).load().unwrap();
    let parameters = model.session.program.weights.iter().filter(|weight| weight.is_parameter);
    assert_eq!(Vec::from_iter(parameters.map(|weight| &*weight.name)), ["w", "bias"]);
}
