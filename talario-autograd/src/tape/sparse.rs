//! Gradients that are zero but for some rows, as that of an embedding table is.

use talario_core::arena::Shared;
use talario_core::kernel::{IndexUse, ScatterOp, argsort, concatenate, fill, gather, map, scatter, search};
use talario_core::{Array, DType, Result, Shape};

use crate::ops::{OWN_INDICES, spread_along};

const SOURCE: &IndexUse = &IndexUse::Picks { op: "embedding", noun: "index", counted: "rows" };

/// The float32 gradient of a matrix, as a sum of terms. Each has a list of row numbers, and a row of values for each.
#[derive(Clone)]
pub(crate) struct Sparse(Shared<Term>);

struct Term {
    rows: Array,
    values: Array,
    is_coalesced: bool,
    earlier: Option<Sparse>,
}

impl Sparse {
    /// Nothing else may write to either array.
    pub fn new(rows: Array, values: Array) -> Self {
        Self(Shared::new(Term { rows, values, is_coalesced: false, earlier: None }))
    }

    fn terms(&self) -> impl Iterator<Item = &Term> {
        std::iter::successors(Some(&*self.0), |term| term.earlier.as_ref().map(|earlier| &*earlier.0))
    }

    /// The row numbers and the values of its last term, which is all of it once it is coalesced.
    pub fn parts(&self) -> [&Array; 2] {
        [&self.0.rows, &self.0.values]
    }

    pub fn plus(self, later: &Self) -> Self {
        later.terms().fold(self, |sum, Term { rows, values, .. }| {
            Self(Shared::new(Term {
                rows: rows.clone(),
                values: values.clone(),
                is_coalesced: false,
                earlier: Some(sum),
            }))
        })
    }

    /// A gradient of the same matrix with no rows.
    pub fn emptied(&self) -> Self {
        let [rows, values] = self.parts().map(|part| part.view(part.layout().slice(0, 0, 0, 1)));
        Self::new(rows, values)
    }

    pub fn to_dense(&self, shape: Shape) -> Result<Array> {
        let dense = fill(shape, 0.into(), DType::Float32, self.0.rows.device())?;
        self.terms().try_for_each(|Term { rows, values, .. }| add_rows(&dense, rows, values))?;
        Ok(dense)
    }

    /// One term with its rows in order. Of a row's repeats the last has their sum, and the others have zeros. Dropping
    /// those would make the shape depend on the data, which costs a wait for the device and a new plan.
    pub fn coalesced(&self) -> Result<Self> {
        let count = self.terms().map(|term| term.rows.shape()[0]).sum();
        if self.0.is_coalesced || count == 0 {
            return Ok(self.clone());
        }
        let (list, line) = (Shape::new(&[count])?, Shape::new(&[1, count])?);
        let device = self.0.rows.device();
        let all = concatenate(self.terms().map(|term| term.rows.clone()), list, 0, DType::Int64, device)?;
        let rows = gather(&all, 0, &argsort(&all, 0, false, count)?, OWN_INDICES)?;
        let ends = search(&rows.reshape(line)?, &all.reshape(line)?)?.reshape(list)?;
        let places = map([&ends], DType::Int64, |[end]| end - 1)?;

        let values = fill(Shape::new(&[count, self.0.values.shape()[1]])?, 0.into(), DType::Float32, device)?;
        let mut start = 0;
        for term in self.terms() {
            let len = term.rows.shape()[0];
            add_rows(&values, &places.view(places.layout().slice(0, start, len, 1)), &term.values)?;
            start += len;
        }
        Ok(Self(Shared::new(Term { rows, values, is_coalesced: true, earlier: None })))
    }
}

fn add_rows(target: &Array, rows: &Array, values: &Array) -> Result<()> {
    scatter(ScatterOp::Add, target, 0, &spread_along(rows, 0, *target.shape())?, values, SOURCE)
}
