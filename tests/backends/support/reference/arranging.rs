//! Diagonals, windows, the rarer products, and writing by index.

use super::nd::{broadcast, positions, replaced};
use super::rearranging::joined;
use super::{Call, Nd};

impl Call<'_> {
    pub(super) fn arrangement(&self, x: &Nd) -> Option<Vec<Nd>> {
        let (rank, dim) = (x.shape.len(), self.dim(x));
        let is_at = |at: &[usize], listed: &f64| *listed == at[dim] as f64;
        let plus = |product: Nd| product.zip(x, |product, x| self.number("alpha") * product + self.number("beta") * x);
        Some(vec![match self.name() {
            "diag" if rank == 2 => {
                let cells: Vec<_> =
                    positions(&x.shape).filter(|at| at[1] as i64 - at[0] as i64 == self.int("diagonal")).collect();
                Nd::build(&[cells.len()], |at| x.at(&cells[at[0]]))
            }
            "diag" => embedded(x, self.int("diagonal"), [0, 1]),
            "diagEmbed" => embedded(x, self.int("offset"), ["dim1", "dim2"].map(|name| self.int(name) as usize)),
            "trace" => Nd::number((0..x.shape[0].min(x.shape[1])).map(|at| x.at(&[at, at])).sum()),
            "rot90" => (0..self.int("k").rem_euclid(4)).fold(x.clone(), |x, _| {
                Nd::build(&[x.shape[1], x.shape[0], x.shape[2]], |at| x.at(&[at[1], x.shape[1] - 1 - at[0], at[2]]))
            }),
            "tile" => {
                x.along(rank - 1, x.shape[rank - 1] * self.sizes("dims")[0], |line| line.repeat(self.sizes("dims")[0]))
            }
            "unfold" if self.op.is_method => {
                let [dim, size, step] = ["dimension", "size", "step"].map(|name| self.sizes(name)[0]);
                let shape = [replaced(&x.shape, dim, (x.shape[dim] - size) / step + 1), vec![size]].concat();
                Nd::build(&shape, |at| x.at(&replaced(&at[..rank], dim, at[dim] * step + at[rank])))
            }
            "kron" => {
                let other = self.tensor("other");
                let sizes = [vec![1; other.shape.len() - rank], x.shape.clone()].concat();
                let split = |at: &[usize], part: fn(usize, usize) -> usize| {
                    at.iter().zip(&other.shape).map(|(&at, &size)| part(at, size)).collect::<Vec<_>>()
                };
                Nd::build(&split(&sizes, |a, b| a * b), |at| {
                    x.at(&split(at, |a, b| a / b)) * other.at(&split(at, |a, b| a % b))
                })
            }
            "cross" => {
                let other = self.tensor("other");
                Nd::build(&broadcast(&x.shape, &other.shape), |at| {
                    let [next, last] = [1, 2].map(|ahead| replaced(at, dim, (at[dim] + ahead) % 3));
                    x.at(&next) * other.at(&last) - x.at(&last) * other.at(&next)
                })
            }
            "diff" => {
                let whole = joined(vec![self.tensor("prepend"), x.clone()], dim as i64);
                (0..self.int("n")).fold(whole, |x, _| {
                    x.along(dim, x.shape[dim] - 1, |line| line.windows(2).map(|pair| pair[1] - pair[0]).collect())
                })
            }
            "tensorSplit" => {
                let size = x.shape[dim];
                let cuts: Vec<usize> = match self.ints("indicesOrSections")[..] {
                    [count] => (1..count as usize)
                        .map(|cut| (0..size).filter(|at| at % (count as usize) < cut).count())
                        .collect(),
                    ref cuts => {
                        cuts.iter().map(|&cut| if cut < 0 { cut + size as i64 } else { cut } as usize).collect()
                    }
                };
                let ends: Vec<_> = [0].into_iter().chain(cuts).chain([size]).map(|end| end.min(size)).collect();
                return Some(
                    ends.windows(2).map(|ends| x.slice(dim, ends[0], ends[1].saturating_sub(ends[0]))).collect(),
                );
            }
            "addmv" => plus(self.tensor("mat").matmul(&self.tensor("vec"))),
            "baddbmm" => plus(self.tensor("batch1").matmul(&self.tensor("batch2"))),
            "indexCopy" | "indexFill" => {
                let (index, source) = (self.tensor("index"), self.optional("source").or(self.optional("value"))?);
                Nd::build(&x.shape, |at| match index.values.iter().rposition(|listed| is_at(at, listed)) {
                    Some(slice) => source.at(&replaced(at, dim, slice)),
                    None => x.at(at),
                })
            }
            "maskedScatter" => {
                let (mask, mut source) =
                    (x.zip(&self.tensor("mask"), |_, mask| mask), self.tensor("source").values.into_iter());
                let element = |(&own, mask): (&f64, f64)| if mask == 0.0 { own } else { source.next().unwrap() };
                Nd { shape: x.shape.clone(), values: x.values.iter().zip(mask.values).map(element).collect() }
            }
            "takeAlongDim" => {
                let indices = self.tensor("indices");
                Nd::build(&replaced(&x.shape, dim, indices.shape[dim]), |at| {
                    x.at(&replaced(at, dim, indices.at(at) as usize))
                })
            }
            "scatterReduce" => {
                let (index, src) = (self.tensor("index"), self.tensor("src"));
                Nd::build(&x.shape, |at| {
                    let line = (0..index.shape[dim]).map(|step| replaced(at, dim, step));
                    let mut terms: Vec<_> =
                        line.filter(|from| is_at(at, &index.at(from))).map(|from| src.at(&from)).collect();
                    terms.extend((terms.is_empty() || self.flag("includeSelf")).then(|| x.at(at)));
                    match self.text("reduce") {
                        "mean" => terms.iter().sum::<f64>() / terms.len() as f64,
                        "prod" => terms.iter().product(),
                        _ => terms.into_iter().fold(f64::MIN, f64::max),
                    }
                })
            }
            _ => return None,
        }])
    }
}

fn embedded(x: &Nd, offset: i64, [rows, columns]: [usize; 2]) -> Nd {
    let (rank, mut shape) = (x.shape.len(), x.shape.clone());
    let side = shape.pop().unwrap() + offset.unsigned_abs() as usize;
    [rows.min(columns), rows.max(columns)].into_iter().for_each(|dim| shape.insert(dim, side));
    Nd::build(&shape, |at| {
        let others = (0..=rank).filter(|dim| ![rows, columns].contains(dim)).map(|dim| at[dim]);
        let source: Vec<_> = others.chain([at[rows].min(at[columns])]).collect();
        if at[columns] as i64 - at[rows] as i64 == offset { x.at(&source) } else { 0.0 }
    })
}
