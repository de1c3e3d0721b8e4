//! A plain array of float64.

#[derive(Clone, Debug)]
pub struct Nd {
    pub shape: Vec<usize>,
    pub values: Vec<f64>,
}

pub fn coordinates(mut index: usize, shape: &[usize]) -> Vec<usize> {
    let mut at = vec![0; shape.len()];
    for (at, size) in at.iter_mut().zip(shape).rev() {
        (index, *at) = (index / size, index % size);
    }
    at
}

pub fn positions(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(|index| coordinates(index, shape))
}

pub fn broadcast(a: &[usize], b: &[usize]) -> Vec<usize> {
    let rank = a.len().max(b.len());
    let size = |shape: &[usize], dim: usize| (dim + shape.len()).checked_sub(rank).map_or(1, |dim| shape[dim]);
    (0..rank).map(|dim| if size(a, dim) == 1 { size(b, dim) } else { size(a, dim) }).collect()
}

pub fn replaced(items: &[usize], dim: usize, value: usize) -> Vec<usize> {
    items.iter().enumerate().map(|(other, &item)| if other == dim { value } else { item }).collect()
}

impl Nd {
    pub fn build(shape: &[usize], element: impl Fn(&[usize]) -> f64) -> Self {
        Self { shape: shape.to_vec(), values: positions(shape).map(|at| element(&at)).collect() }
    }

    pub fn number(value: f64) -> Self {
        Self { shape: Vec::new(), values: vec![value] }
    }

    /// Broadcasts.
    pub fn at(&self, at: &[usize]) -> f64 {
        let at = &at[at.len() - self.shape.len()..];
        self.values
            [at.iter().zip(&self.shape).fold(0, |index, (&at, &size)| index * size + if size == 1 { 0 } else { at })]
    }

    pub fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        Self::build(&self.shape, |at| function(self.at(at)))
    }

    pub fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self::build(&broadcast(&self.shape, &other.shape), |at| function(self.at(at), other.at(at)))
    }

    pub fn shaped(&self, shape: Vec<usize>) -> Self {
        Self { shape, values: self.values.clone() }
    }

    pub fn dim(&self, dim: i64) -> usize {
        dim.rem_euclid(self.shape.len().max(1) as i64) as usize
    }

    pub fn without(&self, dropped: impl Fn(usize) -> bool) -> Self {
        self.shaped((0..self.shape.len()).filter(|&dim| !dropped(dim)).map(|dim| self.shape[dim]).collect())
    }

    pub fn with_dim(&self, dim: usize) -> Self {
        self.shaped([&self.shape[..dim], &[1], &self.shape[dim..]].concat())
    }

    pub fn permute(&self, order: &[usize]) -> Self {
        let source = |at: &[usize]| {
            (0..order.len()).map(|dim| at[order.iter().position(|&own| own == dim).unwrap()]).collect::<Vec<_>>()
        };
        Self::build(&order.iter().map(|&dim| self.shape[dim]).collect::<Vec<_>>(), |at| self.at(&source(at)))
    }

    /// No dimensions means all.
    pub fn reduce(&self, dims: &[i64], keepdim: bool, function: impl Fn(Vec<f64>) -> f64) -> Self {
        let reduced = |dim: usize| dims.is_empty() || dims.iter().any(|&listed| self.dim(listed) == dim);
        let part = |wanted: bool| {
            (0..self.shape.len())
                .map(|dim| if reduced(dim) == wanted { self.shape[dim] } else { 1 })
                .collect::<Vec<_>>()
        };
        let element = |outer: &[usize], inner: Vec<usize>| {
            self.at(&outer.iter().zip(inner).map(|(a, b)| a + b).collect::<Vec<_>>())
        };
        let kept = Self::build(&part(false), |outer| {
            function(positions(&part(true)).map(|inner| element(outer, inner)).collect())
        });
        kept.without(|dim| reduced(dim) && !keepdim)
    }

    /// A function of each line along a dimension, which may change its length.
    pub fn along(&self, dim: usize, len: usize, function: impl Fn(&[f64]) -> Vec<f64>) -> Self {
        if self.shape.is_empty() {
            return Self::number(function(&self.values)[0]);
        }
        let starts = replaced(&self.shape, dim, 1);
        let line =
            |at: Vec<usize>| (0..self.shape[dim]).map(|step| self.at(&replaced(&at, dim, step))).collect::<Vec<_>>();
        let lines: Vec<_> = positions(&starts).map(|at| function(&line(at))).collect();
        let numbers = Self { values: (0..lines.len()).map(|line| line as f64).collect(), shape: starts };
        Self::build(&replaced(&self.shape, dim, len), |at| lines[numbers.at(at) as usize][at[dim]])
    }

    pub fn slice(&self, dim: usize, start: usize, len: usize) -> Self {
        self.along(dim, len, |line| line[start..start + len].to_vec())
    }

    pub fn sum(&self, dims: &[i64], keepdim: bool) -> Self {
        self.reduce(dims, keepdim, |items| items.iter().sum())
    }

    pub fn mean(&self, dims: &[i64]) -> Self {
        self.reduce(dims, true, |items| items.iter().sum::<f64>() / items.len() as f64)
    }

    pub fn total(&self) -> f64 {
        self.values.iter().sum()
    }

    pub fn log_softmax(&self, dim: i64) -> Self {
        self.zip(&self.reduce(&[dim], true, |row| row.iter().map(|x| x.exp()).sum::<f64>().ln()), |x, log_total| {
            x - log_total
        })
    }

    pub fn matmul(&self, other: &Self) -> Self {
        match (self.shape.len(), other.shape.len()) {
            (_, 1) => {
                let product = self.matmul(&other.with_dim(1));
                product.without(|dim| dim == product.shape.len() - 1)
            }
            (1, rank) => self.with_dim(0).matmul(other).without(|dim| dim == rank - 2),
            (a, b) => {
                let shape = [
                    broadcast(&self.shape[..a - 2], &other.shape[..b - 2]),
                    vec![self.shape[a - 2], other.shape[b - 1]],
                ]
                .concat();
                let term = |at: &[usize], k| {
                    self.at(&replaced(at, at.len() - 1, k)) * other.at(&replaced(at, at.len() - 2, k))
                };
                Self::build(&shape, |at| (0..self.shape[a - 1]).map(|k| term(at, k)).sum())
            }
        }
    }
}
