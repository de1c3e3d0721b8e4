//! `Talario\Internal\Trees`: ensembles of decision trees.

mod fitting;

use std::rc::Rc;

use sha2::{Digest, Sha256};
use talario::{DType, Result, Shape, Tensor};
use talario_core::limits::Limits;
use talario_core::{Array, ensure, error};
use talario_data::{DataFrame, Values};
use talario_io::Identity;
use talario_trees::{Ensemble, Explanations, Samples};

use super::cells::{self, FLOATS, TYPES};
use super::files::path;
use crate::method::{Method, Type};
use crate::nested::{Elements, expect_room};
use crate::value::{Input, Outcome, Reply};
use crate::zend::Call;
use crate::{settings, warm};

const ROWS: &str = "list<list<float>>";

type Body = fn(&Ensemble, &Call<'_>) -> Result<Reply>;

pub fn methods() -> Vec<Method> {
    let on_trees = |name, returns, doc, body: Body| {
        let run = move |call: &Call<'_>| Ok(body(call.held::<Ensemble>(0)?, call)?);
        Method::new_static(name, returns, doc, run).takes("trees", Type::HANDLE)
    };
    let on_samples = |name, returns, doc, body| on_trees(name, returns, doc, body).takes("samples", Type::HANDLE);
    let others = [
        Method::new_static("matrix", Type::HANDLE, "A float32 matrix as samples, in place of a table.", |call| {
            Ok(call.tensor(0).map_or(Reply::Null, |matrix| Reply::handle(matrix.array().clone())))
        })
        .takes("matrix", Type::TENSOR),
        on_samples("predict", Type::ARRAY, "A regressor's prediction for each row.", |trees, call| {
            let samples = samples(call.input(1))?;
            lists(&[samples.rows()], || trees.predict(samples))
        })
        .returning(FLOATS),
        on_samples("predictColumn", Type::HANDLE, "The same, as a table of one column.", |trees, call| {
            let column = Values::Float(trees.predict(samples(call.input(1))?)?).into();
            Ok(DataFrame::new([(cells::name(call, 2)?, column)])?.into())
        })
        .takes("column", Type::STRING),
        on_samples("probabilities", Type::ARRAY, "Those of each row's classes.", |trees, call| {
            let samples = samples(call.input(1))?;
            lists(&[samples.rows(), trees.classes().unwrap_or(trees.outputs())], || trees.predict(samples))
        })
        .returning(ROWS),
        on_samples("margins", Type::ARRAY, "Each row's sum of trees, or a list of them.", |trees, call| {
            let samples = samples(call.input(1))?;
            lists(&[samples.rows(), trees.outputs()][..trees.outputs().min(2)], || trees.margins(samples))
        })
        .returning("list<float>|list<list<float>>"),
        on_samples("scores", Type::TENSOR, "The margins of shape [rows, classes], with 0 before a single one.", scores),
        on_samples("classes", Type::ARRAY, "The first class with the highest of those scores, for each row.", classes)
            .returning("list<int>"),
        on_samples("explain", Type::ARRAY, "Each row's base, and its contributions by column.", explain)
            .may_take("classes", Type::ARRAY)
            .of("list<int>")
            .returning("array{list<float>, list<list<float>>}"),
        on_trees("sizes", Type::ARRAY, "How many trees, outputs and classes it has.", |trees, _| {
            Ok(Reply::List([trees.tree_count(), trees.outputs(), trees.classes().unwrap_or(0)].map(Reply::from).into()))
        })
        .returning("array{non-negative-int, positive-int, non-negative-int}"),
        on_trees("schema", Type::ARRAY, "The type of each column.", |trees, _| {
            let entry = |input: &talario_trees::Input| (input.name.clone(), input.kind.to_string().into());
            Ok(Reply::Entries(trees.inputs().iter().map(entry).collect()))
        })
        .returning(TYPES),
        on_trees("importances", Type::ARRAY, "Each column's share of the gain.", |trees, _| {
            Ok(trees.importances().into())
        })
        .returning(FLOATS),
        on_trees("categories", Type::ARRAY, "Those that it knows, by the position of their column.", |trees, _| {
            Ok(Reply::Entries(trees.categories().into_iter().map(|(at, own)| (at.to_string(), own.into())).collect()))
        })
        .returning("array<int, list<int|float|string>>"),
        on_trees("save", Type::ARRAY, "Its bytes, and their SHA-256.", |trees, _| {
            let bytes = trees.to_bytes()?;
            let tensor = Tensor::from_bytes(&bytes, bytes.len(), DType::UInt8, &talario::device("cpu")?)?;
            Ok(Reply::List(vec![tensor.into(), digest(&bytes)?.into()]))
        })
        .returning("array{\\Talario\\Tensor, string}"),
        Method::new_static("load", Type::HANDLE, "The trees that were saved so, which the worker keeps.", load)
            .takes("bytes", Type::TENSOR)
            .takes("digest", Type::STRING),
        Method::new_static("import", Type::HANDLE, "XGBoost's or LightGBM's trees, which the worker keeps.", import)
            .takes("path", Type::STRING)
            .takes("categories", Type::ARRAY)
            .of("array<array-key, mixed>"),
    ];
    fitting::methods().into_iter().chain(others).collect()
}

/// A float32 matrix, or a table whose columns are in the model's order.
fn samples(input: Input<'_>) -> Result<Samples<'_>> {
    input.held::<Array>().map_or_else(|_| input.held::<DataFrame>().map(Samples::in_order), Samples::matrix)
}

/// Nested lists, if PHP has room for them and for the keyed arrays that the package makes of them.
fn lists(shape: &[usize], compute: impl FnOnce() -> Result<Vec<f64>>) -> Result<Reply> {
    let shape = Shape::new(shape)?;
    expect_room(&shape, "a result", 3)?;
    let numbers = compute()?;
    ensure!(numbers.len() == shape.numel(), Argument, "these trees do not give results of shape {shape}");
    Ok(Reply::Nested(shape, Elements::Doubles(numbers)))
}

fn scores(trees: &Ensemble, call: &Call<'_>) -> Result<Reply> {
    let (margins, width) = (trees.margins(samples(call.input(1))?)?, trees.outputs().max(2));
    let (rows, step) = (margins.len() / trees.outputs(), width / trees.outputs());
    let mut scores = Limits::current().filled(0.0, rows * width)?;
    scores.iter_mut().skip(step - 1).step_by(step).zip(margins).for_each(|(score, margin)| *score = margin as f32);
    Ok(Tensor::from_slice(&scores, [rows, width], &settings::device(None)?)?.into())
}

fn classes(trees: &Ensemble, call: &Call<'_>) -> Result<Reply> {
    let samples = samples(call.input(1))?;
    let shape = Shape::new(&[samples.rows()])?;
    expect_room(&shape, "a result", 3)?;
    let class = |margins: &[f64]| match *margins {
        [margin] => usize::from(margin as f32 > 0.0),
        _ => (1..margins.len()).fold(0, |best, at| if margins[at] as f32 > margins[best] as f32 { at } else { best }),
    };
    let margins = trees.margins(samples)?;
    let classes = Limits::current().collect(margins.chunks(trees.outputs()).map(|own| class(own) as i64))?;
    Ok(Reply::Nested(shape, Elements::Ints(classes)))
}

/// `classes` says which output to explain in each row. The first of two classes that share one gets its negative.
fn explain(trees: &Ensemble, call: &Call<'_>) -> Result<Reply> {
    let (samples, width, outputs) = (samples(call.input(1))?, trees.inputs().len(), trees.outputs());
    let (rows, limits, classes) = (samples.rows(), Limits::current(), cells::floats(call.input(2))?);
    let choice = |row: usize| match classes.get(row) {
        Some(0.0) if outputs == 1 => (0, -1.0),
        class => (class.map_or(0, |&class| class as usize).min(outputs - 1), 1.0),
    };
    let mut bases = limits.with_capacity(rows)?;
    let contributions = lists(&[rows, width], || {
        let (Explanations { base, contributions }, mut chosen) =
            (trees.explain(samples)?, limits.with_capacity(rows * width)?);
        for (row, (output, sign)) in (0..rows).map(choice).enumerate() {
            bases.push(sign * base[output]);
            // Adding 0 turns -0 into 0.
            chosen
                .extend(contributions[(row * outputs + output) * width..][..width].iter().map(|own| sign * own + 0.0));
        }
        Ok(chosen)
    })?;
    Ok(Reply::List(vec![lists(&[rows], || Ok(bases))?, contributions]))
}

fn digest(bytes: &[u8]) -> Result<String> {
    let mut hasher = Sha256::new();
    Limits::current().iter(bytes.chunks(1 << 20)).try_for_each(|piece| piece.map(|piece| hasher.update(piece)))?;
    Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A digest finds kept trees in a time that does not depend on their size.
fn load(call: &Call<'_>) -> Outcome {
    let wanted = cells::name(call, 1)?;
    let name = format!("saved {wanted}");
    if let Some(kept) = warm::trees(&name) {
        return Ok(Reply::Handle(kept));
    }
    let bytes = call.tensor(0).ok_or_else(|| error!(Argument, "a tensor is needed"))?.to_bytes()?;
    if digest(&bytes)? != wanted {
        return Err(error!(Argument, "the trees are damaged: they do not have their digest").into());
    }
    let trees = Rc::new(Ensemble::from_bytes(&bytes)?);
    warm::keep_trees(&name, &trees);
    Ok(Reply::Handle(trees))
}

fn import(call: &Call<'_>) -> Outcome {
    let (path, given) = (&path(call, "read")?, cells::entries(call.input(1), |list| cells::values(list, cells::cell))?);
    let identity = Identity::at(path).filter(Identity::is_settled);
    let name = identity.map(|identity| format!("file {identity} {given:?}"));
    if let Some(kept) = name.as_deref().and_then(warm::trees) {
        return Ok(Reply::Handle(kept));
    }
    let trees = Rc::new(Ensemble::load(path, &Vec::from_iter(given.iter().map(|(name, own)| (&**name, &**own))))?);
    if let Some(name) = name.filter(|_| Identity::at(path) == identity) {
        warm::keep_trees(&name, &trees);
    }
    Ok(Reply::Handle(trees))
}
