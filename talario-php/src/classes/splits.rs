//! `Talario\Internal\Splits`: splits by group and by time. Each table here has one column.

use talario::{Result, Tensor};
use talario_core::error;
use talario_core::limits::Limits;
use talario_data::{Column, DataFrame, GroupSplitter, TimeSplitter, group_numbers, stratified_runs};

use super::cells::{count, float, on_frame};
use crate::method::{Method, Type};
use crate::value::{Input, Outcome, Reply};
use crate::zend::Call;

const PARTS: &str = "array{\\Talario\\Tensor, \\Talario\\Tensor}";

pub fn methods() -> Vec<Method> {
    let shuffled = |method: Method| method.may_take("seed", Type::INT).may_take("classes", Type::HANDLE);
    vec![
        on_frame("numbers", Type::TENSOR, "Each row's rank. A missing cell has one of its own.", |call| {
            Ok(tensor(&group_numbers(only_column(call, 0)?)?.0)?)
        }),
        shuffled(
            on_frame("byGroup", Type::TENSOR, "0 for about a share of the rows, and 1 for the rest.", |call| {
                Ok(tensor(&groups(call)?.split(float(call.input(1))?)?)?)
            })
            .takes("ratio", Type::FLOAT),
        ),
        shuffled(
            on_frame("groupFolds", Type::TENSOR, "Each row's fold.", |call| {
                Ok(tensor(&groups(call)?.folds(count(call, 1))?)?)
            })
            .takes("folds", Type::INT),
        ),
        on_frame("stratifiedRuns", Type::TENSOR, "Each row's fold, which has a run of each class.", |call| {
            Ok(tensor(&stratified_runs(only_column(call, 0)?, count(call, 1))?)?)
        })
        .takes("folds", Type::INT),
        on_frame("byTime", Type::ARRAY, "The positions of the earliest rows, and of the rest.", |call| {
            parts(TimeSplitter::new(only_column(call, 0)?)?.split(float(call.input(1))?)?)
        })
        .takes("ratio", Type::FLOAT)
        .returning(PARTS),
        on_frame("timeFold", Type::ARRAY, "The positions before a span of times, and within it.", |call| {
            parts(TimeSplitter::new(only_column(call, 0)?)?.fold(count(call, 1), count(call, 2), count(call, 3))?)
        })
        .takes("fold", Type::INT)
        .takes("folds", Type::INT)
        .takes("gap", Type::INT)
        .returning(PARTS),
    ]
}

fn only_column<'a>(call: &Call<'a>, position: usize) -> Result<&'a Column> {
    let first = call.held::<DataFrame>(position)?.columns().next();
    first.map(|(_, column)| column).ok_or_else(|| error!(Argument, "the table has no column"))
}

fn groups(call: &Call<'_>) -> Result<GroupSplitter> {
    let splitter = GroupSplitter::new(only_column(call, 0)?, call.int(2).map(|seed| seed as u64))?;
    if let Input::Null = call.input(3) { Ok(splitter) } else { splitter.stratified(only_column(call, 3)?) }
}

pub fn parts(rows: [&[u32]; 2]) -> Outcome {
    Ok(Reply::List(vec![tensor(rows[0])?, tensor(rows[1])?]))
}

/// As int64 on the CPU.
fn tensor(numbers: &[u32]) -> Result<Reply> {
    let numbers = Limits::current().collect(numbers.iter().copied().map(i64::from))?;
    Tensor::from_slice(&numbers, numbers.len(), &talario::device("cpu")?).map(Reply::from)
}
