//! The processes that a launcher has started together, and the collectives among them.

use std::cell::RefCell;
use std::rc::Rc;

use talario_autograd::{Tensor, Tensors, no_grad};
use talario_core::random::{is_seeded, manual_seed, rng_state, set_rng_state};
use talario_core::{Array, DType, Result, ensure};

use crate::cores;
use crate::launcher::Launch;
use crate::network::Network;
use crate::peers::{Peers, copying};
use crate::transfer::{Combine, Exchange, add_floats, add_integers, elementwise};
use crate::tree::Pieces;

thread_local! {
    static JOINED: RefCell<Option<Result<World>>> = const { RefCell::new(None) };
    /// Kept for its capacity.
    static PIECES: RefCell<Pieces> = RefCell::default();
}

/// How [`World::all_reduce_with`] combines the processes' values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReduceOp {
    /// Their sum.
    Sum,
    /// Their mean.
    Avg,
    /// Their product.
    Product,
    /// The least, or NaN if any is.
    Min,
    /// The greatest, or NaN if any is.
    Max,
}

impl ReduceOp {
    /// The function on float32, or else on int64.
    fn combine(self, is_float: bool) -> Combine {
        match (self, is_float) {
            (Self::Sum | Self::Avg, true) => add_floats,
            (Self::Sum | Self::Avg, false) => add_integers,
            (Self::Product, true) => |a, b| elementwise(a, b, |a: f32, b| a * b),
            (Self::Product, false) => |a, b| elementwise(a, b, i64::wrapping_mul),
            (Self::Min, true) => |a, b| elementwise(a, b, |a: f32, b| if a <= b || a.is_nan() { a } else { b }),
            (Self::Min, false) => |a, b| elementwise(a, b, i64::min),
            (Self::Max, true) => |a, b| elementwise(a, b, |a: f32, b| if a >= b || a.is_nan() { a } else { b }),
            (Self::Max, false) => |a, b| elementwise(a, b, i64::max),
        }
    }
}

/// The processes that `mpirun` or `srun` has started together. Without a launcher, it is this process alone.
///
/// Every process must call the same collectives in the same order, on tensors of one shape and dtype, or all get an
/// error. Their devices may differ. Once a process has failed or ended, a collective that needs it is an error too.
#[derive(Clone)]
pub struct World {
    /// `None` if the process is alone.
    peers: Option<Rc<Peers>>,
    is_launched: bool,
}

impl World {
    /// Finds the other processes, and takes this one's share of the cores. If none of them has seeded or used its
    /// generator yet, all get one seed. Later calls give the same world. Only one thread of a process can join.
    pub fn join() -> Result<Self> {
        JOINED.with_borrow_mut(|joined| joined.get_or_insert_with(Self::connect).clone())
    }

    fn connect() -> Result<Self> {
        let Some(launch) = Launch::detect()? else { return Ok(Self { peers: None, is_launched: false }) };
        let peers = Peers::new(Network::connect()?);
        let size = peers.network.size;
        let started = launch.size.unwrap_or(size);
        ensure!(started == size, Device, "the launcher has started {started} processes, but Open MPI finds {size}");
        cores::take_share(&peers, &launch)?;
        share_seed(&peers)?;
        Ok(Self { peers: (size > 1).then(|| Rc::new(peers)), is_launched: true })
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.peers().map_or(0, |peers| peers.network.rank)
    }

    /// How many processes there are.
    pub fn size(&self) -> usize {
        self.peers().map_or(1, |peers| peers.network.size)
    }

    /// Waits until every process has called it.
    pub fn barrier(&self) -> Result<()> {
        self.peers().map_or(Ok(()), |peers| peers.announce(format_args!("a barrier")))
    }

    /// Overwrites the tensor with that of the process `src`.
    pub fn broadcast(&self, tensor: &Tensor, src: usize) -> Result<()> {
        ensure!(src < self.size(), Argument, "broadcast: there is no process {src} in a world of {}", self.size());
        let Some(peers) = self.peers() else { return Ok(()) };
        let (array, is_source) = (tensor.array().clone(), self.rank() == src);
        peers.announce(format_args!("a broadcast of {} {} from process {src}", array.dtype(), array.shape()))?;
        let (len, pieces) = (array.byte_len(), &[(src, 0..1)]);
        let exchange = Exchange::Reduce { pieces, len, combine: |_, _| {} };
        if is_source {
            return peers.exchange(exchange, len, |own| array.read(own)).map(drop);
        }
        let received = like(&array, peers.exchange(exchange, 0, |_| Ok(()))?.bytes())?;
        no_grad(|| tensor.copy_(&received))
    }

    /// Overwrites the tensor with the sum of every process's.
    pub fn all_reduce(&self, tensor: &Tensor) -> Result<()> {
        self.all_reduce_with(tensor, ReduceOp::Sum)
    }

    /// [`World::all_reduce`] with another op. The values are combined in pairs by rank, as float32 or int64, so every
    /// process gets the same bits on every run.
    pub fn all_reduce_with(&self, tensor: &Tensor, op: ReduceOp) -> Result<()> {
        let (dtype, is_float) = (tensor.dtype(), tensor.dtype().is_float());
        ensure!(is_float || op != ReduceOp::Avg, DType, "allReduce: a mean needs floating point, not {dtype}");
        let Some(peers) = self.peers() else { return Ok(()) };
        peers.announce(format_args!("an all-reduce ({op:?}) of {dtype} {}", tensor.shape()))?;
        let wide = tensor.detach().to_dtype(if is_float { DType::Float32 } else { DType::Int64 });
        let wide = self.or_fail(wide)?.array().clone();
        let total = PIECES.with_borrow_mut(|pieces| {
            pieces.share(self.size(), self.size());
            let (len, combine) = (wide.byte_len(), op.combine(is_float));
            let exchange = Exchange::Reduce { pieces: &pieces.list, len, combine };
            like(&wide, peers.exchange(exchange, len, |own| wide.read(own))?.bytes())
        })?;
        let result = if op == ReduceOp::Avg { total.div(self.size() as f64)? } else { total };
        no_grad(|| tensor.copy_(&result))
    }

    /// Every process's tensor, by rank, on this one's device and off the tape.
    pub fn all_gather(&self, tensor: &Tensor) -> Result<Tensors> {
        let array = tensor.array().clone();
        let Some(peers) = self.peers() else { return [tensor.detach().copy()].into_iter().collect() };
        peers.announce(format_args!("an all-gather of {} {}", array.dtype(), array.shape()))?;
        let len = array.byte_len();
        let all = peers.gather_equal(len, |own| array.read(own))?;
        (0..self.size()).map(|rank| like(&array, &all.bytes()[rank * len..][..len])).collect()
    }

    /// Every process's bytes, by rank. They may differ in length.
    #[doc(hidden)]
    pub fn all_gather_bytes(&self, bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
        let Some(peers) = self.peers() else { return Ok(vec![bytes.to_vec()]) };
        peers.announce(format_args!("a step of the trainer"))?;
        peers.gather(bytes.len(), copying(bytes), |mut all, lens| {
            Ok(lens.iter().filter_map(|&len| all.split_off(..len)).map(<[u8]>::to_vec).collect())
        })
    }

    /// Whether a launcher has started this process, even as its only one.
    #[doc(hidden)]
    pub fn is_launched(&self) -> bool {
        self.is_launched
    }

    /// Ends the others' waits for this process with a message. No collective works afterwards.
    #[doc(hidden)]
    pub fn fail(&self, message: &str) {
        self.peers().inspect(|peers| peers.network.fail(message));
    }

    pub(crate) fn or_fail<T>(&self, outcome: Result<T>) -> Result<T> {
        outcome.inspect_err(|error| self.fail(&error.to_string()))
    }

    pub(crate) fn peers(&self) -> Option<&Peers> {
        self.peers.as_deref()
    }
}

fn like(array: &Array, bytes: &[u8]) -> Result<Tensor> {
    Array::from_bytes(bytes, *array.shape(), array.dtype(), array.device()).map(Tensor::new)
}

/// A program without a seed then makes the same model and the same split on every process.
fn share_seed(peers: &Peers) -> Result<()> {
    let is_unseeded = !is_seeded();
    let flags = peers.gather_equal(1, copying(&[is_unseeded.into()]))?.bytes().to_vec();
    if flags.iter().all(|&flag| flag == 1) {
        let seed = &rng_state()[..size_of::<u64>()];
        let all = peers.gather_equal(seed.len(), copying(seed))?;
        manual_seed(bytemuck::pod_read_unaligned(&all.bytes()[..seed.len()]));
    }
    Ok(())
}

/// Gives every process the generator of the first.
pub(crate) fn share_generator(world: &World) -> Result<()> {
    let states = world.all_gather_bytes(&rng_state())?;
    set_rng_state(bytemuck::pod_read_unaligned(&states[0]));
    Ok(())
}
