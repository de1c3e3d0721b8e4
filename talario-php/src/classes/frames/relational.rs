//! Groups, joins and windows, in `Talario\Internal\Frames`.

use talario::Result;
use talario_core::bail;
use talario_data::{DataFrame, Join, Series};

use super::operation;
use crate::classes::cells::{self, NAMES, borrowed, count, entries, name, texts};
use crate::method::{Method, Type};
use crate::zend::Call;

pub fn methods() -> Vec<Method> {
    let names = |method: Method, name| method.takes(name, Type::ARRAY).of(NAMES);
    let in_series = |method: Method| {
        names(names(method.takes("column", Type::STRING), "orderBy"), "by").takes("ties", Type::STRING)
    };
    let join = operation("join", "With the matching rows of another.", join).takes("other", Type::HANDLE);
    vec![
        names(operation("agg", "A row for each key.", aggregate), "keys")
            .takes("aggregates", Type::ARRAY)
            .of("array<array-key, mixed>"),
        names(names(join, "on"), "otherOn").takes("how", Type::STRING).takes("suffix", Type::STRING),
        in_series(operation("lag", "With earlier cells of a column.", lag)).takes("lags", Type::ARRAY).of("list<int>"),
        in_series(operation("rolling", "With an aggregate of earlier cells of a column.", rolling))
            .takes("window", Type::INT)
            .takes("aggregate", Type::STRING)
            .takes("minPeriods", Type::INT),
    ]
}

fn aggregate(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let pairs = entries(call.input(2), texts)?;
    let aggregates = pairs.iter().map(|(name, pair)| match &pair[..] {
        [column, aggregate] => Ok((&**name, &**column, aggregate.parse()?)),
        _ => bail!(Argument, "'{name}' must be a column and an aggregate, as in ['total' => ['sales', 'sum']]"),
    });
    frame.group_by(&borrowed(&texts(call.input(1))?), &aggregates.collect::<Result<Vec<_>>>()?, talario::threads())
}

fn join(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let (left, right) = (texts(call.input(2))?, texts(call.input(3))?);
    let on = Vec::from_iter(borrowed(&left).into_iter().zip(borrowed(&right)));
    let mut join = Join::new(&on, name(call, 4)?.parse()?);
    (join.suffix, join.threads, join.free_bytes) = (name(call, 5)?, talario::threads(), talario_cpu::free_memory());
    frame.join(call.held(1)?, &join)
}

/// Runs `work` on the series that the arguments after the column describe.
fn in_series(call: &Call<'_>, work: impl FnOnce(&str, &Series<'_>) -> Result<DataFrame>) -> Result<DataFrame> {
    let (order_by, by) = (texts(call.input(2))?, texts(call.input(3))?);
    let (order_by, by) = (borrowed(&order_by), borrowed(&by));
    let mut series = Series::new(&order_by, &by);
    (series.ties, series.threads) = (name(call, 4)?.parse()?, talario::threads());
    work(name(call, 1)?, &series)
}

fn lag(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let lags = cells::values(call.input(5), |lag| cells::float(lag).map(|lag| lag as usize))?;
    in_series(call, |column, series| frame.lag(column, &lags, series))
}

fn rolling(frame: &DataFrame, call: &Call<'_>) -> Result<DataFrame> {
    let aggregate = name(call, 6)?.parse()?;
    in_series(call, |column, series| frame.rolling(column, count(call, 5), aggregate, count(call, 7), series))
}
