//! Subgraphs and functions.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::*;
use crate::Dimension;

fn count(number: i64) -> Value {
    Value::host_ints([number], &[]).unwrap()
}

#[test]
fn only_the_chosen_branch_runs_and_it_sees_outer_values() {
    let branch = |text| graph("", "r", nodes(text));
    let choice =
        node("y = If c").graph("then_branch", branch("r = Add d d")).graph("else_branch", branch("r = MatMul d w"));
    let model = graph("c x", "y", vec![choice, node("d = Neg x")]).weight("w", &[3, 1]).load().unwrap();
    let inputs = |flag: bool| [Value::host([flag.into()], &[], ElementType::BOOL).unwrap(), list(&[1.0, 2.0])];
    assert_fails(model.run_values(&inputs(false)), "If: MatMul: matmul: cannot multiply");
    assert_eq!(run(&model, &inputs(true)), [[-2.0, -4.0]]);
}

fn doubling(condition: &str) -> Model {
    let mut body = graph("trip go now", "on next now", nodes(&format!("next = Add now now; on = {condition}")));
    body.outputs[2].ty = Type::Tensor(ElementType::FLOAT32, Some(vec![Dimension::Fixed(1)]));
    graph("n x", "last all", vec![node("last all = Loop n _ x").graph("body", body)])
        .number("most", 5.0)
        .load()
        .unwrap()
}

#[test]
fn a_loop_ends_at_its_count_or_its_condition() {
    let model = doubling("Less next most");
    assert_eq!(run(&model, &[count(2), list(&[1.0])]), [vec![4.0], vec![1.0, 2.0]]);
    assert_eq!(run(&model, &[count(9), list(&[1.0])]), [vec![8.0], vec![1.0, 2.0, 4.0]]);
    assert_eq!(model.run_values(&[count(0), list(&[1.0])]).unwrap()[1].shape().unwrap(), [0, 1]);
}

#[test]
fn an_endless_loop_stops_when_time_is_up() {
    static IS_UP: AtomicBool = AtomicBool::new(false);
    let idle = node("y = Loop _ _ x").graph("body", graph("trip go now", "go now", Vec::new()));
    let (model, inputs) = (graph("x", "y", vec![idle]).load().unwrap(), [list(&[1.0])]);
    talario_core::limits::set_timer(|| Some(&IS_UP));
    std::thread::spawn(|| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        IS_UP.store(true, Relaxed);
    });
    assert_fails(model.run_values(&inputs), "the time limit was reached");
}

#[test]
fn a_scan_goes_either_way() {
    let scan = node("total sums = Scan zero x").int("num_scan_inputs", 1).ints("scan_input_directions", &[1]);
    let scan = scan.ints("scan_output_directions", &[1]).graph("body", graph("s e", "t t", nodes("t = Add s e")));
    let model = graph("x", "total sums", vec![scan]).number("zero", 0.0).load().unwrap();
    assert_eq!(run(&model, &[list(&[1.0, 2.0, 4.0])]), [vec![7.0], vec![7.0, 6.0, 4.0]]);
}

#[test]
fn a_loop_passes_gradients_back() {
    let x = Tensor::from_slice(&[1.5_f32], 1, &cpu()).unwrap();
    let outputs = doubling("Identity go").run_values(&[count(3), x.requires_grad_(true).unwrap().clone().into()]);
    outputs.unwrap()[0].tensor(&cpu()).unwrap().backward().unwrap();
    assert_eq!(x.grad().unwrap().to_vec::<f32>().unwrap(), [8.0]);
}

#[test]
fn a_function_takes_its_callers_attributes_or_its_defaults() {
    let slope = |number| Attribute::Plain(Plain::Float(number));
    let mut model = graph("x", "y z", vec![node("y = own.F x").with("slope", slope(0.5)), node("z = own.F x")]).model();
    model.functions.push(proto::Function {
        signature: node("y = own.F x").with("slope", slope(0.25)),
        nodes: vec![node("y = LeakyRelu x").with("alpha", Attribute::Reference("slope".into()))],
        opsets: model.opsets.clone(),
    });
    assert_eq!(run(&load(&encode_model(&model)).unwrap(), &[list(&[-4.0])]), [[-2.0], [-1.0]]);
}
