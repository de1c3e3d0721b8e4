//! RNN, GRU and LSTM.

use smallvec::SmallVec;
use talario_autograd::{Functional as F, Tensor, Tensors};
use talario_core::limits::Limits;
use talario_core::{Result, bail, ensure, error};

use super::Operator;
use super::activations::{hard_sigmoid, thresholded_relu};
use super::arguments::{choice, like_input, sizes};
use super::generators::turned_along;
use crate::{Call, Lowering, Node, Outputs, multiple};

pub const OPERATORS: &[Operator] = &[
    ("GRU", 3..=6, |node| recurrent(node, Cell::Gru { resets_last: node.flag("linear_before_reset", false)? })),
    ("LSTM", 3..=8, |node| recurrent(node, Cell::Lstm { couples_gates: node.flag("input_forget", false)? })),
    ("RNN", 3..=6, |node| recurrent(node, Cell::Plain)),
];

#[derive(Clone, Copy)]
enum Cell {
    Plain,
    /// Its gates are update, reset and candidate.
    Gru {
        resets_last: bool,
    },
    /// Its gates are input, output, forget and candidate.
    Lstm {
        couples_gates: bool,
    },
}

impl Cell {
    fn gates(self) -> usize {
        match self {
            Self::Plain => 1,
            Self::Gru { .. } => 3,
            Self::Lstm { .. } => 4,
        }
    }

    fn default_activations(self) -> &'static [&'static str] {
        match self {
            Self::Plain => &["Tanh"],
            Self::Gru { .. } => &["Sigmoid", "Tanh"],
            Self::Lstm { .. } => &["Sigmoid", "Tanh", "Tanh"],
        }
    }
}

type Activation = Box<dyn Fn(&Tensor) -> Result<Tensor>>;

/// The activations of each direction in turn. Those that have an alpha or a beta take the next of its list.
fn activations(node: &Node<'_>, cell: Cell, directions: usize) -> Result<Vec<Activation>> {
    let defaults = cell.default_activations().repeat(directions);
    let given = node.strings("activations")?.filter(|names| !names.is_empty());
    let names = given.map_or(defaults.clone(), |names| names.iter().map(String::as_str).collect());
    // An RNN lists two by default, whatever its direction.
    let fits = names.len() == defaults.len() || matches!(cell, Cell::Plain) && names.len() == 2;
    ensure!(fits, File, "{} activations where it takes {}", names.len(), defaults.len());
    let mut alphas = node.floats("activation_alpha")?.unwrap_or_default().iter().copied();
    let mut betas = node.floats("activation_beta")?.unwrap_or_default().iter().copied();
    let activation = |name: &&str| -> Result<Activation> {
        let needed =
            |number: Option<f32>| number.map(f64::from).ok_or_else(|| error!(File, "{name} without its numbers"));
        let mut alpha = |default| needed(alphas.next().or(default));
        let with = |function: fn(&Tensor, f64, f64) -> Result<Tensor>, alpha, beta| -> Activation {
            Box::new(move |x| function(x, alpha, beta))
        };
        Ok(match &*name.to_ascii_lowercase() {
            "sigmoid" => Box::new(Tensor::sigmoid),
            "tanh" => Box::new(Tensor::tanh),
            "relu" => Box::new(Tensor::relu),
            "softsign" => Box::new(F::softsign),
            "softplus" => Box::new(F::softplus),
            "elu" => with(|x, alpha, _| F::elu_with(x, alpha, false), alpha(Some(1.0))?, 0.0),
            "leakyrelu" => with(|x, alpha, _| F::leaky_relu_with(x, alpha, false), alpha(Some(0.01))?, 0.0),
            "thresholdedrelu" => with(|x, alpha, _| thresholded_relu(x, alpha), alpha(Some(1.0))?, 0.0),
            "hardsigmoid" => with(hard_sigmoid, alpha(Some(0.2))?, betas.next().unwrap_or(0.5).into()),
            "affine" => with(|x, alpha, beta| x.mul(alpha)?.add(beta), alpha(None)?, needed(betas.next())?),
            "scaledtanh" => with(|x, alpha, beta| x.mul(beta)?.tanh()?.mul(alpha), alpha(None)?, needed(betas.next())?),
            _ => bail!(File, "the activation {name}"),
        })
    };
    names.iter().map(activation).collect()
}

struct Layer {
    cell: Cell,
    /// For each direction, whether it goes from the last step to the first.
    directions: &'static [bool],
    activations: Vec<Activation>,
    clip: Option<f64>,
    hidden_size: Option<i64>,
    is_batch_first: bool,
    has_sequence: bool,
}

fn recurrent(node: &Node<'_>, cell: Cell) -> Result<Lowering> {
    let options: [(_, &'static [bool]); 3] =
        [("forward", &[false]), ("reverse", &[true]), ("bidirectional", &[false, true])];
    let directions = choice(node, "direction", &options)?;
    let layer = Layer {
        cell,
        directions,
        activations: activations(node, cell, directions.len())?,
        clip: node.float("clip")?.map(f64::from),
        hidden_size: node.int("hidden_size")?,
        is_batch_first: node.flag("layout", false)?,
        has_sequence: node.has_output(0),
    };
    multiple(move |call| layer.lower(call))
}

/// The hidden state, and an LSTM's cell state. Each is `[batch, hidden]`.
type State = [Tensor; 2];

/// One direction's pass over the steps.
struct Pass<'a> {
    is_reversed: bool,
    activations: &'a [Activation],
    /// Each step's input times its weights, with the biases that need not wait for the state.
    projected: Tensor,
    recurrence: Tensor,
    /// The rows that a GRU applies after its reset gate, which `recurrence` then lacks.
    after_reset: Option<Tensor>,
    bias: Option<Tensor>,
    peepholes: Option<Tensor>,
    state: State,
    /// The hidden state of each step so far, or of the first if they are not an output.
    outputs: Vec<Tensor>,
}

impl Layer {
    fn lower(&self, call: &Call<'_>) -> Result<Outputs> {
        let ([_, _, features], [_, _, hidden]) = (sizes(call, 0)?, sizes(call, 2)?);
        let swapped = |tensor: Tensor| if self.is_batch_first { tensor.transpose(0, 1) } else { Ok(tensor) };
        let input = swapped(call.float(0)?)?;
        let (steps, batch) = (input.size(0)?, input.size(1)?);
        ensure!(self.hidden_size.is_none_or(|size| size == hidden as i64), Shape, "hidden_size is not {hidden}");
        let (count, rows) = (self.directions.len(), self.cell.gates() * hidden);
        let state = if self.is_batch_first { [batch, count, hidden] } else { [count, batch, hidden] };
        let shapes: [&[usize]; 7] = [
            &[count, rows, features],
            &[count, rows, hidden],
            &[count, 2 * rows],
            &[batch],
            &state,
            &state,
            &[count, 3 * hidden],
        ];
        for (at, wanted) in (1..).zip(shapes).filter(|(at, _)| call.get(*at).is_some()) {
            ensure!(*call.shape(at)? == *wanted, Shape, "input {at} has shape {}, not {wanted:?}", call.shape(at)?);
        }
        let lengths = call.optional_ints(4)?.unwrap_or_default();
        let fits = steps > 0 && lengths.iter().all(|length| (0..=steps as i64).contains(length));
        ensure!(fits, Shape, "there are {steps} steps, and the sequences have the lengths {lengths:?}");
        let shortest = lengths.iter().min().map_or(steps, |&length| length as usize);

        let initial = |at: usize| match call.optional_float(at)? {
            Some(given) => swapped(given),
            None => Tensor::zeros([count, batch, hidden], call.device()),
        };
        let (limits, initial) = (Limits::current(), [initial(5)?, initial(6)?]);
        let passes = (0..count).map(|direction| self.start(call, direction, &input, &initial));
        let mut passes = passes.collect::<Result<SmallVec<[_; 2]>>>()?;
        // The directions take turns, so that a plan runs a step of each at once.
        for turn in limits.iter(0..steps) {
            let turn = turn?;
            for pass in &mut passes {
                let step = if pass.is_reversed { steps - 1 - turn } else { turn };
                let mut new = self.step(pass, &pass.projected.select(0, step as i64)?)?;
                let mut output = new[0].clone();
                if step >= shortest {
                    let goes_on = turned_along(&call.tensor(4)?, 0, 2)?.gt(step as i64)?;
                    output = output.r#where(&goes_on, 0.0)?;
                    new = [new[0].r#where(&goes_on, &pass.state[0])?, new[1].r#where(&goes_on, &pass.state[1])?];
                }
                pass.state = new;
                if self.has_sequence || turn == 0 {
                    limits.push(&mut pass.outputs, output)?;
                }
            }
        }

        if shortest == 0 {
            // As in ONNX Runtime, an empty sequence ends in zeros.
            let has_steps = turned_along(&call.tensor(4)?, 0, 2)?.gt(0)?;
            for state in passes.iter_mut().flat_map(|pass| &mut pass.state) {
                *state = state.r#where(&has_steps, 0.0)?;
            }
        }

        let joined = |dim, part: &dyn Fn(&Pass<'_>) -> Result<Tensor>| match &passes[..] {
            [only] => part(only)?.unsqueeze(dim),
            _ => Tensor::stack_with(&passes.iter().map(part).collect::<Result<Tensors>>()?, dim),
        };
        let sequence = joined(1, &|pass| match pass.is_reversed {
            true => Tensor::stack(&pass.outputs.iter().rev().cloned().collect::<Tensors>()),
            false => Tensor::stack(&pass.outputs),
        })?;
        let sequence = if self.is_batch_first { sequence.permute([2, 0, 1, 3])? } else { sequence };
        let states = (0..if matches!(self.cell, Cell::Lstm { .. }) { 2 } else { 1 })
            .map(|at| swapped(joined(0, &|pass| Ok(pass.state[at].clone()))?));
        std::iter::once(Ok(sequence)).chain(states).map(|output| like_input(call, output?)).collect()
    }

    /// A direction before its first step. `initial` has the states of all directions.
    fn start(&self, call: &Call<'_>, direction: usize, input: &Tensor, initial: &State) -> Result<Pass<'_>> {
        let own = |at: usize| call.float(at)?.select(0, direction as i64);
        let [hidden, memory] = initial.each_ref().map(|states| states.select(0, direction as i64));
        let (state, size) = ([hidden?, memory?], initial[0].size(2)? as i64);
        // A storage keeps one packed form, so each matrix gets a storage of its own.
        let matrix = |names: [&'static str; 2], at: usize, first: i64, gates: i64| {
            call.once(names[direction], &[at], || own(at)?.narrow(0, first * size, gates * size)?.copy())
        };
        let biases = call.get(3).map(|_| own(3)?.chunk(2)).transpose()?;
        let (outer_bias, bias) = match (biases, self.cell) {
            (None, _) => (None, None),
            (Some(both), Cell::Gru { resets_last: true }) => (Some(both[0].clone()), Some(both[1].clone())),
            (Some(both), _) => (Some(call.once(["B0", "B1"][direction], &[3], || both[0].add(&both[1]))?), None),
        };
        let (gates, resets_first) = (self.cell.gates() as i64, matches!(self.cell, Cell::Gru { resets_last: false }));
        let each = self.cell.default_activations().len();
        Ok(Pass {
            is_reversed: self.directions[direction],
            activations: &self.activations[direction * each..][..each],
            projected: F::linear_with(input, &matrix(["W0", "W1"], 1, 0, gates)?, outer_bias.as_ref())?,
            recurrence: matrix(["R0", "R1"], 2, 0, gates - i64::from(resets_first))?,
            after_reset: resets_first.then(|| matrix(["Rh0", "Rh1"], 2, 2, 1)).transpose()?,
            bias,
            peepholes: call.get(7).map(|_| own(7)).transpose()?,
            state,
            outputs: Vec::new(),
        })
    }

    /// The next state, from a step's input times its weights.
    fn step(&self, pass: &Pass<'_>, projected: &Tensor) -> Result<State> {
        let Pass { activations, recurrence, after_reset, bias, peepholes, state: [hidden, memory], .. } = pass;
        let size = hidden.size(1)? as i64;
        let gate = |gates: &Tensor, at: i64| gates.narrow(-1, at * size, size);
        let activate = |at: usize, sums: Tensor| match self.clip {
            Some(clip) => activations[at](&F::hardtanh_with(&sums, -clip, clip, false)?),
            None => activations[at](&sums),
        };
        match self.cell {
            Cell::Plain => Ok([activate(0, F::linear(hidden, recurrence)?.add(projected)?)?, memory.clone()]),
            Cell::Gru { .. } => {
                let products = F::linear_with(hidden, recurrence, bias.as_ref())?;
                let open = |at| activate(0, gate(&products, at)?.add(&gate(projected, at)?)?);
                let (update, reset) = (open(0)?, open(1)?);
                let recalled = match after_reset {
                    None => gate(&products, 2)?.mul(&reset)?,
                    Some(rows) => F::linear(&hidden.mul(&reset)?, rows)?,
                };
                Ok([activate(1, recalled.add(&gate(projected, 2)?)?)?.lerp(hidden, &update)?, memory.clone()])
            }
            Cell::Lstm { couples_gates } => {
                let sums = F::linear(hidden, recurrence)?.add(projected)?;
                let open = |at, memory: &Tensor| match peepholes {
                    Some(peepholes) => activate(0, gate(&sums, at)?.addcmul(memory, &gate(peepholes, at)?)?),
                    None => activate(0, gate(&sums, at)?),
                };
                let taken = open(0, memory)?;
                let kept = if couples_gates { taken.neg()?.add(1.0)? } else { open(2, memory)? };
                let memory = kept.mul(memory)?.add(&taken.mul(&activate(1, gate(&sums, 3)?)?)?)?;
                Ok([open(1, &memory)?.mul(&activations[2](&memory)?)?, memory])
            }
        }
    }
}
