//! Ranks, running extremes, counts and sets.

use super::reducing::order;
use super::{Call, Nd};

impl Call<'_> {
    pub(super) fn statistic(&self, x: &Nd) -> Option<Vec<Nd>> {
        let (dims, keepdim) = (self.ints("dim"), self.flag("keepdim"));
        let reduce = |function: &dyn Fn(Vec<f64>) -> f64| x.reduce(&dims, keepdim, function);
        let mean = |items: &[f64]| items.iter().sum::<f64>() / items.len() as f64;
        let variance = |items: Vec<f64>| {
            let (centre, freedom) = (mean(&items), items.len() as f64 - self.or("correction", 1.0).total());
            items.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / freedom
        };
        let ranked = |rank: &dyn Fn(usize) -> usize| {
            let position = |items: &[f64]| order(items, 1.0)[rank(items.len())];
            vec![reduce(&|items| items[position(&items)]), reduce(&|items| position(&items) as f64)]
        };
        let running = |function: &dyn Fn(&[f64]) -> f64| {
            x.along(self.dim(x), x.shape[self.dim(x)], |line| {
                (1..=line.len()).map(|end| function(&line[..end])).collect()
            })
        };
        let records = |sign: f64| {
            let last =
                |seen: &[f64]| (0..seen.len()).max_by(|&a, &b| (sign * seen[a]).total_cmp(&(sign * seen[b]))).unwrap();
            vec![running(&|seen| seen[last(seen)]), running(&|seen| last(seen) as f64)]
        };
        Some(match self.name() {
            // Samples are finite.
            "nansum" => vec![x.sum(&dims, keepdim)],
            "nanmean" => vec![reduce(&|items| mean(&items))],
            "countNonzero" => vec![x.map(|x| f64::from(x != 0.0)).sum(&dims, false)],
            "aminmax" => [1.0, -1.0].map(|sign| reduce(&|items| items[order(&items, sign)[0]])).into(),
            "varMean" => vec![reduce(&variance), reduce(&|items| mean(&items))],
            "stdMean" => vec![reduce(&variance).map(f64::sqrt), reduce(&|items| mean(&items))],
            "kthvalue" => ranked(&|_| self.int("k") as usize - 1),
            "median" => ranked(&|len| (len - 1) / 2)[..=dims.len()].to_vec(),
            "quantile" => {
                let q = self.tensor("q");
                let each: Vec<_> = q.values.iter().map(|&q| reduce(&|items| self.quantile(&items, q))).collect();
                let shape = [&q.shape[..], &each[0].shape].concat();
                vec![Nd { shape, values: each.into_iter().flat_map(|one| one.values).collect() }]
            }
            "cummax" => records(1.0),
            "cummin" => records(-1.0),
            "logcumsumexp" => vec![running(&|seen| seen.iter().map(|x| x.exp()).sum::<f64>().ln())],
            "histc" => {
                let (low, bins) = (self.number("min"), self.number("bins"));
                let bin = |x: f64| ((x - low) / (self.number("max") - low) * bins).floor();
                vec![Nd::build(&[bins as usize], |at| x.map(|x| f64::from(bin(x) == at[0] as f64)).total())]
            }
            "isin" => {
                vec![x.map(|x| f64::from(self.tensor("testElements").values.contains(&x) != self.flag("invert")))]
            }
            "unique" => self.unique(x),
            _ => return None,
        })
    }

    fn quantile(&self, items: &[f64], q: f64) -> f64 {
        let (rank, sorted) = (q * (items.len() - 1) as f64, order(items, 1.0));
        let at = |rank: f64| items[sorted[rank as usize]];
        match self.text("interpolation") {
            // PyTorch finds this rank in float32.
            "higher" => at(f64::from(q as f32 * (items.len() - 1) as f32).ceil()),
            _ => at(rank.floor()) + rank.fract() * (at(rank.ceil()) - at(rank.floor())),
        }
    }

    /// Of the elements, or of a matrix's columns.
    fn unique(&self, x: &Nd) -> Vec<Nd> {
        let is_flat = self.ints("dim").is_empty();
        let matrix = if is_flat { x.shaped(vec![1, x.values.len()]) } else { x.clone() };
        let columns: Vec<_> = (0..matrix.shape[1]).map(|at| matrix.slice(1, at, 1).values).collect();
        let mut distinct = columns.clone();
        distinct.sort_by(|a, b| a.partial_cmp(b).unwrap());
        distinct.dedup();
        let values = Nd::build(&[matrix.shape[0], distinct.len()], |at| distinct[at[1]][at[0]]);
        let inverse =
            Nd::build(&[columns.len()], |at| distinct.iter().position(|own| *own == columns[at[0]]).unwrap() as f64);
        let counts = Nd::build(&[distinct.len()], |at| inverse.map(|own| f64::from(own == at[0] as f64)).total());
        vec![
            values.without(|dim| is_flat && dim == 0),
            if is_flat { inverse.shaped(x.shape.clone()) } else { inverse },
            counts,
        ]
    }
}
