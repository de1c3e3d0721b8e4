//! Elementwise ops, products and factories.

use super::nd::positions;
use super::{Call, Nd};

pub fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

impl Call<'_> {
    pub(super) fn arithmetic(&self, x: &Nd) -> Option<Nd> {
        let with = |name: &str, function: &dyn Fn(f64, f64) -> f64| x.zip(&self.tensor(name), function);
        let compare = |test: fn(&f64, &f64) -> bool| with("other", &|a, b| f64::from(test(&a, &b)));
        let logical = |test: fn(bool, bool) -> bool| with("other", &|a, b| f64::from(test(a != 0.0, b != 0.0)));
        let bitwise = |bits: fn(i64, i64) -> i64| with("other", &|a, b| bits(a as i64, b as i64) as f64);
        let scaled = |terms: Nd, factor: &str| x.zip(&terms, |x, term| x + self.number(factor) * term);
        let choose = |mask: &str, a: &Nd, b: &Nd| {
            let mask = self.tensor(mask);
            a.zip(&mask, |a, mask| a * mask).zip(&b.zip(&mask, |b, mask| b * (1.0 - mask)), |a, b| a + b)
        };
        let close =
            || with("other", &|a, b| f64::from((a - b).abs() <= self.number("atol") + self.number("rtol") * b.abs()));
        let elu = |alpha: f64, scale: f64| x.map(|x| scale * if x > 0.0 { x } else { alpha * x.exp_m1() });
        let hard = |x: f64| (x / 6.0 + 0.5).clamp(0.0, 1.0);
        Some(match self.name() {
            "add" => scaled(self.tensor("other"), "alpha"),
            "sub" => scaled(self.tensor("other").map(|x| -x), "alpha"),
            "mul" => with("other", &|a, b| a * b),
            "div" if self.text("roundingMode") == "trunc" => with("other", &|a, b| (a / b).trunc()),
            "div" if self.text("roundingMode") == "floor" => with("other", &|a, b| (a / b).floor()),
            "div" => with("other", &|a, b| a / b),
            "remainder" => with("other", &|a, b| a - (a / b).floor() * b),
            "fmod" => with("other", &|a, b| a % b),
            "pow" => with("exponent", &f64::powf),
            "addcmul" => scaled(self.tensor("tensor1").zip(&self.tensor("tensor2"), |a, b| a * b), "value"),
            "addcdiv" => scaled(self.tensor("tensor1").zip(&self.tensor("tensor2"), |a, b| a / b), "value"),
            "lerp" => with("end", &|start, end| end - start)
                .zip(&self.tensor("weight"), |span, weight| span * weight)
                .zip(x, |a, b| a + b),
            "neg" => x.map(|x| -x),
            "abs" => x.map(f64::abs),
            "sign" => x.map(|x| f64::from(x > 0.0) - f64::from(x < 0.0)),
            "square" => x.map(|x| x * x),
            "sqrt" => x.map(f64::sqrt),
            "rsqrt" => x.map(|x| x.powf(-0.5)),
            "reciprocal" => x.map(f64::recip),
            "exp" => x.map(f64::exp),
            "expm1" => x.map(f64::exp_m1),
            "log" => x.map(f64::ln),
            "log1p" => x.map(f64::ln_1p),
            "log2" => x.map(f64::log2),
            "log10" => x.map(f64::log10),
            "sin" => x.map(f64::sin),
            "cos" => x.map(f64::cos),
            "erf" => x.map(libm::erf),
            "erfinv" => x.map(|y| {
                (0..20).fold(0.0, |x: f64, _| x - (libm::erf(x) - y) * (x * x).exp() / std::f64::consts::FRAC_2_SQRT_PI)
            }),
            "floor" => x.map(f64::floor),
            "ceil" => x.map(f64::ceil),
            "trunc" => x.map(f64::trunc),
            "round" => with("decimals", &|x, places| (x * 10f64.powf(places)).round_ties_even() / 10f64.powf(places)),
            "maximum" => with("other", &f64::max),
            "minimum" => with("other", &f64::min),
            "clamp" | "clampMin" | "clampMax" => {
                x.zip(&self.or("min", f64::MIN), f64::max).zip(&self.or("max", f64::MAX), f64::min)
            }
            "where" => choose("condition", x, &self.tensor("other")),
            "maskedFill" => choose("mask", &self.tensor("value"), x),

            "relu" => x.map(|x| x.max(0.0)),
            "relu6" => x.map(|x| x.clamp(0.0, 6.0)),
            "hardtanh" => x.map(|x| x.clamp(self.number("minVal"), self.number("maxVal"))),
            "leakyRelu" => with("negativeSlope", &|x, slope| x.max(0.0) + slope * x.min(0.0)),
            "prelu" => x.zip(&self.per_channel("weight", x, 0.0), |x, slope| x.max(0.0) + slope * x.min(0.0)),
            "elu" => elu(self.number("alpha"), 1.0),
            "selu" => elu(1.673_263_242, 1.050_700_987),
            "sigmoid" => x.map(sigmoid),
            "logsigmoid" => x.map(|x| sigmoid(x).ln()),
            "silu" => x.map(|x| x * sigmoid(x)),
            "mish" => x.map(|x| x * (1.0 + x.exp()).ln().tanh()),
            "hardsigmoid" => x.map(hard),
            "hardswish" => x.map(|x| x * hard(x)),
            "softplus" => with("beta", &|x, beta| {
                if x * beta > self.number("threshold") { x } else { (1.0 + (x * beta).exp()).ln() / beta }
            }),
            "tanh" => x.map(f64::tanh),
            "gelu" if self.text("approximate") == "tanh" => {
                x.map(|x| 0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()))
            }
            "gelu" => x.map(|x| 0.5 * x * (1.0 + libm::erf(x / 2f64.sqrt()))),
            "glu" => {
                let (dim, half) = (self.dim(x), x.shape[self.dim(x)] / 2);
                x.slice(dim, 0, half).zip(&x.slice(dim, half, half), |a, b| a * sigmoid(b))
            }

            "eq" => compare(f64::eq),
            "ne" => compare(f64::ne),
            "lt" => compare(f64::lt),
            "le" => compare(f64::le),
            "gt" => compare(f64::gt),
            "ge" => compare(f64::ge),
            "equal" => {
                Nd::number(f64::from(x.shape == self.tensor("other").shape && x.values == self.tensor("other").values))
            }
            "isclose" => close(),
            "allclose" => Nd::number(close().values.iter().product()),
            "isnan" => x.map(|x| x.is_nan().into()),
            "isinf" => x.map(|x| x.is_infinite().into()),
            "isfinite" => x.map(|x| x.is_finite().into()),
            "logicalNot" => x.map(|x| (x == 0.0).into()),
            "logicalAnd" => logical(|a, b| a && b),
            "logicalOr" => logical(|a, b| a || b),
            "logicalXor" => logical(|a, b| a != b),
            "bitwiseNot" if self.args[0].tensors()[0].data.dtype == talario::DType::Bool => x.map(|x| 1.0 - x),
            "bitwiseNot" => x.map(|x| -1.0 - x),
            "bitwiseAnd" => bitwise(|a, b| a & b),
            "bitwiseOr" => bitwise(|a, b| a | b),
            "bitwiseXor" => bitwise(|a, b| a ^ b),

            // Samples are finite.
            "nanToNum" => x.clone(),
            "float" | "half" | "bfloat16" | "long" | "byte" | "bool" | "typeAs" | "contiguous" | "clone" => x.clone(),
            "copy" => with("src", &|_, source| source),
            "fill" => with("value", &|_, value| value),
            "matmul" | "mm" | "mv" | "dot" | "bmm" => x.matmul(&self.tensors(1)[0]),
            "outer" => x.with_dim(1).zip(&self.tensor("vec2"), |a, b| a * b),
            "addmm" => self
                .tensor("mat1")
                .matmul(&self.tensor("mat2"))
                .zip(x, |product, x| self.number("alpha") * product + self.number("beta") * x),
            "einsum" => self.einsum(),
            _ => return None,
        })
    }

    /// Adds up the product of the operands over every value of every letter.
    fn einsum(&self) -> Nd {
        let (equation, operands) = (self.text("equation"), self.tensors(1));
        let (inputs, output) = equation.split_once("->").unwrap_or((equation, "?"));
        let spell = |term: &str, rank: usize| {
            term.replace("...", &"0123"[(4 + term.replace("...", "").len()).saturating_sub(rank).min(4)..])
        };
        let terms: Vec<_> =
            inputs.split(',').zip(&operands).map(|(term, operand)| spell(term, operand.shape.len())).collect();
        let mut letters: Vec<char> = terms.concat().chars().collect();
        letters.sort_unstable();
        letters.dedup();
        let those = |is_wanted: &dyn Fn(char) -> bool| {
            letters.iter().copied().filter(|&letter| is_wanted(letter)).collect::<String>()
        };
        let output = output
            .replace("...", &those(&|letter| letter.is_numeric()))
            .replace('?', &those(&|letter| inputs.matches(letter).count() == 1));

        let order = output.clone() + &those(&|letter| !output.contains(letter));
        let size = |letter| {
            terms
                .iter()
                .zip(&operands)
                .filter_map(|(term, operand)| Some(operand.shape[term.find(letter)?]))
                .max()
                .unwrap()
        };
        let sizes: Vec<usize> = order.chars().map(size).collect();
        let product = |at: Vec<usize>| -> f64 {
            let own = |term: &String| term.chars().map(|letter| at[order.find(letter).unwrap()]).collect::<Vec<_>>();
            terms.iter().zip(&operands).map(|(term, operand)| operand.at(&own(term))).product()
        };
        Nd::build(&sizes[..output.len()], |kept| {
            positions(&sizes[output.len()..]).map(|summed| product([kept, &summed].concat())).sum()
        })
    }

    pub(super) fn factory(&self, x: &Nd) -> Option<Nd> {
        let shape = if self.position("size").is_some() { self.sizes("size") } else { x.shape.clone() };
        Some(match self.name().trim_end_matches("Like") {
            "zero" | "zeros" | "empty" => Nd::build(&shape, |_| 0.0),
            "ones" => Nd::build(&shape, |_| 1.0),
            "full" => Nd::build(&shape, |_| self.number("fillValue")),
            "eye" => Nd::build(&[self.int("n") as usize, self.or("m", self.number("n")).total() as usize], |at| {
                f64::from(at[0] == at[1])
            }),
            "arange" => {
                let (start, end) =
                    self.optional("end").map_or((0.0, self.number("start")), |end| (self.number("start"), end.total()));
                Nd::build(&[((end - start) / self.number("step")).ceil() as usize], |at| {
                    start + at[0] as f64 * self.number("step")
                })
            }
            "linspace" => Nd::build(&self.sizes("steps"), |at| {
                self.number("start")
                    + (self.number("end") - self.number("start")) * at[0] as f64 / (self.number("steps") - 1.0).max(1.0)
            }),
            "oneHot" => {
                let classes = x.values.iter().fold(self.number("numClasses"), |most, label| most.max(label + 1.0));
                x.with_dim(x.shape.len())
                    .zip(&Nd::build(&[classes as usize], |at| at[0] as f64), |label, class| f64::from(label == class))
            }
            _ => return None,
        })
    }
}
