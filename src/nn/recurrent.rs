//! Recurrent layers.

use talario_core::ensure;

use super::{Dropout, Linear, Members, Module, init};
use crate::{Device, Result, Shape, Tensor, Tensors};

/// Long short-term memory. Its state is `[hidden, cell]`.
pub type Lstm = Recurrent<2>;

/// Gated recurrent units. Its state is `[hidden]`.
pub type Gru = Recurrent<1>;

/// [`Lstm`] or [`Gru`], by the number of tensors in its state.
///
/// The input is `[steps, batch, input_size]`, or that without the batch. [`Module::forward`] starts from zeros, and
/// gives the last layer's output at every step.
#[derive(Debug)]
pub struct Recurrent<const STATES: usize> {
    /// Whether the batch comes before the steps, in the input and the output. The default is `false`.
    pub batch_first: bool,
    /// Applied between layers. The default probability is 0.
    pub dropout: Dropout,
    /// Each layer's directions in turn.
    cells: Vec<Cell>,
    directions: usize,
}

/// The gates' weights, stacked in PyTorch's order.
#[derive(Debug)]
struct Cell {
    input: Linear,
    hidden: Linear,
}

impl<const STATES: usize> Recurrent<STATES> {
    const GATES: usize = match STATES {
        1 => 3,
        2 => 4,
        _ => panic!("a recurrent layer is a Gru or an Lstm"),
    };

    /// One layer that runs forward.
    pub fn new(input_size: usize, hidden_size: usize, device: &Device) -> Result<Self> {
        Self::new_with(input_size, hidden_size, 1, true, false, device)
    }

    /// A stack of layers. Each that is `bidirectional` also runs backward, and joins the two outputs.
    pub fn new_with(
        input_size: usize,
        hidden_size: usize,
        num_layers: usize,
        bias: bool,
        bidirectional: bool,
        device: &Device,
    ) -> Result<Self> {
        ensure!(
            hidden_size > 0 && num_layers > 0,
            Argument,
            "hidden_size and num_layers must be at least 1, not {hidden_size} and {num_layers}"
        );
        let (directions, gates) = (1 + usize::from(bidirectional), hidden_size.saturating_mul(Self::GATES));
        let new = |shape: &[usize]| init::uniform(shape, hidden_size as f64, device);
        let cell = |layer| {
            let inputs = if layer == 0 { input_size } else { directions * hidden_size };
            let (input, hidden) = (new(&[gates, inputs])?, new(&[gates, hidden_size])?);
            let linear = |weight| bias.then(|| new(&[gates])).transpose().map(|bias| Linear { weight, bias });
            Ok(Cell { input: linear(input)?, hidden: linear(hidden)? })
        };
        let cells = (0..num_layers).flat_map(|layer| std::iter::repeat_n(layer, directions)).map(cell);
        Ok(Self { batch_first: false, dropout: Dropout::new(0.0), cells: cells.collect::<Result<_>>()?, directions })
    }

    /// The output and the final state, given the initial state. Each tensor of a state is `[layers * directions, batch,
    /// hidden_size]`.
    pub fn forward_with(&self, input: &Tensor, state: Option<&[Tensor; STATES]>) -> Result<(Tensor, [Tensor; STATES])> {
        let (shape, input_size) = (input.shape(), self.cells[0].input.weight.size(1)?);
        let time = usize::from(self.batch_first && shape.len() == 3);
        ensure!(
            matches!(*shape, [_, size] | [_, _, size] if size == input_size) && shape[time] > 0,
            Shape,
            "a recurrent layer takes 2 or 3 dimensions, with {input_size} features and at least one step, not {shape}"
        );
        let mut sequence = input.transpose(0, time as i64)?;
        let first = self.first_state(&sequence, state)?;

        // For each cell, its output and then its last state.
        let mut results: Tensors = std::iter::empty().collect();
        for (layer, cells) in self.cells.chunks(self.directions).enumerate() {
            let input = if layer == 0 { sequence } else { self.dropout.forward(&sequence)? };
            for (direction, cell) in cells.iter().enumerate() {
                let index = (layer * self.directions + direction) as i64;
                let (output, last) =
                    cell.run::<STATES>(&input, each(|part| first[part].select(0, index))?, direction == 1)?;
                results = results.iter().cloned().chain([output]).chain(last).collect();
            }
            let outputs = results.chunks(1 + STATES).skip(layer * self.directions).map(|result| result[0].clone());
            sequence = Tensor::cat_with(&outputs.collect::<Tensors>(), -1)?;
        }
        let last = |part: usize| results.chunks(1 + STATES).map(|result| result[1 + part].clone()).collect::<Tensors>();
        Ok((sequence.transpose(0, time as i64)?, each(|part| Tensor::stack(&last(part)))?))
    }

    fn first_state(&self, sequence: &Tensor, given: Option<&[Tensor; STATES]>) -> Result<[Tensor; STATES]> {
        let mut shape: Shape = sequence.shape();
        (shape[0], shape[sequence.dim() - 1]) = (self.cells.len(), self.cells[0].hidden.weight.size(1)?);
        let Some(given) = given else { return each(|_| Tensor::zeros(shape, &sequence.device())) };
        for part in given {
            ensure!(
                part.shape() == shape,
                Shape,
                "for this input the state must have shape {shape}, not {}",
                part.shape()
            );
        }
        Ok(given.clone())
    }
}

/// The tensors of a state, one by one.
fn each<const STATES: usize>(part: impl FnMut(usize) -> Result<Tensor>) -> Result<[Tensor; STATES]> {
    let parts: Tensors = (0..STATES).map(part).collect::<Result<_>>()?;
    Ok(std::array::from_fn(|index| parts[index].clone()))
}

impl Cell {
    fn run<const STATES: usize>(
        &self,
        sequence: &Tensor,
        mut state: [Tensor; STATES],
        backward: bool,
    ) -> Result<(Tensor, [Tensor; STATES])> {
        let in_order = |steps: Tensor| if backward { steps.flip(0) } else { Ok(steps) };
        // The input's share of the gates is one large product, and not one for each step.
        let steps = self.input.forward(&in_order(sequence.clone())?)?.unbind()?;
        let outputs = steps.iter().map(|from_input| {
            state = self.step(from_input, &state)?;
            Ok(state[0].clone())
        });
        Ok((in_order(Tensor::stack(&outputs.collect::<Result<Tensors>>()?)?)?, state))
    }

    fn step<const STATES: usize>(&self, from_input: &Tensor, state: &[Tensor; STATES]) -> Result<[Tensor; STATES]> {
        let from_hidden = self.hidden.forward(&state[0])?;
        if let [hidden] = &state[..] {
            let (x, h) = (from_input.chunk_with(3, -1)?, from_hidden.chunk_with(3, -1)?);
            let (reset, update) = (x[0].add(&h[0])?.sigmoid()?, x[1].add(&h[1])?.sigmoid()?);
            return each(|_| x[2].addcmul(&reset, &h[2])?.tanh()?.lerp(hidden, &update));
        }
        let gates = from_input.add(&from_hidden)?.chunk_with(4, -1)?;
        let (admit, keep, candidate, emit) =
            (gates[0].sigmoid()?, gates[1].sigmoid()?, gates[2].tanh()?, gates[3].sigmoid()?);
        let cell = keep.mul(&state[1])?.addcmul(&admit, &candidate)?;
        each(|part| if part == 0 { emit.mul(&cell.tanh()?) } else { Ok(cell.clone()) })
    }
}

impl<const STATES: usize> Module for Recurrent<STATES> {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        Ok(self.forward_with(input, None)?.0)
    }

    fn members(&self) -> Members<'_> {
        let members = Members::new().module("dropout", &self.dropout);
        self.cells.iter().enumerate().fold(members, |members, (index, Cell { input, hidden })| {
            let suffix = format!("l{}{}", index / self.directions, ["", "_reverse"][index % self.directions]);
            members
                .parameter(format!("weight_ih_{suffix}"), &input.weight)
                .parameter(format!("weight_hh_{suffix}"), &hidden.weight)
                .parameter(format!("bias_ih_{suffix}"), &input.bias)
                .parameter(format!("bias_hh_{suffix}"), &hidden.bias)
        })
    }
}
