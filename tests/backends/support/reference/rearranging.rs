//! The ops that only move elements.

use super::nd::{broadcast, positions, replaced};
use super::{Call, Nd};

impl Call<'_> {
    pub(super) fn rearrangement(&self, x: &Nd) -> Option<Nd> {
        let (rank, dim) = (x.shape.len(), self.dim(x));
        let along = |len: usize, index: &dyn Fn(&[usize]) -> usize| {
            Nd::build(&replaced(&x.shape, dim, len), |at| x.at(&replaced(at, dim, index(at))))
        };
        let wrapped =
            |name| if self.int(name) < 0 { self.int(name) + x.shape[dim] as i64 } else { self.int(name) } as usize;
        Some(match self.name() {
            "reshape" | "view" => {
                let sizes = [self.ints("shape"), self.ints("size")].concat();
                let known = sizes.iter().product::<i64>().unsigned_abs() as usize;
                x.shaped(
                    sizes.iter().map(|&size| if size < 0 { x.values.len() / known } else { size as usize }).collect(),
                )
            }
            "flatten" if rank == 0 => x.with_dim(0),
            "flatten" => {
                let (first, last) = (x.dim(self.int("startDim")), x.dim(self.int("endDim")));
                x.shaped([&x.shape[..first], &[x.shape[first..=last].iter().product()], &x.shape[last + 1..]].concat())
            }
            "squeeze" => x.without(|dim| {
                x.shape[dim] == 1 && (self.ints("dim").is_empty() || self.ints("dim").contains(&(dim as i64)))
            }),
            "unsqueeze" => x.with_dim(self.int("dim").rem_euclid(rank as i64 + 1) as usize),
            "t" => x.permute(&(0..rank).rev().collect::<Vec<_>>()),
            "transpose" => {
                let (a, b) = (x.dim(self.int("dim0")), x.dim(self.int("dim1")));
                x.permute(&replaced(&replaced(&(0..rank).collect::<Vec<_>>(), a, b), b, a))
            }
            "permute" => x.permute(&self.ints("dims").iter().map(|&dim| x.dim(dim)).collect::<Vec<_>>()),
            "expand" => Nd::build(
                &broadcast(
                    &x.shape,
                    &self.ints("size").iter().map(|size| size.unsigned_abs() as usize).collect::<Vec<_>>(),
                ),
                |at| x.at(at),
            ),
            "select" => along(1, &|_| wrapped("index")).without(|other| other == dim),
            "narrow" => along(self.int("length") as usize, &|at| at[dim] + wrapped("start")),
            "indexSelect" if rank == 0 => x.clone(),
            "indexSelect" => {
                along(self.tensor("index").values.len(), &|at| self.tensor("index").values[at[dim]] as usize)
            }
            "gather" => {
                let index = self.tensor("index");
                Nd::build(&index.shape, |at| x.at(&replaced(at, dim, index.at(at) as usize)))
            }
            "unflatten" => {
                let known = self.ints("sizes").iter().product::<i64>().unsigned_abs() as usize;
                let sizes: Vec<_> = self
                    .ints("sizes")
                    .iter()
                    .map(|&size| if size < 0 { x.shape[dim] / known } else { size as usize })
                    .collect();
                x.shaped([&x.shape[..dim], &sizes, &x.shape[dim + 1..]].concat())
            }
            "viewAs" | "reshapeAs" => x.shaped(self.tensor("other").shape),
            "expandAs" => Nd::build(&self.tensor("other").shape, |at| x.at(at)),
            "movedim" => {
                let mut moves: Vec<_> = self
                    .ints("destination")
                    .iter()
                    .zip(self.ints("source"))
                    .map(|(&to, from)| (x.dim(to), x.dim(from)))
                    .collect();
                let mut order: Vec<_> = (0..rank).filter(|dim| moves.iter().all(|(_, from)| from != dim)).collect();
                moves.sort_unstable();
                moves.into_iter().take(rank).for_each(|(to, from)| order.insert(to, from));
                x.permute(&order)
            }
            "diagonal" => {
                let (rows, columns, offset) = (x.dim(self.int("dim1")), x.dim(self.int("dim2")), self.int("offset"));
                let matrices = x.permute(
                    &(0..rank).filter(|&dim| dim != rows && dim != columns).chain([rows, columns]).collect::<Vec<_>>(),
                );
                let cells: Vec<_> =
                    positions(&matrices.shape[rank - 2..]).filter(|at| at[1] as i64 - at[0] as i64 == offset).collect();
                Nd::build(&[&matrices.shape[..rank - 2], &[cells.len()]].concat(), |at| {
                    matrices.at(&[&at[..rank - 2], &cells[at[rank - 2]]].concat())
                })
            }
            "tril" | "triu" => Nd::build(&x.shape, |at| {
                let beyond = at[rank - 1] as i64 - at[rank - 2] as i64 - self.int("diagonal");
                if beyond == 0 || (beyond < 0) == (self.name() == "tril") { x.at(at) } else { 0.0 }
            }),
            "flip" if rank == 0 => x.clone(),
            "flip" => self.ints("dims").iter().fold(x.clone(), |x, &dim| {
                x.along(x.dim(dim), x.shape[x.dim(dim)], |line| line.iter().rev().copied().collect())
            }),
            "roll" if self.ints("dims").is_empty() => {
                rolled(&x.shaped(vec![x.values.len()]), 0, self.int("shifts")).shaped(x.shape.clone())
            }
            "roll" => self
                .ints("dims")
                .iter()
                .zip(self.ints("shifts"))
                .fold(x.clone(), |x, (&dim, shift)| rolled(&x, x.dim(dim), shift)),
            "repeat" => {
                let counts = self.sizes("repeats");
                let own = [vec![1; counts.len() - rank], x.shape.clone()].concat();
                let shape: Vec<_> = own.iter().zip(counts).map(|(size, count)| size * count).collect();
                Nd::build(&shape, |at| x.at(&at.iter().zip(&own).map(|(at, size)| at % size).collect::<Vec<_>>()))
            }
            "repeatInterleave" => {
                let x = if self.ints("dim").is_empty() { x.shaped(vec![x.values.len()]) } else { x.clone() };
                let sources: Vec<_> =
                    (0..x.shape[dim]).flat_map(|at| vec![at; self.tensor("repeats").at(&[at]) as usize]).collect();
                x.along(dim, sources.len(), |line| sources.iter().map(|&at| line[at]).collect())
            }
            "cat" => joined(self.tensors(0).into_iter().filter(|part| part.shape != [0]).collect(), self.int("dim")),
            "stack" => {
                let dim = self.int("dim").rem_euclid(rank as i64 + 1);
                joined(self.tensors(0).iter().map(|part| part.with_dim(dim as usize)).collect(), dim)
            }
            "pad" => self.ints("pad").chunks(2).zip((0..rank).rev()).fold(x.clone(), |x, (margins, dim)| {
                let size = x.shape[dim] as i64;
                let element = |line: &[f64], at: i64| match self.text("mode") {
                    _ if (0..size).contains(&at) => line[at as usize],
                    "reflect" => line[if at < 0 { -at } else { 2 * (size - 1) - at } as usize],
                    "replicate" => line[at.clamp(0, size - 1) as usize],
                    "circular" => line[at.rem_euclid(size) as usize],
                    _ => self.or("value", 0.0).total(),
                };
                let span = -margins[0]..size + margins[1];
                x.along(dim, span.clone().count(), |line| span.clone().map(|at| element(line, at)).collect())
            }),
            "maskedSelect" => {
                let (elements, mask) =
                    (x.zip(&self.tensor("mask"), |x, _| x), x.zip(&self.tensor("mask"), |_, mask| mask));
                let values: Vec<_> = elements
                    .values
                    .into_iter()
                    .zip(mask.values)
                    .filter(|&(_, mask)| mask != 0.0)
                    .map(|(x, _)| x)
                    .collect();
                Nd { shape: vec![values.len()], values }
            }
            "scatter" | "scatterAdd" | "indexAdd" => self.scatter(x, dim),
            _ => return None,
        })
    }

    fn scatter(&self, x: &Nd, dim: usize) -> Nd {
        let (index, values) = (self.tensor("index"), self.optional("src").or(self.optional("source")).unwrap());
        let (mut result, is_slices) = (x.clone(), self.name() == "indexAdd");
        let offsets = Nd { shape: x.shape.clone(), values: (0..x.values.len()).map(|at| at as f64).collect() };
        for at in positions(if is_slices { &values.shape } else { &index.shape }) {
            let place = if is_slices { index.values[at[dim]] } else { index.at(&at) };
            let (old, value) =
                (&mut result.values[offsets.at(&replaced(&at, dim, place as usize)) as usize], values.at(&at));
            *old = match (self.name(), self.text("reduce")) {
                ("scatter", "") => value,
                (_, "multiply") => *old * value,
                _ => *old + self.or("alpha", 1.0).total() * value,
            };
        }
        result
    }

    pub(super) fn pieces(&self, x: &Nd) -> Option<Vec<Nd>> {
        let (dim, size) = (self.dim(x), x.shape.get(self.dim(x)).copied().unwrap_or(0));
        let cut = |lens: Vec<usize>| {
            (0..lens.len()).map(|at| x.slice(dim, lens[..at].iter().sum(), lens[at])).collect::<Vec<_>>()
        };
        let evenly = |each: usize| cut((0..size.max(1)).step_by(each).map(|start| each.min(size - start)).collect());
        Some(match self.name() {
            "split" if self.optional("splitSize").is_some() => evenly(self.sizes("splitSize")[0]),
            "split" => cut(self.sizes("splitSize")),
            "chunk" if size == 0 => cut(vec![0; self.sizes("chunks")[0]]),
            "chunk" => evenly(size.div_ceil(self.sizes("chunks")[0])),
            "unbind" => evenly(1).iter().map(|piece| piece.without(|other| other == dim)).collect(),
            "nonzero" => {
                let found: Vec<_> = positions(&x.shape).filter(|at| x.at(at) != 0.0).collect();
                let column = |dim| Nd::build(&[found.len()], |at| found[at[0]][dim] as f64);
                let table = Nd::build(&[found.len(), x.shape.len()], |at| found[at[0]][at[1]] as f64);
                if self.flag("asTuple") { (0..x.shape.len()).map(column).collect() } else { vec![table] }
            }
            _ => return None,
        })
    }
}

fn rolled(x: &Nd, dim: usize, shift: i64) -> Nd {
    let len = x.shape[dim] as i64;
    x.along(dim, len as usize, |line| (0..len).map(|at| line[(at - shift).rem_euclid(len) as usize]).collect())
}

pub fn joined(parts: Vec<Nd>, dim: i64) -> Nd {
    let dim = parts[0].dim(dim);
    let sources: Vec<_> = parts.iter().flat_map(|part| (0..part.shape[dim]).map(move |at| (part, at))).collect();
    Nd::build(&replaced(&parts[0].shape, dim, sources.len()), |at| {
        sources[at[dim]].0.at(&replaced(at, dim, sources[at[dim]].1))
    })
}
