//! A batch's gradients, computed a shard at a time by whichever process has that shard.

use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

use talario_autograd::{Tensor, divisors, is_grad_enabled};
use talario_core::kernel::{fill, map};
use talario_core::random::{Key, RNG_STATE_BYTES, manual_seed, rng_state, set_rng_state};
use talario_core::{Array, DType, Device, Result, Shape, bail, ensure};

use crate::buffers::Buffer;
use crate::peers::copying;
use crate::sparse::SparseSum;
use crate::sums::Sums;
use crate::transfer::{Exchange, add_integers};
use crate::tree::{Pieces, part};
use crate::weighing::{COUNTS, Weighing};
use crate::world::{World, share_generator};

/// The first terms of the sums. The gradients follow, the last parameter's first, and then the buffers' changes.
const LOSS: usize = 0;
const WEIGHT: usize = 1;
const SCALARS: usize = 2;

/// Cuts batches into shards, and adds up their gradients in an order that does not depend on the number of processes.
///
/// Each shard has random numbers of its own, and a batch normalisation sees one shard at a time. A shard counts by its
/// rows, and each mean `cross_entropy` or `nll_loss` in its loss comes to that of the whole batch.
pub struct Shards {
    world: World,
    count: usize,
    batch_size: usize,
    device: Device,
    names: Vec<String>,
    parameters: Vec<Tensor>,
    /// The parameters' versions at the start of the step.
    versions: Vec<u64>,
    sparse: Vec<SparseSum>,
    buffers: Vec<Buffer>,
    sums: Sums,
    /// The rows of the shards that had each term, then of those that had each sparse gradient, then the counts
    /// of the weighing.
    tally: Vec<i64>,
    weighing: Weighing,
    /// Whether the last step needed the batch's divisors. The next then finds them before any backward pass.
    looks_ahead: bool,
    ranks: Pieces,
    step: Option<Step>,
}

struct Step {
    rows: usize,
    shards: usize,
    /// This process's shards that are still to be added.
    left: Range<usize>,
    /// The rows of the shard that has been added, until it is left.
    added: Option<usize>,
    is_second_pass: bool,
    /// Whether this pass only finds the divisors, and adds nothing up.
    is_look: bool,
    key: Key,
    generator: [u8; RNG_STATE_BYTES],
}

impl Shards {
    /// Cuts batches of `batch_size` rows into `count` shards, for a model with these named parameters and buffers.
    ///
    /// Every process must call it. It fails if they differ in any of these, and gives them the first one's generator.
    pub fn new(
        world: &World,
        count: usize,
        batch_size: usize,
        parameters: Vec<(String, Tensor)>,
        buffers: Vec<(String, Tensor)>,
    ) -> Result<Self> {
        let Some(device) = parameters.first().map(|(_, tensor)| tensor.device()) else {
            bail!(Argument, "there are no parameters to train")
        };
        if world.size() > 1 {
            let mut lines = format!("the number of shards\t{count}\nthe batch size\t{batch_size}\n");
            for (name, tensor) in parameters.iter().chain(&buffers) {
                let mut hasher = DefaultHasher::new();
                hasher.write(&world.or_fail(tensor.to_bytes())?);
                lines += &format!("'{name}'\t{} {} {}\n", tensor.dtype(), tensor.shape(), hasher.finish());
            }
            expect_same(world, &lines)?;
            share_generator(world)?;
        }
        Self::unchecked(world, count, batch_size, parameters, buffers.into_iter().map(|(_, tensor)| tensor), device)
    }

    /// [`Shards::new`] for processes that have been compared. Losses are summed on `device`.
    #[doc(hidden)]
    pub fn unchecked(
        world: &World,
        count: usize,
        batch_size: usize,
        parameters: Vec<(String, Tensor)>,
        buffers: impl Iterator<Item = Tensor>,
        device: Device,
    ) -> Result<Self> {
        ensure!(count > 0 && batch_size > 0, Argument, "there must be at least one shard, and one row in a batch");
        let (names, parameters): (Vec<_>, Vec<_>) = parameters.into_iter().unzip();
        let buffers: Vec<_> = buffers.map(Buffer::new).collect();
        let tensors = parameters.iter().rev().chain(buffers.iter().map(|buffer| &buffer.tensor));
        let scalars = std::iter::repeat_n((Shape::default(), device.clone()), SCALARS);
        let sums = Sums::new(scalars.chain(tensors.map(|tensor| (tensor.shape(), tensor.device()))));
        Ok(Self {
            world: world.clone(),
            count: count.min(batch_size),
            batch_size,
            device,
            names,
            versions: Vec::new(),
            sparse: parameters.iter().map(|_| SparseSum::default()).collect(),
            tally: vec![0; sums.len() + parameters.len() + COUNTS],
            weighing: Weighing::default(),
            looks_ahead: false,
            parameters,
            buffers,
            sums,
            ranks: Pieces::default(),
            step: None,
        })
    }

    /// Sets the parameters' gradients to those of a batch of this many rows, and gives its mean loss.
    ///
    /// `loss` gives the mean loss of a range of the batch's rows, and is called for this process's shards only. If it
    /// fails on one process, all get its message.
    ///
    /// If a mean over labels is one term among others, and the shards' labels differ in weight, `loss` is called twice
    /// for each range. Such calls are matched across the shards by their order, so each must cover its whole range.
    pub fn backward(&mut self, rows: usize, mut loss: impl FnMut(Range<usize>) -> Result<Tensor>) -> Result<Tensor> {
        self.begin(rows)?;
        let mut step = || loop {
            while let Some(range) = self.enter()? {
                self.add(&loss(range.clone())?, range.len())?;
                self.leave()?;
            }
            if let Some(totals) = self.finish()? {
                return Ok(totals);
            }
        };
        let outcome = step();
        self.abandon();
        self.world.or_fail(outcome).map(|[loss, _]| loss)
    }

    /// A short batch has fewer shards. None has a single row, which batch normalisation refuses, unless those of a full
    /// batch do.
    fn shards_of(&self, rows: usize) -> usize {
        let most = if self.batch_size / self.count >= 2 { (rows / 2).max(1) } else { rows };
        rows.saturating_mul(self.count).div_ceil(self.batch_size).min(self.count).min(most)
    }

    /// This process's shards of a batch of this many rows, each with its number.
    #[doc(hidden)]
    pub fn spans(&self, rows: usize) -> impl Iterator<Item = (usize, Range<usize>)> {
        let shards = self.shards_of(rows);
        part(shards, self.world.size(), self.world.rank()).map(move |shard| (shard, part(rows, shards, shard)))
    }

    /// Starts a step. [`Self::enter`], [`Self::add`] and [`Self::leave`] follow for each of the spans, and then
    /// [`Self::finish`].
    #[doc(hidden)]
    pub fn begin(&mut self, rows: usize) -> Result<()> {
        self.abandon();
        self.world.peers().map_or(Ok(()), |peers| peers.announce(format_args!("a batch of {rows} rows")))?;
        ensure!(rows > 0, Argument, "a batch must have at least one row");
        self.weighing.begin();
        self.begin_pass(rows, Key::draw(), false)
    }

    fn begin_pass(&mut self, rows: usize, key: Key, is_second_pass: bool) -> Result<()> {
        self.world.or_fail(self.buffers.iter_mut().try_for_each(Buffer::begin))?;
        self.parameters.iter().for_each(Tensor::zero_grad);
        self.versions.clear();
        self.versions.extend(self.parameters.iter().map(|parameter| parameter.array().version()));
        self.sparse.iter_mut().for_each(SparseSum::clear);
        self.tally.fill(0);
        let shards = self.shards_of(rows);
        self.sums.begin(shards, self.world.size());
        let left = part(shards, self.world.size(), self.world.rank());
        let is_look = self.looks_ahead && !is_second_pass;
        self.step =
            Some(Step { rows, shards, left, added: None, is_second_pass, is_look, key, generator: rng_state() });
        Ok(())
    }

    /// Prepares for the forward pass of this process's next shard, if it has one, and gives its rows.
    #[doc(hidden)]
    pub fn enter(&mut self) -> Result<Option<Range<usize>>> {
        let Some(step) = &self.step else { bail!(Argument, "no step has begun") };
        Ok(step.left.clone().next().map(|shard| {
            manual_seed(step.key.bits(shard as u64));
            self.weighing.enter(shard);
            part(step.rows, step.shards, shard)
        }))
    }

    /// Takes the mean loss of the shard that was entered, and its gradients unless the tape is off. The shard counts
    /// by `size`, unless the loss is one mean over labels.
    #[doc(hidden)]
    pub fn add(&mut self, loss: &Tensor, size: usize) -> Result<()> {
        let step = self.step.as_mut().filter(|step| step.added.is_none());
        let Some((shard, step)) = step.and_then(|step| Some((step.left.next()?, step))) else {
            bail!(Argument, "no shard has been entered")
        };
        let (rows, batch_rows) = (part(step.rows, step.shards, shard).len(), step.rows as f64);
        step.added = Some(rows);
        let is_look = step.is_look;
        self.sums.begin_shard(shard, step.left.is_empty());
        ensure!(loss.numel() == 1, Shape, "the loss must be one number, but has shape {}", loss.shape());
        self.expect_unwritten()?;

        let divisor = self.weighing.note(shard, size, loss);
        if is_look {
            divisors::stop();
            return Ok(());
        }
        let weight = match divisor {
            Some(divisor) => Tensor::new(divisor).to_device(&self.device)?,
            None => Tensor::new(fill(Shape::default(), (size as f64).into(), DType::Float32, &self.device)?),
        };
        // The total weight is not known yet. This keeps the gradients near their final size.
        let weight = weight.div(batch_rows)?;
        let term = loss.detach().to_device(&self.device)?.to_dtype(DType::Float32)?.reshape([0; 0])?.mul(&weight)?;
        let Self { world, names, parameters, sparse, sums, tally, .. } = self;
        let (network, terms) = (world.peers().map(|peers| &peers.network), sums.len());
        let (dense_rows, sparse_rows) = tally.split_at_mut(terms);
        let mut give = |sums: &mut Sums, term: usize, value: Option<Array>| {
            dense_rows[term] += if value.is_some() { rows as i64 } else { 0 };
            sums.give(term, value, network)
        };
        give(sums, LOSS, Some(term.array().clone()))?;
        give(sums, WEIGHT, Some(weight.array().clone()))?;

        let mut collect = |at: usize| {
            let (parameter, term) = (&parameters[at], SCALARS + parameters.len() - 1 - at);
            if sums.is_given(term) {
                ensure!(
                    parameter.try_grad()?.is_none(),
                    Autograd,
                    "a custom function calls backward() on '{}', whose gradient was whole; use Autograd::checkpoint",
                    names[at]
                );
                return Ok(());
            }
            let dense = match parameter.sparse_grad()? {
                Some(parts) => {
                    sparse[at].push(parts);
                    sparse_rows[at] += rows as i64;
                    None
                }
                None => parameter.try_grad()?.map(|dense| dense.to_dtype(DType::Float32)).transpose()?,
            };
            parameter.zero_grad();
            give(sums, term, dense.map(|dense| dense.array().clone()))
        };
        if is_grad_enabled() {
            let seed = weight.to_device(&loss.device())?.to_dtype(loss.dtype())?.reshape(loss.shape())?;
            loss.backward_announcing(Some(&seed), parameters, &mut collect)?;
        }
        divisors::stop();
        (0..parameters.len()).rev().try_for_each(collect)
    }

    /// Says that this step's loss takes its means over labels a row at a time.
    #[doc(hidden)]
    pub fn mark_per_row(&mut self) {
        self.weighing.mark_per_row();
    }

    /// Takes what that shard has written to the buffers, and puts them back for the next.
    #[doc(hidden)]
    pub fn leave(&mut self) -> Result<()> {
        let Some((rows, is_look)) = self.step.as_mut().and_then(|step| Some((step.added.take()?, step.is_look))) else {
            bail!(Argument, "no shard has been added")
        };
        for (term, buffer) in (SCALARS + self.parameters.len()..).zip(&self.buffers).filter(|_| !is_look) {
            let change = buffer.change(rows)?;
            self.tally[term] += if change.is_some() { rows as i64 } else { 0 };
            self.sums.give(term, change, self.world.peers().map(|peers| &peers.network))?;
        }
        self.restore_buffers()?;
        // Shards then share their plans, and only one has its activations in memory.
        self.device.flush()
    }

    /// Gives the buffers the values that they had at the start of the step.
    #[doc(hidden)]
    pub fn restore_buffers(&mut self) -> Result<()> {
        self.buffers.iter().try_for_each(Buffer::restore)?;
        self.buffers.iter_mut().for_each(Buffer::accept);
        Ok(())
    }

    /// A forward pass that writes to a parameter would do so only on the processes that have its shard.
    fn expect_unwritten(&self) -> Result<()> {
        let is_written = |(parameter, version): (&Tensor, &u64)| parameter.array().version() != *version;
        match self.parameters.iter().zip(&self.versions).position(is_written) {
            Some(at) => bail!(
                Argument,
                "the forward pass writes to the parameter '{}', as an embedding with maxNorm does; that needs one shard",
                self.names[at]
            ),
            None => Ok(()),
        }
    }

    /// Waits for the other processes, and sets the gradients and the buffers. Gives the mean loss, and the weight that
    /// it is a mean over, or nothing if all the shards must be entered again.
    #[doc(hidden)]
    pub fn finish(&mut self) -> Result<Option<[Tensor; 2]>> {
        let Some(step) = self.step.take_if(|step| step.left.is_empty() && step.added.is_none()) else {
            bail!(Argument, "a shard is still to be added")
        };
        set_rng_state(step.generator);
        let counts = self.tally.len() - COUNTS;
        self.tally[counts..].copy_from_slice(&self.weighing.counts);
        if step.is_look {
            add_up(&self.world, &mut self.ranks, &mut self.tally)?;
        } else if let Some(peers) = self.world.peers() {
            self.sums.send_rest(&peers.network)?;
            add_up(&self.world, &mut self.ranks, &mut self.tally)?;
            self.sums.receive(&peers.network, |term| self.tally[term] > 0)?;
        }
        if !step.is_second_pass {
            self.weighing.counts.copy_from_slice(&self.tally[counts..]);
            self.weighing.settle(step.shards, |table| add_up(&self.world, &mut self.ranks, table))?;
            self.looks_ahead = is_grad_enabled() && !self.weighing.is_own();
            if step.is_look || !self.weighing.is_own() {
                return self.begin_pass(step.rows, step.key, true).map(|()| None);
            }
        }
        let [loss, weight] = [LOSS, WEIGHT].map(|term| Tensor::new(self.sums.take(term).expect("every shard has it")));
        let first_buffer = SCALARS + self.parameters.len();
        for (term, buffer) in (first_buffer..).zip(&self.buffers) {
            if let Some(changes) = self.sums.take(term) {
                buffer.update(&changes, self.tally[term])?;
            }
        }
        let terms = self.sums.len();
        for (at, parameter) in self.parameters.iter().enumerate() {
            let mean = |sum: &Array| {
                let weight = weight.to_device(sum.device())?.array().clone();
                map([sum, &weight], parameter.dtype(), |[sum, weight]| sum / weight.eq(0.0).select(1.0, weight))
                    .map(Tensor::new)
            };
            if let Some(sum) = self.sums.take(first_buffer - 1 - at) {
                parameter.set_grad(mean(&sum)?);
            }
            if self.tally[terms + at] > 0 {
                let [rows, values] = self.sparse[at].total(parameter, self.world.peers())?;
                parameter.add_sparse_grad(&rows, &mean(&values.array())?)?;
            }
        }
        let total = match self.weighing.label_weight() {
            Some(total) => Tensor::new(fill(Shape::default(), total.into(), DType::Float32, &self.device)?),
            None => weight.mul(step.rows as f64)?,
        };
        Ok(Some([loss.div(&weight)?, total]))
    }

    /// The sum of the sizes of all the shards of the step that has finished.
    #[doc(hidden)]
    pub fn size(&self) -> usize {
        self.weighing.size()
    }

    /// Ends a step that has failed, if there is one.
    #[doc(hidden)]
    pub fn abandon(&mut self) {
        if let Some(step) = self.step.take() {
            set_rng_state(step.generator);
            divisors::stop();
        }
    }
}

impl Drop for Shards {
    fn drop(&mut self) {
        self.abandon();
    }
}

/// Replaces each number with its sum over the processes.
fn add_up(world: &World, ranks: &mut Pieces, numbers: &mut [i64]) -> Result<()> {
    let Some(peers) = world.peers() else { return Ok(()) };
    ranks.share(world.size(), world.size());
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(numbers);
    let exchange = Exchange::Reduce { pieces: &ranks.list, len: bytes.len(), combine: add_integers };
    let totals = peers.exchange(exchange, bytes.len(), copying(bytes))?;
    bytes.copy_from_slice(totals.bytes());
    Ok(())
}

/// Compares lines of a name, a tab and a value with those of the first process.
fn expect_same(world: &World, lines: &str) -> Result<()> {
    let all = world.all_gather_bytes(lines.as_bytes())?;
    let Some(rank) = all.iter().position(|each| *each != all[0]) else { return Ok(()) };
    let [first, other] = [0, rank].map(|rank| String::from_utf8_lossy(&all[rank]));
    let differing = first.lines().zip(other.lines()).find(|(first, other)| first != other);
    let name = differing.and_then(|(line, _)| line.split('\t').next()).unwrap_or("the number of tensors");
    bail!(Argument, "process {rank} differs from process 0 in {name}; join the world before making the model")
}
