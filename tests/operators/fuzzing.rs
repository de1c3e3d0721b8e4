//! The cases with other shapes, types, values and attributes, which must give results or ordinary errors.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

use talario::{Device, ErrorKind, Result, Scalar, Tensor};
use talario_core::limits::{CountedHeap, set_memory_limit};
use talario_core::random::Key;
use talario_onnx::{ElementType, Model, Source, Type, Value};

use crate::cases::Case;
use crate::comparison::Snapshot;

#[global_allocator]
static HEAP: CountedHeap<false> = CountedHeap;

struct Draws(Key, u64);

impl Draws {
    fn below(&mut self, count: usize) -> usize {
        self.1 += 1;
        self.0.bits(self.1) as usize % count
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())]
    }

    /// A tensor like a value in all but one or two respects.
    fn variant(&mut self, value: &Value, device: &Device) -> Result<Value> {
        let (mut ty, mut shape) = (value.ty()?, value.shape()?.to_vec());
        let at = self.below(shape.len().max(1));
        match self.below(6) {
            0 => ty = ElementType(self.pick(&[1, 2, 3, 6, 7, 9, 10])),
            1 => shape.insert(at, self.below(3)),
            2 => shape.truncate(at),
            3 if !shape.is_empty() => shape[at] = self.below(5),
            _ => {}
        }
        let count = shape.iter().product();
        if count <= talario_onnx::HOST_LEN {
            let ints = [0, 1, 1, 2, 3, -1, -2, 7, 1 << 31, 1 << 40, i64::MAX, i64::MIN].map(Scalar::Int);
            let floats = [0.0, 0.5, 1.0, 2.0, -1.0, 1e-30, 1e30, f64::INFINITY, f64::NAN].map(Scalar::Float);
            let numbers = (0..count).map(|_| if ty.is_float() { self.pick(&floats) } else { self.pick(&ints) });
            return Value::host(numbers, &shape, ty);
        }
        Value::wrapped(Tensor::randn(&shape[..], device)?.mul(self.pick(&[0.0, 2.0, 1e20]))?, ty)
    }
}

fn run_mutant(case: &Case, draws: &mut Draws) -> Result<()> {
    let (cpu, mut mutant) = (talario::device("cpu")?, case.clone());
    let original = Source::open(&case.model_file(), &mut ())?.program;
    original.expect_supported("the model")?;
    let mut inputs = case.inputs(&original, &cpu)?;
    if inputs.is_empty() || draws.below(3) == 0 {
        // Small bytes are mostly attributes, sizes and types.
        let places: Vec<_> = (0..case.model.len()).filter(|&at| case.model[at] < 8).collect();
        mutant.model[draws.pick(&places)] = draws.pick(&[0, 1, 2, 3, 5, 9, 127]);
    } else {
        for _ in 0..=draws.below(2) {
            let at = draws.below(inputs.len());
            inputs[at] = draws.variant(&inputs[at], &cpu)?;
        }
    }
    let mut source = Source::open(&mutant.model_file(), &mut ())?;
    Rc::get_mut(&mut source.program).unwrap().inputs.iter_mut().for_each(|port| port.ty = Type::Unknown);
    let model = Model::new(&source, &cpu, &mut |_, file| file.weights()?.load(&cpu))?;
    model.run_values(&inputs)?.iter().try_for_each(|output| Snapshot::of(output, &cpu).map(drop))
}

#[test]
fn no_mutant_of_a_case_causes_a_panic() {
    let setting = |name| std::env::var(name).map_or(1, |value| value.parse::<u64>().unwrap());
    let (mut draws, mut failed) = (Draws(Key::fixed(setting("TALARIO_TEST_SEED")), 0), Vec::new());
    let mut cases = [crate::node_tests(), crate::recorded_cases()].concat();
    // Expanded functions only repeat other operators, and only a time limit would end a mutated loop.
    cases.retain(|case| !case.name.contains("expanded") && !case.name.contains("loop"));
    set_memory_limit(1 << 28);
    let mut ran = 0;
    for case in cases.iter().flat_map(|case| std::iter::repeat_n(case, setting("TALARIO_TEST_SCALE") as usize)) {
        match catch_unwind(AssertUnwindSafe(|| run_mutant(case, &mut draws))) {
            Ok(Err(error)) if error.kind() == ErrorKind::Internal => failed.push(format!("{}: {error}", case.name)),
            Ok(result) => ran += usize::from(result.is_ok()),
            Err(_) => failed.push(case.name.clone()),
        }
    }
    assert!(failed.is_empty(), "{}", failed.join("\n"));
    assert!(ran >= cases.len() / 10, "only {ran} mutants got as far as a result");
}
