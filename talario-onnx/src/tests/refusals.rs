//! Files that are damaged, that go past a limit, or that have what is not supported.

use super::*;

const FLOAT64: i64 = ElementType::FLOAT64.0;

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    let mut model = graph("x", "y", nodes("y = MatMul x w")).weight("w", &[9, 9]).model();
    model.opsets.truncate(1);
    let bytes = encode_model(&model);
    assert!(load(&bytes).is_ok());
    (0..bytes.len()).for_each(|len| assert_fails(load(&bytes[..len]), "it is truncated"));
}

#[test]
fn a_length_is_not_believed() {
    assert_fails(load(&[0x3a, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x01]), "it is truncated");
    for (shape, cause) in [([1 << 20, 1 << 10], "takes 4294967296 bytes, but it has 4"), ([1 << 40; 2], "limit")] {
        let mut graph = graph("", "w", Vec::new()).weight("w", &[1]);
        graph.initializers[0].shape = Shape::new(&shape).unwrap();
        assert_fails(graph.load(), cause);
    }
}

#[test]
fn other_kinds_of_file_are_named() {
    assert_fails(load(b"version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer");
    assert_fails(load(b"PK\x03\x04"), "zip archive");
    assert_fails(load(b"<!doctype html>"), "not an ONNX file");
}

#[test]
fn each_value_is_given_once_and_not_by_itself() {
    assert_fails(graph("x", "b", nodes("a = Add x b; b = Neg a")).load(), "has a cycle");
    let branch = || graph("", "y", Vec::new());
    let choice = node("y = If x").graph("then_branch", branch()).graph("else_branch", branch());
    assert_fails(graph("x", "y", vec![choice]).load(), "has a cycle");
    assert_fails(graph("x", "a", nodes("a = Neg x; a = Abs x")).load(), "gives the value \"a\" twice");
    assert_fails(graph("x", "a", nodes("a = Neg z")).load(), "\"z\", which nothing gives");
}

#[test]
fn nesting_is_limited() {
    let nest = |inner, _| graph("", "y", vec![node("y = If x").graph("then_branch", inner)]);
    assert_fails((0..40).fold(Graph::default(), nest).load(), "nested more than 100 deep");
}

#[test]
fn functions_neither_recur_nor_grow_without_end() {
    let chain = |depth, body: fn(usize) -> String| {
        let mut model = graph("x", "y", nodes("y = own.F0 x")).model();
        for at in 0..depth {
            let (signature, opsets) = (node(&format!("y = own.F{at} x")), model.opsets.clone());
            model.functions.push(proto::Function { signature, nodes: nodes(&body(at + 1)), opsets });
        }
        load(&encode_model(&model))
    };
    assert_fails(chain(2, |next| format!("y = own.F{} x", next % 2)), "calls itself");
    assert_fails(chain(40, |next| format!("y = own.F{next} x")), "nested more than 32 deep");
    // These are only thousands of nodes, but their names would take gigabytes.
    let doubling = |next| match next {
        13 => format!("y = own.{} x", "N".repeat(1 << 18)),
        _ => format!("t = own.F{next} x; y = own.F{next} t"),
    };
    assert_fails(chain(13, doubling), "nodes, edges and attributes");
}

#[test]
fn one_message_lists_all_that_is_not_supported() {
    let branch = |text| graph("", "r", nodes(text));
    let choice =
        node("y = If b").graph("then_branch", branch("r = own.Deep a")).graph("else_branch", branch("r = Neg a"));
    let mut graph = graph("x", "y", vec![node("a = own.Blend x"), node("b = Relu a").int("slope", 2), choice]);
    graph.inputs[0].ty = Type::Tensor(ElementType(14), None);
    assert_fails(
        graph.load(),
        "not supported: the input \"x\" with the type complex64; the operator own.Blend; \
         Relu with the attribute slope; the operator own.Deep",
    );
}

#[test]
fn an_opset_that_may_mean_something_else_is_refused() {
    for version in [6, 99] {
        let mut model = graph("x", "y", nodes("y = Add x x")).model();
        model.opsets[0].1 = version;
        assert_fails(load(&encode_model(&model)), &format!("opset {version}"));
    }
}

#[test]
fn float64_is_refused_only_where_narrowing_could_show() {
    let through = |text, to| {
        let nodes = vec![node("wide = Cast x").int("to", FLOAT64), node(text), node("y = Cast t").int("to", to)];
        graph("x", "y", nodes).constant("tenth", ElementType::FLOAT64, &[], &[0.1_f64]).load()
    };
    assert_eq!(run(&through("t = Transpose wide", 1).unwrap(), &[list(&[0.3])]), [[0.3]]);
    assert_eq!(run(&through("t = Identity tenth", 1).unwrap(), &[list(&[0.3])]), [[0.1]]);
    assert_fails(through("t = Identity tenth", 7), "Cast with the type float64");
    assert_fails(through("t = Mul wide wide", 1), "Mul with the type float64");
    assert_fails(through("t = Identity wide", FLOAT64), "a result of the type float64");
    let large = Value::host_ints([(1 << 53) + 1], &[]).unwrap();
    assert_fails(through("t = Identity wide", 7).unwrap().run_values(&[large]), "would be rounded");
}

#[test]
fn an_input_must_fit_its_type() {
    let mut graph = graph("x", "x", Vec::new());
    graph.inputs[0].ty = Type::Tensor(ElementType::INT8, None);
    let (model, int) = (graph.load().unwrap(), |number| [Value::host_ints([number], &[]).unwrap()]);
    assert_eq!(run(&model, &int(-128)), [[-128.0]]);
    assert_fails(model.run_values(&int(128)), "the input \"x\": it has 128, but the model takes int8");
    assert_fails(model.run_values(&[list(&[1.0])]), "it is float32, but the model takes int8");
}
