//! Each pattern is found, and gives what its nodes give.

use super::*;
use crate::steps::Action;

fn with_constants(nodes: Vec<Node>, inputs: &str, outputs: &str) -> Model {
    let numbers = [("half", 0.5), ("one", 1.0), ("two", 2.0), ("three", 3.0), ("zero", 0.0), ("eps", 1e-3)];
    let curves = [("root", 2_f32.sqrt()), ("cubic", 0.044_715), ("slope", std::f32::consts::FRAC_2_PI.sqrt())];
    let add = |graph: Graph, (name, number)| graph.number(name, number);
    let graph = numbers.into_iter().chain(curves).fold(graph(inputs, outputs, nodes), add);
    let graph = graph.weight("w", &[4, 4]).weight("b", &[4]).weight("column", &[4, 1]).weight("filters", &[4, 2, 3]);
    graph.constant("variance", ElementType::FLOAT32, &[4], &[0.5_f32, 1.0, 2.0, 3.0]).load().unwrap()
}

/// The nodes give `y` from `x` and `m`. No pattern is found once every value is an output.
#[track_caller]
fn assert_fused(text: &str, shapes: [&[usize]; 2], wanted: &[&str]) {
    let build =
        || nodes(text).into_iter().map(|own| if own.op_type == "ReduceMean" { own.ints("axes", &[-1]) } else { own });
    let all: Vec<_> = build().rev().flat_map(|node| node.outputs).collect();
    let [fused, plain] = ["y", &all.join(" ")].map(|outputs| with_constants(build().collect(), "x m", outputs));
    let rewritten = |model: &Model| -> Vec<String> {
        let is_rewritten =
            |step: &&crate::steps::Step| matches!(step.action, Action::Fuse(..)) || step.outputs.len() == 2;
        model.session.program.block.steps.iter().filter(is_rewritten).map(|step| step.label.clone()).collect()
    };
    assert_eq!(rewritten(&fused), wanted);
    assert!(rewritten(&plain).is_empty());
    let [found, expected] = [fused, plain].map(|model| run(&model, &shapes.map(floats)).swap_remove(0));
    assert_eq!(found.len(), expected.len());
    assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?} is not {expected:?}");
}

const ROWS: [&[usize]; 2] = [&[2, 4, 4], &[]];

#[test]
fn activations() {
    let gate = "d = Div x root; e = Erf d; g = Add e one";
    assert_fused(&format!("{gate}; p = Mul x g; y = Mul p half"), ROWS, &["Gelu"]);
    assert_fused(&format!("{gate}; p = Mul half x; y = Mul g p"), ROWS, &["Gelu"]);
    assert_fused(&format!("{gate}; p = Mul m g; y = Mul p half"), ROWS, &[]);
    assert_fused(&format!("{gate}; p = Mul x g; y = Mul p two"), ROWS, &[]);
    let gate = "c = Pow x three; k = Mul c cubic; s = Add x k; i = Mul slope s; t = Tanh i; g = Add one t";
    assert_fused(&format!("{gate}; h = Mul g half; y = Mul x h"), ROWS, &["Gelu"]);
    assert_fused("s = Sigmoid x; y = Mul s x", ROWS, &["Swish"]);
    assert_fused("s = HardSigmoid x; y = Mul s x", ROWS, &[]);
}

#[test]
fn layer_norm() {
    let standard =
        "a = ReduceMean x; c = Sub x a; s = Pow c two; v = ReduceMean s; e = Add v eps; r = Sqrt e; n = Div c r";
    for rest in ["t = Mul n b; y = Add t b", "y = Mul column n", "y = Neg n"] {
        assert_fused(&format!("{standard}; {rest}"), ROWS, &["LayerNormalization"]);
    }
}

#[test]
fn products() {
    assert_fused("p = MatMul x w; y = Add b p", ROWS, &["MatMul"]);
    assert_fused("p = MatMul x w; y = Add p column", ROWS, &["MatMul"]);
    assert_fused("p = MatMul w w; s = Add p column; y = Sub x s", ROWS, &["MatMul"]);
    for bias in ["", "b"] {
        let text = format!("c = Conv x filters {bias}; y = BatchNormalization c b variance b variance");
        assert_fused(&text, [&[3, 2, 5], &[]], &["BatchNormalization"]);
    }
}

#[test]
fn attention() {
    let forms = [
        "p = MatMul x x; d = Div p two; l = Add d m; s = Softmax l; y = MatMul s x",
        "q = Mul x half; k = Mul three x; p = MatMul q k; l = Add m p; s = Softmax l; n = IsNaN s; z = Where n zero s; y = MatMul z x",
        "p = MatMul x x; d = Div p m; s = Softmax d; y = MatMul s x",
    ];
    for text in forms {
        for mask in [&[2, 1, 9][..], &[3, 2, 9, 9]] {
            assert_fused(text, [&[2, 9, 9], mask], &["Attention"]);
        }
    }
}

/// Whether the fused op itself gives `y`, which shows once the nodes that it stands for are taken away.
fn applies(nodes: Vec<Node>, shapes: [&[usize]; 2]) -> bool {
    let mut model = with_constants(nodes, "x m", "y");
    for step in &mut Rc::get_mut(&mut model.session.program).unwrap().block.steps {
        if let Action::Fuse(_, fallback) = &mut step.action {
            fallback.steps.clear();
        }
    }
    model.run_values(&shapes.map(floats)).is_ok()
}

#[test]
fn a_fused_op_runs_only_where_its_shapes_and_axes_fit() {
    assert!(applies(nodes("s = Sigmoid x; y = Mul s x"), ROWS));
    assert!(applies(nodes("p = MatMul x w; y = Add b p"), ROWS));
    assert!(!applies(nodes("p = MatMul x w; y = Add p column"), ROWS));
    for (axis, is_last) in [(-1, true), (2, true), (1, false)] {
        let along = |text| {
            let set = |own: Node| match &*own.op_type {
                "Softmax" => own.int("axis", axis),
                "ReduceMean" => own.ints("axes", &[axis]),
                _ => own,
            };
            nodes(text).into_iter().map(set).collect()
        };
        let attention = "p = MatMul x x; l = Add p m; s = Softmax l; y = MatMul s x";
        assert_eq!(applies(along(attention), [&[2, 9, 9], &[9]]), is_last);
        assert!(!applies(along(attention), [&[2, 9, 9], &[3, 2, 9, 9]]));
        let norm =
            "a = ReduceMean x; c = Sub x a; s = Mul c c; v = ReduceMean s; e = Add v eps; r = Sqrt e; y = Div c r";
        assert_eq!(applies(along(norm), ROWS), is_last);
    }
}
