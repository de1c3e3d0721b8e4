//! Seeded fuzzing. Whatever a file has, the outcome is a result or an error, and never a panic.
//!
//! `TALARIO_TEST_SCALE` multiplies the number of cases.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use talario_core::{ErrorKind, Scalar};

use super::*;
use crate::{Call, Dimension, Outputs, ops};

const WORDS: &str = "NOTSET SAME_UPPER SAME_LOWER VALID constant reflect edge wrap nearest linear cubic half_pixel \
    asymmetric align_corners tf_crop_and_resize floor ceil none sum mean add mul max min tanh Tanh Relu Sigmoid reverse \
    bidirectional LEFT RIGHT DCR CRD zeros border not_larger avg ij,jk->ik ...i,i ii-> LEAF BRANCH_LEQ SOFTMAX L1 TF";

const TYPES: &[i64] = &[1, 1, 1, 1, 7, 7, 7, 2, 3, 6, 9, 10];

struct Dice(TestRng);

impl Dice {
    fn new() -> Self {
        // A size that is drawn may be huge.
        talario_core::limits::set_memory_limit(1 << 24);
        Self(TestRng::deterministic_rng(RngAlgorithm::ChaCha))
    }

    fn below(&mut self, count: usize) -> usize {
        self.0.random_range(0..count)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }

    fn int(&mut self) -> i64 {
        match self.below(24) {
            0 => self.pick(&[i64::MIN, i64::MAX, 1 << 31, 1 << 40, -(1 << 31), 255]),
            _ => self.pick(&[0, 0, 1, 1, 1, 2, 2, 3, 4, -1, -2]),
        }
    }

    fn float(&mut self) -> f32 {
        match self.below(24) {
            0 => self.pick(&[f32::NAN, f32::INFINITY, f32::MIN, 1e30, 1e-30]),
            _ => self.pick(&[0.0, 0.5, 1.0, 1.0, 2.0, -1.5, 3.0]),
        }
    }

    fn word(&mut self) -> String {
        self.pick(&Vec::from_iter(WORDS.split_whitespace())).into()
    }

    /// A value of the kind that a getter names.
    fn attribute(&mut self, kind: &str, len: usize) -> Plain {
        let len = if self.below(3) == 0 { self.below(6) } else { len };
        match kind {
            "an integer" => Plain::Int(self.int()),
            "a float" => Plain::Float(self.float()),
            "a string" => Plain::String(self.word()),
            "a list of integers" => Plain::Ints((0..len).map(|_| self.int()).collect()),
            "a list of floats" => Plain::Floats((0..len).map(|_| self.float()).collect()),
            "a list of strings" => Plain::Strings((0..len).map(|_| self.word()).collect()),
            _ => Plain::Tensor(self.literal(ElementType::FLOAT32, Shape::from_iter([len])).into()),
        }
    }

    fn shape(&mut self) -> Shape {
        (0..self.pick(&[0, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 8]))
            .map(|_| self.pick(&[1, 1, 1, 2, 2, 2, 2, 2, 3, 4, 0]))
            .collect()
    }

    fn literal(&mut self, ty: ElementType, shape: Shape) -> Literal {
        let width = crate::literal::stored_len(ty, Shape::default()).unwrap();
        let mut element = || match ty {
            ElementType::FLOAT32 => self.float().to_bits().into(),
            ElementType::FLOAT16 => half::f16::from_f32(self.float()).to_bits().into(),
            _ => self.int(),
        };
        let bytes = (0..shape.numel()).flat_map(|_| element().to_le_bytes().into_iter().take(width));
        Literal::from_bytes(bytes.collect(), shape, ty).unwrap()
    }

    /// Inputs often share a type and a shape, or few would be accepted.
    fn inputs(&mut self) -> Vec<Option<Literal>> {
        let (ty, shape) = (self.pick(TYPES), self.shape());
        let count = self.pick(&[0, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5, 6, 8, 9]);
        let mut input = |at| {
            let (ty, shape) = match if at == 0 { 0 } else { self.below(8) } {
                0..3 => (ty, shape),
                3 => (ty, self.shape()),
                4 => (self.pick(TYPES), Shape::default()),
                5 => (7, Shape::from_iter([self.pick(&[1, 2, shape.len(), 2 * shape.len()])])),
                6 => (self.pick(TYPES), self.shape()),
                _ => return None,
            };
            Some(self.literal(ElementType(ty), shape))
        };
        (0..count).map(&mut input).collect()
    }
}

fn rounds() -> usize {
    std::env::var("TALARIO_TEST_SCALE").map_or(1, |rounds| rounds.parse().unwrap())
}

/// Each output's type, shape and elements, or `None` for an error.
fn outcome(outputs: Result<Outputs>) -> Option<Vec<String>> {
    let read = |output: &Value| {
        let (Value::Tensor(..) | Value::Host(_)) = output else { return Ok(String::new()) };
        let (ty, tensor) = (output.ty()?, output.tensor(&cpu())?);
        assert_eq!(tensor.dtype(), ty.dtype().unwrap());
        let elements = match tensor.numel() {
            4096.. => String::new(),
            _ if ty.is_float() => format!("{:?}", tensor.add(0.0)?.to_vec::<f32>()?),
            _ => format!("{:?}", tensor.to_vec::<i64>()?),
        };
        Ok(format!("{ty} {} {elements}", tensor.shape()))
    };
    let outcome: Result<_> = outputs.and_then(|outputs| outputs.iter().map(read).collect());
    cpu().abandon();
    outcome.inspect_err(|error| assert_ne!(error.kind(), ErrorKind::Internal, "{error}")).ok()
}

/// Whether the node ran. Its inputs must give the same on the host as on the device.
fn try_node(dice: &mut Dice, domain: &str, op_type: &str, literals: &[Option<Literal>]) -> bool {
    let (operator, mut attributes) = (ops::find(domain, op_type).unwrap(), Vec::<(String, Plain)>::new());
    let inputs: Vec<_> = literals.iter().map(|literal| (literal.is_some(), None)).collect();
    let (opset, outputs, len) =
        (dice.pick(&[9, 11, 13, 18, 23, 27]), vec![true; 1 + dice.below(6) / 3 * dice.below(4)], 1 + dice.below(2));
    // An operator shows which attributes it takes by asking for them, and is then given some.
    for _ in 0..4 {
        let node = crate::Node {
            op_type,
            opset,
            attributes: &attributes,
            inputs: &inputs,
            outputs: &outputs,
            asked: RefCell::default(),
        };
        let (lowering, asked) = (operator(&node), node.asked.take());
        if let Some(lower) = lowering.ok().filter(|_| asked.is_empty() || !attributes.is_empty() || dice.below(4) == 0)
        {
            let [host, device] = [true, false].map(|on_host| {
                let value = |own: &Literal| match on_host {
                    true => own.to_value(&cpu()).unwrap(),
                    false => Value::Tensor(own.to_tensor(&cpu()).unwrap(), own.ty),
                };
                let inputs: Vec<_> = literals.iter().map(|literal| literal.as_ref().map(value)).collect();
                talario_core::random::manual_seed(0);
                outcome(lower(&Call {
                    inputs: &inputs,
                    is_fixed: &|_| false,
                    kept: &RefCell::default(),
                    device: &cpu(),
                }))
            });
            return host.zip(device).inspect(|(host, device)| assert_eq!(host, device)).is_some();
        }
        let last = asked.len().saturating_sub(1);
        for (at, (name, kind)) in asked.into_iter().enumerate() {
            if at == last || dice.below(2) == 0 {
                attributes.retain(|(own, _)| *own != name);
                attributes.push((name, dice.attribute(kind, len)));
            }
        }
    }
    false
}

#[test]
fn no_node_panics_and_the_host_agrees_with_the_device() {
    let (mut dice, mut ran, mut failures) = (Dice::new(), 0, Vec::new());
    for (domain, op_type) in ops::names() {
        for _ in 0..150 * rounds() {
            let literals = dice.inputs();
            let Ok(has_run) = catch_unwind(AssertUnwindSafe(|| try_node(&mut dice, domain, op_type, &literals))) else {
                let describe = |own: &Literal| {
                    format!(
                        "{} {} {:?}",
                        own.ty,
                        own.shape,
                        own.numbers().unwrap().iter().take(16).map(Scalar::to_string).collect::<Vec<_>>()
                    )
                };
                failures.push(format!(
                    "{op_type} {:?}",
                    Vec::from_iter(literals.iter().map(|own| own.as_ref().map(describe)))
                ));
                break;
            };
            ran += usize::from(has_run);
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(ran > 2000, "only {ran} nodes ran");
}

#[test]
fn no_damage_to_an_export_panics() {
    let (mut dice, mut ran) = (Dice::new(), 0);
    for name in ["detector", "encoder", "forest", "lstm", "quantized", "resnet"] {
        let path = format!("{}/../php/tests/fixtures/onnx/{name}.onnx", env!("CARGO_MANIFEST_DIR"));
        let whole = std::fs::read(path).unwrap();
        let size = |own: &Dimension| if let Dimension::Fixed(size) = own { *size } else { 2 };
        let zeros = |port: &Port| {
            let Type::Tensor(ty, Some(shape)) = &port.ty else { panic!("an input without a shape") };
            Value::new(Tensor::zeros(shape.iter().map(size).collect::<Shape>(), &cpu()).unwrap(), *ty).unwrap()
        };
        let inputs: Vec<_> = load(&whole).unwrap().session.program.inputs.iter().map(zeros).collect();
        cpu().synchronize().unwrap();
        for _ in 0..100 * rounds() {
            let mut bytes = whole.clone();
            for _ in 0..=dice.below(3) {
                // Names and weights are most of a file, and its structure is in the small bytes.
                let at = (dice.below(bytes.len())..bytes.len()).find(|&at| bytes[at] < 32).unwrap_or(0);
                bytes[at] = dice.pick(&[0, 1, 2, 3, 7, 127, 255]);
            }
            ran += usize::from(outcome(load(&bytes).and_then(|model| model.run_values(&inputs))).is_some());
        }
    }
    assert!(ran > 50, "only {ran} models ran");
}
