//! Each op written out plainly in float64, from PyTorch's documentation and with nothing of Talario's own.

use talario::Scalar;
use talario_autograd::registry::{Op, Value};

use super::samples::Arg;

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

fn positions(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    (0..shape.iter().product()).map(|index| coordinates(index, shape))
}

fn broadcast(a: &[usize], b: &[usize]) -> Vec<usize> {
    let rank = a.len().max(b.len());
    let size = |shape: &[usize], dim: usize| (dim + shape.len()).checked_sub(rank).map_or(1, |dim| shape[dim]);
    (0..rank).map(|dim| if size(a, dim) == 1 { size(b, dim) } else { size(a, dim) }).collect()
}

fn replaced(items: &[usize], dim: usize, value: usize) -> Vec<usize> {
    items.iter().enumerate().map(|(other, &item)| if other == dim { value } else { item }).collect()
}

impl Nd {
    fn build(shape: &[usize], element: impl Fn(&[usize]) -> f64) -> Self {
        Self { shape: shape.to_vec(), values: positions(shape).map(|at| element(&at)).collect() }
    }

    fn number(value: f64) -> Self {
        Self { shape: Vec::new(), values: vec![value] }
    }

    /// Broadcasts.
    fn at(&self, at: &[usize]) -> f64 {
        let at = &at[at.len() - self.shape.len()..];
        self.values
            [at.iter().zip(&self.shape).fold(0, |index, (&at, &size)| index * size + if size == 1 { 0 } else { at })]
    }

    fn map(&self, function: impl Fn(f64) -> f64) -> Self {
        Self::build(&self.shape, |at| function(self.at(at)))
    }

    fn zip(&self, other: &Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self::build(&broadcast(&self.shape, &other.shape), |at| function(self.at(at), other.at(at)))
    }

    fn shaped(&self, shape: Vec<usize>) -> Self {
        Self { shape, values: self.values.clone() }
    }

    fn dim(&self, dim: i64) -> usize {
        dim.rem_euclid(self.shape.len().max(1) as i64) as usize
    }

    fn without(&self, dropped: impl Fn(usize) -> bool) -> Self {
        self.shaped((0..self.shape.len()).filter(|&dim| !dropped(dim)).map(|dim| self.shape[dim]).collect())
    }

    fn with_dim(&self, dim: usize) -> Self {
        self.shaped([&self.shape[..dim], &[1], &self.shape[dim..]].concat())
    }

    fn permute(&self, order: &[usize]) -> Self {
        let source = |at: &[usize]| {
            (0..order.len()).map(|dim| at[order.iter().position(|&own| own == dim).unwrap()]).collect::<Vec<_>>()
        };
        Self::build(&order.iter().map(|&dim| self.shape[dim]).collect::<Vec<_>>(), |at| self.at(&source(at)))
    }

    /// No dimensions means all.
    fn reduce(&self, dims: &[i64], keepdim: bool, function: impl Fn(Vec<f64>) -> f64) -> Self {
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

    fn total(&self) -> f64 {
        self.values.iter().sum()
    }

    fn log_softmax(&self, dim: i64) -> Self {
        self.zip(&self.reduce(&[dim], true, |row| row.iter().map(|x| x.exp()).sum::<f64>().ln()), |x, log_total| {
            x - log_total
        })
    }

    fn matmul(&self, other: &Self) -> Self {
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

/// An op's arguments, by name.
pub struct Call<'a> {
    pub op: &'a Op,
    pub args: &'a [Arg],
    /// An argument, and what is added to each of its elements.
    pub nudge: Option<(usize, &'a [f64])>,
}

impl Call<'_> {
    fn position(&self, name: &str) -> Option<usize> {
        if name == "input" { Some(0) } else { self.op.parameters.iter().position(|parameter| parameter.name == name) }
    }

    fn optional(&self, name: &str) -> Option<Nd> {
        let position = self.position(name)?;
        match &self.args[position] {
            Arg::Tensor { data, .. } => {
                let nudge =
                    |at: usize| self.nudge.filter(|(nudged, _)| *nudged == position).map_or(0.0, |(_, by)| by[at]);
                Some(Nd {
                    shape: data.shape.clone(),
                    values: data.values.iter().enumerate().map(|(at, &x)| f64::from(x) + nudge(at)).collect(),
                })
            }
            Arg::Plain(Value::Scalar(number)) => Some(Nd::number(number.to_f64())),
            _ => None,
        }
    }

    fn tensor(&self, name: &str) -> Nd {
        self.optional(name).unwrap()
    }

    fn number(&self, name: &str) -> f64 {
        self.tensor(name).values[0]
    }

    fn int(&self, name: &str) -> i64 {
        self.number(name) as i64
    }

    fn flag(&self, name: &str) -> bool {
        self.number(name) != 0.0
    }

    fn is(&self, name: &str, text: &str) -> bool {
        matches!(self.args[self.position(name).unwrap()], Arg::Plain(Value::Text(own)) if own == text)
    }

    fn ints(&self, name: &str) -> Vec<i64> {
        match self.position(name).map(|position| &self.args[position]) {
            Some(Arg::Ints(items)) => items.clone(),
            Some(Arg::Plain(Value::Scalar(Scalar::Int(item)))) => vec![*item],
            _ => Vec::new(),
        }
    }

    fn pair(&self, name: &str, otherwise: [i64; 2]) -> [i64; 2] {
        let items = self.ints(name);
        if items.is_empty() { otherwise } else { [items[0], items[items.len() - 1]] }
    }

    /// What the op returns, or leaves in its first argument. `None` for an op that is random.
    pub fn evaluate(&self) -> Option<Nd> {
        let x = self.optional("input").unwrap_or(Nd::number(0.0));
        let with = |name: &str, function: &dyn Fn(f64, f64) -> f64| x.zip(&self.tensor(name), function);
        let compare = |test: fn(&f64, &f64) -> bool| with("other", &|a, b| f64::from(test(&a, &b)));
        let reduce = |function: &dyn Fn(Vec<f64>) -> f64| x.reduce(&self.ints("dim"), self.flag("keepdim"), function);
        let first_best = |items: Vec<f64>, sign: f64| {
            (0..items.len()).fold(0, |best, at| if sign * items[at] > sign * items[best] { at } else { best }) as f64
        };
        let size = || self.ints("size").iter().map(|&size| size as usize).collect::<Vec<_>>();
        Some(match self.op.name.trim_end_matches('_') {
            "add" => with("other", &|a, b| a + self.number("alpha") * b),
            "sub" => with("other", &|a, b| a - self.number("alpha") * b),
            "mul" => with("other", &|a, b| a * b),
            "div" => with("other", &|a, b| a / b),
            "pow" => with("exponent", &f64::powf),
            "neg" => x.map(|x| -x),
            "abs" => x.map(f64::abs),
            "sqrt" => x.map(f64::sqrt),
            "exp" => x.map(f64::exp),
            "log" => x.map(f64::ln),
            "erf" => x.map(libm::erf),
            "relu" => x.map(|x| x.max(0.0)),
            "sigmoid" => x.map(|x| 1.0 / (1.0 + (-x).exp())),
            "tanh" => x.map(f64::tanh),
            "gelu" if self.is("approximate", "tanh") => {
                x.map(|x| 0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()))
            }
            "gelu" => x.map(|x| 0.5 * x * (1.0 + libm::erf(x / 2f64.sqrt()))),
            "softmax" => x.log_softmax(self.int("dim")).map(f64::exp),
            "logSoftmax" => x.log_softmax(self.int("dim")),
            "eq" => compare(f64::eq),
            "ne" => compare(f64::ne),
            "lt" => compare(f64::lt),
            "le" => compare(f64::le),
            "gt" => compare(f64::gt),
            "ge" => compare(f64::ge),
            "equal" => {
                Nd::number(f64::from(x.shape == self.tensor("other").shape && x.values == self.tensor("other").values))
            }
            "float" | "half" | "bfloat16" | "long" | "byte" | "bool" | "contiguous" => x,
            "copy" => with("src", &|_, source| source),
            "fill" => with("value", &|_, value| value),
            "zero" => x.map(|_| 0.0),
            "zeros" => Nd::build(&size(), |_| 0.0),
            "ones" => Nd::build(&size(), |_| 1.0),
            "full" => Nd::build(&size(), |_| self.number("fillValue")),
            "arange" => {
                let (start, end) =
                    self.optional("end").map_or((0.0, self.number("start")), |end| (self.number("start"), end.total()));
                Nd::build(&[((end - start) / self.number("step")).ceil() as usize], |at| {
                    start + at[0] as f64 * self.number("step")
                })
            }
            "sum" => reduce(&|items| items.iter().sum()),
            "mean" => reduce(&|items| items.iter().sum::<f64>() / items.len() as f64),
            "amax" => reduce(&|items| items.into_iter().fold(f64::MIN, f64::max)),
            "amin" => reduce(&|items| items.into_iter().fold(f64::MAX, f64::min)),
            "argmax" => reduce(&|items| first_best(items, 1.0)),
            "argmin" => reduce(&|items| first_best(items, -1.0)),
            "matmul" => x.matmul(&self.tensor("other")),
            "linear" => x
                .matmul(&self.tensor("weight").permute(&[1, 0]))
                .zip(&self.optional("bias").unwrap_or(Nd::number(0.0)), |y, bias| y + bias),
            "conv2d" => self.conv2d(&x),
            "maxPool2d" | "avgPool2d" => self.pool(&x),
            "mseLoss" => self.reduced(with("target", &|a, b| (a - b).powi(2)), None),
            "nllLoss" => self.classify(&x),
            "crossEntropy" => self.classify(&x.log_softmax(i64::from(x.shape.len() > 1))),
            "sgd" | "adam" => self.update(&x),
            "rand" | "randn" | "randint" | "randperm" | "uniform" | "normal" => return None,
            _ => self.rearrange(&x),
        })
    }

    fn rearrange(&self, x: &Nd) -> Nd {
        let (rank, dim) = (x.shape.len(), x.dim(self.ints("dim").first().copied().unwrap_or(0)));
        let along = |len: usize, index: &dyn Fn(&[usize]) -> usize| {
            Nd::build(&replaced(&x.shape, dim, len), |at| x.at(&replaced(at, dim, index(at))))
        };
        let wrapped =
            |name| if self.int(name) < 0 { self.int(name) + x.shape[dim] as i64 } else { self.int(name) } as usize;
        match self.op.name {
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
            name => panic!("{name} needs a float64 reference in tests/backends/support/reference.rs"),
        }
    }

    fn conv2d(&self, x: &Nd) -> Nd {
        if x.shape.len() == 3 {
            return self.conv2d(&x.with_dim(0)).without(|dim| dim == 0);
        }
        let (weight, bias, stride, dilation) =
            (self.tensor("weight"), self.optional("bias"), self.pair("stride", [1; 2]), self.pair("dilation", [1; 2]));
        let reach = [0, 1].map(|axis| (weight.shape[2 + axis] as i64 - 1) * dilation[axis]);
        let padding =
            if self.is("padding", "same") { reach } else { self.pair("padding", [0; 2]).map(|side| 2 * side) };
        let size = [0, 1]
            .map(|axis| ((x.shape[2 + axis] as i64 + padding[axis] - reach[axis] - 1) / stride[axis] + 1) as usize);
        let (per_group, taps): (_, Vec<_>) =
            (weight.shape[0] / self.int("groups") as usize, positions(&weight.shape[1..]).collect());
        Nd::build(&[x.shape[0], weight.shape[0], size[0], size[1]], |at| {
            let terms = taps.iter().map(|tap| {
                let [y, z] = [0, 1].map(|axis| {
                    (at[2 + axis] as i64 * stride[axis] + tap[1 + axis] as i64 * dilation[axis] - padding[axis] / 2)
                        as usize
                });
                let channel = at[1] / per_group * weight.shape[1] + tap[0];
                if y < x.shape[2] && z < x.shape[3] {
                    x.at(&[at[0], channel, y, z]) * weight.at(&[at[1], tap[0], tap[1], tap[2]])
                } else {
                    0.0
                }
            });
            terms.sum::<f64>() + bias.as_ref().map_or(0.0, |bias| bias.values[at[1]])
        })
    }

    fn pool(&self, x: &Nd) -> Nd {
        let (kernel, first) = (self.pair("kernelSize", [0; 2]), x.shape.len() - 2);
        let (stride, padding, dilation) =
            (self.pair("stride", kernel), self.pair("padding", [0; 2]), self.pair("dilation", [1; 2]));
        let input = [0, 1].map(|axis| x.shape[first + axis] as i64);
        let size = [0, 1].map(|axis| {
            let steps = (input[axis] + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1) - 1) as f64
                / stride[axis] as f64;
            let steps = if self.flag("ceilMode") { steps.ceil() } else { steps.floor() } as i64;
            (steps + i64::from(steps * stride[axis] < input[axis] + padding[axis])) as usize
        });
        Nd::build(&[&x.shape[..first], &size].concat(), |at| {
            let points: Vec<_> = positions(&kernel.map(|size| size as usize))
                .map(|tap| {
                    [0, 1].map(|axis| {
                        at[first + axis] as i64 * stride[axis] - padding[axis] + tap[axis] as i64 * dilation[axis]
                    })
                })
                .collect();
            let within = |margin: [i64; 2]| {
                points.iter().filter(move |point| {
                    (0..2).all(|axis| (-margin[axis]..input[axis] + margin[axis]).contains(&point[axis]))
                })
            };
            let values = within([0; 2]).map(|point| x.at(&[&at[..first], &point.map(|at| at as usize)].concat()));
            if self.op.name == "maxPool2d" {
                return values.fold(f64::NEG_INFINITY, f64::max);
            }
            let count = within(if self.flag("countIncludePad") { padding } else { [0; 2] }).count();
            values.sum::<f64>() / self.optional("divisorOverride").map_or(count as f64, |divisor| divisor.total())
        })
    }

    fn reduced(&self, losses: Nd, divisor: Option<f64>) -> Nd {
        match () {
            () if self.is("reduction", "none") => losses,
            () if self.is("reduction", "sum") => Nd::number(losses.total()),
            () => Nd::number(losses.total() / divisor.unwrap_or(losses.values.len() as f64)),
        }
    }

    fn classify(&self, log_probabilities: &Nd) -> Nd {
        let (shape, target, weight) = (&log_probabilities.shape, self.tensor("target"), self.optional("weight"));
        let (dim, smoothing) =
            (usize::from(shape.len() > 1), self.optional("labelSmoothing").map_or(0.0, |amount| amount.total()));
        let weight = |class: usize| weight.as_ref().map_or(1.0, |weight| weight.values[class]);
        let (soft, labels, ignored) =
            (target.shape == *shape, target.with_dim(dim.min(target.shape.len())), self.number("ignoreIndex"));
        let terms = Nd::build(shape, |at| {
            let probability = if soft { target.at(at) } else { f64::from(labels.at(at) == at[dim] as f64) };
            let counts = f64::from(soft || labels.at(at) != ignored);
            -counts
                * weight(at[dim])
                * (probability * (1.0 - smoothing) + smoothing / shape[dim] as f64)
                * log_probabilities.at(at)
        });
        let divisor =
            (!soft).then(|| target.map(|label| if label == ignored { 0.0 } else { weight(label as usize) }).total());
        self.reduced(terms.reduce(&[dim as i64], false, |terms| terms.iter().sum()), divisor)
    }

    fn update(&self, parameter: &Nd) -> Nd {
        let gradient = self.tensor("gradient").zip(parameter, |g, p| g + self.number("weightDecay") * p);
        let direction = if self.op.name == "adam" {
            let average = |state, beta: f64, power| {
                self.tensor(state).zip(&gradient, |old, g| {
                    (beta * old + (1.0 - beta) * g.powi(power)) / (1.0 - beta.powf(self.number("step")))
                })
            };
            average("mean", self.number("beta1"), 1)
                .zip(&average("square", self.number("beta2"), 2), |m, v| m / (v.sqrt() + self.number("eps")))
        } else if let Some(velocity) = self.optional("velocity") {
            let momentum = self.number("momentum");
            let velocity = velocity.zip(&gradient, |v, g| momentum * v + (1.0 - self.number("dampening")) * g);
            if self.flag("nesterov") { gradient.zip(&velocity, |g, v| g + momentum * v) } else { velocity }
        } else {
            gradient
        };
        parameter.zip(&direction, |p, step| p - self.number("lr") * step)
    }
}
